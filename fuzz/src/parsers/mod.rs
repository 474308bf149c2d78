//! Feeds damaged inputs to each parser that we wrote. It may accept or refuse one, but must not panic.

mod damage;
mod samples;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;
use fugato::{Source, SourceFile};
use fugato_front::c::regions::{self, SourceMap};
use fugato_front::{c, llvm, mlir};
use fugato_machine::{Machine, builtin_names};
use fugato_sched::{Effort, Options};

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
}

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
        fs::write(scratch.path().join("f.s"), "f:\n\tret\n")?;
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
        catch_unwind(AssertUnwindSafe(|| self.parse(&self.cores[core], text))).unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("panic: {}", message.unwrap_or_default()))
        })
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
            Parser::Call => self
                .run(&["run", "f.s", &format!("--call={}", &text[..text.floor_char_boundary(60_000)])], None),
            Parser::Npy => {
                let array =
                    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), &[1; 24]]
                        .concat();
                self.run(&["run", "f.s", "--call=f(@case.npy)"], Some(("case.npy", &array)))
            }
            Parser::Preprocessed => {
                self.run(&["optimize", "case.S", "-o", "out.S"], Some(("case.S", text.as_bytes())))
            }
        }
    }

    fn run(&self, arguments: &[&str], file: Option<(&str, &[u8])>) -> Result<bool, String> {
        let written = file.map_or(Ok(()), |(name, bytes)| fs::write(self.scratch.path().join(name), bytes));
        let mut command = Command::new(&self.program);
        command.args(arguments).arg("--target=cortex-a55").current_dir(self.scratch.path());
        let output = written
            .and_then(|()| command.output())
            .map_err(|error| format!("cannot run the program: {error}"))?;
        match output.status.code() {
            Some(status @ (0 | 1)) => Ok(status == 0),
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
    Some(
        module
            .statements
            .iter()
            .filter_map(|statement| statement.bundle())
            .map(|bundle| bundle.instructions.len())
            .sum(),
    )
}
