//! Families: one entry stands for the product of some tables, with `$name` replaced in its text.
//! `$(expression)` is replaced by its value.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::meaning::Expression;
use crate::schema::{FamilyRef, Table};

/// Values may name other variables, so substitution repeats, but only this deep.
const SUBSTITUTION_DEPTH: u32 = 8;
const MOST_MEMBERS: usize = 100_000;

/// Puts one member's values into a text.
pub(crate) type Expand<'a> = &'a dyn Fn(&str) -> Result<String, String>;

#[derive(Debug)]
struct Factor {
    variables: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// The product of an entry's tables. Members are numbered with the last table varying fastest.
#[derive(Debug, Default)]
pub(crate) struct Family {
    factors: Vec<Factor>,
    /// Each variable's factor and column. A later table hides an earlier one's variable.
    places: FxHashMap<String, (usize, usize)>,
}

impl Family {
    pub fn new(references: &[FamilyRef], named: &BTreeMap<String, Table>) -> Result<Self, String> {
        let factor = |reference: &FamilyRef| match reference {
            FamilyRef::Inline(table) => Factor::new(table),
            FamilyRef::Named(name) => {
                Factor::new(named.get(name).ok_or(format!("no family is named `{name}`"))?)
            }
        };
        let mut factors: Vec<Factor> = references.iter().map(factor).collect::<Result<_, _>>()?;
        let mut places = FxHashMap::default();
        for (at, factor) in factors.iter_mut().enumerate() {
            places.extend(factor.variables.drain(..).enumerate().map(|(column, name)| (name, (at, column))));
        }
        let family = Self { factors, places };
        if family.member_count() > MOST_MEMBERS {
            return Err(format!("a family has more than {MOST_MEMBERS} members"));
        }
        Ok(family)
    }

    /// Visits each member of the product, with the function that expands a text for it.
    pub fn for_each_member(
        references: &[FamilyRef],
        named: &BTreeMap<String, Table>,
        mut visit: impl FnMut(Expand) -> Result<(), String>,
    ) -> Result<(), String> {
        let family = Self::new(references, named)?;
        (0..family.member_count()).try_for_each(|member| visit(&|text| family.expand(member, text)))
    }

    pub fn member_count(&self) -> usize {
        self.factors.iter().fold(1, |count, factor| count.saturating_mul(factor.rows.len()))
    }

    pub fn expand(&self, member: usize, template: &str) -> Result<String, String> {
        let mut text = String::with_capacity(template.len() + 32);
        self.expand_into(&mut text, member, template, SUBSTITUTION_DEPTH)?;
        Ok(text)
    }

    fn expand_into(
        &self,
        text: &mut String,
        member: usize,
        template: &str,
        depth: u32,
    ) -> Result<(), String> {
        let mut rest = template;
        while let Some((before, after)) = split_at_dollar(rest) {
            text.push_str(before);
            if let Some(after) = after.strip_prefix('$') {
                text.push('$');
                rest = after;
                continue;
            }
            if after.starts_with('(') {
                let (formula, after) = split_parenthesized(after)?;
                let mut expanded = String::new();
                let depth = depth.checked_sub(1).ok_or("`$(` nests too deeply")?;
                self.expand_into(&mut expanded, member, formula, depth)?;
                text.push_str(&Expression::parse(&expanded)?.evaluate(&|_| None)?.to_string());
                rest = after;
                continue;
            }
            let (variable, after) = split_variable(after);
            let value =
                self.value(member, variable).ok_or_else(|| format!("no family defines `${variable}`"))?;
            let depth = depth.checked_sub(1).ok_or_else(|| format!("`${variable}` is defined by itself"))?;
            self.expand_into(text, member, value, depth)?;
            rest = after;
        }
        text.push_str(rest);
        Ok(())
    }

    fn value(&self, member: usize, variable: &str) -> Option<&str> {
        let &(at, column) = self.places.get(variable)?;
        let stride: usize = self.factors[at + 1..].iter().map(|factor| factor.rows.len()).product();
        let rows = &self.factors[at].rows;
        Some(&rows[member / stride % rows.len()][column])
    }
}

/// Most values are a few bytes long, where a plain loop is faster than `split_once`.
fn split_at_dollar(text: &str) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == b'$')?;
    Some((&text[..at], &text[at + 1..]))
}

/// Splits after the parenthesis that closes the one at the start.
fn split_parenthesized(text: &str) -> Result<(&str, &str), String> {
    let mut open = 0;
    let closes = |c: char| {
        open += i32::from(c == '(') - i32::from(c == ')');
        open == 0
    };
    Ok(text.split_at(text.find(closes).ok_or("a `$(` is not closed")? + 1))
}

fn split_variable(text: &str) -> (&str, &str) {
    let braced = text.strip_prefix('{').and_then(|inner| inner.split_once('}'));
    braced.unwrap_or_else(|| {
        text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
    })
}

impl Factor {
    fn new(table: &Table) -> Result<Self, String> {
        let cell = |value: &toml::Value| match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(number) => number.to_string(),
            other => other.to_string(),
        };
        let mut rows = table.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>());
        let variables = rows.next().ok_or("a family needs a header row")?;
        let rows: Vec<_> = rows.collect();
        match rows.iter().find(|row| row.len() != variables.len()) {
            Some(row) => Err(format!("the family row {row:?} does not match its header {variables:?}")),
            None => Ok(Self { variables, rows }),
        }
    }
}
