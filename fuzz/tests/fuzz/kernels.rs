//! The benchmark's kernels and traps on the cores that no emulator runs, and tests that the harness sees a fault.

use std::fs;
use std::process::Command;

use fugato_fuzz::Flaw;
use fugato_fuzz::kernels::{Judge, Kernel, Sizes, Verdict};
use fugato_machine::Machine;
use fugato_sched::Effort;

use crate::{RV32IM, machine};

fn judged(machine: &Machine, kernels: &[Kernel]) -> Vec<Verdict> {
    let mut judge = Judge::new(machine, Sizes::Few);
    judge.settings.back_end.effort = Effort::Quick;
    judge.verdicts(kernels)
}

fn all_kernels() -> Vec<Kernel> {
    Kernel::read_all(&["../bench/kernels", "../bench/traps"]).unwrap()
}

/// All must be right and proven, and so many must have a pipelined loop.
fn check(target: &str, kernels: &[Kernel], least_pipelined: usize) -> Vec<Verdict> {
    let verdicts = judged(machine(target), kernels);
    let failures =
        kernels.iter().zip(&verdicts).filter_map(|(kernel, it)| Some((&kernel.name, it.failure.as_ref()?)));
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "`cargo xtask kernels --target {target}` tells more of {failures:#?}");
    let pipelined =
        verdicts.iter().filter(|it| it.loops.iter().any(|remark| remark.pipeline.is_some())).count();
    assert!(pipelined >= least_pipelined, "only {pipelined} kernels are pipelined");
    verdicts
}

#[test]
fn kernels_on_st231() {
    check("st231", &all_kernels(), 17);
}

#[test]
fn kernels_on_kv3() {
    check("kv3-1", &all_kernels(), 30);
    check("kv3-2", &all_kernels(), 30);
}

#[test]
fn kernels_on_shave() {
    check("shave", &all_kernels(), 25);
}

#[test]
fn integer_kernels_on_the_tutorials_core_are_real_rv32im() {
    let mut kernels = all_kernels();
    kernels.retain(|kernel| !["float", "double"].iter().any(|word| kernel.file.text.contains(word)));
    let verdicts = check(RV32IM, &kernels, 15);
    let with_own_labels =
        |(kernel, it): (&Kernel, &Verdict)| it.assembly.replace(".L", &format!(".L{}", kernel.name));
    let file = tempfile::Builder::new().suffix(".s").tempfile().unwrap();
    fs::write(&file, kernels.iter().zip(&verdicts).map(with_own_labels).collect::<String>()).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args(["--target=riscv32", "-march=rv32im", "-c", "-o", "/dev/null"]).arg(file.path());
    assert!(clang.status().expect("clang-22 is installed").success());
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
