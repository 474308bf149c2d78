//! An `asm` statement becomes ordinary instructions if the description has them all, and else stays text.

use fugato_asm::routine::{Action, Op, Opaque, OpaqueOperand};
use fugato_ir::AsmPiece;
use fugato_machine::{ClassId, Instruction, Machine, Operand, OperandKind, Reg};

use super::Emitter;
use crate::Error;
use crate::patterns::Place;
use crate::program::{Asm, AsmOperand};

/// In an opaque text, what stands between two of these is `OPERAND CLASS UNIT`.
const MARK: char = '\u{e000}';

/// A register operand, or the number that takes its place.
#[derive(Clone, Copy)]
enum Slot {
    Register(usize),
    Number(i128),
}

impl Emitter<'_, '_> {
    pub fn asm(&mut self, asm: &Asm, at: usize) -> Result<(), Error> {
        let machine = self.control.machine;
        let (mut operands, mut slots) = (Vec::<OpaqueOperand>::new(), Vec::new());
        for &operand in &asm.operands {
            let (reg, id, is_written) = match operand {
                AsmOperand::Number(number) => {
                    slots.push(Slot::Number(number));
                    continue;
                }
                AsmOperand::Tied { value, output } => {
                    let from = self.demand(value, Place::Register(operands[output].reg.file), at)?;
                    self.push(at, self.copy(operands[output].reg, from, value));
                    operands[output].is_read = true;
                    slots.push(Slot::Register(output));
                    continue;
                }
                AsmOperand::Output(input) => (self.define(input, at)?, input, true),
                AsmOperand::Input(value, file) => {
                    let (from, to) = (
                        self.demand(value, Place::Register(file), at)?,
                        self.fresh(file, self.cover.build.bits(value))?,
                    );
                    self.push(at, self.copy(to, from, value));
                    (to, value, false)
                }
            };
            let bits = self.cover.build.bits(id).max(machine.registers.file(reg.file).bits);
            let class =
                self.cover.build.patterns.banks.class_for(machine, reg.file, bits).unwrap_or(ClassId(0));
            slots.push(Slot::Register(operands.len()));
            operands.push(OpaqueOperand { reg, class, is_read: !is_written, is_written });
        }
        let opaque = Opaque {
            text: self.marked_text(asm, &slots, &operands)?,
            clobbers: self.clobbers(asm)?,
            operands,
        };
        let ops = match parse(machine, &opaque) {
            Some(instructions) => instructions.into_iter().map(Op::from).collect(),
            None if machine.exposes_timing() && !opaque.text.trim().is_empty() => {
                let why =
                    "it must be described instructions on its operands, one a line and without branches";
                return Err(self.error(format!("this `asm` cannot be timed for `{}`: {why}", machine.name)));
            }
            None => vec![Op::from(Action::Opaque(Box::new(opaque)))],
        };
        for mut op in ops {
            op.memory.is_volatile = asm.statement.volatile;
            self.push(at, op);
        }
        Ok(())
    }

    fn marked_text(&self, asm: &Asm, slots: &[Slot], operands: &[OpaqueOperand]) -> Result<String, Error> {
        let mut text = String::new();
        for piece in &asm.statement.template {
            text += &match *piece {
                AsmPiece::Text(ref literal) => literal.clone(),
                AsmPiece::Operand { index, modifier } => match slots.get(index) {
                    Some(Slot::Number(number)) => number.to_string(),
                    Some(&Slot::Register(at)) => {
                        let (class, unit) = self.view(&operands[at], modifier)?;
                        format!("{MARK}{at} {} {unit}{MARK}", class.0)
                    }
                    None => return Err(self.error(format!("the `asm` has no operand {index}"))),
                },
            };
        }
        Ok(text)
    }

    /// The class in which a modifier spells the operand, and which of its units.
    fn view(&self, operand: &OpaqueOperand, modifier: Option<char>) -> Result<(ClassId, u32), Error> {
        let (registers, file) = (&self.control.machine.registers, operand.reg.file);
        let single = || registers.classes.iter().position(|class| class.file == file && class.tuple == 1);
        let view = match modifier {
            None => Some((operand.class, 0)),
            Some(half @ ('L' | 'H')) => single().map(|class| (ClassId(class), u32::from(half == 'H'))),
            Some(name) => registers.class_named(&name.to_string()).map(|class| (class, 0)),
        };
        view.filter(|&(class, _)| registers.class(class).file == file).ok_or_else(|| {
            let name = modifier.unwrap_or_default();
            self.error(format!("the `asm` modifier `{name}` does not suit its operand"))
        })
    }

    fn clobbers(&self, asm: &Asm) -> Result<Vec<Reg>, Error> {
        let registers = &self.control.machine.registers;
        let mut units = Vec::new();
        for name in asm.statement.clobbers.iter().filter(|name| !matches!(name.as_str(), "cc" | "memory")) {
            let unknown = || self.error(format!("the `asm` clobbers `{name}`, which is no register"));
            let (first, class) = registers.find(&name.to_ascii_lowercase()).ok_or_else(unknown)?;
            units.extend(registers.units_of(first, class));
        }
        Ok(units)
    }
}

/// The text with the names of those physical registers, one for each operand.
pub fn spell(machine: &Machine, text: &str, registers: &[Reg]) -> String {
    let name = |inside: &str| {
        let numbers: Vec<usize> =
            inside.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let reg = machine.registers.member(*registers.get(*numbers.first()?)?, *numbers.get(2)? as u32);
        machine.registers.classes.get(numbers[1])?.spelling(reg.index).map(str::to_owned)
    };
    let parts = text.split(MARK).enumerate();
    parts
        .map(|(at, part)| if at % 2 == 0 { part.to_owned() } else { name(part).unwrap_or_default() })
        .collect()
}

/// The instructions on the operands' registers. None unless they are straight code that reads only what it was
/// given or has written, and that writes all its results.
fn parse(machine: &Machine, opaque: &Opaque) -> Option<Vec<Instruction>> {
    let stand_ins = stand_ins(machine, opaque)?;
    let text = spell(machine, &opaque.text, &stand_ins);
    let lines = text.lines().filter_map(|line| line.split(&machine.syntax.comment).next());
    let statements = lines.flat_map(|line| line.split(machine.syntax.separator)).map(str::trim);
    let units = |operand: &OpaqueOperand| machine.registers.units_of(operand.reg, operand.class);
    let mut valid: Vec<Reg> =
        opaque.operands.iter().filter(|operand| operand.is_read).flat_map(units).collect();
    let mut instructions = Vec::new();
    for statement in statements.filter(|statement| !statement.is_empty()) {
        let instruction = on_operands(machine, machine.parse(statement).ok()?, opaque, &stand_ins)?;
        let form = machine.form(instruction.form);
        let op = Op::from(instruction.clone());
        let is_plain = form.meaning.branches.is_empty()
            && !form.suffix
            && op.reads(machine).iter().all(|unit| valid.contains(unit));
        is_plain.then(|| valid.extend(op.writes(machine)))?;
        instructions.push(instruction);
    }
    let is_complete = opaque.operands.iter().flat_map(units).all(|unit| valid.contains(&unit));
    (is_complete && !instructions.is_empty() && opaque.clobbers.is_empty()).then_some(instructions)
}

/// Puts the operands' own registers in place of their stand-ins. None if the instruction names any other.
fn on_operands(
    machine: &Machine,
    mut instruction: Instruction,
    opaque: &Opaque,
    stand_ins: &[Reg],
) -> Option<Instruction> {
    let size = |class: ClassId| machine.registers.class(class).tuple;
    for (spec, operand) in machine.form(instruction.form).operands.iter().zip(&mut instruction.operands) {
        if let (OperandKind::Register(class), Operand::Reg(reg)) = (&spec.kind, operand) {
            let (first, owner) = stand_ins.iter().zip(&opaque.operands).find(|(first, owner)| {
                first.file == reg.file && (first.index..first.index + size(owner.class)).contains(&reg.index)
            })?;
            let member = reg.index - first.index;
            if spec.forwarded || member + size(*class) > size(owner.class) {
                return None;
            }
            *reg = machine.registers.member(owner.reg, member);
        }
    }
    Some(instruction)
}

/// Physical registers for the operands, none of which the text names itself.
fn stand_ins(machine: &Machine, opaque: &Opaque) -> Option<Vec<Reg>> {
    let literal = opaque.text.split(MARK).step_by(2).collect::<Vec<_>>().join(" ").to_ascii_lowercase();
    let words = literal.split(|c: char| !c.is_ascii_alphanumeric() && c != '$');
    let mut taken: Vec<Reg> =
        words.filter_map(|word| machine.registers.find(word)).map(|(reg, _)| reg).collect();
    let choose = |operand: &OpaqueOperand| {
        let class = machine.registers.class(operand.class);
        let units = |first: Reg| machine.registers.units_of(first, operand.class);
        let first = machine
            .registers
            .units()
            .find(|&first| class.contains(first) && units(first).all(|unit| !taken.contains(&unit)))?;
        taken.extend(units(first));
        Some(first)
    };
    opaque.operands.iter().map(choose).collect()
}
