//! A notation for writing routines by hand, as tests do.

use fugato_machine::{ClassId, Machine, Reg};
use rustc_hash::FxHashMap;

use super::{Action, BlockId, Op, Routine};
use crate::branch_label;

impl Routine {
    /// Reads statements that stand on lines of their own or are parted by `;`. The result is verified.
    ///
    /// | Statement | Is |
    /// |---|---|
    /// | `name:` | a new block. Successors follow from the jumps |
    /// | `let t rr` | a virtual register of that class. One that is not declared takes the class of its first mention |
    /// | `add <a:x>, x1, <t.1:x>` | an instruction, with virtual registers written as a recipe's holes |
    /// | `copy <a:x> x0`, `undefined <a:x>`, `return x0`, `watch <a:x>` | |
    /// | `bl f with x0 x1 giving x0` | a call |
    ///
    /// The arguments are the ABI's.
    pub fn parse(machine: &Machine, text: &str) -> Result<Self, String> {
        let routine = Self { arguments: machine.abi.arguments().collect(), ..Self::new("f") };
        let mut reader = Reader { machine, routine, names: FxHashMap::default() };
        reader.routine.add_block("entry".to_owned());
        for line in text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()) {
            reader.statement(line).ok_or_else(|| format!("cannot read `{line}`"))?;
        }
        let mut routine = reader.routine;
        routine.find_successors(machine);
        routine.verify(machine).map(|()| routine)
    }

    fn find_successors(&mut self, machine: &Machine) {
        let labels: FxHashMap<String, BlockId> =
            self.blocks.iter().enumerate().map(|(at, block)| (block.label.clone(), BlockId(at))).collect();
        let count = self.blocks.len();
        for (at, block) in self.blocks.iter_mut().enumerate() {
            let mut falls_through = at + 1 < count;
            for op in &block.ops[block.body_end(machine)..] {
                let Some(instruction) = op.instruction() else {
                    falls_through = false;
                    continue;
                };
                for branch in &machine.meaning(instruction).branches {
                    let target = branch_label(machine, instruction, branch);
                    block.successors.extend(target.and_then(|target| labels.get(&target.name)));
                    falls_through &= branch.guard.is_some();
                }
            }
            block.successors.extend(falls_through.then_some(BlockId(at + 1)));
        }
    }
}

struct Reader<'m> {
    machine: &'m Machine,
    routine: Routine,
    names: FxHashMap<String, Reg>,
}

impl Reader<'_> {
    fn statement(&mut self, line: &str) -> Option<()> {
        let action = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [label] if label.ends_with(':') => {
                self.routine.add_block(label.trim_end_matches(':').to_owned());
                return Some(());
            }
            ["let", name, class] => {
                self.register(name, self.machine.registers.class_named(class)?);
                return Some(());
            }
            ["watch", unit] => {
                let (unit, _) = self.span(unit)?;
                self.routine.blocks.last_mut()?.watched.push(Some(unit));
                return Some(());
            }
            ["copy", to, from] => {
                let (to, units) = self.span(to)?;
                Action::Copy { to, from: self.span(from)?.0, units }
            }
            ["undefined", to] => self.span(to).map(|(to, units)| Action::Undefined { to, units })?,
            ["return", ..] => Action::Return { results: self.units(&line["return".len()..])? },
            _ => self.instruction(line)?,
        };
        self.routine.blocks.last_mut()?.ops.push(Op::from(action));
        Some(())
    }

    fn instruction(&mut self, line: &str) -> Option<Action> {
        let machine = self.machine;
        let (line, results) = line.split_once(" giving ").unwrap_or((line, ""));
        let (line, arguments) = line.split_once(" with ").unwrap_or((line, ""));
        let instruction = machine.parse_with_holes(line, &mut |name, class| self.register(name, class))?;
        if !machine.meaning(&instruction).calls() {
            return Some(Action::Instruction(instruction));
        }
        Some(Action::Call { instruction, arguments: self.units(arguments)?, results: self.units(results)? })
    }

    fn register(&mut self, name: &str, class: ClassId) -> Reg {
        *self.names.entry(name.to_owned()).or_insert_with(|| self.routine.add_virtual(self.machine, class))
    }

    fn units(&mut self, names: &str) -> Option<Vec<Reg>> {
        names.split_whitespace().map(|name| Some(self.span(name)?.0)).collect()
    }

    /// The first unit of a physical register or a hole, and how many there are.
    fn span(&mut self, text: &str) -> Option<(Reg, u32)> {
        let registers = &self.machine.registers;
        let Some(hole) = text.strip_prefix('<') else {
            return registers.find(text).map(|(first, class)| (first, registers.class(class).tuple));
        };
        let (name, class) = hole.strip_suffix('>')?.split_once(':')?;
        let (name, member) = name.split_once('.').unwrap_or((name, "0"));
        let class = registers.class_named(class)?;
        Some((
            registers.member(self.register(name, class), member.parse().ok()?),
            registers.class(class).tuple,
        ))
    }
}
