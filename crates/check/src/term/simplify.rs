//! Applies an operator to terms, and keeps the result in normal form. Every rule is an identity.

use fugato_machine::meaning::Operator::{self, *};
use fugato_machine::meaning::mask;

use super::{Node, Rule, Term, Terms, WIDEST_SUM, signed};

impl Terms {
    pub fn apply(&mut self, operator: Operator, given: &[Term], width: u32) -> Term {
        let arguments = |given: &[Term]| std::array::from_fn(|at| *given.get(at).unwrap_or(&given[0]));
        let [mut first, mut second, third]: [Term; 3] = arguments(given);
        if let [Some(a), Some(b), Some(c)] = [first, second, third].map(|term| self.as_constant(term)) {
            return self.constant(operator.apply([a, b, c], self.width(first), width), width);
        }
        let rank = |term| (self.as_constant(term).is_some(), term);
        if matches!(operator, And | Or | Xor | Equal) && rank(first) > rank(second) {
            (first, second) = (second, first);
        }
        let simpler = match operator {
            Add | Subtract | Multiply | ShiftLeft | Not if (2..=WIDEST_SUM).contains(&width) => {
                self.arithmetic(operator, first, second)
            }
            ShiftLeft | ShiftRight | ShiftRightSigned => {
                (self.as_constant(second) == Some(0)).then_some(first)
            }
            Not => self.negated(first),
            And | Or => self.and_or(operator, first, second),
            Xor => self.exclusive_or(first, second),
            Equal => self.equality(first, second),
            LessSigned if self.as_constant(first) == Some(mask(self.width(first))) => {
                let zero = self.constant(0, self.width(first));
                let is_negative = self.apply(LessSigned, &[second, zero], 1);
                Some(self.not(is_negative))
            }
            LessUnsigned | LessSigned => (first == second).then_some(Term::FALSE),
            Select => Some(self.select(first, second, third)),
            ZeroExtend | SignExtend => self.extension(operator, first, width),
            Extract { low } => self.extraction(first, low, width),
            Concat => self.concatenation(first, second, width),
            _ => None,
        };
        let ordered = [first, second, third];
        simpler.unwrap_or_else(|| {
            self.intern(Node::Apply(operator, arguments(&ordered[..operator.arity()])), width)
        })
    }

    pub fn not(&mut self, term: Term) -> Term {
        self.apply(Not, &[term], self.width(term))
    }

    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        self.apply(Extract { low }, &[term], width)
    }

    /// The low bits of the term, or the term with zeros above it.
    pub fn resize(&mut self, term: Term, width: u32) -> Term {
        match self.width(term).cmp(&width) {
            std::cmp::Ordering::Equal => term,
            std::cmp::Ordering::Less => self.apply(ZeroExtend, &[term], width),
            std::cmp::Ordering::Greater => self.extract(term, 0, width),
        }
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if let Some(inner) = self.negated(condition) {
            return self.select(inner, otherwise, then);
        }
        let (then, otherwise) =
            (self.assuming(then, condition, true), self.assuming(otherwise, condition, false));
        match (condition, then, otherwise) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            (_, Term::TRUE, Term::FALSE) => condition,
            (_, Term::FALSE, Term::TRUE) => self.not(condition),
            _ if then == otherwise => then,
            _ => {
                // Zeros that both sides have on top stay outside, so that the width of a select makes no difference.
                let (width, needed) =
                    (self.width(then), self.needed_bits(then).max(self.needed_bits(otherwise)));
                let holds_constants = |&bits: &u32| {
                    [then, otherwise]
                        .iter()
                        .all(|&side| self.as_constant(side).is_none_or(|value| value <= mask(bits)))
                };
                let usual = [32, 64].into_iter().filter(|&bits| Some(bits) > needed && bits < width);
                let bits = needed.into_iter().chain(usual).find(holds_constants).unwrap_or(width);
                let [then, otherwise] = [then, otherwise].map(|side| self.resize(side, bits));
                let narrow = self.intern(Node::Apply(Select, [condition, then, otherwise]), self.width(then));
                self.resize(narrow, width)
            }
        }
    }

    /// As [`Self::select`], between registers that were written at different widths.
    pub fn select_widened(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if then == otherwise {
            return then;
        }
        let width = self.width(then).max(self.width(otherwise));
        let (then, otherwise) = (self.resize(then, width), self.resize(otherwise, width));
        self.select(condition, then, otherwise)
    }

    /// The width of the term without zeros that were added on top. A constant takes any width.
    fn needed_bits(&self, term: Term) -> Option<u32> {
        match self.node(term) {
            Node::Constant(_) => None,
            Node::Apply(ZeroExtend, [inner, ..]) => Some(self.width(*inner)),
            _ => Some(self.width(term)),
        }
    }

    /// The term, without a choice on a condition whose truth is given.
    pub fn given(&self, term: Term, condition: Term, holds: bool) -> Term {
        match (self.negated(condition), self.as_apply(term)) {
            (Some(inner), _) => self.given(term, inner, !holds),
            (_, Some((Select, [own, then, _]))) if own == condition && holds => then,
            (_, Some((Select, [own, _, otherwise]))) if own == condition => otherwise,
            _ => term,
        }
    }

    /// What the term is the complement of.
    pub fn negated(&self, term: Term) -> Option<Term> {
        self.as_apply(term).filter(|(operator, _)| *operator == Not).map(|(_, [inner, ..])| inner)
    }

    fn arithmetic(&mut self, operator: Operator, first: Term, second: Term) -> Option<Term> {
        match operator {
            Add => Some(self.add_multiple(first, second, 1)),
            Subtract => Some(self.subtract(first, second)),
            Multiply => Some(self.multiply(first, second)),
            ShiftLeft => {
                let amount = u32::try_from(self.as_constant(second)?).ok()?;
                Some(self.scale(first, 1u64.checked_shl(amount).unwrap_or(0)))
            }
            _ => {
                let negative = self.scale(first, u64::MAX);
                Some(self.offset(negative, u64::MAX))
            }
        }
    }

    fn and_or(&mut self, operator: Operator, first: Term, second: Term) -> Option<Term> {
        let ones = mask(self.width(first));
        let neutral = if operator == And { ones } else { 0 };
        match self.as_constant(second) {
            Some(value) if value == neutral => Some(first),
            Some(value) if value == ones ^ neutral => Some(second),
            _ => (first == second).then_some(first),
        }
    }

    fn exclusive_or(&mut self, first: Term, second: Term) -> Option<Term> {
        let width = self.width(first);
        match self.as_constant(second) {
            Some(0) => return Some(first),
            Some(value) if value == mask(width) => return Some(self.not(first)),
            _ if first == second => return Some(self.constant(0, width)),
            _ => {}
        }
        // Signed conditions take the sign back out of the overflow flag.
        [(first, second), (second, first)].into_iter().find_map(|(one, other)| {
            match self.as_apply(other)? {
                (Xor, [left, right, _]) if left == one => Some(right),
                (Xor, [left, right, _]) if right == one => Some(left),
                _ => None,
            }
        })
    }

    /// Integers are compared as a difference with 0, whose first coefficient is positive.
    fn equality(&mut self, first: Term, second: Term) -> Option<Term> {
        let width = self.width(first);
        if width == 1 {
            let differs = self.apply(Xor, &[first, second], 1);
            return Some(self.not(differs));
        }
        if width > WIDEST_SUM {
            return (first == second).then_some(Term::TRUE);
        }
        // A condition that was turned into a number is compared as that condition.
        let unextended =
            if let Some((ZeroExtend, [inner, ..])) = self.as_apply(first) { inner } else { first };
        if let (1, Some(value @ (0 | 1))) = (self.width(unextended), self.as_constant(second)) {
            return Some(if value == 1 { unextended } else { self.not(unextended) });
        }
        if let (Some((Select, [condition, then, otherwise])), Some(value)) =
            (self.as_apply(unextended), self.as_constant(second))
            && let Some((then, otherwise)) = self.as_constant(then).zip(self.as_constant(otherwise))
        {
            let [then, otherwise] = [then, otherwise].map(|side| self.constant((side == value).into(), 1));
            return Some(self.select(condition, then, otherwise));
        }
        let mut difference = self.subtract(first, second);
        let Some(&(_, leading)) = self.addends(difference).first() else {
            return Some(self.constant((self.as_constant(difference) == Some(0)).into(), 1));
        };
        if signed(leading, width) < 0 {
            difference = self.scale(difference, u64::MAX);
        }
        let zero = self.constant(0, width);
        Some(self.intern(Node::Apply(Equal, [difference, zero, difference]), 1))
    }

    fn extension(&mut self, operator: Operator, term: Term, width: u32) -> Option<Term> {
        match self.as_apply(term) {
            _ if self.width(term) == width => Some(term),
            Some((inner_operator, [inner, ..]))
                if inner_operator == ZeroExtend || inner_operator == operator =>
            {
                Some(self.apply(inner_operator, &[inner], width))
            }
            _ => None,
        }
    }

    fn extraction(&mut self, term: Term, low: u32, width: u32) -> Option<Term> {
        if low == 0 && width == self.width(term) {
            return Some(term);
        }
        let Some((operator, [first, second, third])) = self.as_apply(term) else {
            return if low == 0 && width > 1 { self.truncated_polynomial(term, width) } else { None };
        };
        let split = self.width(first);
        match operator {
            // The solver knows a sign only as the top bit of its number.
            Extract { low: 0 } if (low, width) == (self.width(term) - 1, 1) => None,
            Extract { low: inner_low } => Some(self.extract(first, low + inner_low, width)),
            Concat | ZeroExtend | SignExtend if low + width <= split => Some(self.extract(first, low, width)),
            Concat if low >= split => Some(self.extract(second, low - split, width)),
            ZeroExtend if low >= split => Some(self.constant(0, width)),
            ZeroExtend | SignExtend if low == 0 => Some(self.apply(operator, &[first], width)),
            ShiftRight if low == 0 && width == 1 && self.as_constant(second) == Some((split - 1).into()) => {
                Some(self.extract(first, split - 1, 1))
            }
            And if low == 0 && width > 1 && self.as_constant(second).is_some() => {
                self.remembered(term, Rule::Extract { low, width }, |terms| {
                    let parts = [first, second].map(|part| terms.extract(part, 0, width));
                    terms.apply(And, &parts, width)
                })
            }
            And | Or | Xor if low + 1 == split => {
                self.remembered(term, Rule::Extract { low, width }, |terms| {
                    let signs = [first, second].map(|part| terms.extract(part, low, 1));
                    terms.apply(operator, &signs, 1)
                })
            }
            Select
                if (low == 0 && width > 1)
                    || self.as_constant(second).and(self.as_constant(third)).is_some() =>
            {
                self.remembered(term, Rule::Extract { low, width }, |terms| {
                    let (then, otherwise) =
                        (terms.extract(second, low, width), terms.extract(third, low, width));
                    terms.select(first, then, otherwise)
                })
            }
            _ => None,
        }
    }

    fn truncated_polynomial(&mut self, term: Term, width: u32) -> Option<Term> {
        match *self.node(term) {
            Node::Passes(serial) => Some(self.intern(Node::Passes(serial), width)),
            _ => self.map_polynomial(term, width, &mut |terms, part| terms.extract(part, 0, width)),
        }
    }

    fn concatenation(&mut self, low: Term, high: Term, width: u32) -> Option<Term> {
        if self.as_constant(high) == Some(0) {
            return Some(self.resize(low, width));
        }
        match (self.as_apply(low)?, self.as_apply(high)?) {
            ((Extract { low: start }, [whole, ..]), (Extract { low: next }, [same, ..]))
                if whole == same && start + self.width(low) == next =>
            {
                Some(self.extract(whole, start, width))
            }
            _ => None,
        }
    }
}
