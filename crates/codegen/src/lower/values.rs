//! How values of the IR's types are held, and the operations that only rearrange or convert them.

use fugato_ir::{Conversion, Type, Value};
use fugato_machine::meaning::{Operator, mask};

use super::Lowering;
use crate::graph::{Id, Known, Op, Shape, Sign};
use crate::legal::Transfer;

impl Lowering<'_, '_> {
    pub fn lane_bits(&self, ty: Type) -> u32 {
        ty.lane_bits(self.function.pointer_bits)
    }

    /// The shape in which arithmetic on that type is done.
    pub fn container(&self, ty: Type) -> Shape {
        Shape::vector(self.lane_bits(ty).next_power_of_two().max(8), ty.lanes.next_power_of_two())
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.container(self.function.ty(value))
    }

    /// The value in its container. With a sign, the added bits of each lane are its extension.
    pub fn operand(&mut self, value: Value, sign: Option<Sign>) -> Id {
        let (id, ty, shape) = (self.values[value], self.function.ty(value), self.shape(value));
        if ty == Type::BOOL {
            return self.build.resize(id, sign.unwrap_or(Sign::Unsigned), shape);
        }
        let id = self.build.resize(id, Sign::Signed, shape);
        sign.map_or(id, |sign| self.extend_in_place(id, shape, self.lane_bits(ty), sign))
    }

    pub fn extend_in_place(&mut self, id: Id, shape: Shape, bits: u32, sign: Sign) -> Id {
        let spare = i128::from(shape.lane - bits);
        match sign {
            _ if spare == 0 => id,
            Sign::Unsigned => self.build.with_number(Op::And, shape, id, mask(bits) as i128),
            Sign::Signed => {
                let raised = self.build.with_number(Op::ShiftLeft, shape, id, spare);
                self.build.with_number(Op::ShiftRight(sign), shape, raised, spare)
            }
        }
    }

    /// The reverse of [`Self::operand`].
    pub fn held(&mut self, ty: Type, contained: Id) -> Id {
        match (self.lane_bits(ty), ty.is_vector()) {
            (1, false) => self.build.low_bit(contained),
            (1, true) => self.extend_in_place(contained, self.container(ty), 1, Sign::Signed),
            _ => contained,
        }
    }

    /// Whether its container has the layout that it has in memory.
    fn is_regular(&self, ty: Type) -> bool {
        !ty.is_vector() || self.container(ty).lane == self.lane_bits(ty)
    }

    /// The value as it lies in memory, in a power of two of bytes.
    pub fn packed(&mut self, value: Value, sign: Sign) -> Id {
        let (ty, shape) = (self.function.ty(value), self.shape(value));
        let contained = self.operand(value, Some(sign));
        if self.is_regular(ty) {
            return contained;
        }
        let (bits, total) = (self.lane_bits(ty), 8 * self.build.size_of(ty) as u32);
        let word = Shape::scalar(total.min(shape.lane.max(self.build.widths.least_integer)));
        let mut words = vec![self.build.number(0, word); (total / word.bits) as usize];
        for index in 0..ty.lanes {
            let lane = self.build.lane(contained, shape.lane, index);
            let lane = self.build.resize(lane, Sign::Unsigned, word);
            let (at, low) = ((index * bits / word.bits) as usize, index * bits % word.bits);
            let spill =
                (low + bits > word.bits).then_some((at + 1, Op::ShiftRight(Sign::Unsigned), word.bits - low));
            for (at, op, amount) in [(at, Op::ShiftLeft, low)].into_iter().chain(spill) {
                let part = self.build.with_number(op, word, lane, amount.into());
                words[at] = self.build.make(Op::Or, word, &[words[at], part]);
            }
        }
        self.build.join(&words)
    }

    /// The reverse of [`Self::packed`].
    pub fn unpacked(&mut self, ty: Type, packed: Id) -> Id {
        let shape = self.container(ty);
        if self.is_regular(ty) {
            let contained = self.build.fit(packed, shape.bits);
            return self.held(ty, contained);
        }
        let (bits, word) = (self.lane_bits(ty), Shape::scalar(shape.lane));
        let lanes = Vec::from_iter((0..ty.lanes).map(|index| {
            let (at, low) = (index * bits / word.bits, index * bits % word.bits);
            let first = self.build.lane(packed, word.bits, at);
            let first = self.build.with_number(Op::ShiftRight(Sign::Unsigned), word, first, low.into());
            if low + bits <= word.bits {
                return first;
            }
            let second = self.build.lane(packed, word.bits, at + 1);
            let second = self.build.with_number(Op::ShiftLeft, word, second, (word.bits - low).into());
            self.build.make(Op::Or, word, &[first, second])
        }));
        let contained = self.build.join(&lanes);
        self.held(ty, contained)
    }

    /// The registers' worth in which a value goes from one block to another.
    pub fn parts(&mut self, value: Value) -> Vec<Id> {
        let ty = self.function.ty(value);
        let whole = match ty {
            Type::BOOL => self.build.resize(
                self.values[value],
                Sign::Unsigned,
                Shape::scalar(self.build.widths.least_integer),
            ),
            _ => self.operand(value, None),
        };
        self.build.split(whole, self.build.widest(self.build.home(ty)))
    }

    /// Adds parameters to the current block for the [`Self::parts`] of a value of that type.
    pub fn parameter(&mut self, ty: Type) -> Id {
        let file = self.build.home(ty);
        let total = if ty == Type::BOOL { self.build.widths.least_integer } else { self.container(ty).bits };
        let bits = total.min(self.build.widest(file));
        let parts = Vec::from_iter((0..total / bits).map(|_| self.build.input(file, bits, None)));
        self.build.program.blocks[self.build.block].parameters.extend(&parts);
        if ty != Type::BOOL {
            return self.build.join(&parts);
        }
        self.build.graph().assume(parts[0], Known::extended(Sign::Unsigned, bits - 1));
        self.build.low_bit(parts[0])
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Id {
        use Conversion::*;
        let (from, shape) = (self.function.ty(value), self.container(to));
        let sign = if matches!(conversion, SignExtend | SignedToFloat | FloatToSigned | FloatToSignedSat) {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        let by_sign = |signed, unsigned| Op::Float(if sign == Sign::Signed { signed } else { unsigned });
        let contained = match conversion {
            Bitcast => {
                let packed = self.packed(value, sign);
                return self.unpacked(to, packed);
            }
            ZeroExtend | SignExtend if self.lane_bits(from) == 1 => {
                let ones = self.build.resize(self.values[value], sign, shape);
                match (from.is_vector(), sign) {
                    (true, Sign::Unsigned) => self.build.with_number(Op::And, shape, ones, 1),
                    _ => ones,
                }
            }
            Truncate | ZeroExtend | SignExtend => {
                let operand = self.operand(value, (conversion != Truncate).then_some(sign));
                self.build.resize(operand, sign, shape)
            }
            FloatResize => self.build.make(Op::Float(Operator::FloatConvert), shape, &[self.values[value]]),
            SignedToFloat | UnsignedToFloat => {
                let operand = self.operand(value, Some(sign));
                self.build.make(
                    by_sign(Operator::FloatFromSigned, Operator::FloatFromUnsigned),
                    shape,
                    &[operand],
                )
            }
            FloatToSigned | FloatToUnsigned => {
                self.build.make(Op::FloatTruncate(sign), shape, &[self.values[value]])
            }
            FloatToSignedSat | FloatToUnsignedSat if shape.lane == self.lane_bits(to) => self.build.make(
                by_sign(Operator::FloatToSigned, Operator::FloatToUnsigned),
                shape,
                &[self.values[value]],
            ),
            FloatToSignedSat | FloatToUnsignedSat => {
                let bits = self.lane_bits(to);
                self.each_lane(&[value], |this, lanes| {
                    this.build.convert_saturating(lanes[0], sign, Shape::scalar(shape.lane), bits)
                })
            }
        };
        self.held(to, contained)
    }

    /// Does something to the true lanes only, in their containers.
    pub fn each_lane(&mut self, operands: &[Value], each: impl FnMut(&mut Self, &[Id]) -> Id) -> Id {
        let whole = Vec::from_iter(operands.iter().map(|&operand| self.operand(operand, None)));
        self.each_lane_of(self.function.ty(operands[0]), &whole, each)
    }

    pub fn each_lane_of(
        &mut self,
        ty: Type,
        whole: &[Id],
        mut each: impl FnMut(&mut Self, &[Id]) -> Id,
    ) -> Id {
        let lane = self.container(ty).lane;
        let results = Vec::from_iter((0..ty.lanes).map(|index| {
            let lanes = Vec::from_iter(whole.iter().map(|&vector| self.build.lane(vector, lane, index)));
            each(self, &lanes)
        }));
        self.build.join(&results)
    }

    pub fn extract(&mut self, vector: Value, index: Value) -> Id {
        let (ty, shape, whole) = (self.function.ty(vector), self.shape(vector), self.operand(vector, None));
        let lane = match self.function.constant(index) {
            Some(index) => self.build.lane(whole, shape.lane, (index % u128::from(shape.count())) as u32),
            None => {
                let (_, place) = self.spill_for_index(vector, index);
                self.build.load(place, (shape.lane / 8).into(), self.build.home(ty.lane()))
            }
        };
        self.held(ty.lane(), lane)
    }

    pub fn insert(&mut self, vector: Value, scalar: Value, index: Value) -> Id {
        let (ty, shape) = (self.function.ty(vector), self.shape(vector));
        let (whole, lane) = (self.operand(vector, None), self.operand(scalar, None));
        let changed = match self.function.constant(index) {
            Some(index) => self.build.with_lane(whole, (index % u128::from(shape.count())) as u32, lane),
            None => {
                let (start, place) = self.spill_for_index(vector, index);
                self.build.store(place, (shape.lane / 8).into(), lane, self.build.home(ty.lane()));
                self.build.load(start, (shape.bits / 8).into(), self.build.home(ty))
            }
        };
        self.held(ty, changed)
    }

    /// Stores a vector in the frame. Gives its place, and that of the lane.
    fn spill_for_index(&mut self, vector: Value, index: Value) -> (Transfer, Transfer) {
        let (shape, pointer) = (self.shape(vector), self.build.pointer());
        let (bytes, lane_bytes) = (u64::from(shape.bits / 8), u64::from(shape.lane / 8));
        let align = bytes.min(self.build.machine.abi.stack_alignment.into());
        let (start, whole) =
            (Transfer::plain(self.build.local(bytes, align), align), self.operand(vector, None));
        self.build.store(start, bytes, whole, self.build.home(self.function.ty(vector)));
        let index = self.operand(index, Some(Sign::Unsigned));
        let index = self.build.resize(index, Sign::Unsigned, pointer);
        let index = self.build.with_number(Op::And, pointer, index, (shape.count() - 1).into());
        let offset = self.build.with_number(Op::Multiply, pointer, index, lane_bytes.into());
        (
            start,
            Transfer::plain(
                self.build.make(Op::Add, pointer, &[start.address, offset]),
                lane_bytes.min(align),
            ),
        )
    }

    /// A lane of an undefined operand may be any.
    pub fn shuffle(&mut self, sources: [Value; 2], lanes: &[u32]) -> Id {
        let (ty, shape) = (self.function.ty(sources[0]), self.shape(sources[0]));
        let halves = sources.map(|source| self.operand(source, None));
        let index = |&lane: &u32| {
            let (side, lane) = (lane / ty.lanes, lane % ty.lanes);
            let side = if halves[0] == halves[1] { 0 } else { side };
            (self.build.program.graph[halves[side as usize]].op != Op::Undefined)
                .then_some(side * shape.count() + lane)
        };
        let mut indices: Vec<Option<u32>> = lanes.iter().map(index).collect();
        indices.resize(lanes.len().next_power_of_two(), None);
        let both = self.build.graph().verbatim(Op::Concat, Shape::scalar(2 * shape.bits), &halves);
        let shuffled = self.build.shuffle(both, shape.lane, &indices);
        self.held(ty.with_lanes(lanes.len() as u32), shuffled)
    }
}
