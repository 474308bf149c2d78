//! Why a run stopped before its function returned.

use std::fmt;

use fugato_base::{Diagnostic, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The instruction at fault, or its bundle.
    pub span: Span,
    /// Counted from 1.
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// `place` says where the address lies, in words.
    OutOfBounds {
        store: bool,
        address: u64,
        bytes: u64,
        place: String,
    },
    Misaligned {
        store: bool,
        address: u64,
        bytes: u64,
    },
    /// A store to the region of that name.
    ReadOnly(String),
    /// Execution arrived at an address that holds no instruction.
    NoCode(u64),
    Undescribed,
    /// An access to a section that has a directive which the simulator cannot evaluate.
    UnknownData,
    /// The file uses a symbol that neither it nor the simulator defines.
    Undefined(String),
    StepLimit(u64),
    /// On a core that exposes its timing, two instructions met in a way whose outcome is not defined.
    Collision(String),
}

impl fmt::Display for FaultKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = |store: bool, bytes: u64, address: u64| {
            format!("the {bytes}-byte {} at {address:#x}", if store { "store" } else { "load" })
        };
        match *self {
            Self::OutOfBounds { store, address, bytes, ref place } => {
                write!(formatter, "{} is out of bounds: {place}", access(store, bytes, address))
            }
            Self::Misaligned { store, address, bytes } => {
                write!(formatter, "{} is misaligned", access(store, bytes, address))
            }
            Self::ReadOnly(ref name) => write!(formatter, "a store to {name}, which is read-only"),
            Self::NoCode(address) => {
                write!(formatter, "execution goes on at {address:#x}, where there is no instruction")
            }
            Self::Undescribed => write!(formatter, "the core's description lacks this, so it cannot be run"),
            Self::UnknownData => {
                write!(formatter, "the code uses this section, and this data cannot be evaluated")
            }
            Self::Undefined(ref name) => write!(formatter, "`{name}` is not defined in this file"),
            Self::Collision(ref what) => formatter.write_str(what),
            Self::StepLimit(limit) => write!(formatter, "the function has not returned after {limit} steps"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.kind)
    }
}

impl std::error::Error for Fault {}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        Self::at(fault.span, fault.kind.to_string())
    }
}
