//! From text to statements.

use fugato_asm::{FlowGraph, Liveness, Module, StatementKind, UnwindState, innermost_loops};
use fugato_machine::Machine;

use crate::{A55, HEXAGON, parse, statement};

/// Each statement in a word or two. What is undescribed follows a `?`.
fn outline(machine: &Machine, text: &str) -> String {
    let module = parse(machine, text);
    let summaries = module.statements.iter().map(|statement| match &statement.kind {
        StatementKind::Label(name) => format!("{name}:"),
        StatementKind::Directive(directive) => directive.name.clone(),
        StatementKind::Bundle(bundle) => {
            let unknown = bundle
                .undescribed
                .iter()
                .map(|&span| format!("?{}", module.code(span).lines().next().unwrap()));
            Vec::from_iter(bundle.instructions.iter().map(|member| machine.print(member)).chain(unknown))
                .join(" & ")
        }
    });
    Vec::from_iter(summaries).join(" | ")
}

#[track_caller]
fn assert_refused(machine: &Machine, text: &str, marked: &str, words: &str) {
    let error = Module::parse(text, machine).unwrap_err();
    assert!(&text[error.span.unwrap().range()] == marked && error.message.contains(words), "{error:?}");
}

#[test]
fn layout_and_comments_change_nothing() {
    let expected = outline(&A55, "f:\nadd x0, x0, #1\nret\n");
    assert_eq!(expected, "f: | add x0, x0, #1 | ret");
    for text in [
        "\u{feff}f:\r\n\tadd x0, x0, #1\r\n\tret",
        "f: ADD X0,X0,1 ; Ret // done; nop",
        "# 1 \"f.S\"\nf:/* a\n b */add x0, /* c */ x0, #(3 - 2)\n\n  ret",
        "f:add x0, x0, #1\rret // it's \"open",
        "f : add x0, x0, #1\n\x0c\nret",
    ] {
        assert_eq!(outline(&A55, text), expected, "{text:?}");
    }
}

#[test]
fn strings_hide_comments_and_separators() {
    assert_eq!(
        outline(&A55, ".data\n.ascii \"a;b // \\\" /*\"; .byte ';', '\\'', '\\\"'\nx:"),
        ".data | .ascii | .byte | x:"
    );
}

#[test]
fn a_bundle_holds_its_members_and_suffixes() {
    let expected = "r1:0 = combine(r2,r3) & r4 = #1 & :endloop0";
    assert_eq!(outline(&HEXAGON, "{ r1:0 = combine(r2,r3); r4 = #1 }:endloop0"), expected);
    assert_eq!(outline(&HEXAGON, "{\n r1:0=combine(r2, r3) // pair\n r4 = #1\n}  :endloop0"), expected);
    assert_eq!(outline(&HEXAGON, "top:jump top"), "top: | jump top");
    assert_eq!(outline(&HEXAGON, "top: r1:0 = #0\n.L1:{ nop }"), "top: | r1:0 = #0 | .L1: | nop");
}

#[test]
fn what_is_well_formed_but_unknown_is_no_error() {
    assert_eq!(outline(&A55, "ld1w {z0.s}, p0/z, [x0]\nnop"), "?ld1w {z0.s}, p0/z, [x0] | nop");
    assert_eq!(
        outline(&A55, "ldr x0, =table\n.inst 0xd503201f"),
        "?ldr x0, =table | .inst | ?.inst 0xd503201f"
    );
    assert_eq!(outline(&HEXAGON, "{ v0 = vmem(r0+#0); r1 = #0 }"), "r1 = #0 & ?v0 = vmem(r0+#0)");
}

#[test]
fn macros_and_conditionals_are_opaque_until_they_are_expanded() {
    let text = ".macro add a\n.if \\a\nnop\n.endif\n.endm\nadd x0, x0, #1\n.rept 2\nret\n.endr\nret";
    assert_eq!(outline(&A55, text), ".macro | ?add x0, x0, #1 | ?.rept 2 | ret");
}

#[test]
fn a_malformed_line_is_marked() {
    assert_refused(&A55, "add x0, x1, x99", "x99", "no register");
    assert_refused(&A55, "ldr x0, [x1", "[", "has no `]`");
    assert_refused(&A55, "add x0, x1,", ",", "missing");
    assert_refused(&A55, "add x0 x1, x2", "x1", "expected a `,`");
    assert_refused(&A55, "add x0, x1", "1", "too few");
    assert_refused(&A55, "a: nop\na: nop", "a:", "already defined on line 1");
    assert_refused(&A55, "nop /* open", "/", "never closed");
    assert_refused(&A55, ".rept 2\nnop", ".rept 2", "never ended");
    assert_refused(&HEXAGON, "{ r0 = #1\n{ nop }", "{", "has no `}`");
    assert_refused(&HEXAGON, "r0 = add(r1,r32)", "r32", "no register");
}

#[test]
fn a_numeric_label_is_the_nearest_in_its_direction() {
    let module = parse(&A55, "1: nop\n1: ret\n1: nop\n1:");
    let from = statement(&module, "ret");
    assert_eq!(
        ["1b", "1f", "2f", "1"].map(|name| module.resolve(name, from)),
        [Some(2), Some(4), None, None]
    );
}

#[test]
fn sections_are_followed() {
    let text = "a:\n.pushsection .hot,\"ax\"\nb:\n.popsection\nc:\n.data\nd:\n.previous\ne:\n.section \".rodata\"\nf:";
    let module = parse(&A55, text);
    let labels = module.statements.iter().filter(|statement| statement.label().is_some());
    let sections = labels
        .map(|label| &module.sections[label.section])
        .map(|section| (&*section.name, section.executable));
    let text = (".text", true);
    assert_eq!(
        Vec::from_iter(sections),
        [text, (".hot", true), text, (".data", false), text, (".rodata", false)]
    );
}

#[test]
fn damaged_text_is_read_or_refused_without_a_panic() {
    let aarch64 = ".globl f\nf: .cfi_startproc\n1: ldr q0, [x0], #16 // é\n.cfi_offset w30, -8\nsubs w1, w1, #1\nb.ne 1b\n\
        .ascii \"a\\\"\"\n.macro m\n.endm\nbl f\nret\n.size f, .-f";
    let hexagon =
        "f: loop0(.L1,r1)\n.L1: { r1:0 = memd(r2++#8); if (p0.new) jump:nt f }:endloop0\n/* é */ jumpr r31";
    let noise: Vec<char> = "{}[]():;,.\"'\\#/*\n\r\t é\u{feff}\u{a0}1=@".chars().collect();
    let (mut random, mut read) = (fastrand::Rng::with_seed(0), 0);
    for (machine, original) in [(&*A55, aarch64), (&*HEXAGON, hexagon)].repeat(3000) {
        let mut characters: Vec<char> = original.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..characters.len() - 2);
            characters.splice(at..at + random.usize(..3), random.choice(noise.clone()));
        }
        let text = String::from_iter(characters);
        match Module::parse(&text, machine) {
            Err(error) => assert!(text.get(error.span.unwrap().range()).is_some(), "{text:?}"),
            Ok(module) => {
                read += 1;
                for function in &module.functions {
                    let graph = FlowGraph::new(&module, function);
                    assert_eq!(Liveness::new(&module, function, &graph).live_in.len(), graph.blocks.len());
                    assert!(innermost_loops(&graph).iter().all(|found| found.blocks.contains(&found.header)));
                    drop(UnwindState::before(&module, function, module.statements.len()));
                }
            }
        }
    }
    assert!(read > 1000);
}
