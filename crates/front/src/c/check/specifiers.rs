//! The words before the declarators: the type, its qualifiers and the storage class.

use lang_c::ast::{
    DeclarationSpecifier, Expression, Extension, FunctionSpecifier, SpecifierQualifier,
    StorageClassSpecifier, TS18661FloatFormat, TS18661FloatType, TypeName, TypeOf, TypeQualifier,
    TypeSpecifier,
};
use lang_c::span::Node;

use super::attributes::Attributes;
use super::{Checker, Entity};
use crate::c::error::{At, Result};
use crate::c::types::{Float, Kind, Length, Qualifiers, Rank, Type};

pub struct Specifiers {
    pub ty: Type,
    /// The type is that of the initializer.
    pub is_deduced: bool,
    pub storage: Option<StorageClassSpecifier>,
    pub is_inline: bool,
    pub attributes: Attributes,
}

/// What the two kinds of specifier list have in common.
#[derive(Clone, Copy)]
enum Word<'n> {
    Type(&'n Node<TypeSpecifier>),
    Qualifier(&'n Node<TypeQualifier>),
    Attributes(&'n [Node<Extension>]),
}

impl Checker<'_> {
    pub(super) fn declare_builtin_types(&mut self) {
        let types = self.types();
        // Only its size matters, since no variadic function can be defined.
        let va_list = Type::void().pointer().array(Length::Known(4));
        let builtins = [
            ("__fp16", Type::float(Float::StoredHalf)),
            ("__int128_t", types.integer(Rank::Int128, true)),
            ("__uint128_t", types.integer(Rank::Int128, false)),
            ("__builtin_va_list", va_list),
            ("__auto_type", Type::void()),
        ];
        self.scope().names.extend(builtins.map(|(name, ty)| (name.to_owned(), Entity::Typedef(ty))));
    }

    /// `stands_alone` if no declarator follows.
    pub(super) fn declaration_specifiers(
        &mut self,
        list: &[Node<DeclarationSpecifier>],
        stands_alone: bool,
    ) -> Result<Specifiers> {
        let words = list.iter().filter_map(|specifier| match &specifier.node {
            DeclarationSpecifier::TypeSpecifier(word) => Some(Word::Type(word)),
            DeclarationSpecifier::TypeQualifier(word) => Some(Word::Qualifier(word)),
            DeclarationSpecifier::Extension(list) => Some(Word::Attributes(list)),
            _ => None,
        });
        let at = list.first().map(|first| self.syntax.at(first)).unwrap_or_default();
        let mut found = self.specifiers(&Vec::from_iter(words), stands_alone, at)?;
        for specifier in list {
            let at = self.syntax.at(specifier);
            match &specifier.node {
                DeclarationSpecifier::StorageClass(class) => match class.node {
                    StorageClassSpecifier::ThreadLocal => return at.unsupported("thread-local storage"),
                    _ if found.storage.is_some() => return at.mistake("a declaration has one storage class"),
                    _ => found.storage = Some(class.node.clone()),
                },
                DeclarationSpecifier::Function(word) => match word.node {
                    FunctionSpecifier::Inline => found.is_inline = true,
                    FunctionSpecifier::Noreturn => found.attributes.never_returns = true,
                },
                _ => {}
            }
        }
        Ok(found)
    }

    pub(super) fn type_specifiers(
        &mut self,
        list: &[Node<SpecifierQualifier>],
        at: At,
    ) -> Result<Specifiers> {
        let words = list.iter().map(|specifier| match &specifier.node {
            SpecifierQualifier::TypeSpecifier(word) => Word::Type(word),
            SpecifierQualifier::TypeQualifier(word) => Word::Qualifier(word),
            SpecifierQualifier::Extension(list) => Word::Attributes(list),
        });
        self.specifiers(&Vec::from_iter(words), false, at)
    }

    pub(super) fn type_name(&mut self, name: &Node<TypeName>) -> Result<Type> {
        let specifiers = self.type_specifiers(&name.node.specifiers, self.syntax.at(name))?;
        Ok(self.declarator(&specifiers, name.node.declarator.as_ref())?.ty)
    }

    fn specifiers(&mut self, words: &[Word], stands_alone: bool, at: At) -> Result<Specifiers> {
        let (mut qualifiers, mut attributes) = (Qualifiers::default(), Attributes::default());
        let (mut keywords, mut named, mut is_deduced) = (Vec::new(), None, false);
        let mut words = words.iter().copied().peekable();
        while let Some(word) = words.next() {
            match word {
                Word::Qualifier(qualifier) => self.add_qualifier(&mut qualifiers, qualifier)?,
                Word::Attributes(list) => self.add_attributes(&mut attributes, list)?,
                Word::Type(word) if is_keyword(&word.node) => keywords.push(&word.node),
                Word::Type(word) => {
                    // The attributes that follow a closing brace belong to the type that it closes.
                    let mut own = Attributes::default();
                    let has_body = self.syntax.tokens.get(self.syntax.end_of(word)).text == "}";
                    while let Some(Word::Attributes(list)) = words.peek().filter(|_| has_body).copied() {
                        self.add_attributes(&mut own, list)?;
                        words.next();
                    }
                    is_deduced = self.syntax.spelling(word) == "__auto_type";
                    named = Some(self.named_type(word, &own, stands_alone)?);
                }
            }
        }
        let ty = match named {
            Some(ty) if keywords.is_empty() => Some(ty),
            None => self.keyword_type(&keywords, at)?,
            Some(_) => None,
        };
        let Some(ty) = ty else { return at.mistake("these words do not make a type") };
        if qualifiers.restrict && !ty.innermost().is_pointer() {
            return at.mistake("only a pointer can be `restrict`");
        }
        Ok(Specifiers {
            ty: ty.qualified(qualifiers),
            is_deduced,
            storage: None,
            is_inline: false,
            attributes,
        })
    }

    pub(super) fn add_qualifier(&self, found: &mut Qualifiers, word: &Node<TypeQualifier>) -> Result<()> {
        match word.node {
            TypeQualifier::Const => found.constant = true,
            TypeQualifier::Volatile => found.volatile = true,
            TypeQualifier::Restrict => found.restrict = true,
            TypeQualifier::Atomic => return self.syntax.at(word).unsupported("`_Atomic`"),
            TypeQualifier::Nonnull | TypeQualifier::NullUnspecified | TypeQualifier::Nullable => {}
        }
        Ok(())
    }

    fn named_type(
        &mut self,
        word: &Node<TypeSpecifier>,
        own: &Attributes,
        stands_alone: bool,
    ) -> Result<Type> {
        match &word.node {
            TypeSpecifier::Struct(record) => self.record(record, own, stands_alone),
            TypeSpecifier::Enum(enumeration) => self.enumeration(enumeration, own),
            TypeSpecifier::TypedefName(identifier) => {
                let name = self.name(identifier);
                match self.look_up(&name.text) {
                    Some(Entity::Typedef(ty)) => Ok(ty.clone()),
                    _ => name.at.mistake(format!("`{}` is not a type here", name.text)),
                }
            }
            TypeSpecifier::TypeOf(query) => self.type_of(query),
            _ => self.syntax.at(word).unsupported("`_Atomic`"),
        }
    }

    /// Its operand is respelled as a `sizeof`.
    fn type_of(&mut self, query: &Node<TypeOf>) -> Result<Type> {
        match &query.node {
            TypeOf::Expression(Node { node: Expression::SizeOfTy(name), .. }) => self.type_name(&name.node.0),
            TypeOf::Expression(Node { node: Expression::SizeOfVal(operand), .. }) => {
                let operand = self.expression(&operand.node.0)?;
                let ty = operand.ty.clone();
                self.evaluate_for_lengths(operand);
                Ok(ty)
            }
            _ => self.syntax.at(query).mistake("expected a type or an expression"),
        }
    }

    fn keyword_type(&self, words: &[&TypeSpecifier], at: At) -> Result<Option<Type>> {
        use TypeSpecifier::*;
        let count = |wanted: TypeSpecifier| words.iter().filter(|word| ***word == wanted).count();
        let (signs, is_signed) = (count(Signed) + count(Unsigned), count(Unsigned) == 0);
        let mut rest = Vec::from_iter(words.iter().copied());
        rest.retain(|word| !matches!(word, Signed | Unsigned | Long | Complex));
        let float = match (&rest[..], count(Long)) {
            ([Float], 0) => Some(self::Float::Single),
            ([Double], 0) => Some(self::Float::Double),
            ([], 0) if count(Complex) == 1 => Some(self::Float::Double),
            ([Double], 1) => Some(self.types().long_double()),
            ([TS18661Float(float)], 0) => Some(interchange_float(float, at)?),
            _ => None,
        };
        match (float, count(Complex)) {
            (Some(_), _) if signs > 0 => return Ok(None),
            (Some(float), 0) => return Ok(Some(Type::float(float))),
            (Some(float), _) => return Ok(Some(Kind::Complex(float).into())),
            (None, 1..) => return at.unsupported("a complex integer"),
            (None, 0) => {}
        }
        let rank = match (&rest[..], count(Long), signs) {
            (_, _, 2..) | ([], 0, 0) => return Ok(None),
            ([Void], 0, 0) => return Ok(Some(Type::void())),
            ([Bool], 0, 0) => return Ok(Some(Type::boolean())),
            ([Char], 0, 0) => return Ok(Some(self.types().char())),
            ([Char], 0, _) => Rank::Char,
            ([Short] | [Short, Int] | [Int, Short], 0, _) => Rank::Short,
            ([] | [Int], 0, _) => Rank::Int,
            ([] | [Int], 1, _) => Rank::Long,
            ([] | [Int], 2, _) => Rank::LongLong,
            // This is how `__int128` is respelled.
            ([], 3, _) => Rank::Int128,
            _ => return Ok(None),
        };
        Ok(Some(self.types().integer(rank, is_signed)))
    }
}

/// `_Float32`, `_Float64x` and their like.
fn interchange_float(float: &TS18661FloatType, at: At) -> Result<Float> {
    use TS18661FloatFormat::{BinaryExtended, BinaryInterchange};
    Ok(match (&float.format, float.width) {
        (BinaryInterchange, 16) => Float::Half,
        (BinaryInterchange, 32) => Float::Single,
        (BinaryInterchange, 64) | (BinaryExtended, 32) => Float::Double,
        (BinaryInterchange | BinaryExtended, _) => Float::Long(128),
        _ => return at.unsupported("decimal floating point"),
    })
}

fn is_keyword(word: &TypeSpecifier) -> bool {
    use TypeSpecifier::*;
    !matches!(word, Struct(_) | Enum(_) | TypedefName(_) | TypeOf(_) | Atomic(_))
}
