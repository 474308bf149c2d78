//! Instruction forms. Loading only numbers and indexes them; each is compiled when first used.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::family::Family;
use crate::meaning::{Condition, Expression};
use crate::mistake::{Blame, Blames};
use crate::recipe::Template;
use crate::schema::{InstructionEntry, Table};
use crate::syntax::{self, Pattern};
use crate::timing::TimingId;
use crate::{Addressing, ClassId, ImmediateType, Instruction, Machine, Meaning, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FormId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum OperandKind {
    Register(ClassId),
    Immediate(ImmediateType),
}

#[derive(Clone, Debug, PartialEq)]
pub struct OperandSpec {
    pub name: String,
    pub kind: OperandKind,
    /// The operand takes the value that another member of its bundle writes.
    pub forwarded: bool,
}

/// One member of an instruction family.
#[derive(Debug)]
pub struct Form {
    /// The first spelling, with its placeholders.
    pub syntax: String,
    pub operands: Vec<OperandSpec>,
    pub meaning: Meaning,
    /// Of these operands, one that is written may share no unit with another.
    pub distinct: Vec<usize>,
    /// The operand whose new value the rest of its bundle reads.
    pub forwards: Option<usize>,
    /// It is written after its bundle, not inside it.
    pub suffix: bool,
    /// In its bundle, a load sees the stores that are written before it.
    pub orders_memory: bool,
    /// The immediate operand that says how many cycles it stands for.
    pub(crate) lasts: Option<usize>,
    /// It starts a hardware loop at the next bundle, and its text names the bundle after that loop.
    pub names_loop_end: bool,
    /// For a conditional branch, the name of its condition in recipes.
    pub(crate) condition: Option<String>,
    /// Set when all its accesses are at a base register plus a constant.
    pub addressing: Option<Addressing>,
    pub(crate) timing: TimingId,
    pub(crate) equivalents: Vec<Vec<Template>>,
}

/// What is needed to parse and print a form.
#[derive(Debug)]
pub(crate) struct Spellings {
    pub operands: Vec<OperandSpec>,
    pub patterns: Vec<Pattern>,
    /// How many of the patterns come from the first syntax, and so may be printed.
    pub printable: usize,
    /// What the immediates must satisfy together.
    when: Option<Condition>,
}

impl Spellings {
    pub fn allows(&self, operands: &[Operand]) -> bool {
        let immediate = |name: &str| {
            let at = self.operands.iter().position(|spec| spec.name == name)?;
            operands[at].imm().map(i128::from)
        };
        self.when.as_ref().is_none_or(|condition| condition.holds(&immediate))
    }
}

#[derive(Debug)]
struct Slot {
    entry: usize,
    member: usize,
    group: Option<usize>,
    spellings: OnceLock<Result<Box<Spellings>, String>>,
    form: OnceLock<Result<Box<Form>, String>>,
}

#[derive(Debug, Default)]
pub(crate) struct Forms {
    entries: Vec<(InstructionEntry, Family)>,
    slots: Vec<Slot>,
    by_keyword: FxHashMap<String, Vec<FormId>>,
    groups: Vec<Vec<FormId>>,
    /// By the text of their meaning.
    by_meaning: OnceLock<FxHashMap<String, Vec<FormId>>>,
    group_numbers: FxHashMap<String, usize>,
}

impl Forms {
    pub fn new(
        entries: Vec<InstructionEntry>,
        families: &BTreeMap<String, Table>,
        blames: &mut Blames,
    ) -> Self {
        let mut forms = Self::default();
        for (number, entry) in entries.into_iter().enumerate() {
            let sound = forms.slots.len();
            let family = forms.add_members(&entry, families).unwrap_or_else(|mistake| {
                let name = entry.syntax.as_slice().first().map_or("", String::as_str);
                let message = format!("instruction `{name}`: {mistake}");
                blames.push(Blame::new(&["instructions", &number.to_string()], message));
                forms.truncate(sound);
                Family::default()
            });
            forms.entries.push((entry, family));
        }
        forms
    }

    fn add_members(
        &mut self,
        entry: &InstructionEntry,
        families: &BTreeMap<String, Table>,
    ) -> Result<Family, String> {
        entry.syntax.as_slice().first().ok_or("it has no syntax")?;
        let family = Family::new(&entry.families, families)?;
        for member in kept_members(entry, &family)? {
            self.add_member(entry, &family, member)?;
        }
        Ok(family)
    }

    /// Forgets all but the first so many forms.
    fn truncate(&mut self, count: usize) {
        self.slots.truncate(count);
        for listed in self.by_keyword.values_mut().chain(&mut self.groups) {
            listed.retain(|id| (id.0 as usize) < count);
        }
    }

    fn add_member(&mut self, entry: &InstructionEntry, family: &Family, member: usize) -> Result<(), String> {
        let id = FormId(self.slots.len() as u32);
        for spelling in entry.syntax.as_slice() {
            let listed = self.by_keyword.entry(keyword(family, member, spelling)?).or_default();
            if listed.last() != Some(&id) {
                listed.push(id);
            }
        }
        let group_name = entry.group.as_ref().map(|name| family.expand(member, name)).transpose()?;
        let group = group_name.filter(|name| !name.is_empty()).map(|name| {
            let number = *self.group_numbers.entry(name).or_insert(self.groups.len());
            self.groups.resize(self.groups.len().max(number + 1), Vec::new());
            self.groups[number].push(id);
            number
        });
        let (spellings, form) = (OnceLock::new(), OnceLock::new());
        self.slots.push(Slot { entry: self.entries.len(), member, group, spellings, form });
        Ok(())
    }

    pub fn in_group(&self, name: &str) -> &[FormId] {
        self.group_numbers.get(name).map_or(&[], |&group| &self.groups[group])
    }

    pub fn with_keyword(&self, keyword: &str) -> &[FormId] {
        self.by_keyword.get(keyword).map_or(&[], Vec::as_slice)
    }

    /// The forms whose meaning is written as this one's is, but for those with a `when`.
    pub fn with_meaning_of(&self, id: FormId) -> &[FormId] {
        let text = |id| {
            let (entry, expand) = self.source(id);
            let text = expand(&entry.meaning).ok().filter(|_| entry.when.is_none())?;
            Some(Vec::from_iter(text.split_whitespace()).join(" "))
        };
        let index = self.by_meaning.get_or_init(|| {
            let mut index: FxHashMap<String, Vec<FormId>> = FxHashMap::default();
            let texts = (0..self.slots.len() as u32).map(FormId).filter_map(|id| Some((text(id)?, id)));
            texts.for_each(|(text, id)| index.entry(text).or_default().push(id));
            index
        });
        text(id).and_then(|text| index.get(&text)).map_or(&[], Vec::as_slice)
    }

    pub fn source(&self, id: FormId) -> (&InstructionEntry, impl Fn(&str) -> Result<String, String>) {
        let slot = &self.slots[id.0 as usize];
        let (entry, family) = &self.entries[slot.entry];
        (entry, |template: &str| family.expand(slot.member, template))
    }
}

impl Machine {
    pub fn form_ids(&self) -> impl Iterator<Item = FormId> + use<> {
        (0..self.forms.slots.len() as u32).map(FormId)
    }

    pub fn form(&self, id: FormId) -> &Form {
        self.try_form(id).unwrap_or_else(|mistake| panic!("a validated description is broken: {mistake}"))
    }

    /// The forms that do the same work as this one but for addressing and forwarding, itself included.
    /// Their operands correspond by name.
    pub fn group(&self, id: FormId) -> &[FormId] {
        self.forms.slots[id.0 as usize].group.map_or(&[], |group| &self.forms.groups[group])
    }

    /// The same instruction with exactly the operands that `forwarded` picks taken from its own bundle.
    pub fn with_forwarding(
        &self,
        instruction: &Instruction,
        forwarded: impl Fn(usize) -> bool,
    ) -> Option<Instruction> {
        let form = self.form(instruction.form);
        let forwards_as_asked = |specs: &[OperandSpec]| {
            specs.iter().enumerate().all(|(at, spec)| spec.forwarded == forwarded(at))
        };
        if forwards_as_asked(&form.operands) {
            return Some(instruction.clone());
        }
        let is_twin = |id: &&FormId| {
            let specs = &self.spellings(**id).operands;
            specs.len() == form.operands.len()
                && forwards_as_asked(specs)
                && specs.iter().zip(&instruction.operands).all(|(spec, operand)| self.accepts(spec, operand))
                && self.form(**id).meaning == form.meaning
        };
        let twin = self.group(instruction.form).iter().find(is_twin)?;
        Some(Instruction { form: *twin, operands: instruction.operands.clone() })
    }

    pub(crate) fn spellings(&self, id: FormId) -> &Spellings {
        self.try_spellings(id)
            .unwrap_or_else(|mistake| panic!("a validated description is broken: {mistake}"))
    }

    pub(crate) fn try_form(&self, id: FormId) -> Result<&Form, &str> {
        self.try_spellings(id)?;
        let compile = || self.compile(id).map(Box::new).map_err(|mistake| self.locate(id, &mistake));
        self.forms.slots[id.0 as usize].form.get_or_init(compile).as_deref().map_err(String::as_str)
    }

    pub(crate) fn form_mistakes(&self) -> impl Iterator<Item = Blame> {
        self.form_ids().flat_map(|id| {
            let Err(first) = self.try_form(id) else { return Vec::new() };
            let number = self.forms.slots[id.0 as usize].entry.to_string();
            let blame = |(key, message): (&str, String)| Blame::new(&["instructions", &number, key], message);
            let mut mistakes = self.mistakes_by_key(id);
            mistakes.extend(mistakes.is_empty().then(|| ("", first.to_owned())));
            mistakes.into_iter().map(blame).collect()
        })
    }

    /// The mistakes in the three keys that every instruction has.
    fn mistakes_by_key(&self, id: FormId) -> Vec<(&'static str, String)> {
        let (entry, expand) = self.forms.source(id);
        let locate = |key, mistake: Option<String>| Some((key, self.locate(id, &mistake?)));
        let meaning =
            |operands| expand(&entry.meaning).and_then(|text| Meaning::compile(&text, operands, self));
        let in_text = match self.try_spellings(id) {
            Ok(spellings) => locate("meaning", meaning(&spellings.operands).err()),
            Err(mistake) => Some(("syntax", mistake.to_owned())),
        };
        let in_timing =
            locate("timing", expand(&entry.timing).and_then(|name| self.timings.find(&name)).err());
        in_text.into_iter().chain(in_timing).collect()
    }

    fn try_spellings(&self, id: FormId) -> Result<&Spellings, &str> {
        let compile =
            || self.compile_spellings(id).map(Box::new).map_err(|mistake| self.locate(id, &mistake));
        self.forms.slots[id.0 as usize].spellings.get_or_init(compile).as_deref().map_err(String::as_str)
    }

    fn locate(&self, id: FormId, mistake: &str) -> String {
        let (entry, expand) = self.forms.source(id);
        let syntax = &entry.syntax.as_slice()[0];
        format!("instruction `{}`: {mistake}", expand(syntax).as_ref().unwrap_or(syntax))
    }

    fn compile_spellings(&self, id: FormId) -> Result<Spellings, String> {
        let (entry, expand) = self.forms.source(id);
        let when = entry.when.as_ref().map(|text| Condition::try_from(expand(text)?)).transpose()?;
        let mut spellings = Spellings { operands: Vec::new(), patterns: Vec::new(), printable: 0, when };
        for text in entry.syntax.as_slice() {
            spellings.patterns.extend(Pattern::parse(&expand(text)?, self, &mut spellings.operands)?);
            if spellings.printable == 0 {
                spellings.printable = spellings.patterns.len();
            }
        }
        for pattern in &spellings.patterns {
            pattern.check_complete(&spellings.operands)?;
        }
        for operand in operands_named(&expand(&entry.forwarded)?, &spellings.operands)? {
            spellings.operands[operand].forwarded = true;
        }
        Ok(spellings)
    }

    fn compile(&self, id: FormId) -> Result<Form, String> {
        let (entry, expand) = self.forms.source(id);
        let operands = self.spellings(id).operands.clone();
        let meaning = Meaning::compile(&expand(&entry.meaning)?, &operands, self)?;
        self.check_twins(id)?;
        let equivalents = entry.equivalents.iter().map(|code| Template::parse_all(code, &expand));
        Ok(Form {
            syntax: expand(&entry.syntax.as_slice()[0])?,
            distinct: operands_named(&expand(&entry.distinct)?, &operands)?,
            forwards: operands_named(&entry.forwards, &operands)?.pop(),
            suffix: entry.suffix,
            lasts: operands_named(&entry.lasts, &operands)?.pop(),
            orders_memory: entry.orders_memory,
            names_loop_end: entry.names_loop_end,
            condition: entry.condition.as_deref().map(&expand).transpose()?,
            addressing: Addressing::of(&meaning),
            timing: self.timings.find(&expand(&entry.timing)?)?,
            equivalents: equivalents
                .filter(|lines| !lines.as_ref().is_ok_and(Vec::is_empty))
                .collect::<Result<_, _>>()?,
            operands,
            meaning,
        })
    }
}

/// The members that pass the entry's `where`.
fn kept_members(entry: &InstructionEntry, family: &Family) -> Result<Vec<usize>, String> {
    let all = 0..family.member_count();
    let Some(condition) = &entry.member_filter else { return Ok(all.collect()) };
    let mut verdicts: FxHashMap<String, bool> = FxHashMap::default();
    let mut kept = Vec::new();
    for member in all {
        let holds = match verdicts.entry(family.expand(member, condition)?) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let holds = Expression::parse(new.key())?.evaluate(&|_| None)? != 0;
                *new.insert(holds)
            }
        };
        kept.extend(holds.then_some(member));
    }
    Ok(kept)
}

/// Expands only the first word of the syntax where that is enough, since loading does this for every form.
fn keyword(family: &Family, member: usize, syntax: &str) -> Result<String, String> {
    let start = syntax.split(' ').next().filter(|start| !start.contains(['<', '(']));
    match syntax::keyword(&family.expand(member, start.unwrap_or_default())?) {
        keyword if keyword.is_empty() => Ok(syntax::keyword(&family.expand(member, syntax)?)),
        keyword => Ok(keyword),
    }
}

fn operands_named(names: &str, operands: &[OperandSpec]) -> Result<Vec<usize>, String> {
    let find = |name| {
        operands.iter().position(|spec| spec.name == name).ok_or(format!("no operand is named `{name}`"))
    };
    names.split_whitespace().map(find).collect()
}
