//! `fugato targets`: the built-in cores.

use fugato_machine::{Machine, builtin_names};

use super::{Failure, write_text};

pub fn run() -> Result<(), Failure> {
    let width = builtin_names().map(str::len).max().unwrap_or(0);
    let line = |machine: Machine| {
        format!("{:width$}  {}", machine.name, machine.summary).trim_end().to_owned() + "\n"
    };
    write_text(None, &builtin_names().filter_map(Machine::builtin).map(line).collect::<String>())
}
