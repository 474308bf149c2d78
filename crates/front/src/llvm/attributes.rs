//! The keywords that qualify symbols, parameters and instructions.
//!
//! A keyword is either understood, or known to be safe to ignore, or refused.

use fugato_base::Span;
use fugato_ir::{Flags, Inlining, Linkage};

use super::Unit;
use super::types::TypeId;
use crate::textual::{Cursor, Kind, Result, error, unsupported};

/// Promises to the optimizer, and requests to the linker that do not change what the code computes.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "alignstack", "allocalign", "allocptr", "captures", "ccc", "cold", "coldcc", "comdat", "dead_on_return",
    "dead_on_unwind", "default", "dereferenceable", "dereferenceable_or_null", "dso_local",
    "dso_preemptable", "elementtype", "externally_initialized", "fastcc", "hidden", "immarg", "inbounds",
    "initializes", "inrange", "local_unnamed_addr", "nneg", "nocapture", "nofpclass", "nofree", "nonnull",
    "noreturn", "noundef", "nounwind", "nusw", "protected", "range", "readnone", "readonly", "returned",
    "samesign", "unnamed_addr", "writable", "writeonly",
];

#[rustfmt::skip]
const REFUSED: &[&str] = &[
    "aarch64_sve_vector_pcs", "aarch64_vector_pcs", "addrspace", "appending", "atomic", "byref", "cc",
    "inalloca", "inreg", "nest", "preallocated", "swiftasync", "swifterror", "swiftself", "thread_local",
];

#[derive(Clone, Copy, Default)]
pub(super) struct Qualifiers {
    pub linkage: Linkage,
    /// A variable that another module defines.
    pub is_declaration: bool,
    pub flags: Flags,
    /// An `or` of operands that share no bit.
    pub is_disjoint: bool,
    pub is_volatile: bool,
    pub align: Option<u32>,
    pub restrict: bool,
    /// True for `signext`, and false for `zeroext`.
    pub extends_sign: Option<bool>,
    /// The type in `byval(...)`.
    pub by_value: Option<TypeId>,
    /// The type in `sret(...)`.
    pub result: Option<TypeId>,
}

impl Qualifiers {
    pub fn is_in_memory(&self) -> bool {
        self.by_value.or(self.result).is_some()
    }
}

/// A type in a signature or a call, with its attributes.
#[derive(Clone, Copy)]
pub(super) struct Passed {
    pub ty: TypeId,
    pub qualifiers: Qualifiers,
    pub span: Span,
}

pub(super) fn alignment(cursor: &mut Cursor) -> Result<u32> {
    let span = cursor.span();
    match cursor.unsigned()? {
        align if align.is_power_of_two() => Ok(align.min(1 << 30) as u32),
        _ => error(span, "an alignment is a power of two"),
    }
}

impl<'t> Unit<'_, 't> {
    pub(super) fn qualifiers(&mut self, cursor: &mut Cursor<'t>) -> Result<Qualifiers> {
        let mut found = Qualifiers::default();
        while cursor.at_kind(Kind::Word) {
            let before = *cursor;
            match cursor.advance().text {
                "private" | "internal" => found.linkage = Linkage::Internal,
                "available_externally" => found.linkage = Linkage::InlineOnly,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" => found.linkage = Linkage::Weak,
                "external" => found.is_declaration = true,
                "extern_weak" => (found.linkage, found.is_declaration) = (Linkage::Weak, true),
                "disjoint" => found.is_disjoint = true,
                "volatile" => found.is_volatile = true,
                "align" => found.align = Some(alignment(cursor)?),
                "noalias" => found.restrict = true,
                word @ ("signext" | "zeroext") => found.extends_sign = Some(word == "signext"),
                "byval" => found.by_value = Some(self.type_in_parentheses(cursor)?),
                "sret" => found.result = Some(self.type_in_parentheses(cursor)?),
                word if let Some(flag) = Flags::named(word) => found.flags = found.flags | flag,
                word if IGNORED.contains(&word) => {
                    if cursor.at("(") && !["inbounds", "nusw"].contains(&word) {
                        cursor.skip_group()?;
                    }
                }
                word if REFUSED.contains(&word) || word.ends_with("cc") => {
                    return unsupported(before.span(), format!("`{word}`"));
                }
                _ => {
                    *cursor = before;
                    break;
                }
            }
        }
        Ok(found)
    }

    fn type_in_parentheses(&mut self, cursor: &mut Cursor<'t>) -> Result<TypeId> {
        cursor.expect("(")?;
        let ty = self.types.parse(cursor)?;
        cursor.expect(")")?;
        Ok(ty)
    }

    /// A parameter or an argument, up to its name or value.
    pub(super) fn passed(&mut self, cursor: &mut Cursor<'t>) -> Result<Passed> {
        let first = cursor.span();
        let ty = self.types.parse(cursor)?;
        let span = cursor.since(first);
        let qualifiers = self.qualifiers(cursor)?;
        while cursor.eat_kind(Kind::Quoted).is_some() || cursor.eat("=") {}
        Ok(Passed { ty, qualifiers, span })
    }

    /// Keywords and then a type, as a function's result or an instruction has them.
    pub(super) fn qualified_type(&mut self, cursor: &mut Cursor<'t>) -> Result<Passed> {
        let qualifiers = self.qualifiers(cursor)?;
        let first = cursor.span();
        Ok(Passed { ty: self.types.parse(cursor)?, qualifiers, span: cursor.since(first) })
    }

    /// Reads from a function's parameters to its body, or to the end of its declaration.
    pub(super) fn function_attributes(&self, cursor: &mut Cursor<'t>, has_body: bool) -> Result<Inlining> {
        let mut words = Vec::new();
        while !cursor.at("{") && !cursor.at_kind(Kind::End) && (has_body || !cursor.token.starts_line) {
            words.push(cursor.token);
            if let (Kind::Named('#'), Some(&(mut group))) =
                (cursor.token.kind, self.index.attribute_groups.get(cursor.token.text))
            {
                group.expect("{")?;
                while !group.at("}") {
                    words.push(group.token);
                    group.skip_group()?;
                }
            }
            cursor.skip_group()?;
        }
        let mut inlining = Inlining::Auto;
        for word in words.into_iter().filter(|word| word.kind == Kind::Word) {
            match word.text {
                "inlinehint" => inlining = Inlining::Hint,
                "alwaysinline" => inlining = Inlining::Always,
                "noinline" => inlining = Inlining::Never,
                "returns_twice" => return unsupported(word.span, "a function that returns twice"),
                "naked" | "prefix" | "prologue" | "section" | "gc" | "strictfp" if has_body => {
                    return unsupported(word.span, format!("`{}`", word.text));
                }
                _ => {}
            }
        }
        Ok(inlining)
    }
}
