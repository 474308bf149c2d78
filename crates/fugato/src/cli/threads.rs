//! How many threads work at once.

use fugato_ir::STACK_BYTES;

/// Sets up the pool of threads. Under a cap on address space there are fewer than were asked for, since each
/// has a large stack, and the heap needs room too.
pub fn start(asked: Option<u8>) {
    let affordable = address_space().map(|bytes| (bytes / (4 * STACK_BYTES as u64)).max(1) as usize);
    let count = match (asked.map(usize::from), affordable) {
        (None, None) => return,
        (asked, affordable) => {
            let cores = || std::thread::available_parallelism().map_or(1, usize::from);
            asked.unwrap_or_else(cores).min(affordable.unwrap_or(usize::MAX))
        }
    };
    // If threads cannot be started, the passes fall back on fewer.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(count).build_global();
}

#[cfg(unix)]
fn address_space() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
