//! Removes loads of what is already in a value, and stores that nothing can observe.
//!
//! A walk forwards remembers what some extents hold, and a walk backwards which are about to be
//! overwritten. Both lists are bounded, which keeps the pass linear.

use fugato_ir::{Builder, Conversion, Function, Op, OpKind, Region, Value};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::analysis::alias::{Aliases, Extent, Touch};
use crate::edit::{Substitution, always_finishes, append, body};

const MOST_REMEMBERED: usize = 96;

pub fn run(function: &mut Function, context: Context) -> bool {
    let aliases = Aliases::new(function);
    let mut pass = Pass { function, context, aliases, substitution: Substitution::default(), changed: false };
    let body = body(pass.function);
    pass.forward(body, None, Vec::new());
    pass.drop_overwritten(body);
    let changed = pass.changed;
    pass.substitution.finish(function);
    changed
}

/// What an extent holds.
#[derive(Clone, Copy)]
struct Content {
    touch: Touch,
    extent: Extent,
    value: Value,
    /// The region in which it was loaded or stored.
    region: Region,
    /// Whether a store of another class may have come since. That changes the type of the memory, so only a
    /// load of the old class can assume that it missed.
    may_be_retyped: bool,
}

struct Pass<'a> {
    function: &'a mut Function,
    context: Context<'a>,
    aliases: Aliases,
    substitution: Substitution,
    changed: bool,
}

fn remember<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MOST_REMEMBERED {
        list.remove(0);
    }
    list.push(item);
}

impl Pass<'_> {
    /// `counted` is the `For` whose body `region` is.
    fn forward(&mut self, region: Region, counted: Option<Op>, mut known: Vec<Content>) {
        for op in std::mem::take(&mut self.function[region].ops) {
            self.substitution.apply_to(self.function, op);
            if !self.function[op].regions.is_empty() {
                self.forward_inside(op, &mut known);
            }
            let access = self.aliases.plain_access(self.function, op);
            if access.is_some_and(|access| self.is_redundant(region, op, access, &known)) {
                self.changed = true;
                continue;
            }
            self.function[region].ops.push(op);
            for write in self.aliases.touches(op).to_vec().into_iter().filter(|touch| touch.writes) {
                known.retain_mut(|content| {
                    self.survives(content, write, counted.filter(|_| content.region == region))
                });
            }
            if let Some((touch, extent)) = access {
                let data = &self.function[op];
                let value = if touch.writes { data.operands[1] } else { data.results[0] };
                remember(&mut known, Content { touch, extent, value, region, may_be_retyped: false });
            }
        }
    }

    fn forward_inside(&mut self, op: Op, known: &mut Vec<Content>) {
        let (regions, before) = (self.function[op].regions.clone(), known.clone());
        if !known.is_empty() {
            for write in self.aliases.summary(self.function, &regions, |touch| touch.writes) {
                known.retain_mut(|content| self.survives(content, write, None));
            }
        }
        let on_entry = if self.function[op].kind.is_loop() { known.clone() } else { before };
        let counted = matches!(self.function[op].kind, OpKind::For(_)).then_some(op);
        regions.into_iter().for_each(|region| self.forward(region, counted, on_entry.clone()));
    }

    /// `counted` is a `For` that makes both accesses in every iteration.
    fn survives(&mut self, content: &mut Content, write: Touch, counted: Option<Op>) -> bool {
        let apart = |(op, extent)| self.aliases.never_meet(self.function, op, content.extent, extent);
        let apart =
            counted.zip(write.extent).filter(|pair| pair.1.line != content.extent.line).is_some_and(apart);
        if apart
            || content.touch.is_constant(self.context)
            || !self.aliases.may_overlap(content.touch.of_any_class(), write)
        {
            return true;
        }
        content.may_be_retyped = true;
        !self.aliases.may_overlap(content.touch, write)
    }

    /// Whether the access `op` can go. If it is a load, this replaces its result.
    fn is_redundant(
        &mut self,
        region: Region,
        op: Op,
        (touch, extent): (Touch, Extent),
        known: &[Content],
    ) -> bool {
        let Some(content) = known.iter().rev().find(|content| content.extent == extent) else { return false };
        if content.may_be_retyped && (touch.writes || touch.class != content.touch.class) {
            return false;
        }
        let Some(&loaded) = self.function[op].results.first() else {
            return content.value == self.function[op].operands[1];
        };
        let (ty, pointer_bits) = (self.function.ty(loaded), self.function.pointer_bits);
        if ty.bits(pointer_bits) != self.function.ty(content.value).bits(pointer_bits) {
            return false;
        }
        let position = self.function[op].position;
        let value = Builder { function: self.function, region, position }.convert(
            Conversion::Bitcast,
            content.value,
            ty,
        );
        self.substitution.replace(loaded, value);
        true
    }

    fn drop_overwritten(&mut self, region: Region) {
        let mut overwritten: Vec<(Touch, Extent)> = Vec::new();
        let mut dead = FxHashSet::default();
        // Whether only stores lie between here and a return, which ends the life of locals.
        let mut returning = false;
        for op in self.function[region].ops.clone().into_iter().rev() {
            let regions = self.function[op].regions.clone();
            regions.iter().for_each(|&inner| self.drop_overwritten(inner));
            let kind = &self.function[op].kind;
            match self.aliases.plain_access(self.function, op) {
                Some((touch, extent)) if touch.writes => {
                    if (returning && touch.is_local())
                        || overwritten.iter().any(|later| covers(later.1, extent))
                    {
                        dead.insert(op);
                    } else {
                        remember(&mut overwritten, (touch.of_any_class(), extent));
                    }
                }
                Some((read, _)) => overwritten.retain(|later| !self.aliases.may_overlap(later.0, read)),
                None if kind.is_pure() => {}
                None if !overwritten.is_empty()
                    && !regions.is_empty()
                    && always_finishes(self.function, op) =>
                {
                    for inner in self.aliases.summary(self.function, &regions, |_| true) {
                        overwritten.retain(|later| !self.aliases.may_overlap(later.0, inner));
                    }
                }
                None => overwritten.clear(),
            }
            returning = *kind == OpKind::Return
                || (returning && (kind.is_pure() || matches!(kind, OpKind::Store(_))));
        }
        self.changed |= !dead.is_empty();
        let ops = std::mem::take(&mut self.function[region].ops);
        let mut builder = Builder::at_end(self.function, region);
        ops.into_iter().filter(|op| !dead.contains(op)).for_each(|op| append(&mut builder, op));
    }
}

fn covers(outer: Extent, inner: Extent) -> bool {
    outer.line == inner.line
        && (0..=outer.size - inner.size).contains(&inner.offset.wrapping_sub(outer.offset))
}
