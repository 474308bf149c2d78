//! fugato software-pipelines hot loops for cores that do not reorder instructions.

pub use fugato_base::{Diagnostic, LoopRemark, LoopStatus, PipelineFigures, Span};
pub use fugato_sched as sched;
