//! What we call a legal packet, the assembler accepts.

use std::collections::BTreeMap;

use fastrand::Rng;
use fugato_machine::{FormId, Instruction, Operand};

use super::assembler::{assemble, assemble_with};
use super::samples::{self, ALL_IMMEDIATES, Immediates};
use super::{HEXAGON, Packet, parse, parse_packet};

const RANDOM_PACKETS: usize = 20_000;
const CANDIDATES_PER_PACKET: usize = 10;

#[test]
fn random_legal_packets_assemble() {
    let mut random = Rng::with_seed(2);
    // Drawing the timing first makes the rare kinds of instruction meet often.
    let mut by_timing: BTreeMap<&str, Vec<FormId>> = BTreeMap::new();
    for form in HEXAGON.form_ids() {
        let sample = samples::instruction(form, Immediates::Inside, &mut random);
        by_timing.entry(&HEXAGON.timing(&sample).name).or_default().push(form);
    }
    let kinds: Vec<Vec<FormId>> = by_timing.into_values().collect();
    let mut packets: Vec<Packet> = (0..RANDOM_PACKETS).map(|_| random_packet(&kinds, &mut random)).collect();
    packets.retain(|packet| packet.iter().any(|member| !HEXAGON.form(member.form).suffix));
    assert!(packets.iter().filter(|packet| packet.len() >= 4).count() > RANDOM_PACKETS / 10);
    assemble(&packets);
    assemble_with(&packets, "");
}

fn random_packet(kinds: &[Vec<FormId>], random: &mut Rng) -> Packet {
    let mut packet = Packet::new();
    for _ in 0..CANDIDATES_PER_PACKET {
        let kind = random.choice(kinds).unwrap();
        let immediates = random.choice(ALL_IMMEDIATES).unwrap();
        let mut candidate = samples::instruction(*random.choice(kind).unwrap(), immediates, random);
        connect(&mut candidate, &packet, random);
        let at = random.usize(..=packet.len());
        packet.insert(at, candidate);
        if HEXAGON.is_legal_bundle(&packet).is_err() {
            packet.remove(at);
        }
    }
    packet
}

/// Points the forwarded operands at results of the packet.
fn connect(consumer: &mut Instruction, packet: &[Instruction], random: &mut Rng) {
    for (spec, operand) in HEXAGON.form(consumer.form).operands.iter().zip(&mut consumer.operands) {
        let results =
            packet.iter().flat_map(|member| HEXAGON.writes(member)).map(|(unit, _)| Operand::Reg(unit));
        let fitting: Vec<Operand> = results.filter(|result| HEXAGON.accepts(spec, result)).collect();
        if let Some(result) = random.choice(fitting).filter(|_| spec.forwarded) {
            *operand = result;
        }
    }
}

#[test]
fn dense_packets_are_legal() {
    let packets = [
        "r0 = memw(r1++#4); r2 = memw(r3+#8); r4 += mpyi(r0,r2); r5 = asl(r4,#1); :endloop0",
        "memw(r0+#0) = r1; memw(r0+#4) = r2; r0 = add(r0,##100000)",
        "r1 = sfadd(r2,r3); r4 = memw(r5+#0); memw(r0++#4) = r1.new",
        "memw(r0+#0) += #1; r4 = memw(r5+#0)",
        "memw(r0+#0) = r1; r4 = memw(r5+#0); :endloop01; :mem_noshuf",
        "p0 = cmp.eq(r0,#0); if (p0.new) r1 = #1; if (!p0.new) r1 = #2; if (p0.new) memw(r2+#0) = r1.new",
        "if (p0) jump:nt somewhere; jump somewhere",
        "memd(r29+#-16) = r17:16; allocframe(#8); call somewhere",
        "loop1(somewhere,r0); :endloop0",
    ]
    .map(parse_packet);
    for packet in &packets {
        assert_eq!(HEXAGON.is_legal_bundle(packet), Ok(()));
    }
    assemble(&packets);
}

#[test]
fn illegal_packets_are_explained() {
    for (packet, reason) in [
        ("r0 = ##100000; r1 = ##100000; nop", "resources"),
        ("r1 = r2; memw(r0+#0) = r1.new; memw(r0+#4) = r3", "resources"),
        ("jump somewhere; :endloop0", "resources"),
        ("loop0(somewhere,r0); :endloop0", "lc0 is written twice"),
        ("if (p0) r1 = #1; if (p0) r1 = #2", "r1 is written twice"),
        ("jump somewhere; if (p0) jump:nt somewhere", "last branch"),
        ("if (p0.new) r1 = #1", "can forward p0"),
    ] {
        let found = HEXAGON.is_legal_bundle(&parse_packet(packet)).unwrap_err();
        assert!(found.contains(reason), "{packet}: {found}");
    }
}

#[test]
fn only_some_results_are_forwarded() {
    for (producer, consumer, register, expected) in [
        ("r1 = add(r2,r3)", "memw(r0+#0) = r1", "r1", true),
        ("r1 = add(r2,r3)", "memw(r0+#0) = r1.new", "r1", true),
        ("r1 = add(r2,r3)", "memw(r1+#0) = r0", "r1", false),
        ("r1 = add(r2,r3)", "memh(r0+#0) = r1.h", "r1", false),
        ("r1 = memw(r2++#4)", "memw(r0+#0) = r1", "r1", true),
        ("r2 = memw(r1++#4)", "memw(r0+#0) = r1", "r1", false),
        ("r3:2 = mpy(r4,r5)", "memw(r0+#0) = r2", "r2", false),
        ("r3:2 = mpy(r4,r5)", "memd(r0+#0) = r3:2", "r2", false),
        ("r1 = sfadd(r2,r3)", "memw(r0+#0) = r1", "r1", true),
        ("r1 = sfadd(r2,r3)", "if (cmp.eq(r1.new,#0)) jump:t somewhere", "r1", false),
        ("if (p0) r1 = #1", "memw(r0+#0) = r1", "r1", false),
        ("if (p0) r1 = #1", "if (p0) memw(r0+#0) = r1", "r1", true),
        ("if (p0) r1 = #1", "if (!p0) memw(r0+#0) = r1", "r1", false),
        ("if (p0) r1 = #1", "if (p1) memw(r0+#0) = r1", "r1", false),
        ("if (p0) r1 = #1", "if (p0.new) memw(r0+#0) = r1", "r1", false),
        ("p0 = sfcmp.gt(r2,r3)", "if (p0) jump:nt somewhere", "p0", true),
        ("p0 = cmp.eq(r2,r3)", "r0 = mux(p0,r1,r2)", "p0", false),
        ("r1,p0 = sfrecipa(r2,r3)", "if (p0) r4 = #1", "p0", false),
    ] {
        let (first, second) = (parse(producer), parse(consumer));
        let unit = HEXAGON.registers.find(register).unwrap().0;
        let (_, write) = HEXAGON.writes(&first).find(|(written, _)| *written == unit).unwrap();
        let operand = second.operands.iter().position(|operand| operand.reg() == Some(unit)).unwrap();
        assert_eq!(HEXAGON.can_forward(&first, write, &second, operand), expected, "{producer}; {consumer}");
    }
}
