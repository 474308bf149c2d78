//! Compiles, links and runs the corpus's programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Session;
use super::sources::Library;
use crate::process::{command, stdout_of};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Toolchain {
    Clang,
    Gcc,
    Hexagon,
}

impl Toolchain {
    pub fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang, A55",
            Self::Gcc => "gcc, A55",
            Self::Hexagon => "clang, Hexagon",
        }
    }

    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Clang => &["clang-22", "--target=aarch64-linux-gnu", "-mcpu=cortex-a55"],
            Self::Gcc => &["aarch64-linux-gnu-gcc", "-mcpu=cortex-a55"],
            // Debian has no C library for Hexagon. AArch64's headers also describe a 32-bit ABI, and
            // are enough to compile with.
            Self::Hexagon => &[
                "clang-22",
                "--target=hexagon-unknown-linux-musl",
                "-mv67",
                "-nostdlibinc",
                "-idirafter/usr/aarch64-linux-gnu/include",
            ],
        }
    }

    pub fn can_link(self) -> bool {
        self != Self::Hexagon
    }

    /// The arguments, from the compiler's name on, that make `object`.
    pub fn compilation(self, library: &Library, source: &Path, object: &Path) -> Vec<String> {
        let files = [source, Path::new("-o"), object].map(|path| path.display().to_string());
        let fixed = self.words().iter().chain(&["-O2", "-w", "-c"]).map(|&word| word.to_owned());
        fixed.chain(library.flags.iter().cloned()).chain(files).collect()
    }

    pub fn compile(self, library: &Library, source: &Path, object: &Path) -> Result<()> {
        let words = self.compilation(library, source, object);
        stdout_of(command(&words[0]).args(&words[1..])).map(drop)
    }
}

/// Something of which there is one without fugato, and one with it.
#[derive(Default)]
pub struct Pair<T> {
    pub before: T,
    pub after: T,
}

impl<T> Pair<T> {
    pub fn try_map<U>(&self, change: impl Fn(&T) -> Result<U>) -> Result<Pair<U>> {
        Ok(Pair { before: change(&self.before)?, after: change(&self.after)? })
    }
}

impl Pair<PathBuf> {
    /// Names for what is made of `source`.
    pub fn named_after(source: &Path, folder: &Path, extension: &str) -> Self {
        let stem = source.file_stem().unwrap_or_default().display();
        let name = |side| folder.join(format!("{stem}.{side}.{extension}"));
        Self { before: name("before"), after: name("after") }
    }
}

impl Session {
    /// Runs fugato, whose every warning or note is a fault. `optimize` also prints remarks.
    pub fn run_fugato(&mut self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<()> {
        let output = arguments(&mut command(&self.fugato)).output().context("cannot start fugato")?;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "fugato failed ({}):\n{messages}", output.status);
        let warnings = messages.lines().filter(|line| line.contains("warning:") || line.contains("note:"));
        self.faults.extend(warnings.map(str::to_owned));
        Ok(())
    }

    /// Links the driver with each set of objects, and requires the two programs to write the same.
    pub fn link_and_compare(
        &mut self,
        library: &Library,
        objects: &Pair<Vec<PathBuf>>,
        folder: &Path,
        amount: u32,
    ) -> Result<Pair<PathBuf>> {
        let driver = folder.join("driver.o");
        Toolchain::Gcc.compile(library, &library.driver, &driver)?;
        let programs = Pair::named_after(&library.driver, folder, "elf");
        let output = |objects: &[PathBuf], program: &Path| {
            let mut linker = command(Toolchain::Gcc.words()[0]);
            stdout_of(linker.arg("-static").arg(&driver).args(objects).args(["-lm", "-o"]).arg(program))?;
            stdout_of(emulator().arg(program).arg(amount.to_string()))
        };
        let (before, after) =
            (output(&objects.before, &programs.before)?, output(&objects.after, &programs.after)?);
        eprintln!("{}: {} bytes of output to compare", library.name, before.len());
        self.require(!before.is_empty() && before == after, || {
            format!("{} and {} write different results", programs.before.display(), programs.after.display())
        });
        Ok(programs)
    }
}

pub fn emulator() -> Command {
    let mut emulator = command("qemu-aarch64");
    // The A55's instructions, without the vector extensions that the C library would otherwise choose.
    emulator.args(["-cpu", "cortex-a76"]);
    emulator
}
