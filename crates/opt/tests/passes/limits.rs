//! Functions that are very deep or very long, or that would grow without bound.

use fugato_ir::{MAX_NESTING, Module, STACK_BYTES, parse, verify};
use fugato_opt::{Options, optimize};

fn optimized(items: String) -> Module {
    let work = move || {
        let mut module = parse(&format!("pointer_bits 64\n{items}")).unwrap();
        optimize(&mut module, &Options::default());
        verify(&module).unwrap();
        module
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap()
}

fn size(module: &Module) -> usize {
    module.functions.values().map(|function| function.all_ops().len()).sum()
}

#[test]
fn loops_nested_to_the_limit_stay_within_it() {
    for depth in [199, MAX_NESTING - 1] {
        let (open, close) = ("for %n (%i: i64) {\n".repeat(depth), "yield\n}\n".repeat(depth));
        let module = optimized(format!(
            "function @f(%n: i64, %p: ptr) {{\n{open}store align 8 volatile %p, %i\n{close}return\n}}"
        ));
        assert!(module.functions.values().all(|function| function.nesting() > depth));
    }
}

#[test]
fn a_long_chain_folds() {
    let chain = "%x: i64 = add %x, 1:i64\n".repeat(20_000);
    let module = optimized(format!("function @f(%x: i64) -> (i64) {{\n{chain}return %x\n}}"));
    assert!(module.to_string().contains("add %0, 20000:i64"));
}

#[test]
fn inlining_that_doubles_at_each_level_stops() {
    let mut items =
        "function @f0(%p: ptr) internal always_inline {\nstore align 1 volatile %p, 0:i8\nreturn\n}\n"
            .to_owned();
    for level in 1..=30 {
        let (call, linkage) =
            (format!("call @f{} %p\n", level - 1), if level < 30 { "internal always_inline" } else { "" });
        items += &format!("function @f{level}(%p: ptr) {linkage} {{\n{call}{call}return\n}}\n");
    }
    assert!(size(&optimized(items)) < 200_000);
}
