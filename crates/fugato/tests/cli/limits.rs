//! Input beyond the limits of docs/limits.md is refused, within 1 GB of address space.

use std::fs;
use std::process::Command;

use crate::Outcome;

/// Runs a command whose input is in the file `name`.
fn capped(command: &str, name: &str, input: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), input).unwrap();
    let script = format!("ulimit -v 1000000; exec \"$0\" {command} {name}");
    Outcome::of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_fugato")]).current_dir(&folder))
}

#[test]
fn ordinary_input_compiles_under_the_cap_on_many_threads() {
    let source = fs::read_to_string("../../bench/kernels/sgemm.c").unwrap();
    for command in ["compile --target cortex-a55 -j 16", "compile --target st231", "superloop"] {
        let Outcome { status, stderr: messages, .. } = capped(command, "sgemm.c", &source);
        assert_eq!(status, 0, "{command}: {messages}");
    }
}

#[test]
fn what_is_too_large_too_deep_or_too_long_is_refused() {
    let doubling =
        String::from_iter((0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)));
    let (compile, optimize) = ("compile --target cortex-a55", "optimize --target cortex-a55");
    let cases = [
        (optimize, "huge.s", "nop\n".repeat(9 << 20), "larger than 32 MiB"),
        (optimize, "repeated.s", ".rept 100000\n.rept 100000\nnop\n.endr\n.endr\n".to_owned(), "statements"),
        (optimize, "recursive.s", ".macro m\nm\n.endm\nm\n".to_owned(), "100"),
        (compile, "deep.c", format!("int x = {}1{};", "(".repeat(9999), ")".repeat(9999)), "256"),
        (compile, "doubling.c", format!("#define M0 int x;\n{doubling}M40\n"), "preprocess"),
        (compile, "table.c", "char table[1u << 31] = { [(1u << 31) - 1] = 1 };".to_owned(), "table.c:1"),
        (
            compile,
            "deep.ll",
            format!("@x = global {}i8{} undef", "[1 x ".repeat(9999), "]".repeat(9999)),
            "256",
        ),
        (compile, "deep.mlir", "module {".repeat(9999) + &"}".repeat(9999), "256"),
        (
            "run --target cortex-a55 --call 'f()' --max-steps 9999",
            "endless.s",
            "f: b f\n".to_owned(),
            "--max-steps",
        ),
        ("run --target cortex-a55 --call 'f(u8[9999999999])'", "f.s", "f: ret\n".to_owned(), "268435456"),
    ];
    for (command, name, input, reason) in cases {
        let Outcome { status, stderr: messages, .. } = capped(command, name, &input);
        assert!(status == 1 && messages.contains(reason), "{name}: {status} {messages}");
    }
}
