//! Macros, conditions and names. The assemblers judge what an expansion means.

use std::fs;
use std::process::Command;

use fugato_asm::{Source, SourceFile};
use fugato_machine::Machine;

use crate::{A55, HEXAGON};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");
const LLVM: &str = "llvm-mc-22 -triple=aarch64 -filetype=obj";
const GNU: &str = "aarch64-linux-gnu-as";
const LLVM_HEXAGON: &str = "llvm-mc-22 -triple=hexagon -mcpu=hexagonv67 -filetype=obj";

fn sample(name: &str) -> Result<SourceFile, String> {
    let text = fs::read_to_string(format!("{SAMPLES}/{name}")).map_err(|error| error.to_string())?;
    Ok(SourceFile { name: name.to_owned(), text })
}

fn samples() -> impl Iterator<Item = (SourceFile, &'static Machine, &'static [&'static str])> {
    let aarch64 = ["macros.s", "conditions.s", "names.s"].map(|name| (name, &*A55, &[LLVM, GNU][..]));
    let all = aarch64.into_iter().chain([("packets.s", &*HEXAGON, &[LLVM_HEXAGON][..])]);
    all.map(|(name, machine, assemblers)| (sample(name).unwrap(), machine, assemblers))
}

fn expand(text: &str) -> Result<Source<'static>, String> {
    let file = SourceFile { name: "in.s".to_owned(), text: text.to_owned() };
    let include = &|name: &str| match name {
        "self.s" => Ok(SourceFile { name: name.to_owned(), text: ".include \"self.s\"".to_owned() }),
        _ => sample(name),
    };
    let source = Source::expand(file, &A55, include).map_err(|mistake| mistake.to_string())?;
    source.parse().map_err(|mistake| mistake.to_string())?;
    Ok(source)
}

#[track_caller]
fn assert_refused(text: &str, place: &str, words: &str) {
    let error = expand(text).err().expect("it is refused");
    assert!(error.starts_with(place) && error.contains(words), "{error}");
}

/// The bytes and relocations of all sections.
fn object_code(assembler: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), text).unwrap();
    let run = |line: &str, more: &[&str]| {
        let words = Vec::from_iter(line.split(' ').chain(more.iter().copied()));
        let output = Command::new(words[0]).args(&words[1..]).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{line}: {}\n{text}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(assembler, &["in.s", "-o", "out.o", "-I", SAMPLES]);
    run("llvm-objdump-22 -s -r -j .text -j .eh_frame out.o", &[])
}

#[test]
fn the_plain_text_assembles_to_the_same_code() {
    for (file, machine, assemblers) in samples() {
        let source = Source::expand(file.clone(), machine, &sample).unwrap();
        for assembler in assemblers {
            assert_eq!(
                object_code(assembler, source.plain()),
                object_code(assembler, &file.text),
                "{}",
                file.name
            );
        }
        let module = source.parse().unwrap();
        let bundles = module.statements.iter().filter_map(|statement| statement.bundle());
        let undescribed = bundles.flat_map(|bundle| &bundle.undescribed).map(|&span| module.code(span));
        assert_eq!(Vec::from_iter(undescribed.filter(|code| !code.starts_with(".word"))), [""; 0]);
        assert_eq!(source.carry_back(source.plain()).unwrap(), file.text);
    }
}

#[test]
fn a_change_to_any_instruction_is_carried_back() {
    for (file, machine, assemblers) in samples() {
        let source = Source::expand(file.clone(), machine, &sample).unwrap();
        let module = source.parse().unwrap();
        let nop = vec![machine.parse("nop").unwrap()];
        let is_code =
            |&at: &usize| module.statements[at].bundle().is_some_and(|code| code.undescribed.is_empty());
        for (rank, at) in (0..module.statements.len()).filter(is_code).enumerate() {
            let edit = module.replace(at, &[nop.clone(), nop.clone()]);
            let rewritten = fugato_asm::apply_edits(source.plain(), [&edit]);
            let text = source.carry_back(&rewritten).unwrap_or_else(|| panic!("{}: {edit:?}", file.name));
            assert_eq!(text.lines().next(), file.text.lines().next());
            let assembler = assemblers[rank % assemblers.len()];
            assert_eq!(object_code(assembler, &text), object_code(assembler, &rewritten), "{text}");
        }
    }
}

#[test]
fn only_the_lines_that_change_are_expanded() {
    let text = "\u{feff}.macro one r // note\r\n mov \\r, #1\r\n.endm\r\nto .req x3\r\n one x1\r\n one x2\r\n\r\n one to";
    let source = expand(text).unwrap();
    let changed = |from: &str, to: &str| source.carry_back(&source.plain().replace(from, to)).unwrap();
    assert_eq!(changed("x2, #1", "x2, #2"), text.replace(" one x2", "\tmov x2, #2"));
    assert_eq!(changed("x3, #1\r\n", "x3, #1\r\nret\r\n"), format!("{text}\r\nret\r\n"));
}

#[test]
fn new_code_that_a_macro_would_capture_is_not_carried_back() {
    let source = expand(".macro nop\nbrk #0\n.endm\nret\n").unwrap();
    assert_eq!(source.carry_back("ret\nnop\n"), None);
}

#[test]
fn statements_have_the_lines_that_the_user_wrote() {
    let text =
        "/* a\n b */ count .req x2\n.include \"shared.inc\"\n.macro own\nnop\n.endm\nown\nrename x1\nret";
    let source = expand(text).unwrap();
    assert_eq!(
        Vec::from_iter(source.parse().unwrap().statements.iter().map(|statement| statement.line)),
        [5, 8, 9]
    );
}

#[test]
fn a_mistake_is_named_at_its_line() {
    assert_refused("nop\n.if WIDTH == 4\n.endif", "in.s:2", "`WIDTH` is not defined");
    assert_refused(".if 0\n.elseif LATER\n.endif\nLATER = 1", "in.s:2", "`LATER` is not defined");
    assert_refused("a:\n.rept . - a\n.endr", "in.s:2", "not a constant");
    assert_refused(".if 1 / 0\n.endif", "in.s:1", "division by zero");
    assert_refused(".if 1 2\n.endif", "in.s:1", "unexpected `2`");
    assert_refused("nop\n.if 1\nnop", "in.s:2", "no `.endif`");
    assert_refused(".if 1\n.else\n.else\n.endif", "in.s:3", "follows an `.else`");
    assert_refused(".endif", "in.s:1", "no `.if`");
    assert_refused(".endm", "in.s:1", "nothing to end");
    assert_refused(".macro m\nnop", "in.s:1", "never ended");
    assert_refused(".macro m\n.endm\n.macro m\n.endm", "in.s:3", "already defined");
    assert_refused(".macro m a\n.endm\nm 1, 2", "in.s:3", "too many arguments");
    assert_refused(".macro m a:req\n.endm\nm", "in.s:3", "needs a value for `a`");
    assert_refused(".macro m a\n.endm\nm b=1", "in.s:3", "no parameter `b`");
    assert_refused(".rept -1\n.endr", "in.s:1", "negative");
    assert_refused(".error \"too wide\"", "in.s:1", "too wide");
    assert_refused(".include shared.inc", "in.s:1", "double quotes");
    assert_refused(
        ".macro m\na: nop\n.endm\nm\nm",
        "in.s:2",
        "already defined on line 2\nreached from in.s:5",
    );
    assert_refused(
        ".include \"shared.inc\"\nrename x99",
        "shared.inc:7",
        "`mov\tx99, #0`\nreached from in.s:2",
    );
}

#[test]
fn runaways_hit_a_limit() {
    assert_refused(".macro m\nm\n.endm\nm", "in.s:2", "100 deep");
    assert_refused(".include \"self.s\"", "self.s:1", "100 deep");
    assert_refused(&(".rept 1\n".repeat(200) + &".endr\n".repeat(200)), "in.s:101", "100 deep");
    assert_refused(".rept 1 << 60\n.endr", "in.s:1", "500000 statements");
    assert_refused(".macro m a\nm \\a\\a\\a\\a\n.endm\nm x", "in.s:2", "MB");
    assert_refused(".macro m n\n.if \\n\nm (\\n-1)\nm (\\n-1)\n.endif\n.endm\nm 40", "in.s:", "limit");
    assert_refused(&format!(".if {}1\n.endif", "(".repeat(100_000)), "in.s:1", "64 deep");
}

#[test]
fn damaged_samples_are_expanded_or_refused_without_a_panic() {
    let noise: Vec<char> = "{}[]():;,.\"'\\#/*\n\r\t é\u{feff}\u{a0}1=@".chars().collect();
    let (mut random, mut read) = (fastrand::Rng::with_seed(0), 0);
    for (file, machine, _) in samples() {
        for _ in 0..400 {
            let mut characters: Vec<char> = file.text.chars().collect();
            let at = random.usize(..characters.len() - 2);
            characters.splice(at..at + random.usize(..3), random.choice(noise.clone()));
            let damaged = SourceFile { text: String::from_iter(characters), ..file.clone() };
            let expanded = Source::expand(damaged, machine, &sample);
            match expanded.and_then(|source| source.parse().map(drop).map(|()| source.carry_back("nop\n"))) {
                Ok(_) => read += 1,
                Err(error) => assert!(error.file.text.get(error.diagnostic.span.unwrap().range()).is_some()),
            }
        }
    }
    assert!(read > 400);
}

#[test]
fn a_label_may_have_the_name_of_an_alias() {
    let text = "count .req x2\ncount: cbz count, count\nb count\n";
    assert_eq!(object_code(GNU, expand(text).unwrap().plain()), object_code(GNU, text));
}
