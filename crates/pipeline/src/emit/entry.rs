//! The tests that choose between the fast path and the original loop. They change only dead registers.

use fugato_machine::{Instruction, Operand, Reg};
use fugato_regalloc::{Request, allocate};

use super::{Builder, Labels};
use crate::analysis::{Control, Linear};
use crate::kernel::Timetable;
use crate::memory::{self, Guard};
use crate::site::Site;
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

/// Jumps to the fast path if the loop runs at least that many times.
pub(crate) fn count_test(site: &Site, labels: &Labels, least_trip_count: i64) -> Result<Code, Refusal> {
    let (mut distance, bits) = (site.count.distance.clone(), site.count.bits);
    let mut least = (least_trip_count - 1) * site.count.step;
    let is_known = distance.as_constant().is_some();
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
        if is_known {
            builder.jump(&labels.fast)?;
        } else {
            let distance = builder.compute(&distance, bits)?;
            builder.branch_if(relation, bits, distance, Operand::Imm(least), &labels.fast)?;
        }
        allocated(site, builder.take())
    };
    write(false).or_else(|_| write(true))
}

pub(crate) fn overlap_guards(site: &Site, timetable: &Timetable) -> Vec<Guard> {
    let variant = timetable.variant;
    memory::guards(
        &variant.accesses,
        &timetable.broken_dependences(),
        site.count.step * i64::from(variant.shape.copies),
    )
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
    let (count, address_bits) = (&site.count, site.machine.memory.address_bits);
    let mut tests = Vec::new();
    for sum in &timetable.variant.body.assumptions {
        tests.push(Test {
            relation: "not_equal",
            bits: address_bits,
            a: sum.without_constant(),
            b: Linear::default() - sum.constant,
        });
    }
    if let Control::Ordered { low, high, signed } = &count.control {
        tests.push(Test {
            relation: if *signed { "less" } else { "below" },
            bits: count.bits,
            a: high.clone(),
            b: low.clone(),
        });
    }

    let guards = overlap_guards(site, timetable);
    let mut distance = count.distance.clone();
    let spread = guards.iter().map(|guard| guard.spread).max().unwrap_or(0);
    if spread >= 1 << (SPREAD_BITS - 1) || (spread > 0 && count.bits > address_bits) {
        return Err(Refusal::Unguardable);
    } else if spread > 0 && distance.as_constant().is_none() {
        let reg = builder.fresh();
        builder.assign_low(reg, &distance, count.bits)?;
        distance = reg.into();
    }
    if spread > 0 && count.bits + SPREAD_BITS > address_bits {
        tests.push(Test {
            relation: "not_below",
            bits: count.bits,
            a: distance.clone(),
            b: (1 << (address_bits - SPREAD_BITS)).into(),
        });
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
