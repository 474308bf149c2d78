//! Remarks as text and JSON. This crate does not know how any decision was made.

use fugato_base::{LoopRemark, RegionRemark, Widening, figure};

/// One line that says what became of a loop of the named file.
pub fn line(file: &str, remark: &LoopRemark) -> String {
    let LoopRemark { function, line, reason, .. } = remark;
    let place =
        format!("{file}:{line}: {function}{}", remark.widening.map(note_on_width).unwrap_or_default());
    let before = remark.cycles_before.map(figure);
    match (&remark.pipeline, before) {
        (Some(figures), Some(before)) => {
            let bound = remark.res_mii.into_iter().chain(remark.rec_mii).fold(0.0, f64::max);
            let (after, bound) = (figure(figures.cycles_after), figure(bound));
            let proven = if figures.proven { "proven" } else { "not proven" };
            let assuming = if figures.assumptions.is_empty() { "" } else { ", assuming " };
            let loads = [(figures.removed_loads, "removed"), (figures.speculated_loads, "speculated")];
            let loads: String =
                loads.into_iter().filter_map(|(count, fate)| note_on_loads(count, fate)).collect();
            format!(
                "{place}: pipelined, {before} -> {after} modelled cycles an iteration ({reason} at {bound}){loads}; {proven}{assuming}{}",
                figures.assumptions.join("; ")
            )
        }
        (_, Some(before)) => format!("{place}: kept at {before} modelled cycles an iteration: {reason}"),
        (_, None) => format!("{place}: kept: {reason}"),
    }
}

fn note_on_width(Widening { width, jam }: Widening) -> String {
    match jam {
        1 => format!(", {width} iterations at once"),
        _ => format!(", {width} x {jam} iterations at once"),
    }
}

fn note_on_loads(count: usize, fate: &str) -> Option<String> {
    (count > 0).then(|| format!("; {count} load{} {fate}", if count == 1 { "" } else { "s" }))
}

/// The contents of a `--remarks` file.
pub fn json(loops: &[LoopRemark]) -> String {
    format!("{:#}\n", serde_json::json!({ "loops": loops }))
}

/// The same for loops that may be in several source files, each with the name of its own.
pub fn json_with_files<'a>(loops: impl Iterator<Item = (&'a str, &'a LoopRemark)>) -> String {
    let with_file = |(file, remark)| {
        let mut object = serde_json::json!(remark);
        object["file"] = serde_json::json!(file);
        object
    };
    format!("{:#}\n", serde_json::json!({ "loops": Vec::from_iter(loops.map(with_file)) }))
}

/// One line that says what became of a region of the named file.
pub fn region_line(file: &str, remark: &RegionRemark) -> String {
    let RegionRemark { function, line, column, reason, .. } = remark;
    let place = format!(
        "{file}:{line}:{column}:{}",
        if function.is_empty() { String::new() } else { format!(" {function}:") }
    );
    match remark.method {
        Some(method) => {
            format!("{place} reordered by {method}{}{reason}", if reason.is_empty() { "" } else { ": " })
        }
        None => format!("{place} kept: {reason}"),
    }
}

pub fn regions_json(regions: &[RegionRemark]) -> String {
    format!("{:#}\n", serde_json::json!({ "regions": regions }))
}
