//! From description text to a [`Machine`]: inheritance, then each section in turn.

use std::path::{Path, PathBuf};

use fugato_base::{DataLayout, Diagnostic};
use fugato_sched::Resource;

use crate::form::Forms;
use crate::inherit::{Part, Place, ReadPart, merge};
use crate::meaning::{Expression, Functions};
use crate::mistake::{Blame, Blames, Mistake, locate};
use crate::schema::Description;
use crate::selection::Selection;
use crate::timing::Timings;
use crate::{Abi, Machine, Registers, builtin, builtin_names, decode, recipe};

impl Machine {
    /// The built-in core of that name. Its forms are compiled on first use; a test validates them all.
    pub fn builtin(name: &str) -> Option<Machine> {
        let text = builtin_names().find(|&known| known == name).and_then(builtin::source)?;
        let file = Part { place: Place::of_builtin(name), text: text.into() };
        let mut blames = Blames::default();
        let description = merge(file, &mut no_files).ok().and_then(|(merged, _)| decode::read(merged).ok());
        let machine = description.and_then(|it| build(it, &mut blames)).filter(|_| blames.all.is_empty());
        Some(machine.unwrap_or_else(|| {
            let mistake = Self::from_description(&format!("format = 1\nextends = '{name}'")).err();
            panic!("the built-in description {name} is broken: {mistake:?}")
        }))
    }

    /// Loads a user's description, which may extend built-in ones, and validates all of it.
    pub fn from_description(text: &str) -> Result<Machine, Diagnostic> {
        Self::from_description_with(text, &mut no_files)
    }

    /// The same for one that also extends files of its own, which `read` supplies.
    pub fn from_description_with(text: &str, read: ReadPart) -> Result<Machine, Diagnostic> {
        Self::checked(text, read).map_err(|mut mistakes| {
            let Mistake { place, text, diagnostic } = mistakes.swap_remove(0);
            let (Place::Builtin(path) | Place::User(path)) = place;
            match diagnostic.span.filter(|_| !path.as_os_str().is_empty()) {
                Some(span) => {
                    Diagnostic::new(format!("{}:{}: {diagnostic}", path.display(), span.line_in(&text)))
                }
                None => diagnostic,
            }
        })
    }

    /// The same, with all the mistakes. One that hides others, as in the registers, comes without them.
    pub fn checked(text: &str, read: ReadPart) -> Result<Machine, Vec<Mistake>> {
        let (merged, parts) = merge(Part { place: Place::User(PathBuf::new()), text: text.into() }, read)?;
        let mut blames = Blames::default();
        if let Some((description, removed)) = decode::read_leniently(merged, &mut blames) {
            let restored = blames.all.len();
            let machine = build(description, &mut blames);
            machine.iter().flat_map(Self::blames).for_each(|blame| blames.push(blame));
            blames.all[restored..].iter_mut().for_each(|blame| removed.restore(&mut blame.path));
            if let Some(machine) = machine.filter(|_| blames.all.is_empty()) {
                return Ok(machine);
            }
        }
        Err(locate(blames.all, &parts))
    }

    /// Compiles every form and lists what is wrong with them.
    pub fn mistakes(&self) -> Vec<String> {
        self.blames().into_iter().map(|blame| blame.message).collect()
    }

    fn blames(&self) -> Vec<Blame> {
        let mistakes: Vec<Blame> = self
            .form_mistakes()
            .chain(self.issue_mistakes().into_iter().chain(self.absurdities()).map(Blame::from))
            .chain(self.routine_mistakes())
            .chain(self.rule_mistakes())
            .collect();
        if !mistakes.is_empty() {
            return mistakes;
        }
        // Only forms that are sound can be parsed.
        let examples = self.issue.shadows.iter().flat_map(|shadow| shadow.first.iter().chain(&shadow.later));
        let unknown = examples.filter(|line| self.parse(line).is_err());
        let unknown = unknown.map(|line| format!("`issue.shadows` has `{line}`, which is no instruction"));
        unknown.chain(self.exposure_mistakes()).map(Into::into).collect()
    }
}

fn no_files(path: &Path) -> Result<String, String> {
    Err(format!("`extends` names the file {}, but only built-in descriptions are at hand", path.display()))
}

/// None if the registers are wrong. Any other mistake leaves something out, or puts a stand-in in its place.
fn build(description: Description, blames: &mut Blames) -> Option<Machine> {
    let checks = [description.memory.check(), description.issue.check(), description.syntax.check()];
    checks.into_iter().filter_map(Result::err).for_each(|message| blames.push(message.into()));
    let resources: Vec<Resource> =
        description.resources.into_iter().map(|(name, capacity)| Resource { name, capacity }).collect();
    let timings = Timings::new(&description.timings, &resources, &description.issue, blames);
    let functions = Functions::new("functions", &description.functions, blames);
    let recipes = recipe::load(&description.recipes, &description.families, blames);
    let forms = Forms::new(description.instructions, &description.families, blames);
    let plain_functions = Functions::new("plain_functions", &description.plain_functions, blames);
    let selection = Selection::new(
        &description.rules,
        &description.families,
        plain_functions,
        description.helpers,
        blames,
    );
    let relocation = |(name, value): (String, String)| {
        blames.ok(&["relocations", &name], Expression::parse(&value)).map(|expression| (name, expression))
    };
    let relocations = description.relocations.into_iter().filter_map(relocation).collect();
    let registers = Registers::new(&description.files, &description.classes, blames)?;
    let pointer_bits = description.memory.address_bits;
    let usual_layout = if pointer_bits > 32 { DataLayout::default() } else { DataLayout::ilp32() };
    Some(Machine {
        layout: DataLayout { pointer_bits, ..description.layout.unwrap_or(usual_layout) },
        name: description.name,
        summary: description.summary,
        limits: description.limits,
        abi: Abi::new(&description.abi, &registers, blames),
        immediates: description.immediates,
        routines: description.routines,
        routine_cycles: description.routine_cycles,
        syntax: description.syntax,
        issue: description.issue,
        memory: description.memory,
        registers,
        resources,
        relocations,
        timings,
        functions: functions.into(),
        recipes: recipes.into(),
        forms: forms.into(),
        selection: selection.into(),
    })
}
