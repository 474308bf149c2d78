//! Decides where each block goes.
//!
//! A block that is outside a loop which holds its immediate dominator follows the outermost such loop.
//! Any other block with several forward predecessors follows its immediate dominator's branch. The rest
//! stand where their one predecessor jumps to them.

use cranelift_entity::SecondaryMap;

use super::Block;
use super::dominators::Dominators;
use super::loops::Forest;

/// Each block that follows a loop costs a level of nesting, so beyond this many, exits that have one
/// predecessor stay inside the loop.
const MOST_FOLLOWERS: usize = 32;

#[derive(Default)]
pub(super) struct Placement {
    pub is_header: SecondaryMap<Block, bool>,
    /// By header, in reverse postorder.
    pub after_loop: SecondaryMap<Block, Vec<Block>>,
    /// By the block that branches, in reverse postorder.
    pub after_branch: SecondaryMap<Block, Vec<Block>>,
    /// Whether a block is in one of those lists, and so is reached by leaving a region.
    pub follows: SecondaryMap<Block, bool>,
    /// The header of the innermost `Loop` operation that will hold a block.
    scope: SecondaryMap<Block, Option<Block>>,
    /// By header, in preorder: the blocks outside its `Loop` whose immediate dominator is inside.
    departures: SecondaryMap<Block, Vec<Block>>,
}

impl Placement {
    pub fn new(forest: &Forest, tree: &Dominators) -> Self {
        let mut placement = Self::default();
        for &block in &tree.order[1..] {
            let (parent, is_merge) = (tree.parent[block], tree.predecessors[block].len() > 1);
            placement.scope[block] = placement.scope[parent];
            if forest.loops[forest.innermost[block]].header == block {
                (placement.is_header[block], placement.scope[block]) = (true, Some(block));
            } else if let Some(header) = outermost_left(forest, parent, block) {
                if is_merge || placement.after_loop[header].len() < MOST_FOLLOWERS {
                    placement.put_after_loop(block, header, tree);
                }
            } else if is_merge {
                placement.after_branch[parent].push(block);
                placement.follows[block] = true;
            }
        }
        for departures in placement.departures.values_mut() {
            departures.sort_by_key(|&block| tree.preorder(block));
        }
        placement
    }

    fn put_after_loop(&mut self, block: Block, header: Block, tree: &Dominators) {
        self.after_loop[header].push(block);
        self.follows[block] = true;
        let outside = self.scope[tree.parent[header]];
        while let Some(left) = self.scope[block].filter(|&left| Some(left) != outside) {
            self.departures[left].push(block);
            self.scope[block] = self.scope[tree.parent[left]];
        }
    }

    /// The first block on the dominator tree's path from `definition` to `user` that is outside the
    /// innermost `Loop` around `definition`.
    pub fn departure(&self, definition: Block, user: Block, tree: &Dominators) -> Option<Block> {
        let departures = &self.departures[self.scope[definition]?];
        let before = departures.partition_point(|&block| tree.preorder(block) <= tree.preorder(user));
        departures[..before].last().copied().filter(|&block| tree.dominates(block, user))
    }
}

/// The header of the outermost loop that holds `from` but not `to`, which starts no loop.
fn outermost_left(forest: &Forest, from: Block, to: Block) -> Option<Block> {
    let around = std::iter::successors(Some(&forest.loops[forest.innermost[from]]), |inner| {
        Some(&forest.loops[inner.parent])
    });
    let depth = forest.loops[forest.innermost[to]].depth;
    around.take_while(|left| left.depth > depth).last().map(|left| left.header)
}
