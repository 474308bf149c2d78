//! Code that goes wrong stops at the line that is to blame.

use fugato_asm::Module;
use fugato_machine::Machine;
use fugato_sim::{Program, Simulator};

use crate::{A55, HEXAGON, call_on};

/// The pointer argument is to 20 bytes.
#[track_caller]
fn assert_fault(machine: &Machine, text: &str, line: usize, words: &str) {
    let fault = call_on(machine, text, &[0; 20]).unwrap_err();
    assert!(fault.line == line && fault.to_string().contains(words), "{fault}");
}

#[test]
fn a_store_must_be_in_bounds_to_the_byte() {
    assert!(call_on(&A55, "f: strb w1, [x0, #19]\nret", &[0; 20]).is_ok());
    assert_fault(
        &A55,
        "f: nop\nstur w1, [x0, #17]\nret",
        2,
        "at offset 17 of the buffer, which has 20 bytes",
    );
    assert_fault(&A55, "f: sturb w1, [x0, #-1]\nret", 1, "the 1-byte store at");
    assert_fault(&A55, "f: mov x0, #-4\nstr x0, [x0]\nret", 2, "nothing lies near it");
}

#[test]
fn a_load_may_reach_to_the_end_of_its_granule() {
    assert!(call_on(&A55, "f: ldr q0, [x0, #16]\nret", &[0; 20]).is_ok());
    assert_fault(&A55, "f: ldur q0, [x0, #17]\nret", 1, "the 16-byte load at");
    assert_fault(&HEXAGON, "f: r0 = memw(r0+#24)\njumpr r31", 1, "offset 24");
    assert_fault(&A55, "f: mov x0, #-4\nldr x0, [x0]\nret", 2, "out of bounds");
}

#[test]
fn a_misaligned_access_names_its_own_line_in_the_bundle() {
    assert_fault(
        &HEXAGON,
        "f: r0 = add(r0,#2)\n{\nr1 = memh(r0+#0)\nr2 = memw(r0+#0)\n}\njumpr r31",
        4,
        "misaligned",
    );
}

#[test]
fn an_access_whose_guard_is_false_never_faults() {
    assert_eq!(
        call_on(&HEXAGON, "f: r0 = #1\nif (p0) r0 = memw(r0+#0)\nif (p0) memw(r0+#0) = r0\njumpr r31", &[]),
        Ok(1)
    );
}

#[test]
fn constants_are_read_only() {
    assert_fault(&A55, "f: adr x0, one\nstr w0, [x0]\nret\n.section .rodata\none: .word 1", 2, "read-only");
}

#[test]
fn lost_control_is_caught() {
    assert_fault(&A55, "f: nop\n1: b 1b", 2, "has not returned after 100000 steps");
    assert_fault(&A55, "f: nop\nnop", 2, "no instruction");
    assert_fault(&A55, "f: br x0", 1, "no instruction");
    assert_fault(&A55, "f: str x30, [sp, #-16]!\nbl f", 1, "of the stack");
    assert_fault(&A55, "f: nop\n.word 0\nret", 2, "cannot be run");
}

#[test]
fn what_is_unknown_matters_only_when_it_is_reached() {
    assert_eq!(
        call_on(&A55, "f: cbz x0, abort\nmov w0, #3\nret\nfrobnicate x0\nadrp x0, table", &[0]),
        Ok(3)
    );
    assert_fault(&A55, "f: nop\nfrobnicate x0", 2, "description lacks");
    assert_fault(&A55, "f: nop\nbl printf\nret", 2, "`printf` is not defined");
    assert_fault(&HEXAGON, "f: r0 = ##LIMIT\njumpr r31", 1, "`LIMIT` is not defined");
    assert_fault(&A55, "f: ldr x0, p\nldr x0, [x0]\nret\n.data\np: .quad table", 2, "`table` is not defined");
    assert_fault(&A55, "f: ldr w0, p\nret\n.data\n.incbin \"x\"\np: .word 1", 4, "cannot be evaluated");
}

#[test]
fn a_library_function_checks_its_bounds() {
    assert_fault(&A55, "f: mov x2, #21\nb memset", 2, "the 21-byte store");
    assert_fault(&A55, "f: mov x1, x0\nmov x2, #-1\nb memcpy", 3, "out of bounds");
}

#[test]
fn too_much_data_is_refused_before_it_is_allocated() {
    for data in [".zero 0x7fffffffffffffff", ".fill -1, 8, 0", ".p2align 40", ".comm big, -1"] {
        let text = format!(".data\n.byte 1\n{data}");
        let refusal = Program::link(&Module::parse(&text, &A55).unwrap()).unwrap_err();
        assert_eq!(refusal.span.unwrap().line_in(&text), 3, "{data}");
    }
}

/// Lines are drawn at random, so most programs are nonsense.
#[test]
fn any_program_ends_in_a_return_or_a_located_fault() {
    let lines: Vec<&str> = "1:|2:|.data|.text|.p2align 5|.balign 3|.align -1|.byte 1f - 2b, .|.quad memcpy|.set a, a + 1|a = 2f|\
        .zero a|.fill 3, 0|.ascii \"\\x\", \"\\é\"|.comm ,|.word|.rept 2;.endr|ret|b 1b|bl 2f|b .+2|b memcmp|bl fmaxf|br x1|\
        ldr x1, 1f|adr x1, a|mvn x2, x2|stp q0, q1, [x1, #-32]!|ldp q0, q1, [x2]|mov sp, x2|adrp x0, :got:a|.section .debug_x,\"ax\""
        .split('|')
        .collect();
    let (mut random, mut returns) = (fastrand::Rng::with_seed(0), 0);
    for _ in 0..5000 {
        let text = (0..8).fold("f: nop".to_owned(), |text, _| text + "\n" + random.choice(&lines).unwrap());
        let Ok(module) = Module::parse(&text, &A55) else { continue };
        let Ok(program) = Program::link(&module) else { continue };
        match Simulator::new(&program).run_timed(program.entry("f").unwrap(), 100) {
            Ok(_) => returns += 1,
            Err(fault) => assert!(!module.code(fault.span).is_empty(), "{text}"),
        }
    }
    assert!(returns > 100);
}
