//! The kernels and the traps under QEMU, with the referee's harness. Cores and compilers take turns.

use std::path::Path;
use std::process::Command;

fn verify(options: &[&str]) {
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench");
    let output = Command::new("python3")
        .args(["verify.py", "--fugato", env!("CARGO_BIN_EXE_fugato"), "--sample"])
        .args(["kernels", "traps"])
        .args(options)
        .current_dir(bench)
        .output()
        .expect("python3 is installed");
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

/// From clang and gcc: proven, and bit-exact.
#[test]
fn optimized_kernels_compute_what_their_compilers_meant() {
    verify(&[]);
}

/// From the C, and from clang's LLVM IR at two levels.
#[test]
fn compiled_kernels_compute_what_their_sources_say() {
    verify(&["--compile"]);
}
