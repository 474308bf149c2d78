//! Matches one pattern against one node, in every way, and offers the cheapest.
//!
//! Besides the same shape, a node matches an extension if its high bits are known to be one, a lane if it is part
//! of a register, and a sum or a shift whose immediate is 0.

use fugato_machine::selection::{Candidate, VariableKind};

use super::{Choice, Cover, Way, instantiate, numbers, offer, trial_operands};
use crate::graph::{Id, LEAST_LONG, Lanes, Op, Shape, Sign, Term};
use crate::patterns::cost::{self, Cost};
use crate::patterns::{Code, Pattern, Patterns, Place};

const MOST_VARIABLES: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Nothing,
    Node(Id, Place),
    Number(i64),
    /// The register that reads as zero.
    Zero,
}

/// One for each variable of the code, and last the flags that it reads without naming them.
pub type Bindings = [Bound; MOST_VARIABLES + 1];

pub const UNBOUND: Bindings = [Bound::Nothing; MOST_VARIABLES + 1];

#[derive(Clone, Copy)]
struct Goal {
    pattern: Id,
    node: Id,
    /// For the amount of a shift, the width of what is shifted.
    amount_of: Option<u32>,
}

impl Goal {
    fn new(pattern: Id, node: Id) -> Self {
        Self { pattern, node, amount_of: None }
    }
}

/// The state of the search for one pattern at one node.
struct Attempt<'a, 'p> {
    number: usize,
    pattern: &'p Pattern,
    code: &'p Code<'p>,
    root: Id,
    goals: Vec<Goal>,
    /// Terms of immediates, each with the value that it must have.
    equations: Vec<(Id, u128)>,
    bindings: Bindings,
    ways: &'a mut Vec<Way>,
}

/// The slot among the bindings that a leaf fills, and the place that it needs.
pub fn place_of_leaf(patterns: &Patterns, code: &Code, leaf: Op) -> Option<(usize, Place)> {
    match leaf {
        Op::Condition { operand, test } => {
            Some((operand.map_or(MOST_VARIABLES, usize::from), Place::Condition(test)))
        }
        Op::Register(at) => match code.variables[usize::from(at)].kind {
            VariableKind::Register(class) => {
                Some((at.into(), Place::Register(patterns.machine.registers.class(class).file)))
            }
            VariableKind::Immediate(_) => None,
        },
        _ => None,
    }
}

impl<'p> Cover<'p> {
    pub(super) fn try_pattern(&mut self, number: usize, root: Id, ways: &mut Vec<Way>) {
        let patterns = self.build.patterns;
        let pattern = &patterns.patterns[number];
        let code = &patterns.codes[pattern.code];
        let is_beaten = ways.iter().any(|way| way.place == pattern.place && way.cost <= code.cost);
        if code.variables.len() <= MOST_VARIABLES && !is_beaten {
            let mut attempt = Attempt {
                number,
                pattern,
                code,
                root,
                goals: Vec::new(),
                equations: Vec::new(),
                bindings: UNBOUND,
                ways,
            };
            self.match_goal(&mut attempt, Goal::new(pattern.root, root));
        }
    }

    /// Goes on with these goals and those that are pending, and then puts everything back.
    fn pursue(&mut self, attempt: &mut Attempt<'_, 'p>, goals: &[Goal]) {
        let pending = attempt.goals.len();
        attempt.goals.extend(goals);
        if let Some(goal) = attempt.goals.pop() {
            self.match_goal(attempt, goal);
            attempt.goals.push(goal);
        } else {
            self.finish(attempt);
        }
        attempt.goals.truncate(pending);
    }

    fn bind(&mut self, attempt: &mut Attempt<'_, 'p>, slot: usize, bound: Bound, goals: &[Goal]) {
        let before = attempt.bindings[slot];
        if before == Bound::Nothing || before == bound {
            attempt.bindings[slot] = bound;
            self.pursue(attempt, goals);
            attempt.bindings[slot] = before;
        }
    }

    fn match_goal(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal) {
        let patterns = self.build.patterns;
        let (wanted, term) = (patterns.graph[goal.pattern], self.build.program.graph[goal.node]);
        if wanted.shape.bits != term.shape.bits {
            return;
        }
        if let Some((slot, place)) = place_of_leaf(patterns, attempt.code, wanted.op) {
            let bound = if self.takes_zero(attempt, slot, &term) {
                Bound::Zero
            } else {
                Bound::Node(goal.node, place)
            };
            return self.bind(attempt, slot, bound, &[]);
        }
        if wanted.op == Op::Splat {
            return self.match_splat(attempt, goal, wanted, term);
        }
        if patterns.is_number(goal.pattern) {
            return self.match_number(attempt, goal, wanted);
        }
        let is_root = goal.node == attempt.root && goal.pattern == attempt.pattern.root;
        match wanted.op {
            Op::Extend(sign)
                if !is_root && !wanted.shape.is_vector() && patterns.graph.bits(wanted[0]) > 1 =>
            {
                self.match_extension(attempt, goal, wanted[0], sign);
            }
            Op::Extend(sign) if !is_root && matches!(term.op, Op::Constant(_) | Op::Splat) => {
                self.match_extended_splat(attempt, goal, wanted, sign);
            }
            Op::Deal if term.op == Op::Splat && term.shape.lane <= wanted.shape.lane => {
                self.pursue(attempt, &[Goal { pattern: wanted[0], ..goal }]);
            }
            Op::Concat if !is_root && wanted.shape.bits > LEAST_LONG => {
                let halves = self.build.halves(goal.node);
                self.pursue(
                    attempt,
                    &[0, 1].map(|at| Goal { pattern: wanted[at], node: halves[at], ..goal }),
                );
            }
            Op::Lane => self.match_lane(attempt, goal, wanted, term),
            Op::Shuffle(lanes) => self.match_shuffle(attempt, wanted, lanes, term),
            _ => self.match_operation(attempt, wanted, term),
        }
        if let (Op::Add | Op::ShiftLeft, false) = (wanted.op, is_root)
            && let Op::Immediate(at) = patterns.graph[wanted[1]].op
            && numbers::accepted(patterns.machine, attempt.code.variables[usize::from(at)].kind, 0, 1)
                == Some(0)
        {
            self.bind(attempt, at.into(), Bound::Number(0), &[Goal { pattern: wanted[0], ..goal }]);
        }
    }

    fn takes_zero(&self, attempt: &Attempt, slot: usize, term: &Term) -> bool {
        let has_zero = |kind| matches!(kind, VariableKind::Register(class) if self.build.machine.registers.class(class).zero.is_some());
        term.op == Op::Constant(0)
            && matches!(attempt.code.candidate, Candidate::Form(_))
            && attempt.pattern.result != Some(slot as u8)
            && attempt.code.variables.get(slot).is_some_and(|variable| has_zero(variable.kind))
    }

    fn match_operation(&mut self, attempt: &mut Attempt<'_, 'p>, wanted: Term, term: Term) {
        let is_alike = wanted.arguments().len() == term.arguments().len()
            && (wanted.op.ignores_lanes() || wanted.shape == term.shape);
        let other = match term.op {
            Op::Select if wanted.op == Op::Select => {
                Some(Term::new(Op::Select, term.shape, &[self.build.graph().not(term[0]), term[2], term[1]]))
            }
            _ => term.commuted(),
        };
        for form in [Some(term), other].into_iter().flatten().filter(|form| is_alike && form.op == wanted.op)
        {
            let mut goals = [Goal::new(Id(0), Id(0)); 3];
            for (at, (&pattern, &node)) in wanted.arguments().iter().zip(form.arguments()).enumerate() {
                goals[at] = Goal {
                    pattern,
                    node,
                    amount_of: (at == 1 && form.op.is_shift()).then_some(form.shape.lane),
                };
            }
            self.pursue(attempt, &goals[..form.arguments().len()]);
        }
    }

    fn match_splat(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal, wanted: Term, term: Term) {
        let lane = wanted.shape.lane;
        let node = match self.build.program.graph.lane_value(goal.node, lane) {
            Some(value) => self.build.graph().constant(value, lane),
            None if term.op == Op::Splat && term.shape == wanted.shape => term[0],
            // A scalar that an instruction repeats may itself hold narrower lanes.
            None if term.op == Op::Splat && term.shape.lane < lane && term.shape.bits >= LEAST_LONG => {
                self.build.make(Op::Splat, Shape { bits: lane, ..term.shape }, term.arguments())
            }
            None => return,
        };
        self.pursue(attempt, &[Goal { pattern: wanted[0], node, ..goal }]);
    }

    fn match_number(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal, wanted: Term) {
        let Some(value) = self.build.program.graph.value(goal.node) else { return };
        match wanted.op {
            Op::Constant(own) if own == value => self.pursue(attempt, &[]),
            Op::Constant(_) => {}
            Op::Immediate(at) => {
                let kind = attempt.code.variables[usize::from(at)].kind;
                if let Some(number) = numbers::accepted(self.build.machine, kind, value, wanted.shape.bits) {
                    self.bind(attempt, at.into(), Bound::Number(number), &[]);
                }
            }
            _ => {
                attempt.equations.push((goal.pattern, value));
                self.pursue(attempt, &[]);
                attempt.equations.pop();
            }
        }
    }

    fn match_extension(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal, narrow: Id, sign: Sign) {
        let bits = self.build.patterns.graph.bits(narrow);
        let holds_amount =
            goal.amount_of.is_some_and(|width| sign == Sign::Unsigned && bits >= width.ilog2());
        if holds_amount || self.build.program.graph.fits(goal.node, sign, bits) {
            let node = self.build.graph().extract(goal.node, 0, bits);
            self.pursue(attempt, &[Goal::new(narrow, node)]);
        }
    }

    /// One number in all lanes is the extension of narrower lanes, if it fits them.
    fn match_extended_splat(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal, wanted: Term, sign: Sign) {
        let narrow = wanted.shape.with_lane(self.build.patterns.graph.bits(wanted[0]) / wanted.shape.count());
        let graph = self.build.graph();
        let number = match graph.lane_value(goal.node, wanted.shape.lane) {
            Some(value) => Some(graph.constant(value, wanted.shape.lane)),
            None => graph.as_op(goal.node, Op::Splat, wanted.shape.lane).map(|splat| splat[0]),
        };
        if let Some(number) =
            number.filter(|&number| narrow.lane >= 8 && graph.fits(number, sign, narrow.lane))
        {
            let lane = graph.extract(number, 0, narrow.lane);
            let node = self.build.make(Op::Splat, narrow, &[lane]);
            self.pursue(attempt, &[Goal::new(wanted[0], node)]);
        }
    }

    fn match_lane(&mut self, attempt: &mut Attempt<'_, 'p>, goal: Goal, wanted: Term, term: Term) {
        let (patterns, bits) = (self.build.patterns, term.shape.bits);
        let (whole, index) = match term.op {
            Op::Extract(low)
                if (low > 0 || self.build.bits(term[0]) >= LEAST_LONG) && low.is_multiple_of(bits) =>
            {
                (term[0], low / bits)
            }
            _ if goal.node == attempt.root => return,
            _ => (goal.node, 0),
        };
        let (own, offered) = (self.build.bits(whole), patterns.graph.bits(wanted[0]));
        if own == offered || (own < offered && offered < LEAST_LONG) {
            let vector = self.build.fit(whole, offered);
            let index = self.build.graph().constant(index.into(), patterns.graph.bits(wanted[1]));
            self.pursue(attempt, &[Goal::new(wanted[0], vector), Goal::new(wanted[1], index)]);
        }
    }

    /// A shuffle of two vectors may take them in either order, or take the same one twice.
    fn match_shuffle(&mut self, attempt: &mut Attempt<'_, 'p>, wanted: Term, offered: Lanes, term: Term) {
        let Op::Shuffle(needed) = term.op else { return };
        if wanted.shape != term.shape {
            return;
        }
        let (count, last) = (term.shape.count() as u8, term.arguments().len() - 1);
        for sources in [[0, last], [last, 0]].into_iter().take(last + 1) {
            let gives = |(&offered, &needed): (&u8, &u8)| {
                let side = sources.get(usize::from(offered / count));
                needed == Lanes::ANY
                    || (side == Some(&usize::from(needed / count)) && offered % count == needed % count)
            };
            if offered.0.iter().zip(&needed.0).all(gives) {
                let goal = |(&pattern, side): (&Id, usize)| Goal::new(pattern, term[side]);
                self.pursue(attempt, &Vec::from_iter(wanted.arguments().iter().zip(sources).map(goal)));
            }
        }
    }

    fn finish(&mut self, attempt: &mut Attempt<'_, 'p>) {
        let Some(bindings) =
            numbers::solve(self.build.patterns, attempt.pattern.code, &attempt.equations, attempt.bindings)
        else {
            return;
        };
        if let Some(cost) = self.price_of_match(attempt, &bindings) {
            offer(attempt.ways, attempt.pattern.place, cost, || {
                Choice::Pattern(attempt.number, Box::new(bindings))
            });
        }
    }

    fn price_of_match(&mut self, attempt: &Attempt<'_, 'p>, bindings: &Bindings) -> Option<Cost> {
        let (machine, code) = (self.build.machine, attempt.code);
        let instructions = instantiate(machine, code, trial_operands(machine, code, bindings))?;
        let mut total = if matches!(code.candidate, Candidate::Rule(_)) {
            cost::of_code(machine, &instructions)
        } else {
            code.cost
        };
        for (slot, bound) in bindings.iter().enumerate() {
            total += match *bound {
                Bound::Number(number) if numbers::is_long(code.variables[slot].kind, number) => {
                    cost::FOR_LONG_IMMEDIATE
                }
                Bound::Node(node, place) => {
                    let copy = self.price_of_copy(attempt, slot, node);
                    self.price_of_argument(node, place, attempt.root)? + copy + cost::FOR_REGISTER
                }
                _ => 0,
            };
        }
        Some(total)
    }

    /// A node is copied into an operand that has more units than it, or that is also the result.
    fn price_of_copy(&mut self, attempt: &Attempt<'_, 'p>, slot: usize, node: Id) -> Cost {
        let is_tied = attempt.pattern.result == Some(slot as u8);
        let kind = attempt.code.variables.get(slot).map(|variable| variable.kind);
        let is_short = matches!(kind, Some(VariableKind::Register(class)) if self.is_short(node, class));
        if is_short || (is_tied && self.outlives(node, attempt.root)) {
            cost::FOR_COPY
        } else {
            cost::FOR_REGISTER * Cost::from(is_tied)
        }
    }
}
