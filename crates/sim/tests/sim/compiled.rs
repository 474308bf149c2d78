//! Whole programs, as compilers emit them: data, calls, arguments on the stack and run-time routines.

use std::process::Command;

use fugato_machine::Machine;
use fugato_sim::{Simulator, Value};

use crate::{A55, HEXAGON, call, double, int, long, simulate, single};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sim/compiled.c");
const STYLES: [&str; 5] =
    ["-O0", "-O2 -fno-pic", "-O3 -fPIC -g", "-Os -ffunction-sections -fdata-sections", "-Oz -fcommon"];

#[test]
fn clang_for_aarch64() {
    check(&A55, "clang-22 --target=aarch64-linux-gnu -mcpu=cortex-a55");
}

#[test]
fn gcc_for_aarch64() {
    check(&A55, "aarch64-linux-gnu-gcc -mcpu=cortex-a55");
}

#[test]
fn clang_for_hexagon() {
    check(&HEXAGON, "clang-22 --target=hexagon-unknown-linux-musl -mcpu=hexagonv67 -G0");
}

fn check(machine: &Machine, compiler: &str) {
    for style in STYLES {
        let mut words = compiler.split(' ').chain(style.split(' ')).chain([SOURCE, "-S", "-o", "-"]);
        let compiled = Command::new(words.next().unwrap()).args(words).output().unwrap();
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
        let text = String::from_utf8(compiled.stdout).unwrap();
        simulate(machine, &text, |simulator| check_calls(simulator, style));
    }
}

fn check_calls(simulator: &mut Simulator, style: &str) {
    let mut expect = |name: &str, arguments: &[Value], expected: Value| {
        let (module, abi) = (simulator.program.module, &simulator.state.machine.abi);
        let saved = abi.callee_saved.iter().map(|&(reg, _)| reg).zip(1000..);
        saved.clone().for_each(|(reg, mark)| simulator.state.set(reg, mark));
        let result = call(simulator, name, arguments, expected.kind);
        let result = result.map_err(|fault| format!("{fault}: {}", module.code(fault.span)));
        assert_eq!(result, Ok(expected.extended()), "{name} with {style}");
        assert!(saved.clone().all(|(reg, mark)| simulator.state.get(reg) == mark), "{name} with {style}");
    };
    expect("prime", &[int(5)], int(13));
    expect("letter", &[int(2), int(2)], int(b'v'.into()));
    expect("remember", &[int(3)], int(101));
    expect("remember", &[int(67)], int(203));
    for (case, expected) in (0..).zip([11, 100, 56, 160, 15, -3, 3, 74, 5, 110, 2, -11, -1]) {
        expect("choose", &[int(case), int(10)], int(expected));
    }
    expect("indirect", &[int(1), int(7)], int(14));
    expect("keep", &[1, 2, 3, 4, 5, 6].map(int), int(2 + 3 + 8 + 15 + 30 + 1));
    expect("keep_then_jump", &[1, 2, 3, 4, 5, 6].map(int), int(3));
    expect("shuffle", &[int(200)], int(951));

    let big = 1 << 40;
    let arguments =
        [int(1), long(big), int(3), long(-4), int(-5), long(6), int(7), int(8), int(9), long(big), int(-11)];
    expect("many", &arguments, long(12 * big + 1 + 9 - 16 - 25 + 36 + 49 + 64 + 81 - 121));
    let [c, e, f, g, h, i, k] = [0.5, 8.0, 1.0, 9.0, 4.0, 3.0, 16.0].map(double);
    let arguments = [single(3.0), int(6), c, single(2.0), e, f, g, h, i, single(0.25), k];
    expect("mixed", &arguments, double(1.5 + 3.0 + 7.0 + 2.25 + 0.75 + 4.0));
    let unsigned_parts = i64::from(-47i32 as u32 / 5 + -47i32 as u32 % 6 + 41) + (-big as u64 % 1000) as i64;
    expect(
        "divide",
        &[int(-47), int(5), long(-big), long(1000)],
        long(unsigned_parts - big / 1000 + 1000 % -47),
    );
}
