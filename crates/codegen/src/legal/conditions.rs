//! Other forms of conditions, of selects and of branches, for cores that cannot test everything.

use fugato_machine::meaning::mask;

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};
use crate::patterns::Key;

impl Builder<'_> {
    /// The same branch, on a comparison of its condition's word with zero.
    pub(super) fn branch_on_word(&mut self, condition: Id) -> Option<Id> {
        // A test of a word is as simple as a condition gets. Making another of it would never end.
        if self.is_word_test(condition) && self.program.graph[condition].op == Op::Compare(Relation::NE) {
            return None;
        }
        let test = self.as_word_test(condition);
        Some(self.graph().branch(test))
    }

    /// A condition as 0 or 1, from the same of simpler conditions.
    pub(super) fn word_by_logic(&mut self, condition: Id, shape: Shape, is_covered: bool) -> Option<Id> {
        let term = self.program.graph[condition];
        let less = Relation::less(Sign::Unsigned);
        let simpler = match term.op {
            Op::And | Op::Or | Op::Xor | Op::Not => {
                let words =
                    Vec::from_iter(term.arguments().iter().map(|&id| self.resize(id, Sign::Unsigned, shape)));
                return Some(match term.op {
                    Op::Not => self.with_number(Op::Xor, shape, words[0], 1),
                    op => self.make(op, shape, &words),
                });
            }
            _ if is_covered => return None,
            Op::Compare(relation) if relation.is_float => self.float_condition(term, relation)?,
            Op::Compare(relation) if relation.order().is_none() => {
                let compared = Shape::scalar(self.bits(term[0]));
                let difference = self.make(Op::Xor, compared, term.arguments());
                match relation {
                    Relation::EQ => self.compare_with(less, compared, difference, 1),
                    _ => self.compare_with(less.swapped(), compared, difference, 0),
                }
            }
            Op::Compare(relation) if relation.holds_if_equal() => self.double_negation(condition),
            _ => return None,
        };
        match self.program.graph[simpler].op {
            Op::Compare(_) => Some(self.resize(simpler, Sign::Unsigned, shape)),
            _ => self.word_by_logic(simpler, shape, false),
        }
    }

    fn double_negation(&mut self, condition: Id) -> Id {
        let inverse = self.graph().not(condition);
        self.graph().verbatim(Op::Not, Shape::BIT, &[inverse])
    }

    /// A float comparison by logic on others, of which the simplest are `==` and `<`.
    fn float_condition(&mut self, term: Term, relation: Relation) -> Option<Id> {
        let compared = Shape::scalar(self.bits(term[0]));
        if relation.outcomes & Relation::UNORDERED != 0 {
            let inverse = self.graph().compare(relation.negated(), compared, term[0], term[1]);
            return Some(self.graph().verbatim(Op::Not, Shape::BIT, &[inverse]));
        }
        let parts = (relation.outcomes.count_ones() > 1).then(|| super::float::split_outcomes(relation))?;
        let parts = parts.map(|part| self.graph().compare(part, compared, term[0], term[1]));
        Some(self.graph().verbatim(Op::Or, Shape::BIT, &parts))
    }

    /// The condition as a comparison of its word with zero.
    fn as_word_test(&mut self, condition: Id) -> Id {
        let shape = Shape::scalar(self.widths.least_integer);
        let word = match self.program.graph[condition].op {
            Op::And | Op::Or | Op::Xor | Op::Not => self.word_by_logic(condition, shape, false),
            _ => None,
        };
        let arguments =
            [word.unwrap_or_else(|| self.resize(condition, Sign::Unsigned, shape)), self.number(0, shape)];
        self.graph().verbatim(Op::Compare(Relation::NE), Shape::BIT, &arguments)
    }

    pub(super) fn condition_alternatives(&mut self, id: Id, is_covered: bool) -> Vec<Id> {
        let term = self.program.graph[id];
        Vec::from_iter(match term.op {
            Op::Compare(relation) if relation.is_float => {
                (!is_covered).then(|| self.float_condition(term, relation)).flatten()
            }
            Op::Compare(_) if !is_covered && self.can_split(&term) => Some(self.split_integer(term)),
            Op::Compare(relation) => self.with_next_bound(term, relation),
            _ => (!is_covered).then(|| self.as_word_test(id)),
        })
    }

    /// `x < c` as `x <= c - 1`, and the like.
    fn with_next_bound(&mut self, term: Term, relation: Relation) -> Option<Id> {
        let ((sign, is_less), shape) = (relation.order()?, Shape::scalar(self.bits(term[0])));
        let bound = self.program.graph.value(term[1])?;
        let step = if is_less == relation.holds_if_equal() { 1 } else { u128::MAX };
        let next = bound.wrapping_add(step) & mask(shape.bits);
        let wraps = Relation::less(sign).holds(bound, next, shape.bits) != (step == 1);
        let next = self.graph().constant(next, shape.bits);
        (!wraps).then(|| self.graph().compare(relation.with_other_strictness(), shape, term[0], next))
    }

    pub(super) fn select_alternatives(&mut self, term: Term, is_covered: bool) -> Vec<Id> {
        let (shape, condition, [yes, no]) = (term.shape, self.program.graph[term[0]], [term[1], term[2]]);
        let mut found = Vec::new();
        if matches!(condition.op, Op::And | Op::Or) && shape.bits > 1 {
            let inner = self.choose(condition[1], shape, yes, no);
            let (yes, no) = if condition.op == Op::And { (inner, no) } else { (yes, inner) };
            found.push(self.choose(condition[0], shape, yes, no));
        }
        if is_covered {
            return found;
        }
        found.extend(self.select_of_words(term));
        let graph = &self.program.graph;
        let is_extension =
            graph.value(no) == Some(0) && matches!(graph.signed_lane_value(yes, shape.bits), Some(1 | -1));
        found.extend(match shape.bits {
            1 => Some(self.choose(term[0], shape, yes, no)),
            _ if shape.is_vector() || self.is_narrow(&term) || self.can_split(&term) => self.expand(term),
            // The select that stands for an extension has no other way.
            _ if is_extension => None,
            _ => {
                let mask = self.resize(term[0], Sign::Signed, shape);
                let difference = self.make(Op::Xor, shape, &[yes, no]);
                let change = self.make(Op::And, shape, &[difference, mask]);
                Some(self.make(Op::Xor, shape, &[no, change]))
            }
        });
        found
    }

    /// On a core without flags, a conditional move tests a register against zero and moves all of another.
    fn select_of_words(&mut self, term: Term) -> Option<Id> {
        let word = Shape::scalar(self.patterns.banks.word);
        let is_wanted =
            self.patterns.tests.is_empty() && !self.patterns.with_root(Key::new(Op::Select, word)).is_empty();
        if !is_wanted || self.bits(term[0]) != 1 || !(2..=word.bits).contains(&term.shape.bits) {
            return None;
        }
        let arguments = match term.shape.bits < word.bits {
            true => [term[0], self.fit(term[1], word.bits), self.fit(term[2], word.bits)],
            false => [self.testable(term[0]), term[1], term[2]],
        };
        Some(self.graph().verbatim(Op::Select, word, &arguments))
    }

    /// The condition in a form that an instruction can test: on a core without flags, a comparison with zero.
    pub fn testable(&mut self, condition: Id) -> Id {
        let is_ready = self.is_word_test(condition) || !self.patterns.tests.is_empty();
        if is_ready { condition } else { self.as_word_test(condition) }
    }

    /// Whether it compares an integer of a register's width with zero.
    fn is_word_test(&self, condition: Id) -> bool {
        let (graph, term) = (&self.program.graph, self.program.graph[condition]);
        matches!(term.op, Op::Compare(relation) if !relation.is_float)
            && graph.value(term[1]) == Some(0)
            && (self.widths.least_integer..=self.widths.integer).contains(&graph.bits(term[0]))
    }
}
