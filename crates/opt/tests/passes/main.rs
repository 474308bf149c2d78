//! File tests. A file in `cases` names its passes on its first line (`all` for the whole pipeline), then
//! holds a module, the line `; becomes`, and the module that they make of it. `UPDATE_EXPECTED=1` rewrites
//! that last part. Every external function is also interpreted before and after, and must behave alike.

mod facts;
mod limits;
mod widening;

use std::path::Path;

use fugato_ir::{BinaryOp, Datum, Fault, Function, Interpreter, Linkage, Module, Scalar, float, parse};
use fugato_opt::{Alignment, Costs, DotProduct, Options, VectorUnit, optimize, pass_names, run_pass};

const SEPARATOR: &str = "; becomes\n";
const BUFFER_BYTES: u64 = 2048;

fn unit(bits: u32, is_general: bool) -> VectorUnit {
    let integers = [8, 16, 32]
        .map(Scalar::Int)
        .map(|lane| [(BinaryOp::Add, lane), (BinaryOp::Sub, lane), (BinaryOp::Mul, lane)]);
    let floats = [BinaryOp::FAdd, BinaryOp::FSub, BinaryOp::FMul].map(|operator| (operator, Scalar::F32));
    let operations =
        integers.into_iter().flatten().chain(floats).map(|(operator, lane)| (operator, lane, bits)).collect();
    VectorUnit { bits, least_bits: 16, alignment: Alignment::Free, is_general, operations }
}

fn options(pointer_bits: u32) -> Options {
    let target = Costs {
        register_bits: pointer_bits,
        fused_multiply_add: vec![Scalar::F32],
        vector_units: vec![unit(128, false), unit(32, true)],
        saturating_narrowing: true,
        dot_products: vec![DotProduct {
            from: 8,
            to: 32,
            signed: [true; 2],
            multiplies: true,
            least_bits: 64,
            most_bits: 128,
        }],
        ..Costs::default()
    };
    Options { verify: true, target, ..Options::default() }
}

fn cases() -> Vec<(std::path::PathBuf, String)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/cases");
    let paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn passes_of(text: &str) -> Vec<&str> {
    text.lines().next().and_then(|line| line.strip_prefix("; passes:")).unwrap().split_whitespace().collect()
}

/// The results and the buffers after a call.
type Behaviour = (Vec<Datum>, Vec<Vec<u8>>);

/// Integers are small or extreme, but the first argument of a function named `loop...` is a small count, and of
/// one named `long...` a greater one. Floats are small integers, so that fusing and reordering change nothing. For some seeds
/// the pointers that are not `restrict` overlap.
fn behaviour(module: &Module, name: &str, seed: u64) -> Result<Behaviour, Fault> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut interpreter = Interpreter::new(module);
    (interpreter.strict, interpreter.step_limit) = (true, 100_000);
    let id = module.function_named(name).unwrap();
    let (mut buffers, mut arguments, mut shared) = (Vec::new(), Vec::new(), None);
    for parameter in &module.functions[id].signature.parameters {
        let (ty, width) = (parameter.ty, parameter.ty.lane_bits(module.pointer_bits));
        if ty.is_pointer() {
            let bytes: Vec<u8> =
                (0..BUFFER_BYTES / 4).flat_map(|_| f32::from(random.i8(-3..4)).to_le_bytes()).collect();
            buffers.push(interpreter.allocate(&bytes, 16));
            let own = buffers[buffers.len() - 1] + BUFFER_BYTES / 2;
            let overlaps = !parameter.restrict && seed.is_multiple_of(3);
            arguments.push(Datum::scalar(
                if overlaps { *shared.get_or_insert(own) + 8 * random.u64(..2) } else { own }.into(),
            ));
            continue;
        }
        let counts = [("loop", 12), ("long", 77)].into_iter().find(|kind| name.starts_with(kind.0));
        let count = counts.filter(|_| arguments.is_empty()).map(|(_, bound)| seed % bound);
        arguments.push(Datum::from_fn(ty.lanes, |_| match random.u8(..4) {
            _ if let Some(count) = count => count.into(),
            _ if ty.is_float() => float::from_f64(random.i8(-3..4).into(), width),
            0 => (1u128 << random.u32(..width)) - random.u128(..2),
            1 => random.u128(..),
            _ => random.i128(-2..9) as u128,
        }));
    }
    let results = interpreter.call(id, &arguments)?;
    Ok((
        results,
        buffers.iter().map(|&buffer| interpreter.read(buffer, BUFFER_BYTES).unwrap().to_vec()).collect(),
    ))
}

/// The calls of a module's external functions that are defined, by name and seed, and what they do.
struct Reference(Vec<(String, u64, Behaviour)>);

impl Reference {
    fn new(module: &Module) -> Self {
        let is_external =
            |function: &&Function| function.body.is_some() && function.linkage == Linkage::External;
        let mut calls = Vec::new();
        for Function { name, .. } in module.functions.values().filter(is_external) {
            let before = calls.len();
            calls.extend(
                (0..96).filter_map(|seed| Some((name.clone(), seed, behaviour(module, name, seed).ok()?))),
            );
            assert!(calls.len() >= before + 12, "`{name}` is seldom defined");
        }
        Self(calls)
    }

    /// Repeats every `stride`th call on `module`.
    fn assert_matched_by(&self, module: &Module, stride: usize) {
        for (name, seed, expected) in self.0.iter().step_by(stride) {
            assert!(
                behaviour(module, name, *seed).as_ref() == Ok(expected),
                "`{name}` differs for seed {seed}:\n{module}"
            );
        }
    }
}

fn transformed(module: &Module, passes: &[&str]) -> Module {
    let (mut module, options) = (module.clone(), options(module.pointer_bits));
    for &pass in passes {
        if pass == "all" {
            optimize(&mut module, &options);
        } else {
            assert!(run_pass(&mut module, pass, &options), "there is no pass `{pass}`");
        }
    }
    module
}

#[test]
fn passes_give_the_expected_text_and_keep_behaviour() {
    for (path, text) in cases() {
        let (input, expected) = text.split_once(SEPARATOR).unwrap_or((&text, ""));
        let before = parse(input).unwrap_or_else(|error| {
            panic!("{path:?}, line {:?}: {error}", error.span.map(|span| span.line_in(input)))
        });
        let after = transformed(&before, &passes_of(input));
        let reference = Reference::new(&before);
        reference.assert_matched_by(&after, 1);
        reference.assert_matched_by(&transformed(&before, &["all"]), 1);
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, format!("{input}{SEPARATOR}{after}")).unwrap();
        } else {
            assert!(after.to_string() == expected, "{path:?} now becomes\n{after}");
        }
    }
}

#[test]
fn every_pass_has_a_case_and_can_be_left_out() {
    let mut untested = pass_names();
    for (_, text) in cases() {
        untested.retain(|pass| !passes_of(&text).contains(pass));
        let before = parse(text.split(SEPARATOR).next().unwrap()).unwrap();
        let reference = Reference::new(&before);
        for pass in pass_names() {
            let (mut after, names) = (before.clone(), vec![pass.to_owned()]);
            let options =
                Options { disabled: names.clone(), dump_after: names, ..options(before.pointer_bits) };
            assert!(optimize(&mut after, &options).dumps.is_empty());
            reference.assert_matched_by(&after, 13);
        }
    }
    assert!(untested.is_empty(), "no case runs {untested:?}");
}

#[test]
fn a_dump_shows_the_function_after_its_pass() {
    let mut module = parse(include_str!("cases/raise.ir").split(SEPARATOR).next().unwrap()).unwrap();
    let report = optimize(&mut module, &Options { dump_after: vec!["raise".into()], ..Options::default() });
    assert_eq!(report.dumps[0].pass, "raise");
    assert!(report.dumps[0].text.contains("for least 1"));
}
