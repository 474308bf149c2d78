//! The table of passes, and the order in which they run.

use fugato_ir::{Function, FunctionId, Module, verify_function};

use crate::inline::Inliner;
use crate::{
    Context, Dump, Options, Report, contract, dead, demand, edit, if_convert, loops, memory, promote,
    simplify, structure, symbols,
};

/// A function that nests deeper than this is only tidied: other passes add levels, and visit an
/// operation once for each level around it.
pub(crate) const DEEPEST_OPTIMIZED: usize = 200;

const MOST_TIDY_ROUNDS: usize = 6;

#[derive(Clone, Copy)]
struct Pass {
    name: &'static str,
    /// Returns whether it changed anything.
    run: fn(&mut Function, Context) -> bool,
}

const INLINE: &str = "inline";
const SIMPLIFY: Pass = Pass { name: "simplify", run: simplify::run };
const STRUCTURE: Pass = Pass { name: "structure", run: structure::run };
const DEAD: Pass = Pass { name: "dead", run: dead::run };
const PROMOTE: Pass = Pass { name: "promote", run: promote::run };
const MEMORY: Pass = Pass { name: "memory", run: memory::run };
const IF_CONVERT: Pass = Pass { name: "if-convert", run: if_convert::run };
const HOIST: Pass = Pass { name: "hoist", run: loops::hoist::run };
const RAISE: Pass = Pass { name: "raise", run: loops::raise::run };
const GUARD: Pass = Pass { name: "guard", run: loops::guard::run };
const FINALS: Pass = Pass { name: "finals", run: loops::finals::run };
const UNROLL: Pass = Pass { name: "unroll", run: loops::unroll::run };
const ROTATE: Pass = Pass { name: "rotate", run: loops::rotate::run };
const KEEP: Pass = Pass { name: "keep", run: loops::keep::run };
const REUSE: Pass = Pass { name: "reuse", run: loops::reuse::run };
const STREAMS: Pass = Pass { name: "streams", run: loops::streams::run_on_innermost };
const OUTER_STREAMS: Pass = Pass { name: "outer-streams", run: loops::streams::run_on_outer };
const REASSOCIATE: Pass = Pass { name: "reassociate", run: loops::reassociate::run };
const SPLIT: Pass = Pass { name: "split", run: loops::split::run };
const DEMAND: Pass = Pass { name: "demand", run: demand::run };
const CONTRACT: Pass = Pass { name: "contract", run: contract::run };
const STEPS: Pass = Pass { name: "steps", run: loops::steps::run };

/// These run on a function before it is inlined anywhere, and keep its subscripts. A slot can hold the
/// address of another, and unrolling makes subscripts constant, so `promote` runs several times.
const CANONICAL: &[Pass] = &[
    PROMOTE, PROMOTE, MEMORY, IF_CONVERT, HOIST, RAISE, GUARD, FINALS, UNROLL, GUARD, PROMOTE, MEMORY,
    IF_CONVERT, HOIST, RAISE,
];

/// These shape loops for the machine. `keep` leaves slots for `promote`; `demand` drops the flags that
/// `streams` reads; `contract` hides sums and products; `split` leaves a loop for `unroll`, whose
/// remainder runs exactly once behind its guard.
const LOWERING: &[Pass] = &[
    ROTATE,
    HOIST,
    KEEP,
    PROMOTE,
    MEMORY,
    IF_CONVERT,
    REUSE,
    STREAMS,
    HOIST,
    OUTER_STREAMS,
    REASSOCIATE,
    DEMAND,
    CONTRACT,
    HOIST,
    SPLIT,
    UNROLL,
    GUARD,
    UNROLL,
];

/// These run at the start, and after any other pass that changes something.
const TIDY: [Pass; 3] = [SIMPLIFY, STRUCTURE, DEAD];

/// These come last, with no tidying to undo them.
const FINISH: [Pass; 2] = [STEPS, DEAD];

fn all_passes() -> impl Iterator<Item = Pass> {
    TIDY.into_iter().chain(CANONICAL.iter().chain(LOWERING).copied()).chain(FINISH)
}

/// The names that [`Options`] may mention, in the order in which the passes first run.
pub fn pass_names() -> Vec<&'static str> {
    let names: indexmap::IndexSet<_> =
        std::iter::once(INLINE).chain(all_passes().map(|pass| pass.name)).collect();
    names.into_iter().collect()
}

/// Optimizes every function, and drops the internal functions and globals that nothing uses. That
/// renumbers the rest, so find them by name afterwards.
pub fn optimize(module: &mut Module, options: &Options) -> Report {
    let mut runner = Runner { module, options, report: Report::default() };
    let mut inliner = Inliner::new(runner.module);
    for id in symbols::callees_first(runner.module) {
        runner.tidy(id);
        runner.inline(id, &mut inliner);
        runner.run_all(id, CANONICAL);
        inliner.offer(runner.module, id);
    }
    symbols::drop_unused(runner.module);
    for id in symbols::callees_first(runner.module) {
        runner.run_all(id, LOWERING);
        for pass in FINISH {
            runner.run(id, pass);
        }
    }
    runner.report
}

/// Runs the pass `name` on every function, and tidies after it. False if there is no such pass.
pub fn run_pass(module: &mut Module, name: &str, options: &Options) -> bool {
    let mut runner = Runner { module, options, report: Report::default() };
    let mut inliner = Inliner::new(runner.module);
    let pass = all_passes().find(|pass| pass.name == name);
    for id in symbols::callees_first(runner.module) {
        runner.tidy(id);
        if name == INLINE {
            runner.inline(id, &mut inliner);
            inliner.offer(runner.module, id);
        }
        runner.run_all(id, pass.as_slice());
    }
    name == INLINE || pass.is_some()
}

struct Runner<'a> {
    module: &'a mut Module,
    options: &'a Options,
    report: Report,
}

impl Runner<'_> {
    fn run_all(&mut self, id: FunctionId, passes: &[Pass]) {
        if self.module.functions[id].nesting() > DEEPEST_OPTIMIZED {
            return;
        }
        for &pass in passes {
            if self.run(id, pass) {
                self.tidy(id);
            }
        }
        edit::compact(&mut self.module.functions[id]);
    }

    fn tidy(&mut self, id: FunctionId) {
        for _ in 0..MOST_TIDY_ROUNDS {
            let [_, restructured, merged] = TIDY.map(|pass| self.run(id, pass));
            if !restructured && !merged {
                break;
            }
        }
    }

    fn inline(&mut self, id: FunctionId, inliner: &mut Inliner) {
        if self.is_enabled(INLINE) && inliner.run(self.module, id) {
            self.observe(id, INLINE, true);
            self.tidy(id);
        }
    }

    fn is_enabled(&self, name: &str) -> bool {
        !self.options.disabled.iter().any(|disabled| disabled == name)
    }

    fn run(&mut self, id: FunctionId, pass: Pass) -> bool {
        if !self.is_enabled(pass.name) {
            return false;
        }
        let context = Context { target: &self.options.target, globals: &self.module.globals };
        let changed = (pass.run)(&mut self.module.functions[id], context);
        self.observe(id, pass.name, changed || TIDY.iter().any(|tidy| tidy.name == pass.name));
        changed
    }

    fn observe(&mut self, id: FunctionId, pass: &'static str, changed: bool) {
        if changed && self.options.dump_after.iter().any(|name| name == pass) {
            self.report.dumps.push(Dump { pass, text: self.module.display_function(id).to_string() });
        }
        if self.options.verify
            && let Err(message) = verify_function(self.module, id)
        {
            panic!("after the pass `{pass}`, {message}\n{}", self.module.display_function(id));
        }
    }
}
