//! The `__builtin_` functions on scalars. Each is named here without that prefix.

use fugato_ir::{BinaryOp, Flags, OpKind, Predicate, UnaryOp};
use lang_c::ast::Expression;
use lang_c::span::Node;

use super::Checker;
use super::call::require_count;
use super::complex::join;
use crate::c::error::{At, Result};
use crate::c::tree::{Expr, ExprKind};
use crate::c::types::{Kind, Rank, Type};

pub type Arguments<'n> = &'n [Node<Expression>];

impl Checker<'_> {
    /// None if there is no such built-in.
    pub(super) fn builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let families = [
            Self::compile_time_builtin,
            Self::hint_builtin,
            Self::counting_builtin,
            Self::sized_builtin,
            Self::float_constant,
            Self::float_test,
            Self::overflow_builtin,
            Self::vector_builtin,
        ];
        families.into_iter().find_map(|family| family(self, name, arguments, at).transpose()).transpose()
    }

    /// Exactly `N` arguments, with their own types.
    pub(super) fn values<const N: usize>(&mut self, arguments: Arguments, at: At) -> Result<[Expr; N]> {
        require_count(N, false, arguments.len(), at)?;
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        Ok(values.try_into().expect("they were counted"))
    }

    /// A type among the arguments is respelled as its `sizeof`.
    fn type_argument(&mut self, argument: &Node<Expression>) -> Result<Type> {
        match &argument.node {
            Expression::SizeOfTy(query) => self.type_name(&query.node.0),
            _ => self.syntax.at(argument).mistake("expected a type"),
        }
    }

    fn compile_time_builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let answer = |holds: bool| Expr::constant(holds.into(), Type::int(), at);
        Ok(Some(match (name, arguments) {
            ("constant_p", [operand]) => {
                let value = self.value(operand)?;
                answer(self.unit.lanes_value(&value).is_some())
            }
            ("choose_expr", [condition, then, otherwise]) => {
                let chosen = if self.integer(condition)? != 0 { then } else { otherwise };
                self.expression(chosen)?
            }
            ("types_compatible_p", [first, second]) => {
                let (first, second) = (self.type_argument(first)?, self.type_argument(second)?);
                answer(first.unqualified().is_compatible(&second.unqualified()))
            }
            ("bit_cast", [ty, value]) => {
                let (ty, value) = (self.type_argument(ty)?, self.value(value)?);
                self.reinterpret(value, &ty)?
            }
            ("object_size" | "dynamic_object_size", [_, kind]) => {
                let unknown = if self.integer(kind)? < 2 { u128::MAX } else { 0 };
                Expr::constant(unknown, self.types().size_t(), at)
            }
            ("complex", _) => match self.values(arguments, at)? {
                [real, imaginary] if real.ty.is_float() && real.ty.is_compatible(&imaginary.ty) => {
                    let Kind::Float(float) = real.ty.kind else { return Ok(None) };
                    join(real, imaginary, Kind::Complex(float).into())
                }
                _ => return at.mistake("the two parts are floats of one type"),
            },
            ("va_start" | "va_end" | "va_copy" | "c23_va_start", _) => {
                return at.unsupported("reading the arguments of a variadic function");
            }
            _ => return Ok(None),
        }))
    }

    fn hint_builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let (long, pointer) = (self.types().integer(Rank::Long, true), Type::void().pointer());
        let effect = |kind| Expr::operation(kind, Vec::new(), Type::void(), at);
        let (first, result) = match name {
            "expect" | "expect_with_probability" | "unpredictable" => (long.clone(), long),
            "assume_aligned" => (pointer.clone(), pointer),
            "prefetch" => (pointer, Type::void()),
            "assume" => {
                return self
                    .values(arguments, at)
                    .map(|[_]| Some(Expr::new(ExprKind::Sequence(Vec::new()), Type::void(), at)));
            }
            "unreachable" => return self.values(arguments, at).map(|[]| Some(effect(OpKind::Unreachable))),
            "trap" | "abort" => return self.values(arguments, at).map(|[]| Some(effect(OpKind::Trap))),
            "alloca" => {
                let size = self.arguments(&[self.types().size_t()], false, arguments, at)?;
                let align = self.types().layout.max_scalar_align;
                return Ok(Some(Expr::operation(OpKind::Allocate { align }, size, pointer, at)));
            }
            _ => return Ok(None),
        };
        let mut values = self.arguments(&[first], true, arguments, at)?;
        values.rotate_left(1);
        Ok(Some(Expr::new(ExprKind::Sequence(values), result.clone(), at).retyped(result)))
    }

    fn counting_builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let stem = name.trim_end_matches('l');
        let (Some(rank), "clz" | "ctz" | "popcount" | "parity" | "ffs" | "clrsb") =
            (rank_of_suffix(&name[stem.len()..]), stem)
        else {
            return Ok(None);
        };
        let ty = self.types().integer(rank, false);
        let word = self.arguments(std::slice::from_ref(&ty), false, arguments, at)?.remove(0);
        let count = self.with(word, |_, word| {
            let count = |operator, word: Expr| word.apply(OpKind::Unary(operator), ty.clone());
            let with = |left: Expr, operator, number| {
                left.binary(operator, Flags::NONE, Expr::constant(number, ty.clone(), at))
            };
            Ok(match stem {
                "clz" => count(UnaryOp::LeadingZeros, word),
                "ctz" => count(UnaryOp::TrailingZeros, word),
                "popcount" => count(UnaryOp::CountOnes, word),
                "parity" => with(count(UnaryOp::CountOnes, word), BinaryOp::And, 1),
                "ffs" => {
                    let position = with(count(UnaryOp::TrailingZeros, word.clone()), BinaryOp::Add, 1);
                    word.clone().compare(Predicate::Eq, word.zero()).select(word.zero(), position)
                }
                _ => {
                    let signs =
                        with(word.clone(), BinaryOp::AShr, ty.integer().map_or(0, |ty| ty.bits - 1).into());
                    with(
                        count(UnaryOp::LeadingZeros, word.binary(BinaryOp::Xor, Flags::NONE, signs)),
                        BinaryOp::Sub,
                        1,
                    )
                }
            })
        })?;
        Ok(Some(self.convert(count, &Type::int())))
    }

    /// Those whose names end in a number of bits.
    fn sized_builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let Ok(bits @ (8 | 16 | 32 | 64)) = name[stem.len()..].parse() else { return Ok(None) };
        let (kind, count) = match stem {
            "bswap" if bits > 8 => (OpKind::Unary(UnaryOp::SwapBytes), 1),
            "bitreverse" => (OpKind::Unary(UnaryOp::ReverseBits), 1),
            "rotateleft" => (OpKind::Binary(BinaryOp::RotateLeft), 2),
            "rotateright" => (OpKind::Binary(BinaryOp::RotateRight), 2),
            _ => return Ok(None),
        };
        let ty = self.types().integer_of(bits, false);
        let operands = self.arguments(&vec![ty.clone(); count], false, arguments, at)?;
        Ok(Some(Expr::operation(kind, operands, ty, at)))
    }

    fn overflow_builtin(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let Some(stem) = name.strip_suffix("_overflow") else { return Ok(None) };
        let operators = [("add", BinaryOp::Add), ("sub", BinaryOp::Sub), ("mul", BinaryOp::Mul)];
        let found =
            operators.into_iter().find_map(|(word, operator)| Some((stem.split_once(word)?, operator)));
        let Some(((sign @ ("" | "s" | "u"), suffix), operator)) = found else { return Ok(None) };
        let Some(rank) = rank_of_suffix(suffix) else { return Ok(None) };
        let [mut left, mut right, mut result] = self.values(arguments, at)?;
        if !sign.is_empty() {
            let ty = self.types().integer(rank, sign == "s");
            (left, right) = (self.assignable(left, &ty)?, self.assignable(right, &ty)?);
            result = self.assignable(result, &ty.pointer())?;
        }
        let target = self.dereference(result, at)?;
        self.require_modifiable(&target, at)?;
        let wide = self.exact_type(operator, [&left.ty, &right.ty, &target.ty], at)?;
        let exact = self.convert(left, &wide).binary(operator, Flags::NONE, self.convert(right, &wide));
        let overflows = self.with(exact, |this, exact| {
            let wrapped = this.convert(exact.clone(), &target.ty);
            Ok(this.convert(target.assign(wrapped), &wide).compare(Predicate::Ne, exact))
        });
        overflows.map(Some)
    }

    /// A type that holds the exact result for operands of the first two types, and any value of the third.
    fn exact_type(&self, operator: BinaryOp, types: [&Type; 3], at: At) -> Result<Type> {
        let [Some(left), Some(right), Some(result)] = types.map(Type::integer) else {
            return at.mistake("this function takes two integers and a pointer to one");
        };
        let signed = left.signed || right.signed || operator == BinaryOp::Sub;
        let [left, right] = [left, right].map(|ty| ty.bits + u32::from(signed && !ty.signed));
        let exact = if operator == BinaryOp::Mul { left + right } else { left.max(right) + 1 };
        match exact.max(result.bits + 1) {
            bits @ ..=128 => Ok(self.types().integer_of(bits, signed)),
            _ => at.unsupported("an overflow test that needs more than 128 bits"),
        }
    }
}

fn rank_of_suffix(suffix: &str) -> Option<Rank> {
    match suffix {
        "" => Some(Rank::Int),
        "l" => Some(Rank::Long),
        "ll" => Some(Rank::LongLong),
        _ => None,
    }
}
