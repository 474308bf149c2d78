//! `fugato run` and `fugato targets`.

use std::fs;

use serde_json::{Value, json};

use crate::{Outcome, assert_refused, fugato};

/// `scale(n, factor, from, to)` multiplies floats and returns the last product.
const AARCH64: &str = "\
.globl scale, first, same
scale:
  ldr s1, [x1], #4
  fmul s1, s1, s0
  str s1, [x2], #4
  subs w0, w0, #1
  b.ne scale
  fmov s0, s1
  ret
first:
  ldr w0, [x0]
same:
  ret
";

const HEXAGON: &str = "\
scale:
  loop0(1f,r0)
1: r0 = memw(r2++#4)
  { r0 = sfmpy(r0,r1); memw(r3++#4) = r0.new }:endloop0
  jumpr r31
second:
  { r1:0 = r3:2; jumpr r31 }
";

fn run_on(target: &str, text: &str, call: &str, options: &[&str]) -> Outcome {
    fugato(&[&["run", "-", "--target", target, "--call", call], options].concat(), text)
}

fn run(call: &str, options: &[&str]) -> Outcome {
    run_on("cortex-a55", AARCH64, call, options)
}

#[track_caller]
fn parsed(outcome: Outcome) -> Value {
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn json_of(call: &str) -> Value {
    parsed(run(call, &["--json"]))
}

/// Rounding hides the last bit of a double, which `serde_json` may misread.
fn single(number: &Value) -> f32 {
    number.as_f64().unwrap() as f32
}

fn numbers(buffer: &Value) -> Vec<f32> {
    buffer.as_array().unwrap().iter().map(single).collect()
}

#[test]
fn both_cores_compute_the_same_from_the_same_seeds() {
    let call = "scale(9, 2.0f, f32[9], f32[9]) -> f32";
    let (arm, hexagon) = (json_of(call), parsed(run_on("hexagon-v67", HEXAGON, call, &["--json"])));
    let doubled = Vec::from_iter(numbers(&arm["buffers"][0]).into_iter().map(|number| 2.0 * number));
    assert_eq!((numbers(&arm["buffers"][1]), single(&arm["result"])), (doubled.clone(), doubled[8]));
    assert_eq!((&arm["buffers"], &arm["result"]), (&hexagon["buffers"], &hexagon["result"]));
    assert_eq!((&hexagon["cycles"], &hexagon["stalls"]["operand"]), (&json!(29), &json!(9)));
}

#[test]
fn the_text_names_the_lines_that_stall() {
    let expected = "\
cycles        29 (modelled, hexagon-v67)
instructions  38
stalls        9 (operand 9)
  line 4      9  { r0 = sfmpy(r0,r1); memw(r3++#4) = r0.new }:endloop0
result        0.0
zeros         u32[9] 0 0 0 0 0 0 ...
argument3     f32[9] 0.0 0.0 0.0 0.0 0.0 0.0 ...
";
    assert_eq!(
        run_on("hexagon-v67", HEXAGON, "scale(9, 2.0f, zeros=u32[9]<1, f32[9]) -> f32", &[]).stdout,
        expected
    );
}

#[test]
fn seeded_values_depend_only_on_the_position() {
    let (short, long) =
        (json_of("same(1, i16[3])"), json_of("same(u8[2], i16[500], i16[500]<300, f16[500]<1)"));
    let [_, plain, bounded, halves] = [0, 1, 2, 3].map(|at| numbers(&long["buffers"][at]));
    assert_eq!((&numbers(&short["buffers"][0])[..], &short["result"]), (&plain[..3], &Value::Null));
    assert!(plain.iter().any(|&number| number < -30000.0));
    assert!(
        bounded.iter().all(|number| (0.0..300.0).contains(number))
            && bounded.iter().any(|&number| number > 290.0)
    );
    assert!(halves.iter().all(|number| (0.0..1.0).contains(number)));
}

#[test]
fn named_pointers_overlap() {
    let values = numbers(&json_of("scale(3, 2.0f, p=f32[4], p+1)")["buffers"][0]);
    assert_eq!(values, [1.0, 2.0, 4.0, 8.0].map(|factor| factor * values[0]));
    let before_its_name = json_of("first(p + 2, p = i32[3]) -> i32");
    assert_eq!(before_its_name["result"], before_its_name["buffers"][0][2]);
}

#[test]
fn literals_and_results_keep_their_types() {
    let result = |call: &str| json_of(call)["result"].clone();
    assert_eq!(result("same(-2) -> i64"), json!(-2));
    assert_eq!(result("same(2654435761u) -> u32"), json!(2_654_435_761u32));
    assert_eq!(result("same(-1LL) -> u64"), json!(u64::MAX));
    assert_eq!(result("same(0x1ff) -> i8"), json!(-1));
    assert_eq!(result("same(7, 1000000000.0f) -> f32"), json!(1e9));
    assert_eq!(result("same(-INFINITY) -> f32"), json!("-inf"));
    let pair = parsed(run_on("hexagon-v67", HEXAGON, "second(1, -8000000000LL) -> i64", &["--json"]));
    assert_eq!(pair["result"], json!(-8_000_000_000i64));
}

#[test]
fn saved_buffers_can_be_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let place = folder.path().join("new, folder").display().to_string();
    let saved = parsed(run("scale(5, 3.0f, f32[5], out=f32[5])", &["--json", "--save", &place]));
    assert_eq!(
        json_of(&format!("same(@\"{place}/argument2.npy\", @\"{place}/out.npy\")"))["buffers"],
        saved["buffers"]
    );
}

#[test]
fn a_fault_names_its_line_and_saves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let overrun =
        run("scale(9, 2.0f, f32[9], out=f32[8])", &["--save", &folder.path().display().to_string()]);
    assert_refused(overrun, 1, &["<stdin>:5:3", "offset 32 of `out`, which has 32 bytes"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    assert_refused(
        run_on("hexagon-v67", HEXAGON, "scale(1, 2.0f, u8[9]+1, f32[1])", &[]),
        1,
        &[":3:4", "misaligned"],
    );
    assert_refused(
        run("scale(9, 2.0f, f32[9], f32[9])", &["--max-steps", "20"]),
        1,
        &["after 20 steps", "--max-steps"],
    );
}

#[test]
fn a_bad_call_is_marked_where_it_goes_wrong() {
    for (call, column, words) in [
        ("", 1, "expected a call"),
        ("same", 5, "expected `(`"),
        ("same(1 2)", 8, "expected `,` or `)`"),
        ("same(1,)", 8, "expected a number"),
        ("same(1.5x)", 6, "is not a number"),
        ("same(f31[2])", 6, "expected a type"),
        ("same(f64[99999999999])", 10, "a length from 0 to"),
        ("same(u8[2]<0)", 12, "a bound from 1 to 256"),
        ("same(p=u8[2], q+1)", 15, "no buffer is named `q`"),
        ("same(p=u8[2], p=u8[2])", 15, "two buffers"),
        ("same(@gone.npy)", 6, "no such file"),
        ("same(@Cargo.toml)", 6, "not a .npy file"),
        ("same() -> float", 11, "expected a type"),
        ("same() é", 8, "the end of the call"),
    ] {
        assert_refused(run(call, &[]), 1, &[&format!("--call:1:{column}\n"), words]);
    }
    assert_refused(run("sale()", &[]), 1, &["no function `sale`; it has scale, first, same"]);
    assert_refused(run_on("cortex-a55", "f: add x0,\n", "f()", &[]), 1, &["<stdin>:1:10"]);
}

#[test]
fn a_byte_order_mark_and_line_ends_change_nothing() {
    let call = "scale(9, 2.0f, f32[9], f32[9])";
    assert_eq!(
        run_on("cortex-a55", &format!("\u{feff}{}", AARCH64.replace('\n', "\r\n")), call, &[]),
        run(call, &[])
    );
}

#[test]
fn slower_loads_cost_their_cycles() {
    let cycles = |latency| {
        parsed(run("scale(10, 2.0f, f32[10], f32[10])", &["--json", "--load-latency", latency]))["cycles"]
            .as_u64()
    };
    assert_eq!(cycles("21"), cycles("20").map(|cycles| cycles + 10));
}

#[test]
fn a_target_is_a_listed_core_or_a_description() {
    let listing = fugato(&["targets"], "").stdout;
    let cores = Vec::from_iter(listing.lines().filter_map(|line| line.split(' ').next()));
    assert!(cores.contains(&"cortex-a53") && cores.contains(&"hexagon-v67"), "{listing}");
    assert_refused(run_on("cortex-a99", AARCH64, "same()", &[]), 2, &cores);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml").display().to_string();
    assert_refused(run_on(&path, AARCH64, "same()", &[]), 1, &["no such file"]);
    fs::write(&path, "format = 1\nname = mine").unwrap();
    assert_refused(run_on(&path, AARCH64, "same()", &[]), 1, &["mine.toml:2:8"]);
    fs::write(&path, "\u{feff}format = 1\r\nname = \"mine\"\r\nextends = \"hexagon-v67\"\r\n").unwrap();
    assert!(run_on(&path, HEXAGON, "second()", &[]).stdout.contains("1 (modelled, mine)"));
}
