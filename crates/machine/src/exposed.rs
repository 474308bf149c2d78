//! Cores that leave timing to the program: without interlocks, with delay slots, or with units that the text names.
//!
//! Code for such a core has a timed meaning. Operands are read in the cycle of issue, a result arrives after exactly
//! its latency, and a branch takes effect after its slots.

use fugato_sched::{ReservationTable, Usage};

use crate::meaning::{PIECE_BITS, Write};
use crate::{Instruction, Machine};

/// The most cycles that one instruction may stand for.
const MOST_CYCLES: i64 = 4096;
const MOST_DELAY_SLOTS: u32 = 64;

/// What earlier bundles still hold, each with a tag that tells who holds it. Cycle 0 is the current one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bookings<Tag>(Vec<(Usage, Tag)>);

/// Two instructions that need one resource in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collision<Tag> {
    pub resource: usize,
    pub earlier: Tag,
    pub later: Tag,
}

impl<Tag: Copy> Bookings<Tag> {
    /// Starts a bundle in the current cycle. If it collides, nothing is booked.
    pub fn book(
        &mut self,
        machine: &Machine,
        members: &[(&[ReservationTable], Tag)],
    ) -> Result<(), Collision<Tag>> {
        let Some((&(tables, tag), rest)) = members.split_first() else { return Ok(()) };
        let (mut outcome, before) = (Ok(()), self.0.len());
        for table in tables {
            outcome = table.iter().try_for_each(|&usage| self.hold(machine, usage, tag));
            outcome = outcome.and_then(|()| self.book(machine, rest));
            if outcome.is_ok() {
                break;
            }
            self.0.truncate(before);
        }
        outcome
    }

    fn hold(&mut self, machine: &Machine, usage: Usage, tag: Tag) -> Result<(), Collision<Tag>> {
        let mut rivals =
            self.0.iter().filter(|(held, _)| (held.resource, held.cycle) == (usage.resource, usage.cycle));
        let taken: u32 = rivals.clone().map(|(held, _)| held.amount).sum();
        if taken + usage.amount > machine.resources[usage.resource].capacity {
            let earlier = rivals.next().map_or(tag, |&(_, rival)| rival);
            return Err(Collision { resource: usage.resource, earlier, later: tag });
        }
        self.0.push((usage, tag));
        Ok(())
    }

    /// Goes on to the next cycle.
    pub fn advance(&mut self) {
        self.0.retain_mut(|(usage, _)| usage.cycle.checked_sub(1).map(|cycle| usage.cycle = cycle).is_some());
    }

    /// One of those who still hold something.
    pub fn holder(&self) -> Option<Tag> {
        self.0.first().map(|&(_, tag)| tag)
    }
}

impl Machine {
    /// Whether its code must be translated before and after the passes, which read code one bundle after another.
    pub fn exposes_timing(&self) -> bool {
        !self.issue.interlocks || self.issue.delay_slots > 0 || self.issue.named_units
    }

    /// The cycles that a bundle stands for: one, unless it is a wait.
    pub fn cycles_of(&self, bundle: &[Instruction]) -> u32 {
        let own = |member: &Instruction| member.operands[self.form(member.form).lasts?].imm();
        bundle.iter().filter_map(own).max().unwrap_or(1).clamp(1, MOST_CYCLES) as u32
    }

    /// Whether all that the instruction does is take time.
    pub fn only_waits(&self, instruction: &Instruction) -> bool {
        let meaning = self.meaning(instruction);
        meaning.nodes.is_empty() && !meaning.fence
    }

    /// For how many cycles from its issue a write leaves the old value to be read. With interlocks, that is its own.
    pub fn flight_time(&self, instruction: &Instruction, write: &Write) -> u32 {
        if self.issue.interlocks {
            1
        } else {
            self.issue.arrival(self.timing(instruction).produced(&write.port))
        }
    }

    /// The least distance at which a write to a register arrives after an earlier one.
    pub fn overwrite_distance(&self, earlier: (&Instruction, &Write), later: (&Instruction, &Write)) -> u32 {
        1 + self.flight_time(earlier.0, earlier.1).saturating_sub(self.flight_time(later.0, later.1))
    }

    /// What a description asks for that has no timed meaning. All its forms must be sound.
    pub(crate) fn exposure_mistakes(&self) -> Vec<String> {
        let mut mistakes = Vec::new();
        if self.issue.delay_slots > MOST_DELAY_SLOTS {
            mistakes.push(format!("`issue.delay_slots` is more than {MOST_DELAY_SLOTS}"));
        }
        if self.exposes_timing() && self.issue.taken_branch_cycles > 0 {
            mistakes.push("`issue.taken_branch_cycles` is not for a core that exposes its timing".to_owned());
        }
        let has_padding = || self.one_instruction("nothing", &[]).is_some_and(|idle| self.only_waits(&idle));
        if self.exposes_timing() && !has_padding() {
            mistakes.push(
                "this core's code is padded, so it needs a recipe `nothing` that does nothing".to_owned(),
            );
        }
        if self.exposes_timing() && self.registers.files.iter().any(|file| file.bits > PIECE_BITS) {
            mistakes.push(format!(
                "a core that exposes its timing has no `files` of more than {PIECE_BITS} bits"
            ));
        }
        for form in self.form_ids().filter(|_| self.exposes_timing()).map(|id| self.form(id)) {
            let forwards = form.forwards.is_some() || form.operands.iter().any(|operand| operand.forwarded);
            if form.suffix || form.orders_memory || forwards {
                let keys = "`suffix`, `orders_memory`, `forwards` and `forwarded`";
                mistakes.push(format!(
                    "instruction `{}`: {keys} are not for a core that exposes its timing",
                    form.syntax
                ));
            }
        }
        mistakes.extend(self.timings.untimed().filter(|_| !self.issue.interlocks));
        mistakes.extend(self.predication_mistakes());
        mistakes
    }
}
