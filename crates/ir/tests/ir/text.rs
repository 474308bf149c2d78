//! The text form and the verifier.

use fugato_ir::{MAX_NESTING, STACK_BYTES, parse};

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn every_construct_round_trips() {
    assert_eq!(format!("{:#}", parse(EVERYTHING).unwrap()), EVERYTHING);
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let saved = format!("\u{feff}; A comment.\r\n{}", EVERYTHING.replace('\n', "\r\n"));
    assert_eq!(format!("{:#}", parse(&saved).unwrap()), EVERYTHING);
}

#[test]
fn a_damaged_text_never_panics() {
    let mut refused = 0;
    for cut in 0..EVERYTHING.len() {
        let shortened = format!("{}{}", &EVERYTHING[..cut], &EVERYTHING[cut + 1..]);
        refused += usize::from(parse(&shortened).is_err()) + usize::from(parse(&EVERYTHING[..cut]).is_err());
    }
    assert!(refused > EVERYTHING.len());
}

/// The line, counted within `body`, and the message of its error.
fn error_in(body: &str) -> (usize, String) {
    let text = format!("pointer_bits 32\nfunction @f(%a: i32, %c: i1) -> (i32) {{\n{body}\n}}\n");
    let error = parse(&text).unwrap_err();
    (error.span.unwrap().line_in(&text) - 2, error.message)
}

#[test]
fn errors_are_located() {
    let misfit = "the operands and results do not fit the operation";
    for (body, line, message) in [
        ("return %b", 1, "`%b` is not defined"),
        ("%b: i32 = frob %a", 1, "expected an operation"),
        ("return 256:i8", 1, "expected a constant of type i8"),
        ("%b: i129 = zext %a", 1, "expected a type"),
        ("%b: i32 = add %a, %c\nreturn %b", 1, misfit),
        ("%b: i8 = zext %a\nreturn %a", 1, misfit),
        ("%b: i32 = fadd %a, %a\nreturn %a", 1, misfit),
        ("return %c", 1, "the values do not fit where they go"),
        ("yield", 1, "a function's body cannot yield"),
        ("trap\nreturn %a", 1, "operations follow a terminator"),
        ("block {\n}\nreturn %a", 1, "a region does not end in a terminator"),
        ("block {\n%b: i32 = not %a\nyield\n}\nreturn %b", 5, "an operand is not visible here"),
        ("for %a (%i: i32) {\nreturn %i\n}\ntrap", 2, "a return leaves a counted loop"),
        (
            "block ^b {\nfor %a (%i: i32) {\nbreak ^b\n}\nyield\n}\ntrap",
            3,
            "the jump's target cannot be reached from here",
        ),
    ] {
        assert_eq!(error_in(body), (line, message.into()), "{body}");
    }
}

#[test]
fn nesting_is_limited() {
    let nested =
        |depth: usize| format!("{}{}return %a", "block {\n".repeat(depth), "yield\n}\n".repeat(depth));
    let check = move || {
        let deepest =
            format!("pointer_bits 32\nfunction @f(%a: i32) -> (i32) {{\n{}\n}}", nested(MAX_NESTING - 1));
        assert_eq!(parse(&deepest).unwrap().functions.values().next().unwrap().nesting(), MAX_NESTING);
        assert_eq!(
            error_in(&nested(20 * MAX_NESTING)).1,
            format!("regions nest more than {MAX_NESTING} deep")
        );
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
}
