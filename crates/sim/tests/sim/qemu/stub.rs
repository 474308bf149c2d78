//! A form with operands chosen for it, in a bundle that can run by itself.

use std::sync::Arc;

use fastrand::Rng;
use fugato_asm::print_bundle;
use fugato_machine::meaning::{Meaning, Node, NodeId};
use fugato_machine::{FormId, ImmediateType, Instruction, Operand, OperandKind, Reg, RegisterClass, Symbol};

use super::core::{Core, MIDDLE, WINDOW};
use super::values;

/// A random draw may break a rule of the form, so several are made.
const MOST_DRAWS: usize = 300;
/// In this variant registers are drawn from the first few, so that operands share them.
const SHARING_VARIANT: usize = 3;

pub struct Stub {
    /// The instruction under test comes last. Its symbols are `middle` and `target`.
    bundle: Vec<Instruction>,
    pub seed: u64,
}

/// Where the linker put a stub.
#[derive(Clone, Copy, Default)]
pub struct Labels {
    pub entry: u64,
    pub next: u64,
    pub target: u64,
}

impl Stub {
    /// Valid stubs for the form, some of which may find no way to reach the window.
    pub fn candidates(core: &Core, form: FormId, variant: usize, seed: u64) -> impl Iterator<Item = Self> {
        let mut random = Rng::with_seed(seed);
        (0..MOST_DRAWS).filter_map(move |draw| {
            let variant = if draw < MOST_DRAWS / 10 { variant } else { usize::MAX };
            let subject = draw_instruction(core, form, variant, draw % 2 == 1, &mut random);
            let mut bundle = core.machine.is_valid(&subject).then(|| companions(core, &subject))??;
            bundle.push(subject);
            Some(Self { bundle, seed: random.u64(..) })
        })
    }

    pub fn form(&self) -> FormId {
        self.bundle[self.bundle.len() - 1].form
    }

    /// Its text, with that name for the label `target`.
    pub fn source(&self, core: &Core, target: &str) -> String {
        print_bundle(&core.machine, &self.bundle, "\n").replace("target", target)
    }

    /// The bundle with numbers in place of its symbols.
    pub fn linked(&self, core: &Core, labels: Labels) -> Vec<Instruction> {
        let mut bundle = self.bundle.clone();
        for operand in bundle.iter_mut().flat_map(|member| &mut member.operands) {
            if let Some(symbol) = operand.symbol() {
                let address = if symbol.name == "middle" { WINDOW + MIDDLE } else { labels.target };
                *operand = Operand::Imm(core.machine.relocate(symbol, address).unwrap() as i64);
            }
        }
        bundle
    }
}

/// The leaves that a node's value depends on.
pub fn leaves(meaning: &Meaning, root: NodeId) -> Vec<Node> {
    let mut needed = vec![false; meaning.nodes.len()];
    needed[root.0 as usize] = true;
    let mut leaves = Vec::new();
    for (at, &(node, _)) in meaning.nodes.iter().enumerate().rev() {
        match node {
            _ if !needed[at] => {}
            Node::Apply(_, arguments) => {
                arguments.iter().for_each(|argument| needed[argument.0 as usize] = true)
            }
            _ => leaves.push(node),
        }
    }
    leaves
}

/// If `absolute`, an immediate that is part of an address points at the window where it can.
fn draw_instruction(
    core: &Core,
    id: FormId,
    variant: usize,
    absolute: bool,
    random: &mut Rng,
) -> Instruction {
    let (machine, form) = (&core.machine, core.machine.form(id));
    let in_addresses: Vec<Node> =
        form.meaning.accesses.iter().flat_map(|access| leaves(&form.meaning, access.address)).collect();
    let operands = form.operands.iter().enumerate().map(|(at, spec)| {
        let (is_address, middle) = (in_addresses.contains(&Node::Immediate(at)), Operand::label("middle"));
        match &spec.kind {
            OperandKind::Register(class) => draw_register(machine.registers.class(*class), variant, random),
            OperandKind::Immediate(_) if is_address && absolute && machine.accepts(spec, &middle) => middle,
            OperandKind::Immediate(kind) if kind.symbol && kind.range.is_none() => {
                if is_address {
                    middle
                } else {
                    Operand::label("target")
                }
            }
            OperandKind::Immediate(kind) => relocated(core, kind, random)
                .filter(|_| variant == 2 || kind.always_long)
                .unwrap_or_else(|| Operand::Imm(values::immediate(kind, variant, random))),
        }
    });
    Instruction { form: id, operands: operands.collect() }
}

fn draw_register(class: &RegisterClass, variant: usize, random: &mut Rng) -> Operand {
    let members: Vec<u32> = (0..128).filter(|index| class.members >> index & 1 == 1).collect();
    let at = match variant {
        SHARING_VARIANT => random.usize(..members.len().min(2)),
        1 if class.zero.is_some() && random.u8(..4) == 0 => return Operand::Zero,
        1 if random.u8(..4) == 0 => members.len() - 1,
        _ => random.usize(..members.len()),
    };
    Operand::Reg(Reg { file: class.file, index: members[at] })
}

fn relocated(core: &Core, kind: &ImmediateType, random: &mut Rng) -> Option<Operand> {
    let relocation = Some(random.choice(&kind.relocations)?.clone());
    let symbol = Symbol { name: "middle".into(), relocation, ..Symbol::default() };
    core.machine.relocate(&symbol, WINDOW).map(|_| Operand::Symbol(Arc::new(symbol)))
}

/// A writer for each forwarded operand, unless the subject writes the same register.
fn companions(core: &Core, subject: &Instruction) -> Option<Vec<Instruction>> {
    let (machine, form) = (&core.machine, core.machine.form(subject.form));
    let mut members = Vec::from_iter(machine.parse("nop").ok().filter(|_| form.suffix));
    for (spec, operand) in form.operands.iter().zip(&subject.operands).filter(|(spec, _)| spec.forwarded) {
        let reg = operand.reg().filter(|&reg| machine.writes(subject).all(|(written, _)| written != reg))?;
        let file = &machine.registers.file(reg.file).name;
        let producer = core.set.producers.iter().find(|(name, _)| name == file);
        let (_, rest) =
            producer.unwrap_or_else(|| panic!("`{}`: nothing forwards to {}", form.syntax, spec.name));
        members.push(machine.parse(&(machine.registers.unit_name(reg) + rest)).ok()?);
    }
    Some(members)
}
