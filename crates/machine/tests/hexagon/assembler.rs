//! Packets through `llvm-mc`.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Packet, assert_none, print_packet};

/// The label that every sample branches to. It is left undefined, so it is never out of reach.
pub const LABEL: &str = "somewhere";

pub struct Assembled {
    pub text: Vec<u8>,
    /// Where each packet starts, and then where the last one ends.
    pub offsets: Vec<usize>,
}

/// Without fusing, by which the assembler would accept more. Panics with the packets that it refuses.
pub fn assemble(packets: &[Packet]) -> Assembled {
    assemble_with(packets, "-mattr=-duplex,-compound")
}

pub fn assemble_with(packets: &[Packet], options: &str) -> Assembled {
    let lines: Vec<String> = packets.iter().map(|packet| print_packet(packet)).collect();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), lines.join("\n") + "\n").unwrap();
    let arguments = format!("-triple=hexagon -mcpu=hexagonv67 -mhvx {options} -filetype=obj in.s -o in.o");
    if let Err(messages) = run(folder.path(), "llvm-mc-22", &arguments) {
        let explain = |message: &str| {
            let (line, rest) = message.strip_prefix("in.s:")?.split_once(':')?;
            Some(format!("{}  {}", lines[line.parse::<usize>().ok()? - 1], rest.split_once("error:")?.1))
        };
        assert_none(&messages.lines().filter_map(explain).collect::<Vec<_>>());
        panic!("llvm-mc-22 fails:\n{messages}");
    }
    run(folder.path(), "llvm-objcopy-22", "-O binary -j .text in.o text").unwrap();
    let text = fs::read(folder.path().join("text")).unwrap();
    let ends_packet = |&end: &usize| matches!(text[end - 3] >> 6, 0b00 | 0b11);
    let offsets: Vec<usize> =
        [0].into_iter().chain((4..=text.len()).step_by(4).filter(ends_packet)).collect();
    assert_eq!(offsets.len(), packets.len() + 1);
    Assembled { text, offsets }
}

/// Gives the standard output, or on failure the standard error.
pub fn run(folder: &Path, program: &str, arguments: &str) -> Result<String, String> {
    let output = Command::new(program).args(arguments.split_whitespace()).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
