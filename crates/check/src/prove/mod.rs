//! Proves two versions of a function equivalent, by induction over the places where they meet.
//!
//! A *cut* is a place in each version with a relation between their states. From every cut both are run on
//! terms, along each path of the rewritten code, up to the next cut. There the relation must hold again,
//! both must have made the same stores, and the rewritten code must have touched nothing new. Calls,
//! returns and undescribed instructions must match. A kernel has an induction of its own, in `kernel`.
//!
//! Each step of the rewritten code from cut to cut is finite, and none of its cycles lets the original stand
//! still, so one version ends if the other does.

mod arrival;
mod cuts;
mod demand;
mod hints;
mod induction;
mod iteration;
mod kernel;
mod paths;
mod relation;
mod shape;
mod stated;
mod touches;

use std::collections::BTreeSet;

use fugato_asm::{Function, Module};
use fugato_base::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::arithmetic::Facts;
use crate::execute::{Code, Context, Control, Thread};
use crate::observed::Observed;
use crate::term::Term;
use crate::{Proof, Side, Unproven};
use cuts::Place;
use demand::Demand;
use hints::Hint;
use paths::Path;
use relation::Relation;

/// A proof may take this much work, and so much more for each line.
const BASE_WORK: u64 = 400_000;
const WORK_PER_LINE: u64 = 400;
const TOO_MUCH_WORK: &str = "the proof takes too much work";

type Outcome<T = ()> = Result<T, Unproven>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Pair<T> {
    before: T,
    after: T,
}

impl<T> Pair<T> {
    fn map<U>(self, mut map: impl FnMut(T) -> U) -> Pair<U> {
        Pair { before: map(self.before), after: map(self.after) }
    }

    fn as_ref(&self) -> Pair<&T> {
        Pair { before: &self.before, after: &self.after }
    }
}

struct Prover<'p, 'a> {
    context: &'p mut Context<'a>,
    code: &'p Pair<Code<'a>>,
    observed: &'p Observed,
    demand: &'p Demand,
    /// Set when registers may have other names at a cut.
    rewritten_demand: Option<&'p Demand>,
    hints: &'p [Hint],
    /// The position in the original for each position of a cut in the rewritten code.
    cuts: &'p FxHashMap<usize, usize>,
    /// The cuts at which a copy of a loop starts.
    copies: &'p [Place],
    /// The labels that the end of a hardware loop may reach, if its start is not known.
    armed_labels: &'p [usize],
    relations: FxHashMap<Place, Relation>,
    /// The cuts that are yet to be left under their present relations.
    pending: BTreeSet<Place>,
    proven_loops: BTreeSet<usize>,
    /// How many kernels the present path has passed since its cut.
    kernels_passed: usize,
    /// An access of the original below its stack pointer, and whether the rewritten code keeps values there.
    below_stack: Option<Span>,
    uses_scratch: bool,
    work_limit: u64,
    /// Whether the last mismatch was of a value that another register holds.
    saw_renaming: bool,
}

/// `entries` has the statements of the original at which execution may arrive from elsewhere.
pub fn prove<'a>(
    before: (&'a Module, &'a Function),
    after: (&'a Module, &'a Function),
    entries: &FxHashSet<usize>,
    observed: &Observed,
) -> Outcome<Proof> {
    let mut context = Context::new(before.0.machine);
    let mut code = Pair { before, after }.map(|(module, function)| Code::new(&mut context, module, function));
    check_text(&code)?;
    let (hints, copies) = (hints::find(&mut context, &code)?, hints::copies(&code)?);
    let cuts: FxHashMap<usize, usize> =
        cuts::choose(&code, &hints).iter().chain(&copies).map(|place| (place.after, place.before)).collect();
    for (&after, &before) in &cuts {
        (code.before.stops[before], code.after.stops[after]) = (true, true);
    }
    hints.iter().for_each(|hint| code.after.stops[hint.kernel] = true);
    code.after.find_skips(&code.before);

    let taken = cuts::taken_labels(&code.before, &mut context.terms);
    let from_outside =
        (1..code.before.lines.len()).filter(|&at| entries.contains(&code.before.function.statements[at]));
    let roots: Vec<usize> = from_outside.chain(taken.escaped).collect();
    let demand = Demand::new(&code.before, observed);
    let work_limit = BASE_WORK + WORK_PER_LINE * code.after.lines.len() as u64;
    let mut attempt = |rewritten_demand: Option<&Demand>| {
        let mut prover = Prover {
            work_limit: context.total_work() + work_limit,
            context: &mut context,
            code: &code,
            observed,
            demand: &demand,
            rewritten_demand,
            hints: &hints,
            cuts: &cuts,
            copies: &copies,
            armed_labels: &taken.armed,
            relations: FxHashMap::default(),
            pending: BTreeSet::new(),
            proven_loops: BTreeSet::new(),
            kernels_passed: 0,
            below_stack: None,
            uses_scratch: false,
            saw_renaming: false,
        };
        (prover.prove_from(&roots), prover.saw_renaming)
    };
    // Relating registers of one name is quicker, and finds a mistake nearer to its cause.
    let (first, saw_renaming) = match attempt(None) {
        (Ok(proof), _) => return Ok(proof),
        (Err(unproven), saw_renaming) => (unproven, saw_renaming),
    };
    attempt(Some(&Demand::new(&code.after, observed)))
        .0
        .map_err(|second| if saw_renaming { second } else { first })
}

/// Refuses what the meanings do not cover: code that counts on its own addresses, and new illegal bundles.
fn check_text(code: &Pair<Code>) -> Outcome {
    let Pair { before, after } = code;
    if before.function.is_rigid || after.function.is_rigid {
        return Err(Unproven::at(
            Side::After,
            after.span(0),
            "it computes with its own addresses, and its text has changed",
        ));
    }
    let machine = after.module.machine;
    for statement in after.function.statements.iter().map(|&at| &after.module.statements[at]) {
        let Some(bundle) = statement.bundle().filter(|bundle| bundle.undescribed.is_empty()) else {
            continue;
        };
        let Err(mistake) = machine.obeys_bundle_rules(&bundle.instructions) else { continue };
        let mut originals =
            before.function.statements.iter().filter_map(|&at| before.module.statements[at].bundle());
        if originals.all(|original| original.instructions != bundle.instructions) {
            return Err(Unproven::at(Side::After, statement.span, mistake));
        }
    }
    Ok(())
}

impl Prover<'_, '_> {
    fn prove_from(&mut self, roots: &[usize]) -> Outcome<Proof> {
        self.enter(Pair { before: 0, after: 0 })?;
        for &root in roots {
            self.enter_label(root)?;
        }
        while let Some(place) = self.pending.pop_first() {
            let path = self.leave(place);
            self.explore(path)?;
        }
        let loops = self.proven_loops.iter().map(|&hint| self.hints[hint].original.clone()).collect();
        let spans: BTreeSet<Span> =
            self.proven_loops.iter().flat_map(|&hint| &self.hints[hint].facts.spans).copied().collect();
        let assumptions =
            spans.into_iter().map(|span| self.code.before.module.text[span.range()].to_owned()).collect();
        Ok(Proof { cuts: self.relations.len(), loops, assumptions, ..Proof::default() })
    }

    /// The rewritten code may go from a position to one of a higher rank while the original stands still.
    fn rank(&self, position: usize) -> Option<usize> {
        Some(position).filter(|&position| self.copies.iter().all(|copy| copy.after != position))
    }

    /// Lets execution arrive at a label of the original in any state that both versions share.
    fn enter_label(&mut self, position: usize) -> Outcome {
        let label = self.code.before.labels.iter().find(|(_, at)| **at == position);
        match label.and_then(|(label, _)| self.code.after.labels.get(label)) {
            Some(&after) => self.enter(Pair { before: position, after }),
            None => Err(Unproven::at(
                Side::Before,
                self.code.before.span(position),
                "this label can be reached by its address, and is gone",
            )),
        }
    }

    fn enter(&mut self, place: Place) -> Outcome {
        let registers: Vec<_> =
            (0..self.context.units.len()).map(|unit| self.context.fresh_unit(unit)).collect();
        let mut path = self.start(place, Pair { before: registers.clone(), after: registers });
        self.relate(&mut path, place)
    }

    fn leave(&mut self, place: Place) -> Path {
        let registers = self.relations[&place].instantiate(self.context);
        let mut path = self.start(place, registers);
        if self.cuts.get(&place.after) == Some(&place.before) {
            // The original waits if the rewritten code may have more to do before the next cut at this place.
            let is_shared = self
                .cuts
                .iter()
                .any(|(&after, &before)| before == place.before && self.rank(after) > self.rank(place.after));
            path.before.control = if is_shared { Control::Paused } else { Control::Resuming };
            path.after.control = Control::Resuming;
        }
        path
    }

    fn start(&mut self, place: Place, registers: Pair<Vec<Term>>) -> Path {
        let memory = self.context.fresh_memory();
        Path {
            before: Thread::new(
                self.context,
                place.before,
                Control::Running,
                registers.before,
                memory.clone(),
            ),
            after: Thread::new(self.context, place.after, Control::Running, registers.after, memory),
            facts: Facts::default(),
            origin: place,
            branches: Vec::new(),
            passed: Vec::new(),
            parted_at: None,
        }
    }
}
