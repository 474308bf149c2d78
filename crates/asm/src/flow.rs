//! A function's basic blocks and the edges between them.

use std::collections::BTreeMap;

use fugato_machine::meaning::{BranchKind, Node};
use fugato_machine::{Instruction, Reg};
use rustc_hash::FxHashMap;

use crate::lexer::is_numeric_label;
use crate::{Bundle, Function, Module, branch_label};

/// A way out of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    /// A jump to a symbol that the file does not define.
    TailCall,
    /// To somewhere about which nothing is known.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// All its statements. Only the first can be an entry point, and only the last bundle can jump.
    pub statements: Vec<usize>,
    /// The blocks that its last bundle may jump to.
    pub jumps: Vec<usize>,
    /// Whether execution may go on into the next block.
    pub falls_through: bool,
    pub exits: Vec<Exit>,
    pub predecessors: Vec<usize>,
}

/// Blocks in the order of the text. The first is the entry.
#[derive(Clone, Debug)]
pub struct FlowGraph {
    pub blocks: Vec<Block>,
}

/// The registers that surely hold the address of a label, such as the start of a hardware loop.
type HeldLabels = BTreeMap<Reg, usize>;

impl Block {
    /// Its bundles, each with the number of its statement.
    pub fn bundles<'m>(&self, module: &'m Module) -> impl DoubleEndedIterator<Item = (usize, &'m Bundle)> {
        self.statements.iter().filter_map(|&at| Some((at, module.statements[at].bundle()?)))
    }
}

impl FlowGraph {
    pub fn new(module: &Module, function: &Function) -> Self {
        let mut graph = Self { blocks: split(module, function) };
        let starts: FxHashMap<usize, usize> =
            graph.blocks.iter().enumerate().map(|(at, block)| (block.statements[0], at)).collect();

        // Edges and held labels depend on each other. Blocks that no edge reaches start with none.
        let mut held: Vec<Option<HeldLabels>> = vec![None; graph.blocks.len()];
        for root in 0..graph.blocks.len() {
            // Alignment after a jump makes a block that nothing can reach, and that leads nowhere.
            let block = &graph.blocks[root];
            let is_filler = !function.entry_points.contains(&block.statements[0])
                && block.bundles(module).next().is_none();
            if held[root].is_some() || is_filler {
                continue;
            }
            held[root] = Some(HeldLabels::new());
            let mut pending = vec![root];
            while let Some(at) = pending.pop() {
                let is_last = at + 1 == graph.blocks.len();
                let leaving = connect(
                    module,
                    &mut graph.blocks[at],
                    is_last,
                    held[at].clone().unwrap_or_default(),
                    &starts,
                );
                for next in graph.successors(at) {
                    let mut met = held[next].clone().unwrap_or_else(|| leaving.clone());
                    met.retain(|reg, label| leaving.get(reg) == Some(label));
                    if held[next].replace(met) != held[next] {
                        pending.push(next);
                    }
                }
            }
        }
        for at in 0..graph.blocks.len() {
            for next in graph.successors(at).collect::<Vec<_>>() {
                graph.blocks[next].predecessors.push(at);
            }
        }
        graph
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> + '_ {
        let Block { jumps, falls_through, .. } = &self.blocks[block];
        jumps.iter().copied().chain(falls_through.then_some(block + 1))
    }
}

fn split(module: &Module, function: &Function) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut after_jump = true;
    for &at in &function.statements {
        if after_jump || function.entry_points.contains(&at) {
            blocks.push(Block::default());
        }
        blocks.last_mut().expect("the first statement opens a block").statements.push(at);
        let instructions = module.statements[at].bundle().into_iter().flat_map(|bundle| &bundle.instructions);
        let mut branches = instructions.flat_map(|instruction| &module.machine.meaning(instruction).branches);
        after_jump = branches.any(|branch| branch.kind != BranchKind::Call);
    }
    blocks
}

/// Sets the block's edges, and gives the labels that are held when it is left.
fn connect(
    module: &Module,
    block: &mut Block,
    is_last: bool,
    mut held: HeldLabels,
    starts: &FxHashMap<usize, usize>,
) -> HeldLabels {
    let (mut jumps, mut exits, mut falls_through) = (Vec::new(), Vec::new(), true);
    for (at, bundle) in block.bundles(module) {
        for instruction in &bundle.instructions {
            let meaning = module.machine.meaning(instruction);
            for branch in meaning.branches.iter().filter(|branch| branch.kind != BranchKind::Call) {
                falls_through &= branch.guard.is_some();
                let direct = branch_label(module.machine, instruction, branch);
                let label = match (direct, meaning.node(branch.target)) {
                    (Some(symbol), _) => module.resolve(&symbol.name, at),
                    (None, Node::Read(port)) => module
                        .machine
                        .unit(instruction, &meaning.reads[port])
                        .and_then(|reg| held.get(&reg).copied()),
                    _ => None,
                };
                let is_private = |name: &str| {
                    name.starts_with(&module.machine.syntax.local_prefix)
                        || is_numeric_label(name)
                        || module.defines(name, at)
                };
                match (branch.kind, label.and_then(|label| starts.get(&label))) {
                    (BranchKind::Return, _) => exits.push(Exit::Return),
                    (_, Some(&target)) => jumps.push(target),
                    _ if direct.is_some_and(|symbol| !is_private(&symbol.name)) => exits.push(Exit::TailCall),
                    _ => exits.push(Exit::Unknown),
                }
            }
        }
        if !bundle.undescribed.is_empty()
            && module.mentioned_labels(at).any(|label| starts.contains_key(&label))
        {
            held.clear();
        }
        bundle.instructions.iter().for_each(|instruction| follow_labels(module, at, instruction, &mut held));
    }
    if falls_through && is_last {
        exits.push(Exit::Unknown);
    }
    (block.jumps, block.exits, block.falls_through) = (jumps, exits, falls_through && !is_last);
    held
}

fn follow_labels(module: &Module, statement: usize, instruction: &Instruction, held: &mut HeldLabels) {
    let meaning = module.machine.meaning(instruction);
    if meaning.calls() {
        held.clear();
    }
    for (reg, write) in module.machine.writes(instruction) {
        let symbol = match meaning.node(write.value) {
            Node::Immediate(operand) if write.guard.is_none() => instruction.operands[operand].symbol(),
            _ => None,
        };
        let plain = symbol.filter(|symbol| symbol.relocation.is_none() && symbol.addend == 0);
        match plain.and_then(|symbol| module.resolve(&symbol.name, statement)) {
            Some(label) => held.insert(reg, label),
            None => held.remove(&reg),
        };
    }
}
