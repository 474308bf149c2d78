//! What the command lines of both fuzzers need.

use std::process::ExitCode;

/// Shrinking would repeat a panic's report hundreds of times. A replay shows it.
pub fn hide_compiler_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|location| !location.file().starts_with("crates")) {
            report(panic);
        }
    }));
}

/// `outcome` tells whether all was well.
pub fn exit_code(outcome: anyhow::Result<bool>) -> ExitCode {
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
