//! Kalray's KV3 through the commands.

use crate::compile::compiled;
use crate::fugato;
use crate::optimize::{assert_same_results, optimized};

const AXPY: &str = include_str!("../../../../examples/kv3_axpy.s");
const SAXPY_OF_VECTORS: &str = "typedef float four __attribute__((vector_size(16)));
void saxpy(long n, float a, const four *restrict x, four *restrict y) {
    for (long i = 0; i < n; i++)
        y[i] += a * x[i];
}";

#[test]
fn hand_written_loops_are_pipelined() {
    for core in ["kv3-1", "kv3-2"] {
        let (output, loops) = optimized(core, &[], AXPY);
        assert!(loops.iter().all(|it| it["status"] == "pipelined" && it["proven"] == true), "{loops:?}");
        assert!(loops[0]["ii"] == 3.0 && output.contains("lws.s"), "{output}");
        for n in [0, 1, 7, 8, 41] {
            for call in [
                format!("axpy({n}, 1.5f, f32[{n}], f32[{n}])"),
                format!("until(i32[400]<{}, 1) -> i64", n + 1),
            ] {
                assert_same_results(core, [AXPY, &output], &call);
            }
        }
    }
}

#[test]
fn saxpy_takes_three_cycles_a_vector_even_past_the_cache() {
    let interval = |options: &[&str]| {
        let (text, loops) = compiled("kv3-2", &[&["-ffp-contract=fast"], options].concat(), SAXPY_OF_VECTORS);
        assert_eq!(text.contains("lq.u"), !options.is_empty());
        loops[0]["ii"].as_f64().unwrap()
    };
    assert_eq!([interval(&[]), interval(&["--uncached-loads"])], [3.0, 3.0]);
    assert!(interval(&["--uncached-loads", "--disable", "expand"]) > 3.0);
}

#[test]
fn only_a_core_that_has_them_takes_uncached_loads() {
    let outcome = fugato(&["compile", "-", "--target", "st231", "--uncached-loads"], SAXPY_OF_VECTORS);
    assert!(outcome.status == 1 && outcome.stderr.contains("`st231` has no uncached loads"), "{outcome:?}");
}

#[test]
fn an_average_of_doubles_works_on_pairs() {
    let source = "void average(int n, const double *restrict x, double *restrict y) {
        for (int i = 1; i < n - 1; i++)
            y[i] = (x[i - 1] + x[i] + x[i + 1]) * (1.0 / 3);
    }";
    let (text, _) = compiled("kv3-2", &[], source);
    assert!(["lq ", "fadddp", "loopdo"].iter().all(|word| text.contains(word)), "{text}");
}

#[test]
fn a_clamped_distance_is_two_instructions() {
    let source = "int distance(int a, int b) {
        long d = (long)a - (long)b;
        if (d > 2147483647) d = 2147483647;
        if (d < -2147483648) d = -2147483648;
        if (d < 0) d = -d;
        return (int)d;
    }";
    let (text, _) = compiled("kv3-1", &[], source);
    let words = text.lines().filter_map(|line| line.split_whitespace().next());
    let mnemonics = Vec::from_iter(words.filter(|word| word.chars().all(char::is_alphabetic)));
    assert_eq!(mnemonics, ["sbfsw", "absw", "ret"]);
}

#[test]
fn a_conditional_load_extends_to_the_whole_register() {
    let source = "void f(int c, const unsigned short *p, long *q) { if (c) *q = *p; }";
    assert!(compiled("kv3-2", &[], source).0.contains("lhz.wnez"));
}
