//! Which units are live at the edges of blocks.
//!
//! Each unit is followed back from its reads, so the work is proportional to the size of the answer.

use fugato_machine::{Machine, Reg};

use super::{BlockId, Routine};

/// For each block, units in the order of their numbers. Reserved units are left out.
#[derive(Clone, Debug)]
pub struct LiveUnits {
    pub at_start: Vec<Vec<Reg>>,
    pub at_end: Vec<Vec<Reg>>,
}

impl LiveUnits {
    pub fn new(machine: &Machine, routine: &Routine) -> Self {
        let units = routine.units(machine);
        let (exposed_in, written_in) = blocks_by_unit(machine, routine);
        let predecessors = routine.predecessors();
        let empty = vec![Vec::new(); routine.blocks.len()];
        let mut live = Self { at_start: empty.clone(), at_end: empty };
        // For each block, the latest unit that it was found to write.
        let mut writes = vec![None; routine.blocks.len()];
        for ((unit, mut pending), written) in units.into_iter().zip(exposed_in).zip(written_in) {
            if machine.abi.reserved.contains(&unit) {
                continue;
            }
            written.into_iter().for_each(|block| writes[block] = Some(unit));
            while let Some(block) = pending.pop() {
                if !add(&mut live.at_start[block], unit) {
                    continue;
                }
                for before in &predecessors[block] {
                    if add(&mut live.at_end[before.0], unit) && writes[before.0] != Some(unit) {
                        pending.push(before.0);
                    }
                }
            }
        }
        live
    }

    pub fn is_live_at_start(&self, machine: &Machine, block: BlockId, unit: Reg) -> bool {
        let number = |unit: &Reg| machine.registers.unit_number(*unit);
        self.at_start[block.0].binary_search_by_key(&number(&unit), number).is_ok()
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) -> bool {
    let is_new = list.last() != Some(&item);
    list.extend(is_new.then_some(item));
    is_new
}

/// For each unit, the blocks that read it before they write it, and those that write it.
fn blocks_by_unit(machine: &Machine, routine: &Routine) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let mut exposed_in = vec![Vec::new(); routine.unit_count(machine)];
    let mut written_in = exposed_in.clone();
    for (at, block) in routine.blocks.iter().enumerate() {
        for op in &block.ops {
            for unit in op.reads(machine).into_iter().map(|unit| machine.registers.unit_number(unit)) {
                if written_in[unit].last() != Some(&at) {
                    add(&mut exposed_in[unit], at);
                }
            }
            for unit in op.writes(machine) {
                add(&mut written_in[machine.registers.unit_number(unit)], at);
            }
        }
    }
    (exposed_in, written_in)
}
