//! Strength reduction: gives each stream of accesses a pointer that the loop steps.
//!
//! Addresses that differ by constants form a stream, and reach memory as that pointer plus an offset. An
//! address with one more term, which varies freely, keeps that term as an index. For an outer loop, the
//! pointers that its inner loops start from count as addresses too.

use fugato_ir::{Builder, Function, Op, OpKind, Type, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::expand::{Counters, Expander};
use crate::Context;
use crate::analysis::evolution::Evolution;
use crate::analysis::nest::{Nest, own_ops};
use crate::analysis::polynomial::{Polynomial, Term};
use crate::edit::{Substitution, append, at_start, before_end, carry, carry_on, rewrite};

/// Loads further apart than this many bytes get pointers of their own.
const REACH: i64 = 1024;

/// How many levels above an innermost loop get streams, and how many each.
const OUTER_LEVELS: u32 = 2;
const MOST_OUTER_STREAMS: usize = 6;

/// Up to this many offsets from one indexed address each get a base of their own.
const MOST_INDEXED_BASES: usize = 4;

pub fn run_on_innermost(function: &mut Function, context: Context) -> bool {
    reduce_level(function, context, 0)
}

pub fn run_on_outer(function: &mut Function, context: Context) -> bool {
    (1..=OUTER_LEVELS).fold(false, |changed, height| reduce_level(function, context, height) | changed)
}

/// An operand that is an address in a stream.
struct Member {
    op: Op,
    operand: usize,
    offset: i64,
    /// A term that varies in some other way than by the step.
    index: Option<Term>,
    /// The size of the access, and whether it writes.
    size: u64,
    writes: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Path {
    base: Value,
    /// Without its constant.
    start: Polynomial,
    step: Polynomial,
}

struct Stream {
    path: Path,
    members: Vec<Member>,
    /// The loop's own pointers that move along this path, with their offsets.
    walkers: Vec<(Value, i64)>,
}

fn reduce_level(function: &mut Function, context: Context, height: u32) -> bool {
    let nest = Nest::new(function);
    let is_chosen = |op: &Op| nest.height(*op) == height && nest.repeats_only_at_end(function, *op);
    let loops: Vec<Op> = nest.loops.iter().copied().filter(is_chosen).collect();
    if loops.is_empty() {
        return false;
    }
    let counters = Counters::add_to(function);
    let mut evolution = Evolution::new(function);
    let mut plans: FxHashMap<Op, Vec<Stream>> =
        loops.into_iter().map(|op| (op, find_streams(function, &mut evolution, op))).collect();
    plans.retain(|_, streams| height == 0 || streams.len() <= MOST_OUTER_STREAMS);
    let mut reducer = Reducer {
        context,
        expander: Expander { evolution: &evolution, counters: &counters },
        pointers: FxHashMap::default(),
        walkers: Substitution::default(),
    };
    rewrite(function, |builder, op| {
        plans
            .remove(&op)
            .unwrap_or_default()
            .into_iter()
            .for_each(|stream| reducer.add_stream(builder, op, stream));
        append(builder, op);
    });
    rewrite(function, |builder, op| reducer.redirect(builder, op));
    reducer.walkers.finish(function);
    true
}

fn find_streams(function: &Function, evolution: &mut Evolution, op: Op) -> Vec<Stream> {
    let mut paths = IndexMap::<Path, Vec<Member>>::new();
    for inner in own_ops(function, op) {
        let data = &function[inner];
        let (operands, accessed) = match data.kind {
            OpKind::Load(_) => (0..1, Some(data.results[0])),
            OpKind::Store(_) => (0..1, Some(data.operands[1])),
            OpKind::Loop(_) | OpKind::For(_) => (0..data.operands.len(), None),
            _ => continue,
        };
        let size = accessed.map_or(0, |value| function.ty(value).bytes(function.pointer_bits));
        for operand in operands {
            if let Some((path, offset, index)) = path_of(function, evolution, op, data.operands[operand]) {
                let writes = matches!(data.kind, OpKind::Store(_));
                paths.entry(path).or_default().push(Member {
                    op: inner,
                    operand,
                    offset,
                    index,
                    size,
                    writes,
                });
            }
        }
    }
    let mut streams: Vec<Stream> =
        paths.into_iter().flat_map(|(path, members)| split_by_reach(&path, members)).collect();
    for &parameter in &function[function[op].regions[0]].parameters {
        if let Some((path, offset, None)) = path_of(function, evolution, op, parameter)
            && let Some(stream) = streams.iter_mut().find(|stream| stream.path == path)
        {
            stream.walkers.push((parameter, offset));
        }
    }
    streams
}

fn path_of(
    function: &Function,
    evolution: &mut Evolution,
    op: Op,
    pointer: Value,
) -> Option<(Path, i64, Option<Term>)> {
    let place = (function.ty(pointer) == Type::POINTER).then(|| evolution.place(function, pointer))?;
    let mut course = evolution.course(&place.offset, op);
    let is_simple = course.varying.len() <= 1 && course.varying.iter().all(|term| term.0.len() == 1);
    let offset = std::mem::take(&mut course.start.constant);
    (is_simple && evolution.nest.is_invariant(place.base, op)).then(|| {
        (Path { base: place.base, start: course.start, step: course.step }, offset, course.varying.pop())
    })
}

/// With a store among them they keep one pointer, from which the back end reads their distances.
fn split_by_reach(path: &Path, mut members: Vec<Member>) -> Vec<Stream> {
    let stays_whole = members.iter().any(|member| member.writes || member.index.is_some());
    members.sort_by_key(|member| member.offset);
    let mut streams: Vec<Stream> = Vec::new();
    for member in members {
        match streams.last_mut() {
            Some(last) if stays_whole || member.offset.saturating_sub(last.members[0].offset) < REACH => {
                last.members.push(member)
            }
            _ => streams.push(Stream { path: path.clone(), members: vec![member], walkers: Vec::new() }),
        }
    }
    streams
}

struct Reducer<'a> {
    context: Context<'a>,
    expander: Expander<'a>,
    /// For each user, its operands that are now a pointer plus a polynomial.
    pointers: FxHashMap<Op, Vec<(usize, Value, Polynomial)>>,
    walkers: Substitution,
}

impl Reducer<'_> {
    /// `builder` stands before the loop `op`.
    fn add_stream(&mut self, builder: &mut Builder, op: Op, Stream { path, members, walkers }: Stream) {
        let is_fixed = path.step == Polynomial::default();
        // Offsets are scaled by the size of the access on some cores, so the widest sets the origin.
        let widest = members.iter().rev().max_by_key(|member| member.size).filter(|_| !is_fixed);
        let origin = widest.map_or(0, |member| member.offset);
        let mut pointer =
            self.expander.pointer(builder, path.base, &Polynomial { constant: origin, ..path.start });
        if !is_fixed {
            pointer = self.step(builder, op, pointer, &path.step);
        }
        for (walker, offset) in walkers {
            let body = builder.function[op].regions[0];
            self.walkers.replace(
                walker,
                at_start(builder, body, |builder| builder.address(pointer, &[], offset.wrapping_sub(origin))),
            );
        }
        let mut offsets: Vec<i64> = members.iter().map(|member| member.offset).collect();
        offsets.dedup();
        let has_own_bases =
            is_fixed && self.context.target.indexed_addressing && offsets.len() <= MOST_INDEXED_BASES;
        for Member { op: user, operand, offset, index, .. } in members {
            let (mut base, mut constant) = (pointer, offset.wrapping_sub(origin));
            if has_own_bases && index.is_some() {
                base = builder.address(pointer, &[], std::mem::take(&mut constant));
            }
            self.pointers.entry(user).or_default().push((
                operand,
                base,
                Polynomial { terms: index.into_iter().collect(), constant },
            ));
        }
    }

    /// Makes the loop `op` carry a pointer from `start`, and returns it.
    fn step(&self, builder: &mut Builder, op: Op, start: Value, step: &Polynomial) -> Value {
        let subscript = step
            .as_constant()
            .is_none()
            .then(|| (self.expander.integer(builder, step, builder.function.index_type()), builder.index(1)));
        let pointer = carry(builder.function, op, start);
        let next = before_end(builder, builder.function[op].regions[0], |builder| {
            builder.address(pointer, subscript.as_slice(), step.as_constant().unwrap_or(0))
        });
        carry_on(builder.function, op, next);
        pointer
    }

    fn redirect(&mut self, builder: &mut Builder, op: Op) {
        for (operand, base, offset) in self.pointers.remove(&op).unwrap_or_default() {
            builder.function[op].operands[operand] = self.expander.pointer(builder, base, &offset);
        }
        append(builder, op);
    }
}
