//! The stack frame, and the code that makes it, uses it and takes it down.
//!
//! From high addresses to low it holds the spills, the saved registers, the locals, and the arguments of calls.
//! If the stack pointer moves, the frame pointer points at the saved registers.

use fugato_asm::routine::{Action, Op, Place};
use fugato_machine::{Binding, Instruction, Machine, Operand, Reg};
use fugato_regalloc::Allocation;

use super::Line;
use crate::control::Control;
use crate::emit::Selected;

/// With more than this below the saved registers, the stack pointer goes down in two steps, so that they stay near.
const MOST_BYTES_IN_ONE_STEP: u64 = 256;
/// In a larger frame a spill may be too far for an offset, so the link register is freed to hold its address.
const MOST_BYTES_WITHOUT_SCRATCH: u64 = 1024;

/// One or two registers that one instruction saves.
struct Saved {
    registers: Vec<Reg>,
    /// What follows `save` or `restore` in the name of the recipe.
    recipe: String,
    bytes_each: u64,
    offset: u64,
}

pub struct FrameLayout<'a> {
    control: &'a Control<'a>,
    machine: &'a Machine,
    saved: Vec<Saved>,
    /// The offset of each slot from the saved registers.
    slots: Vec<u64>,
    /// The bytes from the saved registers up, and those below them.
    upper: u64,
    lower: u64,
    frame_pointer: Option<Reg>,
}

impl<'a> FrameLayout<'a> {
    pub fn new(
        control: &'a Control<'a>,
        selected: &Selected,
        allocation: &Allocation,
    ) -> Result<Self, String> {
        let (machine, frame) = (control.machine, selected.frame);
        let alignment = u64::from(machine.abi.stack_alignment);
        let lower = (frame.outgoing + frame.locals).next_multiple_of(alignment);
        let frame_pointer = machine.abi.frame_pointer.filter(|_| frame.is_dynamic);
        let spilled: u64 = selected.routine.slots.iter().map(|slot| slot.bytes).sum();
        let can_hold_address = machine.abi.link.file == machine.abi.stack_pointer.file;
        // The offsets of long registers count in whole registers.
        let spills_long =
            selected.routine.slots.iter().any(|slot| 8 * slot.bytes >= crate::graph::LEAST_LONG.into());
        let needs_scratch = can_hold_address
            && spilled > 0
            && (spills_long || lower + 2 * spilled > MOST_BYTES_WITHOUT_SCRATCH);
        let link = (needs_scratch || frame.is_dynamic || selected.routine.ops().any(Op::is_call))
            .then_some(machine.abi.link);
        let whole = |reg: Reg| (reg, machine.registers.file(reg.file).bits);
        let registers = Vec::from_iter(
            frame_pointer.into_iter().chain(link).map(whole).chain(allocation.saved.iter().copied()),
        );
        let mut layout =
            Self { control, machine, saved: Vec::new(), slots: Vec::new(), upper: 0, lower, frame_pointer };
        layout.place_saved(&registers);
        for slot in &selected.routine.slots {
            layout.slots.push(layout.upper.next_multiple_of(u64::from(slot.alignment).clamp(1, alignment)));
            layout.upper = layout.slots[layout.slots.len() - 1] + slot.bytes;
        }
        layout.upper = layout.upper.next_multiple_of(alignment);
        layout.slots[selected.incoming.0] = layout.upper;
        match (layout.upper + lower) >> (machine.memory.address_bits - 1).min(40) {
            0 => Ok(layout),
            _ => Err("the function's stack frame is too large".to_owned()),
        }
    }

    fn place_saved(&mut self, mut registers: &[(Reg, u32)]) {
        while let [(first, bits), rest @ ..] = registers {
            let unit = self.machine.registers.file(first.file).bits;
            let group = |registers: Vec<Reg>, recipe: String, bits: u32| Saved {
                registers,
                recipe,
                bytes_each: (bits / 8).into(),
                offset: 0,
            };
            let mut groups = Vec::new();
            if let Some(&(second, _)) =
                rest.first().filter(|(second, own)| second.file == first.file && own == bits)
            {
                groups.push(group(vec![*first, second], "_two".into(), *bits));
                groups.extend(
                    (second.index == first.index + 1)
                        .then(|| group(vec![*first, second], (2 * unit).to_string(), unit)),
                );
            }
            let pair = groups.into_iter().find(|group| self.transfer("save", group, 0).is_some());
            let mut saved = pair.unwrap_or_else(|| group(vec![*first], String::new(), unit));
            let bytes = saved.bytes_each * saved.registers.len() as u64;
            saved.offset = self.upper.next_multiple_of(bytes.max(1));
            (self.upper, registers) = (saved.offset + bytes, &registers[saved.registers.len()..]);
            self.saved.push(saved);
        }
    }

    /// Recipes may have temporaries, for which this serves where no register holds a value but arguments and results.
    fn spare_at_the_ends(&self) -> Reg {
        let abi = &self.machine.abi;
        let is_spare = |reg: &Reg| {
            let is_taken = abi
                .arguments()
                .chain(abi.results())
                .chain(abi.reserved.iter().copied())
                .chain([abi.link])
                .any(|it| it == *reg);
            reg.file == abi.stack_pointer.file && !is_taken && !abi.is_callee_saved(*reg)
        };
        self.machine.registers.units().find(is_spare).unwrap_or(abi.link)
    }

    fn recipe(&self, name: &str, bindings: &[Binding], temporary: Reg) -> Option<Vec<Instruction>> {
        self.machine.recipe(name, bindings, &mut |_| temporary)
    }

    fn add(&self, to: Reg, from: Reg, offset: i64, temporary: Reg) -> Result<Vec<Instruction>, String> {
        if to == from && offset == 0 {
            return Ok(Vec::new());
        }
        let name = format!("add{}", self.machine.memory.address_bits);
        let bindings = [("d", Operand::Reg(to)), ("a", Operand::Reg(from)), ("b", Operand::Imm(offset))];
        self.recipe(&name, &bindings, temporary).ok_or_else(|| self.lacks(&name))
    }

    fn lacks(&self, recipe: &str) -> String {
        format!("`{}` has no recipe `{recipe}` that serves this function's frame", self.machine.name)
    }

    fn transfer_at(&self, verb: &str, saved: &Saved, base: Reg, offset: i64) -> Option<Vec<Instruction>> {
        let (first, last) =
            (Operand::Reg(saved.registers[0]), Operand::Reg(saved.registers[saved.registers.len() - 1]));
        let bindings = [
            ("a", first.clone()),
            ("d", first),
            ("b", last),
            ("base", Operand::Reg(base)),
            ("offset", Operand::Imm(offset)),
        ];
        let (name, abi) = (format!("{verb}{}", saved.recipe), &self.machine.abi);
        if saved.registers == [abi.link] && abi.link.file != base.file {
            // A link register of its own kind may have to go through an ordinary one.
            return self.recipe(&name, &bindings, self.spare_at_the_ends());
        }
        let mut needs_temporary = false;
        let code = self.machine.recipe(&name, &bindings, &mut |_| {
            needs_temporary = true;
            base
        });
        code.filter(|_| !needs_temporary)
    }

    fn transfer(&self, verb: &str, saved: &Saved, above: u64) -> Option<Vec<Instruction>> {
        self.transfer_at(verb, saved, self.machine.abi.stack_pointer, (above + saved.offset) as i64)
    }

    /// The bytes below the saved registers while they are saved and restored.
    fn first_lower(&self) -> u64 {
        if self.frame_pointer.is_none() && self.lower <= MOST_BYTES_IN_ONE_STEP { self.lower } else { 0 }
    }

    fn dwarf(&self, reg: Reg) -> Option<u32> {
        Some(self.machine.registers.file(reg.file).dwarf? + reg.index)
    }

    fn unwind(&self, directive: String) -> Option<Line> {
        self.dwarf(self.machine.abi.stack_pointer).map(|_| Line::Directive(format!(".cfi_{directive}")))
    }

    /// Moves the stack pointer, from one distance below the arguments to another.
    fn move_stack(
        &self,
        from: u64,
        to: u64,
        lines: &mut Vec<Line>,
        tells_unwinder: bool,
    ) -> Result<(), String> {
        let stack = self.machine.abi.stack_pointer;
        let code = self.add(stack, stack, from as i64 - to as i64, self.spare_at_the_ends())?;
        lines.extend(code.into_iter().map(Line::Instruction));
        lines.extend(self.unwind(format!("def_cfa_offset {to}")).filter(|_| tells_unwinder && from != to));
        Ok(())
    }

    /// Copies the stack pointer to the frame pointer or back, and has the unwinder go by the copy.
    fn rebase(&self, to: Reg, from: Reg, lines: &mut Vec<Line>) -> Result<(), String> {
        lines.extend(self.add(to, from, 0, to)?.into_iter().map(Line::Instruction));
        lines.extend(self.dwarf(to).and_then(|number| self.unwind(format!("def_cfa_register {number}"))));
        Ok(())
    }

    fn transfer_all(&self, verb: &str, lines: &mut Vec<Line>) -> Result<(), String> {
        for saved in &self.saved {
            let code = self.transfer(verb, saved, self.first_lower()).ok_or_else(|| self.lacks(verb))?;
            lines.extend(code.into_iter().map(Line::Instruction));
        }
        Ok(())
    }

    pub fn prologue(&self) -> Result<Vec<Line>, String> {
        let (mut lines, first) = (Vec::new(), self.upper + self.first_lower());
        self.move_stack(0, first, &mut lines, true)?;
        self.transfer_all("save", &mut lines)?;
        for saved in &self.saved {
            for (at, &reg) in (0..).zip(&saved.registers) {
                let offset = (saved.offset + at * saved.bytes_each) as i64 - self.upper as i64;
                lines.extend(
                    self.dwarf(reg).and_then(|number| self.unwind(format!("offset {number}, {offset}"))),
                );
            }
        }
        if let Some(pointer) = self.frame_pointer {
            self.rebase(pointer, self.machine.abi.stack_pointer, &mut lines)?;
        }
        self.move_stack(first, self.upper + self.lower, &mut lines, self.frame_pointer.is_none())?;
        Ok(lines)
    }

    pub fn epilogue(&self) -> Result<Vec<Line>, String> {
        let (stack, first, has_frame) =
            (self.machine.abi.stack_pointer, self.upper + self.first_lower(), self.upper + self.lower > 0);
        let mut lines = Vec::from_iter(self.unwind("remember_state".into()).filter(|_| has_frame));
        match self.frame_pointer {
            Some(pointer) => self.rebase(stack, pointer, &mut lines)?,
            None => self.move_stack(self.upper + self.lower, first, &mut lines, true)?,
        }
        self.transfer_all("restore", &mut lines)?;
        self.move_stack(first, 0, &mut lines, true)?;
        let restored =
            self.saved.iter().flat_map(|saved| &saved.registers).filter_map(|&reg| self.dwarf(reg));
        lines.extend(restored.filter_map(|number| self.unwind(format!("restore {number}"))));
        lines.push(Line::Instruction(self.control.leave()?));
        lines.extend(self.unwind("restore_state".into()).filter(|_| has_frame));
        Ok(lines)
    }

    fn locate(&self, place: Place) -> (Reg, i64) {
        let offset = self.slots[place.slot.0] as i64 + place.offset;
        self.frame_pointer
            .map_or((self.machine.abi.stack_pointer, offset + self.lower as i64), |pointer| (pointer, offset))
    }

    /// The code of a spill, a reload or an address in the frame.
    pub fn access(&self, action: &Action) -> Result<Vec<Instruction>, String> {
        let (verb, reg, units, place) = match *action {
            Action::Address { to, place } => {
                let (base, offset) = self.locate(place);
                return self.add(to, base, offset, to);
            }
            Action::Save { from, units, place } => ("save", from, units, place),
            Action::Restore { to, units, place } => ("restore", to, units, place),
            _ => return Err("internal error: allocation left a copy".to_owned()),
        };
        let recipe = if units == 1 {
            String::new()
        } else {
            (units * self.machine.registers.file(reg.file).bits).to_string()
        };
        let (spill, (base, offset), link) = (
            Saved { registers: vec![reg], recipe, bytes_each: 0, offset: 0 },
            self.locate(place),
            self.machine.abi.link,
        );
        let is_link_free = self.saved.iter().any(|saved| saved.registers.contains(&link));
        let through_link = || {
            let address = self.add(link, base, offset, link).ok().filter(|_| is_link_free)?;
            Some([address, self.transfer_at(verb, &spill, link, 0)?].concat())
        };
        self.transfer_at(verb, &spill, base, offset).or_else(through_link).ok_or_else(|| self.lacks(verb))
    }
}
