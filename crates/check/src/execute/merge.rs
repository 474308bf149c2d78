//! Runs both ways of a branch and joins them again, so that a conditional costs a select and not a path.
//!
//! Each way runs under its condition, which guards its accesses. Where they meet, registers that differ
//! become selects.

use fugato_machine::meaning::Operator;

use super::{Code, Context, Control, Thread};
use crate::arithmetic::Facts;
use crate::term::Term;

/// The most lines that the ways of one conditional may take, with all that are nested in it.
const MOST_WORK: u64 = 20_000;
const NO_JOIN: &str = "the two ways of this branch do not meet again";

/// Where the ways of branches meet.
pub trait Joins {
    /// A position from which execution goes on just as it does from this one.
    fn stand_in(&self, position: usize) -> usize;
    /// The stand-in at which the ways of the branch at that position meet.
    fn join(&self, position: usize) -> Option<usize>;
}

/// In rewritten code, only a branch over straight code is joined.
impl Joins for Code<'_> {
    fn stand_in(&self, position: usize) -> usize {
        position
    }

    fn join(&self, position: usize) -> Option<usize> {
        self.skips.get(&position).copied()
    }
}

impl Thread {
    /// The thread is about to choose. Afterwards it is at the join, whichever way was taken.
    pub fn run_both_ways(
        &mut self,
        context: &mut Context,
        facts: &mut Facts,
        (code, joins): (&Code, &dyn Joins),
    ) -> Result<(), &'static str> {
        let limit = context.work + MOST_WORK;
        self.merge(context, facts, (code, joins), limit)
    }

    fn merge(
        &mut self,
        context: &mut Context,
        facts: &mut Facts,
        (code, joins): (&Code, &dyn Joins),
        limit: u64,
    ) -> Result<(), &'static str> {
        let (choice, join) = self.choice().zip(joins.join(self.position)).ok_or(NO_JOIN)?;
        let (mut taken, outer) = (self.clone(), self.guard);
        let mut memory = None;
        for (way, is_taken) in [(&mut taken, true), (&mut *self, false)] {
            let condition = if is_taken { choice.guard } else { context.terms.not(choice.guard) };
            way.guard = context.terms.apply(Operator::And, &[outer, condition], 1);
            way.memory = memory.take().unwrap_or_else(|| way.memory.clone());
            way.choose(&context.terms, code, is_taken);
            while !(way.control == Control::Running && joins.stand_in(way.position) == join) {
                match way.choice() {
                    _ if context.work > limit || matches!(way.control, Control::Met(_)) => {
                        return Err(NO_JOIN);
                    }
                    Some(next) if next.guard == Term::TRUE || next.guard == Term::FALSE => {
                        way.choose(&context.terms, code, next.guard == Term::TRUE);
                    }
                    Some(_) => way.merge(context, facts, (code, joins), limit)?,
                    None => way.run_line(context, facts, code)?,
                }
            }
            memory = is_taken.then(|| way.memory.clone());
        }
        if taken.lowest_stack != self.lowest_stack || taken.memory.scratch != self.memory.scratch {
            return Err("the two ways of this branch use the stack differently");
        }
        for (unit, &value) in taken.registers.iter().enumerate() {
            self.registers[unit] = context.terms.select_widened(choice.guard, value, self.registers[unit]);
            self.writers[unit] = self.writers[unit].max(taken.writers[unit]);
        }
        self.has_used_scratch |= taken.has_used_scratch;
        (self.position, self.guard) = (join, outer);
        Ok(())
    }
}
