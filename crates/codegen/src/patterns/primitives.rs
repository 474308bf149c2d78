//! The built-in functions of the meaning language, as terms.

use fugato_machine::meaning::{Expression, Operator, conversion_operator, same_width_operator};

use super::lift::{Effect, Lifter, Value};
use crate::graph::{Graph, Id, LEAST_LONG, Lanes, Op, Relation, Shape, Sign};

impl<'a, 'm: 'a> Lifter<'a, 'm> {
    /// One that has only an effect gives no value.
    pub fn primitive(&mut self, name: &str, arguments: &'a [Expression]) -> Option<Option<Value>> {
        match (name, arguments) {
            ("lanes", [Expression::Name(index), count, body]) => {
                return self.lanes(index, count, body).map(Some);
            }
            ("sum", [Expression::Name(index), count, body]) => return self.sum(index, count, body).map(Some),
            _ => {}
        }
        let values: Vec<Value> =
            arguments.iter().map(|argument| self.value(argument)).collect::<Option<_>>()?;
        let effect = match (name, values.as_slice()) {
            ("store" | "store_unaligned" | "store_block", [address, Value::Bits(value)]) => {
                let arguments =
                    Vec::from_iter([self.accessed(name, address)?, *value].into_iter().chain(self.guard));
                Effect::Store(self.graph.make(Op::Store, Shape::scalar(self.graph.bits(*value)), &arguments))
            }
            ("jump", [target]) => Effect::Jump { target: self.address(target)?, guard: self.guard },
            _ => return self.pure(name, &values).map(Some),
        };
        self.effects.push(effect);
        Some(None)
    }

    fn address(&mut self, value: &Value) -> Option<Id> {
        self.node(value, Shape::scalar(self.machine.memory.address_bits))
    }

    /// The address of an access by the function of that name. A block is right only if the program's is aligned.
    fn accessed(&mut self, name: &str, value: &Value) -> Option<Id> {
        let address = self.address(value)?;
        let shape = Shape::scalar(self.graph.bits(address));
        Some(if name.ends_with("_block") { self.graph.make(Op::Aligned, shape, &[address]) } else { address })
    }

    fn pure(&mut self, name: &str, values: &[Value]) -> Option<Value> {
        if let Some(op) = operation(name) {
            let arity = same_width_operator(name).map_or(2, Operator::arity);
            return if values.len() == arity { self.operate(op, values) } else { None };
        }
        let size = |at: usize| match values.get(at) {
            Some(&Value::Number(number @ 1..=4096)) => Some(number as u32),
            _ => None,
        };
        let first = values.first()?;
        match name {
            "width" => Some(Value::Number(self.common_shape(values, &[])?.lane.into())),
            "load" | "load_unaligned" | "load_block" => {
                let arguments = Vec::from_iter([self.accessed(name, first)?].into_iter().chain(self.guard));
                Some(self.make(Op::Load, Shape::scalar(8 * size(1)?), &arguments))
            }
            "asr" => self.shift(Op::ShiftRight(Sign::Signed), first, values.get(1)?),
            "dot" => self.dot(values),
            "slide" => self.on_bytes(Op::Slide, values),
            "route_up" | "route_down" => self.on_bytes(Op::Route { ascending: name == "route_up" }, values),
            "concat" => self.concat(values),
            "zext" => self.resize(first, Sign::Unsigned, size(1)?),
            "sext" => self.resize(first, Sign::Signed, size(1)?),
            "bits" => match values.get(1)? {
                Value::Number(low) => self.bits(first, u32::try_from(*low).ok()?, size(2)?),
                _ => None,
            },
            "lane" => self.lane(first, size(1)?, values.get(2)?),
            _ => {
                let shape = self.common_shape(&values[..1], &[])?;
                let argument = self.node(first, shape)?;
                Some(self.make(Op::Float(conversion_operator(name)?), shape.with_lane(size(1)?), &[argument]))
            }
        }
    }

    fn on_bytes(&mut self, op: Op, values: &[Value]) -> Option<Value> {
        let node = |value: &Value| if let Value::Bits(id) = value { Some(*id) } else { None };
        let arguments: Vec<Id> = values.iter().map(node).collect::<Option<_>>()?;
        (arguments.len() == if op == Op::Slide { 3 } else { 2 }).then(|| {
            Value::Bits(self.graph.make(op, Shape::scalar(self.graph.bits(arguments[0])), &arguments))
        })
    }

    fn dot(&mut self, values: &[Value]) -> Option<Value> {
        use Value::{Bits, Number};
        let &[Bits(a), Bits(b), Number(from @ 8..=32), Number(to @ 16..=64), Number(first), Number(second)] =
            values
        else {
            return None;
        };
        let signs = [first, second].map(|signed| if signed != 0 { Sign::Signed } else { Sign::Unsigned });
        let shape = Shape { lane: to as u32, bits: self.graph.bits(a) };
        (self.graph.bits(b) == shape.bits && from < to && shape.bits.is_multiple_of(shape.lane))
            .then(|| Bits(self.graph.make(Op::Dot { from: from as u32, signs }, shape, &[a, b])))
    }

    fn concat(&mut self, high_first: &[Value]) -> Option<Value> {
        let mut whole = None;
        for part in high_first.iter().rev() {
            let Value::Bits(part) = *part else { return None };
            whole = Some(whole.map_or(part, |low| self.graph.concat(low, part)));
        }
        whole.map(Value::Bits)
    }

    fn resize(&mut self, value: &Value, sign: Sign, bits: u32) -> Option<Value> {
        match self.width(value) {
            None => self.node(value, Shape::scalar(bits)).map(Value::Bits),
            Some(own) if own >= bits => self.bits(value, 0, bits),
            Some(_) => {
                let shape = self.common_shape(std::slice::from_ref(value), &[])?;
                let argument = self.node(value, shape)?;
                Some(self.make(Op::Extend(sign), shape.with_lane(bits), &[argument]))
            }
        }
    }

    fn bits(&mut self, value: &Value, low: u32, bits: u32) -> Option<Value> {
        let shape = self
            .common_shape(std::slice::from_ref(value), &[])
            .filter(|shape| low.saturating_add(bits) <= shape.lane)?;
        let whole = self.node(value, shape)?;
        if bits == 1 && (!shape.is_vector() || low + 1 == shape.lane) {
            let bit = bit_of(self.graph, whole, shape, low);
            return Some(if shape.is_vector() { Value::Lanes(bit) } else { Value::Bits(bit) });
        }
        if !shape.is_vector() {
            return Some(self.make(Op::Extract(low), Shape::scalar(bits), &[whole]));
        }
        let amount = self.graph.uniform(low.into(), shape);
        let shifted = self.graph.make(Op::ShiftRight(Sign::Unsigned), shape, &[whole, amount]);
        Some(Value::Lanes(self.graph.resize(shifted, Sign::Unsigned, shape.with_lane(bits))))
    }

    fn lane(&mut self, value: &Value, lane: u32, index: &Value) -> Option<Value> {
        match (value, index) {
            (_, &Value::Number(index)) => {
                self.bits(value, u32::try_from(index).ok()?.checked_mul(lane)?, lane)
            }
            (&Value::Bits(vector), &Value::Immediate(at)) => {
                let index = self.graph.leaf(Op::Immediate(at), u8::BITS);
                Some(self.make(Op::Lane, Shape::scalar(lane), &[vector, index]))
            }
            (&Value::Bits(table), &Value::Lanes(indices)) if lane == 8 && self.width(index) == Some(8) => {
                Some(self.make(Op::Lookup, Shape::vector(8, self.count?), &[table, indices]))
            }
            (&Value::Bits(vector), Value::Numbers(indices)) => self.pick_lanes(vector, lane, indices),
            _ => None,
        }
    }

    fn pick_lanes(&mut self, vector: Id, lane: u32, indices: &[i128]) -> Option<Value> {
        let shape = Shape::vector(lane, indices.len() as u32);
        let available = i128::from(self.graph.bits(vector) / lane);
        indices.iter().all(|index| (0..available).contains(index)).then_some(())?;
        let straddles = self.graph[vector].op == Op::Concat && indices[0] % indices.len() as i128 != 0;
        if !straddles && (indices[0]..).zip(indices).all(|(expected, &index)| expected == index) {
            return Some(Value::Lanes(self.graph.extract(vector, indices[0] as u32 * lane, shape.bits)));
        }
        if shape.bits >= LEAST_LONG && shape.bits == self.graph.bits(vector) {
            let dealt = |at: i128| 2 * at % available + 2 * at / available;
            let is_deal = (0..).zip(indices).all(|(at, &index)| index == dealt(at));
            let is_inverse = (0..).zip(indices).all(|(at, &index)| dealt(index) == at);
            return (is_deal || is_inverse)
                .then(|| self.make(if is_deal { Op::Deal } else { Op::Interleave }, shape, &[vector]));
        }
        let mut lanes = Lanes([0; 16]);
        for (at, &index) in indices.iter().enumerate() {
            *lanes.0.get_mut(at)? = u8::try_from(index).ok()?;
        }
        let sources = match self.graph.as_op(vector, Op::Concat, 0) {
            Some(both) if self.graph.bits(both[0]) == self.graph.bits(both[1]) => vec![both[0], both[1]],
            _ => vec![vector],
        };
        Some(self.make(Op::Shuffle(lanes), shape, &sources))
    }

    fn with_local(&mut self, name: &'a str, value: Value, body: &'a Expression) -> Option<Value> {
        self.locals.push((name, value));
        let result = self.value(body);
        self.locals.pop();
        result
    }

    fn lanes(&mut self, index: &'a str, count: &'a Expression, body: &'a Expression) -> Option<Value> {
        let Value::Number(count @ 1..=512) = self.value(count)? else { return None };
        if count == 1 {
            return self.with_local(index, Value::Number(0), body);
        }
        self.count.replace(count as u32).is_none().then_some(())?;
        let lane = self.with_local(index, Value::Numbers((0..count).collect()), body)?;
        let shape = Shape::vector(self.common_shape(std::slice::from_ref(&lane), &[])?.lane, count as u32);
        let whole = self.node(&lane, shape)?;
        self.count = None;
        Some(Value::Bits(whole))
    }

    /// Inside `lanes` its terms are added one by one. Elsewhere it is the sum across a vector.
    fn sum(&mut self, index: &'a str, count: &'a Expression, body: &'a Expression) -> Option<Value> {
        let Value::Number(terms) = self.value(count)? else { return None };
        if self.count.is_none() && terms > 1 {
            let Value::Bits(vector) = self.lanes(index, count, body)? else { return None };
            return Some(self.make(
                Op::Sum,
                Shape::scalar(self.graph.bits(vector) / terms as u32),
                &[vector],
            ));
        }
        let first = self.with_local(index, Value::Number(0), body)?;
        (1..terms).try_fold(first, |total, at| {
            let term = self.with_local(index, Value::Number(at), body)?;
            self.operate(Op::Add, &[total, term])
        })
    }
}

/// One bit of each lane. That of a number is a comparison, as a program would have it.
pub(super) fn bit_of(graph: &mut Graph, whole: Id, shape: Shape, position: u32) -> Id {
    let term = graph[whole];
    let reads_flags =
        |graph: &Graph| graph.reachable(whole).iter().any(|&id| matches!(graph[id].op, Op::Flags(_)));
    let mut inner = |at: usize, position: u32| {
        let shape = Shape::scalar(graph.bits(term[at]));
        bit_of(graph, term[at], shape, position)
    };
    match term.op {
        _ if shape.lane == 1 => whole,
        _ if shape.is_vector() => compare_with_zero(graph, Relation::less(Sign::Signed), whole, shape),
        Op::Select => {
            let arguments = [term[0], inner(1, position), inner(2, position)];
            graph.make(Op::Select, Shape::BIT, &arguments)
        }
        Op::Concat => match position.checked_sub(graph.bits(term[0])) {
            Some(position) => bit_of(graph, term[1], Shape::scalar(graph.bits(term[1])), position),
            None => bit_of(graph, term[0], Shape::scalar(graph.bits(term[0])), position),
        },
        Op::Extract(low) => inner(0, low + position),
        Op::Extend(sign) => match (graph.bits(term[0]), sign) {
            (bits, Sign::Unsigned) if position >= bits => graph.constant(0, 1),
            (bits, _) => bit_of(graph, term[0], Shape::scalar(bits), position.min(bits - 1)),
        },
        Op::Constant(_) | Op::Flags(_) => graph.extract(whole, position, 1),
        Op::And | Op::Or | Op::Xor | Op::Not if reads_flags(graph) => {
            let arguments =
                Vec::from_iter(term.arguments().iter().map(|&id| bit_of(graph, id, shape, position)));
            graph.make(term.op, Shape::BIT, &arguments)
        }
        _ if position + 1 == shape.lane => {
            compare_with_zero(graph, Relation::less(Sign::Signed), whole, shape)
        }
        _ => {
            let one = graph.constant(1 << position.min(127), shape.bits);
            let masked = match term.op {
                Op::ShiftRight(Sign::Unsigned) if position == 0 => {
                    let chosen = graph.make(Op::ShiftLeft, shape, &[one, term[1]]);
                    graph.make(Op::And, shape, &[term[0], chosen])
                }
                _ => graph.make(Op::And, shape, &[whole, one]),
            };
            compare_with_zero(graph, Relation::NE, masked, shape)
        }
    }
}

fn compare_with_zero(graph: &mut Graph, relation: Relation, value: Id, shape: Shape) -> Id {
    let zero = graph.uniform(0, shape);
    graph.compare(relation, shape, value, zero)
}

/// The operation behind a function whose arguments have one width.
fn operation(name: &str) -> Option<Op> {
    let extreme = |is_greatest, nan_wins| Some(Op::FloatExtreme { is_greatest, nan_wins });
    match name {
        "fmin_number" => return extreme(false, false),
        "fmax_number" => return extreme(true, false),
        "fmul_normal" => return Some(Op::NormalProduct),
        "fminimum" => return extreme(false, true),
        "fmaximum" => return extreme(true, true),
        _ => {}
    }
    Some(match same_width_operator(name)? {
        Operator::DivideUnsigned => Op::Divide(Sign::Unsigned),
        Operator::DivideSigned => Op::Divide(Sign::Signed),
        Operator::LessUnsigned => Op::Compare(Relation::less(Sign::Unsigned)),
        Operator::LessSigned => Op::Compare(Relation::less(Sign::Signed)),
        Operator::FloatEqual => Op::Compare(Relation::float(Relation::EQUAL)),
        Operator::FloatLess => Op::Compare(Relation::float(Relation::LESS)),
        Operator::LeadingZeros => Op::LeadingZeros,
        Operator::CountOnes => Op::CountOnes,
        Operator::ReverseBits => Op::ReverseBits,
        float => Op::Float(float),
    })
}
