//! A kernel's file, with the comments that say how to call it. `bench/referee/README.md` defines them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fugato::{SourceFile, SourceOptions};

const DEFAULT_SIZE: u32 = 1024;

#[derive(Clone, Debug)]
pub struct Kernel {
    /// That of its file, and of its function.
    pub name: String,
    pub file: SourceFile,
    pub options: SourceOptions,
    /// C statements that call it at the size `n`. The first is timed.
    pub(super) calls: Vec<String>,
    /// The size that is timed, and the greatest that is tried.
    pub size: u32,
}

impl Kernel {
    /// The kernels of these files and folders, in order.
    pub fn read_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Self>> {
        let mut kernels = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            for file in files_at(path).with_context(|| format!("cannot read {}", path.display()))? {
                kernels.push(Self::read(&file).with_context(|| file.display().to_string())?);
            }
        }
        Ok(kernels)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let comments = |key: &'static str| {
            let lines = text.trim_start_matches('\u{feff}').lines();
            lines.filter_map(move |line| Some(line.strip_prefix("// ")?.strip_prefix(key)?.trim()))
        };
        let mut options = SourceOptions { contract: true, ..SourceOptions::default() };
        for flag in comments("flags:").flat_map(str::split_whitespace) {
            match flag {
                "-ffast-math" => options.fast_math = true,
                "-fwrapv" => options.wrapping = true,
                "-fno-strict-aliasing" => options.loose_aliasing = true,
                _ => bail!("the flag `{flag}` is not known"),
            }
        }
        let calls = Vec::from_iter(comments("call:").map(str::to_owned));
        ensure!(!calls.is_empty(), "it has no `// call:` comment");
        let size = comments("size:").next().map_or(Ok(DEFAULT_SIZE), str::parse).context("in `// size:`")?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, file: SourceFile { name: path.display().to_string(), text }, options, calls, size })
    }
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    Ok(files)
}
