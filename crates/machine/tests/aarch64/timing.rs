//! The Cortex-A55's timings are those of `llvm-mca`.
//!
//! Its tables give each form's micro-operations, latency and units. Short sequences show the rest:
//! bypasses, the latency of each result, groups, and the order of write-backs.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use fugato_machine::{Instruction, Position, Reg};
use fugato_sim::Clock;
use serde_json::Value;

use super::{A55, Pick, assert_none, llvm, parse, sample};

const UNITS: [(&str, &str); 9] = [
    ("ALU", "alu"),
    ("B", "branch"),
    ("Div", "divider"),
    ("FPALU", "float_alu"),
    ("FPDIV", "float_divider"),
    ("FPMAC", "float_multiplier"),
    ("Ld", "load"),
    ("MAC", "multiplier"),
    ("St", "store"),
];

/// Every form with its least and its greatest immediates. LLVM has no timing for atomics.
fn samples() -> Vec<Instruction> {
    let mut random = Rng::with_seed(0);
    let both = |form| [Pick::Least, Pick::Greatest].map(|pick| sample(&A55, form, pick, &mut random));
    let mut samples: Vec<_> = A55.form_ids().flat_map(both).collect();
    samples.retain(|instruction| A55.timing(instruction).name != "atomic");
    samples.dedup_by_key(|instruction| (instruction.form, &A55.timing(instruction).name));
    samples
}

fn mca(options: &[&str], lines: &[String]) -> String {
    let (report, complaints) = llvm("llvm-mca-22", "cortex-a55", options, lines);
    assert!(complaints.is_empty(), "{complaints}");
    report
}

/// The latency, and the cycles for which each resource is held.
type Cost<'a> = (i32, BTreeMap<&'a str, u32>);

fn described_cost(instruction: &Instruction) -> Cost<'static> {
    let mut held = BTreeMap::new();
    let tables = A55.reservations(instruction);
    for usage in &tables[0] {
        *held.entry(A55.resources[usage.resource].name.as_str()).or_default() += usage.amount;
    }
    // The slot that a lone instruction keeps from the next is no micro-operation.
    let timing = A55.timing(instruction);
    *held.get_mut("issue").unwrap() -= u32::from(timing.name == "load_pair_w_step");
    (timing.completion_stage(), held)
}

fn listed_cost(row: &str) -> Cost<'static> {
    let mut columns = row.split_whitespace();
    let mut held = BTreeMap::from([("issue", columns.next().unwrap().parse().unwrap())]);
    let latency = columns.next().unwrap().parse().unwrap();
    for unit in
        columns.flat_map(|column| column.split(',')).filter_map(|unit| unit.strip_prefix("CortexA55Unit"))
    {
        let (unit, cycles) = unit.trim_end_matches(']').split_once('[').unwrap_or((unit, "1"));
        held.insert(UNITS.iter().find(|known| known.0 == unit).unwrap().1, cycles.parse().unwrap());
    }
    (latency, held)
}

#[test]
fn every_form_costs_what_the_tables_say() {
    let samples = samples();
    let lines: Vec<String> = samples.iter().map(|instruction| A55.print(instruction)).collect();
    let report = mca(&["-instruction-tables=full", "-resource-pressure=false"], &lines);
    let rows = report.lines().skip_while(|line| !line.ends_with("Instructions:")).skip(1);
    let listed: Vec<Cost> = rows.take_while(|row| !row.is_empty()).map(listed_cost).collect();
    assert_eq!(listed.len(), samples.len());

    let mut mistakes = Vec::new();
    for ((instruction, line), listed) in samples.iter().zip(&lines).zip(listed) {
        let described = described_cost(instruction);
        if described != listed {
            mistakes.push(format!("{line}: described {described:?}, listed {listed:?}"));
        }
    }
    assert_none(&mistakes);
}

/// An instruction that writes the unit, and one that reads it.
fn neighbours(unit: Reg) -> [String; 2] {
    let name = A55.registers.unit_name(unit);
    match A55.registers.file(unit.file).name.as_str() {
        "x" => [format!("add {name}, x27, #1"), format!("add x27, {name}, #1")],
        "v" => [format!("abs {name}.8b, v27.8b"), format!("fmla v27.2s, {name}.2s, v26.2s")],
        _ => ["cmp x27, #1".into(), "cset x27, eq".into()],
    }
}

fn probes(instruction: &Instruction) -> Vec<Vec<String>> {
    let line = A55.print(instruction);
    // These two neither wait for earlier write-backs nor delay later ones.
    let (free, other) = ("fmadd s27, s26, s26, s26".to_owned(), "fmadd s28, s26, s26, s26".to_owned());
    let mut probes = vec![
        vec![free.clone(), line.clone(), other.clone()],
        vec![line.clone(), free, other],
        vec!["udiv x27, x26, x26".into(), line.clone()],
        vec![line.clone(), "nop".into()],
    ];
    for (unit, _) in A55.reads(instruction) {
        let [writer, _] = neighbours(unit);
        probes.push(vec![writer, line.clone()]);
        if A55.registers.file(unit.file).name == "x" && unit.index < 31 {
            probes.push(vec![format!("ldr x{}, [x27]", unit.index), line.clone()]);
        }
    }
    for (unit, _) in A55.writes(instruction) {
        let [_, reader] = neighbours(unit);
        probes.push(vec![line.clone(), reader]);
    }
    probes
}

/// One sample for each mnemonic, timing and list of operands. `llvm-mca` does not model calls.
fn representatives() -> Vec<Instruction> {
    let mut seen = BTreeSet::new();
    let is_new = |instruction: &Instruction| {
        let form = A55.form(instruction.form);
        let mnemonic = form.syntax.split([' ', '.']).next().unwrap();
        let operands: Vec<_> = form.operands.iter().map(|spec| &spec.name).collect();
        let is_modelled = !form.meaning.fence && !["bl", "blr", "ret"].contains(&mnemonic);
        is_modelled && seen.insert((mnemonic, &A55.timing(instruction).name, operands))
    };
    samples().into_iter().filter(is_new).collect()
}

#[test]
fn each_form_issues_alike_beside_others() {
    assert_issue_alike(&representatives().iter().flat_map(probes).collect::<Vec<_>>());
}

/// `llvm-mca` lets a stepping pair use a base in the cycle in which it is stepped. We count one cycle.
fn uses_a_base_at_once(pair: &[&Instruction]) -> bool {
    let is_stepped = |unit| {
        A55.writes(pair[0])
            .any(|(written, write)| written == unit && A55.timing(pair[0]).write_stage(&write.port) == 0)
    };
    A55.timing(pair[1]).position == Position::Last && A55.reads(pair[1]).any(|(unit, _)| is_stepped(unit))
}

#[test]
fn random_sequences_issue_alike() {
    // `llvm-mca` may wait for a quotient that was overwritten unread, which only dead code does.
    let is_kept = |instruction: &Instruction| !described_cost(instruction).1.contains_key("float_divider");
    let mut by_timing: BTreeMap<&str, Vec<Instruction>> = BTreeMap::new();
    for instruction in representatives().into_iter().filter(is_kept) {
        by_timing.entry(&A55.timing(&instruction).name).or_default().push(instruction);
    }
    let (kinds, mut random) = (Vec::from_iter(by_timing.values()), Rng::with_seed(0));
    let mut draw = || {
        let kind = *random.choice(&kinds).unwrap();
        random.choice(kind).unwrap()
    };
    let sequences = (0..3000).map(|_| [(); 5].map(|()| draw()));
    let kept = sequences.filter(|sequence| !sequence.windows(2).any(uses_a_base_at_once));
    let print = |sequence: [&Instruction; 5]| sequence.map(|instruction| A55.print(instruction)).to_vec();
    assert_issue_alike(&kept.map(print).collect::<Vec<_>>());
}

fn assert_issue_alike(probes: &[Vec<String>]) {
    let region = |probe: &Vec<String>| format!("# LLVM-MCA-BEGIN\n{}\n# LLVM-MCA-END", probe.join("\n"));
    let options = ["-iterations=1", "-all-views=false", "-timeline", "-timeline-max-cycles=0", "-json"];
    let report = mca(&options, &probes.iter().map(region).collect::<Vec<_>>());
    let report: Value = serde_json::from_str(&report).unwrap();

    let (fresh, mut mistakes) = (Clock::new(&A55), Vec::new());
    for (number, probe) in probes.iter().enumerate() {
        let timeline = report["CodeRegions"][number]["TimelineView"]["TimelineInfo"].as_array().unwrap();
        let theirs: Vec<u64> = timeline.iter().map(|entry| entry["CycleIssued"].as_u64().unwrap()).collect();
        let mut clock = fresh.clone();
        let ours: Vec<u64> = probe.iter().map(|line| clock.issue(&[parse(line)])).collect();
        if ours != theirs {
            mistakes.push(format!("{}: described {ours:?}, llvm-mca {theirs:?}", probe.join("; ")));
        }
    }
    assert_none(&mistakes);
}
