//! Where a call's arguments and results travel, by the description's `[abi]`.
//!
//! A vector that fits no float register is passed as an aggregate of its size would be.

use fugato_ir::{Aggregate, Parameter, Passing, Signature, Type};
use fugato_machine::{Machine, Reg};

use crate::graph::LEAST_LONG;

/// The narrowest vector that travels in a float register.
const LEAST_VECTOR_BYTES: u64 = 8;

/// Some bytes of a value or an aggregate, in the low bits of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub offset: u64,
    pub bytes: u64,
    pub reg: Reg,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Registers(Vec<Piece>),
    /// So far above the stack pointer at the call. For a result, so far into the memory for results.
    Memory(u64),
    /// The first bytes are in the last registers, and the rest so far above the stack pointer.
    Straddling(Vec<Piece>, u64),
    /// The caller makes a copy, and passes its address there.
    Reference(Box<Location>),
    /// The parameter is the place for an aggregate that comes back in these registers. It is not passed.
    Returned(Vec<Piece>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallPlan {
    pub arguments: Vec<Location>,
    pub results: Vec<Location>,
    /// If the results fit no registers: where the address for them is passed, and how many bytes they take.
    pub result_memory: Option<(Location, u64)>,
    pub stack_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Convention<'m> {
    machine: &'m Machine,
    word: u64,
}

/// What decides how something is passed.
struct Kind {
    size: u64,
    align: u64,
    /// The size of each part, if it is made of parts for the float registers.
    float_part: Option<u64>,
    is_large: bool,
}

/// The registers and stack that are still free.
struct Supply<'m> {
    integers: &'m [Reg],
    floats: &'m [Reg],
    stack: u64,
}

impl<'m> Convention<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, word: (machine.registers.file(machine.abi.stack_pointer.file).bits / 8).into() }
    }

    pub fn call(&self, signature: &Signature) -> CallPlan {
        let abi = &self.machine.abi;
        let stack = abi.stack_arguments_offset;
        let mut supply = Supply { integers: &abi.integer_arguments, floats: &abi.float_arguments, stack };
        let mut plan = CallPlan::default();
        let kinds = Vec::from_iter(signature.results.iter().map(|result| self.kind_of_value(result.ty)));
        if let Some(results) = self.in_result_registers(&kinds) {
            plan.results = results.into_iter().map(Location::Registers).collect();
        } else {
            let mut memory = Supply { integers: &[], floats: &[], stack: 0 };
            plan.results = kinds.iter().map(|kind| memory.reserve(kind.size, kind.align)).collect();
            plan.result_memory = Some((self.result_address(&mut supply), memory.stack));
        }
        plan.arguments =
            signature.parameters.iter().map(|parameter| self.argument(parameter, &mut supply)).collect();
        plan.stack_bytes = supply.stack.next_multiple_of(abi.stack_alignment.into());
        plan
    }

    fn in_result_registers(&self, kinds: &[Kind]) -> Option<Vec<Vec<Piece>>> {
        let abi = &self.machine.abi;
        let mut supply = Supply { integers: &abi.integer_results, floats: &abi.float_results, stack: 0 };
        kinds.iter().map(|kind| self.take_registers(kind, &mut supply).filter(|_| !kind.is_large)).collect()
    }

    fn result_address(&self, supply: &mut Supply) -> Location {
        match self.machine.abi.result_address {
            Some(reg) => Location::Registers(vec![Piece { offset: 0, bytes: self.word, reg }]),
            None => self.place(&self.kind_of_value(Type::POINTER), supply),
        }
    }

    fn argument(&self, parameter: &Parameter, supply: &mut Supply) -> Location {
        let kind = match &parameter.passing {
            Passing::AggregateResult(aggregate) => {
                return match self.in_result_registers(&[self.kind_of_aggregate(aggregate)]) {
                    Some(pieces) => Location::Returned(pieces.concat()),
                    None => self.result_address(supply),
                };
            }
            Passing::Aggregate(aggregate) if aggregate.in_memory => {
                return self.on_stack(&self.kind_of_aggregate(aggregate), supply);
            }
            Passing::Aggregate(aggregate) => self.kind_of_aggregate(aggregate),
            _ => self.kind_of_value(parameter.ty),
        };
        match (kind.is_large, self.machine.abi.aggregates_on_stack) {
            (false, _) => self.place(&kind, supply),
            (true, true) => self.on_stack(&kind, supply),
            (true, false) => {
                Location::Reference(Box::new(self.place(&self.kind_of_value(Type::POINTER), supply)))
            }
        }
    }

    fn place(&self, kind: &Kind, supply: &mut Supply) -> Location {
        let room = supply.integers.len() as u64 * self.word;
        if self.machine.abi.arguments_fill_slots
            && kind.float_part.is_none()
            && (1..kind.size).contains(&room)
        {
            let pieces = self.take_registers(&Kind { size: room, ..*kind }, supply).unwrap_or_default();
            let offset = supply.stack;
            supply.reserve((kind.size - room).next_multiple_of(self.word), self.word);
            return Location::Straddling(pieces, offset);
        }
        self.take_registers(kind, supply).map_or_else(|| self.on_stack(kind, supply), Location::Registers)
    }

    fn alignment(&self, kind: &Kind) -> u64 {
        if self.machine.abi.arguments_fill_slots { self.word } else { kind.align }
    }

    fn on_stack(&self, kind: &Kind, supply: &mut Supply) -> Location {
        let align = self.alignment(kind).min(self.machine.abi.stack_alignment.into()).max(self.word);
        supply.reserve(kind.size.next_multiple_of(self.word), align)
    }

    /// Once something has not fitted, nothing later gets a register of that file.
    fn take_registers(&self, kind: &Kind, supply: &mut Supply) -> Option<Vec<Piece>> {
        let (free, part) = match kind.float_part {
            Some(part) => (&mut supply.floats, part),
            None => (&mut supply.integers, self.word),
        };
        let is_aligned_pair = match kind.float_part {
            Some(part) => 8 * part >= LEAST_LONG.into() && kind.size > part,
            None => self.alignment(kind) > self.word,
        };
        let skipped = usize::from(is_aligned_pair && free.first().is_some_and(|reg| reg.index % 2 == 1));
        let split = std::mem::take(free).split_at_checked(skipped + kind.size.div_ceil(part) as usize)?;
        *free = split.1;
        let piece = |(offset, &reg): (u64, &Reg)| Piece { offset, bytes: part.min(kind.size - offset), reg };
        Some((0..kind.size).step_by(part as usize).zip(&split.0[skipped..]).map(piece).collect())
    }

    /// The bytes of a value that one float register takes, if it belongs in those.
    fn float_size(&self, ty: Type) -> Option<u64> {
        let unit = self.machine.registers.file(self.machine.abi.float_arguments.first()?.file).bits / 8;
        let size = ty.bytes(self.machine.memory.address_bits).next_power_of_two();
        if 8 * unit >= LEAST_LONG {
            let fills = ty.is_vector()
                && !ty.is_float()
                && [1, 2].map(|count| count * u64::from(unit)).contains(&size);
            return fills.then_some(unit.into());
        }
        let belongs = if ty.is_vector() {
            size >= LEAST_VECTOR_BYTES
        } else {
            ty.is_float() && !self.machine.abi.scalar_floats_as_integers
        };
        (belongs && size <= unit.into()).then_some(size)
    }

    fn kind_of_value(&self, ty: Type) -> Kind {
        let size = ty.bytes(self.machine.memory.address_bits).next_power_of_two();
        let float_part = self.float_size(ty);
        Kind {
            size,
            align: size,
            float_part,
            is_large: float_part.is_none() && size > self.machine.abi.aggregate_bytes,
        }
    }

    fn kind_of_aggregate(&self, aggregate: &Aggregate) -> Kind {
        let (abi, size) = (&self.machine.abi, aggregate.size);
        let part_of = |ty: Type| Some((self.float_size(ty)?, ty.is_vector()));
        let is_homogeneous = |&part: &(u64, bool)| {
            let mut offsets = Vec::from_iter(aggregate.members.iter().map(|member| member.0));
            offsets.sort();
            offsets.dedup();
            offsets.len() <= abi.homogeneous_members
                && offsets.len() as u64 * part.0 == size
                && aggregate.members.iter().all(|&(_, ty)| part_of(ty) == Some(part))
        };
        let first = aggregate.members.first().and_then(|&(_, ty)| part_of(ty));
        let float_part = first.filter(is_homogeneous).map(|part| part.0);
        // Where large ones go on the stack, a small one travels as the integer that holds it.
        let is_integer = abi.aggregates_on_stack && size <= abi.aggregate_bytes;
        let align = if is_integer { size.next_power_of_two() } else { aggregate.align.into() };
        Kind {
            size,
            align,
            float_part,
            is_large: aggregate.in_memory || (float_part.is_none() && size > abi.aggregate_bytes),
        }
    }
}

impl Supply<'_> {
    fn reserve(&mut self, size: u64, align: u64) -> Location {
        let offset = self.stack.next_multiple_of(align.max(1));
        self.stack = offset + size;
        Location::Memory(offset)
    }
}
