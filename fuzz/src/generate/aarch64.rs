//! The dialect of AArch64.

use fastrand::Rng;
use fugato_machine::{FileId, FormId, Machine, Reg};

use super::dialect::{Control, Count, Dialect, Frame, Lines, Relation, Test, file_of, forms_of};

/// An example of each form that compilers often emit.
pub const USUAL: &str = include_str!("aarch64.s");

pub struct AArch64<'m>(pub &'m Machine);

fn add_constant(flags: &str, to: &str, from: &str, addend: i64) -> String {
    format!("{}{flags} {to}, {from}, #{}", if addend < 0 { "sub" } else { "add" }, addend.abs())
}

/// The condition under which the loop goes on, after a comparison whose left side rises or falls.
fn condition(test: &Test, left_rises: bool) -> &'static str {
    let [before, not_past] = match (test.signed, left_rises) {
        (true, true) => ["lt", "le"],
        (true, false) => ["gt", "ge"],
        (false, true) => ["lo", "ls"],
        (false, false) => ["hi", "hs"],
    };
    match test.relation {
        Relation::NotEqual => "ne",
        Relation::Before => before,
        Relation::NotPast => not_past,
    }
}

impl Dialect for AArch64<'_> {
    fn usual_forms(&self) -> Vec<FormId> {
        forms_of(self.0, USUAL)
    }

    fn data_files(&self) -> Vec<(FileId, u32)> {
        vec![(file_of(self.0, "v0"), 32), (file_of(self.0, "nzcv"), 1)]
    }

    fn constant(&self, to: Reg, value: i64) -> String {
        format!("mov x{}, #{value}", to.index)
    }

    fn copy(&self, to: Reg, from: Reg) -> String {
        match to.file == self.0.abi.link.file {
            true => format!("mov x{}, x{}", to.index, from.index),
            false => format!("mov v{}.16b, v{}.16b", to.index, from.index),
        }
    }

    fn add(&self, to: Reg, from: Reg, addend: Reg) -> String {
        format!("add x{}, x{}, x{}", to.index, from.index, addend.index)
    }

    fn add_constant(&self, to: Reg, from: Reg, addend: i64) -> String {
        add_constant("", &format!("x{}", to.index), &format!("x{}", from.index), addend)
    }

    fn multiply(&self, to: Reg, from: Reg, factor: i64) -> Lines {
        let (product, from) = (to.index, from.index);
        if factor.count_ones() == 1 {
            return vec![format!("lsl x{product}, x{from}, #{}", factor.trailing_zeros())];
        }
        vec![self.constant(to, factor), format!("mul x{product}, x{from}, x{product}")]
    }

    fn mask(&self, to: Reg, from: Reg, skipped: u32, bits: u32) -> String {
        format!("and w{}, w{}, #{:#x}", to.index, from.index, ((1 << bits) - 1) << skipped)
    }

    fn store(&self, value: Reg, base: Reg, offset: i64) -> Option<String> {
        let view = match self.0.registers.file(value.file).bits {
            64 => 'x',
            128 => 'q',
            _ => return None,
        };
        Some(format!("str {view}{}, [x{}, #{offset}]", value.index, base.index))
    }

    fn step_register(&self, stride: Reg) -> (Lines, Reg) {
        (Vec::new(), stride)
    }

    fn jump(&self, label: &str) -> String {
        format!("b {label}")
    }

    fn jump_on_low_bit(&self, reg: Reg, label: &str) -> Lines {
        vec![format!("tbnz w{}, #0, {label}", reg.index)]
    }

    fn jump_on_zero(&self, reg: Reg, label: &str, rng: &mut Rng) -> Lines {
        let (limit, condition) = [(0, "eq"), (1, "lo"), (0, "le"), (1, "mi")][rng.usize(..4)];
        match rng.u32(..8) {
            0 => vec![format!("tbz w{}, #2, {label}", reg.index)],
            1 | 2 => vec![format!("cbz w{}, {label}", reg.index)],
            _ => vec![format!("cmp w{}, #{limit}", reg.index), format!("b.{condition} {label}")],
        }
    }

    fn leave(&self) -> String {
        "ret".to_owned()
    }

    fn frame(&self, unwinds: bool, rng: &mut Rng) -> Frame {
        const BYTES: u32 = 224;
        let mut enter = vec![format!("sub sp, sp, #{BYTES}"), format!(".cfi_def_cfa_offset {BYTES}")];
        let mut leave = Vec::new();
        let pairs =
            (19..30).step_by(2).map(|first| ('x', first)).chain([8, 10, 12, 14].map(|first| ('d', first)));
        for ((view, first), offset) in pairs.zip((64..).step_by(16)) {
            let operands = format!("{view}{first}, {view}{}, [sp, #{offset}]", first + 1);
            enter.push(format!("stp {operands}"));
            enter.push(format!(".cfi_offset {view}{first}, -{}", BYTES - offset));
            enter.push(format!(".cfi_offset {view}{}, -{}", first + 1, BYTES - offset - 8));
            leave.push(format!("ldp {operands}"));
        }
        if rng.bool() {
            enter.extend(["add x29, sp, #144".to_owned(), format!(".cfi_def_cfa x29, {}", BYTES - 144)]);
            leave.insert(0, format!(".cfi_def_cfa sp, {BYTES}"));
        }
        leave.extend([format!("add sp, sp, #{BYTES}"), ".cfi_def_cfa_offset 0".to_owned()]);
        for lines in [&mut enter, &mut leave] {
            lines.retain(|line| unwinds || !line.starts_with('.'));
        }
        Frame { enter, leave }
    }

    fn control(&self, test: &Test, label: &str, rng: &mut Rng) -> Control {
        let name = |reg: Reg| format!("{}{}", if test.is_narrow { 'w' } else { 'x' }, reg.index);
        let counter = name(test.counter);
        let step = test.steps.then(|| add_constant("", &counter, &counter, test.step));
        let branch = |left_rises: bool| format!("b.{} {label}", condition(test, left_rises));
        let rises = test.step > 0;
        let is_unusual = rises && test.relation != Relation::NotEqual;
        let (step, compare, branch) = match test.limit.map(name) {
            Some(limit) if rng.bool() => (step, Some(format!("cmp {counter}, {limit}")), branch(rises)),
            Some(limit) => (step, Some(format!("cmp {limit}, {counter}")), branch(!rises)),
            None if test.steps && rng.u32(..12) < if is_unusual { 1 } else { 8 } => {
                (None, Some(add_constant("s", &counter, &counter, test.step)), branch(rises))
            }
            None if test.relation == Relation::NotEqual && rng.bool() => {
                (step, None, format!("cbnz {counter}, {label}"))
            }
            None => (step, Some(format!("cmp {counter}, #0")), branch(rises)),
        };
        Control { step, compare, branch }
    }

    fn hardware_loop(&self, _: u32, _: Count, _: &str) -> Option<(String, String)> {
        None
    }
}
