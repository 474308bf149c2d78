//! The dialect of Hexagon.

use fastrand::Rng;
use fugato_machine::{FileId, FormId, Machine, Reg};

use super::dialect::{Control, Count, Dialect, Frame, Lines, Relation, Test, file_of, forms_of};

/// An example of each form that compilers often emit.
pub const USUAL: &str = include_str!("hexagon.s");

pub struct Hexagon<'m>(pub &'m Machine);

/// The one predicate that holds no data.
const CONTROL_PREDICATE: &str = "p3";

impl Dialect for Hexagon<'_> {
    fn usual_forms(&self) -> Vec<FormId> {
        forms_of(self.0, USUAL)
    }

    fn data_files(&self) -> Vec<(FileId, u32)> {
        vec![(file_of(self.0, "p0"), 3)]
    }

    fn constant(&self, to: Reg, value: i64) -> String {
        format!("r{} = #{value}", to.index)
    }

    fn copy(&self, to: Reg, from: Reg) -> String {
        format!("{} = {}", self.0.registers.unit_name(to), self.0.registers.unit_name(from))
    }

    fn add(&self, to: Reg, from: Reg, addend: Reg) -> String {
        format!("r{} = add(r{},r{})", to.index, from.index, addend.index)
    }

    fn add_constant(&self, to: Reg, from: Reg, addend: i64) -> String {
        format!("r{} = add(r{},#{addend})", to.index, from.index)
    }

    fn multiply(&self, to: Reg, from: Reg, factor: i64) -> Lines {
        let (product, from) = (to.index, from.index);
        if factor.count_ones() == 1 {
            return vec![format!("r{product} = asl(r{from},#{})", factor.trailing_zeros())];
        }
        vec![self.constant(to, factor), format!("r{product} = mpyi(r{from},r{product})")]
    }

    fn mask(&self, to: Reg, from: Reg, skipped: u32, bits: u32) -> String {
        format!("r{} = and(r{},#{})", to.index, from.index, ((1 << bits) - 1) << skipped)
    }

    fn store(&self, value: Reg, base: Reg, offset: i64) -> Option<String> {
        (value.file == base.file).then(|| format!("memw(r{}+#{offset}) = r{}", base.index, value.index))
    }

    fn step_register(&self, stride: Reg) -> (Lines, Reg) {
        let (modifier, _) = self.0.registers.find("m0").expect("Hexagon has modifier registers");
        (vec![self.copy(modifier, stride)], modifier)
    }

    fn jump(&self, label: &str) -> String {
        format!("jump {label}")
    }

    fn jump_on_low_bit(&self, reg: Reg, label: &str) -> Lines {
        vec![format!("p3 = tstbit(r{},#0)", reg.index), format!("if (p3) jump:nt {label}")]
    }

    fn jump_on_zero(&self, reg: Reg, label: &str, rng: &mut Rng) -> Lines {
        let name = format!("r{}", reg.index);
        let (compare, not) = [("eq", ""), ("gt", "!"), ("gtu", "!")][rng.usize(..3)];
        match rng.u32(..6) {
            0 => vec![format!("if ({name}<=#0) jump:nt {label}")],
            1 => {
                vec![format!("{name} = zxth({name}); if ({not}cmp.{compare}({name}.new,#0)) jump:nt {label}")]
            }
            _ => vec![
                format!("{CONTROL_PREDICATE} = cmp.{compare}({name},#0)"),
                format!("if ({not}{CONTROL_PREDICATE}) jump:nt {label}"),
            ],
        }
    }

    fn leave(&self) -> String {
        "jumpr r31".to_owned()
    }

    fn frame(&self, unwinds: bool, _: &mut Rng) -> Frame {
        const BYTES: u32 = 112;
        let described = [".cfi_def_cfa r30, 8", ".cfi_offset r31, -4", ".cfi_offset r30, -8"];
        let mut enter = vec![format!("allocframe(#{BYTES})")];
        enter.extend(described.map(str::to_owned));
        let mut leave = Vec::new();
        for (first, offset) in (16..28).step_by(2).zip((64..).step_by(8)) {
            let (pair, slot) = (format!("r{}:{first}", first + 1), format!("memd(r29+#{offset})"));
            enter.push(format!("{slot} = {pair}"));
            enter.push(format!(".cfi_offset r{first}, -{}", BYTES + 8 - offset));
            enter.push(format!(".cfi_offset r{}, -{}", first + 1, BYTES + 4 - offset));
            leave.push(format!("{pair} = {slot}"));
        }
        enter.retain(|line| unwinds || !line.starts_with('.'));
        leave.push("deallocframe".to_owned());
        Frame { enter, leave }
    }

    fn control(&self, test: &Test, label: &str, rng: &mut Rng) -> Control {
        let counter = format!("r{}", test.counter.index);
        let step = test.steps.then(|| self.add_constant(test.counter, test.counter, test.step));
        let limit = test.limit.map_or("#0".to_owned(), |limit| format!("r{}", limit.index));
        let greater = if test.signed { "gt" } else { "gtu" };
        // Only `eq` and `gt` exist, so the other relations swap the operands or negate the result.
        let (relation, is_counter_first, not) = match test.relation {
            Relation::NotEqual => ("eq", true, "!"),
            Relation::Before => (greater, test.step < 0, ""),
            Relation::NotPast => (greater, test.step > 0, "!"),
        };
        let compare = |counter: &str| match (is_counter_first, test.limit) {
            (true, _) => (format!("cmp.{relation}({counter},{limit})"), not),
            (false, Some(_)) => (format!("cmp.{relation}({limit},{counter})"), not),
            (false, None) => (format!("cmp.gt({counter},#-1)"), if not.is_empty() { "!" } else { "" }),
        };
        if let Some(step) = step.as_ref().filter(|_| rng.u32(..4) == 0) {
            let (compare, not) = compare(&format!("{counter}.new"));
            return Control {
                branch: format!("{step}; if ({not}{compare}) jump:t {label}"),
                ..Control::default()
            };
        }
        let (compare, not) = compare(&counter);
        Control {
            step,
            compare: Some(format!("{CONTROL_PREDICATE} = {compare}")),
            branch: format!("if ({not}{CONTROL_PREDICATE}) jump:t {label}"),
        }
    }

    fn hardware_loop(&self, level: u32, count: Count, label: &str) -> Option<(String, String)> {
        let count = match count {
            Count::Register(reg) => format!("r{}", reg.index),
            Count::Constant(count) => format!("#{count}"),
        };
        Some((format!("loop{level}({label},{count})"), format!(":endloop{level}")))
    }
}
