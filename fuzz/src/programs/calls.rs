//! The calls that every program gets, in the interpreter and in the simulator.

use fastrand::Rng;
use fugato_ir::{Datum, Interpreter, Module, Passing, Signature, Type, float};
use fugato_sim::{Kind, Program, Region, Value};

use super::ENTRY;
use super::statements::MOST_TRIPS;
use crate::caller;

/// The three buffers lie in one object, so that they can overlap.
const ARENA_BYTES: usize = 56 << 10;
const ARENA_START: u64 = 0x2000_0000;
const APART: [u64; 3] = [0x2400, 0x7000, 0xb800];

const MOST_STEPS: u64 = 5_000_000;

pub(super) struct Call {
    count: u32,
    /// From the start of the arena.
    buffers: [u64; 3],
    scalars: Vec<Value>,
    arena: Vec<u8>,
}

/// What a call leaves behind.
pub(super) struct Effect {
    result: u64,
    arena: Vec<u8>,
}

impl Call {
    /// They depend only on the signature, so a saved program needs nothing else.
    pub fn all(signature: &Signature) -> Vec<Self> {
        let counts =
            [(0, 0), (1, 8), (2, 0), (5, -8), (13, 0), (17, 16), (MOST_TRIPS, 0), (MOST_TRIPS - 1, 8)];
        counts.into_iter().map(|(count, distance)| Self::new(signature, count, distance)).collect()
    }

    /// Unless `distance` is 0 or the pointers are `restrict`, the buffers are so many bytes apart.
    fn new(signature: &Signature, count: u32, distance: i64) -> Self {
        let rng = &mut Rng::with_seed(count.into());
        let overlaps = distance != 0 && !signature.parameters[1].restrict;
        let buffers = if overlaps {
            [0, distance, -3 * distance].map(|shift| APART[1].wrapping_add_signed(shift))
        } else {
            APART
        };
        let scalars = signature.parameters[4..]
            .iter()
            .map(|parameter| scalar(parameter.ty, &parameter.passing, rng))
            .collect();
        // Random bytes would make floats that are mostly huge or tiny, and integers that are never equal.
        let word = |rng: &mut Rng| match count % 3 {
            1 => rng.u64(..),
            2 => rng.u64(..) & 0x80ff_ffff_80ff_ffff | 0x3f00_0000_4000_0000,
            _ => rng.u64(..) & [0x0000_0007_0000_0007, 0xff, u64::MAX, 0x8000_0001_8000_0001][rng.usize(..4)],
        };
        let mut arena = vec![0; ARENA_BYTES];
        arena.chunks_exact_mut(8).for_each(|bytes| bytes.copy_from_slice(&word(rng).to_le_bytes()));
        Self { count, buffers, scalars, arena }
    }

    pub fn interpret(&self, module: &Module) -> Result<Effect, String> {
        let mut interpreter = Interpreter::new(module);
        (interpreter.strict, interpreter.step_limit) = (true, MOST_STEPS);
        let start = interpreter.allocate(&self.arena, 64);
        let words = [self.count.into()].into_iter().chain(self.buffers.map(|offset| start + offset));
        let arguments: Vec<Datum> = words
            .chain(self.scalars.iter().map(|scalar| scalar.pattern))
            .map(|word| Datum::scalar(word.into()))
            .collect();
        let entry = module.function_named(ENTRY).ok_or("the entry is gone")?;
        let results = interpreter.call(entry, &arguments).map_err(|fault| fault.to_string())?;
        let arena = interpreter.read(start, ARENA_BYTES as u64).map_err(|problem| problem.to_string())?;
        Ok(Effect { result: results[0].bits() as u64, arena: arena.to_vec() })
    }

    /// Also checks that the registers which a callee must save are as they were.
    pub fn simulate(&self, program: &Program) -> Result<Effect, String> {
        let machine = program.module.machine;
        let bytes = self.arena.clone();
        let arena = Region { name: "the arena".to_owned(), start: ARENA_START, bytes, writable: true };
        let count = Value { kind: Kind::Signed(32), pattern: self.count.into() };
        let buffers =
            self.buffers.map(|offset| Value { kind: Kind::pointer(machine), pattern: ARENA_START + offset });
        let arguments = [&[count], &buffers[..], &self.scalars].concat();
        let mut simulator = caller::prepare(program, [arena], &arguments)?;
        let entry = program.entry(ENTRY).ok_or("the entry is gone")?;
        caller::checked(&mut simulator, |simulator| simulator.run(entry, 4 * MOST_STEPS))?;
        let state = &simulator.state;
        let result = state.result(Kind::Unsigned(64)).ok_or("no registers hold the result")?.pattern;
        Ok(Effect {
            result,
            arena: state.memory.bytes(ARENA_START, ARENA_BYTES).unwrap_or_default().to_vec(),
        })
    }

    /// How `found` differs from `expected`, if it does.
    pub fn difference(&self, expected: &Effect, found: Result<Effect, String>) -> Option<String> {
        let difference = match found {
            Err(fault) => fault,
            Ok(found) if found.result != expected.result => {
                format!("the result is {:#x}, not {:#x}", found.result, expected.result)
            }
            Ok(found) if found.arena == expected.arena => return None,
            Ok(found) => {
                let at = found
                    .arena
                    .iter()
                    .zip(&expected.arena)
                    .position(|(found, expected)| found != expected)?
                    & !7;
                let word =
                    |effect: &Effect| u64::from_le_bytes(std::array::from_fn(|byte| effect.arena[at + byte]));
                let (buffer, offset) = (0..3)
                    .map(|number| (number + 1, at as i64 - self.buffers[number] as i64))
                    .min_by_key(|place| place.1.abs())?;
                format!(
                    "the 8 bytes at %{buffer}{offset:+} are {:#018x}, not {:#018x}",
                    word(&found),
                    word(expected)
                )
            }
        };
        Some(format!("with count {}, {difference}", self.count))
    }
}

fn scalar(ty: Type, passing: &Passing, rng: &mut Rng) -> Value {
    let width = ty.lane_bits(0);
    match passing {
        _ if ty.is_float() => {
            Value { kind: Kind::Float(width), pattern: float::from_f64(rng.f64() * 8.0 - 4.0, width) as u64 }
        }
        Passing::SignExtend => Value { kind: Kind::Signed(width), pattern: rng.u64(..) },
        Passing::ZeroExtend => Value { kind: Kind::Unsigned(width), pattern: rng.u64(..) },
        // A narrow one arrives with junk above it.
        _ => Value { kind: Kind::Unsigned(width.max(32)), pattern: rng.u64(..) },
    }
}
