//! From preprocessed text to lang-c's syntax tree, with a way back from each node to the user's line.

mod complaint;
mod dialect;
mod nesting;
pub mod nodes;
mod pragmas;
mod tokens;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Node;

use super::error::{At, Error, Mistake};
pub use dialect::{ALIGNAS, OMITTED};
pub use nesting::{Partners, pair_brackets};
pub use pragmas::Pragmas;
pub use tokens::{Pragma, TokenKind, Tokens, split};

/// The tokens of a file, and which of them each node of its tree begins with.
pub struct Syntax<'a> {
    pub tokens: Tokens<'a>,
    pub pragmas: Pragmas,
    pieces: Vec<(usize, At)>,
}

pub fn parse(text: &str) -> Result<(Syntax<'_>, TranslationUnit), Error> {
    let mut syntax = Syntax::new(Tokens::new(text));
    let partners = pair_brackets(&syntax.tokens).map_err(|mistake| syntax.locate(mistake))?;
    syntax.pragmas = Pragmas::read(&syntax.tokens, &partners)?;
    let tree = syntax.parse(&partners).map_err(|mistake| syntax.locate(mistake))?;
    Ok((syntax, tree))
}

impl<'a> Syntax<'a> {
    pub fn new(tokens: Tokens<'a>) -> Self {
        Self { tokens, pragmas: Pragmas::default(), pieces: Vec::new() }
    }

    pub fn parse(&mut self, partners: &Partners) -> Result<TranslationUnit, Mistake> {
        let respelled = dialect::respell(&self.tokens, partners)?;
        self.pieces = respelled.pieces;
        let parsed = parse_preprocessed(&Config::with_clang(), respelled.text);
        let mut tree = parsed
            .map_err(|error| complaint::explain(&self.tokens, self.at_offset(error.offset), &error.expected))?
            .unit;
        // The first declaration is our own, of the built-in types.
        tree.0.remove(0);
        Ok(tree)
    }

    pub fn at<T>(&self, node: &Node<T>) -> At {
        self.at_offset(node.span.start)
    }

    /// The last token of a node.
    pub fn end_of<T>(&self, node: &Node<T>) -> At {
        // A span may end with the blank that starts the next piece.
        self.pieces[self.pieces.partition_point(|&(end, _)| end <= node.span.end).saturating_sub(1)].1
    }

    /// The first token of a node, as the user wrote it.
    pub fn spelling<T>(&self, node: &Node<T>) -> &'a str {
        self.tokens.get(self.at(node)).text
    }

    fn at_offset(&self, offset: usize) -> At {
        let piece = self.pieces.partition_point(|&(end, _)| end <= offset);
        self.pieces[piece.min(self.pieces.len() - 1)].1
    }

    pub fn locate(&self, mistake: Mistake) -> Error {
        Error { message: mistake.message, location: self.tokens.location(mistake.at) }
    }
}
