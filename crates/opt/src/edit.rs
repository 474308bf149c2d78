//! The edits that passes share: rebuilding regions, replacing values and copying operations.

use fugato_ir::{Builder, Function, Op, OpKind, Region, SecondaryMap, Slot, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Rebuilds every region, inner ones first. `place` appends the operation, or what replaces it.
pub fn rewrite(function: &mut Function, mut place: impl FnMut(&mut Builder, Op)) {
    fn visit(function: &mut Function, region: Region, place: &mut impl FnMut(&mut Builder, Op)) {
        for op in std::mem::take(&mut function[region].ops) {
            for inner in function[op].regions.clone() {
                visit(function, inner, place);
            }
            let position = function[op].position;
            place(&mut Builder { function, region, position }, op);
        }
    }
    visit(function, body(function), &mut place);
}

pub fn body(function: &Function) -> Region {
    function.body.expect("passes run only on defined functions")
}

pub fn terminator(function: &Function, region: Region) -> Op {
    function.terminator(region).expect("a region ends in a terminator")
}

pub fn yields(function: &Function, region: Region) -> bool {
    function[terminator(function, region)].kind == OpKind::Yield
}

/// Appends an operation that exists already.
pub fn append(builder: &mut Builder, op: Op) {
    builder.function[builder.region].ops.push(op);
}

/// Runs `fill` with new operations going to the end of `region`, before its terminator.
pub fn before_end<T>(builder: &mut Builder, region: Region, fill: impl FnOnce(&mut Builder) -> T) -> T {
    let end = builder.function[region].ops.pop();
    let result = fill(&mut Builder { function: builder.function, region, position: builder.position });
    builder.function[region].ops.extend(end);
    result
}

/// Runs `fill` with new operations going to the start of `region`.
pub fn at_start<T>(builder: &mut Builder, region: Region, fill: impl FnOnce(&mut Builder) -> T) -> T {
    let rest = std::mem::take(&mut builder.function[region].ops);
    let result = fill(&mut Builder { function: builder.function, region, position: builder.position });
    builder.function[region].ops.extend(rest);
    result
}

/// Makes the loop `op` carry one more value, and returns its parameter. [`carry_on`] completes it.
pub fn carry(function: &mut Function, op: Op, initial: Value) -> Value {
    function[op].operands.push(initial);
    if matches!(function[op].kind, OpKind::For(_)) {
        function.add_result(op, function.ty(initial));
    }
    function.add_parameter(function[op].regions[0], function.ty(initial))
}

/// Adds `next` to what the body of the loop `op` yields.
pub fn carry_on(function: &mut Function, op: Op, next: Value) {
    let end = terminator(function, function[op].regions[0]);
    function[end].operands.push(next);
}

/// The operations that some `Break` or `Continue` names.
pub fn jump_targets(function: &Function) -> FxHashSet<Op> {
    function.all_ops().into_iter().filter_map(|op| jump_target(&function[op].kind)).collect()
}

pub fn jump_target(kind: &OpKind) -> Option<Op> {
    match *kind {
        OpKind::Break(target) | OpKind::Continue(target) => Some(target),
        _ => None,
    }
}

/// Whether control can leave `op` other than by finishing it, traps aside.
pub fn jumps_out(function: &Function, op: Op) -> bool {
    let mut inside = FxHashSet::from_iter([op]);
    function[op].regions.iter().flat_map(|&region| function.ops_within(region)).any(|inner| {
        if !function[inner].regions.is_empty() {
            inside.insert(inner);
        }
        let kind = &function[inner].kind;
        *kind == OpKind::Return || jump_target(kind).is_some_and(|target| !inside.contains(&target))
    })
}

/// Whether whatever follows `op` is sure to run after it.
pub fn always_finishes(function: &Function, op: Op) -> bool {
    let stops = |op: Op| {
        matches!(function[op].kind, OpKind::Call(_) | OpKind::Asm(_) | OpKind::Trap | OpKind::Loop(_))
    };
    let mut inner = function[op].regions.iter().flat_map(|&region| function.ops_within(region));
    !stops(op) && !inner.any(stops) && !jumps_out(function, op)
}

pub fn use_counts(function: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::new();
    for op in function.all_ops() {
        function[op].operands.iter().for_each(|&operand| counts[operand] += 1);
    }
    counts
}

/// Values that stand for others. A replacement may itself be replaced.
#[derive(Default)]
pub struct Substitution(FxHashMap<Value, Value>);

impl Substitution {
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0.insert(old, new);
        }
    }

    pub fn replace_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.replace(old, new));
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply_to(&self, function: &mut Function, op: Op) {
        function[op].operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
    }

    pub fn apply_within(&self, function: &mut Function, region: Region) {
        if !self.is_empty() {
            function.ops_within(region).into_iter().for_each(|op| self.apply_to(function, op));
        }
    }

    /// Applies it to the whole function, and returns whether it replaces anything.
    pub fn finish(self, function: &mut Function) -> bool {
        self.apply_within(function, body(function));
        !self.is_empty()
    }
}

/// Copies operations, within a function or from another. What it has no copy of stands for itself.
#[derive(Default)]
pub struct Copier<'a> {
    /// None to copy within the builder's function.
    source: Option<&'a Function>,
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Op, Op>,
    slots: FxHashMap<Slot, Slot>,
    /// What a `Return` becomes.
    pub on_return: Option<OpKind>,
}

impl<'a> Copier<'a> {
    pub fn from_function(source: &'a Function) -> Self {
        Self { source: Some(source), ..Self::default() }
    }

    pub fn bind(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn value(&self, old: Value) -> Value {
        self.values.get(&old).copied().unwrap_or(old)
    }

    pub fn values(&self, old: &[Value]) -> Vec<Value> {
        old.iter().map(|&value| self.value(value)).collect()
    }

    pub fn copy_all(&mut self, builder: &mut Builder, ops: &[Op]) {
        ops.iter().for_each(|&op| self.copy(builder, op));
    }

    /// Appends a copy of `op` and all that it holds.
    pub fn copy(&mut self, builder: &mut Builder, op: Op) {
        let source = self.source.unwrap_or(builder.function);
        let (data, types) = (source[op].clone(), source.types(&source[op].results));
        let kind = self.kind(builder, data.kind);
        let copy = builder.op(kind, &self.values(&data.operands), &types);
        (builder.function[copy].flags, builder.function[copy].position) = (data.flags, data.position);
        self.bind(&data.results, &builder.function[copy].results);
        for (index, &region) in data.regions.iter().enumerate() {
            self.labels.insert(op, copy);
            let source = self.source.unwrap_or(builder.function);
            let (old, types) = (source[region].clone(), source.types(&source[region].parameters));
            let new = builder.function.create_region(&types);
            builder.function[copy].regions.push(new);
            self.bind(&old.parameters, &builder.function[new].parameters);
            builder.within(copy, index, |builder| self.copy_all(builder, &old.ops));
        }
    }

    fn kind(&mut self, builder: &mut Builder, kind: OpKind) -> OpKind {
        let label = |target: Op| self.labels.get(&target).copied().unwrap_or(target);
        match (kind, self.source) {
            (OpKind::Break(target), _) => OpKind::Break(label(target)),
            (OpKind::Continue(target), _) => OpKind::Continue(label(target)),
            (OpKind::Return, _) => self.on_return.clone().unwrap_or(OpKind::Return),
            (OpKind::SlotAddress(slot), Some(source)) => OpKind::SlotAddress(
                *self.slots.entry(slot).or_insert_with(|| builder.function.slots.push(source.slots[slot])),
            ),
            (kind, _) => kind,
        }
    }
}

/// Rebuilds the arenas, so that they hold only what the body uses, in its order.
pub fn compact(function: &mut Function) {
    let mut fresh = Function::new(function.name.clone(), function.signature.clone(), function.pointer_bits);
    (fresh.linkage, fresh.inlining, fresh.position) =
        (function.linkage, function.inlining, function.position);
    let old = &function[body(function)];
    let (mut builder, mut copier) = (Builder::new(&mut fresh), Copier::from_function(function));
    copier.bind(&old.parameters, &builder.parameters());
    copier.copy_all(&mut builder, &old.ops);
    *function = fresh;
}
