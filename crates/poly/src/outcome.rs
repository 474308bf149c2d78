//! What is asked of superloop scheduling, and what comes of it.
pub use fugato_base::explanation::Trace;

/// Who proposes orders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The seven steps, and also isl's own scheduler.
    #[default]
    Auto,
    /// The seven steps alone.
    Superloop,
}

/// The seven steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Sizes,
    Instances,
    Reorder,
    Loops,
    Schedule,
    Legality,
    Code,
}

impl Step {
    /// In their order, each with its name and what its dump shows.
    pub const ALL: [(Self, &str, &str); 7] = [
        (Self::Sizes, "sizes", "the small values of the parameters"),
        (Self::Instances, "instances", "the statement instances in their original order"),
        (Self::Reorder, "reorder", "each candidate's order of those instances"),
        (Self::Loops, "loops", "the loops that are recognized in each order"),
        (Self::Schedule, "schedule", "the affine schedules that are rebuilt from those loops"),
        (Self::Legality, "legality", "whether each is legal at any size, and its parallel and vector loops"),
        (Self::Code, "code", "the winner as C, before tiling"),
    ];
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Unless it is empty, the regions of other functions are left alone.
    pub functions: Vec<String>,
    pub method: Method,
    /// Whether a sum may be split among the lanes of a vector.
    pub fast_math: bool,
    /// With fewer statement instances than this, the original code runs.
    pub least_work: u64,
    pub dumped: Vec<Step>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            functions: Vec::new(),
            method: Method::Auto,
            fast_math: false,
            least_work: 16_384,
            dumped: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// The new code, or why the original stays.
    pub rewrite: Result<Rewrite, String>,
    /// Whether the seven steps found a legal order other than the original one.
    pub has_new_order: bool,
    pub dumps: Vec<(Step, String)>,
}

impl Outcome {
    pub fn kept(reason: &str) -> Self {
        Self { rewrite: Err(reason.to_owned()), has_new_order: false, dumps: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    /// Lines of C that go before and after the original code, in a block of their own. They run the original where the
    /// new code may not.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Whether isl's scheduler proposed the order.
    pub is_from_isl: bool,
    /// For each statement, as `S1(i,j,k) = (i,1,k,j)`.
    pub schedule: Vec<String>,
    /// What was done with that order, in words.
    pub features: Vec<&'static str>,
    pub trace: Trace,
}
