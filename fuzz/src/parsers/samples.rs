//! Valid inputs for each parser: the repository's own files, and what compilers make of them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use fugato::{CompileSettings, SourceFile, SourceOptions};
use fugato_machine::Machine;

use super::Parser;

/// A larger file would be slow, and its damage would seldom meet other damage.
const LARGEST_BYTES: usize = 24_000;
/// Each core gets two kernels, which lie this fraction of the list apart.
const KERNEL_SPACING: usize = 6;
const C_PRELUDE: &str = "typedef unsigned long size_t, uint64_t, uintptr_t; typedef long ptrdiff_t, int64_t, intptr_t;
    typedef unsigned char uint8_t; typedef signed char int8_t; typedef unsigned short uint16_t; typedef short int16_t;
    typedef unsigned uint32_t; typedef int int32_t;\n";
const CALLS: [&str; 3] = [
    "f(100, 1.5f, f32[100], x=u8[10]<4, x+1, 8LL, -0x1f) -> f32",
    "f(p=i64[3], p-1, 8u, 1e3, f16[2]) -> u8",
    "f(1.0f16, 077, 0b11, -INFINITY, f64[0]) -> void",
];
const ARRAY_HEADERS: [&str; 2] = [
    "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n",
    "{'descr': '>i2', 'fortran_order': True, 'shape': (12,), }\n",
];
const COMPILER_ARGUMENTS: [&str; 4] = [
    "-O2 -mcpu=cortex-a55+crc -MMD -MF k.d -MT 'a goal' -DNAME=\"a b\" -I include -c k.c -o k.o",
    "-O3 -mtune=cortex-a53 -ffixed-x9 -fcall-saved-x10 -flto -fno-lto -x c k.c -x none -c -Wp,-MD,a\\ b",
    "-Os -mcpu=cortex-a55 -fno-ipa-ra k.c other.o k.c -lm -Xlinker -s -o main",
    "-mv67 -g\r\n@plain.rsp\r\n",
];

/// Each with the number of the core that it is for.
pub fn samples(parser: Parser, cores: &[Machine]) -> Result<Vec<(usize, String)>> {
    let texts = match parser {
        Parser::Assembly => return assembly(cores),
        Parser::Preprocessed => files(&["crates", "bench"], "S")?,
        Parser::Description => files(&["examples"], "toml")?,
        Parser::Problems => {
            let read = |path| fs::read_to_string(path).unwrap_or_default();
            let all = String::from_iter(paths(&root().join("bench/problems"), "jsonl").into_iter().map(read));
            all.lines().filter(|line| line.len() < 4000).map(str::to_owned).collect()
        }
        Parser::C | Parser::Declarations => preprocessed_files(&["bench", "crates"])?,
        Parser::Regions => {
            preprocessed_files(&["bench/nests", "bench/kernels", "crates/fugato/tests/cli/superloop"])?
        }
        Parser::Mlir => files(&["crates/front"], "mlir")?,
        Parser::Llvm => {
            let clang = ["clang-22", "--target=aarch64-linux-gnu", "-S", "-emit-llvm", "-xc", "-", "-o-"];
            let lower = |(at, text): (usize, &String)| {
                piped(&[&clang[..], &[["-O2", "-O1", "-g"][at % 3]]].concat(), text)
            };
            files(&["bench/kernels", "bench/more"], "c")?
                .iter()
                .enumerate()
                .map(lower)
                .collect::<Result<_>>()?
        }
        Parser::Ir => files(&["crates"], "ir")?,
        Parser::Call => CALLS.map(str::to_owned).into(),
        Parser::Npy => ARRAY_HEADERS.map(str::to_owned).into(),
        Parser::Arguments => COMPILER_ARGUMENTS.map(str::to_owned).into(),
    };
    ensure!(!texts.is_empty(), "there are no samples for {parser:?}");
    Ok(texts.into_iter().map(|text| (0, text)).collect())
}

/// Each file for the cores that can read it, and some kernels as we compile them for every core.
fn assembly(cores: &[Machine]) -> Result<Vec<(usize, String)>> {
    let (written, kernels) = (files(&["crates", "examples", "fuzz"], "s")?, files(&["bench/kernels"], "c")?);
    let mut samples = Vec::new();
    for (number, core) in cores.iter().enumerate() {
        let readable =
            written.iter().filter(|text| super::read_assembly(text, core).is_some_and(|count| count > 0));
        let compile = |text: &String| {
            let file = SourceFile { name: "kernel.c".to_owned(), text: text.clone() };
            fugato::compile(&file, core, &SourceOptions::default(), &CompileSettings::default()).ok()
        };
        let compiled =
            kernels.iter().skip(number).step_by(kernels.len() / KERNEL_SPACING).take(2).filter_map(compile);
        samples.extend(
            readable.cloned().chain(compiled.map(|compiled| compiled.text)).map(|text| (number, text)),
        );
    }
    Ok(samples)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn paths(place: &Path, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(place) else {
        return Vec::from_iter(
            place.extension().is_some_and(|own| own == extension).then(|| place.to_owned()),
        );
    };
    let mut found = Vec::from_iter(entries.flatten().flat_map(|entry| paths(&entry.path(), extension)));
    found.sort();
    found
}

fn files(folders: &[&str], extension: &str) -> Result<Vec<String>> {
    let all = folders.iter().flat_map(|folder| paths(&root().join(folder), extension));
    let mut texts = all
        .map(|path| Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned()))
        .collect::<Result<Vec<_>>>()?;
    texts.retain(|text| text.len() <= LARGEST_BYTES);
    Ok(texts)
}

/// The C files of these folders that preprocess by themselves.
fn preprocessed_files(folders: &[&str]) -> Result<Vec<String>> {
    Ok(files(folders, "c")?.iter().filter_map(|text| preprocessed(text).ok()).collect())
}

/// With a few typedefs in place of all headers.
fn preprocessed(text: &str) -> Result<String> {
    let own = String::from_iter(text.split_inclusive('\n').filter(|line| !line.starts_with("#include")));
    Ok(C_PRELUDE.to_owned() + &piped(&["cc", "-E", "-P", "-xc", "-"], &own)?)
}

fn piped(words: &[&str], input: &str) -> Result<String> {
    let mut command = Command::new(words[0]);
    let started =
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.with_context(|| format!("cannot start {}", words[0]))?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{} failed on a sample", words[0]);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
