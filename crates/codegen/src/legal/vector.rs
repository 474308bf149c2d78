//! Vector operations that a core lacks: on more lanes or fewer, in steps, or lane by lane.

use fugato_machine::meaning::Operator;

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};
use crate::patterns::Key;

impl Builder<'_> {
    pub(super) fn split_vector(&mut self, term: Term) -> Id {
        if let Some(stepped) = self.resize_in_steps(term) {
            return stepped;
        }
        let [low, high] = match term.op {
            Op::Splat => [self.make(Op::Splat, term.shape.half(), term.arguments()); 2],
            Op::Mask(_) if term.shape.count() == 2 => return self.lane_by_lane(term),
            _ => self.on_each_half(term),
        };
        self.graph().concat(low, high)
    }

    /// Cores double or halve the width of lanes, and convert between integers and floats of one width.
    fn resize_in_steps(&mut self, term: Term) -> Option<Id> {
        let (op, shape, from) = (term.op, term.shape, self.bits(term[0]));
        let has_vectors =
            self.patterns.does(Op::Add, Shape { lane: 16, bits: self.widths.vector }, self.widths.vector);
        let middle = match op {
            _ if !has_vectors => return None,
            Op::Extend(_) if shape.bits > 2 * from => {
                self.make(op, shape.with_lane(shape.lane / 2), &[term[0]])
            }
            Op::Narrow if from > 2 * shape.bits => self.make(op, shape.with_lane(2 * shape.lane), &[term[0]]),
            Op::Float(Operator::FloatFromSigned) if from < shape.bits => {
                self.resize(term[0], Sign::Signed, shape)
            }
            Op::Float(Operator::FloatFromUnsigned) if from < shape.bits => {
                self.resize(term[0], Sign::Unsigned, shape)
            }
            Op::FloatTruncate(sign) if from > shape.bits => {
                let wide = self.make(op, shape.with_lane(from / shape.count()), &[term[0]]);
                return Some(self.resize(wide, sign, shape));
            }
            _ => return None,
        };
        // Simplified, two extensions would be one again.
        if matches!(op, Op::Extend(_)) && self.program.graph[middle].op == op {
            return Some(self.extend_again(op, shape, middle));
        }
        Some(self.make(op, shape, &[middle]))
    }

    fn extend_again(&mut self, op: Op, shape: Shape, value: Id) -> Id {
        if shape.bits <= self.widths.vector {
            return self.graph().verbatim(op, shape, &[value]);
        }
        self.by_halves(Term::new(op, shape, &[value]))
    }

    pub(super) fn expand_vector(&mut self, term: Term) -> Option<Id> {
        let (op, shape) = (term.op, term.shape);
        if !op.is_lanewise() && op != Op::Splat {
            return None;
        }
        if let Some(expanded) = self.on_more_lanes(term).or_else(|| self.resize_in_steps(term)) {
            return Some(expanded);
        }
        let first_bits = self.bits(term[0]);
        let has_lanes = self.has_lanes_of(shape.lane);
        Some(match op {
            _ if op.ignores_lanes() && shape.bits <= self.widths.integer => {
                self.make(op, Shape::scalar(shape.bits), term.arguments())
            }
            Op::Select => self.select_by_mask(term),
            Op::Mask(relation) => self.expand_mask(term, relation),
            Op::Divide(sign) if self.program.graph.lane_value(term[1], shape.lane).is_some() => {
                self.divide(sign, shape, term[0], term[1])
            }
            Op::MultiplyHigh(sign) if has_lanes && self.has_products_of(2 * shape.lane) => {
                self.high_of_wide_product(term, sign)
            }
            _ if op != Op::Splat && self.patterns.may_do(op, shape.half(), first_bits / 2) => {
                self.split_vector(term)
            }
            _ => has_lanes
                .then(|| self.expand_plainly(term))
                .flatten()
                .unwrap_or_else(|| self.lane_by_lane(term)),
        })
    }

    pub(super) fn select_by_mask(&mut self, term: Term) -> Id {
        let word = Shape::scalar(self.widths.least_integer);
        let ones = self.resize(term[0], Sign::Signed, word);
        let mask = self.make(Op::Splat, Shape { lane: word.bits, ..term.shape }, &[ones]);
        self.choose(mask, term.shape, term[1], term[2])
    }

    pub(super) fn high_of_wide_product(&mut self, term: Term, sign: Sign) -> Id {
        let wide = term.shape.with_lane(2 * term.shape.lane);
        let factors = [0, 1].map(|at| self.resize(term[at], sign, wide));
        let product = self.make(Op::Multiply, wide, &factors);
        let high = self.with_number(Op::ShiftRight(Sign::Unsigned), wide, product, term.shape.lane.into());
        self.resize(high, sign, term.shape)
    }

    fn has_lanes_of(&self, lane: u32) -> bool {
        let bits = self.widths.vector;
        lane < bits && self.patterns.may_do(Op::ShiftLeft, Shape { lane, bits }, bits)
    }

    /// If only of extended lanes.
    fn has_products_of(&self, lane: u32) -> bool {
        let shape = Shape { lane, bits: self.widths.vector };
        let widens = shape.is_vector() && !self.patterns.with_root(Key::new(Op::Multiply, shape)).is_empty();
        widens || self.patterns.does(Op::Multiply, shape, shape.bits)
    }

    /// Whether a product of extended lanes may be one instruction. If it is not, it needs no call either.
    pub(super) fn may_widen_product(&self, term: &Term) -> bool {
        let (graph, lane) = (&self.program.graph, term.shape.lane);
        (term.op, term.shape.is_vector()) == (Op::Multiply, true)
            && term.arguments().iter().any(|&id| matches!(graph[id].op, Op::Extend(_)))
            && !self.patterns.with_root(Key::of(term)).is_empty()
            && self.patterns.does(Op::Multiply, Shape::scalar(lane), lane)
    }

    /// The added lanes hold anything, and their results are dropped.
    fn on_more_lanes(&mut self, term: Term) -> Option<Id> {
        let (first_bits, is_first_shared) = (self.bits(term[0]), matches!(term.op, Op::Splat | Op::Select));
        let op = match term.op {
            Op::Mask(relation) => Op::Mask(Relation { outcomes: Relation::EQUAL, ..relation }),
            op => op,
        };
        let mut factors = (0..8)
            .map(|power| 1 << power)
            .take_while(|factor| term.shape.bits * factor <= self.widths.vector);
        let factor = factors.find(|&factor| {
            let shape = Shape { bits: term.shape.bits * factor, ..term.shape };
            self.patterns.may_do(op, shape, if is_first_shared { first_bits } else { first_bits * factor })
        });
        factor.filter(|&factor| factor > 1).map(|factor| self.with_lanes_times(term, factor))
    }

    pub(super) fn with_lanes_times(&mut self, term: Term, factor: u32) -> Id {
        let is_shared = |at: usize| at == 0 && matches!(term.op, Op::Splat | Op::Select);
        let widen = |(at, &argument): (usize, &Id)| {
            let (bits, inner) = (self.bits(argument) * factor, self.program.graph[argument]);
            let lane = self.bits(argument) / term.shape.count();
            match self.program.graph.lane_value(argument, lane.max(1)) {
                _ if is_shared(at) => argument,
                Some(value) => self.number(value as i128, Shape { lane, bits }),
                None if inner.op == Op::Splat => {
                    self.make(Op::Splat, Shape { bits, ..inner.shape }, inner.arguments())
                }
                None => self.fit(argument, bits),
            }
        };
        let arguments: Vec<Id> = term.arguments().iter().enumerate().map(widen).collect();
        let wide = self.make(term.op, Shape { bits: term.shape.bits * factor, ..term.shape }, &arguments);
        match term.op {
            // Simplified, this would be the narrow splat again.
            Op::Splat => self.graph().verbatim(Op::Extract(0), Shape::scalar(term.shape.bits), &[wide]),
            _ => self.fit(wide, term.shape.bits),
        }
    }

    pub(super) fn expand_mask(&mut self, term: Term, relation: Relation) -> Id {
        let shape = term.shape;
        let does = |relation| self.patterns.does(Op::Mask(relation), shape, shape.bits);
        let has_floats = relation.is_float && does(Relation::float(Relation::EQUAL));
        if does(relation.negated()) || (has_floats && relation.outcomes & Relation::UNORDERED != 0) {
            let inverse = self.make(Op::Mask(relation.negated()), shape, term.arguments());
            self.make(Op::Not, shape, &[inverse])
        } else if has_floats && relation.outcomes.count_ones() > 1 {
            let parts = super::float::split_outcomes(relation)
                .map(|part| self.make(Op::Mask(part), shape, term.arguments()));
            self.make(Op::Or, shape, &parts)
        } else {
            self.lane_by_lane(term)
        }
    }

    pub(super) fn lane_by_lane(&mut self, term: Term) -> Id {
        let (count, lane) = (term.shape.count(), Shape::scalar(term.shape.lane));
        let each = |index: u32| {
            let arguments = Vec::from_iter(term.arguments().iter().map(|&argument| match term.op {
                Op::Splat => argument,
                _ => self.lane(argument, self.bits(argument) / count, index),
            }));
            if let Op::Mask(relation) = term.op {
                let holds = self.make(Op::Compare(relation), Shape::BIT, &arguments);
                return self.resize(holds, Sign::Signed, lane);
            }
            self.make(term.op, lane, &arguments)
        };
        let lanes: Vec<Id> = (0..count).map(each).collect();
        self.join(&lanes)
    }

    pub fn lane(&mut self, vector: Id, lane: u32, index: u32) -> Id {
        self.graph().extract(vector, index * lane, lane)
    }

    pub fn with_lane(&mut self, vector: Id, index: u32, value: Id) -> Id {
        let (bits, lane) = (self.bits(vector), self.bits(value));
        if bits == lane {
            return value;
        }
        let is_opaque = !matches!(self.program.graph[vector].op, Op::Concat | Op::Undefined | Op::Pad);
        if is_opaque && let Some(inserted) = self.insert(vector, index, value) {
            return self.fit(inserted, bits);
        }
        let (mut halves, each) = (self.halves(vector), bits / lane / 2);
        let side = (index / each) as usize;
        halves[side] = self.with_lane(halves[side], index % each, value);
        self.graph().concat(halves[0], halves[1])
    }

    /// A whole register with the value put in, if the core can do that.
    pub(super) fn insert(&mut self, vector: Id, index: u32, value: Id) -> Option<Id> {
        let shape = Shape { lane: self.bits(value), bits: self.widths.vector };
        (self.bits(vector) <= shape.bits && self.patterns.may_do(Op::Insert, shape, shape.bits)).then(|| {
            let arguments =
                [self.fit(vector, shape.bits), value, self.graph().constant(index.into(), u8::BITS)];
            self.graph().make(Op::Insert, shape, &arguments)
        })
    }
}
