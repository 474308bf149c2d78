//! `fugato optimize` on loops that are not one counted block, and on loops with stated facts.

use serde_json::Value;

use super::optimize::{assert_same_results, optimize, optimized};

const A55: &str = "cortex-a55";
const HEXAGON: &str = "hexagon-v67";

/// Lines are parted by `|`.
fn function(body: &str) -> String {
    format!("\t.text\n\t.globl f\nf:\n{}\n", body.replace('|', "\n"))
}

/// The output, and the remark on the one loop, which must be pipelined and proven.
fn pipelined(target: &str, text: &str) -> (String, Value) {
    let (output, mut loops) = optimized(target, &[], text);
    assert_eq!(
        (&loops[0]["status"], &loops[0]["proven"]),
        (&"pipelined".into(), &true.into()),
        "{text}\n{loops:?}"
    );
    (output, loops.remove(0))
}

fn reason(target: &str, options: &[&str], text: &str) -> String {
    optimized(target, options, text).1[0]["reason"].as_str().unwrap().to_owned()
}

/// Gives the speed-up on the last call.
fn compare(target: &str, (before, after): (&str, &str), calls: impl IntoIterator<Item = String>) -> f64 {
    let compared = calls.into_iter().map(|call| assert_same_results(target, [before, after], &call));
    Vec::from_iter(compared).pop().unwrap()
}

/// Adds up the elements until the sum passes a limit, stores each sum, and returns how many there were.
const RUNNING_SUM: [(&str, &str); 2] = [
    (
        A55,
        "mov w4, #0 | mov x5, x0 | mov w0, #0 | 1: ldr w6, [x5], #4 | add w4, w4, w6 | mul w6, w4, w4 \
         | str w6, [x1], #4 | add w0, w0, #1 | cmp w4, w2 | b.le 1b | ret",
    ),
    (
        HEXAGON,
        "{ r4 = #0; r5 = r0; r0 = #0 } | .L1: { r6 = memw(r5++#4) } | { r4 = add(r4,r6); r0 = add(r0,#1) } \
         | { r6 = mpyi(r4,r4) } | { memw(r1++#4) = r6; p0 = cmp.gt(r4,r2); if (!p0.new) jump:t .L1 } | { jumpr r31 }",
    ),
];

#[test]
fn a_while_loop_may_end_at_any_element_and_from_any_alignment() {
    for (target, body) in RUNNING_SUM {
        let text = function(body);
        let (output, remark) = pipelined(target, &text);
        assert_eq!(remark["exits"], 1);
        let call = |limit: u32| format!("f(i32[600]<3, i32[600], {limit}) -> i32");
        let shifted = (1..4).map(|shift| format!("f(p+{shift}, p=i32[600]<3, 9) -> i32"));
        let speed_up = compare(target, (&text, &output), (0..14).map(call).chain(shifted).chain([call(400)]));
        assert!(speed_up > 1.3, "{target}: {speed_up}");
    }
}

#[test]
fn a_speculated_load_is_reported_and_can_be_forbidden() {
    let text = function("mov x2, x0 | 1: ldr w3, [x0], #4 | cmp w3, w1 | b.le 1b | sub x0, x0, x2 | ret");
    assert!(pipelined(A55, &text).1["speculated_loads"].as_u64().unwrap() > 0);
    assert!(optimize(A55, &[], &text).stderr.contains("loads speculated"));
    assert!(!optimize(A55, &["--disable", "speculate"], &text).stderr.contains("speculated"));
    assert!(reason(A55, &["--strict-memory"], &text).contains("strict memory"));
}

#[test]
fn an_early_exit_from_a_counted_loop_leaves_the_right_values() {
    let text = function(
        "mov w4, #0 | mov x5, #0 | 1: ldr w6, [x1, x5, lsl #2] | madd w4, w6, w6, w4 | cmp w4, w2 | b.gt 2f \
         | add x5, x5, #1 | cmp x5, x0 | b.ne 1b | neg w4, w4 | 2: str w4, [x3] | mov w0, w5 | ret",
    );
    let (output, _) = pipelined(A55, &text);
    let call = |count: u32, limit: u32| format!("f({count}LL, i32[{count}]<3, {limit}, i32[1]) -> i32");
    let calls = (1..20).map(|count| call(count, 1000)).chain((0..30).map(|limit| call(40, limit)));
    assert!(compare(A55, (&text, &output), calls.chain([call(500, 100_000)])) > 1.5);
}

/// A loop in which the branch, which goes to `TARGET`, guards a store and an addition, and one in which it leaves.
fn with_branch(target: &str, branch: &str) -> [String; 2] {
    let body = match target {
        A55 => {
            "1: ldr w4, [x1], #4 | mul w4, w4, w4 | BRANCH | mul w5, w4, w3 | str w5, [x2] | add w3, w3, w4 \
                | .Ljoin: subs x0, x0, #1 | b.ne 1b | .Lout: mov w0, w3 | ret"
        }
        _ => {
            "{ loop0(.L1,r0) } | .L1: { r4 = memw(r1++#4) } | { r4 = mpyi(r4,r4) } | BRANCH | { r5 = mpyi(r4,r3) } \
              | { memw(r2+#0) = r5; r3 = add(r3,r4) } | .Ljoin: { nop } :endloop0 | .Lout: { r0 = r3; jumpr r31 }"
        }
    };
    let stated = if target == A55 { "// fugato: noalias x1, x2|" } else { "// fugato: noalias r1, r2|" };
    [".Ljoin", ".Lout"]
        .map(|label| function(&format!("{stated}{body}").replace("BRANCH", &branch.replace("TARGET", label))))
}

/// A wrong recipe for a condition would fail the proof.
#[test]
fn every_kind_of_branch_can_be_converted_and_can_leave() {
    let flags = "eq ne hs lo mi pl vs vc hi ls ge lt gt le"
        .split(' ')
        .map(|cc| format!("cmp w4, #9 | b.{cc} TARGET"));
    let others =
        ["cbz w4,", "cbnz x4,", "tbz w4, #3,", "tbnz x4, #2,"].map(|start| format!("{start} TARGET"));
    let predicates =
        ["", "!"].map(|not| format!("{{ p0 = cmp.gt(r4,#9); if ({not}p0.new) jump:nt TARGET }}"));
    let registers =
        ["==", "!=", ">=", "<="].map(|relation| format!("{{ if (r4{relation}#0) jump:nt TARGET }}"));
    let new_values = [
        "cmp.eq(r4.new,#9)",
        "!cmp.gt(r4.new,r3)",
        "cmp.gtu(r4.new,#9)",
        "cmp.gt(r3,r4.new)",
        "!cmp.gtu(r3,r4.new)",
        "tstbit(r4.new,#0)",
    ]
    .map(|test| format!("{{ r4 = add(r4,#1); if ({test}) jump:nt TARGET }}"));
    let arm = flags.chain(others).map(|branch| (A55, branch));
    let hexagon = predicates.into_iter().chain(registers).chain(new_values).map(|branch| (HEXAGON, branch));
    for (target, branch) in arm.chain(hexagon) {
        let [conditional, exit] = with_branch(target, &branch).map(|text| pipelined(target, &text).1);
        assert_eq!((&conditional["converted_branches"], &exit["exits"]), (&1.into(), &1.into()), "{branch}");
    }
}

#[test]
fn a_conditional_store_stays_conditional() {
    let text = function(
        "mov w4, #0 | 1: ldr w5, [x1], #4 | cmp w5, #4 | b.gt 3f | 2: subs x0, x0, #1 | b.ne 1b | mov w0, w4 | ret \
         | 3: mul w5, w5, w5 | str w5, [x2, w4, sxtw #2] | add w4, w4, #1 | b 2b",
    );
    let (output, _) = pipelined(A55, &text);
    let apart = (1..12).map(|count| format!("f({count}LL, i32[{count}]<10, i32[{count}]) -> i32"));
    let in_place =
        ["f(40LL, p=i32[41]<10, p+1) -> i32", "f(400LL, p=i32[400]<10, p) -> i32"].map(String::from);
    assert!(compare(A55, (&text, &output), apart.chain(in_place)) > 1.1);
}

#[test]
fn loads_that_repeat_or_follow_a_store_become_registers() {
    let stencil = "1: ldr q1, [x1] | ldr q2, [x1, #16] | ldr q3, [x1, #32] | add x1, x1, #16 | add v1.2s, v1.2s, v2.2s \
                   | ldr q4, [x1, #32] | add v3.2s, v3.2s, v4.2s | add v0.2s, v1.2s, v3.2s | str d0, [x2], #8";
    let recurrence = "1: ldr w4, [x1] | add w4, w4, w4, lsr #1 | str w4, [x1, #4] | add x1, x1, #4";
    let invariant =
        "1: ldr w4, [x1] | ldr w5, [x1, #4] | ldr w6, [x2] | madd w4, w4, w6, w5 | str w4, [x2], #4";
    for body in [stencil, recurrence, invariant] {
        let text = function(&format!("{body} | subs x0, x0, #1 | b.ne 1b | ret"));
        let (output, remark) = pipelined(A55, &text);
        assert!(remark["removed_loads"].as_u64().unwrap() > 0, "{body}");
        let apart = [1, 2, 7, 8, 9, 40, 41].map(|count| format!("f({count}LL, i32[200], i32[200])"));
        let overlapping = [0, 1, 4, 8].map(|shift| format!("f(40LL, p=i32[200], p+{shift})"));
        compare(A55, (&text, &output), apart.into_iter().chain(overlapping));
        assert!(optimize(A55, &[], &text).stderr.contains(" removed"));
        assert!(!optimize(A55, &["--strict-memory"], &text).stderr.contains(" removed"));
    }
}

const HEXAGON_SCALE: &str = ".L1: { r4 = memw(r1++#4) } | { r4 = mpyi(r4,r3) } | { memw(r0++#4) = r4; r2 = add(r2,#-1) } \
                             | { p0 = cmp.eq(r2,#0); if (!p0.new) jump:t .L1 } | { jumpr r31 }";

#[test]
fn a_kernel_becomes_a_hardware_loop() {
    let text = function(HEXAGON_SCALE);
    let (output, remark) = pipelined(HEXAGON, &text);
    assert!(output.contains(":endloop0") && remark["cycles_after"] == 1.0, "{output}");
    compare(
        HEXAGON,
        (&text, &output),
        (1..20).map(|count| format!("f(i32[{count}], i32[{count}], {count}, 3)")),
    );
    assert!(!optimized(HEXAGON, &["--disable", "hardware-loop"], &text).0.contains(":endloop0"));
}

#[test]
fn facts_drop_the_guard_the_test_and_the_remainder() {
    let facts = "// fugato: noalias r0, r1 | /* fugato: least-trips 32 */ | // fugato: multiple 8";
    let text = function(&format!("{facts} | {HEXAGON_SCALE}"));
    let (output, remark) = pipelined(HEXAGON, &text);
    assert_eq!(remark["assumptions"], serde_json::json!(["noalias r0, r1", "least-trips 32", "multiple 8"]));
    assert!(!output.contains("if ("), "{output}");
    compare(
        HEXAGON,
        (&text, &output),
        [32, 40, 96].map(|count| format!("f(i32[{count}], i32[{count}], {count}, 3)")),
    );
    // What is left of the loop has another trip count, so a second run must not believe the facts.
    assert!(
        output.contains("fugato: assumed least-trips 32") && output.contains("fugato: assumed multiple 8")
    );
}

#[test]
fn noalias_follows_copies_and_offsets_but_no_other_pointer() {
    let guards = |set_up: &str| {
        let body =
            "1: ldr w4, [x9], #4 | mul w4, w4, w4 | str w4, [x8], #4 | subs x3, x3, #1 | b.ne 1b | ret";
        let text = function(&format!("// fugato: noalias x0, x1 | cbz x3, 2f | {set_up} | {body} | 2: ret"));
        pipelined(A55, &text).1["overlap_guards"].clone()
    };
    assert_eq!(guards("mov x8, x0 | add x9, x1, x5, lsl #2"), 0);
    assert_eq!(guards("mov x8, x0 | mov x9, x2"), 1);
    assert_eq!(guards("mov x8, x0 | sub x9, x0, x1 | add x9, x9, x1 | add x9, x9, x5"), 1);
}

#[test]
fn keep_leaves_a_loop_as_it_is() {
    let body = "1: ldr w4, [x1], #4 // fugato: keep | mul w4, w4, w4 | str w4, [x2], #4 | subs x0, x0, #1 | b.ne 1b | ret";
    let (output, loops) = optimized(A55, &[], &function(body));
    assert_eq!((output, &loops[0]["reason"]), (function(body), &"a comment says to keep it".into()));
}

#[test]
fn a_mistaken_fact_is_a_located_error() {
    for (fact, message) in [
        ("noalias x0", "two or more"),
        ("noalias x0, q1", "`q1` is no register that can hold an address"),
        ("least-trips many", "takes a number"),
        ("multiple 0", "takes a number"),
        ("no-alias x0, x1", "this is no fact"),
    ] {
        let outcome = optimize(A55, &[], &function(&format!("// fugato: {fact} | ret")));
        assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
        assert!(outcome.stderr.contains(message) && outcome.stderr.contains(":4:12"), "{}", outcome.stderr);
    }
}

#[test]
fn a_loop_too_short_for_the_best_interval_gets_fewer_stages() {
    let remark = |count: u32| {
        let chain = "fmul s1, s1, s0 | ".repeat(5);
        let body = format!(
            "mov x2, #{count} | 1: ldr s1, [x0], #4 | {chain} str s1, [x1], #4 | subs x2, x2, #1 | b.ne 1b | ret"
        );
        pipelined(A55, &function(&body)).1
    };
    let (short, long) = (remark(5), remark(4000));
    assert!(short["least_trip_count"].as_u64() <= Some(5) && long["least_trip_count"].as_u64() > Some(5));
    assert!(short["ii"].as_f64() > long["ii"].as_f64());
}

#[test]
fn a_loop_that_cannot_be_converted_says_why() {
    let nested = "1: ldr w4, [x1], #4 | cbz w4, 2f | tbz w4, #0, 2f | str w4, [x2] | 2: subs x0, x0, #1 | b.ne 1b | ret";
    assert_eq!(reason(A55, &[], &function(nested)), "its body reaches memory under more than one condition");
    let leaving = "1: ldr w4, [x1], #4 | cbz w4, 2f | tbz w4, #0, 3f | add w3, w3, w4 | 2: subs x0, x0, #1 | b.ne 1b | 3: ret";
    assert_eq!(reason(A55, &[], &function(leaving)), "its body is left from inside a conditional");
}

#[test]
fn work_moves_up_past_a_branch_of_a_loop_that_is_kept() {
    let text = function(
        "1: ldr w4, [x1], #4 | cbz w4, 2f | add x5, x2, #4 | ldr w6, [x5] | add w6, w6, w3 | tbz w4, #0, 2f \
         | str w6, [x2] | 2: subs x0, x0, #1 | b.ne 1b | ret",
    );
    let [across, within] =
        [&[][..], &["--disable", "superblock"]].map(|options| optimized(A55, options, &text).0);
    assert!(compare(A55, (&within, &across), ["f(100LL, i32[100], i32[2], 7)".to_owned()]) > 1.05);
}

#[test]
fn facts_hold_in_macros_and_may_use_aliases() {
    let text = function(
        "to .req x0 | from .req x1 | .equ LANES, 8 | // fugato: noalias to, from | .macro scale times | // fugato: multiple LANES \
         | 1: ldr q1, [from], #16 | fmul v1.4s, v1.4s, v0.s[0] | str q1, [to], #16 | subs x2, x2, #1 \
         | b.ne 1b /* fugato: least-trips \\times */ | .endm | scale 32 | ret",
    );
    assert_eq!(
        pipelined(A55, &text).1["assumptions"],
        serde_json::json!(["noalias x0, x1", "multiple 8", "least-trips 32"])
    );
}

#[test]
fn a_count_before_an_outer_loop_is_not_believed_of_the_inner_one() {
    let assumptions = |outside: &str, inside: &str| {
        let text = function(&format!(
            "{outside} | 1: mov x4, x2 | {inside} | 2: ldr q1, [x1], #16 | fmul v1.4s, v1.4s, v0.s[0] \
             | str q1, [x0], #16 | subs x4, x4, #1 | b.ne 2b | subs x3, x3, #1 | b.ne 1b | ret"
        ));
        pipelined(A55, &text).1["assumptions"].to_string()
    };
    let fact = "// fugato: least-trips 32";
    assert!(assumptions("", fact).contains("least-trips"));
    assert!(!assumptions(fact, "").contains("least-trips"));
}
