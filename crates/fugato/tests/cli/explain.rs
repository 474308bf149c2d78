//! The comments above loops, advice, and the timeline and comparison of `run`.

use std::fs;

use fugato::{Machine, Settings};
use serde_json::Value;

use super::compile::compiled;
use super::{fugato, with_remarks};

const DAXPY: &str = "../../examples/daxpy.s";
const DOT: &str = "float dot(int n, const float *a, const float *b) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}";
const GATHER: &str = "void gather(int n, int *out, const int *table, const int *index) {
    for (int i = 0; i < n; i++)
        out[i] = table[index[i]] * 77 + 1;
}";

fn comments(assembly: &str) -> String {
    Vec::from_iter(assembly.lines().filter_map(|line| Some(line.split_once(" | ")?.1))).join("\n")
}

fn advice<'a>(loops: &'a [Value], kind: &str) -> Option<&'a Value> {
    loops
        .iter()
        .filter_map(|remark| remark["advice"].as_array())
        .flatten()
        .find(|advice| advice["kind"] == kind)
}

/// Modelled cycles for an iteration of the source, in the fastest of the loops.
fn least_pace(loops: &[Value]) -> f64 {
    let pace =
        |remark: &Value| Some(remark["cycles_after"].as_f64()? / remark["width"].as_f64().unwrap_or(1.0));
    loops.iter().filter_map(pace).fold(f64::MAX, f64::min)
}

#[test]
fn a_comment_names_the_unit_that_limits_a_loop() {
    let (assembly, _) = with_remarks(&["optimize", DAXPY, "--target", "cortex-a53"], "");
    let told = comments(&assembly);
    for part in [
        "Loop at line 10, in daxpy: pipelined, 11 -> 3",
        "memory  3 cycles  <- bottleneck",
        "II 3: taken; proven least",
        "II 1 to 2: impossible: bound by `memory`",
        "2 tests of overlap",
        "added to a loop of 7",
        "for every trip count",
    ] {
        assert!(told.contains(part), "{part} is not in\n{told}");
    }
    let after_comment =
        assembly.lines().skip_while(|line| !line.contains(" | ")).find(|line| !line.contains(" | "));
    assert!(after_comment.unwrap().ends_with("_kernel:"));
}

#[test]
fn comments_change_no_code_on_any_core() {
    for core in ["cortex-a55", "hexagon-v67", "kv3-1", "st231", "shave"] {
        let (explained, _) = compiled(core, &["--advice", "none"], GATHER);
        let (plain, _) = compiled(core, &["--advice", "none", "--explain", "none"], GATHER);
        assert!(comments(&explained).contains("Loop at <stdin>:2, in gather"), "{explained}");
        assert!(explained.lines().filter(|line| !line.contains(" | ")).eq(plain.lines()), "{core}");
        assert_eq!(fugato(&["check", "-", "--target", core], explained).status, 0, "{core}");
    }
}

#[test]
fn a_kept_loop_of_assembly_is_explained_on_request() {
    let source = ".globl f\nf:\n.Lloop:\n\tfdiv d0, d0, d1\n\tsubs x0, x0, #1\n\tb.ne .Lloop\n\tret\n";
    let told = |extent| {
        comments(&with_remarks(&["optimize", "-", "--target", "cortex-a55", "--explain", extent], source).0)
    };
    assert_eq!(told("auto"), "");
    assert!(told("all").contains("* fdiv d0, d0, d1  (line 4)"), "{}", told("all"));
}

#[test]
fn the_recurrence_is_marked_with_its_source_line() {
    let told = comments(&compiled("cortex-a55", &[], DOT).0);
    let marked = Vec::from_iter(told.lines().map(str::trim).filter(|line| line.starts_with('*')));
    assert!(told.contains("recurrence  4 cycles  <- bottleneck"), "{told}");
    assert!(
        matches!(marked[..], [only] if only.starts_with("* fadd") && only.ends_with("(line 4)")),
        "{told}"
    );
}

#[test]
fn the_formula_foretells_the_simulator() {
    let machine = Machine::builtin("cortex-a53").unwrap();
    let optimized =
        fugato::optimize(&fs::read_to_string(DAXPY).unwrap(), &machine, &Settings::default()).unwrap();
    let formula = optimized.loops[0].explanation.pipeline.as_ref().unwrap().formula;
    for trips in [3, 20, 21, 500] {
        let call = format!("daxpy({trips}LL, 1.5, f64[500], f64[500], f64[500])");
        let ran = fugato(&["run", "-", "--target", "cortex-a53", "--json", "--call", &call], &optimized.text);
        let cycles = serde_json::from_str::<Value>(&ran.stdout).unwrap()["cycles"].as_f64().unwrap();
        assert!((formula.cycles(trips) - cycles).abs() <= 10.0, "{trips}: {formula:?} against {cycles}");
    }
}

#[test]
fn advice_gives_the_figure_that_following_it_gives() {
    let loops = compiled("cortex-a55", &[], DOT).1;
    let followed = compiled("cortex-a55", &["-ffast-math"], DOT).1;
    assert_eq!(advice(&loops, "fast-math").unwrap()["cycles_then"], least_pace(&followed));
    assert!(advice(&loops, "restrict").is_none() && advice(&followed, "fast-math").is_none());

    let loops = compiled("cortex-a55", &[], GATHER).1;
    let followed = compiled("cortex-a55", &[], &GATHER.replace("*out", "*restrict out")).1;
    let told = advice(&loops, "restrict").unwrap();
    assert_eq!(
        (&told["change"], &told["cycles_then"]),
        (&"`restrict` on `out`".into(), &least_pace(&followed).into())
    );
    assert!(advice(&compiled("cortex-a55", &["--advice", "none"], GATHER).1, "restrict").is_none());
}

#[test]
fn advice_for_assembly_is_a_fact_that_can_be_pasted() {
    let source = ".globl f\nf:\n.Lloop:\n\tldr w3, [x1], #4\n\tldr w3, [x2, x3, lsl #2]\n\tmul w3, w3, w3\n\
        \tstr w3, [x4], #4\n\tsubs x0, x0, #1\n\tb.ne .Lloop\n\tret\n";
    let optimize = |text: &str| with_remarks(&["optimize", "-", "--target", "cortex-a55"], text).1;
    let loops = optimize(source);
    let told = advice(&loops, "restrict").unwrap();
    let fact = told["change"].as_str().unwrap().split('`').nth(1).unwrap();
    assert_eq!(
        told["cycles_then"],
        least_pace(&optimize(&source.replace("f:\n", &format!("f:\n// {fact}\n"))))
    );
}

#[test]
fn promised_alignment_and_long_loops_are_advised_and_understood() {
    let source = "void swap(int n, short *restrict out, const short *restrict in) { FIRST
        for (int i = 0; i < n; i++) { short a = in[4 * i], b = in[4 * i + 1]; out[i] = a > 5 ? a : b; }
    }";
    let compile =
        |first: &str| compiled("hexagon-v67", &["--advice", "all"], &source.replace("FIRST", first));
    let promise = "out = __builtin_assume_aligned(out, 16); in = __builtin_assume_aligned(in, 16);";
    let (plain, promised) = (compile(""), compile(promise));
    let code = |assembly: &str| assembly.lines().filter(|line| !line.contains(" | ")).count();
    assert!(code(&promised.0) < code(&plain.0) && advice(&promised.1, "alignment").is_none());
    assert_eq!(code(&compile(&format!("if (n > 99) {{ {promise} }}")).0), code(&compile("if (n > 99) {}").0));

    let dump = ["compile", "-", "--target", "st231", "--dump", "translate"];
    assert!(
        fugato(&dump, source.replace("FIRST", "\n#pragma MUST_ITERATE(4096)")).stderr.contains("expect 4096")
    );
}

#[test]
fn the_timeline_adds_up_to_the_stalls() {
    let call = "daxpy(2LL, 1.5, f64[2], f64[2], f64[2])";
    let text = fugato(&["run", DAXPY, "--target", "cortex-a53", "--trace", "--call", call], "").stdout;
    let stalls = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("... stall ")?.split(' ').next()?.parse::<u64>().ok());
    assert!(text.contains(&format!("stalls        {} (", stalls.sum::<u64>())), "{text}");
    assert!(text.contains("... stall 2 (operand 2)\n       6     13  fmadd d1, d0, d1, d2\n"), "{text}");
}

#[test]
fn a_comparison_tells_cycles_and_the_first_difference() {
    let compare = |other: &str, options: &[&str]| {
        let call = "daxpy(50LL, 1.5, f64[50], f64[50], out=f64[50])";
        fugato(
            &[&["run", DAXPY, "--compare", "-", "--target", "cortex-a53", "--call", call], options].concat(),
            other,
        )
    };
    let fast = with_remarks(&["optimize", DAXPY, "--target", "cortex-a53"], "").0;
    let report: Value = serde_json::from_str(&compare(&fast, &["--json"]).stdout).unwrap();
    assert_eq!(report["same"], true);
    assert!(
        report["runs"][1]["cycles"].as_u64().unwrap() * 2 < report["runs"][0]["cycles"].as_u64().unwrap()
    );
    let wrong = compare(&fs::read_to_string(DAXPY).unwrap().replace("fmadd", "fmsub"), &[]);
    assert!(wrong.status == 1 && wrong.stdout.contains("50 differ, first [0]"), "{wrong:?}");
}
