//! Carried values that one condition replaces together: a maximum with its index, or the last match of a search.
//!
//! Each lane keeps the record of its own iterations, and a *date* that tells when that was set. After the loop the
//! dates break ties between lanes as the original order would, so the result is exact for floats too.

use fugato_ir::{BinaryOp, Builder, Conversion, Flags, Function, Op, Predicate, Type, UnaryOp, Value};
use indexmap::IndexMap;

use super::body::{Body, captured, fits_lane};
use crate::analysis::evolution::{Evolution, View};
use crate::analysis::interval::Interval;
use crate::edit::terminator;
use crate::shape::{Inspect, Shape, unsigned};

/// A value that the loop carries.
#[derive(Clone, Copy)]
pub struct Member {
    /// Its number among the carried values.
    pub position: usize,
    pub parameter: Value,
    pub next: Value,
}

pub struct Record {
    pub condition: Value,
    /// The value of the condition at which the members are replaced.
    replaces_if: bool,
    /// If the condition compares a candidate with a member, that member is the first.
    pub members: Vec<Member>,
    /// How the candidate must compare with that member.
    order: Option<Predicate>,
    calendar: Calendar,
}

/// Where dates come from.
#[derive(Clone, Copy)]
enum Calendar {
    /// A vector of its own counts how many iterations ago each lane was set.
    Ages,
    /// The member of that number takes a rising induction. Its lanes start from the least integer, which that never is.
    Member(usize),
    /// The only member is an integer that always takes the same value, so any lane that has changed will do.
    Needless,
}

/// None unless each of the `members` belongs to a record.
pub fn find(
    function: &Function,
    evolution: &mut Evolution,
    body: &Body,
    members: &[Member],
) -> Option<Vec<Record>> {
    let mut groups = IndexMap::<(Value, bool), Vec<Member>>::new();
    for &member in members {
        if let Some((condition, replaces_if, _)) = replacement(function, member) {
            groups.entry((condition, replaces_if)).or_default().push(member);
        }
    }
    let complete = |((condition, replaces_if), group): ((Value, bool), Vec<Member>)| {
        let mut record =
            Record { condition, replaces_if, members: group, order: None, calendar: Calendar::Ages };
        let mut own = members.iter().find_map(|&member| record.lead_by(function, member)).unwrap_or_default();
        own.extend(record.members.iter().flat_map(|member| [member.parameter, member.next]));
        record.calendar = record.calendar(function, evolution, body);
        (body.varies(condition) && record.keeps_to_itself(function, body, &own)).then_some(record)
    };
    let records: Vec<Record> = groups.into_iter().map(complete).collect::<Option<_>>()?;
    let is_placed = |member: &Member| {
        let all = records.iter().flat_map(|record| &record.members);
        all.filter(|other| other.position == member.position).count() == 1
    };
    let has_ages = records.is_empty() || fits_lane(function.ty(function[body.op].operands[0]));
    (has_ages && members.iter().all(is_placed)).then_some(records)
}

/// The condition under which the member takes a new value, what that must be, and the new value.
fn replacement(function: &Function, member: Member) -> Option<(Value, bool, Value)> {
    match function.shape(member.next) {
        Shape::Select(condition, new, old) if old == member.parameter => Some((condition, true, new)),
        Shape::Select(condition, old, new) if old == member.parameter => Some((condition, false, new)),
        _ => None,
    }
}

/// The operator that gives what `order` prefers.
fn extreme_of(order: Predicate) -> Option<BinaryOp> {
    use Predicate::*;
    Some(match order {
        SLt | SLe => BinaryOp::SMin,
        SGt | SGe => BinaryOp::SMax,
        ULt | ULe => BinaryOp::UMin,
        UGt | UGe => BinaryOp::UMax,
        FOLt | FOLe => BinaryOp::FMinNum,
        FOGt | FOGe => BinaryOp::FMaxNum,
        _ => return None,
    })
}

/// The same order, but false for a NaN.
fn ordered(predicate: Predicate) -> Predicate {
    use Predicate::*;
    match predicate {
        FULt => FOLt,
        FULe => FOLe,
        FUGt => FOGt,
        FUGe => FOGe,
        other => other,
    }
}

impl Record {
    /// Puts `member` first if the condition keeps its extreme. Gives the values on the way to its next one.
    fn lead_by(&mut self, function: &Function, member: Member) -> Option<Vec<Value>> {
        let Shape::Compare(predicate, a, b) = function.shape(self.condition) else { return None };
        let narrow = |value: Value| function.extension(value).map_or(value, |(narrow, _)| narrow);
        let (mut order, candidate, held) = match [a, b].map(|side| narrow(side) == member.parameter) {
            [false, true] => (predicate, a, b),
            [true, false] => (predicate.swapped(), b, a),
            _ => return None,
        };
        order = if self.replaces_if { order } else { order.negated() };
        if function.flags(self.condition).contains(Flags::NO_NANS) {
            order = ordered(order);
        }
        let extreme = extreme_of(order)?;

        // C compares narrow numbers as `int`s.
        let signedness = |value: Value| function.extension(value).map(|(_, signed)| signed);
        let (mut offered, mut wide_next) = (candidate, member.next);
        if let Some(signed) = signedness(held) {
            offered = narrow(candidate);
            (signedness(candidate) == Some(signed) && function.ty(offered) == function.ty(member.parameter))
                .then_some(())?;
            order = if signed { order } else { unsigned(order) };
            if let Shape::Convert(Conversion::Truncate, wide) = function.shape(member.next) {
                wide_next = wide;
            }
        }
        let is_loose = function.flags(wide_next).contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS);
        let takes_extreme = (is_loose || !order.is_float())
            && [(candidate, held), (held, candidate)]
                .iter()
                .any(|&(first, second)| function.shape(wide_next) == Shape::Binary(extreme, first, second));
        let selects = replacement(function, member) == Some((self.condition, self.replaces_if, offered));
        (fits_lane(function.ty(held)) && (selects || takes_extreme)).then_some(())?;

        self.members.retain(|other| other.position != member.position);
        self.members.insert(0, member);
        self.order = Some(order);
        Some(vec![self.condition, held, wide_next])
    }

    /// Whether a lane may have other `own` values than its iteration had: nothing else reads them, nor do candidates.
    fn keeps_to_itself(&self, function: &Function, body: &Body, own: &[Value]) -> bool {
        let region = function[body.op].regions[0];
        let end = terminator(function, region);
        let is_harmless = |&op: &Op| {
            op == end
                || function[op].results.iter().any(|result| own.contains(result))
                || !captured(function, op).iter().any(|value| own.contains(value))
        };
        let is_fresh =
            |&member: &Member| replacement(function, member).is_none_or(|(.., new)| !own.contains(&new));
        let yielded = function[end].operands.iter().filter(|value| own.contains(value)).count();
        let compared = function.defining_op(self.condition).map_or(&[][..], |op| &function[op].operands);
        (self.order.is_some() || !own.contains(&self.condition))
            && compared.iter().filter(|value| own.contains(value)).count() <= 1
            && yielded == self.members.len()
            && self.members.iter().all(is_fresh)
            && function[region].ops.iter().all(is_harmless)
    }

    fn calendar(&self, function: &Function, evolution: &mut Evolution, body: &Body) -> Calendar {
        let taken = |member: &Member| {
            replacement(function, *member).map(|(.., new)| new).filter(|&new| function.ty(new).is_int())
        };
        if let ([only], None) = (&self.members[..], self.order)
            && taken(only).is_some_and(|new| evolution.nest.is_invariant(new, body.op))
        {
            return Calendar::Needless;
        }
        let mut rises = |new: Value| {
            let polynomial = evolution.integer(function, new, View::Extended(true));
            let course = evolution.course(&polynomial, body.op);
            let least = Interval::full(function.lane_bits(new), true).low;
            // In 64 bits the polynomial may wrap, but by steps of 1 it would pass the least integer.
            course.varying.is_empty()
                && course.step.as_constant() == Some(1)
                && evolution.ranges.of(function, new).is_some_and(|range| range.signed.low > least)
        };
        let mut followers = self.members.iter().enumerate().skip(self.order.is_some().into());
        let rising = followers.find(|(_, member)| taken(member).is_some_and(&mut rises));
        rising.map_or(Calendar::Ages, |(number, _)| Calendar::Member(number))
    }

    /// Completes the `vectors` that the widened loop starts from, and adds the ages. A lane that is never set ends as
    /// the oldest.
    pub fn start(&self, builder: &mut Builder, vectors: &mut Vec<Value>, first: usize, ages: Type) {
        if let Calendar::Member(number) = self.calendar {
            let dates = &mut vectors[first + self.members[number].position];
            *dates = least(builder, builder.ty(*dates));
        }
        vectors.push(builder.int(ages, 0));
    }

    /// The ages after one widened iteration, given the lanes of the condition.
    pub fn aged(&self, builder: &mut Builder, ages: Value, condition: Value) -> Value {
        let ty = builder.ty(ages);
        let fresh = Vec::from_iter((0..ty.lanes).rev().map(|age| builder.int(ty.lane(), age.into())));
        let (fresh, factor) = (builder.build_vector(&fresh), builder.int(ty, ty.lanes.into()));
        let older = builder.binary(BinaryOp::Add, Flags::NONE, ages, factor);
        let [if_true, if_false] = if self.replaces_if { [fresh, older] } else { [older, fresh] };
        builder.select(condition, if_true, if_false)
    }

    /// Turns the members among the `scalars` from before the widened loop into those after it. Ages that are not
    /// read here are dead code.
    pub fn finish(&self, builder: &mut Builder, scalars: &mut [Value], vectors: &[Value], ages: Value) {
        let position = |number: usize| self.members[number].position;
        let mut fields = Vec::from_iter(self.members.iter().map(|member| vectors[member.position]));
        let (dates, later) = match self.calendar {
            Calendar::Ages => (ages, Predicate::ULt),
            Calendar::Member(number) => (fields[number], Predicate::SGt),
            Calendar::Needless => {
                let initial = builder.splat(scalars[position(0)], builder.ty(fields[0]).lanes);
                (builder.binary(BinaryOp::Xor, Flags::NONE, fields[0], initial), Predicate::UGt)
            }
        };
        fields.push(dates);
        while builder.ty(fields[0]).is_vector() {
            let [low, high] =
                [0, 1].map(|which| Vec::from_iter(fields.iter().map(|&field| half(builder, field, which))));
            let is_later = builder.compare(later, high[fields.len() - 1], low[fields.len() - 1]);
            let wins = self.beats(builder, [high[0], low[0]], is_later);
            fields = high.iter().zip(low).map(|(&high, low)| builder.select(wins, high, low)).collect();
        }
        if let Calendar::Member(number) = self.calendar {
            let never = least(builder, builder.ty(fields[number]));
            let is_unset = builder.compare(Predicate::Eq, fields[number], never);
            fields[number] = builder.select(is_unset, scalars[position(number)], fields[number]);
        }
        self.members.iter().zip(fields).for_each(|(member, value)| scalars[member.position] = value);
    }

    /// Whether the record with the first of these leading members replaces the other, or would not be replaced by it.
    fn beats(&self, builder: &mut Builder, [own, rival]: [Value; 2], is_later: Value) -> Value {
        use Predicate::*;
        let Some(order) = self.order else { return is_later };
        let (replaces, is_replaced) =
            (builder.compare(order, own, rival), builder.compare(order, rival, own));
        let [stays, is_earlier] =
            [is_replaced, is_later].map(|flag| builder.unary(UnaryOp::Not, Flags::NONE, flag));
        // Of equals, a strict order keeps the first and any other the last.
        if matches!(order, SLt | SGt | ULt | UGt | FOLt | FOGt) {
            let keeps = builder.binary(BinaryOp::And, Flags::NONE, stays, is_earlier);
            builder.binary(BinaryOp::Or, Flags::NONE, replaces, keeps)
        } else {
            let keeps = builder.binary(BinaryOp::Or, Flags::NONE, stays, is_later);
            builder.binary(BinaryOp::And, Flags::NONE, replaces, keeps)
        }
    }
}

fn least(builder: &mut Builder, ty: Type) -> Value {
    builder.int(ty, Interval::full(ty.lane_bits(0), true).low)
}

/// The low or the high half of the lanes.
fn half(builder: &mut Builder, vector: Value, which: u32) -> Value {
    let count = builder.ty(vector).lanes / 2;
    if count == 1 {
        let lane = builder.int(Type::I32, which.into());
        return builder.extract(vector, lane);
    }
    builder.shuffle(vector, vector, &Vec::from_iter(which * count..(which + 1) * count))
}
