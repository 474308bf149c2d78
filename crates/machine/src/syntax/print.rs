//! Writes an instruction in the first spelling of its form.

use super::TRAILING_MARK;
use super::pattern::{Pattern, Piece};
use crate::meaning::float;
use crate::{ImmediateType, Instruction, Machine, Operand, OperandKind, Reg, RegisterClass};

impl Machine {
    /// The instruction as the assembler takes it. Optional parts whose operands are 0 are left out.
    pub fn print(&self, instruction: &Instruction) -> String {
        let spellings = self.spellings(instruction.form);
        let can_spell = |pattern: &&Pattern| {
            instruction
                .operands
                .iter()
                .enumerate()
                .all(|(at, operand)| pattern.mentions(at) || *operand == Operand::Imm(0))
        };
        let pattern = spellings.patterns[..spellings.printable]
            .iter()
            .rfind(can_spell)
            .unwrap_or(&spellings.patterns[0]);

        let mut text = String::new();
        for piece in &pattern.pieces {
            let (at, member) = match piece {
                Piece::Literal(literal) => {
                    text.push_str(literal);
                    continue;
                }
                Piece::Operand { operand, member } => (*operand, *member),
            };
            text += &match (&spellings.operands[at].kind, &instruction.operands[at]) {
                (OperandKind::Register(class), Operand::Reg(first)) => self.print_register(
                    self.registers.class(*class),
                    self.registers.member(*first, member.unwrap_or(0)),
                ),
                (OperandKind::Register(class), _) => {
                    self.registers.class(*class).zero.clone().unwrap_or_default()
                }
                (OperandKind::Immediate(kind), operand) => print_immediate(kind, operand),
            };
        }
        text
    }

    fn print_register(&self, class: &RegisterClass, reg: Reg) -> String {
        class.spelling(reg.index).map_or_else(|| self.registers.unit_name(reg), str::to_owned)
    }
}

fn print_immediate(kind: &ImmediateType, operand: &Operand) -> String {
    let prefix =
        kind.long_prefix.as_ref().filter(|_| kind.needs_long_encoding(operand)).unwrap_or(&kind.prefix);
    if let Some(symbol) = operand.symbol() {
        let addend = if symbol.addend == 0 { String::new() } else { format!("{:+}", symbol.addend) };
        return match &symbol.relocation {
            Some(operator) if operator.starts_with(TRAILING_MARK) => {
                format!("{prefix}{}{operator}{addend}", symbol.name)
            }
            operator => format!("{}{}{addend}", operator.as_ref().unwrap_or(prefix), symbol.name),
        };
    }
    let value = operand.imm().unwrap_or_default() / kind.scale();
    match kind.float {
        Some(bits) => format!("{prefix}{:?}", float::to_f64(value as u64 as u128, bits)),
        None if kind.hex => format!("{prefix}{value:#x}"),
        None => format!("{prefix}{value}"),
    }
}
