//! One call of a kernel, in the interpreter and in the simulator, and the comparison of the two.

use fugato_ir::{Datum, FunctionId, Interpreter, Module, Parameter, Passing, Signature, Type, float};
use fugato_sim::{Kind, Program, Region, Value};

use crate::caller;

const FIRST_BUFFER: u64 = 0x2000_0000;
const BUFFER_SPACING: u64 = 1 << 24;
const MOST_STEPS: u64 = 50_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    pub is_float: bool,
    pub bytes: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Buffer {
    pub element: Element,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Argument {
    Number(u64),
    Pointer { buffer: usize, offset: u64 },
}

pub(super) struct Call {
    pub arguments: Vec<Argument>,
    pub buffers: Vec<Buffer>,
}

/// Where the buffers lie. Nothing lies next to them, so a stray access faults in any layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    AlignedStarts,
    AlignedEnds,
    /// The first buffer starts so many elements past an aligned address, and each other one element later.
    Staggered(u64),
}

/// What a call leaves behind.
pub(super) struct Effect {
    result: Option<Buffer>,
    buffers: Vec<Buffer>,
}

impl Layout {
    pub const ALL: [Self; 4] =
        [Self::AlignedStarts, Self::AlignedEnds, Self::Staggered(1), Self::Staggered(2)];

    fn start(self, number: u64, buffer: &Buffer) -> u64 {
        let aligned = FIRST_BUFFER + number * BUFFER_SPACING;
        match self {
            Self::AlignedStarts => aligned,
            Self::AlignedEnds => aligned + BUFFER_SPACING / 2 - buffer.bytes.len() as u64,
            Self::Staggered(first) => aligned + (first + number) * buffer.element.bytes as u64,
        }
    }
}

impl Call {
    fn words<'a>(&'a self, starts: &'a [u64]) -> impl Iterator<Item = u64> + 'a {
        self.arguments.iter().map(|&argument| match argument {
            Argument::Number(word) => word,
            Argument::Pointer { buffer, offset } => starts[buffer] + offset,
        })
    }

    pub fn interpret(&self, module: &Module, id: FunctionId) -> Result<Effect, String> {
        let mut interpreter = Interpreter::new(module);
        let starts = Vec::from_iter(self.buffers.iter().map(|it| interpreter.allocate(&it.bytes, 64)));
        let arguments = Vec::from_iter(self.words(&starts).map(|word| Datum::scalar(word.into())));
        let results = interpreter.call(id, &arguments).map_err(|fault| fault.to_string())?;
        let mut buffers = self.buffers.clone();
        for (buffer, &start) in buffers.iter_mut().zip(&starts) {
            buffer.read_back(&interpreter, start)?;
        }
        let result = module.functions[id].signature.results.first().zip(results.first());
        let result = result.map(|(declared, value)| Buffer::of_scalar(declared.ty, value.bits() as u64));
        Ok(Effect { result, buffers })
    }

    /// Also gives the modelled cycles.
    pub fn simulate(
        &self,
        program: &Program,
        entry: u64,
        signature: &Signature,
        layout: Layout,
    ) -> Result<(Effect, u64), String> {
        let starts = Vec::from_iter((0..).zip(&self.buffers).map(|(number, it)| layout.start(number, it)));
        let region = |(number, (buffer, &start)): (usize, (&Buffer, &u64))| Region {
            name: format!("buffer {}", number + 1),
            start,
            bytes: buffer.bytes.clone(),
            writable: true,
        };
        let pointer_bits = program.module.machine.layout.pointer_bits;
        let value = |(pattern, parameter)| passed(pattern, parameter, pointer_bits);
        let arguments = Vec::from_iter(self.words(&starts).zip(&signature.parameters).map(value));
        let regions = self.buffers.iter().zip(&starts).enumerate().map(region);
        let mut simulator = caller::prepare(program, regions, &arguments)?;
        let profile = caller::checked(&mut simulator, |simulator| simulator.run_timed(entry, MOST_STEPS))?;

        let (state, mut buffers) = (&simulator.state, self.buffers.clone());
        for (buffer, &start) in buffers.iter_mut().zip(&starts) {
            buffer.bytes = state.memory.bytes(start, buffer.bytes.len()).unwrap_or_default().to_vec();
        }
        let result = signature.results.first().and_then(|declared| {
            let value = state.result(passed(0, declared, pointer_bits).kind)?;
            Some(Buffer::of_scalar(declared.ty, value.pattern))
        });
        Ok((Effect { result, buffers }, profile.cycles))
    }
}

/// An `int` arrives with junk above it, if its register is wider.
fn passed(pattern: u64, parameter: &Parameter, pointer_bits: u32) -> Value {
    let bits = parameter.ty.lane_bits(pointer_bits);
    match parameter.passing {
        _ if parameter.ty.is_float() => Value { kind: Kind::Float(bits), pattern },
        Passing::SignExtend => Value { kind: Kind::Signed(bits), pattern },
        _ if bits == 32 && pointer_bits == 64 => {
            Value { kind: Kind::Unsigned(64), pattern: pattern | 0xdead_beef << 32 }
        }
        _ => Value { kind: Kind::Unsigned(bits), pattern },
    }
}

impl Effect {
    /// How `found` differs from this, if it does.
    pub fn difference(&self, found: &Self) -> Option<String> {
        match (&self.result, &found.result) {
            (Some(expected), Some(found)) if let Some((_, how)) = expected.difference(found) => {
                return Some(format!("the result {how}"));
            }
            (Some(_), None) => return Some("no register holds the result".to_owned()),
            _ => {}
        }
        (1..).zip(self.buffers.iter().zip(&found.buffers)).find_map(|(number, (expected, found))| {
            expected.difference(found).map(|(at, how)| format!("element {at} of buffer {number} {how}"))
        })
    }
}

impl Buffer {
    /// A pointer is not compared, since the interpreter has other addresses.
    fn of_scalar(ty: Type, pattern: u64) -> Self {
        let element = Element { is_float: ty.is_float(), bytes: ty.bytes(64) as usize };
        let kept = if ty.is_pointer() { 0 } else { element.bytes };
        Self { element, bytes: pattern.to_le_bytes()[..kept].to_vec() }
    }

    pub fn read_back(&mut self, interpreter: &Interpreter, start: u64) -> Result<(), String> {
        let bytes =
            interpreter.read(start, self.bytes.len() as u64).map_err(|problem| problem.to_string())?;
        self.bytes.copy_from_slice(bytes);
        Ok(())
    }

    fn patterns(&self) -> impl Iterator<Item = u128> {
        let pattern = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte));
        self.bytes.chunks(self.element.bytes).map(pattern)
    }

    /// The first element that differs, and how. Floats get the referee's tolerances, since the kernels
    /// allow contraction: a fraction of the buffer's largest value.
    fn difference(&self, found: &Self) -> Option<(usize, String)> {
        if self.bytes == found.bytes {
            return None;
        }
        let bits = 8 * self.element.bytes as u32;
        let mut unequal = self.patterns().zip(found.patterns()).enumerate().filter(|(_, (a, b))| a != b);
        if !self.element.is_float {
            return unequal.next().map(|(at, (wanted, got))| (at, format!("is {got:#x}, not {wanted:#x}")));
        }
        let number = |pattern| float::to_f64(pattern, bits);
        let finite = self.patterns().map(number).filter(|number| number.is_finite());
        let allowed = finite.map(f64::abs).fold(1.0, f64::max) * if bits == 64 { 1e-10 } else { 1e-4 };
        unequal.find_map(|(at, (wanted, got))| {
            let (wanted, got) = (number(wanted), number(got));
            let is_close = (wanted - got).abs() <= allowed || (wanted.is_nan() && got.is_nan());
            (!is_close).then(|| (at, format!("is {got:?}, not {wanted:?}")))
        })
    }
}
