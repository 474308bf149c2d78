//! All that a front end knows of a target: the sizes and alignments of C's types.

use std::collections::BTreeMap;

use serde::Deserialize;

/// How a little-endian platform lays out data. `short`, `int` and `long long` have 16, 32 and 64
/// bits everywhere. The default is LP64 with an unsigned `char`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataLayout {
    pub pointer_bits: u32,
    pub long_bits: u32,
    /// 64 where `long double` is `double`.
    pub long_double_bits: u32,
    pub char_is_signed: bool,
    /// Whether an enumeration takes the smallest integer type that holds its values.
    pub short_enums: bool,
    /// Whether a bit-field without a name raises the alignment of its struct.
    pub unnamed_bit_fields_align: bool,
    /// A scalar is aligned to its size, up to this many bytes.
    pub max_scalar_align: u32,
    /// A vector is aligned to its size, up to this many bytes.
    pub max_vector_align: u32,
    /// The macros that the platform's C compilers predefine, beyond those that follow from the sizes.
    pub macros: BTreeMap<String, String>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            pointer_bits: 64,
            long_bits: 64,
            long_double_bits: 128,
            char_is_signed: false,
            short_enums: false,
            unnamed_bit_fields_align: false,
            max_scalar_align: 16,
            max_vector_align: 16,
            macros: BTreeMap::new(),
        }
    }
}

impl DataLayout {
    /// The usual layout of a core with 32-bit pointers.
    pub fn ilp32() -> Self {
        Self {
            pointer_bits: 32,
            long_bits: 32,
            long_double_bits: 64,
            max_scalar_align: 8,
            max_vector_align: 8,
            ..Self::default()
        }
    }

    /// The alignment of a scalar of `size` bytes.
    pub fn scalar_align(&self, size: u64) -> u32 {
        size.next_power_of_two().min(self.max_scalar_align.into()) as u32
    }

    /// The alignment of a vector of `size` bytes.
    pub fn vector_align(&self, size: u64) -> u32 {
        size.next_power_of_two().min(self.max_vector_align.into()) as u32
    }
}
