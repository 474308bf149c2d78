//! What is wrong with one file by itself.

use fugato_asm::{Module, Statement};
use fugato_base::Diagnostic;

use crate::{Severity, timed};

/// The places that break a rule of the core, in the order of the text. Where the core exposes its timing, that
/// includes every result that is read too early and every collision, on any path.
pub fn hazards(module: &Module) -> Vec<Diagnostic> {
    let machine = module.machine;
    if machine.exposes_timing() {
        let found = module.functions.iter().flat_map(|function| timed::paths::follow(module, function));
        return found
            .filter(|(severity, _)| *severity > Severity::Untranslatable)
            .map(|(_, hazard)| hazard)
            .collect();
    }
    let mistake = |statement: &Statement| {
        let bundle = statement.bundle().filter(|bundle| bundle.undescribed.is_empty())?;
        let mistake = machine.is_legal_bundle(&bundle.instructions).err()?;
        Some(Diagnostic::at(statement.span, mistake))
    };
    module.statements.iter().filter_map(mistake).collect()
}
