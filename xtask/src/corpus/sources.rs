//! Finds the pinned crates, and says how the library in each is built.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{cargo, root, stdout_of};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Zlib,
    Opus,
    Jpeg,
    Mlkem512,
    Mlkem768,
    Mlkem1024,
    Rav1e,
}

#[derive(Default)]
pub struct Library {
    pub name: String,
    pub c: Vec<PathBuf>,
    /// Written by hand.
    pub assembly: Vec<PathBuf>,
    /// Only `-I` and `-D`, which `fugato optimize` takes too.
    pub flags: Vec<String>,
    pub driver: PathBuf,
}

/// Cargo's account of the packages that `corpus/Cargo.toml` pins.
pub struct Crates(Value);

impl Crates {
    pub fn fetch() -> Result<Self> {
        let options = ["metadata", "--locked", "--format-version=1", "--manifest-path=corpus/Cargo.toml"];
        Ok(Self(serde_json::from_slice(&stdout_of(cargo().args(options))?)?))
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let mut packages = self.0["packages"].as_array().into_iter().flatten();
        let package = packages.find(|package| package["name"] == name);
        let manifest = package.and_then(|package| package["manifest_path"].as_str());
        Ok(Path::new(manifest.with_context(|| format!("`{name}` is not pinned"))?).with_file_name(""))
    }

    pub fn library(&self, part: Part) -> Result<Library> {
        match part {
            Part::Zlib => zlib(&self.folder("libz-sys")?.join("src/zlib")),
            Part::Opus => opus(&self.folder("audiopus_sys")?.join("opus")),
            Part::Jpeg => jpeg(&self.folder("mozjpeg-sys")?.join("vendor")),
            Part::Mlkem512 => mlkem(&self.folder("pqcrypto-mlkem")?, 512),
            Part::Mlkem768 => mlkem(&self.folder("pqcrypto-mlkem")?, 768),
            Part::Mlkem1024 => mlkem(&self.folder("pqcrypto-mlkem")?, 1024),
            Part::Rav1e => rav1e(&self.folder("rav1e")?),
        }
    }
}

impl Library {
    fn new(name: &str, driver: &str, includes: &[PathBuf]) -> Self {
        let folders = includes.iter().cloned().chain([root().join("corpus/include")]);
        Self {
            name: name.to_owned(),
            flags: folders.map(|folder| format!("-I{}", folder.display())).collect(),
            driver: root().join("corpus/drivers").join(driver),
            ..Self::default()
        }
    }
}

fn zlib(folder: &Path) -> Result<Library> {
    let mut library = Library::new("zlib", "zlib.c", &[folder.to_owned()]);
    library.flags.push("-DHAVE_UNISTD_H".to_owned());
    library.c = files(folder, |name| name.ends_with(".c"))?;
    Ok(library)
}

/// The floating-point build, without intrinsics.
fn opus(folder: &Path) -> Result<Library> {
    let includes = ["include", "celt", "silk", "silk/float"].map(|name| folder.join(name));
    let mut library = Library::new("Opus", "opus.c", &includes);
    library.flags.extend(["-DOPUS_BUILD", "-DVAR_ARRAYS", "-DHAVE_LRINTF"].map(str::to_owned));
    let lists = ["CELT_SOURCES", "SILK_SOURCES", "SILK_SOURCES_FLOAT", "OPUS_SOURCES", "OPUS_SOURCES_FLOAT"];
    for makefile in files(folder, |name| name.ends_with("_sources.mk"))? {
        let text = fs::read_to_string(makefile)?.replace("\\\n", " ");
        let assignments = text.lines().filter_map(|line| line.split_once(" = "));
        for (_, names) in assignments.filter(|(list, _)| lists.contains(list)) {
            library.c.extend(names.split_whitespace().map(|name| folder.join(name)));
        }
    }
    Ok(library)
}

fn jpeg(folder: &Path) -> Result<Library> {
    let mut library = Library::new("JPEG DCTs", "jpeg.c", &[folder.to_owned()]);
    library.c = files(folder, |name| name.starts_with("jfdct") || name.starts_with("jidct"))?;
    Ok(library)
}

fn mlkem(package: &Path, size: u32) -> Result<Library> {
    let own = package.join(format!("pqclean/crypto_kem/ml-kem-{size}/aarch64"));
    let common = package.join("pqclean/common");
    let mut library = Library::new(&format!("ML-KEM-{size}"), "mlkem.c", &[own.clone(), common.clone()]);
    library.c = files(&own, |name| name.ends_with(".c"))?;
    library.c.extend(["fips202.c", "keccak2x/fips202x2.c"].map(|name| common.join(name)));
    library.assembly = files(&own, |name| name.ends_with(".S"))?;
    Ok(library)
}

fn rav1e(package: &Path) -> Result<Library> {
    let own = package.join("src/arm/64");
    let mut library = Library::new("rav1e", "rav1e.c", &[package.to_owned(), own.clone()]);
    library.assembly = files(&own, |name| name.ends_with(".S"))?;
    // The templates are only complete in the files that include them.
    library.assembly.retain(|path| !path.to_string_lossy().ends_with("_tmpl.S"));
    library.assembly.push(package.join("src/arm/tables.S"));
    Ok(library)
}

fn files(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        paths.extend(is_wanted(&entry.file_name().to_string_lossy()).then(|| entry.path()));
    }
    paths.sort();
    Ok(paths)
}
