//! The table of passes, and the order in which they run.

use fugato_ir::{Function, FunctionId, Module, verify_function};

use crate::inline::Inliner;
use crate::widen::{self, Action, Progress, Site, Variant};
use crate::{
    Candidates, Choices, Context, Dump, Options, Report, contract, dead, demand, edit, if_convert, loops,
    memory, narrow, pack, promote, simplify, structure, symbols,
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
/// The steps of variants, each with the name that disables and dumps it.
const ACTIONS: [(Action, &str); 6] = [
    (Action::Lanes, "vectorize"),
    (Action::Copies, "jam"),
    (Action::Unroll, "jam"),
    (Action::Interchange, "interchange"),
    (Action::Distribute, "distribute"),
    (Action::Reorder, "superloop"),
];
const ALIGN: Pass = Pass { name: "align", run: crate::align::run };
const PACK: Pass = Pass { name: "pack", run: pack::run };
const STRIDE: Pass = Pass { name: "stride", run: loops::stride::run };
const UNSWITCH: Pass = Pass { name: "unswitch", run: loops::unswitch::run };
const UNSWITCH_ROWS: Pass = Pass { name: "unswitch", run: loops::unswitch::run_around_rows };
const NO_WRAP: Pass = Pass { name: "no-wrap", run: loops::no_wrap::run };
const SHORTEN: Pass = Pass { name: "shorten", run: loops::shorten::run };
const NARROW: Pass = Pass { name: "narrow", run: narrow::run };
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
const EARLY_UNROLL: Pass = Pass { name: "unroll", run: loops::unroll::run_before_widening };
const ROTATE: Pass = Pass { name: "rotate", run: loops::rotate::run };
const KEEP: Pass = Pass { name: "keep", run: loops::keep::run };
const REUSE: Pass = Pass { name: "reuse", run: loops::reuse::run };
const EXTEND: Pass = Pass { name: "extend", run: loops::extend::run };
const STREAMS: Pass = Pass { name: "streams", run: loops::streams::run_on_innermost };
const OUTER_STREAMS: Pass = Pass { name: "outer-streams", run: loops::streams::run_on_outer };
const REASSOCIATE: Pass = Pass { name: "reassociate", run: loops::reassociate::run };
const SPLIT: Pass = Pass { name: "split", run: loops::split::run };
const DEMAND: Pass = Pass { name: "demand", run: demand::run };
const CONTRACT: Pass = Pass { name: "contract", run: contract::run };
const LANE_SUMS: Pass = Pass { name: "lane-sums", run: loops::lane_sums::run };
const STEPS: Pass = Pass { name: "steps", run: loops::steps::run };

/// These run on a function before it is inlined anywhere, and keep its subscripts. A slot can hold the
/// address of another, and unrolling makes subscripts constant, so `promote` runs several times.
const CANONICAL: &[Pass] = &[
    PROMOTE,
    PROMOTE,
    MEMORY,
    IF_CONVERT,
    HOIST,
    RAISE,
    GUARD,
    FINALS,
    EARLY_UNROLL,
    GUARD,
    PROMOTE,
    MEMORY,
    IF_CONVERT,
    HOIST,
    RAISE,
];

/// These take out of loops all that can go before they are widened. `keep` leaves slots for `promote`.
const BEFORE_WIDENING: &[Pass] =
    &[ROTATE, HOIST, UNSWITCH, NO_WRAP, KEEP, PROMOTE, MEMORY, IF_CONVERT, STRIDE, ALIGN];

/// These follow each step of widening, whose loops for what is left over may not run at all.
const AFTER_WIDENING: &[Pass] = &[FINALS, GUARD, EARLY_UNROLL, MEMORY, HOIST];

/// These finish the short rows, which were spared for their lanes.
const AFTER_ALL_WIDENING: [Pass; 2] = [UNSWITCH_ROWS, UNROLL];

/// These shape loops for the machine. `demand` drops the flags that `streams` reads; `contract` hides sums and
/// products; `split` leaves a loop for `unroll`, whose remainder runs exactly once behind its guard.
const LOWERING: &[Pass] = &[
    LANE_SUMS,
    PACK,
    NARROW,
    REUSE,
    EXTEND,
    STREAMS,
    HOIST,
    OUTER_STREAMS,
    REASSOCIATE,
    SHORTEN,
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
    TIDY.into_iter().chain([CANONICAL, BEFORE_WIDENING, LOWERING].concat()).chain(FINISH)
}

fn actions(is_wanted: impl Fn(&str) -> bool) -> Vec<Action> {
    ACTIONS.into_iter().filter(|(_, name)| is_wanted(name)).map(|(action, _)| action).collect()
}

/// The names that [`Options`] may mention.
pub fn pass_names() -> Vec<&'static str> {
    let names =
        std::iter::once(INLINE).chain(all_passes().map(|pass| pass.name)).chain(ACTIONS.map(|it| it.1));
    indexmap::IndexSet::<_>::from_iter(names).into_iter().collect()
}

/// [`optimize_choosing`], with no loop widened.
pub fn optimize(module: &mut Module, options: &Options) -> Report {
    optimize_choosing(module, options, |all| {
        all.iter().map(|candidates| vec![0; candidates.sites.len()]).collect()
    })
}

/// Optimizes every function, and drops the internal functions and globals that nothing uses. That
/// renumbers the rest, so find them by name afterwards. `choose` picks the variants of all loops that have any.
pub fn optimize_choosing(
    module: &mut Module,
    options: &Options,
    choose: impl FnOnce(&[Candidates]) -> Vec<Choices>,
) -> Report {
    let (mut report, mut inliner) = (Report::default(), Inliner::new(module));
    for id in symbols::callees_first(module) {
        let mut runner = Runner { subject: Subject::InModule(module, id), options, report: &mut report };
        runner.tidy();
        runner.inline(&mut inliner);
        runner.run_all(CANONICAL);
        inliner.offer(module, id);
    }
    symbols::drop_unused(module);
    let order = symbols::callees_first(module);
    let actions = actions(|name| options.allows(name));
    let sites = Vec::from_iter(order.iter().map(|&id| {
        let mut runner = Runner { subject: Subject::InModule(module, id), options, report: &mut report };
        runner.run_all(BEFORE_WIDENING);
        runner.sites(&actions)
    }));
    let candidates = order.iter().zip(&sites).filter(|(_, sites)| !sites.is_empty());
    let candidates =
        candidates.map(|(&function, sites)| Candidates { module, function, sites: sites.clone(), options });
    let mut chosen = choose(&Vec::from_iter(candidates)).into_iter();
    for (&id, sites) in order.iter().zip(&sites) {
        let choices =
            if sites.is_empty() { Vec::new() } else { chosen.next().expect("each function has its choices") };
        Runner { subject: Subject::InModule(module, id), options, report: &mut report }
            .finish(sites, &choices);
    }
    report
}

/// Runs the pass `name` on every function, and tidies after it. False if there is no such pass. For the step of a
/// variant, each loop takes its first variant that starts so.
pub fn run_pass(module: &mut Module, name: &str, options: &Options) -> bool {
    let mut inliner = Inliner::new(module);
    let pass = all_passes().find(|pass| pass.name == name);
    let named = actions(|own| own == name);
    for id in symbols::callees_first(module) {
        let mut runner =
            Runner { subject: Subject::InModule(module, id), options, report: &mut Report::default() };
        runner.tidy();
        if name == INLINE {
            runner.inline(&mut inliner);
        }
        let sites = if named.is_empty() { Vec::new() } else { runner.sites(&actions(|_| true)) };
        let is_named =
            |variant: &Variant| variant.steps.first().is_some_and(|step| named.contains(&step.action));
        let first = |site: &Site| site.variants.iter().position(is_named).unwrap_or(0);
        runner.widen(&sites, &Vec::from_iter(sites.iter().map(first)));
        runner.run_all(pass.as_slice());
        inliner.offer(module, id);
    }
    pass_names().contains(&name)
}

/// The function that passes run on.
pub(crate) enum Subject<'a> {
    InModule(&'a mut Module, FunctionId),
    /// A copy of one, which is neither dumped nor verified.
    Trial(&'a Module, &'a mut Function),
}

pub(crate) struct Runner<'a> {
    pub subject: Subject<'a>,
    pub options: &'a Options,
    pub report: &'a mut Report,
}

impl Runner<'_> {
    fn function(&mut self) -> (&mut Function, Context<'_>) {
        let target = &self.options.target;
        match &mut self.subject {
            Subject::InModule(module, id) => {
                (&mut module.functions[*id], Context { target, globals: &module.globals })
            }
            Subject::Trial(module, function) => (function, Context { target, globals: &module.globals }),
        }
    }

    fn is_too_deep(&mut self) -> bool {
        self.function().0.nesting() > DEEPEST_OPTIMIZED
    }

    fn sites(&mut self, actions: &[Action]) -> Vec<Site> {
        if self.is_too_deep() {
            return Vec::new();
        }
        let (function, context) = self.function();
        widen::sites(function, context.target, actions)
    }

    /// Widens the loops as chosen, and runs all later passes.
    pub fn finish(&mut self, sites: &[Site], choices: &[usize]) {
        self.widen(sites, choices);
        for pass in AFTER_ALL_WIDENING {
            if !self.is_too_deep() && self.run(pass) {
                self.tidy();
                self.run_in_place(AFTER_WIDENING);
            }
        }
        self.run_all(LOWERING);
        for pass in FINISH {
            self.run(pass);
        }
    }

    fn widen(&mut self, sites: &[Site], choices: &[usize]) {
        let is_trial = matches!(self.subject, Subject::Trial(..));
        let mut progress = Progress::new(self.function().0, sites, choices, is_trial);
        while let Some(action) = progress.next_action() {
            let (function, context) = self.function();
            progress.advance(function, context);
            ACTIONS.iter().filter(|it| it.0 == action).for_each(|&(_, name)| self.observe(name, true));
            self.tidy();
            self.run_in_place(AFTER_WIDENING);
        }
    }

    fn run_all(&mut self, passes: &[Pass]) {
        if !self.is_too_deep() {
            self.run_in_place(passes);
            edit::compact(self.function().0);
        }
    }

    /// Operations keep their identity.
    fn run_in_place(&mut self, passes: &[Pass]) {
        for &pass in passes {
            if self.run(pass) {
                self.tidy();
            }
        }
    }

    fn tidy(&mut self) {
        for _ in 0..MOST_TIDY_ROUNDS {
            let [_, restructured, merged] = TIDY.map(|pass| self.run(pass));
            if !restructured && !merged {
                break;
            }
        }
    }

    fn inline(&mut self, inliner: &mut Inliner) {
        if let Subject::InModule(module, id) = &mut self.subject
            && self.options.allows(INLINE)
            && inliner.run(module, *id)
        {
            self.observe(INLINE, true);
            self.tidy();
        }
    }

    fn run(&mut self, pass: Pass) -> bool {
        if !self.options.allows(pass.name) {
            return false;
        }
        let (function, context) = self.function();
        let changed = (pass.run)(function, context);
        self.observe(pass.name, changed || TIDY.iter().any(|tidy| tidy.name == pass.name));
        changed
    }

    fn observe(&mut self, pass: &'static str, changed: bool) {
        let Subject::InModule(module, id) = &self.subject else { return };
        if changed && self.options.dump_after.iter().any(|name| name == pass) {
            self.report.dumps.push(Dump { pass, text: module.display_function(*id).to_string() });
        }
        if self.options.verify
            && let Err(message) = verify_function(module, *id)
        {
            panic!("after the pass `{pass}`, {message}\n{}", module.display_function(*id));
        }
    }
}
