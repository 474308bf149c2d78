//! A loop's blocks as one list of steps: a superblock whose conditionals have been converted.
//!
//! Two kinds of branch may be left among the steps. One to [`EXIT`] leaves the loop, and one to [`SKIP`]
//! passes over the next step. The exit that counts the iterations, if there is one, is taken out.

mod convert;
mod graph;
mod writer;

use fugato_asm::{FlowGraph, Function, Liveness, Loop, Module, UnitSet};
use fugato_machine::meaning::Node;
use fugato_machine::{Instruction, Machine, Operand, Reg};

use crate::analysis::Count;
use crate::sequence::{self, Step};
use crate::{Code, Pass, Refusal, Settings};
use convert::Converter;
use graph::Iteration;

pub(crate) const EXIT: &str = "<exit>";
pub(crate) const SKIP: &str = "<skip>";

pub(crate) fn is_exit(instruction: &Instruction) -> bool {
    goes_to(instruction, EXIT)
}

pub(crate) fn is_skip(instruction: &Instruction) -> bool {
    goes_to(instruction, SKIP)
}

fn goes_to(instruction: &Instruction, label: &str) -> bool {
    instruction.operands.last().and_then(Operand::symbol).is_some_and(|symbol| symbol.name == label)
}

pub(crate) struct Superblock {
    pub steps: Vec<Step>,
    pub count: Option<Count>,
    /// The instructions that test the count.
    pub control: Vec<Step>,
    /// The block that follows the last iteration, if that ends just as the others do.
    pub follower: Option<usize>,
    /// How many conditionals were converted.
    pub conditionals: usize,
}

/// A loop with what is known of the function around it.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function,
    pub graph: &'a FlowGraph,
    pub liveness: &'a Liveness,
    pub found: &'a Loop,
}

impl Superblock {
    /// `code` is all the loop's bundles.
    pub fn new(setting: Setting, code: &Code, settings: &Settings) -> Result<Self, Refusal> {
        if let Some(plain) = Self::of_counted_block(setting, code) {
            return Ok(plain);
        }
        let machine = setting.module.machine;
        let iteration = Iteration::new(setting.module, setting.graph, setting.found)?;
        let conditionals = iteration.nodes.iter().filter(|node| node.ways().count() > 1).count();
        if conditionals > 0 && !settings.allows(Pass::Convert) {
            return Err(Refusal::Disabled(Pass::Convert));
        }
        let live_at_end = setting.live_at_end();
        let used_bits = |reg| setting.used_bits(reg, &live_at_end);
        let (mut steps, exits) = Converter::run(machine, &iteration, &live_at_end, &used_bits)?;

        let is_hardware = exits.iter().any(|exit| exit.is_back_edge);
        let mut candidates = exits.iter().rev().filter(|exit| exit.is_back_edge == is_hardware);
        let counted = candidates
            .find_map(|exit| Some((exit, Count::new(machine, &steps, exit.step, exit.is_back_edge)?)));
        let follower =
            counted.as_ref().and_then(|(exit, _)| exit.block.filter(|_| exit.step + 1 == steps.len()));
        let control = Vec::from_iter(counted.as_ref().map(|(exit, _)| steps.remove(exit.step)));
        let side_exits = exits.len() - control.len();
        if exits.is_empty() || steps.iter().filter(|step| is_exit(&step.instruction)).count() != side_exits {
            return Err(Refusal::Uncounted);
        } else if side_exits > 0 && settings.strict_memory {
            return Err(Refusal::StrictExit);
        } else if side_exits > 0 && !settings.allows(Pass::Exits) {
            return Err(Refusal::Disabled(Pass::Exits));
        }
        let follower = follower.filter(|_| side_exits == 0);
        Ok(Self { steps, count: counted.map(|(_, count)| count), control, follower, conditionals })
    }

    /// A counted loop of one block needs no conversion, and so no names for its branch's condition.
    fn of_counted_block(Setting { module, graph, found, .. }: Setting, code: &Code) -> Option<Self> {
        let (machine, block) = (module.machine, &graph.blocks[found.header]);
        if found.blocks.len() > 1 || block.jumps.first() != Some(&found.header) {
            return None;
        }
        let all = sequence::steps(machine, code);
        let count = Count::new(machine, &all, all.iter().position(|step| step.is_control(machine))?, true)?;
        let (control, steps) = all.into_iter().partition(|step| step.is_control(machine));
        let only_falls_out = block.falls_through && block.jumps.len() == 1 && block.exits.is_empty();
        let follower = only_falls_out.then_some(found.header + 1);
        Some(Self { steps, count: Some(count), control, follower, conditionals: 0 })
    }
}

impl<'a> Setting<'a> {
    /// The loop's start and end, if it is a hardware loop whose start names its end.
    pub fn hardware_loop(self) -> Option<&'a fugato_asm::HardwareLoop> {
        let header = self.graph.blocks[self.found.header].statements[0];
        self.module.hardware_loops.iter().find(|found| found.start + 1 == header)
    }

    /// What the next iteration, or any code after the loop, may read.
    fn live_at_end(self) -> UnitSet {
        let mut live = self.liveness.live_in[self.found.header].clone();
        let successors = self.found.blocks.iter().flat_map(|&block| self.graph.successors(block));
        for outside in successors.filter(|block| !self.found.blocks.contains(block)) {
            live.union_with(&self.liveness.live_in[outside]);
        }
        live
    }

    /// The most bits of the register that the function reads, or that its callers and callees may.
    fn used_bits(self, reg: Reg, live_at_end: &UnitSet) -> u32 {
        let machine = self.module.machine;
        let is_passed = !self.function.follows_abi
            || machine.abi.results().chain(machine.abi.arguments()).any(|own| own == reg);
        if is_passed && live_at_end.contains(machine.registers.unit_number(reg)) {
            return machine.registers.file(reg.file).bits;
        }
        let bundles = self.function.statements.iter().filter_map(|&at| self.module.statements[at].bundle());
        bundles
            .flat_map(|bundle| &bundle.instructions)
            .map(|reader| bits_read(machine, reader, reg))
            .max()
            .unwrap_or(0)
    }

    /// The bundles that run in an iteration that takes every branch within the loop, or none.
    pub fn path(self, takes_branches: bool) -> Code {
        let (mut code, mut block) = (Code::new(), self.found.header);
        loop {
            code.extend(
                self.graph.blocks[block].bundles(self.module).map(|(_, bundle)| bundle.instructions.clone()),
            );
            let mut ways = self.graph.successors(block).filter(|next| self.found.blocks.contains(next));
            match if takes_branches { ways.next() } else { ways.last() } {
                Some(next) if next != self.found.header => block = next,
                _ => return code,
            }
        }
    }
}

/// The most low bits of the register that the instruction reads; 0 if it reads none.
pub fn bits_read(machine: &Machine, reader: &Instruction, reg: Reg) -> u32 {
    let meaning = machine.meaning(reader);
    let reads_it = |node: Node| matches!(node, Node::Read(port) if machine.unit(reader, &meaning.reads[port]) == Some(reg));
    let whole = machine.registers.file(reg.file).bits;
    let bits = meaning.nodes.iter().filter(|(node, _)| reads_it(*node)).map(|&(_, bits)| bits).max();
    bits.unwrap_or(if machine.reads(reader).any(|(read, _)| read == reg) { whole } else { 0 })
}
