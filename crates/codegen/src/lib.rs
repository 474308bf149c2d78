//! From kernel IR to assembly text, for any core that has a description.
//!
//! `patterns` reads what each instruction computes off its meaning. `lower` puts a function in the same terms,
//! with `legal` expanding what the core lacks. `cover` chooses instructions by cost and `emit` writes them with
//! virtual registers. After allocation, `finish` adds the frame. `docs/codegen.md` tells more.
//!
//! The text has one instruction a bundle, and comments that state what the source knew of each loop. Nothing here
//! knows a source language, a core or a mnemonic.

mod control;
mod convention;
mod costs;
mod cover;
mod data;
mod early;
mod emit;
mod finish;
mod flow;
mod graph;
mod legal;
mod lower;
mod patterns;
mod program;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use fugato_ir::{Function, FunctionId, Linkage, LoopHints, Module, OpKind, Position, Symbol, UnaryOp};
use fugato_machine::{Instruction, Machine, Reg};
use fugato_regalloc::{Allocation, AllocationError, allocate_routine};
use rayon::prelude::*;

use control::Control;
pub use convention::{CallPlan, Convention, Location, Piece};
use emit::Selected;
use graph::{Op, Shape};
use patterns::Patterns;
pub use survey::Operation;

/// Why a function could not be compiled, and where in its source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub position: Position,
}

impl Error {
    pub fn at(position: Position, message: impl Into<String>) -> Self {
        Self { message: message.into(), position }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug, Default)]
pub struct Generated {
    pub text: String,
    /// Where the source has each loop and what has been made of it, by the label that starts it.
    pub loops: BTreeMap<String, (Position, LoopHints)>,
    /// By the same label, the instructions that follow it up to the next loop, each with its place in the source.
    pub origins: BTreeMap<String, Vec<(Instruction, Position)>>,
    /// The functions whose accesses must keep their number, width and order.
    pub volatile: BTreeSet<String>,
    /// Each function after selection, with virtual registers.
    pub selected: Vec<String>,
    constants: BTreeMap<String, Vec<u8>>,
}

impl Generated {
    fn append(&mut self, part: Self) {
        self.text += &part.text;
        self.loops.extend(part.loops);
        self.origins.extend(part.origins);
        self.volatile.extend(part.volatile);
        self.selected.extend(part.selected);
        self.constants.extend(part.constants);
    }

    /// Records what the passes after code generation need to know of a function.
    fn describe(&mut self, name: String, selected: Selected) {
        for found in &selected.loops {
            let label = &selected.routine.blocks[found.header.0].label;
            self.loops.insert(label.clone(), (found.position, found.hints));
            self.origins.insert(label.clone(), selected.origins(found));
        }
        self.volatile.extend(selected.routine.ops().any(|op| op.memory.is_volatile).then_some(name));
        let constants = selected.constants.into_iter();
        self.constants.extend(constants.filter_map(|symbol| Some((symbol.name, symbol.contents?))));
    }
}

/// What is read off a description once, for any number of modules.
pub struct Generator<'m> {
    patterns: Patterns<'m>,
    /// Whether to keep [`Generated::selected`].
    pub keeps_selected: bool,
    /// Whether to order instructions before allocation.
    pub schedules_early: bool,
    /// Whether loads go past the cache where they may.
    pub streams_loads: bool,
}

impl<'m> Generator<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self::with_patterns(Patterns::new(machine, true))
    }

    fn with_patterns(patterns: Patterns<'m>) -> Self {
        Self { patterns, keeps_selected: false, schedules_early: true, streams_loads: false }
    }

    /// Quicker to make: it knows vector instructions only if the module may have a use for them.
    pub fn for_module(machine: &'m Machine, module: &Module) -> Self {
        let uses_lanes = |function: &Function| {
            function.values.values().any(|value| value.ty.is_vector())
                || function.ops.values().any(|op| {
                    op.kind.is_loop()
                        || matches!(op.kind, OpKind::Store(_))
                        || matches!(op.kind, OpKind::Unary(UnaryOp::SwapBytes) | OpKind::SetMemory { .. })
                })
        };
        Self::with_patterns(Patterns::new(machine, module.functions.values().any(uses_lanes)))
    }

    pub fn machine(&self) -> &'m Machine {
        self.patterns.machine
    }

    /// What the optimizer should know of the core.
    pub fn costs(&self) -> fugato_opt::Costs {
        costs::of(&self.patterns)
    }

    /// The widths of the vectors that the core computes in, in bits.
    pub fn vector_widths(&self) -> Vec<u32> {
        let of_unit = |unit: fugato_opt::VectorUnit| {
            // Half of a vector register serves too, even if its operations always work on the whole.
            let half = Some(unit.bits / 2).filter(|&bits| !unit.is_general && bits >= unit.least_bits);
            unit.operations.into_iter().map(|(_, _, bits)| bits).chain(half)
        };
        BTreeSet::from_iter(self.costs().vector_units.into_iter().flat_map(of_unit)).into_iter().collect()
    }

    /// Recurses over regions, so call it on a stack of [`fugato_ir::STACK_BYTES`], as the threads of the current
    /// rayon pool must have too.
    pub fn generate(&self, module: &Module) -> Result<Generated, Error> {
        self.check_basics()?;
        let is_emitted = |(_, function): &(FunctionId, &Function)| {
            function.body.is_some() && function.linkage != Linkage::InlineOnly
        };
        let functions =
            Vec::from_iter(module.functions.iter().filter(is_emitted).map(|(id, _)| id).enumerate());
        let parts: Vec<_> = functions
            .par_iter()
            .map(|&(number, id)| self.function(module, (id, &module.functions[id]), number))
            .collect();
        let mut whole = Generated { text: "\t.text\n".into(), ..Generated::default() };
        for part in parts {
            whole.append(part?);
        }
        let machine = self.patterns.machine;
        for (id, global) in &module.globals {
            let name = data::symbol_name(machine, module, Symbol::Global(id));
            data::print_global(&mut whole.text, machine, module, &name, global);
        }
        for (name, contents) in &whole.constants {
            data::print_constant(&mut whole.text, name, contents);
        }
        whole.text += "\t.section\t.note.GNU-stack,\"\",@progbits\n";
        Ok(whole)
    }

    /// Other operations are expanded into these, whose own expansion would never end.
    fn check_basics(&self) -> Result<(), Error> {
        let (name, word) = (&self.patterns.machine.name, self.patterns.banks.word);
        let basics = [(Op::Add, "+"), (Op::And, "&"), (Op::Or, "|"), (Op::Xor, "^")];
        let lacking = basics.into_iter().find(|&(op, _)| !self.patterns.does(op, Shape::scalar(word), word));
        lacking.map_or(Ok(()), |(_, sign)| {
            let message = format!(
                "`{name}` has no instruction or rule for `a {sign} b` on free registers of {word} bits"
            );
            Err(Error::at(Position::default(), message))
        })
    }

    /// The code of a function that stands in for `id` of the module, without the data that it refers to.
    pub fn generate_in_place_of(
        &self,
        module: &Module,
        id: FunctionId,
        function: &Function,
    ) -> Result<Generated, Error> {
        self.function(module, (id, function), 0)
    }

    fn function(
        &self,
        module: &Module,
        (id, function): (FunctionId, &Function),
        number: usize,
    ) -> Result<Generated, Error> {
        let (machine, control) = (self.patterns.machine, Control::new(&self.patterns));
        let name = data::symbol_name(machine, module, Symbol::Function(id));
        let streamed =
            if self.streams_loads { fugato_opt::streamed_loads(function) } else { Default::default() };
        let lowered = lower::lower(&self.patterns, module, function, &streamed)?;
        let label_prefix = format!("{}block{number}_", machine.syntax.local_prefix);
        let mut selected = emit::select(lowered, &control, &name, &label_prefix)?;
        let mut generated = Generated::default();
        generated.selected.extend(self.keeps_selected.then(|| selected.routine.print(machine)));
        if self.schedules_early {
            early::schedule(machine, &mut selected.routine);
        }
        let allocation = allocate(machine, &mut selected, function.position)?;
        let lines = finish::finish(&control, &mut selected, &allocation)
            .map_err(|message| Error::at(function.position, message))?;
        data::print_function(
            &mut generated.text,
            machine,
            &name,
            function.linkage,
            &finish::print(machine, lines),
        );
        generated.describe(name, selected);
        Ok(generated)
    }
}

/// `position` is the function's, for an error that no one operation caused.
fn allocate(machine: &Machine, selected: &mut Selected, position: Position) -> Result<Allocation, Error> {
    let spare = Vec::from_iter(spare_register(machine).filter(|_| selected.loops.len() > 1));
    allocate_routine(machine, &mut selected.routine, &spare)
        .or_else(|_| allocate_routine(machine, &mut selected.routine, &[]))
        .map_err(|error| match error {
            AllocationError::Shortage { origin, .. } => {
                Error::at(selected.positions[origin as usize], error.to_string())
            }
            _ => Error::at(position, error.to_string()),
        })
}

/// A pipelined loop needs one register that it has not borrowed, to tell at its end whether iterations are left. The
/// loops around it might otherwise take all.
fn spare_register(machine: &Machine) -> Option<Reg> {
    let abi = &machine.abi;
    let has_role = |reg: &Reg| {
        [&abi.integer_arguments, &abi.other_arguments, &abi.reserved].iter().any(|list| list.contains(reg))
            || abi.is_callee_saved(*reg)
            || [abi.link, abi.stack_pointer].contains(reg)
    };
    machine.registers.units().filter(|reg| reg.file == abi.stack_pointer.file && !has_role(reg)).last()
}
