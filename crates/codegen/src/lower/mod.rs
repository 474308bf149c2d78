//! From a function of the kernel IR to a [`Program`].
//!
//! Each value becomes one node. Its lanes are padded to a power of two in number, and to a power of two of at
//! least 8 in width, with anything in the added bits. A lone `i1` is one bit. A vector of them is a mask, whose
//! lanes keep the width of whatever was compared.

mod arithmetic;
mod control;
mod effects;
mod signature;
mod values;

use fugato_ir::{Function, Module, Op, OpKind, SecondaryMap, Slot, Value};
use fugato_opt::MemoryFacts;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::graph::{Id, Sign};
use crate::legal::Builder;
use crate::patterns::Patterns;
use crate::program::{Frame, Step};
pub use arithmetic::simple_binary;

struct Lowering<'a, 'p> {
    build: Builder<'p>,
    module: &'a Module,
    function: &'a Function,
    facts: &'a MemoryFacts<'a>,
    /// The results of the loads that are to go past the cache.
    streamed: &'a FxHashSet<Value>,
    values: SecondaryMap<Value, Id>,
    /// How the users of an integer extend it, and to how many bits.
    extensions: SecondaryMap<Value, Option<(Sign, u32)>>,
    /// For a pointer, a number for the object that it points into, if no pointer of another number reaches that.
    objects: SecondaryMap<Value, Option<u32>>,
    is_used: SecondaryMap<Value, bool>,
    slots: FxHashMap<Slot, Id>,
    targets: FxHashMap<Op, control::Target>,
    returning: signature::Returning,
    /// How many levels of hardware loops the loop that is being lowered holds.
    hardware_levels: usize,
}

pub fn lower<'p>(
    patterns: &'p Patterns<'p>,
    module: &Module,
    function: &Function,
    streamed: &FxHashSet<Value>,
) -> Result<Builder<'p>, Error> {
    let (ops, facts) = (function.all_ops(), &MemoryFacts::new(function));
    let moves_stack = |&op: &Op| matches!(function[op].kind, OpKind::Allocate { .. } | OpKind::RestoreStack);
    let mut frame = Frame { is_dynamic: ops.iter().any(moves_stack), ..Frame::default() };
    if frame.is_dynamic && patterns.machine.abi.frame_pointer.is_none() {
        let message = "an array of variable length needs `abi.frame_pointer`, which the description lacks";
        return Err(Error::at(function.position, message));
    }
    // Locals lie above the arguments of calls, so a first pass may only find out how large those are.
    loop {
        let mut lowering = Lowering {
            build: Builder::new(patterns, frame),
            module,
            function,
            facts,
            streamed,
            values: SecondaryMap::new(),
            extensions: SecondaryMap::new(),
            objects: SecondaryMap::new(),
            is_used: SecondaryMap::new(),
            slots: FxHashMap::default(),
            targets: FxHashMap::default(),
            returning: signature::Returning::default(),
            hardware_levels: 0,
        };
        ops.iter().for_each(|&op| lowering.note_uses(op));
        lowering.body()?;
        lowering.build.refusal.take().map_or(Ok(()), Err)?;
        match lowering.build.program.frame.outgoing_needed {
            needed if needed > frame.outgoing => frame.outgoing = needed,
            _ => return Ok(lowering.build),
        }
    }
}

impl Lowering<'_, '_> {
    fn note_uses(&mut self, op: Op) {
        use fugato_ir::BinaryOp::{AShr, SDiv, SMax, SMin, SRem};
        use fugato_ir::Conversion::{SignExtend, SignedToFloat, ZeroExtend};
        let data = &self.function[op];
        let wanted = match data.kind {
            OpKind::Convert(SignExtend) => Some((Sign::Signed, self.shape(data.results[0]).lane)),
            OpKind::Convert(ZeroExtend) => Some((Sign::Unsigned, self.shape(data.results[0]).lane)),
            OpKind::Convert(SignedToFloat) | OpKind::Binary(AShr | SDiv | SRem | SMin | SMax) => {
                Some((Sign::Signed, 0))
            }
            OpKind::Compare(predicate) if predicate.is_signed() => Some((Sign::Signed, 0)),
            _ => None,
        };
        for &operand in &data.operands {
            self.is_used[operand] = true;
            self.extensions[operand] =
                self.extensions[operand].into_iter().chain(wanted).max_by_key(|wanted| wanted.1);
        }
    }

    fn body(&mut self) -> Result<(), Error> {
        let Some(body) = self.function.body else { return Ok(()) };
        self.build.position = self.function.position;
        self.receive_parameters(&self.function[body].parameters);
        self.region(body).map(drop)
    }

    fn define(&mut self, value: Value, id: Id) {
        self.values[value] = id;
        if !self.build.program.graph[id].arguments().is_empty() {
            self.build.step(Step::Compute(id));
        }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.build.position, message)
    }
}
