//! What a new user meets: help, suggestions, completions, and the examples for build systems.

use std::fs;
use std::process::{Command, Stdio};

use super::{fugato, output_of};

const PROGRAM: &str = env!("CARGO_BIN_EXE_fugato");
const COMMANDS: [&str; 9] =
    ["cc", "check", "compile", "completions", "optimize", "run", "schedule", "superloop", "targets"];

#[test]
fn every_help_has_examples_and_the_reference_has_every_flag() {
    assert_eq!(fugato(&["--version"], "").stdout, format!("fugato {}\n", env!("CARGO_PKG_VERSION")));
    let reference = fs::read_to_string("../../docs/commands.md").unwrap();
    for command in COMMANDS {
        let help = fugato(&[command, "-h"], "").stdout;
        let (options, examples) = help.split_once("Examples:").unwrap();
        assert!(examples.contains(&format!("fugato {command}")), "{help}");
        let flags =
            options.split([' ', ',', '=', '\n']).filter(|word| word.len() > 2 && word.starts_with("--"));
        for flag in flags.map(|flag| flag.trim_end_matches(|last: char| !last.is_alphanumeric())) {
            assert!(reference.contains(flag), "docs/commands.md lacks {flag} of {command}");
        }
    }
}

#[test]
fn a_mistyped_core_flag_or_command_gets_a_suggestion() {
    let cases: [(&[&str], &str); 3] = [
        (&["compile", "k.c", "--target", "hexagonv67"], "did you mean `hexagon-v67`?"),
        (&["compile", "k.c", "--traget", "st231"], "--target"),
        (&["optimise"], "optimize"),
    ];
    for (arguments, suggestion) in cases {
        let outcome = fugato(arguments, "");
        assert!(outcome.status == 2 && outcome.stderr.contains(suggestion), "{outcome:?}");
    }
}

#[test]
fn bash_completes_the_names_of_cores() {
    let script = fugato(&["completions", "bash"], "").stdout
        + "COMP_WORDS=(fugato compile --target kv); COMP_CWORD=3; _fugato fugato kv --target; echo ${COMPREPLY[@]}";
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, script).unwrap();
    assert_eq!(output_of(Command::new("bash").arg(file.path())), "kv3-1 kv3-2\n");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let trace = [
        "run",
        "../../examples/daxpy.s",
        "--target=cortex-a53",
        "--trace",
        "--call=daxpy(999LL, 1.5, f64[999], f64[999], f64[999])",
    ];
    for arguments in [&["targets"][..], &["completions", "zsh"], &["--help"], &trace] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            Command::new(PROGRAM).args(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments:?}: {output:?}");
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    let read = |name| fs::read_to_string(format!("../../bench/kernels/{name}.c")).unwrap();
    let source = ["saxpy", "sad", "biquad", "may_overlap"].map(read).concat();
    let [one, many] = ["1", "5"]
        .map(|threads| fugato(&["compile", "-", "--target", "hexagon-v67", "-j", threads], &source));
    assert_eq!(one.status, 0, "{}", one.stderr);
    assert_eq!(one, many);
}

#[test]
fn the_tutorial_can_be_followed() {
    let (tutorial, folder) =
        (fs::read_to_string("../../docs/tutorial.md").unwrap(), tempfile::tempdir().unwrap());
    let mut source = tutorial.split("```").nth(1).unwrap().strip_prefix("c\n").unwrap().to_owned();
    let mut told = String::new();
    for command in tutorial.lines().filter_map(|line| line.strip_prefix("$ fugato ")) {
        fs::write(folder.path().join("gather.c"), &source).unwrap();
        told += &output_of(
            Command::new("sh").args(["-c", &format!("\"$0\" {command} 2>&1"), PROGRAM]).current_dir(&folder),
        );
        source = source.replace("int *out", "int *restrict out");
    }
    assert!(
        told.contains("advice: with `restrict` on `out`,")
            && told.contains("gather: proven for every trip count"),
        "{told}"
    );
}

#[test]
fn the_examples_for_make_and_cmake_build_and_run() {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir("../../examples/build").unwrap().flatten() {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    let run = |words: &[&str]| output_of(Command::new(words[0]).args(&words[1..]).current_dir(folder.path()));
    let cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc"];
    run(&["cmake", "-B", "out", cross[0], cross[1], &format!("-DFUGATO={PROGRAM}")]);
    run(&["cmake", "--build", "out"]);
    run(&["make", &format!("FUGATO={PROGRAM}")]);
    let sum: u32 = (0..100).map(|i| i * (1 + 2 * i)).sum();
    for demo in ["demo", "out/demo"] {
        assert_eq!(run(&["qemu-aarch64", demo]), format!("{sum}\n"));
    }
}
