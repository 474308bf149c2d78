//! Makes up functions with one innermost loop. A seed gives the same function on every host.
//!
//! Each is `f(count, a, b, c, table, origin)`. It loops about `count` times, walks up or down from the
//! pointers `a`, `b` and `c`, and indexes `table`, behind which it stores results. A counter may start
//! from `origin`. All other registers hold data on entry.

mod aarch64;
mod body;
mod branches;
mod catalogue;
mod described;
mod dialect;
mod exit;
mod hexagon;
mod listing;
mod roles;
mod values;

use anyhow::Result;
use fastrand::Rng;
use fugato_driver::{Pass, Settings, optimize_sequential};
use fugato_machine::{FileId, Machine, Reg};
use fugato_sched::{Effort, Engine};

use crate::Case;
use body::{Pointer, Walk};
use catalogue::Catalogue;
use dialect::{Count, Dialect, Lines, Test};
use listing::{Group, Listing};
pub use roles::arguments;
use values::Values;

pub const FUNCTION: &str = "f";
const LOOP: &str = ".Lloop";
const OUTER_LOOP: &str = ".Louter";
const EXIT: &str = ".Lexit";
/// Where the loop's exits lead.
const DONE: &str = ".Ldone";
/// What every dialect's frame has for locals.
const LOCAL_BYTES: i64 = 64;
/// Where results go, from the start of the table.
const RESULTS_OFFSET: i64 = 1024;

pub struct Generator<'m> {
    machine: &'m Machine,
    dialect: Box<dyn Dialect + 'm>,
    data_files: Vec<(FileId, u32)>,
    usual: Catalogue,
    all: Catalogue,
    /// Whether each loop reads every integer register, so that a pipeline must reload some from the stack.
    pub starves: bool,
}

/// One function while it is drawn, with the role of each register.
struct Draft<'g> {
    generator: &'g Generator<'g>,
    machine: &'g Machine,
    dialect: &'g dyn Dialect,
    rng: Rng,
    values: Values<'g>,
    /// How often in a hundred a form comes from the whole description.
    unusual_rate: u32,
    /// How often in a hundred an instruction starts a conditional.
    conditional_rate: u32,
    /// How often in a hundred an exit follows an instruction.
    exit_rate: u32,
    has_frame: bool,
    uses_locals: bool,
    pointers: Vec<Pointer>,
    count: Reg,
    table: Reg,
    origin: Reg,
    counter: Reg,
    outer_counter: Reg,
    limit: Reg,
    index: Reg,
    index_step: i64,
    /// A stride that is not a constant, and the register from which post-increments take it.
    stride_register: Reg,
    step_register: Reg,
    /// Holds a table's index for a moment.
    scratch: Reg,
    /// Holds a pointer's next value for a moment.
    spare: Reg,
    /// Registers that only live through the loop, to leave it few.
    bystanders: Vec<Reg>,
}

impl<'m> Generator<'m> {
    /// Fails if the core has too few registers, or its description lacks a recipe.
    pub fn new(machine: &'m Machine) -> Result<Self> {
        let dialect = dialect::of(machine)?;
        roles::check_supply(machine, dialect.own_registers())?;
        let usual = Catalogue::new(machine, dialect.usual_forms().into_iter());
        let all = Catalogue::new(machine, machine.form_ids());
        Ok(Self { machine, data_files: dialect.data_files(), dialect, usual, all, starves: false })
    }

    pub fn case(&self, seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let size = match rng.u32(..100) {
            ..75 => rng.usize(2..=6),
            75..97 => rng.usize(7..=12),
            _ => rng.usize(13..=28),
        };
        let settings = settings(&mut rng);
        let text = Draft::new(self, size, rng).function(size);
        Case {
            text: if self.machine.exposes_timing() { self.timed(text, seed) } else { text },
            settings,
            seed,
        }
    }

    /// Pads sequential text, as more or less diligent authors would. If that fails, the case is judged unusable.
    fn timed(&self, text: String, seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let optional = [Pass::Schedule, Pass::Fill, Pass::Move].into_iter().filter(|_| rng.bool());
        let settings = Settings {
            disabled: optional.chain([Pass::Pipeline, Pass::Prove]).collect(),
            ..Settings::default()
        };
        optimize_sequential(&text, self.machine, &settings).map_or(text, |timed| timed.text)
    }
}

/// Mostly quick, since the other efforts search longer but emit in the same way.
fn settings(rng: &mut Rng) -> Settings {
    let effort = if rng.u32(..50) == 0 { Effort::Normal } else { Effort::Quick };
    let heuristics = Engine::ALL.into_iter().filter(|&engine| engine != Engine::Exact);
    let engine = rng.choice(Vec::from_iter(heuristics)).filter(|_| rng.u32(..4) == 0).unwrap_or_default();
    let optional = [
        Pass::Split,
        Pass::Unroll,
        Pass::Speculate,
        Pass::Fold,
        Pass::Copies,
        Pass::Hoist,
        Pass::Guard,
        Pass::HardwareLoop,
        Pass::Schedule,
    ];
    let disabled = optional.into_iter().filter(|_| rng.u32(..25) == 0).collect();
    Settings { effort, engine, disabled, ..Settings::default() }
}

impl Draft<'_> {
    fn function(mut self, size: usize) -> String {
        let dialect = self.dialect;
        let unwinds = self.rng.u32(..3) == 0;
        let frame = self.has_frame.then(|| dialect.frame(unwinds, &mut self.rng));
        let mut listing = Listing::new(self.machine, self.values.data.clone(), self.rng.fork());
        listing.lines([".text".to_owned(), format!(".globl {FUNCTION}")]);
        listing.label(FUNCTION);
        listing.lines(unwinds.then_some(".cfi_startproc"));
        listing.lines(frame.iter().flat_map(|frame| &frame.enter));

        self.straight_code(&mut listing);
        (self.values.written, self.values.unread) = (Vec::new(), Vec::new());
        let mut body = self.body(size);
        let (loop_setup, control) = self.close(&mut body);
        listing.lines(self.setup(&body));
        let outer_end = (self.rng.u32(..10) == 0).then(|| self.open_outer_loop(&mut listing));
        listing.lines(loop_setup);

        // Code that follows a return would need its unwind state set up again.
        let exits_first = !unwinds && outer_end.is_none() && self.rng.u32(..8) == 0;
        let leave = frame.map_or(Vec::new(), |frame| frame.leave);
        if exits_first {
            listing.lines([dialect.jump(LOOP)]);
            listing.label(EXIT);
            self.exit_code(&mut listing, &leave);
        } else if self.rng.u32(..8) == 0 {
            listing.lines(dialect.jump_on_low_bit(self.origin, LOOP));
            listing.lines([dialect.add_constant(self.values.data[0], self.origin, 1)]);
        }
        listing.lines((self.rng.u32(..4) == 0).then_some(".p2align 4"));
        listing.label(LOOP);
        let branched = self.branch_out(body, control, !unwinds);
        listing.pieces(branched.inline);
        listing.label(DONE);
        listing.lines(outer_end.into_iter().flatten());
        if exits_first {
            listing.lines([dialect.jump(EXIT)]);
        } else {
            self.exit_code(&mut listing, &leave);
        }
        listing.pieces(branched.cold);
        listing.lines(unwinds.then_some(".cfi_endproc"));
        listing.text()
    }

    fn straight_code(&mut self, listing: &mut Listing) {
        let length = if self.rng.bool() { 0 } else { self.rng.usize(..4) };
        // Flags that lived through the loop's control would keep it from being pipelined.
        self.values.written.retain(|reg| self.machine.registers.file(reg.file).count > 1);
        (0..length).filter_map(|_| self.computation()).flatten().for_each(|group| listing.group(group));
    }

    /// Sets the pointers, and the index and the stride if the body reads them.
    fn setup(&mut self, body: &[Group]) -> Lines {
        let (machine, dialect) = (self.machine, self.dialect);
        let is_read =
            |wanted| body.iter().flatten().any(|member| machine.reads(member).any(|(reg, _)| reg == wanted));
        let mut lines = Vec::new();
        for (pointer, &argument) in self.pointers.iter().zip(&arguments(machine)[1..]) {
            match pointer.walk {
                Walk::Derived(leader) if self.rng.u32(..4) > 0 => {
                    lines.push(dialect.add_constant(pointer.reg, leader, self.rng.i64(-2..=2) * 8));
                }
                _ if pointer.reg != argument || self.rng.u32(..4) == 0 => {
                    lines.push(dialect.add_constant(
                        pointer.reg,
                        argument,
                        self.rng.i64(0..4) * pointer.alignment,
                    ));
                }
                _ => {}
            }
        }
        if is_read(self.index) {
            lines.push(
                dialect.constant(self.index, if self.index_step < 0 { 300 } else { self.rng.i64(0..2) }),
            );
        }
        if is_read(self.stride_register) || is_read(self.step_register) {
            lines.push(dialect.mask(self.stride_register, self.origin, 3, 2));
            lines.extend(dialect.step_register(self.stride_register).0);
        }
        lines
    }

    /// Starts a loop of two iterations, and gives the code that ends it.
    fn open_outer_loop(&mut self, listing: &mut Listing) -> Lines {
        let (dialect, counter) = (self.dialect, self.outer_counter);
        let (start, end) =
            match dialect.hardware_loop(1, Count::Constant(2), OUTER_LOOP).filter(|_| self.rng.bool()) {
                Some((start, end)) => (start, vec![end]),
                None => {
                    let control =
                        dialect.control(&Test::down_to_zero(counter, true), OUTER_LOOP, &mut self.rng);
                    let end = control.step.into_iter().chain(control.compare).chain([control.branch]);
                    (dialect.constant(counter, 2), end.collect())
                }
            };
        listing.lines([start]);
        listing.label(OUTER_LOOP);
        end
    }

    /// Stores what the loop left unread, the bystanders, and a few other registers, then returns.
    fn exit_code(&mut self, listing: &mut Listing, leave: &Lines) {
        self.straight_code(listing);
        let control = [self.counter, self.index, self.scratch, self.spare];
        let others =
            self.values.written.iter().copied().chain(self.pointers.iter().map(|pointer| pointer.reg));
        let mut results = Vec::from_iter(others.chain(control).filter(|_| self.rng.u32(..8) == 0));
        results.extend(self.values.unread.iter().chain(&self.bystanders));
        results.sort();
        results.dedup();
        let offsets = (RESULTS_OFFSET..).step_by(16);
        let store = |(reg, offset)| self.dialect.store(reg, self.table, offset);
        listing.lines(results.into_iter().zip(offsets).filter_map(store));
        listing.lines(leave);
        listing.lines([self.dialect.leave()]);
    }
}
