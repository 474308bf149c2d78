//! What a loop's body holds, and which of its values differ from one iteration to the next.
//!
//! Iterations stay in step through an inner `For` or an `If` that does the same in all of them. Any other `If` is a
//! *unit*, which each iteration runs by itself.

use fugato_ir::{Access, Function, Op, OpKind, Region, Scalar, Type, Value};
use rustc_hash::FxHashSet;

use super::{Action, Step};
use crate::analysis::alias::{Aliases, Touch};
use crate::analysis::evolution::Place;
use crate::analysis::nest::child_loops;
use crate::analysis::polynomial::Atom;
use crate::edit::terminator;

/// A larger body is left alone.
const MOST_OPS: usize = 600;
const MOST_ACCESSES: usize = 96;

pub struct Body {
    pub op: Op,
    /// In program order, without what is inside units.
    pub ops: Vec<Op>,
    pub accesses: Vec<Visit>,
    pub has_inner_loops: bool,
    /// The inner loop whose body the iterations run one after another, and not in lockstep.
    pub in_turns: Option<Op>,
    varying: FxHashSet<Value>,
    /// The varying values that are made from more than inductions.
    data: FxHashSet<Value>,
}

/// A load or a store.
pub struct Visit {
    pub op: Op,
    pub access: Access,
    pub touch: Touch,
    pub place: Place,
    pub ty: Type,
    pub size: i64,
    /// Where it, or the unit around it, is in [`Body::ops`].
    pub position: usize,
    /// None inside a unit.
    pub region: Option<Region>,
    /// Whether it stands under a condition that changes within the loop.
    pub is_conditional: bool,
}

/// Whether values of the type can be the lanes of a vector.
pub fn fits_lane(ty: Type) -> bool {
    !ty.is_vector()
        && matches!(ty.scalar, Scalar::Int(1 | 8 | 16 | 32 | 64) | Scalar::F16 | Scalar::F32 | Scalar::F64)
}

impl Body {
    /// None if iterations of the `For` `op` cannot run in lockstep, whatever they access.
    pub fn read(function: &Function, aliases: &Aliases, op: Op) -> Option<Self> {
        Self::for_step(function, aliases, op, Step::new(0, Action::Copies, 1))
    }

    /// The same for that step.
    pub fn for_step(function: &Function, aliases: &Aliases, op: Op, step: Step) -> Option<Self> {
        let region = function[op].regions[0];
        let all = function.ops_within(region);
        let is_allowed = |&inner: &Op| match &function[inner].kind {
            OpKind::Load(access) | OpKind::Store(access) => !access.volatile,
            kind => kind.is_pure() || matches!(kind, OpKind::If | OpKind::For(_) | OpKind::Yield),
        };
        if all.len() > MOST_OPS || !all.iter().all(is_allowed) {
            return None;
        }
        let parameters = &function[region].parameters;
        let is_data = |parameter: &&Value| {
            !super::carried::is_induction(function, &aliases.evolution.nest, **parameter)
        };
        let mut body = Self {
            op,
            ops: Vec::new(),
            accesses: Vec::new(),
            has_inner_loops: aliases.evolution.nest.height(op) > 0,
            in_turns: None,
            varying: parameters.iter().copied().collect(),
            data: parameters[1..].iter().filter(is_data).copied().collect(),
        };
        if step.takes_turns {
            body.take_turns(function, aliases)?;
        }
        while body.spread(function, &all) {}
        let has_vectors = body.varying.iter().any(|&value| function.ty(value).is_vector());
        body.list(function, aliases, region, false)?;
        (body.accesses.len() <= MOST_ACCESSES && !(has_vectors && step.action == Action::Lanes))
            .then_some(body)
    }

    /// What a turn loads may have been stored by the turn before, even at an address that they share.
    fn take_turns(&mut self, function: &Function, aliases: &Aliases) -> Option<()> {
        let [inner] = child_loops(function, self.op)[..] else { return None };
        let region = function[inner].regions[0];
        let ops = &function[region].ops;
        if ops.iter().any(|&op| !function[op].regions.is_empty()) {
            return None;
        }
        let writes = aliases.summary(function, &[region], |touch| touch.writes);
        let is_written =
            |touch: &Touch| writes.iter().any(|write| aliases.may_overlap(touch.anywhere(), *write));
        let reloads = ops.iter().filter(|&&op| aliases.touches(op).iter().any(is_written));
        let loaded = Vec::from_iter(reloads.flat_map(|&op| &function[op].results).copied());
        self.varying.extend(&loaded);
        self.data.extend(&loaded);
        self.in_turns = Some(inner);
        Some(())
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    pub fn is_data(&self, value: Value) -> bool {
        self.data.contains(&value)
    }

    /// Whether an atom that changes within the loop is the same in iterations that run together.
    pub fn is_shared(&self, atom: Atom) -> bool {
        match atom {
            Atom::Iteration(owner) => owner != self.op,
            Atom::Signed(value) | Atom::Unsigned(value) => !self.varies(value),
        }
    }

    /// Whether `op` has regions that the iterations go through together.
    pub fn is_nested(&self, function: &Function, op: Op) -> bool {
        !function[op].regions.is_empty() && !self.varies(function[op].operands[0])
    }

    /// Marks what is made from marked values, and tells whether anything was new.
    fn spread(&mut self, function: &Function, ops: &[Op]) -> bool {
        let before = self.varying.len() + self.data.len();
        for &op in ops {
            let data = &function[op];
            let yielded =
                |region: Region, number: usize| function[terminator(function, region)].operands[number];
            for (number, &result) in data.results.iter().enumerate() {
                let (sources, targets) = match data.kind {
                    OpKind::If => {
                        let arms = data.regions.iter().map(|&arm| yielded(arm, number));
                        (arms.chain([data.operands[0]]).collect(), vec![result])
                    }
                    OpKind::For(_) => (
                        vec![data.operands[number + 1], yielded(data.regions[0], number)],
                        vec![result, function[data.regions[0]].parameters[number + 1]],
                    ),
                    _ => (data.operands.clone(), vec![result]),
                };
                if sources.iter().any(|&source| self.varies(source)) {
                    self.varying.extend(&targets);
                    if matches!(data.kind, OpKind::Load(_))
                        || sources.iter().any(|&source| self.is_data(source))
                    {
                        self.data.extend(&targets);
                    }
                }
            }
        }
        self.varying.len() + self.data.len() > before
    }

    fn list(
        &mut self,
        function: &Function,
        aliases: &Aliases,
        region: Region,
        is_conditional: bool,
    ) -> Option<()> {
        for &op in &function[region].ops {
            self.ops.push(op);
            if self.is_nested(function, op) {
                let changes = function[op].kind == OpKind::If
                    && !aliases.evolution.nest.is_invariant(function[op].operands[0], self.op);
                for &inner in &function[op].regions {
                    self.list(function, aliases, inner, is_conditional || changes)?;
                }
                continue;
            }
            self.note_access(function, aliases, op, Some(region), is_conditional);
            let inside =
                Vec::from_iter(function[op].regions.iter().flat_map(|&arm| function.ops_within(arm)));
            if std::iter::once(&op).chain(&inside).any(|&inner| function[inner].kind.is_loop()) {
                return None;
            }
            inside.into_iter().for_each(|inner| self.note_access(function, aliases, inner, None, true));
        }
        Some(())
    }

    fn note_access(
        &mut self,
        function: &Function,
        aliases: &Aliases,
        op: Op,
        region: Option<Region>,
        is_conditional: bool,
    ) {
        let data = &function[op];
        let (access, value) = match data.kind {
            OpKind::Load(access) => (access, data.results[0]),
            OpKind::Store(access) => (access, data.operands[1]),
            _ => return,
        };
        let (touch, extent) = aliases.plain_access(function, op).expect("no access is volatile");
        self.accesses.push(Visit {
            op,
            access,
            touch,
            place: aliases.place(extent),
            ty: function.ty(value),
            size: extent.size,
            position: self.ops.len() - 1,
            region,
            is_conditional,
        });
    }
}

/// `op` and all that it holds.
pub fn with_inner(function: &Function, op: Op) -> impl Iterator<Item = Op> {
    std::iter::once(op).chain(function[op].regions.iter().flat_map(|&region| function.ops_within(region)))
}

/// The values from outside `op` that it or anything in it uses.
pub fn captured(function: &Function, op: Op) -> Vec<Value> {
    let inside = Vec::from_iter(function[op].regions.iter().flat_map(|&region| function.ops_within(region)));
    let own: FxHashSet<Value> = inside.iter().flat_map(|&inner| &function[inner].results).copied().collect();
    let used = std::iter::once(op).chain(inside).flat_map(|user| function[user].operands.iter().copied());
    used.filter(|value| !own.contains(value)).collect()
}
