//! The two ends of a hardware loop, and what the back end is told of each loop.

use fugato_asm::routine::{BlockId, Op};
use fugato_ir::Position;
use fugato_machine::Operand;
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::Error;
use crate::graph::{self, Id};
use crate::program::{Edge, HardwareLoop, Loop};

#[derive(Debug)]
pub struct SelectedLoop {
    pub header: BlockId,
    pub position: Position,
    pub hints: fugato_ir::LoopHints,
    /// Groups of pointers that reach different memory, each by its place among the header's watched registers.
    pub disjoint: Vec<Vec<Vec<usize>>>,
}

impl Emitter<'_, '_> {
    fn hardware_loop_at(&self, header: usize) -> Option<HardwareLoop> {
        let found = &self.cover.build.program.loops[self.flow.within[header]?];
        found.hardware.filter(|_| found.header == header)
    }

    /// None unless the edge enters a hardware loop.
    pub fn start_hardware_loop(&mut self, edge: &Edge, at: usize) -> Result<Option<Op>, Error> {
        let Some(hardware) = self.hardware_loop_at(edge.to) else { return Ok(None) };
        let (machine, start) = (self.control.machine, self.label(edge.to));
        let with_count = |count: Operand| {
            machine
                .one_instruction(hardware.recipe, &[("start", start.clone()), ("count", count)])
                .map(Op::from)
        };
        let known = self.cover.build.program.graph.value(hardware.count);
        if let Some(op) = known.and_then(|count| with_count(Operand::Imm(count as i64))) {
            return Ok(Some(op));
        }
        Ok(with_count(Operand::Reg(self.demand(hardware.count, self.integer_place(), at)?)))
    }

    pub fn end_hardware_loop(&self, back: &Edge) -> Result<Op, Error> {
        let recipe = self.hardware_loop_at(back.to).map_or("", |hardware| hardware.recipe);
        let end = self.control.machine.one_instruction(&format!("{recipe}_end"), &[]);
        end.map(Op::from).ok_or_else(|| self.error(format!("the description has no recipe `{recipe}_end`")))
    }

    /// Takes the loops out of the program, and describes those that can repeat.
    pub fn describe_loops(&mut self) -> Vec<SelectedLoop> {
        let (loops, flow) = (std::mem::take(&mut self.cover.build.program.loops), self.flow);
        let repeating =
            loops.iter().enumerate().filter(|(number, found)| flow.within[found.header] == Some(*number));
        repeating.map(|(_, found)| self.describe_loop(found)).collect()
    }

    fn describe_loop(&mut self, found: &Loop) -> SelectedLoop {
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
