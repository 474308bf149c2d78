//! Arguments and results, where the calling convention puts them.

use fugato_machine::meaning::{mask, sign_extend};
use fugato_machine::{Machine, Reg};

use crate::{FaultKind, State};

/// The type of a scalar, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub kind: Kind,
    /// Only as many low bits count as the kind has.
    pub pattern: u64,
}

impl Kind {
    pub fn pointer(machine: &Machine) -> Self {
        Self::Unsigned(machine.memory.address_bits)
    }

    pub fn bits(self) -> u32 {
        self.width().min(64)
    }

    /// The library's routines also take integers that are wider than a [`Value`].
    pub(crate) fn width(self) -> u32 {
        let (Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits)) = self;
        bits.clamp(8, 128)
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }
}

impl Value {
    /// The pattern, extended as its kind says.
    pub fn extended(self) -> i128 {
        match self.kind {
            Kind::Signed(_) => sign_extend(self.pattern.into(), self.kind.bits()),
            _ => (u128::from(self.pattern) & mask(self.kind.bits())) as i128,
        }
    }
}

/// Hands out the registers of a list of arguments or results, in order.
struct Allocator<'m> {
    machine: &'m Machine,
    /// The registers for integers and for floats, each with how many are taken.
    banks: [(&'m [Reg], usize); 2],
}

impl<'m> Allocator<'m> {
    fn new(machine: &'m Machine, integers: &'m [Reg], floats: &'m [Reg]) -> Self {
        Self { machine, banks: [(integers, 0), (floats, 0)] }
    }

    fn of_arguments(machine: &'m Machine) -> Self {
        Self::new(machine, &machine.abi.integer_arguments, &machine.abi.float_arguments)
    }

    fn of_results(machine: &'m Machine) -> Self {
        Self::new(machine, &machine.abi.integer_results, &machine.abi.float_results)
    }

    /// The next aligned tuple that holds the kind. A register that is passed over stays unused.
    fn take(&mut self, kind: Kind) -> Option<&'m [Reg]> {
        let in_float_bank = matches!(kind, Kind::Float(_))
            && !self.banks[1].0.is_empty()
            && !self.machine.abi.scalar_floats_as_integers;
        let (bank, taken) = &mut self.banks[usize::from(in_float_bank)];
        let count = kind.width().div_ceil(self.machine.registers.file(bank.first()?.file).bits) as usize;
        *taken = taken.next_multiple_of(count) + count;
        bank.get(*taken - count..*taken)
    }
}

impl State<'_> {
    /// Sets up the arguments of a call. The stack pointer goes down for those that find no register.
    pub fn pass_arguments(&mut self, arguments: &[Value]) -> Result<(), FaultKind> {
        let (mut allocator, abi) = (Allocator::of_arguments(self.machine), &self.machine.abi);
        let mut stacked = vec![0; abi.stack_arguments_offset as usize];
        for argument in arguments {
            if let Some(tuple) = allocator.take(argument.kind) {
                self.set_tuple(tuple, argument.extended() as u128);
            } else {
                let size = self.stack_slot_bytes(argument.kind);
                stacked.resize(stacked.len().next_multiple_of(size), 0);
                stacked.extend(&argument.extended().to_le_bytes()[..size]);
            }
        }
        if !stacked.is_empty() {
            let room = stacked.len().next_multiple_of(abi.stack_alignment as usize);
            let bottom = (self.get(abi.stack_pointer) as u64).wrapping_sub(room as u64);
            self.memory.bytes_mut(bottom, stacked.len())?.copy_from_slice(&stacked);
            self.set(abi.stack_pointer, bottom.into());
        }
        Ok(())
    }

    /// What a function of that result type has just returned, if the convention has registers for it.
    pub fn result(&self, kind: Kind) -> Option<Value> {
        let pattern = self.read_tuple(Allocator::of_results(self.machine).take(kind)?) & mask(kind.bits());
        Some(Value { kind, pattern: pattern as u64 })
    }

    /// Up to three arguments of the function that was just called.
    pub(crate) fn arguments(&self, kinds: &[Kind]) -> Result<[u128; 3], FaultKind> {
        let (mut allocator, abi) = (Allocator::of_arguments(self.machine), &self.machine.abi);
        let (mut arguments, mut offset) = ([0; 3], abi.stack_arguments_offset);
        for (argument, &kind) in arguments.iter_mut().zip(kinds) {
            let whole = if let Some(tuple) = allocator.take(kind) {
                self.read_tuple(tuple)
            } else {
                let size = self.stack_slot_bytes(kind) as u64;
                offset = offset.next_multiple_of(size) + size;
                self.read_stack(offset - size, size)?
            };
            *argument = whole & mask(kind.width());
        }
        Ok(arguments)
    }

    pub(crate) fn set_result(&mut self, kind: Kind, pattern: u128) {
        let extended = match kind {
            Kind::Signed(_) => sign_extend(pattern, kind.width()) as u128,
            _ => pattern & mask(kind.width()),
        };
        if let Some(tuple) = Allocator::of_results(self.machine).take(kind) {
            self.set_tuple(tuple, extended);
        }
    }

    fn stack_slot_bytes(&self, kind: Kind) -> usize {
        (kind.width() as usize / 8).max(Kind::pointer(self.machine).bytes())
    }

    fn read_stack(&self, offset: u64, size: u64) -> Result<u128, FaultKind> {
        let address = (self.get(self.machine.abi.stack_pointer) as u64).wrapping_add(offset);
        let bytes = self.memory.bytes(address, size as usize);
        let bytes = bytes.ok_or_else(|| self.memory.out_of_bounds(false, address, size))?;
        Ok(bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)))
    }

    fn set_tuple(&mut self, tuple: &[Reg], mut value: u128) {
        for &reg in tuple {
            self.set(reg, value);
            value = value.unbounded_shr(self.machine.registers.file(reg.file).bits);
        }
    }

    fn read_tuple(&self, tuple: &[Reg]) -> u128 {
        let join = |high: u128, &reg: &Reg| {
            high.unbounded_shl(self.machine.registers.file(reg.file).bits) | self.get(reg)
        };
        tuple.iter().rev().fold(0, join)
    }
}
