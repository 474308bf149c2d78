//! The ST231, a user's own core through every command, and `fugato targets --check`.

use std::fs;

use crate::optimize::{assert_same_results, optimized, run};
use crate::{Outcome, fugato};

const MIX: &str = include_str!("../../../../examples/st231_mix.s");
const DAXPY: &str = include_str!("../../../../examples/daxpy.s");
const RV32IM: &str = include_str!("../../../../examples/rv32im.toml");
const RV32IM_PATH: &str = "../../examples/rv32im.toml";
const SCALED_SUM: &str = "../../bench/kernels/scaled_sum.c";

#[test]
fn hand_written_loops_for_the_st231_are_pipelined() {
    let (output, loops) = optimized("st231", &[], MIX);
    let figures = Vec::from_iter(loops.iter().map(|it| (it["ii"].as_f64(), it["proven"].as_bool())));
    assert_eq!(figures, [(Some(1.0), Some(true)), (Some(2.0), Some(true))]);
    for n in [1, 14, 15, 16, 41] {
        for call in [format!("weigh({n}, i16[{n}]) -> i32"), format!("clip({n}, i32[{n}], i16[{n}], 1000)")] {
            assert_same_results("st231", [MIX, &output], &call);
        }
    }
}

#[test]
fn a_scaled_sum_of_halves_takes_the_st231_under_two_cycles_an_element() {
    let output = fugato(&["compile", SCALED_SUM, "--target", "st231"], "").stdout;
    let cycles = |n: u32| run("st231", &output, &format!("scaled_sum({n}, i16[{n}], 37)"))["cycles"].as_u64();
    assert!(cycles(2048).unwrap() - cycles(1024).unwrap() <= 2 * 1024);
}

#[test]
fn software_floats_run_and_their_assumed_cycles_are_named() {
    let source = "float f(float a, int b) { return a / 4 + b % 7 * a; }";
    let outcome = fugato(&["run", "-", "-x", "c", "--target", "st231", "--call", "f(2, 10)"], source);
    for part in ["6.5", "of the cycles", "1 call of __addsf3", "1 call of __floatsisf"] {
        assert!(outcome.stdout.contains(part), "{outcome:?}");
    }
}

#[test]
fn a_second_load_unit_buys_daxpy_a_cycle() {
    let interval = |target| optimized(target, &[], DAXPY).1[0]["ii"].as_f64();
    assert_eq!(["cortex-a53", "../../examples/two_loads.toml"].map(interval), [Some(3.0), Some(2.0)]);
}

#[test]
fn a_users_core_compiles_optimizes_checks_and_runs() {
    let plain = fugato(&["compile", SCALED_SUM, "--target", RV32IM_PATH, "--disable", "pipeline"], "").stdout;
    let (fast, loops) = optimized(RV32IM_PATH, &[], &plain);
    assert_eq!(loops[0]["status"], "pipelined");
    let folder = tempfile::tempdir().unwrap();
    let before = folder.path().join("before.s").display().to_string();
    fs::write(&before, &plain).unwrap();
    let verdict = fugato(&["check", &before, "-", "--target", RV32IM_PATH], &fast);
    assert!(verdict.stdout.starts_with("scaled_sum: proven for every trip count"), "{verdict:?}");
    let [slow, fast] =
        [plain, fast].map(|text| run(RV32IM_PATH, &text, "scaled_sum(200, i16[200], 37) -> i32"));
    assert!(slow["result"] == fast["result"] && fast["cycles"].as_u64() < slow["cycles"].as_u64());
}

/// Checks the first of the files, which lie in one folder. That folder is left out of the messages.
fn checked(files: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let outcome = fugato(&["targets", "--check", folder.path().join(files[0].0).to_str().unwrap()], "");
    Outcome { stderr: outcome.stderr.replace(&format!("{}/", folder.path().display()), ""), ..outcome }
}

fn places(outcome: &Outcome) -> Vec<&str> {
    assert_eq!((outcome.status, outcome.stdout.as_str()), (1, ""), "{outcome:?}");
    outcome.stderr.lines().filter_map(|line| line.trim().strip_prefix("--> ")).collect()
}

#[test]
fn every_mistake_is_pointed_at_however_the_file_is_saved() {
    // `@` marks where each mistake should be reported.
    let mistakes = [
        ("x8..x9 x18", "@x8,x9 x18"),
        ("issue + multiplier", "issue + @multplier"),
        ("latency = 16", "latency = @\"16\""),
        ("? ~b : sdiv(a, b)", "? ~b @sdiv(a, b)"),
        ("d = a $sign b", "d = a $sign @c"),
        ("<d:x>, <a:$A>", "<d:@reg>, <a:$A>"),
        ("timing = \"load\"", "timing = \"@lod\""),
        ("timing = \"store\"", "@timming = \"store\""),
        ("for = [\"branch\"]", "for = [\"@branches\"]"),
    ];
    let mark =
        |text: String, (right, wrong): &(&str, &str)| text.replacen(right, &wrong.replace('@', "\0"), 1);
    let marked = mistakes.iter().fold(RV32IM.to_owned(), mark);
    let place = |(number, line): (usize, &str)| Some(format!("core.toml:{number}:{}", line.find('\0')? + 1));
    let expected = Vec::from_iter((1..).zip(marked.lines()).filter_map(place));
    assert_eq!(expected.len(), mistakes.len());
    let text = marked.replace('\0', "");
    for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
        assert_eq!(places(&checked(&[("core.toml", &text)])), expected);
    }
}

#[test]
fn a_mistake_is_shown_in_the_file_that_has_it() {
    let core = ("core.toml", "format = 1\nextends = ['st231', 'part.toml']\nresources = { memory = 0 }");
    let part = ("part.toml", "format = 1\n[[instructions]]\nsyntax = 'halt'\nmeaning = ''\ntiming = 'slow'");
    let outcome = checked(&[core, part]);
    assert!(
        matches!(places(&outcome)[..], ["part.toml:5:11", built_in, ..] if built_in.starts_with("<built-in st231"))
    );
    let unreadable = checked(&[core, ("part.toml", "format = 1\nname = mine\nsummary = 'a' 'b'\n[abi]")]);
    assert_eq!(places(&unreadable).len(), 2, "{}", unreadable.stderr);
    let bare = checked(&[("core.toml", "format = 1\nname = 'bare'")]);
    assert!(
        bare.status == 1 && bare.stderr.contains("`abi`") && bare.stderr.contains("`timings`"),
        "{bare:?}"
    );
}

#[test]
fn what_a_description_lacks_is_listed() {
    let incomplete = RV32IM.replace("name = \"jump\"", "name = \"leap\"").replace("[\"sb\", 8], ", "");
    let Outcome { status, stdout, .. } = checked(&[("core.toml", &incomplete)]);
    assert!(status == 0 && stdout.contains("`jump` is not defined") && stdout.contains("neg.i8"), "{stdout}");
    assert!(checked(&[("core.toml", RV32IM)]).stdout.contains("It has every recipe"));
}
