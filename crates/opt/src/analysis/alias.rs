//! Which memory each operation touches, and whether two touches can overlap.

use fugato_ir::{AliasClass, Function, Op, OpKind, Region, SecondaryMap, Symbol, Value, sign_extend};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::evolution::{Evolution, Place};
use super::origin::{Origin, Origins};
use super::polynomial::Polynomial;
use crate::Context;

/// A summary with more touches than this forgets their offsets, and then their objects.
const LONGEST_SUMMARY: usize = 64;
/// Rows that lie further apart than this are not told from each other.
const MOST_ROWS: i64 = 8;

/// A place without its constant. Pointers on one line are a known number of bytes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub line: Line,
    pub offset: i64,
    pub size: i64,
}

impl Extent {
    /// Whether they share a byte, given that they are on one line.
    pub fn meets(self, other: Self, pointer_bits: u32) -> bool {
        let distance = sign_extend(other.offset.wrapping_sub(self.offset) as u128, pointer_bits) as i64;
        distance < self.size && distance > -other.size
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    /// None for a barrier, which touches everything.
    origin: Option<Origin>,
    pub class: AliasClass,
    /// None for any part of the object.
    pub extent: Option<Extent>,
    pub writes: bool,
}

impl Touch {
    const BARRIER: Self = Self { origin: None, class: AliasClass::ANY, extent: None, writes: true };
    const CALL: Self = Self { origin: Some(Origin::Unknown), ..Self::BARRIER };

    /// The same without its extent, which makes it comparable across iterations.
    pub fn anywhere(self) -> Self {
        Self { extent: None, ..self }
    }

    pub fn of_any_class(self) -> Self {
        Self { class: AliasClass::ANY, ..self }
    }

    /// Whether the object is gone when the function returns.
    pub fn is_local(self) -> bool {
        matches!(self.origin, Some(Origin::Slot(_) | Origin::Allocation(_)))
    }

    /// Whether the object is a constant global.
    pub fn is_constant(self, context: Context) -> bool {
        matches!(self.origin, Some(Origin::Symbol(Symbol::Global(id))) if context.globals[id].constant)
    }
}

pub struct Aliases {
    pub evolution: Evolution,
    origins: Origins,
    lines: IndexSet<Place, FxBuildHasher>,
    touches: SecondaryMap<Op, Vec<Touch>>,
    pointer_bits: u32,
}

impl Aliases {
    pub fn new(function: &Function) -> Self {
        let mut aliases = Self {
            evolution: Evolution::new(function),
            origins: Origins::new(function),
            lines: IndexSet::default(),
            touches: SecondaryMap::new(),
            pointer_bits: function.pointer_bits,
        };
        for op in function.all_ops().into_iter().filter(|&op| !function[op].kind.is_pure()) {
            aliases.touches[op] = aliases.find_touches(function, op);
        }
        aliases
    }

    fn find_touches(&mut self, function: &Function, op: Op) -> Vec<Touch> {
        let operands = &function[op].operands;
        let bytes = |value: Value| Some(function.ty(value).bytes(function.pointer_bits) as i64);
        let length =
            || function.constant(operands[2]).filter(|&length| length < 1 << 30).map(|length| length as i64);
        let mut touch = |number: usize, size: Option<i64>, class, writes| {
            let mut place = self.evolution.place(function, operands[number]);
            let offset = std::mem::take(&mut place.offset.constant);
            let extent =
                size.map(|size| Extent { line: Line(self.lines.insert_full(place).0), offset, size });
            Touch { origin: Some(self.origins.of(operands[number])), class, extent, writes }
        };
        match &function[op].kind {
            OpKind::Load(access) => vec![touch(0, bytes(function[op].results[0]), access.class, false)],
            OpKind::Store(access) => vec![touch(0, bytes(operands[1]), access.class, true)],
            OpKind::SetMemory { .. } => vec![touch(0, length(), AliasClass::ANY, true)],
            OpKind::CopyMemory { .. } => {
                vec![touch(0, length(), AliasClass::ANY, true), touch(1, length(), AliasClass::ANY, false)]
            }
            OpKind::Call(_) => vec![Touch::CALL],
            OpKind::Asm(asm) if asm.clobbers.iter().any(|name| name == "memory") => vec![Touch::BARRIER],
            OpKind::Asm(_) if operands.iter().any(|&value| function.ty(value).is_pointer()) => {
                vec![Touch::CALL]
            }
            OpKind::RestoreStack => vec![Touch::BARRIER],
            _ => Vec::new(),
        }
    }

    /// What `op` itself touches, without what it holds.
    pub fn touches(&self, op: Op) -> &[Touch] {
        &self.touches[op]
    }

    /// What a load or a store touches, unless it is volatile.
    pub fn plain_access(&self, function: &Function, op: Op) -> Option<(Touch, Extent)> {
        let (OpKind::Load(access) | OpKind::Store(access)) = function[op].kind else { return None };
        let touch = self.touches[op].first().filter(|_| !access.volatile)?;
        Some((*touch, touch.extent?))
    }

    pub fn place(&self, extent: Extent) -> Place {
        let Place { base, offset } = &self.lines[extent.line.0];
        Place { base: *base, offset: Polynomial { terms: offset.terms.clone(), constant: extent.offset } }
    }

    /// A short list that covers the `wanted` touches of everything in `regions`.
    pub fn summary(
        &self,
        function: &Function,
        regions: &[Region],
        wanted: impl Fn(&Touch) -> bool,
    ) -> Vec<Touch> {
        let ops = regions.iter().flat_map(|&region| function.ops_within(region));
        let mut touches: IndexSet<Touch, FxBuildHasher> =
            ops.flat_map(|op| &self.touches[op]).copied().filter(wanted).collect();
        if touches.len() > LONGEST_SUMMARY {
            touches = touches.into_iter().map(Touch::anywhere).collect();
        }
        if touches.len() > LONGEST_SUMMARY { vec![Touch::BARRIER] } else { touches.into_iter().collect() }
    }

    /// Extents are compared as they are when both have the same atoms: in one iteration of every loop
    /// that is around both.
    pub fn may_overlap(&self, first: Touch, second: Touch) -> bool {
        match (first.origin.zip(second.origin), first.extent.zip(second.extent)) {
            (None, _) => true,
            (_, Some((a, b))) if a.line == b.line => a.meets(b, self.pointer_bits),
            (Some((a, b)), _) => first.class.may_overlap(second.class) && self.origins.may_coincide(a, b),
        }
    }

    /// Whether two extents that every iteration of the `For` loop `op` touches, with the same step, are so
    /// far apart that neither reaches the other's start: `a[i]` and `a[i + n]` or `a[i + 2 * n]` in `n` trips.
    pub fn never_meet(&mut self, function: &Function, op: Op, first: Extent, second: Extent) -> bool {
        if self.lines[first.line.0].base != self.lines[second.line.0].base {
            return false;
        }
        let [a, b] = [first, second].map(|extent| self.evolution.steady_course(&self.place(extent), op));
        let Some((a, b)) = a.zip(b).filter(|(a, b)| a.step == b.step) else { return false };
        let Some(step) = a.step.as_constant().and_then(i64::checked_abs) else { return false };
        let sweep = self.evolution.trips(function, op).scaled(step);
        [(&a, &b, first.size), (&b, &a, second.size)].into_iter().any(|(lower, upper, size)| {
            let distance = upper.start.minus(&lower.start);
            let rows = distance.terms.first().zip(sweep.terms.first());
            let rows = rows
                .and_then(|(own, row)| own.1.checked_div(row.1))
                .filter(|rows| (1..=MOST_ROWS).contains(rows));
            let gap = distance.minus(&sweep.scaled(rows.unwrap_or(1))).reduced(self.pointer_bits);
            gap.as_constant().is_some_and(|gap| (size - step..1 << 28).contains(&gap))
        })
    }
}
