//! One starting state for a stub, steered so that accesses hit the window and branches the target.

use fastrand::Rng;
use fugato_machine::meaning::{Access, Environment, Meaning, Misalignment, Node, NodeId, Port};
use fugato_machine::{Instruction, Operand, Reg};

use super::core::{Core, Image, MIDDLE, WINDOW, WINDOW_BYTES, number};
use super::stub::{Labels, leaves};
use super::values::Lanes;

pub struct Trial {
    pub before: Image,
    /// What the simulator makes of it.
    pub after: Image,
}

/// Makes the trials of one linked bundle.
pub struct Trials<'a> {
    core: &'a Core,
    bundle: Vec<Instruction>,
    labels: Labels,
    /// The meaning of the instruction under test, with every load unguarded.
    meaning: Meaning,
    random: Rng,
}

impl<'a> Trials<'a> {
    pub fn new(core: &'a Core, bundle: Vec<Instruction>, labels: Labels, seed: u64) -> Self {
        let mut meaning = core.machine.meaning(&bundle[bundle.len() - 1]).clone();
        meaning.accesses.iter_mut().for_each(|access| access.guard = None);
        Self { core, bundle, labels, meaning, random: Rng::with_seed(seed) }
    }

    /// None if the state could not be steered, so that it is not safe to run.
    pub fn draw(&mut self, common: &Image) -> Option<Trial> {
        let mut before = common.clone();
        self.seed_operands(&mut before);
        if let Some(access) = self.meaning.accesses.first() {
            let is_free = self.core.machine.memory.aligned && access.misalignment != Misalignment::Traps;
            let alignment = if is_free { 1 } else { u64::from(access.bytes.next_power_of_two()) };
            let wanted = WINDOW + (MIDDLE + self.random.u64(..64)) / alignment * alignment;
            self.steer(&mut before, access.address, wanted);
            let is_safe = |access: &Access| {
                let address = self.evaluate(&before, access.address);
                (WINDOW..WINDOW + 2 * MIDDLE).contains(&address) && address.is_multiple_of(alignment)
            };
            is_safe(access).then_some(())?;
        }
        for branch in &self.meaning.branches {
            self.steer(&mut before, branch.target, self.labels.target);
        }
        let mut state = self.core.state_of(&before, &self.bundle);
        let taken = state.execute(&self.bundle, self.labels.next).ok()?;
        let after = self.core.image_of(&before, &self.bundle, &state, taken.is_some());
        taken.is_none_or(|target| target == self.labels.target).then_some(Trial { before, after })
    }

    /// Now and then an operand equals another, or nearly so, which comparisons need.
    fn seed_operands(&mut self, image: &mut Image) {
        let lanes = Lanes::for_meaning(&self.meaning, &mut self.random);
        let immediates = self.bundle.iter().flat_map(|member| &member.operands).filter_map(Operand::imm);
        let mut earlier: Vec<u128> = immediates.map(|value| value as u128).collect();
        let reads = self.bundle.iter().flat_map(|member| self.core.machine.reads(member));
        for (reg, piece) in reads.flat_map(|(reg, _)| self.core.pieces_of(reg).map(move |piece| (reg, piece)))
        {
            let value = match (self.random.u8(..12), self.random.choice(&earlier)) {
                (0 | 1, Some(&other)) => other,
                (2, Some(&other)) => other ^ 1 << self.random.u32(..32),
                (3, _) => self.random.i128(-2..=2) as u128,
                _ => lanes.register(&mut self.random),
            };
            earlier.push(value);
            self.core.set(image, reg, piece, value);
        }
    }

    fn subject(&self) -> &Instruction {
        &self.bundle[self.bundle.len() - 1]
    }

    fn evaluate(&self, image: &Image, node: NodeId) -> u64 {
        let mut values = Vec::new();
        self.meaning.evaluate(&mut Probe { trials: self, image }, &mut values);
        values[node.0 as usize] as u64
    }

    /// Changes one register or loaded word so that the node has the wanted value, if that is enough.
    fn steer(&self, image: &mut Image, node: NodeId, wanted: u64) {
        for leaf in leaves(&self.meaning, node) {
            match leaf {
                Node::Read(port) => {
                    let reg = self.core.machine.unit(self.subject(), &self.meaning.reads[port]);
                    if reg.is_some_and(|reg| self.steer_by(image, reg, node, wanted)) {
                        return;
                    }
                }
                Node::Loaded { .. } => {
                    let word = &wanted.to_le_bytes()[..self.core.machine.memory.address_bits as usize / 8];
                    // Every other word, so that a frame's two words differ.
                    let words = image[..WINDOW_BYTES].chunks_mut(word.len()).skip(1).step_by(2);
                    return words.for_each(|place| place.copy_from_slice(word));
                }
                _ => {}
            }
        }
    }

    fn steer_by(&self, image: &mut Image, reg: Reg, node: NodeId, wanted: u64) -> bool {
        let old = self.core.get(image, reg, 0) as u64;
        let missing = wanted.wrapping_sub(self.evaluate(image, node));
        let scaled = (0..4).map(|shift| old.wrapping_add(missing >> shift));
        let bit_reversed = wanted & !0xffff | u64::from((wanted as u16).reverse_bits());
        let found = scaled.chain([bit_reversed]).any(|value| {
            self.core.set(image, reg, 0, value.into());
            self.evaluate(image, node) == wanted
        });
        if !found {
            self.core.set(image, reg, 0, old.into());
        }
        found
    }
}

struct Probe<'a> {
    trials: &'a Trials<'a>,
    image: &'a Image,
}

impl Environment for Probe<'_> {
    fn read(&mut self, port: &Port, piece: u32) -> u128 {
        let core = self.trials.core;
        core.machine.unit(self.trials.subject(), port).map_or(0, |reg| core.get(self.image, reg, piece))
    }

    fn immediate(&mut self, operand: usize) -> i64 {
        self.trials.subject().operands[operand].imm().unwrap_or(0)
    }

    fn next_address(&mut self) -> u64 {
        self.trials.labels.next
    }

    fn load(&mut self, _: &Access, address: u64, offset: u32, bytes: u32) -> u128 {
        let start = address.wrapping_sub(WINDOW).wrapping_add(offset.into()) as usize;
        self.image.get(start..).and_then(|rest| rest.get(..bytes as usize)).map_or(0, number)
    }
}
