//! The tests that decide at run time whether a widened loop may run.

use fugato_ir::{BinaryOp, Builder, Conversion, Flags, Predicate, Type, Value};

use crate::align::promised_alignment;
use crate::analysis::evolution::Place;
use crate::analysis::polynomial::Polynomial;
use crate::loops::expand::Expander;

/// All that a check mentions is known before the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    /// The second start lies fewer than `least` or more than `greatest` bytes above the first.
    Gap {
        starts: [Place; 2],
        least: i64,
        greatest: i64,
    },
    Apart([Sweep; 2]),
    /// The address, or without a base the number, is a multiple of `bytes`.
    Aligned {
        base: Option<Value>,
        offset: Polynomial,
        bytes: i64,
    },
}

/// All that some accesses touch in the whole loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sweep {
    pub start: Place,
    /// How many they touch from there in the first iteration.
    pub bytes: i64,
    /// For each loop that moves them, its step in bytes and its trip count.
    pub travels: Vec<(Polynomial, Value)>,
}

/// The condition that all hold.
pub fn emit(builder: &mut Builder, expander: &Expander, checks: &[Check]) -> Value {
    let mut tester = Tester { builder, expander };
    let (mut all, mut misalignment) = (tester.builder.int(Type::BOOL, 1), tester.builder.index(0));
    for check in checks {
        let holds = match check {
            Check::Gap { starts, least, greatest } => {
                // Where both move alike in an outer loop, the difference does not, and so leaves that loop.
                let [first, second] = starts;
                let ahead = Place { base: second.base, offset: second.offset.minus(&first.offset) };
                let origin = Place { base: first.base, offset: Polynomial::constant(0) };
                let (ahead, origin) = (tester.address(&ahead), tester.address(&origin));
                let (gap, least_gap) =
                    (tester.apply(BinaryOp::Sub, ahead, origin), tester.builder.index(*least));
                let (beyond, span) =
                    (tester.apply(BinaryOp::Sub, gap, least_gap), tester.builder.index(greatest - least));
                tester.builder.compare(Predicate::UGt, beyond, span)
            }
            Check::Apart(sweeps) => {
                let [first, second] = sweeps.each_ref().map(|sweep| tester.extent(sweep));
                let [one, other] = [(first, second), (second, first)].map(|((start, bytes), (next, _))| {
                    let gap = tester.apply(BinaryOp::Sub, next, start);
                    tester.builder.compare(Predicate::UGe, gap, bytes)
                });
                tester.apply(BinaryOp::And, one, other)
            }
            Check::Aligned { base, offset, bytes } => {
                let is_promised =
                    |base| i64::from(promised_alignment(tester.builder.function, base)) >= *bytes;
                let number = match base.filter(|&base| !is_promised(base)) {
                    Some(base) => tester.address(&Place { base, offset: offset.clone() }),
                    None => tester.number(offset),
                };
                let low_bits = tester.builder.index(bytes - 1);
                let rest = tester.apply(BinaryOp::And, number, low_bits);
                misalignment = tester.apply(BinaryOp::Or, misalignment, rest);
                continue;
            }
        };
        all = tester.apply(BinaryOp::And, all, holds);
    }
    let zero = tester.builder.index(0);
    let is_aligned = tester.builder.compare(Predicate::Eq, misalignment, zero);
    tester.apply(BinaryOp::And, all, is_aligned)
}

struct Tester<'a, 'f> {
    builder: &'a mut Builder<'f>,
    expander: &'a Expander<'a>,
}

impl Tester<'_, '_> {
    fn apply(&mut self, operator: BinaryOp, a: Value, b: Value) -> Value {
        self.builder.binary(operator, Flags::NONE, a, b)
    }

    fn number(&mut self, polynomial: &Polynomial) -> Value {
        self.expander.integer(self.builder, polynomial, self.builder.function.index_type())
    }

    fn address(&mut self, place: &Place) -> Value {
        let base = self.builder.convert(Conversion::Bitcast, place.base, self.builder.function.index_type());
        let offset = self.number(&place.offset);
        self.apply(BinaryOp::Add, base, offset)
    }

    /// Its lowest address and its length.
    fn extent(&mut self, sweep: &Sweep) -> (Value, Value) {
        let (mut start, mut bytes) = (self.address(&sweep.start), self.builder.index(sweep.bytes));
        let [zero, one] = [0, 1].map(|number| self.builder.index(number));
        for (step, trips) in &sweep.travels {
            let trips = self.builder.resize(*trips, self.builder.function.index_type(), false);
            let (step, steps) = (self.number(step), self.apply(BinaryOp::Sub, trips, one));
            let backwards = self.apply(BinaryOp::SMin, step, zero);
            let length = self.builder.unary(fugato_ir::UnaryOp::Abs, Flags::NONE, step);
            let [back, along] = [backwards, length].map(|each| self.apply(BinaryOp::Mul, each, steps));
            (start, bytes) =
                (self.apply(BinaryOp::Add, start, back), self.apply(BinaryOp::Add, bytes, along));
        }
        (start, bytes)
    }
}
