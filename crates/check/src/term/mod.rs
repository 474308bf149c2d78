//! Symbolic bit vectors.
//!
//! Terms are hash-consed and built in a normal form, so two equal [`Term`]s have equal values in every
//! state. The converse may fail, which costs a proof but never passes a wrong one.

mod assume;
mod simplify;
mod sum;
mod text;

use fugato_machine::meaning::{Operator, mask};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use sum::{WIDEST_SUM, signed};

/// A rule that rebuilds a term leaves deeper parts as they are.
const DEPTH: u32 = 96;

/// A term is newer, and so greater, than all its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u128),
    /// Any value. The name is only for messages.
    Variable {
        serial: u32,
        name: Name,
    },
    /// The low bits of a number of kernel passes, which is an integer without an upper bound.
    Passes(u32),
    /// The address that the linker gives to a name.
    Symbol(Name),
    /// A constant other than 0, added to a term that has none.
    Offset(Term, u64),
    /// Multiples of terms that are neither sums nor constants, in order.
    Sum(Box<[(Term, u64)]>),
    /// Factors that are neither sums nor constants, in order.
    Product(Box<[Term]>),
    /// Arguments beyond the arity repeat the first.
    Apply(Operator, [Term; 3]),
    /// A large part of some meaning, of which we know only that it is a function of its arguments.
    Function(Name, Box<[Term]>),
    /// What is at the address after these stores, oldest first, were made to the `initial` memory.
    Load {
        address: Term,
        initial: Term,
        stores: Box<[Term]>,
    },
    /// A store, with all the earlier ones that may overlap it. It has no value.
    Store {
        address: Term,
        value: Term,
        guard: Term,
        follows: Box<[Term]>,
    },
}

/// An interned string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);

/// A way to rebuild a term from its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rule {
    Assume(Term, bool),
    Extract { low: u32, width: u32 },
}

#[derive(Debug)]
pub struct Terms {
    nodes: IndexSet<(Node, u32), FxBuildHasher>,
    names: IndexSet<String, FxBuildHasher>,
    rebuilt: FxHashMap<(Term, Rule), Term>,
    /// How deep into a term the present rule has got.
    depth: u32,
}

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self {
            nodes: IndexSet::default(),
            names: IndexSet::default(),
            rebuilt: FxHashMap::default(),
            depth: 0,
        };
        terms.constant(0, 1);
        terms.constant(1, 1);
        terms
    }

    pub fn intern(&mut self, node: Node, width: u32) -> Term {
        Term(self.nodes.insert_full((node, width)).0 as u32)
    }

    /// Applies the rule to each term at most once, and not at all too deep inside another.
    fn remembered(
        &mut self,
        term: Term,
        rule: Rule,
        rebuild: impl FnOnce(&mut Self) -> Term,
    ) -> Option<Term> {
        if let Some(&known) = self.rebuilt.get(&(term, rule)) {
            return Some(known);
        } else if self.depth == DEPTH {
            return None;
        }
        self.depth += 1;
        let rebuilt = rebuild(self);
        self.depth -= 1;
        self.rebuilt.insert((term, rule), rebuilt);
        Some(rebuilt)
    }

    pub fn name(&mut self, text: &str) -> Name {
        let known = self.names.get_index_of(text);
        Name(known.unwrap_or_else(|| self.names.insert_full(text.to_owned()).0) as u32)
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }

    pub fn width(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].1
    }

    /// Greater than every term so far, and no greater than any that is new from now on.
    pub fn watermark(&self) -> Term {
        Term(self.nodes.len() as u32)
    }

    pub fn constant(&mut self, value: u128, width: u32) -> Term {
        self.intern(Node::Constant(value & mask(width)), width)
    }

    pub fn as_constant(&self, term: Term) -> Option<u128> {
        if let Node::Constant(value) = self.node(term) { Some(*value) } else { None }
    }

    pub fn as_apply(&self, term: Term) -> Option<(Operator, [Term; 3])> {
        if let Node::Apply(operator, arguments) = self.node(term) {
            Some((*operator, *arguments))
        } else {
            None
        }
    }

    pub fn symbol_name(&self, term: Term) -> Option<&str> {
        if let Node::Symbol(name) = self.node(term) { Some(&self.names[name.0 as usize]) } else { None }
    }

    pub fn fresh(&mut self, name: Name, width: u32) -> Term {
        self.intern(Node::Variable { serial: self.watermark().0, name }, width)
    }

    /// A new number of passes, at the widest width that sums have.
    pub fn fresh_passes(&mut self) -> Term {
        self.intern(Node::Passes(self.watermark().0), WIDEST_SUM)
    }
}
