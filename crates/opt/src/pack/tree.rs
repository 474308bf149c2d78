//! Follows the values of a row of stores back through like operations, and counts what vectors would save.

use fugato_ir::{
    Access, BinaryOp, Builder, Conversion, Flags, Op, OpKind, Scalar, SecondaryMap, Type, UnaryOp, Value,
};
use rustc_hash::FxHashMap;

use super::{Layout, Pack};
use crate::VectorUnit;
use crate::analysis::alias::Extent;

const DEEPEST: u32 = 12;
/// How many rows of values one tree may look at. Shared values are looked at once for each use.
const MOST_ROWS: u32 = 128;

/// A vector, with one lane for each store.
pub enum Tree {
    /// Of scalars that stay as they are.
    Gathered(Vec<Value>),
    Loaded(Loads),
    Computed {
        kind: OpKind,
        flags: Flags,
        ty: Type,
        operands: Vec<Tree>,
    },
}

/// Loads from consecutive addresses.
pub struct Loads {
    pub ops: Vec<Op>,
    /// The one that comes last in the program.
    pub last: Op,
    access: Access,
}

pub struct Packer<'a> {
    pub layout: &'a Layout<'a>,
    pub unit: &'a VectorUnit,
    pub uses: &'a SecondaryMap<Value, u32>,
}

struct Tally {
    /// In instructions.
    saved: i32,
    /// What is left of [`MOST_ROWS`].
    rows: u32,
    /// How many loops the stores' addresses change in. A vector that changes in fewer is made outside.
    loops: u32,
}

impl Packer<'_> {
    /// The longest pack that pays, of the first stores of the run.
    pub fn best(&self, run: &[Op]) -> Option<Pack> {
        let (layout, function) = (self.layout, self.layout.function);
        let lane = layout.accessed_type(run[0]).lane_bits(function.pointer_bits);
        let counts = (1..8).rev().map(|power| 1 << power);
        let mut counts = counts.filter(|&count| {
            count <= run.len() && (self.unit.least_bits..=self.unit.bits).contains(&(count as u32 * lane))
        });
        counts.find_map(|count| {
            let stores = &run[..count];
            let access = layout.joint_access(stores, self.unit)?;
            let loops = layout.aliases.evolution.nest.depth(function[stores[0]].operands[0]);
            let mut tally = Tally { saved: count as i32 - 1, rows: MOST_ROWS, loops };
            let values = Vec::from_iter(stores.iter().map(|&store| function[store].operands[1]));
            let tree = self.tree(&values, true, 0, &mut tally);
            let last = stores.iter().map(|&store| layout.places[store]).max()?;
            (tally.saved > 1 && layout.may_gather(stores, last)).then(|| Pack {
                stores: stores.to_vec(),
                access,
                tree,
            })
        })
    }

    /// `users_go` tells whether the scalar users of the values will be dead.
    fn tree(&self, values: &[Value], users_go: bool, depth: u32, tally: &mut Tally) -> Tree {
        let function = self.layout.function;
        tally.rows = tally.rows.saturating_sub(1);
        let ops = values.iter().map(|&value| function.defining_op(value).filter(|&op| self.layout.holds(op)));
        let is_uniform = values.iter().all(|&value| value == values[0]);
        let ops =
            ops.collect::<Option<Vec<Op>>>().filter(|_| depth < DEEPEST && tally.rows > 0 && !is_uniform);
        let go = users_go && values.iter().all(|&value| self.uses[value] == 1);
        if let Some(tree) =
            ops.and_then(|ops| self.loaded(&ops).or_else(|| self.computed(&ops, go, depth, tally)))
        {
            let registers = (values.len() as u32 * function.lane_bits(values[0])).div_ceil(self.unit.bits);
            tally.saved += if go { values.len() as i32 } else { 0 } - registers as i32;
            return tree;
        }
        let nest = &self.layout.aliases.evolution.nest;
        let is_fixed = |&value: &Value| function.constant(value).is_some() || nest.depth(value) < tally.loops;
        tally.saved -= match is_uniform {
            _ if values.iter().all(is_fixed) => 0,
            true => 1,
            false => 2 * values.len() as i32,
        };
        Tree::Gathered(values.to_vec())
    }

    fn loaded(&self, ops: &[Op]) -> Option<Tree> {
        let (layout, function) = (self.layout, self.layout.function);
        let extent =
            |&op: &Op| layout.aliases.plain_access(function, op).filter(|it| !it.0.writes).map(|it| it.1);
        let extents: Vec<_> = ops.iter().map(extent).collect::<Option<_>>()?;
        let follows = |pair: &[Extent]| {
            pair[0].line == pair[1].line && pair[0].offset.checked_add(pair[0].size) == Some(pair[1].offset)
        };
        let last = *ops.iter().max_by_key(|&&op| layout.places[op])?;
        (extents.windows(2).all(follows) && layout.may_gather(ops, layout.places[last])).then_some(())?;
        Some(Tree::Loaded(Loads { ops: ops.to_vec(), last, access: layout.joint_access(ops, self.unit)? }))
    }

    fn computed(&self, ops: &[Op], go: bool, depth: u32, tally: &mut Tally) -> Option<Tree> {
        let function = self.layout.function;
        let model = &function[ops[0]];
        let types = |op: Op| function.types(&function[op].operands);
        let is_alike = |&op: &Op| function[op].kind == model.kind && types(op) == types(ops[0]);
        let ty = function.ty(model.results[0]).with_lanes(ops.len() as u32);
        (ops.iter().all(is_alike) && self.is_native(&model.kind, ty, *types(ops[0]).first()?))
            .then_some(())?;
        let mut rows = Vec::from_iter(ops.iter().map(|&op| function[op].operands.clone()));
        if matches!(model.kind, OpKind::Binary(operator) if operator.is_commutative()) {
            let outline = |value: Value| {
                function.defining_op(value).map(|op| std::mem::discriminant(&function[op].kind))
            };
            let wanted = outline(rows[0][0]);
            rows.iter_mut().filter(|row| outline(row[0]) != wanted).for_each(|row| row.swap(0, 1));
        }
        let column = |at: usize| Vec::from_iter(rows.iter().map(|row| row[at]));
        let operands =
            (0..model.operands.len()).map(|at| self.tree(&column(at), go, depth + 1, tally)).collect();
        let flags = ops.iter().fold(model.flags, |all, &op| all & function[op].flags);
        Some(Tree::Computed { kind: model.kind.clone(), flags, ty, operands })
    }

    /// Whether the unit does that to a vector of `ty`, given operands whose lanes are like `from`.
    fn is_native(&self, kind: &OpKind, ty: Type, from: Type) -> bool {
        let bits = (ty.lanes * ty.lane_bits(self.layout.function.pointer_bits)).min(self.unit.bits);
        let does = |operator| self.unit.does(operator, ty.scalar, bits);
        match *kind {
            _ if from.is_vector() => false,
            OpKind::Binary(operator) => does(operator),
            OpKind::Unary(UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs) => does(BinaryOp::Sub),
            OpKind::Unary(UnaryOp::FNeg | UnaryOp::FAbs) | OpKind::Fma => does(BinaryOp::FMul),
            OpKind::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend) => {
                [from, ty].iter().all(|it| it.scalar != Scalar::Int(1) && self.unit.has_lanes_of(it.scalar))
            }
            _ => false,
        }
    }
}

impl Tree {
    pub fn loads(&self) -> Vec<&Loads> {
        match self {
            Self::Gathered(_) => Vec::new(),
            Self::Loaded(loads) => vec![loads],
            Self::Computed { operands, .. } => operands.iter().flat_map(Self::loads).collect(),
        }
    }

    /// `loaded` has the vector of each row of loads.
    pub fn emit(&self, builder: &mut Builder, loaded: &FxHashMap<Vec<Op>, Value>) -> Value {
        match self {
            Self::Gathered(values) => builder.build_vector(values),
            Self::Loaded(loads) => loaded[&loads.ops],
            Self::Computed { kind, flags, ty, operands } => {
                let operands = Vec::from_iter(operands.iter().map(|operand| operand.emit(builder, loaded)));
                builder.value(kind.clone(), *flags, &operands, *ty)
            }
        }
    }
}

impl Loads {
    pub fn emit(&self, builder: &mut Builder) -> Value {
        let first = builder.function[self.ops[0]].clone();
        builder.load(
            builder.ty(first.results[0]).with_lanes(self.ops.len() as u32),
            first.operands[0],
            self.access,
        )
    }
}
