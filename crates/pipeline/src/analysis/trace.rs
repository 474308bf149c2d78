//! Evaluates straight code symbolically, as far as it is linear.
//!
//! In the results a physical register stands for its value before the code. A virtual one stands for
//! some value that the code computes and that we do not follow.

use std::collections::BTreeMap;
use std::rc::Rc;

use fugato_machine::meaning::{Node, NodeId, Operator, mask, sign_extend};
use fugato_machine::{FileId, Instruction, Machine, Meaning, Operand, Reg};

use super::Linear;
use super::condition::{Comparison, Condition};
use crate::flow;
use crate::sequence::Step;

/// Flags and predicates are followed bit by bit up to this width.
const MOST_CONDITION_BITS: u32 = 8;
const MOST_NUMBER_BITS: u32 = 64;

/// The low `bits` bits of the sum, with zeros above them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub sum: Linear,
    pub bits: u32,
}

#[derive(Clone, Debug)]
enum Term {
    Unknown,
    Number(Number),
    /// From bit 0 up, with zeros above them.
    Conditions(Vec<Rc<Condition>>),
}

pub(crate) struct Trace<'m> {
    machine: &'m Machine,
    /// For each step, the address that all its accesses share.
    pub addresses: Vec<Option<Linear>>,
    /// For each step, when its first branch is taken.
    pub(super) taken: Vec<Option<Rc<Condition>>>,
    held: BTreeMap<Reg, Term>,
    /// By virtual number, the greatest value, if it is small.
    greatest: Vec<Option<i64>>,
}

/// One instruction, and what the others of its bundle have written so far.
struct Scope<'a> {
    instruction: &'a Instruction,
    meaning: &'a Meaning,
    pending: &'a [(Reg, Term)],
    known: Vec<Option<Term>>,
}

impl<'m> Trace<'m> {
    pub fn new(machine: &'m Machine, steps: &[Step]) -> Self {
        let mut trace = Self {
            machine,
            addresses: Vec::new(),
            taken: Vec::new(),
            held: BTreeMap::new(),
            greatest: Vec::new(),
        };
        let mut may_be_skipped = false;
        for bundle in steps.chunk_by(|a, b| a.bundle == b.bundle) {
            let mut pending = Vec::new();
            for step in bundle {
                let written = trace.evaluate(&step.instruction, &pending, may_be_skipped);
                may_be_skipped = flow::is_skip(&step.instruction);
                pending.extend(written);
            }
            trace.held.extend(pending);
        }
        trace
    }

    pub fn written(&self) -> impl Iterator<Item = Reg> + '_ {
        self.held.keys().copied()
    }

    /// What the code leaves in a register that it writes.
    pub fn result(&self, reg: Reg) -> Option<&Number> {
        if let Term::Number(number) = self.held.get(&reg)? { Some(number) } else { None }
    }

    /// The greatest value of something that we do not follow, if it is small.
    pub fn greatest(&self, unknown: Reg) -> Option<i64> {
        *self.greatest.get(unknown.virtual_number()? as usize)?
    }

    fn evaluate(
        &mut self,
        instruction: &Instruction,
        pending: &[(Reg, Term)],
        may_be_skipped: bool,
    ) -> Vec<(Reg, Term)> {
        let machine = self.machine;
        let meaning = machine.meaning(instruction);
        let scope = &mut Scope { instruction, meaning, pending, known: vec![None; meaning.nodes.len()] };
        let address = meaning.sole_address().and_then(|address| self.sum(scope, address));
        self.addresses.push(address);
        let taken =
            meaning.branches.first().and_then(|branch| branch.guard).map(|guard| self.bit(scope, guard, 0));
        self.taken.push(taken);
        let result = |(reg, write): (Reg, &fugato_machine::meaning::Write)| {
            let bits = meaning.width(write.value).min(MOST_NUMBER_BITS);
            match self.term(scope, write.value) {
                _ if may_be_skipped || write.guard.is_some() => (reg, self.unknown(MOST_NUMBER_BITS, None)),
                Term::Unknown => (reg, self.unknown(bits, None)),
                term => (reg, term),
            }
        };
        machine.writes(instruction).map(result).collect()
    }

    fn unknown(&mut self, bits: u32, greatest: Option<i64>) -> Term {
        self.greatest.push(greatest);
        Term::Number(Number { sum: Reg::new_virtual(FileId(0), self.greatest.len() as u32 - 1).into(), bits })
    }

    fn term(&mut self, scope: &mut Scope, id: NodeId) -> Term {
        if let Some(term) = &scope.known[id.0 as usize] {
            return term.clone();
        }
        let bits = scope.meaning.width(id);
        let number = |sum: Linear| Term::Number(Number { sum: sum.wrapped(bits), bits });
        let term = match scope.meaning.node(id) {
            _ if bits > MOST_NUMBER_BITS => Term::Unknown,
            Node::Constant(value) => number((value as i64).into()),
            Node::Immediate(operand) => match scope.instruction.operands[operand] {
                Operand::Imm(value) => number(value.into()),
                _ => Term::Unknown,
            },
            Node::Read(port) => narrowed(self.read(scope, port), bits),
            Node::Apply(operator, arguments) => {
                self.apply(scope, operator, arguments, bits).unwrap_or(Term::Unknown)
            }
            Node::Piece { .. } | Node::Loaded { .. } | Node::NextAddress => Term::Unknown,
        };
        scope.known[id.0 as usize] = Some(term.clone());
        term
    }

    fn read(&self, scope: &Scope, port: usize) -> Term {
        let port = &scope.meaning.reads[port];
        let number = |sum: Linear| Term::Number(Number { sum, bits: MOST_NUMBER_BITS });
        let Some(reg) = self.machine.unit(scope.instruction, port) else { return number(0.into()) };
        let mut forwarded =
            scope.pending.iter().rev().filter(|_| self.machine.is_forwarded(scope.instruction, port));
        let latest = forwarded.find(|(written, _)| *written == reg).map(|(_, term)| term);
        latest.or(self.held.get(&reg)).cloned().unwrap_or_else(|| number(reg.into()))
    }

    /// The node's value, exact to its full width.
    fn sum(&mut self, scope: &mut Scope, id: NodeId) -> Option<Linear> {
        let width = scope.meaning.width(id);
        let Number { sum, bits } = match self.term(scope, id) {
            Term::Number(number) => number,
            Term::Conditions(conditions) if width > MOST_CONDITION_BITS => {
                scope.known[id.0 as usize] = Some(self.unknown(conditions.len() as u32, None));
                return self.sum(scope, id);
            }
            _ => return None,
        };
        if bits == width {
            return Some(sum);
        }
        if let Some(constant) = sum.as_constant() {
            return Some(((constant as u128 & mask(bits)) as i64).into());
        }
        let own_bound = sum.as_register().and_then(|reg| self.greatest(reg));
        let bound = own_bound.into_iter().chain((bits <= 16).then(|| mask(bits) as i64)).min();
        scope.known[id.0 as usize] = Some(self.unknown(width, bound));
        self.sum(scope, id)
    }

    fn apply(
        &mut self,
        scope: &mut Scope,
        operator: Operator,
        [a, b, c]: [NodeId; 3],
        bits: u32,
    ) -> Option<Term> {
        use Operator::*;
        let first_bits = scope.meaning.width(a);
        let sum = match operator {
            Add => self.sum(scope, a)? + self.sum(scope, b)?,
            Subtract => self.sum(scope, a)? - self.sum(scope, b)?,
            Multiply => match (self.sum(scope, a)?, self.sum(scope, b)?) {
                (factor, sum) | (sum, factor) if factor.terms.is_empty() => sum * factor.constant,
                _ => return None,
            },
            ShiftLeft => {
                let amount = self.sum(scope, b)?.as_constant()? as u128 & mask(scope.meaning.width(b));
                self.sum(scope, a)? * 1_i64.checked_shl(amount.try_into().ok()?)?
            }
            SignExtend => match self.sum(scope, a).and_then(|sum| sum.as_constant()) {
                Some(constant) => constant.into(),
                // An index of which nothing is known still leaves the base of its address in view.
                None => return Some(self.unknown(bits.min(MOST_NUMBER_BITS), None)),
            },
            ZeroExtend => match self.term(scope, a) {
                term @ (Term::Number(_) | Term::Conditions(_)) => return Some(term),
                Term::Unknown => return Some(self.unknown(first_bits, None)),
            },
            Extract { low: 0 } if bits > 1 => return Some(narrowed(self.term(scope, a), bits)),
            And if bits > MOST_CONDITION_BITS => {
                let kept = self.sum(scope, b)?.as_constant().filter(|kept| (0..=0xffff).contains(kept))?;
                return Some(self.unknown(bits, Some(kept)));
            }
            _ if bits <= MOST_CONDITION_BITS => {
                let conditions = (0..bits).map(|at| self.condition(scope, operator, [a, b, c], at));
                return Some(Term::Conditions(conditions.collect()));
            }
            _ => return None,
        };
        Some(Term::Number(Number { sum: sum.wrapped(bits), bits }))
    }

    /// Bit `at` of the operator's result.
    fn condition(
        &mut self,
        scope: &mut Scope,
        operator: Operator,
        [a, b, c]: [NodeId; 3],
        at: u32,
    ) -> Rc<Condition> {
        use Operator::*;
        let bits = scope.meaning.width(a);
        Rc::new(match operator {
            Extract { low } => return self.bit(scope, a, low + at),
            Concat if at < bits => return self.bit(scope, a, at),
            Concat => return self.bit(scope, b, at - bits),
            Select => Condition::Combined(
                Select,
                [self.bit(scope, a, 0), self.bit(scope, b, at), self.bit(scope, c, at)],
            ),
            And | Or | Xor | Not => {
                Condition::Combined(operator, [a, b, c].map(|id| self.bit(scope, id, at)))
            }
            Equal if bits == 1 => Condition::Combined(operator, [a, b, c].map(|id| self.bit(scope, id, 0))),
            // A core without flags keeps the outcome of a comparison in a word, and tests that against 0.
            Equal
                if scope.meaning.node(b) == Node::Constant(0)
                    && matches!(self.term(scope, a), Term::Conditions(only) if only.len() == 1) =>
            {
                Condition::Combined(Not, [a; 3].map(|id| self.bit(scope, id, 0)))
            }
            Equal | LessUnsigned | LessSigned => match (self.sum(scope, a), self.sum(scope, b)) {
                (Some(left), Some(right)) => Condition::Holds(Comparison { operator, left, right, bits }),
                _ => Condition::Unknown,
            },
            _ => Condition::Unknown,
        })
    }

    fn bit(&mut self, scope: &mut Scope, id: NodeId, at: u32) -> Rc<Condition> {
        Rc::new(match self.term(scope, id) {
            Term::Conditions(conditions) if (at as usize) < conditions.len() => {
                return conditions[at as usize].clone();
            }
            Term::Conditions(_) => Condition::Constant(false),
            Term::Number(Number { sum, bits }) => match sum.as_constant() {
                _ if at >= bits => Condition::Constant(false),
                Some(constant) => Condition::Constant(sign_extend(constant as u128, bits) >> at & 1 == 1),
                None if at + 1 == bits => Condition::Holds(Comparison {
                    operator: Operator::LessSigned,
                    left: sum,
                    right: 0.into(),
                    bits,
                }),
                None => Condition::Unknown,
            },
            Term::Unknown => Condition::Unknown,
        })
    }
}

fn narrowed(term: Term, most_bits: u32) -> Term {
    match term {
        Term::Unknown => Term::Unknown,
        Term::Number(Number { sum, bits }) => {
            let bits = bits.min(most_bits);
            Term::Number(Number { sum: sum.wrapped(bits), bits })
        }
        Term::Conditions(mut conditions) => {
            conditions.truncate(most_bits as usize);
            Term::Conditions(conditions)
        }
    }
}
