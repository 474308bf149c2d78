//! Hand-written assembly, through `fugato optimize`. llvm-mca times it before and after.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::build::{Pair, Toolchain};
use super::listing::Listing;
use super::sources::Library;
use super::trace::{Program, functions_of};
use super::{Session, mca, print_table, ratio};

const COMPARED_AMOUNT: u32 = 16;
const LOOP_ITERATIONS: u32 = 100;

/// The cycles of one piece of code.
struct Timing {
    name: String,
    cycles: Pair<f64>,
}

#[derive(Default)]
struct Timings {
    loops: Vec<Timing>,
    kernels: Vec<Timing>,
    functions: Vec<Timing>,
}

pub fn measure(session: &mut Session, libraries: &[Library]) -> Result<()> {
    let mut rows = Vec::new();
    for library in libraries {
        eprintln!("optimizing {}", library.name);
        let folder = session.empty_folder(&library.name)?;
        let mut timings = Timings::default();
        let mut objects: Pair<Vec<PathBuf>> = Pair::default();
        for source in &library.assembly {
            let texts = Pair { before: source.clone(), ..Pair::named_after(source, &folder, "S") };
            let unrolls = optimize(session, library, &texts)?;
            timings.add(&texts.try_map(|path| Listing::read(library, path))?, &unrolls, &folder)?;
            let Pair { before, after } = Pair::named_after(source, &folder, "o");
            Toolchain::Clang.compile(library, &texts.before, &before)?;
            Toolchain::Clang.compile(library, &texts.after, &after)?;
            objects.before.push(before);
            objects.after.push(after);
        }
        let calls = time_calls(session, library, objects, &folder)?;
        let kinds = [
            ("loops as written", &timings.loops),
            ("pipelined loops", &timings.kernels),
            ("functions without a pipeline, straight through", &timings.functions),
            ("functions, on the driver's calls", &calls),
        ];
        for (kind, timings) in kinds.into_iter().filter(|(_, timings)| !timings.is_empty()) {
            rows.push(summarize(session, &format!("{}: {kind}", library.name), timings));
        }
    }
    print_table(&["By llvm-mca", "Timed", "Faster", "Slower", "Worst", "Geometric mean", "Best"], &rows);
    Ok(())
}

/// Gives, for each loop that was pipelined, the iterations in one pass of its kernel.
fn optimize(session: &mut Session, library: &Library, texts: &Pair<PathBuf>) -> Result<Vec<Option<f64>>> {
    let remarks = texts.after.with_extension("json");
    session.run_fugato(|fugato| {
        fugato.args(["optimize", "--target=cortex-a55", "--cpp", &Toolchain::Clang.words().join(" ")]);
        fugato
            .args(&library.flags)
            .arg(&texts.before)
            .arg("-o")
            .arg(&texts.after)
            .arg("--remarks")
            .arg(&remarks)
    })?;
    let remarks: Value = serde_json::from_slice(&fs::read(remarks)?)?;
    Ok(remarks["loops"].as_array().into_iter().flatten().map(|remark| remark["unroll"].as_f64()).collect())
}

impl Timings {
    fn add(&mut self, listings: &Pair<Listing>, unrolls: &[Option<f64>], folder: &Path) -> Result<()> {
        let Pair { before, after } = listings;
        let loops = listings.try_map(|listing| {
            ensure!(listing.loops.len() == unrolls.len(), "the loops do not match their remarks");
            let left = listing.loops.iter().map(|(_, code)| code.clone()).filter(|code| !code.is_empty());
            mca::cycles(&Vec::from_iter(left), LOOP_ITERATIONS, folder)
        })?;
        let mut kernels = mca::cycles(&after.kernels, LOOP_ITERATIONS, folder)?.into_iter();
        ensure!(kernels.len() == unrolls.iter().flatten().count(), "the kernels do not match their remarks");
        let mut left = loops.after.iter().copied();
        for (at, (function, _)) in before.loops.iter().enumerate() {
            let timing = |after| Timing {
                name: format!("{function}, loop {} of its file", at + 1),
                cycles: Pair { before: loops.before[at], after },
            };
            if !after.loops[at].1.is_empty() {
                self.loops.extend(left.next().map(timing));
            }
            self.kernels.extend(unrolls[at].and_then(|unroll| Some(timing(kernels.next()? / unroll))));
        }

        let functions = before.functions.iter().zip(&after.functions);
        let (names, pieces): (Vec<&String>, Vec<[Vec<String>; 2]>) = functions
            .filter_map(|((name, old), (_, new))| Some((name, [old.clone()?, new.clone()?])))
            .unzip();
        for (name, cycles) in names.into_iter().zip(mca::cycles(&pieces.concat(), 1, folder)?.chunks(2)) {
            self.functions
                .push(Timing { name: name.clone(), cycles: Pair { before: cycles[0], after: cycles[1] } });
        }
        Ok(())
    }
}

/// Compares the results of the driver's calls, and times them.
fn time_calls(
    session: &mut Session,
    library: &Library,
    mut objects: Pair<Vec<PathBuf>>,
    folder: &Path,
) -> Result<Vec<Timing>> {
    let (own, exported) = (functions_of(&objects.before, false)?, functions_of(&objects.before, true)?);
    let table = folder.join("exported.c");
    fs::write(&table, table_of(&exported))?;
    for source in library.c.iter().chain([&table]) {
        let object = Pair::named_after(source, folder, "o").before;
        Toolchain::Gcc.compile(library, source, &object)?;
        objects.before.push(object.clone());
        objects.after.push(object);
    }
    let programs = session.link_and_compare(library, &objects, folder, COMPARED_AMOUNT)?;
    let Pair { before, after } = programs.try_map(|program| cycles_of_calls(program, &own, folder))?;
    let timing =
        |(name, before): (String, f64)| Timing { cycles: Pair { before, after: after[&name] }, name };
    Ok(before.into_iter().map(timing).collect())
}

/// C that lets a driver find functions by their names.
fn table_of(functions: &[String]) -> String {
    let declarations: String = functions.iter().map(|name| format!("void {name}(void);\n")).collect();
    let entries: String = functions.iter().map(|name| format!("{{\"{name}\", {name}}},\n")).collect();
    format!(
        "{declarations}const struct {{ const char *name; void (*code)(void); }} exported[] = {{\n{entries}{{0}}}};\n"
    )
}

/// For each of `own` that other code calls, the cycles of all those calls.
fn cycles_of_calls(path: &Path, own: &[String], folder: &Path) -> Result<BTreeMap<String, f64>> {
    let program = Program::read(path)?;
    let is_own = Vec::from_iter(program.functions.iter().map(|name| own.contains(name)));
    let (mut callees, mut calls): (Vec<usize>, Vec<Vec<&String>>) = Default::default();
    let mut was_inside = false;
    program.trace(1, |block| {
        let function = program.owners[block.start];
        if is_own[function] && !was_inside {
            callees.push(function);
            calls.push(Vec::new());
        }
        was_inside = is_own[function];
        if let Some(call) = calls.last_mut().filter(|_| was_inside) {
            call.extend(&program.instructions[block]);
        }
    })?;
    let mut cycles = BTreeMap::new();
    for (callee, taken) in callees.into_iter().zip(mca::cycles(&calls, 1, folder)?) {
        *cycles.entry(program.functions[callee].clone()).or_default() += taken;
    }
    Ok(cycles)
}

fn summarize(session: &mut Session, title: &str, timings: &[Timing]) -> Vec<String> {
    for Timing { name, cycles: Pair { before, after } } in timings {
        session.require(after <= before, || format!("{title}: {name} goes from {before} to {after} cycles"));
    }
    let gains = Vec::from_iter(timings.iter().map(|timing| timing.cycles.before / timing.cycles.after));
    let count = |is_counted: fn(&&f64) -> bool| gains.iter().filter(is_counted).count().to_string();
    let mean = (gains.iter().map(|gain| gain.ln()).sum::<f64>() / gains.len() as f64).exp();
    let [worst, best] = [f64::min, f64::max].map(|pick| gains.iter().copied().fold(mean, pick));
    let counts = [gains.len().to_string(), count(|&&gain| gain > 1.0), count(|&&gain| gain < 1.0)];
    [title.to_owned()]
        .into_iter()
        .chain(counts)
        .chain([worst, mean, best].map(|gain| ratio(gain, 1.0)))
        .collect()
}
