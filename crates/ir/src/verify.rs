//! The verifier. It enforces that:
//!
//! - names are unique, and a global's contents and relocations lie inside it;
//! - regions nest at most [`MAX_NESTING`] deep, and each ends in its only terminator;
//! - an operation stands in one place, and every value knows its definition;
//! - an operand is defined earlier in the same region or in an enclosing one;
//! - operands, results and parameters have the types that the operation needs;
//! - `Break` and `Continue` name an enclosing operation, and no jump leaves a `For`.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::{
    AsmInput, AsmPiece, Conversion, Definition, Function, FunctionId, Global, MAX_NESTING, Module, Op,
    OpData, OpKind, Region, Symbol, Type, UnaryOp, Value, mask,
};

/// The first rule that `module` breaks, with the function and the operation at fault.
pub fn verify(module: &Module) -> Result<(), String> {
    find_violation(module).map_err(|violation| describe(module, violation))
}

/// The same for one function.
pub fn verify_function(module: &Module, id: FunctionId) -> Result<(), String> {
    find_violation_in(module, id).map_err(|violation| describe(module, violation))
}

fn describe(module: &Module, violation: Violation) -> String {
    let Some(id) = violation.function else { return violation.message };
    let function = &module.functions[id];
    let list = |values| function.types(values).iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let place = violation.op.map_or(String::new(), |op| {
        let OpData { kind, operands, results, position, .. } = &function[op];
        format!(", at {kind:?} of [{}] to [{}], line {}", list(operands), list(results), position.line)
    });
    format!("in `{}`{place}: {}", function.name, violation.message)
}

/// A broken rule, and where.
#[derive(Clone, Debug)]
pub struct Violation {
    pub function: Option<FunctionId>,
    pub op: Option<Op>,
    pub message: String,
}

/// Like [`verify`], for a reader of text that wants to point at the place.
pub fn find_violation(module: &Module) -> Result<(), Violation> {
    let in_module = |message| Violation { function: None, op: None, message };
    let mut names = FxHashSet::default();
    let functions = module.functions.values().map(|function| &function.name);
    for name in functions.chain(module.globals.values().map(|global| &global.name)) {
        if !names.insert(name) {
            return Err(in_module(format!("`{name}` is defined twice")));
        }
    }
    for global in module.globals.values() {
        check_global(module, global)
            .map_err(|message| in_module(format!("in `{}`: {message}", global.name)))?;
    }
    module.functions.keys().try_for_each(|id| find_violation_in(module, id))
}

fn find_violation_in(module: &Module, id: FunctionId) -> Result<(), Violation> {
    let (visible, placed, enclosing) = Default::default();
    let mut verifier =
        Verifier { module, function: &module.functions[id], visible, placed, enclosing, current: None };
    let outcome = verifier.check_function();
    outcome.map_err(|message| Violation { function: Some(id), op: verifier.current, message: message.into() })
}

type Outcome = Result<(), &'static str>;

fn require(holds: bool, message: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(message) }
}

fn exists(module: &Module, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Function(id) => module.functions.is_valid(id),
        Symbol::Global(id) => module.globals.is_valid(id),
    }
}

fn check_global(module: &Module, global: &Global) -> Outcome {
    require(global.align.is_power_of_two(), "the alignment is not a power of two")?;
    require(
        global.contents.as_ref().is_none_or(|bytes| bytes.len() as u64 <= global.size),
        "the contents are too long",
    )?;
    let mut free = 0;
    for relocation in &global.relocations {
        require(relocation.offset >= free, "relocations overlap or are out of order")?;
        free = relocation.offset.saturating_add(u64::from(module.pointer_bits / 8));
        require(free <= global.size, "a relocation lies outside")?;
        require(exists(module, relocation.symbol), "a relocation names no symbol")?;
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    visible: SecondaryMap<Value, bool>,
    placed: SecondaryMap<Op, bool>,
    enclosing: Vec<Op>,
    current: Option<Op>,
}

impl Verifier<'_> {
    fn check_function(&mut self) -> Outcome {
        let function = self.function;
        require(function.pointer_bits == self.module.pointer_bits, "pointers differ from the module's")?;
        let Some(body) = function.body else { return Ok(()) };
        require(
            function.slots.values().all(|slot| slot.align.is_power_of_two()),
            "a slot's alignment is not a power of two",
        )?;
        self.check_region(body, &function.signature.parameter_types())
    }

    fn check_region(&mut self, region: Region, parameters: &[Type]) -> Outcome {
        let (function, data) = (self.function, &self.function[region]);
        require(self.enclosing.len() < MAX_NESTING, "regions nest too deeply")?;
        require(function.types(&data.parameters) == parameters, "a region has the wrong parameters")?;
        require(function.terminator(region).is_some(), "a region does not end in a terminator")?;
        self.define(&data.parameters, Definition::Parameter(region))?;
        for (index, &op) in data.ops.iter().enumerate() {
            self.current = Some(op);
            require(!std::mem::replace(&mut self.placed[op], true), "the operation stands in two places")?;
            require(
                !function[op].kind.is_terminator() || index + 1 == data.ops.len(),
                "operations follow a terminator",
            )?;
            require(
                function[op].operands.iter().all(|&value| self.visible[value]),
                "an operand is not visible here",
            )?;
            self.check_op(op)?;
            self.define(&function[op].results, Definition::Result(op))?;
        }
        for &value in data.ops.iter().flat_map(|&op| &function[op].results).chain(&data.parameters) {
            self.visible[value] = false;
        }
        Ok(())
    }

    fn define(&mut self, values: &[Value], definition: Definition) -> Outcome {
        for &value in values {
            require(
                self.function.values[value].definition == definition,
                "a value names another definition",
            )?;
            require(self.function.ty(value).lanes > 0, "a value has no lanes")?;
            self.visible[value] = true;
        }
        Ok(())
    }

    fn check_op(&mut self, op: Op) -> Outcome {
        let data = &self.function[op];
        let (operands, results) = (self.function.types(&data.operands), self.function.types(&data.results));
        let regions: &[&[Type]] = match data.kind {
            OpKind::If => &[&[], &[]],
            OpKind::Block => &[&[]],
            OpKind::Loop(_) | OpKind::For(_) => &[&operands],
            _ => &[],
        };
        require(data.regions.len() == regions.len(), "the number of regions is wrong")?;
        if data.kind.is_terminator() {
            require(results.is_empty(), "a terminator has no results")?;
            return require(self.destination(&data.kind)? == operands, "the values do not fit where they go");
        }
        let well_typed = match results[..] {
            [result] if data.kind.is_pure() => self.is_well_typed_pure(&data.kind, &operands, result),
            _ => self.is_well_typed_effect(&data.kind, &operands, &results),
        };
        require(well_typed, "the operands and results do not fit the operation")?;
        self.enclosing.push(op);
        for (&region, parameters) in data.regions.iter().zip(regions) {
            self.current = Some(op);
            self.check_region(region, parameters)?;
        }
        self.enclosing.pop();
        Ok(())
    }

    /// The types that the terminator `kind` must pass on.
    fn destination(&self, kind: &OpKind) -> Result<Vec<Type>, &'static str> {
        let function = self.function;
        let is_counted = |op: &Op| matches!(function[*op].kind, OpKind::For(_));
        let reachable =
            |target: Op| self.enclosing.iter().rev().take_while(|op| !is_counted(op)).any(|&op| op == target);
        let carries = |op: Op| matches!(function[op].kind, OpKind::Loop(_));
        match *kind {
            OpKind::Yield => {
                let &owner = self.enclosing.last().ok_or("a function's body cannot yield")?;
                Ok(function.types(if carries(owner) {
                    &function[owner].operands
                } else {
                    &function[owner].results
                }))
            }
            OpKind::Break(target) if reachable(target) => Ok(function.types(&function[target].results)),
            OpKind::Continue(target) if reachable(target) && carries(target) => {
                Ok(function.types(&function[target].operands))
            }
            OpKind::Break(_) | OpKind::Continue(_) => Err("the jump's target cannot be reached from here"),
            OpKind::Return if self.enclosing.iter().any(is_counted) => Err("a return leaves a counted loop"),
            OpKind::Return => Ok(function.signature.result_types()),
            _ => Ok(Vec::new()),
        }
    }

    fn is_well_typed_pure(&self, kind: &OpKind, operands: &[Type], result: Type) -> bool {
        let width = result.lane_bits(self.function.pointer_bits);
        let all_like_result = |count: usize, float: bool| {
            operands == vec![result; count] && if float { result.is_float() } else { result.is_int() }
        };
        let is_index = |ty: Type| ty.is_int() && !ty.is_vector();
        match (kind, operands) {
            (OpKind::Constant(bits), []) => bits & !mask(width) == 0,
            (OpKind::Undefined, []) => true,
            (OpKind::SymbolAddress(symbol), []) => result == Type::POINTER && exists(self.module, *symbol),
            (OpKind::SlotAddress(slot), []) => result == Type::POINTER && self.function.slots.is_valid(*slot),
            (OpKind::Unary(UnaryOp::SwapBytes), _) => all_like_result(1, false) && width.is_multiple_of(8),
            (OpKind::Unary(op), _) => all_like_result(1, op.is_float()),
            (OpKind::Binary(op), _) => all_like_result(2, op.is_float()),
            (OpKind::Fma, _) => all_like_result(3, true),
            (OpKind::Math(function), _) => all_like_result(function.arity(), true),
            (OpKind::Compare(predicate), &[a, b]) => {
                a == b && predicate.is_float() == a.is_float() && result == Type::BOOL.with_lanes(a.lanes)
            }
            (OpKind::Convert(conversion), &[from]) => self.converts(*conversion, from, result),
            (OpKind::Select, &[condition, a, b]) => {
                [a, b] == [result; 2]
                    && [Type::BOOL, Type::BOOL.with_lanes(result.lanes)].contains(&condition)
            }
            (OpKind::Splat, &[scalar]) => scalar == result.lane(),
            (OpKind::BuildVector, _) => {
                operands.len() == result.lanes as usize && operands.iter().all(|&ty| ty == result.lane())
            }
            (OpKind::Extract, &[vector, index]) => vector.lane() == result && is_index(index),
            (OpKind::Insert, &[vector, scalar, index]) => {
                vector == result && scalar == result.lane() && is_index(index)
            }
            (OpKind::Shuffle(lanes), &[a, b]) => {
                a == b
                    && result == a.with_lanes(lanes.len() as u32)
                    && lanes.iter().all(|&lane| lane / 2 < a.lanes)
            }
            (OpKind::Reduce(op), &[vector]) => {
                vector.lane() == result
                    && op.is_commutative()
                    && !result.is_pointer()
                    && op.is_float() == result.is_float()
            }
            (OpKind::Dot { .. }, &[a, b]) => {
                let is_regular = |ty: Type| {
                    ty.is_int() && ty.lanes.is_power_of_two() && [8, 16, 32, 64].contains(&ty.lane_bits(0))
                };
                a == b
                    && is_regular(a)
                    && is_regular(result)
                    && a.lanes > result.lanes
                    && a.bits(0) == result.bits(0)
            }
            (OpKind::Address { .. }, [Type::POINTER, subscripts @ ..]) => {
                result == Type::POINTER
                    && subscripts.len().is_multiple_of(2)
                    && subscripts.iter().all(|&ty| ty == self.function.index_type())
            }
            _ => false,
        }
    }

    fn converts(&self, conversion: Conversion, from: Type, to: Type) -> bool {
        use Conversion::*;
        let pointer_bits = self.function.pointer_bits;
        let lanes_fit = match conversion {
            Bitcast => return from.bits(pointer_bits) == to.bits(pointer_bits),
            Truncate => from.is_int() && to.is_int() && to.scalar < from.scalar,
            ZeroExtend | SignExtend => from.is_int() && to.is_int() && to.scalar > from.scalar,
            FloatResize => from.is_float() && to.is_float() && from != to,
            FloatToSigned | FloatToUnsigned | FloatToSignedSat | FloatToUnsignedSat => {
                from.is_float() && to.is_int()
            }
            SignedToFloat | UnsignedToFloat => from.is_int() && to.is_float(),
        };
        lanes_fit && from.lanes == to.lanes
    }

    fn is_well_typed_effect(&self, kind: &OpKind, operands: &[Type], results: &[Type]) -> bool {
        let index = self.function.index_type();
        match (kind, operands, results) {
            (OpKind::Load(access), [Type::POINTER], [_])
            | (OpKind::Store(access), [Type::POINTER, _], []) => access.align.is_power_of_two(),
            (OpKind::CopyMemory { align, .. }, &[Type::POINTER, Type::POINTER, size], [])
            | (OpKind::SetMemory { align, .. }, &[Type::POINTER, Type::I8, size], [])
            | (OpKind::Allocate { align }, &[size], [Type::POINTER]) => {
                size == index && align.is_power_of_two()
            }
            (OpKind::SaveStack, [], [Type::POINTER]) | (OpKind::RestoreStack, [Type::POINTER], []) => true,
            (OpKind::Call(call), _, _) => {
                let mut expected = call.signature.parameter_types();
                expected.extend(call.callee.is_none().then_some(Type::POINTER));
                call.callee.is_none_or(|id| self.module.functions.is_valid(id))
                    && operands == expected
                    && results == call.signature.result_types()
            }
            (OpKind::Asm(asm), _, _) => {
                let count = operands.len() + results.len();
                let is_loose_tie =
                    |input: &AsmInput| matches!(*input, AsmInput::Tied(output) if output >= results.len());
                let is_loose_operand =
                    |piece: &AsmPiece| matches!(*piece, AsmPiece::Operand { index, .. } if index >= count);
                (asm.inputs.len(), asm.outputs.len()) == (operands.len(), results.len())
                    && !asm.inputs.iter().any(is_loose_tie)
                    && !asm.template.iter().any(is_loose_operand)
            }
            (OpKind::If, [Type::BOOL], _) | (OpKind::Block, [], _) | (OpKind::Loop(_), _, _) => true,
            (OpKind::For(_), [trips, carried @ ..], _) => {
                trips.is_int() && !trips.is_vector() && carried == results
            }
            _ => false,
        }
    }
}
