//! Accesses to memory, calls and `asm` statements.

use fugato_asm::routine::Memory;
use fugato_ir::{Access, AliasClass, Asm, AsmInput, Call, OpData, OpKind, Parameter, Passing, Symbol, Value};
use fugato_machine::FileId;

use super::Lowering;
use crate::Error;
use crate::graph::{Id, Sign};
use crate::legal::Transfer;
use crate::program::{self, AsmOperand, Callee, Step};

impl Lowering<'_, '_> {
    pub fn effect(&mut self, data: &OpData) -> Result<(), Error> {
        let operands = data.operands.as_slice();
        let plain = |align, volatile| Access { volatile, ..Access::aligned(align) };
        match data.kind {
            OpKind::Load(access) => self.load(operands[0], access, data.results[0]),
            OpKind::Store(access) => {
                let (place, ty) = (self.transfer(operands[0], access), self.function.ty(operands[1]));
                let packed = self.packed(operands[1], Sign::Unsigned);
                self.build.store(place, ty.bytes(self.function.pointer_bits), packed, self.build.home(ty));
            }
            OpKind::CopyMemory { align, may_overlap, volatile } => {
                let [to, from] = [0, 1].map(|at| self.transfer(operands[at], plain(align, volatile)));
                let bytes = self.size(operands[2]);
                self.build.copy_memory(to, from, bytes, may_overlap);
            }
            OpKind::SetMemory { align, volatile } => {
                let (to, bytes) =
                    (self.transfer(operands[0], plain(align, volatile)), self.size(operands[2]));
                self.build.set_memory(to, self.values[operands[1]], bytes);
            }
            OpKind::Allocate { align } => {
                let bytes = self.size(operands[0]);
                self.values[data.results[0]] = self.build.allocate(bytes, align.into());
            }
            OpKind::SaveStack => self.values[data.results[0]] = self.build.stack_pointer(),
            OpKind::RestoreStack => self.build.step(Step::SetStack(self.values[operands[0]])),
            OpKind::Call(ref call) => self.call(call, data),
            OpKind::Asm(ref statement) => self.asm(statement, data)?,
            _ => return Err(self.error("internal error: an operation has no lowering")),
        }
        Ok(())
    }

    fn size(&mut self, bytes: Value) -> Id {
        let bytes = self.operand(bytes, Some(Sign::Unsigned));
        self.build.resize(bytes, Sign::Unsigned, self.build.pointer())
    }

    fn transfer(&self, pointer: Value, access: Access) -> Transfer {
        let memory = Memory {
            object: self.objects[pointer],
            class: (access.class != AliasClass::ANY).then_some(access.class.0),
            is_volatile: access.volatile,
            ..Memory::default()
        };
        Transfer { address: self.values[pointer], align: access.align.max(1).into(), memory }
    }

    fn load(&mut self, pointer: Value, access: Access, result: Value) {
        let (mut place, ty) = (self.transfer(pointer, access), self.function.ty(result));
        place.memory.is_streamed = self.streamed.contains(&result);
        let is_whole = !ty.is_vector() && self.lane_bits(ty) == self.shape(result).bits;
        let extension = self.extensions[result].filter(|_| is_whole).unwrap_or((Sign::Unsigned, 0));
        let packed = self.build.load_extending(
            place,
            ty.bytes(self.function.pointer_bits),
            self.build.home(ty),
            extension,
        );
        self.values[result] = self.unpacked(ty, packed);
    }

    pub fn as_passed(&mut self, parameter: &Parameter, value: Value) -> Id {
        self.packed(
            value,
            if parameter.passing == Passing::SignExtend { Sign::Signed } else { Sign::Unsigned },
        )
    }

    fn call(&mut self, call: &Call, data: &OpData) {
        let parameters = call.signature.parameters.iter().zip(&data.operands);
        let arguments =
            Vec::from_iter(parameters.map(|(parameter, &value)| self.as_passed(parameter, value)));
        let callee = match call.callee {
            Some(id) => {
                Callee::Named(crate::data::symbol_name(self.build.machine, self.module, Symbol::Function(id)))
            }
            None => Callee::At(self.values[data.operands[arguments.len()]]),
        };
        for (&result, packed) in data.results.iter().zip(self.build.call(callee, &call.signature, &arguments))
        {
            self.values[result] = self.unpacked(self.function.ty(result), packed);
        }
    }

    fn asm(&mut self, statement: &Asm, data: &OpData) -> Result<(), Error> {
        let mut operands = Vec::new();
        for (constraint, &result) in statement.outputs.iter().zip(&data.results) {
            let (ty, file) = (self.function.ty(result), self.constrained_file(constraint, result)?);
            let output = self.build.input(file, 8 * self.build.size_of(ty) as u32, None);
            self.values[result] = self.unpacked(ty, output);
            operands.push(AsmOperand::Output(output));
        }
        for (input, &operand) in statement.inputs.iter().zip(&data.operands) {
            let (value, constant) =
                (self.packed(operand, Sign::Unsigned), self.function.signed_constant(operand));
            let takes_number =
                |constraint: &str| constraint.contains(|c: char| matches!(c, 'i' | 'n' | 'I'..='P'));
            operands.push(match (input, constant) {
                (&AsmInput::Tied(output), _) => AsmOperand::Tied { value, output },
                (AsmInput::Constraint(constraint), Some(number)) if takes_number(constraint) => {
                    AsmOperand::Number(number)
                }
                (AsmInput::Constraint(constraint), _) => {
                    AsmOperand::Input(value, self.constrained_file(constraint, operand)?)
                }
            });
        }
        // It may do what a call does, such as run a hardware loop of its own.
        let has_control = statement
            .template
            .iter()
            .any(|piece| matches!(piece, fugato_ir::AsmPiece::Text(text) if text.contains(':')));
        self.build.calls += usize::from(has_control);
        self.build.step(Step::Asm(Box::new(program::Asm { statement: statement.clone(), operands })));
        Ok(())
    }

    fn constrained_file(&self, constraint: &str, value: Value) -> Result<FileId, Error> {
        let banks = self.build.patterns.banks;
        let file = match constraint {
            _ if constraint.contains('{') => None,
            _ if constraint.contains(['r', 'g']) => Some(banks.integer),
            _ if constraint.contains(['w', 'f', 'v']) => Some(banks.float),
            _ => None,
        };
        let file = file.ok_or_else(|| {
            self.error(format!("the `asm` constraint `{constraint}` is not supported here"))
        })?;
        let ty = self.function.ty(value);
        match 8 * self.build.size_of(ty) <= self.build.widest(file).into() {
            true => Ok(file),
            false => Err(self.error(format!(
                "an `asm` operand of type {ty} fits no register of constraint `{constraint}`"
            ))),
        }
    }
}
