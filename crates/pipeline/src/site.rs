//! A loop in its function: whether it is one that we pipeline, and what surrounds it.

use fugato_asm::{Block, FlowGraph, Loop, LoopFacts, Module, StatementKind, UnitSet, UnwindState};
use fugato_machine::{Machine, Operand, Reg};

use crate::analysis::{Control, Count, Linear, Trace, hardware_loop_end};
use crate::flow::{self, Setting, Superblock};
use crate::refusal::MOST_INSTRUCTIONS;
use crate::sequence::{self, Step};
use crate::{Code, Pass, Refusal, Settings};

pub(crate) struct Site<'m> {
    pub machine: &'m Machine,
    /// The body, without the branch that counts its iterations.
    pub steps: Vec<Step>,
    /// None for a while loop. A loop with exits may end before its count does.
    pub count: Option<Count>,
    /// How many of the steps may leave the loop.
    pub exits: usize,
    pub conditionals: usize,
    pub facts: LoopFacts,
    /// The trip count, if the code before the loop fixes it.
    pub trip_count: Option<u64>,
    /// Whether that count ends on a whole step.
    pub is_count_exact: bool,
    pub is_nested: bool,
    /// Whether the original loop must run the last iteration, because a pipeline cannot leave as it does.
    pub leaves_last_iteration: bool,
    /// The block to go on with, if the fast path may run the last iteration.
    pub follower: Option<usize>,
    /// Whether the kernel may be a hardware loop.
    pub allows_hardware_loop: bool,
    pub recount: Option<Recount>,
    /// What the original loop and the fast path read.
    pub live_on_entry: UnitSet,
    /// What must be right when the fast path ends.
    pub live_after: UnitSet,
    /// The registers that may be used wherever they are dead.
    pub free: Vec<Reg>,
    /// Those that may be used if they are saved on the stack.
    pub borrowable: Vec<Reg>,
}

/// A hardware loop that begins right after its start can only be entered through that. So the fast path
/// branches off ahead of the start, and comes back there with what is left in a register.
#[derive(Clone, Copy)]
pub(crate) struct Recount {
    /// The register that has the count in the input.
    pub source: Reg,
    pub counter: Reg,
}

/// The bundles of a loop, if all of them may be moved.
pub(crate) fn movable_body(module: &Module, graph: &FlowGraph, found: &Loop) -> Result<Code, Refusal> {
    let machine = module.machine;
    let excerpt = |span| module.code(span).split_whitespace().take(12).collect::<Vec<_>>().join(" ");
    let (mut code, mut obstacle) = (Code::new(), None);
    for &at in found.blocks.iter().flat_map(|&block| &graph.blocks[block].statements) {
        match &module.statements[at].kind {
            StatementKind::Bundle(bundle) => {
                if let Some(&span) = bundle.undescribed.first() {
                    return Err(Refusal::Undescribed(excerpt(span)));
                }
                for (instruction, &span) in bundle.instructions.iter().zip(&bundle.spans) {
                    let meaning = machine.meaning(instruction);
                    if meaning.calls() {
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
        setting: Setting<'m>,
        code: &Code,
        facts: &LoopFacts,
        unwind: Option<&UnwindState>,
        settings: &Settings,
    ) -> Result<Self, Refusal> {
        let Setting { module, graph, liveness, found, .. } = setting;
        let Superblock { steps, count, control, follower, conditionals } =
            Superblock::new(setting, code, settings)?;
        let live_on_entry = liveness.live_in[found.header].clone();
        let mut site = Self {
            machine: module.machine,
            exits: steps.iter().filter(|step| flow::is_exit(&step.instruction)).count(),
            steps,
            leaves_last_iteration: count.as_ref().is_some_and(|count| count.ends_on_distance),
            count,
            conditionals,
            facts: facts.clone(),
            trip_count: None,
            is_count_exact: false,
            is_nested: is_nested(graph, found),
            follower: None,
            allows_hardware_loop: false,
            recount: None,
            live_after: live_on_entry.clone(),
            live_on_entry,
            free: Vec::new(),
            borrowable: Vec::new(),
        };
        site.check_control(&control)?;
        if let Some(follower) = follower.filter(|_| site.leaves_last_iteration) {
            site.consider_follower(&control, follower, &liveness.live_in[follower]);
        }
        let entries =
            graph.blocks[found.header].predecessors.iter().filter(|other| !found.blocks.contains(other));
        if let [entry] = Vec::from_iter(entries)[..] {
            site.learn_from_entry(module, &graph.blocks[*entry]);
        }
        site.allows_hardware_loop = site.exits == 0
            && (site.is_hardware_loop()
                || (settings.allows(Pass::HardwareLoop) && site.can_form_hardware_loop()));
        site.sort_registers(unwind);
        if let Some(written) = setting.hardware_loop() {
            site.recount = Some(site.plan_recount(setting, written.start)?);
        }
        Ok(site)
    }

    /// Whether the kernel may be unrolled to rename values. An exit needs that, to find older values.
    pub fn expands(&self, settings: &Settings) -> bool {
        settings.allows(Pass::Expand) || self.exits > 0
    }

    pub fn is_in(&self, set: &UnitSet, reg: Reg) -> bool {
        set.contains(self.machine.registers.unit_number(reg))
    }

    /// Whether the loop's own value in the register matters after an iteration.
    pub fn needs_result(&self, reg: Reg) -> bool {
        self.is_in(&self.live_after, reg) && self.recount.is_none_or(|recount| recount.counter != reg)
    }

    /// The register in which the core counts the original loop, if it does.
    pub fn hardware_counter(&self) -> Option<Reg> {
        let Control::Hardware { counter } = self.count.as_ref()?.control else { return None };
        Some(self.recount.map_or(counter, |recount| recount.counter))
    }

    pub fn is_hardware_loop(&self) -> bool {
        self.hardware_counter().is_some()
    }

    /// Whether the kernel's passes are counted by a shift and a mask, whatever its size.
    pub fn needs_round_unroll(&self) -> bool {
        self.allows_hardware_loop && self.is_hardware_loop()
    }

    /// Whether the registers of a hardware loop are unused here, and wide enough.
    fn can_form_hardware_loop(&self) -> bool {
        let machine = self.machine;
        let Some((end, count)) = hardware_loop_end(machine).zip(self.count.as_ref()) else { return false };
        let is_spare = |reg: Reg| {
            let is_written =
                |step: &Step| machine.writes(&step.instruction).any(|(written, _)| written == reg);
            !self.is_in(&self.live_after, reg) && !self.steps.iter().any(is_written)
        };
        machine.reads(&end).all(|(reg, _)| is_spare(reg))
            && machine.writes(&end).all(|(reg, _)| machine.registers.file(reg.file).bits == count.bits)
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
    fn consider_follower(&mut self, control: &[Step], follower: usize, live_at_exit: &UnitSet) {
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
            (self.leaves_last_iteration, self.follower) = (false, Some(follower));
            self.live_after.union_with(live_at_exit);
        }
    }

    /// The only block before the loop may fix its count, or still hold a hardware loop's count.
    fn learn_from_entry(&mut self, module: &Module, entry: &Block) {
        let machine = self.machine;
        let Some(count) = &mut self.count else { return };
        let is_transparent = |bundle: &&fugato_asm::Bundle| {
            let mut meanings = bundle.instructions.iter().map(|instruction| machine.meaning(instruction));
            bundle.undescribed.is_empty() && meanings.all(|meaning| !meaning.fence && !meaning.calls())
        };
        let tail: Vec<_> =
            entry.bundles(module).rev().map(|(_, bundle)| bundle).take_while(is_transparent).collect();
        let trace = Trace::new(
            machine,
            &sequence::steps(machine, tail.iter().rev().map(|bundle| &bundle.instructions)),
        );
        let bits = count.bits;
        let value = |reg: Reg| match trace.result(reg) {
            Some(result)
                if result.bits >= bits || result.sum.as_constant().is_some_and(|value| value >= 0) =>
            {
                Some(result.sum.clone())
            }
            _ => trace.written().all(|written| written != reg).then(|| reg.into()),
        };
        let add_term = |sum: Linear, (&reg, &factor): (&Reg, &i64)| Some(sum + value(reg)? * factor);
        let distance = count.distance.terms.iter().try_fold(Linear::from(count.distance.constant), add_term);
        let fixed = distance
            .and_then(|distance| distance.wrapped(bits).as_constant())
            .filter(|&distance| distance >= 0);
        self.trip_count = fixed.map(|distance| (distance / count.step) as u64 + 1);
        self.is_count_exact = fixed.is_some_and(|distance| distance % count.step == 0);

        let Control::Hardware { counter } = count.control else { return };
        let mut integers = machine.registers.units().filter(|reg| reg.file == machine.abi.stack_pointer.file);
        if let Some(distance) = fixed {
            count.distance = distance.into();
        } else if let Some(source) =
            integers.find(|&reg| value(reg).is_some() && value(reg) == value(counter))
        {
            count.distance = Linear::from(source) - 1;
            self.live_on_entry.insert(machine.registers.unit_number(source));
        }
    }

    fn plan_recount(
        &mut self,
        Setting { module, graph, found, .. }: Setting,
        start: usize,
    ) -> Result<Recount, Refusal> {
        let machine = self.machine;
        let entries =
            graph.blocks[found.header].predecessors.iter().filter(|block| !found.blocks.contains(block));
        let start =
            module.statements[start].bundle().filter(|_| self.is_hardware_loop() && entries.count() == 1);
        let source = start.and_then(|start| start.instructions[0].operands.iter().find_map(Operand::reg));
        let source = source.ok_or(Refusal::NoRoom)?;
        let is_spare = |reg: &Reg| {
            let is_needed = self.is_in(&self.live_after, *reg)
                || (*reg != source && self.is_in(&self.live_on_entry, *reg));
            reg.file == source.file && self.free.contains(reg) && !is_needed
        };
        // The loop's start has read the counter by the time that the loop writes a temporary there.
        let counter = std::iter::once(source).chain(self.free.iter().copied()).find(is_spare);
        let counter =
            counter.ok_or_else(|| Refusal::Registers(machine.registers.file(source.file).name.clone()))?;
        self.live_on_entry.insert(machine.registers.unit_number(counter));
        self.live_after.insert(machine.registers.unit_number(counter));
        if let Some(count) = self.count.as_mut().filter(|count| count.distance.as_constant().is_none()) {
            count.distance = Linear::from(source) - 1;
            self.live_on_entry.insert(machine.registers.unit_number(source));
        }
        Ok(Recount { source, counter })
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
fn is_nested(graph: &FlowGraph, found: &Loop) -> bool {
    let mut seen = vec![false; graph.blocks.len()];
    let successors = found.blocks.iter().flat_map(|&block| graph.successors(block));
    let mut pending: Vec<usize> = successors.filter(|next| !found.blocks.contains(next)).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            pending.extend(graph.successors(block));
        }
    }
    seen[found.header]
}
