//! The ST231's bundles, distances and arithmetic, against the facts that its description was written from.

use fugato_machine::Machine;
use fugato_sim::{Clock, State};

use crate::{bundle, machine};

#[test]
fn multiplies_extensions_and_branches_compete_for_places() {
    const MULTIPLY: &str = "mul32 $r1 = $r2, $r3";
    const LONG_MULTIPLY: &str = "mul32 $r4 = $r2, 256";
    let st231 = machine("st231");
    for (members, is_legal) in [
        (&[MULTIPLY, "mulll $r4 = $r2, 255", "nop", "ldw $r5 = 0[$r2]"][..], true),
        (&[MULTIPLY, "mull $r4 = $r2, $r3", "mulh $r5 = $r2, $r3"], false),
        (&[MULTIPLY, "goto next"], true),
        (&[MULTIPLY, "mull $r4 = $r2, $r3", "goto next"], false),
        (&[MULTIPLY, LONG_MULTIPLY, "nop"], true),
        (&[MULTIPLY, LONG_MULTIPLY, "nop", "nop"], false),
        (&["add $r1 = $r2, -257", "ldw $r5 = table[$r2]"], true),
        (&[MULTIPLY, "add $r5 = $r2, 1000", "goto next"], false),
        (&["ldw $r5 = 0[$r2]", "stw 4[$r2] = $r3"], false),
        (&["mov $r1 = 1", "mov $r1 = 2"], false),
        (&["prgins", "nop"], false),
    ] {
        let text = members.join(";");
        assert_eq!(st231.is_legal_bundle(&bundle(&st231, &text)).is_ok(), is_legal, "{text}");
    }
}

#[test]
fn branches_need_their_operands_early() {
    let st231 = machine("st231");
    for (writer, reader, distance) in [
        ("cmplt $b0 = $r1, 9", "slct $r2 = $b0, $r3, 4", 1),
        ("cmplt $b0 = $r1, 9", "br $b0, next", 3),
        ("mul32 $r1 = $r2, $r3", "stw 0[$r2] = $r1", 3),
        ("ldh $r1 = 0[$r2]", "add $r1 = $r1, 1", 3),
        ("mov $r63 = $r1", "return $r63", 3),
        ("ldw $r63 = 16[$r12]", "igoto $r63", 4),
    ] {
        let mut clock = Clock::new(&st231);
        clock.issue(&bundle(&st231, writer));
        assert_eq!(clock.issue(&bundle(&st231, reader)), distance, "{reader}");
    }
}

#[test]
fn spellings_are_read_and_what_does_not_exist_is_not() {
    let st231 = machine("st231");
    let printed = |line| st231.parse(line).ok().map(|instruction| st231.print(&instruction));
    assert_eq!(printed("c0 cmpeq $b0.1 = $r0.5, $r0.0").as_deref(), Some("cmpeq $b1 = $r5, $r0"));
    assert_eq!(printed("call $r63 = $r63").as_deref(), Some("icall $r63 = $r63"));
    for line in
        ["sub $r1 = $r2, 1", "mul32 $r63 = $r1, $r2", "ldh $r63 = 0[$r1]", "add $r1 = $r2, $b0", "igoto $r5"]
    {
        assert_eq!(printed(line), None, "{line}");
    }
}

/// Runs the lines in turn with `a` in $r1 and `b` in $r2, and gives $r3.
fn computed(machine: &Machine, lines: &[&str], a: u32, b: u32) -> u32 {
    let reg = |name| machine.registers.find(name).unwrap().0;
    let mut state = State::new(machine);
    state.set(reg("$r1"), a.into());
    state.set(reg("$r2"), b.into());
    for line in lines {
        state.execute(&bundle(machine, line), 0).unwrap();
    }
    state.get(reg("$r3")) as u32
}

/// Each sequence is a known use of the instructions, so its result does not come from their description.
#[test]
fn partial_products_carries_and_division_steps_add_up() {
    let st231 = machine("st231");
    let product = ["mullu $r4 = $r1, $r2; mulhs $r5 = $r1, $r2", "add $r3 = $r4, $r5"];
    let halves = ["mulllu $r4 = $r1, $r2; mullhu $r5 = $r1, $r2", "mullhu $r6 = $r2, $r1"];
    let by_halves =
        [&halves[..], &["add $r5 = $r5, $r6", "shl $r5 = $r5, 16", "add $r3 = $r4, $r5"]].concat();
    let carry = ["addcg $r0, $b1 = $r1, $r2, $b0", "addcg $r3, $b1 = $r0, $r0, $b1"];
    let steps = ["addcg $r1, $b0 = $r1, $r1, $b1", "divs $r3, $b1 = $r3, $r2, $b0"].repeat(32);
    let remainder =
        [&steps[..], &["cmplt $b0 = $r3, 0; add $r4 = $r3, $r2", "slct $r3 = $b0, $r4, $r3"]].concat();
    let rng = &mut fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        let (a, b) = (rng.u32(..), rng.u32(..));
        assert_eq!(computed(&st231, &product, a, b), a.wrapping_mul(b));
        assert_eq!(computed(&st231, &by_halves, a, b), a.wrapping_mul(b));
        assert_eq!(computed(&st231, &carry, a, b), u32::from(a.overflowing_add(b).1));
        let divisor = (b >> rng.u32(2..30)).max(1);
        assert_eq!(computed(&st231, &remainder, a, divisor), a % divisor);
    }
    assert_eq!(computed(&st231, &["mulfrac $r3 = $r1, $r2"], 1 << 31, 1 << 31), i32::MAX as u32);
    assert_eq!(computed(&st231, &["shl $r3 = $r1, $r2"], 1, 0x120), 0);
}
