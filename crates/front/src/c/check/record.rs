//! Structs, unions and enumerations.

use lang_c::ast::{EnumType, StructDeclaration, StructDeclarator, StructField, StructKind, StructType};
use lang_c::span::Node;
use rustc_hash::FxHashSet;

use super::attributes::Attributes;
use super::declarator::MOST_TYPE_DEPTH;
use super::specifiers::Specifiers;
use super::{Checker, Entity, Name};
use crate::c::error::{At, Result};
use crate::c::tree::Expr;
use crate::c::types::{Field, Kind, Length, Member, Packing, Qualifiers, Rank, Type};

impl Checker<'_> {
    pub(super) fn record(
        &mut self,
        record: &Node<StructType>,
        attributes: &Attributes,
        stands_alone: bool,
    ) -> Result<Type> {
        let (at, is_union) = (self.syntax.at(record), record.node.kind.node == StructKind::Union);
        let tag = record.node.identifier.as_ref().map(|tag| self.name(tag));
        let declares = stands_alone || record.node.declarations.is_some();
        let id = match tag.as_ref().and_then(|tag| self.tagged(tag, declares)).map(|ty| ty.kind) {
            Some(Kind::Record(id)) if self.types().record(id).is_union == is_union => id,
            Some(_) => return at.mistake("this tag was declared with another keyword"),
            None => self.unit.types.add_record(tag.as_ref().map(|tag| tag.text.clone()), is_union),
        };
        let ty = Type::from(Kind::Record(id));
        let Some(declarations) = &record.node.declarations else {
            if let Some(tag) = tag.filter(|tag| self.tagged(tag, declares).is_none()) {
                self.scope().tags.insert(tag.text, ty.clone());
            }
            return Ok(ty);
        };
        let may_alias = Qualifiers { may_alias: attributes.may_alias, ..Qualifiers::default() };
        let ty = ty.qualified(may_alias);
        self.scope().tags.extend(tag.map(|tag| (tag.text, ty.clone())));
        let members = self.members(declarations, is_union)?;
        if self.types().body(&ty).is_some() {
            return at.mistake(format!("{} is already defined", self.types().name(&ty)));
        }
        let most = self.syntax.pragmas.packing(at).map(|bytes| bytes as u32);
        let packing = Packing { packed: attributes.packed, aligned: attributes.aligned, most };
        match self.types().lay_out(members, is_union, packing) {
            Some(body) if body.depth <= MOST_TYPE_DEPTH => self.unit.types.complete(id, body),
            Some(_) => {
                return at.mistake(format!("the nesting of types passes the limit of {MOST_TYPE_DEPTH}"));
            }
            None => return at.mistake("this type is too large"),
        }
        Ok(ty)
    }

    fn tagged(&self, tag: &Name, in_this_scope: bool) -> Option<Type> {
        let scopes = self.scopes.iter().rev().take(if in_this_scope { 1 } else { usize::MAX });
        scopes.filter_map(|scope| scope.tags.get(&tag.text)).next().cloned()
    }

    fn members(&mut self, declarations: &[Node<StructDeclaration>], is_union: bool) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for declaration in declarations {
            match &declaration.node {
                StructDeclaration::StaticAssert(assertion) => self.static_assertion(assertion)?,
                StructDeclaration::Field(field) => self.add_members(field, &mut members)?,
            }
        }
        let mut names = FxHashSet::default();
        for (index, (member, at)) in members.iter().enumerate() {
            let is_last = index + 1 == members.len() && !is_union;
            if !(is_last && matches!(member.ty.kind, Kind::Array(_, Length::Unknown))) {
                self.size(&member.ty, *at)?;
            }
            let mut own = Vec::new();
            self.collect_names(member.name.as_deref(), &member.ty, &mut own);
            if let Some(name) = own.into_iter().find(|&name| !names.insert(name)) {
                return at.mistake(format!("two members are named `{name}`"));
            }
        }
        Ok(members.into_iter().map(|(member, _)| member).collect())
    }

    /// A member's name, or the names in an anonymous one.
    fn collect_names<'s>(&'s self, name: Option<&'s str>, ty: &Type, names: &mut Vec<&'s str>) {
        names.extend(name);
        for field in self.types().body(ty).filter(|_| name.is_none()).iter().flat_map(|body| &body.fields) {
            self.collect_names(field.name.as_deref(), &field.ty, names);
        }
    }

    fn add_members(&mut self, field: &Node<StructField>, members: &mut Vec<(Member, At)>) -> Result<()> {
        let at = self.syntax.at(field);
        let specifiers = self.type_specifiers(&field.node.specifiers, at)?;
        let is_anonymous =
            matches!(specifiers.ty.kind, Kind::Record(id) if self.types().record(id).tag.is_none());
        if field.node.declarators.is_empty() && is_anonymous {
            let Attributes { packed, aligned, .. } = specifiers.attributes;
            members
                .push((Member { name: None, ty: specifiers.ty.clone(), width: None, packed, aligned }, at));
        }
        for declarator in &field.node.declarators {
            members.push((self.member_declarator(&specifiers, declarator)?, self.syntax.at(declarator)));
        }
        Ok(())
    }

    fn member_declarator(
        &mut self,
        specifiers: &Specifiers,
        member: &Node<StructDeclarator>,
    ) -> Result<Member> {
        let at = self.syntax.at(member);
        let declared = self.declarator(specifiers, member.node.declarator.as_ref())?;
        if declared.ty.is_variably_modified() {
            return at.mistake("a member cannot have a variable length");
        }
        let width = member.node.bit_width.as_ref().map(|width| self.integer(width)).transpose()?;
        if let Some(width) = width {
            let Some(integer) = declared.ty.integer() else {
                return at.mistake("a bit-field has an integer type");
            };
            let least = declared.name.is_some().into();
            if !(least..=integer.bits.into()).contains(&width) {
                return at.mistake(format!("this bit-field has from {least} to {} bits", integer.bits));
            } else if width > 120 {
                return at.unsupported("a bit-field of more than 120 bits");
            }
        }
        let Attributes { packed, aligned, .. } = declared.attributes;
        let (name, width) = (declared.name.map(|name| name.text), width.map(|width| width as u32));
        Ok(Member { name, ty: declared.ty, width, packed, aligned })
    }

    /// The indices of the fields that lead to a member: several if it is in an anonymous one.
    pub(super) fn path_to_member(&self, ty: &Type, name: &Name) -> Result<Vec<usize>> {
        let type_name = || self.types().name(&ty.unqualified());
        match self.search_member(ty, &name.text) {
            Some(path) => Ok(path),
            None if self.types().body(ty).is_some() => {
                name.at.mistake(format!("{} has no member `{}`", type_name(), name.text))
            }
            None if matches!(ty.kind, Kind::Record(_)) => {
                name.at.mistake(format!("the members of {} are not known here", type_name()))
            }
            None if ty.is_vector() => name.at.unsupported("naming the elements of a vector"),
            None => name.at.mistake(format!("{} is not a struct or a union", type_name())),
        }
    }

    fn search_member(&self, ty: &Type, name: &str) -> Option<Vec<usize>> {
        self.types().body(ty)?.fields.iter().enumerate().find_map(|(index, field)| match &field.name {
            Some(own) => (own == name).then(|| vec![index]),
            None => Some([vec![index], self.search_member(&field.ty, name)?].concat()),
        })
    }

    /// A field of a complete record, with the qualifiers that it has as a part of that.
    pub(super) fn field(&self, whole: &Type, index: usize) -> Option<Field> {
        let field = self.types().body(whole)?.fields.get(index)?;
        let align = 1 << (field.offset | u64::from(self.types().access_align(whole))).trailing_zeros();
        let is_bits = field.bits.is_some();
        let inherited = Qualifiers {
            restrict: false,
            may_alias: whole.qualifiers.may_alias || is_bits || self.types().is_union(whole),
            packed_to: (is_bits || align < self.types().align(&field.ty)).then_some(align),
            ..whole.qualifiers
        };
        Some(Field { ty: field.ty.clone().qualified(inherited), name: None, ..*field })
    }

    pub(super) fn enumeration(
        &mut self,
        enumeration: &Node<EnumType>,
        attributes: &Attributes,
    ) -> Result<Type> {
        let (at, enumerators) = (self.syntax.at(enumeration), &enumeration.node.enumerators);
        let tag = enumeration.node.identifier.as_ref().map(|tag| self.name(tag));
        match tag.as_ref().and_then(|tag| self.tagged(tag, !enumerators.is_empty())) {
            Some(ty) if !ty.is_integer() => return at.mistake("this tag was declared with another keyword"),
            Some(ty) if enumerators.is_empty() => return Ok(ty),
            Some(_) => return at.mistake("this enumeration is already defined"),
            None if enumerators.is_empty() => return at.mistake("this enumeration is not defined yet"),
            None => {}
        }
        let mut values: Vec<(Name, i128)> = Vec::new();
        for enumerator in enumerators {
            let name = self.name(&enumerator.node.identifier);
            let next = values.last().map_or(0, |(_, value)| value.saturating_add(1));
            let value = enumerator.node.expression.as_ref().map_or(Ok(next), |value| self.integer(value))?;
            let ty = if i32::try_from(value).is_ok() { Type::int() } else { self.holding(&[value], 32) };
            self.bind(&name, Entity::Value(Expr::constant(value as u128, ty, name.at)))?;
            values.push((name, value));
        }
        let least_bits = if attributes.packed || self.types().layout.short_enums { 8 } else { 32 };
        let ty = self.holding(&Vec::from_iter(values.iter().map(|(_, value)| *value)), least_bits);
        if ty.integer().is_some_and(|integer| integer.rank == Rank::Int128) {
            return at.mistake("the values of this enumeration do not fit in 64 bits");
        }
        for (name, value) in values.into_iter().filter(|(_, value)| i32::try_from(*value).is_err()) {
            let constant = Expr::constant(value as u128, ty.clone(), name.at);
            self.scope().names.insert(name.text, Entity::Value(constant));
        }
        self.scope().tags.extend(tag.map(|tag| (tag.text, ty.clone())));
        Ok(ty)
    }

    /// The least integer type that holds all the values, unsigned unless one is negative.
    fn holding(&self, values: &[i128], least_bits: u32) -> Type {
        let signed = values.iter().any(|&value| value < 0);
        let bits = |&value: &i128| 128 - value.max(!value).leading_zeros() + u32::from(signed);
        self.types().integer_of(values.iter().map(bits).fold(least_bits, u32::max), signed)
    }
}
