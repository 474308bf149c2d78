//! Parses what needs no table of names: signatures, and the attributes of operations.

use super::cursor::{Cursor, Parsed};
use crate::{
    Access, Aggregate, AliasClass, Asm, AsmInput, AsmPiece, LoopHints, Parameter, Passing, Position,
    Signature, Unroll,
};

const BRACKETS: [&str; 2] = ["[", "]"];
pub(super) const PARENTHESES: [&str; 2] = ["(", ")"];

impl<'t> Cursor<'t> {
    /// A signature, and the names that its parameters are given.
    pub fn signature(&mut self) -> Parsed<(Signature, Vec<&'t str>)> {
        let (mut signature, mut names) = (Signature::default(), Vec::new());
        self.list(PARENTHESES, |cursor| {
            if cursor.eat("...") {
                signature.variadic_after = Some(signature.parameters.len());
                return Ok(());
            }
            if cursor.peek() == "%" {
                names.push(cursor.name("%")?);
                cursor.expect(":")?;
            }
            signature.parameters.push(cursor.parameter()?);
            Ok(())
        })?;
        if self.eat("->") {
            signature.results = self.list(PARENTHESES, Self::parameter)?;
        }
        Ok((signature, names))
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let ty = self.ty()?;
        let passing = if self.eat("aggregate") {
            Passing::Aggregate(self.aggregate()?)
        } else if self.eat("result") {
            Passing::AggregateResult(self.aggregate()?)
        } else {
            self.eat_from(&[("zext", Passing::ZeroExtend), ("sext", Passing::SignExtend)])
                .unwrap_or(Passing::Plain)
        };
        Ok(Parameter { ty, passing, restrict: self.eat("restrict"), align: self.optional("align", 1)? })
    }

    fn aggregate(&mut self) -> Parsed<Aggregate> {
        let (size, align, in_memory) =
            (self.required("size")?, self.required("align")?, self.eat("in_memory"));
        let members = self.list(BRACKETS, |cursor| {
            let offset = cursor.number()?;
            cursor.expect(":")?;
            Ok((offset, cursor.ty()?))
        })?;
        Ok(Aggregate { size, align, members, in_memory })
    }

    pub fn access(&mut self) -> Parsed<Access> {
        let (align, volatile) = (self.required("align")?, self.eat("volatile"));
        Ok(Access { align, volatile, class: AliasClass(self.optional("class", 0)?) })
    }

    pub fn hints(&mut self) -> Parsed<LoopHints> {
        let independent = self.eat("independent");
        let unroll = if !self.eat("unroll") {
            Unroll::Auto
        } else if let Some(unroll) = self.eat_from(&[("never", Unroll::Never), ("full", Unroll::Full)]) {
            unroll
        } else {
            Unroll::Times(self.number()?)
        };
        Ok(LoopHints {
            independent,
            unroll,
            least_trips: self.optional("least", 0)?,
            expected_trips: self.optional("expect", 0)?,
            most_trips: self.optional("most", 0)?,
            width: self.optional("width", 1)?,
            jam: self.optional("jam", 1)?,
            tag: self.optional("tag", 0)?,
        })
    }

    pub fn lanes(&mut self) -> Parsed<Box<[u32]>> {
        Ok(self.list(BRACKETS, Self::number)?.into())
    }

    pub fn position(&mut self) -> Parsed<Position> {
        if !self.eat("at") {
            return Ok(Position::default());
        }
        Ok(Position { file: self.number()?, line: self.required(":")?, column: self.required(":")? })
    }

    pub fn asm(&mut self) -> Parsed<Asm> {
        let volatile = self.eat("volatile");
        let template = self.list(BRACKETS, |cursor| {
            if cursor.peek().starts_with('"') {
                return cursor.string().map(AsmPiece::Text);
            }
            let index = cursor.number()?;
            let modifier = if cursor.eat(":") { cursor.string()?.chars().next() } else { None };
            Ok(AsmPiece::Operand { index, modifier })
        })?;
        let outputs = self.list(BRACKETS, Self::string)?;
        let inputs = self.list(BRACKETS, |cursor| {
            if cursor.peek().starts_with('"') {
                cursor.string().map(AsmInput::Constraint)
            } else {
                cursor.number().map(AsmInput::Tied)
            }
        })?;
        Ok(Asm { template, outputs, inputs, clobbers: self.list(BRACKETS, Self::string)?, volatile })
    }
}
