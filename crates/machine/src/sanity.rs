//! Values that fit the schema, and with which no core could work. Each message quotes the key at fault.

use fugato_base::DataLayout;

use crate::meaning::float;
use crate::{Abi, ImmediateType, Machine};

impl Machine {
    pub(crate) fn absurdities(&self) -> Vec<String> {
        let in_immediates = self
            .immediates
            .iter()
            .filter_map(|(name, kind)| Some(format!("`immediates.{name}` {}", of_immediate(kind)?)));
        of_layout(&self.layout).chain(of_abi(&self.abi)).chain(in_immediates).collect()
    }
}

fn of_layout(layout: &DataLayout) -> impl Iterator<Item = String> {
    let checks = [
        ("long_bits", matches!(layout.long_bits, 16 | 32 | 64), "16, 32 or 64"),
        ("long_double_bits", (32..=128).contains(&layout.long_double_bits), "from 32 to 128"),
        ("max_scalar_align", layout.max_scalar_align.is_power_of_two(), "a power of two"),
        ("max_vector_align", layout.max_vector_align.is_power_of_two(), "a power of two"),
    ];
    checks
        .into_iter()
        .filter(|check| !check.1)
        .map(|(key, _, wanted)| format!("`layout.{key}` must be {wanted}"))
}

fn of_abi(abi: &Abi) -> Option<String> {
    let arguments = &abi.integer_arguments;
    let is_taken = |at: usize| arguments[..at].contains(&arguments[at]) || arguments[at] == abi.stack_pointer;
    let mistake = "`abi.integer_arguments` has a register twice, or has the stack pointer";
    (0..arguments.len()).any(is_taken).then(|| mistake.to_owned())
}

fn of_immediate(kind: &ImmediateType) -> Option<&'static str> {
    if !kind.symbol && kind.range.is_some_and(|(least, greatest)| least > greatest) {
        Some("must have the least value of its range first")
    } else if kind.step == Some(0) {
        Some("has a step of 0")
    } else {
        kind.float
            .filter(|&bits| !float::is_supported_width(bits))
            .map(|_| "must be a float of 16, 32 or 64 bits")
    }
}
