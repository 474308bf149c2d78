//! The simulator against QEMU, and on whole programs.

mod qemu;
