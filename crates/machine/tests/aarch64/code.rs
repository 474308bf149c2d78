//! Equivalent forms and recipes do what they stand for, and assemble.

use fastrand::Rng;
use fugato_machine::meaning::{mask, sign_extend};
use fugato_machine::{Binding, Instruction, Operand};
use fugato_sim::{Region, State};

use super::{A55, Pick, encodings, parse, register, sample};

const MEMORY_BYTES: usize = 4096;
const TARGET: i64 = 0x400;
const NUMBERS: [i64; 14] = [
    0,
    1,
    -1,
    8,
    255,
    4096,
    4097,
    -70000,
    0x12345678,
    -0x12345678,
    0x7fff_ffff,
    0x1234_5678_9abc,
    0x0123_4567_89ab_cdef,
    i64::MIN,
];

/// Random memory and vectors, with every general register pointing into the memory.
fn random_state(random: &mut Rng) -> State<'static> {
    let mut state = State::new(&A55);
    let bytes = (0..MEMORY_BYTES).map(|_| random.u8(..)).collect();
    state.memory.map(Region { name: "memory".into(), start: 0x1000, bytes, writable: true }).unwrap();
    for unit in A55.registers.units() {
        let is_general = unit.file == register("x0").file;
        state.set(unit, if is_general { random.u128(0x1600..0x1a00) } else { random.u128(..) });
    }
    state
}

fn assert_assembles(code: &[Instruction]) {
    let lines: Vec<String> = code.iter().map(|instruction| A55.print(instruction)).collect();
    assert_eq!(encodings("cortex-a55", &lines).len(), lines.len());
}

#[test]
fn equivalents_have_the_same_effects() {
    let (mut random, mut all) = (Rng::with_seed(0), Vec::new());
    let start = random_state(&mut random);
    for form in A55.form_ids() {
        let instruction = sample(&A55, form, Pick::Any, &mut random);
        for equivalent in A55.equivalents(&instruction) {
            let (mut expected, mut found) = (start.clone(), start.clone());
            expected.execute(std::slice::from_ref(&instruction), 0).unwrap();
            found.execute(&equivalent, 0).unwrap();
            let same_registers = A55.registers.units().all(|unit| expected.get(unit) == found.get(unit));
            assert!(same_registers && expected.memory == found.memory, "{}", A55.print(&instruction));
            all.extend(equivalent);
        }
    }
    assert!(all.len() > 500, "only {} instructions", all.len());
    assert_assembles(&all);
}

#[test]
fn a_pair_that_steps_the_stack_pointer_stays_whole() {
    assert_eq!(A55.equivalents(&parse("stp x29, x30, [x1, #-16]!")).len(), 1);
    assert!(A55.equivalents(&parse("stp x29, x30, [sp, #-16]!")).is_empty());
}

/// Expands recipes and runs them, keeping all their code for the assembler.
#[derive(Default)]
struct Expansions {
    code: Vec<Instruction>,
}

impl Expansions {
    /// Gives whether the code branched to [`TARGET`].
    fn run(&mut self, state: &mut State, name: &str, bindings: &[Binding]) -> bool {
        let bindings = [bindings, &[("target", Operand::Imm(TARGET))]].concat();
        let code = A55.recipe(name, &bindings, &mut |_| register("x9"));
        let code = code.unwrap_or_else(|| panic!("no recipe {name} takes {bindings:?}"));
        let targets: Vec<_> = code.chunks(1).filter_map(|step| state.execute(step, 0).unwrap()).collect();
        self.code.extend(code);
        targets == [TARGET as u64]
    }

    /// Tries the two-operand recipes with `x1` as `a` and a register or an immediate as `b`.
    fn check_pair(&mut self, bits: u32, a: i64, b: i64, second: &Operand) {
        let mut start = State::new(&A55);
        start.set(register("x1"), a as u128);
        start.set(register("x2"), b as u128);
        let (a, b) = (a as u128 & mask(bits), b as u128 & mask(bits));
        let bindings = [
            ("d", named("x0")),
            ("a", named("x1")),
            ("b", second.clone()),
            ("value", Operand::Imm(b as i64)),
        ];
        let results = [
            ("constant", b),
            ("add", a + b),
            ("subtract", a.wrapping_sub(b)),
            ("and", a & b),
            ("multiply", a * b),
        ];
        for (name, expected) in results {
            let mut state = start.clone();
            self.run(&mut state, &format!("{name}{bits}"), &bindings);
            assert_eq!(state.get(register("x0")), expected & mask(bits), "{name}{bits} {a} {second:?}");
        }
        let less = sign_extend(a, bits) < sign_extend(b, bits);
        for (relation, holds) in [("equal", a == b), ("below", a < b), ("less", less)] {
            for (not, expected) in [("", holds), ("not_", !holds)] {
                let name = format!("branch_if_{not}{relation}{bits}");
                assert_eq!(self.run(&mut start.clone(), &name, &bindings), expected, "{name} {a} {second:?}");
            }
        }
        let bindings = [("counter", named("x1")), ("step", second.clone())];
        assert_eq!(self.run(&mut start, &format!("count_down{bits}"), &bindings), a >= b);
        assert_eq!(start.get(register("x1")), a.wrapping_sub(b) & mask(bits));
    }
}

fn named(name: &str) -> Operand {
    Operand::Reg(register(name))
}

#[test]
fn arithmetic_and_branch_recipes_take_any_operands() {
    let mut expansions = Expansions::default();
    for (a, b) in NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| (a, b))) {
        for (bits, second) in
            [32, 64].into_iter().flat_map(|bits| [(bits, named("x2")), (bits, Operand::Imm(b))])
        {
            expansions.check_pair(bits, a, b, &second);
        }
    }
    assert_assembles(&expansions.code);
}

#[test]
fn other_recipes_do_what_their_names_say() {
    let mut expansions = Expansions::default();
    let start = random_state(&mut Rng::with_seed(0));
    let value = |name| start.get(register(name));
    let (three, five) = (Operand::Imm(3), ("shift", Operand::Imm(5)));
    for (name, d, a, b, expected) in [
        ("copy", "x0", "x1", &three, value("x1")),
        ("copy", "x0", "sp", &three, value("sp")),
        ("copy", "v0", "v1", &three, value("v1")),
        ("add64", "sp", "sp", &Operand::Imm(0x123_4560), value("sp") + 0x123_4560),
        ("shift_left32", "x0", "x1", &three, value("x1") << 3),
        ("shift_right64", "x0", "x1", &three, value("x1") >> 3),
        ("add_shifted32", "x0", "x1", &named("x2"), value("x1") + (value("x2") << 5)),
        ("add_shifted64", "x0", "sp", &named("x2"), value("sp") + (value("x2") << 5)),
    ] {
        let mut state = start.clone();
        expansions.run(&mut state, name, &[("d", named(d)), ("a", named(a)), ("b", b.clone()), five.clone()]);
        assert_eq!(state.get(register(d)), expected, "{name} {d}, {a}");
    }
    for (saved, restored, offset) in [("x19", "x20", 16), ("q8", "q9", -16)] {
        let mut state = start.clone();
        let bindings = [
            ("a", named(saved)),
            ("d", named(restored)),
            ("base", named("sp")),
            ("offset", Operand::Imm(offset)),
        ];
        expansions.run(&mut state, "save", &bindings);
        expansions.run(&mut state, "restore", &bindings);
        assert_eq!(state.get(register(restored)), value(saved));
    }
    assert!(expansions.run(&mut start.clone(), "jump", &[]));
    assert_assembles(&expansions.code);
}
