//! Moves what a loop does not change to before it.
//!
//! A cheap operation that cannot fault moves from anywhere in the body. Any other, loads included, moves
//! only if the loop is sure to reach it. A pointer plus a constant stays, since an access absorbs that.

use fugato_ir::{Builder, Function, Op, OpKind, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::alias::{Aliases, Touch};
use crate::analysis::bounds::is_safe_load;
use crate::analysis::nest::{has_loops, runs_once};
use crate::edit::{always_finishes, append, rewrite};
use crate::shape::{Inspect, Shape};

pub fn run(function: &mut Function, context: Context) -> bool {
    if !has_loops(function) {
        return false;
    }
    let (aliases, mut changed) = (Aliases::new(function), false);
    rewrite(function, |builder, op| {
        if builder.function[op].kind.is_loop() {
            let body = builder.function[op].regions[0];
            let writes = aliases.summary(builder.function, &[body], |touch| touch.writes);
            let (varying, offsets) =
                (builder.function[body].parameters.iter().copied().collect(), FxHashMap::default());
            let mut hoister =
                Hoister { context, aliases: &aliases, writes, varying, offsets, changed: false };
            hoister.visit(builder, body, runs_once(builder.function, op));
            changed |= hoister.changed;
        }
        append(builder, op);
    });
    changed
}

struct Hoister<'a> {
    context: Context<'a>,
    aliases: &'a Aliases,
    writes: Vec<Touch>,
    varying: FxHashSet<Value>,
    /// The invariant sums of a pointer and a constant that stay in the loop.
    offsets: FxHashMap<Value, (Value, i64)>,
    changed: bool,
}

impl Hoister<'_> {
    /// `builder` stands before the loop. `is_reached` says that the loop is sure to start `region`.
    fn visit(&mut self, builder: &mut Builder, region: Region, mut is_reached: bool) {
        let mut kept = Vec::new();
        for op in std::mem::take(&mut builder.function[region].ops) {
            let data = &builder.function[op];
            let is_invariant = !data.operands.iter().any(|operand| self.varying.contains(operand));
            if let (true, Some(Shape::Offset(base, offset))) =
                (is_invariant, data.results.first().map(|&result| builder.function.shape(result)))
            {
                let (base, inner) = self.offsets.get(&base).copied().unwrap_or((base, 0));
                self.offsets.insert(data.results[0], (base, offset.wrapping_add(inner)));
            } else if is_invariant && self.can_move(builder.function, op, is_reached) {
                self.hoist(builder, op);
                continue;
            } else {
                self.varying.extend(&data.results);
                if !data.kind.is_loop() {
                    data.regions.clone().into_iter().for_each(|inner| self.visit(builder, inner, false));
                }
                is_reached = is_reached && always_finishes(builder.function, op);
            }
            kept.push(op);
        }
        builder.function[region].ops = kept;
    }

    fn can_move(&self, function: &Function, op: Op, is_reached: bool) -> bool {
        match self.aliases.plain_access(function, op) {
            Some((read, _)) if !read.writes => {
                (is_reached || is_safe_load(function, op, self.context, None))
                    && (read.is_constant(self.context)
                        || !self.writes.iter().any(|&write| self.aliases.may_overlap(read, write)))
            }
            _ if is_reached => function[op].kind.is_pure(),
            _ => function.is_speculatable(op) && !function.is_expensive(op),
        }
    }

    fn hoist(&mut self, builder: &mut Builder, op: Op) {
        for number in 0..builder.function[op].operands.len() {
            if let Some(&(base, offset)) = self.offsets.get(&builder.function[op].operands[number]) {
                builder.function[op].operands[number] = builder.address(base, &[], offset);
            }
        }
        self.changed |= !matches!(builder.function[op].kind, OpKind::Constant(_));
        append(builder, op);
    }
}
