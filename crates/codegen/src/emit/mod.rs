//! From a covered program to a routine with virtual registers.
//!
//! A block's parameter has two registers: its predecessors write one, which it copies to the other. So the writes
//! may stand before a conditional branch, whatever is live on its other way. Allocation coalesces the two.

mod asm;
mod dead;
mod values;

use fugato_asm::routine::{self, Action, BlockId, Op, Routine, SlotId};
use fugato_ir::Position;
use fugato_machine::{Instruction, Operand, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::control::Control;
use crate::cover::Cover;
use crate::flow::Flow;
use crate::graph::{self, Id, Shape};
use crate::legal::Builder;
use crate::patterns::Place;
use crate::program::{self, Callee, Edge, Exit, Frame, Passed, Step, Symbol};

pub use asm::spell;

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
    pub fn origins(&self, found: &SelectedLoop) -> Vec<(fugato_machine::Instruction, Position)> {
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

#[derive(Debug)]
pub struct SelectedLoop {
    pub header: BlockId,
    pub position: Position,
    pub hints: fugato_ir::LoopHints,
    /// Groups of pointers that reach different memory, each by its place among the header's watched registers.
    pub disjoint: Vec<Vec<Vec<usize>>>,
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
            copies.push(Op::copy(
                passed.reg,
                self.demand(passed.value, Place::Register(passed.reg.file), at)?,
                1,
            ));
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
        self.push(
            at,
            Action::Call {
                instruction,
                arguments,
                results: results.iter().map(|passed| passed.reg).collect(),
            }
            .into(),
        );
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
                let recipe = self.hardware_loop_at(back.to).map_or("", |hardware| hardware.recipe);
                let end = self.control.machine.one_instruction(&format!("{recipe}_end"), &[]);
                tail.push(
                    end.ok_or_else(|| self.error(format!("the description has no recipe `{recipe}_end`")))?
                        .into(),
                );
                Some(leave)
            }
            Exit::Branch(condition, edges) => {
                let goes_back = self.numbers[edges[1].to] <= self.numbers[at];
                let is_inverted = is_next(&self.numbers, &edges[0])
                    || (goes_back && self.numbers[edges[0].to] > self.numbers[at]);
                let graph = self.cover.build.graph();
                let condition = if is_inverted { graph.not(*condition) } else { *condition };
                let root = graph.verbatim(graph::Op::Branch, Shape::BIT, &[condition]);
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

    fn hardware_loop_at(&self, header: usize) -> Option<program::HardwareLoop> {
        let found = &self.cover.build.program.loops[self.flow.within[header]?];
        found.hardware.filter(|_| found.header == header)
    }

    fn start_hardware_loop(&mut self, edge: &Edge, at: usize) -> Result<Option<Op>, Error> {
        let Some(hardware) = self.hardware_loop_at(edge.to) else { return Ok(None) };
        let (machine, start) = (self.control.machine, self.label(edge.to));
        let with_count = |count: Operand| {
            machine.one_instruction(hardware.recipe, &[("start", start.clone()), ("count", count)])
        };
        let known = self
            .cover
            .build
            .program
            .graph
            .value(hardware.count)
            .and_then(|count| with_count(Operand::Imm(count as i64)));
        Ok(match known {
            Some(instruction) => Some(instruction.into()),
            None => {
                with_count(Operand::Reg(self.demand(hardware.count, self.integer_place(), at)?)).map(Op::from)
            }
        })
    }

    fn finish(mut self) -> Selected {
        let loops = std::mem::take(&mut self.cover.build.program.loops);
        let repeats =
            |(number, found): &(usize, &program::Loop)| self.flow.within[found.header] == Some(*number);
        let repeating = Vec::from_iter(loops.iter().enumerate().filter(repeats));
        let loops = repeating.into_iter().map(|(_, found)| self.describe_loop(found)).collect();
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

    fn describe_loop(&mut self, found: &program::Loop) -> SelectedLoop {
        let header = self.numbers[found.header];
        let mut watched = Vec::new();
        let mut watch = |pointer: &Id| {
            // An access with an index has no room for an offset, and so takes the pointer itself.
            let mut held = vec![self.base_of(*pointer), *pointer];
            held.dedup();
            let register = |id: Id| {
                let reg = self.arriving.get(&id).copied().filter(|_| self.is_defined_in(id, found.header));
                reg.or_else(|| self.available(id, found.preheader))
            };
            let first = watched.len();
            watched.extend(held.into_iter().filter_map(register).map(Some));
            first..watched.len()
        };
        let is_sound = |groups: &&Vec<Vec<Id>>| {
            let mut owners = FxHashMap::default();
            let mut members = groups
                .iter()
                .enumerate()
                .flat_map(|(number, group)| group.iter().map(move |&pointer| (number, pointer)));
            members.all(|(number, pointer)| *owners.entry(self.base_of(pointer)).or_insert(number) == number)
        };
        let lines = found.disjoint.iter().filter(is_sound);
        let disjoint = lines
            .map(|groups| groups.iter().map(|group| group.iter().flat_map(&mut watch).collect()).collect())
            .collect();
        self.routine.blocks[header.0].watched = watched;
        SelectedLoop { header, position: found.position, hints: found.hints, disjoint }
    }

    /// What an access through the pointer has in its base register, once a constant has gone into the offset.
    fn base_of(&self, pointer: Id) -> Id {
        let graph = &self.cover.build.program.graph;
        let sum = graph.as_op(pointer, graph::Op::Add, graph.bits(pointer));
        sum.filter(|sum| graph.value(sum[1]).is_some()).map_or(pointer, |sum| sum[0])
    }
}
