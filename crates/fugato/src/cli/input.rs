//! Reading a text file or standard input.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use fugato_base::Diagnostic;

use super::encoding::decode;
use super::failure::{Failure, describe};

const BLOCK_BYTES: u64 = 1 << 16;
const MOST_MEGABYTES: usize = 32;

type ByteReader = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

/// A whole input. `write_text` turns `text` back into the bytes that were read, so line ends and a
/// byte-order mark are still in it.
#[derive(Debug)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

impl Input {
    /// Reads the file at `path`, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Self::from_argument(path, read_text_bytes)
    }

    /// The same for a source, which is never written back and so may be in UTF-16.
    pub fn read_source(path: &Path) -> Result<Self, Failure> {
        Self::from_argument(path, read_source_bytes)
    }

    /// Reads a file that the command line does not name, so `-` is a name like any other.
    pub fn read_file(path: &Path) -> Result<Self, String> {
        Self::from_file(path, read_text_bytes)
    }

    /// The same for a source.
    pub fn read_source_file(path: &Path) -> Result<Self, String> {
        Self::from_file(path, read_source_bytes)
    }

    fn from_argument(path: &Path, read: ByteReader) -> Result<Self, Failure> {
        let input = match path == Path::new("-") {
            true => Self::new("<stdin>".to_owned(), read(&mut io::stdin().lock())),
            false => Self::from_file(path, read),
        };
        input.map_err(Failure::new)
    }

    fn from_file(path: &Path, read: ByteReader) -> Result<Self, String> {
        Self::new(path.display().to_string(), File::open(path).and_then(|mut file| read(&mut file)))
    }

    fn new(name: String, bytes: io::Result<Vec<u8>>) -> Result<Self, String> {
        match bytes {
            Ok(bytes) => Ok(Self { name, text: decode(&bytes) }),
            Err(error) => Err(format!("cannot read {name}: {}", describe(&error))),
        }
    }

    /// The failure for a diagnostic whose span is in this input.
    pub fn failure(&self, diagnostic: Diagnostic) -> Failure {
        Failure::in_source(&self.name, &self.text, diagnostic)
    }
}

fn read_source_bytes(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(2).read_to_end(&mut bytes)?;
    let unit = match bytes[..] {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return read_text_bytes(&mut bytes.chain(reader)),
    };
    reader.take((MOST_MEGABYTES as u64 + 1) << 21).read_to_end(&mut bytes)?;
    let units = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit));
    read_text_bytes(&mut String::from_utf16_lossy(&units).as_bytes())
}

/// Stops at the first block with a NUL, so a huge or endless binary input is refused at once.
fn read_text_bytes(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let start = bytes.len();
        if reader.take(BLOCK_BYTES).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        } else if bytes.len() > MOST_MEGABYTES << 20 {
            return Err(io::Error::other(format!("it is larger than {MOST_MEGABYTES} MiB")));
        }
        if bytes[start..].contains(&0) {
            let reason = match bytes[..] {
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16; save it as UTF-8",
                _ => "it is a binary file, not text",
            };
            return Err(io::Error::new(ErrorKind::InvalidData, reason));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cli::write_text;

    fn refusal(path: &Path) -> String {
        Input::read(path).unwrap_err().to_string()
    }

    #[test]
    fn reading_then_writing_keeps_every_byte() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("in.s"), folder.path().join("out.s"));
        let bytes = b"\xef\xbb\xbf// caf\xe9\r\n\r\n\tret";
        fs::write(&from, bytes).unwrap();
        write_text(Some(&to), &Input::read(&from).unwrap().text).unwrap();
        assert_eq!(fs::read(to).unwrap(), bytes);
    }

    #[test]
    fn a_missing_file_and_a_directory_are_named() {
        let folder = tempfile::tempdir().unwrap();
        assert!(refusal(&folder.path().join("gone.s")).ends_with("gone.s: no such file or directory"));
        assert!(refusal(folder.path()).ends_with(": it is a directory"));
    }

    #[test]
    fn binary_and_utf16_are_refused() {
        let reason = |reader: &mut dyn Read| read_text_bytes(reader).unwrap_err().to_string();
        assert!(reason(&mut &b"\x7fELF\x02\x01\x01\0"[..]).contains("binary"));
        assert!(reason(&mut io::repeat(0)).contains("binary"));
        assert!(reason(&mut &b"\xff\xfer\0e\0t\0"[..]).contains("UTF-16"));
    }
}
