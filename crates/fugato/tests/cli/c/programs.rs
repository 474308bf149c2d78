//! Each file in `programs/` must emit, interpreted and compiled, what clang's build of it emits under QEMU.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fugato::ir::{Interpreter, Module};
use fugato::{CompileSettings, Machine, Pass, SourceFile, SourceOptions};

use super::translate;

struct Core {
    name: &'static str,
    clang: [&'static str; 2],
    qemu: &'static str,
}

const CORES: [Core; 2] = [
    Core {
        name: "cortex-a55",
        clang: ["--target=aarch64-linux-gnu", "-mcpu=cortex-a55"],
        qemu: "qemu-aarch64",
    },
    Core {
        name: "hexagon-v67",
        clang: ["--target=hexagon-unknown-linux-musl", "-mcpu=hexagonv67"],
        qemu: "qemu-hexagon",
    },
];

/// The line of each `emit`, and its value.
type Emitted = Vec<[i64; 2]>;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/c")
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

impl Core {
    fn build(&self, source: &Path, object: &Path) {
        let flags =
            ["-ffreestanding", "-ffp-contract=off", "-fno-math-errno", "-fcx-fortran-rules", "-w", "-c"];
        output(
            Command::new("clang-22")
                .args(self.clang)
                .args(flags)
                .arg("-I")
                .arg(folder())
                .arg(source)
                .arg("-o")
                .arg(object),
        );
    }

    /// Builds a file of C or assembly with clang, and runs it.
    fn emulate(&self, source: &Path) -> Emitted {
        let scratch = tempfile::tempdir().unwrap();
        let [runtime, object, program] =
            ["runtime.o", "test.o", "test"].map(|name| scratch.path().join(name));
        self.build(&folder().join("runtime.c"), &runtime);
        self.build(source, &object);
        output(Command::new("ld.lld-22").args([&runtime, &object]).arg("-o").arg(&program));
        let bytes = output(Command::new(self.qemu).arg(&program));
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes));
        words.as_chunks().0.to_vec()
    }
}

fn interpret(module: &Module) -> Emitted {
    let emitted = RefCell::new(Vec::new());
    let mut interpreter = Interpreter::new(module);
    interpreter.strict = true;
    interpreter.define("emit", |arguments| {
        emitted.borrow_mut().push([0, 1].map(|index| arguments[index].bits() as i64));
        Vec::new()
    });
    interpreter.call(module.function_named("test").unwrap(), &[]).unwrap_or_else(|fault| panic!("{fault}"));
    emitted.take()
}

fn assert_same(ours: &Emitted, clangs: &Emitted, what: &str) {
    if let Some(index) = ours.iter().zip(clangs).position(|(ours, clangs)| ours != clangs) {
        let ([line, value], [clangs_line, expected]) = (ours[index], clangs[index]);
        let number = 1 + ours[..index].iter().rev().take_while(|earlier| earlier[0] == line).count();
        panic!(
            "{what}: value {number} of line {line} is {value}; clang has {expected}, from line {clangs_line}"
        );
    }
    assert!(
        ours.len() == clangs.len() && !ours.is_empty(),
        "{what}: {} values, not {}",
        ours.len(),
        clangs.len()
    );
}

fn check(name: &str) {
    let path = folder().join(format!("programs/{name}.c"));
    let options = SourceOptions { include_folders: vec![folder()], ..SourceOptions::default() };
    for core in CORES {
        let (machine, expected) = (Machine::builtin(core.name).unwrap(), core.emulate(&path));
        let module =
            translate(path.to_str().unwrap(), &fs::read_to_string(&path).unwrap(), &machine, &options);
        let module = module.unwrap_or_else(|error| panic!("{error}"));
        assert_same(&interpret(&module), &expected, &format!("{name}.c, interpreted for {}", core.name));

        let file = SourceFile { name: path.display().to_string(), text: fs::read_to_string(&path).unwrap() };
        let mut settings = CompileSettings::default();
        settings.opt.verify = true;
        // These programs have little to pipeline, and trying takes most of the time.
        settings.back_end.disabled.insert(Pass::Pipeline);
        let compiled = fugato::compile_module(module, &file, &machine, &settings)
            .unwrap_or_else(|error| panic!("{}: {error}", core.name));
        assert_eq!(compiled.warnings, [""; 0]);
        let assembly = tempfile::Builder::new().suffix(".s").tempfile().unwrap();
        fs::write(&assembly, compiled.text).unwrap();
        assert_same(
            &core.emulate(assembly.path()),
            &expected,
            &format!("{name}.c, compiled for {}", core.name),
        );
    }
}

macro_rules! programs {
    ($($name:ident)*) => { $(#[test] fn $name() { check(stringify!($name)) })* };
}

programs!(arrays builtins control floats initializers integers records vectors);

pub fn preprocessed(name: &str) -> String {
    let path = folder().join(format!("programs/{name}.c"));
    let flags = ["-E", "-P", "-ffreestanding", "-I"];
    String::from_utf8(output(
        Command::new("clang-22").args(CORES[0].clang).args(flags).arg(folder()).arg(path),
    ))
    .unwrap()
}
