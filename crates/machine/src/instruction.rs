//! A form with its operands, and what follows from the two together.

use std::sync::Arc;

use crate::meaning::{Location, Port};
use crate::{Binding, FormId, Machine, Meaning, OperandKind, Reg};

/// An address that the linker will fill in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub name: String,
    pub addend: i64,
    /// The operator that is applied to the address, as it is spelled.
    pub relocation: Option<String>,
    /// Whether it was written with the prefix that forces the long encoding.
    pub long: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Reg(Reg),
    /// The register that reads as zero and ignores writes.
    Zero,
    Imm(i64),
    Symbol(Arc<Symbol>),
}

impl Operand {
    pub fn label(name: &str) -> Self {
        Self::Symbol(Arc::new(Symbol { name: name.to_owned(), ..Symbol::default() }))
    }

    pub fn reg(&self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(*reg) } else { None }
    }

    pub fn imm(&self) -> Option<i64> {
        if let Self::Imm(value) = self { Some(*value) } else { None }
    }

    pub fn symbol(&self) -> Option<&Symbol> {
        if let Self::Symbol(symbol) = self { Some(symbol) } else { None }
    }
}

/// One machine instruction. Its operands are in the order of the form's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub form: FormId,
    pub operands: Vec<Operand>,
}

impl Machine {
    pub fn meaning(&self, instruction: &Instruction) -> &Meaning {
        &self.form(instruction.form).meaning
    }

    /// The unit behind a port, or none for the zero register.
    pub fn unit(&self, instruction: &Instruction, port: &Port) -> Option<Reg> {
        let first = match port.location {
            Location::Operand(operand) => instruction.operands[operand].reg()?,
            Location::Fixed(reg) => reg,
        };
        Some(self.registers.member(first, port.member))
    }

    /// The units that the instruction reads, each with its port.
    pub fn reads<'a>(&'a self, instruction: &'a Instruction) -> impl Iterator<Item = (Reg, &'a Port)> {
        self.meaning(instruction).reads.iter().filter_map(|port| Some((self.unit(instruction, port)?, port)))
    }

    /// The units that the instruction may write. A guarded write may leave the old value in place.
    pub fn writes<'a>(
        &'a self,
        instruction: &'a Instruction,
    ) -> impl Iterator<Item = (Reg, &'a crate::meaning::Write)> {
        let writes = self.meaning(instruction).writes.iter();
        writes.filter_map(|write| Some((self.unit(instruction, &write.port)?, write)))
    }

    /// Whether the port takes the value that another member of its bundle writes.
    pub fn is_forwarded(&self, instruction: &Instruction, port: &Port) -> bool {
        port.operand().is_some_and(|operand| self.form(instruction.form).operands[operand].forwarded)
    }

    /// Whether that member of the bundle reads through the port what another member writes.
    pub fn takes_new_value(&self, bundle: &[Instruction], member: usize, port: &Port) -> bool {
        let supplies = |(at, other): (usize, &Instruction)| {
            let supplied = self.form(other.form).forwards.and_then(|operand| other.operands[operand].reg());
            at != member && supplied.is_some() && supplied == self.unit(&bundle[member], port)
        };
        self.is_forwarded(&bundle[member], port) || bundle.iter().enumerate().any(supplies)
    }

    /// The same instruction in a form whose result the rest of its bundle does not see, if this one's does.
    pub fn without_forwarding(&self, instruction: &Instruction) -> Option<Instruction> {
        let own = Some(self.form(instruction.form)).filter(|form| form.forwards.is_some())?;
        let is_plain =
            |id: &&FormId| self.form(**id).forwards.is_none() && self.form(**id).operands == own.operands;
        let form = *self.forms.with_meaning_of(instruction.form).iter().find(is_plain)?;
        Some(Instruction { form, operands: instruction.operands.clone() })
    }

    /// Every unit of every register operand, whether or not the instruction touches it.
    pub fn operand_units<'a>(&'a self, instruction: &'a Instruction) -> impl Iterator<Item = Reg> {
        let specs = &self.form(instruction.form).operands;
        let tuples = specs.iter().zip(&instruction.operands).filter_map(|(spec, operand)| match spec.kind {
            OperandKind::Register(class) => Some((operand.reg()?, class)),
            OperandKind::Immediate(_) => None,
        });
        tuples.flat_map(|(first, class)| self.registers.units_of(first, class))
    }

    /// Each operand with its name.
    pub(crate) fn named_operands(&self, instruction: &Instruction) -> Vec<Binding<'_>> {
        let names = self.form(instruction.form).operands.iter().map(|spec| spec.name.as_str());
        names.zip(instruction.operands.iter().cloned()).collect()
    }

    /// The destination and the source, if all that the instruction does is copy one whole unit within its file.
    pub fn copied(&self, instruction: &Instruction) -> Option<(Reg, Reg)> {
        let meaning = self.meaning(instruction);
        let [write] = meaning.writes.as_slice() else { return None };
        let port = meaning.whole_read(write.pieces())?;
        let (to, from) =
            (self.unit(instruction, &write.port)?, self.unit(instruction, &meaning.reads[port])?);
        let bits: u32 = write.pieces().map(|piece| meaning.width(piece)).sum();
        let is_whole = to.file == from.file && bits == self.registers.file(to.file).bits;
        let is_all = meaning.accesses.is_empty() && meaning.branches.is_empty() && !meaning.fence;
        (is_whole && is_all && write.guard.is_none()).then_some((to, from))
    }

    /// Whether an immediate needs its long encoding.
    pub fn is_extended(&self, instruction: &Instruction) -> bool {
        let specs = &self.form(instruction.form).operands;
        specs.iter().zip(&instruction.operands).any(|(spec, operand)| match &spec.kind {
            OperandKind::Immediate(kind) => kind.needs_long_encoding(operand),
            OperandKind::Register(_) => false,
        })
    }

    /// The value of a symbolic operand, given the address of its symbol.
    pub fn relocate(&self, symbol: &Symbol, address: u64) -> Option<u64> {
        let value = address.wrapping_add_signed(symbol.addend);
        let Some(operator) = &symbol.relocation else { return Some(value) };
        let variable = |name: &str| (name == "value").then_some(i128::from(value));
        self.relocations.get(operator)?.evaluate(&variable).ok().map(|result| result as u64)
    }

    /// The value of an operand whose relocation is of `entry`, the symbol's place in the global offset table,
    /// which starts at `table`.
    pub fn relocate_through_table(&self, symbol: &Symbol, table: u64, entry: u64) -> Option<u64> {
        let variable = |name: &str| match name {
            "table" => Some(i128::from(table)),
            "entry" => Some(i128::from(entry)),
            _ => None,
        };
        self.relocations
            .get(symbol.relocation.as_ref()?)?
            .evaluate(&variable)
            .ok()
            .map(|result| result as u64)
    }
}
