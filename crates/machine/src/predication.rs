//! Bundles in which one member, the predicate, makes others conditional.
//!
//! The predicate is no instruction. Each member that it governs is read as a form of its own, whose syntax is the
//! condition, a `?` and the plain syntax. Writing a bundle gathers these into a predicate again.

use crate::syntax::parse_value;
use crate::{Instruction, Machine};

/// Parts a condition from the rest of a form's syntax.
const MARK: &str = "? ";

/// A predicate as it was read.
#[derive(Clone, Copy, Debug)]
pub struct Predicate<'t> {
    condition: &'t str,
    /// One bit for each of `predication.units`. None governs all.
    mask: Option<i64>,
}

impl Machine {
    /// The predicate that a member's text spells, if it does.
    pub fn read_predicate<'t>(&self, text: &'t str) -> Option<Predicate<'t>> {
        let rules = self.syntax.predication.as_ref()?;
        let is_gap = |c: char| c.is_whitespace() || c == ',' || c == '.';
        let after = |keyword: &String| {
            let (start, rest) = text.split_at_checked(keyword.len())?;
            (start.eq_ignore_ascii_case(keyword) && rest.starts_with(is_gap))
                .then(|| rest.trim_start_matches(is_gap))
        };
        if let Some(condition) = after(&rules.whole) {
            return (!condition.contains(is_gap)).then_some(Predicate { condition, mask: None });
        }
        let rest = rules.masked.iter().find_map(after)?;
        let (condition, mask) = rest.split_once(is_gap).unwrap_or((rest, "0"));
        let mask = mask.trim_start_matches(is_gap);
        let (value, _) = parse_value(mask).filter(|&(_, length)| length == mask.len())?;
        Some(Predicate { condition, mask: Some(value.imm()?) })
    }

    /// What a member means beside the predicate. None if the description lacks its conditional form.
    pub fn under(&self, predicate: Predicate, member: &Instruction) -> Option<Instruction> {
        let units = self.unit_mask(member);
        if self.only_waits(member) || predicate.mask.is_some_and(|mask| units != 0 && mask & units == 0) {
            return Some(member.clone());
        }
        self.parse(&format!("{}{MARK}{}", predicate.condition, self.print(member))).ok()
    }

    /// The condition under which a predicate puts the instruction, if it is such a form.
    pub fn predicate_of(&self, instruction: &Instruction) -> Option<&str> {
        self.syntax.predication.as_ref()?;
        self.form(instruction.form).syntax.split_once(MARK).map(|(condition, _)| condition)
    }

    /// The text of each member, after that of their predicate if they need one.
    pub fn print_members(&self, members: &[Instruction]) -> Vec<String> {
        let texts = members.iter().map(|member| self.print(member));
        let condition = members.iter().find_map(|member| self.predicate_of(member));
        // In the sequential view no member has its unit yet, so no mask could name it.
        let rules = self.syntax.predication.as_ref().filter(|_| !self.timings.is_view());
        let Some((rules, condition)) = rules.zip(condition) else { return texts.collect() };
        let governed = || members.iter().filter(|member| self.predicate_of(member).is_some());
        let predicate = match rules.masked.first().filter(|_| governed().count() < members.len()) {
            None => format!("{} {condition}", rules.whole),
            Some(keyword) => {
                format!(
                    "{keyword} {condition} {:#04x}",
                    governed().fold(0, |mask, own| mask | self.unit_mask(own))
                )
            }
        };
        let plain = texts
            .map(|text| text.strip_prefix(&format!("{condition}{MARK}")).map_or(text.clone(), Into::into));
        std::iter::once(predicate).chain(plain).collect()
    }

    /// Checks that one predicate can say which of the members are conditional.
    pub fn check_predicate(&self, members: &[Instruction]) -> Result<(), String> {
        let condition = members.iter().find_map(|member| self.predicate_of(member));
        let Some(condition) = condition.filter(|_| !self.timings.is_view()) else { return Ok(()) };
        let is_expressible = |member: &&Instruction| match self.predicate_of(member) {
            Some(own) => own == condition,
            None => self.only_waits(member) || self.unit_mask(member) != 0,
        };
        match members.iter().find(|member| !is_expressible(member)) {
            Some(odd) => {
                Err(format!("`{}` cannot share a bundle with the condition {condition}", self.print(odd)))
            }
            None => Ok(()),
        }
    }

    /// The bits of a mask that govern the instruction. If there are none, every predicate does.
    fn unit_mask(&self, instruction: &Instruction) -> i64 {
        let units = self.syntax.predication.iter().flat_map(|rules| &rules.units);
        let usages =
            || self.timings.described(self.form(instruction.form).timing).reservations().iter().flatten();
        let is_held = |unit: &String| usages().any(|usage| self.resources[usage.resource].name == *unit);
        (0..i64::BITS - 1).zip(units).filter(|(_, unit)| is_held(unit)).map(|(bit, _)| 1 << bit).sum()
    }

    pub(crate) fn predication_mistakes(&self) -> Vec<String> {
        let Some(rules) = &self.syntax.predication else { return Vec::new() };
        if self.syntax.joiner.is_none() || rules.masked.is_empty() || !self.issue.named_units {
            return vec![
                "`syntax.predication` needs a `masked` keyword, `syntax.joiner` and `issue.named_units`"
                    .into(),
            ];
        }
        let unknown =
            rules.units.iter().filter(|unit| self.resources.iter().all(|known| known.name != **unit));
        unknown
            .map(|unit| format!("`syntax.predication` has the unit `{unit}`, which is no resource"))
            .collect()
    }
}
