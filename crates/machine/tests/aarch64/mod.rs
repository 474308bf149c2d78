//! The AArch64 descriptions against LLVM's assembler and `llvm-mca`, and against their own meanings.

mod code;
mod syntax;
mod timing;

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use fastrand::Rng;
use fugato_machine::{FormId, ImmediateType, Instruction, Machine, Operand, OperandKind, Reg};

use crate::assert_none;

static A55: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("cortex-a55").unwrap());

#[derive(Clone, Copy, PartialEq)]
enum Pick {
    Least,
    Greatest,
    Any,
}

/// A valid instruction of the form. No two of its operands share a register, and none is the zero register.
fn sample(machine: &Machine, form: FormId, pick: Pick, random: &mut Rng) -> Instruction {
    let specs = &machine.form(form).operands;
    for attempt in 0..1000 {
        let pick = if attempt < 20 { pick } else { Pick::Any };
        let operand = |(at, spec): (usize, &fugato_machine::OperandSpec)| match &spec.kind {
            OperandKind::Register(class) => {
                let class = machine.registers.class(*class);
                let spaced = Reg { file: class.file, index: 4 * at as u32 + 1 };
                let index = if class.contains(spaced) { spaced.index } else { class.members.ilog2() };
                Operand::Reg(Reg { file: class.file, index })
            }
            OperandKind::Immediate(kind) if kind.symbol => Operand::label("top"),
            OperandKind::Immediate(kind) => Operand::Imm(immediate(kind, pick, random)),
        };
        let instruction = Instruction { form, operands: specs.iter().enumerate().map(operand).collect() };
        if machine.is_valid(&instruction) {
            return instruction;
        }
    }
    panic!("no operands suit {}", machine.form(form).syntax)
}

fn immediate(kind: &ImmediateType, pick: Pick, random: &mut Rng) -> i64 {
    if let Some(&example) = random.choice(&kind.examples) {
        return example;
    }
    let ((least, greatest), step) = (kind.range.unwrap(), kind.step.unwrap_or(1));
    match pick {
        Pick::Least => least,
        Pick::Greatest => greatest,
        Pick::Any => random.i64(least..=greatest) / step * step,
    }
}

fn parse(line: &str) -> Instruction {
    A55.parse(line).unwrap_or_else(|_| panic!("`{line}` is not described"))
}

fn register(name: &str) -> Reg {
    A55.registers.find(name).unwrap().0
}

/// Runs an LLVM tool on the lines, which may branch to `top`. Gives what it prints and its complaints.
fn llvm(tool: &str, core: &str, options: &[&str], lines: &[String]) -> (String, String) {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, format!("top:\n{}\n", lines.join("\n"))).unwrap();
    let mut command = Command::new(tool);
    command.arg(if tool.contains("mca") { "-mtriple=aarch64" } else { "-triple=aarch64" });
    let output = command.arg(format!("-mcpu={core}")).args(options).arg(source.path()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), if output.status.success() { String::new() } else { text(output.stderr) })
}

/// The encoding of each line, all of which must assemble.
fn encodings(core: &str, lines: &[String]) -> Vec<String> {
    let (listing, complaints) = llvm("llvm-mc-22", core, &["-show-encoding"], lines);
    assert!(complaints.is_empty(), "{complaints}");
    listing.lines().filter_map(|line| Some(line.split_once("encoding: ")?.1.to_owned())).collect()
}
