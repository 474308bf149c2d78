//! Passes from kernel IR to kernel IR. `passes` lists them in order.
//!
//! A pass knows a target only through [`Costs`]. It recomputes the analyses that it needs, and takes
//! time about proportional to the size of the function times the depth of its loops. Passes recurse
//! over regions, so run them on a stack of [`fugato_ir::STACK_BYTES`].

mod analysis;
mod candidates;
mod contract;
mod dead;
mod demand;
mod edit;
mod if_convert;
mod inline;
mod loops;
mod memory;
mod narrow;
mod passes;
mod promote;
mod shape;
mod simplify;
mod structure;
mod symbols;
mod widen;

use fugato_ir::{Global, GlobalId, PrimaryMap, Scalar};

pub use analysis::facts::{LoopFacts, MemoryFacts};
pub use analysis::streaming::streamed_loads;
pub use candidates::{Candidates, Choices};
pub use passes::{optimize, optimize_choosing, pass_names, run_pass};
pub use widen::{Packing, Site, Step, Variant};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The names of passes to leave out.
    pub disabled: Vec<String>,
    /// The names of passes after which to record the function, whenever they change it.
    pub dump_after: Vec<String>,
    /// Verify after every pass, and panic with its name if it broke a rule.
    pub verify: bool,
    pub target: Costs,
}

impl Options {
    fn allows(&self, pass: &str) -> bool {
        !self.disabled.iter().any(|disabled| disabled == pass)
    }
}

/// What the passes know of the target.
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
    /// The widest register that is loaded and stored at once, and whose lanes can be reached. 0 if there is none.
    pub vector_bits: u32,
    /// Whether an access must be aligned to its size.
    pub aligned_accesses: bool,
    /// The cheapest first.
    pub dot_products: Vec<DotProduct>,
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
    /// The narrowest vector that it takes.
    pub least_bits: u32,
}

impl Default for Costs {
    fn default() -> Self {
        Self {
            register_bits: 64,
            registers: 28,
            fused_multiply_add: Vec::new(),
            indexed_addressing: true,
            vector_bits: 0,
            aligned_accesses: false,
            dot_products: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub dumps: Vec<Dump>,
}

/// A function in the text form, as a pass left it.
#[derive(Clone, Debug)]
pub struct Dump {
    pub pass: &'static str,
    pub text: String,
}

/// What a pass may read besides its function.
#[derive(Clone, Copy)]
struct Context<'a> {
    target: &'a Costs,
    globals: &'a PrimaryMap<GlobalId, Global>,
}
