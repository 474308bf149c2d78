//! The ways in which a case can fail, for the fuzzers and for the kernels.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// The input is at fault: it is malformed, or its calls are undefined.
    Unusable,
    /// The code is right on every call, but the back end undid a rewrite that failed its proof.
    Unproven,
    /// Compilation ended in an error.
    Refused,
    Panic,
    /// A rewrite is wrong. Its proof failed, so a user would have got the original.
    WrongButRefused,
    /// The optimized module of kernel IR means something else.
    WrongIr,
    /// The machine code that a user would have got does something else, or is malformed.
    Wrong,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub flaw: Flaw,
    pub message: String,
}

impl Flaw {
    /// The worst first.
    pub const ALL: [Self; 7] = [
        Self::Wrong,
        Self::WrongIr,
        Self::WrongButRefused,
        Self::Panic,
        Self::Refused,
        Self::Unproven,
        Self::Unusable,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unusable => "unusable",
            Self::Unproven => "unproven",
            Self::Refused => "refused",
            Self::Panic => "panic",
            Self::WrongButRefused => "wrong-but-refused",
            Self::WrongIr => "wrong-ir",
            Self::Wrong => "wrong",
        }
    }

    pub(crate) fn because(self, message: impl ToString) -> Failure {
        Failure { flaw: self, message: message.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.flaw.name(), self.message)
    }
}

/// How many failures there are of each kind that occurs, in words.
pub fn summary(failures: &[(u64, Failure)]) -> String {
    let count = |flaw| failures.iter().filter(|(_, failure)| failure.flaw == flaw).count();
    let occurring = Flaw::ALL.into_iter().filter(|&flaw| count(flaw) > 0);
    let counts = Vec::from_iter(occurring.map(|flaw| format!("{} {}", count(flaw), flaw.name())));
    if counts.is_empty() { "no failures".to_owned() } else { counts.join(", ") }
}

/// The failure that an examination ends in, where a panic is one too.
pub(crate) fn failure_of(examine: impl FnOnce() -> Result<(), Failure>) -> Option<Failure> {
    catch_panic(examine).unwrap_or_else(Err).err()
}

/// What the work gives, unless it panics.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Flaw::Panic.because(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default())
    })
}
