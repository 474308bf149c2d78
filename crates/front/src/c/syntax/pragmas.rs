//! The pragmas that we obey. The parser drops them, so each is tied to the token that follows it.

use std::collections::BTreeMap;

use fugato_ir::{LoopHints, Unroll};

use super::nesting::Partners;
use super::tokens::{Pragma, Tokens, split};
use crate::c::error::{At, Error};

#[derive(Default)]
pub struct Pragmas {
    loops: BTreeMap<At, LoopHints>,
    /// The greatest alignment of a member, from each token on.
    packing: BTreeMap<At, Option<u64>>,
    pushed_packing: Vec<Option<u64>>,
    /// Whether contraction is forbidden, from each token on.
    no_contraction: BTreeMap<At, bool>,
}

impl Pragmas {
    pub fn read(tokens: &Tokens, partners: &Partners) -> Result<Self, Error> {
        let mut pragmas = Self::default();
        for pragma in &tokens.pragmas {
            if pragmas.obey(pragma, tokens, partners).is_none() {
                let message = format!("`#pragma {}` is not supported", pragma.text);
                return Err(Error { message, location: tokens.location_of_line(pragma.line) });
            }
        }
        Ok(pragmas)
    }

    pub fn of_loop(&self, keyword: At) -> LoopHints {
        self.loops.get(&keyword).copied().unwrap_or_default()
    }

    pub fn packing(&self, at: At) -> Option<u64> {
        self.packing.range(..=at).next_back().and_then(|(_, &most)| most)
    }

    pub fn forbids_contraction(&self, at: At) -> bool {
        self.no_contraction.range(..=at).next_back().is_some_and(|(_, &forbidden)| forbidden)
    }

    /// Fails for a pragma that would change the program's meaning if it were ignored.
    fn obey(&mut self, pragma: &Pragma, tokens: &Tokens, partners: &Partners) -> Option<()> {
        let words = split(pragma.text).map(|(_, word)| word);
        let words = Vec::from_iter(words.filter(|word| !matches!(*word, "(" | ")" | ",")));
        match words[..] {
            ["pack", ref arguments @ ..] => self.pack(pragma.before, arguments)?,
            ["STDC", "FP_CONTRACT", state] | ["clang", "fp", "contract", state] => {
                let outside = self.forbids_contraction(pragma.before);
                self.no_contraction.entry(end_of_block(pragma.before, tokens, partners)).or_insert(outside);
                self.no_contraction.insert(pragma.before, state.eq_ignore_ascii_case("off"));
            }
            ["STDC", "FENV_ACCESS", "ON"]
            | ["STDC", "FENV_ROUND", ..]
            | ["weak" | "redefine_extname" | "scalar_storage_order" | "ms_struct", ..] => return None,
            _ => add_hint(self.loops.entry(pragma.before).or_default(), &words),
        }
        Some(())
    }

    fn pack(&mut self, at: At, arguments: &[&str]) -> Option<()> {
        let current = self.packing(at);
        let alignment = |text: &str| text.parse::<u64>().ok().filter(|bytes| bytes.is_power_of_two());
        let next = match *arguments {
            [] => None,
            ["pop"] => self.pushed_packing.pop().flatten(),
            ["push"] => current,
            ["push", bytes] | [bytes] => Some(alignment(bytes)?),
            _ => return None,
        };
        if arguments.first() == Some(&"push") {
            self.pushed_packing.push(current);
        }
        self.packing.insert(at, next);
        Some(())
    }
}

fn add_hint(hints: &mut LoopHints, words: &[&str]) {
    // The preprocessor may have left a macro in place of the count.
    let times = |count: &str| match count.parse() {
        Ok(0 | 1) => Unroll::Never,
        Ok(count) => Unroll::Times(count),
        Err(_) => Unroll::Auto,
    };
    match *words.strip_prefix(&["GCC"]).unwrap_or(words) {
        ["ivdep"] => hints.independent = true,
        ["MUST_ITERATE", count, ..] | ["loop_count", "min", count, ..] | ["loop_count", count] => {
            hints.expected_trips = count.parse().unwrap_or(0);
        }
        ["nounroll"] => hints.unroll = Unroll::Never,
        ["unroll"] => hints.unroll = Unroll::Full,
        ["unroll", count] => hints.unroll = times(count),
        ["clang", "loop", ref options @ ..] => {
            for option in options.windows(2) {
                match *option {
                    ["vectorize" | "interleave", "assume_safety"] => hints.independent = true,
                    ["unroll", "disable"] => hints.unroll = Unroll::Never,
                    ["unroll", "full" | "enable"] => hints.unroll = Unroll::Full,
                    ["unroll_count", count] => hints.unroll = times(count),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn end_of_block(start: At, tokens: &Tokens, partners: &Partners) -> At {
    let mut index = start.index();
    while !matches!(tokens.text(index), "}" | "") {
        index = partners.after(index);
    }
    At::new(index)
}
