//! Installs what tests and benchmarks need. Nothing is installed that is already there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{cargo, command, execute, output_of, root, target_folder};

/// Each Debian package, with a shell command that succeeds when what we need of it is present.
const PACKAGES: &[(&str, &str)] = &[
    ("clang-22", "command -v clang-22 && command -v clang++-22"),
    ("lld-22", "command -v ld.lld-22"),
    ("llvm-22", "command -v llvm-mca-22 && command -v llvm-objdump-22"),
    ("llvm-22-dev", "test -f \"$(llvm-config-22 --includedir)/llvm/MC/MCInst.h\""),
    ("mlir-22-tools", "command -v mlir-opt-22 && command -v mlir-translate-22"),
    ("qemu-user", "command -v qemu-aarch64 && command -v qemu-hexagon"),
    ("gcc-aarch64-linux-gnu", "command -v aarch64-linux-gnu-gcc"),
    ("libc6-dev-arm64-cross", "echo '#include <stdio.h>' | aarch64-linux-gnu-gcc -E -"),
    ("libomp-22-dev", "echo '#include <omp.h>' | clang-22 -fopenmp -E -"),
    ("chromium", "command -v chromium"),
    ("cmake", "command -v cmake"),
    ("make", "command -v make"),
    ("npm", "command -v npm"),
    ("python3-venv", "python3 -c 'import ensurepip, venv'"),
    ("time", "env time --format=%M true"),
];

const WHERE_TO_FIND_THEM: &str = "Debian 12 has LLVM 22 in its security suite (bookworm-security): check \
    that apt's sources list it. For a release without it, add the LLVM project's own apt repository. \
    Then run this command again.";

fn missing_packages() -> Vec<&'static str> {
    let is_present = |probe| output_of(command("sh").args(["-c", probe])).is_some();
    PACKAGES.iter().filter(|(_, probe)| !is_present(probe)).map(|&(package, _)| package).collect()
}

fn apt_get() -> Command {
    let is_root = output_of(command("id").arg("-u")).is_some_and(|id| id.trim() == "0");
    let mut apt_get = command(if is_root { "env" } else { "sudo" });
    apt_get.args((!is_root).then_some("env")).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]);
    apt_get
}

fn is_on_offer(package: &str) -> bool {
    let policy = output_of(command("apt-cache").env("LC_ALL", "C").args(["policy", package]));
    policy.is_some_and(|text| text.contains("Candidate:") && !text.contains("Candidate: (none)"))
}

/// The cross compilers, LLVM's tools, QEMU, a browser, build systems, Python, npm and GNU time.
pub fn system_packages() -> Result<()> {
    let missing = missing_packages();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    ensure!(
        output_of(command("apt-get").arg("--version")).is_some(),
        "this system has no apt-get; install what these Debian packages provide: {names}"
    );
    // One dead source fails the update, though the others may have all that we need.
    if let Err(error) = execute(apt_get().arg("update")) {
        eprintln!("warning: {error:#}");
    }
    let absent: Vec<_> = missing.iter().copied().filter(|package| !is_on_offer(package)).collect();
    ensure!(absent.is_empty(), "apt does not offer {}. {WHERE_TO_FIND_THEM}", absent.join(", "));
    execute(apt_get().args(["install", "-y", "--no-install-recommends"]).args(&missing))
        .with_context(|| format!("cannot install {names}; install them as root and run this again"))?;

    let unusable = missing_packages();
    ensure!(unusable.is_empty(), "installed, but too old or not on PATH: {}", unusable.join(", "));
    Ok(())
}

/// rustfmt and clippy, which rustup's minimal profile leaves out.
pub fn rust_components() -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(cargo().args([subcommand, "--version"])).is_none() {
            execute(command("rustup").args(["component", "add", component]))?;
        }
    }
    Ok(())
}

/// The interpreter of a virtual environment that holds the pinned linters.
pub fn python_linters() -> Result<PathBuf> {
    let requirements = root().join("xtask/requirements.txt");
    let environment = target_folder().join("venv");
    let (python, stamp) = (environment.join("bin/python"), environment.join("installed.txt"));
    let contents = |path: &Path| fs::read(path).ok();
    if !python.exists() || contents(&stamp) != contents(&requirements) {
        execute(command("python3").args(["-m", "venv", "--clear"]).arg(&environment))?;
        execute(command(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&requirements))?;
        fs::copy(&requirements, &stamp).context("cannot record what was installed")?;
    }
    Ok(python)
}

/// The folder of the pinned linter and type checker for JavaScript.
pub fn script_linters() -> Result<PathBuf> {
    let (manifest, folder) = (root().join("xtask/package.json"), target_folder().join("node"));
    let (copy, programs) = (folder.join("package.json"), folder.join("node_modules/.bin"));
    if !programs.exists() || fs::read(&copy).ok() != fs::read(&manifest).ok() {
        fs::create_dir_all(&folder)
            .and_then(|()| fs::copy(&manifest, &copy))
            .context("cannot prepare for npm")?;
        execute(
            command("npm").args(["install", "--silent", "--no-audit", "--no-fund", "--prefix"]).arg(&folder),
        )?;
    }
    Ok(programs)
}
