//! The caller's side of a call.

use fugato_ir::{Parameter, Passing, Signature, Type};

use super::{Builder, Transfer};
use crate::convention::{Convention, Location, Piece};
use crate::graph::{Id, Known, Shape, Sign};
use crate::program::{Callee, Passed, Step};

/// The name of a scalar type in those of the run-time library's routines.
pub(super) fn mode(ty: Type) -> &'static str {
    match (ty.is_float(), ty.lane_bits(64)) {
        (true, 16) => "hf",
        (true, 32) => "sf",
        (true, _) => "df",
        (false, 8) => "qi",
        (false, 16) => "hi",
        (false, 32) => "si",
        (false, 64) => "di",
        (false, _) => "ti",
    }
}

pub(super) fn float_type(bits: u32) -> Type {
    match bits {
        16 => Type::F16,
        32 => Type::F32,
        _ => Type::F64,
    }
}

impl Builder<'_> {
    pub(super) fn call_helper(&mut self, usual_name: &str, arguments: &[(Id, Type)], result: Type) -> Id {
        let (values, types): (Vec<Id>, Vec<Type>) = arguments.iter().copied().unzip();
        // The usual library goes up to pairs of words. A description may name more.
        let is_too_wide =
            |ty: &Type| ty.is_int() && ty.bits(0) > (2 * self.patterns.banks.word).max(64).into();
        if types.iter().chain([&result]).any(is_too_wide) && self.machine.helper(usual_name) == usual_name {
            let message = format!(
                "this operation on 128 bits needs `{usual_name}`, which `{}` does not have",
                self.machine.name
            );
            self.refusal.get_or_insert(crate::Error::at(self.position, message));
        }
        let callee = Callee::Named(self.machine.helper(usual_name).to_owned());
        self.call(callee, &Signature::new(&types, &[result]), &values)[0]
    }

    /// The size of a value as it is passed, and its natural alignment.
    pub fn size_of(&self, ty: Type) -> u64 {
        ty.bytes(self.pointer().bits).next_power_of_two()
    }

    /// The file in which a value of the type usually is.
    pub fn home(&self, ty: Type) -> fugato_machine::FileId {
        let banks = self.patterns.banks;
        let fits = |file| banks.class_for(self.machine, file, ty.lane_bits(self.pointer().bits)).is_some();
        let bits = 8 * self.size_of(ty) as u32;
        let lane = ty.lane_bits(self.pointer().bits).next_power_of_two().max(8);
        let is_long =
            |long| !ty.is_float() && self.is_long_lane(lane) && lane * ty.lanes.next_power_of_two() >= long;
        match ty {
            _ if self.widths.long.is_some_and(is_long) => banks.float,
            _ if ty.is_vector() && bits <= banks.word && !self.patterns.loads_into(banks.float, bits) => {
                banks.integer
            }
            _ if ty.is_vector() => self.widths.vector_file,
            _ if ty.is_float() && !self.machine.abi.scalar_floats_as_integers && fits(banks.float) => {
                banks.float
            }
            _ => banks.integer,
        }
    }

    /// Values come and go as they lie in memory.
    pub fn call(&mut self, callee: Callee, signature: &Signature, values: &[Id]) -> Vec<Id> {
        let plan = Convention::new(self.machine).call(signature);
        let guard = self.guard.take();
        self.calls += 1;
        self.program.frame.outgoing_needed = self.program.frame.outgoing_needed.max(plan.stack_bytes);
        let (mut arguments, mut results) = (Vec::new(), Vec::new());
        let result_memory = plan.result_memory.map(|(location, bytes)| {
            let address = self.local(bytes, self.machine.abi.stack_alignment.into());
            self.pass_value(&Parameter::new(Type::POINTER), address, &location, &mut arguments);
            Transfer::plain(address, self.machine.abi.stack_alignment.into())
        });
        let mut returned = None;
        for ((parameter, &value), location) in signature.parameters.iter().zip(values).zip(&plan.arguments) {
            match (&parameter.passing, location) {
                (Passing::AggregateResult(aggregate), Location::Returned(pieces)) => {
                    let inputs = self.receive_pieces(pieces, &mut results);
                    returned = Some((Transfer::plain(value, aggregate.align.into()), pieces, inputs));
                }
                (Passing::Aggregate(aggregate), _) => {
                    self.pass_aggregate(
                        Transfer::plain(value, aggregate.align.into()),
                        aggregate.size,
                        location,
                        &mut arguments,
                    );
                }
                _ => self.pass_value(parameter, value, location, &mut arguments),
            }
        }
        let mut received = Vec::new();
        for (result, location) in signature.results.iter().zip(&plan.results) {
            received.push(if let Location::Registers(pieces) = location {
                Some(self.receive_value(result, pieces, &mut results))
            } else {
                None
            });
        }
        self.step(Step::Call { callee, arguments, results });
        if let Some((place, pieces, inputs)) = returned {
            self.store_pieces(place, pieces, &inputs);
        }
        let finish = |((result, location), received): ((&Parameter, &Location), Option<Id>)| {
            received.or_else(|| {
                let (&Location::Memory(offset), memory) = (location, result_memory?) else { return None };
                let place = self.advanced(memory, offset);
                Some(self.load(place, self.size_of(result.ty), self.home(result.ty)))
            })
        };
        let values = signature.results.iter().zip(&plan.results).zip(received).filter_map(finish).collect();
        self.guard = guard;
        values
    }

    /// How the convention extends a narrow integer, if it does.
    fn extension(&self, parameter: &Parameter) -> Option<Sign> {
        let sign = match parameter.passing {
            Passing::ZeroExtend => Sign::Unsigned,
            Passing::SignExtend => Sign::Signed,
            _ => return None,
        };
        let is_narrow = self.size_of(parameter.ty) * 8 < self.widths.least_integer.into();
        (is_narrow && self.machine.abi.extends_narrow_integers).then_some(sign)
    }

    fn stack_argument(&mut self, offset: u64) -> Transfer {
        let stack = Transfer::plain(self.stack_pointer(), self.machine.abi.stack_alignment.into());
        self.advanced(stack, offset)
    }

    pub fn pass_value(
        &mut self,
        parameter: &Parameter,
        value: Id,
        location: &Location,
        passed: &mut Vec<Passed>,
    ) {
        let word = Shape::scalar(self.widths.least_integer);
        let value = self.extension(parameter).map_or(value, |sign| self.resize(value, sign, word));
        let (bytes, file) = (u64::from(self.bits(value) / 8), self.home(parameter.ty));
        match location {
            Location::Registers(pieces) if pieces.len() == 1 => {
                passed.push(Passed { reg: pieces[0].reg, value })
            }
            Location::Registers(pieces) | Location::Returned(pieces) => {
                passed.extend(pieces.iter().map(|piece| Passed {
                    reg: piece.reg,
                    value: self.graph().extract(value, 8 * piece.offset as u32, 8 * piece.bytes as u32),
                }))
            }
            Location::Straddling(pieces, offset) => {
                let word = self.patterns.banks.word;
                for unit in 0..self.bits(value) / word {
                    let part = self.lane(value, word, unit);
                    if let Some(piece) = pieces.get(unit as usize) {
                        passed.push(Passed { reg: piece.reg, value: part });
                    } else {
                        let bytes = u64::from(word / 8);
                        let place =
                            self.stack_argument(offset + (u64::from(unit) - pieces.len() as u64) * bytes);
                        self.store(place, bytes, part, self.patterns.banks.integer);
                    }
                }
            }
            Location::Memory(offset) => {
                let place = self.stack_argument(*offset);
                self.store(place, bytes, value, file);
            }
            Location::Reference(location) => {
                let align = bytes.min(self.machine.abi.stack_alignment.into());
                let copy = self.local(bytes, align);
                self.store(Transfer::plain(copy, align), bytes, value, file);
                self.pass_value(&Parameter::new(Type::POINTER), copy, location, passed);
            }
        }
    }

    pub fn pass_aggregate(
        &mut self,
        from: Transfer,
        size: u64,
        location: &Location,
        passed: &mut Vec<Passed>,
    ) {
        let bytes = self.number(size.into(), self.pointer());
        match location {
            Location::Registers(pieces) | Location::Returned(pieces) => {
                for piece in pieces {
                    let place = self.advanced(from, piece.offset);
                    passed.push(Passed {
                        reg: piece.reg,
                        value: self.load(place, piece.bytes, piece.reg.file),
                    });
                }
            }
            Location::Straddling(pieces, offset) => {
                let done = pieces.iter().map(|piece| piece.bytes).sum();
                let rest = self.advanced(from, done);
                self.pass_aggregate(rest, size - done, &Location::Memory(*offset), passed);
                self.pass_aggregate(from, done, &Location::Registers(pieces.clone()), passed);
            }
            Location::Memory(offset) => {
                let place = self.stack_argument(*offset);
                self.copy_memory(place, from, bytes, false);
            }
            Location::Reference(location) => {
                let copy = self.local(size, from.align);
                self.copy_memory(Transfer::plain(copy, from.align), from, bytes, false);
                self.pass_value(&Parameter::new(Type::POINTER), copy, location, passed);
            }
        }
    }

    pub fn receive_pieces(&mut self, pieces: &[Piece], received: &mut Vec<Passed>) -> Vec<Id> {
        let receive = |piece: &Piece| {
            let value = self.input(piece.reg.file, 8 * piece.bytes.next_power_of_two() as u32, None);
            received.push(Passed { reg: piece.reg, value });
            value
        };
        pieces.iter().map(receive).collect()
    }

    pub fn receive_value(
        &mut self,
        parameter: &Parameter,
        pieces: &[Piece],
        received: &mut Vec<Passed>,
    ) -> Id {
        let Some(sign) = self.extension(parameter) else {
            let parts = self.receive_pieces(pieces, received);
            return self.join(&parts);
        };
        let (word, bits) = (self.widths.least_integer, 8 * pieces[0].bytes as u32);
        let whole = self.receive_pieces(&[Piece { bytes: (word / 8).into(), ..pieces[0] }], received)[0];
        self.graph().assume(whole, Known::extended(sign, word - bits));
        self.fit(whole, bits)
    }

    pub fn store_pieces(&mut self, to: Transfer, pieces: &[Piece], values: &[Id]) {
        for (piece, &value) in pieces.iter().zip(values) {
            let place = self.advanced(to, piece.offset);
            self.store(place, piece.bytes, value, piece.reg.file);
        }
    }
}
