//! Step 4: nested loop recognition (Ketterlin and Clauss, CGO 2008).
//!
//! Records go on a stack. Three blocks on its top that have one shape, and whose numbers are in arithmetic progression,
//! fold into a loop. A loop that is followed by its own next iteration takes that in.

/// The most terms in the body of a loop.
const LONGEST_BODY: usize = 16;
const FEWEST_ITERATIONS: usize = 3;

/// A constant, and then a factor for the index of each loop around it, from the innermost outwards.
pub type Number = Vec<i64>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Record {
        tag: usize,
        numbers: Vec<Number>,
    },
    /// Its index goes from 0 to below the count.
    Loop {
        count: Number,
        body: Vec<Term>,
    },
}

pub fn recognize(trace: impl IntoIterator<Item = (usize, Vec<i64>)>) -> Vec<Term> {
    let mut stack = Vec::new();
    for (tag, values) in trace {
        stack.push(Term::Record { tag, numbers: values.into_iter().map(|value| vec![value]).collect() });
        while (1..=LONGEST_BODY).any(|length| extend(&mut stack, length) || fold(&mut stack, length)) {}
    }
    stack
}

/// Whether the blocks have one shape, and `agree` holds for each pair of numbers in the same place.
fn are_alike(first: &[Term], second: &[Term], agree: &mut impl FnMut(&Number, &Number) -> bool) -> bool {
    first.len() == second.len()
        && first.iter().zip(second).all(|pair| match pair {
            (Term::Record { tag, numbers }, Term::Record { tag: other_tag, numbers: others }) => {
                (tag, numbers.len()) == (other_tag, others.len())
                    && numbers.iter().zip(others).all(|(a, b)| agree(a, b))
            }
            (Term::Loop { count, body }, Term::Loop { count: other_count, body: other_body }) => {
                agree(count, other_count) && are_alike(body, other_body, agree)
            }
            _ => false,
        })
}

/// What each number of the second block adds to that of the first, if they differ in nothing else.
fn steps(first: &[Term], second: &[Term]) -> Option<Vec<i64>> {
    let mut steps = Vec::new();
    let mut agree = |one: &Number, other: &Number| {
        steps.push(other[0] - one[0]);
        one[1..] == other[1..]
    };
    are_alike(first, second, &mut agree).then_some(steps)
}

fn add_index(terms: &mut [Term], steps: &mut impl Iterator<Item = i64>) {
    for term in terms {
        match term {
            Term::Record { numbers, .. } => numbers.iter_mut().for_each(|number| number.extend(steps.next())),
            Term::Loop { count, body } => {
                count.extend(steps.next());
                add_index(body, steps);
            }
        }
    }
}

fn fold(stack: &mut Vec<Term>, length: usize) -> bool {
    let Some(start) = stack.len().checked_sub(FEWEST_ITERATIONS * length) else { return false };
    let [first, second, third] = [0, 1, 2].map(|block| &stack[start + block * length..][..length]);
    let Some(found) = steps(second, third).filter(|found| steps(first, second).as_ref() == Some(found))
    else {
        return false;
    };
    let mut body = stack.split_off(start);
    body.truncate(length);
    add_index(&mut body, &mut found.into_iter());
    stack.push(Term::Loop { count: vec![FEWEST_ITERATIONS as i64], body });
    true
}

fn extend(stack: &mut Vec<Term>, length: usize) -> bool {
    let Some(start) = stack.len().checked_sub(length) else { return false };
    let ([.., Term::Loop { count, body }], block) = stack.split_at_mut(start) else { return false };
    let mut is_next = |own: &Number, found: &Number| {
        let last = own.len() - 1;
        found[0] == own[0] + own[last] * count[0] && found[1..] == own[1..last]
    };
    if !are_alike(body, block, &mut is_next) {
        return false;
    }
    count[0] += 1;
    stack.truncate(start);
    true
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    type Trace = Vec<(usize, Vec<i64>)>;

    /// `indices` go from the innermost loop outwards.
    fn expand(terms: &[Term], indices: &[i64], trace: &mut Trace) {
        let value = |number: &Number| number[0] + super::super::linear::dot(&number[1..], indices);
        for term in terms {
            match term {
                Term::Record { tag, numbers } => trace.push((*tag, numbers.iter().map(value).collect())),
                Term::Loop { count, body } => {
                    (0..value(count)).for_each(|index| expand(body, &[&[index], indices].concat(), trace));
                }
            }
        }
    }

    fn random_terms(rng: &mut Rng, depth: usize) -> Vec<Term> {
        let number = |rng: &mut Rng, most: i64| {
            (0..=depth).map(|at| rng.i64(0..if at == 0 { most } else { 2 })).collect()
        };
        let term = |_| match depth < 3 && rng.bool() {
            true => Term::Loop { count: number(rng, 6), body: random_terms(rng, depth + 1) },
            false => Term::Record {
                tag: rng.usize(..2),
                numbers: (0..rng.usize(..3)).map(|_| number(rng, 3)).collect(),
            },
        };
        (0..1 + depth % 2 + 1).map(term).collect()
    }

    #[test]
    fn any_trace_is_reproduced() {
        for seed in 0..2000 {
            let (rng, mut trace, mut again) = (&mut Rng::with_seed(seed), Trace::new(), Trace::new());
            expand(&random_terms(rng, 0), &[], &mut trace);
            for _ in 0..rng.usize(..4).min(trace.len()) {
                let places = [(); 2].map(|()| rng.usize(..trace.len()));
                trace.swap(places[0], places[1]);
            }
            expand(&recognize(trace.clone()), &[], &mut again);
            assert_eq!(again, trace, "seed {seed}");
        }
    }

    #[test]
    fn a_triangle_is_one_nest_but_for_its_first_rows() {
        let terms = recognize((0..9).flat_map(|row| (0..=row).map(move |column| (0, vec![row, column]))));
        let record = Term::Record { tag: 0, numbers: vec![vec![2, 0, 1], vec![0, 1, 0]] };
        let row = Term::Loop { count: vec![3, 1], body: vec![record] };
        assert_eq!(terms[3..], [Term::Loop { count: vec![7], body: vec![row] }]);
    }
}
