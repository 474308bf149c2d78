//! The options that choose a core.

use std::path::Path;

use clap::{Args, value_parser};
use fugato_machine::{Machine, Mistake, Place, builtin_names};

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
        let machine = load_core(&self.target)?;
        Ok(match self.load_latency {
            Some(cycles) => machine.with_load_latency(cycles),
            None => machine,
        })
    }
}

/// A built-in core by its name, or a description by its path.
pub fn load_core(target: &str) -> Result<Machine, Failure> {
    if let Some(machine) = Machine::builtin(target) {
        return Ok(machine);
    }
    let path = Path::new(target);
    let is_bare_name = path.extension().is_none() && path.components().count() <= 1;
    if is_bare_name && !path.is_file() {
        let cores = Vec::from_iter(builtin_names()).join(", ");
        return Err(Failure::usage(format!(
            "no core is named `{target}`; give one of {cores}, or the path of a description{}",
            fugato_base::suggestion(target, builtin_names())
        )));
    }
    let input = Input::read_source(path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut read = |part: &Path| Input::read_source_file(&folder.join(part)).map(|part| part.text);
    let failure = |Mistake { place, text, diagnostic }| {
        let name = match place {
            Place::User(part) if part.as_os_str().is_empty() => input.name.clone(),
            Place::User(part) => folder.join(part).display().to_string(),
            Place::Builtin(part) => format!("<built-in {}>", part.display()),
        };
        Failure::in_source(&name, &text, diagnostic)
    };
    Machine::checked(&input.text, &mut read)
        .map_err(|mistakes| Failure::all(mistakes.into_iter().map(failure)))
}
