//! The Hexagon description against LLVM's assembler and itineraries, and its recipes against their meanings.

mod assembler;
mod forms;
mod packets;
mod recipes;
mod samples;
mod timing;

use std::sync::LazyLock;

use fugato_machine::{Instruction, Machine};

use crate::assert_none;

/// It has all the forms of the core without HVX.
static HEXAGON: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("hexagon-v67-hvx").unwrap());

type Packet = Vec<Instruction>;

fn parse(text: &str) -> Instruction {
    HEXAGON.parse(text).unwrap_or_else(|_| panic!("`{text}` is not described"))
}

/// Reads members and suffixes that are parted by semicolons.
fn parse_packet(text: &str) -> Packet {
    text.split(';').map(parse).collect()
}

fn print_packet(packet: &[Instruction]) -> String {
    let print = |suffix: bool| {
        let members = packet.iter().filter(|member| HEXAGON.form(member.form).suffix == suffix);
        members.map(|member| HEXAGON.print(member)).collect::<Vec<_>>()
    };
    format!("{{ {} }} {}", print(false).join("; "), print(true).join(" "))
}
