//! Cycles and stalls of whole runs.

use fugato_machine::Machine;
use fugato_sim::{Profile, Stalls};

use crate::{A55, HEXAGON, STEP_LIMIT, simulate};

fn profile(machine: &Machine, text: &str) -> Profile {
    simulate(machine, text, |simulator| {
        simulator.run_timed(simulator.program.entry("f").unwrap(), STEP_LIMIT).unwrap()
    })
}

#[test]
fn a_stall_is_charged_to_the_bundle_that_waits() {
    let text = "f: loop0(1f,#10)\n1: r0 = sfadd(r0,r0)\n{ r1 = sfadd(r0,r0) }:endloop0\njumpr r31";
    let profile = profile(&HEXAGON, text);
    assert_eq!((profile.cycles, profile.stalls), (32, Stalls { operand: 10, ..Stalls::default() }));
    assert_eq!(Vec::from_iter(profile.stalls_by_statement), [(4, 10)]);
}

#[test]
fn a_busy_unit_is_a_cause_of_its_own() {
    let Stalls { operand, resource, .. } = profile(&A55, "f: fdiv s0, s1, s2\nfdiv s3, s1, s2\nret").stalls;
    assert_eq!((operand, resource), (0, 9));
}

#[test]
fn alignment_is_run_as_nops() {
    let padded = profile(&A55, "f: mov x0, #1\n.p2align 4\nret");
    assert_eq!(padded.instructions, 5);
    assert_eq!(padded.cycles, profile(&A55, "f: mov x0, #1\nnop\nnop\nnop\nret").cycles);
    assert_eq!(profile(&A55, "f: mov x0, #1\n.p2align 4,,8\nret").instructions, 2);
}

#[test]
fn calls_that_leave_the_file_are_counted_and_not_timed() {
    let profile = profile(&HEXAGON, "f: jump __hexagon_divsi3");
    assert_eq!(
        (profile.cycles, Vec::from_iter(profile.outside_calls)),
        (1, vec![("__hexagon_divsi3".into(), 1)])
    );
}

/// The figures are those of `llvm-mca` for these traces.
#[test]
fn the_first_use_of_an_opcode_shadows_later_ones() {
    let cycles =
        |first: &str| profile(&A55, &format!("f: {first}\nmul x1, x2, x2\nsubs x3, x3, #2\nret")).cycles;
    assert_eq!(["cmp x5, #1", "cmp w5, #1", "subs x5, x5, #1"].map(cycles), [8, 5, 5]);
}
