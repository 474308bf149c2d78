//! The SHAVE-like core, on which the schedule decides what a program computes.

use crate::compile::compiled;
use crate::optimize::{assert_same_results, optimized, run};
use crate::{Outcome, fugato};

const SCALE: &str = include_str!("../../../../examples/shave_scale.s");

fn function(body: &str) -> String {
    format!(".globl f\nf:\n{body}\nBRU.JMP i30\nNOP 6\n")
}

fn check(text: &str) -> Outcome {
    fugato(&["check", "-", "--target", "shave"], text)
}

#[test]
fn a_hand_written_loop_is_pipelined() {
    let (output, loops) = optimized("shave", &[], SCALE);
    assert!(loops[0]["ii"] == 1.0 && loops[0]["proven"] == true, "{loops:?}");
    assert_eq!([SCALE, &output].map(|text| check(text).status), [0, 0]);
    for n in [1, 2, 17, 18, 90] {
        assert_same_results("shave", [SCALE, &output], &format!("scale({n}, f32[{n}], f32[{n}], 1.5f)"));
    }
}

#[test]
fn a_result_that_is_read_too_soon_is_the_old_one() {
    let after_waiting = |cycles: u32| {
        function(&format!("LSU0.LDIL i10 7\nSAU.MUL.i32 i10 i18 i18\nNOP {cycles}\nIAU.ADD i18 i10 0"))
    };
    let results = [1, 2].map(|cycles| run("shave", &after_waiting(cycles), "f(5) -> i32")["result"].clone());
    assert_eq!(results, [7, 25]);
    let [early, late] = [1, 2].map(|cycles| check(&after_waiting(cycles)));
    assert!(early.status == 1 && early.stderr.contains("<stdin>:6:") && late.status == 0, "{early:?}");
}

#[test]
fn two_results_on_one_port_are_reported() {
    let text = function("SAU.MUL.i32 i10 i18 i18\nSAU.ADD.i32 i11 i18 i18\nNOP 2");
    for outcome in [check(&text), fugato(&["run", "-", "--target", "shave", "--call", "f(5)"], &text)] {
        assert!(outcome.status == 1 && outcome.stderr.contains("sau_write_port"), "{outcome:?}");
    }
}

#[test]
fn a_hazard_is_followed_across_a_branch() {
    let with_load_in_slot = |slot: u32| {
        let slots = format!("NOP {}\nLSU0.LD.32 i10 i17\nNOP {}", slot - 1, 6 - slot);
        function(&format!(
            "CMU.CMZ.i32 i18\nPEU.PC1C EQ || BRU.BRA .Lnear\n{slots}\nNOP 3\n.Lnear:\nNOP 2\nIAU.ADD i18 i10 0"
        ))
    };
    assert_eq!([2, 3].map(|slot| check(&with_load_in_slot(slot)).status), [0, 1]);
}

#[test]
fn sums_of_four_and_of_eight_bytes_share_a_bundle() {
    let source = "typedef char four __attribute__((vector_size(4)));
    typedef char eight __attribute__((vector_size(8)));
    void sums(int n, four *restrict a, const four *restrict b, eight *restrict c, const eight *restrict d) {
        for (int i = 0; i < n; i++) {
            a[i] += b[i];
            c[i] += d[i];
        }
    }";
    let (text, _) = compiled("shave", &[], source);
    assert!(text.contains("SAU.ADD.i8") && text.contains("VAU.ADD.i8"), "{text}");
    let (text, _) =
        optimized("shave", &[], &function("SAU.ADD.i8 i18 i18 i17\nNOP\nVAU.ADD.i8 v23 v23 v22\nNOP"));
    let bundles = text.replace("\n\t||", " ||");
    assert!(bundles.lines().any(|line| line.contains("SAU.ADD.i8") && line.contains("VAU.ADD.i8")), "{text}");
}
