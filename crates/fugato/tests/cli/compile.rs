//! `fugato compile`, and `fugato run` on source.

use std::fs;

use serde_json::{Value, json};

use super::{Outcome, fugato, with_remarks};

const CORES: [&str; 2] = ["cortex-a55", "hexagon-v67"];
const SAXPY: &str = "#include <stddef.h>
// y = a * x + y, à la BLAS
void saxpy(size_t n, float a, const float *restrict x, float *restrict y) {
    for (size_t i = 0; i < n; i++)
        y[i] += a * x[i];
}
";

fn compile(options: &[&str], source: impl AsRef<[u8]>) -> Outcome {
    fugato(&[&["compile", "-", "--target", "cortex-a55"], options].concat(), source)
}

/// The output and the remarks of a run that must succeed without a warning.
pub(super) fn compiled(core: &str, options: &[&str], source: &str) -> (String, Vec<Value>) {
    with_remarks(&[&["compile", "-", "--target", core], options].concat(), source)
}

fn run(core: &str, call: &str, options: &[&str], source: &str) -> Outcome {
    let language: &[&str] = if options.contains(&"-x") { &[] } else { &["-x", "c"] };
    fugato(&[&["run", "-", "--target", core, "--json", "--call", call], language, options].concat(), source)
}

fn report(outcome: Outcome) -> Value {
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// Gives the simulator's report, having checked it against the interpreter's.
pub(super) fn run_both_ways(core: &str, call: &str, options: &[&str], source: &str) -> Value {
    let simulated = report(run(core, call, options, source));
    let interpreted = report(run(core, call, &[options, &["--interpret"]].concat(), source));
    assert_eq!(
        [&simulated["result"], &simulated["buffers"]],
        [&interpreted["result"], &interpreted["buffers"]]
    );
    assert!(simulated["cycles"].is_u64() && interpreted["cycles"].is_null());
    simulated
}

#[test]
fn remarks_name_the_line_and_the_file_of_each_loop() {
    let folder = tempfile::tempdir().unwrap();
    let [main, header, output, remarks] = ["main.c", "blas.h", "out.s", "remarks.json"]
        .map(|name| folder.path().join(name).display().to_string());
    fs::write(&header, SAXPY).unwrap();
    fs::write(
        &main,
        "#include \"blas.h\"\nvoid cube(int n, int *x) {\n  while (n--)\n    x[n] *= x[n] * x[n];\n}\n",
    )
    .unwrap();
    for core in CORES {
        let outcome = fugato(&["compile", &main, "--target", core, "-o", &output, "--remarks", &remarks], "");
        assert_eq!((outcome.status, &*outcome.stdout), (0, ""), "{}", outcome.stderr);
        assert!(outcome.stderr.starts_with(&format!("{header}:4: saxpy")), "{}", outcome.stderr);
        let loops: Value = serde_json::from_str(&fs::read_to_string(&remarks).unwrap()).unwrap();
        let place = |remark: &Value| json!([remark["file"], remark["line"], remark["function"]]);
        let mut places = Vec::from_iter(loops["loops"].as_array().unwrap().iter().map(place));
        places.dedup();
        assert_eq!(places, [json!([header, 4, "saxpy"]), json!([main, 3, "cube"])]);

        let call = "saxpy(37L, 1.5f, f32[37], f32[37])";
        let from_assembly = report(fugato(&["run", &output, "--target", core, "--json", "--call", call], ""));
        assert_eq!(from_assembly, run_both_ways(core, call, &[], SAXPY));
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_code() {
    let options = ["--disable", "pipeline,schedule"];
    let clean = compile(&options, SAXPY);
    assert_eq!(clean.status, 0);
    let marked = format!("\u{feff}{SAXPY}");
    let variants: [Vec<u8>; 7] = [
        marked.clone().into(),
        SAXPY.replace('\n', "\r\n").into(),
        SAXPY.replace('\n', "\r").into(),
        SAXPY.trim_end().replace("    ", "\t").into(),
        SAXPY.chars().map(|character| character as u8).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for variant in variants {
        assert_eq!(compile(&options, variant), clean);
    }
}

#[test]
fn floats_are_strict_unless_a_flag_allows_more() {
    let c = "float f(float a, float b, float c) { return a * b + c; }";
    let llvm = "define float @f(float %a, float %b, float %c) {\n%p = fmul float %a, %b\n%s = fadd float %p, %c\nret float %s\n}";
    for (language, source) in [("c", c), ("llvm", llvm)] {
        let fuses =
            |flags: &[&str]| compile(&[&["-x", language], flags].concat(), source).stdout.contains("fmadd");
        assert!(fuses(&["-ffp-contract=fast"]) && fuses(&["-ffast-math"]));
        assert!(
            !fuses(&[])
                && !fuses(&["-ffp-contract=off", "-ffast-math"])
                && !fuses(&["-ffast-math", "-fno-fast-math"])
        );
    }
    let forbidden = compile(&["-ffp-contract=fast"], format!("#pragma STDC FP_CONTRACT OFF\n{c}"));
    assert!(forbidden.stdout.contains("fmul"), "{forbidden:?}");
}

#[test]
fn the_preprocessor_gets_its_options_and_the_targets_macros() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scale.h"), "#define SCALE 1000\n").unwrap();
    let source = "#include <scale.h>\n#ifdef GONE\n#error\n#endif\nlong f(void) { return __STDC_VERSION__ * SCALE + DIGIT * 10 + __SIZEOF_LONG__; }";
    let options =
        ["-I", folder.path().to_str().unwrap(), "-DDIGIT=7", "-DGONE", "-UGONE", "-std=c99", "--interpret"];
    let results = CORES.map(|core| report(run(core, "f()", &options, source))["result"].clone());
    assert_eq!(results, [199_901_078, 199_901_074]);

    let with_system_headers =
        "#include <stdio.h>\n#include <math.h>\nint f(void) { return __GLIBC__ + isinf(-HUGE_VAL); }";
    let options = ["--cpp", "aarch64-linux-gnu-gcc -O2", "--interpret"];
    assert_eq!(report(run(CORES[0], "f()", &options, with_system_headers))["result"], 1);
}

#[test]
fn a_call_takes_its_types_from_the_source() {
    let source =
        "static unsigned char f(signed char a, long long b, float c, _Bool d, short *e, void *none) {
        e[1] = a * b + c;
        return d && !none ? 200 : 0;
    }";
    for core in CORES {
        let report = run_both_ways(core, "f(-3, 100, 7, 1, i16[2]<1, 0)", &[], source);
        assert_eq!([&report["result"], &report["buffers"]], [&json!(200), &json!([[0, -293]])]);
    }
    let mistakes = [
        ("f(1)", "`f` takes (i8, i64, f32, i1, ptr, ptr), but the call has 1 argument\n"),
        (
            "f(300, 1, 1, 1, i16[2], 0)",
            "this parameter is i8, which cannot hold this number\n --> --call:1:3",
        ),
        ("f(1, 1.5, 1, 1, i16[2], 0)", "this parameter is i64, which cannot hold this number"),
        ("f(1, i8[1], 1, 1, i16[2], 0)", "this parameter is i64, not a pointer"),
        ("f(1, 1, 1, 1, 8, 0)", "this parameter is ptr: give a buffer, or 0"),
        ("f(1, 1, 1, 1, i16[2], 0) -> f32", "`f` does not return that type"),
        ("g()", "has no function `g`; it has f"),
        ("f(1, 1, 1, 1, i16[1], 0)", "--> <stdin>:2:9"),
    ];
    for (call, message) in mistakes {
        let outcome = run(CORES[0], call, &["--interpret"], source);
        assert!(outcome.status == 1 && outcome.stderr.contains(message), "{call}: {}", outcome.stderr);
    }
}

#[test]
fn mlir_takes_descriptors_or_bare_pointers() {
    let source = "func.func @second(%m: memref<4xi32>) -> i32 {
        %one = arith.constant 1 : index
        %x = memref.load %m[%one] : memref<4xi32>
        return %x : i32
    }";
    for core in CORES {
        let bare = run_both_ways(core, "second(i32[4])", &["-x", "mlir", "--bare-pointers"], source);
        let described = run_both_ways(core, "second(m=i32[4], m, 0, 4, 1)", &["-x", "mlir"], source);
        assert_eq!([&bare["result"], &described["result"]], [&bare["buffers"][0][1]; 2]);
    }
}

#[test]
fn an_asm_statement_is_scheduled_with_its_loop() {
    let source = r#"void f(int n, unsigned *restrict x, const unsigned *restrict y) {
        for (int i = 0; i < n; i++) {
            unsigned word = x[i] * y[i];
            asm("rbit %w0, %w0\n\teor %w0, %w0, %[mask]" : "+r"(word) : [mask] "i"(1 << 4));
            x[i] = word;
        }
    }"#;
    assert!(compile(&[], source).stderr.contains("f: pipelined"));
    let plain = source.replace(source.lines().nth(3).unwrap(), "word = __builtin_bitreverse32(word) ^ 16;");
    let buffers =
        |source: &str| report(run(CORES[0], "f(21, u32[21], u32[21])", &[], source))["buffers"].clone();
    assert_eq!(buffers(source), buffers(&plain));
}

#[test]
fn a_promise_of_independence_allows_vectors_without_a_test() {
    let source = "void f(int n, int k, int *x) {\n#pragma GCC ivdep\nfor (int i = 0; i < n; i++) x[i] = x[i + k] * 3;\n}";
    let lines = |source: &str| compiled(CORES[0], &["--disable", "pipeline"], source).0.lines().count();
    assert!(compile(&[], source).stdout.contains(".4s"));
    assert!(lines(source) < lines(&source.replace("#pragma GCC ivdep", "")));
}

#[test]
fn passes_can_be_dumped_and_disabled() {
    let dumped = compile(&["--dump", "translate,ir-raise,allocate", "--disable", "pipeline"], SAXPY);
    let titles = Vec::from_iter(dumped.stderr.lines().filter(|line| line.starts_with("== ")));
    assert_eq!(titles, ["== translate", "== ir-raise", "== allocate"]);
    assert!(dumped.stderr.contains("saxpy: kept"));
    let cycles = |options| {
        run_both_ways(CORES[0], "saxpy(99, 2, f32[99], f32[99])", options, SAXPY)["cycles"].as_u64()
    };
    assert!(cycles(&[]) < cycles(&["--disable", "ir,pipeline"]));
    assert_eq!(compile(&["--disable", "translate"], SAXPY).status, 2);
}

#[test]
fn a_mistake_is_shown_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.s");
    let outcome = compile(&["-o", output.to_str().unwrap()], SAXPY.replace("x[i]", "x[j]"));
    let expected = "error: `j` is not declared\n --> <stdin>:5:23\n  |\n5 |         y[i] += a * x[j];\n  |                       ^\n";
    assert_eq!((outcome.status, &*outcome.stderr, output.exists()), (1, expected, false));
    let usages: [&[&str]; 5] = [
        &["compile", "in.s"],
        &["compile", "in.txt"],
        &["compile", "in.c", "-std=c++17"],
        &["compile", "in.c", "-funknown"],
        &["run", "in.s", "--interpret", "--call", "f()"],
    ];
    for arguments in usages {
        assert_eq!(fugato(&[arguments, &["--target", "cortex-a55"]].concat(), "").status, 2, "{arguments:?}");
    }
}

#[test]
fn tests_of_overlap_that_share_their_comparisons_are_selected() {
    let source = "void *get(int);
    void f(void) {
        double (*rows)[28] = get(0), *sum = get(1), *squares = get(2);
        for (int j = 0; j < 28; j++) { sum[j] = 0; for (int i = 0; i < 32; i++) sum[j] += rows[i][j]; }
        for (int j = 0; j < 28; j++) {
            squares[j] = 0;
            for (int i = 0; i < 32; i++) squares[j] += (rows[i][j] - sum[j]) * (rows[i][j] - sum[j]);
        }
        for (int i = 0; i < 32; i++)
            for (int j = 0; j < 28; j++) { rows[i][j] -= sum[j]; rows[i][j] /= squares[j]; }
    }";
    assert!(compiled("cortex-a55", &[], source).0.contains("fdiv"));
}
