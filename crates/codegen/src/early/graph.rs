//! The dependences and values of a region. Its nodes are the instructions; what orders a copy passes through it.

use fugato_asm::History;
use fugato_asm::routine::Op;
use fugato_machine::{Instruction, Reg};
use fugato_sched::{Arc, Problem};
use rustc_hash::FxHashMap;

use super::lineage::lineages;
use super::{Region, memory};

/// What one unit holds, and its copies with it.
pub(super) struct Value {
    /// Where it is first found.
    pub unit: Reg,
    pub producer: Option<usize>,
    /// Each node that reads it, and the unit in which it does.
    pub consumers: Vec<(usize, Reg)>,
}

pub(super) struct Graph<'a> {
    region: &'a Region<'a>,
    pub problem: Problem,
    /// By node, its position among the region's operations, and its instruction.
    pub nodes: Vec<(usize, &'a Instruction)>,
    pub values: Vec<Value>,
    /// The value that each unit holds at the end, if the region touches the unit.
    pub contents: FxHashMap<Reg, Option<usize>>,
    /// By position, the nodes that whatever follows it must follow: its own, or for a copy those before it.
    anchors: Vec<Vec<usize>>,
    /// By position, the copies that must directly precede it.
    copies_before: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(region: &'a Region) -> Self {
        let (machine, count) = (region.machine, region.ops.len());
        let nodes: Vec<(usize, &Instruction)> =
            region.ops.iter().enumerate().filter_map(|(at, op)| Some((at, op.instruction()?))).collect();
        let mut anchors = vec![Vec::new(); count];
        nodes.iter().enumerate().for_each(|(node, &(at, _))| anchors[at].push(node));
        let problem = fugato_machine::problem(machine, &Vec::from_iter(nodes.iter().map(|&(_, own)| own)));
        let (values, contents, copies_before) = (Vec::new(), FxHashMap::default(), vec![Vec::new(); count]);
        let mut graph = Self { region, problem, nodes, values, contents, anchors, copies_before };
        let mut history = History::default();
        for (at, op) in region.ops.iter().enumerate() {
            graph.order_registers(at, op, &mut history);
            graph.follow_values(at, op);
        }
        graph.order_lineages();
        graph.order_memory();
        if region.ops[count - 1].ends_block(machine) {
            (0..count - 1).for_each(|at| graph.order(at, count - 1, 0));
        }
        graph
    }

    pub fn op(&self, node: usize) -> &Op {
        &self.region.ops[self.nodes[node].0]
    }

    /// The positions of all operations, given the order of the nodes.
    pub fn with_copies(&self, nodes: &[usize]) -> Vec<usize> {
        let mut is_placed = vec![false; self.region.ops.len()];
        let mut order = Vec::new();
        for at in nodes.iter().map(|&node| self.nodes[node].0).chain(0..is_placed.len()) {
            self.place(at, &mut is_placed, &mut order);
        }
        order
    }

    fn place(&self, at: usize, is_placed: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut is_placed[at], true) {
            self.copies_before[at].iter().for_each(|&copy| self.place(copy, is_placed, order));
            order.push(at);
        }
    }

    fn node_at(&self, at: usize) -> Option<usize> {
        self.region.ops[at].instruction().map(|_| self.anchors[at][0])
    }

    fn arc(&mut self, from: usize, to: usize, latency: i64) {
        self.problem.arcs.push(Arc { from, to, latency, distance: 0, value: None });
    }

    /// Keeps the operation at one position before that at a later one.
    fn order(&mut self, earlier: usize, later: usize, latency: i64) {
        if earlier == later {
            return;
        }
        let is_copy = self.node_at(earlier).is_none();
        self.copies_before[later].extend(is_copy.then_some(earlier));
        for anchor in self.anchors[earlier].clone() {
            match self.node_at(later) {
                Some(node) => self.arc(anchor, node, if is_copy { 0 } else { latency }),
                None if self.anchors[later].contains(&anchor) => {}
                None => self.anchors[later].push(anchor),
            }
        }
    }

    fn order_registers(&mut self, at: usize, op: &Op, history: &mut History) {
        for unit in op.reads(self.region.machine) {
            history.read(at, unit).into_iter().for_each(|writer| self.order(writer, at, 0));
        }
        for unit in op.writes(self.region.machine) {
            let earlier = history.write(at, unit, at);
            earlier.readers.into_iter().for_each(|reader| self.order(reader, at, 0));
            earlier.writers.into_iter().for_each(|writer| self.order(writer, at, 1));
        }
    }

    fn value_in(&mut self, unit: Reg) -> Option<usize> {
        *self.contents.entry(unit).or_insert_with(|| {
            self.values.push(Value { unit, producer: None, consumers: Vec::new() });
            Some(self.values.len() - 1)
        })
    }

    /// Latencies go by values, so they pass through copies.
    fn follow_values(&mut self, at: usize, op: &Op) {
        let machine = self.region.machine;
        let read: Vec<(Reg, Option<usize>)> =
            op.reads(machine).into_iter().map(|unit| (unit, self.value_in(unit))).collect();
        let Some(node) = self.node_at(at) else {
            let copied = read.into_iter().map(|(_, value)| value).chain(std::iter::repeat(None));
            self.contents.extend(op.writes(machine).into_iter().zip(copied));
            return;
        };
        let reader = self.nodes[node].1;
        for (unit, value) in read {
            let Some(value) = value.map(|value| &mut self.values[value]) else { continue };
            value.consumers.push((node, unit));
            let (Some(producer), written) = (value.producer, value.unit) else { continue };
            let ports = machine.reads(reader).filter(|&(read, _)| read == unit);
            let latency = ports
                .map(|(_, port)| machine.latency_through(self.nodes[producer].1, written, reader, port))
                .max();
            self.arc(producer, node, latency.unwrap_or(1).into());
        }
        for unit in op.writes(machine) {
            self.contents.insert(unit, Some(self.values.len()));
            self.values.push(Value { unit, producer: Some(node), consumers: Vec::new() });
        }
    }

    /// Units that are to share a register stay able to: none is written before the earlier uses of the others.
    fn order_lineages(&mut self) {
        let (machine, lineages) = (self.region.machine, lineages(self.region));
        let mut history = History::default();
        for node in 0..self.nodes.len() {
            let (at, op) = (self.nodes[node].0, &self.region.ops[self.nodes[node].0]);
            for &lineage in op.reads(machine).iter().filter_map(|unit| lineages.get(unit)) {
                history.read(at, lineage);
            }
            for &lineage in op.writes(machine).iter().filter_map(|unit| lineages.get(unit)) {
                let earlier = history.write(at, lineage, at);
                earlier.readers.into_iter().chain(earlier.writers).for_each(|other| self.order(other, at, 0));
            }
        }
    }

    fn order_memory(&mut self) {
        let accesses = memory::accesses(self.region.machine, self);
        for (rank, later) in accesses.iter().enumerate() {
            for earlier in accesses[..rank].iter().filter(|earlier| earlier.conflicts_with(later)) {
                self.arc(earlier.node, later.node, earlier.is_store.into());
            }
        }
    }
}
