//! `fugato schedule`.

use std::fs;

use serde_json::{Value as Json, json};

use crate::{Outcome, fugato};

/// Two operations on one port. As a loop, their recurrence takes 4 cycles for 2 iterations.
fn problem(name: &str) -> Json {
    json!({"name": name, "resources": {"memory": 1},
        "operations": [{"name": "a", "uses": {"memory": 1}}, {"name": "b", "uses": {"memory": 1}}],
        "arcs": [{"from": "a", "to": "b", "latency": 3}, {"from": "b", "to": "a", "latency": 1, "distance": 2}]})
}

fn changed(name: &str, field: &str, content: Json) -> String {
    let mut problem = problem(name);
    problem[field] = content;
    problem.to_string()
}

fn schedule(input: impl AsRef<[u8]>) -> Outcome {
    fugato(&["schedule", "-"], input)
}

fn answers(outcome: &Outcome) -> Vec<Json> {
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_problem_gets_one_line_and_a_pipe_gets_no_progress() {
    let outcome = schedule(format!("{}\n{}\n", problem("p"), changed("q", "objective", json!("makespan"))));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    let [first, second] = &answers(&outcome)[..] else { panic!("{outcome:?}") };
    assert_eq!(
        json!([first["name"], first["ii"], first["lower_bound"], first["optimal"]]),
        json!(["p", 2, 2, true])
    );
    assert_eq!(first["dates"], json!({"a": 0, "b": 3}));
    assert_eq!(
        second,
        &json!({"name": "q", "makespan": 4, "lower_bound": 4, "optimal": true, "dates": {"a": 0, "b": 3}})
    );
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let (p, q) = (problem("p"), problem("q"));
    let clean = schedule(format!("{p}\n{q}\n"));
    assert_eq!(answers(&clean).len(), 2);
    for text in [
        format!("\u{feff}{p}\r\n{q}\r\n"),
        format!("\n \t\r\n  {p} \n\n{q}"),
        format!("\u{feff}\r\n{p}\n\u{feff}{q}\n\n"),
    ] {
        assert_eq!(schedule(&text), clean, "{text:?}");
    }
    assert_eq!(schedule("\u{feff}\r\n"), Outcome { status: 0, stdout: String::new(), stderr: String::new() });
}

#[test]
fn a_bad_problem_gets_an_error_line_and_the_others_are_solved() {
    let circuit = json!([{"from": "a", "to": "b", "latency": 3}, {"from": "b", "to": "a", "latency": 1}]);
    let cases = [
        (changed("unknown", "resources", json!({})), "unknown resource `memory`"),
        (changed("demand", "resources", json!({"memory": 0})), "whose capacity is 0"),
        (changed("circuit", "arcs", circuit), "a -> b -> a"),
        (
            changed("late", "operations", json!([{"name": "a"}, {"name": "b", "deadline": 2}])),
            "`b` misses its deadline 2",
        ),
        (r#"{"name": "cut", "operations": ["#.to_owned(), "at column 31"),
        ("[".repeat(100_000), "one JSON object"),
    ];
    let bad: Vec<&str> = cases.iter().map(|(line, _)| line.as_str()).collect();
    let outcome = schedule(format!("\n{}\n{}\n", bad.join("\n"), problem("good")));
    let answers = answers(&outcome);
    assert_eq!((outcome.status, &answers[2]["name"], &answers[6]["ii"]), (1, &json!("circuit"), &json!(2)));
    for (answer, (_, expected)) in answers.iter().zip(&cases) {
        assert!(answer["error"].as_str().unwrap().contains(expected), "{answer}");
    }
    assert!(
        outcome.stderr.contains("6 of 7 problems") && outcome.stderr.contains("<stdin>:4: a circuit"),
        "{outcome:?}"
    );
}

#[test]
fn the_engine_and_the_effort_can_be_chosen() {
    for engine in ["convergent", "swing", "iterative", "slack", "backtrack", "exact"] {
        let outcome =
            fugato(&["schedule", "-", "--engine", engine, "--effort", "max"], problem("p").to_string());
        let answer = &answers(&outcome)[0];
        assert_eq!((&answer["engine"], &answer["ii"]), (&json!(engine), &json!(2)));
    }
    let outcome = fugato(&["schedule", "-", "--engine", "fastest"], "");
    assert!(outcome.status == 2 && outcome.stderr.contains("convergent"), "{outcome:?}");
}

#[test]
fn files_are_read_and_written() {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["in.jsonl", "out.jsonl"].map(|name| folder.path().join(name).display().to_string());
    let missing = fugato(&["schedule", &from, "-o", &to], "");
    assert!(missing.status == 1 && missing.stderr.contains("no such file") && !fs::exists(&to).unwrap());

    fs::write(&from, problem("p").to_string()).unwrap();
    let outcome = fugato(&["schedule", &from, "-o", &to], "");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, ""));
    assert_eq!(fs::read_to_string(&to).unwrap(), schedule(problem("p").to_string()).stdout);
}
