//! The interpreter, which defines what a module means. It expects one that [`crate::verify`] accepts.
//!
//! It keeps its own stacks of calls and regions, so no program overflows the host's.

mod fault;
mod frame;
mod library;
mod memory;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

pub use self::fault::{Fault, Problem};
use self::frame::{Frame, Step};
use self::memory::Memory;
use crate::{Datum, FunctionId, GlobalId, Module, OpKind, Passing, Signature, Symbol, Type, mask};

const MAX_CALL_DEPTH: usize = 10_000;
const FIRST_FUNCTION_ADDRESS: u64 = 0x1000;
const FUNCTION_SPACING: u64 = 4;

type Outside<'m> = Box<dyn FnMut(&[Datum]) -> Vec<Datum> + 'm>;

pub struct Interpreter<'m> {
    module: &'m Module,
    memory: Memory,
    /// Zero for a global that there was no room for.
    globals: SecondaryMap<GlobalId, u64>,
    outside: FxHashMap<String, Outside<'m>>,
    /// How many operations have been executed, over all calls.
    pub steps: u64,
    pub step_limit: u64,
    /// Also fault on a misaligned access, on a loop that ends before its `least_trips`, and when an
    /// unspecified scalar integer decides a branch, is an address, or leaves the function.
    pub strict: bool,
}

impl<'m> Interpreter<'m> {
    /// Sets up the globals. One that another module defines is filled with zeros.
    pub fn new(module: &'m Module) -> Self {
        let mut interpreter = Self {
            module,
            memory: Memory::default(),
            globals: SecondaryMap::new(),
            outside: FxHashMap::default(),
            steps: 0,
            step_limit: 1 << 30,
            strict: false,
        };
        for (id, global) in &module.globals {
            interpreter.globals[id] =
                interpreter.memory.allocate(global.size, global.align.into()).unwrap_or(0);
        }
        for id in module.globals.keys() {
            // A global that did not fit faults when it is used.
            interpreter.initialize(id).ok();
        }
        interpreter
    }

    fn initialize(&mut self, id: GlobalId) -> Result<(), Problem> {
        let (global, start) = (&self.module.globals[id], self.globals[id]);
        self.memory.write(start, global.contents.as_deref().unwrap_or_default())?;
        for relocation in &global.relocations {
            let target = self.address_of(relocation.symbol).wrapping_add_signed(relocation.addend);
            let bytes = Datum::scalar(target.into()).to_bytes(Type::POINTER, self.module.pointer_bits);
            self.memory.write(start + relocation.offset, &bytes)?;
        }
        if global.constant {
            self.memory.protect(start);
        }
        Ok(())
    }

    /// The address of a new object that holds `bytes`: null if there is no room.
    pub fn allocate(&mut self, bytes: &[u8], align: u64) -> u64 {
        let address = self.memory.allocate(bytes.len() as u64, align);
        address.and_then(|address| self.memory.write(address, bytes).map(|()| address)).unwrap_or(0)
    }

    pub fn read(&self, address: u64, size: u64) -> Result<&[u8], Problem> {
        self.memory.read(address, size)
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Problem> {
        self.memory.write(address, bytes)
    }

    pub fn address_of(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Function(id) => FIRST_FUNCTION_ADDRESS + FUNCTION_SPACING * id.index() as u64,
            Symbol::Global(id) => self.globals[id],
        }
    }

    /// Supplies a function that the module only declares.
    pub fn define(&mut self, name: &str, function: impl FnMut(&[Datum]) -> Vec<Datum> + 'm) {
        self.outside.insert(name.to_owned(), Box::new(function));
    }

    /// Arguments are cut to the widths of the parameters.
    pub fn call(&mut self, id: FunctionId, arguments: &[Datum]) -> Result<Vec<Datum>, Fault> {
        let function = &self.module.functions[id];
        let height = self.memory.stack_height();
        let mut frames = Vec::new();
        let outcome = self.run(id, arguments, &mut frames);
        self.memory.pop_to(height);
        outcome.map_err(|problem| {
            let (function, position) = match frames.last() {
                Some(frame) => (frame.function, frame.function[frame.current].position),
                None => (function, function.position),
            };
            Fault { problem, function: function.name.clone(), position }
        })
    }

    fn run(
        &mut self,
        id: FunctionId,
        arguments: &[Datum],
        frames: &mut Vec<Frame<'m>>,
    ) -> Result<Vec<Datum>, Problem> {
        let signature = &self.module.functions[id].signature;
        let mut returned = self.enter(id, signature, arguments, frames)?;
        while let Some(frame) = frames.last_mut() {
            if let Some(results) = returned.take() {
                frame.finish_call(results)?;
            }
            match frame.run(self)? {
                Step::Return(results) => {
                    self.memory.pop_to(frame.stack_height);
                    frames.pop();
                    returned = Some(results);
                }
                Step::Call(mut arguments) => {
                    let function = frame.function;
                    let OpKind::Call(call) = &function[frame.current].kind else {
                        unreachable!("not a call")
                    };
                    let callee = call.callee.or_else(|| self.function_at(arguments.pop()?.bits() as u64));
                    returned =
                        self.enter(callee.ok_or(Problem::BadCall)?, &call.signature, &arguments, frames)?;
                }
            }
        }
        Ok(returned.unwrap_or_default())
    }

    fn function_at(&self, address: u64) -> Option<FunctionId> {
        let offset = address.checked_sub(FIRST_FUNCTION_ADDRESS)?;
        let index = (offset / FUNCTION_SPACING) as usize;
        (offset.is_multiple_of(FUNCTION_SPACING) && index < self.module.functions.len())
            .then(|| FunctionId::new(index))
    }

    /// Pushes a frame, or gives the results at once if the function is not the module's own.
    fn enter(
        &mut self,
        id: FunctionId,
        signature: &Signature,
        arguments: &[Datum],
        frames: &mut Vec<Frame<'m>>,
    ) -> Result<Option<Vec<Datum>>, Problem> {
        let function = &self.module.functions[id];
        if function.body.is_none() {
            return Ok(Some(match self.outside.get_mut(&function.name) {
                Some(outside) => outside(arguments),
                None => library::call(
                    &function.name,
                    signature,
                    arguments,
                    &mut self.memory,
                    function.pointer_bits,
                )?,
            }));
        }
        if frames.len() >= MAX_CALL_DEPTH {
            return Err(Problem::CallsTooDeep);
        }
        let height = self.memory.stack_height();
        let mut received = Vec::new();
        for (number, parameter) in function.signature.parameters.iter().enumerate() {
            let fits = |argument: &&Datum| argument.lanes().len() == parameter.ty.lanes as usize;
            let argument = arguments.get(number).filter(fits).ok_or(Problem::BadCall)?;
            received.push(if let Passing::Aggregate(aggregate) = &parameter.passing {
                let copy = self.memory.push(aggregate.size, aggregate.align.into())?;
                self.memory.copy(copy, argument.bits() as u64, aggregate.size)?;
                Datum::scalar(copy.into())
            } else {
                let kept = mask(parameter.ty.lane_bits(function.pointer_bits));
                Datum::from_fn(parameter.ty.lanes, |lane| argument.lanes()[lane] & kept)
            });
        }
        frames.push(Frame::new(function, received, height));
        Ok(None)
    }
}
