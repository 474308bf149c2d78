//! The subcommands, one to a file, and what they share: reading, writing and reporting failure.

mod assembly;
pub mod cc;
pub mod check;
mod encoding;
mod excerpt;
mod failure;
mod input;
pub mod optimize;
mod output;
mod preprocessor;
pub mod run;
pub mod schedule;
mod target;
pub mod targets;

pub use assembly::AssemblyOptions;
pub use failure::Failure;
pub use input::Input;
pub use output::{write_bytes, write_text};
pub use target::TargetOptions;
