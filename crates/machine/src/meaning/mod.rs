//! What an instruction does, as a flat graph of bit-vector operations and a list of effects.
//!
//! Descriptions write meanings in a small language with functions and lane loops. All of that is
//! unrolled on loading, so users of a [`Meaning`] see only the few kinds of [`Node`].
//!
//! Invariants: a node refers only to earlier nodes; every node is used; no node is wider than 128 bits;
//! all reads and loads see the state before the instruction, and all effects happen after.

mod builder;
mod condition;
mod constant;
pub mod float;
mod lower;
mod operator;
mod parse;
mod primitives;

pub use condition::Condition;
pub use constant::{binary as plain_binary, unary as plain_unary};
pub use lower::Function;
pub(crate) use lower::Functions;
pub use operator::{Operator, Rounding, mask, sign_extend};
pub use parse::{Expression, Statement, statements};
pub use primitives::{conversion_operator, same_width_operator};

use crate::Reg;

/// The widest node. Wider values, and wider registers, are handled in pieces of this many bits.
pub const PIECE_BITS: u32 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u128),
    /// The low bits of the unit behind that entry of [`Meaning::reads`].
    Read(usize),
    /// One piece of such a unit, if that is wider than a node.
    Piece {
        port: usize,
        number: u32,
    },
    /// The operand of that number, sign-extended or cut to the node's width.
    Immediate(usize),
    /// The address of the next bundle.
    NextAddress,
    /// Little-endian bytes of that entry of [`Meaning::accesses`], or 0 if its guard is false.
    Loaded {
        access: usize,
        offset: u32,
    },
    /// Only the first [`Operator::arity`] arguments count.
    Apply(Operator, [NodeId; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Operand(usize),
    /// A register that the syntax does not show.
    Fixed(Reg),
}

/// One unit of a register that an instruction reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    /// The name under which timings list it.
    pub name: String,
    pub location: Location,
    /// Which unit of the tuple it is.
    pub member: u32,
}

impl Port {
    pub fn operand(&self) -> Option<usize> {
        match self.location {
            Location::Operand(operand) => Some(operand),
            Location::Fixed(_) => None,
        }
    }
}

/// Sets a whole unit to the zero-extended value, if the one-bit guard is absent or true.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    pub port: Port,
    pub value: NodeId,
    /// The pieces above `value`, if the unit is wider than a node.
    pub upper: Vec<NodeId>,
    pub guard: Option<NodeId>,
}

/// What an access does with an address that is no multiple of its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Misalignment {
    Traps,
    Allowed,
    /// It takes the aligned block that holds the address.
    RoundsDown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub address: NodeId,
    pub bytes: u32,
    pub guard: Option<NodeId>,
    /// For a store, the pieces of its value from the lowest address up, each of whole bytes.
    pub stored: Option<Vec<NodeId>>,
    /// It is a load that gives 0 where another would fault.
    pub is_speculative: bool,
    pub misalignment: Misalignment,
}

impl Write {
    /// From the lowest up.
    pub fn pieces(&self) -> impl Iterator<Item = NodeId> {
        std::iter::once(self.value).chain(self.upper.iter().copied())
    }
}

impl Access {
    /// The first byte that it touches, when its address has that value.
    pub fn start(&self, address: u64) -> u64 {
        match self.misalignment {
            Misalignment::RoundsDown => address - address % u64::from(self.bytes),
            _ => address,
        }
    }

    pub fn traps_at(&self, address: u64) -> bool {
        self.misalignment == Misalignment::Traps && !address.is_multiple_of(self.bytes.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchKind {
    Jump,
    Call,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub kind: BranchKind,
    pub target: NodeId,
    pub guard: Option<NodeId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meaning {
    /// Each node with its width in bits.
    pub nodes: Vec<(Node, u32)>,
    pub reads: Vec<Port>,
    pub writes: Vec<Write>,
    pub accesses: Vec<Access>,
    /// The first whose guard holds is taken.
    pub branches: Vec<Branch>,
    /// Addresses that it only hints at. They are read, but nothing depends on their values.
    pub prefetches: Vec<NodeId>,
    /// It has an effect that is not modelled, so nothing may move across it.
    pub fence: bool,
    /// Only its syntax and timing are described. In a file it counts as an instruction that is not.
    pub is_unknown: bool,
}

/// The state that a meaning is evaluated in.
pub trait Environment {
    fn read(&mut self, port: &Port, piece: u32) -> u128;
    fn immediate(&mut self, operand: usize) -> i64;
    fn next_address(&mut self) -> u64;
    /// The `bytes` bytes at `offset` in an access that starts at `address`.
    fn load(&mut self, access: &Access, address: u64, offset: u32, bytes: u32) -> u128;
}

impl Meaning {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.0 as usize].0
    }

    pub fn width(&self, id: NodeId) -> u32 {
        self.nodes[id.0 as usize].1
    }

    /// The entry of `reads` whose whole unit these pieces are, in order.
    pub fn whole_read(&self, pieces: impl IntoIterator<Item = NodeId>) -> Option<usize> {
        let mut ports = (0..).zip(pieces).map(|(at, piece)| match self.node(piece) {
            Node::Read(port) if at == 0 => Some(port),
            Node::Piece { port, number } if at == number => Some(port),
            _ => None,
        });
        let first = ports.next()??;
        ports.all(|port| port == Some(first)).then_some(first)
    }

    /// The address of its accesses, if it has any and they all share one.
    pub fn sole_address(&self) -> Option<NodeId> {
        let address = self.accesses.first()?.address;
        self.accesses.iter().all(|access| access.address == address).then_some(address)
    }

    /// The operand that the address of its accesses starts from, whatever offset or index is added.
    pub fn base_operand(&self) -> Option<usize> {
        let mut term = self.sole_address()?;
        while let Node::Apply(Operator::Add, [left, ..]) = self.node(term) {
            term = left;
        }
        let Node::Read(port) = self.node(term) else { return None };
        self.reads[port].operand()
    }

    pub fn calls(&self) -> bool {
        self.branches.iter().any(|branch| branch.kind == BranchKind::Call)
    }

    /// Whether execution never goes on after it.
    pub fn ends_flow(&self) -> bool {
        self.branches.iter().any(|branch| branch.guard.is_none() && branch.kind != BranchKind::Call)
    }

    /// Whether it loads, and can never fault.
    pub fn is_speculative(&self) -> bool {
        !self.accesses.is_empty() && self.accesses.iter().all(|access| access.is_speculative)
    }

    pub fn stores(&self) -> bool {
        self.accesses.iter().any(|access| access.stored.is_some())
    }

    /// Fills `values` with the value of every node. The caller carries out the effects.
    pub fn evaluate(&self, environment: &mut impl Environment, values: &mut Vec<u128>) {
        values.clear();
        for &(node, width) in &self.nodes {
            let value_of = |id: NodeId| values[id.0 as usize];
            let value = match node {
                Node::Constant(value) => value,
                Node::Read(port) => environment.read(&self.reads[port], 0),
                Node::Piece { port, number } => environment.read(&self.reads[port], number),
                Node::Immediate(operand) => environment.immediate(operand) as u128,
                Node::NextAddress => environment.next_address().into(),
                Node::Loaded { access, offset } => match &self.accesses[access] {
                    Access { guard: Some(guard), .. } if value_of(*guard) == 0 => 0,
                    access => environment.load(
                        access,
                        access.start(value_of(access.address) as u64),
                        offset,
                        width / 8,
                    ),
                },
                Node::Apply(operator, arguments) => {
                    operator.apply(arguments.map(value_of), self.width(arguments[0]), width)
                }
            };
            values.push(value & mask(width));
        }
    }
}
