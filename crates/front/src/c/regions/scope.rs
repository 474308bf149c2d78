//! What the names in a region stand for, as far as reordering needs to know.

use std::collections::BTreeMap;
use std::ops::Range;

use lang_c::ast::*;
use lang_c::span::Node;

use super::file::File;
use crate::c::syntax::nodes::name_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Integer { bytes: i64, is_unsigned: bool },
    Float { bytes: i64 },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Pointer { is_restricted: bool },
    Array { is_restricted: bool },
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Type,
    Constant,
    Parameter,
    Local,
    /// It outlives a call.
    Static,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: Kind,
    pub base: Base,
    /// From the name outwards.
    pub layers: Vec<Layer>,
    pub is_volatile: bool,
    /// That of the base type, unless it depends on a macro or has no name.
    pub spelling: Option<String>,
    /// The token of its name, which tells it from all others.
    pub declared: usize,
    /// For a function, whether it depends only on its arguments.
    pub is_pure: bool,
}

#[derive(Default)]
pub struct Scopes(Vec<BTreeMap<String, Symbol>>);

fn add_layers(declarator: &Declarator, symbol: &mut Symbol) {
    if let DeclaratorKind::Declarator(inner) = &declarator.kind.node {
        add_layers(&inner.node, symbol);
    }
    let (pointers, suffixes): (Vec<_>, Vec<_>) =
        declarator.derived.iter().partition(|it| matches!(it.node, DerivedDeclarator::Pointer(_)));
    for derived in suffixes.into_iter().chain(pointers.into_iter().rev()) {
        symbol.layers.push(match &derived.node {
            DerivedDeclarator::Pointer(qualifiers) => {
                let has = |wanted| {
                    qualifiers.iter().any(
                        |it| matches!(&it.node, PointerQualifier::TypeQualifier(own) if own.node == wanted),
                    )
                };
                symbol.is_volatile |= has(TypeQualifier::Volatile);
                Layer::Pointer { is_restricted: has(TypeQualifier::Restrict) }
            }
            DerivedDeclarator::Array(array) => Layer::Array {
                is_restricted: array.node.qualifiers.iter().any(|it| it.node == TypeQualifier::Restrict),
            },
            _ => Layer::Function,
        });
    }
}

impl Scopes {
    pub fn enter(&mut self) {
        self.0.push(BTreeMap::new());
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    pub fn find(&self, name: &str) -> Option<&Symbol> {
        self.0.iter().rev().find_map(|scope| scope.get(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub fn define(&mut self, name: &str, symbol: Symbol) {
        self.0.last_mut().expect("there is the file's scope").insert(name.to_owned(), symbol);
    }

    /// Gives the symbol of each declarator.
    pub fn declare(&mut self, file: &File, declaration: &Declaration) -> Vec<Symbol> {
        let specified = self.specified(file, &declaration.specifiers);
        let declarators = declaration.declarators.iter();
        declarators.filter_map(|it| self.declare_one(file, &specified, &it.node.declarator.node)).collect()
    }

    pub fn declare_one(
        &mut self,
        file: &File,
        specified: &Symbol,
        declarator: &Declarator,
    ) -> Option<Symbol> {
        let name = name_of(declarator)?;
        let mut symbol =
            Symbol { declared: file.tokens_of(name).start, layers: Vec::new(), ..specified.clone() };
        add_layers(declarator, &mut symbol);
        symbol.layers.extend(&specified.layers);
        if !declarator.extensions.is_empty() && symbol.kind == Kind::Type {
            // Such as a vector.
            symbol.base = Base::Other;
        }
        self.define(&name.node.name, symbol.clone());
        Some(symbol)
    }

    /// What the specifiers say of every declarator. Enumerators are declared on the way.
    pub fn specified(&mut self, file: &File, specifiers: &[Node<DeclarationSpecifier>]) -> Symbol {
        let types = specifiers.iter().filter_map(|it| {
            if let DeclarationSpecifier::TypeSpecifier(own) = &it.node { Some(own) } else { None }
        });
        let mut symbol = self.of_types(file, &Vec::from_iter(types));
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::StorageClass(class) => match class.node {
                    StorageClassSpecifier::Typedef => symbol.kind = Kind::Type,
                    StorageClassSpecifier::Auto | StorageClassSpecifier::Register => {}
                    // Other threads would see other objects.
                    StorageClassSpecifier::ThreadLocal => symbol.is_volatile = true,
                    _ => symbol.kind = Kind::Static,
                },
                DeclarationSpecifier::TypeQualifier(qualifier) => {
                    symbol.is_volatile |=
                        matches!(qualifier.node, TypeQualifier::Volatile | TypeQualifier::Atomic);
                }
                _ => {}
            }
        }
        symbol
    }

    pub fn of_type_name(&mut self, file: &File, name: &TypeName) -> Symbol {
        let types = name.specifiers.iter().filter_map(|it| {
            if let SpecifierQualifier::TypeSpecifier(own) = &it.node { Some(own) } else { None }
        });
        let mut symbol = self.of_types(file, &Vec::from_iter(types));
        name.declarator.iter().for_each(|declarator| add_layers(&declarator.node, &mut symbol));
        symbol
    }

    fn of_types(&mut self, file: &File, types: &[&Node<TypeSpecifier>]) -> Symbol {
        let tokens = Vec::from_iter(types.iter().map(|own| file.tokens_of(own)));
        let has = |word: &str| tokens.iter().any(|own| file.text(own.start) == word);
        let bytes = [("char", 1), ("_Bool", 1), ("short", 2), ("__int128", 16), ("long", 8)]
            .into_iter()
            .find(|it| has(it.0));
        let is_named = |own: &Range<usize>| {
            own.len() == 1 && file.origin(own.start).is_none_or(|origin| !origin.is_macro)
        };
        let mut symbol = Symbol {
            kind: if self.0.len() > 1 { Kind::Local } else { Kind::Static },
            base: Base::Integer { bytes: bytes.map_or(4, |it| it.1), is_unsigned: has("unsigned") },
            layers: Vec::new(),
            is_volatile: false,
            spelling: tokens
                .iter()
                .all(is_named)
                .then(|| Vec::from_iter(tokens.iter().map(|own| file.text(own.start))).join(" ")),
            declared: 0,
            is_pure: false,
        };
        for own in types {
            match &own.node {
                TypeSpecifier::Float => symbol.base = Base::Float { bytes: 4 },
                TypeSpecifier::Double => symbol.base = Base::Float { bytes: 8 },
                TypeSpecifier::TypedefName(name) => match self.find(&name.node.name) {
                    Some(named) => {
                        symbol.spelling = symbol.spelling.filter(|_| named.layers.is_empty());
                        (symbol.base, symbol.layers, symbol.is_volatile) =
                            (named.base, named.layers.clone(), named.is_volatile);
                    }
                    None => symbol.base = Base::Other,
                },
                TypeSpecifier::Enum(listed) => {
                    let constant = Symbol { kind: Kind::Constant, ..symbol.clone() };
                    for name in listed.node.enumerators.iter().map(|it| &it.node.identifier) {
                        self.define(
                            &name.node.name,
                            Symbol { declared: file.tokens_of(name).start, ..constant.clone() },
                        );
                    }
                    symbol.base = Base::Other;
                }
                TypeSpecifier::Atomic(_) | TypeSpecifier::TypeOf(_) => {
                    (symbol.base, symbol.is_volatile) = (Base::Other, true)
                }
                TypeSpecifier::Void | TypeSpecifier::Struct(_) | TypeSpecifier::TS18661Float(_) => {
                    symbol.base = Base::Other
                }
                _ => {}
            }
        }
        symbol
    }
}
