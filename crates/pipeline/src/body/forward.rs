//! Replaces a load by the value that an earlier load or store had for the same bytes.
//!
//! The first iterations have no such access before them, so their values are loaded ahead of the loop.

use fugato_machine::meaning::{Meaning, Node, NodeId, Operator};
use fugato_machine::{Instruction, Reg};

use super::{Body, Source, placeholder};
use crate::analysis::Linear;
use crate::memory::{Accesses, Supply};

/// A load that runs once, before the loop.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preload {
    pub instruction: Instruction,
    /// The placeholder that it writes. Preload `n` writes virtual register `n` in its place.
    pub data: Reg,
    pub address: Linear,
}

impl Body<'_> {
    pub fn forward_loads(&mut self, accesses: &mut Accesses) {
        let first_exit = self.exits().first().copied();
        for at in Vec::from_iter((0..self.operations.len()).filter(|&at| self.is_plain_load(at))) {
            // What is loaded ahead of the loop must surely be loaded by the loop.
            let reach = first_exit.map_or(u32::MAX, |exit| (at < exit).into());
            let operation = &self.operations[at];
            let only_loads = operation.outputs.len() == 1
                && !self.machine.meaning(&operation.instruction).is_speculative();
            let Some(data) = self.loaded_value(at).filter(|_| only_loads) else { continue };
            for supply in accesses.supplies(at).into_iter().filter(|supply| supply.distance() <= reach) {
                if let Some(source) = self.supplied(at, data, supply, accesses) {
                    self.become_copy(at, data, source);
                    accesses.remove(at, supply);
                    break;
                }
            }
        }
    }

    /// The value into which the operation loads, if it writes nothing else there.
    fn loaded_value(&self, at: usize) -> Option<usize> {
        let operation = &self.operations[at];
        let meaning = self.machine.meaning(&operation.instruction);
        let is_data = |&&(_, value): &&(Reg, usize)| {
            matches!(
                meaning.node(unextended(meaning, operation.write_of(self.machine, value).value, true)),
                Node::Loaded { .. }
            )
        };
        let data = Vec::from_iter(operation.outputs.iter().filter(is_data));
        (data.len() == 1 && self.machine.copy(data[0].0, data[0].0).is_some()).then(|| data[0].1)
    }

    fn supplied(&mut self, at: usize, data: usize, supply: Supply, accesses: &Accesses) -> Option<Source> {
        let (start, stride) = accesses.strided(at)?;
        let home = self.values[data].home;
        let Supply::Access { from, distance } = supply else {
            let preload = self.preload(at, start)?;
            return Some(self.add_constant(home, preload));
        };
        let value = if let Some(replaced) = self.replaced_loads.get(&from) {
            replaced.outputs[0].1
        } else if self.is_plain_load(from) {
            self.loaded_value(from)?
        } else {
            self.stored_value(from)?
        };
        if self.values[value].home.file != home.file || !self.has_same_bits(value, data, accesses.bytes(at)) {
            return None;
        } else if distance == 0 {
            return Some(Source::Value { value, distance });
        }
        let address = |age: u32| start.clone() + i64::from(distance - age) * stride;
        let initial = (1..=distance).map(|age| self.preload(at, address(age))).collect::<Option<_>>()?;
        let copy = self.add_copy(value)?;
        self.values[copy].initial = initial;
        self.preloaded_iterations = self.preloaded_iterations.max(distance);
        Some(Source::Value { value: copy, distance })
    }

    /// The value of this iteration whose low bits the operation surely stores.
    fn stored_value(&self, at: usize) -> Option<usize> {
        let operation = &self.operations[at];
        let meaning = self.machine.meaning(&operation.instruction);
        let [access] = &meaning.accesses[..] else { return None };
        let (&[piece], None, false) = (&access.stored.as_ref()?[..], access.guard, self.is_skippable(at))
        else {
            return None;
        };
        let whole = match meaning.node(piece) {
            Node::Apply(Operator::Extract { low: 0 }, [whole, ..]) => whole,
            _ => piece,
        };
        let Node::Read(port) = meaning.node(whole) else { return None };
        let (value, distance) =
            operation.input(self.machine.unit(&operation.instruction, &meaning.reads[port])?)?.value()?;
        (distance == 0).then_some(value)
    }

    /// Whether both values are extended from that many bytes in the same way.
    fn has_same_bits(&self, one: usize, other: usize, bytes: i64) -> bool {
        let extension = |value: usize| {
            let at = self.definition(value).filter(|&at| !self.is_skippable(at))?;
            let operation = self.replaced_loads.get(&at).unwrap_or(&self.operations[at]);
            let meaning = self.machine.meaning(&operation.instruction);
            let write =
                Some(operation.write_of(self.machine, value)).filter(|write| write.guard.is_none())?;
            let node = unextended(meaning, write.value, false);
            let is_signed = meaning.width(node) > meaning.width(unextended(meaning, node, true));
            let bits = meaning.width(if is_signed { unextended(meaning, node, true) } else { node });
            (i64::from(bits) == 8 * bytes).then_some(is_signed.then(|| meaning.width(node)))
        };
        let is_whole = i64::from(self.machine.registers.file(self.values[one].home.file).bits) == 8 * bytes;
        is_whole || (extension(one).is_some() && extension(one) == extension(other))
    }

    fn preload(&mut self, at: usize, address: Linear) -> Option<Linear> {
        let data = self.operations[at].outputs[0].0;
        let preload = Preload { instruction: self.with_offset(at, 0)?, data, address };
        let known = self.preloads.iter().position(|known| *known == preload);
        self.preloads.extend(known.is_none().then_some(preload));
        Some(Reg::new_virtual(data.file, known.unwrap_or(self.preloads.len() - 1) as u32).into())
    }

    fn become_copy(&mut self, at: usize, data: usize, source: Source) {
        let [to, from] = [0, 1].map(|operand| placeholder(self.values[data].home.file, operand));
        self.replaced_loads.insert(at, self.operations[at].clone());
        let operation = &mut self.operations[at];
        operation.instruction = self.machine.copy(to, from).expect("a loaded value can be copied");
        (operation.inputs, operation.outputs) = (vec![(from, source)], vec![(to, data)]);
    }
}

/// The node without the extensions around it: those with zeros, and with `signed_too` the others.
fn unextended(meaning: &Meaning, node: NodeId, signed_too: bool) -> NodeId {
    match meaning.node(node) {
        Node::Apply(Operator::ZeroExtend, [inner, ..]) => unextended(meaning, inner, signed_too),
        Node::Apply(Operator::SignExtend, [inner, ..]) if signed_too => {
            unextended(meaning, inner, signed_too)
        }
        _ => node,
    }
}
