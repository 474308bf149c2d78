//! Lists the variants of each innermost loop that are legal, and that might pay on the target.

use std::sync::Arc;

use fugato_ir::{Function, LoopHints, Op, OpKind, Position, Value};
use rustc_hash::FxHashMap;

use super::body::Visit;
use super::carried::is_induction;
use super::distribute::Distribution;
use super::interchange::Interchange;
use super::lanes::Lanes;
use super::order::Apart;
use super::plan::Plan;
use super::superloop::Reordering;
use super::{Action, Step, Variant};
use crate::Costs;
use crate::analysis::alias::Aliases;
use crate::analysis::nest::{child_loops, has_loops};
use crate::loops::unroll;

/// How many levels of a nest can be widened.
const LEVELS: usize = 3;
/// The most operations in a widened body, were it all scalar or all of single registers.
pub const LARGEST_BODY: u32 = 400;

/// An innermost loop, with those around it that hold no other.
#[derive(Clone, Debug)]
pub struct Site {
    pub position: Position,
    /// The height of the hot loop: 1 if the innermost loop is so short that it will be unrolled in full, and else 0.
    pub hot_height: usize,
    /// From the hot loop outwards, the trip count of each loop if it is constant.
    pub trips: Vec<Option<u64>>,
    /// What the source expects the hot loop's count to be at least, or 0.
    pub expected_trips: u32,
    /// Whether the hot loop carries a number other than an induction, such as a sum.
    pub reduces: bool,
    /// The first leaves it as it is.
    pub variants: Vec<Variant>,
    pub(super) loops: Vec<Op>,
}

/// The loops that have variants with those actions.
pub fn sites(function: &Function, target: &Costs, actions: &[Action]) -> Vec<Site> {
    if actions.is_empty() || !has_loops(function) {
        return Vec::new();
    }
    let mut aliases = Aliases::new(function);
    let all = aliases.evolution.nest.loops.clone();
    let is_counted = |op: &Op| matches!(function[*op].kind, OpKind::For(_));
    let only_child = |op: Op| <[Op; 1]>::try_from(child_loops(function, op)).ok().map(|[child]| (child, op));
    let parents: FxHashMap<Op, Op> = all.iter().copied().filter(is_counted).filter_map(only_child).collect();
    let site = |&op: &Op| {
        (is_counted(&op) && aliases.evolution.nest.height(op) == 0).then_some(())?;
        let loops =
            Vec::from_iter(std::iter::successors(Some(op), |inner| parents.get(inner).copied()).take(LEVELS));
        let mut lister = Lister { function, aliases: &mut aliases, target, actions, loops: &loops };
        let mut variants = lister.variants();
        let count = |op: &Op| function.constant(function[*op].operands[0]).map(|trips| trips as u64);
        let row = count(&op).filter(|_| loops.len() > 1 && unroll::vanishes(function, op));
        variants.retain(|variant| row.is_none_or(|row| keeps_whole(variant, row)));
        let hot_height = usize::from(row.is_some());
        let (hot, trips) = (loops[hot_height], loops[hot_height..].iter().map(count).collect());
        let OpKind::For(LoopHints { expected_trips, .. }) = function[hot].kind else { return None };
        let gathers = |&parameter: &Value| {
            let nest = &aliases.evolution.nest;
            nest.carried(parameter).is_some()
                && !function.ty(parameter).is_pointer()
                && !is_induction(function, nest, parameter)
        };
        (variants.len() > 1).then_some(Site {
            hot_height,
            reduces: function[function[hot].regions[0]].parameters.iter().any(gathers),
            position: function[op].position,
            trips,
            expected_trips,
            variants,
            loops,
        })
    };
    all.iter().filter_map(site).collect()
}

/// Whether the variant leaves a short innermost loop of `trips` iterations in its place, with none left over.
fn keeps_whole(variant: &Variant, trips: u64) -> bool {
    let own = variant.steps.iter().find(|step| step.height == 0);
    variant.steps.iter().all(|step| matches!(step.action, Action::Lanes | Action::Copies))
        && own.is_none_or(|step| trips.is_multiple_of(step.iterations().into()))
}

struct Lister<'a> {
    function: &'a Function,
    aliases: &'a mut Aliases,
    target: &'a Costs,
    actions: &'a [Action],
    loops: &'a [Op],
}

impl Lister<'_> {
    fn plan(&mut self, step: Step) -> Option<Plan> {
        let op = *self.loops.get(step.height).filter(|_| self.actions.contains(&step.action))?;
        Plan::new(self.function, self.aliases, self.target, op, step, &Apart::new())
    }

    fn variants(&mut self) -> Vec<Variant> {
        let inner = self.lanes(0);
        let in_own_order = self.built_on(&inner).into_iter().map(|steps| Variant { steps, reordering: None });
        let reordered = if inner.is_empty() { self.by_superloop() } else { Vec::new() };
        [Variant::default()].into_iter().chain(in_own_order).chain(reordered).collect()
    }

    /// `inner` has the ways in which the innermost loop can take lanes.
    fn built_on(&mut self, inner: &[Vec<Step>]) -> Vec<Vec<Step>> {
        let mut all = inner.to_vec();
        // Copies of an innermost loop gain only what its author has promised: loads that pass earlier stores.
        let is_independent =
            matches!(self.function[self.loops[0]].kind, OpKind::For(hints) if hints.independent);
        if is_independent {
            all.extend([4, 8].into_iter().filter_map(|factor| Some(vec![self.copies(0, factor)?])));
        }
        let outer = self.lanes(1);
        let [rows, columns] = [2, 1].map(|height| self.copies(height, 4).or_else(|| self.copies(height, 2)));
        let jammed = |outside: Option<Step>, inside: &[Step]| Some([&[outside?], inside].concat());
        all.extend(jammed(columns, &[]));
        all.extend(inner.iter().take(2).filter_map(|steps| jammed(columns, steps)));
        if inner.is_empty() {
            all.extend(self.reordered(&outer));
        }
        if rows.is_some() {
            all.extend(columns.and_then(|columns| jammed(rows, &[columns])));
            all.extend(outer.iter().filter_map(|steps| jammed(rows, steps)));
            all.extend(
                outer.last().and_then(|steps| jammed(rows, &[&steps[..], &[self.unrolled()?]].concat())),
            );
            let tile = columns.zip(inner.first()).map(|(columns, steps)| [&[columns], &steps[..]].concat());
            all.extend(tile.and_then(|steps| jammed(rows, &steps)));
        } else {
            all.extend(outer);
        }
        all
    }

    /// In lockstep if that is legal, and else in turns.
    fn copies(&mut self, height: usize, factor: u32) -> Option<Step> {
        let in_lockstep = Step::new(height, Action::Copies, factor);
        let in_turns = (height == 1).then_some(Step { takes_turns: true, ..in_lockstep });
        let is_small = |plan: Plan| plan.body.ops.len() as u32 * factor <= LARGEST_BODY;
        [in_lockstep].into_iter().chain(in_turns).find(|&step| self.plan(step).is_some_and(is_small))
    }

    fn lanes(&mut self, height: usize) -> Vec<Vec<Step>> {
        let Some(&op) = self.loops.get(height).filter(|_| self.actions.contains(&Action::Lanes)) else {
            return Vec::new();
        };
        Lanes { function: self.function, aliases: self.aliases, target: self.target, op, height }.variants()
    }

    /// Enough iterations in a row that one vector load brings the scalars which a register tile broadcasts.
    fn unrolled(&mut self) -> Option<Step> {
        let unit = self.target.vector_units.first().filter(|unit| crate::pack::merges_broadcasts(unit))?;
        let body = self.plan(Step::new(1, Action::Copies, 2))?.body;
        let is_shared =
            |visit: &&Visit| !visit.touch.writes && !body.varies(self.function[visit.op].results[0]);
        let factor = unit.bits / 8 / body.accesses.iter().find(is_shared)?.size as u32;
        (2..=4).contains(&factor).then(|| Step::new(0, Action::Unroll, factor))
    }

    /// For each unit, as many lanes of that width as fill a register.
    fn whole_registers(&self, lane_bits: u32) -> impl Iterator<Item = Step> {
        let is_allowed = self.actions.contains(&Action::Lanes) && self.target.only_width.is_none();
        let units = self.target.vector_units.iter().enumerate().filter(move |_| is_allowed);
        let steps =
            units.map(move |(unit, own)| Step { unit, ..Step::new(0, Action::Lanes, own.bits / lane_bits) });
        steps.filter(|step| step.factor > 1)
    }

    /// Other orders of the fewest loops that let the innermost one walk rows, or else that free it at all.
    fn by_superloop(&mut self) -> Vec<Variant> {
        let mut best = Vec::new();
        for height in (1..self.loops.len()).filter(|_| self.actions.contains(&Action::Reorder)) {
            let found = Reordering::all(self.function, self.aliases, [self.loops[height], self.loops[0]]);
            let walks_rows = found.iter().any(|reordering| reordering.order.walks_rows);
            let variants =
                found.into_iter().flat_map(|reordering| self.widened(height, reordering)).collect();
            if walks_rows {
                return variants;
            } else if best.is_empty() {
                best = variants;
            }
        }
        best
    }

    /// The order by itself, with lanes in its innermost loop, and with copies.
    fn widened(&self, height: usize, reordering: Reordering) -> Vec<Variant> {
        let (reorder, reordering) = (Step::new(height, Action::Reorder, 1), Arc::new(reordering));
        let copies = self.actions.contains(&Action::Copies).then(|| Step::new(0, Action::Copies, 4));
        let lanes = self.whole_registers(reordering.narrowest_bits()).filter(|_| reordering.order.walks_rows);
        let all = [vec![reorder]].into_iter().chain(lanes.chain(copies).map(|step| vec![reorder, step]));
        all.map(|steps| Variant { steps, reordering: Some(reordering.clone()) }).collect()
    }

    /// Other orders, for an innermost loop that cannot take lanes as it is.
    fn reordered(&mut self, outer: &[Vec<Step>]) -> Vec<Vec<Step>> {
        let (function, mut all) = (self.function, Vec::new());
        let allows = |action| self.actions.contains(&action);
        let [distribute, distribute_outer, interchange] =
            [(0, Action::Distribute), (1, Action::Distribute), (1, Action::Interchange)]
                .map(|(height, action)| Step::new(height, action, 1));
        if allows(Action::Distribute)
            && let Some(distribution) = Distribution::plan(function, self.aliases, self.loops[0])
        {
            all.extend(
                self.whole_registers(distribution.narrowest_bits).map(|lanes| vec![distribute, lanes]),
            );
        }
        if let Some(steps) = outer.first().filter(|_| allows(Action::Interchange)) {
            let lowered = steps.iter().map(|&step| Step { height: 0, ..step });
            if Interchange::plan(function, self.aliases, self.loops[1]).is_some() {
                all.push([interchange].into_iter().chain(lowered).collect());
            } else if allows(Action::Distribute)
                && Distribution::plan(function, self.aliases, self.loops[1]).is_some()
            {
                all.push([distribute_outer, interchange].into_iter().chain(lowered).collect());
            }
        }
        all
    }
}
