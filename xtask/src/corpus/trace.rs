//! The instructions that a program runs under QEMU.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::build::emulator;
use crate::process::{command, stdout_of};

const INSTRUCTION_BYTES: u64 = 4;

/// A linked program, disassembled.
pub struct Program {
    path: PathBuf,
    /// Each reads by itself: every address in it has become the label `top`.
    pub instructions: Vec<String>,
    /// For each instruction, its function's place in `functions`.
    pub owners: Vec<usize>,
    pub functions: Vec<String>,
    first_address: u64,
}

impl Program {
    pub fn read(path: &Path) -> Result<Self> {
        let options = ["--disassemble", "--disassemble-zeroes", "--section=.text", "--no-show-raw-insn"];
        let text = String::from_utf8(stdout_of(command("llvm-objdump-22").args(options).arg(path))?)?;
        let (mut instructions, mut owners, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        let mut first_address = None;
        for line in text.lines() {
            if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
                functions.push(name.to_owned());
            } else if let Some((address, instruction)) = line.split_once(':')
                && let Some(address) = hexadecimal(address.trim())
            {
                let place = (address - *first_address.get_or_insert(address)) / INSTRUCTION_BYTES;
                instructions.resize(place as usize + 1, without_addresses(instruction));
                owners.resize(instructions.len(), functions.len() - 1);
            }
        }
        let first_address = first_address.context("the program has no code")?;
        Ok(Self { path: path.to_owned(), instructions, owners, functions, first_address })
    }

    /// Runs it, and gives `visit` each run of consecutive instructions, as places in `instructions`.
    pub fn trace(&self, amount: u32, mut visit: impl FnMut(Range<usize>)) -> Result<()> {
        let mut emulator = emulator();
        emulator.args(["-d", "in_asm,exec,nochain", "-D", "/dev/stderr"]).arg(&self.path);
        let mut child =
            emulator.arg(amount.to_string()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let log = BufReader::with_capacity(1 << 16, child.stderr.take().expect("it was piped"));
        // QEMU lists a block's instructions once, just before it first runs the block.
        let mut lengths: HashMap<u64, usize> = HashMap::new();
        let mut listed = 0;
        for line in log.lines() {
            let line = line?;
            if line.starts_with("0x") {
                listed += 1;
            } else if line.starts_with("Trace") {
                let address = line.split('/').nth(1).and_then(hexadecimal);
                let address = address.with_context(|| format!("QEMU's log has an unknown line: {line}"))?;
                if listed > 0 {
                    lengths.insert(address, std::mem::take(&mut listed));
                }
                let first = (address.wrapping_sub(self.first_address) / INSTRUCTION_BYTES) as usize;
                if first < self.instructions.len() {
                    visit(first..first + lengths.get(&address).context("QEMU did not list a block")?);
                }
            }
        }
        ensure!(child.wait()?.success(), "{} failed under QEMU", self.path.display());
        Ok(())
    }
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// From `b.ne 0x400 <f+0x10> // comment` to `b.ne top`.
fn without_addresses(instruction: &str) -> String {
    let code = instruction.split("//").next().unwrap_or_default().trim();
    let before_address = code.split_once(" <").and_then(|(start, _)| start.rsplit_once("0x"));
    before_address.map_or_else(|| code.to_owned(), |(start, _)| format!("{start}top"))
}

/// The functions that these objects define, or only the exported ones.
pub fn functions_of(objects: &[PathBuf], only_exported: bool) -> Result<Vec<String>> {
    let text = String::from_utf8(stdout_of(command("llvm-nm-22").arg("--defined-only").args(objects))?)?;
    let name = |line: &str| {
        let local = || line.split_once(" t ").filter(|_| !only_exported);
        line.split_once(" T ").or_else(local).map(|(_, name)| name.to_owned())
    };
    Ok(text.lines().filter_map(name).collect())
}
