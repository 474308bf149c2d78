//! The checked program. Every expression has a type, every conversion is explicit, arithmetic is already in
//! the IR's operations, and initializers, variable-length arrays and built-ins are spelled out.

use std::collections::{BTreeMap, BTreeSet};

use fugato_ir::{Asm, BinaryOp, Datum, Flags, Inlining, Linkage, LoopHints, OpKind, Predicate, mask};

use super::error::At;
use super::types::{BitField, Kind, Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub usize);

/// A value that is computed once and used several times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Temporary(pub usize);

pub struct Unit<'a> {
    pub types: Types<'a>,
    /// Those of all functions.
    pub locals: Vec<Local>,
    pub globals: Vec<Global>,
}

pub struct Local {
    /// A parameter's, and empty for any other.
    pub name: String,
    /// What a parameter is said to point to a multiple of.
    pub pointee_align: u32,
    pub ty: Type,
    pub align: u32,
    pub address_is_taken: bool,
    /// The lanes of a `const` whose initializer is a constant.
    pub known: Option<Datum>,
}

/// A function, or an object that lasts as long as the program.
pub struct Global {
    /// As the linker sees it.
    pub name: String,
    pub ty: Type,
    /// Its definition, or else its first declaration.
    pub at: At,
    pub linkage: Linkage,
    pub align: u32,
    pub inlining: Inlining,
    pub never_returns: bool,
    pub definition: Definition,
    /// As in [`Local`].
    pub known: Option<Datum>,
    /// What its definition mentions.
    pub references: BTreeSet<GlobalId>,
}

pub enum Definition {
    Elsewhere,
    /// Zero, unless a later declaration has an initializer.
    Tentative,
    Data(Data),
    Function(Box<Body>),
}

/// The first bytes of an object. The rest are zero.
#[derive(Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// At each offset, the address of a global plus a number of bytes.
    pub addresses: BTreeMap<u64, (GlobalId, i64)>,
}

pub struct Body {
    pub parameters: Vec<LocalId>,
    pub block: Block,
    pub label_count: usize,
    pub jumps: Vec<Jump>,
}

#[derive(Clone, Debug)]
pub struct Jump {
    pub target: LabelId,
    /// Holds the stack pointer from before the variable-length arrays whose scope it leaves.
    pub release: Option<LocalId>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// That of a statement expression.
    pub value: Option<Expr>,
    /// As in [`Jump`].
    pub release: Option<LocalId>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Evaluate(Expr),
    Block(Box<Block>),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop(Box<Loop>),
    /// Jumps to one of its labels, which stand among the statements that follow.
    Switch {
        value: Expr,
        cases: Vec<Case>,
        default: LabelId,
    },
    Label(LabelId, At),
    /// An index into [`Body::jumps`].
    Jump(usize),
    Return(Option<Expr>),
    Asm(Box<AsmStatement>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub at: At,
    pub hints: LoopHints,
    pub condition: Option<Expr>,
    /// False for `do`.
    pub tests_first: bool,
    /// It ends with the label of `continue` and the step.
    pub body: Vec<Statement>,
    pub exit: LabelId,
}

/// A range of values, as bit patterns of the switch's type.
#[derive(Clone, Debug)]
pub struct Case {
    pub low: u128,
    pub high: u128,
    pub label: LabelId,
}

#[derive(Clone, Debug)]
pub struct AsmStatement {
    pub at: At,
    pub asm: Asm,
    pub outputs: Vec<Expr>,
    pub inputs: Vec<Expr>,
    /// The outputs that are read too. They are inputs after those of `inputs`.
    pub updated: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub at: At,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Local(LocalId),
    Global(GlobalId),
    Dereference(Box<Expr>),
    /// What lies at an offset in a record or an array.
    Member {
        whole: Box<Expr>,
        offset: u64,
        bits: Option<BitField>,
    },
    /// One lane of a vector that is an lvalue, or one part of such a complex number.
    Lane {
        vector: Box<Expr>,
        index: Box<Expr>,
    },
    /// An lvalue, after statements that initialize it.
    Initialized(Vec<Statement>, Box<Expr>),

    /// These bits in every lane.
    Constant(u128),
    Load(Box<Expr>),
    AddressOf(Box<Expr>),
    /// `pointer + index * stride`, in bytes.
    Element {
        pointer: Box<Expr>,
        index: Box<Expr>,
        stride: Box<Expr>,
    },
    /// The same value under a type that the IR does not tell apart, or no value for `void`.
    Retyped(Box<Expr>),
    Operation(OpKind, Flags, Vec<Expr>),
    /// `&&` or `||`, on `_Bool`s.
    Logical {
        is_and: bool,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Assign {
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// Stores `value`, in which `old` stands for what the target held.
    Update {
        target: Box<Expr>,
        old: Temporary,
        value: Box<Expr>,
        gives_old: bool,
    },
    Let {
        temporary: Temporary,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    Temporary(Temporary),
    Sequence(Vec<Expr>),
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    Block(Box<Block>),
}

impl Unit<'_> {
    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.0]
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.0]
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, at: At) -> Self {
        Self { kind, ty, at }
    }

    pub fn constant(bits: u128, ty: Type, at: At) -> Self {
        let width = ty.lane().integer().map_or(128, |integer| integer.bits);
        Self::new(ExprKind::Constant(bits & mask(width)), ty, at)
    }

    pub fn operation(kind: OpKind, operands: Vec<Self>, ty: Type, at: At) -> Self {
        Self::new(ExprKind::Operation(kind, Flags::NONE, operands), ty, at)
    }

    /// An operation on two operands of one type, at the place of the first.
    pub fn binary(self, operator: BinaryOp, flags: Flags, right: Self) -> Self {
        let (ty, at) = (self.ty.clone(), self.at);
        Self::new(ExprKind::Operation(OpKind::Binary(operator), flags, vec![self, right]), ty, at)
    }

    /// Gives a `_Bool` for each lane.
    pub fn compare(self, predicate: Predicate, right: Self) -> Self {
        let (ty, at) = (self.ty.with_lane(Type::boolean()), self.at);
        Self::operation(OpKind::Compare(predicate), vec![self, right], ty, at)
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let (ty, at) = (then.ty.clone(), self.at);
        Self::operation(OpKind::Select, vec![self, then, otherwise], ty, at)
    }

    /// An operation on this one operand.
    pub fn apply(self, kind: OpKind, ty: Type) -> Self {
        let at = self.at;
        Self::operation(kind, vec![self], ty, at)
    }

    pub fn extract(self, lane: u32) -> Self {
        let (ty, at) = (self.ty.lane(), self.at);
        Self::operation(OpKind::Extract, vec![self, Self::constant(lane.into(), Type::int(), at)], ty, at)
    }

    /// Zero of the same type.
    pub fn zero(&self) -> Self {
        Self::constant(0, self.ty.clone(), self.at)
    }

    pub fn wrapped(self, wrap: fn(Box<Self>) -> ExprKind, ty: Type) -> Self {
        let at = self.at;
        Self::new(wrap(Box::new(self)), ty, at)
    }

    pub fn retyped(self, ty: Type) -> Self {
        self.wrapped(ExprKind::Retyped, ty)
    }

    pub fn loaded(self) -> Self {
        let ty = self.ty.unqualified();
        self.wrapped(ExprKind::Load, ty)
    }

    pub fn assign(self, value: Self) -> Self {
        let (ty, at) = (self.ty.unqualified(), self.at);
        Self::new(ExprKind::Assign { target: Box::new(self), value: Box::new(value) }, ty, at)
    }

    /// Evaluates this for its effects, then gives `next`.
    pub fn then(self, next: Self) -> Self {
        let (ty, at) = (next.ty.clone(), self.at);
        Self::new(ExprKind::Sequence(vec![self, next]), ty, at)
    }

    /// Whether it names a place rather than a value. A member of a call's result is such a place, but no lvalue.
    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(
            self.kind,
            Local(_) | Global(_) | Dereference(_) | Member { .. } | Lane { .. } | Initialized(..)
        )
    }

    pub fn is_lvalue(&self) -> bool {
        match &self.kind {
            ExprKind::Member { whole, .. } => whole.is_lvalue(),
            _ => self.is_place() && !matches!(self.ty.kind, Kind::Function(_)),
        }
    }

    /// The bit-field that it names, reads or assigns.
    pub fn bit_field(&self) -> Option<BitField> {
        match &self.kind {
            ExprKind::Member { bits, .. } => *bits,
            ExprKind::Load(target) | ExprKind::Assign { target, .. } => target.bit_field(),
            ExprKind::Update { target, gives_old: false, .. } => target.bit_field(),
            ExprKind::Let { body, .. } => body.bit_field(),
            _ => None,
        }
    }
}
