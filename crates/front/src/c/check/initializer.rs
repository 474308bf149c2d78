//! Reads an initializer, with its designators and omitted braces, into a list of stores.

use fugato_ir::OpKind;
use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;
use rustc_hash::FxHashMap;

use super::Checker;
use super::expression::is_omitted;
use crate::c::error::{At, Result};
use crate::c::tree::Expr;
use crate::c::types::{Field, Kind, Length, Type};

const MOST_RANGE_ELEMENTS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Source<'n> {
    Expression(&'n Node<Expression>),
    List(&'n [Node<InitializerListItem>], At),
}

/// Later stores override earlier ones. What none touches is zero.
#[derive(Default)]
pub struct Stores {
    pub list: Vec<Store>,
    /// No store reaches beyond this offset.
    end: u64,
    /// For the union at an offset and a depth, the member that was initialized last.
    union_members: FxHashMap<(u64, usize), u64>,
}

#[derive(Clone)]
pub struct Store {
    /// Its offset is from the start of the whole object.
    pub part: Field,
    /// None makes the part zero again.
    pub value: Option<Expr>,
}

/// An aggregate that is being filled, and the index of its next element or member.
struct Level {
    whole: Field,
    next: u64,
}

/// The elements before a designated one that get the same value: how many, and how far apart.
struct Repeat {
    count: u64,
    stride: u64,
}

impl Checker<'_> {
    pub(super) fn source_of<'n>(&self, initializer: &'n Node<Initializer>) -> Source<'n> {
        match &initializer.node {
            Initializer::Expression(expression) => Source::Expression(expression),
            Initializer::List(items) => {
                let start = self.syntax.at(initializer);
                let has_sign = self.syntax.tokens.get(start).text == "=";
                Source::List(items, At::new(start.index() + usize::from(has_sign)))
            }
        }
    }

    pub(super) fn source_at(&self, source: Source) -> At {
        match source {
            Source::Expression(expression) => self.syntax.at(expression),
            Source::List(_, at) => at,
        }
    }

    /// Also gives an array of unknown length its length.
    pub(super) fn read_initializer(&mut self, ty: &mut Type, source: Source) -> Result<Stores> {
        let (mut stores, at) = (Stores::default(), self.source_at(source));
        if !matches!(ty.kind, Kind::Array(_, Length::Unknown)) || ty.has_variable_size() {
            self.size(ty, at)?;
        }
        let whole = Field { name: None, ty: ty.clone(), offset: 0, bits: None };
        let count = match source {
            Source::List(items, at) => self.braced(&whole, items, at, &mut stores)?,
            Source::Expression(expression) => {
                let value = self.initial_value(expression)?;
                self.store(whole, value, &mut stores)?
            }
        };
        if let Kind::Array(_, length @ Length::Unknown) = &mut ty.kind {
            *length = Length::Known(count);
        }
        self.size(ty, at)?;
        Ok(stores)
    }

    /// A string stays an array, since it may initialize one.
    fn initial_value(&mut self, expression: &Node<Expression>) -> Result<Expr> {
        match expression.node {
            Expression::StringLiteral(_) => self.expression(expression),
            _ => self.value(expression),
        }
    }

    /// Gives the length that an array needs for these items.
    fn braced(
        &mut self,
        whole: &Field,
        items: &[Node<InitializerListItem>],
        at: At,
        stores: &mut Stores,
    ) -> Result<u64> {
        let only = match items {
            [Node { node: InitializerListItem { designation, initializer }, .. }] => {
                match &initializer.node {
                    Initializer::Expression(value) if designation.is_empty() => Some(&value.node),
                    _ => None,
                }
            }
            _ => None,
        };
        self.clear(whole, stores);
        match (only, &whole.ty.kind) {
            (Some(value), _) if is_omitted(value) => return self.braced(whole, &[], at, stores),
            (Some(Expression::StringLiteral(_)), Kind::Array(element, _)) if element.is_integer() => {}
            _ if whole.ty.is_aggregate() => return self.fill(whole, items, stores),
            _ => {}
        }
        let mut values = Vec::new();
        for item in items {
            match (&item.node.initializer.node, &item.node.designation[..]) {
                (Initializer::Expression(value), []) => values.push(self.initial_value(value)?),
                (Initializer::List(inner), []) if items.len() == 1 => {
                    return self.braced(whole, inner, at, stores);
                }
                _ => return self.syntax.at(item).mistake("expected a plain value here"),
            }
        }
        let value = self.gather_lanes(&whole.ty, values, at)?;
        self.store(whole.clone(), value, stores)
    }

    /// What the values in the braces of anything but an aggregate stand for.
    fn gather_lanes(&mut self, ty: &Type, mut values: Vec<Expr>, at: At) -> Result<Expr> {
        if let Some(excess) = values.get(ty.lanes() as usize) {
            return excess.at.mistake(format!("this is one value too many for {}", self.types().name(ty)));
        }
        match &values[..] {
            [] => return Ok(Expr::constant(0, ty.unqualified(), at)),
            [only] if only.ty.is_vector() || !ty.is_vector() => return Ok(values.remove(0)),
            _ => {}
        }
        let lanes = values.into_iter().map(|value| self.assignable(value, &ty.lane()));
        let mut lanes = lanes.collect::<Result<Vec<_>>>()?;
        lanes.resize(ty.lanes() as usize, Expr::constant(0, ty.lane(), at));
        Ok(Expr::operation(OpKind::BuildVector, lanes, ty.unqualified(), at))
    }

    fn fill(
        &mut self,
        whole: &Field,
        items: &[Node<InitializerListItem>],
        stores: &mut Stores,
    ) -> Result<u64> {
        let (mut levels, mut count) = (vec![Level { whole: whole.clone(), next: 0 }], 0);
        for item in items {
            let at = self.syntax.at(item);
            let repeats = self.designate(&mut levels, &item.node.designation, stores)?;
            let mut part = self.next_part(&mut levels, stores, at)?;
            count = count.max(levels[0].next + 1);
            let first_new = stores.list.len();
            match self.source_of(&item.node.initializer) {
                Source::List(inner, at) => drop(self.braced(&part, inner, at, stores)?),
                Source::Expression(expression) => {
                    let value = self.initial_value(expression)?;
                    while !takes_whole(&part.ty, &value) {
                        levels.push(Level { whole: part, next: 0 });
                        part = self.current_part(&levels, stores, at)?;
                    }
                    self.store(part, value, stores)?;
                }
            }
            for repeat in repeats {
                self.repeat_stores(&repeat, first_new, stores, at)?;
            }
            self.advance(&mut levels);
        }
        Ok(count)
    }

    /// Moves to the part that the designators name, if there are any.
    fn designate(
        &mut self,
        levels: &mut Vec<Level>,
        designators: &[Node<Designator>],
        stores: &mut Stores,
    ) -> Result<Vec<Repeat>> {
        let (mut repeats, mut is_first) = (Vec::new(), true);
        for designator in designators {
            let at = self.syntax.at(designator);
            let ty =
                if is_first { levels[0].whole.ty.clone() } else { self.current_part(levels, stores, at)?.ty };
            let path = match &designator.node {
                Designator::Member(name) => self
                    .path_to_member(&ty, &self.name(name))?
                    .into_iter()
                    .map(|index| index as u64)
                    .collect(),
                Designator::Index(index) => vec![self.designated_index(&ty, index)?],
                Designator::Range(range) => {
                    let (first, last) = (
                        self.designated_index(&ty, &range.node.from)?,
                        self.designated_index(&ty, &range.node.to)?,
                    );
                    let (Some(count), Kind::Array(element, _)) = (last.checked_sub(first), &ty.kind) else {
                        return at.mistake("this range is empty");
                    };
                    repeats.push(Repeat { count, stride: self.size(element, at)? });
                    vec![last]
                }
            };
            for next in path {
                if std::mem::take(&mut is_first) {
                    levels.truncate(1);
                    levels[0].next = next;
                } else {
                    levels.push(Level { whole: self.current_part(levels, stores, at)?, next });
                }
            }
        }
        Ok(repeats)
    }

    fn designated_index(&mut self, ty: &Type, index: &Node<Expression>) -> Result<u64> {
        let at = self.syntax.at(index);
        let length = match &ty.kind {
            Kind::Array(_, Length::Known(length)) => *length,
            Kind::Array(element, _) => self.types().largest_size() / self.size(element, at)?.max(1),
            _ => return at.mistake(format!("{} is not an array", self.types().name(ty))),
        };
        let index = u64::try_from(self.integer(index)?).ok().filter(|&index| index < length);
        index.map_or_else(|| at.mistake("the array has no such element"), Ok)
    }

    /// Leaves the aggregates that are full.
    fn next_part(&self, levels: &mut Vec<Level>, stores: &mut Stores, at: At) -> Result<Field> {
        while levels.len() > 1 && levels.last().is_some_and(|level| self.part_of(level).is_none()) {
            levels.pop();
            self.advance(levels);
        }
        self.current_part(levels, stores, at)
    }

    fn current_part(&self, levels: &[Level], stores: &mut Stores, at: At) -> Result<Field> {
        let level = &levels[levels.len() - 1];
        let Some(part) = self.part_of(level) else {
            return at
                .mistake(format!("this is one value too many for {}", self.types().name(&level.whole.ty)));
        };
        if matches!(part.ty.kind, Kind::Array(_, Length::Unknown)) {
            return at.unsupported("initializing a flexible array member");
        }
        if let Some(body) =
            self.types().body(&level.whole.ty).filter(|_| self.types().is_union(&level.whole.ty))
        {
            let earlier = stores.union_members.insert((level.whole.offset, body.depth), level.next);
            if earlier.is_some_and(|earlier| earlier != level.next) {
                self.clear(&level.whole, stores);
            }
        }
        Ok(part)
    }

    fn part_of(&self, Level { whole, next }: &Level) -> Option<Field> {
        let (element, length) = match &whole.ty.kind {
            Kind::Array(element, Length::Known(length)) => (Type::clone(element), *length),
            Kind::Array(element, _) => (Type::clone(element), u64::MAX),
            Kind::Vector(_, lanes) => (whole.ty.lane().qualified(whole.ty.qualifiers), (*lanes).into()),
            _ => {
                let field = self.field(&whole.ty, usize::try_from(*next).ok()?)?;
                return Some(Field { offset: whole.offset + field.offset, ..field });
            }
        };
        let offset = whole.offset + next.checked_mul(self.types().size(&element)?)?;
        (*next < length).then_some(Field { name: None, ty: element, offset, bits: None })
    }

    fn advance(&self, levels: &mut [Level]) {
        let level = &mut levels[levels.len() - 1];
        level.next = if self.types().is_union(&level.whole.ty) { u64::MAX } else { level.next + 1 };
    }

    fn clear(&self, part: &Field, stores: &mut Stores) {
        if part.offset < stores.end && part.ty.is_aggregate() {
            stores.list.push(Store { part: part.clone(), value: None });
        }
    }

    /// Gives the length of the string, if the value is one that fills an array.
    fn store(&mut self, mut part: Field, value: Expr, stores: &mut Stores) -> Result<u64> {
        let (mut count, at) = (0, value.at);
        let value = match (part.ty.kind.clone(), &value.ty.kind) {
            (Kind::Array(element, length), &Kind::Array(ref letter, Length::Known(own)))
                if element.resembles(letter) =>
            {
                count = if let Length::Known(length) = length { own.min(length) } else { own };
                if count + 1 < own {
                    return at.mistake("this string is longer than its array");
                }
                self.clear(&part, stores);
                part.ty = Kind::Array(element, Length::Known(count)).into();
                value.loaded()
            }
            (Kind::Array(..), _) => return at.mistake("an array is initialized by a list in braces"),
            _ => {
                let value = self.decay(value)?;
                self.assignable(value, &part.ty)?
            }
        };
        stores.end = stores.end.max(part.offset + self.size(&part.ty, at)?);
        stores.list.push(Store { part, value: Some(value) });
        Ok(count)
    }

    fn repeat_stores(&self, repeat: &Repeat, first_new: usize, stores: &mut Stores, at: At) -> Result<()> {
        let originals = stores.list[first_new..].to_vec();
        if repeat.count.saturating_mul(originals.len().max(1) as u64) > MOST_RANGE_ELEMENTS {
            return at.mistake(format!("this range passes the limit of {MOST_RANGE_ELEMENTS} values"));
        } else if originals
            .iter()
            .filter_map(|store| store.value.as_ref())
            .any(|value| self.unit.constant(value).is_none())
        {
            return at.unsupported("a range with a value that is not constant");
        }
        for step in 1..=repeat.count {
            let moved = |mut store: Store| {
                store.part.offset = store.part.offset.checked_sub(step * repeat.stride)?;
                Some(store)
            };
            stores.list.extend(originals.iter().cloned().filter_map(moved));
        }
        Ok(())
    }
}

/// Whether a value initializes all of a part, and not just its first element or member.
fn takes_whole(ty: &Type, value: &Expr) -> bool {
    match &ty.kind {
        Kind::Array(element, _) => value.ty.is_array() && element.is_integer(),
        Kind::Record(_) => value.ty.resembles(ty),
        Kind::Vector(..) => value.ty.is_vector(),
        _ => true,
    }
}
