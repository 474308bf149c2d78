//! A static control part, as a front end hands it over: loops with affine bounds, around statements that are C text
//! with holes.

use std::collections::BTreeSet;

use crate::expr::Expr;

/// The deepest nest.
pub const MOST_LOOPS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub parameters: Vec<Parameter>,
    /// A scalar that the region writes, or that a pointer might reach, is an array without subscripts.
    pub arrays: Vec<Array>,
    pub body: Vec<Node>,
    /// Conditions in C, without which the region does not mean this.
    pub tests: Vec<String>,
    /// Lines of C that leave in the counters what the original would have, where later code reads them.
    pub epilogue: Vec<String>,
    /// The names that new variables must not have.
    pub taken: BTreeSet<String>,
}

/// An integer that does not change in the region.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// As an operand of any operator, and of a signed type.
    pub spelling: String,
    pub is_long: bool,
    /// What it is, unless the file is compiled with other macros.
    pub value: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub element_type: String,
    pub element_bytes: i64,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A scalar that nothing reads after the region, and no pointer reaches.
    Temporary,
    /// A scalar that no pointer reaches.
    Apart,
    /// A declared array, or a scalar that a pointer may reach.
    Object,
    /// Pointers that were passed to the function, with `restrict` and without.
    Restricted,
    Argument,
    /// Any other pointer, which may have been made from any of those.
    Pointer,
}

impl Storage {
    pub fn may_overlap(self, other: Self) -> bool {
        use Storage::*;
        let reaches = |one, other| {
            matches!(
                (one, other),
                (Pointer, Object | Restricted | Argument | Pointer) | (Argument, Object | Argument)
            )
        };
        reaches(self, other) || reaches(other, self)
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Loop(Loop, Vec<Node>),
    If(Expr, Vec<Node>),
    /// The region means what it says only if this holds here, as when an unsigned difference must not wrap.
    Require(Expr),
    /// A temporary starts its life.
    Declare(usize),
    Statement(Statement),
}

/// Its counter goes up by one, and takes both bounds.
#[derive(Clone, Debug)]
pub struct Loop {
    pub name: String,
    pub lower: Expr,
    pub upper: Expr,
    /// The source's variable, which may go down or by larger steps.
    pub variable: Expr,
}

#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub text: Vec<Piece>,
    pub accesses: Vec<Access>,
    /// About how many arithmetic instructions it takes.
    pub operations: u32,
    /// Whether it calls or branches, so that a compiler may be unable to vectorize it.
    pub is_irregular: bool,
    /// Whether all that it does is add to the target of its first access.
    pub is_sum: bool,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// A value, which is converted to the named type.
    Integer(Expr, String),
    Access(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub array: usize,
    /// Only a single subscript may multiply counters by parameters.
    pub subscripts: Vec<Expr>,
    pub reads: bool,
    pub writes: bool,
    /// Whether an instance of its statement may leave it out, or touch only a part of the element.
    pub is_partial: bool,
}

#[cfg(feature = "isl")]
impl Statement {
    pub(crate) fn map_integers(&self, change: impl Fn(&Expr) -> Expr) -> Self {
        let mut changed = self.clone();
        for piece in &mut changed.text {
            if let Piece::Integer(value, _) = piece {
                *value = change(value);
            }
        }
        changed.accesses.iter_mut().flat_map(|access| &mut access.subscripts).for_each(|it| *it = change(it));
        changed
    }

    /// Makes it do `next` as well, on a further line.
    pub(crate) fn append(&mut self, next: Self) {
        let known = self.accesses.len();
        let renumbered =
            |piece| if let Piece::Access(at) = piece { Piece::Access(known + at) } else { piece };
        self.text.push(Piece::Text("\n".to_owned()));
        self.text.extend(next.text.into_iter().map(renumbered));
        self.accesses.extend(next.accesses);
        self.operations += next.operations;
        self.is_irregular |= next.is_irregular;
        self.is_sum = false;
    }
}
