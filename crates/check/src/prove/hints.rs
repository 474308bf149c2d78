//! The comments with which the pipeliner says where its kernels are. None of them is believed.

use fugato_asm::{FlowGraph, Loop, LoopFacts, innermost_loops};
use fugato_base::Span;

use super::Pair;
use super::cuts::Place;
use super::shape::Shape;
use crate::execute::{Code, Context, Control, Thread};
use crate::{Side, Unproven};

const KERNEL_MARK: &str = "fugato: kernel=";
const COPY_MARK: &str = "fugato: copy=";
/// The most iterations that a hint may ask us to run.
const MOST_ITERATIONS: i64 = 4096;

/// From `// fugato: kernel=.Lk original=.Lo in-flight=M unroll=U exits=E`. Other fields are ignored.
#[derive(Clone, Debug)]
pub struct Hint {
    /// The position of the kernel in the rewritten code.
    pub kernel: usize,
    pub label: String,
    /// The position of the loop in the original code.
    pub header: usize,
    pub original: String,
    /// The iterations that are complete if the kernel ends after its first pass.
    pub first_round: usize,
    /// The iterations that one pass through the kernel adds.
    pub unroll: usize,
    /// Whether the fast path may be left in the middle.
    pub has_exits: bool,
    pub shape: Shape,
    /// What the original states about the loop.
    pub facts: LoopFacts,
}

impl Hint {
    pub fn is_awaiting(&self, original: &Thread) -> bool {
        original.position == self.header && original.control == Control::Paused
    }

    /// More iterations than the rewritten code can be ahead of the original.
    pub fn reach(&self) -> usize {
        2 * (self.first_round + self.unroll) + 8
    }
}

/// One comment of the rewritten code.
struct Comment<'c> {
    code: &'c Pair<Code<'c>>,
    line: &'c str,
    span: Span,
}

pub fn find<'a>(context: &mut Context<'a>, code: &Pair<Code<'a>>) -> Result<Vec<Hint>, Unproven> {
    let (before, mut comments) = (&code.before, comments(code, KERNEL_MARK).peekable());
    if comments.peek().is_none() {
        return Ok(Vec::new());
    }
    let graph = FlowGraph::new(before.module, before.function);
    let loops = innermost_loops(&graph);
    let facts = LoopFacts::of_loops(before.module, before.function, &graph, &loops);
    let mut read = |comment: &Comment| {
        let header = comment.header()?;
        let block = graph
            .blocks
            .iter()
            .position(|block| block.statements[0] == before.function.statements[header])?;
        let number = loops.iter().position(|found| found.header == block);
        let alone = Loop { header: block, blocks: vec![block] };
        let unroll = comment.count("unroll").filter(|&unroll| unroll > 0)?;
        Some(Hint {
            kernel: comment.position("kernel")?,
            label: comment.field("kernel")?.to_owned(),
            header,
            original: comment.field("original")?.to_owned(),
            first_round: (comment.count("in-flight")? + unroll).try_into().ok()?,
            unroll: unroll as usize,
            has_exits: comment.count("exits").is_some_and(|exits| exits > 0),
            shape: Shape::new(context, before, &graph, number.map_or(&alone, |number| &loops[number])),
            facts: number.map(|number| facts[number].clone()).unwrap_or_default(),
        })
    };
    comments.map(|comment| read(&comment).ok_or_else(|| comment.mistake())).collect()
}

/// From `// fugato: copy=.Lc original=.Lo`: a second version of the loop, which is not pipelined.
pub fn copies(code: &Pair<Code>) -> Result<Vec<Place>, Unproven> {
    let place =
        |comment: &Comment| Some(Pair { before: comment.header()?, after: comment.position("copy")? });
    comments(code, COPY_MARK).map(|comment| place(&comment).ok_or_else(|| comment.mistake())).collect()
}

fn comments<'c>(code: &'c Pair<Code<'c>>, mark: &'c str) -> impl Iterator<Item = Comment<'c>> {
    let after = &code.after;
    let start = after.span(0).start;
    let text = &after.module.text[start..after.span(after.lines.len()).end];
    text.match_indices(mark).map(move |(at, _)| {
        let line = text[at..].lines().next().unwrap_or_default();
        Comment { code, line, span: Span::new(start + at, start + at + line.len()) }
    })
}

impl Comment<'_> {
    fn mistake(&self) -> Unproven {
        Unproven::at(Side::After, self.span, "this hint names no kernel and loop of this function")
    }

    fn field(&self, key: &str) -> Option<&str> {
        self.line.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn count(&self, key: &str) -> Option<i64> {
        self.field(key)?.parse().ok().filter(|count| (-MOST_ITERATIONS..=MOST_ITERATIONS).contains(count))
    }

    fn position(&self, key: &str) -> Option<usize> {
        let after = &self.code.after;
        let here =
            after.module.statements.partition_point(|statement| statement.span.start < self.span.start);
        after.position_of(after.module.resolve(self.field(key)?, here)?)
    }

    /// A label that only the rewrite has stands for the one after it, such as `1:`, which may have namesakes.
    fn header(&self) -> Option<usize> {
        let (Pair { before, after }, original) = (self.code, self.field("original")?);
        if let Some(label) = before.module.resolve(original, before.function.statements[0]) {
            return before.position_of(label);
        }
        let own = after.module.resolve(original, after.function.statements[0])? + 1;
        let name = after.module.statements.get(own)?.label()?;
        let namesakes = |code: &Code| {
            let is_namesake = |&at: &usize| code.module.statements[at].label() == Some(name);
            Vec::from_iter(code.function.statements.iter().copied().filter(is_namesake))
        };
        let rank = namesakes(after).iter().position(|&at| at == own)?;
        before.position_of(*namesakes(before).get(rank)?)
    }
}
