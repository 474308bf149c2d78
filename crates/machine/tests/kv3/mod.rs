//! The KV3's bundles and distances, against the vendor's assembler and compilers.
//!
//! `bundles.tsv` holds random bundles with what the assembler of kalray/binutils 2.41.50 made of them. Its columns are the
//! core, `ok` or `rejected`, the size in bytes, and the instructions.

use fugato_machine::{Instruction, Machine};
use fugato_sim::Clock;

use crate::{bundle, machine};

/// Four for each syllable that the members hold.
fn bytes(machine: &Machine, members: &[Instruction]) -> u32 {
    let held = members.iter().flat_map(|member| &machine.reservations(member)[0]);
    held.filter(|usage| machine.resources[usage.resource].name == "syllable")
        .map(|usage| 4 * usage.amount)
        .sum()
}

#[test]
fn bundles_get_the_assemblers_verdicts_and_sizes() {
    let (cores, mut count) = (["kv3-1", "kv3-2"].map(machine), 0);
    for line in include_str!("bundles.tsv").lines() {
        let [core, verdict, size, text] = Vec::from_iter(line.split('\t'))[..] else { panic!("{line}") };
        let core = cores.iter().find(|machine| machine.name == core).unwrap();
        let members = bundle(core, text);
        assert_eq!(core.has_room_for(&members), verdict == "ok", "{line}");
        if verdict == "ok" {
            // What must stand alone holds every syllable, and is one.
            let is_alone = members.len() == 1 && bytes(core, &members) == 32;
            assert_eq!(Ok(if is_alone { 4 } else { bytes(core, &members) }), size.parse(), "{line}");
        }
        count += 1;
    }
    assert_eq!(count, 3000);
}

#[test]
fn a_whole_bundle_waits_for_its_last_operand() {
    let kv3 = machine("kv3-1");
    for (writer, readers, distance) in [
        ("addd $r1 = $r2, 1", "cb.dnez $r1? next", 2),
        ("ld $r1 = 0[$r2]", "make $r3 = 0; addd $r4 = $r1, 1", 3),
        ("ld $r1 = 0[$r2]", "sd 8[$r2] = $r1", 2),
        ("ld.u $r1 = 0[$r2]", "copyd $r4 = $r1", 24),
        ("maddd $r1 = $r2, $r3", "maddd $r1 = $r4, $r5", 1),
        ("ffmaw $r1 = $r2, $r3", "ffmaw $r1 = $r4, $r5", 4),
        ("frecw $r1 = $r2", "fmulw $r3 = $r1, $r4", 15),
    ] {
        let mut clock = Clock::new(&kv3);
        clock.issue(&bundle(&kv3, writer));
        assert_eq!(clock.issue(&bundle(&kv3, readers)), distance, "{readers}");
    }
}
