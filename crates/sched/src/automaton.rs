//! A resource automaton, built as it is walked (after Proebsting and Fraser, POPL 1994).
//!
//! A state is the set of occupancies that the operations issued so far can have, one for each way to
//! choose their alternatives. So no choice is made until a later operation forces it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ReservationTable;
use crate::validate::{normalized, normalized_alternatives};

/// What is held in the current cycle and the following ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(u32);

/// A set of alternative reservation tables, known to one [`Automaton`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(u32);

/// Answers whether an operation can start in the current cycle, in constant time once a transition is known.
#[derive(Clone, Debug)]
pub struct Automaton {
    capacities: Vec<u32>,
    /// A state keeps at most this many occupancies. Dropping one can only refuse an operation.
    width: usize,
    classes: Vec<Vec<ReservationTable>>,
    states: Vec<Node>,
    index: FxHashMap<Arc<[ReservationTable]>, State>,
}

#[derive(Clone, Debug)]
struct Node {
    occupancies: Arc<[ReservationTable]>,
    /// By class; the outer `None` is a transition not yet computed.
    after_issue: Vec<Option<Option<State>>>,
    after_advance: Option<State>,
}

impl Automaton {
    /// An automaton over resources with these capacities. It is exact while the operations in flight
    /// can be arranged in at most 4,096 distinct ways; beyond that it may refuse one that would fit.
    pub fn new(capacities: &[u32]) -> Self {
        Self::with_width(capacities, 4096)
    }

    pub(crate) fn with_width(capacities: &[u32], width: usize) -> Self {
        let mut automaton = Self {
            capacities: capacities.to_vec(),
            width,
            classes: Vec::new(),
            states: Vec::new(),
            index: FxHashMap::default(),
        };
        automaton.intern(vec![Vec::new()]);
        automaton
    }

    /// The class of the operations that run in one of these ways. With none, they hold nothing.
    pub fn add_class(&mut self, alternatives: &[ReservationTable]) -> ClassId {
        let mut tables = normalized_alternatives(alternatives);
        tables.sort_unstable();
        tables.dedup();
        let known = self.classes.iter().position(|class| *class == tables);
        let index = known.unwrap_or_else(|| {
            self.classes.push(tables);
            self.classes.len() - 1
        });
        ClassId(index as u32)
    }

    /// The state in which nothing is held.
    pub fn start(&self) -> State {
        State(0)
    }

    /// The state after an operation of `class` starts in the current cycle, if it can.
    pub fn issue(&mut self, state: State, class: ClassId) -> Option<State> {
        let (node, class) = (state.0 as usize, class.0 as usize);
        if let Some(&Some(known)) = self.states[node].after_issue.get(class) {
            return known;
        }
        let mut occupancies = Vec::new();
        for held in self.states[node].occupancies.iter() {
            let sums = self.classes[class].iter().map(|table| normalized(held.iter().chain(table).copied()));
            occupancies.extend(sums.filter(|sum| self.fits(sum)));
        }
        let next = (!occupancies.is_empty()).then(|| self.intern(occupancies));
        let transitions = &mut self.states[node].after_issue;
        transitions.resize(self.classes.len(), None);
        transitions[class] = Some(next);
        next
    }

    /// The state one cycle later.
    pub fn advance(&mut self, state: State) -> State {
        let node = &self.states[state.0 as usize];
        if let Some(known) = node.after_advance {
            return known;
        }
        let shifted = |held: &ReservationTable| {
            let later = held.iter().filter(|usage| usage.cycle > 0);
            later.map(|&usage| crate::Usage { cycle: usage.cycle - 1, ..usage }).collect()
        };
        let next = self.intern(node.occupancies.iter().map(shifted).collect());
        self.states[state.0 as usize].after_advance = Some(next);
        next
    }

    fn fits(&self, held: &ReservationTable) -> bool {
        held.iter().all(|usage| self.capacities.get(usage.resource).is_some_and(|&most| usage.amount <= most))
    }

    fn intern(&mut self, mut occupancies: Vec<ReservationTable>) -> State {
        occupancies.sort_unstable();
        occupancies.dedup();
        // Holding nothing is at least as good as any other occupancy.
        occupancies.truncate(if occupancies[0].is_empty() { 1 } else { self.width });
        if let Some(&known) = self.index.get(occupancies.as_slice()) {
            return known;
        }
        let state = State(self.states.len() as u32);
        let occupancies: Arc<[ReservationTable]> = occupancies.into();
        self.index.insert(Arc::clone(&occupancies), state);
        self.states.push(Node { occupancies, after_issue: Vec::new(), after_advance: None });
        state
    }
}
