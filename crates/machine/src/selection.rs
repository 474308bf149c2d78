//! What instruction selection reads of a description: forms and rules in outline, and the platform's helpers.
//!
//! An outline is text and references, so listing thousands of them compiles no form.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::family::Family;
use crate::meaning::{Function, Functions, statements};
use crate::mistake::{Blame, Blames};
use crate::recipe::{Hole, Recipe};
use crate::schema::{RuleEntry, Table};
use crate::syntax::{Placeholder, split_placeholders};
use crate::{Binding, ClassId, FormId, ImmediateType, Instruction, Machine, Operand, Timing};

/// Code that selection may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Candidate {
    Form(FormId),
    Rule(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum VariableKind<'m> {
    Register(ClassId),
    /// That of a rule has no type: it takes whatever lets the rule's lines parse.
    Immediate(Option<&'m ImmediateType>),
}

/// An operand of a form, or a hole of a rule.
#[derive(Clone, Debug)]
pub struct Variable<'m> {
    pub name: String,
    pub kind: VariableKind<'m>,
}

#[derive(Debug)]
struct Rule {
    /// The number of the entry that it comes from.
    entry: usize,
    meaning: String,
    recipe: Recipe,
}

#[derive(Debug)]
pub(crate) struct Selection {
    rules: Vec<Rule>,
    plain_functions: Functions,
    helpers: BTreeMap<String, String>,
}

impl Selection {
    pub fn new(
        entries: &[RuleEntry],
        families: &BTreeMap<String, Table>,
        plain_functions: Functions,
        helpers: BTreeMap<String, String>,
        blames: &mut Blames,
    ) -> Self {
        let mut rules = Vec::new();
        for (number, entry) in entries.iter().enumerate() {
            let added = Family::for_each_member(&entry.families, families, |expand| {
                let recipe = Recipe::new(entry.when.as_ref(), &entry.code, expand)?;
                rules.push(Rule { entry: number, meaning: expand(&entry.meaning)?, recipe });
                Ok(())
            });
            if let Err(mistake) = added {
                blames.push(blame_rule(number, &entry.meaning, &mistake));
            }
        }
        Self { rules, plain_functions, helpers }
    }
}

fn blame_rule(entry: usize, meaning: &str, mistake: &str) -> Blame {
    Blame::new(&["rules", &entry.to_string()], format!("rule `{meaning}`: {mistake}"))
}

impl Machine {
    /// Every form, and then every rule.
    pub fn candidates(&self) -> impl Iterator<Item = Candidate> + use<> {
        self.form_ids().map(Candidate::Form).chain((0..self.selection.rules.len()).map(Candidate::Rule))
    }

    /// The text of its meaning. None for a form that only a bundler may choose, and for one whose text,
    /// before or after its family is applied, `is_unwanted`.
    pub fn meaning_text(
        &self,
        candidate: Candidate,
        is_unwanted: impl Fn(&str) -> bool,
    ) -> Option<Cow<'_, str>> {
        let text: Cow<str> = match candidate {
            Candidate::Rule(rule) => self.selection.rules[rule].meaning.as_str().into(),
            Candidate::Form(id) => {
                let (entry, expand) = self.forms.source(id);
                let is_forwarded =
                    !entry.forwarded.is_empty() && !expand(&entry.forwarded).ok()?.trim().is_empty();
                if entry.suffix || is_forwarded || !entry.forwards.is_empty() || is_unwanted(&entry.meaning) {
                    return None;
                }
                expand(&entry.meaning).ok()?.into()
            }
        };
        (!is_unwanted(&text)).then_some(text)
    }

    /// A form's operands in order, or a rule's holes, temporaries included.
    pub fn variables(&self, candidate: Candidate) -> Option<Vec<Variable<'_>>> {
        match candidate {
            Candidate::Form(id) => self.form_variables(id),
            Candidate::Rule(rule) => self.rule_variables(&self.selection.rules[rule]),
        }
    }

    fn form_variables(&self, id: FormId) -> Option<Vec<Variable<'_>>> {
        let (entry, expand) = self.forms.source(id);
        let syntax = expand(entry.syntax.as_slice().first()?).ok()?;
        let mut variables: Vec<Variable> = Vec::new();
        for inside in split_placeholders(&syntax).filter_map(|(_, inside)| inside) {
            let Placeholder { name, kind, .. } = Placeholder::parse(inside)?;
            if variables.iter().all(|known| known.name != name) {
                let kind = match self.registers.class_named(kind?) {
                    Some(class) => VariableKind::Register(class),
                    None => VariableKind::Immediate(Some(self.immediates.get(kind?)?)),
                };
                variables.push(Variable { name: name.to_owned(), kind });
            }
        }
        Some(variables)
    }

    fn rule_variables(&self, rule: &Rule) -> Option<Vec<Variable<'_>>> {
        let holes = || rule.recipe.lines.iter().flat_map(|line| &line.holes);
        let mut variables: Vec<Variable> = Vec::new();
        for hole in holes() {
            let (names, kind) = match hole {
                Hole::Immediate(expression) => (expression.names(), VariableKind::Immediate(None)),
                Hole::Register { variable, .. } => {
                    (vec![variable.as_str()], VariableKind::Register(self.widest_view(variable, holes())?))
                }
            };
            for name in names {
                if variables.iter().all(|known| known.name != name) {
                    variables.push(Variable { name: name.to_owned(), kind });
                }
            }
        }
        Some(variables)
    }

    /// The class that holds every unit and bit that the holes of that name reach.
    fn widest_view<'h>(&self, name: &str, holes: impl Iterator<Item = &'h Hole>) -> Option<ClassId> {
        let view = |hole: &Hole| match hole {
            Hole::Register { variable, member, class } if variable == name => {
                let id = self.registers.class_named(class)?;
                let class = self.registers.class(id);
                Some((member + class.tuple, class.bits, id))
            }
            _ => None,
        };
        let (units, bits, id) = holes.filter_map(view).max()?;
        let named = self.registers.class(id);
        if named.tuple == units {
            return Some(id);
        }
        let mut classes = self.registers.classes.iter();
        classes
            .position(|class| (class.file, class.tuple, class.bits) == (named.file, units, bits))
            .map(ClassId)
    }

    /// A form's timing, before any variant.
    pub fn nominal_timing(&self, id: FormId) -> Option<&Timing> {
        let (entry, expand) = self.forms.source(id);
        self.timings.named(&expand(&entry.timing).ok()?)
    }

    /// Whether the form's immediates, each of which its type accepts, may stand together.
    pub fn allows_together(&self, id: FormId, operands: &[Operand]) -> bool {
        self.forms.source(id).0.when.is_none() || self.spellings(id).allows(operands)
    }

    /// The code of a rule, with every variable bound. None if it does not take those immediates.
    pub fn rule_code(&self, rule: usize, bindings: &[Binding]) -> Option<Vec<Instruction>> {
        let recipe = &self.selection.rules[rule].recipe;
        recipe.accepts(bindings).then_some(())?;
        recipe.lines.iter().map(|line| self.instantiate(line, bindings)).collect()
    }

    /// A function of the meaning language as selection sees it: its plain definition, if it has one.
    pub fn plain_function(&self, name: &str) -> Option<&Function> {
        self.selection.plain_functions.get(name).or_else(|| self.functions.get(name))
    }

    /// The platform's name for the helper that is usually called `usual`.
    pub fn helper<'a>(&'a self, usual: &'a str) -> &'a str {
        self.selection.helpers.get(usual).map_or(usual, String::as_str)
    }

    pub(crate) fn usual_helper_name(&self, own: &str) -> Option<&str> {
        self.selection.helpers.iter().find(|(_, name)| *name == own).map(|(usual, _)| usual.as_str())
    }

    pub(crate) fn rule_mistakes(&self) -> impl Iterator<Item = Blame> {
        self.selection.rules.iter().filter_map(|rule| {
            let unknown_class =
                || self.rule_variables(rule).is_none().then(|| "a hole has no class".to_owned());
            let mistake = statements(&rule.meaning).err().or_else(unknown_class)?;
            Some(blame_rule(rule.entry, &rule.meaning, &mistake))
        })
    }
}
