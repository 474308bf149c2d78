//! The calling convention.

use crate::mistake::Blames;
use crate::schema::AbiEntry;
use crate::{FileId, Reg, Registers};

#[derive(Clone, Debug)]
pub struct Abi {
    pub stack_pointer: Reg,
    pub stack_alignment: u32,
    /// The bytes at the stack pointer that a caller sets aside. Arguments on the stack come after them.
    pub stack_arguments_offset: u64,
    pub link: Reg,
    /// An argument wider than one of these takes the next aligned tuple of them.
    pub integer_arguments: Vec<Reg>,
    /// Empty where floats travel in the integer registers.
    pub float_arguments: Vec<Reg>,
    /// What else a callee may read, such as the address for a structure result.
    pub other_arguments: Vec<Reg>,
    pub integer_results: Vec<Reg>,
    pub float_results: Vec<Reg>,
    /// Each with the number of its low bits that a callee must preserve.
    pub callee_saved: Vec<(Reg, u32)>,
    /// Never given to a new value. Units that no class has are among them.
    pub reserved: Vec<Reg>,
    /// Directives that mark a function as following some other convention.
    pub private_convention: Vec<String>,
    /// Whether the calls within a file follow it too. No description says so: only whoever made the code knows.
    pub holds_within_files: bool,
    /// Holds the place of a frame whose size varies.
    pub frame_pointer: Option<Reg>,
    /// Takes the address for a result in memory, in place of the first integer argument.
    pub result_address: Option<Reg>,
    /// Whether the float registers take only vectors.
    pub scalar_floats_as_integers: bool,
    /// Whether narrow arguments and results are extended by whoever passes them.
    pub extends_narrow_integers: bool,
    /// The size of the largest aggregate that travels in integer registers. By default, two of them.
    pub aggregate_bytes: u64,
    /// Whether a larger one is copied among the stack arguments, and not passed by its address.
    pub aggregates_on_stack: bool,
    /// Whether a wide argument takes the next words, however they are aligned, and may go on on the stack.
    pub arguments_fill_slots: bool,
    /// An aggregate of up to so many floats or vectors of one kind travels in float registers.
    pub homogeneous_members: usize,
}

impl Abi {
    pub(crate) fn new(entry: &AbiEntry, registers: &Registers, blames: &mut Blames) -> Self {
        let mut one = |key: &str, name: &str| blames.ok(&["abi", key], register(name, registers));
        let stand_in = (Reg { file: FileId(0), index: 0 }, 0);
        let (stack_pointer, word_bits) = one("stack_pointer", &entry.stack_pointer).unwrap_or(stand_in);
        let link = one("link", &entry.link).unwrap_or(stand_in).0;
        let mut optional = |key: &str, name: &Option<String>| Some(one(key, name.as_ref()?)?.0);
        let frame_pointer = optional("frame_pointer", &entry.frame_pointer);
        let result_address = optional("result_address", &entry.result_address);
        let mut sized = |key: &str, text: &str| {
            blames.ok(&["abi", key], register_list(text, registers)).unwrap_or_default()
        };
        let callee_saved = sized("callee_saved", &entry.callee_saved);
        let mut list =
            |key: &str, text: &str| Vec::from_iter(sized(key, text).into_iter().map(|(reg, _)| reg));
        Self {
            stack_pointer,
            stack_alignment: entry.stack_alignment.max(1),
            stack_arguments_offset: entry.stack_arguments_offset.into(),
            link,
            integer_arguments: list("integer_arguments", &entry.integer_arguments),
            float_arguments: list("float_arguments", &entry.float_arguments),
            other_arguments: list("other_arguments", &entry.other_arguments),
            integer_results: list("integer_results", &entry.integer_results),
            float_results: list("float_results", &entry.float_results),
            callee_saved,
            reserved: list("reserved", &entry.reserved).into_iter().chain(registers.nameless()).collect(),
            private_convention: entry.private_convention.clone(),
            holds_within_files: false,
            frame_pointer,
            result_address,
            scalar_floats_as_integers: entry.scalar_floats_as_integers,
            extends_narrow_integers: entry.extends_narrow_integers,
            aggregate_bytes: entry.aggregate_bytes.unwrap_or((word_bits / 4).into()),
            aggregates_on_stack: entry.aggregates_on_stack,
            arguments_fill_slots: entry.arguments_fill_slots,
            homogeneous_members: entry.homogeneous_members,
        }
    }

    pub fn arguments(&self) -> impl Iterator<Item = Reg> + '_ {
        self.integer_arguments.iter().chain(&self.float_arguments).chain(&self.other_arguments).copied()
    }

    pub fn results(&self) -> impl Iterator<Item = Reg> + '_ {
        self.integer_results.iter().chain(&self.float_results).copied()
    }

    pub fn is_callee_saved(&self, reg: Reg) -> bool {
        self.callee_saved.iter().any(|&(saved, _)| saved == reg)
    }
}

fn register(name: &str, registers: &Registers) -> Result<(Reg, u32), String> {
    let hint = if name.contains([',', '-']) { "; write a list as in r0..r3 r8" } else { "" };
    let (reg, class) =
        registers.find(name).ok_or_else(|| format!("the ABI names `{name}`, which is no register{hint}"))?;
    Ok((reg, registers.class(class).bits))
}

/// Reads a list such as `x19..x28 d8`.
fn register_list(text: &str, registers: &Registers) -> Result<Vec<(Reg, u32)>, String> {
    let mut list = Vec::new();
    for item in text.split_whitespace() {
        let (first, last) = item.split_once("..").unwrap_or((item, item));
        let ((first, bits), (last, _)) = (register(first, registers)?, register(last, registers)?);
        if first.file != last.file {
            return Err(format!("the ABI's range `{item}` spans two register files"));
        }
        list.extend((first.index..=last.index).map(|index| (Reg { file: first.file, index }, bits)));
    }
    Ok(list)
}
