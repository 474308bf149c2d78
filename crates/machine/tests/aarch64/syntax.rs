//! What is printed assembles and parses back, and immediates have the assembler's limits.

use std::collections::BTreeSet;

use fastrand::Rng;
use fugato_machine::{Instruction, Machine, Operand, OperandKind, Reg};

use super::{A55, Pick, assert_none, encodings, llvm, parse, sample};

/// The instruction with one register at a time changed to the last of its class, or to the zero register.
fn at_the_edges(machine: &Machine, instruction: &Instruction) -> Vec<Instruction> {
    let mut variants = Vec::new();
    for (at, spec) in machine.form(instruction.form).operands.iter().enumerate() {
        let OperandKind::Register(class) = spec.kind else { continue };
        let class = machine.registers.class(class);
        let last = Operand::Reg(Reg { file: class.file, index: class.members.ilog2() });
        let mut variant = instruction.clone();
        variant.operands[at] = if class.zero.is_some() { Operand::Zero } else { last };
        variants.extend(machine.is_valid(&variant).then_some(variant));
    }
    variants
}

#[test]
fn every_form_assembles_and_parses_back() {
    for core in ["cortex-a53", "cortex-a55"] {
        let (machine, mut random) = (Machine::builtin(core).unwrap(), Rng::with_seed(0));
        let (mut lines, mut mistakes) = (Vec::new(), Vec::new());
        for form in machine.form_ids() {
            let picks = [Pick::Least, Pick::Greatest, Pick::Any];
            let mut samples = picks.map(|pick| sample(&machine, form, pick, &mut random)).to_vec();
            samples.extend(at_the_edges(&machine, &samples[2]));
            samples.dedup();
            for instruction in samples {
                let line = machine.print(&instruction);
                if machine.parse(&line) != Ok(instruction) {
                    mistakes.push(format!("`{line}` does not parse as {}", machine.form(form).syntax));
                }
                lines.push(line);
            }
        }
        assert_none(&mistakes);
        assert_eq!(encodings(core, &lines).len(), lines.len());
    }
}

#[test]
fn other_spellings_keep_their_encodings() {
    let written: Vec<String> = include_str!("spellings.s").lines().skip(1).map(str::to_owned).collect();
    let printed: Vec<String> = written.iter().map(|line| A55.print(&parse(line))).collect();
    let pairs = encodings("cortex-a55", &written).into_iter().zip(encodings("cortex-a55", &printed));
    for ((before, after), (written, printed)) in pairs.zip(written.iter().zip(&printed)) {
        assert_eq!(before, after, "`{written}` became `{printed}`");
    }
}

/// Runs of ones with every period, halfwords among zeros and ones, and near misses of both.
fn awkward_numbers() -> BTreeSet<i64> {
    let mut random = Rng::with_seed(0);
    let mut numbers = BTreeSet::from([0, -1, 4095, 4096, 4097, -4096, 0xfff000, 0x1000000]);
    for _ in 0..300 {
        let period = 2 << random.u32(..6);
        let run = (1u64 << random.u32(1..period)) - 1;
        let pattern = (0..64 / period).fold(0, |all, copy| all | run << (copy * period));
        let halfword = u64::from(random.u16(..)) << (16 * random.u32(..4));
        for number in [pattern.rotate_left(random.u32(..64)), halfword, !halfword] {
            numbers
                .extend([number, number ^ 1 << random.u32(..64), number & 0xffff_ffff].map(u64::cast_signed));
        }
    }
    numbers
}

#[test]
fn immediates_are_those_that_the_assembler_takes() {
    let mut lines = Vec::new();
    for number in awkward_numbers() {
        let narrow = ["and w0, w1,", "mov w0,"].into_iter().filter(|_| u32::try_from(number).is_ok());
        let starts = ["and x0, x1,", "mov x0,", "add x0, x1,", "movi v0.2d,"].into_iter().chain(narrow);
        lines.extend(starts.map(|start| format!("{start} #{number}")));
    }
    lines.extend((1..=300).map(|eighths| format!("fmov s0, #{:?}", f64::from(eighths) / 8.0)));
    lines.extend((1..=34).map(|size| format!("ubfx w0, w1, #7, #{size}")));

    let (_, complaints) = llvm("llvm-mc-22", "cortex-a55", &[], &lines);
    let refused: BTreeSet<&str> = complaints.lines().collect();
    let disagrees = |line: &String| A55.parse(line).is_ok() == refused.contains(line.as_str());
    assert_none(&lines.into_iter().filter(disagrees).collect::<Vec<_>>());
}

#[test]
fn only_a_written_register_must_be_distinct() {
    for (line, is_valid) in [
        ("stp q0, q0, [x0], #32", true),
        ("stp x1, x1, [x0], #16", true),
        ("ldp x0, x1, [x0]", true),
        ("stp x0, x1, [x0], #16", false),
        ("ldp x1, x1, [x0]", false),
        ("ldp xzr, xzr, [x0]", false),
        ("ldr w0, [x0], #4", false),
    ] {
        assert_eq!(A55.is_valid(&parse(line)), is_valid, "{line}");
    }
}
