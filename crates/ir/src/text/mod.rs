//! The text form. Printing a module, parsing that and printing again gives the same text.
//!
//! `{}` prints a module without source positions and `{:#}` with them. Values, labels and slots are
//! numbered as they appear, and a constant is written where it is used.

mod cursor;
mod header;
mod parse;
mod print;

pub use parse::parse;

use crate::{Inlining, Linkage, OpKind};

const LINKAGES: [(&str, Linkage); 3] =
    [("internal", Linkage::Internal), ("weak", Linkage::Weak), ("inline_only", Linkage::InlineOnly)];

const INLININGS: [(&str, Inlining); 3] =
    [("inline", Inlining::Hint), ("always_inline", Inlining::Always), ("never_inline", Inlining::Never)];

/// The operations that have no attributes.
const PLAIN: [(&str, OpKind); 19] = [
    ("undefined", OpKind::Undefined),
    ("fma", OpKind::Fma),
    ("select", OpKind::Select),
    ("splat", OpKind::Splat),
    ("vector", OpKind::BuildVector),
    ("extract", OpKind::Extract),
    ("insert", OpKind::Insert),
    ("sdot", OpKind::Dot { signed: [true, true] }),
    ("udot", OpKind::Dot { signed: [false, false] }),
    ("sudot", OpKind::Dot { signed: [true, false] }),
    ("usdot", OpKind::Dot { signed: [false, true] }),
    ("save_stack", OpKind::SaveStack),
    ("restore_stack", OpKind::RestoreStack),
    ("if", OpKind::If),
    ("block", OpKind::Block),
    ("yield", OpKind::Yield),
    ("return", OpKind::Return),
    ("unreachable", OpKind::Unreachable),
    ("trap", OpKind::Trap),
];
