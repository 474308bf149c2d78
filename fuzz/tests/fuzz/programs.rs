//! A short campaign of random programs for each core, and tests that the fuzzer itself can see a fault.

use fugato_fuzz::programs::{Judge, Recipe, Stage, size};
use fugato_fuzz::{Flaw, on_large_stacks};
use fugato_ir::{BinaryOp, Module, OpKind, verify};
use rayon::prelude::*;

use crate::machine;

const PROGRAMS: u64 = 120;
const FEW_PROGRAMS: u64 = 16;

fn with_judge(target: &str, test: impl FnOnce(&Judge) + Send) {
    on_large_stacks(|| test(&Judge::new(machine(target))));
}

fn check_campaign(target: &str, programs: u64) {
    with_judge(target, |judge| {
        let verdict = |seed| {
            judge
                .verdict(&Recipe::new(seed, judge.machine.layout.pointer_bits).module(), Stage::of_seed(seed))
        };
        let verdicts: Vec<_> = (0..programs).into_par_iter().map(verdict).collect();
        let failures: Vec<_> = verdicts
            .iter()
            .enumerate()
            .filter_map(|(seed, verdict)| Some((seed, verdict.failure.as_ref()?)))
            .collect();
        assert!(
            failures.is_empty(),
            "`cargo xtask fuzz-programs --target {target} --count {programs}` shrinks {failures:#?}"
        );
        let pipelined = verdicts.iter().filter(|verdict| verdict.pipelined > 0).count();
        assert!(pipelined > verdicts.len() / 8, "only {pipelined} programs have a pipelined loop");
    });
}

#[test]
fn programs_for_cortex_a55_mean_what_the_interpreter_says() {
    check_campaign("cortex-a55", PROGRAMS);
}

#[test]
fn programs_for_hexagon_mean_what_the_interpreter_says() {
    check_campaign("hexagon-v67", PROGRAMS);
}

#[test]
fn programs_for_other_cores_mean_what_the_interpreter_says() {
    for target in ["hexagon-v67-hvx", "kv3-1", "kv3-2", "st231", "shave"] {
        check_campaign(target, FEW_PROGRAMS);
    }
}

/// It needs halves of a vector, guarded loads of four lanes and of three, an unsigned test against zero, and a shuffle of
/// three registers.
#[test]
fn a_program_that_is_hard_to_select_compiles() {
    const PROGRAM: &str = "
        function @entry(%n: i32, %a: ptr, %b: ptr, %c: ptr) -> (i64) {
          %half: i32x2 = load align 8 %b
          %doubled: i32x2 = add %half, %half
          store align 8 %c, %doubled
          %is_long: i1 = sgt %n, 5:i32
          if %is_long {
            %four: i32x4 = load align 8 %a
            store align 8 %b, %four
            yield
          } else {
            yield
          }
          %is_short: i1 = slt %n, 9:i32
          if %is_short {
            %three: i32x3 = load align 8 %b
            store align 8 %a, %three
            yield
          } else {
            yield
          }
          %row: i32x12 = load align 8 %a
          %column: i32x4 = shuffle [0, 4, 9, 11] %row, %row
          store align 8 %c, %column
          %always: i1 = uge %n, 0:i32
          %result: i64 = select %always, 3:i64, 4:i64
          return %result
        }";
    for target in ["shave", "kv3-1", "cortex-a55"] {
        with_judge(target, |judge| {
            let text = format!("pointer_bits {}{PROGRAM}", judge.machine.layout.pointer_bits);
            for stage in [Stage::Generate, Stage::Compile] {
                let failure = judge.verdict(&fugato_ir::parse(&text).unwrap(), stage).failure;
                assert!(failure.is_none(), "{target}: {failure:?}");
            }
        });
    }
}

/// Breaking a promise of the IR is the one way to make a correct optimizer disagree with the interpreter.
#[test]
fn a_difference_is_seen() {
    const FALSE_PROMISE: &str = "pointer_bits 64
        function @entry(%0: i32, %1: ptr, %2: ptr, %3: ptr) -> (i64) {
          store align 8 class 1 %1, 5:i64
          %4: ptr = address offset -8 %2
          store align 8 class 2 %4, 6:i64
          %5: i64 = load align 8 class 1 %1
          return %5
        }";
    with_judge("cortex-a55", |judge| {
        let failure =
            judge.verdict(&fugato_ir::parse(FALSE_PROMISE).unwrap(), Stage::Compile).failure.unwrap();
        assert_eq!(
            (failure.flaw, failure.message.as_str()),
            (Flaw::WrongIr, "with count 1, the result is 0x5, not 0x6")
        );
    });
}

#[test]
fn shrinking_keeps_little_but_the_cause() {
    let has_product = |module: &Module| {
        let is_product = |kind: &OpKind| *kind == OpKind::Binary(BinaryOp::FMul);
        module
            .functions
            .values()
            .any(|function| function.all_ops().into_iter().any(|op| is_product(&function[op].kind)))
    };
    let mut recipes = (0..).map(|seed| Recipe::new(seed, 64));
    let recipe = recipes
        .find(|recipe| has_product(&recipe.module()) && (300..600).contains(&size(&recipe.module())))
        .unwrap();
    let shrunk = recipe.clone().shrink(has_product).module();
    assert!(
        has_product(&shrunk) && verify(&shrunk).is_ok() && size(&shrunk) < size(&recipe.module()) / 3,
        "{shrunk}"
    );
}
