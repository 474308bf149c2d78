//! What holds for every problem.

use fugato_sched::{
    BlockOptions, Effort, Engine, Error, Objective, Options, Problem, Ratio, Strategy, bounds, json,
    schedule_block, schedule_loop, verify_block, verify_loop,
};
use proptest::prelude::{ProptestConfig, any, prop_assert, prop_assert_eq, proptest};
use proptest::strategy::Strategy as _;
use proptest::test_runner::RngSeed;

use crate::brute_force::{block_fits, loop_fits};
use crate::generate::{Features, problem};

/// `PROPTEST_CASES` asks for a longer run.
fn config(cases: u32) -> ProptestConfig {
    let cases =
        std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().expect("a number of cases"));
    ProptestConfig {
        cases,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    }
}

fn features() -> impl proptest::strategy::Strategy<Value = Features> {
    any::<[bool; 3]>().prop_map(|[time_lags, dates, register_limit]| Features {
        time_lags,
        dates,
        register_limit,
    })
}

fn is_honest_failure(error: &Error) -> bool {
    !matches!(error, Error::Violation(_) | Error::Invalid(_) | Error::OverCapacity { .. })
}

/// The greatest ratio among the simple circuits that continue `path`, a list of arcs.
fn greatest_ratio(problem: &Problem, path: &mut Vec<fugato_sched::Arc>) -> Ratio {
    let end = path[path.len() - 1].to;
    if end == path[0].from {
        let latency: i64 = path.iter().map(|arc| arc.latency).sum();
        let distance: u32 = path.iter().map(|arc| arc.distance).sum();
        return if latency > 0 { Ratio::new(latency.unsigned_abs(), distance.into()) } else { Ratio::ZERO };
    }
    let mut best = Ratio::ZERO;
    for arc in problem.arcs.iter().filter(|arc| arc.from == end) {
        if path.iter().all(|earlier| earlier.from != end) {
            path.push(*arc);
            best = best.max(greatest_ratio(problem, path));
            path.pop();
        }
    }
    best
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn every_engine_schedules_every_plain_loop(seed: u64, size in 1..24usize) {
        let problem = problem(seed, size, Features::default());
        let schedules = Engine::ALL.map(|engine| schedule_loop(&problem, &Options { engine, ..Options::default() }).unwrap());
        for schedule in &schedules {
            prop_assert_eq!(verify_loop(&problem, schedule), Ok(()));
            prop_assert_eq!(schedule.dates.iter().min(), Some(&0));
            prop_assert!(schedule.lower_bound >= bounds(&problem).unwrap().min_ii());
            prop_assert!(schedules.iter().all(|other| other.ii >= schedule.lower_bound));
        }
    }

    #[test]
    fn no_engine_gives_an_invalid_schedule_or_bound(seed: u64, size in 1..12usize, features in features()) {
        let problem = problem(seed, size, features);
        let results = Engine::ALL.map(|engine| schedule_loop(&problem, &Options { engine, max_conflicts: Some(400), ..Options::default() }));
        for result in &results {
            match result {
                Ok(schedule) => prop_assert!(results.iter().flatten().all(|other| other.ii >= schedule.lower_bound)),
                Err(error) => prop_assert!(is_honest_failure(error), "{error}"),
            }
        }
    }

    #[test]
    fn every_strategy_schedules_every_plain_block(seed: u64, size in 1..24usize) {
        let problem = problem(seed, size, Features::default());
        let best = schedule_block(&problem, Objective::Makespan, &BlockOptions::default()).unwrap();
        for strategy in Strategy::all() {
            match schedule_block(&problem, Objective::Makespan, &BlockOptions { strategy: Some(strategy), ..BlockOptions::default() }) {
                Ok(schedule) => {
                    prop_assert_eq!(verify_block(&problem, Objective::Makespan, &schedule), Ok(()));
                    prop_assert!(schedule.cost >= best.lower_bound && schedule.lower_bound <= best.cost);
                }
                Err(error) => prop_assert!(false, "{strategy:?}: {error}"),
            }
        }
    }

    #[test]
    fn the_recurrence_bound_is_the_greatest_ratio(seed: u64, size in 1..8usize) {
        let problem = problem(seed, size, Features::default());
        let greatest = problem.arcs.iter().map(|arc| greatest_ratio(&problem, &mut vec![*arc])).max();
        prop_assert_eq!(bounds(&problem).unwrap().recurrence, greatest.unwrap_or(Ratio::ZERO));
    }

    #[test]
    fn a_printed_problem_reads_back(seed: u64, size in 1..12usize, features in features()) {
        let mut problem = problem(seed, size, features);
        let mut request = json::parse(&json::print("p", &problem, Some(Objective::Lateness))).unwrap();
        for problem in [&mut problem, &mut request.problem] {
            problem.operations.iter_mut().flat_map(|operation| &mut operation.alternatives).for_each(|table| table.sort());
        }
        prop_assert_eq!(request, json::Request { name: "p".into(), problem, objective: Some(Objective::Lateness) });
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn exact_agrees_with_brute_force_on_loops(seed: u64, size in 1..=4usize, features in features()) {
        let problem = problem(seed, size, features);
        let least = (1..=6).find(|&ii| loop_fits(&problem, ii, 12));
        for engine in [Engine::Exact, Engine::Auto] {
            match schedule_loop(&problem, &Options { engine, effort: Effort::Max, max_ii: Some(6), ..Options::default() }) {
                Ok(schedule) => {
                    prop_assert!(schedule.optimal && least.is_none_or(|ii| ii >= schedule.ii), "{engine}: {schedule:?}");
                    prop_assert!(least == Some(schedule.ii) || schedule.dates.iter().any(|&date| date > 12));
                }
                Err(error) => prop_assert!(is_honest_failure(&error) && least.is_none(), "{engine}: {error}"),
            }
        }
    }

    #[test]
    fn exact_agrees_with_brute_force_on_blocks(seed: u64, size in 1..=5usize, features in features(), lateness: bool) {
        let problem = problem(seed, size, features);
        let objective = if lateness { Objective::Lateness } else { Objective::Makespan };
        let counts = !lateness || problem.operations.iter().any(|operation| operation.deadline.is_some());
        match schedule_block(&problem, objective, &BlockOptions { effort: Effort::Max, strategy: None }) {
            Ok(schedule) => {
                prop_assert!(schedule.optimal);
                prop_assert!(block_fits(&problem, objective, schedule.cost, *schedule.dates.iter().max().unwrap()));
                prop_assert!(!counts || !block_fits(&problem, objective, schedule.cost - 1, 10));
            }
            Err(error) => prop_assert!(is_honest_failure(&error) && !block_fits(&problem, objective, 100, 10), "{error}"),
        }
    }
}
