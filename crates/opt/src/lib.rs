//! Passes from kernel IR to kernel IR. `passes` lists them in order.
//!
//! A pass knows a target only through [`Costs`]. It recomputes the analyses that it needs, and takes
//! time about proportional to the size of the function times the depth of its loops. Passes recurse
//! over regions, so run them on a stack of [`fugato_ir::STACK_BYTES`].

mod align;
mod analysis;
mod candidates;
mod contract;
mod costs;
mod dead;
mod demand;
mod edit;
mod if_convert;
mod inline;
mod loops;
mod memory;
mod narrow;
mod pack;
mod passes;
mod promote;
mod shape;
mod simplify;
mod structure;
mod symbols;
mod widen;

use fugato_ir::{Global, GlobalId, PrimaryMap};

pub use analysis::facts::{LoopFacts, MemoryFacts};
pub use analysis::streaming::streamed_loads;
pub use candidates::{Candidates, Choices};
pub use costs::{Alignment, Costs, DotProduct, VectorUnit};
pub use passes::{optimize, optimize_choosing, pass_names, run_pass};
pub use widen::{Action, Companion, Site, Step, Variant};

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
