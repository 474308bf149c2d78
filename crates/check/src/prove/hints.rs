//! The comments with which the pipeliner says where its kernels are. None of them is believed.

use crate::execute::Code;
use crate::{Side, Unproven};

const MARK: &str = "fugato: kernel=";
/// The most iterations that a hint may ask us to run.
const MOST_ITERATIONS: usize = 4096;

/// From `// fugato: kernel=.Lk original=.Lo in-flight=M unroll=U`. Other fields are ignored.
#[derive(Clone, Debug)]
pub struct Hint {
    /// The position of the kernel in the rewritten code.
    pub kernel: usize,
    /// The position of the loop in the original code.
    pub header: usize,
    pub original: String,
    /// The iterations that the prologue and the epilogue complete between them.
    pub in_flight: usize,
    /// The iterations that one pass through the kernel adds.
    pub unroll: usize,
}

pub fn find(before: &Code, after: &Code) -> Result<Vec<Hint>, Unproven> {
    let start = after.span(0).start;
    let text = &after.module.text[start..after.span(after.lines.len()).end];
    let read = |(at, _): (usize, &str)| {
        let line = text[at..].lines().next().unwrap_or_default();
        let span = fugato_base::Span::new(start + at, start + at + line.len());
        parse(line, before, after, span.start).ok_or_else(|| {
            Unproven::at(Side::After, span, "this hint names no kernel and loop of this function")
        })
    };
    text.match_indices(MARK).map(read).collect()
}

fn parse(line: &str, before: &Code, after: &Code, offset: usize) -> Option<Hint> {
    let field =
        |key: &str| line.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let count = |key: &str| field(key)?.parse().ok().filter(|count| *count <= MOST_ITERATIONS);
    let here = after.module.statements.partition_point(|statement| statement.span.start < offset);
    let position = |key: &str| after.position_of(after.module.resolve(field(key)?, here)?);
    let original = field("original")?;
    Some(Hint {
        kernel: position("kernel")?,
        header: header(original, before, after)?,
        original: original.to_owned(),
        in_flight: count("in-flight")?,
        unroll: count("unroll").filter(|&unroll| unroll > 0)?,
    })
}

/// A label that only the rewrite has stands for the one after it, such as `1:`, which may have namesakes.
fn header(original: &str, before: &Code, after: &Code) -> Option<usize> {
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
