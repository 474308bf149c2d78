//! Feeds damaged inputs to each parser that we wrote. It may accept or refuse one, but must not panic.

mod damage;
mod samples;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::Result;
use fastrand::Rng;
use fugato::{Source, SourceFile};
use fugato_front::c::regions::{self, SourceMap};
use fugato_front::{c, llvm, mlir};
use fugato_machine::{Machine, builtin_names};
use fugato_sched::{Effort, Options};

use crate::failure::catch_panic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Parser {
    /// Of every core, with macros and expressions
    Assembly,
    /// With meanings, syntax patterns and reservations
    Description,
    Problems,
    C,
    /// The C that `superloop` reads
    Regions,
    Mlir,
    Llvm,
    Ir,
    /// The text of `run --call`. This and the rest run the program itself
    Call,
    Npy,
    /// Assembly for the C preprocessor
    Preprocessed,
    /// The compiler's arguments for `cc`, in a response file
    Arguments,
    /// The preprocessed C in which `cc` looks for volatile objects
    Declarations,
}

/// Stands for the compiler under `cc`. It ignores its arguments, so damaged ones can do no harm.
const COMPILER: &str = "#!/bin/sh\nexec cat case.i\n";
/// What `cc` wants to see of a compiler for the Cortex-A55.
const COMPILER_MACROS: &str = "#define __aarch64__ 1\n#define __ELF__ 1\n#define __SIZEOF_POINTER__ 8\n\
    #define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__\n";
/// The files that the samples and the commands name.
const FIXTURES: [(&str, &str); 5] = [
    ("f.s", "f:\n\tret\n"),
    ("k.c", ""),
    ("case.i", COMPILER_MACROS),
    ("plain.rsp", "-O2 -mcpu=cortex-a55 -c k.c"),
    ("compiler", COMPILER),
];

pub struct Feeder {
    parser: Parser,
    cores: Vec<Machine>,
    samples: Vec<(usize, String)>,
    program: PathBuf,
    scratch: tempfile::TempDir,
}

impl Feeder {
    /// `program` is `fugato` itself.
    pub fn new(parser: Parser, program: PathBuf) -> Result<Self> {
        let names = Vec::from_iter(
            builtin_names().filter(|&name| parser == Parser::Assembly || name == "cortex-a55"),
        );
        let cores = Vec::from_iter(names.into_iter().filter_map(Machine::builtin));
        let scratch = tempfile::tempdir()?;
        for (name, text) in FIXTURES {
            fs::write(scratch.path().join(name), text)?;
        }
        #[cfg(unix)]
        fs::set_permissions(
            scratch.path().join("compiler"),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )?;
        Ok(Self { parser, samples: samples::samples(parser, &cores)?, cores, program, scratch })
    }

    /// The input of that seed, and the number of its core.
    pub fn case(&self, seed: u64) -> (usize, String) {
        let mut rng = Rng::with_seed(seed);
        let [(core, text), (_, donor)] = [(); 2].map(|()| &self.samples[rng.usize(..self.samples.len())]);
        (*core, damage::damaged(text, donor, &mut rng))
    }

    /// Whether the input was accepted, or else what went wrong. It needs a stack of [`fugato_ir::STACK_BYTES`].
    pub fn feed(&self, core: usize, text: &str) -> Result<bool, String> {
        catch_panic(|| self.parse(&self.cores[core], text)).map_err(|panic| panic.to_string())?
    }

    fn parse(&self, core: &Machine, text: &str) -> Result<bool, String> {
        let verified = |module: Option<fugato_ir::Module>| match module.as_ref().map(fugato_ir::verify) {
            Some(Err(fault)) => Err(format!("invalid kernel IR: {fault}")),
            outcome => Ok(outcome.is_some()),
        };
        let quick = Options { effort: Effort::Quick, ..Options::default() };
        match self.parser {
            Parser::Assembly => Ok(read_assembly(text, core).is_some()),
            Parser::Description => {
                Ok(Machine::checked(text, &mut |_| Err("no such file".to_owned())).is_ok())
            }
            Parser::Problems => Ok(fugato_sched::json::answer(text, &quick).error.is_none()),
            Parser::C => verified(c::translate(text, &core.layout, &c::Options::default()).ok()),
            Parser::Regions => {
                let map = SourceMap::new(text);
                Ok(regions::find(&map, &map.marked()).is_ok())
            }
            Parser::Mlir => verified(
                mlir::translate(text, "case", &core.layout, &mlir::Options { bare_pointers: false }).ok(),
            ),
            Parser::Llvm => verified(llvm::translate(text, "case", &core.layout).ok()),
            Parser::Ir => Ok(fugato_ir::parse(text).is_ok_and(|module| fugato_ir::verify(&module).is_ok())),
            Parser::Call => {
                let call = format!("--call={}", &text[..text.floor_char_boundary(60_000)]);
                self.succeeds(&["run", "f.s", &call])
            }
            Parser::Npy => {
                let length = (text.len() as u16).to_le_bytes();
                self.write(
                    "case.npy",
                    [b"\x93NUMPY\x01\x00", &length[..], text.as_bytes(), &[1; 24]].concat(),
                )?;
                self.succeeds(&["run", "f.s", "--call=f(@case.npy)"])
            }
            Parser::Preprocessed => {
                self.write("case.S", text)?;
                self.succeeds(&["optimize", "case.S", "-o", "out.S"])
            }
            Parser::Arguments => {
                self.write("case.rsp", text)?;
                self.is_taken_on("@case.rsp")
            }
            Parser::Declarations => {
                self.write("case.i", [COMPILER_MACROS, text].concat())?;
                self.is_taken_on("@plain.rsp")
            }
        }
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        fs::write(self.scratch.path().join(name), contents)
            .map_err(|error| format!("cannot write {name}: {error}"))
    }

    fn succeeds(&self, arguments: &[&str]) -> Result<bool, String> {
        self.run(&[arguments, &["--target=cortex-a55"]].concat()).map(|output| output.status.success())
    }

    /// Whether `cc` sets out to optimize the call that the response file holds.
    fn is_taken_on(&self, response_file: &str) -> Result<bool, String> {
        let output = self.run(&["cc", "--verbose", "--", "./compiler", response_file])?;
        Ok(!String::from_utf8_lossy(&output.stderr).contains("passing through"))
    }

    /// Any exit status but 0 and 1 is a fault.
    fn run(&self, arguments: &[&str]) -> Result<Output, String> {
        let output = Command::new(&self.program).args(arguments).current_dir(self.scratch.path()).output();
        let output = output.map_err(|error| format!("cannot run the program: {error}"))?;
        match output.status.code() {
            Some(0 | 1) => Ok(output),
            _ => Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))),
        }
    }
}

/// How many instructions of the text the core describes. None if it is malformed.
fn read_assembly(text: &str, core: &Machine) -> Option<usize> {
    let file = SourceFile { name: "case.s".to_owned(), text: text.to_owned() };
    let source = Source::expand(file, core, &|_| Err("no such file".to_owned())).ok()?;
    let module = source.parse().ok()?;
    let _ = (fugato_sim::Program::link(&module), fugato_check::hazards(&module));
    let bundles = module.statements.iter().filter_map(|statement| statement.bundle());
    Some(bundles.map(|bundle| bundle.instructions.len()).sum())
}
