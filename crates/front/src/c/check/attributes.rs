//! GNU attributes. Those that change what a program means are obeyed or refused; the rest are ignored.

use fugato_ir::Inlining;
use lang_c::ast::{Attribute, Expression, Extension};
use lang_c::span::Node;

use super::Checker;
use crate::c::error::{At, Result};
use crate::c::syntax::ALIGNAS;
use crate::c::types::Type;

const MOST_ALIGNMENT: i128 = 1 << 28;
const MOST_LANES: i128 = 1024;
const REFUSED: &str = "address_space alias arm_sve_vector_bits cleanup constructor destructor ifunc interrupt \
    matrix_type ms_abi ms_struct naked overloadable pcs preserve_all preserve_most preserve_none \
    aarch64_vector_pcs scalar_storage_order section symver transparent_union weakref";

#[derive(Clone, Default)]
pub struct Attributes {
    pub aligned: Option<u32>,
    pub packed: bool,
    pub may_alias: bool,
    pub weak: bool,
    pub never_returns: bool,
    pub gnu_inline: bool,
    pub inlining: Option<Inlining>,
    /// The name that `asm("...")` gives.
    pub label: Option<(String, At)>,
    shape: Option<(Shape, At)>,
}

/// A change to the type that the specifiers name.
#[derive(Clone, Copy)]
enum Shape {
    VectorBytes(i128),
    VectorLanes(i128),
    IntegerBits(u32),
}

impl Checker<'_> {
    pub(super) fn add_attributes(&mut self, found: &mut Attributes, list: &[Node<Extension>]) -> Result<()> {
        for extension in list {
            match &extension.node {
                Extension::Attribute(attribute) => self.add_attribute(found, attribute)?,
                Extension::AsmLabel(label) => {
                    found.label = Some((self.text_of(label)?, self.syntax.at(label)))
                }
                Extension::AvailabilityAttribute(_) => {}
            }
        }
        Ok(())
    }

    fn add_attribute(&mut self, found: &mut Attributes, attribute: &Attribute) -> Result<()> {
        let at = self.syntax.at(&attribute.name);
        match (attribute.name.node.trim_matches('_'), &attribute.arguments[..]) {
            ("aligned", []) => found.aligned = found.aligned.max(Some(self.types().layout.max_scalar_align)),
            ("aligned", [bytes]) => found.aligned = found.aligned.max(Some(self.alignment(bytes)?)),
            (ALIGNAS, [operand]) => found.aligned = found.aligned.max(self.alignas(operand)?),
            ("vector_size", [bytes]) => found.shape = Some((Shape::VectorBytes(self.integer(bytes)?), at)),
            ("ext_vector_type" | "neon_vector_type", [lanes]) => {
                found.shape = Some((Shape::VectorLanes(self.integer(lanes)?), at));
            }
            ("mode", [mode]) => found.shape = Some((Shape::IntegerBits(self.mode_bits(mode)?), at)),
            (name @ ("aligned" | "vector_size" | "ext_vector_type" | "neon_vector_type" | "mode"), _) => {
                return at.mistake(format!("the attribute `{name}` takes one argument"));
            }
            ("packed", _) => found.packed = true,
            ("may_alias", _) => found.may_alias = true,
            ("weak", _) => found.weak = true,
            ("noreturn", _) => found.never_returns = true,
            ("gnu_inline", _) => found.gnu_inline = true,
            ("always_inline", _) => found.inlining = Some(Inlining::Always),
            ("noinline" | "noipa", _) => found.inlining = Some(Inlining::Never),
            (name, _) if REFUSED.split_whitespace().any(|refused| refused == name) => {
                return at.unsupported(format!("the attribute `{name}`"));
            }
            _ => {}
        }
        Ok(())
    }

    fn alignment(&mut self, bytes: &Node<Expression>) -> Result<u32> {
        match self.integer(bytes)? {
            number @ 1..=MOST_ALIGNMENT if number.count_ones() == 1 => Ok(number as u32),
            _ => self
                .syntax
                .at(bytes)
                .mistake(format!("an alignment is a power of two up to {MOST_ALIGNMENT}")),
        }
    }

    fn alignas(&mut self, operand: &Node<Expression>) -> Result<Option<u32>> {
        match &operand.node {
            Expression::SizeOfTy(query) => {
                let ty = self.type_name(&query.node.0)?;
                Ok(Some(self.types().align(&ty)))
            }
            Expression::SizeOfVal(query) if self.integer(&query.node.0)? == 0 => Ok(None),
            Expression::SizeOfVal(query) => self.alignment(&query.node.0).map(Some),
            _ => self.syntax.at(operand).mistake("expected a type or an alignment"),
        }
    }

    fn mode_bits(&self, mode: &Node<Expression>) -> Result<u32> {
        Ok(match self.syntax.spelling(mode).trim_matches('_') {
            "QI" | "byte" => 8,
            "HI" => 16,
            "SI" => 32,
            "DI" => 64,
            "TI" => 128,
            "word" | "pointer" => self.types().layout.pointer_bits,
            other => return self.syntax.at(mode).unsupported(format!("the mode `{other}`")),
        })
    }

    /// The type that the specifiers name, as `vector_size` and `mode` change it.
    pub(super) fn shaped(&self, base: &Type, attributes: &Attributes) -> Result<Type> {
        let Some((shape, at)) = attributes.shape else { return Ok(base.clone()) };
        if !base.is_real() || base.is_bool() {
            return at.mistake(format!("this attribute does not apply to {}", self.types().name(base)));
        }
        let size = i128::from(self.size(base, at)?);
        let lanes = match shape {
            Shape::IntegerBits(bits) if base.is_integer() => {
                return Ok(self.types().integer_of(bits, base.is_signed()).qualified(base.qualifiers));
            }
            Shape::IntegerBits(_) => return at.mistake("this mode is for integers"),
            Shape::VectorBytes(bytes) if bytes % size != 0 => {
                return at.mistake(format!("a vector of {bytes} bytes holds no whole number of elements"));
            }
            Shape::VectorBytes(bytes) => bytes / size,
            Shape::VectorLanes(lanes) => lanes,
        };
        if !(1..=MOST_LANES).contains(&lanes) {
            return at.mistake(format!("a vector has from 1 to {MOST_LANES} elements"));
        }
        Ok(base.clone().vector(lanes as u32).qualified(base.qualifiers))
    }
}
