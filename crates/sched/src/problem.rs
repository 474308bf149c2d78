//! The scheduling problem: operations, the arcs between them, and the resources that they hold.

/// Operations to be given dates. Everything refers to everything else by its index here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    /// What operations hold.
    pub resources: Vec<Resource>,
    /// What values hold.
    pub register_classes: Vec<RegisterClass>,
    /// Best given in the order of the source, which the schedulers fall back on when registers are scarce.
    pub operations: Vec<Operation>,
    /// The results that arcs carry.
    pub values: Vec<Value>,
    /// The dependences.
    pub arcs: Vec<Arc>,
}

/// Something of which only `capacity` can be held in any one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// For messages.
    pub name: String,
    /// How much there is.
    pub capacity: u32,
}

/// `amount` of a resource, held `cycle` cycles after the operation starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Usage {
    /// An index into [`Problem::resources`].
    pub resource: usize,
    /// 0 is the cycle in which the operation starts.
    pub cycle: u32,
    /// How much is held.
    pub amount: u32,
}

/// One way to run an operation: all that it then holds.
pub type ReservationTable = Vec<Usage>;

/// A unit of work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operation {
    /// For messages.
    pub name: String,
    /// The operation runs in exactly one of these ways. With none, it holds nothing.
    pub alternatives: Vec<ReservationTable>,
    /// Cycles from its start to its completion, which makespan and lateness count.
    pub duration: u32,
    /// It may not start before this date.
    pub release: Option<i64>,
    /// It must be complete by this date.
    pub deadline: Option<i64>,
}

/// Demands `date(to) - date(from) >= latency - distance * II`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arc {
    /// An index into [`Problem::operations`].
    pub from: usize,
    /// Likewise.
    pub to: usize,
    /// May be 0 or negative. Operations on a circuit whose latencies and distances are all 0 share a cycle.
    pub latency: i64,
    /// How many iterations later `to` is.
    pub distance: u32,
    /// The value that flows along the arc, if one does.
    pub value: Option<usize>,
}

/// A result that holds `size` registers from the start of its first producer to the start of its
/// last consumer. The arcs that name it say which operations those are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// An index into [`Problem::register_classes`].
    pub class: usize,
    /// In registers.
    pub size: u32,
}

/// Interchangeable registers, of which at most `limit` may be held in any one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterClass {
    /// For messages.
    pub name: String,
    /// Without one, the registers are only counted and kept few.
    pub limit: Option<u32>,
}
