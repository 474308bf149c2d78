//! What every other crate shares: source positions, diagnostics and remarks.

mod diagnostic;
mod remark;

pub use diagnostic::{Diagnostic, Span};
pub use remark::{LoopRemark, LoopStatus, PipelineFigures, figure};
