//! How much a loop must gain, and what may be spent on it.

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// A gain below this share is not worth a second copy of the loop, or a larger body.
    pub least_gain: f64,
    /// A body is not unrolled beyond this many instructions.
    pub largest_body: usize,
    /// Nor is a kernel, unless lifetimes demand it.
    pub largest_kernel: usize,
    /// What the scheduler may be asked for one loop, counted in squares of the number of operations.
    pub work: usize,
}

impl Limits {
    /// Time and code size grow with the body, so a frugal search wants a larger one to promise more.
    pub fn new(is_frugal: bool, instructions: usize) -> Self {
        if !is_frugal {
            return Self { least_gain: 0.025, largest_body: 100, largest_kernel: 200, work: 150_000 };
        }
        let least_gain = (0.1 + instructions as f64 / 500.0).min(0.3);
        Self { least_gain, largest_body: 24, largest_kernel: 48, work: 1000 }
    }
}
