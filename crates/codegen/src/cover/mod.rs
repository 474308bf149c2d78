//! Chooses the cheapest code for each value and place, by dynamic programming from the leaves up.
//!
//! This is tree-pattern matching (Aho, Ganapathi and Tjiang, 1989) on a graph. A value that has several users,
//! or that is computed outside the user's loop, is there anyway and costs its user next to nothing. A pattern
//! may still swallow such a value, if repeating its work is free.

mod matcher;
mod numbers;
mod updates;
mod usage;

use fugato_machine::selection::{Candidate, Variable, VariableKind};
use fugato_machine::{Binding, ClassId, FileId, Instruction, Machine, Operand, Reg};

use crate::flow::Flow;
use crate::graph::{Id, Op, Shape, Term};
use crate::legal::Builder;
use crate::patterns::cost::{self, Cost};
use crate::patterns::{Code, Key, Place};
pub use matcher::{Bindings, Bound};
pub use numbers::Solutions;
use usage::{NodeUsage, Usage};

/// What is computed before a loop costs the loop this much less.
const HOISTING_DISCOUNT: Cost = 16;
/// The copies into a tuple, which allocation usually removes.
const FOR_JOINING: Cost = 4;
/// A node that fails while one that it needs is being labelled is tried again, but only so often: without a bound,
/// nested cycles of alternatives would take exponential time. [`Cover::choice_afresh`] undoes a verdict that came too soon.
const MOST_RETRIES: u8 = 3;

/// Costs are cut off here. Along a chain of expansions that each use a value twice, they would double forever.
const HORIZON: Cost = 1 << 48;

#[derive(Clone, Debug)]
pub enum Choice {
    Pattern(usize, Box<Bindings>),
    /// The recipe of that name, with this for its one variable.
    Recipe(String, Binding<'static>),
    /// The node's register is that of another, from so many units up.
    Within(Id, u32),
    /// The node's arguments are copied to the low and the high units of a tuple.
    Join,
    Input,
    Undefined,
}

#[derive(Clone, Debug)]
struct Way {
    place: Option<Place>,
    cost: Cost,
    choice: Choice,
}

#[derive(Clone, Debug)]
enum Label {
    /// With how many tries have failed.
    Unknown(u8),
    InProgress,
    Done(Vec<Way>),
}

pub struct Cover<'p> {
    pub build: Builder<'p>,
    usage: Usage,
    labels: Vec<Label>,
    /// How often a node was asked for while it was being labelled.
    cycles: usize,
}

impl<'p> Cover<'p> {
    pub fn new(build: Builder<'p>, flow: &Flow) -> Self {
        let usage = Usage::new(&build.program, flow);
        let mut cover = Self { build, usage, labels: Vec::new(), cycles: 0 };
        // In order, so that no chain of values becomes a chain of calls.
        for id in (0..cover.build.program.graph.len() as u32).map(Id) {
            if cover.usage(id).users > 0 {
                cover.label(id);
            }
        }
        cover.merge_updates();
        cover
    }

    pub fn usage(&mut self, id: Id) -> NodeUsage {
        self.usage.of(&self.build.program, id)
    }

    /// The best code that leaves the node in that place. A store or a branch has none.
    pub fn choice(&mut self, id: Id, place: Option<Place>) -> Option<(Cost, Choice)> {
        self.label(id).iter().find(|way| way.place == place).map(|way| (way.cost, way.choice.clone()))
    }

    /// [`Self::choice`], after forgetting all failures: some were only due to the order in which nodes were asked for.
    pub fn choice_afresh(&mut self, id: Id, place: Option<Place>) -> Option<(Cost, Choice)> {
        for label in &mut self.labels {
            if !matches!(label, Label::Done(ways) if !ways.is_empty()) {
                *label = Label::Unknown(0);
            }
        }
        self.choice(id, place)
    }

    /// Names the operation that is at fault when a node has no code.
    pub fn blame(&mut self, id: Id) -> String {
        let term = self.build.program.graph[id];
        let is_in_register = |bits: u32| {
            bits > 1 && bits <= self.build.widths.long.map_or(self.build.widths.vector, |long| 2 * long)
        };
        let is_candidate =
            |&id: &Id| is_in_register(self.build.bits(id)) && self.build.program.graph[id].op != Op::Load;
        let candidates = Vec::from_iter(term.arguments().iter().copied().filter(is_candidate));
        match candidates.into_iter().find(|&argument| self.label(argument).is_empty()) {
            Some(argument) => self.blame(argument),
            None => format!("{:?} on {} x {} bits", term.op, term.shape.count(), term.shape.lane),
        }
    }

    fn label(&mut self, id: Id) -> &[Way] {
        self.labels.resize(self.labels.len().max(id.index() + 1), Label::Unknown(0));
        match self.labels[id.index()] {
            Label::InProgress => self.cycles += 1,
            Label::Done(_) => {}
            Label::Unknown(failures) => {
                self.labels[id.index()] = Label::InProgress;
                let cycles = self.cycles;
                let ways = self.find_ways(id);
                // It may have failed only because a node that it needs was asking.
                let is_final = !ways.is_empty() || cycles == self.cycles || failures == MOST_RETRIES;
                self.labels[id.index()] =
                    if is_final { Label::Done(ways) } else { Label::Unknown(failures + 1) };
            }
        }
        if let Label::Done(ways) = &self.labels[id.index()] { ways } else { &[] }
    }

    fn find_ways(&mut self, id: Id) -> Vec<Way> {
        let (patterns, term, mut ways) = (self.build.patterns, self.build.program.graph[id], Vec::new());
        for key in self.keys(&term) {
            for &pattern in patterns.with_root(key) {
                self.try_pattern(pattern, id, &mut ways);
            }
        }
        self.add_plumbing(id, &mut ways);
        let is_covered = ways.iter().any(|way| self.is_native_place(&term, way.place));
        for other in self.build.alternatives(id, is_covered) {
            let is_shared = self.usage(other).users > 1;
            let places = Vec::from_iter(self.label(other).iter().map(|way| way.place));
            for place in places {
                if let Some(cost) = self.price(other, place, id, is_shared) {
                    offer(&mut ways, place, cost, || Choice::Within(other, 0));
                }
            }
        }
        self.add_transfers(id, &mut ways);
        ways
    }

    /// A scalar that only the float registers can compute may be cheaper by other means.
    fn is_native_place(&self, term: &Term, place: Option<Place>) -> bool {
        let banks = self.build.patterns.banks;
        let is_integer =
            !term.shape.is_vector() && term.shape.bits <= self.build.widths.integer && !term.op.may_call();
        !(is_integer && banks.float != banks.integer && place == Some(Place::Register(banks.float)))
    }

    fn keys(&self, term: &Term) -> Vec<Key> {
        let bits = term.shape.bits;
        let mut keys = vec![Key::of(term)];
        match term.op {
            Op::Extract(_) => keys.push(Key::new(Op::Lane, term.shape)),
            Op::Constant(_) if bits > self.build.widths.integer => {
                keys.extend([8, 16, 32, 64].map(|lane| Key::new(Op::Splat, Shape { lane, bits })));
            }
            _ => {}
        }
        keys
    }

    /// What a user pays for having the node in that place.
    fn price(&mut self, id: Id, place: Option<Place>, user: Id, is_there_anyway: bool) -> Option<Cost> {
        let ways = self.label(id);
        let (cost, least) =
            (ways.iter().find(|way| way.place == place)?.cost, ways.iter().map(|way| way.cost).min()?);
        let (own, user) = (self.usage(id), self.usage(user));
        let cost = cost - least.saturating_sub(HORIZON);
        let least = least.min(HORIZON);
        // Flags are set again for each user.
        let is_flags = place.is_some_and(|place| self.build.patterns.flags_of(place).is_some());
        Some(if is_flags {
            cost
        } else if own.depth < user.depth {
            (if is_there_anyway { cost - least } else { cost }) / HOISTING_DISCOUNT
        } else if is_there_anyway && own.latest.is_some() {
            cost - least
        } else {
            cost
        })
    }

    fn price_of_argument(&mut self, id: Id, place: Place, user: Id) -> Option<Cost> {
        let is_shared = self.usage(id).users > 1;
        // All the users of a splat or of extended lanes may be able to take the source instead, so such a node is
        // never quite there anyway.
        let term = self.build.program.graph[id];
        let is_avoidable = term.shape.is_vector() && matches!(term.op, Op::Splat | Op::Extend(_));
        Some(self.price(id, Some(place), user, is_shared)? + cost::FOR_REGISTER * Cost::from(is_avoidable))
    }

    /// Whether an instruction that overwrites the node must first copy it.
    fn outlives(&mut self, id: Id, user: Id) -> bool {
        let (own, user) = (self.usage(id), self.usage(user));
        own.users > 1 || own.depth < user.depth
    }

    /// Whether the node fills fewer units than an operand of that class, and so must be copied into one.
    pub fn is_short(&self, id: Id, class: ClassId) -> bool {
        let class = self.build.machine.registers.class(class);
        self.build.bits(id) <= class.bits * (class.tuple - 1)
    }

    /// The ways that need no pattern.
    fn add_plumbing(&mut self, id: Id, ways: &mut Vec<Way>) {
        let (machine, banks, term) =
            (self.build.machine, self.build.patterns.banks, self.build.program.graph[id]);
        for file in
            [banks.integer, banks.float].into_iter().take(if banks.integer == banks.float { 1 } else { 2 })
        {
            let widest = self.build.widest(file) * if self.build.is_long_file(file) { 2 } else { 1 };
            let is_table =
                term.op == Op::Concat && file == banks.float && self.build.has_table_of(term.shape.bits);
            if (term.shape.bits > widest && !is_table) || term.shape.bits == 1 {
                continue;
            }
            let (place, unit) = (Place::Register(file), machine.registers.file(file).bits);
            let found = match term.op {
                Op::Undefined => Some((0, Choice::Undefined)),
                Op::Input(number) if self.build.program.inputs[number as usize].file == file => {
                    Some((0, Choice::Input))
                }
                Op::Extract(low) if low.is_multiple_of(unit) => self
                    .price_of_argument(term[0], place, id)
                    .map(|cost| (cost, Choice::Within(term[0], low / unit))),
                Op::Pad if term.shape.bits <= unit => {
                    self.price_of_argument(term[0], place, id).map(|cost| (cost, Choice::Within(term[0], 0)))
                }
                Op::Pad | Op::Concat if term.shape.bits > unit => {
                    self.price_of_joining(id, place).map(|cost| (cost, Choice::Join))
                }
                Op::Symbol(_) | Op::Constant(_)
                    if file == banks.integer && ways.iter().all(|way| way.place != Some(place)) =>
                {
                    self.by_recipe(&term, file)
                }
                _ => None,
            };
            if let Some((cost, choice)) = found {
                offer(ways, Some(place), cost, || choice);
            }
        }
    }

    fn price_of_joining(&mut self, id: Id, place: Place) -> Option<Cost> {
        let term = self.build.program.graph[id];
        let part = |&part: &Id| {
            let copy = if self.outlives(part, id) { cost::FOR_COPY } else { 0 };
            Some(self.price_of_argument(part, place, id)? + copy + FOR_JOINING)
        };
        term.arguments().iter().map(part).sum()
    }

    fn by_recipe(&self, term: &Term, file: FileId) -> Option<(Cost, Choice)> {
        let (machine, constant) = (self.build.machine, format!("constant{}", term.shape.bits));
        let candidates = match term.op {
            Op::Constant(value) => {
                let value = fugato_machine::meaning::sign_extend(value, term.shape.bits) as i64;
                vec![(constant, ("value", Operand::Imm(value)))]
            }
            Op::Symbol(number) => {
                let symbol = &self.build.program.symbols[number as usize];
                let recipes = [("local_address", "symbol"), (constant.as_str(), "value")];
                let global = (!symbol.is_local).then_some(("global_address", "symbol"));
                Vec::from_iter(
                    global
                        .into_iter()
                        .chain(recipes)
                        .map(|(name, variable)| (name.to_owned(), (variable, Operand::label(&symbol.name)))),
                )
            }
            _ => Vec::new(),
        };
        candidates.into_iter().find_map(|(name, binding)| {
            let bindings = [("d", Operand::Reg(Reg::new_virtual(file, 0))), binding.clone()];
            let code = machine.recipe(&name, &bindings, &mut |class| Reg::new_virtual(class.file, 0))?;
            Some((cost::of_code(machine, &code), Choice::Recipe(name, binding)))
        })
    }

    fn add_transfers(&mut self, id: Id, ways: &mut Vec<Way>) {
        let (patterns, bits) = (self.build.patterns, self.build.bits(id));
        for &number in &patterns.transfers {
            let pattern = &patterns.patterns[number];
            let (leaf, code) = (patterns.graph[pattern.root], &patterns.codes[pattern.code]);
            let Some((slot, from)) = matcher::place_of_leaf(patterns, code, leaf.op) else { continue };
            let fits = leaf.shape.bits >= bits && (leaf.shape.bits == 1) == (bits == 1);
            let Some(source) = ways
                .iter()
                .find(|way| way.place == Some(from))
                .filter(|_| fits && pattern.place != Some(from))
            else {
                continue;
            };
            if matches!(code.candidate, Candidate::Form(_)) && code.variables.len() <= 2 {
                let mut bindings = matcher::UNBOUND;
                bindings[slot] = Bound::Node(id, from);
                let cost = source.cost + code.cost + cost::FOR_REGISTER;
                offer(ways, pattern.place, cost, || Choice::Pattern(number, Box::new(bindings)));
            }
        }
    }
}

fn offer(ways: &mut Vec<Way>, place: Option<Place>, cost: Cost, choice: impl FnOnce() -> Choice) {
    match ways.iter_mut().find(|way| way.place == place) {
        Some(way) if way.cost <= cost => {}
        Some(way) => (way.cost, way.choice) = (cost, choice()),
        None => ways.push(Way { place, cost, choice: choice() }),
    }
}

/// The instructions of a form or a rule, given an operand for each of its variables.
pub fn instantiate(machine: &Machine, code: &Code, operands: Vec<Operand>) -> Option<Vec<Instruction>> {
    match code.candidate {
        Candidate::Form(form) => {
            machine.allows_together(form, &operands).then(|| vec![Instruction { form, operands }])
        }
        Candidate::Rule(rule) => {
            let names = code.variables.iter().map(|variable| variable.name.as_str());
            machine.rule_code(rule, &Vec::from_iter(names.zip(operands)))
        }
    }
}

/// Operands that are good enough to try the code and to price it.
fn trial_operands(machine: &Machine, code: &Code, bindings: &Bindings) -> Vec<Operand> {
    let operand = |(variable, bound): (&Variable, &Bound)| match (variable.kind, bound) {
        (VariableKind::Register(class), _) => {
            Operand::Reg(Reg::new_virtual(machine.registers.class(class).file, 0))
        }
        (_, &Bound::Number(number)) => Operand::Imm(number),
        _ => Operand::Imm(0),
    };
    code.variables.iter().zip(bindings).map(operand).collect()
}
