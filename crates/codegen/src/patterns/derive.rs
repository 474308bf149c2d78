//! Makes patterns of what the meanings do.
//!
//! A condition is a test of flags or of a predicate that some branch or select makes. An instruction that writes
//! such a register gives one pattern for each test: the test, with what it writes put in.

use fugato_machine::meaning::{Operator, statements};
use fugato_machine::selection::{Candidate, VariableKind};
use fugato_machine::{ClassId, Machine, Reg};

use super::lift::{Destination, Effect, Lifter};
use super::primitives::bit_of;
use super::{Banks, Code, Key, Pattern, Patterns, Place, Test, cost};
use crate::graph::{Graph, Id, LEAST_LONG, Op, Shape, Sign};

/// Words that only the meanings of vector instructions have, and those that no pattern can.
const VECTOR_WORDS: [&str; 5] = ["lanes(", "dot(", "sum(", "replicate(", "with_lane("];
const USELESS_WORDS: [&str; 2] = ["fence(", "prefetch("];
const BRANCH_WORDS: [&str; 3] = ["jump(", "call(", "return("];

/// No program spells out a larger tree than this, and walking one may take exponential time.
const MOST_NODES: u32 = 64;

struct Lifted {
    code: usize,
    effect: Effect,
    flags: Option<(Reg, ClassId)>,
}

impl<'m> Patterns<'m> {
    /// Leaving out the vector instructions saves most of the time.
    pub fn new(machine: &'m Machine, with_vectors: bool) -> Self {
        let mut patterns = Self::empty(machine, Banks::new(machine));
        let is_unwanted = |text: &str| {
            let vector_words = VECTOR_WORDS.iter().filter(|_| !with_vectors);
            vector_words.chain(&USELESS_WORDS).any(|word| text.contains(word))
        };
        let lift = |candidate| {
            let meaning = machine.meaning_text(candidate, is_unwanted)?;
            if let Candidate::Form(form) = candidate
                && !meaning.starts_with("if ")
                && BRANCH_WORDS.iter().any(|word| meaning.contains(word))
            {
                patterns.branches.push(form);
            }
            patterns.lift(candidate, &meaning)
        };
        let all: Vec<Lifted> = machine.candidates().filter_map(lift).collect();
        all.iter().for_each(|lifted| patterns.note_test(lifted));
        all.iter().for_each(|lifted| patterns.add_all(lifted));
        patterns
    }

    fn lift(&mut self, candidate: Candidate, meaning: &str) -> Option<Lifted> {
        let machine = self.machine;
        let variables = machine.variables(candidate)?;
        let is_usable = |kind: VariableKind| match kind {
            VariableKind::Register(class) => self.banks.is_general(machine, machine.registers.class(class)),
            VariableKind::Immediate(_) => true,
        };
        // A rule's temporaries may be of any class.
        let is_rule = matches!(candidate, Candidate::Rule(_));
        variables.iter().all(|variable| is_rule || is_usable(variable.kind)).then_some(())?;
        let statements = statements(meaning).ok()?;
        let mut lifter = Lifter {
            machine,
            graph: &mut self.graph,
            banks: &self.banks,
            variables: &variables,
            effects: Vec::new(),
            flags: None,
            guard: None,
            count: None,
            locals: Vec::new(),
            steps: 0,
        };
        lifter.block(&statements)?;
        let (&[effect], flags) = (lifter.effects.as_slice(), lifter.flags) else { return None };
        let cost = match candidate {
            Candidate::Form(form) => cost::of_timing(machine, machine.nominal_timing(form)?),
            Candidate::Rule(_) => 0,
        };
        self.codes.push(Code { candidate, variables, cost });
        Some(Lifted { code: self.codes.len() - 1, effect, flags })
    }

    fn note_test(&mut self, lifted: &Lifted) {
        let condition = match lifted.effect {
            Effect::Jump { guard, .. } => guard,
            Effect::Write { value, .. } => self.graph.as_op(value, Op::Select, 0).map(|select| select[0]),
            Effect::Store(_) => None,
        };
        if let Some((_, test)) = condition.and_then(|condition| self.as_test(condition, lifted))
            && !self.tests.contains(&test)
            && self.tests.len() < u8::MAX.into()
        {
            self.tests.push(test);
        }
    }

    /// The test that a bit is, and the operand that it tests, if it depends on one register of flags alone.
    fn as_test(&mut self, bit: Id, lifted: &Lifted) -> Option<(Option<u8>, Test)> {
        (self.graph.bits(bit) == 1).then_some(())?;
        let is_variable = |id: &Id| self.graph[*id].arguments().is_empty() && self.graph.value(*id).is_none();
        let [leaf] = Vec::from_iter(self.graph.reachable(bit).into_iter().filter(is_variable))[..] else {
            return None;
        };
        let Op::Flags(operand) = self.graph[leaf].op else { return None };
        let (fixed, class) = match operand.map(|at| self.codes[lifted.code].variables[usize::from(at)].kind) {
            Some(VariableKind::Register(class)) => (None, class),
            _ => lifted.flags.map(|(reg, class)| (Some(reg), class))?,
        };
        let any = self.graph.leaf(Op::Flags(None), self.graph.bits(leaf));
        let term = rebuild(&mut self.graph, bit, &mut |_, id| (id == leaf).then_some(any));
        Some((operand, Test { fixed, class, term }))
    }

    fn add_all(&mut self, lifted: &Lifted) {
        match lifted.effect {
            Effect::Store(root) => self.add(lifted, root, None),
            Effect::Jump { target, guard: Some(guard) }
                if matches!(self.graph[target].op, Op::Immediate(_)) =>
            {
                let root = self.graph.make(Op::Branch, Shape::BIT, &[guard]);
                self.add(lifted, root, None);
            }
            Effect::Jump { .. } => {}
            Effect::Write { to, class, value, guard } => {
                let file = self.machine.registers.class(class).file;
                match to {
                    Destination::Operand(at) if self.banks.holds_values(file) => {
                        self.add_values(lifted, at, class, value, guard);
                    }
                    _ if guard.is_none() => self.add_conditions(lifted, to, class, value),
                    _ => {}
                }
            }
        }
    }

    fn add_values(&mut self, lifted: &Lifted, operand: u8, class: ClassId, value: Id, guard: Option<Id>) {
        let (registers, bits) = (&self.machine.registers, self.graph.bits(value));
        let file = registers.class(class).file;
        let loads = self.graph.reachable(value).iter().any(|&id| self.graph[id].op == Op::Load);
        let value = match guard {
            // A program does not care what a load gives when its guard is false.
            Some(guard) if !loads => {
                let old = self.graph.leaf(Op::Register(operand), bits);
                self.graph.verbatim(Op::Select, Shape::scalar(bits), &[guard, value, old])
            }
            _ => value,
        };
        let term = self.graph[value];
        let mut roots = vec![value];
        roots.extend(self.graph.as_truncation(value));
        match term.op {
            Op::Extend(_) if !term.shape.is_vector() && self.graph[term[0]].op == Op::Lane => {
                roots.push(term[0])
            }
            // Where no scalar has its home in the vector file, a broadcast may be the only way into it.
            Op::Splat if self.machine.abi.scalar_floats_as_integers && term.shape.lane == self.banks.word => {
                roots.push(term[0])
            }
            // Such a core has no narrow view of its vector registers either.
            Op::Extend(_)
                if self.machine.abi.scalar_floats_as_integers
                    && file != self.banks.integer
                    && !term.shape.is_vector() =>
            {
                roots.push(term[0])
            }
            // A core of 64 bits may extend a sign only to all of them, and yet compute in 32.
            Op::Extend(Sign::Signed)
                if term.shape == Shape::scalar(64)
                    && self.banks.word == 64
                    && self.graph.bits(term[0]) < 32 =>
            {
                roots.push(self.graph.make(term.op, Shape::scalar(32), &[term[0]]));
            }
            Op::Float(operator @ (Operator::FloatToSigned | Operator::FloatToUnsigned)) => {
                let sign = if operator == Operator::FloatToSigned { Sign::Signed } else { Sign::Unsigned };
                roots.push(self.graph.make(Op::FloatTruncate(sign), term.shape, term.arguments()));
            }
            _ => {}
        }
        roots.extend(in_halves(&mut self.graph, value));
        if file == self.banks.integer && bits < self.banks.word && (guard.is_none() || loads) {
            roots.push(self.graph.make(Op::Extend(Sign::Unsigned), Shape::scalar(self.banks.word), &[value]));
        }
        for root in roots {
            self.add(lifted, root, Some(Place::Register(file)));
        }
    }

    fn add_conditions(&mut self, lifted: &Lifted, to: Destination, class: ClassId, value: Id) {
        let fixed = if let Destination::Fixed(reg) = to { Some(reg) } else { None };
        let shape = Shape::scalar(self.graph.bits(value));
        // Flags cannot be kept, so nothing may need two sets of them at once.
        for number in (0..self.tests.len()).filter(|_| lifted.flags.is_none()) {
            let test = self.tests[number];
            if (test.fixed, test.class) != (fixed, class) {
                continue;
            }
            let root = rebuild(&mut self.graph, test.term, &mut |graph, id| match graph[id].op {
                Op::Extract(position) if graph.bits(id) == 1 => Some(bit_of(graph, value, shape, position)),
                Op::Flags(_) => Some(value),
                _ => None,
            });
            self.add(lifted, root, Some(Place::Condition(number as u8)));
        }
    }

    fn add(&mut self, lifted: &Lifted, root: Id, place: Option<Place>) {
        let is_small = spend(&self.graph, root, MOST_NODES).is_some() && !self.shifts_too_much(root);
        let Some(root) = is_small.then(|| self.with_leaves(root, lifted)).flatten() else { return };
        let (result, label) = match lifted.effect {
            Effect::Write { to: Destination::Operand(at), .. } => (Some(at), None),
            Effect::Jump { target, .. } => match self.graph[target].op {
                Op::Immediate(at) => (None, Some(at)),
                _ => return,
            },
            _ => (None, None),
        };
        let number = self.patterns.len();
        self.patterns.push(Pattern { code: lifted.code, root, place, result, label });
        self.is_number.extend((self.is_number.len()..self.graph.len()).map(|_| false));
        for id in self.graph.reachable(root) {
            let term = self.graph[id];
            self.is_number[id.index()] = match term.op {
                Op::Register(_) | Op::Condition { .. } | Op::Load | Op::Store | Op::Branch => false,
                _ => term.arguments().iter().all(|argument| self.is_number[argument.index()]),
            };
        }
        self.index_pattern(number);
    }

    /// A program's shifts of more than two words are split, and plain functions need not be right for them.
    fn shifts_too_much(&self, root: Id) -> bool {
        let mut terms = self.graph.reachable(root).into_iter().map(|id| self.graph[id]);
        terms.any(|term| term.op.is_shift() && term.shape.lane > 2 * self.banks.word)
    }

    /// Puts conditions in place of tests, and narrows each register to the low bits that are read of it.
    fn with_leaves(&mut self, root: Id, lifted: &Lifted) -> Option<Id> {
        let nodes = self.graph.reachable(root);
        let reads_flags = nodes.iter().any(|&id| matches!(self.graph[id].op, Op::Flags(_)));
        let mut leaves = Vec::new();
        for &id in &nodes {
            let term = self.graph[id];
            if reads_flags
                && term.op != Op::Branch
                && let Some((operand, test)) = self.as_test(id, lifted)
                && let Some(number) = self.tests.iter().position(|known| *known == test)
            {
                leaves.push((id, self.graph.leaf(Op::Condition { operand, test: number as u8 }, 1)));
            } else if term.op == Op::Extract(0)
                && matches!(self.graph[term[0]].op, Op::Register(_))
                && nodes.iter().all(|&user| user == id || !self.graph[user].arguments().contains(&term[0]))
            {
                leaves.push((id, self.graph.leaf(self.graph[term[0]].op, term.shape.bits)));
            }
        }
        if leaves.is_empty() {
            return (!reads_flags).then_some(root);
        }
        let root = replace(&mut self.graph, root, &leaves);
        self.graph
            .reachable(root)
            .iter()
            .all(|&id| !matches!(self.graph[id].op, Op::Flags(_)))
            .then_some(root)
    }

    fn index_pattern(&mut self, number: usize) {
        let root = self.patterns[number].root;
        let term = self.graph[root];
        let is_leaf = |id: &Id| matches!(self.graph[*id].op, Op::Register(_) | Op::Condition { .. });
        if is_leaf(&root) {
            return self.transfers.push(number);
        }
        let key =
            if self.is_number[root.index()] { Key::of_constant(term.shape.bits) } else { Key::of(&term) };
        self.by_root.entry(key).or_default().push(number);
        // A core without flags compares floats into a word.
        let compared =
            Some(term).filter(|term| term.op == Op::Extend(Sign::Unsigned)).map(|term| self.graph[term[0]]);
        let compared =
            compared.filter(|inner| matches!(inner.op, Op::Compare(relation) if relation.is_float));
        let (key, term) = compared.map_or((key, term), |inner| (Key::of(&inner), inner));
        if term.arguments().first().is_some_and(is_leaf) {
            let arguments = term.arguments();
            let is_plain =
                arguments.iter().all(is_leaf) && arguments.windows(2).all(|pair| pair[0] != pair[1]);
            let is_simple =
                |id: &Id| is_leaf(id) || self.is_number[id.index()] || self.graph[*id].op == Op::Splat;
            if arguments.iter().all(is_simple) {
                *self.direct.entry((key, self.graph.bits(term[0]))).or_default() |= is_plain;
            }
        }
    }
}

/// An average, for one, computes in lanes that would overfill its register. A program has those in two halves.
fn in_halves(graph: &mut Graph, root: Id) -> Option<Id> {
    fn half(graph: &mut Graph, id: Id, side: u32) -> Id {
        let term = graph[id];
        if !term.shape.is_vector() || !term.op.is_lanewise() {
            return graph.extract(id, side * term.shape.bits / 2, term.shape.bits / 2);
        }
        let arguments = Vec::from_iter(term.arguments().iter().map(|&argument| half(graph, argument, side)));
        graph.make(term.op, term.shape.half(), &arguments)
    }
    let term = graph[root];
    let narrows = term.op == Op::Narrow && term.shape.is_vector() && term.shape.bits < LEAST_LONG;
    let is_wider_register =
        |id: Id| matches!(graph[id].op, Op::Register(_)) && graph.bits(id) > term.shape.bits;
    (narrows
        && spend(graph, root, MOST_NODES).is_some()
        && !graph.reachable(root).into_iter().any(is_wider_register))
    .then_some(())?;
    let [low, high] = [0, 1].map(|side| half(graph, root, side));
    Some(graph.concat(low, high))
}

/// What is left of a budget after one for each node of the term as a tree.
fn spend(graph: &Graph, id: Id, budget: u32) -> Option<u32> {
    graph[id]
        .arguments()
        .iter()
        .try_fold(budget.checked_sub(1)?, |left, &argument| spend(graph, argument, left))
}

/// The term with nodes replaced from the top down, simplified anew.
fn rebuild(graph: &mut Graph, id: Id, change: &mut dyn FnMut(&mut Graph, Id) -> Option<Id>) -> Id {
    change(graph, id).unwrap_or_else(|| {
        let term = graph[id];
        let arguments =
            Vec::from_iter(term.arguments().iter().map(|&argument| rebuild(graph, argument, change)));
        if arguments == term.arguments() { id } else { graph.make(term.op, term.shape, &arguments) }
    })
}

/// The term with nodes replaced from the top down, and nothing else changed.
fn replace(graph: &mut Graph, id: Id, changes: &[(Id, Id)]) -> Id {
    if let Some(&(_, new)) = changes.iter().find(|(old, _)| *old == id) {
        return new;
    }
    let term = graph[id];
    let arguments =
        Vec::from_iter(term.arguments().iter().map(|&argument| replace(graph, argument, changes)));
    graph.verbatim(term.op, term.shape, &arguments)
}
