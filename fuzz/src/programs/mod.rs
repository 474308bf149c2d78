//! A differential fuzzer of `compile`. `docs/fuzzing.md` is its manual.
//!
//! A [`Recipe`] gives a module of kernel IR that is defined on every call that a [`Judge`] makes. The
//! interpreter says what it means, and both the optimized module and the compiled code must agree.
//!
//! Each statement and expression draws on a generator of its own, whose seed also names it. So one can be
//! cut out and the rest stay as they were, and a shrunk program is as well defined as any other.

mod calls;
mod expressions;
mod functions;
mod judge;
mod memory;
mod regular;
mod statements;

use std::collections::BTreeMap;

use fugato_ir::Module;

pub use judge::{Judge, Stage, Verdict};

/// The function that is called. It takes a count, three pointers, and then any scalars.
const ENTRY: &str = "entry";

/// What the shrinker has done to a statement or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cut {
    /// A statement is left out, and an expression is a constant.
    Removed,
    /// A compound statement is just its body, and an expression is its first operand or a variable.
    Simplified,
}

#[derive(Clone, Debug)]
pub struct Recipe {
    seed: u64,
    pointer_bits: u32,
    cuts: BTreeMap<u64, Cut>,
}

impl Recipe {
    pub fn new(seed: u64, pointer_bits: u32) -> Self {
        Self { seed, pointer_bits, cuts: BTreeMap::new() }
    }

    /// Whether the entry is one regular nest, as a kernel would be.
    fn is_regular(&self) -> bool {
        self.seed.is_multiple_of(2)
    }

    pub fn module(&self) -> Module {
        functions::generate(self).0
    }

    /// Cuts out as much as it can, outermost first, while the module `still_fails`.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Module) -> bool) -> Self {
        loop {
            let (mut nodes, mut next, known) = (functions::generate(&self).1, 0, self.cuts.clone());
            while let Some(&node) = nodes.get(next) {
                let untried = match self.cuts.get(&node) {
                    None => &[Cut::Removed, Cut::Simplified][..],
                    Some(Cut::Simplified) => &[Cut::Removed],
                    Some(Cut::Removed) => &[],
                };
                for &cut in untried {
                    let mut smaller = self.clone();
                    smaller.cuts.insert(node, cut);
                    let (module, remaining) = functions::generate(&smaller);
                    if size(&module) < size(&self.module()) && still_fails(&module) {
                        (self, nodes) = (smaller, remaining);
                        break;
                    }
                }
                next += 1;
            }
            if self.cuts == known {
                return self;
            }
        }
    }
}

/// The number of operations.
pub fn size(module: &Module) -> usize {
    module.functions.values().map(|function| function.all_ops().len()).sum()
}
