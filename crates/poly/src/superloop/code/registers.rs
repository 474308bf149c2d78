//! Scalar replacement in an innermost loop. A C compiler cannot do it, since it does not know that the rows differ.

use std::collections::{BTreeMap, BTreeSet};

use super::{Code, Element, Header, Writer};
use crate::expr::{Atom, Expr};

#[derive(Default)]
struct Usage {
    count: usize,
    writes: bool,
    /// Whether any access reads it.
    is_loaded: bool,
    /// Whether every iteration touches it, and none touches only a part.
    is_certain: bool,
    register: Option<usize>,
}

impl Writer<'_> {
    /// A loop around instances with those counters. Only elements of the `separable` arrays go into registers.
    pub(super) fn innermost(
        &mut self,
        statement: usize,
        mut header: Header,
        copies: Vec<Vec<Expr>>,
        (separable, splits_sums): (&BTreeSet<usize>, bool),
    ) -> Vec<Code> {
        let accesses = &self.nest.members[statement].statement.accesses;
        let elements = |counters: &Vec<Expr>| {
            Vec::from_iter(accesses.iter().map(|access| Element {
                array: access.array,
                subscripts:
                    access.subscripts.iter().map(|subscript| subscript.with_counters(counters)).collect(),
            }))
        };
        let mut usages: BTreeMap<Element, Usage> = BTreeMap::new();
        for (access, element) in copies.iter().flat_map(|copy| accesses.iter().zip(elements(copy))) {
            let usage = usages.entry(element).or_insert(Usage { is_certain: true, ..Usage::default() });
            usage.count += 1;
            usage.writes |= access.writes;
            usage.is_loaded |= access.reads;
            usage.is_certain &= !access.is_partial;
        }
        let [mut before, mut top, mut bottom, mut after] = [const { Vec::new() }; 4];
        for (element, usage) in
            usages.iter_mut().filter(|(it, usage)| usage.is_certain && separable.contains(&it.array))
        {
            let is_still =
                !element.subscripts.iter().any(|it| it.has(&|atom| *atom == Atom::Variable(header.variable)));
            let is_lane_sum = is_still && usage.writes && header.lanes.is_some();
            if !usage.is_loaded || !(is_still || usage.count > 1) || (is_lane_sum && !splits_sums) {
                continue;
            }
            let (register, element) = (self.fresh(), element.clone());
            let (loads, stores) = if is_still { (&mut before, &mut after) } else { (&mut top, &mut bottom) };
            loads.push(Code::Load { register, element: element.clone(), is_constant: !usage.writes });
            stores.extend(usage.writes.then_some(Code::Store { register, element }));
            header.lanes.iter_mut().filter(|_| is_lane_sum).for_each(|sums| sums.push(register));
            usage.register = Some(register);
        }
        let instances = copies.into_iter().map(|counters| {
            let registers = elements(&counters).iter().map(|element| usages[element].register).collect();
            Code::Instance { statement, counters, registers }
        });
        let runs = header.lower.clone().at_most(header.upper.clone());
        let own = Code::Loop(header, top.into_iter().chain(instances).chain(bottom).collect());
        if before.is_empty() {
            return vec![own];
        }
        vec![Code::If(runs, before.into_iter().chain([own]).chain(after).collect(), Vec::new())]
    }
}
