//! Reads some statements that may be a region, or says why they are none.

use std::collections::BTreeSet;
use std::ops::Range;

use fugato_base::{Diagnostic, Span};
use fugato_poly::region::Region;
use lang_c::ast::Statement;
use lang_c::span::Node;

use super::function::Function;
use super::reader::{Reader, Refusal};
use super::{Finder, Found, marks_region};
use crate::c::syntax::Pragma;

/// A reason quotes at most this many bytes.
const LONGEST_QUOTE: usize = 60;

impl<'a> Finder<'a> {
    /// None for statements of another file.
    pub(super) fn read(&mut self, function: &Function, statements: &[&'a Node<Statement>]) -> Option<Found> {
        let file = self.file;
        let tokens = file.tokens_of_all(statements);
        let span = file.span_around(&tokens)?;
        let mut reading =
            |keeps_macros| Reader::read(file, function, &mut self.scopes, statements, keeps_macros);
        let readings = match [reading(true), reading(false)] {
            [Ok(first), Ok(second)] if first.tests != second.tests => Ok(vec![first, second]),
            [Ok(only), _] | [_, Ok(only)] => Ok(vec![only]),
            [_, Err(refusal)] => Err(self.explain(&refusal, span)),
        };
        let taken = self.taken(function, &tokens, span);
        let named = |regions: Vec<Region>| {
            regions.into_iter().map(|it| Region { taken: taken.clone(), ..it }).collect()
        };
        let readings = self.obstacle(&tokens, span).map_or(readings.map(named), Err);
        let neighbour = |at: usize| file.origin(at).map(|origin| origin.span);
        let around = Span::new(
            neighbour(tokens.start - 1).map_or(span.start, |it| it.end.min(span.start)),
            neighbour(tokens.end).map_or(span.end, |it| it.start.max(span.end)),
        );
        let directives = file.map.directives_in(around).iter();
        let pragmas = directives.filter(|it| it.marks_region()).map(|it| it.span).collect();
        Some(Found { function: function.name.clone(), span, pragmas, readings })
    }

    /// What in the text forbids replacing it.
    fn obstacle(&self, tokens: &Range<usize>, span: Span) -> Option<Diagnostic> {
        let directive = self.file.map.directives_in(span).iter().find(|it| !it.is_pragma());
        let binds = |pragma: &Pragma| {
            pragma.before.index() == tokens.start
                || (tokens.contains(&pragma.before.index()) && pragma.text.starts_with("omp"))
        };
        if let Some(directive) = directive {
            Some(Diagnostic::at(directive.span, "it holds a directive of the preprocessor"))
        } else if let Some(pragma) = self.file.pragmas().iter().find(|it| !marks_region(it) && binds(it)) {
            Some(Diagnostic::at(span, format!("`#pragma {}` speaks of its loops", pragma.text)))
        } else {
            self.file
                .exact_span(tokens)
                .is_none()
                .then(|| Diagnostic::at(span, "it starts or ends within a macro"))
        }
    }

    fn explain(&self, refusal: &Refusal, region: Span) -> Diagnostic {
        let text = self.file.spell(refusal.tokens.clone());
        let (kept, more) = text.split_at(text.floor_char_boundary(LONGEST_QUOTE));
        let message = format!("`{kept}{}` {}", if more.is_empty() { "" } else { "..." }, refusal.reason);
        Diagnostic::at(self.file.span_around(&refusal.tokens).unwrap_or(region), message)
    }

    /// All names but those that only the region declares, and those that other functions do.
    fn taken(&self, function: &Function, tokens: &Range<usize>, span: Span) -> BTreeSet<String> {
        let file = self.file;
        let is_loose = |name: &&str| {
            self.scopes.find(name).is_some()
                || !tokens.clone().any(|at| {
                    file.text(at) == *name
                        && file.origin(at).is_some_and(|it| !it.is_macro)
                        && file.text(at + 1) != "("
                })
        };
        let own = function.tokens.clone().filter(|&at| file.is_word(at)).map(|at| file.text(at));
        let written =
            file.map.words().filter(|(own, _)| span.range().contains(&own.start)).map(|(_, word)| word);
        let macros = file.map.directives.iter().filter_map(|it| it.words.get(1)).map(String::as_str);
        let candidates = BTreeSet::from_iter(own.chain(written));
        candidates
            .into_iter()
            .filter(is_loose)
            .chain(macros)
            .chain(self.scopes.names())
            .map(str::to_owned)
            .collect()
    }
}
