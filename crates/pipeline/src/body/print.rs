//! A body as text, for `--dump`.

use std::fmt;

use super::{Body, Operation, Place, Source};
use crate::analysis::Linear;

impl Body<'_> {
    fn name(&self, source: Source) -> String {
        match source {
            Source::Invariant(reg) => self.machine.registers.unit_name(reg),
            Source::Value { value, distance: 0 } => format!("%{value}"),
            Source::Value { value, distance } => format!("%{value}@-{distance}"),
        }
    }

    fn sum(&self, sum: &Linear) -> String {
        let term = |(&reg, &factor)| format!("{factor}*{} + ", self.machine.registers.unit_name(reg));
        format!("{}{}", String::from_iter(sum.terms.iter().map(term)), sum.constant)
    }

    /// The operation's form, with what flows in and out.
    pub fn describe(&self, operation: &Operation) -> String {
        let outputs: Vec<String> = operation.outputs.iter().map(|(_, value)| format!("%{value}")).collect();
        let mut inputs: Vec<String> = operation.inputs.iter().map(|&(_, source)| self.name(source)).collect();
        inputs.extend(operation.cursor.map(|(cursor, offset)| format!("cursor{cursor}{offset:+}")));
        let syntax = &self.machine.form(operation.instruction.form).syntax;
        format!("[{}] <- [{}]  {syntax}", outputs.join(", "), inputs.join(", "))
    }
}

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, cursor) in self.cursors.iter().enumerate() {
            writeln!(f, "cursor{number} = {}, stride {}", self.sum(&cursor.start), cursor.stride)?;
        }
        for operation in self.alive() {
            writeln!(
                f,
                "{:8}{}",
                if operation.place == Place::Hoisted { "hoisted" } else { "" },
                self.describe(operation)
            )?;
        }
        for &(reg, source) in &self.results {
            writeln!(f, "result {} = {}", self.machine.registers.unit_name(reg), self.name(source))?;
        }
        for closed in &self.closed_forms {
            let (start, stride) = (self.sum(&closed.evolution.start), self.sum(&closed.evolution.stride));
            writeln!(
                f,
                "result {} = {start}, stride {stride}",
                self.machine.registers.unit_name(closed.reg)
            )?;
        }
        Ok(())
    }
}
