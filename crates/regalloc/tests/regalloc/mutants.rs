//! The checker must refuse allocations that are wrong.

use fugato_asm::routine::{Action, Routine};
use fugato_machine::Machine;
use fugato_regalloc::{assign_registers, check_allocation};

use crate::{ARM, HEXAGON, all_but, generate};

fn verdict(machine: &Machine, original: &str, allocated: &str) -> Result<(), String> {
    let routine = |text| Routine::parse(machine, text).unwrap();
    check_allocation(machine, &routine(original), &routine(allocated), &[])
}

/// `allocated` is right, and each replacement in it makes it wrong in the way that the message says.
fn check_mutants(machine: &Machine, original: &str, allocated: &str, mutants: &[(&str, &str, &str)]) {
    assert_eq!(verdict(machine, original, allocated), Ok(()));
    for (right, wrong, message) in mutants {
        let mistake = verdict(machine, original, &allocated.replace(right, wrong)).expect_err(wrong);
        assert!(mistake.contains(message), "{wrong}: {mistake}");
    }
}

#[test]
fn a_value_lost_around_the_back_edge() {
    check_mutants(
        &ARM,
        "copy <a:x> x0; top:; add <t:x>, <a:x>, x1; cbz <t:x>, top; end:; return",
        "top:; add x2, x0, x1; cbz x2, top; end:; return",
        &[
            ("x2", "x0", "x0 does not hold"),
            ("x2", "x1", "x1 does not hold"),
            ("x2", "x18", "x18 does not hold"),
        ],
    );
}

#[test]
fn a_value_lost_in_a_call() {
    check_mutants(
        &ARM,
        "ldr <a:d>, [x0]; ldr <b:q>, [x0]; copy <c:x> x0; str <b:q>, [x0]; bl g; str <a:d>, [<c:x>]; return",
        "ldr d8, [x0]; ldr q1, [x0]; copy x19 x0; str q1, [x0]; bl g; str d8, [x19]; return",
        &[("d8", "d7", "v7 does not hold"), ("x19", "x15", "x15 does not hold")],
    );
    let wide = "ldr <b:q>, [x0]; bl g; str <b:q>, [sp]; return";
    assert!(verdict(&ARM, wide, &wide.replace("<b:q>", "q8")).is_err());
}

#[test]
fn changed_operations_and_constants() {
    check_mutants(
        &ARM,
        "mov <k:x>, #3; add <a:x>, x0, #1; sub <b:x>, <a:x>, <k:x>; copy x0 <b:x>; return x0",
        "add x4, x0, #1; mov x5, #3; sub x6, x4, x5; copy x0 x6; return x0",
        &[
            ("#3", "#4", "x5 does not hold"),
            ("#1", "#2", "stands for"),
            ("x4, x5", "x5, x4", "does not hold"),
            ("copy x0 x6;", "", "x0 does not hold"),
            ("return", "nop; return", "stands for"),
        ],
    );
}

#[test]
fn operands_that_must_differ() {
    check_mutants(
        &ARM,
        "copy <n:x> x0; copy <t:x> x0; str <t:x>, [<n:x>], #8; return",
        "copy x1 x0; str x1, [x0], #8; return",
        &[("str x1", "str x0", "must differ")],
    );
}

#[test]
fn guarded_writes_and_halves_of_pairs() {
    check_mutants(
        &HEXAGON,
        "copy <w:rr> r1:0; <p:p> = cmp.eq(r2,#0); if (<p:p>) <w.1:r> = add(r2,#1); memd(r2+#0) = <w:rr>; return",
        "copy r5:4 r1:0; p0 = cmp.eq(r2,#0); if (p0) r5 = add(r2,#1); memd(r2+#0) = r5:4; return",
        &[
            ("copy r5:4 r1:0", "copy r4 r0; copy r5 r0", "r5 does not hold"),
            ("= r5:4", "= r1:0", "r1 does not hold"),
        ],
    );
}

#[test]
fn a_wrong_place_for_a_watched_unit() {
    check_mutants(
        &ARM,
        "copy <a:x> x0; top:; watch <a:x>; cbz <a:x>, top; end:; return",
        "top:; watch x0; cbz x0, top; end:; return",
        &[("watch x0", "watch x1", "x1 does not hold")],
    );
}

/// Some moves are needless, as of a value that is undefined, so a few of these mutants are right.
#[test]
fn random_allocations_without_one_of_their_moves() {
    let (machine, mut tried, mut refused) = (&*ARM, 0, 0);
    let reserved = all_but(machine, 4);
    for seed in 0..12 {
        let original = generate::routine(machine, &generate::ARM, seed, 30, 2);
        let allocated = assign_registers(machine, &original, &reserved).unwrap();
        for (number, block) in allocated.blocks.iter().enumerate() {
            let is_move = |&at: &usize| {
                matches!(
                    block.ops[at].action,
                    Action::Copy { .. } | Action::Save { .. } | Action::Restore { .. }
                )
            };
            for at in (0..block.ops.len()).filter(is_move) {
                let mut mutant = allocated.clone();
                mutant.blocks[number].ops.remove(at);
                tried += 1;
                refused += usize::from(check_allocation(machine, &original, &mutant, &reserved).is_err());
            }
        }
    }
    assert!(tried > 200 && refused * 10 >= tried * 8, "{refused} of {tried}");
}
