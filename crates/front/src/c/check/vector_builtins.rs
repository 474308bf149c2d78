//! The `__builtin_` functions on vectors: shuffles, conversions, reductions and those that work lane by lane.

use fugato_ir::{BinaryOp, Flags, OpKind, UnaryOp, math_operation};

use super::Checker;
use super::builtins::Arguments;
use super::call::require_count;
use crate::c::error::{At, Result};
use crate::c::tree::{Expr, ExprKind};
use crate::c::types::Type;

impl Checker<'_> {
    pub(super) fn vector_builtin(
        &mut self,
        name: &str,
        arguments: Arguments,
        at: At,
    ) -> Result<Option<Expr>> {
        match name.split_once('_') {
            Some(("elementwise", operation)) => self.elementwise(operation, arguments, at),
            Some(("reduce", operation)) => self.reduction(operation, arguments, at),
            _ if name == "shufflevector" => self.constant_shuffle(arguments, at).map(Some),
            _ if name == "shuffle" => self.masked_shuffle(arguments, at).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn convert_vector(&self, vector: Expr, ty: &Type) -> Result<Expr> {
        match vector.ty.is_vector() && ty.is_vector() && vector.ty.lanes() == ty.lanes() {
            true => Ok(self.convert(vector, ty)),
            false => vector.at.mistake("this converts between vectors with as many elements"),
        }
    }

    /// The arguments, which all have one type.
    fn alike(&mut self, arguments: Arguments) -> Result<Vec<Expr>> {
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        match values.iter().find(|value| !value.ty.is_compatible(&values[0].ty)) {
            Some(odd) => odd.at.mistake(format!("expected {}", self.types().name(&values[0].ty))),
            None => Ok(values),
        }
    }

    fn elementwise(&mut self, operation: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        require_count(1, true, arguments.len(), at)?;
        let operands = self.alike(arguments)?;
        let (ty, lane) = (operands[0].ty.clone(), operands[0].ty.lane());
        let is_integer = lane.is_integer() && !lane.is_bool();
        let found = match operation {
            _ if ty.is_complex() => None,
            "abs" if lane.is_float() => Some((OpKind::Unary(UnaryOp::FAbs), 1)),
            "abs" if lane.is_signed() => Some((OpKind::Unary(UnaryOp::Abs), 1)),
            "popcount" if is_integer => Some((OpKind::Unary(UnaryOp::CountOnes), 1)),
            "bitreverse" if is_integer => Some((OpKind::Unary(UnaryOp::ReverseBits), 1)),
            "min" | "max" | "minimum" | "maximum" | "add_sat" | "sub_sat" => {
                operator_named(operation, &lane).map(|operator| (OpKind::Binary(operator), 2))
            }
            _ => math_operation(operation).filter(|_| lane.is_float()).map(|(kind, _, count)| (kind, count)),
        };
        let Some((kind, count)) = found else { return Ok(None) };
        require_count(count, false, operands.len(), at)?;
        let flags = if lane.is_float() { self.float_flags(at) } else { Flags::NONE };
        Ok(Some(Expr::new(ExprKind::Operation(kind, flags, operands), ty, at)))
    }

    fn reduction(&mut self, operation: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let [vector] = self.values(arguments, at)?;
        let lane = vector.ty.lane();
        let operator =
            operator_named(operation, &lane).filter(|_| vector.ty.is_vector() && !operation.ends_with("sat"));
        Ok(operator.map(|operator| vector.apply(OpKind::Reduce(operator), lane)))
    }

    fn constant_shuffle(&mut self, arguments: Arguments, at: At) -> Result<Expr> {
        require_count(3, true, arguments.len(), at)?;
        let sources = self.alike(&arguments[..2])?;
        let ty = sources[0].ty.clone();
        if !ty.is_vector() {
            return at.mistake("this function shuffles vectors");
        }
        let mut lanes = Vec::new();
        for index in &arguments[2..] {
            match self.integer(index)? {
                -1 => lanes.push(0),
                lane if (0..2 * i128::from(ty.lanes())).contains(&lane) => lanes.push(lane as u32),
                _ => return self.syntax.at(index).mistake("the vectors have no such element"),
            }
        }
        let result = ty.lane().vector(lanes.len() as u32);
        Ok(Expr::operation(OpKind::Shuffle(lanes.into()), sources, result, at))
    }

    /// gcc's form: one or two vectors, and a vector of indices, which wrap around.
    fn masked_shuffle(&mut self, arguments: Arguments, at: At) -> Result<Expr> {
        require_count(arguments.len().clamp(2, 3), false, arguments.len(), at)?;
        let (sources, mask) = arguments.split_at(arguments.len() - 1);
        let (mut sources, mask) = (self.alike(sources)?, self.value(&mask[0])?);
        let (ty, lanes) = (sources[0].ty.clone(), sources[0].ty.lanes());
        if !(ty.is_vector() && mask.ty.is_vector() && mask.ty.lane().is_integer() && mask.ty.lanes() == lanes)
        {
            return at.mistake("this function takes vectors, and as many integers as each has elements");
        }
        let second = (sources.len() == 2).then(|| sources.remove(1));
        self.with(sources.remove(0), |this, first| {
            let sources = vec![first.clone(), second.unwrap_or(first)];
            if let Some(indices) = this.unit.lanes_value(&mask) {
                let wrapped = indices.lanes().iter().map(|index| (index % (2 * u128::from(lanes))) as u32);
                return Ok(Expr::operation(OpKind::Shuffle(wrapped.collect()), sources, ty, at));
            }
            let both = Expr::operation(
                OpKind::Shuffle((0..2 * lanes).collect()),
                sources,
                ty.lane().vector(2 * lanes),
                at,
            );
            this.with(both, |this, both| this.with(mask, |this, mask| Ok(this.gather(&both, &mask, ty))))
        })
    }

    fn gather(&self, source: &Expr, indices: &Expr, ty: Type) -> Expr {
        let (index_type, at) = (self.types().size_t(), indices.at);
        let count = Expr::constant(source.ty.lanes().into(), index_type.clone(), at);
        let lane = |lane| {
            let index = self.convert(indices.clone().extract(lane), &index_type);
            let index = index.binary(BinaryOp::URem, Flags::NONE, count.clone());
            Expr::operation(OpKind::Extract, vec![source.clone(), index], ty.lane(), at)
        };
        Expr::operation(OpKind::BuildVector, (0..ty.lanes()).map(lane).collect(), ty.clone(), at)
    }
}

fn operator_named(name: &str, lane: &Type) -> Option<BinaryOp> {
    use BinaryOp::*;
    let (integers, float) = match name {
        "min" => (Some([SMin, UMin]), Some(FMinNum)),
        "max" => (Some([SMax, UMax]), Some(FMaxNum)),
        "minimum" => (None, Some(FMinimum)),
        "maximum" => (None, Some(FMaximum)),
        "add_sat" => (Some([SAddSat, UAddSat]), None),
        "sub_sat" => (Some([SSubSat, USubSat]), None),
        "add" => (Some([Add; 2]), None),
        "mul" => (Some([Mul; 2]), None),
        "and" => (Some([And; 2]), None),
        "or" => (Some([Or; 2]), None),
        "xor" => (Some([Xor; 2]), None),
        _ => return None,
    };
    if lane.is_float() {
        float
    } else {
        Some(integers.filter(|_| lane.is_integer())?[usize::from(!lane.is_signed())])
    }
}
