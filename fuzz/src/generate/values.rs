//! Fills the operands of a form, so that values flow from one instruction to the next.
//!
//! Any register may be read, but only data registers are written: those that no address and no count
//! depends on. So whatever is drawn, the loop stays inside its buffers and ends.

use fastrand::Rng;
use fugato_machine::{FormId, ImmediateType, Instruction, Machine, Operand, OperandKind, Reg, RegisterClass};

#[derive(Clone)]
pub struct Values<'m> {
    machine: &'m Machine,
    pub data: Vec<Reg>,
    /// Registers that the loop only reads as data: invariants, and some pointers and counters.
    pub others: Vec<Reg>,
    /// The data registers that this iteration has written so far.
    pub written: Vec<Reg>,
    /// Those of them that nothing has read yet.
    pub unread: Vec<Reg>,
    /// Invariants that should each be read once.
    pub neglected: Vec<Reg>,
    /// How often in a hundred a source is any data register, and so may come from an earlier iteration.
    pub recurrence_rate: u32,
}

impl<'m> Values<'m> {
    pub fn new(machine: &'m Machine, data: Vec<Reg>, others: Vec<Reg>) -> Self {
        Self {
            machine,
            data,
            others,
            written: Vec::new(),
            unread: Vec::new(),
            neglected: Vec::new(),
            recurrence_rate: 0,
        }
    }

    /// An instruction of the form with the `fixed` operands, unless the draw was not valid.
    pub fn draw(&mut self, form: FormId, fixed: &[(usize, Operand)], rng: &mut Rng) -> Option<Instruction> {
        let machine = self.machine;
        let (specs, meaning) = (&machine.form(form).operands, &machine.form(form).meaning);
        let is_fixed = |operand: Option<usize>| fixed.iter().any(|(at, _)| Some(*at) == operand);
        let mut operands = Vec::new();
        for (at, spec) in specs.iter().enumerate() {
            let write = meaning.writes.iter().find(|write| write.port.operand() == Some(at));
            let is_read = meaning.reads.iter().any(|port| port.operand() == Some(at));
            operands.push(match (fixed.iter().find(|(known, _)| *known == at), &spec.kind) {
                (Some((_, operand)), _) => operand.clone(),
                (None, OperandKind::Immediate(kind)) => Operand::Imm(immediate(kind, rng)?),
                (None, OperandKind::Register(class)) => {
                    let class = machine.registers.class(*class);
                    Operand::Reg(match write {
                        Some(write) => self.destination(class, is_read || write.guard.is_some(), rng)?,
                        None => self.source(class, rng)?,
                    })
                }
            });
        }
        let instruction = Instruction { form, operands };
        let written: Vec<Reg> = machine.writes(&instruction).map(|(reg, _)| reg).collect();
        let is_allowed = machine.is_valid(&instruction)
            && (1..written.len()).all(|at| !written[..at].contains(&written[at]))
            && machine
                .writes(&instruction)
                .all(|(reg, write)| self.data.contains(&reg) || is_fixed(write.port.operand()));
        is_allowed.then(|| self.note(&instruction))?;
        Some(instruction)
    }

    fn note(&mut self, instruction: &Instruction) {
        for (reg, _) in self.machine.reads(instruction) {
            self.unread.retain(|&unread| unread != reg);
            self.neglected.retain(|&neglected| neglected != reg);
        }
        for (reg, _) in self.machine.writes(instruction).filter(|(reg, _)| self.data.contains(reg)) {
            self.written.push(reg);
            self.unread.push(reg);
        }
    }

    fn source(&self, class: &RegisterClass, rng: &mut Rng) -> Option<Reg> {
        let preferred: &[Reg] = match rng.u32(..100) {
            roll if roll < self.recurrence_rate => &self.data,
            30.. if !self.neglected.is_empty() => &self.neglected,
            ..60 => &self.unread,
            60..80 => &self.written,
            _ => &self.others,
        };
        let tiers = [preferred, &self.written, &self.others, &self.data];
        tiers.into_iter().find_map(|tier| self.tuple_with(class, tier, |_| true, rng))
    }

    /// A tied destination continues a value of this iteration, or else accumulates.
    fn destination(&self, class: &RegisterClass, is_tied: bool, rng: &mut Rng) -> Option<Reg> {
        let is_data = |reg: Reg| self.data.contains(&reg);
        let preferred = if is_tied && rng.bool() {
            self.tuple_with(class, &self.unread, is_data, rng)
        } else {
            self.tuple_with(class, &self.data, |reg| is_data(reg) && !self.unread.contains(&reg), rng)
        };
        preferred.or_else(|| self.tuple_with(class, &self.data, is_data, rng))
    }

    /// A member of the class that holds one of the units, and only such as are `allowed`.
    fn tuple_with(
        &self,
        class: &RegisterClass,
        units: &[Reg],
        allowed: impl Fn(Reg) -> bool,
        rng: &mut Rng,
    ) -> Option<Reg> {
        let registers = &self.machine.registers;
        let starts = units.iter().filter(|unit| unit.file == class.file).flat_map(|&unit| {
            (0..class.tuple.min(unit.index + 1)).map(move |back| Reg { index: unit.index - back, ..unit })
        });
        let is_possible = |&start: &Reg| {
            class.contains(start) && (0..class.tuple).all(|member| allowed(registers.member(start, member)))
        };
        rng.choice(Vec::from_iter(starts.filter(is_possible)))
    }
}

fn immediate(kind: &ImmediateType, rng: &mut Rng) -> Option<i64> {
    let step = kind.step.unwrap_or(1);
    if let Some(example) = rng.choice(&kind.examples) {
        return Some(*example);
    } else if kind.long_prefix.is_some() && !kind.symbol && rng.u32(..10) == 0 {
        return Some(rng.i32(..).into());
    }
    let (least, greatest) = kind.range.filter(|(least, greatest)| least <= greatest)?;
    Some(rng.i64(least / step..=greatest / step) * step)
}
