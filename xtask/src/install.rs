//! `cargo xtask install-check`: installs the last commit as a stranger would, from git and from its packages.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{cargo, execute, root, stdout_of, target_folder};

const KERNEL: &str =
    "#include <stdint.h>\nvoid twice(int n, int32_t *x) { for (int i = 0; i < n; i++) x[i] *= 2; }\n";

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let install = |name: &str| {
        let mut install = cargo();
        install.current_dir(scratch).args(["install", "--debug", "--root", name, "--target-dir", "build"]);
        install.args(["--config", "profile.dev.opt-level=0"]);
        install
    };
    execute(install("from-git").args([
        "--locked",
        "--git",
        &format!("file://{}", root().display()),
        "fugato",
    ]))?;
    try_out(scratch, "from-git")?;

    let packages = "package --workspace --no-verify --exclude xtask --exclude fugato-fuzz".split(' ');
    execute(cargo().args(packages))?;
    let (mut from_packages, suffix) =
        (install("from-packages"), format!("-{}.crate", env!("CARGO_PKG_VERSION")));
    for entry in fs::read_dir(target_folder().join("package"))? {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().into_owned();
        let Some(name) = file.strip_suffix(&suffix) else { continue };
        execute(Command::new("tar").arg("-xf").arg(entry.path()).current_dir(scratch))?;
        let folder = scratch.join(file.trim_end_matches(".crate"));
        // The unpacked crates stand in for those of a registry.
        match name {
            "fugato" => from_packages.arg("--path").arg(folder),
            _ => from_packages.arg("--config").arg(format!("patch.crates-io.{name}.path={folder:?}")),
        };
    }
    execute(&mut from_packages)?;
    try_out(scratch, "from-packages")
}

/// It needs the descriptions and the headers that are built in.
fn try_out(scratch: &Path, name: &str) -> Result<()> {
    fs::write(scratch.join("twice.c"), KERNEL)?;
    let mut fugato = Command::new(scratch.join(name).join("bin/fugato"));
    let assembly =
        stdout_of(fugato.current_dir(scratch).args(["compile", "twice.c", "--target", "hexagon-v67"]))?;
    ensure!(String::from_utf8_lossy(&assembly).contains("pipelined"), "{name}: the loop was not pipelined");
    println!("{name}: it works");
    Ok(())
}
