//! From a covered program to a routine with virtual registers.
//!
//! A block's parameter has two registers: its predecessors write one, which it copies to the other. So the writes
//! may stand before a conditional branch, whatever is live on its other way. Allocation coalesces the two.

mod asm;
mod dead;
mod loops;
mod values;

use fugato_asm::routine::{self, Action, BlockId, Op, Routine, SlotId};
use fugato_ir::Position;
use fugato_machine::{Instruction, Operand, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::control::Control;
use crate::cover::Cover;
use crate::flow::Flow;
use crate::graph::Id;
use crate::legal::Builder;
use crate::patterns::Place;
use crate::program::{self, Callee, Edge, Exit, Frame, Passed, Step, Symbol};

pub use asm::spell;
pub use loops::SelectedLoop;

/// A function after selection, and what the passes after allocation need to know of it.
#[derive(Debug)]
pub struct Selected {
    pub routine: Routine,
    pub frame: Frame,
    /// The slot that stands for the arguments on the stack.
    pub incoming: SlotId,
    pub loops: Vec<SelectedLoop>,
    pub constants: Vec<Symbol>,
    /// What an operation's origin refers to.
    pub positions: Vec<Position>,
}

impl Selected {
    /// The instructions from a loop's header to the next header, each with its place in the source.
    pub fn origins(&self, found: &SelectedLoop) -> Vec<(Instruction, Position)> {
        let later = self.loops.iter().map(|other| other.header.0).filter(|&header| header > found.header.0);
        let blocks = &self.routine.blocks[found.header.0..later.min().unwrap_or(self.routine.blocks.len())];
        let placed = |op: &Op| match &op.action {
            Action::Instruction(instruction) => {
                Some((instruction.clone(), *self.positions.get(op.origin as usize)?))
            }
            _ => None,
        };
        blocks.iter().flat_map(|block| &block.ops).filter_map(placed).collect()
    }
}

#[derive(Default)]
struct Draft {
    body: Vec<Op>,
    /// The copies for its successors and its branches. Hoisted code goes before them.
    tail: Vec<Op>,
    /// The instruction whose flags still stand at the end of the body.
    flags: Option<Instruction>,
}

struct Emitter<'a, 'p> {
    cover: Cover<'p>,
    flow: &'a Flow,
    control: &'a Control<'p>,
    routine: Routine,
    drafts: Vec<Draft>,
    /// For each block of the program, its number in the routine.
    numbers: Vec<BlockId>,
    /// Each time that a node has been computed: in which block, and into which register.
    computed: FxHashMap<(Id, Place), Vec<(usize, Reg)>>,
    needed: FxHashSet<(Id, Place)>,
    /// For each parameter, the register that predecessors write.
    arriving: FxHashMap<Id, Reg>,
    incoming: SlotId,
    positions: Vec<Position>,
}

pub fn select(
    mut build: Builder,
    control: &Control,
    name: &str,
    label_prefix: &str,
) -> Result<Selected, Error> {
    let flow = Flow::new(&mut build.program);
    let mut cover = Cover::new(build, &flow);
    let blocks = std::mem::take(&mut cover.build.program.blocks);
    let mut routine = Routine::new(name);
    let mut numbers = vec![BlockId(0); blocks.len()];
    for (number, &block) in flow.order.iter().enumerate() {
        numbers[block] = routine.add_block(format!("{label_prefix}{number}"));
    }
    let mut emitter = Emitter {
        cover,
        flow: &flow,
        control,
        incoming: routine.add_slot(0, 1),
        routine,
        drafts: blocks.iter().map(|_| Draft::default()).collect(),
        numbers,
        computed: FxHashMap::default(),
        needed: FxHashSet::default(),
        arriving: FxHashMap::default(),
        positions: vec![Position::default()],
    };
    emitter.mark_needed(&blocks);
    flow.order.iter().try_for_each(|&at| emitter.block(&blocks, at))?;
    Ok(emitter.finish())
}

impl Emitter<'_, '_> {
    fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.positions[self.positions.len() - 1], message)
    }

    fn block(&mut self, blocks: &[program::Block], at: usize) -> Result<(), Error> {
        for &parameter in &blocks[at].parameters {
            let (to, from) = (self.define(parameter, at)?, self.arriving(parameter)?);
            self.push(at, self.copy(to, from, parameter));
        }
        for (step, position) in &blocks[at].steps {
            if self.positions.last() != Some(position) {
                self.positions.push(*position);
            }
            self.step(step, at)?;
        }
        self.exit(blocks, at)
    }

    fn arriving(&mut self, parameter: Id) -> Result<Reg, Error> {
        if let Some(&reg) = self.arriving.get(&parameter) {
            return Ok(reg);
        }
        let reg = self.fresh(self.file_of_input(parameter), self.cover.build.bits(parameter))?;
        self.arriving.insert(parameter, reg);
        Ok(reg)
    }

    fn step(&mut self, step: &Step, at: usize) -> Result<(), Error> {
        match step {
            &Step::Compute(id) => self.compute_if_needed(id, at)?,
            &Step::Load { input, root, memory } => {
                let (place, start) = (Place::Register(self.file_of_input(input)), self.drafts[at].body.len());
                let reg = self.demand(root, place, at)?;
                self.computed.insert((input, place), vec![(at, reg)]);
                self.describe_accesses(at, start, memory);
            }
            &Step::Store { root, memory } => {
                let start = self.drafts[at].body.len();
                self.effect(root, at, None)?.into_iter().for_each(|op| self.push(at, op));
                self.describe_accesses(at, start, memory);
            }
            Step::Receive(received) => {
                let given = received
                    .iter()
                    .map(|passed| passed.reg)
                    .filter(|reg| !self.control.machine.abi.reserved.contains(reg));
                self.routine.arguments.extend(given);
                self.receive(received, at)?;
            }
            &Step::FindArguments(input) => {
                let to = self.define(input, at)?;
                self.push(
                    at,
                    Action::Address { to, place: routine::Place { slot: self.incoming, offset: 0 } }.into(),
                );
            }
            &Step::SetStack(value) => {
                self.pass(&[Passed { reg: self.control.machine.abi.stack_pointer, value }], at).map(drop)?
            }
            Step::Call { callee, arguments, results } => self.call(callee, arguments, results, at)?,
            Step::Asm(statement) => self.asm(statement, at)?,
        }
        Ok(())
    }

    /// The last access since `start` is the step's own. One before it loads a constant or an address.
    fn describe_accesses(&mut self, at: usize, start: usize, memory: routine::Memory) {
        let machine = self.control.machine;
        let accesses =
            |op: &&mut Op| op.instruction().is_some_and(|it| !machine.meaning(it).accesses.is_empty());
        if let Some(op) = self.drafts[at].body[start..].iter_mut().rfind(accesses) {
            op.memory = memory;
            let uncached =
                op.instruction().filter(|_| memory.is_streamed).and_then(|load| machine.uncached(load));
            if let Some(load) = uncached {
                op.action = Action::Instruction(load);
            }
        }
    }

    fn receive(&mut self, received: &[Passed], at: usize) -> Result<(), Error> {
        for passed in received {
            let to = self.define(passed.value, at)?;
            self.push(at, Op::copy(to, passed.reg, 1));
        }
        Ok(())
    }

    /// Computes all the values before it fills any of the registers, and gives those.
    fn pass(&mut self, passed: &[Passed], at: usize) -> Result<Vec<Reg>, Error> {
        let mut copies = Vec::new();
        for passed in passed {
            let from = self.demand(passed.value, Place::Register(passed.reg.file), at)?;
            copies.push(Op::copy(passed.reg, from, 1));
        }
        copies.into_iter().for_each(|copy| self.push(at, copy));
        Ok(passed.iter().map(|passed| passed.reg).collect())
    }

    fn call(
        &mut self,
        callee: &Callee,
        arguments: &[Passed],
        results: &[Passed],
        at: usize,
    ) -> Result<(), Error> {
        let target = match callee {
            Callee::Named(name) => Operand::label(name),
            Callee::At(address) => Operand::Reg(self.demand(*address, self.integer_place(), at)?),
        };
        let (setup, instruction) = self.control.call(target).map_err(|message| self.error(message))?;
        setup.into_iter().for_each(|line| self.push(at, line.into()));
        let arguments = self.pass(arguments, at)?;
        let registers = results.iter().map(|passed| passed.reg).collect();
        self.push(at, Action::Call { instruction, arguments, results: registers }.into());
        self.receive(results, at)
    }

    fn label(&self, block: usize) -> Operand {
        Operand::label(&self.routine.blocks[self.numbers[block].0].label)
    }

    fn exit(&mut self, blocks: &[program::Block], at: usize) -> Result<(), Error> {
        let (exit, mut tail) = (&blocks[at].exit, Vec::new());
        for edge in exit.edges() {
            for (&parameter, &argument) in blocks[edge.to].parameters.iter().zip(&edge.arguments) {
                let from = self.demand(argument, Place::Register(self.file_of_input(parameter)), at)?;
                let to = self.arriving(parameter)?;
                tail.push(self.copy(to, from, parameter));
            }
        }
        let is_next = |numbers: &[BlockId], edge: &Edge| numbers[edge.to].0 == numbers[at].0 + 1;
        let last = match exit {
            Exit::Unreachable => None,
            Exit::Return(results) => {
                let results = self.pass(results, at)?;
                tail.push(Action::Return { results }.into());
                None
            }
            Exit::Jump(edge) => {
                tail.extend(self.start_hardware_loop(edge, at)?);
                Some(edge)
            }
            Exit::Repeat([back, leave]) => {
                tail.push(self.end_hardware_loop(back)?);
                Some(leave)
            }
            Exit::Branch(condition, edges) => {
                let goes_back = self.numbers[edges[1].to] <= self.numbers[at];
                let is_inverted = is_next(&self.numbers, &edges[0])
                    || (goes_back && self.numbers[edges[0].to] > self.numbers[at]);
                let graph = self.cover.build.graph();
                let condition = if is_inverted { graph.not(*condition) } else { *condition };
                let root = graph.branch(condition);
                tail.extend(self.effect(root, at, Some(self.label(edges[usize::from(is_inverted)].to)))?);
                Some(&edges[usize::from(!is_inverted)])
            }
        };
        if let Some(edge) = last.filter(|edge| !is_next(&self.numbers, edge)) {
            tail.push(self.control.jump(self.label(edge.to)).map_err(|message| self.error(message))?.into());
        }
        self.drafts[at].tail = tail;
        self.routine.blocks[self.numbers[at].0].successors =
            exit.edges().iter().map(|edge| self.numbers[edge.to]).collect();
        Ok(())
    }

    fn finish(mut self) -> Selected {
        let loops = self.describe_loops();
        for &at in &self.flow.order {
            let Draft { mut body, mut tail, .. } = std::mem::take(&mut self.drafts[at]);
            body.append(&mut tail);
            self.routine.blocks[self.numbers[at].0].ops = body;
        }
        dead::remove(self.control.machine, &mut self.routine);
        let program = self.cover.build.program;
        let is_loaded = |symbol: &Symbol| {
            let mut operands = self.routine.ops().filter_map(Op::instruction).flat_map(|it| &it.operands);
            symbol.contents.is_some()
                && operands.any(|operand| operand.symbol().is_some_and(|it| it.name == symbol.name))
        };
        let constants = program.symbols.into_iter().filter(is_loaded).collect();
        Selected {
            routine: self.routine,
            frame: program.frame,
            incoming: self.incoming,
            loops,
            constants,
            positions: self.positions,
        }
    }
}
