//! Bad and unsupported C gets an error at the right token, and never a panic.

use std::fs;

use fugato::ir::{OpKind, Unroll};
use fugato::{Machine, SourceError, SourceOptions};

use super::translate;

fn refusal(name: &str, text: &str) -> SourceError {
    thread_local!(static MACHINE: Machine = Machine::builtin("cortex-a55").unwrap());
    let translated = MACHINE.with(|machine| translate(name, text, machine, &SourceOptions::default()));
    translated.err().unwrap_or_else(|| panic!("this was accepted: {text}"))
}

/// The file, the line and the marked text.
fn place(error: &SourceError) -> (&str, usize, &str) {
    (&error.name, error.line, &error.file.text[error.diagnostic.span.unwrap().range()])
}

#[test]
fn each_error_has_its_words_and_its_token() {
    let mut wrong = Vec::new();
    for case in include_str!("refused.txt").split("\n\n").skip(1) {
        let (source, message) = case.trim_end().split_once("\n-> ").unwrap();
        let error = refusal("in.c", &source.replace('@', "")).diagnostic;
        if (&*error.message, error.span.map(|span| span.start)) != (message, source.find('@')) {
            wrong.push(format!("{case}\nbut it gives {error:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn errors_point_through_macros_and_includes() {
    let folder = tempfile::tempdir().unwrap();
    let [main, header] = ["main.c", "helper.h"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&header, "#define TWICE(x) (x + gone)\n\n#ifdef BROKEN\nint y = 1 + missing;\n#endif\n")
        .unwrap();
    let in_header = refusal(&main, "#include <math.h>\n#define BROKEN\n#include \"helper.h\"\n");
    assert_eq!(place(&in_header), (&*header, 4, "missing"));
    let in_macro =
        refusal(&main, "#include \"helper.h\"\n/* two\nlines */ int f(int a) {\n  return TWICE(a);\n}\n");
    assert_eq!(place(&in_macro), (&*main, 4, "return TWICE(a);"));
    let in_ours = refusal(&main, "typedef char size_t;\n\n#include <stdlib.h>\n");
    assert_eq!(place(&in_ours), (&*main, 3, "#include <stdlib.h>"));
    let absent = refusal(&main, "int x;\n#include <absent.h>\n");
    assert_eq!(place(&absent), (&*main, 2, "#include <absent.h>"));
    assert!(absent.diagnostic.message.starts_with("cannot find `absent.h`"));
    assert_eq!(place(&refusal(&main, "\n#pragma weak f\n")), (&*main, 2, "#pragma weak f"));
    assert_eq!(refusal(&main, "#line 70 \"made.y\"\nint x = y;").name, "made.y:70");
}

/// The start, what repeats before the middle, the middle, what repeats after it, and the end.
const NESTS: [[&str; 5]; 14] = [
    ["int f(int x) { return ", "(", "x", ")", "; }"],
    ["int f(int x) { return ", "x + ", "x", "", "; }"],
    ["int f(int x) { return ", "- ", "x", "", "; }"],
    ["int f(int x) { return ", "(int)", "x", "", "; }"],
    ["int f(int x) { return ", "x ? x, x : ", "x", "", "; }"],
    ["int f(int x) { return ", "x && ", "x", "", "; }"],
    ["int f(int x) { return ", "({ x; }) + ", "x", "", "; }"],
    ["int f(int x) { return ", "sizeof(int[", "1", "])", "; }"],
    ["void f(int x) { ", "{", ";", "}", "}"],
    ["void f(int x) { ", "if (x) { x++; } else ", ";", "", "}"],
    ["void f(int x) { ", "while (x--) ", ";", "", "}"],
    ["void f(int x) { ", "do ", ";", "while (x--);", "}"],
    ["int ", "*", "p", "", ";"],
    ["", "struct {", "int x;", "} y;", ""],
];

fn nest([start, before, middle, after, end]: [&str; 5], depth: usize) -> String {
    [start, &before.repeat(depth), middle, &after.repeat(depth), end].concat()
}

#[test]
fn nesting_is_translated_or_refused_at_a_limit() {
    let machine = Machine::builtin("cortex-a55").unwrap();
    for parts in NESTS {
        assert!(
            translate("in.c", &nest(parts, 10), &machine, &SourceOptions::default()).is_ok(),
            "{parts:?}"
        );
        for depth in [250, 1900] {
            if let Err(error) = translate("in.c", &nest(parts, depth), &machine, &SourceOptions::default()) {
                assert!(error.diagnostic.message.contains("nest"), "{parts:?}: {error}");
            }
        }
        let message = refusal("in.c", &nest(parts, 30_000)).diagnostic.message;
        assert!(message.contains("passes the limit of"), "{parts:?}: {message}");
    }
}

#[test]
fn length_is_not_nesting() {
    let machine = Machine::builtin("cortex-a55").unwrap();
    let sequences = [
        ["int a[] = {", "-1, ", "0", "", "};"],
        ["struct { int x; } a[] = {", "{.x = 1 ? 2 : 3}, ", "", "", "};"],
        ["void f(int x) { ", "x += 1; if (x) { x--; } while (x) x--; ", "", "", "}"],
        ["void f(int x) { ", "do x--; while (x); ", "", "", "}"],
        ["void f(int x) { ", "if (x) { x--; } ", "", "", "}"],
    ];
    for parts in sequences {
        let translated = translate("in.c", &nest(parts, 4200), &machine, &SourceOptions::default());
        assert_eq!(translated.err().map(|error| error.diagnostic.message), None, "{parts:?}");
    }
}

#[test]
fn every_header_is_valid_on_both_cores() {
    let text: String =
        fugato_front::c::HEADERS.iter().map(|(name, _)| format!("#include <{name}>\n")).collect();
    let text =
        text + "int f(double x) { assert(x > M_PI); errno = EDOM; return fpclassify(x) + cimag(I * x); }";
    for core in ["cortex-a55", "hexagon-v67"] {
        let module =
            translate("in.c", &text, &Machine::builtin(core).unwrap(), &SourceOptions::default()).unwrap();
        let names = Vec::from_iter(module.functions.values().map(|function| &*function.name));
        assert_eq!(names, ["f", "__assert_fail", "__errno_location"]);
    }
}

#[test]
fn pragmas_reach_their_loops() {
    let text = "void f(int n, int *a) {
        #pragma GCC ivdep
        #pragma GCC unroll 4
        for (int i = 0; i < n; i++) a[i] = 0;
        while (n--) _Pragma(\"clang loop vectorize(assume_safety) unroll(disable)\") do ++*a; while (*a & 3);
    }";
    let module =
        translate("in.c", text, &Machine::builtin("cortex-a55").unwrap(), &SourceOptions::default()).unwrap();
    let function = &module.functions[module.function_named("f").unwrap()];
    let loops = function.all_ops().into_iter().filter_map(|op| match function[op].kind {
        OpKind::Loop(hints) => Some((function[op].position.line, hints.independent, hints.unroll)),
        _ => None,
    });
    assert_eq!(
        Vec::from_iter(loops),
        [(4, true, Unroll::Times(4)), (5, false, Unroll::Auto), (5, true, Unroll::Never)]
    );
}

/// Exchanges, drops and repeats the words of valid programs. Whatever is still accepted must be valid IR.
#[test]
fn damaged_programs_never_panic() {
    let (layout, mut random) = (Machine::builtin("cortex-a55").unwrap().layout, fastrand::Rng::with_seed(6));
    let rounds = std::env::var("EFFORT").map_or(1, |effort| effort.parse().unwrap()) * 40;
    for name in ["arrays", "builtins", "control", "records", "vectors"] {
        let text = super::programs::preprocessed(name);
        let words = Vec::from_iter(text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_'));
        let words =
            Vec::from_iter(words.iter().flat_map(|word| <[&str; 2]>::from(word.split_at(word.len() - 1))));
        let places = Vec::from_iter((0..words.len()).filter(|&index| !" \n()[]{}".contains(words[index])));
        for _ in 0..rounds {
            let (mut damaged, [place, other]) =
                (words.clone(), [(); 2].map(|()| places[random.usize(..places.len())]));
            damaged[place] = if random.u8(..8) == 0 { " " } else { words[other] };
            let context = damaged[place.saturating_sub(20)..(place + 20).min(words.len())].concat();
            let translate = || fugato_front::c::translate(&damaged.concat(), &layout, &Default::default());
            let outcome = std::panic::catch_unwind(translate)
                .unwrap_or_else(|_| panic!("after this damage: {context}"));
            match outcome {
                Ok(module) => assert_eq!(fugato::ir::verify(&module), Ok(()), "{context}"),
                Err(error) => assert!(error.location.line > 0, "{context}"),
            }
        }
    }
}
