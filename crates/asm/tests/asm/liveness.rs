//! Which registers are live on entry to a function.

use fugato_asm::{FlowGraph, Liveness};
use fugato_machine::Machine;

use crate::{A55, HEXAGON, parse, register};

/// Those of the registers that are live before the body.
fn live(machine: &Machine, body: &str, registers: &str) -> String {
    let text = format!(".globl f\nf: {body}");
    let module = parse(machine, &text);
    let function = &module.functions[0];
    let liveness = Liveness::new(&module, function, &FlowGraph::new(&module, function));
    let is_live =
        |name: &&str| liveness.live_in[0].contains(machine.registers.unit_number(register(machine, name)));
    Vec::from_iter(registers.split(' ').filter(is_live)).join(" ")
}

#[test]
fn exits_read_what_the_convention_says() {
    let registers = "x0 x5 x9 x19 x30 sp v8 v20 nzcv";
    assert_eq!(live(&A55, "ret", registers), "x0 x19 x30 sp v8");
    assert_eq!(live(&A55, "b puts", registers), "x0 x5 x19 x30 sp v8");
    assert_eq!(live(&A55, "br x1", registers), registers);
}

#[test]
fn a_write_kills_only_if_it_is_whole_and_certain() {
    assert_eq!(live(&A55, "mov w0, w9\nmov v0.s[1], w9\nfmov s1, w9\nret", "x0 x9 v0 v1"), "x9 v0");
    assert_eq!(live(&HEXAGON, "if (p0) r0 = #1\nr1 = #1\njumpr r31", "r0 r1 p0"), "r0 p0");
}

#[test]
fn a_value_stays_live_round_a_loop() {
    assert_eq!(
        live(&A55, "nop\n1: cbz x1, 2f\nmov x1, x9\nmov x9, x10\nb 1b\n2: ret", "x9 x10 x11"),
        "x9 x10"
    );
}

#[test]
fn a_bundle_reads_old_values_unless_they_are_forwarded() {
    assert_eq!(live(&HEXAGON, "{ r7 = #1; memw(r0+#0) = r7 }; jumpr r31", "r7"), "r7");
    assert_eq!(live(&HEXAGON, "{ r7 = #1; memw(r0+#0) = r7.new }; jumpr r31", "r7"), "");
}

#[test]
fn a_call_through_a_register_or_an_alias_may_reach_a_local_callee() {
    assert_eq!(live(&A55, "cbz x0, 1f\nblr x1\n1: ret", "x5 x9"), "x5");
    assert_eq!(live(&A55, "adr x1, g\nblr x1\nret\ng: ret", "x5 x9"), "x5 x9");
    assert_eq!(live(&A55, "blr x1\nret\ng: ret\n.data\n.quad g", "x5 x9"), "x5 x9");
    assert_eq!(live(&A55, "bl h\nret\ng: ret\n.set h, g", "x5 x9"), "x5 x9");
    assert_eq!(live(&A55, "b h\ng: ret\nh = g", "x5 x9"), "x5 x9");
    assert_eq!(live(&HEXAGON, "loop0(1f,r0)\n1: { nop }:endloop0\ncallr r1\njumpr r31", "r5 r9"), "r5");
    assert_eq!(live(&HEXAGON, "r1 = add(pc,##g@PCREL)\ncallr r1\njumpr r31\ng: jumpr r31", "r9"), "r9");
}

#[test]
fn unknown_code_and_local_callees_may_read_anything() {
    assert_eq!(live(&A55, "bl puts\nret", "x5 x9"), "x5");
    assert_eq!(live(&A55, "bl g\nret\ng: ret", "x5 x9"), "x5 x9");
    assert_eq!(live(&A55, "frobnicate\nret", "x5 x9"), "x5 x9");
}
