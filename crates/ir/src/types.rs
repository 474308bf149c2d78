//! The types of values: a scalar and a number of lanes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    /// An integer of 1 to 128 bits. Operations, not types, are signed.
    Int(u8),
    F16,
    F32,
    F64,
    Pointer,
}

/// A scalar if it has one lane, otherwise a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Type {
    pub const BOOL: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const F16: Self = Self::of(Scalar::F16);
    pub const F32: Self = Self::of(Scalar::F32);
    pub const F64: Self = Self::of(Scalar::F64);
    pub const POINTER: Self = Self::of(Scalar::Pointer);

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }

    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= 128, "an integer has 1 to 128 bits");
        Self::of(Scalar::Int(bits as u8))
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { scalar: self.scalar, lanes }
    }

    /// The type of one lane.
    pub const fn lane(self) -> Self {
        self.with_lanes(1)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether the lanes are integers.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    /// Whether the lanes are floats.
    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether the lanes are pointers.
    pub fn is_pointer(self) -> bool {
        self.scalar == Scalar::Pointer
    }

    pub fn lane_bits(self, pointer_bits: u32) -> u32 {
        match self.scalar {
            Scalar::Int(bits) => bits.into(),
            Scalar::F16 => 16,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
            Scalar::Pointer => pointer_bits,
        }
    }

    pub fn bits(self, pointer_bits: u32) -> u64 {
        u64::from(self.lane_bits(pointer_bits)) * u64::from(self.lanes)
    }

    /// How many bytes a load or a store touches. Lanes are packed bit by bit, and a store fills the
    /// last byte with zeros.
    pub fn bytes(self, pointer_bits: u32) -> u64 {
        self.bits(pointer_bits).div_ceil(8)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Int(bits) => write!(formatter, "i{bits}")?,
            Scalar::F16 => formatter.write_str("f16")?,
            Scalar::F32 => formatter.write_str("f32")?,
            Scalar::F64 => formatter.write_str("f64")?,
            Scalar::Pointer => formatter.write_str("ptr")?,
        }
        if self.lanes != 1 {
            write!(formatter, "x{}", self.lanes)?;
        }
        Ok(())
    }
}

/// The low `bits` bits set.
pub fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

/// The low `bits` bits of `value`, read as a signed number.
pub fn sign_extend(value: u128, bits: u32) -> i128 {
    ((value << (128 - bits)) as i128) >> (128 - bits)
}
