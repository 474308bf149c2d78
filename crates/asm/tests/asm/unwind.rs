//! Following unwind directives, and writing the ones that lead between two states.

use fugato_asm::{Item, UnknownDirective, UnwindState};

use crate::{A55, parse, register, statement};

fn state_after(directives: &str) -> Result<Option<UnwindState>, UnknownDirective> {
    let text = format!(".globl f\nf:\n{directives}\nret");
    let module = parse(&A55, &text);
    UnwindState::before(&module, &module.functions[0], statement(&module, "ret"))
}

fn in_frame(directives: &str) -> UnwindState {
    state_after(&format!(".cfi_startproc\n{directives}")).unwrap().unwrap()
}

fn lines(items: Vec<Item>) -> String {
    fugato_asm::print_items(&A55, &items, "\n")
}

#[test]
fn spellings_of_one_state_agree() {
    let expected = in_frame(".cfi_def_cfa_offset 32\n.cfi_offset w30, -24");
    assert_eq!(in_frame(".cfi_adjust_cfa_offset 32\n.cfi_rel_offset 30, 8"), expected);
    assert_eq!(
        in_frame(
            ".cfi_def_cfa sp, 32\n.cfi_offset lr, -24\n.cfi_remember_state\n.cfi_restore 30\n.cfi_restore_state"
        ),
        expected
    );
    assert_ne!(in_frame(".cfi_def_cfa_offset 32"), expected);
}

#[test]
fn the_written_directives_lead_from_any_state_to_any_other() {
    let frames =
        ["", ".cfi_def_cfa w29, 16\n.cfi_offset b8, -32", ".cfi_offset x19, -8\n.cfi_negate_ra_state"];
    for from in frames {
        for to in frames {
            let between = lines(in_frame(from).directives_to(&in_frame(to)));
            assert_eq!(in_frame(&format!("{from}\n{between}")), in_frame(to));
        }
    }
}

#[test]
fn a_borrowed_register_is_noted_where_it_is_saved() {
    let (entry, x19) = (in_frame(""), register(&A55, "x19"));
    let mut pushed = entry.after_push(&A55, 16);
    pushed.note_saved(&A55, x19, 8);
    assert_eq!(lines(entry.directives_to(&pushed)), "\t.cfi_def_cfa 31, 16\n\t.cfi_offset 19, -8\n");
    assert!(entry.relies_on(&A55, x19) && !pushed.relies_on(&A55, x19));
}

#[test]
fn a_missing_frame_and_an_unknown_directive_are_told() {
    assert_eq!(state_after("nop"), Ok(None));
    assert_eq!(state_after(".cfi_startproc\n.cfi_escape 0x0f"), Err(UnknownDirective(".cfi_escape".into())));
}
