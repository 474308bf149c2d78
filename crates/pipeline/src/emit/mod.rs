//! Builds the fast path of one loop, and gives it registers.
//!
//! ```text
//! fast:     guards, saves, set-up, prologue
//! kernel:   `unroll` iterations a pass
//!           epilogue, copies back to the original registers, inductions
//! leave:    restores, and a jump to the exit or to the original loop for the remainder
//! exit0:    for each exit in the prologue and the kernel, its own epilogue and copies
//! ```

mod allocation;
mod builder;
mod counter;
mod entry;
mod frame;
mod results;

use fugato_machine::{Operand, Reg};

use crate::analysis::Linear;
use crate::body::Cursor;
use crate::kernel::{Cursors, Expansion, Kernel, Rows, Stop, Timetable};
use crate::site::Site;
use crate::timer::Timer;
use crate::{Code, Refusal, flow};
pub(crate) use builder::Builder;
use counter::Counter;
pub(crate) use counter::unavoidable_writes;
pub(crate) use entry::{alignment_tests, count_test, overlap_guards};
pub(crate) use frame::Frame;

pub(crate) struct Labels {
    /// Before the trip-count test.
    pub enter: String,
    /// Where the original loop is entered, and its header. They differ if the entry is ahead of a loop's start.
    pub original: String,
    pub header: String,
    pub fast: String,
    /// After the iterations that bring a pointer into alignment.
    pub aligned: String,
    pub kernel: String,
    pub done: String,
    /// What any other label of this loop starts with.
    pub stem: String,
}

/// Its parts are in the order in which they run, on physical registers.
#[derive(Clone)]
pub(crate) struct FastPath {
    pub guards: Code,
    pub frame: Frame,
    pub prologue: Code,
    pub kernel: Code,
    pub epilogue: Code,
    pub results: Code,
    pub leave: Code,
    /// One for each branch to [`flow::EXIT`], in their order. It stands in for the epilogue and the results.
    pub departures: Vec<Code>,
    /// Whether `leave` never goes back to the original loop.
    pub is_final: bool,
}

/// A finished kernel, around which the rest is still to be built.
pub(crate) struct Draft<'a> {
    site: &'a Site<'a>,
    labels: &'a Labels,
    pub expansion: Expansion<'a>,
    builder: Builder<'a>,
    counter: Option<Counter<'a>>,
    /// The body's cursors, and any that only serve to recompute inductions.
    tracked: Vec<Cursor>,
    /// At the positions at which they enter the kernel.
    cursors: Cursors<'a>,
    pub rows: Rows,
    /// Cycles a pass.
    pub period: f64,
}

impl Labels {
    pub fn named(&self, role: &str, number: usize) -> String {
        format!("{}{role}{number}", self.stem)
    }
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
        let mut kernel = Kernel::new(timer, expansion.kernel(&mut builder)?);
        match &mut counter {
            Some(counter) => kernel.close(counter.closing(&expansion, &mut builder)?)?,
            None => kernel.close_by_exit(&labels.kernel).ok_or_else(|| Refusal::NoRecipe("branch".into()))?,
        }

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
        let preloaded = self.expansion.timetable.variant.body.preloaded_iterations * self.expansion.turns();
        self.counter.as_ref().map_or(1, |counter| counter.least_trip_count().max(preloaded.into()))
    }

    /// The iterations of the input that are done if the kernel ends after one pass.
    pub fn done_after_one_pass(&self) -> i64 {
        let expansion = &self.expansion;
        let stop = expansion.last_stop(self.counter.is_none());
        stop.map_or(expansion.iterations() * i64::from(expansion.turns()), |stop| expansion.done_at(stop))
    }

    /// `borrowable` are the live registers that may be saved and used.
    pub fn complete(&self, borrowable: &[Reg]) -> Result<FastPath, Refusal> {
        let Self { site, labels, expansion, counter, .. } = self;
        let (builder, cursors) = (&mut self.builder.clone(), &mut self.cursors.clone());
        let mut path = FastPath {
            guards: entry::guard_code(site, labels, expansion.timetable)?,
            frame: Frame::default(),
            prologue: Code::new(),
            kernel: Code::new(),
            epilogue: Code::new(),
            results: Code::new(),
            leave: Code::new(),
            departures: Vec::new(),
            is_final: counter.as_ref().is_some_and(Counter::leaves_nothing),
        };
        path.prologue = self.prologue(cursors, builder, &mut path.departures)?;
        path.kernel = self.resolve(&self.rows, true, cursors, builder, &mut path.departures)?;
        if let Some(stop) = expansion.last_stop(counter.is_none()) {
            path.epilogue = self.departure(stop, cursors.clone(), builder)?;
            builder.jump(&labels.original)?;
        } else if let Some(counter) = counter {
            path.epilogue = cursors.resolve(&expansion.epilogue(builder)?, builder)?;
            let (left, done) = counter.finish(builder)?;
            let tracks = results::tracks(site, expansion, (&self.tracked, cursors), Some(done));
            results::restore(site, expansion, None, &tracks, builder)?;
            path.results = builder.take();
            counter.leave(&left, builder)?;
        }
        path.leave = builder.take();
        path.allocated(site, borrowable, &expansion.timetable.variant.body.spilled)
    }

    fn prologue(
        &self,
        cursors: &mut Cursors,
        builder: &mut Builder,
        departures: &mut Vec<Code>,
    ) -> Result<Code, Refusal> {
        self.counter.iter().try_for_each(|counter| counter.set_up(builder))?;
        self.expansion.set_up_constants(builder)?;
        let mut code = builder.take();
        let rows = self.expansion.prologue(builder)?;
        for (number, cursor) in self.tracked.iter().enumerate() {
            cursors.positions[number] = cursors.find_position(number, &rows).unwrap_or(0);
            builder.assign(cursors.registers[number], &(cursor.start.clone() + cursors.positions[number]))?;
        }
        code.extend(builder.take());
        code.extend(self.resolve(&rows, false, cursors, builder, departures)?);
        for (number, &position) in self.cursors.positions.iter().enumerate() {
            cursors.move_to(number, position, builder)?;
        }
        self.counter.iter().try_for_each(|counter| counter.start(builder))?;
        code.extend(builder.take());
        Ok(code)
    }

    /// Gives the rows their offsets, and each exit among them its departure.
    fn resolve(
        &self,
        rows: &Rows,
        is_kernel: bool,
        cursors: &mut Cursors,
        builder: &mut Builder,
        departures: &mut Vec<Code>,
    ) -> Result<Code, Refusal> {
        let mut code = Code::new();
        for row in rows.chunks(1) {
            code.extend(cursors.resolve(row, builder)?);
            for stop in row[0].iter().filter_map(|slot| slot.stop) {
                let has_changed_nothing = !is_kernel && self.expansion.done_at(stop) == 0;
                departures.push(if has_changed_nothing {
                    Code::new()
                } else {
                    self.departure(stop, cursors.clone(), builder)?
                });
            }
        }
        Ok(code)
    }

    /// Leaves memory and registers as the original loop has them at the stop.
    fn departure(&self, stop: Stop, mut cursors: Cursors, builder: &mut Builder) -> Result<Code, Refusal> {
        let mut code = cursors.resolve(&self.expansion.epilogue_at(stop, builder)?, builder)?;
        let tracks = results::tracks(self.site, &self.expansion, (&self.tracked, &cursors), None);
        results::restore(self.site, &self.expansion, Some(stop), &tracks, builder)?;
        code.extend(builder.take());
        Ok(code)
    }
}

impl FastPath {
    pub fn instruction_count(&self) -> usize {
        let parts = [&self.guards, &self.prologue, &self.kernel, &self.epilogue, &self.results, &self.leave];
        let code = parts.into_iter().chain(&self.departures).flatten().flatten();
        code.count() + 2 * self.frame.slots.len()
    }

    /// The last operand of each exit, in the order of the departures.
    pub fn exit_targets(&mut self) -> impl Iterator<Item = &mut Operand> {
        let instructions = self.prologue.iter_mut().chain(&mut self.kernel).flatten();
        instructions
            .filter(|instruction| flow::is_exit(instruction))
            .filter_map(|exit| exit.operands.last_mut())
    }
}
