//! A routine as text for people, in dumps and tests.

use fugato_machine::{Machine, Reg};

use super::{Action, Op, Place, Routine};

impl Routine {
    pub fn print(&self, machine: &Machine) -> String {
        let mut text = format!("routine {}({})\n", self.name, names(machine, &self.arguments));
        for (number, slot) in self.slots.iter().enumerate() {
            text += &format!("slot{number}: {} bytes, aligned to {}\n", slot.bytes, slot.alignment);
        }
        for block in &self.blocks {
            let labels = block.successors.iter().filter_map(|next| self.blocks.get(next.0));
            let onward: String = labels.map(|next| format!(" -> {}", next.label)).collect();
            text += &format!("{}:{onward}\n", block.label);
            text.extend(block.ops.iter().map(|op| format!("    {}\n", op.print(machine))));
        }
        text
    }
}

impl Op {
    pub fn print(&self, machine: &Machine) -> String {
        let run = |first: Reg, units: u32| {
            names(machine, &Vec::from_iter((0..units).map(|member| machine.registers.member(first, member))))
        };
        let at = |place: Place| format!("slot{}{:+}", place.slot.0, place.offset);
        let text = match &self.action {
            Action::Instruction(instruction) => machine.print(instruction),
            &Action::Copy { to, from, units } => format!("{} = copy {}", run(to, units), run(from, units)),
            &Action::Undefined { to, units } => format!("{} = undefined", run(to, units)),
            Action::Call { instruction, arguments, results } => {
                let (arguments, results) = (names(machine, arguments), names(machine, results));
                format!("{} ({arguments}) -> ({results})", machine.print(instruction))
            }
            Action::Return { results } => format!("return ({})", names(machine, results)),
            Action::Opaque(opaque) => {
                let (reads, writes) =
                    (names(machine, &self.reads(machine)), names(machine, &self.writes(machine)));
                format!("opaque {:?} ({reads}) -> ({writes})", opaque.text)
            }
            &Action::Address { to, place } => format!("{} = address {}", run(to, 1), at(place)),
            &Action::Save { from, units, place } => format!("{} = save {}", at(place), run(from, units)),
            &Action::Restore { to, units, place } => format!("{} = restore {}", run(to, units), at(place)),
        };
        match self.slot {
            Some(operand) => format!("{text} in slot{}", operand.slot.0),
            None => text,
        }
    }
}

fn names(machine: &Machine, units: &[Reg]) -> String {
    Vec::from_iter(units.iter().map(|&unit| machine.registers.unit_name(unit))).join(" ")
}
