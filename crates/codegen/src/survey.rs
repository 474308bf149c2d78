//! Every operation of the kernel IR by itself, to see what a description can compile.

use fugato_ir::{
    Access, BinaryOp, Builder, Conversion, Flags, Module, OpKind, Predicate, Signature, Type, UnaryOp,
};

use crate::{Error, Generator};

const SCALARS: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

/// A pure operation on certain types.
#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    pub kind: OpKind,
    pub operands: Vec<Type>,
    pub result: Type,
}

impl Operation {
    /// Those whose last operand has that type, or whose vector does.
    pub fn all(ty: Type) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |name: &str, kind: OpKind, operands: &[Type], result: Type| {
            all.push(Self { name: format!("{name}.{ty}"), kind, operands: operands.to_vec(), result });
        };
        let (is_float, bits, mask) = (ty.is_float(), ty.lane_bits(0), Type::BOOL.with_lanes(ty.lanes));
        let suits = |op: &&UnaryOp| {
            op.is_float() == is_float && (**op != UnaryOp::SwapBytes || bits.is_multiple_of(16))
        };
        UnaryOp::ALL.iter().filter(suits).for_each(|&op| add(op.name(), OpKind::Unary(op), &[ty], ty));
        for &op in BinaryOp::ALL.iter().filter(|op| op.is_float() == is_float) {
            add(op.name(), OpKind::Binary(op), &[ty; 2], ty);
            if ty.is_vector() && op.is_commutative() {
                add(&format!("reduce_{}", op.name()), OpKind::Reduce(op), &[ty], ty.lane());
            }
        }
        for &predicate in Predicate::ALL.iter().filter(|predicate| predicate.is_float() == is_float) {
            add(predicate.name(), OpKind::Compare(predicate), &[ty; 2], mask);
        }
        for (conversion, to) in conversions(ty) {
            add(&format!("{}_to_{to}", conversion.name()), OpKind::Convert(conversion), &[ty], to);
        }
        add("select", OpKind::Select, &[Type::BOOL, ty, ty], ty);
        if is_float {
            add("fma", OpKind::Fma, &[ty; 3], ty);
        }
        if ty.is_vector() {
            add("select_lanes", OpKind::Select, &[mask, ty, ty], ty);
            add("splat", OpKind::Splat, &[ty.lane()], ty);
            add("extract", OpKind::Extract, &[ty, Type::I32], ty.lane());
            add("insert", OpKind::Insert, &[ty, ty.lane(), Type::I32], ty);
        }
        all
    }

    /// A module with the function `name`, which takes a pointer for the result and then one to each operand.
    /// All are aligned to 8 bytes. A constant, if there is one, takes the place of the last operand.
    pub fn module(&self, pointer_bits: u32, constant: Option<u128>) -> Module {
        let mut module = Module::new(pointer_bits);
        let id =
            module.declare(&self.name, Signature::new(&vec![Type::POINTER; 1 + self.operands.len()], &[]));
        let mut builder = Builder::new(&mut module.functions[id]);
        let (pointers, access) = (builder.parameters(), Access::aligned(8));
        let mut operands = Vec::from_iter(
            self.operands.iter().zip(&pointers[1..]).map(|(&ty, &at)| builder.load(ty, at, access)),
        );
        if let Some((last, bits)) = operands.last_mut().zip(constant) {
            *last = builder.constant(builder.ty(*last), bits);
        }
        let result = builder.value(self.kind.clone(), Flags::NONE, &operands, self.result);
        builder.store(pointers[0], result, access);
        builder.end(OpKind::Return, &[]);
        module
    }
}

fn conversions(from: Type) -> Vec<(Conversion, Type)> {
    use Conversion::*;
    let targets = SCALARS.iter().map(|to| to.with_lanes(from.lanes)).filter(|&to| to != from);
    let ways = |to: Type| match (from.is_float(), to.is_float()) {
        (true, true) => &[FloatResize][..],
        (true, false) => &[FloatToSigned, FloatToUnsigned, FloatToSignedSat, FloatToUnsignedSat],
        (false, true) => &[SignedToFloat, UnsignedToFloat],
        (false, false) if to.bits(0) < from.bits(0) => &[Truncate],
        (false, false) => &[ZeroExtend, SignExtend],
    };
    targets.flat_map(|to| ways(to).iter().map(move |&way| (way, to))).collect()
}

impl Generator<'_> {
    /// The operations on ordinary scalars that cannot be compiled, even by a call, each with the reason.
    pub fn unselectable(&self) -> Vec<(String, Error)> {
        let pointer_bits = self.patterns.machine.memory.address_bits;
        let failure = |operation: Operation| {
            Some((operation.name.clone(), self.generate(&operation.module(pointer_bits, None)).err()?))
        };
        SCALARS.into_iter().flat_map(Operation::all).filter_map(failure).collect()
    }
}
