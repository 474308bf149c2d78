//! If-conversion: turns the graph of an iteration into one list of steps.
//!
//! Both arms of a conditional run, on temporaries, and selects pick the results. An access in an arm is
//! predicated, or else a branch skips it. A way out of the loop becomes a branch to [`EXIT`].

use std::collections::BTreeMap;

use fugato_asm::UnitSet;
use fugato_machine::{Instruction, Machine, Operand, OperandKind, Reg, Test};

use super::EXIT;
use super::graph::{Iteration, Node, Way};
use super::writer::Writer;
use crate::Refusal;
use crate::refusal::MOST_INSTRUCTIONS;
use crate::sequence::{self, Step};

/// A step that may end the loop.
pub(super) struct Exit {
    pub step: usize,
    /// Whether the loop goes on if its branch is taken, as at the end of a hardware loop.
    pub is_back_edge: bool,
    /// The block that it leads to, if nothing else happens on the way there.
    pub block: Option<usize>,
}

/// What is known inside the arm of a conditional. Outside any, both are empty.
#[derive(Clone, Default)]
struct Arm<'m> {
    tests: Vec<Test<'m>>,
    /// The temporary that stands for each register that the arm has written.
    names: BTreeMap<Reg, Reg>,
}

pub(super) struct Converter<'a, 'm> {
    machine: &'m Machine,
    iteration: &'a Iteration,
    joins: Vec<Way>,
    live_in: Vec<UnitSet>,
    live_at_end: &'a UnitSet,
    /// How many low bits of a register matter.
    used_bits: &'a dyn Fn(Reg) -> u32,
    writer: Writer<'m>,
    exits: Vec<Exit>,
}

impl Arm<'_> {
    fn name(&self, reg: Reg) -> Reg {
        self.names.get(&reg).copied().unwrap_or(reg)
    }
}

impl<'a, 'm> Converter<'a, 'm> {
    pub fn run(
        machine: &'m Machine,
        iteration: &'a Iteration,
        live_at_end: &'a UnitSet,
        used_bits: &'a dyn Fn(Reg) -> u32,
    ) -> Result<(Vec<Step>, Vec<Exit>), Refusal> {
        let mut converter = Self {
            machine,
            iteration,
            joins: iteration.joins(),
            live_in: iteration.liveness(machine, live_at_end),
            live_at_end,
            used_bits,
            writer: Writer::new(machine),
            exits: Vec::new(),
        };
        converter.walk(iteration.start, Way::Header, &mut Arm::default())?;
        Ok((converter.writer.steps, converter.exits))
    }

    fn is_live(&self, way: Way, reg: Reg) -> bool {
        let live = if let Way::Node(at) = way { &self.live_in[at] } else { self.live_at_end };
        live.contains(self.machine.registers.unit_number(reg))
    }

    fn walk(&mut self, mut way: Way, end: Way, arm: &mut Arm<'m>) -> Result<(), Refusal> {
        while let (true, Way::Node(at)) = (way != end, way) {
            if self.writer.steps.len() > MOST_INSTRUCTIONS {
                return Err(Refusal::TooLarge);
            }
            let node = &self.iteration.nodes[at];
            way = self.joins[at];
            let Some((branch, taken)) = &node.branch else {
                self.work(&node.work, arm)?;
                continue;
            };
            let is_exit = taken.is_out() || node.next.is_out();
            if is_exit && !arm.tests.is_empty() {
                return Err(Refusal::Branches("is left from inside a conditional"));
            } else if is_exit && self.machine.form(branch.form).suffix {
                self.work(&node.work, arm)?;
                self.exit(node, branch.clone(), true);
                continue;
            }
            let test = self.work_and_test(node, branch, arm)?;
            if is_exit {
                let leaves = if taken.is_out() { test } else { test.negated() };
                let exit = self.machine.branch_on(&leaves, EXIT).ok_or_else(|| self.unsupported(branch))?;
                self.exit(node, exit, false);
            } else {
                self.conditional(test, [*taken, node.next], way, arm)?;
            }
        }
        Ok(())
    }

    fn unsupported(&self, instruction: &Instruction) -> Refusal {
        Refusal::Unsupported(self.machine.print(instruction))
    }

    fn exit(&mut self, node: &Node, branch: Instruction, is_back_edge: bool) {
        let mut ways = node.branch.iter().map(|&(_, way)| way).chain([node.next]);
        let block = ways.find_map(|way| if let Way::Out(block) = way { block } else { None });
        let step = self.writer.steps.len();
        self.exits.push(Exit { step, is_back_edge, block: block.filter(|_| !node.works_on_leaving) });
        self.writer.push(branch);
    }

    /// Gives the test of the node's branch, on copies of its operands that nothing overwrites.
    fn work_and_test(
        &mut self,
        node: &Node,
        branch: &Instruction,
        arm: &mut Arm<'m>,
    ) -> Result<Test<'m>, Refusal> {
        let machine = self.machine;
        let mut test = machine.test_of(branch).ok_or_else(|| self.unsupported(branch))?;
        for after_work in [false, true] {
            if after_work {
                self.work(&node.work, arm)?;
            }
            let specs = machine.form(branch.form).operands.iter();
            for spec in specs.filter(|spec| spec.forwarded == after_work) {
                if let Some((_, Operand::Reg(reg))) =
                    test.operands.iter_mut().find(|(name, _)| *name == spec.name)
                {
                    // Some cores cannot copy a condition, which matters only if the branch's bundle overwrites it.
                    let is_overwritten =
                        node.work.iter().flat_map(|it| machine.writes(it)).any(|it| it.0 == *reg);
                    let (source, needs_copy) = (arm.name(*reg), is_overwritten && !after_work);
                    *reg = self
                        .writer
                        .copy_of(source)
                        .or_else(|lack| if needs_copy { Err(lack) } else { Ok(source) })?;
                }
            }
        }
        if machine.branch_on(&test, EXIT).is_some() {
            return Ok(test);
        }
        self.writer.restate(&test).ok_or_else(|| self.unsupported(branch))
    }

    fn conditional(
        &mut self,
        test: Test<'m>,
        ways: [Way; 2],
        join: Way,
        outer: &mut Arm<'m>,
    ) -> Result<(), Refusal> {
        let clobbered = ways.map(|way| self.implied_writes(way, join));
        let is_lost = |&reg: &Reg| self.is_live(join, reg);
        if clobbered.iter().flatten().any(is_lost)
            || clobbered[0].iter().any(|&reg| self.is_live(ways[1], reg))
        {
            return Err(Refusal::Branches("passes flags from one arm of a branch to other code"));
        }
        let has_flag_test = test.operands.iter().all(|(_, operand)| operand.reg().is_none());
        let test = if has_flag_test && clobbered.iter().any(|regs| !regs.is_empty()) {
            self.writer.restate(&test).ok_or_else(|| Refusal::NoRecipe("restate".into()))?
        } else {
            test
        };

        let mut arms = [test.clone(), test.negated()].map(|test| {
            let mut arm = outer.clone();
            arm.tests.push(test);
            arm
        });
        for (way, arm) in ways.into_iter().zip(&mut arms) {
            self.walk(way, join, arm)?;
        }
        let mut written: Vec<Reg> = arms.iter().flat_map(|arm| arm.names.keys()).copied().collect();
        written.sort_unstable();
        written.dedup();
        written.retain(|&reg| arms[0].name(reg) != arms[1].name(reg) && self.is_live(join, reg));
        let live: Vec<Reg> = self.machine.registers.units().filter(|&reg| self.is_live(join, reg)).collect();
        for reg in written {
            let target = if outer.tests.is_empty() { reg } else { self.writer.fresh(reg.file, 1) };
            let sources = [arms[0].name(reg), arms[1].name(reg)];
            self.writer.select(&test, target, sources, (self.used_bits)(reg), &live)?;
            outer.names.extend((target != reg).then_some((reg, target)));
        }
        Ok(())
    }

    /// The registers, such as flags, that may be written between the two places without being named.
    /// A select on a register's value may set flags too.
    fn implied_writes(&self, from: Way, until: Way) -> Vec<Reg> {
        let machine = self.machine;
        let (mut pending, mut seen, mut written) = (vec![from], Vec::new(), Vec::new());
        while let Some(way) = pending.pop() {
            let (true, Way::Node(at)) = (way != until && !seen.contains(&way), way) else { continue };
            let node = &self.iteration.nodes[at];
            let select = node.branch.as_ref().and_then(|(branch, _)| {
                let any = machine.abi.integer_results[0];
                machine.select_on(&machine.test_of(branch)?, [any; 3], 1, &mut |class| {
                    Reg::new_virtual(class.file, 0)
                })
            });
            let writes =
                node.work.iter().chain(select.iter().flatten()).flat_map(|member| machine.writes(member));
            written.extend(writes.filter(|(_, write)| write.port.operand().is_none()).map(|(reg, _)| reg));
            pending.extend(node.ways());
            seen.push(way);
        }
        written
    }

    fn work(&mut self, members: &[Instruction], arm: &mut Arm<'m>) -> Result<(), Refusal> {
        let steps = sequence::steps(self.machine, [&members.to_vec()]);
        if arm.tests.is_empty() {
            for bundle in steps.chunk_by(|first, second| first.bundle == second.bundle) {
                self.writer.push_bundle(bundle.iter().map(|step| step.instruction.clone()));
            }
            return Ok(());
        }
        for bundle in steps.chunk_by(|first, second| first.bundle == second.bundle) {
            let before = arm.clone();
            for step in bundle {
                let renamed = self.renamed(&step.instruction, &before, arm)?;
                self.guard(renamed, &step.instruction, &arm.tests)?;
            }
        }
        Ok(())
    }

    /// The instruction as it reads the arm's temporaries and writes new ones.
    fn renamed(
        &mut self,
        original: &Instruction,
        before: &Arm,
        arm: &mut Arm,
    ) -> Result<Instruction, Refusal> {
        let machine = self.machine;
        let form = machine.form(original.form);
        let mut renamed =
            machine.with_forwarding(original, |_| false).ok_or_else(|| self.unsupported(original))?;
        let mut new_names = Vec::new();
        for (at, spec) in form.operands.iter().enumerate() {
            let (OperandKind::Register(class), Some(first)) = (&spec.kind, original.operands[at].reg())
            else {
                continue;
            };
            let size = machine.registers.class(*class).tuple;
            let units = || (0..size).map(|member| machine.registers.member(first, member));
            let writes = || form.meaning.writes.iter().filter(|write| write.port.operand() == Some(at));
            let is_merged = writes().any(|write| write.guard.is_some());
            let state = if spec.forwarded || is_merged { &*arm } else { before };
            let sources: Vec<Reg> = units().map(|unit| state.name(unit)).collect();
            if writes().next().is_none() && (size == 1 || sources.iter().copied().eq(units())) {
                renamed.operands[at] = Operand::Reg(sources[0]);
                continue;
            }
            let tuple = self.writer.fresh(first.file, size);
            for ((member, unit), source) in (0..).zip(units()).zip(sources) {
                let own = machine.registers.member(tuple, member);
                let mut reads = form.meaning.reads.iter();
                if is_merged || reads.any(|port| port.operand() == Some(at) && port.member == member) {
                    self.writer.copy(own, source)?;
                }
                new_names.extend(writes().any(|write| write.port.member == member).then_some((unit, own)));
            }
            renamed.operands[at] = Operand::Reg(tuple);
        }
        arm.names.extend(new_names);
        Ok(renamed)
    }

    /// Adds the instruction, so that it touches memory only if the tests hold.
    fn guard(&mut self, renamed: Instruction, original: &Instruction, tests: &[Test]) -> Result<(), Refusal> {
        let machine = self.machine;
        let accesses = &machine.meaning(&renamed).accesses;
        if accesses.is_empty() {
            self.writer.push(renamed);
            return Ok(());
        }
        let ([test], true) = (tests, accesses.iter().all(|access| access.guard.is_none())) else {
            return Err(Refusal::Branches("reaches memory under more than one condition"));
        };
        self.writer.push_if(test, renamed).ok_or_else(|| self.unsupported(original))
    }
}
