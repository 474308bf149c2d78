//! Parses a file into operations. This file has the generic form; `formats` and `control` have the custom
//! forms. Locations are skipped: positions are those of the file itself.

mod affine;
mod attributes;
mod control;
mod formats;
mod types;

use fugato_base::Span;
use rustc_hash::FxHashMap;

use super::tree::{Argument, Attribute, Block, Operation, Region, Use};
use super::types::Type;
use crate::textual::{Comments, Cursor, Kind, Result, Token, error};

/// The aliases that have been defined so far.
#[derive(Default)]
struct Parser<'t> {
    attributes: FxHashMap<&'t str, Attribute<'t>>,
    types: FxHashMap<&'t str, Type>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Operation<'_>>> {
    let (mut parser, cursor) = (Parser::default(), &mut Cursor::new(text, Comments::Mlir));
    if text.starts_with("ML") && !text.is_ascii() {
        return error(cursor.span(), "this is MLIR bytecode; `mlir-opt` turns it into text");
    }
    let mut operations = Vec::new();
    while !cursor.at_kind(Kind::End) {
        if let Some(name) = cursor.eat_kind(Kind::Named('#')) {
            cursor.expect("=")?;
            parser.attributes.insert(name.text, parser.attribute(cursor)?);
        } else if let Some(name) = cursor.eat_kind(Kind::Named('!')) {
            cursor.expect("=")?;
            parser.types.insert(name.text, parser.ty(cursor)?);
        } else if at_file_metadata(cursor) {
            cursor.skip_group()?;
        } else {
            operations.push(parser.operation(cursor)?);
        }
    }
    Ok(operations)
}

fn at_file_metadata(cursor: &Cursor) -> bool {
    cursor.rest().starts_with("{-#")
}

/// Whether a region or a dictionary starts here.
fn at_brace(cursor: &Cursor) -> bool {
    cursor.at("{") && !at_file_metadata(cursor)
}

fn skip_location(cursor: &mut Cursor) -> Result<()> {
    if cursor.eat("loc") { cursor.skip_group() } else { Ok(()) }
}

fn value_name<'t>(cursor: &mut Cursor<'t>) -> Result<Token<'t>> {
    cursor.expect_kind(Kind::Named('%'), "a value")
}

fn at_value(cursor: &Cursor) -> bool {
    cursor.at_kind(Kind::Named('%'))
}

fn operand<'t>(cursor: &mut Cursor<'t>) -> Result<Use<'t>> {
    let name = value_name(cursor)?;
    let number = cursor.token.text.parse().ok().filter(|_| cursor.eat_kind(Kind::Named('#')).is_some());
    Ok(Use { name, number: number.unwrap_or(0), ty: None })
}

/// Operands with commas between them, perhaps none. A comma that no value follows is left.
fn operands<'t>(cursor: &mut Cursor<'t>) -> Result<Vec<Use<'t>>> {
    let mut found = Vec::new();
    if at_value(cursor) {
        found.push(operand(cursor)?);
        while cursor.second().kind == Kind::Named('%') && cursor.eat(",") {
            found.push(operand(cursor)?);
        }
    }
    Ok(found)
}

/// Operands in brackets, given as `"()"` or `"[]"`.
fn enclosed_operands<'t>(cursor: &mut Cursor<'t>, brackets: &str) -> Result<Vec<Use<'t>>> {
    cursor.expect(&brackets[..1])?;
    cursor.list(&brackets[1..], operand)
}

/// Gives each operand its type. `cursor` stands after the types, which began at `first`.
fn assign_types(operands: &mut [Use], types: &[Type], first: Span, cursor: &Cursor) -> Result<()> {
    if operands.len() != types.len() {
        return error(
            cursor.since(first),
            format!("there are {} operands and {} types", operands.len(), types.len()),
        );
    }
    operands.iter_mut().zip(types).for_each(|(operand, ty)| operand.ty = Some(ty.clone()));
    Ok(())
}

impl<'t> Parser<'t> {
    fn operation(&self, cursor: &mut Cursor<'t>) -> Result<Operation<'t>> {
        let mut results = Vec::new();
        while at_value(cursor) {
            results.push((
                cursor.advance(),
                if cursor.eat(":") { cursor.unsigned()?.min(1 << 32) as usize } else { 1 },
            ));
            if !cursor.eat(",") {
                cursor.expect("=")?;
                break;
            }
        }
        if !matches!(cursor.token.kind, Kind::Word | Kind::Quoted) {
            return cursor.expected("an operation");
        }
        let name = cursor.advance();
        let mut operation = Operation { name: name.text, span: name.span, results, ..Operation::default() };
        match name.kind {
            Kind::Quoted => self.generic(cursor, &mut operation)?,
            _ => self.custom(cursor, &mut operation)?,
        }
        skip_location(cursor)?;
        Ok(operation)
    }

    fn generic(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Result<()> {
        operation.operands = enclosed_operands(cursor, "()")?;
        if cursor.eat("[") {
            operation.successors =
                cursor.list("]", |cursor| cursor.expect_kind(Kind::Named('^'), "a block"))?;
        }
        if cursor.eat("<") {
            self.optional_attributes(cursor, operation)?;
            cursor.expect(">")?;
        }
        if cursor.eat("(") {
            operation.regions = cursor.list(")", |cursor| self.region(cursor, Vec::new()))?;
        }
        self.optional_attributes(cursor, operation)?;
        cursor.expect(":")?;
        self.functional_type(cursor, operation)
    }

    /// `(types) -> types`, for the operands and the results.
    fn functional_type(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Result<()> {
        let span = cursor.span();
        let function = self.function_type(cursor)?;
        operation.result_types = function.results;
        assign_types(&mut operation.operands, &function.parameters, span, cursor)
    }

    /// `%a, %b : type, type`, or nothing.
    fn typed_operands(&self, cursor: &mut Cursor<'t>) -> Result<Vec<Use<'t>>> {
        let mut found = operands(cursor)?;
        if !found.is_empty() {
            cursor.expect(":")?;
            let first = cursor.span();
            assign_types(&mut found, &self.types_with_commas(cursor)?, first, cursor)?;
        }
        Ok(found)
    }

    fn optional_attributes(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Result<()> {
        if at_brace(cursor) {
            operation.attributes.0.extend(self.dictionary(cursor)?.0);
        }
        Ok(())
    }

    /// `arguments` are those that the operation has named for the first block.
    fn region(&self, cursor: &mut Cursor<'t>, arguments: Vec<Argument<'t>>) -> Result<Region<'t>> {
        cursor.expect("{")?;
        let mut blocks = Vec::new();
        if !arguments.is_empty() || !(cursor.at("}") || cursor.at_kind(Kind::Named('^'))) {
            blocks.push(Block { arguments, ..Block::default() });
        }
        cursor.nested(|cursor| {
            while !cursor.eat("}") {
                match blocks.last_mut() {
                    Some(block) if !cursor.at_kind(Kind::Named('^')) => {
                        block.operations.push(self.operation(cursor)?)
                    }
                    _ => blocks.push(self.block_header(cursor)?),
                }
            }
            Ok(blocks)
        })
    }

    fn block_header(&self, cursor: &mut Cursor<'t>) -> Result<Block<'t>> {
        let mut block = Block { label: Some(cursor.advance()), ..Block::default() };
        if cursor.eat("(") {
            block.arguments = cursor.list(")", |cursor| {
                let name = value_name(cursor)?;
                cursor.expect(":")?;
                let ty = self.ty(cursor)?;
                skip_location(cursor).map(|()| (name, Some(ty)))
            })?;
        }
        cursor.expect(":").map(|()| block)
    }
}
