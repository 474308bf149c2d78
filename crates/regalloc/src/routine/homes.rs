//! Where spilled values live: in the frame, or in registers of another file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use fugato_asm::routine::{Action, Place, Routine, SlotId};
use fugato_machine::{Machine, Reg};

use super::assign::Assignment;
use crate::timeline::Point;

enum Home {
    Slot(SlotId),
    /// One for each member.
    Carriers(Vec<Reg>),
}

pub(super) struct Homes<'a> {
    machine: &'a Machine,
    assignment: &'a Assignment<'a>,
    /// By family.
    homes: BTreeMap<usize, Home>,
}

impl<'a> Homes<'a> {
    /// Makes homes for the families of those registers. Families that follow one another share a slot.
    pub fn new(
        machine: &'a Machine,
        routine: &mut Routine,
        assignment: &'a Assignment,
        registers: impl Iterator<Item = usize>,
    ) -> Self {
        let mut families: Vec<usize> = registers.map(|register| assignment.kin[register].0).collect();
        families.sort_by_key(|&family| (assignment.families[family].hull.start, family));
        families.dedup();
        let mut homes = Self { machine, assignment, homes: BTreeMap::new() };
        // By size, the slots and the points from which they are free.
        let mut slots: BTreeMap<u32, BinaryHeap<Reverse<(Point, SlotId)>>> = BTreeMap::new();
        for number in families {
            let family = &assignment.families[number];
            let home = match assignment.pool.carrier {
                Some(class) => {
                    Home::Carriers((0..family.size).map(|_| routine.add_virtual(machine, class)).collect())
                }
                None => {
                    let same_size = slots.entry(family.size).or_default();
                    let is_free = same_size.peek().is_some_and(|&Reverse((end, _))| end <= family.hull.start);
                    let reused = if is_free { same_size.pop() } else { None };
                    let slot = reused
                        .map_or_else(|| homes.new_slot(routine, family.size), |Reverse((_, slot))| slot);
                    same_size.push(Reverse((family.hull.end, slot)));
                    Home::Slot(slot)
                }
            };
            homes.homes.insert(number, home);
        }
        homes
    }

    fn unit_bytes(&self) -> u32 {
        self.machine.registers.file(self.assignment.pool.file).bits.div_ceil(8)
    }

    fn new_slot(&self, routine: &mut Routine, units: u32) -> SlotId {
        let bytes = units * self.unit_bytes();
        routine.add_slot(bytes.into(), bytes.next_power_of_two().min(self.machine.abi.stack_alignment))
    }

    /// Moves a register's members, from `member` on, between their home and the units from `unit` on.
    pub fn transfer(&self, way: Way, register: usize, (member, units): (u32, u32), unit: Reg) -> Vec<Action> {
        let (family, offset) = self.assignment.kin[register];
        match &self.homes[&family] {
            &Home::Slot(slot) => {
                let place = Place { slot, offset: i64::from((offset + member) * self.unit_bytes()) };
                match way {
                    Way::Save => vec![Action::Save { from: unit, units, place }],
                    Way::Restore => vec![Action::Restore { to: unit, units, place }],
                    Way::Forget => Vec::new(),
                }
            }
            Home::Carriers(carriers) => {
                let action = |at: u32| {
                    let (own, carrier) =
                        (self.machine.registers.member(unit, at), carriers[(offset + member + at) as usize]);
                    match way {
                        Way::Save => Action::Copy { to: carrier, from: own, units: 1 },
                        Way::Restore => Action::Copy { to: own, from: carrier, units: 1 },
                        Way::Forget => Action::Undefined { to: carrier, units: 1 },
                    }
                };
                (0..units).map(action).collect()
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    Save,
    Restore,
    /// In place of saving a value that does not matter.
    Forget,
}
