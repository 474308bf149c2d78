//! Appends operations to a function's regions. It infers result types and folds nothing.

use crate::{
    Access, BinaryOp, Call, Conversion, Flags, Function, LoopHints, Op, OpKind, Position, Predicate, Region,
    Slot, SlotData, Type, UnaryOp, Value, mask,
};

pub struct Builder<'a> {
    pub function: &'a mut Function,
    /// Where operations go.
    pub region: Region,
    /// The position that new operations get.
    pub position: Position,
}

impl<'a> Builder<'a> {
    /// Gives `function` an empty body, and appends to that.
    pub fn new(function: &'a mut Function) -> Self {
        let body = function.create_region(&function.signature.parameter_types());
        function.body = Some(body);
        Self::at_end(function, body)
    }

    pub fn at_end(function: &'a mut Function, region: Region) -> Self {
        let position = function.position;
        Self { function, region, position }
    }

    /// The parameters of the current region.
    pub fn parameters(&self) -> Vec<Value> {
        self.function[self.region].parameters.clone()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn results(&self, op: Op) -> Vec<Value> {
        self.function[op].results.clone()
    }

    /// Appends any operation.
    pub fn op(&mut self, kind: OpKind, operands: &[Value], results: &[Type]) -> Op {
        let op = self.function.create_op(kind, operands, results, self.position);
        self.function[self.region].ops.push(op);
        op
    }

    /// Appends any operation with one result.
    pub fn value(&mut self, kind: OpKind, flags: Flags, operands: &[Value], ty: Type) -> Value {
        let op = self.op(kind, operands, &[ty]);
        self.function[op].flags = flags;
        self.function[op].results[0]
    }

    /// `bits`, cut to the width of a lane, in each lane.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & mask(ty.lane_bits(self.function.pointer_bits));
        self.value(OpKind::Constant(bits), Flags::NONE, &[], ty)
    }

    pub fn int(&mut self, ty: Type, number: i128) -> Value {
        self.constant(ty, number as u128)
    }

    /// An integer as wide as a pointer.
    pub fn index(&mut self, number: i64) -> Value {
        self.int(self.function.index_type(), number.into())
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.value(OpKind::Undefined, Flags::NONE, &[], ty)
    }

    pub fn unary(&mut self, op: UnaryOp, flags: Flags, operand: Value) -> Value {
        self.value(OpKind::Unary(op), flags, &[operand], self.ty(operand))
    }

    pub fn binary(&mut self, op: BinaryOp, flags: Flags, left: Value, right: Value) -> Value {
        self.value(OpKind::Binary(op), flags, &[left, right], self.ty(left))
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        let ty = Type::BOOL.with_lanes(self.ty(left).lanes);
        self.value(OpKind::Compare(predicate), Flags::NONE, &[left, right], ty)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(OpKind::Select, Flags::NONE, &[condition, if_true, if_false], self.ty(if_true))
    }

    /// `operand` itself if it already has the type.
    pub fn convert(&mut self, conversion: Conversion, operand: Value, ty: Type) -> Value {
        if self.ty(operand) == ty {
            return operand;
        }
        self.value(OpKind::Convert(conversion), Flags::NONE, &[operand], ty)
    }

    /// Truncates or extends an integer, as `ty` needs.
    pub fn resize(&mut self, operand: Value, ty: Type, signed: bool) -> Value {
        let conversion = if ty.scalar < self.ty(operand).scalar {
            Conversion::Truncate
        } else if signed {
            Conversion::SignExtend
        } else {
            Conversion::ZeroExtend
        };
        self.convert(conversion, operand, ty)
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        self.value(OpKind::Splat, Flags::NONE, &[scalar], self.ty(scalar).with_lanes(lanes))
    }

    pub fn build_vector(&mut self, lanes: &[Value]) -> Value {
        self.value(OpKind::BuildVector, Flags::NONE, lanes, self.ty(lanes[0]).with_lanes(lanes.len() as u32))
    }

    pub fn extract(&mut self, vector: Value, index: Value) -> Value {
        self.value(OpKind::Extract, Flags::NONE, &[vector, index], self.ty(vector).lane())
    }

    pub fn insert(&mut self, vector: Value, scalar: Value, index: Value) -> Value {
        self.value(OpKind::Insert, Flags::NONE, &[vector, scalar, index], self.ty(vector))
    }

    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[u32]) -> Value {
        let ty = self.ty(first).with_lanes(lanes.len() as u32);
        self.value(OpKind::Shuffle(lanes.into()), Flags::NONE, &[first, second], ty)
    }

    pub fn slot(&mut self, size: u64, align: u32) -> Slot {
        self.function.slots.push(SlotData { size, align })
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.value(OpKind::SlotAddress(slot), Flags::NONE, &[], Type::POINTER)
    }

    /// `base + Σ index * stride + offset`. Indices and strides of another width are taken as signed.
    pub fn address(&mut self, base: Value, subscripts: &[(Value, Value)], offset: i64) -> Value {
        let mut operands = vec![base];
        for part in subscripts.iter().flat_map(|&(index, stride)| [index, stride]) {
            operands.push(self.resize(part, self.function.index_type(), true));
        }
        self.value(OpKind::Address { offset }, Flags::NONE, &operands, Type::POINTER)
    }

    /// The address of element `index` of an array of elements of `size` bytes.
    pub fn element(&mut self, base: Value, index: Value, size: i64) -> Value {
        let stride = self.index(size);
        self.address(base, &[(index, stride)], 0)
    }

    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.value(OpKind::Load(access), Flags::NONE, &[pointer], ty)
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) {
        self.op(OpKind::Store(access), &[pointer, value], &[]);
    }

    pub fn call(&mut self, call: Call, operands: &[Value]) -> Vec<Value> {
        let results = call.signature.result_types();
        let op = self.op(OpKind::Call(Box::new(call)), operands, &results);
        self.results(op)
    }

    /// Appends an `If` with two empty regions, to be filled through [`Self::within`].
    pub fn if_else(&mut self, condition: Value, results: &[Type]) -> Op {
        self.structure(OpKind::If, &[condition], results, &[&[], &[]])
    }

    pub fn block(&mut self, results: &[Type]) -> Op {
        self.structure(OpKind::Block, &[], results, &[&[]])
    }

    /// Appends a `Loop` with an empty body.
    pub fn repeat(&mut self, hints: LoopHints, initial: &[Value], results: &[Type]) -> Op {
        let carried = self.function.types(initial);
        self.structure(OpKind::Loop(hints), initial, results, &[&carried])
    }

    /// Appends a `For` with an empty body.
    pub fn counted(&mut self, hints: LoopHints, trips: Value, initial: &[Value]) -> Op {
        let operands = [&[trips], initial].concat();
        let parameters = self.function.types(&operands);
        self.structure(OpKind::For(hints), &operands, &parameters[1..], &[&parameters])
    }

    /// A `For` over `start, start + step, ...` while below `end`, all signed and `step` positive.
    /// Returns it and the induction value, whose computation already opens its body.
    pub fn counted_range(
        &mut self,
        hints: LoopHints,
        [start, end, step]: [Value; 3],
        initial: &[Value],
    ) -> (Op, Value) {
        let (zero, one) = (self.int(self.ty(start), 0), self.int(self.ty(start), 1));
        let distance = self.binary(BinaryOp::Sub, Flags::NONE, end, start);
        let to_last = self.binary(BinaryOp::Sub, Flags::NONE, distance, one);
        let steps = self.binary(BinaryOp::UDiv, Flags::NONE, to_last, step);
        let trips = self.binary(BinaryOp::Add, Flags::NONE, steps, one);
        let runs = self.compare(Predicate::SLt, start, end);
        let trips = self.select(runs, trips, zero);
        let op = self.counted(hints, trips, initial);
        let induction = self.within(op, 0, |body| {
            let travelled = body.binary(BinaryOp::Mul, Flags::NONE, body.parameters()[0], step);
            body.binary(BinaryOp::Add, Flags::NONE, start, travelled)
        });
        (op, induction)
    }

    /// Runs `fill` with operations going to region `index` of `op`.
    pub fn within<T>(&mut self, op: Op, index: usize, fill: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.region, self.function[op].regions[index]);
        let result = fill(self);
        self.region = outer;
        result
    }

    /// Ends the current region with the terminator `kind`.
    pub fn end(&mut self, kind: OpKind, values: &[Value]) {
        self.op(kind, values, &[]);
    }

    fn structure(&mut self, kind: OpKind, operands: &[Value], results: &[Type], regions: &[&[Type]]) -> Op {
        let op = self.op(kind, operands, results);
        for parameters in regions {
            let region = self.function.create_region(parameters);
            self.function[op].regions.push(region);
        }
        op
    }
}
