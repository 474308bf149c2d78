//! `fugato optimize`: its output, its account of each loop, and what it does with bad input.

use serde_json::Value;

use super::{Outcome, fugato, with_remarks};

const DAXPY: &str = include_str!("../../../../examples/daxpy.s");
const FIR: &str = include_str!("../../../../examples/fir.s");

pub(super) fn optimize(target: &str, options: &[&str], text: &str) -> Outcome {
    fugato(&[&["optimize", "-", "--target", target], options].concat(), text)
}

/// The output and the remarks of a run that must succeed without a warning.
pub(super) fn optimized(target: &str, options: &[&str], text: &str) -> (String, Vec<Value>) {
    with_remarks(&[&["optimize", "-", "--target", target], options].concat(), text)
}

pub(super) fn run(target: &str, text: &str, call: &str) -> Value {
    let outcome = fugato(&["run", "-", "--target", target, "--call", call, "--json"], text);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// Makes the call in both texts, which must give the same result and buffers. Gives the second one's speed-up.
#[track_caller]
pub(super) fn assert_same_results(target: &str, texts: [&str; 2], call: &str) -> f64 {
    let [before, after] = texts.map(|text| run(target, text, call));
    assert_eq!([&before["result"], &before["buffers"]], [&after["result"], &after["buffers"]], "{call}");
    before["cycles"].as_f64().unwrap() / after["cycles"].as_f64().unwrap()
}

fn daxpy_call(count: u32) -> String {
    format!("daxpy({count}LL, 1.5, f64[{count}], f64[{count}], f64[{count}])")
}

#[test]
fn scalar_daxpy_reaches_the_load_store_bound_of_the_a53() {
    let (output, loops) = optimized("cortex-a53", &[], DAXPY);
    assert_eq!((&loops[0]["ii"], &loops[0]["res_mii"]), (&3.0.into(), &3.0.into()));
    assert_eq!((&loops[0]["optimal"], &loops[0]["proven"]), (&true.into(), &true.into()));
    let cycles = |count| run("cortex-a53", &output, &daxpy_call(count))["cycles"].as_u64().unwrap();
    assert_eq!(cycles(1920) - cycles(960), 3 * 960);
}

#[test]
fn every_trip_count_and_every_overlap_gives_the_same_results() {
    let (output, _) = optimized("cortex-a55", &[], DAXPY);
    let overlaps = [0, 1, 2, 3, 5, 9].map(|shift| format!("daxpy(50LL, 1.5, p=f64[60], f64[50], p+{shift})"));
    for call in (0..40).map(daxpy_call).chain(overlaps) {
        assert_same_results("cortex-a55", [DAXPY, &output], &call);
    }
}

#[test]
fn a_hardware_loop_is_pipelined() {
    let (output, loops) = optimized("hexagon-v67", &[], FIR);
    assert_eq!((&loops[0]["status"], &loops[0]["proven"]), (&"pipelined".into(), &true.into()));
    let call = "fir(200, i16[201], i16[200], 9000, 7000)";
    assert!(assert_same_results("hexagon-v67", [FIR, &output], call) > 2.0);
}

#[test]
fn each_loop_gets_one_line() {
    let outcome = optimize("cortex-a53", &[], DAXPY);
    let [line] = Vec::from_iter(outcome.stderr.lines())[..] else { panic!("{}", outcome.stderr) };
    assert!(line.contains(": daxpy: pipelined, ") && line.contains("-> 3 modelled cycles"), "{line}");
}

#[test]
fn an_undescribed_instruction_keeps_only_its_own_loop() {
    let other = DAXPY
        .replace("daxpy", "other")
        .replace(".L", ".Lother")
        .replace("\tfmadd", "\taese v5.16b, v6.16b\n\tfmadd");
    let (_, loops) = optimized("cortex-a55", &[], &format!("{other}{DAXPY}"));
    assert_eq!((&loops[0]["status"], &loops[1]["status"]), (&"kept".into(), &"pipelined".into()));
    assert!(loops[0]["reason"].as_str().unwrap().contains("aese v5.16b, v6.16b"));
}

#[test]
fn what_is_not_rewritten_comes_out_byte_for_byte() {
    let head =
        "// odd   spacing \t\n\t.data\ntable:  .word 1,2 ,  3 // kept\n\t.text\n\t.globl id\nid:   RET\n";
    let (output, _) = optimized("cortex-a55", &[], &format!("{head}{DAXPY}{}", "\t.ident \"x\""));
    assert!(output.starts_with(head) && output.ends_with("\t.ident \"x\""));
    assert_eq!(optimized("cortex-a55", &["--disable", "pipeline,schedule"], DAXPY).0, DAXPY);
}

#[test]
fn windows_line_endings_and_a_byte_order_mark_change_nothing_else() {
    let (clean, _) = optimized("cortex-a55", &[], DAXPY);
    let (saved, _) = optimized("cortex-a55", &[], &format!("\u{feff}{}", DAXPY.replace('\n', "\r\n")));
    assert_eq!(saved.trim_start_matches('\u{feff}'), clean.replace('\n', "\r\n"));
}

#[test]
fn a_malformed_line_is_located_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.s");
    let outcome = optimize("cortex-a55", &["-o", path.to_str().unwrap()], "f:\n\tldr x0, [x1\n\tret\n");
    assert_eq!(outcome.status, 1);
    assert!(outcome.stderr.contains(":2:") && outcome.stderr.contains('^'), "{}", outcome.stderr);
    assert!(!path.exists());
}

#[test]
fn slow_loads_deepen_the_pipeline() {
    let stages = |options| optimized("cortex-a53", options, DAXPY).1[0]["stages"].as_u64().unwrap();
    assert!(stages(&["--load-latency", "20"]) > stages(&[]) + 3);
}

#[test]
fn every_engine_gives_a_proven_pipeline() {
    for engine in fugato::sched::Engine::ALL {
        let (_, loops) = optimized("cortex-a53", &["--engine", engine.name()], DAXPY);
        assert_eq!(loops[0]["proven"], true, "{engine}");
    }
}

#[test]
fn every_pass_can_be_disabled_and_dumped() {
    let call = daxpy_call(70);
    let expected = run("cortex-a55", DAXPY, &call);
    for (_, pass, _) in fugato::Pass::ALL {
        let (output, _) = optimized("cortex-a55", &["--disable", pass], DAXPY);
        assert_eq!(run("cortex-a55", &output, &call)["buffers"], expected["buffers"], "{pass}");
        assert!(
            optimize("cortex-a55", &["--dump", pass], DAXPY).stderr.starts_with(&format!("== {pass}: ")),
            "{pass}"
        );
    }
    assert_eq!(
        optimized("cortex-a55", &["--disable", "guard"], DAXPY).1[0]["overlap_guards"].as_u64().unwrap_or(0),
        0
    );
    assert_eq!(optimize("cortex-a55", &["--disable", "nothing"], DAXPY).status, 2);
}

/// A loop that adds up products with `count` vector constants, which leaves few registers free.
fn crowded_loop(count: usize) -> String {
    let setup: String =
        (0..count).map(|at| format!("\tldr q{}, [x2, #{}]\n", constant_register(at), 16 * at)).collect();
    let terms: String = (0..count)
        .map(|at| format!("\tfmul v1.4s, v0.4s, v{}.4s\n\tfadd v0.4s, v0.4s, v1.4s\n", constant_register(at)))
        .collect();
    format!(
        "\t.globl f\nf:\n\t.cfi_startproc\n{setup}.Lloop:\n\tldr q0, [x0]\n{terms}\tstr q0, [x0], #16\n\
         \tsubs x1, x1, #1\n\tb.ne .Lloop\n\tret\n\t.cfi_endproc\n"
    )
}

/// The vector registers that a caller does not expect back, from the third on.
fn constant_register(at: usize) -> usize {
    if at < 6 { at + 2 } else { at + 10 }
}

#[test]
fn borrowed_registers_are_saved_and_the_unwinder_is_told() {
    let (output, loops) = optimized("cortex-a55", &[], &crowded_loop(22));
    assert_eq!(loops[0]["proven"], true);
    assert!(
        output.contains("q8, [sp")
            && output.contains(".cfi_offset 72, -")
            && output.contains(".cfi_restore 72"),
        "{output}"
    );
}

#[test]
fn without_spare_registers_invariants_are_reloaded() {
    let reserve: String = (8..16).map(|reg| format!("\tfadd v0.4s, v0.4s, v{reg}.4s\n")).collect();
    let text = crowded_loop(22).replace("\tstr q0", &format!("{reserve}\tstr q0"));
    let cycles = |options| {
        let remark = optimized("cortex-a55", options, &text).1.remove(0);
        remark["cycles_after"].as_f64().or(remark["cycles_before"].as_f64()).unwrap()
    };
    assert!(cycles(&[]) < cycles(&["--disable", "spill"]));
}

#[test]
fn strict_memory_keeps_the_width_and_order_of_accesses() {
    let text = "\t.globl f\nf:\n\tnop\n.Lloop:\n\tldp q4, q5, [x0], #32\n\tfadd v4.4s, v4.4s, v5.4s\n\tldr q6, [x1], #16\n\
        \tfmul v4.4s, v4.4s, v6.4s\n\tstr q4, [x2], #16\n\tsubs x3, x3, #1\n\tb.ne .Lloop\n\tret\n";
    let is_in_order = |options| {
        let (output, _) = optimized("cortex-a55", options, text);
        let mnemonics = output.lines().filter_map(|line| line.split_whitespace().next());
        let accesses = mnemonics.filter(|word| word.starts_with("ld") || word.starts_with("st"));
        accesses
            .zip(["ldp", "ldr", "str"].iter().cycle())
            .all(|(found, expected)| found.replace("ur", "r") == *expected)
    };
    assert!(is_in_order(&["--strict-memory"]) && !is_in_order(&[]));
}

#[test]
fn its_own_output_is_ordinary_input() {
    for (target, text) in [("cortex-a55", DAXPY), ("hexagon-v67", FIR)] {
        let (_, loops) = optimized(target, &[], &optimized(target, &[], text).0);
        assert_eq!(loops.len(), 2);
    }
}

#[test]
fn guards_are_proven_for_streams_that_sweep_one_table_from_both_ends() {
    let text = ".globl f
        f:
        sxtw x6, w3
        add x5, x2, w4, sxtw #2
        asr w3, w4, #1
        add x1, x1, x6, lsl #2
        sub x6, x6, x7
        add x3, x0, w3, sxtw #3
        1:
        ldp s0, s1, [x0]
        ldp s2, s3, [x1]
        ldr s4, [x2, x7, lsl #2]
        ldr s5, [x2], #4
        fmul s0, s0, s4
        fmul s1, s1, s5
        str s0, [x0], #8
        str s1, [x1, #4]
        ldr s4, [x5, x6, lsl #2]
        ldr s5, [x5], #-4
        fmul s2, s2, s4
        fmul s3, s3, s5
        str s2, [x1], #-8
        stur s3, [x0, #-4]
        cmp x0, x3
        b.ne 1b
        ret\n";
    let (_, loops) = optimized("cortex-a55", &[], text);
    assert!(loops[0]["proven"] == true && loops[0]["overlap_guards"].as_u64() > Some(4), "{loops:?}");
}

#[test]
fn code_for_a_core_that_reorders_is_left_alone() {
    let (output, loops) = optimized("cortex-a76", &[], DAXPY);
    assert_eq!(output, DAXPY);
    assert!(loops[0]["reason"].as_str().unwrap().contains("reorders"), "{loops:?}");
}

#[test]
fn guards_are_proven_for_streams_that_leave_one_place_both_ways() {
    let text = ".globl f
        f:
        sub x4, x0, #8
        1:
        ldr d0, [x4], #-8
        ldr d1, [x0], #8
        fmul d0, d0, d1
        str d0, [x1], #8
        subs x2, x2, #1
        b.ne 1b
        ret\n";
    let (_, loops) = optimized("cortex-a55", &[], text);
    assert!(loops[0]["proven"] == true && loops[0]["overlap_guards"] == 2, "{loops:?}");
}
