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
        let (Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits)) = self;
        bits.clamp(8, 64)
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
        let in_float_bank = matches!(kind, Kind::Float(_)) && !self.banks[1].0.is_empty();
        let (bank, taken) = &mut self.banks[usize::from(in_float_bank)];
        let count = kind.bits().div_ceil(self.machine.registers.file(bank.first()?.file).bits) as usize;
        *taken = taken.next_multiple_of(count) + count;
        bank.get(*taken - count..*taken)
    }
}

impl State<'_> {
    /// Sets up the arguments of a call. The stack pointer goes down for those that find no register.
    pub fn pass_arguments(&mut self, arguments: &[Value]) -> Result<(), FaultKind> {
        let (mut allocator, abi) = (Allocator::of_arguments(self.machine), &self.machine.abi);
        let mut stacked = Vec::new();
        for argument in arguments {
            if let Some(tuple) = allocator.take(argument.kind) {
                self.set_tuple(tuple, argument.extended() as u128);
            } else {
                let size = argument.kind.bytes().max(Kind::pointer(self.machine).bytes());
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
        Some(self.read_tuple(Allocator::of_results(self.machine).take(kind)?, kind))
    }

    /// The leading arguments of the function that was just called, as far as they are in registers.
    pub(crate) fn arguments<const N: usize>(&self, kind: Kind) -> [u64; N] {
        let mut allocator = Allocator::of_arguments(self.machine);
        std::array::from_fn(|_| allocator.take(kind).map_or(0, |tuple| self.read_tuple(tuple, kind).pattern))
    }

    pub(crate) fn set_result(&mut self, value: Value) {
        if let Some(tuple) = Allocator::of_results(self.machine).take(value.kind) {
            self.set_tuple(tuple, value.extended() as u128);
        }
    }

    fn set_tuple(&mut self, tuple: &[Reg], mut value: u128) {
        for &reg in tuple {
            self.set(reg, value);
            value = value.unbounded_shr(self.machine.registers.file(reg.file).bits);
        }
    }

    fn read_tuple(&self, tuple: &[Reg], kind: Kind) -> Value {
        let join = |high: u128, &reg: &Reg| {
            high.unbounded_shl(self.machine.registers.file(reg.file).bits) | self.get(reg)
        };
        Value { kind, pattern: (tuple.iter().rev().fold(0, join) & mask(kind.bits())) as u64 }
    }
}
