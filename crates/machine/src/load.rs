//! From description text to a [`Machine`]: inheritance, then each section in turn.

use std::path::{Path, PathBuf};

use fugato_base::{DataLayout, Diagnostic};
use fugato_sched::Resource;

use crate::form::Forms;
use crate::inherit::{Place, ReadPart, merge};
use crate::meaning::{Expression, Functions};
use crate::schema::Description;
use crate::selection::Selection;
use crate::timing::Timings;
use crate::{Abi, Machine, Registers, builtin, builtin_names, recipe};

impl Machine {
    /// The built-in core of that name. Its forms are compiled on first use; a test validates them all.
    pub fn builtin(name: &str) -> Option<Machine> {
        let text = builtin_names().find(|&known| known == name).and_then(builtin::source)?;
        let machine = load(text, &Place::of_builtin(name), &mut no_files);
        Some(machine.unwrap_or_else(|error| panic!("the built-in description {name} is broken: {error}")))
    }

    /// Loads a user's description, which may extend built-in ones, and validates all of it.
    pub fn from_description(text: &str) -> Result<Machine, Diagnostic> {
        Self::from_description_with(text, &mut no_files)
    }

    /// The same for one that also extends files of its own, which `read` supplies.
    pub fn from_description_with(text: &str, read: ReadPart) -> Result<Machine, Diagnostic> {
        let machine = load(text, &Place::User(PathBuf::new()), read)?;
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

fn no_files(path: &Path) -> Result<String, String> {
    Err(format!("`extends` names the file {}, but only built-in descriptions are at hand", path.display()))
}

fn load(text: &str, place: &Place, read: ReadPart) -> Result<Machine, Diagnostic> {
    let merged = merge(text, place, read)?;
    let description: Description =
        merged.try_into().map_err(|error: toml::de::Error| Diagnostic::new(error.to_string().trim()))?;
    build(description).map_err(Diagnostic::new)
}

fn build(description: Description) -> Result<Machine, String> {
    if !(8..=64).contains(&description.memory.address_bits) || description.issue.stages_per_cycle == 0 {
        return Err("`address_bits` must be from 8 to 64, and `stages_per_cycle` at least 1".into());
    }
    description.syntax.check()?;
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
        limits: description.limits,
        abi: Abi::new(&description.abi, &registers)?,
        timings: Timings::new(&description.timings, &resources, &description.issue)?,
        functions: Functions::new(&description.functions)?,
        recipes: recipe::load(&description.recipes, &description.families)?,
        forms: Forms::new(description.instructions, &description.families)?,
        immediates: description.immediates,
        routines: description.routines,
        routine_cycles: description.routine_cycles,
        syntax: description.syntax,
        issue: description.issue,
        memory: description.memory,
        registers,
        resources,
        relocations,
    })
}
