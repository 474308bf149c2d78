//! The tests that choose between the fast path and the original loop. They change only dead registers.

use fugato_machine::{Instruction, Operand, Reg};
use fugato_regalloc::{Request, allocate};

use super::{Builder, Labels};
use crate::analysis::{Control, Count, Linear};
use crate::kernel::Timetable;
use crate::memory::{self, Guard};
use crate::site::Site;
use crate::speculation::Alignment;
use crate::{Code, Refusal};

/// A guard multiplies the count's distance by less than two to this power.
const SPREAD_BITS: u32 = 8;

/// The original loop runs if `a` stands in that relation to `b`.
struct Test {
    relation: &'static str,
    bits: u32,
    a: Linear,
    b: Linear,
}

/// Jumps to the target if the loop's count, which is at least `sure`, reaches that many.
pub(crate) fn count_test(
    site: &Site,
    target: &str,
    least_trip_count: i64,
    sure: u64,
) -> Result<Code, Refusal> {
    let is_open = |count: &&Count| count.distance.as_constant().is_none() && least_trip_count as u64 > sure;
    let Some(&Count { ref distance, step, bits, .. }) = site.count.as_ref().filter(is_open) else {
        let mut builder = Builder::new(site.machine);
        return builder.jump(target).map(|()| builder.take());
    };
    let (mut distance, mut least) = (distance.clone(), (least_trip_count - 1) * step);
    let mut relation = "not_below";
    // If something is at least `least + k`, then it less `k` is at least `least`.
    if (-(1 << 24)..0).contains(&distance.constant) {
        (least, distance) = (least - distance.constant, distance.without_constant());
        // A register that counts up to zero is tested as it is.
        if let Some(reg) = (distance.clone() * -1).as_register() {
            (relation, least, distance) = ("below", 1 - least, reg.into());
        }
    }
    let write = |is_frugal: bool| {
        let mut builder = Builder::frugal(site.machine, is_frugal);
        let distance = builder.compute(&distance, bits)?;
        builder.branch_if(relation, bits, distance, Operand::Imm(least), target)?;
        allocated(site, builder.take())
    };
    write(false).or_else(|_| write(true))
}

pub(crate) fn overlap_guards(site: &Site, timetable: &Timetable) -> Vec<Guard> {
    let variant = timetable.variant;
    memory::guards(
        &variant.accesses,
        &timetable.broken_dependences(),
        site.count.as_ref().map_or(1, |count| count.step) * i64::from(variant.shape.copies),
    )
}

/// The top of the lead-in, which is left if the edge is aligned or never will be.
pub(crate) fn alignment_tests(site: &Site, labels: &Labels, alignment: &Alignment) -> Result<Code, Refusal> {
    let bits = site.machine.memory.address_bits;
    let mut builder = Builder::new(site.machine);
    let edge = alignment.edge.without_constant() + alignment.edge.constant.rem_euclid(alignment.bytes);
    let edge = builder.compute(&edge, bits)?;
    let tests = [
        (alignment.bytes, "equal", &labels.aligned),
        (alignment.stride.abs(), "not_equal", &labels.original),
    ];
    let tests = Vec::from_iter(
        tests.into_iter().filter(|(bytes, ..)| *bytes > 1).map(|test| (builder.fresh(), test)),
    );
    for &(low_bits, (bytes, ..)) in &tests {
        builder.binary("and", bits, low_bits, edge, Operand::Imm(bytes - 1))?;
    }
    for (low_bits, (_, relation, target)) in tests {
        builder.branch_if(relation, bits, low_bits, Operand::Imm(0), target)?;
    }
    allocated(site, builder.take())
}

/// Jumps to the original loop unless all that the pipeline assumes is true.
pub(crate) fn guard_code(site: &Site, labels: &Labels, timetable: &Timetable) -> Result<Code, Refusal> {
    let write = |is_frugal: bool| {
        let mut builder = Builder::frugal(site.machine, is_frugal);
        let tests = tests(site, timetable, &mut builder)?;
        // Arithmetic that precedes the first branch can all be scheduled together, but needs more registers.
        for group in tests.chunks(if is_frugal { 1 } else { usize::MAX }) {
            let mut operands = |test: &Test| {
                Ok((builder.compute(&test.a, test.bits)?, builder.operand(&test.b, test.bits)?))
            };
            let operands = group.iter().map(&mut operands).collect::<Result<Vec<_>, Refusal>>()?;
            for (test, (a, b)) in group.iter().zip(operands) {
                builder.branch_if(test.relation, test.bits, a, b, &labels.original)?;
            }
        }
        allocated(site, builder.take())
    };
    write(false).or_else(|_| write(true))
}

fn tests(site: &Site, timetable: &Timetable, builder: &mut Builder) -> Result<Vec<Test>, Refusal> {
    let address_bits = site.machine.memory.address_bits;
    let mut tests = Vec::new();
    for sum in &timetable.variant.body.assumptions {
        tests.push(Test {
            relation: "not_equal",
            bits: address_bits,
            a: sum.without_constant(),
            b: Linear::default() - sum.constant,
        });
    }
    // A loop that surely runs twice has its values in order.
    if let Some(Count { control: Control::Ordered { low, high, signed }, bits, .. }) = &site.count
        && (site.facts.fewest_trips() < 2 || timetable.variant.alignment.is_some())
    {
        tests.push(Test {
            relation: if *signed { "less" } else { "below" },
            bits: *bits,
            a: high.clone(),
            b: low.clone(),
        });
    }

    let guards = overlap_guards(site, timetable);
    let spread = guards.iter().map(|guard| guard.spread).max().unwrap_or(0);
    let mut distance = Linear::default();
    if spread > 0 {
        let is_usable = |count: &&Count| spread < 1 << (SPREAD_BITS - 1) && count.bits <= address_bits;
        let count = site.count.as_ref().filter(is_usable).ok_or(Refusal::Unguardable)?;
        distance = count.distance.clone();
        if distance.as_constant().is_none() {
            let reg = builder.fresh();
            builder.assign_low(reg, &distance, count.bits)?;
            distance = reg.into();
        }
        if count.bits + SPREAD_BITS > address_bits {
            let b = (1 << (address_bits - SPREAD_BITS)).into();
            tests.push(Test { relation: "not_below", bits: count.bits, a: distance.clone(), b });
        }
    }
    for Guard { gap, lead, least, spread } in guards {
        tests.push(Test {
            relation: "below",
            bits: address_bits,
            a: gap + distance.clone() * lead,
            b: distance.clone() * spread + least,
        });
    }
    Ok(tests)
}

fn allocated(site: &Site, mut code: Code) -> Result<Code, Refusal> {
    let machine = site.machine;
    check_clobbers(site, code.iter().flatten())?;
    let request =
        Request { cyclic: 0..0, live_out: &site.live_on_entry, pool: &site.free, free: site.free.len() };
    allocate(machine, &mut code, &request).map_err(|shortage| Refusal::of_shortage(machine, shortage))?;
    code.retain(|bundle| !bundle.is_empty());
    Ok(code)
}

/// The registers, such as flags, that instructions write without naming them.
pub(crate) fn implied_writes<'a>(
    site: &'a Site,
    instructions: impl Iterator<Item = &'a Instruction>,
) -> impl Iterator<Item = Reg> {
    let writes = instructions.flat_map(|instruction| site.machine.writes(instruction));
    writes.filter(|(_, write)| write.port.operand().is_none()).map(|(reg, _)| reg)
}

/// Refuses added code that overwrites a live register without naming it.
pub(crate) fn check_clobbers<'a>(
    site: &'a Site,
    instructions: impl Iterator<Item = &'a Instruction>,
) -> Result<(), Refusal> {
    let clobbered = implied_writes(site, instructions).find(|&reg| site.is_in(&site.live_after, reg));
    clobbered.map_or(Ok(()), |reg| Err(Refusal::Clobbers(site.machine.registers.unit_name(reg))))
}
