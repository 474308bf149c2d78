//! Turns operations into kernel IR.
//!
//! One MLIR value is a list of IR values. For a vector these are its rows, the vectors along its last
//! dimension. For a memref they are the fields of its descriptor, of which those that the type fixes are
//! never read.

mod affine;
mod arithmetic;
mod blocks;
mod convention;
mod loops;
mod memref;
mod rearrange;
mod reductions;
mod structured;
mod symbols;
mod transfer;
mod vector;
mod views;

use std::rc::Rc;

use fugato_base::{DataLayout, Span};
use fugato_ir::flow::Flow;
use fugato_ir::{self as ir, Module, Value};
use rustc_hash::FxHashMap;

use super::Options;
use super::tree::{Argument, DYNAMIC, Operation};
use super::types::{Element, MemRef, Type};
use crate::textual::{Lines, Result, Token, error, unsupported};

#[derive(Clone)]
struct Typed {
    ty: Type,
    parts: Vec<Value>,
}

impl Typed {
    fn one(ty: &Type, value: Value) -> Self {
        Self { ty: ty.clone(), parts: vec![value] }
    }

    fn index(value: Value) -> Self {
        Self::one(&Type::INDEX, value)
    }

    fn element(&self) -> Element {
        self.ty.element().expect("it is a scalar or a vector")
    }
}

fn parts_of(values: &[Typed]) -> Vec<Value> {
    values.iter().flat_map(|value| value.parts.iter().copied()).collect()
}

fn types_of(values: &[Typed]) -> Vec<Type> {
    values.iter().map(|value| value.ty.clone()).collect()
}

/// The state of one translation.
struct Unit<'u> {
    lines: &'u Lines<'u>,
    layout: &'u DataLayout,
    options: Options,
    module: Module,
    /// By their names in the text.
    symbols: FxHashMap<&'u str, (ir::Symbol, Type)>,
}

/// The state of one function's translation.
struct Body<'b, 'u> {
    unit: &'b mut Unit<'u>,
    flow: Flow<'b>,
    values: FxHashMap<&'u str, Rc<[Typed]>>,
    /// The names in `values`, oldest first, so that a region can forget its own.
    defined: Vec<&'u str>,
    /// Whether an operation may run again before its stack memory is freed.
    may_repeat: bool,
    /// Whether the innermost scope of stack memory has allocated any at run time.
    grows_stack: bool,
    /// How many operations so far use memory that different iterations may be given in turn.
    scratch_users: usize,
}

/// The operands of an operation, which are taken in order.
struct Inputs<'o, 'u> {
    operation: &'o Operation<'u>,
    values: std::vec::IntoIter<Typed>,
}

pub(super) fn lower<'u>(
    operations: &'u [Operation<'u>],
    lines: &'u Lines<'u>,
    layout: &'u DataLayout,
    options: Options,
) -> Result<Module> {
    let mut unit = Unit {
        lines,
        layout,
        options,
        module: Module::new(layout.pointer_bits),
        symbols: FxHashMap::default(),
    };
    unit.lower_symbols(operations)?;
    Ok(unit.module)
}

fn require_type(found: &Type, expected: &Type, span: Span) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        error(span, format!("expected the type `{expected}`, found `{found}`"))
    }
}

fn require_types(found: &[Typed], expected: &[Type], span: Span) -> Result<()> {
    if found.len() != expected.len() {
        return error(span, format!("expected {} values, found {}", expected.len(), found.len()));
    }
    found.iter().zip(expected).try_for_each(|(found, expected)| require_type(&found.ty, expected, span))
}

impl Unit<'_> {
    /// The types of the parts of a value.
    fn parts(&self, ty: &Type, span: Span) -> Result<Vec<ir::Type>> {
        let pointer_bits = self.layout.pointer_bits;
        Ok(match (ty, ty.element()) {
            (_, Some(element)) => {
                let (outer, lanes) = ty.rows();
                vec![element.lowered(pointer_bits).with_lanes(lanes); outer.iter().product::<u32>() as usize]
            }
            (Type::MemRef(memref), _) => [ir::Type::POINTER; 2]
                .into_iter()
                .chain(memref.extents().map(|_| ir::Type::int(pointer_bits)))
                .collect(),
            _ => return unsupported(span, format!("a value of type `{ty}`")),
        })
    }

    fn all_parts(&self, types: &[Type], span: Span) -> Result<Vec<ir::Type>> {
        Ok(types.iter().map(|ty| self.parts(ty, span)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Groups `parts` into values of these types.
    fn regroup(&self, types: &[Type], parts: &[Value], span: Span) -> Result<Vec<Typed>> {
        let mut parts = parts.iter().copied();
        types
            .iter()
            .map(|ty| {
                Ok(Typed {
                    ty: ty.clone(),
                    parts: parts.by_ref().take(self.parts(ty, span)?.len()).collect(),
                })
            })
            .collect()
    }

    /// The size and the alignment of `ty` as an element of an array.
    fn size_and_align(&self, ty: ir::Type) -> (u64, u32) {
        let bytes = ty.bytes(self.layout.pointer_bits);
        match ty.is_vector() {
            true => (bytes.next_power_of_two(), self.layout.vector_align(bytes)),
            false => (bytes.next_power_of_two(), self.layout.scalar_align(bytes)),
        }
    }

    fn element_type(&self, memref: &MemRef) -> ir::Type {
        let lane = memref
            .element
            .element()
            .expect("a memref holds scalars or vectors")
            .lowered(self.layout.pointer_bits);
        lane.with_lanes(memref.element.shape().iter().product())
    }
}

impl<'u> Body<'_, 'u> {
    fn bind(&mut self, name: Token<'u>, values: &[Typed]) -> Result<()> {
        self.defined.push(name.text);
        match self.values.insert(name.text, values.into()) {
            Some(_) => error(name.span, format!("`%{}` is defined twice", name.text)),
            None => Ok(()),
        }
    }

    /// `owner` is the place to blame if there are too few or too many.
    fn bind_arguments(&mut self, arguments: &[Argument<'u>], values: &[Typed], owner: Span) -> Result<()> {
        if arguments.len() != values.len() {
            return error(
                owner,
                format!("expected a block with {} arguments, found {}", values.len(), arguments.len()),
            );
        }
        for ((name, stated), value) in arguments.iter().zip(values) {
            stated.iter().try_for_each(|stated| require_type(stated, &value.ty, name.span))?;
            self.bind(*name, std::slice::from_ref(value))?;
        }
        Ok(())
    }

    /// Looks up the operands, and gives what is built from now on the operation's position.
    fn inputs<'o>(&mut self, operation: &'o Operation<'u>) -> Result<Inputs<'o, 'u>> {
        self.flow.position = self.unit.lines.position(operation.span);
        let mut values = Vec::new();
        for operand in &operation.operands {
            let Some(value) = self.values.get(operand.name.text).and_then(|named| named.get(operand.number))
            else {
                return error(
                    operand.name.span,
                    format!("`%{}` is not defined on every path to this place", operand.name.text),
                );
            };
            operand.ty.iter().try_for_each(|stated| require_type(&value.ty, stated, operand.name.span))?;
            values.push(value.clone());
        }
        if let Some((ty, span)) =
            operation.mentioned_types.iter().find(|(ty, _)| values.iter().all(|value| value.ty != *ty))
        {
            return error(*span, format!("no operand has the type `{ty}`"));
        }
        Ok(Inputs { operation, values: values.into_iter() })
    }

    /// Lowers any operation but a terminator.
    fn operation(&mut self, operation: &Operation<'u>) -> Result<()> {
        let mut inputs = self.inputs(operation)?;
        self.unit.all_parts(&operation.result_types, operation.span)?;
        let results = self.dispatch(operation, &mut inputs)?;
        inputs.finish()?;
        if !operation.result_types.is_empty() {
            require_types(&results, &operation.result_types, operation.span)?;
        }
        let lowered = self.flow.function.types(&parts_of(&results));
        operation.require(
            lowered == self.unit.all_parts(&types_of(&results), operation.span)?,
            "cannot give this type from its operands",
        )?;
        let named: usize = operation.results.iter().map(|&(_, count)| count).sum();
        if named != results.len() && !operation.results.is_empty() {
            return operation.fail(format!("has {} results, not {named}", results.len()));
        }
        let mut rest = &results[..];
        for &(name, count) in &operation.results {
            self.bind(name, &rest[..count])?;
            rest = &rest[count..];
        }
        Ok(())
    }

    fn dispatch(&mut self, operation: &Operation<'u>, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        match operation.name.split_once('.').unwrap_or_default() {
            ("func", "call") => self.call(operation, inputs),
            ("scf" | "affine", "for" | "parallel" | "forall") => self.counted_loop(operation, inputs),
            ("scf" | "cf", _) | ("affine", "if") | ("memref", "alloca_scope") => {
                self.structured(operation, inputs)
            }
            ("arith" | "math" | "ub", _) | ("vector", "fma") => self.arithmetic(operation, inputs),
            ("affine", name) => self.affine(name, operation, inputs),
            ("memref", name) => self.memref(name, operation, inputs),
            ("vector", name) => self.vector(name, operation, inputs),
            _ => operation.refuse(),
        }
    }

    /// The numbers of the list `name`, with the next operand for each dynamic one.
    fn mixed(&mut self, operation: &Operation, name: &str, inputs: &mut Inputs) -> Result<Vec<Value>> {
        let numbers = operation.integers(name)?.into_iter();
        numbers
            .map(|number| if number == DYNAMIC { inputs.index() } else { Ok(self.flow.index(number)) })
            .collect()
    }
}

impl Inputs<'_, '_> {
    fn optional(&mut self) -> Option<Typed> {
        self.values.next()
    }

    fn any(&mut self) -> Result<Typed> {
        self.optional().map_or_else(|| self.operation.fail("has too few operands"), Ok)
    }

    fn of_type(&mut self, ty: &Type) -> Result<Typed> {
        let number = self.operation.operands.len() - self.values.len();
        let value = self.any()?;
        require_type(&value.ty, ty, self.operation.operands[number].name.span).map(|()| value)
    }

    /// A scalar or a vector.
    fn numeric(&mut self) -> Result<Typed> {
        let value = self.any()?;
        self.operation
            .require(value.ty.element().is_some(), "takes a scalar or a vector, not a memref")
            .map(|()| value)
    }

    fn index(&mut self) -> Result<Value> {
        Ok(self.of_type(&Type::INDEX)?.parts[0])
    }

    fn indices(&mut self, count: usize) -> Result<Vec<Value>> {
        (0..count).map(|_| self.index()).collect()
    }

    fn rest(&mut self) -> Vec<Typed> {
        self.values.by_ref().collect()
    }

    fn finish(&self) -> Result<()> {
        self.operation.require(self.values.len() == 0, "has too many operands")
    }
}
