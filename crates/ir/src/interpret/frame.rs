//! One call in progress: its values, and the regions that it is in.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Interpreter, Problem};
use crate::evaluate::is_unspecified;
use crate::{Access, BinaryOp, Datum, Function, Op, OpKind, Region, Slot, Value, evaluate};

#[derive(Clone)]
struct Held {
    datum: Datum,
    /// Tracked only by a strict interpreter.
    unspecified: bool,
}

impl From<Datum> for Held {
    fn from(datum: Datum) -> Self {
        Self { datum, unspecified: false }
    }
}

struct Cursor {
    /// None for the function's body.
    owner: Option<Op>,
    region: Region,
    next: usize,
    iteration: u128,
}

pub(super) enum Step {
    Call(Vec<Datum>),
    Return(Vec<Datum>),
}

pub(super) struct Frame<'m> {
    pub function: &'m Function,
    pub current: Op,
    pub stack_height: usize,
    values: Vec<Held>,
    /// Allocated when the frame first runs, below any dynamic allocation.
    slots: Option<SecondaryMap<Slot, u64>>,
    cursors: Vec<Cursor>,
}

impl<'m> Frame<'m> {
    pub fn new(function: &'m Function, arguments: Vec<Datum>, stack_height: usize) -> Self {
        let body = function.body.expect("only a defined function gets a frame");
        let mut frame = Self {
            function,
            current: function[body].ops[0],
            stack_height,
            values: vec![Datum::scalar(0).into(); function.values.len()],
            slots: None,
            cursors: vec![Cursor { owner: None, region: body, next: 0, iteration: 0 }],
        };
        frame.assign(&function[body].parameters, arguments.into_iter().map(Held::from));
        frame
    }

    pub fn finish_call(&mut self, results: Vec<Datum>) -> Result<(), Problem> {
        let expected = &self.function[self.current].results;
        let fits =
            |(value, datum): (&Value, &Datum)| self.function.ty(*value).lanes as usize == datum.lanes().len();
        if results.len() < expected.len() || !expected.iter().zip(&results).all(fits) {
            return Err(Problem::BadCall);
        }
        self.assign(expected, results.into_iter().map(Held::from));
        Ok(())
    }

    /// Runs until the function calls another or returns.
    pub fn run(&mut self, machine: &mut Interpreter<'m>) -> Result<Step, Problem> {
        if self.slots.is_none() {
            let mut slots = SecondaryMap::new();
            for (slot, data) in &self.function.slots {
                slots[slot] = machine.memory.push(data.size, data.align.into())?;
            }
            self.slots = Some(slots);
        }
        loop {
            let cursor = self.cursors.last_mut().expect("a body ends in a return");
            self.current = self.function[cursor.region].ops[cursor.next];
            cursor.next += 1;
            machine.steps += 1;
            if machine.steps > machine.step_limit {
                return Err(Problem::StepLimit);
            }
            let data = &self.function[self.current];
            match &data.kind {
                OpKind::Call(_) => return Ok(Step::Call(self.specified_operands()?)),
                OpKind::Return => return Ok(Step::Return(self.specified_operands()?)),
                kind if kind.is_terminator() || !data.regions.is_empty() => self.transfer(machine.strict)?,
                _ => {
                    let result = self.execute(machine)?;
                    self.assign(&data.results, result);
                }
            }
        }
    }

    fn assign(&mut self, values: &[Value], held: impl IntoIterator<Item = Held>) {
        for (value, held) in values.iter().zip(held) {
            self.values[value.index()] = held;
        }
    }

    fn operand(&self, number: usize) -> &Held {
        &self.values[self.function[self.current].operands[number].index()]
    }

    fn operands_from(&self, first: usize) -> Vec<Held> {
        (first..self.function[self.current].operands.len())
            .map(|number| self.operand(number).clone())
            .collect()
    }

    fn specified(&self, number: usize) -> Result<&Datum, Problem> {
        let held = self.operand(number);
        if held.unspecified {
            Err(Problem::BrokenPromise("an unspecified value is used"))
        } else {
            Ok(&held.datum)
        }
    }

    fn specified_operands(&self) -> Result<Vec<Datum>, Problem> {
        (0..self.function[self.current].operands.len())
            .map(|number| self.specified(number).cloned())
            .collect()
    }

    fn word(&self, number: usize) -> Result<u64, Problem> {
        Ok(self.specified(number)?.bits() as u64)
    }

    fn pointer(&self, access: Access, strict: bool) -> Result<u64, Problem> {
        let address = self.word(0)?;
        if strict && !address.is_multiple_of(access.align.into()) {
            return Err(Problem::BrokenPromise("an access is misaligned"));
        }
        Ok(address)
    }

    /// Executes an operation that leaves the flow of control alone.
    fn execute(&self, machine: &mut Interpreter<'m>) -> Result<Option<Held>, Problem> {
        let (function, data) = (self.function, &self.function[self.current]);
        let word = |word: u64| Ok(Some(Datum::scalar(word.into()).into()));
        match data.kind {
            OpKind::SymbolAddress(symbol) => return word(machine.address_of(symbol)),
            OpKind::SlotAddress(slot) => return word(self.slots.as_ref().map_or(0, |slots| slots[slot])),
            OpKind::Allocate { align } => return word(machine.memory.push(self.word(0)?, align.into())?),
            OpKind::SaveStack => return word(machine.memory.stack_height() as u64),
            OpKind::RestoreStack => machine.memory.pop_to((self.word(0)? as usize).max(self.stack_height)),
            OpKind::Load(access) => {
                let ty = function.ty(data.results[0]);
                let address = self.pointer(access, machine.strict)?;
                let bytes = machine.memory.read(address, ty.bytes(function.pointer_bits))?;
                return Ok(Some(Datum::from_bytes(bytes, ty, function.pointer_bits).into()));
            }
            OpKind::Store(access) => {
                let bytes = self.specified(1)?.to_bytes(function.ty(data.operands[1]), function.pointer_bits);
                machine.memory.write(self.pointer(access, machine.strict)?, &bytes)?;
            }
            OpKind::CopyMemory { .. } => machine.memory.copy(self.word(0)?, self.word(1)?, self.word(2)?)?,
            OpKind::SetMemory { .. } => {
                machine.memory.bytes_mut(self.word(0)?, self.word(2)?)?.fill(self.word(1)? as u8)
            }
            OpKind::Asm(ref asm) if asm.template.is_empty() && data.results.is_empty() => {}
            OpKind::Asm(_) => return Err(Problem::Assembly),
            _ => {
                let datum = evaluate(function, self.current, |number| &self.operand(number).datum);
                let datum = datum.ok_or(Problem::BadDivision)?;
                return Ok(Some(Held { datum, unspecified: machine.strict && self.result_is_unspecified() }));
            }
        }
        Ok(None)
    }

    fn result_is_unspecified(&self) -> bool {
        let data = &self.function[self.current];
        let Some(last) = data.operands.len().checked_sub(1) else { return false };
        if self.function.ty(data.results[0]).is_vector() {
            return false;
        }
        let is = |number: usize, bits: u128| {
            !self.operand(number).unspecified && self.operand(number).datum.bits() == bits
        };
        let is_flag = self.function.lane_bits(data.results[0]) == 1;
        match data.kind {
            OpKind::Select if is(0, 1) => self.operand(1).unspecified,
            OpKind::Select if is(0, 0) => self.operand(2).unspecified,
            OpKind::Binary(BinaryOp::And) if is_flag && (is(0, 0) || is(1, 0)) => false,
            OpKind::Binary(BinaryOp::Or) if is_flag && (is(0, 1) || is(1, 1)) => false,
            _ => {
                let [left, right] = [0, last].map(|number| self.operand(number).datum.bits());
                (0..=last).any(|number| self.operand(number).unspecified)
                    || is_unspecified(self.function, self.current, left, right)
            }
        }
    }

    /// Executes a terminator, or an operation that holds regions.
    fn transfer(&mut self, strict: bool) -> Result<(), Problem> {
        let (op, function) = (self.current, self.function);
        match function[op].kind {
            OpKind::If => {
                let arm = usize::from(self.word(0)? == 0);
                self.cursors.push(Cursor {
                    owner: Some(op),
                    region: function[op].regions[arm],
                    next: 0,
                    iteration: 0,
                });
            }
            OpKind::Block | OpKind::Loop(_) => self.iterate(op, 0, self.operands_from(0)),
            OpKind::For(hints) => {
                if self.specified(0)?.bits() < hints.least_trips.into() && strict {
                    return Err(Problem::BrokenPromise("a loop runs less often than it promised"));
                }
                self.iterate(op, 0, self.operands_from(1));
            }
            OpKind::Yield => {
                let cursor = self.cursors.pop().expect("a yield stands in a region");
                let owner = cursor.owner.expect("a body does not yield");
                if function[owner].kind.is_loop() {
                    self.iterate(owner, cursor.iteration + 1, self.operands_from(0));
                } else {
                    self.assign(&function[owner].results, self.operands_from(0));
                }
            }
            OpKind::Break(target) => {
                self.leave(target);
                self.assign(&function[target].results, self.operands_from(0));
            }
            OpKind::Continue(target) => {
                self.leave(target);
                self.iterate(target, 0, self.operands_from(0));
            }
            OpKind::Trap => return Err(Problem::Trap),
            _ => return Err(Problem::Unreachable),
        }
        Ok(())
    }

    fn leave(&mut self, target: Op) {
        while self.cursors.pop().is_some_and(|cursor| cursor.owner != Some(target)) {}
    }

    /// Enters the region of `owner`, unless it is a `For` that is done.
    fn iterate(&mut self, owner: Op, iteration: u128, carried: Vec<Held>) {
        let function = self.function;
        let (data, region) = (&function[owner], function[owner].regions[0]);
        let counted = matches!(data.kind, OpKind::For(_));
        if counted && iteration == self.values[data.operands[0].index()].datum.bits() {
            return self.assign(&data.results, carried);
        }
        let index = counted.then(|| Datum::scalar(iteration).into());
        self.assign(&function[region].parameters, index.into_iter().chain(carried));
        self.cursors.push(Cursor { owner: Some(owner), region, next: 0, iteration });
    }
}
