//! The dialect of any core, put together from its description's recipes and forms.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Binding, FileId, FormId, Instruction, Machine, Operand, Reg, RegisterClass};

use super::LOCAL_BYTES;
use super::dialect::{Control, Count, Dialect, Frame, Lines, Relation, Test};
use super::roles::spare_integers;

/// A form whose meaning has more nodes counts as unusual.
const MOST_USUAL_NODES: usize = 12;
/// Two for the temporaries of recipes, and one for an address.
const OWN_INTEGERS: usize = 3;
/// Each saved register gets so many bytes of a frame, which keeps any of them aligned.
const SAVE_BYTES: i64 = 16;

pub struct Described<'m> {
    machine: &'m Machine,
    own: Vec<Reg>,
    leave: Instruction,
}

impl<'m> Described<'m> {
    pub fn new(machine: &'m Machine) -> Result<Self> {
        let gap = machine.recipe_gaps().into_iter().find(|gap| !gap.is_about_a_branch());
        ensure!(gap.is_none(), "the recipe {}", gap.map(|gap| gap.what).unwrap_or_default());
        let mut own = spare_integers(machine);
        own.sort_by_key(|&reg| machine.abi.is_callee_saved(reg));
        own.truncate(OWN_INTEGERS);
        ensure!(own.len() == OWN_INTEGERS, "it has too few integer registers");
        let returns = |&form: &FormId| {
            let (meaning, operands) = (&machine.form(form).meaning, &machine.form(form).operands);
            matches!(meaning.branches[..], [branch] if branch.kind == BranchKind::Return && branch.guard.is_none())
                && (meaning.writes.len(), operands.len()) == (0, 0)
        };
        let plain = machine.form_ids().find(returns).map(|form| Instruction { form, operands: Vec::new() });
        let leave =
            plain.or_else(|| machine.one_instruction("return", &[])).context("no instruction returns")?;
        Ok(Self { machine, own, leave })
    }

    fn word_bits(&self) -> u32 {
        self.machine.memory.address_bits
    }

    /// Temporaries outside the integer file are the last of their class, which holds no data.
    fn instructions(&self, name: &str, bindings: &[Binding]) -> Option<Vec<Instruction>> {
        let mut integers = self.own[1..].iter().copied().cycle();
        let mut temporary = |class: &RegisterClass| {
            let last = Reg { file: class.file, index: class.members.checked_ilog2().unwrap_or(0) };
            integers.next().filter(|&reg| class.contains(reg)).unwrap_or(last)
        };
        self.machine.recipe(name, bindings, &mut temporary)
    }

    fn text(&self, code: &[Instruction]) -> String {
        Vec::from_iter(code.iter().map(|instruction| self.machine.print(instruction))).join("\n")
    }

    fn needed(&self, name: &str, bindings: &[Binding]) -> Vec<Instruction> {
        self.instructions(name, bindings)
            .unwrap_or_else(|| panic!("{} has no recipe `{name}` for {bindings:?}", self.machine.name))
    }

    fn binary(&self, operation: &str, bits: u32, [to, from]: [Reg; 2], other: Operand) -> String {
        let bindings = [("d", Operand::Reg(to)), ("a", Operand::Reg(from)), ("b", other)];
        self.text(&self.needed(&format!("{operation}{bits}"), &bindings))
    }

    fn branch(
        &self,
        relation: &str,
        bits: u32,
        (left, right): (Reg, Operand),
        label: &str,
    ) -> Option<Vec<Instruction>> {
        let bindings = [("a", Operand::Reg(left)), ("b", right), ("target", Operand::label(label))];
        self.instructions(&format!("branch_if_{relation}{bits}"), &bindings)
    }

    fn branch_on_number(&self, relation: &str, reg: Reg, number: i64, label: &str) -> Lines {
        let code = self.branch(relation, self.word_bits(), (reg, Operand::Imm(number)), label);
        vec![self.text(&code.expect("the description has no gaps"))]
    }

    fn transfer(&self, recipe: &str, variable: &str, value: Reg, base: Reg, offset: i64) -> Option<String> {
        let bindings =
            [(variable, Operand::Reg(value)), ("base", Operand::Reg(base)), ("offset", Operand::Imm(offset))];
        self.instructions(recipe, &bindings).map(|code| self.text(&code))
    }

    /// Whether the loop's body may overwrite the file's registers, and move values among them.
    fn holds_data(&self, file: FileId) -> bool {
        let machine = self.machine;
        let first = Operand::Reg(Reg { file, index: 0 });
        let is_copyable = self.instructions("copy", &[("d", first.clone()), ("a", first)]).is_some();
        let bindings = [("start", Operand::label("start")), ("count", Operand::Reg(self.own[0]))];
        let loop_start = self.instructions("hardware_loop", &bindings).unwrap_or_default();
        let counts_loops =
            loop_start.iter().flat_map(|line| machine.writes(line)).any(|(reg, _)| reg.file == file);
        let is_special = machine.abi.reserved.iter().chain([&machine.abi.link]).any(|reg| reg.file == file);
        (is_copyable || machine.registers.file(file).count == 1) && !counts_loops && !is_special
    }
}

/// The relation of a recipe under which the loop goes on, and its two sides.
fn comparison(test: &Test) -> (String, (Reg, Operand)) {
    let order = if test.signed { "less" } else { "below" };
    let (is_negated, is_counter_first) = match test.relation {
        Relation::NotEqual => {
            return ("not_equal".into(), (test.counter, test.limit.map_or(Operand::Imm(0), Operand::Reg)));
        }
        Relation::Before => (false, test.step > 0),
        Relation::NotPast => (true, test.step < 0),
    };
    let (is_negated, sides) = match (test.limit, is_counter_first) {
        (Some(limit), true) => (is_negated, (test.counter, Operand::Reg(limit))),
        (Some(limit), false) => (is_negated, (limit, Operand::Reg(test.counter))),
        (None, true) => (is_negated, (test.counter, Operand::Imm(0))),
        (None, false) => (!is_negated, (test.counter, Operand::Imm(1))),
    };
    (format!("{}{order}", if is_negated { "not_" } else { "" }), sides)
}

impl Dialect for Described<'_> {
    fn usual_forms(&self) -> Vec<FormId> {
        let is_usual = |&form: &FormId| {
            let meaning = &self.machine.form(form).meaning;
            let is_guarded = meaning.writes.iter().any(|write| write.guard.is_some())
                || meaning.accesses.iter().any(|access| access.guard.is_some());
            meaning.nodes.len() <= MOST_USUAL_NODES && !is_guarded
        };
        self.machine.form_ids().filter(is_usual).collect()
    }

    fn data_files(&self) -> Vec<(FileId, u32)> {
        let files = (0..).map(FileId).zip(&self.machine.registers.files);
        let others = files.filter(|&(id, _)| id != self.own[0].file && self.holds_data(id));
        others.map(|(id, file)| (id, (file.count - 1).max(1))).collect()
    }

    fn own_registers(&self) -> &[Reg] {
        &self.own
    }

    fn constant(&self, to: Reg, value: i64) -> String {
        let bindings = [("d", Operand::Reg(to)), ("value", Operand::Imm(value))];
        self.text(&self.needed(&format!("constant{}", self.word_bits()), &bindings))
    }

    fn copy(&self, to: Reg, from: Reg) -> String {
        self.text(&self.needed("copy", &[("d", Operand::Reg(to)), ("a", Operand::Reg(from))]))
    }

    fn add(&self, to: Reg, from: Reg, addend: Reg) -> String {
        self.binary("add", self.word_bits(), [to, from], Operand::Reg(addend))
    }

    fn add_constant(&self, to: Reg, from: Reg, addend: i64) -> String {
        self.binary("add", self.word_bits(), [to, from], Operand::Imm(addend))
    }

    fn multiply(&self, to: Reg, from: Reg, factor: i64) -> Lines {
        let bits = self.word_bits();
        if factor.count_ones() == 1 {
            return vec![self.binary(
                "shift_left",
                bits,
                [to, from],
                Operand::Imm(factor.trailing_zeros().into()),
            )];
        }
        vec![self.constant(to, factor), self.binary("multiply", bits, [to, from], Operand::Reg(to))]
    }

    fn mask(&self, to: Reg, from: Reg, skipped: u32, bits: u32) -> String {
        self.binary("and", self.word_bits(), [to, from], Operand::Imm(((1 << bits) - 1) << skipped))
    }

    fn store(&self, value: Reg, base: Reg, offset: i64) -> Option<String> {
        self.transfer("save", "a", value, base, offset)
    }

    fn indexed_address(&self, base: Reg, index: Reg, shift: i64) -> Option<(String, Reg)> {
        let [d, a, b] = [self.own[0], base, index].map(Operand::Reg);
        let bindings = [("d", d), ("a", a), ("b", b), ("shift", Operand::Imm(shift))];
        let code = self.instructions(&format!("add_shifted{}", self.word_bits()), &bindings)?;
        Some((self.text(&code), self.own[0]))
    }

    fn step_register(&self, stride: Reg) -> (Lines, Reg) {
        (Vec::new(), stride)
    }

    fn jump(&self, label: &str) -> String {
        self.text(&self.needed("jump", &[("target", Operand::label(label))]))
    }

    fn jump_on_low_bit(&self, reg: Reg, label: &str) -> Lines {
        let bit = self.own[0];
        [vec![self.mask(bit, reg, 0, 1)], self.branch_on_number("not_equal", bit, 0, label)].concat()
    }

    fn jump_on_zero(&self, reg: Reg, label: &str, rng: &mut Rng) -> Lines {
        let (relation, number) = [("equal", 0), ("equal", 0), ("below", 1), ("less", 1)][rng.usize(..4)];
        self.branch_on_number(relation, reg, number, label)
    }

    fn leave(&self) -> String {
        self.machine.print(&self.leave)
    }

    fn frame(&self, unwinds: bool, _: &mut Rng) -> Frame {
        let (abi, stack) = (&self.machine.abi, self.machine.abi.stack_pointer);
        let slots =
            abi.callee_saved.iter().map(|&(reg, _)| reg).zip((LOCAL_BYTES..).step_by(SAVE_BYTES as usize));
        let moves = slots.filter_map(|(reg, offset)| {
            self.store(reg, stack, offset).zip(self.transfer("restore", "d", reg, stack, offset))
        });
        let (saves, mut leave): (Lines, Lines) = moves.unzip();
        let needed = LOCAL_BYTES + SAVE_BYTES * abi.callee_saved.len() as i64;
        let bytes = (needed as u64).next_multiple_of(abi.stack_alignment.into()) as i64;
        let describe = |bytes| unwinds.then(|| format!(".cfi_def_cfa_offset {bytes}"));
        let enter = [self.add_constant(stack, stack, -bytes)].into_iter().chain(describe(bytes)).chain(saves);
        leave.extend([self.add_constant(stack, stack, bytes)].into_iter().chain(describe(0)));
        Frame { enter: enter.collect(), leave }
    }

    fn control(&self, test: &Test, label: &str, _: &mut Rng) -> Control {
        let (relation, sides) = comparison(test);
        let at_width = |bits| Some((bits, self.branch(&relation, bits, sides.clone(), label)?));
        let narrow = at_width(32).filter(|_| test.is_narrow);
        let (bits, code) =
            narrow.or_else(|| at_width(self.word_bits())).expect("the description has no gaps");
        let step = test.steps.then(|| self.binary("add", bits, [test.counter; 2], Operand::Imm(test.step)));
        // Other recipes use the same integer temporaries, so only a comparison can stand apart from its branch.
        let writes_integer = |line| self.machine.writes(line).any(|(reg, _)| reg.file == test.counter.file);
        match &code[..] {
            [compare, branch] if !writes_integer(compare) => Control {
                step,
                compare: Some(self.machine.print(compare)),
                branch: self.machine.print(branch),
            },
            _ => Control { step, compare: None, branch: self.text(&code) },
        }
    }

    fn hardware_loop(&self, level: u32, count: Count, label: &str) -> Option<(String, String)> {
        let name = if level == 0 { "hardware_loop" } else { "outer_hardware_loop" };
        let count = match count {
            Count::Register(reg) => Operand::Reg(reg),
            Count::Constant(count) => Operand::Imm(count),
        };
        let bindings = [("start", Operand::label(label)), ("count", count)];
        let end = self.instructions(&format!("{name}_end"), &[])?;
        Some((self.text(&self.instructions(name, &bindings)?), self.text(&end)))
    }
}
