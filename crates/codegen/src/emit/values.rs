//! Computes values on demand: once for all the blocks that one dominates, and outside the loops that they can be.

use fugato_asm::routine::{Action, Op};
use fugato_machine::selection::VariableKind;
use fugato_machine::{ClassId, FileId, Instruction, Machine, Operand, Reg};

use super::Emitter;
use crate::Error;
use crate::cover::{Bindings, Bound, Choice, instantiate};
use crate::graph::{self, Id};
use crate::patterns::Place;
use crate::program::{self, AsmOperand, Exit, Passed, Step};

impl Emitter<'_, '_> {
    pub fn integer_place(&self) -> Place {
        Place::Register(self.cover.build.patterns.banks.integer)
    }

    pub fn file_of_input(&self, input: Id) -> FileId {
        let program = &self.cover.build.program;
        match program.graph[input].op {
            graph::Op::Input(number) => program.inputs[number as usize].file,
            _ => self.cover.build.patterns.banks.integer,
        }
    }

    pub fn fresh(&mut self, file: FileId, bits: u32) -> Result<Reg, Error> {
        let machine = self.control.machine;
        let class = self.cover.build.patterns.banks.class_for(machine, file, bits);
        let class = class
            .ok_or_else(|| self.error(format!("no register class of the description holds {bits} bits")))?;
        Ok(self.routine.add_virtual(machine, class))
    }

    /// A new register that holds an input from here on.
    pub fn define(&mut self, input: Id, at: usize) -> Result<Reg, Error> {
        let file = self.file_of_input(input);
        let reg = self.fresh(file, self.cover.build.bits(input))?;
        self.computed.insert((input, Place::Register(file)), vec![(at, reg)]);
        Ok(reg)
    }

    pub fn is_defined_in(&self, input: Id, at: usize) -> bool {
        self.computed.get(&(input, self.integer_place())).is_some_and(|times| times[0].0 == at)
    }

    /// The integer register in which the node is at the end of a block, if it is in one.
    pub fn available(&self, id: Id, at: usize) -> Option<Reg> {
        let times = self.computed.get(&(id, self.integer_place()))?;
        times
            .iter()
            .rfind(|(block, _)| self.flow.dominates(*block, at))
            .map(|&(_, reg)| reg)
            .filter(|reg| reg.virtual_number().is_some())
    }

    /// A copy of as many units as the node takes.
    pub fn copy(&self, to: Reg, from: Reg, id: Id) -> Op {
        Op::copy(
            to,
            from,
            self.cover.build.bits(id).div_ceil(self.control.machine.registers.file(to.file).bits),
        )
    }

    pub fn push(&mut self, at: usize, mut op: Op) {
        let machine = self.control.machine;
        let writes_flags = |instruction: &Instruction| {
            machine.writes(instruction).any(|(_, write)| write.port.operand().is_none())
        };
        if op.instruction().is_some_and(writes_flags)
            || matches!(op.action, Action::Opaque(_) | Action::Call { .. })
        {
            self.drafts[at].flags = None;
        }
        op.origin = self.positions.len() as u32 - 1;
        self.drafts[at].body.push(op);
    }

    /// Finds the values that some chosen code takes from a register, so that they can stay where the source has them.
    pub fn mark_needed(&mut self, blocks: &[program::Block]) {
        let flow = self.flow;
        let mut pending = Vec::from_iter(flow.order.iter().flat_map(|&at| self.roots(blocks, at)));
        while let Some((id, place)) = pending.pop() {
            if place.is_some_and(|place| !self.needed.insert((id, place))) {
                continue;
            }
            match self.cover.choice(id, place).map(|(_, choice)| choice) {
                Some(Choice::Pattern(_, bindings)) => {
                    pending.extend(bindings.iter().filter_map(|bound| match *bound {
                        Bound::Node(node, place) => Some((node, Some(place))),
                        _ => None,
                    }))
                }
                Some(Choice::Within(whole, _)) => pending.push((whole, place)),
                Some(Choice::Join) => pending
                    .extend(self.cover.build.program.graph[id].arguments().iter().map(|&part| (part, place))),
                _ => {}
            }
        }
    }

    /// What a block's steps and its exit ask for, each with its place. A store or a branch has none.
    fn roots(&mut self, blocks: &[program::Block], at: usize) -> Vec<(Id, Option<Place>)> {
        let (block, mut roots) = (&blocks[at], Vec::new());
        let in_file = |id: Id, file: FileId| (id, Some(Place::Register(file)));
        let in_register = |passed: &Passed| in_file(passed.value, passed.reg.file);
        let of_asm = |operand: &AsmOperand| match *operand {
            AsmOperand::Input(value, file) => Some(in_file(value, file)),
            _ => None,
        };
        for (step, _) in &block.steps {
            match step {
                &Step::Load { input, root, .. } => roots.push(in_file(root, self.file_of_input(input))),
                &Step::Store { root, .. } => roots.push((root, None)),
                Step::Call { arguments, .. } => roots.extend(arguments.iter().map(in_register)),
                Step::Asm(asm) => roots.extend(asm.operands.iter().filter_map(of_asm)),
                _ => {}
            }
        }
        match &block.exit {
            Exit::Return(results) => roots.extend(results.iter().map(in_register)),
            &Exit::Branch(condition, _) => roots.push((self.cover.build.graph().branch(condition), None)),
            _ => {}
        }
        for edge in block.exit.edges() {
            for (&parameter, &argument) in blocks[edge.to].parameters.iter().zip(&edge.arguments) {
                roots.push(in_file(argument, self.file_of_input(parameter)));
            }
        }
        roots
    }

    /// Conditions, and values that are the same everywhere, wait for their users.
    pub fn compute_if_needed(&mut self, id: Id, at: usize) -> Result<(), Error> {
        let (term, banks) = (self.cover.build.program.graph[id], self.cover.build.patterns.banks);
        if term.op.only_moves_bits() {
            term.arguments().iter().try_for_each(|&part| self.compute_if_needed(part, at))?;
        }
        for place in [banks.integer, banks.float].map(Place::Register) {
            if self.needed.contains(&(id, place)) && self.cover.usage(id).latest.is_some() {
                self.demand(id, place, at)?;
            }
        }
        Ok(())
    }

    /// The register that holds the node at the end of the block's body so far.
    pub fn demand(&mut self, id: Id, place: Place, at: usize) -> Result<Reg, Error> {
        if let Some(&(block, reg)) = self.computed.get(&(id, place)).and_then(|times| times.last())
            && self.flow.dominates(block, at)
        {
            return Ok(reg);
        }
        let usage = self.cover.usage(id);
        if usage.is_pinned || self.cover.build.patterns.flags_of(place).is_some() {
            return self.compute(id, place, at);
        }
        let loops = self.flow.loops_around(at).map(|number| &self.cover.build.program.loops[number]);
        // A constant is cheaper to make again than to keep across calls.
        let outside =
            loops.take_while(|found| usage.latest.map_or(!found.has_calls, |latest| latest < found.header));
        let block = outside.last().map_or(at, |found| found.preheader);
        let reg = self.compute(id, place, block)?;
        self.computed.entry((id, place)).or_default().push((block, reg));
        Ok(reg)
    }

    fn choice(&mut self, id: Id, place: Option<Place>) -> Result<Choice, Error> {
        match self.cover.choice(id, place).or_else(|| self.cover.choice_afresh(id, place)) {
            Some((_, choice)) => Ok(choice),
            None => {
                let what = self.cover.blame(id);
                Err(self
                    .error(format!("`{}` has no instruction or rule for {what}", self.control.machine.name)))
            }
        }
    }

    fn compute(&mut self, id: Id, place: Place, at: usize) -> Result<Reg, Error> {
        let (machine, term) = (self.control.machine, self.cover.build.program.graph[id]);
        let file = match place {
            Place::Register(file) => file,
            Place::Condition(test) => {
                machine.registers.class(self.cover.build.patterns.tests[usize::from(test)].class).file
            }
        };
        let (result, code) = match self.choice(id, Some(place))? {
            Choice::Within(whole, unit) => {
                return Ok(machine.registers.member(self.demand(whole, place, at)?, unit));
            }
            Choice::Input => return self.fixed_input(term.op),
            Choice::Pattern(pattern, bindings) => self.pattern(pattern, &bindings, id, at, None)?,
            Choice::Recipe(name, binding) => {
                let result = self.fresh(file, term.shape.bits)?;
                let mut temporary = |class: &fugato_machine::RegisterClass| {
                    self.routine.add_virtual(
                        machine,
                        machine.registers.class_named(&class.name).unwrap_or(ClassId(0)),
                    )
                };
                let code = machine
                    .recipe(&name, &[("d", Operand::Reg(result)), binding], &mut temporary)
                    .unwrap_or_default();
                (Some(result), code.into_iter().map(Op::from).collect())
            }
            Choice::Undefined | Choice::Join => {
                let result = self.fresh(file, term.shape.bits)?;
                (Some(result), self.join(id, result, place, at)?)
            }
        };
        let Some(result) = result else { return Ok(self.set_flags(code, place, at)) };
        code.into_iter().for_each(|op| self.push(at, op));
        Ok(result)
    }

    fn fixed_input(&self, op: graph::Op) -> Result<Reg, Error> {
        let graph::Op::Input(number) = op else {
            return Err(self.error("internal error: a value is no input"));
        };
        self.cover.build.program.inputs[number as usize]
            .fixed
            .ok_or_else(|| self.error("internal error: a value is used where it is not defined"))
    }

    /// Adds the code unless its flags still stand, and gives their register.
    fn set_flags(&mut self, code: Vec<Op>, place: Place, at: usize) -> Reg {
        let only = if let [op] = code.as_slice() { op.instruction().cloned() } else { None };
        if only.is_none() || only != self.drafts[at].flags {
            code.into_iter().for_each(|op| self.push(at, op));
            self.drafts[at].flags = only;
        }
        self.cover.build.patterns.flags_of(place).unwrap_or(self.control.machine.abi.stack_pointer)
    }

    /// Fills a register with the node's arguments, and with anything above them.
    fn join(&mut self, id: Id, result: Reg, place: Place, at: usize) -> Result<Vec<Op>, Error> {
        let (registers, term) = (&self.control.machine.registers, self.cover.build.program.graph[id]);
        let units = |bits: u32| bits.div_ceil(registers.file(result.file).bits);
        let (mut code, mut filled) = (Vec::new(), 0);
        for &part in term.arguments() {
            let from = self.demand(part, place, at)?;
            code.push(self.copy(registers.member(result, filled), from, part));
            filled += units(self.cover.build.bits(part));
        }
        let rest = units(term.shape.bits) - filled;
        code.extend(
            (rest > 0)
                .then(|| Action::Undefined { to: registers.member(result, filled), units: rest }.into()),
        );
        Ok(code)
    }

    /// The code of a store or a branch. What it reads is computed in the block's body.
    pub fn effect(&mut self, root: Id, at: usize, target: Option<Operand>) -> Result<Vec<Op>, Error> {
        match self.choice(root, None)? {
            Choice::Pattern(pattern, bindings) => Ok(self.pattern(pattern, &bindings, root, at, target)?.1),
            Choice::Within(other, _) => self.effect(other, at, target),
            _ => Err(self.error("internal error: an effect has no pattern")),
        }
    }

    /// The register that the pattern's code writes, unless that is fixed, and the code.
    fn pattern(
        &mut self,
        number: usize,
        bindings: &Bindings,
        root: Id,
        at: usize,
        target: Option<Operand>,
    ) -> Result<(Option<Reg>, Vec<Op>), Error> {
        let (machine, patterns) = (self.control.machine, self.cover.build.patterns);
        let pattern = &patterns.patterns[number];
        let code = &patterns.codes[pattern.code];
        let (mut operands, mut filled) = (Vec::new(), Filled::default());
        for (slot, (variable, &bound)) in (0..).zip(code.variables.iter().zip(bindings)) {
            operands.push(match (variable.kind, bound) {
                (_, Bound::Zero) => Operand::Zero,
                (_, Bound::Number(number)) => Operand::Imm(number),
                (VariableKind::Immediate(_), _) => {
                    target.clone().filter(|_| pattern.label == Some(slot)).unwrap_or(Operand::Imm(0))
                }
                (VariableKind::Register(class), _) => {
                    let result = (pattern.result == Some(slot)).then_some(root);
                    Operand::Reg(self.register_operand(class, bound, result, at, &mut filled)?)
                }
            });
        }
        // Flags come last, when nothing else can overwrite them.
        if let Some(&Bound::Node(node, place)) = bindings.last() {
            self.demand(node, place, at)?;
        }
        let result = pattern.result.and_then(|slot| operands[usize::from(slot)].reg());
        let instructions = instantiate(machine, code, operands)
            .ok_or_else(|| self.error("internal error: chosen code does not fit"))?;
        Ok((result, filled.followed_by(machine, instructions)))
    }

    /// The register of the node that is bound, if it can serve, and else a new one. `result` is the node that the
    /// operand is to hold afterwards, if it is written.
    fn register_operand(
        &mut self,
        class: ClassId,
        bound: Bound,
        result: Option<Id>,
        at: usize,
        filled: &mut Filled,
    ) -> Result<Reg, Error> {
        let machine = self.control.machine;
        let described = machine.registers.class(class);
        let source = match bound {
            Bound::Node(node, place) => Some((node, self.demand(node, place, at)?)),
            _ => None,
        };
        match source {
            Some((node, reg))
                if result.is_none() && described.contains(reg) && !self.cover.is_short(node, class) =>
            {
                Ok(reg)
            }
            None if !self.cover.build.patterns.banks.is_general(machine, described) => {
                Ok(self.routine.add_virtual(machine, class))
            }
            _ => {
                let bits = described.width().max(result.map_or(0, |root| self.cover.build.bits(root)));
                let reg = self.fresh(described.file, bits)?;
                filled.units.extend(machine.registers.units_of(reg, class));
                filled.copies.extend(source.map(|(node, from)| self.copy(reg, from, node)));
                Ok(reg)
            }
        }
    }
}

/// The new registers among a pattern's operands, and the copies that fill some of them.
#[derive(Default)]
struct Filled {
    units: Vec<Reg>,
    copies: Vec<Op>,
}

impl Filled {
    /// The copies and then the instructions. A unit that is read before anything writes it is made undefined.
    fn followed_by(self, machine: &Machine, instructions: Vec<Instruction>) -> Vec<Op> {
        let Self { units: mut unset, copies: mut ops } = self;
        unset.retain(|unit| ops.iter().all(|copy| !copy.writes(machine).contains(unit)));
        for instruction in instructions {
            let op = match machine.copied(&instruction) {
                Some((to, from)) => Op::copy(to, from, 1),
                None => instruction.into(),
            };
            let undefined = op.reads(machine).into_iter().filter(|unit| unset.contains(unit));
            ops.extend(undefined.map(|to| Op::from(Action::Undefined { to, units: 1 })));
            unset.retain(|unit| !op.writes(machine).contains(unit));
            ops.push(op);
        }
        ops
    }
}
