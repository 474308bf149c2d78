//! Makes up calls to a function whose signature is not known.

use fastrand::Rng;
use fugato_machine::Machine;
use fugato_sim::{Fault, Kind, Program, Simulator, Value};

/// Those beyond the argument registers go on the stack.
pub const ARGUMENTS: usize = 8;
/// A pointer has this many bytes before it, and fifteen times as many after it.
const LEAD_BYTES: usize = 1 << 10;
const BUFFER_BYTES: usize = 16 * LEAD_BYTES;
/// A count that is enough to enter most loops.
const PROBING_COUNT: u64 = 19;
const PROBING_STEPS: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Pointer,
    /// It changes which way the function goes, so it must be small.
    Count,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Number(u64),
    Pointer { buffer: usize, offset: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filling {
    Zeros,
    Bytes,
    /// Small enough to be indices.
    SmallWords,
    Floats,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub arguments: Vec<Argument>,
    pub buffers: Vec<(Filling, Vec<u8>)>,
    /// What the registers hold besides, by unit.
    registers: Vec<u128>,
}

/// A call that has returned.
pub struct Run<'p> {
    pub simulator: Simulator<'p>,
    pub steps: u64,
}

/// The fewest pointers with which the function returns, and what its other arguments are for.
pub fn find_roles(program: &Program, entry: u64) -> Option<Vec<Role>> {
    let mut masks = Vec::from_iter(0..1u32 << ARGUMENTS);
    masks.sort_by_key(|mask| mask.count_ones());
    let steps = |call: &Call| call.run(program, entry, PROBING_STEPS).ok().map(|run| run.steps);
    masks.into_iter().find_map(|mask| {
        let role = |at: usize| if mask >> at & 1 == 1 { Role::Pointer } else { Role::Count };
        let mut roles: Vec<Role> = (0..ARGUMENTS).map(role).collect();
        let mut call = Call::plain(program.module.machine, &roles);
        let plain_steps = steps(&call)?;
        for (at, role) in roles.iter_mut().enumerate().filter(|(_, role)| **role == Role::Count) {
            call.arguments[at] = Argument::Number(1.5f32.to_bits().into());
            if steps(&call) == Some(plain_steps) {
                *role = Role::Data;
            }
            call.arguments[at] = Argument::Number(PROBING_COUNT);
        }
        Some(roles)
    })
}

impl Call {
    fn plain(machine: &Machine, roles: &[Role]) -> Self {
        let mut call = Self {
            arguments: Vec::new(),
            buffers: Vec::new(),
            registers: vec![0; machine.registers.unit_count()],
        };
        for role in roles {
            let argument = match role {
                Role::Pointer => call.add_buffer(Filling::Zeros, &mut Rng::with_seed(0)),
                Role::Count | Role::Data => Argument::Number(PROBING_COUNT),
            };
            call.arguments.push(argument);
        }
        call
    }

    /// The first count is `size`. If `overlaps`, pointers may lie close together in one buffer.
    pub fn random(machine: &Machine, roles: &[Role], size: u64, overlaps: bool, rng: &mut Rng) -> Self {
        let registers =
            (0..machine.registers.unit_count()).map(|_| u128::from_le_bytes(floats(rng))).collect();
        let mut call = Self { arguments: Vec::new(), buffers: Vec::new(), registers };
        let usual = [Filling::Bytes, Filling::Floats][rng.usize(..2)];
        let mut size = Some(size);
        for role in roles {
            let argument = match role {
                Role::Count => Argument::Number(size.take().unwrap_or_else(|| rng.u64(1..=PROBING_COUNT))),
                Role::Data => Argument::Number(u64::from_le_bytes(floats(rng))),
                Role::Pointer if overlaps && !call.buffers.is_empty() && rng.u32(..4) > 0 => {
                    Argument::Pointer {
                        buffer: rng.usize(..call.buffers.len()),
                        offset: rng.i64(-12..=12) << rng.u32(1..=3),
                    }
                }
                Role::Pointer => {
                    call.add_buffer(if rng.u32(..4) == 0 { Filling::SmallWords } else { usual }, rng)
                }
            };
            call.arguments.push(argument);
        }
        call
    }

    fn add_buffer(&mut self, filling: Filling, rng: &mut Rng) -> Argument {
        let mut bytes = vec![0; BUFFER_BYTES];
        match filling {
            Filling::Zeros => {}
            Filling::Bytes => rng.fill(&mut bytes),
            Filling::SmallWords => bytes.iter_mut().step_by(4).for_each(|byte| *byte = rng.u8(..64)),
            Filling::Floats => {
                bytes.chunks_exact_mut(4).for_each(|word| word.copy_from_slice(&floats::<4>(rng)))
            }
        }
        self.buffers.push((filling, bytes));
        Argument::Pointer { buffer: self.buffers.len() - 1, offset: 0 }
    }

    pub fn run<'p>(&self, program: &'p Program, entry: u64, step_limit: u64) -> Result<Run<'p>, Fault> {
        let machine = program.module.machine;
        let mut simulator = Simulator::new(program);
        let state = &mut simulator.state;
        for (reg, &value) in machine.registers.units().zip(&self.registers) {
            if reg != machine.abi.stack_pointer {
                state.set(reg, value);
            }
        }
        let allocate = |(at, (_, bytes)): (usize, &(Filling, Vec<u8>))| {
            state.memory.allocate(&buffer_name(at), bytes.clone()).expect("a few small buffers fit")
                + LEAD_BYTES as u64
        };
        let starts: Vec<u64> = self.buffers.iter().enumerate().map(allocate).collect();
        let value = |argument: &Argument| {
            let pattern = match *argument {
                Argument::Number(number) => number,
                Argument::Pointer { buffer, offset } => starts[buffer].wrapping_add_signed(offset),
            };
            Value { kind: Kind::pointer(machine), pattern }
        };
        state
            .pass_arguments(&Vec::from_iter(self.arguments.iter().map(value)))
            .expect("a few arguments fit on the stack");
        let steps = simulator.run(entry, step_limit)?;
        Ok(Run { simulator, steps })
    }

    /// Where a byte of a region lies, in the terms in which the call is shown.
    pub fn place(&self, region: &str, offset: usize) -> String {
        if (0..self.buffers.len()).any(|at| buffer_name(at) == region) {
            format!("{region}{:+}", offset as i64 - LEAD_BYTES as i64)
        } else {
            format!("offset {offset} of {region}")
        }
    }

    /// The call, as far as the last argument that is known to matter.
    pub fn show(&self, function: &str, roles: &[Role]) -> String {
        let shown = roles.iter().rposition(|role| *role != Role::Data).map_or(1, |last| last + 1);
        let argument = |argument: &Argument| match *argument {
            Argument::Number(number) if number < 1 << 16 => number.to_string(),
            Argument::Number(number) => format!("{number:#x}"),
            Argument::Pointer { buffer, offset: 0 } => buffer_name(buffer),
            Argument::Pointer { buffer, offset } => format!("{}{offset:+}", buffer_name(buffer)),
        };
        let contents = |(at, (filling, _)): (usize, &(Filling, _))| {
            let what = match filling {
                Filling::Zeros => "zeros",
                Filling::Bytes => "random bytes",
                Filling::SmallWords => "small words",
                Filling::Floats => "random floats",
            };
            format!("{} {what} in {}", if at == 0 { " with" } else { "," }, buffer_name(at))
        };
        let arguments = Vec::from_iter(self.arguments[..shown].iter().map(argument)).join(", ");
        format!("{function}({arguments}){}", String::from_iter(self.buffers.iter().enumerate().map(contents)))
    }
}

fn buffer_name(number: usize) -> String {
    char::from(b'A' + number as u8).to_string()
}

/// Floats of 32 bits between -2 and 2. Two of them make a moderate one of 64 bits too.
fn floats<const BYTES: usize>(rng: &mut Rng) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    for word in bytes.chunks_exact_mut(4) {
        let magnitude = rng.u32(0.25f32.to_bits()..2f32.to_bits());
        word.copy_from_slice(&(magnitude | u32::from(rng.bool()) << 31).to_le_bytes());
    }
    bytes
}
