//! The resource automaton that the clones of one clock share.

use fugato_machine::Machine;
use fugato_sched::{Automaton, ClassId, ReservationTable, State};
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub(super) struct Resources {
    pub automaton: Automaton,
    /// By the address of the tables, which the machine owns and never moves.
    classes: FxHashMap<usize, ClassId>,
}

impl Resources {
    pub fn new(machine: &Machine) -> Self {
        let capacities: Vec<u32> = machine.resources.iter().map(|resource| resource.capacity).collect();
        Self { automaton: Automaton::new(&capacities), classes: FxHashMap::default() }
    }

    /// The state once all members have started in the current cycle, if they can.
    pub fn issue(&mut self, state: State, members: &[&[ReservationTable]]) -> Option<State> {
        members.iter().try_fold(state, |state, tables| {
            let class = self.classes.entry(tables.as_ptr().addr());
            let class = *class.or_insert_with(|| self.automaton.add_class(tables));
            self.automaton.issue(state, class)
        })
    }

    pub fn advance(&mut self, mut state: State, cycles: u64) -> State {
        for _ in 0..cycles {
            if state == self.automaton.start() {
                break;
            }
            state = self.automaton.advance(state);
        }
        state
    }
}
