//! Steps each carried pointer at the end of its loop's body, where its old value is dead.
//!
//! Value numbering merges a step with an earlier address that happens to equal it, which would keep both
//! values alive, so this comes after the last `simplify`.

use fugato_ir::{Builder, Function, OpKind};

use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{Copier, terminator};
use crate::shape::Inspect;
use crate::structure::as_exit;

pub fn run(function: &mut Function, _: Context) -> bool {
    let (nest, mut changed) = (Nest::new(function), false);
    for &op in &nest.loops {
        let body = function[op].regions[0];
        let (end, ops) = (terminator(function, body), &function[body].ops);
        // An exit that only arithmetic follows goes last, so that the loop closes with one branch.
        let last_effect = ops[..ops.len() - 1]
            .iter()
            .rposition(|&inner| !function.is_speculatable(inner) || function.is_expensive(inner));
        let exit = last_effect.filter(|&index| as_exit(function, ops[index]).is_some());
        function[body].ops.pop();
        let exit = exit.map(|index| function[body].ops.remove(index));
        let parameters = function[body].parameters.clone();
        for (number, &parameter) in (0..function[end].operands.len()).rev().zip(parameters.iter().rev()) {
            if let Some(carried) = nest.carried(parameter)
                && let Some(step) = function.defining_op(carried.next)
                && matches!(function[step].kind, OpKind::Address { .. })
                && function[step].operands[0] == parameter
            {
                let mut copier = Copier::default();
                copier.copy(&mut Builder::at_end(function, body), step);
                function[end].operands[number] = copier.value(carried.next);
                changed = true;
            }
        }
        function[body].ops.extend(exit.into_iter().chain([end]));
    }
    changed
}
