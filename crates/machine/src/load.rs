//! From description text to a [`Machine`]: inheritance, then each section in turn.

use fugato_base::{DataLayout, Diagnostic, Span};
use fugato_sched::Resource;
use toml::{Table, Value};

use crate::form::Forms;
use crate::meaning::{Expression, Functions};
use crate::schema::Description;
use crate::selection::Selection;
use crate::timing::Timings;
use crate::{Abi, FORMAT_VERSION, Machine, Registers, builtin, builtin_names, recipe};

impl Machine {
    /// The built-in core of that name. Its forms are compiled on first use; a test validates them all.
    pub fn builtin(name: &str) -> Option<Machine> {
        let text = builtin_names().find(|&known| known == name).and_then(builtin::source)?;
        Some(load(text).unwrap_or_else(|error| panic!("the built-in description {name} is broken: {error}")))
    }

    /// Loads a user's description and validates all of it.
    pub fn from_description(text: &str) -> Result<Machine, Diagnostic> {
        let machine = load(text)?;
        match machine.mistakes().into_iter().next() {
            Some(mistake) => Err(Diagnostic::new(mistake)),
            None => Ok(machine),
        }
    }

    /// Compiles every form and lists what is wrong with them.
    pub fn mistakes(&self) -> Vec<String> {
        let in_forms = self.form_ids().filter_map(|id| self.try_form(id).err()).map(str::to_owned);
        let mistakes: Vec<String> = in_forms
            .chain(self.issue_mistakes())
            .chain(self.routine_mistakes())
            .chain(self.rule_mistakes())
            .collect();
        if !mistakes.is_empty() {
            return mistakes;
        }
        // Only forms that are sound can be parsed.
        let examples = self.issue.shadows.iter().flat_map(|shadow| shadow.first.iter().chain(&shadow.later));
        let unknown = examples.filter(|line| self.parse(line).is_err());
        unknown.map(|line| format!("`issue.shadows` has `{line}`, which is no instruction")).collect()
    }
}

fn load(text: &str) -> Result<Machine, Diagnostic> {
    let mut merged = Table::new();
    merge_file(&mut merged, text, &mut Vec::new())?;
    let description: Description =
        merged.try_into().map_err(|error: toml::de::Error| Diagnostic::new(error.to_string().trim()))?;
    build(description).map_err(Diagnostic::new)
}

/// Merges what the file extends, each part once, and then the file itself.
fn merge_file(merged: &mut Table, text: &str, seen: &mut Vec<String>) -> Result<(), Diagnostic> {
    let mut file: Table = text.parse().map_err(|error: toml::de::Error| Diagnostic {
        message: error.message().to_owned(),
        span: error.span().map(|range| Span::new(range.start, range.end)),
    })?;
    if file.remove("format").and_then(|format| format.as_integer()) != Some(FORMAT_VERSION.into()) {
        return Err(Diagnostic::new(format!("a description must say `format = {FORMAT_VERSION}`")));
    }
    let parents = match file.remove("extends") {
        Some(Value::Array(parents)) => parents,
        other => Vec::from_iter(other),
    };
    for parent in parents {
        let unknown =
            || Diagnostic::new(format!("`extends` names {parent}, which is not a built-in description"));
        let name = parent.as_str().ok_or_else(unknown)?;
        if !seen.iter().any(|earlier| earlier == name) {
            seen.push(name.to_owned());
            merge_file(merged, builtin::source(name).ok_or_else(unknown)?, seen)?;
        }
    }
    for (key, value) in file {
        match (merged.get_mut(&key), value) {
            (Some(Value::Table(inherited)), Value::Table(own)) => inherited.extend(own),
            (Some(Value::Array(inherited)), Value::Array(own)) => inherited.extend(own),
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    Ok(())
}

fn build(description: Description) -> Result<Machine, String> {
    if !(8..=64).contains(&description.memory.address_bits) || description.issue.stages_per_cycle == 0 {
        return Err("`address_bits` must be from 8 to 64, and `stages_per_cycle` at least 1".into());
    }
    let registers = Registers::new(&description.files, &description.classes)?;
    let resources: Vec<Resource> =
        description.resources.into_iter().map(|(name, capacity)| Resource { name, capacity }).collect();
    let relocations = description
        .relocations
        .into_iter()
        .map(|(name, value)| Ok((name, Expression::parse(&value)?)))
        .collect::<Result<_, String>>()?;
    let pointer_bits = description.memory.address_bits;
    let usual_layout = if pointer_bits > 32 { DataLayout::default() } else { DataLayout::ilp32() };
    Ok(Machine {
        layout: DataLayout { pointer_bits, ..description.layout.unwrap_or(usual_layout) },
        selection: Selection::new(
            &description.rules,
            &description.families,
            &description.plain_functions,
            description.helpers,
        )?,
        name: description.name,
        summary: description.summary,
        abi: Abi::new(&description.abi, &registers)?,
        timings: Timings::new(&description.timings, &resources, &description.issue)?,
        functions: Functions::new(&description.functions)?,
        recipes: recipe::load(&description.recipes, &description.families)?,
        forms: Forms::new(description.instructions, &description.families)?,
        immediates: description.immediates,
        routines: description.routines,
        syntax: description.syntax,
        issue: description.issue,
        memory: description.memory,
        registers,
        resources,
        relocations,
    })
}
