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
        let registers = &self.control.machine.registers;
        let mut text = String::new();
        for piece in &asm.statement.template {
            text += &match *piece {
                AsmPiece::Text(ref literal) => literal.clone(),
                AsmPiece::Operand { index, modifier } => match *slots
                    .get(index)
                    .ok_or_else(|| self.error(format!("the `asm` has no operand {index}")))?
                {
                    Slot::Number(number) => number.to_string(),
                    Slot::Register(at) => {
                        let file = operands[at].reg.file;
                        let single = || {
                            registers
                                .classes
                                .iter()
                                .position(|class| class.file == file && class.tuple == 1)
                                .map(ClassId)
                        };
                        let view = match modifier {
                            None => Some((operands[at].class, 0)),
                            Some(half @ ('L' | 'H')) => single().map(|class| (class, u32::from(half == 'H'))),
                            Some(name) => registers.class_named(&name.to_string()).map(|class| (class, 0)),
                        };
                        let unknown = || {
                            self.error(format!(
                                "the `asm` modifier `{}` does not suit its operand",
                                modifier.unwrap_or_default()
                            ))
                        };
                        let (class, unit) =
                            view.filter(|view| registers.class(view.0).file == file).ok_or_else(unknown)?;
                        format!("{MARK}{at} {} {unit}{MARK}", class.0)
                    }
                },
            };
        }
        Ok(text)
    }

    fn clobbers(&self, asm: &Asm) -> Result<Vec<Reg>, Error> {
        let registers = &self.control.machine.registers;
        let mut units = Vec::new();
        for name in asm.statement.clobbers.iter().filter(|name| !matches!(name.as_str(), "cc" | "memory")) {
            let unknown = || self.error(format!("the `asm` clobbers `{name}`, which is no register"));
            let (first, class) = registers.find(&name.to_ascii_lowercase()).ok_or_else(unknown)?;
            units.extend((0..registers.class(class).tuple).map(|unit| registers.member(first, unit)));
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
    let mut instructions = Vec::new();
    let units = |operand: &OpaqueOperand| {
        Vec::from_iter(
            (0..machine.registers.class(operand.class).tuple)
                .map(|unit| machine.registers.member(operand.reg, unit)),
        )
    };
    let mut valid: Vec<Reg> =
        opaque.operands.iter().filter(|operand| operand.is_read).flat_map(units).collect();
    for line in lines
        .flat_map(|line| line.split(machine.syntax.separator))
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let mut instruction = machine.parse(line).ok()?;
        let form = machine.form(instruction.form);
        for (spec, operand) in form.operands.iter().zip(&mut instruction.operands) {
            if let (OperandKind::Register(class), Operand::Reg(reg)) = (&spec.kind, operand) {
                let mut owners =
                    stand_ins.iter().zip(&opaque.operands).map(|(first, operand)| (first, units(operand)));
                let (first, own) = owners.find(|(first, own)| {
                    first.file == reg.file
                        && (first.index..first.index + own.len() as u32).contains(&reg.index)
                })?;
                let own = &own[(reg.index - first.index) as usize..];
                *reg = *own.first().filter(|_| {
                    own.len() as u32 >= machine.registers.class(*class).tuple && !spec.forwarded
                })?;
            }
        }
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

/// Physical registers for the operands, none of which the text names itself.
fn stand_ins(machine: &Machine, opaque: &Opaque) -> Option<Vec<Reg>> {
    let literal = opaque.text.split(MARK).step_by(2).collect::<Vec<_>>().join(" ").to_ascii_lowercase();
    let words = literal.split(|c: char| !c.is_ascii_alphanumeric() && c != '$');
    let mut taken: Vec<Reg> =
        words.filter_map(|word| machine.registers.find(word)).map(|(reg, _)| reg).collect();
    let choose = |operand: &OpaqueOperand| {
        let class = machine.registers.class(operand.class);
        let units = |first: Reg| (0..class.tuple).map(move |unit| machine.registers.member(first, unit));
        let first = machine
            .registers
            .units()
            .find(|&first| class.contains(first) && units(first).all(|unit| !taken.contains(&unit)))?;
        taken.extend(units(first));
        Some(first)
    };
    opaque.operands.iter().map(choose).collect()
}
