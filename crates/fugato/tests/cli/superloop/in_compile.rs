//! The orders that `compile` takes from superloop scheduling.

use fastrand::Rng;
use fugato_ir::{Datum, Interpreter, Module};
use fugato_opt::{Action, Alignment, Costs, Options, Variant, VectorUnit, optimize_choosing};

use crate::compile::{compiled, run_both_ways};

const NESTS: u64 = 48;
const WORDS: u32 = 4096;
/// Values of `n`, `m` and `pitch`. With the last two, rows overlap and a size is too large for a new order.
const SIZES: [[i32; 3]; 7] =
    [[0, 3, 16], [1, 1, 16], [2, 7, 9], [11, 6, 16], [9, 13, 23], [8, 8, 3], [-2_000_000_000, 5, 16]];

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

fn loop_head(rng: &mut Rng, name: &str, outer: Option<&str>) -> String {
    let (mut low, mut high) = (pick(rng, &["0", "1", "2"]), pick(rng, &["n", "m"]));
    match (rng.u32(..5), outer) {
        (0, Some(outer)) => low = outer,
        (1, Some(outer)) => high = outer,
        _ => {}
    }
    let ty = pick(rng, &["int", "int", "long"]);
    match rng.u32(..8) {
        0 => format!("for ({ty} {name} = {high} - 1; {name} >= {low}; {name}--)"),
        1 => format!("for ({ty} {name} = {low}; {name} <= {high}; {name} += 2)"),
        _ => format!("for ({ty} {name} = {low}; {name} < {high}; {name}++)"),
    }
}

/// A nest whose innermost loop mostly walks down columns, or carries a dependence.
fn random_nest(rng: &mut Rng) -> String {
    let (stride, is_deep) = (pick(rng, &["pitch", "pitch", "32"]), rng.u32(..4) == 0);
    let (row, column) = if rng.bool() { ("i", "j") } else { ("j", "i") };
    let element = |rng: &mut Rng, array: &str| {
        let [down, right] = [(); 2].map(|()| rng.i32(0..=2));
        format!("{array}[({row} + {down}) * {stride} + {column} + {right}]")
    };
    let [target, first, second] = [(); 3].map(|()| element(rng, "a"));
    let other = element(rng, "b");
    let statement = match rng.u32(..5) {
        0 => format!("if ({first} & 2) {target} ^= {second} + i;"),
        1 => format!("{{ {other} += {first}; {target} = {other} * 3 + j; }}"),
        2 => format!("{target} = {first} * 5 + table[{second} & 63] + table[i];"),
        _ => format!("{target} = {first} * 3 + {second} + {other};"),
    };
    let around = pick(rng, &["", "", "", "b[i * 40 + 1000] += i;", "a[i] = table[i];"]);
    let (before, after) = if rng.bool() { (around, "") } else { ("", around) };
    let outermost = if is_deep { loop_head(rng, "t", None) } else { String::new() };
    let (outer, inner) = (loop_head(rng, "i", is_deep.then_some("t")), loop_head(rng, "j", Some("i")));
    format!(
        "void f(int n, int m, int pitch, unsigned *restrict a, unsigned *restrict b, const unsigned *table) {{
            {outermost} {outer} {{ {before} {inner} {statement} {after} }}
        }}"
    )
}

/// The memory after each call that is defined.
fn behaviour(module: &Module) -> Vec<Option<Vec<u8>>> {
    let words = (0..WORDS).flat_map(|word| (word.wrapping_mul(2_654_435_761) >> 7).to_le_bytes());
    let bytes = Vec::from_iter(words);
    let call = |sizes: [i32; 3]| {
        let mut interpreter = Interpreter::new(module);
        (interpreter.strict, interpreter.step_limit) = (true, 2_000_000);
        let buffers = [(); 3].map(|()| interpreter.allocate(&bytes, 16));
        let arguments = sizes.into_iter().map(|size| u64::from(size as u32)).chain(buffers);
        let arguments = Vec::from_iter(arguments.map(|argument| Datum::scalar(argument.into())));
        interpreter.call(module.function_named("f").unwrap(), &arguments).ok()?;
        Some(buffers.map(|buffer| interpreter.read(buffer, bytes.len() as u64).unwrap().to_vec()).concat())
    };
    SIZES.map(call).to_vec()
}

/// Takes the variant of that rank among those with a new order, and tells whether there is one.
fn reorder(module: &mut Module, rank: usize) -> bool {
    let unit = VectorUnit {
        bits: 128,
        least_bits: 64,
        alignment: Alignment::Free,
        is_general: false,
        operations: Vec::new(),
    };
    // Without lanes in the source's order, every nest is offered to superloop scheduling.
    let vector_units = if rank % 2 == 1 { vec![unit] } else { Vec::new() };
    let options =
        Options { verify: true, target: Costs { vector_units, ..Costs::default() }, ..Options::default() };
    let mut chosen = None;
    optimize_choosing(module, &options, |all| {
        let reorders = |variant: &Variant| variant.steps.iter().any(|step| step.action == Action::Reorder);
        let choose = |site: &fugato_opt::Site| {
            let found =
                (0..site.variants.len()).filter(|&at| reorders(&site.variants[at])).nth(rank / 2 + rank % 2);
            chosen = chosen.or(found);
            found.unwrap_or(0)
        };
        all.first().map(|candidates| candidates.sites.iter().map(choose).collect()).into_iter().collect()
    });
    chosen.is_some()
}

#[test]
fn random_nests_keep_their_results_in_every_order() {
    let machines = ["cortex-a55", "hexagon-v67"].map(|name| fugato_machine::Machine::builtin(name).unwrap());
    let mut reordered = 0;
    for seed in 0..NESTS {
        let source = random_nest(&mut Rng::with_seed(seed));
        let layout = &machines[seed as usize % 2].layout;
        let original = fugato_front::c::translate(&source, layout, &Default::default()).unwrap();
        let expected = behaviour(&original);
        for rank in 0..3 {
            let mut module = original.clone();
            if reorder(&mut module, rank) {
                reordered += 1;
                for (sizes, (found, expected)) in SIZES.iter().zip(behaviour(&module).iter().zip(&expected)) {
                    assert!(
                        expected.is_none() || found == expected,
                        "seed {seed}, {sizes:?}: {source}\n{module}"
                    );
                }
            }
        }
    }
    assert!(reordered >= NESTS / 2, "only {reordered} variants had a new order");
}

#[test]
fn a_triangle_of_columns_is_walked_by_rows_in_lanes() {
    let source = "void f(int n, float *restrict a, const float *restrict x) {
        for (int j = 0; j < n; j++)
            for (int i = j + 1; i < n; i++) a[i * n + j] = a[(i - 1) * n + j] * 0.5f + x[j];
    }";
    let cycles = |options: &[&str]| {
        run_both_ways("cortex-a55", "f(64, f32[4096], f32[64])", options, source)["cycles"].as_f64().unwrap()
    };
    assert!(compiled("cortex-a55", &[], source).0.contains(".4s"));
    assert!(cycles(&[]) < 0.6 * cycles(&["--disable", "ir-superloop"]));
}

#[test]
fn a_long_recurrence_is_broken_by_wavefronts() {
    let source = "void f(int n, float *a) {
        for (int i = 1; i < n; i++)
            for (int j = 1; j < n - 1; j++)
                a[i * n + j] = ((a[i * n + j - 1] * 0.5f + a[(i - 1) * n + j + 1]) * 0.25f + 1) * 0.75f - 2;
    }";
    let cycles = |options: &[&str]| {
        run_both_ways("cortex-a55", "f(64, f32[4096])", options, source)["cycles"].as_f64().unwrap()
    };
    assert!(cycles(&[]) < 0.7 * cycles(&["--disable", "ir-superloop"]));
}
