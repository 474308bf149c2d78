//! Builds a function from an ordinary control-flow graph with mutable variables.
//!
//! A front end fills basic blocks through a [`Flow`], and [`Flow::finish`] turns them into structured
//! SSA in four steps, none of which recurses over the graph:
//!
//! 1. `loops` finds the loops and gives each one entry, one latch and exits of its own. A cycle with
//!    several entries gets a dispatch variable.
//! 2. `ssa` replaces variables by values and block parameters.
//! 3. `placement` decides where each block goes, and `escape` passes values out of loops.
//! 4. `emit` writes the regions, after Ramsey, "Beyond Relooper" (ICFP 2022).
//!
//! A natural loop becomes a `Loop` that ends in a `Yield`, with each exit an `If` that holds just a
//! `Break`. Branches that meet again become an `If` with results.

mod dominators;
mod emit;
mod escape;
mod loops;
mod placement;
mod ssa;
mod switch;

use std::fmt;
use std::ops::{Deref, DerefMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

pub use switch::Case;

use crate::{
    Builder, Definition, Function, LoopHints, MAX_NESTING, OpKind, Position, Region, Type, Value, ValueData,
};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

/// Where the function starts. Nothing jumps to it.
const ROOT: Block = Block(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowError {
    /// Regions would nest deeper than [`MAX_NESTING`].
    TooDeep(Position),
    /// A value is used here, though some path arrives without passing its definition.
    NotDominated(Position),
}

impl FlowError {
    pub fn position(self) -> Position {
        let (Self::TooDeep(position) | Self::NotDominated(position)) = self;
        position
    }
}

impl fmt::Display for FlowError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooDeep(_) => write!(formatter, "control flow nests more than {MAX_NESTING} levels deep"),
            Self::NotDominated(_) => {
                formatter.write_str("a value used here is not defined on every path to this place")
            }
        }
    }
}

impl std::error::Error for FlowError {}

/// How control leaves a block.
enum Exit {
    Jump(Block),
    /// The two targets differ.
    Branch(Value, [Block; 2]),
    /// `Return`, `Unreachable` or `Trap`.
    Stop(OpKind, Vec<Value>),
}

impl Exit {
    fn targets(&self) -> &[Block] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Stop(..) => &[],
        }
    }

    fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Stop(..) => &mut [],
        }
    }

    fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump(_) => &mut [],
            Self::Branch(condition, _) => std::slice::from_mut(condition),
            Self::Stop(_, values) => values,
        }
    }
}

struct BlockData {
    /// Holds the block's operations until they are placed.
    region: Region,
    exit: Exit,
    /// That of the exit.
    position: Position,
    uses_variables: bool,
    /// For the loop that this block may turn out to start.
    description: Option<(LoopHints, Position)>,
    parameters: Vec<Phi>,
}

/// A block's parameter, with one argument for each predecessor.
struct Phi {
    value: Value,
    arguments: Vec<Value>,
}

struct VariableData {
    ty: Type,
    assigned_in: Vec<Block>,
}

/// A [`Builder`] whose operations go to basic blocks.
///
/// A value may be used wherever its definition dominates, and a constant or the address of a slot or
/// symbol anywhere. Structured operations may be built inside a block, but nothing in their regions may
/// set a variable or end the block. After a block is ended, operations go to one that nothing reaches
/// until [`Self::switch_to`] is called. A block that is never ended is taken to be unreachable.
pub struct Flow<'a> {
    builder: Builder<'a>,
    body: Region,
    blocks: PrimaryMap<Block, BlockData>,
    current: Block,
    variables: PrimaryMap<Variable, VariableData>,
    /// The last value that a block gave to a variable or read from it.
    latest: FxHashMap<(Block, Variable), Value>,
    /// Values that stand for what a variable holds when a block starts.
    reads: FxHashMap<Value, (Block, Variable)>,
}

impl<'a> Deref for Flow<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> DerefMut for Flow<'a> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl<'a> Flow<'a> {
    /// Gives `function` an empty body, and starts its first block.
    pub fn new(function: &'a mut Function) -> Self {
        let builder = Builder::new(function);
        let mut flow = Self {
            body: builder.region,
            builder,
            blocks: PrimaryMap::new(),
            current: ROOT,
            variables: PrimaryMap::new(),
            latest: FxHashMap::default(),
            reads: FxHashMap::default(),
        };
        let (root, first) = (flow.create_block(), flow.create_block());
        flow.switch_to(root);
        flow.continue_in(first);
        flow
    }

    /// The function's parameters.
    pub fn arguments(&self) -> Vec<Value> {
        self.function[self.body].parameters.clone()
    }

    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            region: self.builder.function.create_region(&[]),
            exit: Exit::Stop(OpKind::Unreachable, Vec::new()),
            position: self.builder.position,
            uses_variables: false,
            description: None,
            parameters: Vec::new(),
        })
    }

    pub fn current_block(&self) -> Block {
        self.current
    }

    /// Appends to `block` from now on. If it was ended already, operations go before its exit.
    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
        self.builder.region = self.blocks[block].region;
    }

    /// Jumps to `block` and appends to it from now on.
    pub fn continue_in(&mut self, block: Block) {
        self.set_exit(Exit::Jump(block));
        self.switch_to(block);
    }

    /// Runs `fill` with operations going to the start of the function, where they dominate everything.
    pub fn at_entry<T>(&mut self, fill: impl FnOnce(&mut Builder<'a>) -> T) -> T {
        let region = std::mem::replace(&mut self.builder.region, self.blocks[ROOT].region);
        let result = fill(&mut self.builder);
        self.builder.region = region;
        result
    }

    /// If `header` turns out to start a natural loop, that loop gets `hints` and the current position.
    pub fn describe_loop(&mut self, header: Block, hints: LoopHints) {
        self.blocks[header].description = Some((hints, self.position));
    }

    /// A variable that is undefined until it is set.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, assigned_in: Vec::new() })
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        debug_assert_eq!(self.variables[variable].ty, self.ty(value), "a variable keeps its type");
        self.latest.insert((self.current, variable), value);
        self.blocks[self.current].uses_variables = true;
        let assigned_in = &mut self.variables[variable].assigned_in;
        if assigned_in.last() != Some(&self.current) {
            assigned_in.push(self.current);
        }
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        let place = (self.current, variable);
        if let Some(&value) = self.latest.get(&place) {
            return value;
        }
        let value = self.loose_value(self.current, self.variables[variable].ty);
        self.latest.insert(place, value);
        self.reads.insert(value, place);
        self.blocks[self.current].uses_variables = true;
        value
    }

    pub fn jump(&mut self, target: Block) {
        self.end_block(Exit::Jump(target));
    }

    /// `condition` is an `i1`.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        match self.function.constant(condition) {
            Some(0) => self.jump(if_false),
            None if if_true != if_false => self.end_block(Exit::Branch(condition, [if_true, if_false])),
            _ => self.jump(if_true),
        }
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.end_block(Exit::Stop(OpKind::Return, values.to_vec()));
    }

    pub fn unreachable(&mut self) {
        self.end_block(Exit::Stop(OpKind::Unreachable, Vec::new()));
    }

    pub fn trap(&mut self) {
        self.end_block(Exit::Stop(OpKind::Trap, Vec::new()));
    }

    /// Writes the function's body. After an error the function is of no use.
    pub fn finish(mut self) -> Result<(), FlowError> {
        let forest = loops::normalize(&mut self)?;
        let tree = dominators::Dominators::new(&self);
        ssa::construct(&mut self, &tree);
        let placement = placement::Placement::new(&forest, &tree);
        let hoisted = escape::close_loops(&mut self, &tree, &placement)?;
        emit::write_body(&mut self, &tree, &placement, &hoisted)?;
        match self.function.nesting() {
            0..=MAX_NESTING => Ok(()),
            _ => Err(FlowError::TooDeep(self.function.position)),
        }
    }

    fn set_exit(&mut self, exit: Exit) {
        let data = &mut self.blocks[self.current];
        (data.exit, data.position) = (exit, self.builder.position);
    }

    fn end_block(&mut self, exit: Exit) {
        self.set_exit(exit);
        let unreached = self.create_block();
        self.switch_to(unreached);
    }

    fn successors(&self, block: Block) -> &[Block] {
        self.blocks[block].exit.targets()
    }

    /// A value of `block` that no operation or region lists yet.
    fn loose_value(&mut self, block: Block, ty: Type) -> Value {
        let definition = Definition::Parameter(self.blocks[block].region);
        self.function.values.push(ValueData { ty, definition })
    }

    /// Replaces each value that the operations and the exit of `block` use.
    fn rewrite_uses<E>(
        &mut self,
        block: Block,
        mut replace: impl FnMut(&mut Self, Value, Position) -> Result<Value, E>,
    ) -> Result<(), E> {
        for op in self.function.ops_within(self.blocks[block].region) {
            for index in 0..self.function[op].operands.len() {
                let (value, position) = (self.function[op].operands[index], self.function[op].position);
                self.function[op].operands[index] = replace(self, value, position)?;
            }
        }
        for index in 0..self.blocks[block].exit.operands_mut().len() {
            let (value, position) =
                (self.blocks[block].exit.operands_mut()[index], self.blocks[block].position);
            self.blocks[block].exit.operands_mut()[index] = replace(self, value, position)?;
        }
        Ok(())
    }
}
