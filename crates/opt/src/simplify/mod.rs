//! Folding, algebraic rules and value numbering, in one walk in program order.
//!
//! A rule looks at one operation whose operands are already simplified, and may give a value to use in
//! its place. What it builds goes through the rules in turn. Operations without operands move to the top
//! of the function. Flags are part of an operation's identity, so sharing never weakens what is known.

mod address;
mod bytes;
mod compare;
mod convert;
mod float;
mod integer;
mod select;
mod vector;

use fugato_ir::{
    BinaryOp, Conversion, Datum, Flags, Function, Op, OpKind, Position, Predicate, Region, Symbol, Type,
    UnaryOp, Value, evaluate, mask,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::interval::{Interval, Range};
use crate::analysis::ranges::Ranges;
use crate::edit::{Substitution, body};
use crate::shape::{Inspect, Shape};

/// How deeply rules may apply to what rules have built.
const DEEPEST: u32 = 24;

/// Folding stops at vectors with more lanes than this.
const MOST_FOLDED_LANES: u32 = 256;

pub fn run(function: &mut Function, context: Context) -> bool {
    let region = body(function);
    let mut simplifier = Simplifier {
        ranges: Ranges::unfilled(function),
        function,
        context,
        substitution: Substitution::default(),
        numbered: FxHashMap::default(),
        scoped: Vec::new(),
        leaves: Vec::new(),
        region,
        position: Position::default(),
        depth: 0,
    };
    simplifier.visit(region);
    let changed = !simplifier.substitution.is_empty();
    let leaves = simplifier.leaves;
    function[region].ops.splice(..0, leaves);
    changed
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key(OpKind, Flags, Vec<Value>, Type);

struct Simplifier<'a> {
    function: &'a mut Function,
    context: Context<'a>,
    ranges: Ranges,
    substitution: Substitution,
    numbered: FxHashMap<Key, Value>,
    /// The keys to forget when their regions end.
    scoped: Vec<Key>,
    leaves: Vec<Op>,
    region: Region,
    position: Position,
    depth: u32,
}

impl Simplifier<'_> {
    fn visit(&mut self, region: Region) {
        let mark = self.scoped.len();
        for op in std::mem::take(&mut self.function[region].ops) {
            (self.region, self.position) = (region, self.function[op].position);
            for number in 0..self.function[op].operands.len() {
                let operand = self.substitution.resolve(self.function[op].operands[number]);
                let passes_on =
                    self.function[op].kind.is_terminator() && self.function.ty(operand) != Type::BOOL;
                self.function[op].operands[number] =
                    self.known_constant(operand).filter(|_| !passes_on).unwrap_or(operand);
            }
            let replacement = match self.function[op].kind {
                ref kind if kind.is_pure() => Some(self.reduce(op)),
                OpKind::Load(_) => self.load_of_constant(op),
                _ => None,
            };
            match replacement {
                Some(value) => self.substitution.replace(self.function[op].results[0], value),
                None => self.visit_effect(region, op),
            }
        }
        for key in self.scoped.drain(mark..) {
            self.numbered.remove(&key);
        }
    }

    fn visit_effect(&mut self, region: Region, op: Op) {
        self.refine(op);
        for (index, inner) in self.function[op].regions.clone().into_iter().enumerate() {
            let mark = self.ranges.enter(self.function, op, index);
            self.visit(inner);
            self.ranges.leave(mark);
        }
        self.ranges.pass(self.function, op);
        self.function[region].ops.push(op);
    }

    /// Improves in place an operation that is not pure.
    fn refine(&mut self, op: Op) {
        let Some(&first) = self.function[op].operands.first() else { return };
        let (shape, range) = (self.shape(first), self.range(first));
        let last = self.function[op].operands.last().and_then(|&last| self.function.defining_op(last));
        let last = last.map(|last| self.function[last].kind.clone());
        let data = &mut self.function[op];
        match (&mut data.kind, shape, last) {
            (OpKind::If, Shape::Unary(UnaryOp::Not, condition), _) => {
                data.operands[0] = condition;
                data.regions.reverse();
            }
            (OpKind::For(hints), _, _) => {
                let least = range.map_or(0, |range| range.unsigned.low.min(u32::MAX.into()) as u32);
                hints.least_trips = hints.least_trips.max(least);
            }
            (OpKind::Call(call), _, Some(OpKind::SymbolAddress(Symbol::Function(id))))
                if call.callee.is_none() =>
            {
                call.callee = Some(id);
                data.operands.pop();
            }
            _ => {}
        }
    }

    /// The value of the pure operation `op`, which is placed if it is needed.
    fn reduce(&mut self, op: Op) -> Value {
        self.order_operands(op);
        let data = &self.function[op];
        let result = data.results[0];
        let key = Key(data.kind.clone(), data.flags, data.operands.clone(), self.function.ty(result));
        if let Some(&known) = self.numbered.get(&key) {
            return self.known_constant(known).unwrap_or(known);
        }
        if key.2.is_empty() {
            self.leaves.push(op);
        } else {
            self.ranges.pass(self.function, op);
            if let Some(simpler) = self.simpler(op) {
                return simpler;
            }
            self.function[self.region].ops.push(op);
            self.scoped.push(key.clone());
        }
        self.numbered.insert(key, result);
        result
    }

    /// Puts a constant second, and otherwise the older value first.
    fn order_operands(&mut self, op: Op) {
        let [a, b] = self.function[op].operands[..] else { return };
        if (self.function.constant(a).is_some(), a) <= (self.function.constant(b).is_some(), b) {
            return;
        }
        let data = &mut self.function[op];
        match &mut data.kind {
            OpKind::Binary(operator) if operator.is_commutative() => {}
            OpKind::Compare(predicate) => *predicate = predicate.swapped(),
            _ => return,
        }
        data.operands.reverse();
    }

    fn simpler(&mut self, op: Op) -> Option<Value> {
        let folded = self.fold(op).or_else(|| self.known_constant(self.function[op].results[0]));
        if folded.is_some() || self.depth >= DEEPEST {
            return folded;
        }
        self.depth += 1;
        let (result, flags) = (self.function[op].results[0], self.function[op].flags);
        let simpler = match self.shape(result) {
            Shape::Unary(operator, a) if operator.is_float() => self.float_unary(operator, a),
            Shape::Unary(operator, a) => self.integer_unary(operator, a),
            Shape::Binary(operator, a, b) if operator.is_float() => self.float_binary(operator, flags, a, b),
            Shape::Binary(operator, a, b) => self
                .integer_binary(operator, flags, a, b)
                .or_else(|| self.narrow_binary(operator, result, a, b)),
            Shape::Compare(predicate, a, b) => self.comparison(predicate, a, b),
            Shape::Convert(conversion, a) => self.conversion(conversion, a, self.ty(result)),
            Shape::Select(condition, a, b) => self.selection(condition, a, b),
            _ if matches!(self.function[op].kind, OpKind::Address { .. }) => self.address_arithmetic(op),
            _ => self.power(op).or_else(|| self.lane_moves(op)),
        };
        self.depth -= 1;
        simpler
    }

    fn fold(&mut self, op: Op) -> Option<Value> {
        let data = &self.function[op];
        let ty = self.ty(data.results[0]);
        let operands: Vec<Datum> =
            data.operands.iter().map(|&operand| self.datum(operand)).collect::<Option<_>>()?;
        if ty.lanes > MOST_FOLDED_LANES {
            return None;
        }
        let datum = evaluate(self.function, op, |number| &operands[number])?;
        let is_uniform = datum.lanes().iter().all(|&lane| lane == datum.bits());
        (is_uniform || data.kind != OpKind::BuildVector).then(|| self.of_datum(&datum, ty))
    }

    fn datum(&self, value: Value) -> Option<Datum> {
        let data = &self.function[self.function.defining_op(value)?];
        let lanes = Some(self.ty(value).lanes).filter(|&lanes| lanes <= MOST_FOLDED_LANES)?;
        match data.kind {
            OpKind::Constant(bits) => Some(Datum::from_fn(lanes, |_| bits)),
            OpKind::BuildVector => {
                let lanes: Option<Vec<u128>> =
                    data.operands.iter().map(|&lane| self.function.constant(lane)).collect();
                Some(Datum::vector(&lanes?))
            }
            _ => None,
        }
    }

    fn of_datum(&mut self, datum: &Datum, ty: Type) -> Value {
        if datum.lanes().iter().all(|&lane| lane == datum.bits()) {
            return self.constant(ty, datum.bits());
        }
        let lanes: Vec<Value> = datum.lanes().iter().map(|&lane| self.constant(ty.lane(), lane)).collect();
        self.make(OpKind::BuildVector, Flags::NONE, &lanes, ty)
    }

    /// The constant that `value` is known to equal here, unless it is one already.
    fn known_constant(&mut self, value: Value) -> Option<Value> {
        let bits = self.range(value)?.single().filter(|_| self.function.constant(value).is_none())?;
        Some(self.constant(self.ty(value), bits))
    }

    fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn width(&self, value: Value) -> u32 {
        self.function.lane_bits(value)
    }

    fn shape(&self, value: Value) -> Shape {
        self.function.shape(value)
    }

    fn range(&self, value: Value) -> Option<Range> {
        self.ranges.of(self.function, value)
    }

    /// Whether `value`, read as signed or not, is known to fit in `width` bits.
    fn fits(&self, value: Value, width: u32, signed: bool) -> bool {
        self.range(value).is_some_and(|range| range.read(signed).within(Interval::full(width, signed)))
    }

    fn is_natural(&self, value: Value) -> bool {
        self.ranges.is_natural(self.function, value)
    }

    fn make(&mut self, kind: OpKind, flags: Flags, operands: &[Value], ty: Type) -> Value {
        let op = self.function.create_op(kind, operands, &[ty], self.position);
        self.function[op].flags = flags;
        self.reduce(op)
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & mask(ty.lane_bits(self.function.pointer_bits));
        self.make(OpKind::Constant(bits), Flags::NONE, &[], ty)
    }

    /// `number` in the type of `model`.
    fn like(&mut self, model: Value, number: i128) -> Value {
        self.constant(self.ty(model), number as u128)
    }

    fn unary(&mut self, operator: UnaryOp, a: Value) -> Value {
        self.make(OpKind::Unary(operator), Flags::NONE, &[a], self.ty(a))
    }

    fn binary(&mut self, operator: BinaryOp, a: Value, b: Value) -> Value {
        self.flagged(operator, Flags::NONE, a, b)
    }

    fn flagged(&mut self, operator: BinaryOp, flags: Flags, a: Value, b: Value) -> Value {
        self.make(OpKind::Binary(operator), flags, &[a, b], self.ty(a))
    }

    fn with_number(&mut self, operator: BinaryOp, flags: Flags, a: Value, number: i128) -> Value {
        let b = self.like(a, number);
        self.flagged(operator, flags, a, b)
    }

    fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.make(OpKind::Compare(predicate), Flags::NONE, &[a, b], Type::BOOL.with_lanes(self.ty(a).lanes))
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.make(OpKind::Select, Flags::NONE, &[condition, a, b], self.ty(a))
    }

    fn convert(&mut self, conversion: Conversion, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.make(OpKind::Convert(conversion), Flags::NONE, &[a], ty) }
    }

    fn resize(&mut self, a: Value, ty: Type, signed: bool) -> Value {
        let extension = if signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
        self.convert(if ty.scalar < self.ty(a).scalar { Conversion::Truncate } else { extension }, a, ty)
    }
}
