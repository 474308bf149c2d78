//! One way to present a loop to the scheduler.

use fugato_machine::{FormId, Reg};
use fugato_sched::Bounds;

use crate::analysis::{Inductions, Trace};
use crate::body::{Body, Stepping, Webs};
use crate::memory::Accesses;
use crate::problem::LoopProblem;
use crate::site::Site;
use crate::{Dump, Pass, Refusal, Settings, sequence};

/// The choices that make a variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The forms that are replaced by their equivalents.
    pub split: Vec<FormId>,
    /// Iterations of the input in one of the body.
    pub copies: u32,
    pub folds: bool,
    pub stepping: Stepping,
    pub hoists: bool,
    pub guards: bool,
    /// How many invariants are reloaded where they are used.
    pub spills: usize,
}

pub(crate) struct Variant<'m> {
    pub shape: Shape,
    pub body: Body<'m>,
    pub webs: Webs,
    pub accesses: Accesses,
    pub problem: LoopProblem,
    pub bounds: Bounds,
    pub dumps: Vec<Dump>,
}

impl Shape {
    pub fn plain(settings: &Settings) -> Self {
        let (folds, hoists, guards) =
            (settings.allows(Pass::Fold), settings.allows(Pass::Hoist), settings.allows(Pass::Guard));
        Self { split: Vec::new(), copies: 1, folds, stepping: Stepping::Addition, hoists, guards, spills: 0 }
    }
}

impl<'m> Variant<'m> {
    pub fn new(
        site: &Site<'m>,
        settings: &Settings,
        borrowable: &[Reg],
        shape: Shape,
    ) -> Result<Self, Refusal> {
        let machine = site.machine;
        let mut dumps = Vec::new();
        let mut dump = |pass: Pass, body: &Body| {
            dumps.extend(settings.dumped.contains(&pass).then(|| Dump { pass, text: body.to_string() }));
        };
        let lift =
            |steps: &[sequence::Step]| Body::lift(machine, steps, |reg| site.is_in(&site.live_after, reg));

        let once = sequence::split(machine, &site.steps, &shape.split);
        if settings.dumped.contains(&Pass::Split) {
            dump(Pass::Split, &lift(&once)?);
        }
        let steps = sequence::repeated(&once, shape.copies);
        let mut body = lift(&steps)?;
        dump(Pass::Unroll, &body);

        let trace = Trace::new(machine, &steps);
        let inductions = Inductions::new(&trace, machine.memory.address_bits);
        let accesses = Accesses::new(machine, &steps, &trace, Some(&inductions), settings);
        body.assumptions = &site.count.assumptions | &accesses.assumptions;
        body.close_inductions(&trace, &inductions);
        if shape.folds {
            body.fold_addresses(&accesses, shape.stepping);
        }
        body.remove_dead_code();
        dump(Pass::Fold, &body);
        if settings.allows(Pass::Copies) {
            body.propagate_copies();
        }
        dump(Pass::Copies, &body);
        if shape.hoists {
            body.hoist_invariants();
        }
        dump(Pass::Hoist, &body);
        body.spill_invariants(borrowable, shape.spills);
        dump(Pass::Spill, &body);

        let webs = Webs::new(&body);
        let pool: Vec<_> = site.free.iter().chain(borrowable).copied().collect();
        let problem = LoopProblem::new(&body, &webs, &accesses, shape.guards, &pool);
        let bounds = fugato_sched::bounds(&problem.problem)
            .map_err(|error| Refusal::Unschedulable(error.to_string()))?;
        Ok(Self { shape, body, webs, accesses, problem, bounds, dumps })
    }

    /// The least cycles for an iteration of the input, if the body could be unrolled at will.
    pub fn ideal(&self) -> f64 {
        self.bounds.resource.max(self.bounds.recurrence).to_f64() / f64::from(self.shape.copies)
    }

    /// The least cycles for an iteration of the input.
    pub fn bound(&self) -> f64 {
        f64::from(self.bounds.min_ii()) / f64::from(self.shape.copies)
    }

    /// What sets the bound, in words.
    pub fn limit(&self) -> String {
        match self.bounds.critical_resource.filter(|_| self.bounds.resource >= self.bounds.recurrence) {
            Some(resource) => format!("bound by `{}`", self.problem.problem.resources[resource].name),
            None => match self.bounds.critical_circuit.len() {
                0 => "bound by its own control".to_owned(),
                1 => "bound by an instruction that waits for its last result".to_owned(),
                count => format!("bound by a recurrence of {count} instructions"),
            },
        }
    }
}
