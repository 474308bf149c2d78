//! `fugato completions`: a script that completes commands, flags and cores in a shell.

use clap::builder::PossibleValuesParser;
use clap_complete::Shell;

use super::{Failure, write_bytes};

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: &Arguments, command: clap::Command) -> Result<(), Failure> {
    let with_cores = |argument: clap::Arg| match argument.get_id() == "target" {
        true => argument.value_parser(PossibleValuesParser::new(fugato::builtin_names())),
        false => argument,
    };
    let mut script = Vec::new();
    let mut command = command.mut_subcommands(|own| own.mut_args(with_cores));
    clap_complete::generate(arguments.shell, &mut command, "fugato", &mut script);
    write_bytes(None, &script)
}
