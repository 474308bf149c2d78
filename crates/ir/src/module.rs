//! A translation unit: its functions and globals, and how they are called.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Flags, Function, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Function(FunctionId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Linkage {
    #[default]
    External,
    /// Seen only in this module, and dropped if nothing uses it.
    Internal,
    /// Another module's definition may replace it, so its body or contents say nothing.
    Weak,
    /// A copy of a definition that is elsewhere, as with C's plain `inline`: inlined, never emitted.
    InlineOnly,
}

/// Names are unique among functions and globals together.
#[derive(Clone, Debug)]
pub struct Module {
    pub pointer_bits: u32,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The source files that positions refer to.
    pub files: Vec<String>,
}

impl Module {
    pub fn new(pointer_bits: u32) -> Self {
        Self { pointer_bits, functions: PrimaryMap::new(), globals: PrimaryMap::new(), files: Vec::new() }
    }

    /// Adds a function without a body. [`crate::Builder::new`] gives it one.
    pub fn declare(&mut self, name: impl Into<String>, signature: Signature) -> FunctionId {
        self.functions.push(Function::new(name, signature, self.pointer_bits))
    }

    /// Adds to what each floating-point operation already allows.
    pub fn relax_floats(&mut self, allowed: Flags) {
        let ops = self.functions.values_mut().flat_map(|function| function.ops.values_mut());
        ops.filter(|op| op.kind.is_float_arithmetic()).for_each(|op| op.flags = op.flags | allowed);
    }

    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    pub fn name_of(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Function(id) => &self.functions[id].name,
            Symbol::Global(id) => &self.globals[id].name,
        }
    }

    /// The number by which positions refer to the file `name`.
    pub fn file(&mut self, name: &str) -> u32 {
        let known = self.files.iter().position(|file| file == name);
        known.unwrap_or_else(|| {
            self.files.push(name.to_owned());
            self.files.len() - 1
        }) as u32
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub size: u64,
    pub align: u32,
    /// Never written.
    pub constant: bool,
    /// The first bytes; the rest are zero. None if another module defines it.
    pub contents: Option<Vec<u8>>,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
}

/// A pointer among a global's contents: at `offset`, the address of `symbol` plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
    /// For a variadic function, how many parameters come before the `...`.
    pub variadic_after: Option<usize>,
}

impl Signature {
    pub fn new(parameters: &[Type], results: &[Type]) -> Self {
        let plain = |types: &[Type]| types.iter().copied().map(Parameter::new).collect();
        Self { parameters: plain(parameters), results: plain(results), variadic_after: None }
    }

    pub fn parameter_types(&self) -> Vec<Type> {
        self.parameters.iter().map(|parameter| parameter.ty).collect()
    }

    pub fn result_types(&self) -> Vec<Type> {
        self.results.iter().map(|result| result.ty).collect()
    }
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: Type,
    pub passing: Passing,
    /// During the call, memory that is written and is reached through this pointer is reached
    /// through no other.
    pub restrict: bool,
    /// A pointer is a multiple of this power of two.
    pub align: u32,
}

impl Parameter {
    pub fn new(ty: Type) -> Self {
        Self { ty, passing: Passing::Plain, restrict: false, align: 1 }
    }
}

/// What the calling convention needs to know beyond the type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    Plain,
    /// An unsigned integer, to be extended if the convention extends narrow ones.
    ZeroExtend,
    SignExtend,
    /// An aggregate by value. The caller gives a pointer to it; the callee gets a pointer to a copy.
    Aggregate(Aggregate),
    /// Only as the first parameter: where to put the aggregate that the function returns.
    AggregateResult(Aggregate),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub size: u64,
    pub align: u32,
    /// The scalars and vectors in it, with their offsets. A large one may list none.
    pub members: Vec<(u64, Type)>,
    /// The front end has already applied the convention, which chose memory (`byval`, `sret`).
    pub in_memory: bool,
}
