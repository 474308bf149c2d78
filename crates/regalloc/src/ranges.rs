//! Where each unit holds a value.
//!
//! Point `i` lies just after bundle `i`. A unit occupies it if the bundle writes the unit or a later one reads it.

use fixedbitset::FixedBitSet;
use fugato_machine::{Instruction, Machine, Reg};

use crate::Request;
use crate::timeline::{Point, Segment};

pub(crate) struct LiveRanges<'m> {
    machine: &'m Machine,
    /// By unit number.
    points: Vec<FixedBitSet>,
}

impl<'m> LiveRanges<'m> {
    pub fn new(machine: &'m Machine, code: &[Vec<Instruction>], request: &Request) -> Self {
        let number = |reg| machine.registers.unit_number(reg);
        let named = code.iter().flatten().flat_map(|instruction| machine.operand_units(instruction));
        let units = named.map(|reg| number(reg) + 1).fold(machine.registers.unit_count(), usize::max);
        let mut ranges = Self { machine, points: vec![FixedBitSet::with_capacity(code.len()); units] };

        let mut live = request.live_out.clone();
        live.grow(units);
        let cyclic = request.cyclic.clone();
        ranges.walk_back(code, cyclic.end..code.len(), &mut live);
        let after_loop = live.clone();
        ranges.walk_back(code, cyclic.clone(), &mut live);
        live.union_with(&after_loop);
        ranges.walk_back(code, 0..cyclic.end, &mut live);
        ranges
    }

    pub fn of(&self, reg: Reg) -> &FixedBitSet {
        &self.points[self.machine.registers.unit_number(reg)]
    }

    pub fn segments(&self, reg: Reg) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        for point in self.of(reg).ones().map(|point| point as Point) {
            match segments.last_mut().filter(|latest| latest.end == point) {
                Some(latest) => latest.end += 1,
                None => segments.push(point..point + 1),
            }
        }
        segments
    }

    fn walk_back(&mut self, code: &[Vec<Instruction>], part: std::ops::Range<usize>, live: &mut FixedBitSet) {
        let machine = self.machine;
        for point in part.rev() {
            live.ones().for_each(|unit| self.points[unit].insert(point));
            for instruction in &code[point] {
                // An operand that must differ from a result stays occupied while that is written.
                let distinct = machine.form(instruction.form).distinct.iter();
                let held = distinct.filter_map(|&operand| instruction.operands[operand].reg());
                for reg in machine.writes(instruction).map(|(reg, _)| reg).chain(held) {
                    self.points[machine.registers.unit_number(reg)].insert(point);
                }
            }
            fugato_asm::step_back(machine, &code[point], live);
        }
    }
}
