//! `fugato superloop`. Its output is built with the host's compilers, and must print what its input does.

mod in_compile;
mod random;

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::{fugato, output_of};

const MATMUL: &str = include_str!("../../../../../bench/nests/matmul.c");
const FEATURES: &str = include_str!("features.c");
const WARNINGS: [&str; 5] = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"];

fn reordered(text: &str, options: &[&str]) -> (String, Vec<Value>) {
    let remarks = tempfile::NamedTempFile::new().unwrap();
    let outcome =
        fugato(&[&["superloop", "-", "--remarks", remarks.path().to_str().unwrap()], options].concat(), text);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let remarks: Value = serde_json::from_slice(&fs::read(remarks.path()).unwrap()).unwrap();
    (outcome.stdout, remarks["regions"].as_array().unwrap().clone())
}

fn printed(text: &str, compiler: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("in.c"), folder.path().join("program"));
    fs::write(&source, text).unwrap();
    let mut build = Command::new(compiler[0]);
    output_of(build.args(&compiler[1..]).arg(&source).args(["-ffp-contract=off", "-lm", "-o"]).arg(&program));
    // Threads that spin would starve the other tests.
    output_of(Command::new(program).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"))
}

fn count_reordered(remarks: &[Value]) -> usize {
    remarks.iter().filter(|remark| remark["status"] == "reordered").count()
}

#[test]
fn the_seven_steps_find_the_textbook_order_of_a_matrix_product() {
    let outcome = fugato(&["superloop", "-", "--method", "superloop", "--dump"], MATMUL);
    let expected = [
        "== 1. sizes matmul:6\nm = 8\n",
        "== 2. instances matmul:6\nS0(0,0) S1(0,0,0) S1(0,0,1)",
        "== 3. reorder matmul:6\ncandidate 1\nS0(0,0) S0(0,1)",
        "  for x1 < 8\n    for x2 < 8\n      S1(x0,x2,x1)\n",
        "candidate 1\nS0(i,j) = (i,0,j)\nS1(i,j,k) = (i,1,k,j)\n",
        "legal\nS0: i parallel, j vectorized\nS1: i parallel, j vectorized\n",
        "      c[i][j] += a[i][k] * b[k][j];\n",
        "matmul: reordered by superloop: tiled, parallel, vectorized, unrolled and jammed\n",
    ];
    expected
        .iter()
        .for_each(|part| assert!(outcome.stderr.contains(part), "{part} is not in {}", outcome.stderr));
    assert!(
        ["S1(i,j,k) = (i,1,k,j) */", "#pragma omp parallel for", "#pragma omp simd"]
            .iter()
            .all(|it| outcome.stdout.contains(it))
    );
}

#[test]
fn every_kind_of_region_keeps_its_results_and_builds_without_warnings() {
    let (text, remarks) = reordered(FEATURES, &["--least-work", "0"]);
    let of_kernels = Vec::from_iter(
        remarks.into_iter().filter(|it| !["show", "main"].contains(&it["function"].as_str().unwrap())),
    );
    assert_eq!((count_reordered(&of_kernels), of_kernels.len()), (6, 6), "{of_kernels:#?}");
    let expected = printed(FEATURES, &["gcc"]);
    for compiler in [
        &["gcc", "-O2", "-fopenmp"][..],
        &["gcc"],
        &["clang-22", "-O2", "-fopenmp"],
        &["clang-22", "-fsanitize-trap=all", "-fsanitize=undefined"],
    ] {
        assert_eq!(printed(&text, &[compiler, &WARNINGS].concat()), expected, "{compiler:?}");
    }
    assert_eq!(printed(&text, &["gcc", "-DSIZE=101"]), printed(FEATURES, &["gcc", "-DSIZE=101"]));
}

#[test]
fn random_nests_keep_their_results() {
    let (first, count) =
        std::env::var("EFFORT").map_or((0, 24), |effort| (100 * effort.parse::<u64>().unwrap(), 100));
    let names = Vec::from_iter((first..first + count).map(|seed| format!("nest{seed}"))).join(", ");
    let nests = String::from_iter((first..first + count).map(random::function));
    let source = format!("{nests}#define NESTS {names}\n{}", include_str!("main.c"));
    let (text, remarks) = reordered(&source, &["--least-work", "0"]);
    assert!(count_reordered(&remarks) > remarks.len() / 3, "{remarks:#?}");
    let [expected, found] =
        [(&source, "-O0"), (&text, "-fopenmp")].map(|(text, flag)| printed(text, &["gcc", flag]));
    assert_eq!(found.lines().count(), expected.lines().count());
    assert_eq!(found.lines().zip(expected.lines()).find(|(found, expected)| found != expected), None);
}

#[test]
fn text_outside_a_region_stays_however_it_was_saved() {
    let (before, after) =
        (MATMUL.split("#pragma scop").next().unwrap(), MATMUL.rsplit("endscop").next().unwrap());
    let (clean, _) = reordered(MATMUL, &[]);
    assert!(clean.starts_with(before) && clean.ends_with(after));
    let saved = |text: &str| format!("\u{feff}/* caf\u{e9} */\n{}", text.trim_end()).replace('\n', "\r\n");
    assert_eq!(reordered(&saved(MATMUL), &[]).0, saved(&clean));
}

#[test]
fn a_region_that_cannot_be_reordered_is_kept_and_the_remark_points_at_the_cause() {
    let cases = [
        ("a[i][i * j] = 0;", "i * j", "`i * j` is not affine"),
        ("a[index[i]][j] = 0;", "index[i]", "`index[i]` is not affine"),
        ("a[j][i] = outside(i);", "outside", "`outside` is not known to be a pure function"),
        ("if (a[j][i] > 0) break;", "break", "`break` is not static control"),
        (
            "rows[j][i] = 0;",
            "rows",
            "`rows[j][i]` is reached through a table of pointers, whose rows may overlap",
        ),
        ("a[j][i] = j++;", "", "`j` is a counter, and is also assigned elsewhere"),
        ("a[0][0] = a[0][0] * 2 + 1;", "", "no legal order is modelled to be faster"),
    ];
    for (statement, culprit, reason) in cases {
        let text = format!(
            "int outside(int);\nvoid f(int n, int a[n][n], int *index, int **rows) {{\n#pragma scop\n\
             for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)\n{statement}\n#pragma endscop\n}}\n"
        );
        let (output, remarks) = reordered(&text, &[]);
        assert_eq!((&output, remarks[0]["reason"].as_str()), (&text, Some(reason)));
        if !culprit.is_empty() {
            assert_eq!(
                (&remarks[0]["line"], &remarks[0]["column"]),
                (&5.into(), &(statement.find(culprit).unwrap() + 1).into())
            );
        }
    }
}

#[test]
fn only_fast_math_splits_a_sum() {
    let text = "void f(int n, float a[restrict n][n], float *restrict x, float *restrict y) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j]; }";
    assert!(!reordered(text, &[]).0.contains("reduction"));
    assert!(reordered(text, &["-ffast-math"]).0.contains("simd reduction(+ : "));
}

#[test]
fn bad_input_is_located() {
    let cases = [
        ("void f(void) {\n#pragma scop\n}\n", "no `#pragma endscop` after it", ":2:"),
        (
            "void f(int n) {\n#pragma scop\nif (n) {\n#pragma endscop\n} }\n",
            "does not hold whole statements",
            ":2:",
        ),
        ("void f(int n) {\nfor (int i = 0; i < n i++);\n}\n", "expected", ":2:"),
        ("\n\n#include \"gone.h\"\n", "cannot find `gone.h`", ":3:"),
    ];
    for (text, message, line) in cases {
        let outcome = fugato(&["superloop", "-"], text);
        assert!(outcome.status == 1 && outcome.stdout.is_empty(), "{outcome:?}");
        assert!(outcome.stderr.contains(message) && outcome.stderr.contains(line), "{}", outcome.stderr);
    }
}
