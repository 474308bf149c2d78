//! Writes the body of a widened loop: each operation of the original for all its iterations, and then the next.

use fugato_ir::{BinaryOp, Builder, Conversion, Flags, LoopHints, Op, OpKind, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::body::captured;
use super::carried::Kind;
use super::dots::{Dots, Term};
use super::plan::Plan;
use super::transfers;
use crate::edit::{Copier, terminator};

/// `first` is the number of the first iteration, with the flags for adding to it. The carried values are followed by
/// the ages of the records. Gives those for the iterations that come `stride` later.
pub fn emit(
    builder: &mut Builder,
    plan: &Plan,
    (first, flags): (Value, Flags),
    (carried, stepping): (&[Value], &[Value]),
    stride: u32,
) -> Vec<Value> {
    let region = builder.function[plan.op].regions[0];
    let mut writer = Writer {
        plan,
        shared: Copier::default(),
        vectors: plan.forms.stepping.keys().copied().zip(stepping.iter().copied()).collect(),
        scalars: FxHashMap::default(),
        earlier: Vec::new(),
    };
    let index = builder.function[region].parameters[0];
    writer.define_induction(builder, index, |builder, count| {
        let count = builder.int(builder.ty(first), count.into());
        builder.binary(BinaryOp::Add, flags, first, count)
    });
    for (own, &value) in plan.carried.iter().zip(carried) {
        match own.kind {
            Kind::Induction => writer.define_induction(builder, own.parameter, |builder, count| {
                own.advanced(builder, value, count)
            }),
            Kind::Reduction(_) | Kind::Recorded => drop(writer.vectors.insert(own.parameter, value)),
            Kind::Previous => writer.earlier.push((own.parameter, own.next, value)),
        }
    }
    let is_made_later = |next: Value| {
        builder.function[region].ops.iter().any(|&op| builder.function[op].results.contains(&next))
            || writer.earlier.iter().any(|&(parameter, ..)| parameter == next)
    };
    let at_hand =
        Vec::from_iter(writer.earlier.iter().map(|&(_, next, _)| next).filter(|&next| !is_made_later(next)));
    writer.define_previous(builder, &at_hand);
    writer.region(builder, region);
    let next = |(own, &value): (&super::carried::Carried, &Value)| match own.kind {
        Kind::Induction => own.advanced(builder, value, stride),
        _ => writer.vector(builder, own.next),
    };
    let mut all_next = Vec::from_iter(plan.carried.iter().zip(carried).map(next));
    for (record, &ages) in plan.records.iter().zip(&carried[plan.carried.len()..]) {
        let condition = writer.vector(builder, record.condition);
        all_next.push(record.aged(builder, ages, condition));
    }
    all_next
}

struct Writer<'a> {
    plan: &'a Plan,
    /// For the values that are the same in all iterations.
    shared: Copier<'a>,
    vectors: FxHashMap<Value, Value>,
    scalars: FxHashMap<Value, Vec<Value>>,
    /// For each previous value that is not yet known: the parameter, its next value, and the last vector of that.
    earlier: Vec<(Value, Value, Value)>,
}

impl Writer<'_> {
    fn vector(&self, builder: &mut Builder, value: Value) -> Value {
        match self.plan.body.varies(value) {
            true => self.vectors[&value],
            false => builder.splat(self.shared.value(value), self.plan.factor),
        }
    }

    fn scalar(&self, value: Value, iteration: usize) -> Value {
        if self.plan.body.varies(value) { self.scalars[&value][iteration] } else { self.shared.value(value) }
    }

    /// Makes the forms of a varying value that are needed, from those that it has.
    fn complete(&mut self, builder: &mut Builder, value: Value) {
        let need = self.plan.forms.need(value);
        if need.vector && !self.vectors.contains_key(&value) {
            self.vectors.insert(value, builder.build_vector(&self.scalars[&value]));
        }
        let scalars = self.scalars.entry(value).or_default();
        for lane in scalars.len() as u32..need.scalars {
            let lane = builder.int(Type::I32, lane.into());
            scalars.push(builder.extract(self.vectors[&value], lane));
        }
    }

    fn define_induction(
        &mut self,
        builder: &mut Builder,
        parameter: Value,
        advanced: impl Fn(&mut Builder, u32) -> Value,
    ) {
        let need = self.plan.forms.need(parameter);
        let count = if need.vector && !self.vectors.contains_key(&parameter) {
            self.plan.factor
        } else {
            need.scalars
        };
        self.scalars.insert(parameter, (0..count).map(|count| advanced(builder, count)).collect());
        self.complete(builder, parameter);
    }

    /// Defines the previous values whose next values are among these.
    fn define_previous(&mut self, builder: &mut Builder, known: &[Value]) {
        let due = Vec::from_iter(self.earlier.extract_if(.., |(_, next, _)| known.contains(next)));
        for (parameter, next, last) in due {
            let (factor, next) = (self.plan.factor, self.vector(builder, next));
            self.vectors
                .insert(parameter, builder.shuffle(last, next, &Vec::from_iter(factor - 1..2 * factor - 1)));
            self.complete(builder, parameter);
            self.define_previous(builder, &[parameter]);
        }
    }

    /// Writes all but its terminator.
    fn region(&mut self, builder: &mut Builder, region: Region) {
        let ops = builder.function[region].ops.clone();
        for &op in &ops[..ops.len() - 1] {
            builder.position = builder.function[op].position;
            self.operation(builder, op);
            let results = builder.results(op);
            results
                .iter()
                .filter(|&&result| self.plan.body.varies(result))
                .for_each(|&result| self.complete(builder, result));
            self.define_previous(builder, &results);
        }
    }

    fn operation(&mut self, builder: &mut Builder, op: Op) {
        let plan = self.plan;
        let reduction = plan.carried.iter().find_map(|carried| match &carried.kind {
            Kind::Reduction(reduction) if reduction.links.contains(&op) => Some(reduction),
            _ => None,
        });
        let (data, work) = (builder.function[op].clone(), plan.forms.work(op));
        if plan.body.is_nested(builder.function, op) {
            return self.nested(builder, op);
        } else if let Some(dots) = reduction.and_then(|reduction| reduction.dots.as_ref()) {
            return dots
                .terms
                .iter()
                .filter(|term| term.link == op)
                .for_each(|term| self.dot(builder, dots, term));
        } else if self.is_shared(builder, op) {
            return self.shared.copy(builder, op);
        }
        (0..work.scalars).for_each(|iteration| self.for_iteration(builder, op, iteration));
        let vector = match data.kind {
            _ if !work.vector => return,
            OpKind::Store(access) => return self.store(builder, op, access),
            OpKind::Load(access) => {
                let ty = builder.ty(data.results[0]).with_lanes(plan.factor);
                transfers::load(builder, &plan.runs.by_op[&op], ty, self.scalar(data.operands[0], 0), access)
            }
            kind => {
                let operand = |(number, &value): (usize, &Value)| match plan.body.varies(value) {
                    false if number == 0 && kind == OpKind::Select => self.shared.value(value),
                    _ => self.vector(builder, value),
                };
                let operands = Vec::from_iter(data.operands.iter().enumerate().map(operand));
                // A lane's own partial result may overflow where the whole one does not.
                let flags = if reduction.is_some() { data.flags & Flags::FAST } else { data.flags };
                builder.value(kind, flags, &operands, builder.ty(data.results[0]).with_lanes(plan.factor))
            }
        };
        self.vectors.insert(data.results[0], vector);
    }

    /// Whether one copy of the operation serves all iterations.
    fn is_shared(&self, builder: &Builder, op: Op) -> bool {
        let data = &builder.function[op];
        (data.kind.is_pure() || matches!(data.kind, OpKind::Load(_)))
            && !self.plan.body.varies(data.results[0])
    }

    /// The earlier iterations must have had the operation already.
    fn for_iteration(&mut self, builder: &mut Builder, op: Op, iteration: u32) {
        let (used, mut copier) = (captured(builder.function, op), Copier::default());
        copier.bind(&used, &Vec::from_iter(used.iter().map(|&value| self.scalar(value, iteration as usize))));
        copier.copy(builder, op);
        for result in builder.results(op) {
            self.scalars.entry(result).or_default().push(copier.value(result));
        }
    }

    /// Writes all but its terminator for one iteration, and then for the next.
    fn region_in_turns(&mut self, builder: &mut Builder, region: Region) {
        let ops = builder.function[region].ops.clone();
        for iteration in 0..self.plan.factor {
            for &op in &ops[..ops.len() - 1] {
                if iteration == 0 && self.is_shared(builder, op) {
                    self.shared.copy(builder, op);
                } else if iteration < self.plan.forms.work(op).scalars {
                    self.for_iteration(builder, op, iteration);
                }
            }
        }
    }

    fn store(&mut self, builder: &mut Builder, op: Op, access: fugato_ir::Access) {
        let Plan { runs, body, .. } = self.plan;
        if runs.stored_by(op, body).is_some_and(|position| body.ops[position] == op) {
            let run = &runs.by_op[&op];
            let values = Vec::from_iter(
                run.group.iter().map(|&member| self.vector(builder, builder.function[member].operands[1])),
            );
            let class_of = |member: &Op| {
                body.accesses.iter().find(|visit| visit.op == *member).map(|visit| visit.access.class)
            };
            let is_of_one_class = run.group.iter().all(|member| class_of(member) == Some(access.class));
            let access = fugato_ir::Access {
                class: if is_of_one_class { access.class } else { Default::default() },
                ..access
            };
            transfers::store(builder, run, &values, self.scalar(builder.function[op].operands[0], 0), access);
        }
    }

    fn dot(&mut self, builder: &mut Builder, dots: &Dots, term: &Term) {
        let narrow = Type::int(dots.from).with_lanes(self.plan.factor);
        let factors = [Some(term.first), term.second].map(|factor| match factor {
            Some(factor) => {
                let wide = self.vector(builder, factor);
                let conversion = if builder.ty(wide).scalar < narrow.scalar {
                    Conversion::SignExtend
                } else {
                    Conversion::Truncate
                };
                builder.convert(conversion, wide, narrow)
            }
            None => builder.int(narrow, 1),
        });
        let sums = builder.value(OpKind::Dot { signed: term.signed }, Flags::NONE, &factors, dots.total);
        let total = builder.binary(BinaryOp::Add, Flags::NONE, self.vectors[&term.partial], sums);
        self.vectors.insert(builder.results(term.link)[0], total);
    }

    /// Writes a `For` or an `If` that all iterations go through together.
    fn nested(&mut self, builder: &mut Builder, op: Op) {
        let data = builder.function[op].clone();
        let control = self.shared.value(data.operands[0]);
        let copy = match data.kind {
            OpKind::For(hints) => {
                let initial = self.pass(builder, &data.operands[1..], &data.results);
                builder.counted(LoopHints { jam: hints.jam * self.plan.factor, ..hints }, control, &initial)
            }
            _ => builder.if_else(control, &[]),
        };
        let mut types = Vec::new();
        for (number, &region) in data.regions.iter().enumerate() {
            builder.within(copy, number, |builder| {
                let (old, new) = (builder.function[region].parameters.clone(), builder.parameters());
                self.receive(builder, &old, &new);
                match self.plan.body.in_turns == Some(op) {
                    true => self.region_in_turns(builder, region),
                    false => self.region(builder, region),
                }
                let yielded = builder.function[terminator(builder.function, region)].operands.clone();
                let yielded = self.pass(builder, &yielded, &data.results);
                types = builder.function.types(&yielded);
                builder.end(OpKind::Yield, &yielded);
            });
        }
        if data.kind == OpKind::If {
            for ty in types {
                builder.function.add_result(copy, ty);
            }
        }
        self.receive(builder, &data.results, &builder.results(copy));
    }

    /// The values, each in the form in which its target passes.
    fn pass(&self, builder: &mut Builder, values: &[Value], targets: &[Value]) -> Vec<Value> {
        let Plan { body, forms, factor, .. } = self.plan;
        let mut passed = Vec::new();
        for (&value, &target) in values.iter().zip(targets) {
            if forms.passes_whole(builder.function, body, target) {
                passed.push(self.vector(builder, value));
            } else {
                let count = if body.varies(target) { *factor as usize } else { 1 };
                passed.extend((0..count).map(|iteration| self.scalar(value, iteration)));
            }
        }
        passed
    }

    /// The reverse of [`Self::pass`].
    fn receive(&mut self, builder: &mut Builder, targets: &[Value], passed: &[Value]) {
        let Plan { body, forms, factor, .. } = self.plan;
        let mut passed = passed.iter().copied();
        for &target in targets {
            if !body.varies(target) {
                self.shared.bind(&[target], passed.next().as_slice());
                continue;
            } else if forms.passes_whole(builder.function, body, target) {
                self.vectors.extend(passed.next().map(|vector| (target, vector)));
            } else {
                self.scalars.insert(target, passed.by_ref().take(*factor as usize).collect());
            }
            self.complete(builder, target);
        }
    }
}
