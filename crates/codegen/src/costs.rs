//! What the optimizer should know of a core, read off its patterns.

use fugato_ir::{BinaryOp, Scalar};
use fugato_machine::meaning::Operator;
use fugato_machine::{FileId, Reg};
use fugato_opt::{Alignment, Costs, VectorUnit};

use crate::graph::{Op, Shape, Sign};
use crate::legal::{Widths, dot_products};
use crate::lower::simple_binary;
use crate::patterns::{Key, Patterns, Place};

const FLOATS: [(Scalar, u32); 3] = [(Scalar::F16, 16), (Scalar::F32, 32), (Scalar::F64, 64)];

pub fn of(patterns: &Patterns) -> Costs {
    let (machine, banks) = (patterns.machine, patterns.banks);
    let fuses = |&(_, bits): &(Scalar, u32)| {
        patterns.does(Op::Float(Operator::FloatMultiplyAdd), Shape::scalar(bits), bits)
    };
    let is_free = |reg: &Reg| {
        reg.file == banks.integer && *reg != machine.abi.link && !machine.abi.reserved.contains(reg)
    };
    Costs {
        register_bits: banks.word,
        registers: machine.registers.units().filter(is_free).count() as u32,
        fused_multiply_add: FLOATS.into_iter().filter(fuses).map(|it| it.0).collect(),
        indexed_addressing: patterns.has_indexed_loads(),
        vector_units: vector_units(patterns),
        saturating_narrowing: has_saturating_narrowing(patterns),
        only_width: None,
        dot_products: dot_products(patterns),
    }
}

fn has_saturating_narrowing(patterns: &Patterns) -> bool {
    let saturates = |&number: &usize| {
        let root = patterns.graph[patterns.patterns[number].root];
        patterns.graph[root[0]].op == Op::Maximum(Sign::Signed)
    };
    let mut shapes = (5..=10).map(|power| Shape { lane: 16, bits: 1 << power });
    shapes.any(|shape| patterns.with_root(Key::new(Op::Narrow, shape)).iter().any(saturates))
}

fn vector_units(patterns: &Patterns) -> Vec<VectorUnit> {
    let (widths, integer) = (Widths::new(patterns), patterns.banks.integer);
    let usual = if patterns.machine.memory.aligned { Alignment::Required } else { Alignment::Free };
    if widths.vector_file == integer {
        let long = widths
            .long
            .and_then(|long| unit(patterns, patterns.banks.float, [long; 2], Alignment::Preferred));
        return long.into_iter().chain(unit(patterns, integer, [16, widths.vector], usual)).collect();
    }
    let general = unit(patterns, integer, [16, widths.integer], usual);
    let wide = match general {
        Some(_) => unit(patterns, widths.vector_file, [2 * widths.integer, widths.vector], usual),
        None => unit(patterns, widths.vector_file, [16, widths.vector], usual),
    };
    wide.into_iter().chain(general).collect()
}

/// None if the file has no sums of integer lanes in its widest vectors.
fn unit(
    patterns: &Patterns,
    file: FileId,
    [least_bits, bits]: [u32; 2],
    alignment: Alignment,
) -> Option<VectorUnit> {
    use BinaryOp::*;
    let does = |operator: BinaryOp, shape: Shape| {
        simple_binary(operator).is_some_and(|op| {
            let is_in_file = |&number: &usize| patterns.patterns[number].place == Some(Place::Register(file));
            patterns.may_do(op, shape, shape.bits)
                && patterns.with_root(Key::new(op, shape)).iter().any(is_in_file)
        })
    };
    let of_integers = [
        Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin, UMax, SAddSat, UAddSat, SSubSat,
        USubSat,
    ];
    let of_floats = [FAdd, FSub, FMul, FDiv, FMinNum, FMaxNum];
    let integers = [8, 16, 32, 64].map(|lane| (Scalar::Int(lane), u32::from(lane), &of_integers[..]));
    let mut operations = Vec::new();
    for (scalar, lane, operators) in integers.into_iter().chain(FLOATS.map(|it| (it.0, it.1, &of_floats[..])))
    {
        let shapes = (least_bits.ilog2()..=bits.ilog2()).map(|power| Shape { lane, bits: 1 << power });
        for shape in shapes.filter(|&shape| shape.is_vector() && does(operators[0], shape)) {
            let offered = operators.iter().filter(|&&operator| does(operator, shape));
            operations.extend(offered.map(|&operator| (operator, scalar, shape.bits)));
        }
    }
    let is_general = file == patterns.banks.integer;
    let has_lanes = operations.iter().any(|&(operator, _, own)| (operator, own) == (Add, bits));
    has_lanes.then_some(VectorUnit { bits, least_bits, alignment, is_general, operations })
}
