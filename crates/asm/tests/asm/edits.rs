//! Edits change their statement and keep every other byte.

use fugato_asm::{Item, apply_edits};
use fugato_machine::Machine;

use crate::{A55, HEXAGON, parse, statement};

/// Puts a label before and after the statement that starts so, and replaces it by two `nop`.
fn edited(machine: &Machine, text: &str, start: &str) -> String {
    let module = parse(machine, text);
    let (at, nop) = (statement(&module, start), vec![machine.parse("nop").unwrap()]);
    let edits = [
        module.insert_after(at, &[Item::Label("after".into())]),
        module.replace(at, &[nop.clone(), nop]),
        module.insert_before(at, &[Item::Label("before".into())]),
    ];
    apply_edits(text, &edits)
}

#[test]
fn a_statement_on_its_own_line_is_replaced_with_its_comment() {
    assert_eq!(
        edited(&A55, "f: // one\n  ret // two\n// three", "ret"),
        "f: // one\nbefore:\n\tnop\n\tnop\nafter:\n// three"
    );
}

#[test]
fn new_lines_end_as_the_file_does() {
    assert_eq!(
        edited(&A55, "\u{feff}f:\r\n\tret\r\n", "ret"),
        "\u{feff}f:\r\nbefore:\r\n\tnop\r\n\tnop\r\nafter:\r\n"
    );
}

#[test]
fn a_bundle_is_replaced_with_its_suffix() {
    let nop = "\t{\n\t\tnop\n\t}\n";
    assert_eq!(
        edited(&HEXAGON, "\t{\n\t\tr0 = #1\n\t} :endloop0\nx:", "{"),
        format!("before:\n{nop}{nop}after:\nx:")
    );
}

#[test]
fn neighbours_on_the_same_line_survive() {
    for text in [
        "f: ret; g: brk #1",
        "f: ret /* a\nb */ ; g: brk #1",
        "f: /* a\n*/ ret\ng: brk #1",
        "f:\nret;g:brk #1",
    ] {
        let result = edited(&A55, text, "ret");
        let module = parse(&A55, &result);
        let statements =
            Vec::from_iter(module.statements.iter().map(|statement| module.code(statement.span)));
        assert_eq!(statements, ["f:", "before:", "nop", "nop", "after:", "g:", "brk #1"], "{result}");
    }
}
