//! The callee's side of a call: its parameters and its results.

use fugato_ir::{Parameter, Passing, Type, Value};

use super::Lowering;
use crate::convention::{Convention, Location, Piece};
use crate::graph::Id;
use crate::legal::Transfer;
use crate::program::{Exit, Passed, Step};

/// What a return needs to know from the entry.
#[derive(Default)]
pub struct Returning {
    results: Vec<Location>,
    /// The address for results that fit no registers.
    memory: Option<Id>,
    /// An aggregate that is built in the frame and returned in registers, with its size.
    aggregate: Option<(Transfer, u64, Location)>,
}

/// The state of the entry block.
#[derive(Default)]
struct Entry {
    received: Vec<Passed>,
    stack: Option<Id>,
}

impl Lowering<'_, '_> {
    pub fn receive_parameters(&mut self, values: &[Value]) {
        let signature = &self.function.signature;
        let plan = Convention::new(self.build.machine).call(signature);
        let mut entry = Entry::default();
        self.build.step(Step::Receive(Vec::new()));
        let pointer = Parameter::new(Type::POINTER);
        self.returning.memory =
            plan.result_memory.map(|(location, _)| self.receive(&pointer, &location, &mut entry));
        self.returning.results = plan.results;
        for ((parameter, &value), location) in signature.parameters.iter().zip(values).zip(&plan.arguments) {
            let packed = match (&parameter.passing, location) {
                (Passing::AggregateResult(aggregate), Location::Returned(_)) => {
                    let place = self.build.local(aggregate.size, aggregate.align.into());
                    self.returning.aggregate = Some((
                        Transfer::plain(place, aggregate.align.into()),
                        aggregate.size,
                        location.clone(),
                    ));
                    place
                }
                (Passing::Aggregate(aggregate), Location::Registers(pieces)) => {
                    let align = u64::from(aggregate.align)
                        .max(pieces.first().map_or(1, |piece| piece.bytes.next_power_of_two()));
                    let (copy, parts) = (
                        self.build.local(aggregate.size, align),
                        self.build.receive_pieces(pieces, &mut entry.received),
                    );
                    self.build.store_pieces(Transfer::plain(copy, align), pieces, &parts);
                    copy
                }
                (Passing::Aggregate(aggregate), Location::Straddling(pieces, offset)) => {
                    self.gather((aggregate.size, aggregate.align.into()), pieces, *offset, &mut entry).address
                }
                (Passing::Aggregate(_), &Location::Memory(offset)) => {
                    self.stack_parameter(offset, &mut entry).address
                }
                (Passing::Aggregate(_), Location::Reference(location)) => {
                    self.receive(&pointer, location, &mut entry)
                }
                _ => self.receive(parameter, location, &mut entry),
            };
            self.values[value] = self.unpacked(parameter.ty, packed);
            self.objects[value] = parameter.restrict.then_some(packed.0);
        }
        self.build.program.blocks[0].steps[0].0 = Step::Receive(entry.received);
    }

    fn stack_parameter(&mut self, offset: u64, entry: &mut Entry) -> Transfer {
        let start = *entry.stack.get_or_insert_with(|| {
            let start = self.build.input(self.build.patterns.banks.integer, self.build.pointer().bits, None);
            self.build.step(Step::FindArguments(start));
            start
        });
        self.build.advanced(Transfer::plain(start, self.build.machine.abi.stack_alignment.into()), offset)
    }

    /// A copy, of that size and alignment, of a parameter that lies partly in registers and partly on the stack.
    fn gather(
        &mut self,
        (size, align): (u64, u64),
        pieces: &[Piece],
        offset: u64,
        entry: &mut Entry,
    ) -> Transfer {
        let copy = Transfer::plain(self.build.local(size, align), align);
        let parts = self.build.receive_pieces(pieces, &mut entry.received);
        self.build.store_pieces(copy, pieces, &parts);
        let done = pieces.iter().map(|piece| piece.bytes).sum();
        let (to, from) = (self.build.advanced(copy, done), self.stack_parameter(offset, entry));
        let rest = self.build.number((size - done).into(), self.build.pointer());
        self.build.copy_memory(to, from, rest, false);
        copy
    }

    fn receive(&mut self, parameter: &Parameter, location: &Location, entry: &mut Entry) -> Id {
        let place = match location {
            Location::Registers(pieces) | Location::Returned(pieces) => {
                return self.build.receive_value(parameter, pieces, &mut entry.received);
            }
            Location::Memory(offset) => self.stack_parameter(*offset, entry),
            Location::Straddling(pieces, offset) => {
                let size = self.build.size_of(parameter.ty);
                self.gather((size, size), pieces, *offset, entry)
            }
            Location::Reference(location) => {
                Transfer::plain(self.receive(&Parameter::new(Type::POINTER), location, entry), 1)
            }
        };
        self.build.load(place, self.build.size_of(parameter.ty), self.build.home(parameter.ty))
    }

    pub fn return_exit(&mut self, values: &[Value]) -> Exit {
        let mut passed = Vec::new();
        if let Some((place, size, location)) = &self.returning.aggregate {
            self.build.pass_aggregate(*place, *size, location, &mut passed);
        }
        for (at, (result, &value)) in self.function.signature.results.iter().zip(values).enumerate() {
            let packed = self.as_passed(result, value);
            match (&self.returning.results[at], self.returning.memory) {
                (&Location::Memory(offset), Some(memory)) => {
                    let bytes = self.build.size_of(result.ty);
                    let align = bytes.min(self.build.machine.abi.stack_alignment.into());
                    let place = self.build.advanced(Transfer::plain(memory, align), offset);
                    self.build.store(place, bytes, packed, self.build.home(result.ty));
                }
                (location, _) => self.build.pass_value(result, packed, location, &mut passed),
            }
        }
        Exit::Return(passed)
    }
}
