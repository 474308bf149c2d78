//! Writing a result. A regular file is replaced whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::encoding::encode;
use super::failure::{Failure, describe};

const MAX_LINKS: usize = 40;

/// Like [`write_bytes`], and restores the bytes that `Input::read` had to escape.
pub fn write_text(path: Option<&Path>, text: &str) -> Result<(), Failure> {
    write_bytes(path, &encode(text))
}

/// Writes to `path`, or to standard output for `None` or `-`. A reader that has left is no failure.
pub fn write_bytes(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    let (name, outcome) = match path.filter(|&path| path != Path::new("-")) {
        Some(path) => (path.display().to_string(), write_path(path, bytes)),
        None => ("standard output".to_owned(), write_stream(io::stdout().lock(), bytes)),
    };
    outcome.map_err(|error| Failure::new(format!("cannot write {name}: {}", describe(&error))))
}

/// Writes to standard error. Nobody is left to tell if that is closed.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn write_stream(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn write_path(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = follow_links(path)?;
    let existing = fs::metadata(&target).ok();
    let is_stream = existing.as_ref().is_some_and(|found| !found.is_file() || is_descriptor(&target));
    if is_stream {
        return write_stream(OpenOptions::new().append(true).open(&target)?, bytes);
    }
    if existing.is_some() {
        // A rename would succeed even on a file that its owner has protected.
        OpenOptions::new().write(true).open(&target)?;
    }
    // Opened like any new file, so that the umask decides its permissions.
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let mut scratch = tempfile::Builder::new().prefix(".fugato").make_in(folder_of(&target), create)?;
    if let Some(existing) = existing {
        scratch.as_file().set_permissions(existing.permissions())?;
    }
    scratch.as_file_mut().write_all(bytes)?;
    scratch.persist(&target)?;
    Ok(())
}

/// The end of a chain of symbolic links, which need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() || is_descriptor(&path) {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Whether `path` names an open descriptor, as `/dev/stdout` does. Its file is the caller's to replace.
fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path).canonicalize();
    folder.is_ok_and(|folder| folder.starts_with("/proc") || folder.starts_with("/dev/fd"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::net::UnixListener;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (plain, ours) = (folder.path().join("plain"), folder.path().join("ours"));
        fs::write(&plain, "").unwrap();
        write_text(Some(&ours), "a long first text").unwrap();
        assert_eq!(mode(&ours), mode(&plain));

        fs::set_permissions(&ours, fs::Permissions::from_mode(0o750)).unwrap();
        write_text(Some(&ours), "second").unwrap();
        assert_eq!(mode(&ours), 0o750);
        assert_eq!(fs::read_to_string(&ours).unwrap(), "second");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("real", &link).unwrap();
        for text in ["while it dangles", "once it exists"] {
            write_text(Some(&link), text).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join("real")).unwrap(), text);
        }
    }

    #[test]
    fn a_pipe_is_written_in_place() {
        let (reader, writer) = io::pipe().unwrap();
        write_text(Some(Path::new(&format!("/dev/fd/{}", writer.as_raw_fd()))), "text").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "text");
    }

    #[test]
    fn a_special_file_is_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let _listener = UnixListener::bind(&path).unwrap();
        assert!(write_text(Some(&path), "text").is_err());
        assert!(!path.is_file());
    }

    #[test]
    fn a_closed_pipe_is_quiet() {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        assert!(write_stream(writer, b"text").is_ok());
    }

    #[test]
    fn a_bad_place_is_explained() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = |path: &Path| write_text(Some(path), "").unwrap_err().to_string();
        assert!(refusal(folder.path()).ends_with(": it is a directory"));
        assert!(refusal(&folder.path().join("gone/out.s")).ends_with("out.s: no such file or directory"));
        symlink("circle", folder.path().join("circle")).unwrap();
        assert!(refusal(&folder.path().join("circle")).ends_with("symbolic links"));
    }
}
