//! Collects a function's text, and on a core with bundles packs neighbours into them at random.

use fastrand::Rng;
use fugato_asm::{Item, print_items};
use fugato_machine::{Instruction, Machine, Reg};

use super::branches::Piece;

/// Instructions that must share a bundle. Mostly there is one.
pub type Group = Vec<Instruction>;

/// One group for each line.
pub fn parse(machine: &Machine, code: &str) -> Vec<Group> {
    let member = |text: &str| {
        let parsed = machine.parse(text.trim());
        parsed.unwrap_or_else(|_| panic!("the generator wrote `{text}`, which {} lacks", machine.name))
    };
    code.lines().map(|line| line.split(';').map(member).collect()).collect()
}

pub struct Listing<'m> {
    machine: &'m Machine,
    items: Vec<Item>,
    /// Registers whose old value a member may read, though an earlier member of its bundle writes them.
    data: Vec<Reg>,
    /// How often in a hundred an instruction joins the bundle before it, if it can.
    packing_rate: u32,
    rng: Rng,
}

impl<'m> Listing<'m> {
    pub fn new(machine: &'m Machine, data: Vec<Reg>, mut rng: Rng) -> Self {
        // Where timing is exposed, two members of a bundle may collide however their results are waited for.
        let may_pack = machine.syntax.has_bundles() && !machine.exposes_timing();
        let packing_rate = if may_pack { [0, 50, 100, 100][rng.usize(..4)] } else { 0 };
        Self { machine, items: Vec::new(), data, packing_rate, rng }
    }

    pub fn label(&mut self, name: &str) {
        self.items.push(Item::Label(name.to_owned()));
    }

    pub fn pieces(&mut self, pieces: Vec<Piece>) {
        for piece in pieces {
            match piece {
                Piece::Group(group) => self.group(group),
                Piece::Label(name) => self.label(&name),
            }
        }
    }

    /// Each is a directive or code.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        for line in lines {
            match line.as_ref() {
                directive if directive.starts_with('.') => self.items.push(Item::Directive(directive.into())),
                code => parse(self.machine, code).into_iter().for_each(|group| self.group(group)),
            }
        }
    }

    pub fn group(&mut self, mut group: Group) {
        let is_suffix = self.machine.form(group[0].form).suffix;
        if (is_suffix || self.rng.u32(..100) < self.packing_rate)
            && let Some(joined) = self.joined(&group)
        {
            self.items.pop();
            group = joined;
        } else if is_suffix {
            group.splice(..0, self.machine.one_instruction("nothing", &[]));
        }
        self.items.push(Item::Bundle(group));
    }

    /// The last bundle with the group in it, if that is legal and keeps addresses and counts as they are.
    fn joined(&mut self, group: &Group) -> Option<Group> {
        let machine = self.machine;
        let Some(Item::Bundle(last)) = self.items.last() else { return None };
        if last.iter().any(|member| !machine.meaning(member).branches.is_empty()) {
            return None;
        }
        let written: Vec<Reg> =
            last.iter().flat_map(|member| machine.writes(member)).map(|(reg, _)| reg).collect();
        let mut joined = last.clone();
        for member in group {
            let needed = Vec::from_iter(machine.reads(member).filter(|(reg, _)| written.contains(reg)));
            let is_needed = |operand| needed.iter().any(|(_, port)| port.operand() == Some(operand));
            let may_read_old = needed.iter().all(|(reg, _)| self.data.contains(reg));
            if needed.is_empty() || (may_read_old && self.rng.u32(..8) == 0) {
                joined.push(member.clone());
            } else if needed.iter().all(|(_, port)| port.operand().is_some()) && group.len() == 1 {
                joined.push(machine.with_forwarding(member, is_needed)?);
            } else {
                return None;
            }
        }
        machine.is_legal_bundle(&joined).is_ok().then_some(joined)
    }

    pub fn text(&self) -> String {
        print_items(self.machine, &self.items, "\n")
    }
}
