//! What clang and rustc emit means in the interpreter what it means on the machine.

use std::fs;
use std::path::Path;
use std::process::Command;

use fugato_base::{DataLayout, Diagnostic};
use fugato_ir::{Access, AliasClass, LoopHints, Module, OpKind, Unroll};

use crate::platform::*;

#[path = "../programs/slices.rs"]
mod slices;

fn translate(text: &str) -> Result<Module, Diagnostic> {
    fugato_front::llvm::translate(text, "test.ll", &DataLayout::default())
}

/// A benchmark kernel with a driver that makes each of its calls, through a pointer so that it stays whole.
fn with_driver(kernel: &Path) -> String {
    let (source, name) = (fs::read_to_string(kernel).unwrap(), kernel.file_stem().unwrap().display());
    let calls = source.lines().filter_map(|line| line.strip_prefix("// call:"));
    let calls: String = calls.map(|call| format!("{{ {call}; }}\n")).collect();
    format!(
        "{source}\n#include \"checksum.h\"\nstatic __typeof({name}) *volatile entry = {name};\n\
         #define {name} entry\nstatic void exercise(int n) {{ {calls} }}"
    )
}

#[test]
fn benchmark_kernels_agree_with_qemu() {
    for kernel in ["kernels", "traps"].iter().flat_map(|folder| files_in(&bench(folder), "c")) {
        let source = with_driver(&kernel);
        let expected = Platform::AArch64.checksums_under_qemu(&[("kernel.c", &source)]);
        for (platform, level) in
            PLATFORMS.into_iter().flat_map(|platform| [(platform, "-O1"), (platform, "-O2")])
        {
            let module = platform.translate(&platform.llvm_ir(&source, &[level]));
            assert_eq!(
                interpreted_checksums(&module),
                expected,
                "{} at {level} on {platform:?}",
                kernel.display()
            );
        }
    }
}

#[test]
fn programs_agree_with_qemu_at_every_level() {
    for name in ["control.c", "intrinsics.c"] {
        let source = fs::read_to_string(program(name)).unwrap();
        let expected = Platform::AArch64.checksums_under_qemu(&[(name, &source)]);
        for platform in PLATFORMS {
            for options in
                [&["-O0", "-g"][..], &["-O1"], &["-O2", "-g", "-fno-discard-value-names"], &["-O3"], &["-Os"]]
            {
                let module = platform.translate(&platform.llvm_ir(&source, options));
                assert_eq!(
                    interpreted_checksums(&module),
                    expected,
                    "{name} with {options:?} on {platform:?}"
                );
            }
        }
    }
}

#[test]
fn rust_agrees_with_itself() {
    for options in [["-Copt-level=1", "-Cdebuginfo=0"], ["-Copt-level=3", "-g"]] {
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--crate-type=lib",
            "--edition=2024",
            "--emit=llvm-ir",
            "-Cpanic=abort",
            "-Ccodegen-units=1",
            "-o-",
        ]);
        let text = filter_text(rustc.args(options).arg(program("slices.rs")), "");
        assert_eq!(
            interpreted_checksums(&accepted(translate(&text), &text)),
            SIZES.map(|size| slices::checksum(size))
        );
    }
}

fn operations(c: &str, level: &str) -> (Module, Vec<OpKind>) {
    let module = Platform::AArch64.translate(&Platform::AArch64.llvm_ir(c, &[level]));
    let function = module.functions.values().next().unwrap();
    let kinds = function.all_ops().into_iter().map(|op| function[op].kind.clone()).collect();
    (module, kinds)
}

#[test]
fn facts_about_memory_are_kept() {
    let (module, kinds) = operations(
        "struct s { int i; float f; };
         void f(int *restrict i, volatile float *f, char *c, struct s *s, int **p, void **q) {
           *i = 1, *f = 2, *c = 3, s->f = 4, *p = 0, *q = 0; }",
        "-O1",
    );
    let parameters = &module.functions.values().next().unwrap().signature.parameters;
    assert_eq!([parameters[0].restrict, parameters[1].restrict], [true, false]);
    let stores: Vec<Access> = kinds
        .into_iter()
        .filter_map(|kind| if let OpKind::Store(access) = kind { Some(access) } else { None })
        .collect();
    let [int, float, char, field, typed, untyped] = stores[..] else { panic!("{module}") };
    assert!(
        float.volatile
            && !int.volatile
            && !int.class.may_overlap(float.class)
            && !typed.class.may_overlap(int.class)
    );
    assert_eq!([char.class, field.class, typed.class], [AliasClass::ANY, float.class, untyped.class]);
}

#[test]
fn loops_keep_their_hints() {
    let hints = |pragma: &str| {
        let c =
            format!("void f(int n, int *a, int *i) {{\n{pragma}\nfor (int k = 0; k < n; k++) a[i[k]]++; }}");
        let text = Platform::AArch64.llvm_ir(&c, &["-O1", "-Xclang", "-disable-llvm-passes"]);
        let text = filter_text(
            Command::new("opt-22").args(["-S", "-passes=sroa,loop(loop-rotate),simplifycfg"]),
            &text,
        );
        let module = Platform::AArch64.translate(&text);
        let function = module.functions.values().next().unwrap();
        function
            .all_ops()
            .into_iter()
            .find_map(|op| if let OpKind::Loop(hints) = function[op].kind { Some(hints) } else { None })
    };
    assert_eq!(hints(""), Some(LoopHints::default()));
    assert_eq!(hints("#pragma unroll 3").map(|hints| hints.unroll), Some(Unroll::Times(3)));
    assert_eq!(
        hints("#pragma clang loop vectorize(assume_safety)").map(|hints| hints.independent),
        Some(true)
    );
}

#[test]
fn inline_assembly_keeps_its_operands() {
    let (module, _) = operations(
        r#"int f(int a, int b) { asm("add %w0, %w0, %w1" : "+r"(a) : "r"(b) : "cc"); return a; }"#,
        "-O1",
    );
    let function = module.functions.values().next().unwrap();
    let OpKind::Asm(asm) = &function[function.all_ops()[0]].kind else { panic!("{module}") };
    assert_eq!(
        format!("{:?} {:?} {:?}", asm.outputs, asm.inputs, asm.clobbers),
        r#"["r"] [Constraint("r"), Tied(0)] ["cc"]"#
    );
    assert_eq!(asm.template[5], fugato_ir::AsmPiece::Operand { index: 1, modifier: Some('w') });
}

#[test]
fn errors_point_at_their_place() {
    let in_body = [
        ("%x = add i32 ⟨%y, 1", "not defined"),
        ("%x = add i64 ⟨%a, 1", "expected the type `i64`, found `i32`"),
        ("%x = ⟨fadd i32 %a, %a", "do not fit"),
        ("%x = add i32 %a, ⟨99999999999", "does not fit in 32 bits"),
        ("⟨%a = add i32 1, 1", "defined twice"),
        ("%x = ⟨frobnicate i32 %a", "no instruction"),
        ("br label ⟨%nowhere\nnext:", "no label"),
        ("br label %next\nnext: ⟨%x = phi i32 [ 0, %other ]", "no value for the branch"),
        (
            "br i1 %c, label %l, label %m\nl: %x = add i32 %a, 1\nbr label %m\nm: ⟨store i32 %x, ptr %p",
            "every path",
        ),
        ("%x = load i32, ptr %p, align ⟨3", "power of two"),
        ("%x = getelementptr { i32 }, ptr %p, i32 0, ⟨i32 1", "no member"),
        ("call void ⟨@missing()", "not declared"),
        ("%x = load ⟨atomic i32, ptr %p seq_cst, align 4", "`atomic` is not supported"),
        ("%x = load ⟨fp128, ptr %p", "`fp128` is not supported"),
        ("%x = load <⟨vscale x 4 x i32>, ptr %p", "scalable vector is not supported"),
        ("%x = call i32 ⟨@llvm.aarch64.crc32w(i32 %a, i32 %a)", "is not supported"),
        ("⟨invoke void @f() to label %a unwind label %b", "panic=abort"),
    ];
    for (line, words) in in_body {
        assert_refused(
            translate,
            &format!("define void @f(i32 %a, ptr %p, i1 %c) {{\n{line}\nret void\n}}"),
            words,
        );
    }
    let modules = [
        ("⟨int main() {}", "expected a definition"),
        ("define void @f() ⟨{\nret void", "not closed"),
        ("define void @f() {\n%x = add i32 1, 1\n⟨}", "a block ends in"),
        ("target datalayout = ⟨\"e-p:32:32\"", "32-bit pointers"),
        ("target datalayout = ⟨\"E\"", "big-endian"),
        ("@g = ⟨thread_local global i32 0", "is not supported"),
        ("@g = global [2 x i8] ⟨c\"abc\"", "does not have the type"),
        ("@g = global ⟨[9999999999999 x i64] zeroinitializer", "too large"),
    ];
    modules.into_iter().for_each(|(text, words)| assert_refused(translate, text, words));
}

#[test]
fn nesting_has_a_limit() {
    on_large_stack(|| {
        let array =
            format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
        let entries: String =
            (0..2100).map(|level| format!("h{level}: br label %h{}\n", level + 1)).collect();
        let latches: String = (0..2100)
            .rev()
            .map(|level| format!("br i1 %c, label %h{level}, label %e{level}\ne{level}:\n"))
            .collect();
        let loops = format!("define void @f(i1 %c) {{\nbr label %h0\n{entries}h2100:\n{latches}ret void\n}}");
        for text in [&array, &loops, "%t = type { %t }\n@g = global %t zeroinitializer"] {
            let error = translate(text).unwrap_err();
            assert!(error.message.contains("levels deep") && error.span.is_some(), "{error}");
        }
    });
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let text = Platform::AArch64.llvm_ir(&fs::read_to_string(program("control.c")).unwrap(), &["-O1", "-g"]);
    let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(translate(&saved).unwrap().to_string(), translate(&text).unwrap().to_string());
}

#[test]
fn damaged_files_never_panic() {
    on_large_stack(|| {
        for name in ["control.c", "intrinsics.c"] {
            let text = Platform::AArch64.llvm_ir(&fs::read_to_string(program(name)).unwrap(), &["-O1"]);
            assert_survives_damage(translate, &text, 400);
        }
    });
}
