//! Constant expressions. Arithmetic is the IR's own, so a constant has the value that code would compute.
//!
//! Like gcc and clang we fold more than C demands: `const` variables, math functions and built-ins.

use fugato_ir::{self as ir, BinaryOp, Conversion, Datum, OpKind, evaluate_kind, mask, sign_extend};

use super::tree::{Data, Definition, Expr, ExprKind, GlobalId, Statement, Temporary, Unit};

#[derive(Clone)]
pub enum Constant<'u> {
    Lanes(Datum),
    /// Of a global, plus so many bytes.
    Address(GlobalId, i64),
    /// Of a string or another aggregate.
    Contents(&'u Data),
}

impl<'u> Unit<'u> {
    pub fn constant(&self, expression: &Expr) -> Option<Constant<'_>> {
        Evaluator { unit: self, temporaries: Vec::new() }.value(expression)
    }

    pub fn lanes_value(&self, expression: &Expr) -> Option<Datum> {
        self.constant(expression)?.lanes()
    }

    /// An unsigned number of 128 bits may come out negative.
    pub fn integer_value(&self, expression: &Expr) -> Option<i128> {
        let bits = self.lanes_value(expression)?.bits();
        let signed = expression.ty.integer().filter(|integer| integer.signed);
        Some(signed.map_or(bits as i128, |integer| sign_extend(bits, integer.bits)))
    }
}

impl Constant<'_> {
    fn lanes(self) -> Option<Datum> {
        if let Self::Lanes(lanes) = self { Some(lanes) } else { None }
    }
}

struct Evaluator<'u> {
    unit: &'u Unit<'u>,
    temporaries: Vec<(Temporary, Constant<'u>)>,
}

impl<'u> Evaluator<'u> {
    fn pointer_bits(&self) -> u32 {
        self.unit.types.layout.pointer_bits
    }

    fn value(&mut self, expression: &Expr) -> Option<Constant<'u>> {
        match &expression.kind {
            ExprKind::Constant(bits) => {
                Some(Constant::Lanes(Datum::from_fn(expression.ty.ir()?.lanes, |_| *bits)))
            }
            ExprKind::Retyped(inner) => self.value(inner).filter(|_| !expression.ty.is_void()),
            ExprKind::Load(place) => self.contents(place),
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Element { pointer, index, stride } => {
                let (base, bytes) =
                    (self.value(pointer)?, self.number(index)?.wrapping_mul(self.number(stride)?));
                self.moved(base, bytes)
            }
            ExprKind::Operation(kind, _, operands) => self.operation(kind, operands, expression.ty.ir()?),
            ExprKind::Logical { is_and, left, right } => {
                let is_decided = (self.number(left)? != 0) != *is_and;
                if is_decided {
                    Some(Constant::Lanes(Datum::scalar((!is_and).into())))
                } else {
                    self.value(right)
                }
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let chosen = if self.number(condition)? != 0 { then } else { otherwise };
                self.value(chosen)
            }
            ExprKind::Let { temporary, value, body } => {
                let value = self.value(value)?;
                self.temporaries.push((*temporary, value));
                self.value(body)
            }
            ExprKind::Temporary(wanted) => self
                .temporaries
                .iter()
                .rfind(|(temporary, _)| temporary == wanted)
                .map(|(_, value)| value.clone()),
            ExprKind::Sequence(parts) => {
                parts.iter().map(|part| self.value(part)).collect::<Option<Vec<_>>>()?.pop()
            }
            _ => None,
        }
    }

    /// A `_Bool`, or an integer as wide as a pointer.
    fn number(&mut self, expression: &Expr) -> Option<i64> {
        Some(sign_extend(self.value(expression)?.lanes()?.bits(), self.pointer_bits()) as i64)
    }

    fn contents(&mut self, place: &Expr) -> Option<Constant<'u>> {
        match &place.kind {
            ExprKind::Local(id) => self.unit.local(*id).known.clone().map(Constant::Lanes),
            ExprKind::Global(id) => {
                let global = self.unit.global(*id);
                let is_fixed = global.name.starts_with('.') || global.ty.innermost().qualifiers.constant;
                match &global.definition {
                    _ if global.linkage == ir::Linkage::Weak => None,
                    Definition::Data(data) if global.ty.is_aggregate() && is_fixed => {
                        Some(Constant::Contents(data))
                    }
                    _ => global.known.clone().map(Constant::Lanes),
                }
            }
            ExprKind::Initialized(code, object)
                if matches!(object.kind, ExprKind::Local(_)) && !place.ty.is_aggregate() =>
            {
                match &code[..] {
                    [Statement::Evaluate(Expr { kind: ExprKind::Assign { value, .. }, .. })] => {
                        self.value(value)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn address(&mut self, place: &Expr) -> Option<Constant<'u>> {
        match &place.kind {
            ExprKind::Global(id) => Some(Constant::Address(*id, 0)),
            ExprKind::Dereference(pointer) => self.value(pointer),
            ExprKind::Member { whole, offset, .. } => {
                let base = self.address(whole)?;
                self.moved(base, *offset as i64)
            }
            _ => None,
        }
    }

    fn moved(&self, base: Constant<'u>, bytes: i64) -> Option<Constant<'u>> {
        match base {
            Constant::Address(global, addend) => Some(Constant::Address(global, addend.wrapping_add(bytes))),
            Constant::Lanes(number) => {
                let sum = number.bits().wrapping_add(bytes as u128) & mask(self.pointer_bits());
                Some(Constant::Lanes(Datum::scalar(sum)))
            }
            Constant::Contents(_) => None,
        }
    }

    fn operation(&mut self, kind: &OpKind, operands: &[Expr], ty: ir::Type) -> Option<Constant<'u>> {
        use Constant::{Address, Lanes};
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Option<Vec<_>>>()?;
        let signed = |number: &Datum| sign_extend(number.bits(), self.pointer_bits()) as i64;
        match (kind, &values[..]) {
            (OpKind::Convert(Conversion::Bitcast), [address @ Address(..)])
                if !ty.is_vector() && !ty.is_float() =>
            {
                Some(address.clone())
            }
            (
                OpKind::Binary(BinaryOp::Add),
                [address @ Address(..), Lanes(bytes)] | [Lanes(bytes), address @ Address(..)],
            ) => self.moved(address.clone(), signed(bytes)),
            (OpKind::Binary(BinaryOp::Sub), [address @ Address(..), Lanes(bytes)]) => {
                self.moved(address.clone(), signed(bytes).wrapping_neg())
            }
            (OpKind::Binary(BinaryOp::Sub), [Address(first, a), Address(second, b)]) if first == second => {
                self.moved(Lanes(Datum::scalar(0)), a.wrapping_sub(*b))
            }
            _ if kind.is_pure() => {
                let lanes = values.into_iter().map(Constant::lanes).collect::<Option<Vec<_>>>()?;
                let types = operands.iter().map(|operand| operand.ty.ir()).collect::<Option<Vec<_>>>()?;
                evaluate_kind(kind.clone(), &types, &lanes, ty, self.pointer_bits()).map(Lanes)
            }
            _ => None,
        }
    }
}
