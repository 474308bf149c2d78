//! Declarations of objects, functions and types.

use fugato_ir::{Inlining, Linkage, OpKind};
use lang_c::ast::{Declaration, InitDeclarator, Initializer, StaticAssert, StorageClassSpecifier as Storage};
use lang_c::span::Node;

use super::declarator::Declared;
use super::specifiers::Specifiers;
use super::{Checker, Entity, Name};
use crate::c::error::Result;
use crate::c::tree::{Definition, Expr, ExprKind, GlobalId, Statement};
use crate::c::types::{Kind, Length, Type};

impl Checker<'_> {
    /// Appends to `code` what the declaration does when it is reached.
    pub(super) fn declaration(
        &mut self,
        declaration: &Node<Declaration>,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        let Declaration { specifiers, declarators } = &declaration.node;
        let outer_lengths = std::mem::take(&mut self.lengths);
        let specifiers = self.declaration_specifiers(specifiers, declarators.is_empty())?;
        for declarator in declarators {
            self.init_declarator(&specifiers, declarator, code)?;
        }
        self.lengths = outer_lengths;
        Ok(())
    }

    fn init_declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Node<InitDeclarator>,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        let mut declared = self.declarator(specifiers, Some(&declarator.node.declarator))?;
        let initializer = declarator.node.initializer.as_ref();
        let Some(name) = declared.name.clone() else {
            return self.syntax.at(declarator).mistake("expected a name");
        };
        if let Some(bare) = declared.parameters.as_ref().and_then(|list| list.bare_names.first()) {
            return bare.at.mistake(format!("unknown type name `{}`", bare.text));
        }
        if specifiers.is_deduced {
            return self.deduced_object(specifiers, &name, initializer, code);
        }
        code.extend(self.lengths.drain(..).map(Statement::Evaluate));
        let is_object = specifiers.storage != Some(Storage::Typedef) && !declared.ty.is_function();
        let is_outer = specifiers.storage == Some(Storage::Extern) && !self.at_file_scope();
        if initializer.is_some() && (!is_object || is_outer) {
            return name.at.mistake(format!("`{}` cannot have an initializer", name.text));
        } else if declared.ty.is_variably_modified() && self.function.is_some() {
            self.enter_barrier(None);
        }
        declared.ty.qualifiers.may_alias |= declared.attributes.may_alias;
        match specifiers.storage {
            Some(Storage::Typedef) => {
                let alignment = declared.attributes.aligned.or(declared.ty.alignment);
                self.bind(&name, Entity::Typedef(Type { alignment, ..declared.ty }))
            }
            _ if declared.ty.is_function() || is_outer => self.link(specifiers, &declared, &name).map(drop),
            _ if self.at_file_scope() => self.file_object(specifiers, &declared, &name, initializer),
            Some(Storage::Static) => self.static_local(&declared, &name, initializer),
            _ => self.automatic_object(declared, &name, initializer, code),
        }
    }

    /// Declares something with linkage, or adds to what is known of it.
    pub(super) fn link(
        &mut self,
        specifiers: &Specifiers,
        declared: &Declared,
        name: &Name,
    ) -> Result<GlobalId> {
        let is_static = specifiers.storage == Some(Storage::Static);
        if matches!(specifiers.storage, Some(Storage::Auto | Storage::Register | Storage::Typedef))
            || (is_static && !self.at_file_scope())
            || declared.ty.is_variably_modified()
        {
            return name.at.mistake(format!("`{}` cannot be declared in this way here", name.text));
        }
        let id = self.linked.get(&name.text).copied().unwrap_or_else(|| {
            let linkage = if is_static { Linkage::Internal } else { Linkage::External };
            self.add_global(name.text.clone(), declared.ty.clone(), linkage, name.at)
        });
        let earlier = self.unit.global(id);
        if !earlier.ty.is_compatible(&declared.ty) {
            let (new, old) = (self.types().name(&declared.ty), self.types().name(&earlier.ty));
            return name.at.mistake(format!("`{}` is {new} here, but was declared as {old}", name.text));
        }
        let inherits = specifiers.storage == Some(Storage::Extern) || declared.ty.is_function();
        if is_static != (earlier.linkage == Linkage::Internal) && (is_static || !inherits) {
            return name.at.mistake(format!("`{}` is declared both with and without `static`", name.text));
        }
        self.linked.insert(name.text.clone(), id);
        self.merge_declaration(id, specifiers, declared);
        self.bind(name, Entity::Linked(id))?;
        Ok(id)
    }

    fn merge_declaration(&mut self, id: GlobalId, specifiers: &Specifiers, declared: &Declared) {
        let attributes = &declared.attributes;
        // gcc's old rules for `inline` are the reverse of C99's.
        let is_extern = specifiers.storage == Some(Storage::Extern);
        let has_old_rules = attributes.gnu_inline || self.options.gnu_inline;
        if self.at_file_scope() && (!specifiers.is_inline || is_extern != has_old_rules) {
            self.declared_external.insert(id);
        } else if specifiers.is_inline && has_old_rules {
            self.declared_external.remove(&id);
        }
        let global = &mut self.unit.globals[id.0];
        global.ty = global.ty.composite(&declared.ty);
        global.align = global.align.max(attributes.aligned.unwrap_or(1));
        global.never_returns |= attributes.never_returns;
        if attributes.weak && global.linkage != Linkage::Internal {
            global.linkage = Linkage::Weak;
        }
        if let Some((label, _)) = &attributes.label {
            global.name.clone_from(label);
        }
        global.inlining = match (attributes.inlining, global.inlining) {
            (Some(asked), _) => asked,
            (None, Inlining::Auto) if specifiers.is_inline => Inlining::Hint,
            (None, earlier) => earlier,
        };
    }

    fn file_object(
        &mut self,
        specifiers: &Specifiers,
        declared: &Declared,
        name: &Name,
        initializer: Option<&Node<Initializer>>,
    ) -> Result<()> {
        let id = self.link(specifiers, declared, name)?;
        let global = &mut self.unit.globals[id.0];
        match (&global.definition, initializer) {
            (Definition::Data(_), Some(_)) => name.at.mistake(format!("`{}` is already defined", name.text)),
            (_, Some(initializer)) => self.initialize_global(id, self.source_of(initializer)),
            (Definition::Elsewhere, None) if specifiers.storage != Some(Storage::Extern) => {
                (global.definition, global.at) = (Definition::Tentative, name.at);
                Ok(())
            }
            (_, None) => Ok(()),
        }
    }

    fn static_local(
        &mut self,
        declared: &Declared,
        name: &Name,
        initializer: Option<&Node<Initializer>>,
    ) -> Result<()> {
        let id = self.add_private(&name.text, declared.ty.clone(), name.at);
        let global = &mut self.unit.globals[id.0];
        (global.align, global.definition) = (declared.attributes.aligned.unwrap_or(1), Definition::Tentative);
        self.bind(name, Entity::Linked(id))?;
        match initializer {
            Some(initializer) => self.initialize_global(id, self.source_of(initializer)),
            None => self.size(&declared.ty, name.at).map(drop),
        }
    }

    fn automatic_object(
        &mut self,
        declared: Declared,
        name: &Name,
        initializer: Option<&Node<Initializer>>,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        if let Some((_, at)) = declared.attributes.label {
            return at.unsupported("a variable in a named register");
        }
        let align = self.types().align(&declared.ty).max(declared.attributes.aligned.unwrap_or(1));
        if declared.ty.has_variable_size() && self.types().is_complete(&declared.ty) && initializer.is_none()
        {
            return self.variable_length_array(declared.ty, align, name, code);
        }
        let id = self.add_local(declared.ty);
        self.unit.locals[id.0].align = align;
        self.bind(name, Entity::Value(self.local(id, name.at)))?;
        let Some(initializer) = initializer else {
            return self.size(&self.unit.local(id).ty, name.at).map(drop);
        };
        code.extend(self.initialize_local(id, self.source_of(initializer))?);
        // The initializer may have given an array its length.
        let complete = Entity::Value(self.local(id, name.at));
        self.scope().names.insert(name.text.clone(), complete);
        Ok(())
    }

    /// Its name stands for what a hidden pointer points to.
    fn variable_length_array(
        &mut self,
        ty: Type,
        align: u32,
        name: &Name,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        let (at, pointer_type) = (name.at, ty.clone().pointer());
        let [mark, pointer] = [(); 2].map(|()| self.add_local(pointer_type.clone()));
        let saved = Expr::operation(OpKind::SaveStack, Vec::new(), pointer_type.clone(), at);
        let memory = self.size_expression(&ty, at)?.apply(OpKind::Allocate { align }, pointer_type);
        code.push(Statement::Evaluate(self.local(mark, at).assign(saved)));
        code.push(Statement::Evaluate(self.local(pointer, at).assign(memory)));
        self.enter_barrier(Some(mark));
        self.bind(name, Entity::Value(self.local(pointer, at).loaded().wrapped(ExprKind::Dereference, ty)))
    }

    fn deduced_object(
        &mut self,
        specifiers: &Specifiers,
        name: &Name,
        initializer: Option<&Node<Initializer>>,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        let Some(Initializer::Expression(value)) = initializer.map(|initializer| &initializer.node) else {
            return name.at.mistake("`__auto_type` needs an expression as its initializer");
        };
        if self.at_file_scope() || specifiers.storage.is_some() {
            return name.at.unsupported("`__auto_type` for anything but a plain local variable");
        }
        let value = self.value(value)?;
        self.size(&value.ty, name.at)?;
        let id = self.add_local(value.ty.clone().qualified(specifiers.ty.qualifiers));
        code.push(Statement::Evaluate(self.local(id, name.at).assign(value)));
        self.bind(name, Entity::Value(self.local(id, name.at)))
    }

    pub(super) fn static_assertion(&mut self, assertion: &Node<StaticAssert>) -> Result<()> {
        if self.integer(&assertion.node.expression)? != 0 {
            return Ok(());
        }
        let message = self.text_of(&assertion.node.message)?;
        let colon = if message.is_empty() { "" } else { ": " };
        self.syntax.at(assertion).mistake(format!("this static assertion fails{colon}{message}"))
    }

    /// What only the end of the file decides.
    pub(super) fn finish_definitions(&mut self) -> Result<()> {
        for id in (0..self.unit.globals.len()).map(GlobalId) {
            let global = &mut self.unit.globals[id.0];
            match global.definition {
                Definition::Function(_)
                    if global.linkage == Linkage::External && !self.declared_external.contains(&id) =>
                {
                    global.linkage = Linkage::InlineOnly;
                }
                Definition::Tentative => {
                    if let Kind::Array(_, length @ Length::Unknown) = &mut global.ty.kind {
                        *length = Length::Known(1);
                    }
                    self.size(&self.unit.global(id).ty, self.unit.global(id).at)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
