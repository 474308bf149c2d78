//! A function: arenas of values, operations and regions.
//!
//! What an operation computes is apart from where it stands, which only its region's list says. An
//! operation that no region of the body lists is simply gone; arenas never shrink.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Flags, Linkage, OpKind, Signature, Type, sign_extend};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(u32);
entity_impl!(Op, "op");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(u32);
entity_impl!(Region, "region");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A place in one of [`crate::Module::files`]. Lines and columns count from 1; 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Result(Op),
    Parameter(Region),
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
pub struct OpData {
    pub kind: OpKind,
    pub flags: Flags,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub regions: Vec<Region>,
    pub position: Position,
}

#[derive(Clone, Debug, Default)]
pub struct RegionData {
    pub parameters: Vec<Value>,
    pub ops: Vec<Op>,
}

/// Stack memory of a fixed size, which lives as long as the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    /// Declared `inline`.
    Hint,
    Always,
    Never,
}

/// How a C source declares a function. It is for messages and headers, and no pass reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// By parameter of the signature. It is empty where there is none.
    pub parameter_names: Vec<String>,
    /// None if the source is not C, or has a type that only its own declarations can name.
    pub prototype: Option<String>,
    /// Such as `struct point`: what a header must declare first.
    pub tags: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub signature: Signature,
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub position: Position,
    pub spelling: Spelling,
    /// The same as the module's.
    pub pointer_bits: u32,
    /// None if another module defines it. Its parameters are the function's.
    pub body: Option<Region>,
    pub values: PrimaryMap<Value, ValueData>,
    pub ops: PrimaryMap<Op, OpData>,
    pub regions: PrimaryMap<Region, RegionData>,
    pub slots: PrimaryMap<Slot, SlotData>,
}

impl Function {
    pub fn new(name: impl Into<String>, signature: Signature, pointer_bits: u32) -> Self {
        Self {
            name: name.into(),
            signature,
            linkage: Linkage::External,
            inlining: Inlining::Auto,
            position: Position::default(),
            spelling: Spelling::default(),
            pointer_bits,
            body: None,
            values: PrimaryMap::new(),
            ops: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            slots: PrimaryMap::new(),
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// The width of one lane of `value`.
    pub fn lane_bits(&self, value: Value) -> u32 {
        self.ty(value).lane_bits(self.pointer_bits)
    }

    /// The integer type that is as wide as a pointer.
    pub fn index_type(&self) -> Type {
        Type::int(self.pointer_bits)
    }

    /// The operation that has `value` as a result.
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        match self.values[value].definition {
            Definition::Result(op) => Some(op),
            Definition::Parameter(_) => None,
        }
    }

    /// The bits in each lane of `value`, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u128> {
        match self[self.defining_op(value)?].kind {
            OpKind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn signed_constant(&self, value: Value) -> Option<i128> {
        Some(sign_extend(self.constant(value)?, self.lane_bits(value)))
    }

    /// The terminator of `region`, if it has one yet.
    pub fn terminator(&self, region: Region) -> Option<Op> {
        self[region].ops.last().copied().filter(|&op| self[op].kind.is_terminator())
    }

    /// Makes an operation that stands in no region yet.
    pub fn create_op(
        &mut self,
        kind: OpKind,
        operands: &[Value],
        results: &[Type],
        position: Position,
    ) -> Op {
        let op = self.ops.push(OpData {
            kind,
            flags: Flags::NONE,
            operands: operands.to_vec(),
            results: Vec::with_capacity(results.len()),
            regions: Vec::new(),
            position,
        });
        for &ty in results {
            self.add_result(op, ty);
        }
        op
    }

    /// Makes an empty region that belongs to no operation yet.
    pub fn create_region(&mut self, parameters: &[Type]) -> Region {
        let region = self.regions.push(RegionData::default());
        for &ty in parameters {
            self.add_parameter(region, ty);
        }
        region
    }

    pub fn add_result(&mut self, op: Op, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, definition: Definition::Result(op) });
        self[op].results.push(value);
        value
    }

    pub fn add_parameter(&mut self, region: Region, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, definition: Definition::Parameter(region) });
        self[region].parameters.push(value);
        value
    }

    /// The operations in `region` at any depth, each before those that it holds.
    pub fn ops_within(&self, region: Region) -> Vec<Op> {
        let mut found = Vec::new();
        let mut pending: Vec<Op> = self[region].ops.iter().rev().copied().collect();
        while let Some(op) = pending.pop() {
            found.push(op);
            pending.extend(self[op].regions.iter().rev().flat_map(|&inner| self[inner].ops.iter().rev()));
        }
        found
    }

    /// The operations of the body, in the order of the text form.
    pub fn all_ops(&self) -> Vec<Op> {
        self.body.map_or_else(Vec::new, |body| self.ops_within(body))
    }

    /// How deeply regions nest: 1 for a body without control flow.
    pub fn nesting(&self) -> usize {
        let mut deepest = 0;
        let mut pending: Vec<(Region, usize)> = self.body.iter().map(|&body| (body, 1)).collect();
        while let Some((region, depth)) = pending.pop() {
            deepest = deepest.max(depth);
            let inner = self[region].ops.iter().flat_map(|&op| &self[op].regions);
            pending.extend(inner.map(|&inner| (inner, depth + 1)));
        }
        deepest
    }
}

macro_rules! index_by {
    ($key:ty, $data:ty, $arena:ident) => {
        impl Index<$key> for Function {
            type Output = $data;

            fn index(&self, key: $key) -> &$data {
                &self.$arena[key]
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$arena[key]
            }
        }
    };
}

index_by!(Op, OpData, ops);
index_by!(Region, RegionData, regions);
