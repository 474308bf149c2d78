//! Regions become blocks. A counted loop tests at its bottom, in hardware where the core can.

use fugato_ir::{LoopHints, Op, OpData, OpKind, Region, Signature, Type, Value};
use fugato_machine::Operand;

use super::Lowering;
use crate::Error;
use crate::graph::{self, Id, Relation, Shape, Sign};
use crate::program::{Block, Callee, Edge, Exit, HardwareLoop, Loop};

/// The recipes that start a hardware loop, from the innermost level out.
const HARDWARE_LOOPS: [&str; 2] = ["hardware_loop", "outer_hardware_loop"];
/// An `If` with more operations than this keeps its branch.
const MOST_GUARDED_OPS: usize = 12;

/// An operation that a terminator may name.
#[derive(Default)]
pub struct Target {
    /// The blocks that leave it, still without an exit, each with its results.
    arrivals: Vec<(usize, Vec<Value>)>,
    header: usize,
}

impl<'a> Lowering<'a, '_> {
    /// Gives what the region yields, if it does. Otherwise the current block is left behind.
    pub fn region(&mut self, region: Region) -> Result<Option<&'a [Value]>, Error> {
        let function = self.function;
        for &op in &function[region].ops {
            let data = &function[op];
            if data.position.line != 0 {
                self.build.position = data.position;
            }
            let goes_on = match data.kind {
                OpKind::Yield => return Ok(Some(&data.operands)),
                OpKind::If => self.conditional(op)?,
                OpKind::Block => self.arm(op, data.regions[0]).map(|()| self.join(op))?,
                OpKind::Loop(hints) => self.repeat(op, hints)?,
                OpKind::For(hints) => self.count(op, hints)?,
                _ if data.kind.is_terminator() => {
                    self.terminate(data);
                    false
                }
                _ => {
                    match self.pure(data) {
                        // A pointer's step waits for the end of its loop, and an offset goes into its access.
                        Some(id)
                            if matches!(data.kind, OpKind::Address { .. }) && data.operands.len() == 1 =>
                        {
                            self.values[data.results[0]] = id;
                        }
                        Some(id) => self.define(data.results[0], id),
                        None => self.effect(data)?,
                    }
                    true
                }
            };
            if !goes_on {
                break;
            }
        }
        Ok(None)
    }

    fn terminate(&mut self, data: &OpData) {
        let exit = match data.kind {
            OpKind::Break(target) => return self.arrive(target, &data.operands),
            OpKind::Continue(target) => Exit::Jump(self.edge(self.targets[&target].header, &data.operands)),
            OpKind::Return => self.return_exit(&data.operands),
            OpKind::Trap => {
                let abort = Callee::Named(self.build.machine.helper("abort").to_owned());
                self.build.call(abort, &Signature::default(), &[]);
                Exit::Unreachable
            }
            _ => Exit::Unreachable,
        };
        self.end(exit);
    }

    fn end(&mut self, exit: Exit) {
        self.build.program.blocks[self.build.block].exit = exit;
    }

    fn start_block(&mut self) -> usize {
        self.build.program.blocks.push(Block::default());
        self.build.block = self.build.program.blocks.len() - 1;
        self.build.block
    }

    fn edge(&mut self, to: usize, values: &[Value]) -> Edge {
        Edge { to, arguments: values.iter().flat_map(|&value| self.parts(value)).collect() }
    }

    fn arrive(&mut self, target: Op, values: &[Value]) {
        self.targets.entry(target).or_default().arrivals.push((self.build.block, values.to_vec()));
    }

    fn arm(&mut self, op: Op, region: Region) -> Result<(), Error> {
        if let Some(values) = self.region(region)? {
            self.arrive(op, values);
        }
        Ok(())
    }

    /// Goes on after an operation, if anything arrives there.
    fn join(&mut self, op: Op) -> bool {
        let (arrivals, results) =
            (self.targets.remove(&op).unwrap_or_default().arrivals, &self.function[op].results);
        match arrivals.as_slice() {
            [] => return false,
            [(block, values)] => {
                self.build.block = *block;
                results
                    .iter()
                    .zip(values)
                    .for_each(|(&result, &value)| self.values[result] = self.values[value]);
            }
            _ => {
                let joined = self.build.program.blocks.len();
                for (block, values) in arrivals {
                    self.build.block = block;
                    let edge = self.edge(joined, &values);
                    self.end(Exit::Jump(edge));
                }
                self.start_block();
                self.take_parameters(results);
            }
        }
        true
    }

    fn take_parameters(&mut self, values: &[Value]) {
        for &value in values {
            self.values[value] = self.parameter(self.function.ty(value));
        }
    }

    /// Ends `from` with a branch to two blocks that take no arguments.
    fn branch(&mut self, from: usize, condition: Id, targets: [usize; 2]) {
        self.build.program.blocks[from].exit =
            Exit::Branch(condition, targets.map(|to| Edge { to, arguments: Vec::new() }));
    }

    fn conditional(&mut self, op: Op) -> Result<bool, Error> {
        let data = &self.function[op];
        let (condition, from) = (self.values[data.operands[0]], self.build.block);
        if let Some(known) = self.build.program.graph.value(condition) {
            self.arm(op, data.regions[usize::from(known == 0)])?;
        } else if self.can_guard(data) {
            return self.guard(data, condition).map(|()| true);
        } else {
            let mut arms = [0; 2];
            for (arm, &region) in arms.iter_mut().zip(&data.regions) {
                *arm = self.start_block();
                self.arm(op, region)?;
            }
            self.branch(from, condition, arms);
        }
        Ok(self.join(op))
    }

    /// Whether both arms are short and may run in any case, their accesses under a guard.
    fn can_guard(&self, data: &OpData) -> bool {
        let function = self.function;
        let has_guarded = |op: graph::Op, value: Value, arity: usize| {
            let ty = function.ty(value);
            let widest = if ty.is_vector() {
                self.build.widest(self.build.home(ty))
            } else {
                self.build.widths.integer
            };
            let least = if op == graph::Op::Load { self.build.widths.least_integer } else { 0 };
            let (shape, is_whole) = (self.shape(value), ty.lanes.is_power_of_two());
            // An odd number of lanes goes in pieces, down to a single one.
            let halves = std::iter::successors(Some(shape.bits.min(widest)), |&bits| {
                Some(bits / 2).filter(|&half| !is_whole && half >= shape.lane)
            });
            halves.map(|bits| bits.max(least)).all(|bits| self.build.patterns.has_arity(op, bits, arity))
        };
        let ops = || data.regions.iter().flat_map(|&region| &function[region].ops).map(|&op| &function[op]);
        let is_long = |&value: &Value| self.build.is_long_file(self.build.home(function.ty(value)));
        let is_allowed = |inner: &OpData| match inner.kind {
            _ if inner.operands.iter().chain(&inner.results).any(is_long) => false,
            OpKind::Store(access) => !access.volatile && has_guarded(graph::Op::Store, inner.operands[1], 3),
            OpKind::Load(access) => !access.volatile && has_guarded(graph::Op::Load, inner.results[0], 2),
            OpKind::Binary(op) => !op.is_division() && op != fugato_ir::BinaryOp::FDiv,
            OpKind::Math(_) | OpKind::Unary(fugato_ir::UnaryOp::Sqrt) => false,
            ref kind => kind.is_pure() || *kind == OpKind::Yield,
        };
        let is_work = |inner: &&OpData| !matches!(inner.kind, OpKind::Constant(_) | OpKind::Yield);
        ops().any(|inner| matches!(inner.kind, OpKind::Load(_) | OpKind::Store(_)))
            && ops().filter(is_work).count() <= MOST_GUARDED_OPS
            && ops().all(is_allowed)
    }

    fn guard(&mut self, data: &OpData, condition: Id) -> Result<(), Error> {
        let mut yielded = Vec::new();
        for (&region, guard) in data.regions.iter().zip([condition, self.build.graph().not(condition)]) {
            self.build.guard = Some(self.build.testable(guard));
            yielded.push(self.region(region)?.unwrap_or_default());
        }
        self.build.guard = None;
        for (at, &result) in data.results.iter().enumerate() {
            let chosen = self.select(condition, self.function.ty(result), [yielded[0][at], yielded[1][at]]);
            self.define(result, chosen);
        }
        Ok(())
    }

    /// Ends the current block as the loop's preheader, and starts its header. Gives the loop's number.
    fn enter_loop(&mut self, op: Op, hints: LoopHints, initial: &[Value], carried: &[Value]) -> usize {
        let (preheader, header) = (self.build.block, self.build.program.blocks.len());
        let edge = self.edge(header, initial);
        self.end(Exit::Jump(edge));
        self.start_block();
        self.take_parameters(carried);
        self.targets.entry(op).or_default().header = header;
        let nodes = |group: Vec<Value>| group.into_iter().map(|pointer| self.values[pointer]).collect();
        let disjoint = self
            .facts
            .of_loop(op)
            .disjoint
            .into_iter()
            .map(|groups| groups.into_iter().map(nodes).collect())
            .collect();
        let position = self.build.position;
        self.build.program.loops.push(Loop {
            preheader,
            header,
            position,
            hints,
            disjoint,
            ..Loop::default()
        });
        self.build.program.loops.len() - 1
    }

    fn repeat(&mut self, op: Op, hints: LoopHints) -> Result<bool, Error> {
        let (data, calls) = (&self.function[op], self.build.calls);
        let number = self.enter_loop(op, hints, &data.operands, &self.function[data.regions[0]].parameters);
        if let Some(values) = self.region(data.regions[0])? {
            let edge = self.edge(self.targets[&op].header, values);
            self.end(Exit::Jump(edge));
        }
        self.build.program.loops[number].has_calls = self.build.calls > calls;
        Ok(self.join(op))
    }

    fn count(&mut self, op: Op, hints: LoopHints) -> Result<bool, Error> {
        let data = &self.function[op];
        let (&trips, initial) = data.operands.split_first().expect("a counted loop has a count");
        let (&index, carried) =
            self.function[data.regions[0]].parameters.split_first().expect("and an index");
        let count = self.trip_count(trips);
        let is_empty = self.build.compare_with(Relation::EQ, Shape::scalar(self.build.bits(count)), count, 0);
        if hints.least_trips == 0 && self.build.program.graph.value(is_empty) != Some(0) {
            let (from, skipped) = (self.build.block, self.start_block());
            self.arrive(op, initial);
            let entered = self.start_block();
            self.branch(from, is_empty, [skipped, entered]);
        }
        let (calls, outer_levels) = (self.build.calls, std::mem::take(&mut self.hardware_levels));
        let number = self.enter_loop(op, hints, initial, carried);
        let index_type = Type::int(self.build.bits(count));
        let own_index = self.is_used[index].then(|| {
            let zero = self.build.number(0, self.container(index_type));
            self.add_carried(number, zero)
        });
        if let Some(own_index) = own_index {
            let contained = self.build.fit(own_index, self.shape(index).bits);
            self.values[index] = self.held(self.function.ty(index), contained);
        }
        if let Some(values) = self.region(data.regions[0])? {
            self.build.program.loops[number].has_calls = self.build.calls > calls;
            self.close_loop(number, count, own_index, values);
            self.arrive(op, values);
        }
        self.hardware_levels = self.hardware_levels.max(outer_levels);
        Ok(self.join(op))
    }

    /// In the narrowest width that holds it and that the core computes in.
    fn trip_count(&mut self, trips: Value) -> Id {
        let (count, least) = (self.operand(trips, Some(Sign::Unsigned)), self.build.widths.least_integer);
        self.build.resize(count, Sign::Unsigned, Shape::scalar(self.build.bits(count).max(least)))
    }

    /// Gives the loop's header one more integer to carry.
    fn add_carried(&mut self, number: usize, initial: Id) -> Id {
        let (&Loop { preheader, header, .. }, current) =
            (&self.build.program.loops[number], self.build.block);
        self.build.block = header;
        let carried = self.parameter(Type::int(self.build.bits(initial)));
        self.build.block = current;
        let parts = self.integer_parts(initial);
        self.build.program.blocks[preheader].exit.edges_mut()[0].arguments.extend(parts);
        carried
    }

    fn integer_parts(&mut self, value: Id) -> Vec<Id> {
        self.build.split(value, self.build.widths.integer)
    }

    /// Ends the latch, and starts the block after the loop.
    fn close_loop(&mut self, number: usize, count: Id, index: Option<Id>, values: &[Value]) {
        let shape = Shape::scalar(self.build.bits(count));
        let mut back = self.edge(self.build.program.loops[number].header, values);
        let next_index = index.map(|index| self.build.with_number(graph::Op::Add, shape, index, 1));
        back.arguments.extend(next_index.map(|next| self.integer_parts(next)).unwrap_or_default());
        let leave = Edge { to: self.build.program.blocks.len(), arguments: Vec::new() };
        let hardware = self.hardware_loop(number, count);
        self.build.program.loops[number].hardware = hardware;
        let exit = match (hardware, next_index) {
            (Some(_), _) => Exit::Repeat([back, leave]),
            (None, Some(next)) => {
                Exit::Branch(self.build.compare(Relation::NE, shape, next, count), [back, leave])
            }
            (None, None) => {
                let remaining = self.add_carried(number, count);
                let next = self.build.with_number(graph::Op::Add, shape, remaining, -1);
                back.arguments.extend(self.integer_parts(next));
                Exit::Branch(self.build.compare_with(Relation::NE, shape, next, 0), [back, leave])
            }
        };
        self.end(exit);
        self.start_block();
    }

    fn hardware_loop(&mut self, number: usize, count: Id) -> Option<HardwareLoop> {
        let (machine, word) = (self.build.machine, self.build.patterns.banks.word);
        let recipe = *HARDWARE_LOOPS.get(self.hardware_levels)?;
        let fits = self.build.program.graph.fits(count, Sign::Unsigned, word);
        let bindings =
            [("start", Operand::label("start")), ("count", Operand::Reg(machine.abi.stack_pointer))];
        machine
            .one_instruction(recipe, &bindings)
            .filter(|_| fits && !self.build.program.loops[number].has_calls)?;
        self.hardware_levels += 1;
        Some(HardwareLoop { recipe, count: self.build.resize(count, Sign::Unsigned, Shape::scalar(word)) })
    }
}
