//! isl's AST builder, whose trees are copied into ours at once.

use std::ffi::{CString, c_int};

use super::ffi::*;
use super::{Context, Owned, Set, take_string};
use crate::Ast;
use crate::expr::{Atom, Expr, Operator};

// The values of `isl_ast_node_type` and `isl_ast_expr_type`.
const FOR: c_int = 1;
const IF: c_int = 2;
const BLOCK: c_int = 3;
const USER: c_int = 5;
const OPERATION: c_int = 0;
const IDENTIFIER: c_int = 1;
const INTEGER: c_int = 2;
/// The names of `isl_ast_expr_op_type`, by value.
const OPERATIONS: [&str; 22] = [
    "and", "and", "or", "or", "max", "min", "minus", "add", "sub", "mul", "div", "floor", "div", "rem",
    "rem", "select", "select", "eq", "le", "lt", "ge", "gt",
];

struct Node<'c>(Owned<'c>);
struct Expression<'c>(Owned<'c>);

impl Context {
    /// Loops that visit the statements `S0`, `S1` and so on in the order of a union of maps.
    pub fn generate(&self, parameters: &Set, schedule: &str) -> Option<Vec<Ast>> {
        let (build, schedule) = (parameters.build()?, CString::new(schedule).ok()?);
        // SAFETY: the context and the builder are live, and the map is consumed.
        let root = unsafe {
            let map = isl_union_map_read_from_str(self.0, schedule.as_ptr());
            Owned::new(isl_ast_build_node_from_schedule_map(build.raw, map), isl_ast_node_free)?
        };
        Node(root).copied()
    }
}

impl<'c> Set<'c> {
    fn build(&self) -> Option<Owned<'c>> {
        // SAFETY: it consumes the copy.
        unsafe { Owned::new(isl_ast_build_from_context(self.copy()), isl_ast_build_free) }
    }

    /// The condition that parameters are in this set, given that they are in `known`.
    pub fn condition(&self, known: &Self) -> Option<Expr> {
        let build = known.build()?;
        // SAFETY: the builder is live, and the copy is consumed.
        unsafe { Expression::new(isl_ast_build_expr_from_set(build.raw, self.copy())) }?.copied()
    }

    /// The least and the greatest value of the first dimension, for parameters that are in `known`.
    pub fn range(&self, known: &Self) -> Option<[Expr; 2]> {
        let build = known.build()?;
        let [least, greatest] = [isl_set_dim_min, isl_set_dim_max].map(|extreme| {
            // SAFETY: the builder is live, and the copy and then the function are consumed.
            unsafe { Expression::new(isl_ast_build_expr_from_pw_aff(build.raw, extreme(self.copy(), 0))) }?
                .copied()
        });
        Some([least?, greatest?])
    }
}

type Getter = unsafe extern "C" fn(Raw) -> Raw;

impl Node<'_> {
    /// `getter` gives a new reference to an expression, or null for a node of another type.
    fn expression(&self, getter: Getter) -> Option<Expression<'_>> {
        // SAFETY: the node is live.
        unsafe { Expression::new(getter(self.0.raw)) }
    }

    /// The same for a node.
    fn child(&self, getter: Getter) -> Option<Vec<Ast>> {
        // SAFETY: the node is live.
        Node(unsafe { Owned::new(getter(self.0.raw), isl_ast_node_free) }?).copied()
    }

    fn copied(&self) -> Option<Vec<Ast>> {
        // SAFETY: the node is live.
        Some(vec![match unsafe { isl_ast_node_get_type(self.0.raw) } {
            FOR => self.copied_loop()?,
            IF => {
                // SAFETY: the node is live.
                let has_else = unsafe { isl_ast_node_if_has_else(self.0.raw) } != 0;
                Ast::If {
                    condition: self.expression(isl_ast_node_if_get_cond)?.copied()?,
                    then: self.child(isl_ast_node_if_get_then)?,
                    otherwise: if has_else { self.child(isl_ast_node_if_get_else)? } else { Vec::new() },
                }
            }
            BLOCK => return self.copied_block(),
            USER => {
                let call = self.expression(isl_ast_node_user_get_expr)?;
                let operands = call.operands()?;
                let (name, counters) = operands.split_first()?;
                let counters = counters.iter().map(Expression::copied).collect::<Option<_>>()?;
                Ast::Instance { statement: name.name()?.1, counters }
            }
            _ => return None,
        }])
    }

    fn copied_loop(&self) -> Option<Ast> {
        let dimension = self.expression(isl_ast_node_for_get_iterator)?.name()?.1;
        let condition = self.expression(isl_ast_node_for_get_cond)?.copied()?;
        let Some((Operator::IsNatural, [room])) = condition.as_applied() else { return None };
        let upper = room.clone() + Expr::variable(dimension);
        (!upper.has(&|atom| *atom == Atom::Variable(dimension))).then_some(Ast::For {
            dimension,
            lower: self.expression(isl_ast_node_for_get_init)?.copied()?,
            upper,
            step: self.expression(isl_ast_node_for_get_inc)?.copied()?.as_constant()?,
            body: self.child(isl_ast_node_for_get_body)?,
        })
    }

    fn copied_block(&self) -> Option<Vec<Ast>> {
        let mut all = Vec::new();
        // SAFETY: the node and then the list are live, and each getter gives a new reference.
        unsafe {
            let list = Owned::new(isl_ast_node_block_get_children(self.0.raw), isl_ast_node_list_free)?;
            for at in 0..usize::try_from(isl_ast_node_list_n_ast_node(list.raw)).ok()? {
                let child =
                    Owned::new(isl_ast_node_list_get_ast_node(list.raw, at as c_int), isl_ast_node_free)?;
                all.extend(Node(child).copied()?);
            }
        }
        Some(all)
    }
}

impl Expression<'_> {
    /// # Safety
    /// As for [`Owned::new`].
    unsafe fn new(raw: Raw) -> Option<Self> {
        // SAFETY: the caller has promised it.
        unsafe { Owned::new(raw, isl_ast_expr_free).map(Self) }
    }

    /// The letter and the number of an identifier.
    fn name(&self) -> Option<(char, usize)> {
        // SAFETY: the expression is live, and the string is new.
        let name = unsafe { take_string(isl_ast_expr_to_C_str(self.0.raw)) }?;
        Some((name.chars().next()?, name.get(1..)?.parse().ok()?))
    }

    fn operands(&self) -> Option<Vec<Self>> {
        // SAFETY: the expression is live, and each operand is a new reference.
        unsafe {
            let count = Some(isl_ast_expr_get_op_n_arg(self.0.raw)).filter(|&count| count >= 0)?;
            (0..count).map(|at| Self::new(isl_ast_expr_get_op_arg(self.0.raw, at))).collect()
        }
    }

    fn copied(&self) -> Option<Expr> {
        // SAFETY: the expression is live, and the value is a new reference.
        unsafe {
            match isl_ast_expr_get_type(self.0.raw) {
                OPERATION => {
                    let name = OPERATIONS.get(usize::try_from(isl_ast_expr_get_op_type(self.0.raw)).ok()?)?;
                    operation(name, self.operands()?.iter().map(Self::copied).collect::<Option<_>>()?)
                }
                IDENTIFIER => match self.name()? {
                    ('p', number) => Some(Atom::Parameter(number).into()),
                    (_, number) => Some(Expr::variable(number)),
                },
                INTEGER => {
                    let value = Owned::new(isl_ast_expr_get_val(self.0.raw), isl_val_free)?;
                    let number = isl_val_get_num_si(value.raw);
                    // One that does not fit comes out as 0.
                    (take_string(isl_ast_expr_to_C_str(self.0.raw))? == number.to_string())
                        .then(|| Expr::from(number))
                }
                _ => None,
            }
        }
    }
}

fn operation(name: &str, operands: Vec<Expr>) -> Option<Expr> {
    let (first, second) = (operands.first()?.clone(), operands.last()?.clone());
    let divided = |operator: fn(i64) -> Operator| {
        Some(Expr::apply(operator(second.as_constant().filter(|&it| it > 0)?), vec![first.clone()]))
    };
    Some(match name {
        "and" => Expr::all(operands),
        "or" => Expr::any(operands),
        "max" => Expr::apply(Operator::Max, operands),
        "min" => Expr::apply(Operator::Min, operands),
        "select" => Expr::apply(Operator::Select, operands),
        "minus" => -first,
        "add" => first + second,
        "sub" => first - second,
        "mul" => first.times(&second),
        "div" => divided(Operator::Quotient)?,
        "floor" => divided(Operator::Floor)?,
        "rem" => divided(Operator::Remainder)?,
        "eq" => first.equals(second),
        "le" => first.at_most(second),
        "lt" => first.at_most(second - 1),
        "ge" => second.at_most(first),
        _ => second.at_most(first - 1),
    })
}
