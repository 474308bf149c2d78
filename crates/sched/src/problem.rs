//! The scheduling problem: operations, the arcs between them, and the resources that they hold.

/// Operations to be given dates. Everything refers to everything else by its index here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub resources: Vec<Resource>,
    pub register_classes: Vec<RegisterClass>,
    pub operations: Vec<Operation>,
    pub values: Vec<Value>,
    pub arcs: Vec<Arc>,
}

/// Something of which only `capacity` can be held in any one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub name: String,
    pub capacity: u32,
}

/// `amount` of a resource, held `cycle` cycles after the operation starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Usage {
    pub resource: usize,
    pub cycle: u32,
    pub amount: u32,
}

/// One way to run an operation: all that it then holds.
pub type ReservationTable = Vec<Usage>;

/// A unit of work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operation {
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
    pub from: usize,
    pub to: usize,
    pub latency: i64,
    pub distance: u32,
    /// The value that flows along the arc, if one does.
    pub value: Option<usize>,
}

/// A result that holds `size` registers from the start of its first producer to the start of its
/// last consumer. The arcs that name it say which operations those are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub class: usize,
    pub size: u32,
}

/// Interchangeable registers, of which at most `limit` may be held in any one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterClass {
    pub name: String,
    pub limit: Option<u32>,
}
