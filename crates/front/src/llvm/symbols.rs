//! Functions, variables and aliases. Those that other modules can see are translated in the order of the
//! text; declarations and private variables only when something names them.

use fugato_ir::{Function, FunctionId, Global, GlobalId, Linkage, Symbol};

use super::Unit;
use super::attributes::{Passed, alignment};
use super::body::translate_body;
use super::types::TypeId;
use crate::textual::{Cursor, Kind, Result, Token, assembly_name, error, unsupported};

pub(super) enum Unfilled<'t> {
    Function(FunctionId, Header<'t>),
    /// With the place of its initializer.
    Variable(GlobalId, TypeId, Cursor<'t>),
}

pub(super) struct Header<'t> {
    pub result: Passed,
    pub parameters: Vec<(Passed, Option<Token<'t>>)>,
    /// At the opening brace.
    pub body: Cursor<'t>,
}

impl<'t> Unit<'_, 't> {
    pub(super) fn translate_definitions(&mut self) -> Result<()> {
        for &name in &self.index.order {
            if self.is_wanted(name)? {
                self.symbol(name)?;
            }
        }
        while !self.unfilled.is_empty() {
            for unfilled in std::mem::take(&mut self.unfilled) {
                match unfilled {
                    Unfilled::Function(id, header) => {
                        let mut function = self.module.functions[id].clone();
                        translate_body(self, &mut function, &header)?;
                        self.module.functions[id] = function;
                    }
                    Unfilled::Variable(id, ty, initializer) => self.initialize(id, ty, initializer)?,
                }
            }
        }
        Ok(())
    }

    /// Whether a symbol is translated even if nothing names it.
    fn is_wanted(&self, name: Token<'t>) -> Result<bool> {
        let mut place = self.index.symbols[name.text];
        if !place.at_kind(Kind::Named('@')) {
            return Ok(place.at("define"));
        }
        if matches!(name.text, "llvm.global_ctors" | "llvm.global_dtors") {
            return unsupported(name.span, "a constructor or destructor of a module");
        }
        place.advance();
        let linkage = place.second().text;
        Ok(!matches!(linkage, "private" | "external" | "extern_weak" | "available_externally")
            && !name.text.starts_with("llvm."))
    }

    pub(super) fn symbol(&mut self, name: Token<'t>) -> Result<Symbol> {
        if let Some(&known) = self.symbols.get(name.text) {
            return Ok(known);
        }
        let Some(&(mut cursor)) = self.index.symbols.get(name.text) else {
            return error(name.span, format!("`@{}` is not declared", name.text));
        };
        let symbol = match cursor.token.kind {
            Kind::Named('@') => self.variable_or_alias(&mut cursor)?,
            _ => Symbol::Function(self.function(&mut cursor, None)?),
        };
        self.symbols.insert(name.text, symbol);
        Ok(symbol)
    }

    fn assembly_name(&self, name: Token<'t>, linkage: Linkage) -> Result<String> {
        let decoded = name.string();
        // A leading 1 only tells LLVM not to add a prefix.
        let symbol = decoded.trim_start_matches('\u{1}');
        let is_taken = |taken: &str| self.index.symbols.contains_key(taken);
        assembly_name(symbol, name.span, linkage, self.symbols.len(), is_taken)
    }

    /// Reads a function up to its body. An `alias` gives the function another name and linkage.
    fn function(
        &mut self,
        cursor: &mut Cursor<'t>,
        alias: Option<(Token<'t>, Linkage)>,
    ) -> Result<FunctionId> {
        let has_body = cursor.advance().is("define");
        while cursor.eat_kind(Kind::Named('!')).is_some() {}
        let result = self.qualified_type(cursor)?;
        let own_name = cursor.expect_kind(Kind::Named('@'), "the function's name")?;
        let (name, linkage) = alias.unwrap_or((own_name, result.qualifiers.linkage));
        cursor.expect("(")?;
        let listed = cursor.list(")", |cursor| match cursor.eat("...") {
            true => Ok(None),
            false => Ok(Some((self.passed(cursor)?, cursor.eat_kind(Kind::Named('%'))))),
        })?;
        let fixed = listed.iter().position(Option::is_none);
        let parameters: Vec<_> = listed.into_iter().flatten().collect();
        let passed: Vec<Passed> = parameters.iter().map(|parameter| parameter.0).collect();
        let signature = self.signature(result, &passed, fixed)?;
        let id = self.module.functions.push(Function {
            linkage,
            inlining: self.function_attributes(cursor, has_body)?,
            position: self.lines.position(name.span),
            ..Function::new(self.assembly_name(name, linkage)?, signature, self.module.pointer_bits)
        });
        if has_body {
            self.unfilled.push(Unfilled::Function(id, Header { result, parameters, body: *cursor }));
        }
        Ok(id)
    }

    fn variable_or_alias(&mut self, cursor: &mut Cursor<'t>) -> Result<Symbol> {
        let name = cursor.advance();
        cursor.expect("=")?;
        let qualifiers = self.qualifiers(cursor)?;
        let constant = cursor.at("constant");
        match cursor.token.text {
            "alias" => return self.alias(cursor, name, qualifiers.linkage),
            "ifunc" => return unsupported(cursor.span(), "an indirect function"),
            "constant" | "global" => cursor.advance(),
            _ => return cursor.expected("`global` or `constant`"),
        };
        let ty = self.types.parse(cursor)?;
        let is_defined = !qualifiers.is_declaration && qualifiers.linkage != Linkage::InlineOnly;
        let linkage =
            if qualifiers.linkage == Linkage::InlineOnly { Linkage::External } else { qualifiers.linkage };
        let initializer = *cursor;
        let id = self.module.globals.push(Global {
            name: self.assembly_name(name, linkage)?,
            linkage,
            size: self.types[ty].size,
            align: stated_alignment(cursor)?.unwrap_or(self.types[ty].align),
            constant,
            contents: is_defined.then(Vec::new),
            relocations: Vec::new(),
        });
        if is_defined {
            self.unfilled.push(Unfilled::Variable(id, ty, initializer));
        }
        Ok(Symbol::Global(id))
    }

    /// rustc makes one of two equal functions an alias of the other. Here it is a second copy.
    fn alias(&mut self, cursor: &mut Cursor<'t>, name: Token<'t>, linkage: Linkage) -> Result<Symbol> {
        while !cursor.eat(",") {
            cursor.skip_group()?;
        }
        cursor.eat("ptr");
        match cursor.eat_kind(Kind::Named('@')).and_then(|original| self.index.symbols.get(original.text)) {
            Some(&(mut original)) if original.at("define") => {
                Ok(Symbol::Function(self.function(&mut original, Some((name, linkage)))?))
            }
            _ => unsupported(name.span, "an alias of anything but a function's definition"),
        }
    }

    fn initialize(&mut self, id: GlobalId, ty: TypeId, mut cursor: Cursor<'t>) -> Result<()> {
        let span = cursor.span();
        let constant = self.constant(&mut cursor, ty)?;
        let mut global = self.module.globals[id].clone();
        self.write_constant(&mut global, 0, ty, &constant, span)?;
        self.module.globals[id] = global;
        Ok(())
    }
}

/// Reads the rest of a variable's line.
fn stated_alignment(cursor: &mut Cursor) -> Result<Option<u32>> {
    let mut align = None;
    while !cursor.token.starts_line && !cursor.at_kind(Kind::End) {
        if cursor.at("section") {
            return unsupported(cursor.span(), "`section`");
        } else if cursor.eat("align") {
            align = Some(alignment(cursor)?);
        } else {
            cursor.skip_group()?;
        }
    }
    Ok(align)
}
