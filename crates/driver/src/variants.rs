//! Picks the fastest variant of each loop: all are compiled and ranked by their bounds, and the best are scheduled.
//!
//! Round `n` compiles variant `n` of every loop of a function at once, so the work grows with the function and not
//! with its number of loops.

use std::collections::BTreeMap;
use std::fmt::Write;

use fugato_base::figure;
use fugato_codegen::{Generated, Generator};
use fugato_ir::LoopHints;
use fugato_machine::Machine;
use fugato_opt::{Action, Candidates, Choices, Site, Step};
use fugato_pipeline::{Scrutiny, Settings, examine_loops};
use fugato_sched::Effort;
use rayon::prelude::*;

use crate::{CompileSettings, timed};

/// What an unknown trip count is taken to be: of a loop by itself, and of one in a nest.
const USUAL_TRIPS: f64 = 512.0;
const USUAL_TRIPS_IN_NEST: f64 = 96.0;
/// With more lanes than this, those counts grow in proportion.
const USUAL_LANES: f64 = 32.0;
/// A vector outside the pipeline takes as long as so many in it.
const TAIL_ITERATIONS: f64 = 2.0;
/// Starting and ending a loop takes about so many cycles, and so many of its iterations.
const ENTRY_CYCLES: f64 = 16.0;
const ENTRY_ITERATIONS: f64 = 1.5;
/// A body that takes longer hides its own latencies, and so has little to fill and drain.
const LONGEST_FILL: f64 = 24.0;
/// After a loop that reduces, halving its lanes takes about so many cycles.
const HALVING_CYCLES: f64 = 4.0;
/// A loop over so few vectors becomes straight code. It has no start or end, and other work hides its latencies.
const MOST_STRAIGHT_VECTORS: u64 = 12;
/// In a new order, each run of the innermost loop takes about so many cycles to find its bounds and addresses.
const BOUNDS_CYCLES: f64 = 32.0;
/// An order that goes across rows counts so many times, for the cache misses that no schedule shows.
const ACROSS_ROWS: f64 = 1.5;
/// A variant must gain this much over one that comes before it, which is smaller.
const LEAST_GAIN: f64 = 0.03;
/// How many variants of a loop are scheduled.
const MOST_SCHEDULED: usize = 4;

#[derive(Default)]
pub(crate) struct Verdict {
    /// For each function.
    pub choices: Vec<Choices>,
    pub account: String,
    /// By function and line, the cycles for an iteration of each loop that became several.
    pub distributed: BTreeMap<(String, usize), f64>,
}

pub(crate) fn choose(all: &[Candidates], generator: &Generator, settings: &CompileSettings) -> Verdict {
    if let Some(seed) = settings.variant_seed {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut any = |site: &Site| random.usize(..site.variants.len());
        let choices = all.iter().map(|candidates| candidates.sites.iter().map(&mut any).collect()).collect();
        return Verdict { choices, ..Verdict::default() };
    }
    let settings =
        Settings { effort: Effort::Quick, size_limits: BTreeMap::new(), ..settings.back_end.for_measuring() };
    let core = generator.machine();
    let view = core.exposes_timing().then(|| timed::view_of(core, &settings));
    let bench = Bench { generator, machine: view.as_ref().unwrap_or(core), settings };
    let contests: Vec<Contest> = all.par_iter().map(|candidates| Contest::run(candidates, &bench)).collect();
    let winners = |contest: &Contest| (0..contest.timings.len()).map(|site| contest.winner(site)).collect();
    Verdict {
        choices: contests.iter().map(winners).collect(),
        account: contests.iter().map(Contest::account).collect(),
        distributed: contests.iter().flat_map(Contest::distributed).collect(),
    }
}

/// What compiles and times the variants.
struct Bench<'a> {
    generator: &'a Generator<'a>,
    /// The core as the back end sees it.
    machine: &'a Machine,
    settings: Settings,
}

/// How fast one variant is. Distribution gives it several hot loops, whose figures add up.
#[derive(Clone, Copy)]
struct Timing {
    /// Modelled cycles for an iteration of the hot loop, and for one of the source's.
    pace: f64,
    source_pace: f64,
    /// Modelled cycles to start and end the hot loop, for each iteration of the source's outer loops.
    entry: f64,
    scrutiny: Scrutiny,
}

impl Timing {
    fn nothing(scrutiny: Scrutiny) -> Self {
        Self { pace: 0.0, source_pace: 0.0, entry: 0.0, scrutiny }
    }

    fn add_loop(&mut self, pace: f64, hints: LoopHints) {
        self.pace += pace;
        self.source_pace += pace / f64::from(hints.width) / f64::from(hints.jam);
        self.entry += (ENTRY_CYCLES + ENTRY_ITERATIONS * pace.min(LONGEST_FILL)) / f64::from(hints.jam);
    }
}

struct Contest<'a> {
    candidates: &'a Candidates<'a>,
    /// By site and by variant. None where there is no loop to time, or it cannot be compiled.
    timings: Vec<Vec<Option<Timing>>>,
}

impl<'a> Contest<'a> {
    fn run(candidates: &'a Candidates<'a>, bench: &Bench) -> Self {
        let Candidates { module, function, sites, .. } = candidates;
        let compile = |round: usize| {
            let choices =
                Vec::from_iter(sites.iter().map(|site| if round < site.variants.len() { round } else { 0 }));
            bench.generator.generate_in_place_of(module, *function, &candidates.trial(&choices)).ok()
        };
        let count = sites.iter().map(|site| site.variants.len()).max().unwrap_or(0);
        let rounds: Vec<Option<Generated>> = (0..count).into_par_iter().map(compile).collect();
        let mut contest =
            Self { candidates, timings: sites.iter().map(|site| vec![None; site.variants.len()]).collect() };
        let every = sites
            .iter()
            .enumerate()
            .flat_map(|(at, site)| (0..site.variants.len()).map(move |variant| (at, variant)));
        contest.time(bench, &rounds, &Vec::from_iter(every), Scrutiny::Bounds);
        for _ in 0..MOST_SCHEDULED {
            let doubted = Vec::from_iter(
                (0..sites.len()).filter_map(|site| Some((site, contest.next_to_schedule(site)?))),
            );
            contest.time(bench, &rounds, &doubted, Scrutiny::Schedule);
        }
        contest
    }

    /// Times the `wanted` pairs of a site and a variant.
    fn time(
        &mut self,
        bench: &Bench,
        rounds: &[Option<Generated>],
        wanted: &[(usize, usize)],
        scrutiny: Scrutiny,
    ) {
        let of_round = |(round, code): (usize, &Option<Generated>)| {
            let sites = Vec::from_iter(wanted.iter().filter(|pair| pair.1 == round).map(|pair| pair.0));
            let code = code.as_ref().filter(|_| !sites.is_empty());
            let timed = code.and_then(|code| bench.time_sites(code, &sites, scrutiny)).unwrap_or_default();
            timed.into_iter().map(move |(site, timing)| (site, round, timing))
        };
        let found: Vec<_> = rounds.par_iter().enumerate().flat_map_iter(of_round).collect();
        wanted.iter().for_each(|&(site, variant)| self.timings[site][variant] = None);
        found.into_iter().for_each(|(site, variant, timing)| self.timings[site][variant] = Some(timing));
    }

    /// Modelled cycles for an iteration of the source, with its share of starting the loop and of what is left over.
    fn cost(&self, site: usize, variant: usize) -> Option<f64> {
        let (timing, plain) = (self.timings[site][variant]?, self.timings[site][0]?);
        let Site { hot_height, trips, variants, expected_trips, reduces, .. } = &self.candidates.sites[site];
        // From here on, heights count from the hot loop.
        let lowered = |step: &Step| Some(Step { height: step.height.checked_sub(*hot_height)?, ..*step });
        let steps = Vec::from_iter(variants[variant].steps.iter().filter_map(lowered));
        let mut trips = trips.clone();
        if steps.iter().any(|step| step.action == Action::Interchange) {
            trips.swap(0, 1);
        }
        let mut usual = if trips.len() > 1 { USUAL_TRIPS_IN_NEST } else { USUAL_TRIPS };
        let is_reordered = steps.iter().any(|step| step.action == Action::Reorder);
        if is_reordered {
            // Any loop may have become the innermost, and in a triangle it runs half as long.
            usual = trips.iter().flatten().fold(usual, |least, &own| least.min(own as f64)) / 2.0;
            trips = vec![None];
        }
        // Whoever has a very wide unit has long arrays too.
        let widest = variants.iter().flat_map(|variant| &variant.steps).map(|step| step.factor).max();
        let usual =
            (usual * (f64::from(widest.unwrap_or(1)) / USUAL_LANES).max(1.0)).max((*expected_trips).into());
        let count = |height: usize| trips[height].map_or(usual, |trips| trips as f64).max(1.0);
        let on_its_own = |timing: Timing| timing.source_pace + timing.entry / count(0);
        let left_over = |height: usize| {
            let own =
                Vec::from_iter(steps.iter().filter(|step| step.height == height && step.iterations() > 1));
            // The iterations that one level leaves over still gain from the other levels.
            let others = steps.iter().any(|step| step.height != height && step.iterations() > 1);
            let (mut cycles, mut known) = (0.0, trips[height]);
            for (at, step) in own.iter().enumerate() {
                let factor = step.iterations();
                known = known.map(|trips| trips % u64::from(factor));
                let left = known.map_or(f64::from(factor - 1) / 2.0, |left| left as f64);
                if step.overlaps_tail {
                    cycles += left.min(1.0) * TAIL_ITERATIONS * timing.pace;
                    break;
                }
                let gain = own.get(at + 1).map_or(1.0, |next| (f64::from(next.factor) / 2.0).max(1.0));
                cycles += left * on_its_own(plain) / gain / if others { 3.0 } else { 1.0 };
            }
            cycles / count(height)
        };
        let lanes = steps.iter().find(|step| (step.height, step.action) == (0, Action::Lanes));
        let halvings = lanes.filter(|_| *reduces).map_or(0.0, |step| f64::from(step.factor.ilog2()));
        let vectors = lanes.zip(trips[0]).map(|(step, trips)| trips / u64::from(step.iterations()));
        let is_straight = steps.iter().all(|step| step.height == 0)
            && vectors.is_some_and(|vectors| vectors <= MOST_STRAIGHT_VECTORS);
        let main = if is_straight {
            timing.source_pace + halvings / count(0)
        } else {
            let bounds = if is_reordered { BOUNDS_CYCLES } else { 0.0 };
            on_its_own(timing) + (halvings * HALVING_CYCLES + bounds) / count(0)
        };
        let cycles = main + (0..trips.len()).map(left_over).sum::<f64>();
        Some(if variants[variant].crosses_rows() { cycles * ACROSS_ROWS } else { cycles })
    }

    /// The best of the variants that `counts`.
    fn best(&self, site: usize, counts: impl Fn(usize, Timing) -> bool) -> usize {
        let timings = self.timings[site].iter().enumerate();
        let rivals =
            timings.filter(|&(variant, timing)| timing.is_some_and(|timing| counts(variant, timing)));
        let costs = rivals.filter_map(|(variant, _)| Some((variant, self.cost(site, variant)?)));
        costs
            .reduce(|best, next| if next.1 < best.1 * (1.0 - LEAST_GAIN) { next } else { best })
            .map_or(0, |best| best.0)
    }

    /// The leader, if only its bound is known.
    fn next_to_schedule(&self, site: usize) -> Option<usize> {
        let leader = self.best(site, |_, _| true);
        (self.timings[site][leader]?.scrutiny == Scrutiny::Bounds).then_some(leader)
    }

    fn winner(&self, site: usize) -> usize {
        self.best(site, |variant, timing| variant == 0 || timing.scrutiny == Scrutiny::Schedule)
    }

    fn distributed(&self) -> Vec<((String, usize), f64)> {
        let Candidates { module, function, sites, .. } = self.candidates;
        let pace = |(at, site): (usize, &Site)| {
            let winner = self.winner(at);
            site.variants[winner].steps.iter().find(|step| step.action == Action::Distribute)?;
            let place = (module.functions[*function].name.clone(), site.position.line as usize);
            Some((place, self.timings[at][winner]?.source_pace))
        };
        sites.iter().enumerate().filter_map(pace).collect()
    }

    fn account(&self) -> String {
        let Candidates { module, function, sites, .. } = self.candidates;
        let mut text = String::new();
        for (at, site) in sites.iter().enumerate() {
            let _ = writeln!(text, "{}, line {}", module.functions[*function].name, site.position.line);
            for (number, variant) in site.variants.iter().enumerate() {
                let figures = self.timings[at][number].zip(self.cost(at, number)).map(|(timing, cost)| {
                    let how = if timing.scrutiny == Scrutiny::Bounds { "at least" } else { "scheduled" };
                    format!(
                        "{how} {} modelled cycles an iteration, {} for one of the source",
                        figure(timing.pace),
                        figure(cost)
                    )
                });
                let mark = if self.winner(at) == number { '*' } else { ' ' };
                let _ = writeln!(text, "{mark} {variant}: {}", figures.as_deref().unwrap_or("not timed"));
            }
        }
        text
    }
}

impl Bench<'_> {
    /// Times the hot loops of those sites in the code of one round.
    fn time_sites(
        &self,
        code: &Generated,
        sites: &[usize],
        scrutiny: Scrutiny,
    ) -> Option<Vec<(usize, Timing)>> {
        let hot = |(number, line): (usize, &str)| {
            let &(_, hints) = code.loops.get(line.strip_suffix(':')?)?;
            let site = (hints.tag as usize).checked_sub(1).filter(|site| sites.contains(site))?;
            Some((number, (site, hints)))
        };
        let by_line: BTreeMap<usize, (usize, LoopHints)> =
            (1..).zip(code.text.lines()).filter_map(hot).collect();
        let module = fugato_asm::Module::parse(&code.text, self.machine).ok()?;
        let outcomes =
            examine_loops(&module, module.functions.first()?, (&self.settings, scrutiny), |line| {
                by_line.contains_key(&line)
            });
        let mut timings = BTreeMap::new();
        for outcome in outcomes {
            let (site, hints) = by_line[&outcome.remark.line];
            let timing = timings.entry(site).or_insert(Some(Timing::nothing(scrutiny)));
            *timing = timing.zip(outcome.remark.explanation.pace).map(|(mut timing, pace)| {
                timing.add_loop(pace, hints);
                timing
            });
        }
        Some(timings.into_iter().filter_map(|(site, timing)| Some((site, timing?))).collect())
    }
}
