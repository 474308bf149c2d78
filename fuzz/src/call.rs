//! Calls a function in the simulator, and compares what two versions of it leave behind.

use std::fmt;

use fastrand::Rng;
use fugato_machine::Machine;
use fugato_machine::meaning::mask;
use fugato_sim::{Fault, Program, Region, Simulator, State, Touch};

use crate::generate::{self, FUNCTION};

/// All buffers lie in one region, so that a pointer may walk from one into the next.
const ARENA_START: u64 = 0x2000_0000;
const ARENA_BYTES: usize = 1 << 16;
/// From the start of the arena.
const TABLE_OFFSET: u64 = 0x100;
const BUFFER_OFFSETS: [u64; 3] = [0x5000, 0x8800, 0xc000];
/// The part of the stack that belongs to the caller.
const CALLER_BYTES: u64 = 64;

/// What memory and registers hold before any call of a case.
pub struct Background {
    arena: Vec<u8>,
    registers: Vec<u128>,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub count: u64,
    pointers: [u64; 3],
    origin: u64,
}

/// A call that has returned.
pub struct Run<'p> {
    state: State<'p>,
    pub steps: u64,
    /// Whether it came by the address that was watched.
    pub has_visited: bool,
    /// The stack pointer at the call. What lies below it is scratch.
    stack_pointer: u64,
}

impl Background {
    /// Random bytes, or floats near 1, since infinities and NaNs would hide a wrong operand.
    pub fn new(machine: &Machine, rng: &mut Rng) -> Self {
        const KEPT: u64 = 0x80ff_ffff_80ff_ffff;
        const EXPONENTS: u64 = 0x3f00_0000_3f00_0000;
        let holds_floats = rng.bool();
        let mut word = || if holds_floats { rng.u64(..) & KEPT | EXPONENTS } else { rng.u64(..) };
        let mut arena = vec![0; ARENA_BYTES];
        arena.chunks_exact_mut(8).for_each(|bytes| bytes.copy_from_slice(&word().to_le_bytes()));
        let registers = machine.registers.units().map(|_| u128::from(word()) << 64 | u128::from(word()));
        Self { arena, registers: registers.collect() }
    }
}

impl Call {
    pub fn apart(count: u64) -> Self {
        Self { count, pointers: BUFFER_OFFSETS.map(|offset| ARENA_START + offset), origin: 5000 }
    }

    /// Each pointer is apart from the others, equal to the middle one, or near it. The counter's origin
    /// is often just where signed or unsigned numbers wrap.
    pub fn random(machine: &Machine, count: u64, rng: &mut Rng) -> Self {
        let mut call = Self::apart(count);
        let least_shift = if machine.memory.aligned { 3 } else { 0 };
        let (shared, overlaps) = (call.pointers[1], rng.u32(..4) > 0);
        for pointer in call.pointers.iter_mut().filter(|_| overlaps) {
            *pointer = match rng.u32(..10) {
                ..2 => *pointer,
                2..5 => shared,
                5..8 => shared.wrapping_add_signed(rng.i64(-8..=8) << rng.u32(least_shift..=4)),
                8 => shared.wrapping_add_signed((rng.i64(-2..=2) + count as i64) << rng.u32(least_shift..=4)),
                _ => shared.wrapping_add_signed((rng.i64(-2..=2) - count as i64) << rng.u32(least_shift..=4)),
            };
        }
        if overlaps && rng.u32(..8) == 0 {
            call.pointers[rng.usize(..3)] = ARENA_START + TABLE_OFFSET + 8 * rng.u64(..8);
        }
        let edge = [0, 1 << 31, 1 << 32, 1 << 63, rng.u64(..), rng.u64(..)][rng.usize(..6)];
        call.origin = edge.wrapping_add_signed(rng.i64(-4..=4) * count as i64 + rng.i64(-3..=3));
        call
    }

    pub fn run<'p>(
        &self,
        program: &'p Program,
        background: &Background,
        most_steps: u64,
        watched: Option<u64>,
    ) -> Result<Run<'p>, Fault> {
        let machine = program.module.machine;
        let mut simulator = Simulator::with_stack(program, 1 << 12);
        let state = &mut simulator.state;
        let stack_pointer = state.get(machine.abi.stack_pointer) as u64 - CALLER_BYTES;
        machine.registers.units().zip(&background.registers).for_each(|(reg, &value)| state.set(reg, value));
        state.set(machine.abi.stack_pointer, stack_pointer.into());
        let [a, b, c] = self.pointers;
        let arguments = [self.count, a, b, c, ARENA_START + TABLE_OFFSET, self.origin];
        generate::arguments(machine)
            .into_iter()
            .zip(arguments)
            .for_each(|(reg, value)| state.set(reg, value.into()));
        let bytes = background.arena.clone();
        state.memory.map(Region { name: "the arena".to_owned(), start: ARENA_START, bytes, writable: true });
        state.touched = Some(Vec::new());
        let entry = program.entry(FUNCTION).unwrap_or_default();
        let (steps, has_visited) = simulator.run_watching(entry, most_steps, watched.unwrap_or_default())?;
        Ok(Run { state: simulator.state, steps, has_visited, stack_pointer })
    }
}

impl Run<'_> {
    /// The first thing that a caller could see the rewritten code do otherwise.
    pub fn difference(&self, rewritten: &Run) -> Option<String> {
        self.register_difference(rewritten)
            .or_else(|| self.memory_difference(rewritten))
            .or_else(|| self.new_access(rewritten))
    }

    fn register_difference(&self, rewritten: &Run) -> Option<String> {
        let Machine { abi, registers, .. } = self.state.machine;
        let whole = abi.results().chain(abi.reserved.iter().copied());
        let mut observed = whole.map(|reg| (reg, u128::BITS)).chain(abi.callee_saved.iter().copied());
        observed.find_map(|(reg, bits)| {
            let [old, new] = [self, rewritten].map(|run| run.state.get(reg) & mask(bits));
            (old != new).then(|| format!("{} ends as {new:#x}, not {old:#x}", registers.unit_name(reg)))
        })
    }

    fn memory_difference(&self, rewritten: &Run) -> Option<String> {
        let observed = [(ARENA_START, ARENA_BYTES), (self.stack_pointer, CALLER_BYTES as usize)];
        observed.into_iter().find_map(|(start, length)| {
            let (old, new) =
                (self.state.memory.bytes(start, length)?, rewritten.state.memory.bytes(start, length)?);
            let at = (old != new).then(|| old.iter().zip(new).position(|(old, new)| old != new))??;
            Some(format!(
                "the byte at {:#x} ends as {:#04x}, not {:#04x}",
                start + at as u64,
                new[at],
                old[at]
            ))
        })
    }

    /// An access that would fault or race if the buffers held no more than the original touches.
    fn new_access(&self, rewritten: &Run) -> Option<String> {
        let granule = self.state.memory.granule.max(1);
        let pieces = |touch: &Touch, size: u64| {
            let start = touch.address - ARENA_START;
            (start / size) as usize..=((start + touch.bytes - 1) / size) as usize
        };
        let mut is_readable = vec![false; ARENA_BYTES / granule as usize];
        let mut is_writable = vec![false; ARENA_BYTES];
        for touch in self.arena_touches() {
            is_readable[pieces(touch, granule)].fill(true);
            if touch.store {
                is_writable[pieces(touch, 1)].fill(true);
            }
        }
        let is_new = |touch: &&Touch| match touch.store {
            true => is_writable[pieces(touch, 1)].contains(&false),
            false => is_readable[pieces(touch, granule)].contains(&false),
        };
        let Touch { address, bytes, store } = rewritten.arena_touches().find(is_new)?;
        Some(format!("the {bytes}-byte {} at {address:#x} is new", if *store { "store" } else { "load" }))
    }

    fn arena_touches(&self) -> impl Iterator<Item = &Touch> {
        let arena = ARENA_START..ARENA_START + ARENA_BYTES as u64;
        self.state.touched.iter().flatten().filter(move |touch| arena.contains(&touch.address))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, pointers: [a, b, c], origin } = self;
        write!(
            formatter,
            "{FUNCTION}({count}, {a:#x}, {b:#x}, {c:#x}, {:#x}, {origin:#x})",
            ARENA_START + TABLE_OFFSET
        )
    }
}
