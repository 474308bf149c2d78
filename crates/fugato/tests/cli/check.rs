//! `fugato check`: its three verdicts, one file alone, and bad input.

use std::fs;

use crate::{Outcome, assert_refused, fugato};

const ORIGINAL: &str = "\
\t.globl scale
scale:
.Lloop:
\tldr w3, [x1], #4
\tlsl w3, w3, #1
\tstr w3, [x2], #4
\tsubs x0, x0, #1
\tb.ne .Lloop
\tret
";

/// Checks the original against `after`, which arrives on standard input.
fn check(after: &str, options: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let before = folder.path().join("before.s");
    fs::write(&before, ORIGINAL).unwrap();
    fugato(&[&["check", before.to_str().unwrap(), "-", "--target", "cortex-a55"], options].concat(), after)
}

#[test]
fn a_renamed_loop_is_proven_however_its_file_is_saved() {
    let renamed = ORIGINAL.replace("w3", "w9");
    for text in [renamed.clone(), format!("\u{feff}{}", renamed.replace('\n', "\r\n"))] {
        assert_eq!(
            check(&text, &[]),
            Outcome { status: 0, stdout: "scale: proven\n".into(), stderr: String::new() }
        );
    }
}

#[test]
fn the_output_of_optimize_is_proven() {
    let optimized = fugato(&["optimize", "-", "--target", "cortex-a55"], ORIGINAL).stdout;
    assert_eq!(check(&optimized, &[]).stdout, "scale: proven for every trip count of .Lloop\n");
}

#[test]
fn a_difference_comes_with_a_call() {
    let outcome = check(&ORIGINAL.replace("w3, #1", "w3, #2"), &[]);
    assert_refused(outcome, 1, &["different: after scale(1, A, ", "the byte at ", "<stdin>:6:2"]);
}

#[test]
fn a_new_access_is_not_proven() {
    let outcome = check(&ORIGINAL.replace("\tret", "\tldr w3, [x1]\n\tret"), &[]);
    assert_refused(
        outcome,
        1,
        &["`scale` is not proven: the original does not touch the 4 bytes at `x1 + 4`", "<stdin>:9:2"],
    );
}

#[test]
fn result_registers_count_unless_they_are_ruled_out() {
    let clobbers = ORIGINAL.replace("\tret", "\tmov x1, #0\n\tret");
    assert_refused(check(&clobbers, &[]), 1, &["x1 returns as 0x0"]);
    assert_eq!(check(&clobbers, &["--results", "x0,v0"]).status, 0);
    assert_eq!(check(&clobbers, &["--results", "none"]).status, 0);
    assert_refused(check(&clobbers, &["--results", "r0"]), 2, &["no register `r0`"]);
}

#[test]
fn bad_input_is_named() {
    assert_refused(check("", &[]), 1, &["<stdin>: this file has no code"]);
    assert_refused(check(&ORIGINAL.replace("scale", "other"), &[]), 1, &["no function `scale`"]);
    assert_refused(check(&ORIGINAL.replace("[x2]", "[x99]"), &[]), 1, &["<stdin>:6:"]);
    assert_refused(fugato(&["check", "-", "-", "--target", "cortex-a55"], ""), 2, &["standard input"]);
}

#[test]
fn one_file_has_its_bundles_checked() {
    let check = |text: &str| fugato(&["check", "-", "--target", "hexagon-v67"], text);
    assert_eq!(check("f:\n{ r0 = add(r0,#1); jumpr r31 }\n").stdout, "<stdin>: no hazards in 1 bundle\n");
    assert_refused(
        check("f:\n{ memw(r1+#0) = r5.new }\n"),
        1,
        &["nothing in its bundle can forward r5", "<stdin>:2:1"],
    );
}
