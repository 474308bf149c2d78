//! What a caller can choose: the engine, the effort and the objective.

use std::fmt;
use std::str::FromStr;

/// Gives an enum its list of variants and their names in both directions.
macro_rules! named_variants {
    ($type:ident, $noun:literal, $count:literal, $($variant:ident => $name:literal),+) => {
        impl $type {
            /// Every variant.
            pub const ALL: [Self; $count] = [$(Self::$variant),+];

            /// The name that `Display` prints and `FromStr` reads.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Self::ALL.into_iter().find(|variant| variant.name() == text).ok_or_else(|| {
                    format!("unknown {} `{text}`; expected one of {}", $noun, [$($name),+].join(", "))
                })
            }
        }
    };
}

/// A way to find a modulo schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Engine {
    /// The cheap engines first, then local search and the exact engine in the gap above the lower bound.
    #[default]
    Auto,
    /// List-schedules the unwound loop until it repeats (Dupont de Dinechin and Munier-Kordon).
    Convergent,
    /// Places each operation once, next to its neighbours (Llosa).
    Swing,
    /// Places by height, and ejects what is in the way (Rau).
    Iterative,
    /// Places by least slack, early or late as lifetimes ask (Huff).
    Slack,
    /// Backtracks over several priority lists (Ruttenberg).
    Backtrack,
    /// Asks a SAT solver.
    Exact,
}

named_variants!(Engine, "engine", 7, Auto => "auto", Convergent => "convergent", Swing => "swing",
    Iterative => "iterative", Slack => "slack", Backtrack => "backtrack", Exact => "exact");

/// How much work a search may do. Work is counted in steps, so results do not depend on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Effort {
    /// Heuristics and a short local search.
    Quick,
    /// Also a short exact search.
    #[default]
    Normal,
    /// Every heuristic, and a long exact search.
    Max,
}

named_variants!(Effort, "effort", 3, Quick => "quick", Normal => "normal", Max => "max");

/// What the schedule of a block minimizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Objective {
    /// The last completion. Deadlines must be met.
    Makespan,
    /// The most by which a completion exceeds its deadline. Deadlines may be missed.
    Lateness,
}

named_variants!(Objective, "objective", 2, Makespan => "makespan", Lateness => "lateness");

/// How to schedule a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The engine.
    pub engine: Engine,
    /// The budgets.
    pub effort: Effort,
    /// Smaller IIs are not tried. Those that no bound refutes keep the result from being `optimal`.
    pub min_ii: Option<u32>,
    /// Greater IIs are not tried.
    pub max_ii: Option<u32>,
    /// Caps the SAT conflicts spent on the loop, in place of what `effort` allows. Local search scales with it.
    pub max_conflicts: Option<u64>,
}
