//! Families: one entry stands for the product of some tables, with `$name` replaced in its text.
//! `$(expression)` is replaced by its value.

use std::collections::BTreeMap;

use crate::meaning::Expression;
use crate::schema::{FamilyRef, Table};

/// Values may name other variables, so substitution repeats, but only this deep.
const SUBSTITUTION_DEPTH: u32 = 8;
const MOST_MEMBERS: usize = 100_000;

#[derive(Debug)]
struct Factor {
    variables: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// The product of an entry's tables. Members are numbered with the last table varying fastest.
#[derive(Debug)]
pub(crate) struct Family {
    factors: Vec<Factor>,
}

impl Family {
    pub fn new(references: &[FamilyRef], named: &BTreeMap<String, Table>) -> Result<Self, String> {
        let factor = |reference: &FamilyRef| match reference {
            FamilyRef::Inline(table) => Factor::new(table),
            FamilyRef::Named(name) => {
                Factor::new(named.get(name).ok_or(format!("no family is named `{name}`"))?)
            }
        };
        let family = Self { factors: references.iter().map(factor).collect::<Result<_, _>>()? };
        if family.member_count() > MOST_MEMBERS {
            return Err(format!("a family has more than {MOST_MEMBERS} members"));
        }
        Ok(family)
    }

    pub fn member_count(&self) -> usize {
        self.factors.iter().fold(1, |count, factor| count.saturating_mul(factor.rows.len()))
    }

    pub fn expand(&self, member: usize, template: &str) -> Result<String, String> {
        let mut text = String::with_capacity(template.len());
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
        while let Some((before, after)) = rest.split_once('$') {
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

    fn value(&self, mut member: usize, variable: &str) -> Option<&str> {
        for factor in self.factors.iter().rev() {
            if let Some(column) = factor.variables.iter().position(|name| name == variable) {
                return Some(&factor.rows[member % factor.rows.len()][column]);
            }
            member /= factor.rows.len();
        }
        None
    }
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
        let cell = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut rows = table.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>());
        let variables = rows.next().ok_or("a family needs a header row")?;
        let rows: Vec<_> = rows.collect();
        match rows.iter().find(|row| row.len() != variables.len()) {
            Some(row) => Err(format!("the family row {row:?} does not match its header {variables:?}")),
            None => Ok(Self { variables, rows }),
        }
    }
}
