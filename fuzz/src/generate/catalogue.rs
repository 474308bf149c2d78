//! The forms of a description that a loop's body is drawn from, sorted by what their meanings do.

use std::collections::BTreeSet;

use fugato_machine::meaning::{Node, NodeId, Operator};
use fugato_machine::{Form, FormId, Machine, OperandKind};

/// How an access finds its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Offset,
    /// It changes its base register.
    Stepping,
    Indexed,
}

/// A load or a store, with the numbers of the operands that make its address.
#[derive(Clone, Debug)]
pub struct AccessForm {
    pub form: FormId,
    pub mode: Mode,
    pub stores: bool,
    pub bytes: i64,
    pub base: usize,
    /// The index or the step, if it is a register.
    pub register: Option<usize>,
    /// The offset, the step, or the shift of the index.
    pub immediate: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Catalogue {
    pub computations: Vec<FormId>,
    accesses: Vec<AccessForm>,
}

impl Catalogue {
    /// Forms that branch, fence, or only work within a bundle are left out.
    pub fn new(machine: &Machine, forms: impl Iterator<Item = FormId>) -> Self {
        let mut catalogue = Self::default();
        for id in forms {
            let form = machine.form(id);
            let meaning = &form.meaning;
            let is_unsuitable = !meaning.branches.is_empty()
                || meaning.fence
                || form.suffix
                || form.operands.iter().any(|spec| spec.forwarded)
                || meaning.nodes.iter().any(|(node, _)| *node == Node::NextAddress);
            if is_unsuitable {
                continue;
            } else if !meaning.accesses.is_empty() {
                catalogue.accesses.extend(AccessForm::new(id, form));
            } else if !meaning.writes.is_empty() {
                catalogue.computations.push(id);
            }
        }
        catalogue.accesses.sort_by_key(|access| (access.mode as u8, access.stores));
        catalogue
    }

    pub fn accesses(&self, mode: Mode, stores: bool) -> &[AccessForm] {
        let key = |access: &AccessForm| (access.mode as u8, access.stores);
        let from = self.accesses.partition_point(|access| key(access) < (mode as u8, stores));
        let to = self.accesses.partition_point(|access| key(access) <= (mode as u8, stores));
        &self.accesses[from..to]
    }
}

impl AccessForm {
    /// None for an address that has no base register, or that depends on a register that is not named.
    fn new(id: FormId, form: &Form) -> Option<Self> {
        let meaning = &form.meaning;
        let mut inputs = BTreeSet::new();
        for access in &meaning.accesses {
            add_inputs(form, access.address, &mut inputs)?;
        }
        let is_register = |at: &usize| matches!(form.operands[*at].kind, OperandKind::Register(_));
        let base = inputs.iter().copied().find(is_register)?;
        meaning.accesses.iter().all(|access| is_summand(form, access.address, base)).then_some(())?;
        let step = meaning.writes.iter().find(|write| write.port.operand() == Some(base));
        if let Some(step) = step {
            add_inputs(form, step.value, &mut inputs)?;
        }
        let register = inputs.iter().copied().filter(is_register).nth(1);
        let immediate = inputs.iter().copied().find(|at| !is_register(at));
        let mode = match (step, register) {
            (Some(_), _) => Mode::Stepping,
            (None, Some(_)) => Mode::Indexed,
            (None, None) => Mode::Offset,
        };
        let bytes = meaning.accesses.iter().map(|access| i64::from(access.bytes)).max()?;
        Some(Self { form: id, mode, stores: meaning.stores(), bytes, base, register, immediate })
    }
}

/// Whether the node is the operand, or the operand plus something.
fn is_summand(form: &Form, node: NodeId, operand: usize) -> bool {
    match form.meaning.node(node) {
        Node::Read(port) => form.meaning.reads[port].operand() == Some(operand),
        Node::Apply(Operator::Add, [a, b, _]) => is_summand(form, a, operand) || is_summand(form, b, operand),
        _ => false,
    }
}

/// Adds the operands that the node depends on. None if it depends on some other register.
fn add_inputs(form: &Form, node: NodeId, inputs: &mut BTreeSet<usize>) -> Option<()> {
    match form.meaning.node(node) {
        Node::Read(port) | Node::Piece { port, .. } => inputs.extend([form.meaning.reads[port].operand()?]),
        Node::Immediate(operand) => inputs.extend([operand]),
        Node::Apply(operator, arguments) => {
            for &argument in &arguments[..operator.arity()] {
                add_inputs(form, argument, inputs)?;
            }
        }
        Node::Constant(_) | Node::NextAddress | Node::Loaded { .. } => {}
    }
    Some(())
}
