//! Each file beside this one is a function and versions of it, which must be proven or refused.
//!
//! A line that starts with `== ` opens a version: `== proven: why`, `== refused: part of the message`, or
//! `== different: part of the message`, for which the simulator must find a counterexample too. One that is
//! proven only under stated facts opens with `== assumed: why`. Its body is a
//! whole function, or lines `old => new` that edit the last whole one. `|` parts the lines of an edit.

use std::fs;
use std::path::Path;

use fugato_asm::Module;
use fugato_check::{Comparison, Trials, hazards, prove_module};
use fugato_machine::Machine;
use fugato_sim::Program;

const PREAMBLE: &str = "\t.text\n\t.globl f\n";
const TRIALS: u64 = 200;

/// The text with single blanks and no indentation, so that edits need not copy the layout.
fn normalized(text: &str) -> String {
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
}

fn edited(whole: &str, edits: &str) -> String {
    edits.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).fold(
        whole.to_owned(),
        |text, edit| {
            let (old, new) = edit.split_once("=>").expect("an edit has an arrow");
            let [old, new] = [old, new].map(|lines| lines.trim().replace(" | ", "\n"));
            assert_eq!(text.matches(&old).count(), 1, "`{old}` must occur once");
            text.replace(&old, &new)
        },
    )
}

/// What is wrong with the verdict on one version, if anything.
fn mistake(before: &Module, after: &Module, heading: &str) -> Option<String> {
    let (verdict, detail) = heading.split_once(": ").expect("a heading has a colon");
    let counterexample = || {
        let (original, rewritten) = (Program::link(before).unwrap(), Program::link(after).unwrap());
        let results = Vec::from_iter(before.machine.abi.results());
        Trials::new(&original, "f", &results, TRIALS)?.counterexample(&rewritten)
    };
    match (verdict, prove_module(before, after)) {
        ("proven", Ok(_)) => counterexample().map(|counterexample| format!("proven, but {counterexample}")),
        ("assumed", Ok(proofs)) => proofs[0].assumptions.is_empty().then(|| "nothing assumed".to_owned()),
        (_, Ok(_)) => Some("proven".to_owned()),
        (_, Err(unproven))
            if matches!(verdict, "proven" | "assumed") || !unproven.to_string().contains(detail) =>
        {
            Some(unproven.to_string())
        }
        ("different", _) => counterexample().is_none().then(|| "no counterexample".to_owned()),
        _ => None,
    }
}

fn check_folder(folder: &str, core: &str) {
    let machine = Machine::builtin(core).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/proofs").join(folder);
    let (mut versions, mut mistakes) = (0, Vec::new());
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let text = normalized(&fs::read_to_string(&path).unwrap());
        let mut parts = text.split("\n== ");
        let original = format!("{PREAMBLE}{}\n", parts.next().unwrap());
        let (before, mut whole) = (Module::parse(&original, &machine).unwrap(), original.clone());
        for (heading, body) in parts.map(|part| part.split_once('\n').unwrap()) {
            if !body.contains("=>") {
                whole = format!("{PREAMBLE}{body}\n");
            }
            let version = if body.contains("=>") { edited(&whole, body) } else { whole.clone() };
            let after =
                Module::parse(&version, &machine).unwrap_or_else(|error| panic!("{heading}: {error}"));
            let name = path.file_name().unwrap().display();
            mistakes.extend(
                mistake(&before, &after, heading).map(|mistake| format!("{name}, `{heading}`: {mistake}")),
            );
            versions += 1;
        }
    }
    assert!(versions > 0 && mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn aarch64_versions_get_their_verdicts() {
    check_folder("aarch64", "cortex-a55");
}

#[test]
fn hexagon_versions_get_their_verdicts() {
    check_folder("hexagon", "hexagon-v67");
}

#[test]
fn a_missing_function_is_named() {
    let machine = Machine::builtin("cortex-a55").unwrap();
    let [before, after] =
        [".globl f\nf: ret\n", ".globl g\ng: ret\n"].map(|text| Module::parse(text, &machine).unwrap());
    assert!(Comparison::new(&before, &after).prove("f").unwrap_err().to_string().contains("no function `f`"));
}

#[test]
fn hazards_are_found_in_illegal_bundles_only() {
    let machine = Machine::builtin("hexagon-v67").unwrap();
    let text = "f:\n{ r0 = memw(r1+#0); r2 = memw(r1+#4) }\n\
        { r0 = memw(r1+#0); r2 = memw(r1+#4); r3 = memw(r1+#8) }\n\
        { memw(r1+#0) = r5.new }\n";
    let found = hazards(&Module::parse(text, &machine).unwrap());
    assert_eq!(Vec::from_iter(found.iter().map(|hazard| hazard.span.unwrap().line_in(text))), [3, 4]);
}

/// Each step uses the value before it twice, so a walk that forgets where it has been would never end.
#[test]
fn a_chain_of_shared_values_is_narrowed_once() {
    let machine = Machine::builtin("cortex-a55").unwrap();
    for (step, last) in [
        ("and x3, x0, x1\norr x4, x0, x2\neor x0, x3, x4\n", "tst x0, x1\ncset x0, mi"),
        (
            "and x3, x0, #0x5555555555555555\nand x4, x0, #0x3333333333333333\nadd x0, x3, x4\n",
            "add w0, w0, w1",
        ),
    ] {
        let [before, after] = ["mov x5, x1\nmov x6, x2", "mov x6, x2\nmov x5, x1"]
            .map(|moves| format!("{PREAMBLE}f:\n{moves}\n{}{last}\nret\n", step.repeat(44)));
        let [before, after] = [&before, &after].map(|text| Module::parse(text, &machine).unwrap());
        assert_eq!(mistake(&before, &after, "proven: reordered"), None);
    }
}
