//! Runs a program that defines `checksum` (see `programs/checksum.h`) under QEMU and in the interpreter.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fugato_base::{DataLayout, Diagnostic};
use fugato_ir::{Datum, Interpreter, Module};

pub const SIZES: [i32; 4] = [0, 1, 6, 37];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    AArch64,
    Hexagon,
}

pub const PLATFORMS: [Platform; 2] = [Platform::AArch64, Platform::Hexagon];

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

pub fn bench(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench").join(name)
}

/// The files in `folder` with this extension, in order.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    files
}

/// What `command` writes when it is given `input`. It must succeed.
pub fn filter(command: &mut Command, input: &str) -> Vec<u8> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

pub fn filter_text(command: &mut Command, input: &str) -> String {
    String::from_utf8(filter(command, input)).unwrap()
}

impl Platform {
    pub fn layout(self) -> DataLayout {
        if self == Self::Hexagon { DataLayout::ilp32() } else { DataLayout::default() }
    }

    pub fn clang(self) -> Command {
        let mut clang = Command::new("clang-22");
        clang.args(match self {
            Self::AArch64 => ["--target=aarch64-linux-gnu", "-mcpu=cortex-a55"],
            Self::Hexagon => ["--target=hexagon-unknown-linux-musl", "-mcpu=hexagonv67"],
        });
        clang.args(["-ffreestanding", "-ffp-contract=off", "-fno-math-errno", "-w", "-I"]).arg(program(""));
        clang
    }

    pub fn llvm_ir(self, c: &str, options: &[&str]) -> String {
        filter_text(self.clang().args(options).args(["-S", "-emit-llvm", "-o", "-", "-x", "c", "-"]), c)
    }

    pub fn translate(self, llvm_ir: &str) -> Module {
        accepted(fugato_front::llvm::translate(llvm_ir, "test.ll", &self.layout()), llvm_ir)
    }

    /// Builds the program from `sources`, each with its file name, and runs it at all sizes.
    pub fn checksums_under_qemu(self, sources: &[(&str, &str)]) -> Vec<u64> {
        let folder = tempfile::tempdir().unwrap();
        let mut clang = self.clang();
        // At -O0, clang 22.1 gets a floor division in `stencil.mlir` wrong for AArch64.
        clang.arg("-O1");
        for (name, text) in sources {
            std::fs::write(folder.path().join(name), text).unwrap();
            clang.arg("-c").arg(name);
        }
        let sizes = format!("-DSIZES={}", SIZES.map(|size| size.to_string()).join(","));
        filter(
            clang.current_dir(&folder).arg(sizes).arg(program("start.c")).arg(bench("referee/runtime.c")),
            "",
        );
        let executable = folder.path().join("program");
        filter(Command::new("ld.lld-22").args(files_in(folder.path(), "o")).arg("-o").arg(&executable), "");
        let qemu = if self == Self::Hexagon { "qemu-hexagon" } else { "qemu-aarch64" };
        let bytes = filter(Command::new(qemu).arg(executable), "");
        assert_eq!(bytes.len(), 8 * SIZES.len());
        bytes.chunks(8).map(|sum| u64::from_le_bytes(sum.try_into().unwrap())).collect()
    }
}

pub fn accepted(result: Result<Module, Diagnostic>, text: &str) -> Module {
    result.unwrap_or_else(|error| {
        let line = error.span.and_then(|span| text.lines().nth(span.line_in(text) - 1));
        panic!("{error}\n{}", line.unwrap_or(""))
    })
}

pub fn interpreted_checksums(module: &Module) -> Vec<u64> {
    let (entry, _) =
        module.functions.iter().find(|(_, function)| function.name.contains("checksum")).unwrap();
    let mut interpreter = Interpreter::new(module);
    interpreter.strict = true;
    let mut run =
        |size: i32| interpreter.call(entry, &[Datum::scalar(size as u128)]).unwrap()[0].bits() as u64;
    SIZES.map(&mut run).into()
}

/// Checks that `text` without its `⟨` is refused at that place, with a message that holds `words`.
pub fn assert_refused(translate: impl Fn(&str) -> Result<Module, Diagnostic>, marked: &str, words: &str) {
    let text = marked.replace('⟨', "");
    let error = translate(&text).err().unwrap_or_else(|| panic!("accepted: {marked}"));
    assert!(error.message.contains(words), "{marked}\n{error}");
    assert_eq!(error.span.map(|span| span.start), marked.find('⟨'), "{marked}\n{error}");
}

/// Translates `count` damaged copies of `text`. Each is accepted, or refused at a place in it.
pub fn assert_survives_damage(
    translate: impl Fn(&str) -> Result<Module, Diagnostic>,
    text: &str,
    count: u64,
) {
    let is_inside = |letter: char| letter.is_alphanumeric() || "%@#!^._".contains(letter);
    let letters: Vec<char> = text.chars().collect();
    let words: Vec<String> = letters
        .chunk_by(|&first, &second| is_inside(first) && is_inside(second))
        .map(String::from_iter)
        .collect();
    let odd = [
        "0",
        "-1",
        "4096",
        "18446744073709551615",
        "9223372036854775807",
        "\"",
        "é",
        "\\",
        "i1",
        "i128",
        "",
        "?",
    ];
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut damaged: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut place = || {
            std::iter::repeat_with(|| random.usize(..words.len()))
                .find(|&at| !words[at].trim().is_empty())
                .unwrap()
        };
        let (at, other) = (place(), place());
        let mut alike = words[other..]
            .iter()
            .filter(|word| word.chars().next() == words[at].chars().next() && **word != words[at]);
        match seed % 8 {
            0 => damaged.truncate(at),
            1 => damaged[at] = &words[other],
            2 | 3 => damaged[at] = odd[other % odd.len()],
            _ => damaged[at] = alike.next().map_or("", String::as_str),
        }
        let damaged = damaged.concat();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| translate(&damaged)));
        let around = words[at.saturating_sub(20)..(at + 20).min(words.len())].concat();
        if let Err(error) =
            outcome.unwrap_or_else(|_| panic!("seed {seed} panics, at `{}` in: {around}", words[at]))
        {
            assert!(
                error.span.is_some_and(|span| damaged.get(span.range()).is_some()),
                "seed {seed}: {error}"
            );
        }
    }
}

/// Runs `test` on the stack that the front ends ask for.
pub fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(fugato_ir::STACK_BYTES).spawn(test).unwrap().join().unwrap();
}
