//! One way to present a loop to the scheduler.

use std::fmt;

use fugato_machine::{FormId, Reg};
use fugato_sched::Bounds;

use crate::analysis::{Evolution, Inductions, Trace};
use crate::body::{Body, ClosedForm, Relay, Stepping, Webs};
use crate::memory::Accesses;
use crate::problem::LoopProblem;
use crate::site::Site;
use crate::speculation::{self, Alignment, Speculation, Wait};
use crate::{Dump, Pass, Refusal, Settings, flow, sequence};

/// The choices that make a variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The forms that are replaced by their equivalents.
    pub split: Vec<FormId>,
    /// Iterations of the input in one of the body.
    pub copies: u32,
    pub speculation: Speculation,
    /// Whether loads take their values from earlier accesses.
    pub forwards: bool,
    /// Whether results are taken within their bundle even where that costs resources.
    pub hurries: bool,
    pub folds: bool,
    pub stepping: Stepping,
    pub hoists: bool,
    pub guards: bool,
    /// How many invariants are reloaded where they are used.
    pub spills: usize,
    /// If they are given, these copies stand in for expansion, and each value has one register.
    pub relays: Option<Vec<Relay>>,
}

pub(crate) struct Variant<'m> {
    pub shape: Shape,
    /// What the body's first operations were lifted from.
    pub steps: Vec<sequence::Step>,
    pub body: Body<'m>,
    pub webs: Webs,
    pub accesses: Accesses,
    pub alignment: Option<Alignment>,
    pub waits: Vec<Wait>,
    pub problem: LoopProblem,
    pub bounds: Bounds,
    pub dumps: Vec<Dump>,
}

impl Shape {
    pub fn plain(settings: &Settings) -> Self {
        let (folds, hoists, guards) =
            (settings.allows(Pass::Fold), settings.allows(Pass::Hoist), settings.allows(Pass::Guard));
        Self {
            split: Vec::new(),
            copies: 1,
            speculation: Speculation::None,
            forwards: false,
            hurries: false,
            folds,
            stepping: Stepping::Addition,
            hoists,
            guards,
            spills: 0,
            relays: None,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copies = format!("{} iterations a body", self.copies);
        let features = [
            (self.copies > 1, &*copies),
            (!self.split.is_empty(), "instructions split"),
            (self.speculation != Speculation::None, "loads ahead of exits"),
            (self.forwards, "loads forwarded"),
            (self.stepping == Stepping::SideEffect, "stepping accesses"),
            (!self.guards, "no guards"),
            (self.spills > 0, "invariants reloaded"),
            (self.relays.is_some(), "copies for renaming"),
        ];
        let present = Vec::from_iter(features.into_iter().filter(|it| it.0).map(|it| it.1));
        f.write_str(&if present.is_empty() { "the plain body".to_owned() } else { present.join(", ") })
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
            |steps: &[sequence::Step], turns| Body::lift(machine, steps, turns, |reg| site.needs_result(reg));
        let address_bits = machine.memory.address_bits;

        if settings.dumped.contains(&Pass::Convert) {
            dump(Pass::Convert, &lift(&site.steps, 1)?);
        }
        let once = sequence::split(machine, &site.steps, &shape.split);
        if settings.dumped.contains(&Pass::Split) {
            dump(Pass::Split, &lift(&once, 1)?);
        }
        let steps = sequence::repeated(&once, shape.copies);
        let mut body = lift(&steps, shape.copies)?;
        dump(Pass::Unroll, &body);

        let trace = Trace::new(machine, &steps);
        let inductions = Inductions::new(&trace, address_bits);
        let mut accesses = Accesses::new(machine, &steps, &trace, Some(&inductions), settings);
        accesses.learn(&site.facts.origins, &inductions, address_bits);
        body.assumptions = accesses.assumptions.clone();
        body.assumptions.extend(site.count.iter().flat_map(|count| count.assumptions.clone()));
        if site.exits == 0 {
            body.close_inductions(&trace, &inductions);
        } else {
            let trace = Trace::new(machine, &once);
            body.close_inductions(&trace, &Inductions::new(&trace, address_bits));
            body.closed_forms.extend(remaining_count(site, shape.copies));
        }
        if shape.forwards {
            body.forward_loads(&mut accesses);
        }
        dump(Pass::Forward, &body);
        let alignment = (shape.speculation == Speculation::Aligned)
            .then(|| Alignment::new(&body, &accesses, shape.copies));
        let alignment = alignment.flatten().filter(|alignment| {
            alignment.bytes <= machine.memory.granule.into() && body.assumptions.is_empty()
        });
        match shape.speculation {
            Speculation::Faultless => body.make_loads_faultless(),
            Speculation::Predicated => body.predicate_loads(),
            Speculation::None | Speculation::Aligned => {}
        }
        dump(Pass::Speculate, &body);
        if shape.folds {
            body.fold_addresses(&accesses, shape.stepping);
        }
        body.remove_dead_code();
        dump(Pass::Fold, &body);
        if settings.allows(Pass::Copies) && site.expands(settings) {
            body.propagate_copies();
        }
        dump(Pass::Copies, &body);
        if shape.hoists {
            body.hoist_invariants();
        }
        dump(Pass::Hoist, &body);
        if site.exits > 0 {
            body.preserve_results()?;
        }
        dump(Pass::Exits, &body);
        body.spill_invariants(borrowable, shape.spills);
        dump(Pass::Spill, &body);

        body.add_relays(shape.relays.as_deref().unwrap_or_default())
            .ok_or_else(|| Refusal::NoRecipe("copy".into()))?;
        dump(Pass::Expand, &body);
        let webs = Webs::new(&body);
        if shape.relays.is_some() && webs.need_several_names(&body) {
            return Err(Refusal::Disabled(Pass::Expand));
        }
        let pool: Vec<_> = site.free.iter().chain(borrowable).copied().collect();
        let waits = speculation::waits(&body, &accesses, alignment.as_ref());
        let problem = LoopProblem::new(
            &body,
            &webs,
            &accesses,
            &waits,
            &shape,
            (&pool, crate::emit::unavoidable_writes(site)),
        );
        let bounds = fugato_sched::bounds(&problem.problem).map_err(|error| {
            if site.exits > 0 { Refusal::ExitAfterStore } else { Refusal::Unschedulable(error.to_string()) }
        })?;
        Ok(Self { shape, steps, body, webs, accesses, alignment, waits, problem, bounds, dumps })
    }

    /// Whether an exit of the first iteration needs the registers as they came: a narrow induction that is
    /// recomputed loses its upper bits.
    pub fn needs_first_iteration_apart(&self, site: &Site) -> bool {
        let machine = site.machine;
        let before_exits =
            || site.steps.iter().map(|step| &step.instruction).take_while(|own| !flow::is_exit(own));
        let keeps_upper_bits = |closed: &ClosedForm| {
            for instruction in before_exits() {
                if flow::bits_read(machine, instruction, closed.reg) > closed.bits {
                    return true;
                } else if machine.writes(instruction).any(|(reg, _)| reg == closed.reg) {
                    return false;
                }
            }
            closed.bits < machine.registers.file(closed.reg.file).bits
        };
        self.body.closed_forms.iter().any(keeps_upper_bits)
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

/// A kernel with exits counts by itself, and tells the original hardware loop what is left.
fn remaining_count(site: &Site, copies: u32) -> Option<ClosedForm> {
    let (count, stride) = (site.count.as_ref()?, -i64::from(copies));
    let evolution = Evolution {
        start: count.distance.clone() + 1 + stride,
        stride: stride.into(),
        ..Evolution::default()
    };
    Some(ClosedForm { reg: site.hardware_counter()?, bits: count.bits, evolution })
}
