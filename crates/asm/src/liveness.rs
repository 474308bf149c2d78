//! Which physical registers hold a value that may still be read.
//!
//! A call is taken to kill nothing, since callees with private conventions preserve more than the ABI says.

use fixedbitset::FixedBitSet;
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Instruction, Machine, Reg};

use crate::{Bundle, Exit, FlowGraph, Function, Module};

/// Physical units, by [`fugato_machine::Registers::unit_number`].
pub type UnitSet = FixedBitSet;

#[derive(Debug)]
pub struct Liveness {
    /// For each block, what is live at its start.
    pub live_in: Vec<UnitSet>,
}

impl Liveness {
    pub fn new(module: &Module, function: &Function, graph: &FlowGraph) -> Self {
        let machine = module.machine;
        let everything = unit_set(machine, machine.registers.units());
        let preserved =
            machine.abi.callee_saved.iter().map(|&(reg, _)| reg).chain(machine.abi.reserved.iter().copied());
        let at_exit = |exit: &Exit| match exit {
            Exit::Return if function.follows_abi => {
                unit_set(machine, preserved.clone().chain(machine.abi.results()))
            }
            Exit::TailCall if function.follows_abi => {
                unit_set(machine, preserved.clone().chain(machine.abi.arguments()).chain([machine.abi.link]))
            }
            _ => everything.clone(),
        };
        // A handler for an exception may read any callee-saved register.
        let at_call = unit_set(machine, preserved.clone().chain(machine.abi.arguments()));

        let mut live_in = vec![unit_set(machine, machine.abi.reserved.iter().copied()); graph.blocks.len()];
        let mut pending: Vec<usize> = (0..graph.blocks.len()).collect();
        while let Some(at) = pending.pop() {
            let block = &graph.blocks[at];
            let mut live = unit_set(machine, []);
            graph.successors(at).for_each(|next| live.union_with(&live_in[next]));
            block.exits.iter().for_each(|exit| live.union_with(&at_exit(exit)));
            for (statement, bundle) in block.bundles(module).rev() {
                step_back(machine, &bundle.instructions, &mut live);
                match hidden_reads(module, statement, bundle) {
                    Some(Hidden::Arguments) => live.union_with(&at_call),
                    Some(Hidden::Everything) => live.union_with(&everything),
                    None => {}
                }
            }
            if !live.is_subset(&live_in[at]) {
                live_in[at].union_with(&live);
                pending.extend(&block.predecessors);
            }
        }
        Self { live_in }
    }
}

fn unit_set(machine: &Machine, units: impl IntoIterator<Item = Reg>) -> UnitSet {
    let mut set = UnitSet::with_capacity(machine.registers.unit_count());
    set.extend(units.into_iter().map(|reg| machine.registers.unit_number(reg)));
    set
}

/// From what is live after a bundle to what is live before it.
pub fn step_back(machine: &Machine, bundle: &[Instruction], live: &mut UnitSet) {
    let number = |reg| machine.registers.unit_number(reg);
    let sure_writes = || {
        let writes = bundle.iter().flat_map(|instruction| machine.writes(instruction));
        writes.filter(|(_, write)| write.guard.is_none()).map(|(reg, _)| reg)
    };
    sure_writes().for_each(|reg| live.remove(number(reg)));
    for instruction in bundle {
        for (reg, port) in machine.reads(instruction) {
            if !machine.is_forwarded(instruction, port) || sure_writes().all(|written| written != reg) {
                live.insert(number(reg));
            }
        }
    }
}

enum Hidden {
    Arguments,
    Everything,
}

/// What the bundle may read beyond its operands.
fn hidden_reads(module: &Module, statement: usize, bundle: &Bundle) -> Option<Hidden> {
    let machine = module.machine;
    if !bundle.undescribed.is_empty()
        || bundle.instructions.iter().any(|instruction| machine.meaning(instruction).fence)
    {
        return Some(Hidden::Everything);
    }
    bundle.instructions.iter().find_map(|instruction| {
        let call =
            machine.meaning(instruction).branches.iter().find(|branch| branch.kind == BranchKind::Call)?;
        let is_local = module.is_private_call(instruction, call, statement);
        Some(if is_local { Hidden::Everything } else { Hidden::Arguments })
    })
}
