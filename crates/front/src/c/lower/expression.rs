//! Expressions. The value of an aggregate is the address at which it lies.

use fugato_ir::flow::Block;
use fugato_ir::{self as ir, Flags, OpKind, UnaryOp, Value};

use super::Lowering;
use super::place::Place;
use crate::c::error::Result;
use crate::c::tree::{Expr, ExprKind};

impl Lowering<'_> {
    /// Of an expression that is not `void`.
    pub(super) fn value(&mut self, expression: &Expr) -> Result<Value> {
        Ok(self.evaluate(expression)?.expect("the checker lets no `void` be an operand"))
    }

    /// A value that is passed on where its origin cannot be seen: an aggregate is then fully aligned.
    pub(super) fn passed_value(&mut self, expression: &Expr) -> Result<Option<Value>> {
        if expression.ty.is_aggregate() {
            self.plain_aggregate(expression).map(Some)
        } else {
            self.evaluate(expression)
        }
    }

    pub(super) fn evaluate(&mut self, expression: &Expr) -> Result<Option<Value>> {
        let outer = self.flow.position;
        self.locate(expression.at);
        let value = self.evaluate_here(expression)?;
        self.flow.position = outer;
        Ok(value.filter(|_| !expression.ty.is_void()))
    }

    fn evaluate_here(&mut self, expression: &Expr) -> Result<Option<Value>> {
        let Expr { kind, ty, at } = expression;
        Ok(Some(match kind {
            ExprKind::Constant(bits) => self.flow.constant(self.context.ir_type(ty, *at)?, *bits),
            ExprKind::Load(source) => {
                let place = self.place(source)?;
                self.load(&place, &source.ty, *at)?
            }
            ExprKind::AddressOf(_) | ExprKind::Element { .. } => {
                let address = self.pointer(expression)?;
                self.compute(&address)
            }
            ExprKind::Retyped(inner) => return self.evaluate(inner),
            ExprKind::Operation(kind, flags, operands) => {
                return self.operation(kind, *flags, operands, expression);
            }
            ExprKind::Logical { .. } => self.truth_value(expression)?,
            ExprKind::Conditional { condition, then, otherwise } => {
                return self.conditional(condition, [then, otherwise], expression);
            }
            ExprKind::Assign { target, value } => self.assign(target, value)?,
            ExprKind::Update { target, old, value, gives_old } => {
                let place = self.place(target)?;
                let place = self.settle(place);
                let previous = self.load(&place, &target.ty, *at)?;
                self.temporaries.insert(*old, Some(previous));
                let new = self.value(value)?;
                let stored = self.store(&place, &target.ty, new);
                if *gives_old { previous } else { stored }
            }
            ExprKind::Let { temporary, value, body } => {
                let value = self.passed_value(value)?;
                self.temporaries.insert(*temporary, value);
                return self.passed_value(body);
            }
            ExprKind::Temporary(temporary) => return Ok(self.temporaries[temporary]),
            ExprKind::Sequence(parts) => {
                return parts.iter().try_fold(None, |_, part| self.passed_value(part));
            }
            ExprKind::Call { callee, arguments } => return self.call(callee, arguments, expression),
            ExprKind::Block(block) => return self.block(block),
            _ => unreachable!("a place is loaded or has its address taken"),
        }))
    }

    fn operation(
        &mut self,
        kind: &OpKind,
        flags: Flags,
        operands: &[Expr],
        whole: &Expr,
    ) -> Result<Option<Value>> {
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        match kind {
            OpKind::Unreachable => self.flow.unreachable(),
            OpKind::Trap => self.flow.trap(),
            _ if whole.ty.is_void() => drop(self.flow.op(kind.clone(), &values, &[])),
            _ => {
                let ty = self.context.ir_type(&whole.ty, whole.at)?;
                return Ok(Some(self.flow.value(kind.clone(), flags, &values, ty)));
            }
        }
        Ok(None)
    }

    fn assign(&mut self, target: &Expr, value: &Expr) -> Result<Value> {
        let (new, place) = (self.value(value)?, self.place(target)?);
        match place {
            Place::Memory(address) if target.ty.is_aggregate() => {
                let destination = self.compute(&address);
                self.copy(destination, &target.ty, new, value);
                Ok(destination)
            }
            _ => Ok(self.store(&place, &target.ty, new)),
        }
    }

    /// Ends the current block with a jump to the first target if the `_Bool` holds, or else to the second.
    pub(super) fn branch(&mut self, condition: &Expr, [yes, no]: [Block; 2]) -> Result<()> {
        match &condition.kind {
            ExprKind::Logical { is_and, left, right } => {
                let undecided = self.flow.create_block();
                self.branch(left, if *is_and { [undecided, no] } else { [yes, undecided] })?;
                self.flow.switch_to(undecided);
                self.branch(right, [yes, no])
            }
            ExprKind::Operation(OpKind::Unary(UnaryOp::Not), _, operands) => {
                self.branch(&operands[0], [no, yes])
            }
            _ => {
                // Folded here so that `while (1)` and `do ... while (0)` leave no trace.
                match self.context.unit.integer_value(condition) {
                    Some(holds) => self.flow.jump(if holds != 0 { yes } else { no }),
                    None => {
                        let holds = self.value(condition)?;
                        self.flow.branch(holds, yes, no);
                    }
                }
                Ok(())
            }
        }
    }

    fn truth_value(&mut self, condition: &Expr) -> Result<Value> {
        let [yes, no] = [1, 0].map(|bits| Expr::constant(bits, condition.ty.clone(), condition.at));
        Ok(self.conditional(condition, [&yes, &no], condition)?.expect("a `_Bool` is a value"))
    }

    fn conditional(&mut self, condition: &Expr, results: [&Expr; 2], whole: &Expr) -> Result<Option<Value>> {
        let variable = match &whole.ty {
            ty if ty.is_void() => None,
            ty if ty.is_aggregate() => Some(self.flow.variable(ir::Type::POINTER)),
            ty => Some(self.flow.variable(self.context.ir_type(ty, whole.at)?)),
        };
        let [yes, no, join] = [(); 3].map(|()| self.flow.create_block());
        self.branch(condition, [yes, no])?;
        for (block, result) in [yes, no].into_iter().zip(results) {
            self.flow.switch_to(block);
            if let Some((value, variable)) = self.passed_value(result)?.zip(variable) {
                self.flow.set(variable, value);
            }
            self.flow.jump(join);
        }
        self.flow.switch_to(join);
        Ok(variable.map(|variable| self.flow.get(variable)))
    }
}
