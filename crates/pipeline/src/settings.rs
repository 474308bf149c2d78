//! The passes by name, and what the user may choose about them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use fugato_asm::{Function, Module};
use fugato_sched::{Effort, Engine};

/// A step that can be switched off or dumped. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Convert,
    Exits,
    Split,
    Unroll,
    Speculate,
    Forward,
    Fold,
    Copies,
    Hoist,
    Spill,
    Expand,
    Guard,
    Modulo,
    HardwareLoop,
    Borrow,
    Pipeline,
    Schedule,
    Superblock,
    Move,
    Fill,
    Prove,
}

impl Pass {
    /// Each pass with its name and what it does.
    pub const ALL: [(Self, &str, &str); 21] = [
        (Self::Convert, "convert", "turn branches within a loop into selects and predicates"),
        (Self::Exits, "exits", "pipeline while loops, and loops that may end early"),
        (Self::Split, "split", "replace instructions by equivalent forms"),
        (Self::Unroll, "unroll", "unroll a loop before scheduling it"),
        (Self::Speculate, "speculate", "let loads pass exits where they cannot fault"),
        (Self::Forward, "forward", "replace loads by values that the loop already has"),
        (Self::Fold, "fold", "fold pointer steps into offsets"),
        (Self::Copies, "copies", "propagate copies"),
        (Self::Hoist, "hoist", "move invariants before the loop"),
        (Self::Spill, "spill", "reload invariants when registers are short"),
        (Self::Expand, "expand", "unroll a kernel to rename its values, instead of copying them"),
        (Self::Guard, "guard", "let loads pass stores, under run-time guards"),
        (Self::Modulo, "modulo", "solve the loop's scheduling problem"),
        (Self::HardwareLoop, "hardware-loop", "make a kernel a hardware loop where the input has none"),
        (Self::Borrow, "borrow", "save live registers and use them"),
        (Self::Pipeline, "pipeline", "add a pipelined fast path to each loop"),
        (Self::Schedule, "schedule", "schedule and bundle straight code"),
        (Self::Superblock, "superblock", "move instructions up past the side exits of loops"),
        (Self::Move, "move", "move instructions among equivalent units"),
        (Self::Fill, "fill", "fill the delay slots of branches"),
        (Self::Prove, "prove", "prove the output equivalent to the input"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Pass {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|(_, name, _)| *name == text);
        found.map(|&(pass, ..)| pass).ok_or_else(|| format!("no pass is named `{text}`"))
    }
}

/// Which loops get a comment that explains them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comments {
    /// Those that we wrote.
    #[default]
    Auto,
    All,
    None,
}

/// Which assumptions are changed, to measure what each would gain. Each is one more run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counsel {
    /// Those that what limits a loop points to.
    #[default]
    Auto,
    All,
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub engine: Engine,
    pub effort: Effort,
    /// Whether the number, width and order of all accesses must stay, as volatile ones need.
    pub strict_memory: bool,
    /// The functions that have `strict_memory` even if the others do not.
    pub strict_functions: BTreeSet<String>,
    /// Whether most loops are cold, as in a whole build, so that time and code size count for more.
    pub frugal: bool,
    pub disabled: BTreeSet<Pass>,
    pub dumped: BTreeSet<Pass>,
    pub comments: Comments,
    pub advice: Counsel,
    /// Unless it is empty, only these functions are worked on.
    pub functions: BTreeSet<String>,
    /// How many times its instructions a function may come to have.
    pub max_growth: Option<f64>,
    /// The most instructions for a function, by its name. It overrides `max_growth`.
    pub size_limits: BTreeMap<String, usize>,
}

impl Settings {
    pub fn allows(&self, pass: Pass) -> bool {
        !self.disabled.contains(&pass)
    }

    pub fn selects(&self, function: &str) -> bool {
        self.functions.is_empty() || self.functions.contains(function)
    }

    /// What holds in that function. A strict name that the module lacks may be an alias of any.
    pub(crate) fn within(&self, module: &Module, function: &Function) -> Cow<'_, Self> {
        let is_missing = |name: &String| module.functions.iter().all(|other| other.name != *name);
        match self.strict_functions.contains(&function.name) || self.strict_functions.iter().any(is_missing) {
            true => Cow::Owned(Self { strict_memory: true, ..self.clone() }),
            false => Cow::Borrowed(self),
        }
    }

    /// For a run whose figures alone are wanted.
    pub fn for_measuring(&self) -> Self {
        let mut settings =
            Self { comments: Comments::None, advice: Counsel::None, dumped: BTreeSet::new(), ..self.clone() };
        settings.disabled.insert(Pass::Prove);
        settings
    }
}
