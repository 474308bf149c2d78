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

mod compile;
#[doc(hidden)]
pub mod host;
mod optimize;
mod source;
mod superloop;

pub use compile::{compile, compile_module};
pub use fugato_asm::{Include, Source, SourceError, SourceFile};
pub use fugato_base::{
    Diagnostic, LoopRemark, LoopStatus, PipelineFigures, RegionRemark, RegionStatus, Span,
};
pub use fugato_driver::{CompileSettings, Compiled, Dump, Optimized, Pass, Settings};
pub use fugato_ir as ir;
pub use fugato_machine::Machine;
pub use fugato_poly::{Method, Options as SuperloopOptions, Step, Trace};
pub use fugato_sched as sched;
pub use optimize::{optimize, optimize_source};
pub use source::{Language, SourceOptions, error_at, translate};
pub use superloop::{Reordered, superloop};
