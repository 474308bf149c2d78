//! Builds a program out of what the core can do.
//!
//! What fits no register is split as it is made, and what needs a helper becomes a call there and then. Other
//! operations keep their canonical form, so that patterns can span them: if none covers one, selection asks for
//! its [`Builder::alternatives`]. Those never call.
//!
//! Invariant: widths are powers of two. A value that is wider than a register is a constant, or is put
//! together by `Concat` and `Pad`. Only the table of a `Lookup` may be three registers.

mod alternatives;
mod calls;
mod conditions;
mod divide;
mod dot;
mod double;
mod float;
mod integer;
mod long;
mod memory;
mod routes;
mod shuffle;
mod vector;
mod wide;

use fugato_ir::Position;
use fugato_machine::{FileId, Machine, Reg};
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Id, LEAST_LONG, Op, Relation, Shape, Sign, Term};
use crate::patterns::{Banks, Patterns};
use crate::program::{Block, Frame, Input, Program, Step, Symbol};
pub use dot::dot_products;
pub use memory::Transfer;

/// The widths that a core computes in.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    pub least_integer: u32,
    pub integer: u32,
    /// The widest that has bitwise operations, whether or not it has any others. Long registers do not count.
    pub vector: u32,
    pub vector_file: FileId,
    /// The width of a long register, if the core has any.
    pub long: Option<u32>,
}

impl Widths {
    pub fn new(patterns: &Patterns) -> Self {
        let Banks { integer: file, float, word } = patterns.banks;
        let powers = || (3..=12).map(|power| 1 << power);
        let does = |op: Op, bits: u32| patterns.does(op, Shape::scalar(bits), bits);
        let adds = |&bits: &u32| {
            does(Op::Add, bits) && patterns.banks.class_for(patterns.machine, file, bits).is_some()
        };
        let integer = powers().rfind(adds).unwrap_or(word);
        let vector =
            powers().rfind(|&bits| bits < LEAST_LONG && does(Op::And, bits)).unwrap_or(word).max(integer);
        let vector_file = if vector > integer { float } else { file };
        let long = Some(patterns.machine.registers.file(float).bits)
            .filter(|&bits| bits >= LEAST_LONG && patterns.does(Op::Add, Shape { lane: 32, bits }, bits));
        Self { least_integer: powers().find(adds).unwrap_or(word), integer, vector, vector_file, long }
    }
}

pub struct Builder<'p> {
    pub patterns: &'p Patterns<'p>,
    pub machine: &'p Machine,
    pub widths: Widths,
    pub program: Program,
    /// Where steps go.
    pub block: usize,
    pub position: Position,
    /// While it is set, loads and stores happen only if it holds.
    pub guard: Option<Id>,
    /// How many calls have been made.
    pub calls: usize,
    /// Set by the first call to a helper that the platform lacks.
    pub refusal: Option<crate::Error>,
    symbols: FxHashMap<String, Id>,
    frame_base: Option<Id>,
}

impl<'p> Builder<'p> {
    pub fn new(patterns: &'p Patterns<'p>, frame: Frame) -> Self {
        let (mut program, word) =
            (Program { blocks: vec![Block::default()], frame, ..Program::default() }, patterns.banks.word);
        let widths = Widths::new(patterns);
        program.graph.long = widths.long;
        program.graph.keeps_clamps = widths.vector_file != patterns.banks.integer
            || !patterns.does(Op::AddSaturating(Sign::Signed), Shape::scalar(word), word);
        Self {
            patterns,
            machine: patterns.machine,
            widths,
            program,
            block: 0,
            position: Position::default(),
            guard: None,
            calls: 0,
            refusal: None,
            symbols: FxHashMap::default(),
            frame_base: None,
        }
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.program.graph
    }

    pub fn bits(&self, id: Id) -> u32 {
        self.program.graph.bits(id)
    }

    pub fn pointer(&self) -> Shape {
        Shape::scalar(self.machine.memory.address_bits)
    }

    pub fn step(&mut self, step: Step) {
        self.program.blocks[self.block].steps.push((step, self.position));
    }

    pub fn input(&mut self, file: FileId, bits: u32, fixed: Option<Reg>) -> Id {
        self.program.inputs.push(Input { file, fixed });
        let number = self.program.inputs.len() as u32 - 1;
        self.graph().leaf(Op::Input(number), bits)
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Id {
        let bits = self.pointer().bits;
        *self.symbols.entry(symbol.name.clone()).or_insert_with(|| {
            self.program.symbols.push(symbol);
            self.program.graph.leaf(Op::Symbol(self.program.symbols.len() as u32 - 1), bits)
        })
    }

    pub fn make(&mut self, op: Op, shape: Shape, arguments: &[Id]) -> Id {
        let term = Term::new(op, shape, arguments);
        if op.only_moves_bits() {
            return self.graph().make(op, Shape::scalar(shape.bits), arguments);
        }
        if let Some(long) = self.long_width_for(&term) {
            return self.make_long(term, long);
        }
        if let Some(id) = self.in_double_lanes(term) {
            return id;
        }
        if self.is_wide(&term) {
            return if shape.is_vector() { self.split_vector(term) } else { self.split_integer(term) };
        }
        let id = self.graph().make(op, shape, arguments);
        let term = self.program.graph[id];
        if arguments.contains(&id) || self.may_wait(&term) { id } else { self.expand(term).unwrap_or(id) }
    }

    /// The most bits among its result and its arguments.
    fn widest_of(&self, term: &Term) -> u32 {
        term.arguments().iter().map(|&id| self.bits(id)).fold(term.shape.bits, u32::max)
    }

    /// The width that it computes in, which for a comparison is that of its arguments.
    fn working_bits(&self, term: &Term) -> u32 {
        if matches!(term.op, Op::Compare(_)) { self.bits(term[0]) } else { term.shape.bits }
    }

    fn is_wide(&self, term: &Term) -> bool {
        let widest = self.widest_of(term);
        match term.shape.is_vector() {
            true => widest > self.widths.vector,
            false => widest > self.widths.integer && term.op.is_lanewise() && !term.op.is_float(),
        }
    }

    /// Whether it is right to leave the term to selection.
    fn may_wait(&self, term: &Term) -> bool {
        let Some(&first) = term.arguments().first().filter(|_| !term.op.only_moves_bits()) else {
            return true;
        };
        let (op, shape, from) = (term.op, term.shape, self.bits(first));
        let float_equality = Relation::float(Relation::EQUAL);
        match op {
            Op::Compare(relation) if relation.is_float => {
                self.patterns.does(Op::Compare(float_equality), shape, from)
            }
            Op::Mask(relation) if relation.is_float => {
                self.patterns.does(Op::Mask(float_equality), shape, from)
            }
            Op::Divide(_) if self.program.graph.lane_value(term[1], shape.lane).is_some() => false,
            Op::Multiply if self.may_widen_product(term) => true,
            // It may be part of a saturating instruction.
            Op::Minimum(Sign::Signed) | Op::Maximum(Sign::Signed) if self.is_vector_bound(term) => true,
            _ if op.may_call() => self.patterns.does(op, shape, from) && !self.is_narrow(term),
            _ if shape.is_vector() => self.patterns.may_do(op, shape, from),
            _ => !self.is_narrow(term),
        }
    }

    fn is_vector_bound(&self, term: &Term) -> bool {
        term.shape.is_vector()
            && self.program.graph.lane_value(term[1], term.shape.lane).is_some()
            && self.patterns.does(Op::Add, term.shape, term.shape.bits)
    }

    /// Whether it is scalar integer arithmetic in fewer bits than the core computes in.
    fn is_narrow(&self, term: &Term) -> bool {
        let bits = self.working_bits(term);
        let is_arithmetic = term.op.is_lanewise() && !term.op.is_float() && !matches!(term.op, Op::Extend(_));
        is_arithmetic && !term.shape.is_vector() && (2..self.widths.least_integer).contains(&bits)
    }

    /// The same value by other operations, each nearer to what any core has.
    fn expand(&mut self, term: Term) -> Option<Id> {
        match term.op {
            _ if self.long_width_for(&term).is_some() => self.expand_long(term),
            _ if term.shape.is_vector() => self.expand_vector(term),
            op if op.is_float() => self.expand_float(term),
            _ if self.is_narrow(&term) => Some(self.promote(term)),
            _ => self.expand_integer(term),
        }
    }

    pub fn number(&mut self, value: i128, shape: Shape) -> Id {
        let lane = self.graph().constant(value as u128, shape.lane);
        self.make(Op::Splat, shape, &[lane])
    }

    /// An operation whose second argument is a constant.
    pub fn with_number(&mut self, op: Op, shape: Shape, value: Id, number: i128) -> Id {
        let number = self.number(number, shape);
        self.make(op, shape, &[value, number])
    }

    pub fn negate(&mut self, shape: Shape, value: Id) -> Id {
        let zero = self.number(0, shape);
        self.make(Op::Subtract, shape, &[zero, value])
    }

    /// One bit for a scalar, and a mask for a vector.
    pub fn compare(&mut self, relation: Relation, shape: Shape, a: Id, b: Id) -> Id {
        match shape.is_vector() {
            true => self.make(Op::Mask(relation), shape, &[a, b]),
            false => self.make(Op::Compare(relation), Shape::BIT, &[a, b]),
        }
    }

    pub fn compare_with(&mut self, relation: Relation, shape: Shape, value: Id, number: i128) -> Id {
        let number = self.number(number, shape);
        self.compare(relation, shape, value, number)
    }

    /// A select by a bit or by a mask, which is never turned into a minimum or the like.
    pub fn choose(&mut self, condition: Id, shape: Shape, yes: Id, no: Id) -> Id {
        let term = Term::new(Op::Select, shape, &[condition, yes, no]);
        if self.bits(condition) == shape.bits {
            let inverse = self.make(Op::Not, shape, &[condition]);
            let parts =
                [self.make(Op::And, shape, &[yes, condition]), self.make(Op::And, shape, &[no, inverse])];
            self.make(Op::Or, shape, &parts)
        } else if self.is_wide(&term) || self.program.graph.value(condition).is_some() {
            self.make(Op::Select, shape, term.arguments())
        } else {
            self.graph().verbatim(Op::Select, shape, term.arguments())
        }
    }

    /// Each lane extended or cut.
    pub fn resize(&mut self, value: Id, sign: Sign, shape: Shape) -> Id {
        match self.bits(value).cmp(&shape.bits) {
            std::cmp::Ordering::Less => self.make(Op::Extend(sign), shape, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if shape.is_vector() => self.make(Op::Narrow, shape, &[value]),
            std::cmp::Ordering::Greater => self.graph().extract(value, 0, shape.bits),
        }
    }

    /// The low bits of the value, or the value with any bits above it.
    pub fn fit(&mut self, value: Id, bits: u32) -> Id {
        let op = if self.bits(value) < bits { Op::Pad } else { Op::Extract(0) };
        self.make(op, Shape::scalar(bits), &[value])
    }

    pub fn halves(&mut self, value: Id) -> [Id; 2] {
        let half = self.bits(value) / 2;
        [0, half].map(|low| self.graph().extract(value, low, half))
    }

    /// The value in parts of at most so many bits, lowest first.
    pub fn split(&mut self, value: Id, most_bits: u32) -> Vec<Id> {
        let bits = self.bits(value).min(most_bits);
        (0..self.bits(value) / bits).map(|index| self.lane(value, bits, index)).collect()
    }

    /// Parts of one width, lowest first, and anything in place of those that are missing to a power of two.
    pub fn join(&mut self, parts: &[Id]) -> Id {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len().next_power_of_two() / 2);
        let (low, high) = (self.join(low), self.join(high));
        let high = self.fit(high, self.bits(low));
        self.graph().concat(low, high)
    }

    /// The lowest bit, as a condition.
    pub fn low_bit(&mut self, value: Id) -> Id {
        let shape = Shape::scalar(self.widths.least_integer);
        let word = self.fit(value, shape.bits);
        let bit = self.with_number(Op::And, shape, word, 1);
        self.compare_with(Relation::NE, shape, bit, 0)
    }
}
