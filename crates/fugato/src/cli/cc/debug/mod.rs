//! Drops the locations of variables in the functions that were rewritten, since they may now be false.
//!
//! Compilers write offsets into `.debug_info` as plain numbers, so no entry may change its size. Instead,
//! an entry gets a twin of its abbreviation that calls the location by an attribute which no debugger knows.

mod abbreviations;
mod bytes;
mod entries;

use std::collections::{BTreeMap, BTreeSet};

use fugato_asm::{Edit, Function, Module, apply_edits};
use fugato_machine::Machine;

use abbreviations::Abbreviations;
use bytes::Bytes;
use entries::Variable;

/// Gives `after`, which is a rewrite of `before`, without the locations that the rewrite put in doubt.
pub fn drop_false_locations(before: &str, after: &str, machine: &Machine) -> Result<String, String> {
    if before == after || !after.contains(".debug_info") {
        return Ok(after.to_owned());
    }
    let parse = |text| Module::parse(text, machine).map_err(|mistake| mistake.to_string());
    let (before, after) = (parse(before)?, parse(after)?);
    let edits = edits(&after, &rewritten_labels(&before, &after));
    Ok(apply_edits(after.text, &edits.ok_or("its debug information has a form that fugato cannot read")?))
}

/// The labels in the functions whose code differs.
fn rewritten_labels<'a>(before: &Module, after: &'a Module) -> BTreeSet<&'a str> {
    let old: BTreeMap<&str, Vec<&str>> =
        before.functions.iter().map(|function| (function.name.as_str(), code(before, function))).collect();
    let rewritten = after
        .functions
        .iter()
        .filter(|function| old.get(function.name.as_str()) != Some(&code(after, function)));
    rewritten
        .flat_map(|function| &function.statements)
        .filter_map(|&at| after.statements[at].label())
        .collect()
}

fn code<'a>(module: &'a Module, function: &Function) -> Vec<&'a str> {
    function.statements.iter().map(|&at| module.code(module.statements[at].span)).collect()
}

fn edits(module: &Module, rewritten: &BTreeSet<&str>) -> Option<Vec<Edit>> {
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
