//! A short campaign for each core, the saved cases, and tests that the fuzzer itself can see a fault.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use fugato_driver::Settings;
use fugato_fuzz::campaign::{self, Tally};
use fugato_fuzz::{Case, Flaw, Generator, difference, judge, shrink_while};

use crate::{RV32IM, machine};

const LOOPS: usize = 300;
/// For each core whose dialect comes from its description.
const FEW_LOOPS: usize = 40;
const STARVED_LOOPS: u64 = 30;
const ASSEMBLED_LOOPS: u64 = 60;

fn check_campaign(target: &str, loops: usize) {
    let (machine, mut tally) = (machine(target), Tally::default());
    campaign::run(machine, &Generator::new(machine).unwrap(), 0..loops as u64, &mut tally);
    let failures =
        Vec::from_iter(tally.failures.iter().filter(|(_, failure)| failure.flaw != Flaw::Unusable));
    assert!(
        failures.is_empty(),
        "`cargo xtask fuzz --target {target} --count {loops}` shrinks {failures:#?}"
    );
    let is_telling = tally.count(Flaw::Unusable) < loops.max(100) / 50
        && tally.entered > loops / 2
        && tally.guarded > loops / 20
        && (tally.borrowed > 0 || loops < LOOPS);
    assert!(is_telling, "the loops exercise too little:\n{tally}");
}

#[test]
fn random_loops_on_cortex_a55() {
    check_campaign("cortex-a55", LOOPS);
}

#[test]
fn random_loops_on_cortex_a53() {
    check_campaign("cortex-a53", LOOPS);
}

#[test]
fn random_loops_on_hexagon() {
    check_campaign("hexagon-v67", LOOPS);
}

#[test]
fn random_loops_on_cores_without_a_dialect() {
    for target in ["kv3-1", "kv3-2", "st231", "shave", RV32IM] {
        check_campaign(target, FEW_LOOPS);
    }
}

/// About one in a hundred of these meets a known gap of the checker, so only their results are held to account.
#[test]
fn starved_loops_are_right() {
    let mut tally = Tally::default();
    for machine in ["cortex-a55", "hexagon-v67"].map(machine) {
        let mut generator = Generator::new(machine).unwrap();
        generator.starves = true;
        campaign::run(machine, &generator, 0..STARVED_LOOPS, &mut tally);
    }
    assert!(
        tally.failures.iter().all(|(_, failure)| failure.flaw <= Flaw::Unproven),
        "{:#?}",
        tally.failures
    );
    assert!(tally.borrowed > tally.loops / 10, "the loops exercise too little:\n{tally}");
}

#[test]
fn saved_cases_pass() {
    let files =
        Vec::from_iter(fs::read_dir(Path::new("tests/cases")).unwrap().map(|entry| entry.unwrap().path()));
    assert!(!files.is_empty());
    for path in files {
        let file = fs::read_to_string(&path).unwrap();
        let (target, case) = Case::from_file(&file).unwrap();
        let failure = judge(machine(target), &case).failure;
        assert!(failure.is_none(), "{}: {failure:?}", path.display());
    }
}

/// The judge knows only the description's rules, so LLVM gives a second opinion.
#[test]
fn llvm_assembles_the_rewrites() {
    for (target, options) in [
        ("cortex-a55", ["-triple=aarch64", "-mcpu=cortex-a55"]),
        ("hexagon-v67", ["-triple=hexagon", "-mcpu=hexagonv67"]),
    ] {
        let machine = machine(target);
        let generator = Generator::new(machine).unwrap();
        let rewrite = |seed| {
            let output = judge(machine, &generator.case(seed)).output;
            output.replace(".L", &format!(".L{seed}_")).replace("\nf:", &format!("\nf{seed}:"))
        };
        let text: String = (0..ASSEMBLED_LOOPS).map(rewrite).collect();
        let mut command = Command::new("llvm-mc-22");
        command.args(options).args(["-filetype=obj", "-o", "/dev/null"]).stdin(Stdio::piped());
        let mut assembler = command.spawn().expect("llvm-mc-22 is installed");
        assembler.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(assembler.wait().unwrap().success(), "LLVM refuses a rewrite for {target}");
    }
}

const COPY: &str = "\
.globl f
f:
mov x9, #0
1:
ldr w10, [x1, x9, lsl #2]
str w10, [x2, x9, lsl #2]
add x9, x9, #1
cmp x9, x0
b.ne 1b
ret
";

fn copy_case() -> Case {
    Case { text: COPY.to_owned(), settings: Settings::default(), seed: 1 }
}

#[test]
fn each_kind_of_difference_is_seen() {
    let with =
        |old: &str, new: &str| difference(machine("cortex-a55"), &copy_case(), &COPY.replace(old, new));
    assert!(with("w10", "w11").is_none());
    for (old, new, expected) in [
        ("str w10", "str w9", "the byte at"),
        ("w10", "w19", "x19 ends as"),
        ("ret", "mov x0, #0\nret", "x0 ends as"),
        ("ret", "sub sp, sp, #16\nret", "sp ends as"),
        ("ret", "str x0, [sp, #8]\nret", "the byte at"),
        ("ret", "ldr w10, [x1, x9, lsl #2]\nret", "4-byte load at"),
        ("ret", "ldr w10, [x1]\nstr w10, [x1]\nret", "4-byte store at"),
        ("b.ne", "b", "stops at"),
        ("ret", "frobnicate x0\nret", "frobnicate"),
    ] {
        let failure = with(old, new).unwrap_or_else(|| panic!("`{new}` went unnoticed"));
        assert!(failure.flaw == Flaw::Wrong && failure.message.contains(expected), "`{new}`: {failure:?}");
    }
}

#[test]
fn shrinking_keeps_only_what_fails() {
    let fails = |case: &Case| case.text.contains("ldr") && case.text.contains("cmp");
    assert_eq!(shrink_while(&copy_case(), fails).text, ".globl f\nldr w10, [x1, x9, lsl #2]\ncmp x9, x0\n");
}

#[test]
fn a_case_survives_its_file() {
    let generator = Generator::new(machine("hexagon-v67")).unwrap();
    for seed in 0..50 {
        let file = generator.case(seed).to_file("hexagon-v67");
        let (target, case) = Case::from_file(&file).unwrap();
        assert_eq!(case.to_file(target), file);
    }
    assert!(Case::from_file("// fuzz: target=x effort=none\n").is_err());
}
