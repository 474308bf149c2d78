//! The descriptions that are compiled into the program.

use std::path::Path;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../targets/", $name, ".toml")))),*]
    };
}

/// Complete cores, which `--target` can name.
const CORES: &[(&str, &str)] = embedded![
    "cortex-a53",
    "cortex-a55",
    "cortex-a76",
    "hexagon-v67",
    "hexagon-v67-hvx",
    "kv3-1",
    "kv3-2",
    "st231",
    "shave"
];

/// Parts of instruction sets, which only `extends` can name.
const PARTS: &[(&str, &str)] = embedded![
    "common",
    "aarch64/base",
    "aarch64/registers",
    "aarch64/integer",
    "aarch64/control",
    "aarch64/memory",
    "aarch64/float",
    "aarch64/neon-shapes",
    "aarch64/neon-integer",
    "aarch64/neon-widths",
    "aarch64/neon-float",
    "aarch64/neon-moves",
    "aarch64/neon-memory",
    "aarch64/recipes",
    "aarch64/rules",
    "aarch64/conditions",
    "aarch64/v8.2",
    "hexagon/base",
    "hexagon/alu",
    "hexagon/predicate",
    "hexagon/shift",
    "hexagon/multiply",
    "hexagon/float",
    "hexagon/division",
    "hexagon/vector",
    "hexagon/vector-multiply",
    "hexagon/memory",
    "hexagon/control",
    "hexagon/recipes",
    "hexagon/conditions",
    "hexagon/routines",
    "hexagon/rules",
    "hexagon/v67",
    "hvx/base",
    "hvx/arithmetic",
    "hvx/multiply",
    "hvx/permute",
    "hvx/memory",
    "hvx/rules",
    "st200/base",
    "st200/arithmetic",
    "st200/memory",
    "st200/control",
    "st200/recipes",
    "kv3/base",
    "kv3/integer",
    "kv3/bits",
    "kv3/multiply",
    "kv3/float",
    "kv3/dot",
    "kv3/memory",
    "kv3/control",
    "kv3/recipes",
    "kv3/rules",
    "shave/base",
    "shave/scalar",
    "shave/vector",
    "shave/memory",
    "shave/control",
    "shave/recipes",
];

/// The names of the built-in cores.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    CORES.iter().map(|&(name, _)| name)
}

pub(crate) fn source(name: &str) -> Option<&'static str> {
    CORES.iter().chain(PARTS).find(|&&(known, _)| known == name).map(|&(_, text)| text)
}

/// The text of the file at this path in the folder of descriptions.
pub(crate) fn source_at(path: &Path) -> Option<&'static str> {
    let stem = path.with_extension("");
    CORES.iter().chain(PARTS).find(|&&(known, _)| Path::new(known) == stem).map(|&(_, text)| text)
}
