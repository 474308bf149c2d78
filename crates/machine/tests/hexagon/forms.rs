//! Every form prints as text that assembles, to as many words as we say, and that parses back.

use fastrand::Rng;
use fugato_machine::{Instruction, Operand};

use super::assembler::assemble;
use super::samples::{self, ALL_IMMEDIATES};
use super::{HEXAGON, Packet, assert_none, parse, print_packet};

fn sample_packets() -> Vec<Packet> {
    let mut random = Rng::with_seed(1);
    let variants = HEXAGON.form_ids().flat_map(|form| ALL_IMMEDIATES.map(|immediates| (form, immediates)));
    variants.map(|(form, immediates)| samples::packet(form, immediates, &mut random)).collect()
}

#[test]
fn every_form_assembles_to_the_words_that_it_reserves() {
    let mut packets = sample_packets();
    // The assembler pads the last packet of a loop.
    packets.retain(|packet| packet.iter().all(|member| !HEXAGON.form(member.form).suffix));
    let offsets = assemble(&packets).offsets;
    let words = |member: &Instruction| 1 + usize::from(HEXAGON.is_extended(member));
    // It extends a branch to an undefined label by itself.
    let has_short_label = |member: &Instruction| {
        !HEXAGON.is_extended(member) && member.operands.iter().any(|operand| operand.symbol().is_some())
    };
    let differs = |(packet, span): &(&Packet, &[usize])| {
        !packet.iter().any(has_short_label)
            && 4 * packet.iter().map(words).sum::<usize>() != span[1] - span[0]
    };
    let wrong = packets.iter().zip(offsets.windows(2)).filter(differs);
    assert_none(&wrong.map(|(packet, _)| print_packet(packet)).collect::<Vec<_>>());
}

#[test]
fn every_form_parses_back() {
    let mut failures = Vec::new();
    for instruction in sample_packets().iter().filter_map(|packet| packet.last()) {
        let text = HEXAGON.print(instruction);
        if HEXAGON.parse(&text).as_ref() != Ok(instruction) {
            failures.push(format!("{text}  of  {}", HEXAGON.form(instruction.form).syntax));
        }
    }
    assert_none(&failures);
}

#[test]
fn forwarding_forms_have_plain_twins() {
    let mut failures = Vec::new();
    for instruction in sample_packets().iter().filter_map(|packet| packet.last()) {
        let form = HEXAGON.form(instruction.form);
        let plain = HEXAGON.with_forwarding(instruction, |_| false);
        let again = plain.and_then(|plain| HEXAGON.with_forwarding(&plain, |at| form.operands[at].forwarded));
        let is_new_value_jump = HEXAGON.timing(instruction).name == "jump_on_new_value";
        if again.is_none() != is_new_value_jump {
            failures.push(form.syntax.clone());
        }
    }
    assert_none(&failures);
}

#[test]
fn accesses_move_between_addressing_modes() {
    let register = |name| HEXAGON.registers.find(name).unwrap().0;
    for (access, offset, step, expected) in [
        ("r1 = memw(r0++#4)", 8, None, Some("r1 = memw(r5+#8)")),
        ("r1 = memuh(r0+r2<<#1)", 0, Some(Operand::Imm(2)), Some("r1 = memuh(r5++#2)")),
        ("r3:2 = memd(r0+#8)", 0, Some(Operand::Reg(register("m1"))), Some("r3:2 = memd(r5++m1)")),
        ("r1 = memw(r0+#4)", 0, Some(Operand::Imm(32)), None),
        ("memh(r0++#2) = r1.new", 4096, None, Some("memh(r5+##4096) = r1.new")),
        ("memh(r0++#2) = r1.h", -2, None, Some("memh(r5+#-2) = r1.h")),
        ("if (!p1.new) memb(r0+#1) = r1", 3, None, Some("if (!p1.new) memb(r5+#3) = r1")),
        ("memw(r0+#4) = #7", 8, None, Some("memw(r5+#8) = #7")),
        ("memw(r0+#4) += r1", 8, None, Some("memw(r5+#8) += r1")),
    ] {
        let moved = HEXAGON.readdress(&parse(access), register("r5"), offset, step.as_ref());
        assert_eq!(moved, expected.map(parse), "{access}");
    }
}
