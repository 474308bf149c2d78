//! Resolves names and types, enforces C's constraints, and builds the checked tree.
//!
//! It stops at the first error. Whatever it accepts can be lowered, but for a `long double` of 128 bits.

mod alignment;
mod assembly;
mod attributes;
mod builtins;
mod call;
mod complex;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod float_builtins;
mod function;
mod initial_value;
mod initializer;
mod operators;
mod record;
mod specifiers;
mod statement;
mod vector_builtins;

use std::collections::BTreeSet;

use fugato_base::DataLayout;
use fugato_ir::{Flags, Inlining, Linkage};
use lang_c::ast::{ExternalDeclaration, Identifier, TranslationUnit};
use lang_c::span::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::{At, Result};
use super::syntax::Syntax;
use super::tree::{Definition, Expr, ExprKind, Global, GlobalId, Local, LocalId, Temporary, Unit};
use super::types::{Type, Types};
use super::{Options, literal};
use function::FunctionState;

struct Checker<'a> {
    syntax: &'a Syntax<'a>,
    options: &'a Options,
    unit: Unit<'a>,
    /// The file's comes first.
    scopes: Vec<Scope>,
    /// Everything with linkage, whichever scope declared it.
    linked: FxHashMap<String, GlobalId>,
    /// Functions that the file defines anywhere: these are not the library's.
    own_functions: FxHashSet<String>,
    /// Functions with a declaration that is not merely `inline`, so that a definition is emitted.
    declared_external: FxHashSet<GlobalId>,
    function: Option<FunctionState>,
    /// Assignments to the hidden lengths of arrays, which wait to be placed in the tree.
    lengths: Vec<Expr>,
    /// The globals that the current function has mentioned.
    references: BTreeSet<GlobalId>,
    temporaries: usize,
    in_static_initializer: bool,
}

#[derive(Default)]
struct Scope {
    names: FxHashMap<String, Entity>,
    tags: FxHashMap<String, Type>,
}

#[derive(Clone)]
enum Entity {
    Typedef(Type),
    /// Something with linkage, whose type a later declaration may complete.
    Linked(GlobalId),
    /// Any other object, or an enumerator.
    Value(Expr),
}

/// An identifier, and where it stands.
#[derive(Clone)]
struct Name {
    text: String,
    at: At,
}

pub fn check<'a>(
    syntax: &'a Syntax<'a>,
    tree: &TranslationUnit,
    layout: &'a DataLayout,
    options: &'a Options,
) -> Result<Unit<'a>> {
    let mut checker = Checker {
        syntax,
        options,
        unit: Unit { types: Types::new(layout), locals: Vec::new(), globals: Vec::new() },
        scopes: vec![Scope::default()],
        linked: FxHashMap::default(),
        own_functions: FxHashSet::default(),
        declared_external: FxHashSet::default(),
        function: None,
        lengths: Vec::new(),
        references: BTreeSet::new(),
        temporaries: 0,
        in_static_initializer: false,
    };
    checker.declare_builtin_types();
    for item in &tree.0 {
        if let ExternalDeclaration::FunctionDefinition(definition) = &item.node {
            let name = checker.declared_name(&definition.node.declarator.node);
            checker.own_functions.extend(name.map(|name| name.text));
        }
    }
    for item in &tree.0 {
        match &item.node {
            ExternalDeclaration::Declaration(declaration) => {
                checker.declaration(declaration, &mut Vec::new())?
            }
            ExternalDeclaration::StaticAssert(assertion) => checker.static_assertion(assertion)?,
            ExternalDeclaration::FunctionDefinition(definition) => checker.function_definition(definition)?,
        }
    }
    checker.finish_definitions()?;
    Ok(checker.unit)
}

impl<'a> Checker<'a> {
    fn types(&self) -> &Types<'a> {
        &self.unit.types
    }

    fn name(&self, identifier: &Node<Identifier>) -> Name {
        let spelling = self.syntax.spelling(identifier);
        let decoded = spelling.contains('\\').then(|| literal::string_bytes(&format!("\"{spelling}\"")));
        let text = decoded.flatten().and_then(|bytes| String::from_utf8(bytes).ok());
        Name { text: text.unwrap_or_else(|| spelling.to_owned()), at: self.syntax.at(identifier) }
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the file's scope is never left")
    }

    fn at_file_scope(&self) -> bool {
        self.scopes.len() == 1
    }

    /// Runs `inner` in a scope of its own, which is handed back.
    fn in_scope<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Scope)> {
        self.scopes.push(Scope::default());
        let result = inner(self);
        let scope = self.scopes.pop().unwrap_or_default();
        Ok((result?, scope))
    }

    fn look_up(&self, name: &str) -> Option<&Entity> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    fn bind(&mut self, name: &Name, entity: Entity) -> Result<()> {
        let is_allowed = match (self.scope().names.get(&name.text), &entity) {
            (None, _) => true,
            (Some(Entity::Typedef(old)), Entity::Typedef(new)) => old.is_compatible(new),
            (Some(Entity::Linked(old)), Entity::Linked(new)) => old == new,
            _ => false,
        };
        if !is_allowed {
            return name.at.mistake(format!("`{}` is already declared in this scope", name.text));
        }
        self.scope().names.insert(name.text.clone(), entity);
        Ok(())
    }

    fn add_local(&mut self, ty: Type) -> LocalId {
        let align = self.types().align(&ty);
        self.unit.locals.push(Local {
            name: String::new(),
            pointee_align: 1,
            ty,
            align,
            address_is_taken: false,
            known: None,
        });
        LocalId(self.unit.locals.len() - 1)
    }

    fn local(&self, id: LocalId, at: At) -> Expr {
        Expr::new(ExprKind::Local(id), self.unit.local(id).ty.clone(), at)
    }

    fn add_global(&mut self, name: String, ty: Type, linkage: Linkage, at: At) -> GlobalId {
        self.unit.globals.push(Global {
            name,
            ty,
            at,
            linkage,
            align: 1,
            inlining: Inlining::Auto,
            never_returns: false,
            definition: Definition::Elsewhere,
            known: None,
            references: BTreeSet::new(),
        });
        GlobalId(self.unit.globals.len() - 1)
    }

    /// An object that no other file can name. The dots keep its name apart from all identifiers.
    fn add_private(&mut self, stem: &str, ty: Type, at: At) -> GlobalId {
        self.add_global(format!("{stem}.{}", self.unit.globals.len()), ty, Linkage::Internal, at)
    }

    fn global(&mut self, id: GlobalId, at: At) -> Expr {
        self.references.insert(id);
        Expr::new(ExprKind::Global(id), self.unit.global(id).ty.clone(), at)
    }

    fn temporary(&mut self, ty: Type, at: At) -> (Temporary, Expr) {
        self.temporaries += 1;
        let temporary = Temporary(self.temporaries);
        (temporary, Expr::new(ExprKind::Temporary(temporary), ty, at))
    }

    /// Evaluates `value` once, for a `body` that may use it any number of times.
    fn with(&mut self, value: Expr, body: impl FnOnce(&mut Self, Expr) -> Result<Expr>) -> Result<Expr> {
        let (temporary, reference) = self.temporary(value.ty.clone(), value.at);
        let body = body(self, reference)?;
        let (ty, at) = (body.ty.clone(), value.at);
        Ok(Expr::new(ExprKind::Let { temporary, value: Box::new(value), body: Box::new(body) }, ty, at))
    }

    fn float_flags(&self, at: At) -> Flags {
        let fast = if self.options.fast_math { Flags::FAST.without(Flags::CONTRACT) } else { Flags::NONE };
        let contracts = self.options.contract && !self.syntax.pragmas.forbids_contraction(at);
        if contracts { fast | Flags::CONTRACT } else { fast }
    }

    fn size(&self, ty: &Type, at: At) -> Result<u64> {
        match self.types().size(ty) {
            Some(size) => Ok(size),
            None if ty.has_variable_size() => at.mistake("a variable-length array cannot stand here"),
            None => at.mistake(format!("the size of {} is not known here", self.types().name(ty))),
        }
    }
}
