//! Preprocesses C with the host's compiler, but with the target's macros and our own headers.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use fugato_asm::{SourceError, SourceFile};
use fugato_base::{DataLayout, Diagnostic};
use fugato_front::c::{self, HEADERS, Location, Options, predefined_macros};
use fugato_ir::Module;

use super::{SourceOptions, error_in, located};
use crate::host::describe;
use crate::host::encoding::escaped_byte;
use crate::host::preprocessor::{Invocation, Outcome, search_arguments};

const MOST_MEGABYTES: u64 = 16;

pub fn translate(
    file: &SourceFile,
    layout: &DataLayout,
    source: &SourceOptions,
) -> Result<Module, SourceError> {
    let options = Options {
        fast_math: source.fast_math,
        contract: source.contract,
        wrapping: source.wrapping,
        strict_aliasing: !source.loose_aliasing,
        gnu_inline: source
            .standard
            .as_deref()
            .is_some_and(|name| name.ends_with("89") || name.ends_with("90")),
    };
    let text = preprocess(file, &file.text, Some(predefined_macros(layout, &options)), source)?;
    c::translate(&text, layout, &options).map_err(|error| located(file, &error.location, error.message))
}

/// Preprocesses `text` as if it were the file's. Without `predefined` macros, the host's own and its headers serve.
pub fn preprocess(
    file: &SourceFile,
    text: &str,
    predefined: Option<Vec<String>>,
    source: &SourceOptions,
) -> Result<String, SourceError> {
    let cannot = |reason| {
        let program = source.preprocessor.as_deref().unwrap_or("cc");
        error_in(file.clone(), Diagnostic::new(format!("cannot preprocess it with `{program}`: {reason}")))
    };
    match invoke(&SourceFile { name: file.name.clone(), text: text.to_owned() }, predefined, source) {
        Ok(Outcome::Output(text)) => Ok(with_octal_escapes(&text)),
        Ok(Outcome::Complaint(errors)) => Err(match errors.lines().find_map(read_complaint) {
            Some((location, message)) => located(file, &location, message),
            None => cannot(format!("it failed\n{errors}")),
        }),
        Err(error) => Err(cannot(describe(&error))),
    }
}

fn invoke(file: &SourceFile, predefined: Option<Vec<String>>, source: &SourceOptions) -> io::Result<Outcome> {
    let usual = if predefined.is_some() { "cc -undef -nostdinc" } else { "cc" };
    let mut words = source.preprocessor.as_deref().unwrap_or(usual).split_whitespace();
    let program = words.next().unwrap_or_default().to_owned();
    let mut arguments =
        Vec::from_iter(words.chain(["-E", "-x", "c", "-w", "-Wfatal-errors"]).map(OsString::from));
    let headers = tempfile::tempdir()?;
    if let Some(predefined) = predefined.filter(|_| source.preprocessor.is_none()) {
        write_headers(headers.path())?;
        arguments.extend(["-isystem".into(), headers.path().into()]);
        arguments.extend(predefined.into_iter().map(|definition| format!("-D{definition}").into()));
    }
    arguments.push(format!("-std={}", source.standard.as_deref().unwrap_or("gnu17")).into());
    for (flag, names) in [("-D", &source.definitions), ("-U", &source.undefinitions)] {
        arguments.extend(names.iter().flat_map(|name| [flag.into(), name.into()]));
    }
    let own_folder = Path::new(&file.name).parent().unwrap_or(Path::new(""));
    arguments.extend(search_arguments(own_folder, &source.include_folders));
    Invocation { program, arguments, most_megabytes: MOST_MEGABYTES }.run(file)
}

fn write_headers(folder: &Path) -> io::Result<()> {
    HEADERS.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    })
}

/// Comments are gone, so a byte that is not UTF-8 is in a string or a character, which must keep it.
fn with_octal_escapes(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => escaped.push_str(&format!("\\{byte:o}")),
            None => escaped.push(character),
        }
    }
    escaped
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`, which may lack the column.
fn read_complaint(line: &str) -> Option<(Location, String)> {
    let (place, message) = line.split_once(": fatal error: ").or_else(|| line.split_once(": error: "))?;
    fn numbered(text: &str) -> Option<(&str, usize)> {
        text.rsplit_once(':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)))
    }
    let last = numbered(place)?;
    let (file, line) = numbered(last.0).unwrap_or(last);
    let missing =
        message.strip_suffix(": No such file or directory").or(message.strip_suffix(" file not found"));
    let message = missing.map_or_else(
        || message.to_owned(),
        |name| format!("cannot find `{}`; -I names a folder to look in", name.trim_matches('\'')),
    );
    Some((Location::of_line(file, line), message))
}
