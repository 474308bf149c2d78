//! Which bits of which registers the rest of the program may read. A proof shows that these agree.

use fugato_machine::{Machine, Reg};

/// For each unit, a number of its low bits.
pub type Widths = Vec<u16>;

/// The units of which any bits count, each with their number.
pub fn counted_units(widths: &Widths) -> impl Iterator<Item = (usize, u32)> {
    widths.iter().map(|&bits| u32::from(bits)).enumerate().filter(|&(_, bits)| bits > 0)
}

/// What the rest of the program may read.
#[derive(Debug)]
pub struct Observed {
    pub everything: Widths,
    pub at_return: Widths,
    /// At a call to code outside the file.
    pub at_call: Widths,
    pub at_tail_call: Widths,
}

impl Observed {
    /// `results` are the registers in which the function returns something.
    pub fn new(machine: &Machine, follows_abi: bool, results: &[Reg]) -> Self {
        let (abi, registers) = (&machine.abi, &machine.registers);
        let preserved_and = |others: &mut dyn Iterator<Item = Reg>| {
            let mut widths = vec![0; registers.unit_count()];
            let whole = others.chain(abi.reserved.iter().copied()).chain([abi.stack_pointer]);
            let whole = whole.map(|reg| (reg, registers.file(reg.file).bits));
            for (reg, bits) in abi.callee_saved.iter().copied().chain(whole) {
                widths[registers.unit_number(reg)] = bits as u16;
            }
            widths
        };
        let everything = preserved_and(&mut registers.units());
        let at_call = preserved_and(&mut abi.arguments().chain([abi.link]));
        let (at_return, at_tail_call) = match follows_abi {
            true => (preserved_and(&mut results.iter().copied()), at_call.clone()),
            false => (everything.clone(), everything.clone()),
        };
        Self { everything, at_return, at_call, at_tail_call }
    }
}
