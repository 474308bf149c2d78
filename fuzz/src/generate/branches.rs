//! Adds conditionals and exits to a finished body, laid out in the ways that compilers do.
//!
//! Only instructions that write data go into an arm, so the loop still stays in its buffers and ends.

use fugato_machine::Reg;

use super::listing::{Group, parse};
use super::{DONE, Draft};

pub enum Piece {
    Group(Group),
    Label(String),
}

/// The code in the loop's place, and that which stands behind the function's return.
#[derive(Default)]
pub struct Branched {
    pub inline: Vec<Piece>,
    pub cold: Vec<Piece>,
    labels: usize,
}

impl Branched {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".Lbranch{}", self.labels)
    }
}

impl Draft<'_> {
    /// The groups from `control` on close the loop, and stay as they are.
    pub(super) fn branch_out(&mut self, mut body: Vec<Group>, control: usize, allows_cold: bool) -> Branched {
        let mut branched = Branched::default();
        let closing = body.split_off(control);
        let mut rest = &body[..];
        while let Some(first) = rest.first() {
            let plain = rest.iter().take(4).take_while(|group| self.writes_only_data(group)).count();
            let mut taken = 1;
            if plain > 0 && self.rng.u32(..100) < self.conditional_rate {
                taken = self.rng.usize(1..=plain);
                self.conditional(&rest[..taken], allows_cold, &mut branched);
            } else {
                branched.inline.push(Piece::Group(first.clone()));
            }
            rest = &rest[taken..];
            if self.rng.u32(..100) < self.exit_rate {
                self.exit(allows_cold, &mut branched);
            }
        }
        branched.inline.extend(closing.into_iter().map(Piece::Group));
        branched
    }

    fn writes_only_data(&self, group: &Group) -> bool {
        group
            .iter()
            .flat_map(|member| self.machine.writes(member))
            .all(|(reg, _)| self.values.data.contains(&reg))
    }

    fn conditional(&mut self, groups: &[Group], allows_cold: bool, branched: &mut Branched) {
        let (other, join) = (branched.label(), branched.label());
        let (first, second) = groups.split_at(self.rng.usize(1..=groups.len()));
        let pieces = |groups: &[Group]| Vec::from_iter(groups.iter().cloned().map(Piece::Group));
        let jump = self.code([self.dialect.jump(&join)]);
        let test = self.branch_on_data(1, &other);
        branched.inline.extend(test);
        match self.rng.u32(..5) {
            // The second part follows the conditional, and is in its cold arm once more.
            0 if allows_cold => {
                branched.inline.extend(pieces(second));
                branched.cold.extend([Piece::Label(other)].into_iter().chain(pieces(groups)).chain(jump));
            }
            1 if !second.is_empty() => {
                branched.inline.extend(
                    pieces(first).into_iter().chain(jump).chain([Piece::Label(other)]).chain(pieces(second)),
                );
            }
            2 if !second.is_empty() => {
                branched.inline.extend(pieces(first));
                self.conditional(second, allows_cold, branched);
                branched.inline.push(Piece::Label(other));
            }
            _ => branched.inline.extend(pieces(groups).into_iter().chain([Piece::Label(other)])),
        }
        branched.inline.push(Piece::Label(join));
    }

    /// Some exits leave a trace in the table, so that taking the wrong one shows.
    fn exit(&mut self, allows_cold: bool, branched: &mut Branched) {
        let bits = self.rng.u32(3..=6);
        let value = self.rng.choice(&self.values.written).copied().filter(|_| allows_cold && self.rng.bool());
        let Some(store) = value.and_then(|value| self.dialect.store(value, self.table, 0)) else {
            return branched.inline.extend(self.branch_on_data(bits, DONE));
        };
        let label = branched.label();
        branched.inline.extend(self.branch_on_data(bits, &label));
        branched.cold.push(Piece::Label(label));
        branched.cold.extend(self.code([store, self.dialect.jump(DONE)]));
    }

    /// Branches if that many bits of some data are all 0.
    fn branch_on_data(&mut self, bits: u32, label: &str) -> Vec<Piece> {
        let integers =
            |regs: &[Reg]| Vec::from_iter(regs.iter().copied().filter(|reg| reg.file == self.table.file));
        let (written, any) = (integers(&self.values.written), integers(&self.values.data));
        let source = self.rng.choice(written).unwrap_or(any[0]);
        let mask = self.dialect.mask(self.scratch, source, self.rng.u32(..3), bits);
        let branch = self.dialect.jump_on_zero(self.scratch, label, &mut self.rng);
        self.code([mask].into_iter().chain(branch))
    }

    fn code(&self, lines: impl IntoIterator<Item = String>) -> Vec<Piece> {
        lines.into_iter().flat_map(|line| parse(self.machine, &line)).map(Piece::Group).collect()
    }
}
