//! One-bit values as formulas over comparisons, and what such a formula amounts to.
//!
//! A branch tests flags or predicates, which hide the comparison that set them. The formula is
//! tabulated, so any spelling of "signed less" is recognized without naming a flag.

use std::rc::Rc;

use fugato_machine::meaning::Operator;

use super::Linear;

/// Formulas over more comparisons than this are not tabulated.
const MOST_COMPARISONS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Comparison {
    /// `Equal`, `LessUnsigned` or `LessSigned`.
    pub operator: Operator,
    pub left: Linear,
    pub right: Linear,
    pub bits: u32,
}

#[derive(Debug)]
pub(super) enum Condition {
    Unknown,
    Constant(bool),
    Holds(Comparison),
    /// A bitwise operator, or `Select`.
    Combined(Operator, [Rc<Condition>; 3]),
}

/// A condition that depends only on how two numbers are ordered.
#[derive(Clone, Debug)]
pub(super) struct Relation {
    pub left: Linear,
    pub right: Linear,
    pub bits: u32,
    pub signed: bool,
    /// Its value when the left is less than, equal to and greater than the right.
    pub holds: [bool; 3],
}

impl Condition {
    pub fn relation(&self) -> Option<Relation> {
        let mut comparisons = Vec::new();
        self.collect(&mut comparisons, &mut 1000)?;
        let with = |truths: usize| {
            self.evaluate(&|asked| {
                (0..).zip(&comparisons).any(|(at, known)| *known == asked && truths >> at & 1 == 1)
            })
        };
        let matters =
            |at: &usize| (0..1 << comparisons.len()).any(|truths| with(truths) != with(truths ^ 1 << at));
        let relevant: Vec<&Comparison> =
            (0..comparisons.len()).filter(matters).map(|at| comparisons[at]).collect();
        let leading = *relevant.iter().max_by_key(|comparison| comparison.operator)?;
        let difference = |comparison: &Comparison| {
            (comparison.left.clone() - comparison.right.clone()).wrapped(leading.bits)
        };
        let is_same_question = |other: &&Comparison| {
            *other == leading
                || (other.operator == Operator::Equal
                    && other.bits == leading.bits
                    && difference(other) == difference(leading))
        };
        let when = |operator: Option<Operator>| {
            self.evaluate(&|asked| relevant.contains(&asked) && Some(asked.operator) == operator)
        };
        let if_less = Some(leading.operator).filter(|&operator| operator != Operator::Equal);
        relevant.iter().all(is_same_question).then(|| Relation {
            left: leading.left.clone(),
            right: leading.right.clone(),
            bits: leading.bits,
            signed: leading.operator == Operator::LessSigned,
            holds: [when(if_less), when(Some(Operator::Equal)), when(None)],
        })
    }

    fn collect<'a>(&'a self, comparisons: &mut Vec<&'a Comparison>, budget: &mut u32) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        match self {
            Self::Unknown => return None,
            Self::Holds(comparison) if !comparisons.contains(&comparison) => comparisons.push(comparison),
            Self::Holds(_) | Self::Constant(_) => {}
            Self::Combined(operator, parts) => {
                parts[..operator.arity()].iter().try_for_each(|part| part.collect(comparisons, budget))?;
            }
        }
        (comparisons.len() <= MOST_COMPARISONS).then_some(())
    }

    fn evaluate(&self, truth: &dyn Fn(&Comparison) -> bool) -> bool {
        match self {
            Self::Unknown => false,
            Self::Constant(value) => *value,
            Self::Holds(comparison) => truth(comparison),
            Self::Combined(operator, parts) => {
                let argument = |at: usize| u128::from(at < operator.arity() && parts[at].evaluate(truth));
                operator.apply(std::array::from_fn(argument), 1, 1) == 1
            }
        }
    }
}
