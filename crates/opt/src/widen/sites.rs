//! Lists the variants of each innermost loop that are legal, and that might pay on the target.

use fugato_ir::{Function, Op, OpKind, Position};
use rustc_hash::FxHashMap;

use super::order::Apart;
use super::plan::Plan;
use super::{Packing, Step, Variant};
use crate::Costs;
use crate::analysis::alias::Aliases;
use crate::analysis::nest::{child_loops, has_loops};

/// How many levels of a nest can be widened.
const LEVELS: usize = 3;
/// The most operations in a widened body, were it all scalar or all of single registers.
const LARGEST_BODY: u32 = 400;
/// A loop of this many lanes leaves enough iterations over for one of a quarter of them.
const LANES_WITH_SECOND_LOOP: u32 = 16;

/// An innermost loop, with those around it that hold no other.
#[derive(Clone, Debug)]
pub struct Site {
    pub position: Position,
    /// From the innermost outwards, the trip count of each loop if it is constant.
    pub trips: Vec<Option<u64>>,
    /// The first leaves it as it is.
    pub variants: Vec<Variant>,
    pub(super) loops: Vec<Op>,
}

/// The loops that have variants with those packings.
pub fn sites(function: &Function, target: &Costs, packings: &[Packing]) -> Vec<Site> {
    if packings.is_empty() || !has_loops(function) {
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
        let mut lister = Lister { function, aliases: &mut aliases, target, packings, loops: &loops };
        let variants =
            Vec::from_iter([Vec::new()].into_iter().chain(lister.all()).map(|steps| Variant { steps }));
        let trips = loops
            .iter()
            .map(|&op| function.constant(function[op].operands[0]).map(|trips| trips as u64))
            .collect();
        (variants.len() > 1).then_some(Site { position: function[op].position, trips, variants, loops })
    };
    all.iter().filter_map(site).collect()
}

struct Lister<'a> {
    function: &'a Function,
    aliases: &'a mut Aliases,
    target: &'a Costs,
    packings: &'a [Packing],
    loops: &'a [Op],
}

impl Lister<'_> {
    fn plan(&mut self, step: Step) -> Option<Plan> {
        let op = *self.loops.get(step.height).filter(|_| self.packings.contains(&step.packing))?;
        Plan::new(self.function, self.aliases, self.target, op, step, &Apart::new())
    }

    fn all(&mut self) -> Vec<Vec<Step>> {
        let inner = self.lanes(0);
        let mut all = inner.clone();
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
        if rows.is_some() {
            all.extend(columns.and_then(|columns| jammed(rows, &[columns])));
            all.extend(outer.iter().filter_map(|steps| jammed(rows, steps)));
            let tile = columns.zip(inner.first()).map(|(columns, steps)| [&[columns], &steps[..]].concat());
            all.extend(tile.and_then(|steps| jammed(rows, &steps)));
        } else {
            all.extend(outer);
        }
        all
    }

    fn copies(&mut self, height: usize, factor: u32) -> Option<Step> {
        let step = Step { height, packing: Packing::Copies, factor };
        self.plan(step).filter(|plan| plan.body.ops.len() as u32 * factor <= LARGEST_BODY).map(|_| step)
    }

    /// From one register of the widest lanes to two of the narrowest, or four where they gather sums.
    fn lanes(&mut self, height: usize) -> Vec<Vec<Step>> {
        let step = |factor| Step { height, packing: Packing::Lanes, factor };
        let bits = self.target.vector_bits;
        let Some(least) = self.plan(step(2)).filter(|_| bits > 0) else { return Vec::new() };
        let widths = || least.body.accesses.iter().map(|visit| 8 * visit.size as u32);
        let (Some(narrowest), Some(widest)) = (widths().min(), widths().max()) else { return Vec::new() };
        let gathers = height > 0 || least.carried.iter().any(|carried| least.body.is_data(carried.parameter));
        let most = bits / narrowest * if gathers { 4 } else { 2 };
        let fewest = (bits / widest).max(most / 8).max(2) / if narrowest < 16 && !gathers { 2 } else { 1 };
        let is_small =
            |factor: &u32| least.body.ops.len() as u32 * (factor * narrowest).div_ceil(bits) <= LARGEST_BODY;
        let factors =
            (1..8).map(|power| 1 << power).filter(|factor| (fewest..=most).contains(factor)).filter(is_small);
        let variant = |factor: u32| {
            let plan = self.plan(step(factor)).filter(|plan| !plan.runs.by_op.is_empty())?;
            let has_second =
                factor >= LANES_WITH_SECOND_LOOP && plan.checks.is_empty() && factor / 4 * widest >= bits / 2;
            Some([step(factor), step(factor / 4)][..1 + usize::from(has_second)].to_vec())
        };
        factors.filter_map(variant).collect()
    }
}
