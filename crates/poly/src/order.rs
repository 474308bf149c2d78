//! An order of a region's instances, as loops that any front end can write in its own terms.

use crate::expr::Expr;

/// The loop over dimension `n` of the schedule has the variable `n`, and takes both its bounds.
#[derive(Clone, Debug)]
pub enum Ast {
    For { dimension: usize, lower: Expr, upper: Expr, step: i64, body: Vec<Ast> },
    If { condition: Expr, then: Vec<Ast>, otherwise: Vec<Ast> },
    Instance { statement: usize, counters: Vec<Expr> },
}

impl Ast {
    pub fn statements_in(nodes: &[Self]) -> Vec<usize> {
        let inside = |node: &Self| match node {
            Self::For { body, .. } => Self::statements_in(body),
            Self::If { then, otherwise, .. } => {
                [Self::statements_in(then), Self::statements_in(otherwise)].concat()
            }
            Self::Instance { statement, .. } => vec![*statement],
        };
        nodes.iter().flat_map(inside).collect()
    }
}

/// A legal order in which the innermost loop of the deepest statement carries no dependence.
#[derive(Clone, Debug)]
pub struct Order {
    /// The condition on the parameters under which it is legal.
    pub sizes: Expr,
    pub loops: Vec<Ast>,
    /// By statement and dimension, whether that loop carries a dependence.
    pub carried: Vec<Vec<bool>>,
    /// Whether each access of that innermost loop stays, or goes on to the next element.
    pub walks_rows: bool,
    /// For each statement, as `S1(i,j,k) = (i,1,k,j)`.
    pub schedule: Vec<String>,
}
