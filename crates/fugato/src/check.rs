//! Proves two assembly files equivalent, or checks the bundles of one.

use fugato_asm::{Module, Source, SourceError};
use fugato_base::Diagnostic;
use fugato_check::{Comparison, Counterexample, Proof, Sequential, Side, Trials, Unproven, hazards};
use fugato_machine::Reg;
use fugato_sim::Program;

/// Calls that are simulated in search of a counterexample.
const TRIALS: u64 = 240;

/// Proves that each function of `new` does what that of `old` does. Without `results`, all registers in which the ABI
/// allows one must agree.
///
/// ```
/// use fugato::{Machine, Source, SourceFile};
///
/// let machine = Machine::builtin("cortex-a55").unwrap();
/// let source = |body: &str| {
///     let file = SourceFile { name: "twice.s".into(), text: format!(".globl twice\ntwice:\n{body}\nret\n") };
///     Source::expand(file, &machine, &|_| Err("no includes".into())).unwrap()
/// };
/// let original = source("add x0, x0, x0");
/// assert_eq!(fugato::check(&original, &source("lsl x0, x0, #1"), None).unwrap()[0].function, "twice");
/// assert!(fugato::check(&original, &source("lsl x0, x0, #2"), None).is_err());
/// ```
///
/// # Errors
/// If a file is malformed, or the proof fails. The message has a counterexample if one was found.
pub fn check(old: &Source, new: &Source, results: Option<&[Reg]>) -> Result<Vec<Proof>, SourceError> {
    let results = results.map_or_else(|| old.machine.abi.results().collect(), <[Reg]>::to_vec);
    let (before, after) = (parse(old)?, parse(new)?);
    let sequential =
        |module, source: &Source| Sequential::new(module).map_err(|mistake| source.locate(mistake));
    let (old_meaning, new_meaning) = (sequential(&before, old)?, sequential(&after, new)?);
    Comparison::of_timed(&old_meaning, &new_meaning).with_results(&results).prove_all().map_err(|unproven| {
        let input = if unproven.side == Side::Before { old } else { new };
        let message = verdict(&unproven, counterexample(&before, &after, &unproven, &results));
        input.locate(Diagnostic { message, ..unproven.reason })
    })
}

/// Checks that the core can run each bundle as it is written. Gives how many were checked, and how many more were not
/// because the description lacks an instruction of theirs.
///
/// # Errors
/// Every hazard, or else the one mistake that makes the file malformed.
pub fn check_bundles(input: &Source) -> Result<(usize, usize), Vec<SourceError>> {
    let module = parse(input).map_err(|mistake| vec![mistake])?;
    let found = Vec::from_iter(hazards(&module).into_iter().map(|hazard| input.locate(hazard)));
    let bundles = || module.statements.iter().filter_map(|statement| statement.bundle());
    let unchecked = bundles().filter(|bundle| !bundle.undescribed.is_empty()).count();
    if found.is_empty() { Ok((bundles().count() - unchecked, unchecked)) } else { Err(found) }
}

fn parse<'a>(input: &'a Source) -> Result<Module<'a>, SourceError> {
    let module = input.parse()?;
    if module.functions.is_empty() {
        return Err(input.locate(Diagnostic::new("this file has no code")));
    }
    Ok(module)
}

/// Tries the function that was not proven, or all of them if it is their surroundings that differ.
fn counterexample(
    before: &Module,
    after: &Module,
    unproven: &Unproven,
    results: &[Reg],
) -> Option<Counterexample> {
    let (original, rewritten) = (Program::link(before).ok()?, Program::link(after).ok()?);
    let names = before.functions.iter().map(|function| &function.name);
    let mut names = names.filter(|&name| unproven.function.as_ref().is_none_or(|failed| failed == name));
    names.find_map(|name| Trials::new(&original, name, results, TRIALS)?.counterexample(&rewritten))
}

fn verdict(unproven: &Unproven, counterexample: Option<Counterexample>) -> String {
    match counterexample {
        Some(counterexample) => {
            format!("different: {counterexample}. The proof stops because {}", unproven.reason)
        }
        None => unproven.to_string(),
    }
}
