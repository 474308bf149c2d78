//! A function between the kernel IR and machine code: blocks of effects over a graph of pure values.
//!
//! A pure value has no place. Emission computes it where it is first needed, or before the loops in which it
//! does not change.
//!
//! Invariants: a block's dominators have lower numbers than it, and only an edge to a loop's header goes back.
//! A loop is entered by one jump, from its preheader.

use fugato_asm::routine::Memory;
use fugato_ir::Position;
use fugato_machine::{FileId, Reg};

use crate::graph::{Graph, Id};

#[derive(Debug, Default)]
pub struct Program {
    pub graph: Graph,
    pub blocks: Vec<Block>,
    pub inputs: Vec<Input>,
    pub symbols: Vec<Symbol>,
    /// A loop stands after those that hold it.
    pub loops: Vec<Loop>,
    pub frame: Frame,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub file: FileId,
    /// A reserved register that holds it throughout.
    pub fixed: Option<Reg>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    pub name: String,
    /// Whether it is sure to be the one in this file.
    pub is_local: bool,
    /// The bytes of a constant that only the generated code knows of.
    pub contents: Option<Vec<u8>>,
}

/// The part of the frame whose layout is known before allocation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// The bytes at the stack pointer that are set aside for the arguments of calls.
    pub outgoing: u64,
    /// How many the calls turned out to need.
    pub outgoing_needed: u64,
    pub locals: u64,
    /// Whether the stack pointer moves, so that locals lie below the frame pointer.
    pub is_dynamic: bool,
}

#[derive(Debug, Default)]
pub struct Block {
    pub parameters: Vec<Id>,
    pub steps: Vec<(Step, Position)>,
    pub exit: Exit,
}

/// A value, and the physical unit in which it travels.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    pub reg: Reg,
    pub value: Id,
}

#[derive(Debug)]
pub enum Step {
    /// The source computed the value here, which is then a good place for it.
    Compute(Id),
    /// `root` holds the load, and perhaps extends it.
    Load {
        input: Id,
        root: Id,
        memory: Memory,
    },
    Store {
        root: Id,
        memory: Memory,
    },
    /// Gives inputs the values of physical registers.
    Receive(Vec<Passed>),
    /// Gives the input the address of the arguments on the stack.
    FindArguments(Id),
    SetStack(Id),
    Call {
        callee: Callee,
        arguments: Vec<Passed>,
        results: Vec<Passed>,
    },
    Asm(Box<Asm>),
}

#[derive(Debug)]
pub enum Callee {
    Named(String),
    At(Id),
}

#[derive(Debug)]
pub struct Asm {
    pub statement: fugato_ir::Asm,
    /// Outputs, then inputs.
    pub operands: Vec<AsmOperand>,
}

#[derive(Clone, Copy, Debug)]
pub enum AsmOperand {
    Output(Id),
    Input(Id, FileId),
    Tied { value: Id, output: usize },
    Number(i128),
}

#[derive(Clone, Debug, Default)]
pub struct Edge {
    pub to: usize,
    pub arguments: Vec<Id>,
}

#[derive(Debug, Default)]
pub enum Exit {
    #[default]
    Unreachable,
    Jump(Edge),
    /// To the first edge if the condition holds.
    Branch(Id, [Edge; 2]),
    /// The end of a hardware loop: to the first edge while its count lasts.
    Repeat([Edge; 2]),
    Return(Vec<Passed>),
}

#[derive(Debug, Default)]
pub struct Loop {
    pub preheader: usize,
    pub header: usize,
    pub position: Position,
    pub hardware: Option<HardwareLoop>,
    pub has_calls: bool,
    pub hints: fugato_ir::LoopHints,
    /// Each entry has groups of pointers, through which no two groups reach the same memory.
    pub disjoint: Vec<Vec<Vec<Id>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct HardwareLoop {
    /// The name of the recipe that starts it.
    pub recipe: &'static str,
    pub count: Id,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Unreachable | Self::Return(_) => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) | Self::Repeat(edges) => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Unreachable | Self::Return(_) => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) | Self::Repeat(edges) => edges,
        }
    }

    pub fn reads(&self) -> Vec<Id> {
        let own = match self {
            Self::Branch(condition, _) => vec![*condition],
            Self::Return(results) => results.iter().map(|result| result.value).collect(),
            _ => Vec::new(),
        };
        own.into_iter().chain(self.edges().iter().flat_map(|edge| edge.arguments.iter().copied())).collect()
    }
}

impl Step {
    /// The values that it needs, whatever becomes of its results.
    pub fn reads(&self) -> Vec<Id> {
        match self {
            Self::Compute(_) | Self::Receive(_) | Self::FindArguments(_) => Vec::new(),
            Self::Load { root, .. } | Self::Store { root, .. } | Self::SetStack(root) => vec![*root],
            Self::Call { callee, arguments, .. } => {
                let target = if let Callee::At(target) = callee { Some(*target) } else { None };
                arguments.iter().map(|argument| argument.value).chain(target).collect()
            }
            Self::Asm(asm) => Vec::from_iter(asm.operands.iter().filter_map(|operand| match *operand {
                AsmOperand::Input(value, _) | AsmOperand::Tied { value, .. } => Some(value),
                _ => None,
            })),
        }
    }

    /// The inputs that it gives a value.
    pub fn defines(&self) -> Vec<Id> {
        match self {
            Self::Compute(_) | Self::Store { .. } | Self::SetStack(_) => Vec::new(),
            Self::Load { input, .. } | Self::FindArguments(input) => vec![*input],
            Self::Receive(results) | Self::Call { results, .. } => {
                results.iter().map(|result| result.value).collect()
            }
            Self::Asm(asm) => Vec::from_iter(asm.operands.iter().filter_map(|operand| match *operand {
                AsmOperand::Output(input) => Some(input),
                _ => None,
            })),
        }
    }
}
