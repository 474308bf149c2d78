//! Cuts an assembly file into the pieces that llvm-mca times without running it.

use std::path::Path;

use anyhow::{Result, anyhow};
use fugato_asm::{Block, FlowGraph, Function, Module, Source, SourceFile, innermost_loops};
use fugato_machine::Machine;

use super::build::Toolchain;
use super::sources::Library;
use crate::process::{command, stdout_of};

/// Each piece is instructions in the order of the text.
#[derive(Default)]
pub struct Listing {
    /// All of each function that has no fast path. One that has is timed only on real calls.
    pub functions: Vec<(String, Option<Vec<String>>)>,
    /// The innermost loops that the author wrote, each with its function's name. One that a pipeline has
    /// wholly replaced has no instructions.
    pub loops: Vec<(String, Vec<String>)>,
    /// The loops that fugato added.
    pub kernels: Vec<Vec<String>>,
}

impl Listing {
    pub fn read(library: &Library, path: &Path) -> Result<Self> {
        let words = Toolchain::Clang.words();
        let mut preprocessor = command(words[0]);
        preprocessor.args(&words[1..]).args(&library.flags).args(["-E", "-P"]).arg(path);
        let file = SourceFile {
            name: path.display().to_string(),
            text: String::from_utf8(stdout_of(&mut preprocessor)?)?,
        };
        let machine = Machine::builtin("cortex-a55").expect("it is built in");
        let unreadable = |why| anyhow!("cannot read {}: {why}", path.display());
        let source = Source::expand(file, &machine, &|name| Err(format!("it includes {name}")))
            .map_err(|mistake| unreadable(mistake.diagnostic))?;
        let module = Module::parse(source.plain(), &machine).map_err(unreadable)?;

        let mut listing = Self::default();
        for function in &module.functions {
            let graph = FlowGraph::new(&module, function);
            let earlier_kernels = listing.kernels.len();
            let mut written = Vec::from_iter(replaced_loops(&module, function).map(|at| (at, Vec::new())));
            for found in innermost_loops(&graph) {
                let code = instructions(&module, found.blocks.iter().map(|&block| &graph.blocks[block]));
                let start = graph.blocks[found.header].statements[0];
                match module.statements[start].label().is_some_and(|label| label.ends_with("_kernel")) {
                    true => listing.kernels.push(code),
                    false => written.push((start, code)),
                }
            }
            written.sort_by_key(|(start, _)| *start);
            listing.loops.extend(written.into_iter().map(|(_, code)| (function.name.clone(), code)));
            let code = instructions(&module, graph.blocks.iter());
            let is_timed = listing.kernels.len() == earlier_kernels && !code.is_empty();
            listing.functions.push((function.name.clone(), is_timed.then_some(code)));
        }
        Ok(listing)
    }
}

/// Where no code is left between the jump to a fast path and the place that it comes back to.
fn replaced_loops(module: &Module, function: &Function) -> impl Iterator<Item = usize> {
    function.statements.iter().copied().filter(|&at| {
        let Some(stem) = module.statements[at].label().and_then(|label| label.strip_suffix("_done")) else {
            return false;
        };
        let last = module.statements[..at].iter().rfind(|statement| statement.bundle().is_some());
        last.is_some_and(|jump| module.code(jump.span).ends_with(&format!("{stem}_fast")))
    })
}

fn instructions<'a>(module: &Module, blocks: impl Iterator<Item = &'a Block>) -> Vec<String> {
    let statements = blocks.flat_map(|block| block.bundles(module)).map(|(at, _)| &module.statements[at]);
    let code = statements.map(|statement| module.code(statement.span)).filter(|code| !code.starts_with('.'));
    code.map(without_numeric_labels).collect()
}

/// `1b` means nothing outside its file.
fn without_numeric_labels(instruction: &str) -> String {
    let is_numeric =
        |word: &str| word.strip_suffix(['b', 'f']).is_some_and(|start| start.parse::<u32>().is_ok());
    let words = instruction.split_whitespace().map(|word| if is_numeric(word) { "top" } else { word });
    words.collect::<Vec<_>>().join(" ")
}
