//! What the passes know of the target.

use fugato_ir::{BinaryOp, Scalar};

#[derive(Clone, Debug)]
pub struct Costs {
    /// The widest integer that every operation handles in one instruction.
    pub register_bits: u32,
    /// How many general registers a loop can use.
    pub registers: u32,
    /// The formats that have a fused multiply-add.
    pub fused_multiply_add: Vec<Scalar>,
    /// Whether an access can add a scaled index to its base for nothing.
    pub indexed_addressing: bool,
    /// One for each register file that has lanes, the widest first.
    pub vector_units: Vec<VectorUnit>,
    /// Whether one instruction cuts lanes of words to halves, and saturates them.
    pub saturating_narrowing: bool,
    /// If set, loops are vectorized in this width alone.
    pub only_width: Option<u32>,
    /// The cheapest first.
    pub dot_products: Vec<DotProduct>,
}

/// A register file with lanes, and what works on it.
#[derive(Clone, Debug)]
pub struct VectorUnit {
    /// The widest vector that is loaded and stored at once.
    pub bits: u32,
    /// The narrowest that it holds. A shorter vector belongs to the next unit.
    pub least_bits: u32,
    pub alignment: Alignment,
    /// Whether its registers are the general ones.
    pub is_general: bool,
    /// What it does in one step, each with the type of a lane and the width of the vector.
    pub operations: Vec<(BinaryOp, Scalar, u32)>,
}

/// Whether an access should be aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Free,
    /// A slower instruction takes any address.
    Preferred,
    Required,
}

/// A form of [`fugato_ir::OpKind::Dot`] that the target has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DotProduct {
    /// The width of a lane of the factors, and of the sums.
    pub from: u32,
    pub to: u32,
    pub signed: [bool; 2],
    /// If not, the second factor must be 1.
    pub multiplies: bool,
    /// The narrowest vector that it takes, and the widest.
    pub least_bits: u32,
    pub most_bits: u32,
}

impl VectorUnit {
    pub fn does(&self, operator: BinaryOp, lane: Scalar, bits: u32) -> bool {
        self.operations.contains(&(operator, lane, bits))
    }

    /// Whether it has arithmetic on such lanes at all.
    pub fn has_lanes_of(&self, lane: Scalar) -> bool {
        self.operations.iter().any(|operation| operation.1 == lane)
    }
}

impl Default for Costs {
    fn default() -> Self {
        Self {
            register_bits: 64,
            registers: 28,
            fused_multiply_add: Vec::new(),
            indexed_addressing: true,
            vector_units: Vec::new(),
            saturating_narrowing: false,
            only_width: None,
            dot_products: Vec::new(),
        }
    }
}
