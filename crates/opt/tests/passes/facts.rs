//! The facts that the back end gets.

use fugato_ir::parse;
use fugato_opt::{MemoryFacts, optimize};

/// How many pairs of pointers are disjoint in a loop of `%n` trips that copies `from[i]` to `to[i]`.
fn disjoint_pairs(parameters: &str, setup: &str, classes: [&str; 2]) -> usize {
    let [read, written] = classes;
    let text = format!(
        "pointer_bits 32
        function @copy(%n: i32, {parameters}) {{
          {setup}
          for %n (%i: i32) {{
            %source: ptr = address %from, %i, 4:i32
            %value: i32 = load align 4 {read} %source
            %destination: ptr = address %to, %i, 4:i32
            store align 4 {written} %destination, %value
            yield
          }}
          return
        }}"
    );
    let mut module = parse(&text).unwrap();
    optimize(&mut module, &super::options(32));
    let function = module.functions.values().next().unwrap();
    let op = function.all_ops().into_iter().find(|&op| function[op].kind.is_loop()).unwrap();
    MemoryFacts::new(function)
        .of_loop(op)
        .disjoint
        .iter()
        .map(|groups| groups[0].len() * groups[1].len())
        .sum()
}

#[test]
fn restrict_and_classes_keep_pointers_apart() {
    assert_eq!(disjoint_pairs("%from: ptr, %to: ptr", "", ["", ""]), 0);
    assert_eq!(disjoint_pairs("%from: ptr, %to: ptr restrict", "", ["", ""]), 1);
    assert_eq!(disjoint_pairs("%from: ptr, %to: ptr", "", ["class 1", "class 2"]), 1);
    assert_eq!(disjoint_pairs("%from: ptr, %to: ptr", "", ["class 1", ""]), 0);
}

#[test]
fn a_loaded_pointer_may_be_a_restrict_one_that_escaped() {
    let parameters = "%to: ptr restrict, %a: ptr, %b: ptr";
    let load = "%from: ptr = load align 4 %b";
    assert_eq!(disjoint_pairs(parameters, load, ["", ""]), 1);
    assert_eq!(disjoint_pairs(parameters, &format!("store align 4 %a, %to\n{load}"), ["", ""]), 0);
}

#[test]
fn halves_of_one_array_are_apart_only_if_the_loop_cannot_cross() {
    let upper = |offset: i32| format!("%to: ptr = address offset {offset} %from, %n, 4:i32");
    assert_eq!(disjoint_pairs("%from: ptr", &upper(0), ["", ""]), 1);
    assert_eq!(disjoint_pairs("%from: ptr", &upper(-4), ["", ""]), 0);
}
