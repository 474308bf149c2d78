//! Takes apart a call that compiles several C files, or that also links, into calls that we can optimize.

use std::ffi::OsString;
use std::path::Path;

use super::call::{CommandLine, Flag};

/// Options whose meaning depends on the name of the output.
const NAMED_AFTER_OUTPUT: &str = "-MD -MMD -MF* -Wp,-M*";
/// Options that only the linker reads, and of which clang would warn in a call that does not link.
const FOR_THE_LINKER: &str = "-l* -L* -Wl,* -Xlinker -T* -u -z -s -r -shared* -static-* -pie -no-pie -rdynamic \
    -nostdlib -nostartfiles -nodefaultlibs -nolibc -fuse-ld=* --ld-path=* -rtlib=* --rtlib=* -unwindlib=* --unwindlib=*";

/// Calls that together do what one did.
pub struct Parts {
    /// One for each C file.
    pub compilations: Vec<Vec<OsString>>,
    /// The original call with objects in the place of those files, unless nothing is left for it to do.
    pub rest: Option<Vec<OsString>>,
}

/// Objects that are only linked go into `folder`. There are no parts if the call is not of this kind.
pub fn take_apart(line: &CommandLine, folder: &Path) -> Option<Parts> {
    let has = |list| line.flags.iter().any(|flag| flag.is(list));
    let links = !has("-c");
    let is_plain = if links { !has(NAMED_AFTER_OUTPUT) } else { line.inputs.len() > 1 && !has("-o* -MF*") };
    if !is_plain || line.names_languages || !line.inputs.iter().any(|input| input.is_c) {
        return None;
    }
    let flags = line.flags.iter().filter(|flag| !(links && (flag.is("-o*") || flag.is(FOR_THE_LINKER))));
    let common = Vec::from_iter(line.program.iter().chain(flags.flat_map(Flag::words)).map(OsString::from));
    let mut rest = Vec::from_iter(line.arguments.iter().map(|word| Some(OsString::from(word))));
    let mut compilations = Vec::new();
    for input in line.inputs.iter().filter(|input| input.is_c) {
        let object = links.then(|| OsString::from(folder.join(format!("{}.o", input.place))));
        let output = object.iter().flat_map(|object| ["-c".into(), "-o".into(), object.clone()]);
        compilations.push(common.iter().cloned().chain([(&input.path).into()]).chain(output).collect());
        rest[input.place] = object;
    }
    let rest = line.program.iter().map(OsString::from).chain(rest.into_iter().flatten()).collect();
    Some(Parts { rest: (links || compilations.len() < line.inputs.len()).then_some(rest), compilations })
}
