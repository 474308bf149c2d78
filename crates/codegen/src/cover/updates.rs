//! A load, an operation and a store to the same place, as one instruction on a core that has such.

use super::{Bound, Choice, Cover};
use crate::graph::{Id, Op};
use crate::program::Step;

/// How far before a store its load is looked for.
const WINDOW: usize = 32;

impl Cover<'_> {
    /// The store takes the load in. The load's own step stays, and is removed as dead code.
    pub(super) fn merge_updates(&mut self) {
        for block in 0..self.build.program.blocks.len() {
            for at in 0..self.build.program.blocks[block].steps.len() {
                if let Some(merged) = self.as_update(block, at)
                    && let Step::Store { root, .. } = &mut self.build.program.blocks[block].steps[at].0
                {
                    *root = merged;
                }
            }
        }
    }

    fn as_update(&mut self, block: usize, at: usize) -> Option<Id> {
        let (program, graph) = (&self.build.program, &self.build.program.graph);
        let steps = &program.blocks[block].steps;
        let Step::Store { root, memory } = steps[at].0 else { return None };
        let (store, &[address, value]) = (graph[root], graph[root].arguments()) else { return None };
        let unwrapped =
            |id: Id, is_view: fn(Op) -> bool| if is_view(graph[id].op) { graph[id][0] } else { id };
        let result = unwrapped(value, |op| op == Op::Extract(0));
        let operation = Some(graph[result])
            .filter(|it| matches!(it.op, Op::Add | Op::Subtract | Op::And | Op::Or | Op::Xor))?;
        let mut unwritten = steps[..at]
            .iter()
            .rev()
            .take(WINDOW)
            .take_while(|(step, _)| matches!(step, Step::Compute(_) | Step::Load { .. }));
        let (input, load, side) = unwritten.find_map(|(step, _)| {
            let Step::Load { input, root, memory: loaded } = *step else { return None };
            let load = unwrapped(root, |op| matches!(op, Op::Extend(_)));
            let side = operation.arguments().iter().position(|&argument| argument == input)?;
            let is_same = graph[load].arguments() == [address] && graph[load].shape == store.shape;
            (is_same && !loaded.is_volatile && !memory.is_volatile).then_some((input, load, side))
        })?;
        let is_private = [input, result].iter().all(|&id| self.usage.of(program, id).users == 1);
        (is_private && !operation.shape.is_vector()).then_some(())?;

        let mut arguments = [self.build.fit(operation[1 - side], store.shape.bits); 2];
        arguments[side] = load;
        let changed = self.build.graph().verbatim(operation.op, store.shape, &arguments);
        let merged = self.build.graph().verbatim(Op::Store, store.shape, &[address, changed]);
        let (_, Choice::Pattern(_, bindings)) = self.choice(merged, None)? else { return None };
        let loads_apart =
            |bound: &Bound| matches!(*bound, Bound::Node(node, _) if self.usage(node).is_pinned);
        (!bindings.iter().any(loads_apart)).then_some(merged)
    }
}
