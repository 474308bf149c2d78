//! The kernels and the traps, from clang and gcc, for every core: proven, and bit-exact under QEMU.

use std::path::Path;
use std::process::Command;

#[test]
fn optimized_kernels_compute_what_their_compilers_meant() {
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench");
    let output = Command::new("python3")
        .args(["verify.py", "--fugato", env!("CARGO_BIN_EXE_fugato"), "kernels", "traps"])
        .current_dir(bench)
        .output()
        .expect("python3 is installed");
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}
