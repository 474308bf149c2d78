//! The C front end, through the library.

mod diagnostics;
mod programs;

use fugato::ir::Module;
use fugato::{Machine, SourceError, SourceFile, SourceOptions};

fn translate(
    name: &str,
    text: &str,
    machine: &Machine,
    options: &SourceOptions,
) -> Result<Module, SourceError> {
    let module =
        fugato::translate(&SourceFile { name: name.to_owned(), text: text.to_owned() }, machine, options)?;
    assert_eq!(fugato::ir::verify(&module), Ok(()), "{name}");
    Ok(module)
}
