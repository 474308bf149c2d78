//! Rules for the operations that move lanes.

use fugato_ir::{Flags, Op, OpKind, Value};
use indexmap::IndexMap;

use super::Simplifier;

/// How many operations a lane is followed through.
const LONGEST_TRACE: usize = 64;

/// Where a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Scalar(Value),
    Constant(u128),
    Lane(Value, u32),
}

impl Simplifier<'_> {
    pub(super) fn lane_moves(&mut self, op: Op) -> Option<Value> {
        let (result, operands) = (self.function[op].results[0], self.function[op].operands.clone());
        let ty = self.ty(result);
        match self.function[op].kind {
            OpKind::Splat | OpKind::BuildVector | OpKind::Reduce(_)
                if ty == self.ty(operands[0]) && !ty.is_vector() =>
            {
                Some(operands[0])
            }
            OpKind::BuildVector if operands.iter().all(|&lane| lane == operands[0]) => {
                Some(self.make(OpKind::Splat, Flags::NONE, &operands[..1], ty))
            }
            OpKind::Extract => {
                let lane = self.lane_number(operands[0], operands[1])?;
                let source = self.trace(operands[0], lane);
                (source != Source::Lane(operands[0], lane)).then(|| self.scalar(source, result))
            }
            OpKind::Insert | OpKind::Shuffle(_) if ty.lanes <= super::MOST_FOLDED_LANES => {
                self.rebuilt(result).or_else(|| self.without_reversals(result))
            }
            _ => None,
        }
    }

    /// The vector of which this one is the reverse.
    fn reversed(&self, vector: Value) -> Option<Value> {
        let data = &self.function[self.function.defining_op(vector)?];
        let OpKind::Shuffle(lanes) = &data.kind else { return None };
        let count = self.ty(data.operands[0]).lanes;
        (count > 1 && lanes.iter().copied().eq((0..count).rev())).then_some(data.operands[0])
    }

    /// A loop that runs downwards reverses what it loads and what it stores. Work on lanes needs neither.
    fn without_reversals(&mut self, vector: Value) -> Option<Value> {
        let (inner, mut mirrored) = (self.reversed(vector)?, IndexMap::new());
        self.find_mirrored(inner, &mut mirrored, LONGEST_TRACE)?;
        for at in 0..mirrored.len() {
            if let Some((&value, None)) = mirrored.get_index(at) {
                let data = self.function[self.function.defining_op(value)?].clone();
                let operands: Vec<Value> =
                    data.operands.iter().map(|it| mirrored[it]).collect::<Option<_>>()?;
                mirrored[at] = Some(self.make(data.kind, data.flags, &operands, self.ty(value)));
            }
        }
        mirrored[&inner]
    }

    /// Lists the values that `value` is made from, operands first, with their reverses where those exist already.
    fn find_mirrored(
        &self,
        value: Value,
        found: &mut IndexMap<Value, Option<Value>>,
        depth: usize,
    ) -> Option<()> {
        use OpKind::*;
        if found.contains_key(&value) {
            return Some(());
        }
        let data = self.function.defining_op(value).map(|op| &self.function[op]);
        let is_uniform = !self.ty(value).is_vector() || matches!(data?.kind, Constant(_) | Splat);
        let known = if is_uniform { Some(value) } else { self.reversed(value) };
        if known.is_none() {
            let keeps_lanes = |it: &Value| [1, self.ty(value).lanes].contains(&self.ty(*it).lanes);
            let data = data.filter(|data| match data.kind {
                Convert(_) => self.ty(data.operands[0]).lanes == self.ty(value).lanes,
                Unary(_) | Binary(_) | Compare(_) | Select | Fma => data.operands.iter().all(keeps_lanes),
                _ => false,
            })?;
            (found.len() < LONGEST_TRACE).then_some(())?;
            data.operands.iter().try_for_each(|&it| self.find_mirrored(it, found, depth.checked_sub(1)?))?;
        }
        found.insert(value, known);
        Some(())
    }

    /// Rebuilds a vector whose lanes are all scalars, or all of one other vector in order.
    fn rebuilt(&mut self, vector: Value) -> Option<Value> {
        let ty = self.ty(vector);
        let sources: Vec<Source> = (0..ty.lanes).map(|lane| self.trace(vector, lane)).collect();
        if let Source::Lane(whole, _) = sources[0] {
            let in_order = sources.iter().zip(0..).all(|(&source, lane)| source == Source::Lane(whole, lane));
            return (in_order && whole != vector && self.ty(whole) == ty).then_some(whole);
        }
        if sources.iter().any(|source| matches!(source, Source::Lane(..))) {
            return None;
        }
        let lanes: Vec<Value> = sources.into_iter().map(|source| self.scalar(source, vector)).collect();
        Some(self.make(OpKind::BuildVector, Flags::NONE, &lanes, ty))
    }

    fn scalar(&mut self, source: Source, model: Value) -> Value {
        let ty = self.ty(model).lane();
        match source {
            Source::Scalar(value) => value,
            Source::Constant(bits) => self.constant(ty, bits),
            Source::Lane(vector, lane) => {
                let index = self.constant(fugato_ir::Type::I32, lane.into());
                self.make(OpKind::Extract, Flags::NONE, &[vector, index], ty)
            }
        }
    }

    fn lane_number(&self, vector: Value, index: Value) -> Option<u32> {
        self.function
            .constant(index)
            .filter(|&lane| lane < self.ty(vector).lanes.into())
            .map(|lane| lane as u32)
    }

    fn trace(&self, mut vector: Value, mut lane: u32) -> Source {
        for _ in 0..LONGEST_TRACE {
            let Some(op) = self.function.defining_op(vector) else { break };
            let operands = &self.function[op].operands;
            match &self.function[op].kind {
                OpKind::Constant(bits) => return Source::Constant(*bits),
                OpKind::Splat => return Source::Scalar(operands[0]),
                OpKind::BuildVector => return Source::Scalar(operands[lane as usize]),
                OpKind::Insert => match self.lane_number(vector, operands[2]) {
                    Some(written) if written == lane => return Source::Scalar(operands[1]),
                    Some(_) => vector = operands[0],
                    None => break,
                },
                OpKind::Shuffle(lanes) => {
                    let (taken, count) = (lanes[lane as usize], self.ty(operands[0]).lanes);
                    (vector, lane) = (operands[(taken / count) as usize], taken % count);
                }
                _ => break,
            }
        }
        if self.ty(vector).is_vector() { Source::Lane(vector, lane) } else { Source::Scalar(vector) }
    }
}
