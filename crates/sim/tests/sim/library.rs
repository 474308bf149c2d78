//! The routines of libgcc and the C library, on cores whose descriptions do not list them.

use fugato_machine::Machine;
use fugato_sim::FaultKind;

use crate::{A55, HEXAGON, STEP_LIMIT, call, double, int, long, simulate, single};

#[test]
fn each_routine_takes_and_gives_what_its_name_says() {
    let cases = [
        ("__subsf3", vec![single(1.5), single(0.25)], single(1.25)),
        ("__divdf3", vec![double(1.0), double(3.0)], double(1.0 / 3.0)),
        ("__ltsf2", vec![single(-1.0), single(2.0)], int(-1)),
        ("__ledf2", vec![double(f64::NAN), double(2.0)], int(1)),
        ("__gedf2", vec![double(f64::NAN), double(2.0)], int(-1)),
        ("__eqsf2", vec![single(0.0), single(-0.0)], int(0)),
        ("__unordsf2", vec![single(0.0), single(f32::NAN)], int(1)),
        ("__extendsfdf2", vec![single(0.1)], double(0.1f32.into())),
        ("__truncdfsf2", vec![double(0.1)], single(0.1)),
        ("__fixdfsi", vec![double(-7.9)], int(-7)),
        ("__fixunssfdi", vec![single(1e10)], long(10_000_000_000)),
        ("__floatsidf", vec![int(-3)], double(-3.0)),
        ("__floatunsisf", vec![int(-1)], single(4_294_967_296.0)),
        ("__divsi3", vec![int(-7), int(2)], int(-3)),
        ("__umodsi3", vec![int(-7), int(10)], int(9)),
        ("__moddi3", vec![long(-(1 << 40) - 5), long(1 << 33)], long(-5)),
        ("__ashrdi3", vec![long(-1 << 40), int(39)], long(-2)),
        ("__clzdi2", vec![long(1 << 33)], int(30)),
        ("fma", vec![double(2.0), double(3.0), double(0.5)], double(6.5)),
        ("fminf", vec![single(f32::NAN), single(4.0)], single(4.0)),
        ("copysign", vec![double(2.0), double(-0.0)], double(-2.0)),
        ("powf", vec![single(2.0), single(10.0)], single(1024.0)),
        ("exp", vec![double(0.0)], double(1.0)),
    ];
    let few_registers = "format = 1\nextends = 'hexagon-v67'\nabi = { integer_arguments = 'r0..r2' }";
    let few_registers = Machine::from_description(few_registers).unwrap();
    for (machine, jump) in [(&*A55, "b"), (&*HEXAGON, "jump"), (&few_registers, "jump")] {
        for (name, arguments, expected) in &cases {
            let text = format!("f: {jump} {name}");
            let found = simulate(machine, &text, |simulator| call(simulator, "f", arguments, expected.kind));
            assert_eq!(found, Ok(expected.extended()), "{name} on {}", machine.name);
        }
    }
}

#[test]
fn a_name_that_only_resembles_one_is_undefined() {
    for name in ["__addsi3", "__fixsisf", "__modsf3", "expff"] {
        let fault =
            simulate(&A55, &format!("f: b {name}"), |simulator| call(simulator, "f", &[], int(0).kind));
        assert_eq!(fault.unwrap_err().kind, FaultKind::Undefined(name.to_owned()));
    }
}

#[test]
fn a_description_may_rename_a_routine_and_give_its_cycles() {
    let text = "format = 1\nextends = 'cortex-a55'
        helpers = { __mulsi3 = 'times' }
        routine_cycles = { __mulsi3 = 40 }";
    let machine = Machine::from_description(text).unwrap();
    let run = |name: &str| {
        simulate(&machine, &format!("f: b {name}"), |simulator| {
            simulator.state.pass_arguments(&[int(6), int(7)]).unwrap();
            let profile = simulator.run_timed(simulator.program.entry("f").unwrap(), STEP_LIMIT).unwrap();
            (simulator.state.result(int(0).kind).unwrap().extended(), profile)
        })
    };
    let ((product, timed), (_, untimed)) = (run("times"), run("__divsi3"));
    assert_eq!((product, timed.cycles), (42, untimed.cycles + 40));
    assert_eq!((timed.assumed_calls["times"], timed.outside_calls.len()), (1, 0));
}
