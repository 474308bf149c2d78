//! What an author states about loops, in comments that start with `fugato:`.
//!
//! Facts are believed. The pipeliner relies on them, and a proof assumes them and lists them.

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Reg, SyntaxRules};

use crate::origins::{Origins, origins_at};
use crate::{Edit, FlowGraph, Function, Loop, Module};

const MARK: &str = "fugato:";
/// Stands before a fact that a rewrite has used up: the loop that is left no longer has that trip count.
const USED: &str = "assumed ";
/// The most that a fact may say of a trip count.
pub const GREATEST_COUNT: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Fact {
    pub claim: Claim,
    /// The words after the mark.
    pub span: Span,
    /// The statement on whose line it stands, or else the next one.
    pub statement: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// No access through a register of one group overlaps one through a register of another.
    NoAlias(Vec<Vec<Reg>>),
    LeastTrips(u64),
    /// The trip count is a multiple of this.
    Multiple(u64),
    Keep,
}

/// All that is stated about one loop.
#[derive(Clone, Debug, Default)]
pub struct LoopFacts {
    /// For each `noalias`, the group that registers point into at the loop's header.
    pub origins: Vec<Origins>,
    pub least_trips: Option<u64>,
    pub multiple: Option<u64>,
    pub keep: bool,
    /// Where these are stated.
    pub spans: Vec<Span>,
}

impl LoopFacts {
    /// One for each of the function's innermost loops.
    pub fn of_loops(module: &Module, function: &Function, graph: &FlowGraph, loops: &[Loop]) -> Vec<Self> {
        let mut all = vec![Self::default(); loops.len()];
        let (first, last) = (function.statements[0], function.statements[function.statements.len() - 1]);
        let stated = &module.facts[module.facts.partition_point(|fact| fact.statement < first)..];
        for fact in stated.iter().take_while(|fact| fact.statement <= last) {
            let holds_fact = |found: &Loop| {
                found.blocks.iter().any(|&block| graph.blocks[block].statements.contains(&fact.statement))
            };
            let start_of = |at: usize| graph.blocks[loops[at].blocks[0]].statements[0];
            let around = loops.iter().position(holds_fact);
            let next =
                (0..loops.len()).filter(|&at| start_of(at) > fact.statement).min_by_key(|&at| start_of(at));
            let Some(own) = around.or(next) else { continue };
            match &fact.claim {
                Claim::NoAlias(groups) => {
                    let between = &module.statements[fact.statement..start_of(own).max(fact.statement)];
                    let is_at_loop =
                        around.is_some() || between.iter().all(|statement| statement.bundle().is_none());
                    let start = if is_at_loop {
                        graph.blocks[loops[own].header].statements[0]
                    } else {
                        fact.statement
                    };
                    let by_block = origins_at(module, graph, start, groups);
                    for (facts, found) in all.iter_mut().zip(loops) {
                        facts.add_origins(&by_block[found.header], fact.span);
                    }
                    continue;
                }
                Claim::LeastTrips(_) | Claim::Multiple(_)
                    if around.is_none() && outer_loop_starts_between(graph, fact.statement, &loops[own]) =>
                {
                    continue;
                }
                Claim::LeastTrips(count) => all[own].least_trips = all[own].least_trips.max(Some(*count)),
                Claim::Multiple(count) => all[own].multiple = Some(*count),
                Claim::Keep => all[own].keep = true,
            }
            all[own].spans.push(fact.span);
        }
        all
    }

    fn add_origins(&mut self, origins: &Origins, span: Span) {
        if origins.values().any(|group| Some(group) != origins.values().next()) {
            self.origins.push(origins.clone());
            self.spans.push(span);
        }
    }

    /// The edits that retire what is stated about the trip count.
    pub fn used_up(&self, module: &Module) -> Vec<Edit> {
        let is_count = |fact: &&Fact| matches!(fact.claim, Claim::LeastTrips(_) | Claim::Multiple(_));
        let counts = module.facts.iter().filter(is_count).filter(|fact| self.spans.contains(&fact.span));
        counts
            .map(|fact| Edit { span: Span::new(fact.span.start, fact.span.start), text: USED.into() })
            .collect()
    }

    /// The fewest iterations that the loop may run.
    pub fn fewest_trips(&self) -> u64 {
        self.least_trips.unwrap_or(1).max(1).next_multiple_of(self.multiple.unwrap_or(1))
    }
}

/// A count that stands before an outer loop may be that loop's, so it is not believed of the inner one.
fn outer_loop_starts_between(graph: &FlowGraph, statement: usize, inner: &Loop) -> bool {
    let mut before = graph.blocks[..inner.header].iter().enumerate();
    before.any(|(index, block)| {
        block.statements[0] >= statement
            && !inner.blocks.contains(&index)
            && block.predecessors.iter().any(|&from| from >= inner.header)
    })
}

/// The words of each comment that states a fact. `clean` is the text with its comments blanked.
pub(crate) fn comments<'t>(
    text: &'t str,
    clean: &'t str,
    rules: &'t SyntaxRules,
) -> impl Iterator<Item = Span> + 't {
    text.match_indices(MARK).filter_map(move |(at, _)| {
        let opening = text[..at].trim_end_matches([' ', '\t']);
        let opens_comment = rules.comment_marks().chain(["/*"]).any(|mark| opening.ends_with(mark));
        let line = text[at + MARK.len()..].lines().next().unwrap_or_default();
        let words = line.split("*/").next().and_then(|words| words.split("//").next()).unwrap_or(line).trim();
        let start = at + MARK.len() + line.len() - line.trim_start().len();
        // The hints that the pipeliner leaves for the checker are no facts.
        let is_hint = words.split_whitespace().next().is_some_and(|word| word.contains('='));
        let is_fact = opens_comment && clean[at..].starts_with(' ') && !is_hint && !words.starts_with(USED);
        is_fact.then(|| Span::new(start, start + words.len()))
    })
}

/// What a fact's comment is written as, before its words.
pub(crate) fn opening(rules: &SyntaxRules) -> String {
    format!("{} {MARK} ", rules.comment)
}

/// The facts of a file, in the order of its text.
pub(crate) fn find(module: &Module) -> Result<Vec<Fact>, Diagnostic> {
    let (text, mut facts) = (module.text, Vec::new());
    for span in comments(text, module.code(Span::new(0, text.len())), &module.machine.syntax) {
        let (at, words) = (span.start, &text[span.range()]);
        let claim = parse(module, words).map_err(|mistake| Diagnostic::at(span, mistake))?;
        let next = module.statements.partition_point(|statement| statement.span.start < at);
        let is_beside =
            |&before: &usize| !text[module.statements[before].span.end.min(at)..at].contains('\n');
        facts.push(Fact { claim, span, statement: next.checked_sub(1).filter(is_beside).unwrap_or(next) });
    }
    for fact in &mut facts {
        // One that stands above a function's directives is about that function.
        let is_directive = |statement: &&crate::Statement| statement.directive().is_some();
        fact.statement += module.statements.iter().skip(fact.statement).take_while(is_directive).count();
    }
    Ok(facts)
}

fn parse(module: &Module, words: &str) -> Result<Claim, String> {
    let words = words.to_ascii_lowercase();
    let (name, rest) =
        words.split_once([' ', '\t']).map_or((&*words, ""), |(name, rest)| (name, rest.trim()));
    let count = || {
        let count = rest.parse().ok().filter(|count| (1..=GREATEST_COUNT).contains(count));
        count.ok_or(format!("`{name}` takes a number from 1 to {GREATEST_COUNT}"))
    };
    let pointer = |name: &str| {
        let found = module.machine.registers.find(name).map(|(reg, _)| reg);
        found
            .filter(|reg| reg.file == module.machine.abi.stack_pointer.file)
            .ok_or(format!("`{name}` is no register that can hold an address"))
    };
    match name {
        "noalias" => {
            let group = |names: &str| names.split_whitespace().map(pointer).collect::<Result<Vec<_>, _>>();
            let groups = rest.split(',').map(group).collect::<Result<Vec<_>, _>>()?;
            let mut named = groups.concat();
            named.sort_unstable();
            if groups.len() < 2
                || groups.iter().any(Vec::is_empty)
                || named.windows(2).any(|pair| pair[0] == pair[1])
            {
                return Err("`noalias` takes two or more different registers, parted by commas".into());
            }
            Ok(Claim::NoAlias(groups))
        }
        "least-trips" => count().map(Claim::LeastTrips),
        "multiple" => count().map(Claim::Multiple),
        "keep" if rest.is_empty() => Ok(Claim::Keep),
        _ => {
            Err("this is no fact; they are `noalias REGISTERS`, `least-trips N`, `multiple N` and `keep`"
                .into())
        }
    }
}
