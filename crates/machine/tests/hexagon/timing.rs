//! Every operand of every form stalls exactly where the referee, from LLVM's itineraries, says it does.
//!
//! A probe is two packets in a row: the form, and a writer or reader of one of its registers at each stage
//! that the core has. It stalls for one cycle or for none. The referee gives only a total, so probes of
//! each kind are run together, and a wrong total is traced by halving.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use fugato_machine::{Instruction, Reg};

use super::assembler::{assemble, run};
use super::samples::{self, Immediates};
use super::{HEXAGON, Packet, assert_none, parse_packet, print_packet};

const REFEREE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../bench/referee/hexagon_cycles.cpp");
const MOST_REPORTED: usize = 30;

/// By register file, with `X` for the register.
const WRITERS: &[(&str, &str)] = &[
    ("r", "X = #1"),
    ("r", "X = abs(r0)"),
    ("r", "X = sfadd(r0,r0)"),
    ("p", "r1:0,X = vminub(r1:0,r1:0)"),
    ("p", "r0,X = sfinvsqrta(r0)"),
    ("m", "X = r0"),
    ("v", "X = vnot(v0)"),
    ("q", "X = not(q0)"),
];
const READERS: &[(&str, &str)] = &[
    ("r", "r0 = mpyi(X,X)"),
    ("r", "r0 = abs(X)"),
    ("r", "memw(##0) = X"),
    ("p", "r0 = X"),
    ("m", "r0 = X"),
    ("loop", "r0 = X"),
    ("v", "v0 = vnot(X)"),
    ("v", "v0 = vdelta(X,X)"),
    ("q", "q0 = not(X)"),
];

#[test]
fn every_operand_is_timed_as_the_referee_times_it() {
    let probes = probes();
    let packets: Vec<Packet> = [parse_packet("nop")].into_iter().chain(probes.concat()).collect();
    let assembled = assemble(&packets);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text"), &assembled.text).unwrap();
    let referee = Referee::build(folder.path(), &assembled.offsets);

    let mut failures = Vec::new();
    for stall in [0, 1] {
        let chosen: Vec<usize> = (0..probes.len()).filter(|&at| our_stall(&probes[at]) == stall).collect();
        assert!(chosen.len() > 1000);
        let mut wrong = Vec::new();
        referee.find_wrong(&chosen, stall, &mut wrong);
        let show = |&at: &usize| probes[at].each_ref().map(|packet| print_packet(packet)).concat();
        failures.extend(wrong.iter().map(|at| format!("{} does not stall for {stall}", show(at))));
    }
    assert_none(&failures);
}

fn probes() -> Vec<[Packet; 2]> {
    let partners = |table: &'static [(&str, &str)], unit: Reg| {
        let file = &HEXAGON.registers.file(unit.file).name;
        let texts = table.iter().filter(move |(wanted, _)| wanted == file);
        texts.map(move |(_, text)| parse_packet(&text.replace('X', &HEXAGON.registers.unit_name(unit))))
    };
    let mut random = Rng::with_seed(3);
    let mut probes = Vec::new();
    // The disassembler hides the registers of a stack frame's instructions from the referee.
    for form in HEXAGON.form_ids().filter(|&form| !HEXAGON.form(form).syntax.contains("alloc")) {
        let packet = samples::packet(form, Immediates::Inside, &mut random);
        let subject = packet.last().unwrap();
        for (unit, _) in HEXAGON.reads(subject) {
            probes.extend(partners(WRITERS, unit).map(|writer| [writer, packet.clone()]));
        }
        for (unit, _) in HEXAGON.writes(subject) {
            probes.extend(partners(READERS, unit).map(|reader| [packet.clone(), reader]));
        }
    }
    probes
}

fn our_stall([first, second]: &[Packet; 2]) -> usize {
    let latency = |(writer, reader): (&Instruction, &Instruction)| {
        let (early, late) = (HEXAGON.timing(writer), HEXAGON.timing(reader));
        let waits = HEXAGON.writes(writer).flat_map(|(written, write)| {
            let reads = HEXAGON.reads(reader).filter(move |(read, _)| *read == written);
            reads.map(|(_, port)| HEXAGON.latency(early, &write.port, late, port))
        });
        waits.max()
    };
    let pairs = first.iter().flat_map(|writer| second.iter().map(move |reader| (writer, reader)));
    pairs.filter_map(latency).max().unwrap_or(1) as usize - 1
}

struct Referee<'a> {
    folder: &'a Path,
    /// Of a `nop`, and then of both packets of each probe.
    offsets: &'a [usize],
}

impl<'a> Referee<'a> {
    fn build(folder: &'a Path, offsets: &'a [usize]) -> Self {
        fs::copy(REFEREE, folder.join("referee.cpp")).unwrap();
        let flags = run(folder, "llvm-config-22", "--cxxflags --ldflags --libs").unwrap();
        run(folder, "clang++-22", &format!("referee.cpp {flags} -o referee")).unwrap();
        Self { folder, offsets }
    }

    fn find_wrong(&self, probes: &[usize], stall: usize, wrong: &mut Vec<usize>) {
        if wrong.len() >= MOST_REPORTED || self.stalls(probes) == stall * probes.len() {
            return;
        }
        if let [only] = probes {
            return wrong.push(*only);
        }
        let (left, right) = probes.split_at(probes.len() / 2);
        self.find_wrong(left, stall, wrong);
        self.find_wrong(right, stall, wrong);
    }

    fn stalls(&self, probes: &[usize]) -> usize {
        let after_nop = |at: &usize| format!("0 {} {}\n", self.offsets[2 * at + 1], self.offsets[2 * at + 2]);
        let trace = self.folder.join("trace");
        fs::write(&trace, probes.iter().map(after_nop).collect::<String>()).unwrap();
        let mut referee = Command::new(self.folder.join("referee"));
        referee.args(["hexagonv67", "text"]).current_dir(self.folder).stdin(File::open(trace).unwrap());
        let output = referee.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let cycles = String::from_utf8_lossy(&output.stdout).split(' ').next().unwrap().parse::<usize>();
        cycles.unwrap() - 3 * probes.len()
    }
}
