//! A loop in its function: whether it is one that we pipeline, and what surrounds it.

use fugato_asm::{Block, FlowGraph, Liveness, Loop, Module, StatementKind, UnitSet, UnwindState};
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Machine, Reg};

use crate::analysis::{Control, Count, Linear, Trace, hardware_loop_end};
use crate::refusal::MOST_INSTRUCTIONS;
use crate::sequence::{self, Step};
use crate::{Code, Refusal};

/// A single-block loop whose trip count is known on entry.
pub(crate) struct Site<'m> {
    pub machine: &'m Machine,
    /// The body without its closing branch.
    pub steps: Vec<Step>,
    pub count: Count,
    /// The trip count, if the code before the loop fixes it.
    pub trip_count: Option<u64>,
    pub is_nested: bool,
    /// Whether the original loop must run the last iteration, because a pipeline cannot leave as it does.
    pub leaves_last_iteration: bool,
    /// What the original loop and the fast path read.
    pub live_on_entry: UnitSet,
    /// What must be right when the fast path ends.
    pub live_after: UnitSet,
    /// The registers that may be used wherever they are dead.
    pub free: Vec<Reg>,
    /// Those that may be used if they are saved on the stack.
    pub borrowable: Vec<Reg>,
}

/// The code of a loop that is a single block, all of which may be moved.
pub(crate) fn plain_body(module: &Module, graph: &FlowGraph, found: &Loop) -> Result<Code, Refusal> {
    let machine = module.machine;
    let excerpt = |span| module.code(span).split_whitespace().take(12).collect::<Vec<_>>().join(" ");
    let mut code = Code::new();
    let mut obstacle = (found.blocks.len() > 1).then_some(Refusal::Branches);
    for &at in found.blocks.iter().flat_map(|&block| &graph.blocks[block].statements) {
        match &module.statements[at].kind {
            StatementKind::Bundle(bundle) => {
                if let Some(&span) = bundle.undescribed.first() {
                    return Err(Refusal::Undescribed(excerpt(span)));
                }
                for (instruction, &span) in bundle.instructions.iter().zip(&bundle.spans) {
                    let meaning = machine.meaning(instruction);
                    if meaning.branches.iter().any(|branch| branch.kind == BranchKind::Call) {
                        obstacle = Some(Refusal::Calls);
                    } else if meaning.fence {
                        obstacle = Some(Refusal::Fence(excerpt(span)));
                    }
                }
                code.push(bundle.instructions.clone());
            }
            StatementKind::Directive(directive) if directive.name != ".loc" && !directive.is_alignment() => {
                obstacle.get_or_insert(Refusal::Directive(directive.name.clone()));
            }
            _ => {}
        }
    }
    let is_too_large = code.iter().flatten().count() > MOST_INSTRUCTIONS;
    obstacle.or(is_too_large.then_some(Refusal::TooLarge)).map_or(Ok(code), Err)
}

impl<'m> Site<'m> {
    pub fn new(
        module: &Module<'m>,
        (graph, liveness): (&FlowGraph, &Liveness),
        header: usize,
        code: &Code,
        unwind: Option<&UnwindState>,
    ) -> Result<Self, Refusal> {
        let (machine, block) = (module.machine, &graph.blocks[header]);
        let all_steps = sequence::steps(machine, code);
        if block.jumps.first() != Some(&header) {
            return Err(Refusal::Uncounted);
        }
        let count = Count::new(machine, &all_steps)?;
        let (control, steps): (Vec<Step>, Vec<Step>) =
            all_steps.into_iter().partition(|step| step.is_control(machine));
        let live_on_entry = liveness.live_in[header].clone();
        let mut site = Self {
            machine,
            steps,
            count,
            trip_count: None,
            is_nested: is_nested(graph, header),
            leaves_last_iteration: true,
            live_after: live_on_entry.clone(),
            live_on_entry,
            free: Vec::new(),
            borrowable: Vec::new(),
        };
        site.check_control(&control)?;
        if !site.count.ends_on_distance {
            site.leaves_last_iteration = false;
        } else if block.falls_through && block.jumps.len() == 1 && block.exits.is_empty() {
            site.consider_exit(&control, &liveness.live_in[header + 1]);
        }
        if let [entry] = Vec::from_iter(block.predecessors.iter().filter(|&&other| other != header))[..] {
            site.learn_from_entry(module, &graph.blocks[*entry]);
        }
        site.sort_registers(unwind);
        Ok(site)
    }

    pub fn is_in(&self, set: &UnitSet, reg: Reg) -> bool {
        set.contains(self.machine.registers.unit_number(reg))
    }

    pub fn is_hardware_loop(&self) -> bool {
        matches!(self.count.control, Control::Hardware { .. })
    }

    /// The closing instructions are dropped, so nothing may need what else they do.
    fn check_control(&self, control: &[Step]) -> Result<(), Refusal> {
        let machine = self.machine;
        for step in control {
            let is_carried = |reg| !self.is_hardware_loop() && self.is_in(&self.live_on_entry, reg);
            let has_effect = machine.writes(&step.instruction).any(|(reg, _)| is_carried(reg));
            if has_effect || !machine.meaning(&step.instruction).accesses.is_empty() {
                return Err(Refusal::Unsupported(machine.print(&step.instruction)));
            }
        }
        Ok(())
    }

    /// The fast path may leave by itself, unless the exit reads what the loop's control or ours leaves behind.
    fn consider_exit(&mut self, control: &[Step], live_at_exit: &UnitSet) {
        let machine = self.machine;
        let closing = control
            .iter()
            .map(|step| step.instruction.clone())
            .chain(hardware_loop_end(machine).filter(|_| self.is_hardware_loop()));
        let is_left_behind = |instruction| {
            let implied =
                machine.reads(&instruction).filter(|(_, port)| port.operand().is_none()).map(|(reg, _)| reg);
            implied
                .chain(machine.writes(&instruction).map(|(reg, _)| reg))
                .any(|reg| self.is_in(live_at_exit, reg))
        };
        if !closing.into_iter().any(is_left_behind) {
            self.leaves_last_iteration = false;
            self.live_after.union_with(live_at_exit);
        }
    }

    /// The only block before the loop may fix its count, or still hold a hardware loop's count.
    fn learn_from_entry(&mut self, module: &Module, entry: &Block) {
        let machine = self.machine;
        let is_transparent = |bundle: &&fugato_asm::Bundle| {
            let mut meanings = bundle.instructions.iter().map(|instruction| machine.meaning(instruction));
            bundle.undescribed.is_empty()
                && meanings.all(|meaning| {
                    !meaning.fence && meaning.branches.iter().all(|branch| branch.kind != BranchKind::Call)
                })
        };
        let tail: Vec<_> =
            entry.bundles(module).rev().map(|(_, bundle)| bundle).take_while(is_transparent).collect();
        let trace = Trace::new(
            machine,
            &sequence::steps(machine, tail.iter().rev().map(|bundle| &bundle.instructions)),
        );
        let bits = self.count.bits;
        let value = |reg: Reg| match trace.result(reg) {
            Some(result)
                if result.bits >= bits || result.sum.as_constant().is_some_and(|value| value >= 0) =>
            {
                Some(result.sum.clone())
            }
            _ => trace.written().all(|written| written != reg).then(|| reg.into()),
        };
        let add_term = |sum: Linear, (&reg, &factor): (&Reg, &i64)| Some(sum + value(reg)? * factor);
        let distance =
            self.count.distance.terms.iter().try_fold(Linear::from(self.count.distance.constant), add_term);
        let fixed = distance
            .and_then(|distance| distance.wrapped(bits).as_constant())
            .filter(|&distance| distance >= 0);
        self.trip_count = fixed.map(|distance| (distance / self.count.step) as u64 + 1);

        let Control::Hardware { counter } = self.count.control else { return };
        let mut integers = machine.registers.units().filter(|reg| reg.file == machine.abi.stack_pointer.file);
        if let Some(distance) = fixed {
            self.count.distance = distance.into();
        } else if let Some(source) =
            integers.find(|&reg| value(reg).is_some() && value(reg) == value(counter))
        {
            self.count.distance = Linear::from(source) - 1;
            self.live_on_entry.insert(machine.registers.unit_number(source));
        }
    }

    fn sort_registers(&mut self, unwind: Option<&UnwindState>) {
        let machine = self.machine;
        let instructions = || self.steps.iter().map(|step| &step.instruction);
        let written: Vec<Reg> =
            instructions().flat_map(|instruction| machine.writes(instruction)).map(|(reg, _)| reg).collect();
        let uses_stack = instructions()
            .flat_map(|instruction| machine.reads(instruction))
            .any(|(reg, _)| reg == machine.abi.stack_pointer);
        for reg in machine.registers.units() {
            let unwinder_needs = unwind.is_some_and(|state| state.relies_on(machine, reg));
            let is_reserved = machine.abi.reserved.contains(&reg);
            if written.contains(&reg) || !(is_reserved || unwinder_needs || self.is_in(&self.live_after, reg))
            {
                self.free.push(reg);
            } else if !is_reserved
                && !uses_stack
                && (!unwinder_needs || unwind.is_some_and(|state| state.follows_stack_pointer(machine)))
            {
                self.borrowable.push(reg);
            }
        }
    }
}

/// Whether the loop can be entered again once it is left.
fn is_nested(graph: &FlowGraph, header: usize) -> bool {
    let mut seen = vec![false; graph.blocks.len()];
    let mut pending: Vec<usize> = graph.successors(header).filter(|&next| next != header).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            pending.extend(graph.successors(block));
        }
    }
    seen[header]
}
