//! The options that choose a core.

use std::path::Path;

use clap::{Args, value_parser};
use fugato_machine::{Machine, builtin_names};

use super::{Failure, Input};

#[derive(Args, Clone, Debug)]
pub struct TargetOptions {
    /// A core that `fugato targets` lists, or the path of a description
    #[arg(long, value_name = "CORE")]
    pub target: String,

    /// Cycles that every load takes, for data that lives beyond the first cache
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub load_latency: Option<u32>,
}

impl TargetOptions {
    pub fn load(&self) -> Result<Machine, Failure> {
        let machine = match Machine::builtin(&self.target) {
            Some(machine) => machine,
            None => self.read_description()?,
        };
        Ok(match self.load_latency {
            Some(cycles) => machine.with_load_latency(cycles),
            None => machine,
        })
    }

    fn read_description(&self) -> Result<Machine, Failure> {
        let path = Path::new(&self.target);
        let is_bare_name = path.extension().is_none() && path.components().count() <= 1;
        if is_bare_name && !path.is_file() {
            let cores = Vec::from_iter(builtin_names()).join(", ");
            let name = &self.target;
            return Err(Failure::usage(format!(
                "no core is named `{name}`; give one of {cores}, or the path of a description"
            )));
        }
        let input = Input::read(path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut read = |part: &Path| Input::read_file(&folder.join(part)).map(|part| part.text);
        Machine::from_description_with(&input.text, &mut read).map_err(|mistake| input.failure(mistake))
    }
}
