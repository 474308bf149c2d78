//! What every other crate shares: source positions, diagnostics, remarks and data layouts.

mod diagnostic;
pub mod explanation;
mod layout;
mod lines;
mod names;
mod remark;

pub use diagnostic::{Diagnostic, Span};
pub use layout::DataLayout;
pub use lines::LineIndex;
pub use names::{no_such_name, suggestion};
pub use remark::{LoopRemark, LoopStatus, PipelineFigures, RegionRemark, RegionStatus, Widening, figure};
