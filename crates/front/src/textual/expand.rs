//! Operations that are not single ones in the kernel IR. All work lane by lane, and take a vector of one
//! lane as the scalar that it is there.

use fugato_ir::{
    Access, BinaryOp, Builder, Conversion, Flags, MathFunction, OpKind, Predicate, Type, UnaryOp, Value, mask,
};

pub(crate) fn plain(builder: &mut Builder, op: BinaryOp, left: Value, right: Value) -> Value {
    builder.binary(op, Flags::NONE, left, right)
}

/// `left op number`
pub(crate) fn with_number(builder: &mut Builder, op: BinaryOp, left: Value, number: i128) -> Value {
    let right = builder.int(builder.ty(left), number);
    plain(builder, op, left, right)
}

pub(crate) fn compare_with(builder: &mut Builder, predicate: Predicate, left: Value, number: i128) -> Value {
    let right = builder.int(builder.ty(left), number);
    builder.compare(predicate, left, right)
}

pub(crate) fn extract(builder: &mut Builder, vector: Value, index: Value) -> Value {
    if builder.ty(vector).is_vector() { builder.extract(vector, index) } else { vector }
}

pub(crate) fn insert(builder: &mut Builder, vector: Value, scalar: Value, index: Value) -> Value {
    if builder.ty(vector) == builder.ty(scalar) { scalar } else { builder.insert(vector, scalar, index) }
}

pub(crate) fn lane(builder: &mut Builder, vector: Value, index: u32) -> Value {
    let index = builder.index(index.into());
    extract(builder, vector, index)
}

pub(crate) fn from_lanes(builder: &mut Builder, lanes: &[Value]) -> Value {
    if let [only] = lanes { *only } else { builder.build_vector(lanes) }
}

/// `value` itself if it has that many lanes already.
pub(crate) fn splat(builder: &mut Builder, value: Value, lanes: u32) -> Value {
    if builder.ty(value).lanes == lanes { value } else { builder.splat(value, lanes) }
}

/// A constant with these bits in its lanes.
pub(crate) fn constant_vector(builder: &mut Builder, ty: Type, lanes: &[u128]) -> Value {
    if lanes.iter().all(|&bits| bits == lanes[0]) {
        return builder.constant(ty, lanes[0]);
    }
    let lanes: Vec<Value> = lanes.iter().map(|&bits| builder.constant(ty.lane(), bits)).collect();
    builder.build_vector(&lanes)
}

/// 0, 1, 2 and so on.
pub(crate) fn lane_numbers(builder: &mut Builder, ty: Type) -> Value {
    constant_vector(builder, ty, &(0..ty.lanes.into()).collect::<Vec<u128>>())
}

/// These lanes of `first` followed by `second`, which may differ in length.
pub(crate) fn shuffle(builder: &mut Builder, first: Value, second: Value, lanes: &[u32]) -> Value {
    let ty = builder.ty(first);
    if lanes.iter().copied().eq(0..ty.lanes) {
        return first;
    }
    if ty.is_vector() && lanes.len() > 1 && ty == builder.ty(second) {
        return builder.shuffle(first, second, lanes);
    }
    let mut pick = |&index: &u32| match index.checked_sub(ty.lanes) {
        None => lane(builder, first, index),
        Some(index) => lane(builder, second, index),
    };
    let picked: Vec<Value> = lanes.iter().map(&mut pick).collect();
    from_lanes(builder, &picked)
}

/// The lanes `indices` of `vector`.
pub(crate) fn pick(builder: &mut Builder, vector: Value, indices: impl IntoIterator<Item = u32>) -> Value {
    shuffle(builder, vector, vector, &indices.into_iter().collect::<Vec<_>>())
}

/// `whole` with `part` in its lanes from `start` on, where it must fit.
pub(crate) fn replace_lanes(builder: &mut Builder, whole: Value, part: Value, start: u32) -> Value {
    let (all, some) = (builder.ty(whole).lanes, builder.ty(part).lanes);
    if some == 1 {
        let index = builder.index(start.into());
        return insert(builder, whole, part, index);
    }
    let widened = pick(builder, part, (0..all).map(|index| index % some));
    let source =
        |index: u32| if (start..start + some).contains(&index) { all + index - start } else { index };
    shuffle(builder, whole, widened, &(0..all).map(source).collect::<Vec<_>>())
}

/// Combines `start`, if there is one, with the lanes from first to last.
pub(crate) fn reduce(
    builder: &mut Builder,
    op: BinaryOp,
    flags: Flags,
    start: Option<Value>,
    vector: Value,
) -> Value {
    let ty = builder.ty(vector);
    let is_ordered = matches!(op, BinaryOp::FAdd | BinaryOp::FMul) && !flags.contains(Flags::REASSOCIATE);
    if let Some(start) = start.filter(|_| is_ordered) {
        return (0..ty.lanes).fold(start, |total, index| {
            let next = lane(builder, vector, index);
            builder.binary(op, flags, total, next)
        });
    }
    let total =
        if ty.is_vector() { builder.value(OpKind::Reduce(op), flags, &[vector], ty.lane()) } else { vector };
    start.map_or(total, |start| builder.binary(op, flags, start, total))
}

/// `left * right + addend`, which may be fused.
pub(crate) fn multiply_add(builder: &mut Builder, flags: Flags, [left, right, addend]: [Value; 3]) -> Value {
    let product = builder.binary(BinaryOp::FMul, flags | Flags::CONTRACT, left, right);
    builder.binary(BinaryOp::FAdd, flags | Flags::CONTRACT, product, addend)
}

pub(crate) fn sine_and_cosine(builder: &mut Builder, flags: Flags, angle: Value, ty: Type) -> Vec<Value> {
    [MathFunction::Sin, MathFunction::Cos]
        .map(|part| builder.value(OpKind::Math(part), flags, &[angle], ty))
        .into()
}

/// Shifts the concatenation of `high` and `low`, and keeps the half that it shifts towards.
pub(crate) fn funnel_shift(builder: &mut Builder, to_left: bool, [high, low, amount]: [Value; 3]) -> Value {
    use BinaryOp::*;
    if high == low {
        return plain(builder, if to_left { RotateLeft } else { RotateRight }, high, amount);
    }
    let width = i128::from(builder.function.lane_bits(high));
    let (near, towards, far, away) = if to_left { (high, Shl, low, LShr) } else { (low, LShr, high, Shl) };
    let known = builder.function.constant(amount).map(|amount| (amount % width as u128) as i128);
    let (kept, entering) = match known {
        _ if width == 1 || known == Some(0) => return near,
        Some(amount) => {
            (with_number(builder, towards, near, amount), with_number(builder, away, far, width - amount))
        }
        None => {
            // Two steps, because one shift by the whole width gives nothing definite.
            let amount = with_number(builder, URem, amount, width);
            let last = builder.int(builder.ty(amount), width - 1);
            let remaining = plain(builder, Sub, last, amount);
            let stepped = with_number(builder, away, far, 1);
            (plain(builder, towards, near, amount), plain(builder, away, stepped, remaining))
        }
    };
    plain(builder, Or, kept, entering)
}

/// The wrapped result of an `Add`, a `Sub` or a `Mul`, and whether it overflowed.
pub(crate) fn with_overflow(
    builder: &mut Builder,
    op: BinaryOp,
    signed: bool,
    left: Value,
    right: Value,
) -> [Value; 2] {
    use BinaryOp::*;
    let result = plain(builder, op, left, right);
    let overflowed = match (op, signed) {
        (Add, false) => builder.compare(Predicate::ULt, result, left),
        (Sub, false) => builder.compare(Predicate::ULt, left, right),
        (Add | Sub, true) => {
            let went_down = builder.compare(Predicate::SLt, result, left);
            let should =
                compare_with(builder, if op == Add { Predicate::SLt } else { Predicate::SGt }, right, 0);
            plain(builder, Xor, went_down, should)
        }
        (_, false) => {
            let high = plain(builder, UMulHigh, left, right);
            compare_with(builder, Predicate::Ne, high, 0)
        }
        (_, true) => {
            let high = plain(builder, SMulHigh, left, right);
            let sign = with_number(builder, AShr, result, i128::from(builder.function.lane_bits(left)) - 1);
            builder.compare(Predicate::Ne, high, sign)
        }
    };
    [result, overflowed]
}

/// Whether a float is in one of `classes`, whose bits stand for: signalling NaN, quiet NaN, then from
/// negative infinity up through normal, subnormal and zero, and on to positive infinity.
pub(crate) fn is_in_classes(builder: &mut Builder, number: Value, classes: u128) -> Value {
    let (width, lanes) = (builder.function.lane_bits(number), builder.ty(number).lanes);
    let fraction_bits = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let normal: u128 = 1 << fraction_bits;
    let (sign, greatest) = (1 << (width - 1), mask(width - 1));
    let infinity = greatest & !(normal - 1);
    let bits = builder.convert(Conversion::Bitcast, number, Type::int(width).with_lanes(lanes));
    let magnitude = with_number(builder, BinaryOp::And, bits, greatest as i128);
    let positive = [(0, 0), (1, normal - 1), (normal, infinity.wrapping_sub(1)), (infinity, infinity)];
    let mut ranges = vec![
        (magnitude, infinity + 1, (infinity + normal / 2) - 1),
        (magnitude, infinity + normal / 2, greatest),
    ];
    ranges.extend(positive.iter().rev().map(|&(low, high)| (bits, sign | low, sign | high)));
    ranges.extend(positive.iter().map(|&(low, high)| (bits, low, high)));
    let mut found = builder.constant(Type::BOOL.with_lanes(lanes), 0);
    for (_, (value, low, high)) in
        ranges.into_iter().enumerate().filter(|(class, _)| classes >> class & 1 == 1)
    {
        let distance = with_number(builder, BinaryOp::Sub, value, low as i128);
        let is_within = compare_with(builder, Predicate::ULe, distance, high.wrapping_sub(low) as i128);
        found = plain(builder, BinaryOp::Or, found, is_within);
    }
    found
}

/// A float to an integer power, by repeated squaring.
pub(crate) fn float_power(builder: &mut Builder, flags: Flags, base: Value, exponent: Value) -> Value {
    let (ty, width) = (builder.ty(base), builder.function.lane_bits(base));
    let one = builder.constant(ty, fugato_ir::float::from_f64(1.0, width));
    let magnitude = builder.unary(UnaryOp::Abs, Flags::NONE, exponent);
    let product = power(builder, BinaryOp::FMul, one, base, magnitude);
    let inverse = builder.binary(BinaryOp::FDiv, flags, one, product);
    let is_negative = compare_with(builder, Predicate::SLt, exponent, 0);
    builder.select(is_negative, inverse, product)
}

/// `base` to the unsigned power `exponent`.
pub(crate) fn power(
    builder: &mut Builder,
    multiply: BinaryOp,
    one: Value,
    base: Value,
    exponent: Value,
) -> Value {
    let exponent_type = builder.ty(exponent);
    let repeat = builder.repeat(Default::default(), &[one, base, exponent], &[builder.ty(base)]);
    builder.within(repeat, 0, |body| {
        let [product, square, remaining] = body.parameters()[..] else {
            unreachable!("three values are carried")
        };
        let is_odd = body.resize(remaining, Type::BOOL.with_lanes(exponent_type.lanes), false);
        let multiplied = plain(body, multiply, product, square);
        let product = body.select(is_odd, multiplied, product);
        let any = reduce(body, BinaryOp::Or, Flags::NONE, None, remaining);
        let is_done = compare_with(body, Predicate::ULe, any, 1);
        let exit = body.if_else(is_done, &[]);
        body.within(exit, 0, |done| done.end(OpKind::Break(repeat), &[product]));
        body.within(exit, 1, |more| more.end(OpKind::Yield, &[]));
        let next =
            [product, plain(body, multiply, square, square), with_number(body, BinaryOp::LShr, remaining, 1)];
        body.end(OpKind::Yield, &next);
    });
    builder.results(repeat)[0]
}

/// The values that `compute` gives if `condition` holds, and else `otherwise`.
fn when(
    builder: &mut Builder,
    condition: Value,
    otherwise: &[Value],
    compute: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    let choice = builder.if_else(condition, &builder.function.types(otherwise));
    builder.within(choice, 0, |then| {
        let values = compute(then);
        then.end(OpKind::Yield, &values);
    });
    builder.within(choice, 1, |other| other.end(OpKind::Yield, otherwise));
    builder.results(choice)
}

/// Loads each lane that `enabled` has set from its own address, and keeps the others of `rest`.
pub(crate) fn masked_load(
    builder: &mut Builder,
    enabled: Value,
    rest: Value,
    access: Access,
    address_of: impl Fn(&mut Builder, u32) -> Value,
) -> Value {
    let ty = builder.ty(rest);
    let mut load = |index| {
        let (is_on, kept) = (lane(builder, enabled, index), lane(builder, rest, index));
        let loaded = when(builder, is_on, &[kept], |then| {
            let address = address_of(then, index);
            vec![then.load(ty.lane(), address, access)]
        });
        loaded[0]
    };
    let lanes: Vec<Value> = (0..ty.lanes).map(&mut load).collect();
    from_lanes(builder, &lanes)
}

/// Stores each lane that `enabled` has set to its own address, from first to last.
pub(crate) fn masked_store(
    builder: &mut Builder,
    enabled: Value,
    vector: Value,
    access: Access,
    address_of: impl Fn(&mut Builder, u32) -> Value,
) {
    for index in 0..builder.ty(vector).lanes {
        let is_on = lane(builder, enabled, index);
        when(builder, is_on, &[], |then| {
            let (address, value) = (address_of(then, index), lane(then, vector, index));
            then.store(address, value, access);
            Vec::new()
        });
    }
}

/// The alignment that is left `offset` bytes after an address aligned to `align`.
pub(crate) fn align_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}
