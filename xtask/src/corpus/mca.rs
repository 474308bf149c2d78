//! Asks llvm-mca what pieces of AArch64 code take on the Cortex-A55.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::process::{command, stdout_of};

/// The cycles for one of `iterations` passes through each piece. A piece may name the label `top`.
pub fn cycles<S: AsRef<str>>(pieces: &[Vec<S>], iterations: u32, folder: &Path) -> Result<Vec<f64>> {
    if pieces.is_empty() {
        return Ok(Vec::new());
    }
    let mut text = "top:\n".to_owned();
    for piece in pieces {
        text += "# LLVM-MCA-BEGIN\n";
        piece.iter().try_for_each(|instruction| writeln!(text, "{}", as_jump(instruction.as_ref())))?;
        text += "# LLVM-MCA-END\n";
    }
    let input = folder.join("mca.s");
    fs::write(&input, text)?;
    let mut mca = command("llvm-mca-22");
    mca.args(["-mtriple=aarch64", "-mcpu=cortex-a55", &format!("-iterations={iterations}")]);
    mca.args([
        "--all-views=false",
        "--summary-view",
        "--instruction-info=false",
        "--resource-pressure=false",
    ]);
    let report = String::from_utf8(stdout_of(mca.arg(input))?)?;
    let totals = report.lines().filter_map(|line| line.strip_prefix("Total Cycles:")?.trim().parse().ok());
    let cycles = Vec::from_iter(totals.map(|total: f64| total / f64::from(iterations)));
    ensure!(cycles.len() == pieces.len(), "llvm-mca timed {} of {} pieces", cycles.len(), pieces.len());
    Ok(cycles)
}

/// llvm-mca charges a call 100 cycles.
fn as_jump(instruction: &str) -> String {
    match instruction.split_once(char::is_whitespace) {
        Some(("bl", target)) => format!("b {target}"),
        Some(("blr", target)) => format!("br {target}"),
        _ => instruction.to_owned(),
    }
}
