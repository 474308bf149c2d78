//! Small changes to assembly, of the kinds that a wrong pipeliner would make.

use fastrand::Rng;
use fugato_asm::{FlowGraph, Module, apply_edits};
use fugato_machine::{Instruction, Machine, Operand, OperandKind, Reg};

/// Most changes do not fit the place that is drawn for them.
const ATTEMPTS: usize = 200;
/// How far an instruction may move, in bundles.
const FARTHEST_MOVE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Swap,
    Drop,
    Register,
    Offset,
    Constant,
    Operation,
    Target,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Swap, Self::Drop, Self::Register, Self::Offset, Self::Constant, Self::Operation, Self::Target];

    pub fn description(self) -> &'static str {
        match self {
            Self::Swap => "Two bundles swapped",
            Self::Drop => "An instruction dropped",
            Self::Register => "Another register",
            Self::Offset => "Another offset or step of an access",
            Self::Constant => "Another constant, as in a guard or a count",
            Self::Operation => "Another operation or condition",
            Self::Target => "Another label",
        }
    }
}

pub struct Mutator<'m> {
    module: &'m Module<'m>,
    /// Each block's bundles, with their statements. Drawing a block first gives guards their share.
    blocks: Vec<Vec<(usize, &'m [Instruction])>>,
    instructions: Vec<&'m Instruction>,
}

impl<'m> Mutator<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let blocks = module.functions.iter().flat_map(|function| FlowGraph::new(module, function).blocks);
        let described = |block: fugato_asm::Block| {
            let bundles = block
                .bundles(module)
                .filter(|(_, bundle)| bundle.undescribed.is_empty() && !bundle.instructions.is_empty());
            Vec::from_iter(bundles.map(|(at, bundle)| (at, bundle.instructions.as_slice())))
        };
        let blocks: Vec<_> = blocks.map(described).filter(|bundles| !bundles.is_empty()).collect();
        let instructions = blocks.iter().flatten().flat_map(|bundle| bundle.1).collect();
        Self { module, blocks, instructions }
    }

    /// The whole text with one change of that kind, if a place for it is found.
    pub fn mutate(&self, kind: Kind, rng: &mut Rng) -> Option<String> {
        (0..ATTEMPTS).find_map(|_| self.attempt(kind, rng))
    }

    fn attempt(&self, kind: Kind, rng: &mut Rng) -> Option<String> {
        let (module, block) = (self.module, rng.choice(&self.blocks)?);
        let at = rng.usize(..block.len());
        let (statement, original) = block[at];
        let (mut members, member) = (original.to_vec(), rng.usize(..original.len()));
        let mut edits = Vec::new();
        match kind {
            Kind::Swap => {
                let &(later, others) = block.get(at + rng.usize(1..=FARTHEST_MOVE))?;
                edits.push(module.replace(later, &[std::mem::replace(&mut members, others.to_vec())]));
            }
            Kind::Drop => _ = members.remove(member),
            _ => members[member] = self.changed(kind, &original[member], rng)?,
        }
        let is_changed = members != original;
        edits.push(module.replace(statement, &Vec::from_iter((!members.is_empty()).then_some(members))));
        is_changed.then(|| apply_edits(module.text, &edits))
    }

    /// Registers, operations and labels are taken from elsewhere in the file, so that they are plausible.
    fn changed(&self, kind: Kind, instruction: &Instruction, rng: &mut Rng) -> Option<Instruction> {
        let (machine, mut changed) = (self.module.machine, instruction.clone());
        let donor = *rng.choice(&self.instructions)?;
        let is_access = !machine.meaning(instruction).accesses.is_empty();
        if kind == Kind::Operation {
            changed.form =
                related_form(machine, instruction, rng).filter(|_| rng.bool()).unwrap_or(donor.form);
        } else {
            let operand = rng.choice(&mut changed.operands)?;
            *operand = match (kind, &*operand, rng.choice(&donor.operands)?) {
                (Kind::Register, Operand::Reg(Reg { file, .. }), Operand::Reg(other))
                    if *file == other.file =>
                {
                    Operand::Reg(*other)
                }
                (Kind::Offset, &Operand::Imm(value), _) if is_access => Operand::Imm(nearby(value, rng)),
                (Kind::Constant, &Operand::Imm(value), _) if !is_access => Operand::Imm(nearby(value, rng)),
                (Kind::Target, Operand::Symbol(_), other @ Operand::Symbol(_)) => other.clone(),
                _ => return None,
            };
        }
        (machine.form(changed.form).operands.len() == changed.operands.len() && machine.is_valid(&changed))
            .then_some(changed)
    }
}

/// A form that is described next to the instruction's own, such as the same branch on another condition.
fn related_form(
    machine: &Machine,
    instruction: &Instruction,
    rng: &mut Rng,
) -> Option<fugato_machine::FormId> {
    let form =
        machine.form_ids().nth(usize::try_from(i64::from(instruction.form.0) + rng.i64(-8..=8)).ok()?)?;
    let is_register =
        |form| machine.form(form).operands.iter().map(|spec| matches!(spec.kind, OperandKind::Register(_)));
    is_register(form).eq(is_register(instruction.form)).then_some(form)
}

fn nearby(value: i64, rng: &mut Rng) -> i64 {
    let step = 1 << rng.u32(..6).saturating_sub(1);
    match rng.u32(..8) {
        0 => value / 2,
        1 => value.wrapping_mul(2),
        2..5 => value.wrapping_add(step),
        _ => value.wrapping_sub(step),
    }
}
