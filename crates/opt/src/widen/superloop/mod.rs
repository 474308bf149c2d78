//! The orders that superloop scheduling finds for a nest, such as those of triangles and wavefronts.
//!
//! | Module | Job |
//! |---|---|
//! | `numbers`, `describe` | the nest as a region for `fugato-poly`, which proposes orders and checks them |
//! | `arithmetic`, `generate` | an order as loops |

mod arithmetic;
mod describe;
mod generate;
mod numbers;

use std::sync::Arc;

use fugato_ir::{Function, Op};
use fugato_poly::expr::Expr;
use fugato_poly::{Ast, Order};

use crate::analysis::alias::Aliases;
use describe::{Description, describe};
pub use generate::emit;
use numbers::{GREATEST_NUMBER, magnitude};

/// A legal order of one nest.
#[derive(Debug)]
pub struct Reordering {
    root: Op,
    innermost: Op,
    description: Arc<Description>,
    pub order: Order,
}

impl Reordering {
    /// Those of the `For` `root` that serve its only `innermost` loop better than its own order does.
    pub(super) fn all(function: &Function, aliases: &mut Aliases, [root, innermost]: [Op; 2]) -> Vec<Self> {
        let Some(description) = describe(function, aliases, root).map(Arc::new) else { return Vec::new() };
        let never_overflows = |order: &Order| {
            let mut variables = vec![0; order.carried[0].len()];
            fits(&order.sizes, &variables) && all_fit(&order.loops, &mut variables)
        };
        let orders = fugato_poly::orders(&description.region).into_iter().filter(never_overflows);
        orders.map(|order| Self { root, innermost, description: description.clone(), order }).collect()
    }

    /// Of the elements that it loads and stores.
    pub(super) fn narrowest_bits(&self) -> u32 {
        let sizes = self.description.elements.values().map(|element| 8 * element.size as u32);
        sizes.min().expect("a statement stores")
    }
}

fn fits(expr: &Expr, variables: &[i64]) -> bool {
    magnitude(expr, variables) <= GREATEST_NUMBER
}

/// `variables` has the magnitudes of the loops' variables.
fn all_fit(nodes: &[Ast], variables: &mut [i64]) -> bool {
    nodes.iter().all(|node| match node {
        Ast::For { dimension, lower, upper, step, body } if *dimension < variables.len() => {
            variables[*dimension] = magnitude(lower, variables).max(magnitude(upper, variables));
            variables[*dimension].max(*step) <= GREATEST_NUMBER && all_fit(body, variables)
        }
        Ast::For { .. } => false,
        Ast::If { condition, then, otherwise } => {
            fits(condition, variables) && all_fit(then, variables) && all_fit(otherwise, variables)
        }
        Ast::Instance { counters, .. } => counters.iter().all(|counter| fits(counter, variables)),
    })
}
