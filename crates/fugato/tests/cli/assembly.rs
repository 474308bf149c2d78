//! Assembly as people write it, through `optimize`, `run` and `check`.

use std::fs;

use crate::{Outcome, fugato};

const CLEAN: &str = "\
.globl scale
scale:
cbz x1, .Lend
.Lloop:
ldr s1, [x0]
fmul s1, s1, s0
str s1, [x0], #4
subs x1, x1, #1
b.ne .Lloop
.Lend:
ret
";

const MACROS: &str = "\
// Scales a vector.
.include \"step.inc\"
count .req x1
.globl scale
scale: cbz count, 2f
1:  step x0 // one element
    subs count, count, #1
    b.ne 1b
2:  ret
";

const STEP: &str = "\
.equ BYTES, 4
.macro step pointer, value=s1
ldr \\value, [\\pointer]
fmul \\value, \\value, s0
str \\value, [\\pointer], #BYTES
.endm
";

const PREPROCESSED: &str = "\
/* Scales a vector.
 * It's short. */
#include \"step.h\"
#define ENTRY(name) \\
    .globl name; name:
ENTRY(scale)
    cbz COUNT, 2f
1:
#if defined(__aarch64__) && !defined(__x86_64__) && FAST
    step x0
#else
    // not this
    brk #0
#endif
    subs COUNT, COUNT, #1
    b.ne 1b
2:  ret // done
";

/// A folder that has the included files under `include`.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("include")).unwrap();
        project.write("include/step.inc", STEP);
        project.write("include/step.h", &format!("#define COUNT x1\n{STEP}"));
        project
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn write(&self, name: &str, text: &str) -> String {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn fugato(&self, arguments: &[&str]) -> Outcome {
        fugato(&[arguments, &["--target", "cortex-a55", "-I", &self.path("include")]].concat(), "")
    }

    /// The cycles and results of a call.
    fn run(&self, file: &str, options: &[&str]) -> String {
        let outcome = self
            .fugato(&[&["run", file, "--json", "--call", "scale(f32[40], 40LL, 1.5f)"], options].concat());
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        outcome.stdout
    }

    /// Optimizes a file and checks the result. Gives the remarks, the new text and how it runs.
    fn optimize(
        &self,
        (name, text): (&str, &str),
        output: &str,
        options: &[&str],
    ) -> (String, String, String) {
        let (input, output) = (self.write(name, text), self.path(output));
        let outcome = self.fugato(&[&["optimize", &input, "-o", &output], options].concat());
        assert!(outcome.status == 0 && !outcome.stderr.contains("warning"), "{}", outcome.stderr);
        let checked = self.fugato(&[&["check", &input, &output], options].concat());
        assert_eq!(checked.status, 0, "{}", checked.stderr);
        (outcome.stderr, fs::read_to_string(&output).unwrap(), self.run(&output, options))
    }
}

#[test]
fn every_spelling_gives_the_result_of_the_clean_file() {
    let project = Project::new();
    let (remark, _, expected) = project.optimize(("in.s", CLEAN), "out.s", &[]);
    let (_, account) = remark.split_once(" scale: ").unwrap();
    assert!(account.starts_with("pipelined"), "{remark}");
    let spellings = [
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")), 4),
        (CLEAN.to_uppercase().replace("SCALE", "scale").replace(' ', "\t").replace('#', ""), 4),
        (CLEAN.replace('\n', " ; "), 1),
        (CLEAN.replace('\n', " /* a */ // b\n# c\n"), 7),
        (CLEAN.replace(":\n", ": # c\n").replace(", #4", ", /* a\nb */ #(1 << 2)"), 4),
        (CLEAN.replace("\nfmul", "\n.loc 1 2 3\n.Ltmp:\nfmul"), 4),
        (CLEAN.replace("#4", "#STEP") + "STEP = 4", 4),
        (
            CLEAN
                .replace("fmul s1, s1, s0", ".set i, 0\n.irp r, s1\nfmul \\r, \\r, s0\n.set i, i + 1\n.endr"),
            4,
        ),
        (format!(".macro all\n{CLEAN}.endm\nall"), 5),
        (MACROS.to_owned(), 6),
    ];
    for (text, line) in spellings {
        let (remark, _, result) = project.optimize(("in.s", &text), "out.s", &[]);
        assert!(remark.ends_with(&format!("in.s:{line}: scale: {account}")), "{text}\n{remark}");
        assert_eq!(result, expected, "{text}");
    }
}

#[test]
fn a_preprocessed_file_keeps_its_directives_only_under_a_name_that_is_preprocessed() {
    let project = Project::new();
    let (_, _, expected) = project.optimize(("in.s", CLEAN), "out.s", &[]);
    for (output, has_directives) in [("out.S", true), ("out.s", false)] {
        let (remark, text, result) = project.optimize(("in.S", PREPROCESSED), output, &["-DFAST"]);
        assert!(remark.contains("in.S:8: scale: pipelined") && result == expected, "{remark}");
        assert!(text.starts_with("/* Scales a vector.\n * It's short. */\n") && text.contains("ret // done"));
        assert_eq!(
            ["#include", "ENTRY(scale)", "brk #0"].map(|part| text.contains(part)),
            [has_directives; 3]
        );
    }
}

#[test]
fn a_file_in_which_nothing_gains_is_unchanged() {
    let project = Project::new();
    for (name, text) in [("same.s", MACROS), ("same.S", PREPROCESSED), ("plain.S", CLEAN)] {
        let options = ["optimize", "--disable", "pipeline,schedule", "-o", &project.path(name)];
        assert_eq!(project.fugato(&[&options[..], &[&project.write(name, text)]].concat()).status, 0);
        assert_eq!(fs::read_to_string(project.path(name)).unwrap(), text);
    }
}

#[test]
fn a_mistake_is_shown_in_the_users_file_and_nothing_is_written() {
    let project = Project::new();
    project.write("include/bad.h", "// first\n\nldr x0, [x1\n");
    let cases = [
        ("a.s", MACROS.replace("subs count", "subs x99"), "a.s:7:5"),
        ("a.s", MACROS.replace("step x0", "step x99"), "step.inc:3:1"),
        ("a.s", MACROS.replace("step.inc", "gone.inc"), "a.s:2:1"),
        ("a.s", ".if FAST\n.endif".to_owned(), "a.s:1:1"),
        ("a.S", PREPROCESSED.replace("b.ne 1b", "mov x0, x99"), "a.S:16:13"),
        ("a.S", "nop\n#include <bad.h>\n".to_owned(), "bad.h:3:9"),
        ("a.S", "nop\n#include \"gone.h\"\n".to_owned(), "a.S:2:"),
    ];
    for (name, text, place) in cases {
        let outcome =
            project.fugato(&["optimize", &project.write(name, &text), "-o", &project.path("out.s")]);
        assert!(outcome.status == 1 && outcome.stderr.contains(place), "{place}: {}", outcome.stderr);
        assert!(outcome.stderr.contains('^') && !fs::exists(project.path("out.s")).unwrap());
    }
}

#[test]
fn a_runaway_preprocessor_is_stopped() {
    let project = Project::new();
    let doubling = (0..40).map(|level| format!("#define M{level} M{0}; M{0}\n", level + 1));
    let outcome =
        project.fugato(&["optimize", &project.write("a.S", &(doubling.collect::<String>() + "M0\n"))]);
    assert!(outcome.status == 1 && outcome.stderr.contains("limit of"), "{}", outcome.stderr);
}

#[test]
fn an_undescribed_instruction_keeps_only_its_own_loop() {
    let other = CLEAN.replace("scale", "other").replace(".L", ".M").replace("fmul s1, s1, s0", "ptrue p0.s");
    let (remarks, text, _) = Project::new().optimize(("in.s", &(other.clone() + CLEAN)), "out.s", &[]);
    assert!(remarks.contains("other: kept") && remarks.contains("ptrue p0.s"), "{remarks}");
    assert!(remarks.contains("scale: pipelined") && text.contains("ptrue p0.s"), "{remarks}");
}
