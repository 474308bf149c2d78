//! How many iterations a loop runs, from the branch that closes it.

use std::collections::BTreeSet;

use fugato_machine::meaning::Node;
use fugato_machine::{Instruction, Machine, Reg};

use super::condition::Relation;
use super::{Evolution, Inductions, Linear, Trace};
use crate::sequence::Step;

/// Larger steps could overflow the constants that are derived from them.
const GREATEST_STEP: i64 = 1 << 20;

/// Iteration `i`, counted from 0, runs if `i * step <= distance`. Later ones may run too.
#[derive(Clone, Debug)]
pub(crate) struct Count {
    /// Unsigned, over the registers on entry to the loop.
    pub distance: Linear,
    pub step: i64,
    pub bits: u32,
    /// Whether the loop surely ends after an iteration with `i * step == distance`. If not, it surely goes on.
    pub ends_on_distance: bool,
    pub control: Control,
    /// It holds only if each of these sums is 0 on entry.
    pub assumptions: BTreeSet<Linear>,
}

#[derive(Clone, Debug)]
pub(crate) enum Control {
    /// The loop ends when two values meet.
    Meeting,
    /// It ends when one passes the other. The count holds only if `low <= high` on entry.
    Ordered { low: Linear, high: Linear, signed: bool },
    /// The core counts, in a register of its own. The distance is one less than that register.
    Hardware { counter: Reg },
}

impl Count {
    /// `steps` is one pass through the loop. The branch at `closing` goes on if it is a back edge and is
    /// taken, or if it is an exit and is not.
    pub fn new(machine: &Machine, steps: &[Step], closing: usize, is_back_edge: bool) -> Option<Self> {
        let meaning = machine.meaning(&steps[closing].instruction);
        if !matches!(meaning.node(meaning.branches[0].target), Node::Immediate(_)) {
            return Self::of_hardware_loop(machine, steps, closing);
        }
        let trace = Trace::new(machine, steps);
        let mut relation = trace.taken[closing].as_ref()?.relation()?;
        relation.holds = relation.holds.map(|is_taken| is_taken == is_back_edge);
        Self::of_relation(&relation, &Inductions::new(&trace, machine.memory.address_bits))
    }

    fn of_hardware_loop(machine: &Machine, steps: &[Step], closing: usize) -> Option<Self> {
        let end = hardware_loop_end(machine)?;
        let (counter, _) = machine.writes(&end).next()?;
        let is_own = |reg: Reg| machine.reads(&end).any(|(read, _)| read == reg);
        let touches = |instruction: &Instruction| {
            machine.reads(instruction).any(|(reg, _)| is_own(reg))
                || machine.writes(instruction).any(|(reg, _)| is_own(reg))
        };
        let only_closing_touches =
            (0..).zip(steps).all(|(at, step)| touches(&step.instruction) == (at == closing));
        only_closing_touches.then(|| Self {
            distance: Linear::from(counter) - 1,
            step: 1,
            bits: machine.registers.file(counter.file).bits,
            ends_on_distance: true,
            control: Control::Hardware { counter },
            assumptions: BTreeSet::new(),
        })
    }

    fn of_relation(relation: &Relation, inductions: &Inductions) -> Option<Self> {
        let &Relation { bits, signed, holds: [if_less, if_equal, if_greater], .. } = relation;
        let left = inductions.evolution(&relation.left, bits)?;
        let right = inductions.evolution(&relation.right, bits)?;
        let left_gain = (left.stride.clone() - right.stride.clone()).wrapped(bits).as_constant()?;
        let (low, high, goes_on) =
            if left_gain > 0 { (left, right, if_less) } else { (right, left, if_greater) };
        let is_fixed = |side: &Evolution| side.stride == Linear::default();
        let control = match (if_less && if_greater, if_equal) {
            (true, false) => Control::Meeting,
            (false, _) if goes_on && (is_fixed(&low) || is_fixed(&high)) => {
                Control::Ordered { low: low.start.clone(), high: high.start.clone(), signed }
            }
            _ => return None,
        };
        Some(Self {
            distance: (high.start - low.start).wrapped(bits),
            step: left_gain.checked_abs().filter(|step| (1..=GREATEST_STEP).contains(step))?,
            bits,
            ends_on_distance: !if_equal,
            control,
            assumptions: &low.assumptions | &high.assumptions,
        })
    }
}

/// The instruction that closes a hardware loop, on a core that has them.
pub(crate) fn hardware_loop_end(machine: &Machine) -> Option<Instruction> {
    machine.one_instruction("hardware_loop_end", &[])
}
