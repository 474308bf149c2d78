//! Random problems that use every feature of the model.

use fastrand::Rng;
use fugato_sched::{Arc, Operation, Problem, RegisterClass, ReservationTable, Resource, Usage, Value};

/// Which awkward features a problem may have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// Arcs of distance 0 that point backward, with a latency of at most 0.
    pub time_lags: bool,
    pub dates: bool,
    pub register_limit: bool,
}

pub fn problem(seed: u64, operations: usize, features: Features) -> Problem {
    let rng = &mut Rng::with_seed(seed);
    let resource = |index| Resource { name: format!("r{index}"), capacity: rng.u32(1..=2) };
    let resources: Vec<Resource> = (0..3).map(resource).collect();
    let limit = features.register_limit.then(|| rng.u32(1..=operations as u32 + 1));
    let mut problem = Problem {
        operations: (0..operations).map(|index| operation(rng, index, &resources, features)).collect(),
        resources,
        register_classes: vec![RegisterClass { name: "x".into(), limit }],
        values: (0..operations).map(|_| Value { class: 0, size: 1 + u32::from(rng.u8(..6) == 0) }).collect(),
        arcs: Vec::new(),
    };
    for _ in 0..rng.usize(..=2 * operations) {
        let (from, to) = (rng.usize(..operations), rng.usize(..operations));
        let distance = if from < to && rng.u8(..5) > 0 { 0 } else { rng.u32(1..=2) };
        let tied = rng.u8(..8) == 0;
        let value = rng.bool().then_some(if tied { from / 2 } else { from });
        let latency = rng.i64(-1..=3);
        problem.arcs.push(Arc { from, to, latency, distance, value });
        if features.time_lags && distance == 0 && rng.u8(..4) == 0 {
            let latency = -latency.max(0) - rng.i64(0..=1);
            problem.arcs.push(Arc { from: to, to: from, latency, distance: 0, value: None });
        }
    }
    problem
}

fn operation(rng: &mut Rng, index: usize, resources: &[Resource], features: Features) -> Operation {
    Operation {
        name: format!("o{index}"),
        alternatives: (0..[0, 1, 1, 1, 1, 2, 2][rng.usize(..7)]).map(|_| table(rng, resources)).collect(),
        duration: rng.u32(0..=2),
        release: (features.dates && rng.u8(..3) == 0).then(|| rng.i64(-1..=3)),
        deadline: (features.dates && rng.u8(..3) == 0).then(|| rng.i64(2..=6 + index as i64)),
    }
}

fn table(rng: &mut Rng, resources: &[Resource]) -> ReservationTable {
    let mut table: ReservationTable = Vec::new();
    for entry in 0..rng.usize(1..=3) {
        let (resource, cycle) = (rng.usize(..resources.len()), if entry == 0 { 0 } else { rng.u32(0..=2) });
        if table.iter().all(|usage| (usage.resource, usage.cycle) != (resource, cycle)) {
            table.push(Usage { resource, cycle, amount: rng.u32(1..=resources[resource].capacity) });
        }
    }
    table
}
