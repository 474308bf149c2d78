//! The benchmark's kernels and traps on the cores that no emulator runs, and tests that the harness sees a fault.

use fugato_fuzz::Flaw;
use fugato_fuzz::kernels::{Judge, Kernel, Sizes, Verdict};
use fugato_machine::Machine;
use fugato_sched::Effort;

fn judged(machine: &Machine, kernels: &[Kernel]) -> Vec<Verdict> {
    let mut judge = Judge::new(machine, Sizes::Few);
    judge.settings.back_end.effort = Effort::Quick;
    judge.verdicts(kernels)
}

#[test]
fn a_wrong_result_is_seen() {
    let kernels = Kernel::read_all(&["../bench/kernels/scaled_sum.c", "../bench/kernels/daxpy.c"]).unwrap();
    let flaws = |changes: &str| {
        let machine = Machine::from_description(&format!("format = 1\nextends = 'hexagon-v67'\n{changes}"));
        let verdicts = judged(&machine.unwrap(), &kernels);
        Vec::from_iter(verdicts.into_iter().map(|verdict| verdict.failure.map(|failure| failure.flaw)))
    };
    assert_eq!(flaws(""), [None, None]);
    let false_rule = "rules = [{ meaning = 'd = fmul(a, b)', code = '<d:rr> = or(<a:rr>,<b:rr>)' }]";
    assert_eq!(flaws(false_rule), [None, Some(Flaw::Wrong)]);
}
