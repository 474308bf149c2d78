//! The resource automaton.

use fugato_sched::{Automaton, ReservationTable, Usage};

fn holding(resource: usize, cycles: u32) -> ReservationTable {
    (0..cycles).map(|cycle| Usage { resource, cycle, amount: 1 }).collect()
}

#[test]
fn the_choice_of_an_alternative_is_deferred() {
    let mut automaton = Automaton::new(&[1, 1]);
    let either = automaton.add_class(&[holding(0, 1), holding(1, 1)]);
    let state = automaton.issue(automaton.start(), either).unwrap();
    for slot in 0..2 {
        let fixed = automaton.add_class(&[holding(slot, 1)]);
        let full = automaton.issue(state, fixed).unwrap();
        assert_eq!(automaton.issue(full, either), None);
        assert_eq!(automaton.advance(full), automaton.start());
    }
}

#[test]
fn a_unit_stays_busy_for_its_whole_table() {
    let mut automaton = Automaton::new(&[1]);
    let divide = automaton.add_class(&[holding(0, 20)]);
    let mut state = automaton.issue(automaton.start(), divide).unwrap();
    for _ in 0..20 {
        assert_eq!(automaton.issue(state, divide), None);
        state = automaton.advance(state);
    }
    assert_eq!(state, automaton.start());
}

#[test]
fn classes_are_interned_and_an_empty_one_holds_nothing() {
    let mut automaton = Automaton::new(&[1, 1]);
    let class = automaton.add_class(&[holding(0, 1), holding(1, 2)]);
    assert_eq!(automaton.add_class(&[holding(1, 2), holding(0, 1)]), class);
    let nothing = automaton.add_class(&[]);
    assert_eq!(automaton.issue(automaton.start(), nothing), Some(automaton.start()));
}
