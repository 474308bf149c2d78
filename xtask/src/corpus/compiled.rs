//! The C libraries, built by the compiler alone and through `fugato cc`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fugato_machine::Machine;
use fugato_sim::Clock;
use serde_json::Value;

use super::build::{Pair, Toolchain};
use super::sources::Library;
use super::trace::{Program, functions_of};
use super::{Session, print_table, ratio};
use crate::process::{command, processor_time, stdout_of};

/// The drivers' amounts of work, for comparing results and for counting cycles.
const COMPARED_AMOUNT: u32 = 32;
const TRACED_AMOUNT: u32 = 2;
const HOT_FUNCTIONS: usize = 6;
const MOST_TIME: f64 = 2.0;
const MOST_UNDESCRIBED: f64 = 0.02;

const PIPELINED: &str = "Pipelined";
const UNDESCRIBED: &str = "Kept: an undescribed instruction";
const OTHER: &str = "Kept: another reason";
/// Words of a remark's reason, and the row that counts it.
const REASONS: [(&str, &str); 8] = [
    ("would not beat", "Kept: no gain"),
    ("runs only", "Kept: few iterations"),
    ("calls a function", "Kept: a call"),
    ("remainder of", "Kept: a vector loop's remainder"),
    ("its body ", "Kept: branches that cannot be converted"),
    ("no exit", "Kept: no exit to count or move"),
    ("registers than", "Kept: too few registers"),
    ("not described", UNDESCRIBED),
];

/// What one toolchain made of all libraries.
#[derive(Default)]
struct Totals {
    loops: BTreeMap<&'static str, usize>,
    seconds: Pair<f64>,
}

pub fn measure(session: &mut Session, libraries: &[Library], toolchains: &[Toolchain]) -> Result<()> {
    let (mut totals, mut builds, mut hot) = (Vec::new(), Vec::new(), Vec::new());
    for &toolchain in toolchains {
        let mut total = Totals::default();
        for library in libraries {
            let title = format!("{}; {}", library.name, toolchain.name());
            eprintln!("building {title}");
            let folder = session.empty_folder(&title.replace([',', ';'], "").replace(' ', "-"))?;
            let (objects, seconds) = build(session, library, toolchain, &folder)?;
            count_loops(&objects.after, &mut total.loops)?;
            total.seconds.before += seconds.before;
            total.seconds.after += seconds.after;
            let bytes = objects.try_map(|objects| code_bytes(objects))?;
            builds.push([time_row(&title, &seconds), vec![ratio(bytes.after, bytes.before)]].concat());
            if toolchain.can_link() {
                let programs = session.link_and_compare(library, &objects, &folder, COMPARED_AMOUNT)?;
                let own = functions_of(&objects.before, false)?;
                hot.extend(hot_rows(&title, &programs.try_map(|program| cycles_by_function(program, &own))?));
            }
        }
        builds.push(
            [time_row(&format!("**All; {}**", toolchain.name()), &total.seconds), vec![String::new()]]
                .concat(),
        );
        total.check(session, toolchain);
        totals.push(total);
    }
    print_loops(toolchains, &totals);
    print_table(&["Build", "Compiler alone", "Through `fugato cc`", "Time", "Code size"], &builds);
    print_table(&["Function", "Cycles before", "After", "Speed-up"], &hot);
    Ok(())
}

/// The two builds take turns, so that a busy host slows both alike.
fn build(
    session: &mut Session,
    library: &Library,
    toolchain: Toolchain,
    folder: &Path,
) -> Result<(Pair<Vec<PathBuf>>, Pair<f64>)> {
    let (mut objects, mut seconds): (Pair<Vec<PathBuf>>, Pair<f64>) = Default::default();
    for source in &library.c {
        let Pair { before, after } = Pair::named_after(source, folder, "o");
        seconds.before += processor_time(|| toolchain.compile(library, source, &before))?.as_secs_f64();
        let words = toolchain.compilation(library, source, &after);
        seconds.after += processor_time(|| {
            session.run_fugato(|fugato| fugato.args(["cc", "--remarks", "--"]).args(words))
        })?
        .as_secs_f64();
        objects.before.push(before);
        objects.after.push(after);
    }
    Ok((objects, seconds))
}

fn time_row(title: &str, &Pair { before, after }: &Pair<f64>) -> Vec<String> {
    vec![title.to_owned(), format!("{before:.1} s"), format!("{after:.1} s"), ratio(after, before)]
}

fn code_bytes(objects: &[PathBuf]) -> Result<f64> {
    let text = String::from_utf8(stdout_of(command("llvm-size-22").arg("--format=sysv").args(objects))?)?;
    let sections = text.lines().filter(|line| line.starts_with(".text"));
    Ok(sections.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum())
}

fn count_loops(objects: &[PathBuf], loops: &mut BTreeMap<&'static str, usize>) -> Result<()> {
    // An object has no remarks if fugato gave up on it, which is already a fault.
    for text in objects.iter().filter_map(|object| fs::read(object.with_extension("o.json")).ok()) {
        let remarks: Value = serde_json::from_slice(&text)?;
        for remark in remarks["loops"].as_array().into_iter().flatten() {
            let reason = remark["reason"].as_str().unwrap_or_default();
            let kept =
                REASONS.iter().find(|(words, _)| reason.contains(words)).map_or(OTHER, |&(_, row)| row);
            *loops.entry(if remark["status"] == "kept" { kept } else { PIPELINED }).or_default() += 1;
        }
    }
    Ok(())
}

impl Totals {
    fn seen(&self) -> usize {
        self.loops.values().sum()
    }

    fn count(&self, row: &str) -> usize {
        self.loops.get(row).copied().unwrap_or(0)
    }

    fn check(&self, session: &mut Session, toolchain: Toolchain) {
        let name = toolchain.name();
        session.require(self.seconds.after <= MOST_TIME * self.seconds.before, || {
            format!("{name}: the build takes over {MOST_TIME} times as long")
        });
        session.require((self.count(UNDESCRIBED) as f64) < MOST_UNDESCRIBED * self.seen() as f64, || {
            format!("{name}: too many loops have an undescribed instruction")
        });
    }
}

fn print_loops(toolchains: &[Toolchain], totals: &[Totals]) {
    let heading =
        Vec::from_iter(["Innermost loops"].into_iter().chain(toolchains.iter().map(|own| own.name())));
    let row = |title: &str, count: &dyn Fn(&Totals) -> usize| {
        [title.to_owned()].into_iter().chain(totals.iter().map(|total| count(total).to_string())).collect()
    };
    let titles = [PIPELINED].into_iter().chain(REASONS.map(|(_, title)| title)).chain([OTHER]);
    let counts = titles.map(|title| row(title, &|total| total.count(title)));
    print_table(&heading, &Vec::from_iter([row("Seen", &Totals::seen)].into_iter().chain(counts)));
}

/// Times a whole run on the simulator's clock, and gives the share of each function in `own`.
fn cycles_by_function(path: &Path, own: &[String]) -> Result<BTreeMap<String, u64>> {
    let (program, machine) = (Program::read(path)?, Machine::builtin("cortex-a55").expect("it is built in"));
    let mut clock = Clock::new(&machine);
    let mut prepared = Vec::from_iter(program.instructions.iter().map(|_| None));
    let mut cycles = vec![0; program.functions.len()];
    program.trace(TRACED_AMOUNT, |block| {
        for at in block {
            let parse = || machine.parse(&program.instructions[at]).ok().map(|found| clock.prepare(&[found]));
            let start = clock.now();
            cycles[program.owners[at]] += match prepared[at].get_or_insert_with(parse) {
                Some(instruction) => clock.issue_prepared(instruction) - start,
                None => 1,
            };
        }
    })?;
    let mut by_name = BTreeMap::new();
    for (name, cycles) in program.functions.into_iter().zip(cycles).filter(|(name, _)| own.contains(name)) {
        *by_name.entry(name).or_default() += cycles;
    }
    Ok(by_name)
}

fn hot_rows(title: &str, cycles: &Pair<BTreeMap<String, u64>>) -> Vec<Vec<String>> {
    let row = |title: String, before: u64, after: u64| {
        vec![title, before.to_string(), after.to_string(), ratio(before as f64, after as f64)]
    };
    let mut hottest = Vec::from_iter(&cycles.before);
    hottest.sort_by_key(|&(_, &cycles)| std::cmp::Reverse(cycles));
    let whole = row(format!("**{title}**"), cycles.before.values().sum(), cycles.after.values().sum());
    let hottest = hottest.into_iter().take(HOT_FUNCTIONS);
    let functions = hottest.map(|(name, &before)| row(format!("`{name}`"), before, cycles.after[name]));
    [whole].into_iter().chain(functions).collect()
}
