//! Mends the debug information of rewritten functions: their lines, and the locations of their variables,
//! which may now be false and are dropped.
//!
//! Compilers write offsets into `.debug_info` as plain numbers, so no entry may change its size. Instead,
//! an entry gets a twin of its abbreviation that calls the location by an attribute which no debugger knows.

mod abbreviations;
mod bytes;
mod entries;
mod lines;

use std::collections::{BTreeMap, BTreeSet};

use fugato_asm::{Edit, Function, Module, apply_edits};
use fugato_machine::Machine;

use abbreviations::Abbreviations;
use bytes::Bytes;
use entries::Variable;

/// Gives `after`, which is a rewrite of `before`, with true lines and without the locations that are in doubt.
pub fn keep_true(before: &str, after: &str, machine: &Machine) -> Result<String, String> {
    if before == after || !after.contains(".debug_") {
        return Ok(after.to_owned());
    }
    let before = Module::parse(before, machine).map_err(|mistake| mistake.to_string())?;
    let after = before.parse_rewrite(after).map_err(|mistake| mistake.to_string())?;
    let pairs = before.functions.iter().zip(&after.functions);
    let rewritten = Vec::from_iter(pairs.filter(|(old, new)| code(&before, old) != code(&after, new)));
    let mut edits =
        Vec::from_iter(rewritten.iter().flat_map(|(old, new)| lines::edits((&before, old), (&after, new))));
    if after.text.contains(".debug_info") {
        let statements = rewritten.iter().flat_map(|(_, new)| &new.statements);
        let labels = statements.filter_map(|&at| after.statements[at].label()).collect();
        let unreadable = "its debug information has a form that fugato cannot read";
        edits.extend(hide_locations(&after, &labels).ok_or(unreadable)?);
    }
    Ok(apply_edits(after.text, &edits))
}

fn code<'a>(module: &'a Module, function: &Function) -> Vec<&'a str> {
    function.statements.iter().map(|&at| module.code(module.statements[at].span)).collect()
}

fn hide_locations(module: &Module, rewritten: &BTreeSet<&str>) -> Option<Vec<Edit>> {
    let mut abbreviations = Abbreviations::read(&mut Bytes::of_section(module, ".debug_abbrev")?)?;
    let variables =
        entries::variables(&mut Bytes::of_section(module, ".debug_info")?, &abbreviations, rewritten)?;
    let mut by_code: BTreeMap<u64, Vec<Variable>> = BTreeMap::new();
    variables.into_iter().for_each(|variable| by_code.entry(variable.code).or_default().push(variable));
    let mut edits = Vec::new();
    for (code, variables) in by_code {
        let (twin, edit) = abbreviations.hide_location(code);
        edits.push(edit);
        edits.extend(
            variables
                .iter()
                .map(|variable| Edit { span: variable.code_span, text: format!(".uleb128 {twin}") }),
        );
    }
    Some(edits)
}
