//! Data directives give the bytes that the assembler gives.

use std::fs;
use std::process::Command;

use fugato_machine::Machine;

use crate::{A55, HEXAGON, call_on, simulate};

const DATA: &str = r#"
.equ COUNT, 3
.data
start: .byte 1, -2, 0x7f, end - start
.p2align 3
.short 0x1234; .hword -1
.align 4
1: .word COUNT * 2 + 1, (2f - 1b) >> 2, . - start
.long later
.quad -9223372036854775807, 1 << 40
2: .ascii "a,b\n", "\101\x42\"\\"
.asciz "é//;"
.balign 4
.float 1.5, -0.1
.double 1e300
.zero COUNT
.space 2, 0xee
.fill 2, 3, 0x10203
.p2align 6,,3
.set later, end - start
end: .byte 9
"#;

fn assembled(triple: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data.s"), DATA).unwrap();
    let script = format!(
        "llvm-mc-22 -triple={triple} -filetype=obj data.s -o data.o && llvm-objcopy-22 -O binary -j .data data.o data"
    );
    assert!(Command::new("sh").args(["-c", &script]).current_dir(&folder).status().unwrap().success());
    fs::read(folder.path().join("data")).unwrap()
}

fn linked(machine: &Machine) -> Vec<u8> {
    simulate(machine, DATA, |simulator| {
        let start = simulator.program.address("start").unwrap();
        simulator.state.memory.regions().iter().find(|region| region.start == start).unwrap().bytes.clone()
    })
}

#[test]
fn directives_match_the_assembler() {
    assert_eq!(linked(&A55), assembled("aarch64"));
    assert_eq!(linked(&HEXAGON), assembled("hexagon"));
}

#[test]
fn data_may_stand_among_code() {
    assert_eq!(
        call_on(&A55, "f: ldr w0, 1f\nb 2f\n1: .word 41\n.byte 0\n.p2align 2\n2: add w0, w0, #1\nret", &[]),
        Ok(42)
    );
}

#[test]
fn a_common_symbol_is_zeroed_and_writable() {
    let text = ".comm total,4,4\nf: r1 = ##total\nmemw(r1+#0) += #6\nr0 = memw(r1+#0)\njumpr r31";
    assert_eq!(call_on(&HEXAGON, text, &[]), Ok(6));
}
