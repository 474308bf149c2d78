//! Remarks as single lines, for a terminal.

use fugato_base::explanation::Advice;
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
            let loads = loads.into_iter().filter(|&(count, _)| count > 0);
            let loads: String =
                loads.map(|(count, fate)| format!("; {} {fate}", counted(count, "load"))).collect();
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

pub(crate) fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A line for each piece of advice about the loop, each with its line ending.
pub fn advice_lines(file: &str, remark: &LoopRemark) -> String {
    let told =
        |advice| format!("{file}:{}: {}: advice: {}\n", remark.line, remark.function, advice_text(advice));
    remark.advice.iter().map(told).collect()
}

pub(crate) fn advice_text(advice: &Advice) -> String {
    let Advice { change, cycles_now, cycles_then, instructions_now, instructions_then, .. } = advice;
    let (now, then) = (figure(*cycles_now), figure(*cycles_then));
    let speed = (now != then).then(|| format!("{now} -> {then} modelled cycles an iteration"));
    let size = (instructions_then < instructions_now)
        .then(|| format!("{instructions_now} -> {instructions_then} instructions in the function"));
    format!("with {change}, {}", Vec::from_iter(speed.into_iter().chain(size)).join(" and "))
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
