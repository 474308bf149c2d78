//! What is wrong with one file by itself.

use fugato_asm::Module;
use fugato_base::Diagnostic;

/// The bundles that break a rule of the core, in the order of the text.
pub fn hazards(module: &Module) -> Vec<Diagnostic> {
    let machine = module.machine;
    let mistake = |statement: &fugato_asm::Statement| {
        let bundle = statement.bundle().filter(|bundle| bundle.undescribed.is_empty())?;
        let mistake = machine.is_legal_bundle(&bundle.instructions).err()?;
        Some(Diagnostic::at(statement.span, mistake))
    };
    module.statements.iter().filter_map(mistake).collect()
}
