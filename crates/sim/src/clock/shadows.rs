//! Timings that depend on which of some forms a run meets first. See [`fugato_machine::Shadow`].

use fugato_machine::{FormId, Instruction, Machine};

use super::Prepared;

/// Follows one run from its start.
pub(crate) struct Shadows<'m> {
    machine: &'m Machine,
    rules: Vec<Rule>,
}

struct Rule {
    casters: Vec<FormId>,
    shadowed: Vec<FormId>,
    /// Whether the first of these forms to run was a caster, once one has run.
    is_cast: Option<bool>,
}

impl<'m> Shadows<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        let forms =
            |lines: &[String]| lines.iter().filter_map(|line| Some(machine.parse(line).ok()?.form)).collect();
        let rules = machine.issue.shadows.iter().map(|shadow| Rule {
            casters: forms(&shadow.first),
            shadowed: forms(&shadow.later),
            is_cast: None,
        });
        Self { machine, rules: rules.collect() }
    }

    /// Bundles must come in the order in which they first run.
    pub fn prepare(&mut self, bundle: &[Instruction]) -> Prepared<'m> {
        let mut prepared = Prepared::new(self.machine, bundle);
        for instruction in bundle {
            if self.rules.iter_mut().any(|rule| rule.meet(instruction.form)) {
                let results =
                    self.machine.writes(instruction).filter(|(_, write)| write.port.operand().is_some());
                for (reg, _) in results {
                    prepared.writes.retain(|&(unit, _)| unit != self.machine.registers.unit_number(reg));
                    prepared.ordered_write_back = prepared.ordered_write_back.and(Some(0));
                }
            }
        }
        prepared
    }
}

impl Rule {
    /// Whether the form is in the shadow.
    fn meet(&mut self, form: FormId) -> bool {
        if self.casters.contains(&form) {
            self.is_cast.get_or_insert(true);
        }
        self.shadowed.contains(&form) && *self.is_cast.get_or_insert(false)
    }
}
