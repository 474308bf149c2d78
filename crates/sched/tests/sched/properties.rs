//! What holds for every problem.

use fugato_sched::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::generate::{Features, problem};

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn every_engine_finds_a_valid_schedule(seed: u64, size in 1..24usize) {
        let problem = problem(seed, size, Features::default());
        for engine in Engine::ALL {
            let schedule = schedule_loop(&problem, &Options { engine, ..Options::default() }).unwrap();
            prop_assert_eq!(verify_loop(&problem, &schedule), Ok(()));
            prop_assert!(schedule.lower_bound >= bounds(&problem).unwrap().min_ii());
        }
        let block = schedule_block(&problem, Objective::Makespan, &BlockOptions::default()).unwrap();
        prop_assert_eq!(verify_block(&problem, Objective::Makespan, &block), Ok(()));
    }
}
