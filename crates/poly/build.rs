//! Links the system's isl.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // gcc needs isl too, so Debian has the library even without its development package.
    #[cfg(feature = "isl")]
    if pkg_config::probe_library("isl").is_err() {
        println!("cargo::rustc-link-lib=dylib:+verbatim=libisl.so.23");
    }
}
