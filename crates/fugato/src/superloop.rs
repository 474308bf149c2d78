//! Rewrites the loop nests of a C file as OpenMP C.

use std::collections::BTreeSet;

use fugato_asm::{SourceError, SourceFile};
use fugato_base::{RegionRemark, RegionStatus, Span, no_such_name};
use fugato_front::c::regions::{self, Found, SourceMap};
use fugato_poly::{Options, Outcome, Rewrite, Step, Trace};
use rayon::prelude::*;

use crate::source::{c, located, on_large_stack};
use crate::{SourceOptions, error_at};

/// A C file with its regions reordered.
#[derive(Clone, Debug, Default)]
pub struct Reordered {
    pub text: String,
    pub regions: Vec<RegionRemark>,
    /// For each region, the instances of a small case before and after. It is empty for one that was kept.
    pub traces: Vec<Trace>,
    /// For each region, its text and what replaces that, which is empty if it was kept.
    pub codes: Vec<[String; 2]>,
    /// Each with the number of its region.
    pub dumps: Vec<(usize, Step, String)>,
}

/// Reorders each region of a C file, and leaves all other text as it is. This runs `cc -E`.
///
/// ```
/// use fugato::{RegionStatus, SourceFile, SourceOptions, SuperloopOptions};
///
/// let text = "void sums(int n, float a[restrict n][n], float *restrict sum) {
///     for (int j = 0; j < n; j++)
///         for (int i = 0; i < n; i++) sum[j] += a[i][j];
/// }";
/// let file = SourceFile { name: "sums.c".into(), text: text.into() };
/// let reordered = fugato::superloop(&file, &SourceOptions::default(), &SuperloopOptions::default()).unwrap();
/// assert_eq!(reordered.regions[0].status, RegionStatus::Reordered);
/// assert_eq!(reordered.regions[0].schedule, ["S0(j,i) = (i,j)"]);
/// ```
///
/// # Errors
/// If the file cannot be preprocessed or parsed, or its pragmas do not enclose whole statements.
pub fn superloop(
    file: &SourceFile,
    source: &SourceOptions,
    options: &Options,
) -> Result<Reordered, SourceError> {
    let map = SourceMap::new(&file.text);
    let preprocessed = c::preprocess(file, &map.marked(), None, source)?;
    let mut found = on_large_stack(|| regions::find(&map, &preprocessed))
        .map_err(|error| located(file, &error.location, error.message))?;
    let names = BTreeSet::from_iter(found.iter().map(|found| &*found.function));
    if let Some(unknown) = options.functions.iter().find(|name| !names.contains(name.as_str())) {
        let message = format!("this file has {}", no_such_name("loop nest in", unknown, names));
        return Err(error_at(file, &[], Default::default(), message));
    }
    found.retain(|found| options.functions.is_empty() || options.functions.contains(&found.function));
    let options = Options { fast_math: options.fast_math || source.fast_math, ..options.clone() };
    let outcomes: Vec<Outcome> = found.par_iter().map(|found| reorder(found, source, &options)).collect();
    let mut edits = Vec::new();
    let mut reordered = Reordered::default();
    for (number, (found, outcome)) in found.iter().zip(outcomes).enumerate() {
        reordered.regions.push(remark(&file.text, found, &outcome));
        reordered.dumps.extend(outcome.dumps.into_iter().map(|(step, text)| (number, step, text)));
        let new = outcome.rewrite.as_ref().ok().map(|rewrite| replacement(&file.text, found.span, rewrite));
        let old = start_of_line(&file.text, found.span).to_owned() + &file.text[found.span.range()];
        reordered.codes.push([old, new.clone().unwrap_or_default()]);
        if let Some(new) = new {
            edits.push((found.span, new));
            edits.extend(found.pragmas.iter().map(|&pragma| (pragma, String::new())));
        }
        reordered.traces.push(outcome.rewrite.map(|rewrite| rewrite.trace).unwrap_or_default());
    }
    reordered.text = edited(&file.text, edits);
    Ok(reordered)
}

/// Regions between the same pragmas each remove them, so an edit may come twice.
fn edited(original: &str, mut edits: Vec<(Span, String)>) -> String {
    edits.sort();
    edits.dedup();
    let (mut text, mut copied) = (String::new(), 0);
    for (span, new) in edits {
        text.extend([&original[copied..span.start], &new]);
        copied = span.end;
    }
    text + &original[copied..]
}

/// The outcome of the first reading that gains.
fn reorder(found: &Found, source: &SourceOptions, options: &Options) -> Outcome {
    let readings = match &found.readings {
        Ok(_) if source.wrapping => {
            return Outcome::kept("under -fwrapv its counters and subscripts may wrap");
        }
        Ok(readings) => readings,
        Err(refusal) => return Outcome::kept(&refusal.message),
    };
    let first = fugato_poly::reorder(&readings[0], options);
    let second = readings
        .get(1)
        .filter(|_| first.rewrite.is_err())
        .map(|region| fugato_poly::reorder(region, options));
    second.filter(|second| second.rewrite.is_ok()).unwrap_or(first)
}

fn remark(text: &str, found: &Found, outcome: &Outcome) -> RegionRemark {
    let place = found.readings.as_ref().err().and_then(|refusal| refusal.span).unwrap_or(found.span);
    let rewrite = outcome.rewrite.as_ref();
    RegionRemark {
        function: found.function.clone(),
        line: place.line_in(text),
        column: 1 + start_of_line(text, place).chars().count(),
        status: if rewrite.is_ok() { RegionStatus::Reordered } else { RegionStatus::Kept },
        reason: rewrite.map_or_else(String::clone, |rewrite| rewrite.features.join(", ")),
        method: rewrite.ok().map(|rewrite| if rewrite.is_from_isl { "isl" } else { "superloop" }),
        schedule: rewrite.map(|rewrite| rewrite.schedule.clone()).unwrap_or_default(),
        has_new_order: outcome.has_new_order,
    }
}

/// What stands on the span's line before it.
fn start_of_line(text: &str, span: Span) -> &str {
    text[..span.start].rsplit(['\n', '\r']).next().unwrap_or_default().trim_start_matches('\u{feff}')
}

/// It starts and ends where the span does, and indents and ends its lines as the file does.
fn replacement(text: &str, span: Span, rewrite: &Rewrite) -> String {
    let before = start_of_line(text, span);
    let indent = &before[..before.len() - before.trim_start().len()];
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lines = |lines: &[String]| {
        let indented = |line: &str| format!("{end}{}{line}", if line.starts_with('#') { "" } else { indent });
        String::from_iter(lines.iter().flat_map(|line| line.lines()).map(indented))
    };
    let account = Vec::from_iter(rewrite.schedule.iter().map(|line| format!("     {line}")));
    let (account, original) = (lines(&account), &text[span.range()]);
    // Tabs must keep their columns, and a blank after a splice would become part of a token.
    let deeper = if original.contains('\t') { "\t" } else { "    " };
    let original = if original.contains('\\') {
        original.to_owned()
    } else {
        original.replace('\n', &format!("\n{deeper}"))
    };
    let (before, after) = (lines(&rewrite.before), lines(&rewrite.after));
    format!(
        "{{ /* Reordered by fugato.{account} */{before}{end}{deeper}{indent}{original}{after}{end}{indent}}}"
    )
}
