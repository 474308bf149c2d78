//! Builds stubs into a program, and runs trials of it under QEMU.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Command, Output};

use tempfile::TempDir;

use super::core::{BRANCHED, Core, Image, MIDDLE, REGISTERS, WINDOW};
use super::stub::{Labels, Stub};

pub struct Emulator<'a> {
    core: &'a Core,
    folder: TempDir,
}

impl<'a> Emulator<'a> {
    pub fn new(core: &'a Core) -> Self {
        let emulator = Self { core, folder: tempfile::tempdir().unwrap() };
        // Code follows the image closely, within reach of loads that are relative to it.
        let script = format!(
            "SECTIONS {{ . = {WINDOW:#x}; .data : {{ *(.image) *(.data* .sdata*) }}
             . = ALIGN(0x10000); .text : {{ *(.text*) *(.rodata*) }} . = ALIGN(0x10000); .bss : {{ *(.bss* .sbss*) }} }}
             middle = image + {MIDDLE}; first_register = image + {REGISTERS};"
        );
        emulator.write("link.ld", script);
        emulator.write("driver.c", include_str!("driver.c"));
        emulator.write("harness.S", core.set.harness);
        let words = core.image_bytes() / 4;
        let sizes = format!("-DIMAGE_WORDS={words} -DREGISTERS={REGISTERS} -DBRANCHED={BRANCHED}");
        succeeded(emulator.clang(&format!("-O1 -ffreestanding -fno-pic {sizes} driver.c harness.S")));
        emulator
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), contents).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        command
    }

    fn tool(&self, line: &str) -> Output {
        self.command(line).output().unwrap_or_else(|error| panic!("cannot run `{line}`: {error}"))
    }

    fn clang(&self, arguments: &str) -> Output {
        let (name, options) = (self.core.set.name, self.core.clang_options);
        self.tool(&format!("clang-22 --target={name}-unknown-linux-musl {options} -w -c {arguments}"))
    }

    /// Gives the labels of each stub, or else the stubs that the assembler refuses, with its reasons.
    pub fn build(&self, stubs: &[Stub]) -> Result<Vec<Labels>, BTreeMap<usize, String>> {
        let (entry, jump) = (self.core.set.entry, self.core.set.jump);
        let (mut source, mut stub_of_line) = (String::new(), vec![0]);
        for (number, stub) in stubs.iter().enumerate() {
            let bundle = stub.source(self.core, &format!("target_{number}"));
            let text = format!(
                "entry_{number}:\n{entry}\n{bundle}\nnext_{number}:\n{jump} fell_through\ntarget_{number}:\n{jump} branched\n"
            );
            stub_of_line.extend(text.lines().map(|_| number));
            source += &text;
        }
        self.write("stubs.s", source);
        let assembled = self.clang("stubs.s");
        let refusal = |message: &str| {
            let (place, reason) = message.strip_prefix("stubs.s:")?.split_once(": error: ")?;
            Some((*stub_of_line.get(place.split(':').next()?.parse::<usize>().ok()?)?, reason.to_owned()))
        };
        let refusals: BTreeMap<_, _> =
            String::from_utf8_lossy(&assembled.stderr).lines().filter_map(refusal).collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        succeeded(assembled);
        succeeded(self.tool("ld.lld-22 -static -T link.ld harness.o driver.o stubs.o -o program"));
        Ok(self.labels(stubs.len()))
    }

    fn labels(&self, count: usize) -> Vec<Labels> {
        let symbols = String::from_utf8(succeeded(self.tool("llvm-nm-22 -p -P program")).stdout).unwrap();
        let mut labels = vec![Labels::default(); count];
        for line in symbols.lines() {
            let fields: Vec<&str> = line.split([' ', '_']).collect();
            let [role @ ("entry" | "next" | "target"), number, _, address, ..] = fields[..] else { continue };
            let Labels { entry, next, target } = &mut labels[number.parse::<usize>().unwrap()];
            let label = match role {
                "entry" => entry,
                "next" => next,
                _ => target,
            };
            *label = u64::from_str_radix(address, 16).unwrap();
        }
        labels
    }

    /// The image after each trial, up to the stub at which QEMU stops, and what it says then.
    pub fn run(&self, common: &Image, trials: &[(u64, &Image)]) -> (Vec<Image>, String) {
        let mut input = common.clone();
        for &(entry, image) in trials {
            let words = (0u32..).zip(image.as_chunks::<4>().0.iter().zip(common.as_chunks::<4>().0));
            let patches = words.filter(|(_, (own, shared))| own != shared);
            let patches: Vec<[[u8; 4]; 2]> = patches.map(|(at, (own, _))| [at.to_le_bytes(), *own]).collect();
            input.extend([entry as u32, patches.len() as u32].map(u32::to_le_bytes).as_flattened());
            input.extend(patches.as_flattened().as_flattened());
        }
        self.write("input", input);
        let input = File::open(self.folder.path().join("input")).unwrap();
        let line = format!("prlimit --core=0 --cpu=60 qemu-{} program", self.core.set.name);
        let output = self.command(&line).stdin(input).output().unwrap();
        let said = format!("{} {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
        assert!(output.status.code().is_none_or(|code| code < 126), "cannot run `{line}`: {said}");

        let mut words = output.stdout.as_chunks::<4>().0.iter().map(|&word| u32::from_le_bytes(word));
        let after = |&(_, before): &(u64, &Image)| {
            let mut image = before.clone();
            for _ in 0..words.next()? {
                let at = 4 * words.next()? as usize;
                image.get_mut(at..at + 4)?.copy_from_slice(&words.next()?.to_le_bytes());
            }
            Some(image)
        };
        (trials.iter().map_while(after).collect(), said)
    }
}

fn succeeded(output: Output) -> Output {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}
