//! `fugato cc`, with real compilers: its objects, its side files, and when it steps aside.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, output_of};

const CLANG: &str =
    "clang-22 --target=aarch64-linux-gnu -mcpu=cortex-a55 -O2 -fno-vectorize -fno-unroll-loops";
const GCC: &str = "aarch64-linux-gnu-gcc -mcpu=cortex-a55 -O2";
const HEXAGON: &str = "clang-22 --target=hexagon-unknown-linux-musl -mv67 -O2";

const SCALE: &str = "
void scale(long n, float a, const float *x, float *y) {
    static int calls;
    calls++;
    for (long i = 0; i < n; i++) y[i] = a * x[i] + 1;
}
int twice(int intact) { return 2 * intact; }
";

/// A folder to build in, which holds `k.c`.
struct Build(TempDir);

impl Build {
    fn new(source: &str) -> Self {
        let build = Self(tempfile::tempdir().unwrap());
        build.write("k.c", source);
        build
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Reads a file and removes it, so that it cannot pass for the result of a later command.
    fn take(&self, name: &str) -> Vec<u8> {
        let bytes = fs::read(self.0.path().join(name)).unwrap();
        fs::remove_file(self.0.path().join(name)).unwrap();
        bytes
    }

    fn run(&self, line: &str) -> Outcome {
        let mut words = line.split_whitespace();
        let program =
            words.next().map(|word| if word == "fugato" { env!("CARGO_BIN_EXE_fugato") } else { word });
        Outcome::of(
            Command::new(program.unwrap()).args(words).current_dir(&self.0).env("TMPDIR", self.0.path()),
        )
    }

    /// The output of a command that must succeed and say nothing.
    fn quietly(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{line}");
        outcome.stdout
    }

    /// Makes `k.o` through fugato, which must pipeline a loop.
    fn pipeline(&self, compiler: &str) {
        self.quietly(&format!("fugato cc --remarks -- {compiler} -c k.c"));
        let remarks = String::from_utf8(self.take("k.o.json")).unwrap();
        assert!(remarks.contains("\"proven\": true"), "{compiler}: {remarks}");
    }

    /// What fugato says about a call whose `k.o` must be the compiler's own.
    fn passes_through(&self, call: &str) -> String {
        let outcome = self.run(&format!("fugato cc -- {call}"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        let ours = self.take("k.o");
        assert_eq!(self.run(call).status, 0);
        assert!(ours == self.take("k.o"), "{call}");
        outcome.stderr
    }
}

#[test]
fn a_program_computes_the_same_with_either_compiler() {
    let build = Build::new(SCALE);
    build.write(
        "main.c",
        "void scale(long, float, const float *, float *);
        int main(void) {
            for (int n = 0; n < 70; n++) {
                float x[70], y[70];
                for (int i = 0; i < 70; i++) x[i] = i, y[i] = -1;
                scale(n, 3, x, y);
                for (int i = 0; i < 70; i++) if (y[i] != (i < n ? 3 * i + 1 : -1)) return 1;
            }
            return 42;
        }",
    );
    for compiler in [CLANG, GCC] {
        build.pipeline(compiler);
        let symbols = build.quietly("llvm-nm-22 -S -t d k.o");
        let scale = symbols.lines().find(|line| line.ends_with(" scale")).unwrap();
        assert!(scale.split(' ').nth(1).unwrap().parse::<u32>().unwrap() > 160, "no fast path: {scale}");
        build.quietly(&format!("fugato cc -- {GCC} -static main.c k.o -o main"));
        assert_eq!(build.run("qemu-aarch64 main").status, 42);
    }
}

#[test]
fn a_call_with_several_files_or_a_link_is_taken_apart() {
    let build = Build::new(SCALE);
    build.write(
        "main.c",
        "double cbrt(double); int twice(int); int main(int n) { return twice(cbrt(8 * n)); }",
    );
    build.write("bad.c", "int f(void) { return missing; }");
    for compiler in [CLANG, GCC] {
        let outcome = build.run(&format!("fugato cc -v -- {compiler} -w -static k.c main.c -lm -o main"));
        assert!(
            outcome.stderr.contains("scale: pipelined") && !outcome.stderr.contains("warning"),
            "{outcome:?}"
        );
        assert_eq!(build.run("qemu-aarch64 main").status, 4);
        build.take("main");

        build.quietly(&format!("fugato cc --remarks -- {compiler} -w -c k.c main.c"));
        assert!(["k.o", "main.o", "k.o.json"].iter().all(|name| !build.take(name).is_empty()));
        for rest in ["bad.c k.c", "-c bad.c k.c", "-c k.c main.c -o both.o"] {
            let call = format!("{compiler} {rest}");
            let (ours, own) = (build.run(&format!("fugato cc -- {call}")), build.run(&call));
            assert!(ours.status == own.status && ours.stderr.ends_with(&own.stderr), "{call}: {ours:?}");
        }
        assert!(!build.0.path().join("a.out").exists());
    }
}

#[test]
fn calls_within_the_file_follow_the_abi_only_where_the_compiler_is_sure_to() {
    let local = SCALE.replace("void scale", "__attribute__((noinline)) static void scale");
    let source = format!(
        "{local} void f(long n, float a, float *p, float *q) {{ scale(n, a, p, q); scale(n, a, q, p); }}"
    );
    let build = Build::new(&source);
    let lacks_scratch = |compiler: &str| {
        let outcome = build.run(&format!("fugato cc -v --dump borrow -- {compiler} -c k.c"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        !outcome.stderr.contains(": pipelined") || outcome.stderr.contains(" at 0\n")
    };
    assert!(!lacks_scratch(CLANG) && !lacks_scratch(&format!("{GCC} -fno-ipa-ra")));
    assert!(lacks_scratch(GCC));
    build.write("k.c", &format!("{source} void g(void) {{ __asm__(\"nop\"); }}"));
    assert!(lacks_scratch(&format!("{GCC} -fno-ipa-ra")));
    for attribute in ["__attribute__((preserve_all))", "[[clang::preserve_most]]"] {
        build.write("k.c", &format!("{attribute} {SCALE}"));
        assert!(build.passes_through(&format!("{CLANG} -c k.c")).contains("calling convention"));
    }
}

#[test]
fn a_moved_instruction_keeps_its_line_and_a_fast_path_has_that_of_its_loop() {
    let build = Build::new(
        "void mix(float *restrict a, const float *b, long n) {
            a[0] = b[0] / b[1];
            a[1] = b[2] - b[3];
            for (long i = 2; i < n; i++)
                a[i] = b[i] * b[i];
        }",
    );
    let lines = || -> Vec<(String, u32)> {
        let (mut line, mut lines) = (0, Vec::new());
        for text in build.quietly("llvm-objdump-22 -dl --no-show-raw-insn --no-leading-addr k.o").lines() {
            match text.split_once("k.c:") {
                Some((_, number)) => line = number.split(' ').next().unwrap().parse().unwrap(),
                None => lines.extend(text.split('\t').nth(1).map(|mnemonic| (mnemonic.to_owned(), line))),
            }
        }
        lines.retain(|(mnemonic, _)| ["fdiv", "fsub", "fmul"].contains(&mnemonic.as_str()));
        lines
    };
    for (compiler, unscheduled) in [(CLANG, "-mllvm -enable-misched=0"), (GCC, "-fno-schedule-insns2")] {
        build.pipeline(&format!("{compiler} {unscheduled} -g"));
        let mut found = lines();
        found.sort();
        found.dedup();
        let found = Vec::from_iter(found.iter().map(|(mnemonic, line)| (mnemonic.as_str(), *line)));
        assert_eq!(found, [("fdiv", 2), ("fmul", 4), ("fmul", 5), ("fsub", 3)], "{compiler}");
    }
}

#[test]
fn the_remainder_of_a_vector_loop_is_pipelined_only_with_more_effort() {
    let build = Build::new(SCALE);
    let statuses = |options: &str| {
        let said = build.run(&format!("fugato cc -v {options} -- {CLANG} -fvectorize -c k.c")).stderr;
        (said.matches(": pipelined").count(), said.matches("the remainder of a vector loop").count())
    };
    assert_eq!([statuses(""), statuses("--effort normal")], [(1, 1), (2, 0)]);
}

#[test]
fn the_core_comes_from_the_flags_or_from_target() {
    let build = Build::new(SCALE);
    build.pipeline(&format!("{HEXAGON} -fno-unroll-loops -mllvm -enable-pipeliner=false"));
    build.write("flags", "'-mtune=cortex-a53'\r\n-DUNUSED=\"a b\"\r\n");
    build.pipeline("aarch64-linux-gnu-gcc -O2 -mcpu=cortex-a72+crc @flags");
    let outcome = build.run("fugato cc -v --target cortex-a53 -- aarch64-linux-gnu-gcc -O2 -c k.c");
    assert!(outcome.stderr.contains("scale: pipelined"), "{}", outcome.stderr);
    assert_eq!(build.run(&format!("fugato cc --target cortex-a5 -- {GCC} -c k.c")).status, 2);
}

#[test]
fn dependency_files_and_warnings_are_the_compilers() {
    let build = Build::new("#include \"k.h\"\nint f(void) { int unused; return N; }\n");
    build.write("k.h", "#define N 3\n");
    let cases = [
        ("-MMD -MP -oa$.b.o", "a$.b.d"),
        ("-MD", "k.d"),
        ("-MD -MT goal -MF deps -o out.o", "deps"),
        ("-Wp,-MMD,deps -Wa,--noexecstack -o out.o", "deps"),
    ];
    for compiler in [CLANG, GCC] {
        for (flags, file) in cases {
            let call = format!("{compiler} -Wall {flags} -c k.c");
            let own = (build.run(&call), String::from_utf8(build.take(file)));
            assert!(own.0.stderr.contains("unused"));
            let ours =
                (build.run(&format!("fugato cc --remarks -- {call}")), String::from_utf8(build.take(file)));
            assert_eq!(ours, own, "{call}");
        }
        build.take("out.o.json");
    }
}

#[test]
fn errors_and_other_calls_are_the_compilers() {
    let build = Build::new("int f(void) { return missing; }\n");
    build.write("bad.c", "#include \"gone.h\"\n");
    for compiler in [CLANG, GCC] {
        for rest in ["-c k.c", "-c bad.c", "-c gone.c", "-c k.c -o", "-E k.c", "--version"] {
            let call = format!("{compiler} {rest}");
            assert_eq!(build.run(&format!("fugato cc -- {call}")), build.run(&call), "{call}");
        }
    }
    assert!(!build.0.path().join("k.o").exists());
    let outcome = build.run("fugato cc -- ./no-compiler -c k.c");
    assert_eq!((outcome.status, outcome.stderr.contains("cannot run `./no-compiler`")), (1, true));
}

#[test]
fn the_compiler_gets_its_standard_as_it_was_written() {
    assert_eq!(Build::new("").quietly("fugato -j 1 cc -- echo -std=c11"), "-std=c11\n");
}

#[test]
fn a_response_file_that_is_a_pipe_is_left_for_the_compiler() {
    let build = Build::new(SCALE);
    let script = format!("echo -c k.c | \"$0\" cc -- {CLANG} @/dev/stdin");
    output_of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_fugato")]).current_dir(&build.0));
    assert!(!build.take("k.o").is_empty());
}

#[test]
fn an_unsupported_call_is_passed_through_and_noted_once() {
    let build = Build::new(SCALE);
    for (flags, reason) in [
        ("-flto", "`-flto`"),
        ("-mcpu=cortex-a72", "`cortex-a72` has no description"),
        ("--target=arm-linux-gnueabihf", "not that of cortex-a55"),
        ("-mbig-endian", "not that of cortex-a55"),
    ] {
        let call = format!("{CLANG} {flags} -c k.c");
        let said = build.passes_through(&call);
        // The last two have the same notice.
        assert_eq!(said.contains(reason), flags != "-mbig-endian", "{said}");
        assert_eq!(build.passes_through(&call), "");
    }
    assert_eq!(build.passes_through(&format!("{GCC} -O0 -c k.c")), "");
}

#[test]
fn after_a_failure_the_object_is_the_compilers_own() {
    // The assembler knows this mode, and fugato refuses it.
    let build = Build::new(&format!("#warning once\n__asm__(\".altmacro\");{SCALE}"));
    let said = build.passes_through(&format!("{GCC} -c k.c"));
    assert!(said.contains("fugato: warning: k.c is not optimized") && said.contains(".altmacro"), "{said}");
    assert_eq!(said.matches("[-Wcpp]").count(), 1, "{said}");

    build.write("k.c", SCALE);
    build.write("cc", &format!("#!/bin/sh\ncase \"$*\" in *assembler*) exit 1;; esac\nexec {GCC} \"$@\"\n"));
    fs::set_permissions(build.0.path().join("cc"), fs::Permissions::from_mode(0o755)).unwrap();
    assert!(build.passes_through("./cc -O2 -mcpu=cortex-a55 -c k.c").contains("the assembler failed"));
}

#[test]
fn memory_is_strict_where_the_source_may_reach_a_volatile_object() {
    let build = Build::new("");
    build.write(
        "device.h",
        "#include <stdlib.h>\n#include <stdio.h>\n#include <pthread.h>\n#include <stdatomic.h>
        typedef struct port port_t;
        typedef volatile int cell;
        struct __attribute__((aligned(8))) port { cell data; };
        extern port_t *uart __attribute__((weak));
        extern cell (*const banks)[4];
        static inline int poll(void) { return uart->data; }",
    );
    for (code, is_strict) in [
        ("size_t f(int *data) { puts(\"volatile\"); return abs(*data); }", false),
        ("int f(void) { return poll(); }", true),
        ("int f(void) { return banks[0][1]; }", true),
        ("int f(p) cell *p; { return *p; }", true),
        ("int f(atomic_int *p) { return *p; }", true),
        ("int f(int *p) { return __atomic_load_n(p, 0); }", true),
        ("void f(void) { __asm__(\"\" ::: \"memory\"); }", true),
    ] {
        build.write("k.c", &format!("#include \"device.h\"\n{code}\n"));
        let outcome = build.run(&format!("fugato cc -v -- {GCC} -c k.c"));
        assert_eq!((outcome.status, outcome.stderr.contains("strict memory")), (0, is_strict), "{code}");
    }
}

#[test]
fn reserved_registers_stay_unused() {
    let build = Build::new(SCALE);
    let registers = || -> Vec<String> {
        let code = build.quietly("llvm-objdump-22 -d --no-show-raw-insn --no-leading-addr k.o");
        let words = code.split(|character: char| !character.is_ascii_alphanumeric());
        words
            .filter(|word| word.starts_with(['x', 's']) && word[1..].parse::<u8>().is_ok())
            .map(str::to_owned)
            .collect()
    };
    build.quietly(&format!("{GCC} -c k.c"));
    let compilers = registers();
    build.pipeline(GCC);
    let ours =
        |file| registers().into_iter().find(|name| name.starts_with(file) && !compilers.contains(name));
    let (general, float) = (ours('x').unwrap(), ours('s').unwrap());

    build.write("k.c", &format!("register long held __asm__(\"{general}\");{SCALE}"));
    build.pipeline(&format!("{GCC} -w -ffixed-{float}"));
    assert!(!registers().contains(&general) && !registers().contains(&float));
}

#[test]
fn only_the_locals_of_rewritten_functions_lose_their_locations() {
    let build = Build::new(SCALE);
    for compiler in [CLANG, GCC] {
        for flags in ["-g", "-gdwarf-4 -ffunction-sections"] {
            build.pipeline(&format!("{compiler} {flags}"));
            let located = ["n", "a", "x", "y", "i", "calls", "intact"].into_iter().filter(|name| {
                let entry = build.quietly(&format!("llvm-dwarfdump-22 --name={name} k.o"));
                assert!(entry.contains("DW_AT_type"), "{entry}");
                entry.contains("DW_AT_location")
            });
            assert_eq!(Vec::from_iter(located), ["calls", "intact"], "{compiler} {flags}");
            build.quietly("llvm-dwarfdump-22 --verify --quiet k.o");
        }
    }
}
