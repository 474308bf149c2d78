//! What may share a bundle, and which results its members may take from each other.
//!
//! The rules err on the safe side. An assembler that fuses members accepts more than they do.

use fugato_sched::{ReservationTable, Usage};

use crate::meaning::{Node, NodeId, Operator, Port, Write};
use crate::{Instruction, Machine, OperandKind};

/// A node of an instruction's meaning.
type Term<'a> = (&'a Instruction, NodeId);

impl Machine {
    /// Whether the consumer's operand may take this result within one bundle. The consumer may be given
    /// in its forwarding form or in the plain one. Register numbers count only in guards.
    ///
    /// The operand's timing must list the result's bypass, both must be tuples of one size, and a guarded
    /// result goes only to a consumer under the same guard. A load that is slowed by
    /// [`Machine::with_load_latency`] forwards nothing, since the whole bundle would wait for it.
    pub fn can_forward(
        &self,
        producer: &Instruction,
        write: &Write,
        consumer: &Instruction,
        operand: usize,
    ) -> bool {
        let specs = &self.form(consumer.form).operands;
        !self.timing(producer).produced(&write.port).is_exposed()
            && self
                .with_forwarding(consumer, |at| at == operand || specs[at].forwarded)
                .is_some_and(|twin| self.has_forwarding_path(producer, write, &twin, operand))
    }

    /// Checks that the members, in this order and with their suffixes, make one bundle.
    pub fn is_legal_bundle(&self, members: &[Instruction]) -> Result<(), String> {
        if !self.has_room_for(members) {
            return Err("its members need more resources than one bundle has".into());
        }
        self.obeys_bundle_rules(members)
    }

    /// Whether the resources of one bundle suffice for the members.
    pub fn has_room_for(&self, members: &[Instruction]) -> bool {
        self.can_hold(
            &Vec::from_iter(members.iter().map(|member| self.reservations(member))),
            &mut Vec::new(),
        )
    }

    /// The part of [`Machine::is_legal_bundle`] that resources do not express.
    pub fn obeys_bundle_rules(&self, members: &[Instruction]) -> Result<(), String> {
        for (at, member) in members.iter().enumerate() {
            self.check_forwarded_operands(members, at)?;
            for later in &members[at + 1..] {
                self.check_pair(member, later)?;
            }
        }
        self.check_predicate(members)
    }

    /// Whether a member has no effect unless the branch, in the same bundle, goes that way.
    pub fn is_tied_to_branch(&self, member: &Instruction, branch: &Instruction, taken: bool) -> bool {
        let Some(condition) = self.meaning(branch).branches.first().and_then(|branch| branch.guard) else {
            return false;
        };
        let agrees = if taken { Self::are_equal } else { Self::are_opposite };
        let meaning = self.meaning(member);
        let mut guards = (meaning.writes.iter().map(|write| write.guard))
            .chain(meaning.accesses.iter().map(|access| access.guard))
            .peekable();
        guards.peek().is_some()
            && guards.all(|guard| guard.is_some_and(|own| agrees(self, (member, own), (branch, condition))))
    }

    fn can_hold(&self, wanted: &[&[ReservationTable]], held: &mut Vec<Usage>) -> bool {
        let Some((alternatives, rest)) = wanted.split_first() else { return true };
        alternatives.iter().any(|table| {
            held.extend(table);
            let is_within_capacity = |usage: &Usage| {
                let same = held
                    .iter()
                    .filter(|other| (other.resource, other.cycle) == (usage.resource, usage.cycle));
                same.map(|other| other.amount).sum::<u32>() <= self.resources[usage.resource].capacity
            };
            let fits = table.iter().all(is_within_capacity) && self.can_hold(rest, held);
            held.truncate(held.len() - table.len());
            fits
        })
    }

    fn check_pair(&self, earlier: &Instruction, later: &Instruction) -> Result<(), String> {
        let always_branches = self.meaning(earlier).branches.iter().any(|branch| branch.guard.is_none());
        if always_branches && !self.meaning(later).branches.is_empty() {
            return Err(format!("`{}` must be the last branch of its bundle", self.print(earlier)));
        }
        for (unit, first) in self.writes(earlier) {
            let clashes = |second: &Write| match first.guard.zip(second.guard) {
                Some((one, other)) => !self.are_opposite((earlier, one), (later, other)),
                None => true,
            };
            if self.writes(later).any(|(other, second)| other == unit && clashes(second)) {
                return Err(format!("{} is written twice", self.registers.unit_name(unit)));
            }
        }
        Ok(())
    }

    fn check_forwarded_operands(&self, members: &[Instruction], at: usize) -> Result<(), String> {
        let consumer = &members[at];
        for (unit, port) in self.reads(consumer) {
            let Some(operand) = port.operand().filter(|_| self.is_forwarded(consumer, port)) else {
                continue;
            };
            let supplies = |producer: &Instruction| {
                self.writes(producer).any(|(written, write)| {
                    written == unit && self.has_forwarding_path(producer, write, consumer, operand)
                })
            };
            if !members[..at].iter().chain(&members[at + 1..]).any(supplies) {
                let name = self.registers.unit_name(unit);
                return Err(format!(
                    "nothing in its bundle can forward {name} to `{}`",
                    self.print(consumer)
                ));
            }
        }
        Ok(())
    }

    fn has_forwarding_path(
        &self,
        producer: &Instruction,
        write: &Write,
        consumer: &Instruction,
        operand: usize,
    ) -> bool {
        let meaning = self.meaning(consumer);
        let Some(read) = meaning.reads.iter().find(|port| port.operand() == Some(operand)) else {
            return false;
        };
        let mut guards = (meaning.writes.iter().map(|write| write.guard))
            .chain(meaning.accesses.iter().map(|access| access.guard))
            .chain(meaning.branches.iter().map(|branch| branch.guard));
        let shares_guard = |wanted: NodeId| {
            guards.all(|guard| guard.is_some_and(|own| self.are_equal((producer, wanted), (consumer, own))))
        };
        self.timing(producer).produced(&write.port).bypasses_to(self.timing(consumer).consumed(read))
            && self.tuple_size(producer, &write.port) == self.tuple_size(consumer, read)
            && write.guard.is_none_or(shares_guard)
    }

    /// None for a register that the syntax does not show.
    fn tuple_size(&self, instruction: &Instruction, port: &Port) -> Option<u32> {
        match self.form(instruction.form).operands[port.operand()?].kind {
            OperandKind::Register(class) => Some(self.registers.class(class).tuple),
            OperandKind::Immediate(_) => None,
        }
    }

    fn are_opposite(&self, left: Term, right: Term) -> bool {
        let negates = |(instruction, node): Term, other: Term| match self.meaning(instruction).node(node) {
            Node::Apply(Operator::Not, [inner, ..]) => self.are_equal((instruction, inner), other),
            _ => false,
        };
        negates(left, right) || negates(right, left)
    }

    /// Whether two members of one bundle compute the same value from the same registers.
    fn are_equal(&self, (left, left_node): Term, (right, right_node): Term) -> bool {
        let (one, other) = (self.meaning(left), self.meaning(right));
        let source = |instruction, port| (self.unit(instruction, port), self.is_forwarded(instruction, port));
        one.width(left_node) == other.width(right_node)
            && match (one.node(left_node), other.node(right_node)) {
                (Node::Constant(a), Node::Constant(b)) => a == b,
                (Node::Read(a), Node::Read(b)) => {
                    source(left, &one.reads[a]) == source(right, &other.reads[b])
                }
                (Node::Apply(operator, a), Node::Apply(other_operator, b)) => {
                    operator == other_operator
                        && (0..operator.arity()).all(|at| self.are_equal((left, a[at]), (right, b[at])))
                }
                _ => false,
            }
    }
}
