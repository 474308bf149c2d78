//! File tests. A file in `cases` names its passes on its first line (`all` for the whole pipeline), then
//! holds a module, the line `; becomes`, and the module that they make of it. `UPDATE_EXPECTED=1` rewrites
//! that last part. Every external function is also interpreted before and after, and must behave alike.

mod facts;
mod limits;

use std::path::Path;

use fugato_ir::{Datum, Fault, Interpreter, Linkage, Module, Scalar, float, parse};
use fugato_opt::{Costs, Options, optimize, pass_names, run_pass};

const SEPARATOR: &str = "; becomes\n";
const BUFFER_BYTES: u64 = 2048;

fn options(pointer_bits: u32) -> Options {
    let target =
        Costs { register_bits: pointer_bits, fused_multiply_add: vec![Scalar::F32], ..Costs::default() };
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

/// The results and the buffers after a call. The first integer is a small count, and the others are small
/// or extreme. Floats are small integers, so that fusing and reordering change nothing. For some seeds
/// the pointers that are not `restrict` overlap.
fn behaviour(module: &Module, name: &str, seed: u64) -> Result<(Vec<Datum>, Vec<Vec<u8>>), Fault> {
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
        let is_count = arguments.is_empty() && name.starts_with("loop");
        arguments.push(Datum::from_fn(ty.lanes, |_| match random.u8(..4) {
            _ if is_count => (seed % 12).into(),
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

fn assert_behave_alike(before: &Module, after: &Module) {
    for function in before
        .functions
        .values()
        .filter(|function| function.body.is_some() && function.linkage == Linkage::External)
    {
        let defined: Vec<_> =
            (0..96).filter_map(|seed| Some((seed, behaviour(before, &function.name, seed).ok()?))).collect();
        assert!(defined.len() >= 12, "`{}` is seldom defined", function.name);
        for (seed, expected) in defined {
            assert!(
                behaviour(after, &function.name, seed) == Ok(expected),
                "`{}` differs for seed {seed}:\n{after}",
                function.name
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
        assert_behave_alike(&before, &after);
        assert_behave_alike(&before, &transformed(&before, &["all"]));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, format!("{input}{SEPARATOR}{after}")).unwrap();
        } else {
            assert!(after.to_string() == expected, "{path:?} now becomes\n{after}");
        }
    }
}

#[test]
fn every_pass_has_a_case_and_can_be_left_out() {
    let cases = cases();
    for pass in pass_names() {
        assert!(cases.iter().any(|case| passes_of(&case.1).contains(&pass)), "no case runs `{pass}`");
        for (_, text) in &cases {
            let before = parse(text.split(SEPARATOR).next().unwrap()).unwrap();
            let mut after = before.clone();
            let names = vec![pass.to_owned()];
            let report = optimize(
                &mut after,
                &Options { disabled: names.clone(), dump_after: names, ..options(before.pointer_bits) },
            );
            assert!(report.dumps.is_empty());
            assert_behave_alike(&before, &after);
        }
    }
}

#[test]
fn a_dump_shows_the_function_after_its_pass() {
    let mut module = parse(include_str!("cases/raise.ir").split(SEPARATOR).next().unwrap()).unwrap();
    let report = optimize(&mut module, &Options { dump_after: vec!["raise".into()], ..Options::default() });
    assert_eq!(report.dumps[0].pass, "raise");
    assert!(report.dumps[0].text.contains("for least 1"));
}
