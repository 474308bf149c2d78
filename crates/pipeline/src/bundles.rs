//! What a cycle of a schedule may hold, and in which order it is written.

use fugato_machine::meaning::Write;
use fugato_machine::{Instruction, Machine};

pub(crate) fn has_bundles(machine: &Machine) -> bool {
    machine.syntax.has_bundles()
}

/// Whether the consumer can take that result in the same bundle, and holds no other resources if it does.
pub(crate) fn forwards_freely(
    machine: &Machine,
    (producer, write): (&Instruction, &Write),
    (consumer, operand): (&Instruction, usize),
) -> bool {
    let twin = || machine.with_forwarding(consumer, |at| at == operand);
    has_bundles(machine)
        && machine.can_forward(producer, write, consumer, operand)
        && twin().is_some_and(|twin| machine.reservations(&twin) == machine.reservations(consumer))
}

/// Writes one cycle's members, which come in the order of the input, as bundles. Each must still read
/// what was there before the cycle. Gives none if no order does that.
pub(crate) fn arrange<T>(
    machine: &Machine,
    mut members: Vec<T>,
    instruction: impl Fn(&T) -> &Instruction,
) -> Option<Vec<Vec<T>>> {
    if has_bundles(machine) {
        return Some(Vec::from_iter((!members.is_empty()).then_some(members)));
    }
    let must_precede = |(first_at, first): (usize, &Instruction),
                        (second_at, second): (usize, &Instruction)| {
        let (one, other) = (machine.meaning(first), machine.meaning(second));
        let share_memory = !one.accesses.is_empty() && !other.accesses.is_empty();
        !other.branches.is_empty()
            || (share_memory && first_at < second_at)
            || machine
                .reads(first)
                .any(|(read, _)| machine.writes(second).any(|(written, _)| written == read))
    };
    let mut ordered = Vec::new();
    while !members.is_empty() {
        let numbered = || members.iter().map(&instruction).enumerate();
        let is_ready = |&own: &(usize, &Instruction)| {
            numbered().all(|other| other.0 == own.0 || !must_precede(other, own))
        };
        // A short instruction behind a long one would wait, if both write back in order.
        let preference = |&(_, own): &(usize, &Instruction)| {
            let timing = machine.timing(own);
            (timing.position, if timing.in_order { timing.completion_stage() } else { 0 })
        };
        let (next, _) = numbered().filter(is_ready).min_by_key(preference)?;
        ordered.push(vec![members.remove(next)]);
    }
    Some(ordered)
}
