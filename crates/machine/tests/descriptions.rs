//! The built-in descriptions load, and the queries on them give what their text says.

mod aarch64;
mod hexagon;
mod kv3;
mod st200;

use fugato_machine::{Instruction, Machine, Operand, builtin_names};

fn machine(name: &str) -> Machine {
    Machine::builtin(name).unwrap()
}

fn bundle(machine: &Machine, text: &str) -> Vec<Instruction> {
    text.split(';').map(|line| machine.parse(line.trim()).unwrap_or_else(|_| panic!("{line}"))).collect()
}

fn assert_none(failures: &[String]) {
    let shown = &failures[..failures.len().min(60)];
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), shown.join("\n"));
}

#[test]
fn every_built_in_form_compiles() {
    for name in builtin_names() {
        assert_none(&Vec::from_iter(
            machine(name).mistakes().iter().map(|mistake| format!("{name}: {mistake}")),
        ));
    }
}

#[test]
fn other_spellings_print_as_the_first() {
    for (target, written, printed) in [
        ("cortex-a55", "LDR\tQ1,[X2, 0x20]", "ldr q1, [x2, #32]"),
        ("cortex-a55", "ldr q1, [x2, #0]", "ldr q1, [x2]"),
        ("cortex-a55", "ldr q0, [x8, #:lo12:.LC0+16]", "ldr q0, [x8, :lo12:.LC0+16]"),
        ("cortex-a55", "bne .L3", "b.ne .L3"),
        ("cortex-a55", "ld2 {v31.4s - v0.4s}, [x1], 32", "ld2 { v31.4s, v0.4s }, [x1], #32"),
        ("hexagon-v67", "r0=add(sp,#100000)", "r0 = add(r29,##100000)"),
    ] {
        let machine = machine(target);
        assert_eq!(machine.print(&machine.parse(written).unwrap()), printed);
    }
}

#[test]
fn equivalent_forms_follow_from_the_description() {
    let arm = machine("cortex-a55");
    let pair = arm.parse("ldp q0, q1, [x2, #32]").unwrap();
    let halves: Vec<String> = arm.equivalents(&pair)[0].iter().map(|half| arm.print(half)).collect();
    assert_eq!(halves, ["ldr q0, [x2, #32]", "ldr q1, [x2, #48]"]);

    let load = arm.parse("ldr q0, [x2, #32]").unwrap();
    let base = arm.registers.find("x5").unwrap().0;
    let stepped = arm.readdress(&load, base, 0, Some(&Operand::Imm(64))).unwrap();
    assert_eq!(arm.print(&stepped), "ldr q0, [x5], #64");

    let hexagon = machine("hexagon-v67");
    let store = hexagon.parse("memw(r0+#4) = r1.new").unwrap();
    assert_eq!(hexagon.print(&hexagon.with_forwarding(&store, |_| false).unwrap()), "memw(r0+#4) = r1");
}

#[test]
fn the_examples_in_the_manual_load() {
    let manual = include_str!("../../../docs/descriptions.md");
    let examples = manual.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let machines: Vec<Machine> = examples.map(|text| Machine::from_description(text).unwrap()).collect();
    let [slow_loads, tiny, _with_rules] = machines.as_slice() else {
        panic!("the manual has three examples")
    };

    let indexed = slow_loads.parse("ldr x0, [x1, x2]").unwrap();
    assert_eq!(slow_loads.timing(&indexed).completion_stage(), 5);
    assert_eq!(tiny.print(&tiny.parse("LDW r1, [sp, 0]").unwrap()), "ldw r1, [r15]");
    assert_eq!(tiny.print(&tiny.parse("sub r1, r2, -7").unwrap()), "sub r1, r2, -7");
}

#[test]
fn buffers_and_fusions_must_name_what_exists() {
    let mistake = |issue: &str| {
        let text = format!("format = 1\nextends = \"hexagon-v67\"\n[issue]\n{issue}");
        Machine::from_description(&text).unwrap_err().message
    };
    assert!(mistake("buffered = [\"queue\"]").contains("`queue`, which is no resource"));
    assert!(mistake("fusions = [{ first = [\"cmp\"], second = [\"leap\"] }]").contains("`leap`"));
}
