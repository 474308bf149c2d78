//! Random routines must pass the checker, with many registers and with few.

use fugato_machine::Machine;
use fugato_regalloc::{allocate_routine, assign_registers};

use crate::generate::{self, Dialect};
use crate::{ARM, HEXAGON, all_but};

/// `FUGATO_SEEDS` asks for a longer run.
fn seeds() -> u64 {
    std::env::var("FUGATO_SEEDS").map_or(150, |count| count.parse().unwrap())
}

fn allocate_many(machine: &Machine, dialect: &Dialect) {
    let mut spilling = 0;
    for seed in 0..seeds() {
        let original = generate::routine(machine, dialect, seed, 5 + seed as usize % 120, 3);
        for left in [4, 8, 32] {
            let mut routine = original.clone();
            let allocation =
                allocate_routine(machine, &mut routine, &all_but(machine, left)).unwrap_or_else(|error| {
                    let result =
                        assign_registers(machine, &original, &all_but(machine, left)).unwrap_or_default();
                    panic!(
                        "seed {seed}, {left} left: {error}\n{}{}",
                        original.print(machine),
                        result.print(machine)
                    )
                });
            assert!(
                routine
                    .ops()
                    .flat_map(|op| op.spans(machine))
                    .all(|span| span.first.virtual_number().is_none())
            );
            spilling += u64::from(allocation.spills > 0);
        }
    }
    assert!(spilling > seeds(), "only {spilling} allocations spilled");
}

#[test]
fn random_aarch64_routines() {
    allocate_many(&ARM, &generate::ARM);
}

#[test]
fn random_hexagon_routines() {
    allocate_many(&HEXAGON, &generate::HEXAGON);
}

/// `cargo test --release -p fugato-regalloc -- --ignored --nocapture growth`
#[test]
#[ignore = "it measures time"]
fn growth() {
    for (machine, dialect) in [(&*ARM, &generate::ARM), (&*HEXAGON, &generate::HEXAGON)] {
        for (depth, length) in [(0, 3_000), (0, 30_000), (3, 3_000), (3, 30_000)] {
            let mut routine = generate::routine(machine, dialect, 1, length, depth);
            let start = std::time::Instant::now();
            let allocation = allocate_routine(machine, &mut routine, &[]).unwrap();
            let (name, blocks) = (&machine.name, routine.blocks.len());
            println!(
                "{name}: {length} statements, {blocks} blocks, {} spills: {:?}",
                allocation.spills,
                start.elapsed()
            );
        }
    }
}
