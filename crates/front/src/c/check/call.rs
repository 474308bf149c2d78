//! Calls, and the library functions that are single operations.

use std::rc::Rc;

use fugato_ir::{self as ir, Flags, Linkage, OpKind, UnaryOp, math_operation};
use lang_c::ast::{CallExpression, Expression};
use lang_c::span::Node;

use super::{Checker, Entity, Name};
use crate::c::error::{At, Result};
use crate::c::tree::{Expr, ExprKind, GlobalId};
use crate::c::types::{Float, Kind, Prototype, Qualifiers, Rank, Type};

const RETURN_TWICE: [&str; 6] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "getcontext"];

/// A library function that needs no call.
struct Inline {
    meaning: Meaning,
    parameters: Vec<Type>,
    result: Type,
}

enum Meaning {
    Operation(OpKind),
    /// An operation on memory, after which the first argument is the result.
    Memory(OpKind),
    Part(u32),
    Conjugate,
}

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &CallExpression) -> Result<Expr> {
        if let Expression::Identifier(identifier) = &call.callee.node {
            let name = self.name(identifier);
            if self.look_up(&name.text).is_none() {
                return self.undeclared_call(&name, &call.arguments);
            } else if RETURN_TWICE.contains(&&*name.text) {
                return name.at.unsupported(format!("`{}`, which returns twice,", name.text));
            } else if let Some(inline) = self.declared_as_library(&name.text) {
                return self.inline_call(inline, &call.arguments, name.at);
            }
        }
        let callee = self.value(&call.callee)?;
        self.plain_call(callee, &call.arguments)
    }

    fn undeclared_call(&mut self, name: &Name, arguments: &[Node<Expression>]) -> Result<Expr> {
        if let Some(stem) = name.text.strip_prefix("__builtin_") {
            if let Some(inline) = self.library_function(stem) {
                return self.inline_call(inline, arguments, name.at);
            } else if let Some(result) = self.builtin(stem, arguments, name.at)? {
                return Ok(result);
            } else if let Some(id) = self.outside_function(stem, name.at) {
                let function = self.global(id, name.at);
                let callee = self.decay(function)?;
                return self.plain_call(callee, arguments);
            }
        }
        if ["__builtin_", "__sync_", "__atomic_", "__c11_atomic_"]
            .iter()
            .any(|prefix| name.text.starts_with(prefix))
        {
            return name.at.unsupported(format!("`{}`", name.text));
        }
        name.at.mistake(format!("the function `{}` is not declared", name.text))
    }

    /// The function that `__builtin_NAME` calls: as the file declares it, or else as the library does.
    fn outside_function(&mut self, name: &str, at: At) -> Option<GlobalId> {
        if let Some(&id) = self.linked.get(name) {
            return Some(id);
        }
        let (bytes, text, size) = (
            pointer_to_constant(Type::void()),
            pointer_to_constant(self.types().char()),
            self.types().size_t(),
        );
        let (result, parameters) = match name {
            "memcmp" => (Type::int(), vec![bytes.clone(), bytes, size]),
            "strcmp" => (Type::int(), vec![text.clone(), text]),
            "strlen" => (size, vec![text]),
            _ => return None,
        };
        let ty = Kind::Function(Rc::new(Prototype { result, parameters: Some(parameters), variadic: false }));
        let id = self.add_global(name.to_owned(), ty.into(), Linkage::External, at);
        self.linked.insert(name.to_owned(), id);
        Some(id)
    }

    fn plain_call(&mut self, callee: Expr, arguments: &[Node<Expression>]) -> Result<Expr> {
        let at = callee.at;
        let Some(prototype) = callee.ty.pointee().and_then(Type::prototype).cloned() else {
            return at.mistake(format!("{} cannot be called", self.types().name(&callee.ty)));
        };
        if !prototype.result.is_void() {
            self.size(&prototype.result, at)?;
        }
        let takes_more = prototype.variadic || prototype.parameters.is_none();
        let arguments =
            self.arguments(prototype.parameters.as_deref().unwrap_or_default(), takes_more, arguments, at)?;
        Ok(Expr::new(ExprKind::Call { callee: Box::new(callee), arguments }, prototype.result.clone(), at))
    }

    pub(super) fn arguments(
        &mut self,
        parameters: &[Type],
        takes_more: bool,
        arguments: &[Node<Expression>],
        at: At,
    ) -> Result<Vec<Expr>> {
        require_count(parameters.len(), takes_more, arguments.len(), at)?;
        let check = |(index, argument)| {
            let value = self.value(argument)?;
            self.size(&value.ty, value.at)?;
            match parameters.get(index) {
                Some(ty) => self.assignable(value, ty),
                None => Ok(self.promote_argument(value)),
            }
        };
        arguments.iter().enumerate().map(check).collect()
    }

    /// If the name means an outside function that is declared as the library's is.
    fn declared_as_library(&self, name: &str) -> Option<Inline> {
        let Some(&Entity::Linked(id)) = self.look_up(name) else { return None };
        let global = self.unit.global(id);
        let is_outside =
            global.linkage == Linkage::External && global.name == name && !self.own_functions.contains(name);
        let (inline, declared) =
            (self.library_function(name).filter(|_| is_outside)?, global.ty.prototype()?);
        let shapes = |types: &[Type]| Vec::from_iter(types.iter().map(Type::ir));
        let agrees = shapes(declared.parameters.as_ref()?) == shapes(&inline.parameters);
        (agrees && declared.result.ir() == inline.result.ir()).then_some(inline)
    }

    fn library_function(&self, name: &str) -> Option<Inline> {
        let uniform = |kind, ty: Type, count| Inline {
            meaning: Meaning::Operation(kind),
            parameters: vec![ty.clone(); count],
            result: ty,
        };
        let absolute = |rank| uniform(OpKind::Unary(UnaryOp::Abs), self.types().integer(rank, true), 1);
        let pointer = Type::void().pointer();
        let source = pointer_to_constant(Type::void());
        let memory = |kind, second| Inline {
            meaning: Meaning::Memory(kind),
            parameters: vec![pointer.clone(), second, self.types().size_t()],
            result: pointer.clone(),
        };
        let copy = |may_overlap| OpKind::CopyMemory { align: 1, may_overlap, volatile: false };
        let float = if name.ends_with('f') { Float::Single } else { Float::Double };
        let complex =
            |meaning, result| Inline { meaning, parameters: vec![Kind::Complex(float).into()], result };
        Some(match name {
            "abs" => absolute(Rank::Int),
            "labs" => absolute(Rank::Long),
            "llabs" => absolute(Rank::LongLong),
            "memcpy" => memory(copy(false), source),
            "memmove" => memory(copy(true), source),
            "memset" => memory(OpKind::SetMemory { align: 1, volatile: false }, Type::int()),
            "creal" | "crealf" => complex(Meaning::Part(0), Type::float(float)),
            "cimag" | "cimagf" => complex(Meaning::Part(1), Type::float(float)),
            "conj" | "conjf" => complex(Meaning::Conjugate, Kind::Complex(float).into()),
            _ => {
                let (kind, ty, count) = math_operation(name)?;
                uniform(
                    kind,
                    Type::float(if ty == ir::Type::F32 { Float::Single } else { Float::Double }),
                    count,
                )
            }
        })
    }

    fn inline_call(&mut self, inline: Inline, arguments: &[Node<Expression>], at: At) -> Result<Expr> {
        let mut arguments = self.arguments(&inline.parameters, false, arguments, at)?;
        match inline.meaning {
            Meaning::Operation(kind) => {
                let flags = if inline.result.is_float() { self.float_flags(at) } else { Flags::NONE };
                Ok(Expr::new(ExprKind::Operation(kind, flags, arguments), inline.result, at))
            }
            Meaning::Part(part) => Ok(arguments.remove(0).extract(part)),
            Meaning::Conjugate => self.conjugate(arguments.remove(0)),
            Meaning::Memory(mut kind) => {
                match &mut kind {
                    OpKind::CopyMemory { align, .. } => {
                        *align = self.known_align(&arguments[0]).min(self.known_align(&arguments[1]));
                    }
                    OpKind::SetMemory { align, .. } => {
                        *align = self.known_align(&arguments[0]);
                        arguments[1] = self.convert(arguments[1].clone(), &self.types().char());
                    }
                    _ => {}
                }
                self.with(arguments.remove(0), |_, destination| {
                    arguments.insert(0, destination.clone());
                    Ok(Expr::operation(kind, arguments, Type::void(), at).then(destination))
                })
            }
        }
    }

    /// What a pointer's type promised before it was converted. A cast promises nothing.
    fn known_align(&self, pointer: &Expr) -> u32 {
        match &pointer.kind {
            ExprKind::Retyped(inner) if !matches!(inner.kind, ExprKind::Retyped(_)) => {
                inner.ty.pointee().map_or(1, |pointee| self.types().access_align(pointee))
            }
            _ => 1,
        }
    }
}

fn pointer_to_constant(ty: Type) -> Type {
    ty.qualified(Qualifiers { constant: true, ..Qualifiers::default() }).pointer()
}

pub fn require_count(wanted: usize, takes_more: bool, given: usize, at: At) -> Result<()> {
    if given == wanted || (takes_more && given > wanted) {
        return Ok(());
    }
    let (least, plural) = (if takes_more { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
    at.mistake(format!("this function takes {least}{wanted} argument{plural}, not {given}"))
}
