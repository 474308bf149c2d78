//! The kernels and the traps under QEMU, with the referee's harness. Cores and compilers take turns.

use std::path::Path;
use std::process::Command;

use crate::output_of;

fn verify(options: &[&str]) {
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench");
    let mut python = Command::new("python3");
    python.args(["verify.py", "--fugato", env!("CARGO_BIN_EXE_fugato"), "--sample", "kernels", "traps"]);
    output_of(python.args(options).current_dir(bench));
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
