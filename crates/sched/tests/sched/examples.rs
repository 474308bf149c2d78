//! Small problems with known answers, and the tight loops of the benchmark.

use fugato_sched::{
    Arc, Effort, Error, Objective, Options, Problem, Ratio, Value, bounds, json, schedule_block,
    schedule_loop, verify_block, verify_loop,
};
use serde_json::{Value as Json, json};

fn parse(text: &Json) -> Problem {
    json::parse(&text.to_string()).unwrap().problem
}

fn answer(text: &Json) -> Json {
    serde_json::from_str(&json::answer(&text.to_string(), &Options::default()).text).unwrap()
}

/// Operations named `0`, `1` and so on, each with the fields given.
fn operations(kinds: &[(usize, Json)]) -> Json {
    let mut all: Vec<Json> = kinds.iter().flat_map(|(count, fields)| vec![fields.clone(); *count]).collect();
    all.iter_mut().enumerate().for_each(|(index, operation)| operation["name"] = index.to_string().into());
    all.into()
}

/// Two loads feed an addition; the result of each is a value.
fn sum_of_loads(limit: Option<u32>) -> Json {
    json!({"resources": {"memory": 1}, "registers": {"x": limit}, "values": {"a": {"class": "x"}, "b": {"class": "x"}},
        "operations": operations(&[(2, json!({"uses": {"memory": 1}})), (1, json!({}))]),
        "arcs": [{"from": "0", "to": "2", "latency": 3, "value": "a"}, {"from": "1", "to": "2", "latency": 3, "value": "b"}]})
}

#[test]
fn the_resource_bound_pools_alternatives() {
    let either = json!({"alternatives": [{"uses": {"slot2": 1}}, {"uses": {"slot3": 1}}]});
    let problem = parse(
        &json!({"resources": {"slot1": 1, "slot2": 1, "slot3": 1}, "operations": operations(&[(5, either)])}),
    );
    let bounds = bounds(&problem).unwrap();
    assert_eq!((bounds.resource, bounds.critical_resource, bounds.min_ii()), (Ratio::new(5, 2), Some(1), 3));
}

#[test]
fn the_critical_circuit_may_span_several_iterations() {
    let problem = parse(&json!({"operations": operations(&[(3, json!({}))]), "arcs": [
        {"from": "0", "to": "0", "latency": 2, "distance": 1}, {"from": "0", "to": "1", "latency": 1},
        {"from": "1", "to": "2", "latency": 4, "distance": 1}, {"from": "2", "to": "1", "latency": 3, "distance": 2}]}));
    let bounds = bounds(&problem).unwrap();
    assert_eq!((bounds.recurrence.to_string().as_str(), bounds.critical_circuit), ("7/3", vec![1, 2]));
}

#[test]
fn operations_that_exclude_each_other_raise_the_bound_without_a_solver() {
    let (load, wide) = (json!({"uses": {"issue": 1, "memory": 1}}), json!({"uses": {"issue": 2}}));
    let problem = parse(
        &json!({"resources": {"issue": 2, "memory": 1}, "operations": operations(&[(20, load), (15, wide)])}),
    );
    let schedule = schedule_loop(&problem, &Options { effort: Effort::Quick, ..Options::default() }).unwrap();
    assert_eq!((bounds(&problem).unwrap().min_ii(), schedule.ii, schedule.optimal), (25, 35, true));
}

#[test]
fn a_register_limit_raises_the_ii_and_the_bound() {
    let figures = |limit| {
        let schedule = schedule_loop(&parse(&sum_of_loads(limit)), &Options::default())?;
        Ok((schedule.ii, schedule.optimal, schedule.registers[0]))
    };
    assert_eq!(figures(None), Ok((2, true, 4)));
    assert_eq!(figures(Some(3)), Ok((3, true, 3)));
    assert_eq!(figures(Some(2)), Ok((4, true, 2)));
    assert_eq!(figures(Some(1)), Err(Error::TooManyRegisters { class: "x".into(), needed: 2, limit: 1 }));
}

/// Copies of `c[i] = a[i] * b[i] + k` on four slots, of which two reach memory and the other two multiply.
fn unrolled_product(copies: usize, limit: u32) -> Problem {
    let on = |slots: [&str; 2]| json!({"alternatives": slots.map(|slot| json!({"uses": {slot: 1}}))});
    let (memory, arithmetic) = (on(["s0", "s1"]), on(["s2", "s3"]));
    let kinds = [(2, memory.clone()), (2, arithmetic), (1, memory)];
    let kinds: Vec<_> = kinds.iter().cycle().take(kinds.len() * copies).cloned().collect();
    let mut problem =
        parse(&json!({"resources": {"s0": 1, "s1": 1, "s2": 1, "s3": 1}, "registers": {"x": limit},
        "operations": operations(&kinds)}));
    problem.values = vec![Value { class: 0, size: 1 }; problem.operations.len()];
    for first in (0..problem.operations.len()).step_by(5) {
        for (from, to, latency) in [(0, 2, 2), (1, 2, 2), (2, 3, 3), (3, 4, 1)] {
            let (from, to) = (first + from, first + to);
            problem.arcs.push(Arc { from, to, latency, distance: 0, value: Some(from) });
        }
    }
    problem
}

#[test]
fn a_long_body_is_paced_to_fit_its_registers() {
    let quick = Options { effort: Effort::Quick, ..Options::default() };
    let schedule = schedule_loop(&unrolled_product(40, 8), &quick).unwrap();
    assert_eq!((schedule.ii, schedule.optimal), (60, true));
    // One copy's two loads take every register, so the copies can hardly overlap.
    let starved = schedule_loop(&unrolled_product(40, 2), &quick).unwrap();
    assert!(starved.lower_bound >= 160 && starved.registers == [2], "{starved:?}");
}

#[test]
fn a_table_too_large_to_hold_is_refused() {
    let resources: serde_json::Map<_, _> = (0..1024).map(|index| (format!("r{index}"), json!(1))).collect();
    let mut text = json!({"resources": resources, "operations": operations(&[(2, json!({}))]), "arcs": [
        {"from": "0", "to": "1", "latency": 500_000}, {"from": "1", "to": "0", "latency": 0, "distance": 1}]});
    assert_eq!(answer(&text)["error"], "the loop needs an II of at least 500000, beyond the limit of 16384");
    text["objective"] = "makespan".into();
    assert!(answer(&text)["error"].as_str().unwrap().ends_with("beyond the limit of 16384"));
}

#[test]
fn skipped_iis_are_not_refuted() {
    let problem = parse(&sum_of_loads(None));
    let schedule = schedule_loop(&problem, &Options { min_ii: Some(5), ..Options::default() }).unwrap();
    assert_eq!((schedule.ii, schedule.lower_bound, schedule.optimal), (5, 2, false));
    let capped = schedule_loop(&problem, &Options { max_ii: Some(1), ..Options::default() });
    assert_eq!(capped, Err(Error::NoSchedule { max_ii: Some(1) }));
}

#[test]
fn a_circuit_of_latency_0_shares_a_cycle() {
    let mut text = json!({"resources": {"issue": 2}, "operations": operations(&[(4, json!({"uses": {"issue": 1}}))]),
        "arcs": [{"from": "1", "to": "3", "latency": 0}, {"from": "3", "to": "1", "latency": 0}]});
    for (objective, figure) in [("period", "ii"), ("makespan", "makespan")] {
        text["objective"] = objective.into();
        let answer = answer(&text);
        assert_eq!((&answer[figure], &answer["dates"]["1"]), (&json!(2), &answer["dates"]["3"]));
    }
}

#[test]
fn lateness_lets_a_deadline_pass_and_the_other_objectives_do_not() {
    let job = json!({"uses": {"unit": 1}, "duration": 3, "release": 1, "deadline": 5});
    let mut text =
        json!({"objective": "lateness", "resources": {"unit": 1}, "operations": operations(&[(2, job)])});
    assert_eq!((&answer(&text)["lateness"], &answer(&text)["optimal"]), (&json!(2), &json!(true)));
    for objective in ["makespan", "period"] {
        text["objective"] = objective.into();
        assert_eq!(answer(&text)["error"], "operation `1` misses its deadline 5: it is complete at 7");
    }
}

#[test]
fn a_problem_without_operations_has_a_schedule() {
    assert_eq!(answer(&json!({"operations": []}))["ii"], 1);
    assert_eq!(answer(&json!({"operations": [], "objective": "makespan"}))["makespan"], 0);
}

#[test]
fn bad_problems_are_explained() {
    let arc = |from: &str, to: &str, latency: i64| json!({"from": from, "to": to, "latency": latency});
    let cases = [
        ("arcs", json!([arc("0", "9", 1)]), "the arc from `0` to `9` names the unknown operation `9`"),
        (
            "arcs",
            json!([arc("0", "1", 2), arc("1", "0", -1)]),
            "a circuit of distance 0 has latency 1: 0 -> 1 -> 0",
        ),
        ("arcs", json!([arc("0", "1", i64::MIN)]), "beyond the limit of 1048576"),
        (
            "resources",
            json!({"memory": 0}),
            "operation `0` needs 1 of resource `memory`, whose capacity is 0",
        ),
        ("resources", json!({}), "operation `0` names the unknown resource `memory`"),
        ("registers", json!({}), "value `a` names the unknown register class `x`"),
        ("operations", json!([{"name": "0"}, {"name": "0"}]), "duplicate operation `0`"),
        ("operations", json!([{"name": "0", "use": {}}]), "unknown field `use`"),
        (
            "objective",
            json!("speed"),
            "unknown objective `speed`; expected one of makespan, lateness, period",
        ),
    ];
    for (field, content, expected) in cases {
        let mut text = sum_of_loads(None);
        text[field] = content;
        let error = answer(&text)["error"].to_string();
        assert!(error.contains(expected), "{error}");
    }
    let mut problem = parse(&sum_of_loads(None));
    problem.arcs[0].to = 7;
    assert_eq!(bounds(&problem), Err(Error::Invalid("arc 0 names operation 7, but there are only 3".into())));
}

#[test]
fn the_verifier_names_each_broken_rule() {
    let problem = parse(&sum_of_loads(Some(4)));
    let valid = schedule_loop(&problem, &Options::default()).unwrap();
    let cases = [
        ([0, 1, 3], 4, 2, "`2` starts 2 cycles after `1`"),
        ([0, 2, 5], 4, 3, "row 0 holds 2 of `memory`"),
        ([-1, 0, 3], 4, 3, "`0` starts at -1"),
        ([0, 1, 4], 3, 3, "it holds 4 of `x`, not 3"),
        ([0, 1, 6], 6, 4, "above the limit"),
        ([0, 1, 4], 4, 2, "it has 3 stages"),
    ];
    for (dates, registers, stages, expected) in cases {
        let schedule = fugato_sched::LoopSchedule {
            dates: dates.into(),
            registers: vec![registers],
            stages,
            ..valid.clone()
        };
        let error = verify_loop(&problem, &schedule).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let mut block = schedule_block(&problem, Objective::Makespan, &Default::default()).unwrap();
    block.cost -= 1;
    assert_eq!(
        verify_block(&problem, Objective::Makespan, &block),
        Err(Error::Violation("its makespan is 5, not 4".into()))
    );
}

#[test]
fn the_tight_loops_reach_their_best_known_ii_with_a_proof() {
    let read = |name| {
        std::fs::read_to_string(format!("{}/../../bench/problems/{name}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    let (problems, key) = (read("tight.jsonl"), read("tight.key.tsv"));
    assert_eq!(problems.lines().count(), 60);
    for (line, row) in problems.lines().zip(key.lines().skip(1)) {
        let request = json::parse(line).unwrap();
        let schedule = schedule_loop(&request.problem, &Options::default()).unwrap();
        let row: Vec<&str> = row.split('\t').collect();
        assert_eq!(
            (request.name.as_str(), schedule.ii.to_string().as_str(), schedule.optimal),
            (row[0], row[3], true)
        );
    }
}
