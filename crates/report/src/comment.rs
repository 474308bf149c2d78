//! Puts a comment above each loop of the output.

use std::collections::BTreeMap;

use fugato_base::LoopRemark;

use crate::account::{headline, topics};

/// `loops` come with the names of their files. `mark` starts a comment. A loop whose label does not start exactly one
/// line of `text` gets none.
pub fn annotate<'a>(
    text: &str,
    mark: &str,
    loops: impl Iterator<Item = (&'a str, &'a LoopRemark)>,
) -> String {
    let by_label = BTreeMap::from_iter(loops.map(|own| (&*own.1.explanation.label, own)));
    let label_of = |line: &'_ str| {
        line.trim_start().split_once(':').and_then(|(label, _)| by_label.get_key_value(label))
    };
    let mut definitions: BTreeMap<&str, usize> = BTreeMap::new();
    text.lines().filter_map(label_of).for_each(|(label, _)| *definitions.entry(label).or_default() += 1);
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut annotated = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if let Some((_, (file, remark))) = label_of(line).filter(|(label, _)| definitions[*label] == 1) {
            annotated
                .extend(block(file, remark).iter().map(|own| format!("\t{mark} | {}{end}", harmless(own))));
        }
        annotated += line;
    }
    annotated
}

/// It names no folder, so that the output does not depend on where it was made.
fn block(file: &str, remark: &LoopRemark) -> Vec<String> {
    let name = file
        .rsplit(['/', '\\'])
        .next()
        .filter(|name| !name.is_empty())
        .map_or("line ".to_owned(), |name| format!("{name}:"));
    let mut lines =
        vec![format!("Loop at {name}{}, in {}: {}", remark.line, remark.function, headline(remark))];
    for (topic, own) in topics(remark) {
        let titles = std::iter::once(topic).chain(std::iter::repeat(""));
        lines.extend(titles.zip(own).map(|(title, line)| format!("  {title:12}{line}")));
    }
    lines
}

/// Nothing in a name or an instruction may end the comment, or open something that a preprocessor would want closed.
fn harmless(line: &str) -> String {
    let plain =
        |character: char| if character.is_control() || "\\'\"".contains(character) { '_' } else { character };
    line.chars().map(plain).collect::<String>().replace("/*", "/ *").replace("*/", "* /")
}
