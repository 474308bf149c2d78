//! The subcommands, one to a file, and what they share: options, reading, writing and reporting failure.

mod assembly;
pub mod cc;
pub mod check;
pub mod compile;
pub mod completions;
pub mod examples;
mod excerpt;
mod explain;
mod failure;
mod input;
pub mod optimize;
mod output;
mod passes;
mod preprocessor;
mod progress;
pub mod run;
pub mod schedule;
mod scope;
mod source;
pub mod superloop;
mod target;
pub mod targets;
pub mod threads;

use fugato::host::encoding;

pub use assembly::AssemblyOptions;
pub use failure::Failure;
pub use input::Input;
pub use output::{tell, write_bytes, write_text};
pub use source::{SourceArguments, with_long_std};
pub use target::{TargetOptions, load_core};
