//! C11 with the GNU extensions that kernels use, from the preprocessor's output to the kernel IR.
//!
//! The caller runs the preprocessor, with [`HEADERS`] and [`predefined_macros`] in place of the host's. Then
//! `syntax` parses, `check` builds a typed tree, and `lower` turns that into IR.

mod check;
mod constant;
mod error;
mod headers;
mod literal;
mod lower;
pub mod regions;
mod syntax;
mod tree;
mod types;

use fugato_base::DataLayout;
use fugato_ir::Module;

pub use error::{Error, Location};
pub use headers::{HEADERS, predefined_macros};

/// The flags that change what a program means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// `-ffast-math`, but for contraction.
    pub fast_math: bool,
    /// `-ffp-contract=fast`
    pub contract: bool,
    /// `-fwrapv`
    pub wrapping: bool,
    /// False for `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// `inline` as gcc had it before C99.
    pub gnu_inline: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { fast_math: false, contract: false, wrapping: false, strict_aliasing: true, gnu_inline: false }
    }
}

/// Translates preprocessed C, whose line markers say where each line came from.
///
/// # Errors
/// The first thing that is invalid, not supported, or nested too deeply.
pub fn translate(preprocessed: &str, layout: &DataLayout, options: &Options) -> Result<Module, Error> {
    let (syntax, tree) = syntax::parse(preprocessed)?;
    let unit = check::check(&syntax, &tree, layout, options);
    let module = unit.and_then(|unit| lower::lower(&unit, &syntax.tokens, options));
    module.map_err(|mistake| syntax.locate(mistake))
}
