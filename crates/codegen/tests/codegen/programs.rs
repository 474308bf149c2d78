//! Calls, frames, loops and branches. In a program, `WORD` is the integer that is as wide as a pointer.

use fugato_codegen::Generator;
use fugato_ir::Module;
use fugato_sim::Program;

use crate::{interpret, machine, simulate};

const CORES: [&str; 3] = ["cortex-a55", "hexagon-v67", "plain"];

fn parse(source: &str, bits: u32) -> Module {
    let text = format!("pointer_bits {bits}\n{}", source.replace("WORD", &format!("i{bits}")));
    fugato_ir::parse(&text).unwrap_or_else(|mistake| {
        panic!("{mistake} in line {:?}", mistake.span.map(|span| span.line_in(&text)))
    })
}

/// Runs `main` on one buffer, and gives the assembly.
fn check(core: &str, source: &str) -> String {
    let machine = machine(core);
    let module = parse(source, machine.memory.address_bits);
    let text = Generator::for_module(&machine, &module).generate(&module).unwrap().text;
    let assembly = fugato_asm::Module::parse(&text, &machine).unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let buffers = [Vec::from_iter((0..2048).map(|_| rng.u8(..)))];
    let expected = interpret(&module, "main", &buffers).unwrap();
    let actual = simulate(&Program::link(&assembly).unwrap(), &machine, "main", &buffers);
    assert!(actual.as_ref() == Ok(&expected), "{core}: {:?}\n{text}", actual.err());
    assert_ne!(expected, buffers);
    text
}

const COUNTS: &str = "
function @main(%0: ptr) {
  %1: ptr = address offset 1024 %0
  for least 1 3:i32 (%2: i32) {
    %3: ptr = for least 1 50:i32, %0 (%4: i32, %5: ptr) {
      %6: i8 = load align 1 %5
      %7: WORD = zext %6
      %8: ptr = address offset 0 %1, %7, 4:WORD
      %9: i32 = load align 4 %8
      %10: i32 = add %9, 1:i32
      store align 4 %8, %10
      %11: i1 = slt %6, 0:i8
      if %11 {
        store align 1 %5, 7:i8
        yield
      } else {
        yield
      }
      %12: ptr = address offset 1 %5
      yield %12
    }
    yield
  }
  return
}";

#[test]
fn nested_loops_use_what_the_core_has() {
    let [aarch64, hexagon, _] = CORES.map(|core| check(core, COUNTS));
    for wanted in ["loop0(", "loop1(", ":endloop0", ":endloop1", ") += #1", ") memb("] {
        assert!(hexagon.contains(wanted), "{wanted}\n{hexagon}");
    }
    assert!(
        !hexagon.contains("jump:") && !hexagon.contains("r29") && !aarch64.contains("sp"),
        "{hexagon}\n{aarch64}"
    );
}

#[test]
fn arguments_and_results_go_through_registers_and_memory() {
    let source = "
function @many(%0: i8 sext, %1: i64, %2: i32, %3: i64, %4: i128, %5: i32x8, %6: i16 zext, %7: i64, %8: i32, %9: i64) -> (i128, i32x8, i64) {
  %10: i64 = sext %0
  %11: i64 = zext %6
  %12: i64 = zext %8
  %13: i64 = sext %2
  %14: i64x8 = vector %10, %1, %13, %3, %11, %7, %12, %9
  %15: i64 = reduce add %14
  return %4, %5, %15
}
function @records(%0: ptr result size 6 align 2 [0: i16, 2: i16, 4: i16], %1: ptr aggregate size 3 align 1 [], %2: ptr aggregate size 40 align 8 []) {
  memcpy align 1 %0, %1, 3:WORD
  %3: ptr = address offset 3 %0
  %4: ptr = address offset 37 %2
  memcpy align 1 %3, %4, 3:WORD
  store align 8 %2, 0:i64
  return
}
function @main(%0: ptr) {
  %1: i128 = load align 8 %0
  %2: i32x8 = load align 8 %0
  %3: i64 = trunc %1
  %4: i128, %5: i32x8, %6: i64 = call @many -3:i8, %3, -5:i32, 7:i64, %1, %2, -2:i16, 11:i64, 13:i32, %3
  %7: ptr = address offset 64 %0
  store align 8 %7, %4
  %8: ptr = address offset 96 %0
  store align 8 %8, %5
  %9: ptr = address offset 128 %0
  store align 8 %9, %6
  %10: ptr = address offset 200 %0
  call @records %10, %7, %8
  return
}";
    CORES.iter().for_each(|core| drop(check(core, source)));
}

#[test]
fn a_frame_may_be_large_aligned_and_of_varying_size() {
    let source = "
global @table internal constant size 8 align 4 = \"abcdefgh\"
function @main(%0: ptr) {
  slot $0 size 70000 align 64
  %1: ptr = slot_address $0
  %2: ptr = address offset 69000 %1
  %3: i8 = load align 1 %0
  %4: WORD = zext %3
  %5: WORD = add %4, 16:WORD
  %6: ptr = allocate align 32 %5
  memcpy align 1 %6, %0, %5
  %7: ptr = symbol @table
  memcpy align 4 %2, %7, 8:WORD
  %8: ptr = address offset 512 %0
  memcpy align 1 %8, %6, %5
  memcpy align 4 %0, %2, 8:WORD
  %9: WORD = bitcast %1
  %10: WORD = and %9, 63:WORD
  store align 8 %8, %10
  return
}";
    CORES.iter().for_each(|core| drop(check(core, source)));
}

#[test]
fn spills_and_branches_reach_far() {
    let values = 1..=300;
    let load = |at: u32| {
        format!(
            "%{}: ptr = address offset {} %0\n%{at}: i32 = load align 4 volatile %{}\n",
            1000 + at,
            4 * at,
            1000 + at
        )
    };
    let store = |at: u32| format!("store align 4 volatile %{}, %{}\n", 1000 + at, 301 - at);
    let body: String = values.clone().map(load).chain(values.map(store)).collect();
    let source =
        format!("function @main(%0: ptr) {{\nfor least 1 3:i32 (%2000: i32) {{\n{body}yield\n}}\nreturn\n}}");
    let [_, _, plain] = CORES.map(|core| check(core, &source));
    assert!(plain.contains("_far"), "{plain}");
}

#[test]
fn asm_is_parsed_if_it_can_be_and_else_kept() {
    let machine = machine("cortex-a55");
    let generate = |mnemonic: &str, constraint: &str| {
        let source = format!(
            "function @f(%0: i32, %1: i32) -> (i32) {{
               %2: i32 = asm [\"{mnemonic} \", 0: \"w\", \", \", 1: \"w\", \", \", 2: \"w\"] [\"r\"] [\"r\", \"{constraint}\"] [] %1, %0
               return %2
             }}"
        );
        let module = parse(&source, 64);
        Generator::for_module(&machine, &module).generate(&module)
    };
    assert!(generate("sub", "r").unwrap().text.contains("sub\tw0, w1, w0"));
    assert!(generate("undescribed", "r").unwrap().text.contains("undescribed w"));
    assert_eq!(generate("sub", "m").unwrap_err().message, "the `asm` constraint `m` is not supported here");
}
