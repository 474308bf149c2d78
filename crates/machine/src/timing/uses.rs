//! The AND-OR notation for resources, such as `issue*2 + (left | right@0..3)`, as reservation tables.

use fugato_sched::{ReservationTable, Resource, Usage};

const MOST_ALTERNATIVES: usize = 256;
const MOST_CYCLES: u32 = 256;
const MOST_PARENTHESES: usize = 64;

pub(super) fn parse(text: &str, resources: &[Resource]) -> Result<Vec<ReservationTable>, String> {
    if text.trim().is_empty() {
        return Ok(vec![Vec::new()]);
    }
    if text.matches('(').count() > MOST_PARENTHESES {
        return Err(format!("`uses` has more than {MOST_PARENTHESES} parentheses"));
    }
    let mut parser = Parser { rest: text, resources };
    let tables = parser.alternatives()?;
    match parser.rest.trim() {
        "" => Ok(tables),
        rest => Err(format!("unexpected `{rest}` in `{text}`")),
    }
}

/// Every way to hold one of `left` and one of `right` at once.
pub(super) fn together(
    left: &[ReservationTable],
    right: &[ReservationTable],
) -> Result<Vec<ReservationTable>, String> {
    if left.len() * right.len() > MOST_ALTERNATIVES {
        return Err(format!("more than {MOST_ALTERNATIVES} alternatives"));
    }
    let mut tables: Vec<ReservationTable> = Vec::new();
    for (first, second) in left.iter().flat_map(|first| right.iter().map(move |second| (first, second))) {
        let mut table = first.clone();
        for usage in second {
            match table.iter_mut().find(|held| (held.resource, held.cycle) == (usage.resource, usage.cycle)) {
                Some(held) => held.amount = held.amount.saturating_add(usage.amount),
                None => table.push(*usage),
            }
        }
        table.sort();
        if !tables.contains(&table) {
            tables.push(table);
        }
    }
    Ok(tables)
}

/// Every way to hold one of `first` and then one of `second`.
pub(super) fn sequence(
    first: &[ReservationTable],
    second: &[ReservationTable],
) -> Result<Vec<ReservationTable>, String> {
    let length = first.iter().flatten().map(|usage| usage.cycle + 1).max().unwrap_or(0);
    let delay = |table: &ReservationTable| {
        table.iter().map(|&usage| Usage { cycle: usage.cycle + length, ..usage }).collect()
    };
    together(first, &second.iter().map(delay).collect::<Vec<_>>())
}

pub(super) fn check_capacity(tables: &[ReservationTable], resources: &[Resource]) -> Result<(), String> {
    let fits = |table: &ReservationTable| {
        table.iter().all(|usage| usage.amount <= resources[usage.resource].capacity)
    };
    if tables.iter().any(fits) { Ok(()) } else { Err("it needs more of a resource than the core has".into()) }
}

struct Parser<'a> {
    rest: &'a str,
    resources: &'a [Resource],
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self) -> Result<Vec<ReservationTable>, String> {
        let mut tables = self.conjunction()?;
        while self.eat("|") {
            tables.extend(self.conjunction()?);
        }
        Ok(tables)
    }

    fn conjunction(&mut self) -> Result<Vec<ReservationTable>, String> {
        let mut tables = self.term()?;
        while self.eat("+") {
            tables = together(&tables, &self.term()?)?;
        }
        Ok(tables)
    }

    fn term(&mut self) -> Result<Vec<ReservationTable>, String> {
        if self.eat("(") {
            let tables = self.alternatives()?;
            return if self.eat(")") { Ok(tables) } else { Err("a `(` is not closed".into()) };
        }
        let name = self.word();
        let known = self.resources.iter().position(|resource| resource.name == name);
        let resource = known.ok_or_else(|| format!("no resource is named `{name}`"))?;
        let amount = if self.eat("*") { self.number()? } else { 1 };
        let first = if self.eat("@") { self.number()? } else { 0 };
        let end = if self.eat("..") { self.number()? } else { first + 1 };
        Ok(vec![(first..end).map(|cycle| Usage { resource, cycle, amount }).collect()])
    }

    fn number(&mut self) -> Result<u32, String> {
        let word = self.word();
        let number = word.parse().ok().filter(|&number| number <= MOST_CYCLES);
        number.ok_or_else(|| format!("`{word}` is not a number up to {MOST_CYCLES}"))
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}
