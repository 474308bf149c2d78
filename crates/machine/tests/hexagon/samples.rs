//! Instructions of any form, with seeded operands.

use std::sync::Arc;

use fastrand::Rng;
use fugato_machine::{FormId, ImmediateType, Instruction, Operand, OperandKind, OperandSpec, Reg, Symbol};

use super::assembler::LABEL;
use super::{HEXAGON, Packet, parse};

#[derive(Clone, Copy, Debug)]
pub enum Immediates {
    Least,
    Greatest,
    Inside,
    /// Just outside the range, where an extender allows it.
    Below,
    Above,
    Symbolic,
}

pub const ALL_IMMEDIATES: [Immediates; 6] = {
    use Immediates::*;
    [Least, Greatest, Inside, Below, Above, Symbolic]
};

/// An instruction that is legal by itself once its forwarded operands are supplied.
pub fn instruction(form: FormId, immediates: Immediates, random: &mut Rng) -> Instruction {
    let draw = |_| {
        let operands = HEXAGON.form(form).operands.iter().map(|spec| operand(spec, immediates, random));
        Instruction { form, operands: operands.collect() }
    };
    let writes_each_unit_once = |sample: &Instruction| {
        let units: Vec<Reg> = HEXAGON.writes(sample).map(|(unit, _)| unit).collect();
        (0..units.len()).all(|at| !units[..at].contains(&units[at]))
    };
    (0..100).map(draw).find(writes_each_unit_once).expect("some registers do not clash")
}

/// A legal packet that holds the form, last, and whatever must feed it.
pub fn packet(form: FormId, immediates: Immediates, random: &mut Rng) -> Packet {
    let draw = |_| with_producers(instruction(form, immediates, random));
    let legal = (0..100).map(draw).find(|packet| HEXAGON.is_legal_bundle(packet).is_ok());
    legal.unwrap_or_else(|| panic!("no legal packet holds `{}`", HEXAGON.form(form).syntax))
}

fn with_producers(instruction: Instruction) -> Packet {
    let form = HEXAGON.form(instruction.form);
    let forwarded = form.operands.iter().zip(&instruction.operands).filter(|(spec, _)| spec.forwarded);
    let producer = |(_, operand): (_, &Operand)| {
        let name = HEXAGON.registers.unit_name(operand.reg().unwrap());
        parse(&format!("{name} = {}", if name.starts_with('v') { "vnot(v28)" } else { "cmp.eq(r28,r28)" }))
    };
    let mut packet: Packet = forwarded.map(producer).collect();
    packet.extend(form.suffix.then(|| parse("nop")));
    packet.push(instruction);
    packet
}

fn operand(spec: &OperandSpec, immediates: Immediates, random: &mut Rng) -> Operand {
    match &spec.kind {
        OperandKind::Register(class) => {
            let class = HEXAGON.registers.class(*class);
            let members: Vec<Reg> = HEXAGON.registers.units().filter(|&reg| class.contains(reg)).collect();
            Operand::Reg(random.choice(members).unwrap())
        }
        OperandKind::Immediate(kind) => {
            let wanted = [immediates, Immediates::Inside, Immediates::Symbolic];
            let mut candidates = wanted.into_iter().filter_map(|wanted| immediate(kind, wanted, random));
            candidates.find(|operand| HEXAGON.accepts(spec, operand)).unwrap()
        }
    }
}

fn immediate(kind: &ImmediateType, wanted: Immediates, random: &mut Rng) -> Option<Operand> {
    let step = kind.step.unwrap_or(1);
    Some(Operand::Imm(match (wanted, kind.range) {
        (Immediates::Symbolic, _) => {
            let relocation = kind.relocations.first().cloned();
            let long = !kind.symbol && kind.long_prefix.is_some();
            return Some(Operand::Symbol(Arc::new(Symbol {
                name: LABEL.into(),
                addend: 0,
                relocation,
                long,
            })));
        }
        (_, None) => return None,
        (Immediates::Least, Some((least, _))) => least,
        (Immediates::Greatest, Some((_, greatest))) => greatest,
        (Immediates::Inside, Some((least, greatest))) => random.i64(least / step..=greatest / step) * step,
        (Immediates::Below, Some((least, _))) => least - step,
        (Immediates::Above, Some((_, greatest))) => greatest + step,
    }))
}
