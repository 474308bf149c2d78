//! Simplifies a term under the assumption that a condition has some truth.

use fugato_machine::meaning::Operator::Select;

use super::{Node, Rule, Term, Terms};

impl Terms {
    /// A term that equals this one whenever the condition has that truth, and no longer mentions it.
    pub fn assuming(&mut self, term: Term, condition: Term, holds: bool) -> Term {
        match self.negated(condition) {
            _ if self.as_constant(condition).is_some() => term,
            Some(inner) => self.assuming(term, inner, !holds),
            None => self.replaced(term, (condition, holds)),
        }
    }

    fn replaced(&mut self, term: Term, assumption: (Term, bool)) -> Term {
        let (condition, holds) = assumption;
        if term == condition {
            return if holds { Term::TRUE } else { Term::FALSE };
        } else if term < condition {
            return term;
        }
        self.remembered(term, Rule::Assume(condition, holds), |terms| terms.rebuilt(term, assumption))
            .unwrap_or(term)
    }

    fn rebuilt(&mut self, term: Term, assumption: (Term, bool)) -> Term {
        let width = self.width(term);
        match self.node(term).clone() {
            Node::Apply(Select, [own, then, otherwise]) if own == assumption.0 => {
                self.replaced(if assumption.1 { then } else { otherwise }, assumption)
            }
            Node::Apply(operator, arguments) => {
                let replaced = arguments.map(|argument| self.replaced(argument, assumption));
                if replaced == arguments {
                    term
                } else {
                    self.apply(operator, &replaced[..operator.arity()], width)
                }
            }
            Node::Function(name, arguments) => {
                let replaced =
                    arguments.iter().map(|&argument| self.replaced(argument, assumption)).collect();
                self.intern(Node::Function(name, replaced), width)
            }
            Node::Load { address, initial, stores } => {
                let address = self.replaced(address, assumption);
                self.intern(Node::Load { address, initial, stores }, width)
            }
            Node::Offset(..) | Node::Sum(_) | Node::Product(_) => {
                let factors =
                    Vec::from_iter(self.addends(term).into_iter().flat_map(|(atom, _)| self.factors(atom)));
                if factors.into_iter().all(|factor| self.replaced(factor, assumption) == factor) {
                    return term;
                }
                self.map_polynomial(term, width, &mut |terms, part| terms.replaced(part, assumption))
                    .unwrap_or(term)
            }
            _ => term,
        }
    }
}
