//! A parsed file whose tokens know their origins.

use std::ops::Range;

use fugato_base::Span;
use lang_c::ast::TranslationUnit;
use lang_c::span::Node;

use super::source_map::{Origin, SourceMap};
use crate::c::error::{At, Error};
use crate::c::syntax::{Partners, Pragma, Syntax, TokenKind, Tokens, pair_brackets};

/// How many declarations are left out for what the parser cannot read, before that is an error.
const MOST_LEFT_OUT: usize = 64;

pub struct File<'a> {
    pub map: &'a SourceMap<'a>,
    pub syntax: Syntax<'a>,
    pub partners: Partners,
    origins: Vec<Option<Origin>>,
    /// Those that were left out of the user's own file, each with the reason.
    pub unread: Vec<(Span, String)>,
}

/// The declarations at the top level, each with whether it defines a function.
fn declarations(tokens: &Tokens, partners: &Partners) -> Vec<(Range<usize>, bool)> {
    let (mut found, mut start, mut at) = (Vec::new(), 0, 0);
    while at + 1 < tokens.tokens.len() {
        let follows_call = tokens.text(at.wrapping_sub(1)) == ")"
            && !tokens.text(partners[at - 1].wrapping_sub(1)).contains("attribute");
        let is_body = tokens.text(at) == "{" && follows_call && !(start..at).any(|it| tokens.text(it) == "=");
        at = partners.after(at);
        if is_body || tokens.text(at - 1) == ";" {
            found.push((start..at, is_body));
            start = at;
        }
    }
    found
}

impl<'a> File<'a> {
    /// It reads only the types and the objects of other files, whose functions may use any extension.
    pub fn parse(map: &'a SourceMap<'a>, preprocessed: &'a str) -> Result<(Self, TranslationUnit), Error> {
        let mut tokens = Tokens::new(preprocessed);
        let origins = map.unmark(&mut tokens);
        let mut file = Self {
            map,
            syntax: Syntax::new(tokens),
            partners: Partners::default(),
            origins,
            unread: Vec::new(),
        };
        file.leave_out(Self::is_foreign_function)?;
        let mut left_out = 0;
        loop {
            let mistake = match file.syntax.parse(&file.partners) {
                Ok(tree) => return Ok((file, tree)),
                Err(mistake) => mistake,
            };
            let (origin, count) = (file.origins[mistake.at.index()], file.origins.len());
            let is_foreign = origin.is_none() && mistake.at.index() + 1 < count;
            if left_out < MOST_LEFT_OUT && (is_foreign || mistake.message.ends_with("is not supported")) {
                file.leave_out(|_, own, _| own.contains(&mistake.at.index()))?;
            }
            if file.origins.len() == count {
                return Err(file.syntax.locate(mistake));
            }
            file.unread.extend(origin.map(|origin| (origin.span, mistake.message)));
            left_out += 1;
        }
    }

    /// Whether a declaration of another file defines or declares a function.
    fn is_foreign_function(&self, tokens: &Range<usize>, is_definition: bool) -> bool {
        let has = |word: &str| tokens.clone().any(|at| self.text(at) == word);
        let ends_prototype =
            |at: usize| self.text(at) == ")" && matches!(self.text(at + 1), ";" | "__attribute__");
        self.origins[tokens.end - 1].is_none()
            && (is_definition || (tokens.clone().any(ends_prototype) && !has("typedef") && !has("[")))
    }

    fn leave_out(&mut self, is_unwanted: impl Fn(&Self, &Range<usize>, bool) -> bool) -> Result<(), Error> {
        let pair = |syntax: &Syntax| pair_brackets(&syntax.tokens).map_err(|mistake| syntax.locate(mistake));
        let mut is_kept = vec![true; self.origins.len()];
        for (own, is_function) in declarations(&self.syntax.tokens, &pair(&self.syntax)?) {
            if is_unwanted(self, &own, is_function) {
                is_kept[own].fill(false);
            }
        }
        self.syntax.tokens.retain(|index| is_kept[index]);
        self.origins = self.origins.iter().zip(&is_kept).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
        self.partners = pair(&self.syntax)?;
        Ok(())
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.syntax.tokens.text(index)
    }

    pub fn pragmas(&self) -> &[Pragma<'a>] {
        &self.syntax.tokens.pragmas
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.syntax.tokens.get(At::new(index)).kind == TokenKind::Word
    }

    /// The tokens of a node. The parser's span of a parenthesized operand may lack some of the parentheses.
    pub fn tokens_of<T>(&self, node: &Node<T>) -> Range<usize> {
        let mut own = self.syntax.at(node).index()..self.syntax.end_of(node).index() + 1;
        for at in own.clone().filter(|&at| matches!(self.text(at), "(" | ")")) {
            own = own.start.min(self.partners[at])..own.end.max(self.partners[at] + 1);
        }
        own
    }

    /// The tokens of some nodes in a row.
    pub fn tokens_of_all<T>(&self, nodes: &[&Node<T>]) -> Range<usize> {
        self.tokens_of(nodes[0]).start..self.tokens_of(nodes[nodes.len() - 1]).end
    }

    pub fn origin(&self, index: usize) -> Option<Origin> {
        self.origins.get(index).copied().flatten()
    }

    /// All that the macro which gave this token expands to, or else the token alone.
    pub fn unit_at(&self, index: usize) -> Range<usize> {
        let is_same =
            |other: &usize| self.origin(*other).is_some() && self.origin(*other) == self.origin(index);
        let start = (0..index).rev().take_while(is_same).last().unwrap_or(index);
        start..(index + 1..).take_while(is_same).last().unwrap_or(index) + 1
    }

    /// The bytes of the user's file that hold those tokens, if they are there.
    pub fn span_around(&self, tokens: &Range<usize>) -> Option<Span> {
        Some(Span::new(self.origin(tokens.start)?.span.start, self.origin(tokens.end - 1)?.span.end))
    }

    /// The same, if they hold no others.
    pub fn exact_span(&self, tokens: &Range<usize>) -> Option<Span> {
        let is_whole = self.unit_at(tokens.start).start == tokens.start
            && self.unit_at(tokens.end - 1).end == tokens.end;
        self.span_around(tokens).filter(|_| is_whole)
    }

    /// The text of some tokens, with macros as they were called where their whole expansions are among them.
    pub fn spell(&self, tokens: Range<usize>) -> String {
        let (mut text, mut at) = (String::new(), tokens.start);
        while at < tokens.end {
            text += if at > tokens.start { self.blank_before(at) } else { "" };
            let unit = self.unit_at(at);
            let call = self.origin(at).filter(|_| unit.start == at && unit.end <= tokens.end);
            match call
                .map(|origin| &self.map.text[origin.span.range()])
                .filter(|call| !call.contains(['\n', '\r']))
            {
                Some(call) => (text, at) = (text + call, unit.end),
                None => (text, at) = (text + self.text(at), at + 1),
            }
        }
        text
    }

    /// A blank, unless the token touches the one before it.
    pub fn blank_before(&self, index: usize) -> &'static str {
        let (before, own) = (self.text(index - 1), self.text(index));
        let touches = match (self.origin(index - 1), self.origin(index)) {
            (Some(first), Some(second)) if !first.is_macro && !second.is_macro => {
                first.span.end == second.span.start
            }
            _ => {
                before.as_ptr().addr() + before.len() == own.as_ptr().addr()
                    || matches!(before, "(" | "[")
                    || matches!(own, ")" | "]" | "," | ";")
            }
        };
        if touches { "" } else { " " }
    }
}
