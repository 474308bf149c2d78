//! The `__builtin_` functions that name special floats, classify floats or compare them.

use fugato_ir::{BinaryOp, Flags, OpKind, Predicate, UnaryOp};

use super::Checker;
use super::builtins::Arguments;
use super::call::require_count;
use crate::c::error::{At, Result};
use crate::c::literal::float_bits;
use crate::c::tree::Expr;
use crate::c::types::{Float, Kind, Type};

impl Checker<'_> {
    pub(super) fn float_constant(
        &mut self,
        name: &str,
        arguments: Arguments,
        at: At,
    ) -> Result<Option<Expr>> {
        let stems = [("inf", "inf"), ("huge_val", "inf"), ("nan", "nan")];
        let found = stems.into_iter().find_map(|(stem, text)| Some((name.strip_prefix(stem)?, text)));
        let (float, text) = match found {
            Some(("", text)) => (Float::Double, text),
            Some(("f", text)) => (Float::Single, text),
            Some(("f16", text)) => (Float::Half, text),
            Some(("l", text)) => (self.types().long_double(), text),
            _ => return Ok(None),
        };
        require_count((text == "nan").into(), false, arguments.len(), at)?;
        if arguments.iter().any(|payload| self.syntax.spelling(payload) != "\"\"") {
            return at.unsupported("a NaN with a payload");
        }
        Ok(float_bits(text, float).map(|bits| Expr::constant(bits, Type::float(float), at)))
    }

    pub(super) fn float_test(&mut self, name: &str, arguments: Arguments, at: At) -> Result<Option<Expr>> {
        let predicate = match name {
            "isgreater" => Predicate::FOGt,
            "isgreaterequal" => Predicate::FOGe,
            "isless" => Predicate::FOLt,
            "islessequal" => Predicate::FOLe,
            "islessgreater" => Predicate::FONe,
            "isunordered" => Predicate::FUnordered,
            "isnan" | "isinf" | "isfinite" | "isnormal" | "signbit" | "signbitf" => {
                let [number] = self.values(arguments, at)?;
                let holds = self.with(number, |this, number| this.classify(name, number))?;
                return Ok(Some(self.convert(holds, &Type::int())));
            }
            "isinf_sign" => return self.sign_of_infinity(arguments, at).map(Some),
            "fpclassify" => return self.class_of_float(arguments, at).map(Some),
            _ => return Ok(None),
        };
        let [left, right] = self.values(arguments, at)?;
        if !(left.ty.is_real() && right.ty.is_real() && (left.ty.is_float() || right.ty.is_float())) {
            return at.mistake("this function compares floats");
        }
        let (left, right) = self.balance(left, right);
        Ok(Some(self.convert(left.compare(predicate, right), &Type::int())))
    }

    fn sign_of_infinity(&mut self, arguments: Arguments, at: At) -> Result<Expr> {
        let [number] = self.values(arguments, at)?;
        let [minus, zero, plus] = [u128::MAX, 0, 1].map(|bits| Expr::constant(bits, Type::int(), at));
        self.with(number, |this, number| {
            let sign = this.classify("signbit", number.clone())?.select(minus, plus);
            Ok(this.classify("isinf", number)?.select(sign, zero))
        })
    }

    fn class_of_float(&mut self, arguments: Arguments, at: At) -> Result<Expr> {
        let [classes @ .., number] = self.values::<6>(arguments, at)?;
        let [nan, infinite, normal, subnormal, zero] =
            classes.map(|class| self.assignable(class, &Type::int()));
        self.with(number, |this, number| {
            let is = |test| this.classify(test, number.clone());
            let (is_nan, is_infinite, is_normal) = (is("isnan")?, is("isinf")?, is("isnormal")?);
            let tiny = this.truth(number).select(subnormal?, zero?);
            Ok(is_nan.select(nan?, is_infinite.select(infinite?, is_normal.select(normal?, tiny))))
        })
    }

    fn classify(&self, test: &str, number: Expr) -> Result<Expr> {
        let (Kind::Float(float), ty, at) = (number.ty.kind.clone(), number.ty.clone(), number.at) else {
            return number.at.mistake("this function takes a float");
        };
        let infinity = float_bits("inf", float).unwrap_or_default();
        let magnitude = number.clone().apply(OpKind::Unary(UnaryOp::FAbs), ty.clone());
        let magnitude_is =
            |predicate, bits| magnitude.clone().compare(predicate, Expr::constant(bits, ty.clone(), at));
        Ok(match test {
            "isnan" => number.clone().compare(Predicate::FUnordered, number),
            "isinf" => magnitude_is(Predicate::FOEq, infinity),
            "isfinite" => magnitude_is(Predicate::FOLt, infinity),
            "isnormal" => {
                let is_not_tiny = magnitude_is(Predicate::FOGe, 1 << infinity.trailing_zeros());
                magnitude_is(Predicate::FOLt, infinity).binary(BinaryOp::And, Flags::NONE, is_not_tiny)
            }
            _ => {
                let bits = self.reinterpret(number, &self.types().integer_of(float.bits(), true))?;
                bits.clone().compare(Predicate::SLt, bits.zero())
            }
        })
    }
}
