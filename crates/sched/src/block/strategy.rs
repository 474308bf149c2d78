//! The ways to list-schedule a block.

/// What a list scheduler steps through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Cycles: each is filled with the most urgent operations that are ready (Graham).
    Cycle,
    /// Operations: the most urgent takes its first free date, which may leave earlier cycles open.
    Operation,
}

/// Which operation is the more urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// The one with the longer path to the end.
    CriticalPath,
    /// The same, where each path is lengthened by the resources that the operation's descendants need
    /// (after Leung, Palem and Pnueli).
    ModifiedDeadline,
}

/// The end of the block that scheduling starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The start.
    TopDown,
    /// The end.
    BottomUp,
    /// Each in turn, with the dates of one pass as the priorities of the next.
    Bidirectional,
}

/// One list scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// What it steps through.
    pub driver: Driver,
    /// What it takes first.
    pub priority: Priority,
    /// Where it starts.
    pub direction: Direction,
}

impl Strategy {
    /// Every strategy, cheapest first.
    pub fn all() -> impl Iterator<Item = Self> {
        [Direction::TopDown, Direction::BottomUp, Direction::Bidirectional].into_iter().flat_map(
            |direction| {
                [Priority::CriticalPath, Priority::ModifiedDeadline].into_iter().flat_map(move |priority| {
                    [Driver::Operation, Driver::Cycle].map(|driver| Self { driver, priority, direction })
                })
            },
        )
    }
}
