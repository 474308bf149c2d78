//! Where each top-level definition stands.

use rustc_hash::FxHashMap;

use crate::textual::{Comments, Cursor, Kind, Result, Token, error, unsupported};

type Places<'t> = FxHashMap<&'t str, Cursor<'t>>;

#[derive(Default)]
pub(super) struct Index<'t> {
    pub data_layout: Option<Token<'t>>,
    /// After `type`.
    pub types: Places<'t>,
    /// After the `=`.
    pub metadata: Places<'t>,
    /// At the opening brace.
    pub attribute_groups: Places<'t>,
    /// At `define`, at `declare`, or at the name of a variable or an alias.
    pub symbols: Places<'t>,
    /// The names of all symbols, in the order of the text.
    pub order: Vec<Token<'t>>,
}

impl<'t> Index<'t> {
    pub fn new(text: &'t str) -> Result<Self> {
        let mut cursor = Cursor::new(text, Comments::Llvm);
        if text.starts_with("BC") && !text.is_ascii() {
            return error(cursor.span(), "this is LLVM bitcode; `llvm-dis` turns it into text");
        }
        let mut index = Self::default();
        while !cursor.at_kind(Kind::End) {
            index.note(&mut cursor)?;
            while !cursor.at_kind(Kind::End) && (!cursor.token.starts_line || cursor.at("{")) {
                cursor.skip_group()?;
            }
        }
        Ok(index)
    }

    /// Reads as much of a definition as tells its name.
    fn note(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let start = *cursor;
        let first = cursor.advance();
        match (first.kind, first.text) {
            (Kind::Word, "define" | "declare") => {
                while !cursor.at_kind(Kind::Named('@')) && !cursor.at_kind(Kind::End) {
                    cursor.skip_group()?;
                }
                let name = cursor.expect_kind(Kind::Named('@'), "the function's name")?;
                self.order.push(name);
                add(&mut self.symbols, name, start)
            }
            (Kind::Named('@'), _) => {
                cursor.expect("=")?;
                self.order.push(first);
                add(&mut self.symbols, first, start)
            }
            (Kind::Named('%'), _) => {
                cursor.expect("=")?;
                cursor.expect("type")?;
                add(&mut self.types, first, *cursor)
            }
            (Kind::Named('!'), _) => {
                cursor.expect("=")?;
                add(&mut self.metadata, first, *cursor)
            }
            (Kind::Word, "attributes") => {
                let name = cursor.expect_kind(Kind::Named('#'), "the number of a group")?;
                cursor.expect("=")?;
                add(&mut self.attribute_groups, name, *cursor)
            }
            (Kind::Word, "target") if cursor.eat("datalayout") => {
                cursor.expect("=")?;
                self.data_layout = Some(cursor.expect_kind(Kind::Quoted, "a string")?);
                Ok(())
            }
            (Kind::Word, "module") if cursor.at("asm") => {
                unsupported(first.span, "assembly at the top of a module")
            }
            (Kind::Word, "target" | "source_filename" | "uselistorder" | "uselistorder_bb")
            | (Kind::Named('^'), _) => Ok(()),
            (Kind::Word, comdat) if comdat.starts_with('$') => Ok(()),
            _ => start.expected("a definition or a declaration"),
        }
    }
}

fn add<'t>(places: &mut Places<'t>, name: Token<'t>, place: Cursor<'t>) -> Result<()> {
    match places.insert(name.text, place) {
        Some(_) => error(name.span, format!("`{}` is defined twice", name.text)),
        None => Ok(()),
    }
}
