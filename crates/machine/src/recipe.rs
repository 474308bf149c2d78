//! Code written in descriptions: equivalent forms, and recipes for what passes need to emit.
//!
//! Both are assembly lines with holes. A line is instantiated by the ordinary parser, so it becomes
//! whichever form accepts the operands, and fails if none does.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::family::{Expand, Family};
use crate::meaning::Expression;
use crate::mistake::{Blame, Blames};
use crate::schema::{OneOrMore, RecipeEntry, Table};
use crate::syntax::{Filling, Placeholder, filling_mark, split_placeholders};
use crate::{Instruction, Machine, Operand, Reg, RegisterClass};

/// A value for one of a recipe's variables.
pub type Binding<'a> = (&'a str, Operand);

#[derive(Debug)]
pub(crate) enum Hole {
    Register { variable: String, member: u32, class: String },
    Immediate(Expression),
}

/// One line of assembly, with a mark in place of each hole.
#[derive(Debug)]
pub(crate) struct Template {
    text: String,
    pub holes: Vec<Hole>,
}

#[derive(Debug)]
pub(crate) struct Recipe {
    condition: Option<Expression>,
    pub lines: Vec<Template>,
}

impl Recipe {
    pub fn new(when: Option<&String>, code: &OneOrMore, expand: Expand) -> Result<Self, String> {
        let condition = when.map(|text| Expression::parse(&expand(text)?)).transpose()?;
        Ok(Self { condition, lines: Template::parse_all(code, expand)? })
    }

    pub fn accepts(&self, bindings: &[Binding]) -> bool {
        let holds = |condition: &Expression| {
            condition.evaluate(&|variable| immediate(bindings, variable)).is_ok_and(|value| value != 0)
        };
        self.condition.as_ref().is_none_or(holds)
    }
}

impl Template {
    /// A family's value may stand for several lines, or for none.
    pub fn parse_all(code: &OneOrMore, expand: Expand) -> Result<Vec<Self>, String> {
        let text = expand(&code.as_slice().join("\n"))?;
        text.lines().filter(|line| !line.trim().is_empty()).map(Self::parse).collect()
    }

    fn parse(line: &str) -> Result<Self, String> {
        let mut template = Self { text: String::new(), holes: Vec::new() };
        for (literal, inside) in split_placeholders(line) {
            template.text.push_str(literal);
            let Some(inside) = inside else { continue };
            template.text.push(filling_mark(template.holes.len()));
            template.holes.push(match Placeholder::parse(inside) {
                Some(Placeholder { name, member, kind: Some(class) }) => Hole::Register {
                    variable: name.to_owned(),
                    member: member.unwrap_or(0),
                    class: class.to_owned(),
                },
                _ => Hole::Immediate(Expression::parse(inside)?),
            });
        }
        Ok(template)
    }
}

pub(crate) fn load(
    entries: &[RecipeEntry],
    families: &BTreeMap<String, Table>,
    blames: &mut Blames,
) -> FxHashMap<String, Vec<Recipe>> {
    let mut recipes: FxHashMap<String, Vec<Recipe>> = FxHashMap::default();
    for (number, entry) in entries.iter().enumerate() {
        let added = Family::for_each_member(&entry.families, families, |expand| {
            let recipe = Recipe::new(entry.when.as_ref(), &entry.code, expand)?;
            recipes.entry(expand(&entry.name)?).or_default().push(recipe);
            Ok(())
        });
        if let Err(mistake) = added {
            let message = format!("recipe `{}`: {mistake}", entry.name);
            blames.push(Blame::new(&["recipes", &number.to_string()], message));
        }
    }
    recipes
}

impl Machine {
    /// The code of the first recipe of that name that accepts the bindings, to be run in order.
    /// A register variable without a binding is a temporary, which `temporary` supplies.
    pub fn recipe(
        &self,
        name: &str,
        bindings: &[Binding],
        temporary: &mut dyn FnMut(&RegisterClass) -> Reg,
    ) -> Option<Vec<Instruction>> {
        self.recipes(name, bindings, temporary).next()
    }

    /// The code of every recipe of that name that accepts the bindings. They share their temporaries.
    pub fn recipes<'a>(
        &'a self,
        name: &str,
        bindings: &'a [Binding],
        temporary: &'a mut dyn FnMut(&RegisterClass) -> Reg,
    ) -> impl Iterator<Item = Vec<Instruction>> + use<'a> {
        let mut temporaries = FxHashMap::default();
        let named = self.recipes.get(name).into_iter().flatten();
        named.filter(move |recipe| recipe.accepts(bindings)).filter_map(move |recipe| {
            let mut bindings = bindings.to_vec();
            for hole in recipe.lines.iter().flat_map(|line| &line.holes) {
                if let Hole::Register { variable, class, .. } = hole
                    && lookup(&bindings, variable).is_none()
                {
                    let class = self.registers.class_named(class)?;
                    let supply = || temporary(self.registers.class(class));
                    let reg = *temporaries.entry((variable, class)).or_insert_with(supply);
                    bindings.push((variable, Operand::Reg(reg)));
                }
            }
            recipe.lines.iter().map(|line| self.instantiate(line, &bindings)).collect()
        })
    }

    /// The one instruction that copies a unit.
    pub fn copy(&self, to: Reg, from: Reg) -> Option<Instruction> {
        self.one_instruction("copy", &[("d", Operand::Reg(to)), ("a", Operand::Reg(from))])
    }

    /// The code of a recipe, if that is one instruction and needs no temporary.
    pub fn one_instruction(&self, name: &str, bindings: &[Binding]) -> Option<Instruction> {
        let code = self.recipe(name, bindings, &mut |class| Reg::new_virtual(class.file, 0))?;
        <[_; 1]>::try_from(code).ok().map(|[instruction]| instruction)
    }

    /// The instruction that a recipe of one line makes of another, whose text fills the hole `<instruction>`.
    pub(crate) fn recipe_around(&self, name: &str, bindings: &[Binding], inner: &str) -> Option<Instruction> {
        let is_inner =
            |hole: &Hole| matches!(hole, Hole::Immediate(name) if name.as_name() == Some("instruction"));
        let bindings = [bindings, &[("instruction", Operand::Imm(0))]].concat();
        self.recipes.get(name)?.iter().find_map(|recipe| {
            let [line] = &recipe.lines[..] else { return None };
            let text = line.text.replace(filling_mark(line.holes.iter().position(is_inner)?), inner);
            self.parse_filled(&text, &self.fillings(line, &bindings)?).ok()
        })
    }

    /// Other ways to do the instruction's work. The members of each read before any of them writes.
    pub fn equivalents(&self, instruction: &Instruction) -> Vec<Vec<Instruction>> {
        let (form, bindings) = (self.form(instruction.form), self.named_operands(instruction));
        let instantiate =
            |lines: &Vec<Template>| lines.iter().map(|line| self.instantiate(line, &bindings)).collect();
        let moved = self.on_slower_unit(instruction).map(|moved| vec![moved]);
        form.equivalents.iter().filter_map(instantiate).chain(moved).collect()
    }

    /// Reads a line with a recipe's holes for registers. `register` gives the one of each name and class.
    pub fn parse_with_holes(
        &self,
        line: &str,
        register: &mut dyn FnMut(&str, crate::ClassId) -> Reg,
    ) -> Option<Instruction> {
        let template = Template::parse(line).ok()?;
        let mut bindings = Vec::new();
        for hole in &template.holes {
            if let Hole::Register { variable, class, .. } = hole {
                let reg = register(variable, self.registers.class_named(class)?);
                bindings.push((variable.as_str(), Operand::Reg(reg)));
            }
        }
        self.instantiate(&template, &bindings)
    }

    pub(crate) fn instantiate(&self, template: &Template, bindings: &[Binding]) -> Option<Instruction> {
        self.parse_filled(&template.text, &self.fillings(template, bindings)?).ok()
    }

    fn fillings(&self, template: &Template, bindings: &[Binding]) -> Option<Vec<Filling>> {
        let fill = |hole: &Hole| match hole {
            Hole::Register { variable, member, class } => {
                let operand = match lookup(bindings, variable)? {
                    Operand::Reg(first) => Operand::Reg(self.registers.member(*first, *member)),
                    Operand::Zero => Operand::Zero,
                    Operand::Imm(_) | Operand::Symbol(_) => return None,
                };
                let class = self.registers.class_named(class)?;
                let belongs = operand.reg().is_none_or(|reg| self.registers.class(class).contains(reg));
                belongs.then_some(Filling { operand, class: Some(class) })
            }
            Hole::Immediate(expression) => {
                let operand = match expression.as_name().and_then(|name| lookup(bindings, name)) {
                    Some(symbol @ Operand::Symbol(_)) => symbol.clone(),
                    _ => Operand::Imm(expression.evaluate(&|name| immediate(bindings, name)).ok()? as i64),
                };
                Some(Filling { operand, class: None })
            }
        };
        template.holes.iter().map(fill).collect()
    }
}

fn lookup<'a>(bindings: &'a [Binding], variable: &str) -> Option<&'a Operand> {
    bindings.iter().find(|(name, _)| *name == variable).map(|(_, operand)| operand)
}

fn immediate(bindings: &[Binding], variable: &str) -> Option<i128> {
    lookup(bindings, variable)?.imm().map(i128::from)
}
