//! Every recipe expands for any operand, assembles, and does what its name says. So do equivalent forms.

use std::collections::BTreeMap;

use fastrand::Rng;
use fugato_machine::meaning::{Access, Environment, NodeId, Port, mask, sign_extend};
use fugato_machine::{Binding, Instruction, Operand, Reg, RegisterClass};

use super::assembler::{LABEL, assemble};
use super::samples::{self, ALL_IMMEDIATES};
use super::{HEXAGON, Packet, parse, parse_packet};

const VALUES: [i64; 16] = [
    0,
    1,
    -1,
    7,
    -255,
    256,
    512,
    -513,
    40_000,
    0x7fff_ffff,
    -0x8000_0000,
    0x8000_0000,
    0xffff_ffff,
    0x1234_5678_9abc_def0,
    i64::MAX,
    i64::MIN,
];

/// A result from two operands and their width.
type Expected = fn(u128, u128, u32) -> u128;

#[derive(Clone, Debug, Default, PartialEq)]
struct State {
    units: BTreeMap<Reg, u128>,
    branched: bool,
}

struct Reader<'a>(&'a State, &'a Instruction);

impl Environment for Reader<'_> {
    fn read(&mut self, port: &Port, _: u32) -> u128 {
        self.0.units[&HEXAGON.unit(self.1, port).unwrap()]
    }

    fn immediate(&mut self, operand: usize) -> i64 {
        self.1.operands[operand].imm().unwrap_or(0)
    }

    fn next_address(&mut self) -> u64 {
        unreachable!("no recipe calls")
    }

    fn load(&mut self, _: &Access, _: u64, _: u32, _: u32) -> u128 {
        unreachable!("no recipe that is run loads")
    }
}

impl State {
    /// With `a` in the pair at r0 and `b` in that at r2.
    fn new(a: i64, b: i64) -> Self {
        let words = [("r0", a), ("r1", a >> 32), ("r2", b), ("r3", b >> 32)];
        Self { units: words.map(|(name, word)| (unit(name), (word as u32).into())).into(), branched: false }
    }

    fn get(&self, name: &str, bits: u32) -> u128 {
        let word = |at| self.units[&HEXAGON.registers.member(unit(name), at)] << (32 * at);
        (0..bits / 32).map(word).sum()
    }

    fn run(&mut self, packet: &[Instruction]) {
        let (before, mut values) = (self.clone(), Vec::new());
        for member in packet {
            let meaning = HEXAGON.meaning(member);
            meaning.evaluate(&mut Reader(&before, member), &mut values);
            let holds = |guard: Option<NodeId>| guard.is_none_or(|node| values[node.0 as usize] != 0);
            for (reg, write) in HEXAGON.writes(member).filter(|(_, write)| holds(write.guard)) {
                self.units.insert(reg, values[write.value.0 as usize]);
            }
            self.branched |= meaning.branches.iter().any(|branch| holds(branch.guard));
        }
    }
}

fn unit(name: &str) -> Reg {
    HEXAGON.registers.find(name).unwrap().0
}

fn register(name: &str) -> Operand {
    Operand::Reg(unit(name))
}

/// Expands recipes, and keeps their code for the assembler.
#[derive(Default)]
struct Expansions(Vec<Packet>);

impl Expansions {
    fn expand(&mut self, name: &str, bindings: &[Binding]) -> Vec<Instruction> {
        let mut temporary = |class: &RegisterClass| unit(if class.name == "p" { "p3" } else { "r8" });
        let code = HEXAGON.recipe(name, bindings, &mut temporary);
        let code = code.unwrap_or_else(|| panic!("no recipe `{name}` takes {bindings:?}"));
        self.0.extend(code.iter().map(|instruction| vec![instruction.clone()]));
        code
    }

    fn run(&mut self, name: &str, bindings: &[Binding], mut state: State) -> State {
        self.expand(name, bindings).chunks(1).for_each(|packet| state.run(packet));
        state
    }

    /// Compares an outcome for all values, with `b` as a register and as an immediate.
    fn check(&mut self, name: &str, bits: u32, outcome: fn(&State, u32) -> u128, expected: Expected) {
        let name = format!("{name}{bits}");
        for (a, b) in VALUES.into_iter().flat_map(|a| VALUES.map(|b| (a, b))) {
            for second in [register("r2"), Operand::Imm(b)] {
                let target = ("target", Operand::label(LABEL));
                let bindings = [("d", register("r0")), ("a", register("r0")), ("b", second), target];
                let after = self.run(&name, &bindings, State::new(a, b));
                let wanted = expected(a as u128 & mask(bits), b as u128 & mask(bits), bits) & mask(bits);
                assert_eq!(outcome(&after, bits), wanted, "{name} of {a} and {bindings:?}");
            }
        }
    }
}

#[test]
fn arithmetic_recipes_compute() {
    let mut all = Expansions::default();
    let operations: [(&str, Expected); 4] = [
        ("add", |a, b, _| a + b),
        ("subtract", |a, b, _| a.wrapping_sub(b)),
        ("and", |a, b, _| a & b),
        ("multiply", |a, b, _| a * b),
    ];
    for bits in [32, 64] {
        for (name, expected) in operations {
            all.check(name, bits, |state, bits| state.get("r0", bits), expected);
        }
        for (value, shift) in VALUES.into_iter().flat_map(|value| [0, 3, 8, bits - 1].map(|by| (value, by))) {
            let mut result = |name: &str, more: &[Binding]| {
                let bindings = [&[("d", register("r0")), ("a", register("r0"))], more].concat();
                all.run(&format!("{name}{bits}"), &bindings, State::new(value, 5)).get("r0", bits)
            };
            let (a, amount) = (value as u128 & mask(bits), Operand::Imm(shift.into()));
            assert_eq!(result("constant", &[("value", Operand::Imm(!value))]), !a & mask(bits));
            assert_eq!(result("shift_left", &[("b", amount.clone())]), (a << shift) & mask(bits));
            assert_eq!(result("shift_right", &[("b", amount.clone())]), a >> shift);
            let sum = result("add_shifted", &[("b", register("r2")), ("shift", amount)]);
            assert_eq!(sum, (a + (5 << shift)) & mask(bits));
        }
    }
    assemble(&all.0);
}

#[test]
fn branch_recipes_branch() {
    let mut all = Expansions::default();
    let conditions: [(&str, Expected); 6] = [
        ("equal", |a, b, _| (a == b).into()),
        ("not_equal", |a, b, _| (a != b).into()),
        ("below", |a, b, _| (a < b).into()),
        ("not_below", |a, b, _| (a >= b).into()),
        ("less", |a, b, bits| (sign_extend(a, bits) < sign_extend(b, bits)).into()),
        ("not_less", |a, b, bits| (sign_extend(a, bits) >= sign_extend(b, bits)).into()),
    ];
    for (name, expected) in conditions {
        for bits in [32, 64] {
            all.check(&format!("branch_if_{name}"), bits, |state, _| state.branched.into(), expected);
        }
    }
    for (count, step) in VALUES.into_iter().flat_map(|count| [1, 7, 40_000].map(|step| (count, step))) {
        for given in [register("r2"), Operand::Imm(step)] {
            let bindings = [("counter", register("r0")), ("step", given), ("target", Operand::label(LABEL))];
            let after = all.run("count_down32", &bindings, State::new(count, step));
            let (rest, borrowed) = (count as u32).overflowing_sub(step as u32);
            assert_eq!((after.get("r0", 32), after.branched), (rest.into(), !borrowed));
        }
    }
    assemble(&all.0);
}

#[test]
fn other_recipes_give_the_usual_code() {
    let mut all = Expansions::default();
    let label = Operand::label(LABEL);
    let copy = |to, from| vec![("d", register(to)), ("a", register(from))];
    let slot = |name| vec![(name, register("r16")), ("base", register("r29")), ("offset", Operand::Imm(8))];
    let count = |count| vec![("start", label.clone()), ("count", count)];
    for (name, bindings, expected) in [
        ("copy", copy("r1", "r2"), "r1 = r2"),
        ("copy", copy("p1", "p2"), "p1 = p2"),
        ("copy", copy("r1", "p2"), "r1 = p2"),
        ("copy", copy("lc0", "r2"), "lc0 = r2"),
        ("copy", copy("r1", "lc1"), "r1 = lc1"),
        ("copy", copy("m0", "m1"), "r8 = m1; m0 = r8"),
        ("copy64", copy("r0", "r2"), "r1:0 = r3:2"),
        ("constant32", vec![("d", register("r0")), ("value", label.clone())], "r0 = #somewhere"),
        ("jump", vec![("target", label.clone())], "jump somewhere"),
        ("save", slot("a"), "memw(r29+#8) = r16"),
        ("save64", slot("a"), "memd(r29+#8) = r17:16"),
        ("restore", slot("d"), "r16 = memw(r29+#8)"),
        ("restore64", slot("d"), "r17:16 = memd(r29+#8)"),
        ("hardware_loop", count(register("r2")), "loop0(somewhere,r2)"),
        ("hardware_loop", count(Operand::Imm(1023)), "loop0(somewhere,#1023)"),
        ("hardware_loop_far", count(Operand::Imm(1024)), "r8 = #1024; loop0(##somewhere,r8)"),
    ] {
        assert_eq!(all.expand(name, &bindings), parse_packet(expected), "{name}");
    }
    assemble(&all.0);
    assert_eq!(all.expand("hardware_loop_end", &[]), [parse(":endloop0")]);
}

#[test]
fn equivalents_have_the_same_effect() {
    let mut random = Rng::with_seed(4);
    let mut compared = 0;
    for (form, immediates) in HEXAGON.form_ids().flat_map(|form| ALL_IMMEDIATES.map(|kind| (form, kind))) {
        let original = samples::instruction(form, immediates, &mut random);
        for other in HEXAGON.equivalents(&original) {
            let value = |reg: Reg| (reg, random.u128(..) & mask(HEXAGON.registers.file(reg.file).bits));
            let mut ours = State { units: HEXAGON.registers.units().map(value).collect(), branched: false };
            let mut theirs = ours.clone();
            ours.run(std::slice::from_ref(&original));
            theirs.run(&other);
            assert_eq!(ours, theirs, "{}", HEXAGON.print(&original));
            compared += 1;
        }
    }
    assert!(compared > 30);
}
