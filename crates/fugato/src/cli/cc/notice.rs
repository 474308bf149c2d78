//! Lets the many calls of one build say a thing once, through empty files in the temporary folder.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

/// After so long without the same notice, the next call belongs to another build.
const PAUSE_BETWEEN_BUILDS: Duration = Duration::from_secs(600);

/// Whether no recent call in this folder had the same notice. In doubt it is news.
pub fn is_news(notice: &str) -> bool {
    let mut hasher = DefaultHasher::new();
    (notice, std::env::current_dir().ok()).hash(&mut hasher);
    let marker = std::env::temp_dir().join(format!("fugato-notice-{:016x}", hasher.finish()));
    if !File::create_new(&marker).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        return true;
    }
    let found = fs::symlink_metadata(&marker).ok().filter(fs::Metadata::is_file);
    let Some(last) = found.and_then(|found| found.modified().ok()) else { return true };
    // If this fails, the notice only comes again sooner.
    let _ = File::open(&marker).and_then(|file| file.set_modified(SystemTime::now()));
    last.elapsed().is_ok_and(|pause| pause > PAUSE_BETWEEN_BUILDS)
}
