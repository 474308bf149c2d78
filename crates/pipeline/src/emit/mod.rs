//! Builds the fast path of one loop, and gives it registers.
//!
//! ```text
//! fast:     guards, saves, set-up, prologue
//! kernel:   `unroll` iterations a pass
//!           epilogue, copies back to the original registers
//!           inductions, restores, and a jump to the exit or to the original loop for the remainder
//! ```

mod builder;
mod counter;
mod entry;
mod frame;
mod results;

use fugato_machine::Reg;
use fugato_regalloc::{Request, allocate};

use crate::analysis::Linear;
use crate::body::Cursor;
use crate::kernel::{Cursors, Expansion, Kernel, Rows, Timetable};
use crate::site::Site;
use crate::timer::Timer;
use crate::{Code, Refusal, bundles};
pub(crate) use builder::Builder;
use counter::Counter;
pub(crate) use entry::{count_test, overlap_guards};
pub(crate) use frame::Frame;

pub(crate) struct Labels {
    /// Before the trip-count test.
    pub enter: String,
    pub original: String,
    pub fast: String,
    pub kernel: String,
    pub done: String,
}

/// Its parts are in the order in which they run, on physical registers.
pub(crate) struct FastPath {
    pub guards: Code,
    pub frame: Frame,
    pub prologue: Code,
    pub kernel: Code,
    pub epilogue: Code,
    pub results: Code,
    pub leave: Code,
}

/// A finished kernel, around which the rest is still to be built.
pub(crate) struct Draft<'a> {
    site: &'a Site<'a>,
    labels: &'a Labels,
    pub expansion: Expansion<'a>,
    builder: Builder<'a>,
    counter: Counter<'a>,
    /// The body's cursors, and any that only serve to recompute inductions.
    tracked: Vec<Cursor>,
    /// At the positions at which they enter the kernel.
    cursors: Cursors<'a>,
    rows: Rows,
    /// Cycles a pass.
    pub period: f64,
}

impl<'a> Draft<'a> {
    pub fn new(
        (site, labels): (&'a Site<'a>, &'a Labels),
        timer: &Timer<'a>,
        timetable: &'a Timetable<'a>,
        (unroll, in_flight): (i64, i64),
    ) -> Result<Self, Refusal> {
        let machine = site.machine;
        let mut builder = Builder::new(machine);
        let expansion = Expansion::new(timetable, unroll, in_flight, &mut builder);
        let mut counter = Counter::new(site, labels, &expansion, &mut builder);
        let mut kernel = Kernel::new(timer, expansion.kernel()?);
        kernel.close(counter.closing(&expansion, &mut builder)?);

        let tracked = results::tracked_cursors(site, timetable.variant);
        let mut registers = expansion.cursors.clone();
        registers.resize_with(tracked.len(), || builder.fresh());
        let steps = tracked.iter().map(|cursor| cursor.stride * unroll).collect();
        let mut cursors = Cursors { machine, registers, steps, positions: vec![0; tracked.len()] };
        for cursor in 0..tracked.len() {
            let reg = cursors.registers[cursor];
            builder.assign(reg, &(Linear::from(reg) + cursors.steps[cursor]))?;
            cursors.positions[cursor] = match <[_; 1]>::try_from(builder.take().concat()) {
                Ok([addition]) => kernel.step(&cursors, cursor, addition)?,
                Err(code) => cursors
                    .find_position(cursor, &kernel.rows)
                    .filter(|_| code.is_empty())
                    .ok_or(Refusal::Offsets)?,
            };
        }
        let period = kernel.period();
        Ok(Self { site, labels, expansion, builder, counter, tracked, cursors, rows: kernel.rows, period })
    }

    pub fn least_trip_count(&self) -> i64 {
        self.counter.least_trip_count()
    }

    /// `borrowable` are the live registers that may be saved and used.
    pub fn complete(&self, borrowable: &[Reg]) -> Result<FastPath, Refusal> {
        let Self { site, labels, expansion, counter, .. } = self;
        let (builder, mut cursors) = (&mut self.builder.clone(), self.cursors.clone());
        let guards = entry::guard_code(site, labels, expansion.timetable)?;

        counter.set_up(builder)?;
        expansion.set_up_constants(builder)?;
        let mut prologue = builder.take();
        let rows = expansion.prologue(builder)?;
        for (number, cursor) in self.tracked.iter().enumerate() {
            cursors.positions[number] = cursors.find_position(number, &rows).unwrap_or(0);
            builder.assign(cursors.registers[number], &(cursor.start.clone() + cursors.positions[number]))?;
        }
        prologue.extend(builder.take());
        prologue.extend(cursors.resolve(&rows, builder)?);
        for (number, &position) in self.cursors.positions.iter().enumerate() {
            cursors.move_to(number, position, builder)?;
        }
        counter.start(builder)?;
        prologue.extend(builder.take());

        let kernel = cursors.resolve(&self.rows, builder)?;
        let epilogue = cursors.resolve(&expansion.epilogue()?, builder)?;
        let (left, done) = counter.finish(builder)?;
        results::restore(
            site,
            expansion,
            &results::tracks(site, expansion, (&self.tracked, &cursors), done),
            builder,
        )?;
        let results = builder.take();
        counter.leave(&left, builder)?;
        let path = FastPath {
            guards,
            frame: Frame::default(),
            prologue,
            kernel,
            epilogue,
            results,
            leave: builder.take(),
        };
        path.allocated(site, borrowable, &expansion.timetable.variant.body.spilled)
    }
}

impl FastPath {
    fn allocated(mut self, site: &Site, borrowable: &[Reg], spilled: &[Reg]) -> Result<Self, Refusal> {
        let machine = site.machine;
        // To the allocator a register is dead until it is restored. Those that it leaves alone are not saved.
        let mut restores = Frame::new(machine, borrowable).restores(machine)?;
        let cyclic = self.prologue.len()..self.prologue.len() + self.kernel.len();
        let mut parts = [
            &mut self.prologue,
            &mut self.kernel,
            &mut self.epilogue,
            &mut self.results,
            &mut restores,
            &mut self.leave,
        ];
        let mut code: Code = parts.iter().flat_map(|part| part.iter().cloned()).collect();
        let pool: Vec<Reg> = site
            .free
            .iter()
            .chain(spilled)
            .chain(borrowable.iter().filter(|reg| !spilled.contains(reg)))
            .copied()
            .collect();
        let request = Request {
            cyclic,
            live_out: &site.live_after,
            pool: &pool,
            free: site.free.len() + spilled.len(),
        };
        allocate(machine, &mut code, &request).map_err(|shortage| Refusal::of_shortage(machine, shortage))?;
        let mut code = code.into_iter();
        for part in &mut parts {
            **part = code.by_ref().take(part.len()).filter(|bundle| !bundle.is_empty()).collect();
        }

        let inside = [&self.prologue, &self.kernel, &self.epilogue, &self.results];
        let instructions = || inside.iter().copied().flatten().flatten();
        let written: Vec<Reg> =
            instructions().flat_map(|instruction| machine.writes(instruction)).map(|(reg, _)| reg).collect();
        let borrowed = borrowable.iter().filter(|reg| written.contains(reg) && !spilled.contains(reg));
        self.frame = Frame::new(machine, &Vec::from_iter(spilled.iter().chain(borrowed).copied()));
        let mut all = inside.iter().copied().flatten().filter(|_| bundles::has_bundles(machine));
        all.try_for_each(|bundle| machine.is_legal_bundle(bundle)).map_err(Refusal::Unschedulable)?;
        Ok(self)
    }
}
