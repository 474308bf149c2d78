//! Joins registers that copies relate, wherever they never hold different values at once.
//!
//! It is optimistic (Park and Moon, 2004): a group that proves hard to colour is taken apart again.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::lives::{End, Lives};
use crate::timeline::Timeline;

/// Registers that share units. It is as wide as the widest of them.
#[derive(Default)]
pub(super) struct Group {
    /// Each register, with the member at which it starts.
    pub parts: Vec<(usize, u32)>,
    /// The copies that joined them, by operation.
    pub joints: Vec<usize>,
    pub members: Vec<Timeline>,
    pub allowed: u128,
}

impl Group {
    fn bulk(&self) -> (usize, usize) {
        (self.members.len(), self.members.iter().map(|member| member.entries().len()).sum())
    }

    fn accepts(&self, guest: &Self, offset: u32) -> bool {
        let agree = |(own, other): (&Timeline, &Timeline)| {
            other
                .entries()
                .iter()
                .all(|(segment, value)| own.overlapping(segment).all(|(_, held)| held == value))
        };
        offset as usize + guest.members.len() <= self.members.len()
            && self.allowed & guest.allowed >> offset != 0
            && self.members[offset as usize..].iter().zip(&guest.members).all(agree)
    }

    fn absorb(&mut self, guest: Self, offset: u32) {
        for (own, other) in self.members[offset as usize..].iter_mut().zip(&guest.members) {
            other.entries().iter().for_each(|(segment, value)| own.insert(segment.clone(), *value));
        }
        self.allowed &= guest.allowed >> offset;
        self.parts.extend(guest.parts.into_iter().map(|(register, at)| (register, at + offset)));
        self.joints.extend(guest.joints);
    }
}

/// Groups the registers by those copies among them, the most often run first.
pub(super) fn coalesce(
    lives: &Lives,
    registers: impl Iterator<Item = usize>,
    mut copies: Vec<usize>,
) -> Vec<Group> {
    let mut groups = Vec::new();
    // For each register, its group and the member at which it starts.
    let mut places: FxHashMap<usize, (usize, u32)> = FxHashMap::default();
    for number in registers {
        let register = &lives.registers[number];
        places.insert(number, (groups.len(), 0));
        let (members, allowed) = (register.members.clone(), register.allowed);
        groups.push(Group { parts: vec![(number, 0)], joints: Vec::new(), members, allowed });
    }
    copies.sort_by_key(|&op| (Reverse(lives.sites[op].depth), op));
    for op in copies {
        let place = |end: End| {
            let End::Member { reference, member } = end else { return None };
            let (group, offset) = places[&lives.references[reference].register];
            Some((group, offset + member))
        };
        let Some((mut host, mut guest)) =
            lives.sites[op].link.and_then(|link| place(link.to).zip(place(link.from)))
        else {
            continue;
        };
        if groups[host.0].bulk() < groups[guest.0].bulk() {
            std::mem::swap(&mut host, &mut guest);
        }
        let Some(offset) = host.1.checked_sub(guest.1).filter(|_| host.0 != guest.0) else { continue };
        if groups[host.0].accepts(&groups[guest.0], offset) {
            let guest = std::mem::take(&mut groups[guest.0]);
            places.extend(guest.parts.iter().map(|&(register, at)| (register, (host.0, at + offset))));
            groups[host.0].absorb(guest, offset);
            groups[host.0].joints.push(op);
        }
    }
    groups.retain(|group| !group.parts.is_empty());
    groups
}
