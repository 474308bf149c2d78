//! What the scheduler is told of registers, fusions, clusters and buffers.
//!
//! There is a pressure set for each register file, and one for each part of a file to which an operand is confined.

use fugato_machine::{FileId, Machine, Reg};
use fugato_sched::order::{Guidance, Lifetime, PressureSet};

use super::graph::{Graph, Value};
use super::{Region, memory};

pub(super) fn guidance(region: &Region, graph: &Graph) -> Guidance {
    let machine = region.machine;
    let buffered: Vec<usize> =
        (0..graph.nodes.len()).filter(|&node| machine.is_buffered(graph.nodes[node].1)).collect();
    let mut accesses = memory::accesses(machine, graph);
    accesses.retain(|access| buffered.binary_search(&access.node).is_err());
    let mut sets = Sets::new(machine);
    let mut values: Vec<Lifetime> =
        graph.values.iter().map(|value| lifetime(graph, value, &mut sets)).collect();
    let mut held = vec![0; sets.all.len()];
    for &unit in region.live_after.iter().filter(|unit| unit.virtual_number().is_some()) {
        match graph.contents.get(&unit) {
            Some(&Some(value)) => values[value].is_live_out = true,
            Some(None) => {}
            None => held[unit.file.0] += 1,
        }
    }
    let mut guidance = Guidance {
        sets: held.into_iter().map(|held| PressureSet { limit: 0, held }).collect(),
        values,
        fusions: fusions(machine, graph),
        clusters: memory::clusters(accesses),
        buffered,
    };
    for (set, peak) in guidance.source_pressure(graph.nodes.len()).into_iter().enumerate() {
        guidance.sets[set].limit = sets.limit(set, peak, region.is_in_loop);
    }
    guidance
}

fn lifetime(graph: &Graph, value: &Value, sets: &mut Sets) -> Lifetime {
    let mut consumers: Vec<usize> = value.consumers.iter().map(|&(node, _)| node).collect();
    consumers.dedup();
    let mut weights = Vec::new();
    if value.unit.virtual_number().is_some() {
        weights.push((value.unit.file.0, 1));
        for (node, unit) in
            value.producer.map(|node| (node, value.unit)).into_iter().chain(value.consumers.iter().copied())
        {
            let spans = graph.op(node).spans(sets.machine).into_iter();
            for span in spans.filter(|span| span.members(sets.machine).any(|member| member == unit)) {
                let reached = (0..span.units).fold(0, |units, member| units | span.allowed << member);
                weights.push((sets.number(unit.file, reached), 1));
            }
        }
        weights.sort_unstable();
        weights.dedup();
    }
    Lifetime { weights, producer: value.producer, consumers, is_live_out: false }
}

/// The later consumer comes first, since a closing jump is the likeliest partner.
fn fusions(machine: &Machine, graph: &Graph) -> Vec<(usize, usize)> {
    let produced = graph.values.iter().filter_map(|value| Some((value.producer?, &value.consumers)));
    let pairs = produced
        .flat_map(|(first, consumers)| consumers.iter().rev().map(move |&(second, _)| (first, second)));
    pairs.filter(|&(first, second)| machine.can_fuse(graph.nodes[first].1, graph.nodes[second].1)).collect()
}

struct Sets<'m> {
    machine: &'m Machine,
    /// Each with a bit for every unit that it has. Those of whole files come first, in the files' order.
    all: Vec<(FileId, u128)>,
}

impl<'m> Sets<'m> {
    fn new(machine: &'m Machine) -> Self {
        let mut all: Vec<(FileId, u128)> =
            (0..machine.registers.files.len()).map(|file| (FileId(file), 0)).collect();
        let is_usable = |unit: &Reg| !machine.abi.reserved.contains(unit) && *unit != machine.abi.link;
        machine.registers.units().filter(is_usable).for_each(|unit| all[unit.file.0].1 |= 1 << unit.index);
        Self { machine, all }
    }

    fn number(&mut self, file: FileId, units: u128) -> usize {
        let whole = self.all[file.0].1;
        // Alignment may leave one unit out, which confines nothing.
        let set = (file, if (whole & !units).count_ones() <= 1 { whole } else { whole & units });
        self.all.iter().position(|&known| known == set).unwrap_or_else(|| {
            self.all.push(set);
            self.all.len() - 1
        })
    }

    /// Callee-saved registers count only if the source's order needs them, and outside loops only as many.
    fn limit(&self, set: usize, peak: u32, is_in_loop: bool) -> u32 {
        let (file, units) = self.all[set];
        let saved = self
            .machine
            .abi
            .callee_saved
            .iter()
            .filter(|(unit, _)| unit.file == file && units >> unit.index & 1 == 1);
        let (all, scratch) = (units.count_ones(), units.count_ones() - saved.count() as u32);
        // Tuples and fixed registers keep the allocator from filling a large file to the brim.
        let slack = all / 16;
        match peak {
            _ if peak <= scratch => scratch.saturating_sub(slack).max(peak),
            _ if is_in_loop => all - slack,
            _ => peak.min(all - slack),
        }
    }
}
