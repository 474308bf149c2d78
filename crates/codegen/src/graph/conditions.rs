//! Canonical forms of comparisons, of logic on them, and of selects.

use fugato_machine::meaning::Operator;

use super::{Graph, Id, Op, Relation, Shape, Sign, Term};

impl Graph {
    /// Compares values with lanes of that shape.
    pub fn compare(&mut self, relation: Relation, shape: Shape, a: Id, b: Id) -> Id {
        self.make(Op::Compare(relation), shape.with_lane(1), &[a, b])
    }

    /// Whether the graph holds that comparison, in that order.
    pub fn has_comparison(&self, relation: Relation, shape: Shape, a: Id, b: Id) -> bool {
        self.ids.contains_key(&Term::new(Op::Compare(relation), shape.with_lane(1), &[a, b]))
    }

    pub(super) fn simplify_not(&mut self, value: Id) -> Option<Id> {
        let inner = self[value];
        match inner.op {
            Op::Not => Some(inner[0]),
            Op::Compare(relation) => {
                Some(self.make(Op::Compare(relation.negated()), inner.shape, inner.arguments()))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_comparison(&mut self, term: Term, relation: Relation) -> Option<Id> {
        if relation.outcomes == 0 || relation.negated().outcomes == 0 {
            return Some(self.uniform((relation.outcomes != 0).into(), term.shape));
        }
        let inner = self[term[0]];
        let tests_bit =
            matches!(inner.op, Op::Extend(_)) && self.bits(inner[0]) == 1 && self.value(term[1]) == Some(0);
        match relation {
            Relation::NE if tests_bit => Some(inner[0]),
            Relation::EQ if tests_bit => Some(self.not(inner[0])),
            _ => None,
        }
    }

    pub(super) fn combine_conditions(&mut self, term: Term) -> Option<Id> {
        let (first, second) = (self[term[0]], self[term[1]]);
        if let Some(at) = second.arguments().iter().position(|&id| id == term[0])
            && (term.op, second.op) == (Op::Xor, Op::Xor)
        {
            return Some(second[1 - at]);
        }
        if let (Op::Or, Some(a), Some(b)) =
            (term.op, self.tested_for_nan(term[0]), self.tested_for_nan(term[1]))
            && self.bits(a) == self.bits(b)
        {
            return Some(self.make(Op::Compare(Relation::float(Relation::UNORDERED)), term.shape, &[a, b]));
        }
        if let Some(range) = self.find_range(term) {
            return Some(range);
        }
        let second = if first.arguments() == second.arguments() { second } else { second.commuted()? };
        let (Op::Compare(one), Op::Compare(other)) = (first.op, second.op) else { return None };
        let outcomes = match term.op {
            Op::And => one.outcomes & other.outcomes,
            Op::Or => one.outcomes | other.outcomes,
            _ => one.outcomes ^ other.outcomes,
        };
        let both = Relation { outcomes, ..one };
        let is_expressible =
            both.is_float || both.order().is_some() || both == Relation::EQ || both == Relation::NE;
        (first.arguments() == second.arguments() && one.is_float == other.is_float && is_expressible)
            .then(|| self.make(Op::Compare(both), term.shape, first.arguments()))
    }

    /// Tests of one number against a lower and an upper bound are one unsigned test of its distance from the lower.
    fn find_range(&mut self, term: Term) -> Option<Id> {
        let is_inside = [(Op::And, true), (Op::Or, false)].into_iter().find(|pair| pair.0 == term.op)?.1;
        // The number, its sign, whether the bound is the upper one, and the last value inside.
        let bound = |id: Id| {
            let test = Some(self[id]).filter(|test| test.shape == Shape::BIT)?;
            let Op::Compare(relation) = test.op else { return None };
            let relation = if is_inside { relation } else { relation.negated() };
            let (sign, is_upper) = relation.order()?;
            let bits = Some(self.bits(test[0])).filter(|&bits| bits <= u64::BITS)?;
            let limit = match sign {
                Sign::Signed => self.signed_lane_value(test[1], bits)?,
                Sign::Unsigned => self.value(test[1])? as i128,
            };
            let inwards = if is_upper { -1 } else { 1 };
            Some((test[0], sign, is_upper, limit + if relation.holds_if_equal() { 0 } else { inwards }))
        };
        let mut bounds = [bound(term[0])?, bound(term[1])?];
        bounds.sort_by_key(|bound| bound.2);
        let [(value, sign, false, least), (same, same_sign, true, greatest)] = bounds else { return None };
        ((value, sign) == (same, same_sign) && least <= greatest).then_some(())?;
        let shape = Shape::scalar(self.bits(value));
        let [offset, span] = [-least, greatest - least].map(|number| self.uniform(number, shape));
        let (distance, outside) =
            (self.make(Op::Add, shape, &[value, offset]), Relation::less(Sign::Unsigned).swapped());
        Some(self.compare(if is_inside { outside.negated() } else { outside }, shape, distance, span))
    }

    fn tested_for_nan(&self, condition: Id) -> Option<Id> {
        let term = self[condition];
        let Op::Compare(relation) = term.op else { return None };
        let is_test = relation.outcomes & (Relation::EQUAL | Relation::UNORDERED) == Relation::UNORDERED;
        (is_test && term[0] == term[1]).then_some(term[0])
    }

    pub(super) fn simplify_select(&mut self, term: Term) -> Option<Id> {
        let (shape, condition, [yes, no]) = (term.shape, self[term[0]], [term[1], term[2]]);
        let numbers = [yes, no].map(|arm| self.signed_lane_value(arm, shape.lane));
        let is_per_lane = condition.shape.bits == shape.count();
        match (condition.op, numbers) {
            (Op::Constant(0), _) => Some(no),
            (Op::Constant(1), _) if condition.shape.bits == 1 => Some(yes),
            _ if yes == no => Some(yes),
            (Op::Not, _) => Some(self.make(Op::Select, shape, &[condition[0], no, yes])),
            _ if !is_per_lane => None,
            (_, [Some(1), Some(0)]) => Some(self.make(Op::Extend(Sign::Unsigned), shape, &[term[0]])),
            (_, [Some(-1), Some(0)]) => Some(self.make(Op::Extend(Sign::Signed), shape, &[term[0]])),
            (Op::Compare(_), _) if self.bits(condition[0]) == shape.bits => self.find_choice(term),
            _ => None,
        }
    }

    /// A minimum, a maximum, a clamp or an absolute value that is written as a select.
    fn find_choice(&mut self, term: Term) -> Option<Id> {
        let (shape, condition) = (term.shape, self[term[0]]);
        let Op::Compare(relation) = condition.op else { return None };
        let (sign, is_less) = relation.order()?;
        let (a, b) = (condition[0], condition[1]);
        let (if_less, if_greater) = if is_less { (term[1], term[2]) } else { (term[2], term[1]) };
        let number = |id: Id| self.signed_lane_value(id, shape.lane);
        let negates = |id: Id| {
            self.as_op(id, Op::Subtract, shape.lane).is_some_and(|it| number(it[0]) == Some(0) && it[1] == a)
        };
        // The bound of an inner minimum or maximum of `a`, where both bounds are constants.
        let inner_bound = |id: Id, op: Op| {
            let inner =
                self.as_op(id, op, shape.lane).filter(|inner| inner[0] == a && sign == Sign::Signed)?;
            Some(number(inner[1])?.cmp(&number(b)?))
        };
        let (op, arguments) = if (if_less, if_greater) == (a, b) {
            (Op::Minimum(sign), vec![a, b])
        } else if (if_less, if_greater) == (b, a) {
            (Op::Maximum(sign), vec![a, b])
        } else if sign == Sign::Signed && number(b) == Some(0) && if_greater == a && negates(if_less) {
            (Op::Absolute, vec![a])
        } else if if_greater == b
            && inner_bound(if_less, Op::Maximum(sign)).is_some_and(|order| order.is_le())
        {
            (Op::Minimum(sign), vec![if_less, b])
        } else if if_less == b
            && inner_bound(if_greater, Op::Minimum(sign)).is_some_and(|order| order.is_ge())
        {
            (Op::Maximum(sign), vec![if_greater, b])
        } else {
            return None;
        };
        Some(self.make(op, shape, &arguments))
    }

    /// In a pattern, a conversion that gives a NaN some other result than 0 is still good for all numbers.
    pub fn as_truncation(&mut self, select: Id) -> Option<Id> {
        let term = self.as_op(select, Op::Select, 0)?;
        let conversion = self[term[2]];
        let sign = match conversion.op {
            Op::Float(Operator::FloatToSigned) => Sign::Signed,
            Op::Float(Operator::FloatToUnsigned) => Sign::Unsigned,
            _ => return None,
        };
        (self.tested_for_nan(term[0]) == Some(conversion[0])).then(|| {
            self.make(Op::FloatTruncate(sign), Shape::scalar(term.shape.bits), conversion.arguments())
        })
    }
}
