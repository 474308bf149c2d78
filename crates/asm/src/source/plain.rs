//! Writes the plain text of an expansion.
//!
//! Definitions of macros, aliases and constants are left out, so that none stands in the way of a pass. A
//! constant is set just before a statement that still names it. When a group's plain lines replace its source,
//! the definitions that the group made follow them.

use std::collections::BTreeMap;

use fugato_base::Span;
use fugato_machine::Machine;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expander::{Group, Line, Macro, Step};
use super::layer::{Effects, Layer};
use super::names::Names;
use super::places::{Origin, Origins, Place};
use crate::facts;
use crate::lexer::{self, first_word};

pub(super) fn write(source: &str, groups: &[Group], machine: &Machine) -> (Layer, Origins) {
    let mut writer = Writer::new(source, groups, machine);
    groups.iter().for_each(|group| writer.group(group));
    writer.copy(source.len());
    (writer.layer, writer.origins)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Constant,
    Alias,
    Macro,
}

/// What a group does to a name, all in all.
#[derive(Default)]
struct Change {
    removal: Option<String>,
    definition: Option<String>,
}

/// What the plain text says so far about a name that is assigned a number somewhere.
#[derive(Default)]
struct Constant {
    /// Its value, if the plain text does not have that yet.
    unwritten: Option<i64>,
    is_assigned: bool,
    /// Whether a statement has named it before its first assignment.
    is_awaited: bool,
    is_exported: bool,
}

struct Writer<'a> {
    source: &'a str,
    machine: &'a Machine,
    newline: &'static str,
    layer: Layer,
    origins: Origins,
    names: Names,
    constants: FxHashMap<&'a str, Constant>,
    draft: Draft,
}

/// The group that is being written.
#[derive(Default)]
struct Draft {
    /// Each with whether it is a label.
    statements: Vec<(Line, bool)>,
    changes: BTreeMap<(Kind, String), Change>,
    uses: usize,
    reads_count: bool,
    differs: bool,
}

impl<'a> Writer<'a> {
    fn new(source: &'a str, groups: &'a [Group], machine: &'a Machine) -> Self {
        let (mut names, mut constants, mut seen) =
            (Names::default(), FxHashMap::default(), FxHashSet::default());
        for step in groups.iter().flat_map(|group| &group.steps) {
            let Step::Assign { name, value, .. } = step else { continue };
            constants.extend(value.map(|_| (name.as_str(), Constant::default())));
            // A name with only one value has it from the start of the file.
            match value.filter(|_| seen.insert(name)) {
                Some(value) => names.constants.insert(name.clone(), value),
                None => names.constants.remove(name),
            };
            seen.insert(name);
        }
        let (layer, origins, draft) = Default::default();
        Self { source, machine, newline: lexer::newline(source), layer, origins, names, constants, draft }
    }

    fn copy(&mut self, end: usize) {
        let span = Span::new(self.layer.covered(), end);
        if span.start < span.end {
            let start = self.layer.text.len();
            self.layer.copy(self.source, end);
            let plain = Span::new(start, self.layer.text.len());
            self.origins.0.push(Origin { plain, place: Place { span, ..Place::default() }, is_copy: true });
        }
    }

    fn group(&mut self, group: &Group) {
        group.steps.iter().for_each(|step| self.step(step));
        let draft = std::mem::take(&mut self.draft);
        if !draft.differs && !group.is_expanded {
            return;
        }
        self.copy(group.source.start);
        let mut text = String::new();
        for (line, is_label) in &draft.statements {
            // A suffix must stay on the line of its bundle's bracket.
            let is_suffix = line.text.starts_with(':') && !text.is_empty();
            text.truncate(text.len() - if is_suffix { self.newline.len() } else { 0 });
            text.push_str(if *is_label || is_suffix { "" } else { "\t" });
            let start = self.layer.text.len() + text.len();
            text.extend([&*line.text, self.newline]);
            let plain = Span::new(start, start + line.text.len());
            let is_copy =
                line.place.file == 0 && self.source.get(line.place.span.range()) == Some(&line.text);
            self.origins.0.push(Origin { plain, place: line.place, is_copy });
        }
        self.layer.derive(group.source.end, &text, draft.effects());
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Label(line) => self.draft.statements.push((line.clone(), true)),
            Step::Statement(line) => self.statement(line),
            Step::Assign { line, name, value } => self.assign(line, name, *value),
            Step::Alias { name, register } => {
                let register = self.names.aliases.get(register).unwrap_or(register).clone();
                let key = name.to_ascii_lowercase();
                self.draft.differs = true;
                // Assemblers ignore a second definition, and one that would hide a register.
                if !self.names.aliases.contains_key(&key) && self.machine.registers.find(&key).is_none() {
                    self.draft.define(Kind::Alias, &key, format!("\t{name} .req {register}\n"));
                    self.names.aliases.insert(key, register);
                }
            }
            Step::Unalias(name) => {
                let key = name.to_ascii_lowercase();
                self.draft.remove(Kind::Alias, &key, format!("\t.unreq {name}\n"));
                self.names.aliases.remove(&key);
            }
            Step::Define(definition) => {
                self.draft.define(Kind::Macro, &definition.signature.name, print(definition))
            }
            Step::Purge(definition) => {
                let name = &definition.signature.name;
                self.draft.remove(Kind::Macro, name, format!("\t.purgem {name}\n"));
            }
            Step::Use => self.draft.uses += 1,
            Step::Count => self.draft.reads_count = true,
        }
    }

    fn statement(&mut self, line: &Line) {
        let word = first_word(&line.text).0.to_ascii_lowercase();
        let opening = facts::opening(&self.machine.syntax);
        let plain = match word.as_str() {
            _ if line.text.starts_with(&opening) => self.in_fact(&line.text, opening.len()),
            ".cfi_personality" | ".cfi_lsda" => None,
            _ if word.starts_with(".cfi_") || word.ends_with("align") && word.starts_with('.') => {
                self.names.in_directive(&line.text, self.machine)
            }
            _ if word.starts_with('.') => None,
            _ => self.names.in_instruction(&line.text, self.machine),
        };
        self.draft.differs |= plain.is_some();
        let line = plain.map_or_else(|| line.clone(), |text| Line { text: text.into(), ..*line });
        self.provide_constants(
            &line.text,
            line.place,
            matches!(word.as_str(), ".globl" | ".global" | ".weak"),
        );
        self.draft.statements.push((line, false));
    }

    /// The operands of a fact may be aliases and constants too. Its words start at `start`.
    fn in_fact(&self, text: &str, start: usize) -> Option<String> {
        let (head, operands) = text.split_at(start + text[start..].find([' ', '\t'])?);
        Some(head.to_owned() + &self.names.in_directive(operands, self.machine)?)
    }

    /// Sets the constants that the text still names.
    fn provide_constants(&mut self, text: &str, place: Place, exports: bool) {
        if self.constants.is_empty() {
            return;
        }
        for name in lexer::names(text).skip(1) {
            let Some(constant) = self.constants.get_mut(name) else { continue };
            constant.is_awaited |= !constant.is_assigned;
            constant.is_exported |= exports;
            if let Some(value) = constant.unwritten.take() {
                self.draft.statements.push((Line { text: assignment(name, value).into(), place }, false));
                self.draft.remove(Kind::Constant, name, String::new());
            }
        }
    }

    fn assign(&mut self, line: &Line, name: &str, value: Option<i64>) {
        let Some(value) = value else {
            self.provide_constants(&line.text, line.place, false);
            self.names.constants.remove(name);
            if let Some(constant) = self.constants.get_mut(name) {
                constant.unwritten = None;
            }
            return self.draft.statements.push((line.clone(), false));
        };
        self.names.constants.insert(name.to_owned(), value);
        let Some(constant) = self.constants.get_mut(name) else { return };
        // `.equiv` forbids setting the name again, so it stays where it is.
        let is_final = first_word(&line.text).0.eq_ignore_ascii_case(".equiv");
        let stays = std::mem::take(&mut constant.is_awaited) || constant.is_exported || is_final;
        (constant.is_assigned, constant.unwritten) = (true, Some(value).filter(|_| !stays));
        if stays {
            let text = if is_final { format!(".equiv {name}, {value}") } else { assignment(name, value) };
            self.draft.statements.push((Line { text: text.into(), ..*line }, false));
            self.draft.remove(Kind::Constant, name, String::new());
        } else {
            self.draft.define(Kind::Constant, name, format!("\t{}\n", assignment(name, value)));
        }
    }
}

impl Draft {
    fn define(&mut self, kind: Kind, name: &str, definition: String) {
        self.differs = true;
        self.changes.entry((kind, name.to_owned())).or_default().definition = Some(definition);
    }

    fn remove(&mut self, kind: Kind, name: &str, removal: String) {
        self.differs = true;
        let change = self.changes.entry((kind, name.to_owned())).or_default();
        if change.definition.take().is_none() {
            change.removal = Some(removal);
        }
    }

    fn effects(self) -> Effects {
        let changes = self.changes.into_values().flat_map(|change| [change.removal, change.definition]);
        Effects { definitions: changes.flatten().collect(), uses: self.uses, reads_count: self.reads_count }
    }
}

fn assignment(name: &str, value: i64) -> String {
    format!(".set {name}, {value}")
}

fn print(definition: &Macro) -> String {
    let body = definition.body.iter().map(|line| match line.text.starts_with(':') {
        true => line.text.to_string(),
        false => format!("\n\t{}", line.text),
    });
    format!("\t{}{}\n\t.endm\n", definition.heading, body.collect::<String>())
}
