//! fugato software-pipelines hot loops for cores that do not reorder instructions.
//!
//! ```
//! use fugato::{LoopStatus, Machine, Settings};
//!
//! let machine = Machine::builtin("cortex-a55").unwrap();
//! let text = "
//!     .globl  scale
//! scale:
//!     cbz     x1, .Lend
//! .Lloop:
//!     ldr     s1, [x0]
//!     fmul    s1, s1, s0
//!     str     s1, [x0], #4
//!     subs    x1, x1, #1
//!     b.ne    .Lloop
//! .Lend:
//!     ret
//! ";
//! let optimized = fugato::optimize(text, &machine, &Settings::default()).unwrap();
//! assert_eq!(optimized.loops[0].status, LoopStatus::Pipelined);
//! ```
//!
//! | Command | Function |
//! |---|---|
//! | `optimize` | [`optimize`], [`optimize_source`] |
//! | `compile` | [`compile`], [`translate`], [`header`] |
//! | `superloop` | [`superloop`] |
//! | `run` | [`run`]; [`sim`] for more, and [`ir::Interpreter`] for `--interpret` |
//! | `check` | [`check`], [`check_bundles`] |
//! | `schedule` | [`sched`] |
//! | `targets` | [`Machine`], [`builtin_names`] |
//! | `--remarks`, `--report` | [`report`] |
//!
//! # A kernel in a `build.rs`
//!
//! With `fugato` among the build dependencies, this compiles `kernel.c`. The crate then takes the result in with
//! `core::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/kernel.s")), options(raw))`.
//!
//! ```
//! use std::path::Path;
//! use std::{env, fs};
//!
//! use fugato::{CompileSettings, Machine, SourceFile, SourceOptions};
//!
//! fn build_kernel(source: &Path, out_dir: &Path) -> Result<(), Box<dyn std::error::Error>> {
//!     println!("cargo::rerun-if-changed={}", source.display());
//!     let machine = Machine::builtin("cortex-a55").ok_or("no such core")?;
//!     let file = SourceFile { name: source.display().to_string(), text: fs::read_to_string(source)? };
//!     let compiled = fugato::compile(&file, &machine, &SourceOptions::default(), &CompileSettings::default())?;
//!     Ok(fs::write(out_dir.join("kernel.s"), compiled.text)?)
//! }
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//! #   let folder = tempfile::tempdir()?;
//! #   env::set_current_dir(&folder)?;
//! #   fs::write("kernel.c", "void twice(int n, int *x) { for (int i = 0; i < n; i++) x[i] *= 2; }")?;
//!     let out_dir = env::var_os("OUT_DIR").unwrap_or_default();
//!     build_kernel(Path::new("kernel.c"), Path::new(&out_dir))?;
//! #   assert!(fs::read_to_string(Path::new(&out_dir).join("kernel.s"))?.contains("twice:"));
//!     Ok(())
//! }
//! ```

mod check;
mod compile;
mod header;
#[doc(hidden)]
pub mod host;
mod optimize;
mod run;
mod source;
mod superloop;

pub use check::{check, check_bundles};
pub use compile::{compile, compile_module};
pub use fugato_asm::{Include, Source, SourceError, SourceFile};
pub use fugato_base::explanation;
pub use fugato_base::{
    Diagnostic, LoopRemark, LoopStatus, PipelineFigures, RegionRemark, RegionStatus, Span,
};
pub use fugato_check::Proof;
pub use fugato_driver::{Comments, CompileSettings, Compiled, Counsel, Dump, Optimized, Pass, Settings};
pub use fugato_ir as ir;
pub use fugato_machine::{Machine, builtin_names};
pub use fugato_poly::{Method, Options as SuperloopOptions, Step, Trace};
pub use fugato_report as report;
pub use fugato_sched as sched;
pub use fugato_sim as sim;
pub use header::header;
pub use optimize::{optimize, optimize_source};
pub use run::{Argument, Happening, Invocation, Ran, run};
pub use source::{Language, SourceOptions, error_at, translate};
pub use superloop::{Reordered, superloop};
