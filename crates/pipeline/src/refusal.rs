//! Why a loop stays as it was.

use std::fmt;

use fugato_machine::Machine;
use fugato_regalloc::Shortage;

use crate::Pass;

/// Bodies with more instructions are only list-scheduled.
pub(crate) const MOST_INSTRUCTIONS: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Refusal {
    Disabled(Pass),
    Buffered,
    Rigid,
    Undescribed(String),
    /// What its body does that cannot be converted.
    Branches(&'static str),
    Keep,
    Remainder,
    StrictExit,
    ExitAfterStore,
    Calls,
    Fence(String),
    Directive(String),
    Uncounted,
    TooLarge,
    /// An instruction that is described, but that the pipeliner cannot move or rename.
    Unsupported(String),
    NoRoom,
    /// A register that the added code would overwrite.
    Clobbers(String),
    NoRecipe(String),
    Registers(String),
    Offsets,
    Unguardable,
    Unschedulable(String),
    /// What limits the loop, and the cycles that it takes without a pipeline.
    NoGain {
        limit: String,
        cycles: f64,
    },
    FewIterations(u64),
    Growth,
}

impl Refusal {
    pub fn of_shortage(machine: &Machine, Shortage(file): Shortage) -> Self {
        Self::Registers(machine.registers.file(file).name.clone())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled(pass) => write!(f, "the `{pass}` pass is disabled"),
            Self::Buffered => write!(f, "the core reorders its instructions by itself"),
            Self::Rigid => write!(f, "its function depends on the size of its own code"),
            Self::Undescribed(text) => write!(f, "`{text}` is not described for this core"),
            Self::Branches(how) => write!(f, "its body {how}"),
            Self::Keep => write!(f, "a comment says to keep it"),
            Self::ExitAfterStore => write!(f, "an exit may depend on a store of its own iteration"),
            Self::StrictExit => write!(f, "it may end early, and strict memory lets no load be repeated"),
            Self::Remainder => {
                write!(f, "it seems to be the remainder of a vector loop, and the effort is quick")
            }
            Self::Calls => write!(f, "it calls a function"),
            Self::Fence(text) => write!(f, "nothing may move across `{text}`"),
            Self::Directive(name) => write!(f, "it holds a `{name}` directive"),
            Self::Uncounted => write!(f, "it has no exit that can be counted or moved"),
            Self::TooLarge => write!(f, "it has more than {MOST_INSTRUCTIONS} instructions"),
            Self::Unsupported(text) => write!(f, "`{text}` cannot be moved"),
            Self::NoRoom => write!(f, "its function has no place for new code"),
            Self::Clobbers(name) => write!(f, "the tests before a pipeline would overwrite `{name}`"),
            Self::NoRecipe(name) => write!(f, "the description has no recipe `{name}` that fits"),
            Self::Registers(file) => write!(f, "a pipeline needs more `{file}` registers than there are"),
            Self::Offsets => write!(f, "a pipeline's offsets cannot be encoded"),
            Self::Unguardable => write!(f, "its accesses sweep too far for a guard to keep them apart"),
            Self::Unschedulable(why) => write!(f, "no schedule was found: {why}"),
            Self::NoGain { limit, cycles } => {
                write!(f, "a pipeline would not beat {} cycles; {limit}", fugato_base::figure(*cycles))
            }
            Self::Growth => write!(f, "a pipeline would make its function larger than --max-growth allows"),
            Self::FewIterations(count) => write!(f, "it runs only {count} times"),
        }
    }
}
