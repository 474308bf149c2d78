//! Loops whose speed rests on one way to select or to order their operations.

use super::compile::{compiled, run_both_ways};

/// A loop that stores `value`, which may use `a[i]` and `b[i]`.
fn mapping(ty: &str, value: &str) -> String {
    format!(
        "#include <stdint.h>
        #define MIN(x, y) ((x) < (y) ? (x) : (y))
        void f(int n, const {ty} *restrict a, const {ty} *restrict b, {ty} *restrict out) {{
            for (int i = 0; i < n; i++) out[i] = {value};
        }}"
    )
}

fn assert_selects(core: &str, (ty, element): (&str, &str), value: &str, instruction: &str) {
    let source = mapping(ty, value);
    let assembly = compiled(core, &[], &source).0;
    assert!(assembly.contains(instruction), "{value} lacks `{instruction}`:\n{assembly}");
    run_both_ways(core, &format!("f(203, {element}[609], {element}[609], {element}[203])"), &[], &source);
}

#[test]
fn neon_takes_tables_widening_products_and_rounding_shifts() {
    assert_selects("cortex-a55", ("uint8_t", "u8"), "a[3 * i] ^ a[3 * i + 1] ^ a[3 * i + 2]", "tbl");
    assert_selects("cortex-a55", ("int16_t", "i16"), "a[i] * a[i] >> 9", "smull2");
    assert_selects("cortex-a55", ("int32_t", "i32"), "(int64_t)a[i] * b[i] + (1 << 30) >> 31", "rshrn");
}

#[test]
fn averages_and_saturating_products_fill_their_registers() {
    let (halves, bytes) = (("int16_t", "i16"), ("uint8_t", "u8"));
    let fraction = "MIN(a[i] * b[i] + 16384 >> 15, 32767)";
    assert_selects("cortex-a55", halves, fraction, "sqrdmulh");
    assert_selects("hexagon-v67", halves, fraction, ":<<1:rnd:sat");
    assert_selects("cortex-a55", ("int32_t", "i32"), "MIN((int64_t)a[i] * b[i] >> 31, INT32_MAX)", "sqdmulh");
    assert_selects("cortex-a55", bytes, "a[i] < 40 ? 0 : a[i] - 40", "uqsub");
    assert!(!compiled("cortex-a55", &[], &mapping("uint8_t", "a[i] + b[i] + 1 >> 1")).0.contains("rshrn"));
    for (ty, instruction) in [(bytes, "vavgub"), (halves, "vavgh"), (("uint16_t", "u16"), "vavguh")] {
        assert_selects("hexagon-v67", ty, "a[i] + b[i] >> 1", instruction);
        assert_selects("hexagon-v67", ty, "a[i] + b[i] + 1 >> 1", ":rnd");
    }
    assert_selects("hexagon-v67", halves, "a[i] - b[i] >> 1", "vnavgh");
}

#[test]
fn every_core_gives_the_high_half_of_a_product() {
    let source = "int f(int a, int b) { return (long long)a * b >> 32; }
        unsigned g(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }";
    for core in ["cortex-a55", "hexagon-v67", "kv3-2", "st231", "shave"] {
        let result = |call: &str| run_both_ways(core, call, &[], source)["result"].clone();
        assert_eq!(["f(-1073741824, 20)", "g(3221225472, 20)"].map(result), [-5, 15], "{core}");
    }
}

#[test]
fn lanes_shift_by_their_own_amounts_and_count_trailing_zeros() {
    assert_selects("cortex-a55", ("int16_t", "i16"), "a[i] >> (b[i] & 15)", "sshl");
    assert_selects("hexagon-v67-hvx", ("uint32_t", "u32"), "__builtin_ctz(a[i] | 1u << 30)", "vcl0");
}

#[test]
fn a_short_counter_takes_lanes() {
    let source = "void f(short n, const int *restrict a, int *restrict out) {
        for (short i = 0; i < n; i++) out[i] = a[i] * 3;
    }";
    assert!(compiled("cortex-a55", &[], source).0.contains(".4s"));
    run_both_ways("cortex-a55", "f(203, i32[203], i32[203])", &[], source);
}

#[test]
fn the_rows_of_a_block_are_tested_once_for_alignment() {
    let source = "int f(int rows, int stride, const unsigned char *a, const unsigned char *b) {
        int sum = 0;
        for (int y = 0; y < rows; y++, a += stride, b += stride)
            for (int x = 0; x < 16; x++) sum += a[x] > b[x] ? a[x] - b[x] : b[x] - a[x];
        return sum;
    }";
    let cycles = |stride: u32| {
        let call = format!("f(100, {stride}, u8[4000], u8[4000])");
        run_both_ways("hexagon-v67", &call, &[], source)["cycles"].as_u64().unwrap()
    };
    // Four loads a row, and two in a packet. Only every eighth row is aligned at the odd stride.
    assert!(cycles(32) < 250 && cycles(33) > 1000);
}

#[test]
fn hvx_computes_in_lanes_of_two_words() {
    for value in [
        "(int64_t)a[i] * b[i] + (1 << 30) >> 31",
        "(int64_t)a[i] * 1518500250 - ((int64_t)b[i] * 256) >> 40",
        "(uint64_t)(uint32_t)a[i] * (uint32_t)b[i] << 7 >> 35",
        "MIN((int64_t)a[i] * b[i] >> 20, -77777777777) >> 3",
        "((uint64_t)a[i] * b[i] ^ 0x5555555555) * 0x9e3779b97f4a7c15 >> 32",
    ] {
        assert_selects("hexagon-v67-hvx", ("int32_t", "i32"), value, "vmpyo");
    }
}

#[test]
fn two_bounds_are_one_comparison() {
    let source =
        "int f(int x) { return x < -5 || x > 100; } int g(unsigned x) { return x >= 7 && x < 4000000000; }";
    assert_eq!(compiled("hexagon-v67", &[], source).0.matches("cmp.").count(), 2);
    let result = |call: &str| run_both_ways("hexagon-v67", call, &[], source)["result"].clone();
    assert_eq!(["f(-6)", "f(-5)", "f(100)", "f(101)"].map(result), [1, 0, 0, 1]);
    assert_eq!(["g(6)", "g(7)", "g(3999999999)", "g(4000000000)"].map(result), [0, 1, 1, 0]);
}

#[test]
fn the_product_on_a_sums_own_recurrence_is_fused() {
    let source = "void f(int n, const float *restrict x, float *restrict y) {
        float a = 0, b = 0;
        for (int i = 0; i < n; i++) { a = 0.9f * a + 0.1f * x[i]; y[i] = b = 0.8f * b + 0.2f * a; }
    }";
    assert_eq!(compiled("hexagon-v67", &["-ffp-contract=fast"], source).1[0]["rec_mii"], 2.0);
}

#[test]
fn restrict_reaches_accesses_with_an_unknown_index() {
    let source = "int f(int n, const int *restrict x, int *restrict kept) {
        int count = 0;
        for (int i = 0; i < n; i++) if (x[i] > 0) kept[count++] = x[i];
        return count;
    }";
    let remark = &compiled("cortex-a55", &[], source).1[0];
    // Only the count is carried. A load that waited for the store would add its latency.
    assert_eq!(remark["rec_mii"], 4.0, "{remark}");
}

#[test]
fn mixed_widths_beat_each_single_one() {
    for (core, kernel, call, widths) in [
        ("shave", "mix_hash", "mix_hash(4096, i32[4096], i32[4096])", ["32", "64", "128"]),
        ("hexagon-v67-hvx", "sad", "sad(8190, u8[8190], u8[8190])", ["32", "64", "1024"]),
    ] {
        let source = std::fs::read_to_string(format!("../../bench/kernels/{kernel}.c")).unwrap();
        let cycles =
            |options: &[&str]| run_both_ways(core, call, options, &source)["cycles"].as_u64().unwrap();
        let best_single = widths.map(|width| cycles(&["--vector-width", width])).into_iter().min().unwrap();
        assert!(10 * cycles(&[]) < 9 * best_single, "{core}");
    }
}

#[test]
fn a_conditional_count_does_not_wait_for_a_forwarded_predicate() {
    let source = "int f(int n, const short *restrict x, int *restrict kept) {
        int count = 0;
        for (int i = 0; i < n; i++) if (x[i] > 100 || x[i] < -20000) kept[count++] = i;
        return count;
    }";
    let remark = &compiled("hexagon-v67", &[], source).1[0];
    assert_eq!(remark["cycles_after"], 1.5, "{remark}");
}

#[test]
fn a_loop_is_pipelined_although_not_all_its_vectors_could_be_saved() {
    let source = "void f(int n, const char *restrict from, char *restrict to) {
        for (int i = 0; i < n; i++) for (int c = 0; c < 3; c++) to[3 * i + c] = from[3 * i + 2 - c];
    }";
    let remark = &compiled("hexagon-v67-hvx", &[], source).1[0];
    assert_eq!(remark["status"], "pipelined", "{remark}");
    run_both_ways("hexagon-v67-hvx", "f(1000, u8[3000], u8[3000])", &[], source);
}

#[test]
fn ones_are_counted_in_lanes() {
    assert_selects("cortex-a55", ("uint32_t", "u32"), "__builtin_popcount(a[i])", "uaddlp");
    assert_selects("hexagon-v67-hvx", ("uint16_t", "u16"), "__builtin_popcount(a[i])", "vpopcount");
}

#[test]
fn a_least_value_and_its_index_share_a_comparison() {
    let source =
        "int f(int x, int least, int i, int at) { if (x < least) least = x, at = i; return least - at; }";
    assert_eq!(compiled("cortex-a55", &[], source).0.matches("cmp").count(), 1);
    let result = |call: &str| run_both_ways("cortex-a55", call, &[], source)["result"].clone();
    assert_eq!(["f(20, 30, 1, 2)", "f(30, 30, 1, 2)", "f(40, 30, 1, 2)"].map(result), [19, 28, 28]);
}

#[test]
fn only_fast_math_lets_a_product_ignore_subnormal_factors() {
    let source = "double f(double a, double b) { return a * b; }";
    assert!(compiled("hexagon-v67", &[], source).0.contains("dfmpyfix"));
    assert!(!compiled("hexagon-v67", &["-ffast-math"], source).0.contains("dfmpyfix"));
    assert_eq!(run_both_ways("hexagon-v67", "f(1.5, -2.5)", &["-ffast-math"], source)["result"], -3.75);
}

#[test]
fn copies_that_update_one_row_take_turns() {
    let source = "void f(int n, const int *restrict a, const int *restrict b, int *restrict row) {
        for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) row[j] = (row[j] ^ a[k]) + b[k * n + j];
    }";
    let cycles = |options: &[&str]| {
        run_both_ways("cortex-a55", "f(67, i32[67], i32[4489], i32[67])", options, source)["cycles"]
            .as_u64()
            .unwrap()
    };
    assert!(cycles(&[]) < cycles(&["--disable", "ir-jam"]));
}

#[test]
fn a_kernel_that_its_own_file_calls_is_pipelined() {
    let source = "__attribute__((noinline)) float sum(int n, const float *x) {
        float total = 0;
        for (int i = 0; i < n; i++) total += x[i];
        return total;
    }
    float f(int n, const float *x) { return sum(n, x) - sum(n / 2, x); }";
    let remark = &compiled("cortex-a55", &[], source).1[0];
    assert_eq!(remark["status"], "pipelined", "{remark}");
    run_both_ways("cortex-a55", "f(203, f32[203])", &[], source);
}

#[test]
fn a_volatile_access_holds_back_only_its_own_function() {
    let source = "void plain(int n, int *restrict a, const int *b) { while (n--) *a++ = *b++ / 7; }
        void device(int n, volatile int *restrict a, const volatile int *b) { while (n--) *a++ = *b++ / 7; }";
    let remarks = compiled("cortex-a55", &["--disable", "ir-vectorize"], source).1;
    let recurrence = |at: usize| remarks[at]["rec_mii"].as_f64().unwrap();
    assert!(recurrence(0) <= 3.0 && recurrence(1) > 6.0, "{remarks:?}");
}
