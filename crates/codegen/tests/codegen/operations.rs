//! Each operation of the IR by itself, on many types, with a variable and with a constant for its last operand.

use std::collections::BTreeMap;

use fastrand::Rng;
use fugato_codegen::{Generator, Operation};
use fugato_ir::{BinaryOp, Conversion, Datum, OpKind, Type, float, mask};
use fugato_machine::Machine;
use fugato_sim::Program;

use crate::{interpret, machine, simulate};

const TRIALS: usize = 12;

fn integers(shapes: &[(u32, u32)]) -> Vec<Type> {
    shapes.iter().map(|&(bits, lanes)| Type::int(bits).with_lanes(lanes)).collect()
}

/// A lane of the operand at that place, for which the operation is specified.
fn random_lane(rng: &mut Rng, operation: &Operation, at: usize) -> u128 {
    let ty = operation.operands[at];
    let (bits, is_last) = (ty.lane_bits(0), at + 1 == operation.operands.len());
    let number = |number: f64| float::from_f64(number, bits);
    let lane = match operation.kind {
        OpKind::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) if is_last => rng.u32(..bits).into(),
        OpKind::Extract | OpKind::Insert if is_last => rng.u32(..operation.operands[0].lanes).into(),
        OpKind::Convert(Conversion::FloatToSigned) => number(f64::from(rng.i32(-1000..1000)) / 8.0),
        OpKind::Convert(Conversion::FloatToUnsigned) => number(f64::from(rng.i32(0..2000)) / 8.0),
        _ if ty.is_float() => match rng.u32(0..4) {
            0 => number(rng.choice([0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]).unwrap()),
            1 => number(f64::from(rng.i32(-6..6)) / 2.0),
            _ => number((rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..70))),
        },
        _ => match rng.u32(0..4) {
            0 => rng.choice([0, 1, u128::MAX, mask(bits) >> 1, 1 << (bits - 1)]).unwrap(),
            1 => rng.i128(-12..12) as u128,
            2 => rng.u128(..) >> rng.u32(128 - bits..128),
            _ => rng.u128(..),
        },
    };
    lane & mask(bits)
}

fn agree(ty: Type, expected: &[u8], actual: &[u8]) -> bool {
    let is_nan = |lane: u128| ty.is_float() && float::to_f64(lane, ty.lane_bits(0)).is_nan();
    let [one, other] = [expected, actual].map(|bytes| Datum::from_bytes(bytes, ty, 0));
    let size = ty.bytes(0) as usize;
    let mut lanes = one.lanes().iter().zip(other.lanes());
    expected == actual
        || (ty.is_float()
            && expected[size..] == actual[size..]
            && lanes.all(|(&a, &b)| a == b || (is_nan(a) && is_nan(b))))
}

fn check(
    machine: &Machine,
    generator: &Generator,
    operation: &Operation,
    constant: Option<u128>,
    rng: &mut Rng,
) -> Result<(), String> {
    let module = operation.module(machine.memory.address_bits, constant);
    let text = generator.generate(&module).map_err(|error| error.message)?.text;
    let assembly =
        fugato_asm::Module::parse(&text, machine).map_err(|mistake| format!("{mistake}\n{text}"))?;
    let program = Program::link(&assembly).map_err(|mistake| format!("{mistake}\n{text}"))?;
    for _ in 0..TRIALS {
        let operand = |(at, &ty): (usize, &Type)| {
            Datum::from_fn(ty.lanes, |_| random_lane(rng, operation, at)).to_bytes(ty, 0)
        };
        let result = vec![0xa5; operation.result.bytes(0) as usize + 8];
        let buffers =
            Vec::from_iter([result].into_iter().chain(operation.operands.iter().enumerate().map(operand)));
        let Some(expected) = interpret(&module, &operation.name, &buffers) else { continue };
        let actual = simulate(&program, machine, &operation.name, &buffers)
            .map_err(|fault| format!("{fault}\n{text}"))?;
        if !agree(operation.result, &expected[0], &actual[0]) {
            return Err(format!(
                "{:02x?} gives {:02x?}, not {:02x?}\n{text}",
                &buffers[1..],
                actual[0],
                expected[0]
            ));
        }
    }
    Ok(())
}

/// Shuffles that instructions do, and others.
fn shuffles(ty: Type, rng: &mut Rng) -> Vec<Operation> {
    let count = ty.lanes;
    let patterns: [Box<[u32]>; 7] = [
        (0..count).map(|at| at / 2 + at % 2 * count).collect(),
        (0..count).map(|at| 2 * at + 1).collect(),
        (0..count).rev().collect(),
        (1..=count).collect(),
        (0..2 * count).collect(),
        (0..count).map(|_| rng.u32(..2 * count)).collect(),
        (0..3).map(|_| rng.u32(..2 * count)).collect(),
    ];
    let operation = |(number, lanes): (usize, Box<[u32]>)| {
        let result = ty.with_lanes(lanes.len() as u32);
        Operation {
            name: format!("shuffle{number}.{ty}"),
            kind: OpKind::Shuffle(lanes),
            operands: vec![ty; 2],
            result,
        }
    };
    patterns.into_iter().enumerate().filter(|_| ty.is_vector()).map(operation).collect()
}

fn check_all(core: &str, types: &[Type], is_wanted: impl Fn(&Operation) -> bool) {
    let machine = machine(core);
    let (generator, mut rng) = (Generator::new(&machine), Rng::with_seed(6));
    let operations =
        Vec::from_iter(types.iter().flat_map(|&ty| [Operation::all(ty), shuffles(ty, &mut rng)].concat()));
    let mut failures = Vec::new();
    for operation in operations.iter().filter(|operation| is_wanted(operation)) {
        let constants = match operation.kind {
            OpKind::Binary(op) if op.is_division() && !operation.result.is_vector() => 8,
            _ => usize::from(operation.operands.len() > 1),
        };
        let constants = Vec::from_iter(
            (0..constants).map(|_| Some(random_lane(&mut rng, operation, operation.operands.len() - 1))),
        );
        for constant in constants.into_iter().chain([None]) {
            let failure = check(&machine, &generator, operation, constant, &mut rng).err();
            failures.extend(failure.map(|why| (format!("{} {constant:x?}", operation.name), why)));
        }
    }
    let names = Vec::from_iter(
        failures.iter().map(|(name, why)| format!("{name}: {:.100}", why.lines().next().unwrap_or_default())),
    );
    assert!(failures.is_empty(), "{core}:\n{}\nThe first: {}", names.join("\n"), failures[0].1);
}

fn scalars() -> Vec<Type> {
    let integers = integers(&[(1, 1), (5, 1), (8, 1), (16, 1), (24, 1), (32, 1), (48, 1), (64, 1), (128, 1)]);
    [integers, vec![Type::F16, Type::F32, Type::F64]].concat()
}

fn vectors() -> Vec<Type> {
    let integers = integers(&[
        (1, 4),
        (7, 3),
        (8, 4),
        (8, 16),
        (16, 2),
        (16, 4),
        (16, 8),
        (32, 2),
        (32, 3),
        (32, 8),
        (64, 2),
    ]);
    let floats = [(Type::F16, 4), (Type::F32, 2), (Type::F32, 4), (Type::F64, 3)]
        .map(|(ty, lanes)| ty.with_lanes(lanes));
    [integers, floats.to_vec()].concat()
}

/// Whether it needs a helper for 128 bits, which no 32-bit platform has.
fn needs_wide_helper(operation: &Operation) -> bool {
    let divides = matches!(operation.kind, OpKind::Binary(op) if op.is_division());
    operation.operands[0] == Type::I128 && (divides || operation.result.is_float())
}

#[test]
fn scalars_on_aarch64() {
    check_all("cortex-a55", &scalars(), |_| true);
    check_all("cortex-a53", &[Type::F16, Type::F16.with_lanes(4)], |_| true);
}

#[test]
fn vectors_on_aarch64() {
    check_all("cortex-a55", &vectors(), |_| true);
}

#[test]
fn scalars_on_hexagon() {
    check_all("hexagon-v67", &scalars(), |operation| !needs_wide_helper(operation));
}

#[test]
fn vectors_on_hexagon() {
    check_all("hexagon-v67", &vectors(), |_| true);
}

#[test]
fn long_vectors_on_hvx() {
    let stays_in_lanes =
        |operation: &Operation| operation.result.is_int() && operation.result.lane_bits(0) <= 32;
    check_all("hexagon-v67-hvx", &integers(&[(8, 128), (16, 128), (32, 32)]), stays_in_lanes);
}

#[test]
fn cores_without_an_emulator() {
    let types =
        [integers(&[(8, 1), (32, 1), (64, 1), (8, 8), (16, 4), (32, 4)]), vec![Type::F32.with_lanes(4)]]
            .concat();
    for core in ["kv3-1", "kv3-2", "st231"] {
        check_all(core, &types, |_| true);
    }
}

#[test]
fn a_core_that_has_only_meanings() {
    let types = [integers(&[(1, 1), (8, 1), (32, 1), (64, 1), (8, 4)]), vec![Type::F32]].concat();
    let is_described = |ty: &Type| !ty.is_float() || *ty == Type::F32;
    check_all("plain", &types, |operation| {
        operation.operands.iter().chain([&operation.result]).all(is_described)
    });
}

#[test]
fn what_a_description_lacks_is_listed() {
    assert_eq!(Generator::new(&machine("plain")).unselectable(), []);
    let without = |entry: &str| {
        let machine = Machine::from_description(&include_str!("plain.toml").replace(entry, "")).unwrap();
        BTreeMap::from_iter(Generator::new(&machine).unselectable())
    };
    let missing = without("[\"xor\", \"a ^ b\"], ");
    assert_eq!(
        missing["xor.i32"].message,
        "`plain` has no instruction or rule for `a ^ b` on free registers of 32 bits"
    );
    let missing = without("[\"slt\", \"zext(slt(a, b), 32)\"], ");
    assert!(missing.contains_key("slt.i32") && !missing.contains_key("add.i32"), "{:?}", missing.keys());
}

#[test]
fn a_helper_that_the_platform_lacks_is_not_called() {
    let machine = machine("plain");
    let division =
        Operation::all(Type::I128).into_iter().find(|operation| operation.name == "udiv.i128").unwrap();
    let error = Generator::new(&machine).generate(&division.module(32, None)).unwrap_err();
    assert_eq!(error.message, "this operation on 128 bits needs `__udivti3`, which `plain` does not have");
}

#[test]
fn a_rule_whose_meaning_makes_no_sense_is_ignored() {
    let addition =
        Operation::all(Type::I32).into_iter().find(|operation| operation.name == "add.i32").unwrap();
    let generate =
        |machine: &Machine| Generator::new(machine).generate(&addition.module(32, None)).unwrap().text;
    for value in ["forever()", "udiv(a, a, a, a)", "udiv(a)", "zext(bits(a, 4294967295, 8), 32)"] {
        let description = format!(
            "{}\n[plain_functions]\n'forever()' = 'forever()'\n[[rules]]\nmeaning = 'd = {value}'\n{}",
            include_str!("plain.toml"),
            "code = 'add <d:r>, <a:r>, <a:r>'"
        );
        assert_eq!(generate(&Machine::from_description(&description).unwrap()), generate(&machine("plain")));
    }
}
