//! Operations as the generic form writes them, with the names that it gives their attributes.

use std::rc::Rc;

use fugato_base::Span;
use fugato_ir::sign_extend;

use super::affine::{Map, Set};
use super::literal::dense_elements;
use super::types::{Element, Type};
use crate::textual::{Cursor, Result, Token, error};

/// In a list of sizes or indices, stands for the next operand.
pub(super) const DYNAMIC: i64 = i64::MIN;

/// The most numbers that an attribute which describes an operation may list.
const MAX_LISTED: u64 = 1 << 20;

#[derive(Clone)]
pub(super) enum Attribute<'t> {
    Unit,
    /// The bits of an integer or a float. An `index` has 64.
    Number(u128, Element),
    /// A string, or the name of a symbol.
    Text(Token<'t>),
    /// The members of an enumeration, as in `#arith.overflow<nsw, nuw>`.
    Words(Rc<[&'t str]>),
    Type(Type),
    List(Rc<[Attribute<'t>]>),
    Dictionary(Rc<Dictionary<'t>>),
    Map(Rc<Map>),
    Set(Rc<Set>),
    /// `strided<[...], offset: ...>`: the strides and then the offset.
    Strided(Rc<[Option<i64>]>),
    /// The place after `dense<`, and the type if one is written.
    Dense(Cursor<'t>, Option<Type>),
    /// One that means nothing here.
    Other,
}

#[derive(Clone, Default)]
pub(super) struct Dictionary<'t>(pub Vec<(&'t str, Attribute<'t>)>);

/// `%name` or `%name#number`
#[derive(Clone)]
pub(super) struct Use<'t> {
    pub name: Token<'t>,
    pub number: usize,
    /// The type that the text says it has.
    pub ty: Option<Type>,
}

/// A block's argument. The custom forms of loops leave its type out.
pub(super) type Argument<'t> = (Token<'t>, Option<Type>);

#[derive(Default)]
pub(super) struct Block<'t> {
    pub label: Option<Token<'t>>,
    pub arguments: Vec<Argument<'t>>,
    pub operations: Vec<Operation<'t>>,
}

pub(super) type Region<'t> = Vec<Block<'t>>;

#[derive(Default)]
pub(super) struct Operation<'t> {
    pub name: &'t str,
    /// That of the name.
    pub span: Span,
    /// Each name, with how many results it stands for.
    pub results: Vec<(Token<'t>, usize)>,
    /// Empty if the custom form leaves them to be inferred.
    pub result_types: Vec<Type>,
    pub operands: Vec<Use<'t>>,
    /// Types that the custom form gives to some operand or other.
    pub mentioned_types: Vec<(Type, Span)>,
    pub attributes: Dictionary<'t>,
    pub successors: Vec<Token<'t>>,
    pub regions: Vec<Region<'t>>,
}

impl<'t> Attribute<'t> {
    pub fn integer(number: i64) -> Self {
        Self::Number((number as u64).into(), Element::Index)
    }

    pub fn integers(numbers: impl IntoIterator<Item = i64>) -> Self {
        Self::List(numbers.into_iter().map(Self::integer).collect())
    }

    /// An `i1` gives 0 or 1.
    pub fn as_integer(&self) -> Option<i64> {
        let &Self::Number(bits, element) = self else { return None };
        let width = element.literal_bits().max(2);
        Some(sign_extend(bits, width) as i64).filter(|_| !element.is_float())
    }

    pub fn as_integers(&self) -> Option<Vec<i64>> {
        let (cursor, count, element) = match self {
            Self::List(items) => return items.iter().map(Self::as_integer).collect(),
            Self::Dense(cursor, Some(Type::Tensor(shape, element))) if shape.len() == 1 => {
                (cursor, shape[0], *element)
            }
            Self::Dense(cursor, Some(Type::Vector(shape, element))) if shape.len() == 1 => {
                (cursor, shape[0].into(), *element)
            }
            _ => return None,
        };
        let bits = dense_elements(*cursor, element, count, 64).ok().filter(|_| count <= MAX_LISTED)?;
        bits.iter()
            .cycle()
            .take(count as usize)
            .map(|&bits| Self::Number(bits, element).as_integer())
            .collect()
    }

    /// A member of an enumeration, written as one or as a string.
    pub fn as_word(&self) -> Option<&'t str> {
        match self {
            Self::Words(words) => words.first().copied(),
            Self::Text(text) => Some(text.text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }
}

impl<'t> Dictionary<'t> {
    pub fn get(&self, name: &str) -> Option<&Attribute<'t>> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}

impl<'t> Operation<'t> {
    pub fn set(&mut self, name: &'t str, attribute: Attribute<'t>) {
        self.attributes.0.push((name, attribute));
    }

    /// Refuses the operation, with a message that starts with its name.
    pub fn fail<T>(&self, predicate: impl std::fmt::Display) -> Result<T> {
        error(self.span, format!("`{}` {predicate}", self.name))
    }

    /// For an operation that is not supported.
    pub fn refuse<T>(&self) -> Result<T> {
        let advice = match self.name.split('.').next() {
            Some("linalg") => ": lower it first, with `mlir-opt --convert-linalg-to-affine-loops`",
            Some("tensor" | "bufferization") => ": bufferize first, with `mlir-opt --one-shot-bufferize`",
            _ if !self.name.contains('.') => return self.fail("is no operation"),
            _ => "",
        };
        self.fail(format!("is not supported here{advice}"))
    }

    pub fn require(&self, holds: bool, predicate: &str) -> Result<()> {
        if holds { Ok(()) } else { self.fail(predicate) }
    }

    /// The attribute `name`, which must be there and be of a kind that `read` understands.
    pub fn attribute<'o, T>(
        &'o self,
        name: &str,
        read: impl FnOnce(&'o Attribute<'t>) -> Option<T>,
    ) -> Result<T> {
        self.attributes
            .get(name)
            .and_then(read)
            .map_or_else(|| self.fail(format!("has no valid attribute `{name}`")), Ok)
    }

    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        self.attribute(name, Attribute::as_integers)
    }

    pub fn map(&self, name: &str) -> Result<&Map> {
        self.attribute(name, Attribute::as_map)
    }

    pub fn text(&self, name: &str) -> Result<Token<'t>> {
        self.attribute(
            name,
            |attribute| if let Attribute::Text(text) = attribute { Some(*text) } else { None },
        )
    }

    pub fn ty(&self, name: &str) -> Result<&Type> {
        self.attribute(name, |attribute| if let Attribute::Type(ty) = attribute { Some(ty) } else { None })
    }

    /// The attribute `alignment`, or 1.
    pub fn alignment(&self) -> Result<u32> {
        if !self.attributes.has("alignment") {
            return Ok(1);
        }
        self.attribute("alignment", |align| {
            u32::try_from(align.as_integer()?).ok().filter(|align| align.is_power_of_two())
        })
    }

    pub fn result_type(&self) -> Result<&Type> {
        self.result_types.first().map_or_else(|| self.fail("has a result"), Ok)
    }

    pub fn region(&self, number: usize) -> Result<&Region<'t>> {
        self.regions.get(number).map_or_else(|| self.fail("lacks a region"), Ok)
    }
}
