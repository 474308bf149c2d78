//! What every other crate shares: source positions, diagnostics and remarks.

mod diagnostic;
mod layout;
mod remark;

pub use diagnostic::{Diagnostic, Span};
pub use layout::DataLayout;
pub use remark::{LoopRemark, LoopStatus, PipelineFigures, RegionRemark, RegionStatus, Widening, figure};
