//! Vectorizes straight-line code (Larsen and Amarasinghe, PLDI 2000).
//!
//! Stores to consecutive addresses are the seeds. `tree` follows their values back through like operations, and
//! they become one store if that takes fewer instructions. `broadcasts` joins loads that only fill vectors.
//!
//! A pack only moves accesses later, and none passes the old place of one that it may meet. So neither passes its new place.

mod broadcasts;
mod tree;

use fugato_ir::{Access, Function, Op, OpKind, Region, SecondaryMap, Type};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::analysis::alias::{Aliases, Line, Touch};
use crate::edit::{always_finishes, append, body, rewrite, use_counts};
use crate::shape::align_at;
use crate::{Alignment, Context, VectorUnit};
pub use broadcasts::merges_broadcasts;
use tree::{Packer, Tree};

/// How many operations an access may move past.
const FURTHEST_MOVE: usize = 512;

pub fn run(function: &mut Function, context: Context) -> bool {
    let units = &context.target.vector_units;
    let is_scalar_access = |op: &Op| match function[*op].kind {
        OpKind::Load(_) => !function.ty(function[*op].results[0]).is_vector(),
        OpKind::Store(_) => !function.ty(function[*op].operands[1]).is_vector(),
        _ => false,
    };
    if units.is_empty()
        || context.target.only_width.is_some()
        || function.all_ops().into_iter().filter(is_scalar_access).count() < 2
    {
        return false;
    }
    let has_merged = broadcasts::merge(function, &units[0]);
    pack_stores(function, units) | has_merged
}

/// A region's accesses, and the places of its operations.
struct Layout<'a> {
    function: &'a Function,
    aliases: &'a Aliases,
    region: Region,
    places: &'a SecondaryMap<Op, usize>,
}

impl Layout<'_> {
    /// Calls `visit` for each region of the function.
    fn each(function: &Function, mut visit: impl FnMut(&Layout)) {
        let (aliases, mut places) = (Aliases::new(function), SecondaryMap::new());
        let inner = function.all_ops().into_iter().flat_map(|op| function[op].regions.clone());
        for region in inner.chain([body(function)]) {
            function[region].ops.iter().enumerate().for_each(|(at, &op)| places[op] = at);
            visit(&Layout { function, aliases: &aliases, region, places: &places });
        }
    }

    fn holds(&self, op: Op) -> bool {
        self.function[self.region].ops.get(self.places[op]) == Some(&op)
    }

    /// The type that a load gives or a store takes.
    fn accessed_type(&self, op: Op) -> Type {
        let data = &self.function[op];
        self.function.ty(data.results.first().copied().unwrap_or_else(|| data.operands[1]))
    }

    /// The `wanted` accesses of scalars, in runs of consecutive addresses.
    fn runs(&self, wanted: impl Fn(Op, Touch) -> bool) -> Vec<Vec<Op>> {
        let mut lines = IndexMap::<(Line, Type), Vec<(i64, Op)>>::new();
        for &op in &self.function[self.region].ops {
            if let Some((_, extent)) =
                self.aliases.plain_access(self.function, op).filter(|it| wanted(op, it.0))
                && let ty = self.accessed_type(op)
                && crate::widen::fits_lane(ty)
                && ty != Type::BOOL
            {
                lines.entry((extent.line, ty)).or_default().push((extent.offset, op));
            }
        }
        let mut runs = Vec::new();
        for ((_, ty), mut members) in lines {
            let size = ty.bytes(self.function.pointer_bits) as i64;
            members.sort_by_key(|member| member.0);
            let chunks = members.chunk_by(|a, b| a.0.checked_add(size) == Some(b.0));
            runs.extend(chunks.map(|run| Vec::from_iter(run.iter().map(|member| member.1))));
        }
        runs
    }

    /// Whether the accesses may all happen at `place`, whichever side of it they are on.
    fn may_gather(&self, members: &[Op], place: usize) -> bool {
        let (function, aliases, ops) = (self.function, self.aliases, &self.function[self.region].ops);
        members.iter().all(|&member| {
            let (own, touch) = (self.places[member], aliases.touches(member)[0]);
            let is_in_way = |&op: &Op| {
                let touches = aliases.summary(function, &function[op].regions, |_| true);
                let conflicts =
                    |other: &Touch| (touch.writes || other.writes) && aliases.may_overlap(touch, *other);
                let is_volatile =
                    matches!(function[op].kind, OpKind::Load(it) | OpKind::Store(it) if it.volatile);
                !members.contains(&op)
                    && (is_volatile
                        || !always_finishes(function, op)
                        || aliases.touches(op).iter().any(conflicts)
                        || touches.iter().any(|other| conflicts(&other.anywhere())))
            };
            own.abs_diff(place) <= FURTHEST_MOVE
                && !ops[own.min(place)..=own.max(place)].iter().any(is_in_way)
        })
    }

    /// How the members, which are consecutive, are accessed at once. None if the unit cannot.
    fn joint_access(&self, members: &[Op], unit: &VectorUnit) -> Option<Access> {
        let access = |op: Op| match self.function[op].kind {
            OpKind::Load(access) | OpKind::Store(access) => access,
            _ => unreachable!("not an access"),
        };
        let (first, size) =
            (access(members[0]), self.accessed_type(members[0]).bytes(self.function.pointer_bits));
        let known = |(at, &op): (usize, &Op)| align_at(access(op).align, at as i64 * size as i64);
        let align = members.iter().enumerate().map(known).max()?;
        let is_of_one_class = members.iter().all(|&op| access(op).class == first.class);
        (unit.alignment != Alignment::Required || u64::from(align) >= size * members.len() as u64).then(
            || Access {
                align,
                class: if is_of_one_class { first.class } else { Default::default() },
                ..first
            },
        )
    }
}

/// Stores that become one, which stands in the place of the last.
struct Pack {
    stores: Vec<Op>,
    access: Access,
    tree: Tree,
}

fn pack_stores(function: &mut Function, units: &[VectorUnit]) -> bool {
    let (uses, mut packs) = (use_counts(function), Vec::<Pack>::new());
    Layout::each(function, |layout| {
        for run in layout.runs(|_, touch| touch.writes) {
            let mut rest = &run[..];
            while rest.len() > 1 {
                let pack = units.iter().find_map(|unit| Packer { layout, unit, uses: &uses }.best(rest));
                rest = &rest[pack.as_ref().map_or(1, |pack| pack.stores.len())..];
                packs.extend(pack);
            }
        }
    });
    let mut owners: FxHashMap<Op, usize> =
        packs.iter().enumerate().flat_map(|(at, pack)| pack.stores.iter().map(move |&op| (op, at))).collect();
    let mut loads = FxHashMap::default();
    let mut waiting = FxHashMap::<Op, Vec<&tree::Loads>>::default();
    packs
        .iter()
        .flat_map(|pack| pack.tree.loads())
        .for_each(|it| waiting.entry(it.last).or_default().push(it));
    rewrite(function, |builder, op| {
        for members in waiting.remove(&op).unwrap_or_default() {
            loads.insert(members.ops.clone(), members.emit(builder));
        }
        let Some(at) = owners.remove(&op) else { return append(builder, op) };
        let Pack { stores, access, tree } = &packs[at];
        if stores.iter().all(|store| !owners.contains_key(store)) {
            let value = tree.emit(builder, &loads);
            builder.store(builder.function[stores[0]].operands[0], value, *access);
        }
    });
    !packs.is_empty()
}
