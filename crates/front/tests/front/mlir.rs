//! MLIR kernels compute what they do when `mlir-opt` and clang lower them.
//!
//! A kernel's comments give C declarations (`// c:`), the statements that call it (`// call:`), each list
//! of passes to run before it is read (`// before:`), and whether it takes `// bare pointers`.

use std::fs;
use std::path::Path;
use std::process::Command;

use fugato_base::{DataLayout, Diagnostic};
use fugato_driver::{CompileSettings, compile};
use fugato_front::mlir::Options;
use fugato_ir::{Datum, Interpreter, Module, OpKind, Symbol, float};
use fugato_machine::Machine;

use crate::platform::*;

fn translate(text: &str) -> Result<Module, Diagnostic> {
    fugato_front::mlir::translate(text, "test.mlir", &DataLayout::default(), &Options::default())
}

fn mlir_opt(text: &str, options: &str) -> String {
    filter_text(Command::new("mlir-opt-22").args(options.split_whitespace()), text)
}

struct Kernel {
    name: String,
    text: String,
    options: Options,
}

impl Kernel {
    fn all() -> Vec<Self> {
        files_in(&program("mlir"), "mlir").iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let options = Options { bare_pointers: text.contains("// bare pointers") };
        Self { name: path.file_stem().unwrap().display().to_string(), text, options }
    }

    fn comments(&self, key: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix("// ")?.strip_prefix(key)).collect()
    }

    fn driver(&self) -> String {
        let (declarations, calls) = (self.comments("c:").join("\n"), self.comments("call:").join("\n"));
        format!("#include \"memref.h\"\n{declarations}\nstatic void exercise(int n) {{\n{calls}\n}}")
    }

    /// The texts that fugato is to read: the file itself, or what the passes make of it.
    fn inputs(&self) -> Vec<String> {
        let lowered: Vec<String> =
            self.comments("before:").into_iter().map(|passes| mlir_opt(&self.text, passes)).collect();
        if lowered.is_empty() { vec![self.text.clone()] } else { lowered }
    }

    fn translate(&self, text: &str, platform: Platform) -> Module {
        accepted(fugato_front::mlir::translate(text, &self.name, &platform.layout(), &self.options), text)
    }

    fn checksums_from_mlir_opt(&self) -> Vec<u64> {
        let passes = format!(
            "--convert-linalg-to-loops --scf-forall-to-for --convert-vector-to-scf=full-unroll --lower-vector-multi-reduction \
             --expand-strided-metadata --affine-expand-index-ops --lower-affine --convert-math-to-funcs --arith-expand \
             --convert-vector-to-llvm --convert-scf-to-cf --finalize-memref-to-llvm \
             --convert-func-to-llvm=use-bare-ptr-memref-call-conv={} --convert-to-llvm --reconcile-unrealized-casts",
            self.options.bare_pointers
        );
        let llvm_ir = filter_text(
            Command::new("mlir-translate-22").arg("--mlir-to-llvmir"),
            &mlir_opt(&self.text, &passes),
        );
        Platform::AArch64.checksums_under_qemu(&[("driver.c", &self.driver()), ("kernel.ll", &llvm_ir)])
    }
}

/// `first`, with the functions and globals of `second` added. Their private names must differ.
fn link(mut first: Module, second: &Module) -> Module {
    let globals: Vec<_> = second.globals.values().map(|global| first.globals.push(global.clone())).collect();
    let mut declare = |function: &fugato_ir::Function| {
        first.function_named(&function.name).unwrap_or_else(|| first.functions.push(function.clone()))
    };
    let functions: Vec<_> = second.functions.values().map(&mut declare).collect();
    for (function, &id) in
        second.functions.values().zip(&functions).filter(|(function, _)| function.body.is_some())
    {
        first.functions[id] = function.clone();
        for op in first.functions[id].ops.values_mut() {
            match &mut op.kind {
                OpKind::Call(call) => {
                    call.callee = call.callee.map(|callee| functions[callee.as_u32() as usize])
                }
                OpKind::SymbolAddress(Symbol::Global(global)) => *global = globals[global.as_u32() as usize],
                _ => {}
            }
        }
    }
    first
}

#[test]
fn kernels_agree_with_mlir_opt_and_clang() {
    let kernels = Kernel::all();
    assert!(kernels.len() >= 10);
    for kernel in kernels {
        let (expected, inputs) = (kernel.checksums_from_mlir_opt(), kernel.inputs());
        let reprinted = [
            "--mlir-print-op-generic --mlir-print-debuginfo",
            "--mlir-print-debuginfo --mlir-print-elementsattrs-with-hex-if-larger=2",
        ];
        let reprinted = reprinted.map(|options| mlir_opt(&inputs[0], options));
        for platform in PLATFORMS {
            let driver = platform.translate(&platform.llvm_ir(&kernel.driver(), &["-O1"]));
            for text in inputs.iter().chain(&reprinted) {
                let program = link(driver.clone(), &kernel.translate(text, platform));
                assert_eq!(
                    interpreted_checksums(&program),
                    expected,
                    "{} on {platform:?}:\n{text}",
                    kernel.name
                );
            }
        }
    }
}

#[test]
fn compiled_kernels_agree_with_mlir_opt_and_clang() {
    let machines = ["cortex-a55", "hexagon-v67"].map(|name| Machine::builtin(name).unwrap());
    for kernel in Kernel::all() {
        let (expected, text) = (kernel.checksums_from_mlir_opt(), kernel.inputs().swap_remove(0));
        for (platform, machine) in PLATFORMS.into_iter().zip(&machines) {
            let compiled =
                compile(kernel.translate(&text, platform), machine, &CompileSettings::default()).unwrap();
            let found = platform
                .checksums_under_qemu(&[("driver.c", &kernel.driver()), ("kernel.s", &compiled.text)]);
            assert_eq!(found, expected, "{} on {platform:?}", kernel.name);
        }
    }
}

#[test]
fn math_functions_are_those_of_their_names() {
    let x = 0.75f64;
    let cases = [
        ("math.exp %x : f64", x.exp()),
        ("math.log1p %x : f64", x.ln_1p()),
        ("math.tanh %x : f64", x.tanh()),
        ("math.powf %x, %x : f64", x.powf(x)),
        ("math.rsqrt %x : f64", 1.0 / x.sqrt()),
        ("math.roundeven %x : f64", 1.0),
        ("math.trunc %x : f64", 0.0),
        ("math.fpowi %x, %n : f64, i32", 1.0 / (x * x * x)),
        ("math.clampf %two to [%x, %x] : f64", x),
        ("arith.remf %two, %x : f64", 0.5),
    ];
    for (operation, expected) in cases {
        let text = format!(
            "func.func @f(%x: f64) -> f64 {{ %n = arith.constant -3 : i32 %two = arith.constant 2.0 \n\
             %y = {operation} return %y : f64 }}"
        );
        let module = accepted(translate(&text), &text);
        let result = Interpreter::new(&module)
            .call(module.function_named("f").unwrap(), &[Datum::scalar(x.to_bits().into())]);
        assert_eq!(float::to_f64(result.unwrap()[0].bits(), 64), expected, "{operation}");
    }
}

#[test]
fn parallel_loops_are_independent_unless_they_share_scratch_memory() {
    let is_independent = |body: &str| {
        let module =
            translate(&format!("func.func @f() {{ scf.forall (%i) in (8) {{ {body} }} return }}")).unwrap();
        module
            .functions
            .values()
            .flat_map(|function| function.ops.values())
            .any(|op| matches!(op.kind, OpKind::For(hints) if hints.independent))
    };
    assert!(is_independent("") && !is_independent("%t = memref.alloca() : memref<f32>"));
}

#[test]
fn errors_point_at_their_place() {
    let in_body = [
        ("%x = arith.addi %a, ⟨%y : i32", "not defined"),
        ("%x = arith.addi ⟨%a, %a : i64", "expected the type `i64`, found `i32`"),
        ("%x = ⟨arith.addf %a, %a : i32", "do not fit"),
        ("%x = arith.constant ⟨300 : i8", "does not fit in 8 bits"),
        ("%x = memref.load %m[⟨%a] : memref<4xf32>", "expected the type `index`"),
        ("%x = ⟨memref.load %m[] : memref<4xf32>", "too few operands"),
        ("%x = memref.load %m[%i] : ⟨memref<5xf32>", "no operand has the type"),
        ("%x = affine.apply ⟨#missing(%i)", "no attribute alias"),
        (
            "affine.for %j = 0 to 4 { %x = arith.addi %j, %j : index }\n%y = arith.addi ⟨%x, %x : index",
            "not defined",
        ),
        ("⟨affine.for %j = 0 to 4 step 0 { }", "positive step"),
        ("%x = ⟨scf.if %c -> i32 { scf.yield %a : i32 }", "expected 1 values, found 0"),
        ("cf.br ⟨^nowhere\n^next:", "no block"),
        ("func.call ⟨@missing() : () -> ()", "no function"),
        ("⟨linalg.fill ins(%a : i32) outs(%m : memref<4xf32>)", "--convert-linalg-to-affine-loops"),
        ("⟨\"gpu.barrier\"() : () -> ()", "`gpu.barrier` is not supported"),
        ("%x = ⟨arith.constant 1.0 : bf16", "type `bf16` is not supported"),
        ("%x = ⟨ub.poison : vector<[4]xf32>", "type `vector<[4]xf32>` is not supported"),
        ("%x = ⟨memref.cast %m : memref<4xf32> to memref<*xf32>", "type `memref<*xf32>` is not supported"),
        ("%x = ⟨memref.alloc() : memref<4xf32, 3>", "is not supported"),
    ];
    for (line, words) in in_body {
        assert_refused(
            translate,
            &format!("func.func @f(%a: i32, %i: index, %c: i1, %m: memref<4xf32>) {{\n{line}\nreturn\n}}"),
            words,
        );
    }
    assert_refused(translate, "⟨int main() {}", "is no operation");
    assert_refused(translate, "func.func @f() {\nreturn\n⟨", "expected an operation, found the end");
    assert_refused(translate, "func.func @f() -> i32 { ⟨return }", "expected 1 values");
    let bare = |text: &str| {
        fugato_front::mlir::translate(
            text,
            "test.mlir",
            &DataLayout::default(),
            &Options { bare_pointers: true },
        )
    };
    assert_refused(bare, "⟨func.func private @f(memref<?xf32>)", "bare pointer");
}

#[test]
fn nesting_has_a_limit() {
    on_large_stack(|| {
        let deep = |before: &str, open: &str| format!("{before}{}", open.repeat(100_000));
        for text in [
            deep("func.func @f(%c: i1) {", "scf.if %c {"),
            deep("#a = ", "["),
            deep("#a = affine_map<(d) -> (", "-("),
            deep("!t = ", "("),
        ] {
            let error = translate(&text).unwrap_err();
            assert!(error.message.contains("levels deep") && error.span.is_some(), "{error}");
        }
    });
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let text = Kernel::read(&program("mlir/search.mlir")).text;
    let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(translate(&saved).unwrap().to_string(), translate(&text).unwrap().to_string());
}

#[test]
fn damaged_files_never_panic() {
    on_large_stack(|| {
        for kernel in Kernel::all() {
            let custom = mlir_opt(&kernel.inputs()[0], "");
            assert_survives_damage(translate, &custom, 400);
            assert_survives_damage(translate, &mlir_opt(&custom, "--mlir-print-op-generic"), 400);
        }
    });
}
