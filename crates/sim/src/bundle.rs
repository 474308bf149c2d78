//! Runs one bundle from the meanings of its members.
//!
//! Every member reads the state from before the bundle, with two exceptions: a forwarded operand
//! takes what another member writes, and in a bundle that orders memory a load sees earlier stores.
//! Of several taken branches the first wins, and of several stores to a byte the last.

use fugato_machine::meaning::{Access, Location, Node, NodeId, Port, mask};
use fugato_machine::{Instruction, Machine, Meaning, Operand, Symbol};

use crate::{FaultKind, State, Touch};

/// A fault, with the position in its bundle of the member that caused it.
pub(crate) type MemberFault = (usize, FaultKind);

/// A bundle with its registers and symbols looked up.
#[derive(Debug)]
pub(crate) struct Decoded<'m> {
    /// The writer of a forwarded operand comes before its reader.
    members: Vec<Member<'m>>,
    orders_memory: bool,
}

#[derive(Debug)]
struct Member<'m> {
    position: usize,
    meaning: &'m Meaning,
    /// One for each of the meaning's reads.
    sources: Vec<Source>,
    /// One unit number for each of the meaning's writes; none for the zero register.
    destinations: Vec<Option<usize>>,
    /// One for each operand.
    immediates: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Zero,
    Unit(usize),
    Forwarded(usize),
}

/// Working space, kept between bundles so that none allocates.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    values: Vec<u128>,
    /// Each is a unit, its new value, and the position of the member that writes it.
    pub writes: Vec<(usize, u128, usize)>,
    /// Each is a wide unit, the number of a piece other than its first, and that piece.
    upper_writes: Vec<(usize, u32, u128)>,
    stores: Vec<Store>,
}

/// Up to 16 bytes of a store that is known to be in bounds.
#[derive(Clone, Debug)]
struct Store {
    address: u64,
    bytes: usize,
    value: u128,
}

/// Gives the value of a symbolic operand of an instruction.
type Resolve<'a> = &'a mut dyn FnMut(&Instruction, &Symbol) -> Option<u64>;

impl<'m> Decoded<'m> {
    pub fn new(machine: &'m Machine, bundle: &[Instruction], resolve: Resolve) -> Result<Self, MemberFault> {
        let decode = |position| Member::new(machine, bundle, position, resolve);
        let mut members = (0..bundle.len()).map(decode).collect::<Result<Vec<_>, _>>()?;
        for placed in 0..members.len() {
            let first = first_to_run(&members[placed..]);
            members[placed..=placed + first].rotate_right(1);
        }
        Ok(Self {
            members,
            orders_memory: bundle.iter().any(|member| machine.form(member.form).orders_memory),
        })
    }

    /// A meaning that names only fixed registers.
    pub fn of_routine(machine: &'m Machine, meaning: &'m Meaning) -> Self {
        let unit = |port: &Port| match port.location {
            Location::Fixed(first) => {
                Some(machine.registers.unit_number(machine.registers.member(first, port.member)))
            }
            Location::Operand(_) => None,
        };
        let sources =
            meaning.reads.iter().map(|port| unit(port).map_or(Source::Zero, Source::Unit)).collect();
        let destinations = meaning.writes.iter().map(|write| unit(&write.port)).collect();
        let member = Member { position: 0, meaning, sources, destinations, immediates: Vec::new() };
        Self { members: vec![member], orders_memory: false }
    }

    /// Gives the target of the branch that is taken.
    pub fn execute(
        &self,
        state: &mut State,
        next_address: u64,
        scratch: &mut Scratch,
    ) -> Result<Option<u64>, MemberFault> {
        let taken = self.issue(state, next_address, scratch)?;
        scratch.writes.iter().for_each(|&(unit, value, _)| state.set_unit(unit, value));
        scratch
            .upper_writes
            .iter()
            .for_each(|&(unit, number, value)| state.set_upper_piece(unit, number, value));
        Ok(taken)
    }

    /// As [`Self::execute`], but the results stay in `scratch`, for the caller to deliver.
    pub fn issue(
        &self,
        state: &mut State,
        next_address: u64,
        scratch: &mut Scratch,
    ) -> Result<Option<u64>, MemberFault> {
        scratch.writes.clear();
        scratch.upper_writes.clear();
        scratch.stores.clear();
        let mut taken: Option<(usize, u64)> = None;
        for member in &self.members {
            let blame = |kind| (member.position, kind);
            member.evaluate(state, next_address, scratch).map_err(blame)?;
            member.queue_effects(state, scratch).map_err(blame)?;
            if let Some(branch) =
                member.meaning.branches.iter().find(|branch| holds(branch.guard, &scratch.values))
                && taken.is_none_or(|(position, _)| member.position < position)
            {
                taken = Some((member.position, scratch.values[branch.target.0 as usize] as u64));
            }
            if self.orders_memory {
                scratch.commit_stores(state);
            }
        }
        scratch.commit_stores(state);
        Ok(taken.map(|(_, target)| target))
    }
}

/// The first member, or else the writer that it waits for, and so on.
fn first_to_run(members: &[Member]) -> usize {
    let mut chosen = 0;
    for _ in 1..members.len() {
        let feeds = |&other: &usize| {
            let mut written = members[other].destinations.iter().flatten();
            other != chosen && written.any(|&unit| members[chosen].sources.contains(&Source::Forwarded(unit)))
        };
        chosen = (0..members.len()).find(feeds).unwrap_or(chosen);
    }
    chosen
}

fn holds(guard: Option<NodeId>, values: &[u128]) -> bool {
    guard.is_none_or(|guard| values[guard.0 as usize] != 0)
}

impl<'m> Member<'m> {
    fn new(
        machine: &'m Machine,
        bundle: &[Instruction],
        position: usize,
        resolve: Resolve,
    ) -> Result<Self, MemberFault> {
        let instruction = &bundle[position];
        let form = machine.form(instruction.form);
        let unit = |port| machine.unit(instruction, port).map(|reg| machine.registers.unit_number(reg));
        let source = |port| match unit(port) {
            None => Source::Zero,
            Some(unit) if machine.takes_new_value(bundle, position, port) => Source::Forwarded(unit),
            Some(unit) => Source::Unit(unit),
        };
        let immediate = |operand: &Operand| match operand.symbol() {
            None => Ok(operand.imm().unwrap_or(0)),
            Some(symbol) => match resolve(instruction, symbol) {
                Some(value) => Ok(value as i64),
                None => Err((position, FaultKind::Undefined(symbol.name.clone()))),
            },
        };
        Ok(Self {
            position,
            meaning: &form.meaning,
            sources: form.meaning.reads.iter().map(source).collect(),
            destinations: form.meaning.writes.iter().map(|write| unit(&write.port)).collect(),
            immediates: instruction.operands.iter().map(immediate).collect::<Result<_, _>>()?,
        })
    }

    fn evaluate(&self, state: &State, next_address: u64, scratch: &mut Scratch) -> Result<(), FaultKind> {
        let Scratch { values, writes, upper_writes, .. } = scratch;
        let nodes = &self.meaning.nodes;
        if values.len() < nodes.len() {
            values.resize(nodes.len(), 0);
        }
        let written = |unit: usize, number: u32| match number {
            0 => writes.iter().rfind(|write| write.0 == unit).map(|write| write.1),
            _ => upper_writes.iter().rfind(|write| (write.0, write.1) == (unit, number)).map(|write| write.2),
        };
        let read = |port: usize, number: u32| match self.sources[port] {
            Source::Zero => 0,
            Source::Unit(unit) => state.piece_of_unit(unit, number),
            Source::Forwarded(unit) => {
                written(unit, number).unwrap_or_else(|| state.piece_of_unit(unit, number))
            }
        };
        for (at, &(node, width)) in nodes.iter().enumerate() {
            let value_of = |id: NodeId| values[id.0 as usize];
            let value = match node {
                Node::Apply(operator, [a, b, c]) => {
                    values[at] =
                        operator.apply([value_of(a), value_of(b), value_of(c)], self.meaning.width(a), width);
                    continue;
                }
                Node::Constant(value) => value,
                Node::Read(port) => read(port, 0),
                Node::Piece { port, number } => read(port, number),
                Node::Immediate(operand) => self.immediates[operand] as u128,
                Node::NextAddress => next_address.into(),
                Node::Loaded { access, offset } => match &self.meaning.accesses[access] {
                    access
                        if access.is_speculative
                            && faults(state, access, value_of(access.address) as u64) =>
                    {
                        0
                    }
                    access if holds(access.guard, values) => {
                        load(state, access, access.start(value_of(access.address) as u64), offset, width / 8)?
                    }
                    _ => 0,
                },
            };
            values[at] = value & mask(width);
        }
        Ok(())
    }

    fn queue_effects(&self, state: &mut State, scratch: &mut Scratch) -> Result<(), FaultKind> {
        let Scratch { values, writes, upper_writes, stores } = scratch;
        let value_of = |id: NodeId| values[id.0 as usize];
        for (write, &destination) in self.meaning.writes.iter().zip(&self.destinations) {
            if let Some(unit) = destination.filter(|_| holds(write.guard, values)) {
                writes.push((unit, value_of(write.value), self.position));
                upper_writes
                    .extend((1..).zip(&write.upper).map(|(number, &piece)| (unit, number, value_of(piece))));
            }
        }
        for access in self
            .meaning
            .accesses
            .iter()
            .filter(|access| holds(access.guard, values) && !access.is_speculative)
        {
            let (mut address, bytes) =
                (access.start(value_of(access.address) as u64), u64::from(access.bytes));
            if access.traps_at(address) {
                return Err(FaultKind::Misaligned { store: access.stored.is_some(), address, bytes });
            }
            if let Some(touched) = &mut state.touched {
                touched.push(Touch { address, bytes, store: access.stored.is_some() });
            }
            let Some(pieces) = &access.stored else { continue };
            state.memory.bytes_mut(address, access.bytes as usize)?;
            for &piece in pieces {
                let bytes = self.meaning.width(piece) as usize / 8;
                stores.push(Store { address, bytes, value: value_of(piece) });
                address += bytes as u64;
            }
        }
        Ok(())
    }
}

fn faults(state: &State, load: &Access, address: u64) -> bool {
    load.traps_at(address) || state.memory.load(address, &mut vec![0; load.bytes as usize]).is_none()
}

fn load(state: &State, access: &Access, address: u64, offset: u32, bytes: u32) -> Result<u128, FaultKind> {
    let mut loaded = [0; 16];
    match state.memory.load(address.wrapping_add(offset.into()), &mut loaded[..bytes as usize]) {
        Some(()) => Ok(u128::from_le_bytes(loaded)),
        None => Err(state.memory.out_of_bounds(false, address, access.bytes.into())),
    }
}

impl Scratch {
    fn commit_stores(&mut self, state: &mut State) {
        for &Store { address, bytes, value } in &self.stores {
            if let Ok(place) = state.memory.bytes_mut(address, bytes) {
                place.copy_from_slice(&value.to_le_bytes()[..bytes]);
            }
        }
        self.stores.clear();
    }
}
