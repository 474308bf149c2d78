//! Makes every use see its value: one that is defined in a loop and used after it becomes a parameter of
//! the block that follows the loop. Also checks that definitions dominate their uses.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use super::placement::Placement;
use super::{Block, Flow, FlowError, Phi, ROOT};
use crate::{Op, Position, Value};

/// Returns the operations that must move to the start of the function. Those without operands go there
/// and not through parameters, so that a constant is still seen to be one.
pub(super) fn close_loops(
    flow: &mut Flow,
    tree: &Dominators,
    placement: &Placement,
) -> Result<BTreeSet<Op>, FlowError> {
    let mut closer = Closer {
        tree,
        placement,
        home: homes(flow, tree),
        passed: FxHashMap::default(),
        unchecked: Vec::new(),
        hoisted: BTreeSet::new(),
    };
    for &block in &tree.order {
        closer.unchecked.extend((0..flow.blocks[block].parameters.len()).map(|index| (block, index)));
    }
    for &block in &tree.order {
        flow.rewrite_uses(block, |flow, value, position| closer.seen_from(flow, value, block, position))?;
    }
    while let Some((block, index)) = closer.unchecked.pop() {
        for (edge, &from) in tree.predecessors[block].iter().enumerate() {
            let argument = flow.blocks[block].parameters[index].arguments[edge];
            let seen = closer.seen_from(flow, argument, from, flow.blocks[from].position)?;
            flow.blocks[block].parameters[index].arguments[edge] = seen;
        }
    }
    Ok(closer.hoisted)
}

/// The block that defines each value, unless nothing reaches it.
fn homes(flow: &Flow, tree: &Dominators) -> SecondaryMap<Value, Option<Block>> {
    let mut home = SecondaryMap::new();
    flow.arguments().into_iter().for_each(|value| home[value] = Some(ROOT));
    for &block in &tree.order {
        flow.blocks[block].parameters.iter().for_each(|phi| home[phi.value] = Some(block));
        for op in flow.function.ops_within(flow.blocks[block].region) {
            let data = &flow.function[op];
            let parameters = data.regions.iter().flat_map(|&region| &flow.function[region].parameters);
            data.results.iter().chain(parameters).for_each(|&value| home[value] = Some(block));
        }
    }
    home
}

struct Closer<'t> {
    tree: &'t Dominators,
    placement: &'t Placement,
    home: SecondaryMap<Value, Option<Block>>,
    /// The parameter through which a block receives a value.
    passed: FxHashMap<(Block, Value), Value>,
    /// Parameters, by block and index, whose arguments may themselves be out of sight.
    unchecked: Vec<(Block, usize)>,
    hoisted: BTreeSet<Op>,
}

impl Closer<'_> {
    /// `value`, or the parameter through which it has left its loops on the way to `user`.
    fn seen_from(
        &mut self,
        flow: &mut Flow,
        mut value: Value,
        user: Block,
        position: Position,
    ) -> Result<Value, FlowError> {
        loop {
            let home = self.home[value].filter(|&home| self.tree.dominates(home, user));
            let departure = home.and_then(|home| self.placement.departure(home, user, self.tree));
            if home.is_some() && departure.is_none() {
                return Ok(value);
            }
            if let Some(op) = flow.function.defining_op(value)
                && flow.function[op].kind.is_pure()
                && flow.function[op].operands.is_empty()
            {
                self.hoisted.insert(op);
                self.home[value] = Some(ROOT);
                return Ok(value);
            }
            value = self.pass_to(flow, departure.ok_or(FlowError::NotDominated(position))?, value);
        }
    }

    fn pass_to(&mut self, flow: &mut Flow, block: Block, inner: Value) -> Value {
        *self.passed.entry((block, inner)).or_insert_with(|| {
            let value = flow.loose_value(block, flow.ty(inner));
            let arguments = vec![inner; self.tree.predecessors[block].len()];
            self.home[value] = Some(block);
            self.unchecked.push((block, flow.blocks[block].parameters.len()));
            flow.blocks[block].parameters.push(Phi { value, arguments });
            value
        })
    }
}
