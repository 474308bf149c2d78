//! Bundles whose members are joined by a mark, such as `||`. One member may be a predicate for others.

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Predicate};

use super::{Bundle, Parser, StatementKind};
use crate::lexer;

impl Parser<'_> {
    pub(super) fn joined_bundle(&mut self, span: Span, joiner: &str) -> Result<(), Diagnostic> {
        let (mut bundle, mut predicate, mut start) = (Bundle::default(), None, span.start);
        for text in self.text(span).split(joiner) {
            let Some(member) = lexer::trimmed(self.clean, Span::new(start, start + text.len())) else {
                let at = if start == span.start { start } else { start - joiner.len() };
                let message = format!("this `{joiner}` needs an instruction on each side");
                return Err(Diagnostic::at(Span::new(at, at + joiner.len()), message));
            };
            start += text.len() + joiner.len();
            match self.machine.read_predicate(self.text(member)) {
                Some(_) if predicate.is_some() => {
                    return Err(Diagnostic::at(member, "this bundle has a predicate already"));
                }
                Some(read) => predicate = Some((read, member)),
                None => self.member(member, &mut bundle)?,
            }
        }
        self.join_halves(&mut bundle, joiner);
        if let Some((predicate, own_span)) = predicate {
            self.apply_predicate(&mut bundle, predicate, own_span);
        }
        self.push(span, StatementKind::Bundle(bundle));
        Ok(())
    }

    /// Two members that write parts of one register are one form, whose syntax has the joiner in it.
    fn join_halves(&self, bundle: &mut Bundle, joiner: &str) {
        let machine = self.machine;
        let overlap = |one: &Instruction, other: &Instruction| {
            machine.writes(one).any(|(reg, _)| machine.writes(other).any(|(written, _)| written == reg))
        };
        let count = bundle.instructions.len();
        let pairs = (0..count).flat_map(|one| (0..count).map(move |other| (one, other)));
        let joined = pairs
            .filter(|&(one, other)| {
                one != other && overlap(&bundle.instructions[one], &bundle.instructions[other])
            })
            .find_map(|(one, other)| {
                let text =
                    format!("{} {joiner} {}", self.text(bundle.spans[one]), self.text(bundle.spans[other]));
                Some((one.min(other), one.max(other), machine.parse(&text).ok()?))
            });
        if let Some((first, second, whole)) = joined {
            bundle.instructions[first] = whole;
            bundle.instructions.remove(second);
            bundle.spans[first].end = bundle.spans.remove(second).end;
            self.join_halves(bundle, joiner);
        }
    }

    fn apply_predicate(&self, bundle: &mut Bundle, predicate: Predicate, span: Span) {
        let governed = bundle.instructions.iter().map(|member| self.machine.under(predicate, member));
        match governed.collect() {
            Some(instructions) => bundle.instructions = instructions,
            None => bundle.undescribed.push(span),
        }
    }
}
