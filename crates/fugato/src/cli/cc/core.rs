//! Finds the core that a call compiles for, and the registers that it sets aside.

use fugato_machine::{Machine, builtin_names};

use super::Detour;
use super::call::Call;
use super::declarations::Program;
use crate::cli::TargetOptions;

/// The value of `--target` that leaves the choice to the compiler's flags.
pub const FROM_FLAGS: &str = "auto";

pub fn choose(options: &TargetOptions, call: &Call) -> Result<Machine, Detour> {
    let mut options = options.clone();
    if options.target == FROM_FLAGS {
        let unnamed =
            || Detour::Unsupported("no core is named; give -mcpu, -mtune or fugato's --target".to_owned());
        let wanted = named_core(call).ok_or_else(unnamed)?;
        let letters = |name: &str| name.replace('-', "").to_ascii_lowercase();
        let found = builtin_names().find(|name| letters(name) == letters(&wanted));
        let undescribed = || Detour::Unsupported(format!("the core `{wanted}` has no description"));
        options.target = found.ok_or_else(undescribed)?.to_owned();
    }
    options.load().map_err(Detour::Mistake)
}

/// The core that the compiler schedules for, without any `+feature`.
fn named_core(call: &Call) -> Option<String> {
    let flag = call.last("-mtune=*").or_else(|| call.last("-mcpu=* -mv5* -mv6* -mv7* -mv8*"))?;
    if let Some(version) = flag.after("-mv") {
        return Some(format!("hexagonv{version}"));
    }
    flag.after("-mtune=").or(flag.after("-mcpu="))?.split('+').next().map(str::to_owned)
}

/// A core's name does not settle the instruction set: a Cortex-A53 also runs 32-bit code.
pub fn check_fit(machine: &Machine, program: &Program) -> Result<(), Detour> {
    // A description lists the macro of its architecture first.
    let architecture = machine.syntax.predefined.first().and_then(|definition| definition.split('=').next());
    let pointer_bytes = (machine.memory.address_bits / 8).to_string();
    let fits = architecture.is_none_or(|name| program.macro_value(name).is_some())
        && program.macro_value("__ELF__").is_some()
        && program.macro_value("__BYTE_ORDER__") == Some("__ORDER_LITTLE_ENDIAN__")
        && program.macro_value("__SIZEOF_POINTER__") == Some(&pointer_bytes);
    let misfit = format!(
        "the compiler's instruction set, data layout or object format is not that of {}",
        machine.name
    );
    fits.then_some(()).ok_or(Detour::Unsupported(misfit))
}

pub fn reserve<'a>(machine: &mut Machine, names: impl Iterator<Item = &'a str>) -> Result<(), Detour> {
    for name in names {
        let unknown = || Detour::Unsupported(format!("the reserved register `{name}` is unknown"));
        let (register, _) = machine.registers.find(&name.to_ascii_lowercase()).ok_or_else(unknown)?;
        if !machine.abi.reserved.contains(&register) {
            machine.abi.reserved.push(register);
        }
    }
    Ok(())
}
