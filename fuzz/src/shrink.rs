//! Makes a failing case small, by deleting lines for as long as it fails in the same way.

use fugato_driver::Settings;
use fugato_machine::Machine;
use fugato_sched::Effort;

use crate::{Case, Flaw, judge};

/// Runs of so many lines are tried. Three make a bundle with its brackets.
const LENGTHS: [usize; 5] = [16, 6, 3, 2, 1];

pub fn shrink(machine: &Machine, case: &Case, flaw: Flaw) -> Case {
    shrink_while(case, |smaller| judge(machine, smaller).failure.is_some_and(|failure| failure.flaw == flaw))
}

/// A case from which no line can be taken without `fails` ceasing to hold.
pub fn shrink_while(case: &Case, fails: impl Fn(&Case) -> bool) -> Case {
    let plain = Case { settings: Settings { effort: Effort::Quick, ..Settings::default() }, ..case.clone() };
    let mut best = if fails(&plain) { plain } else { case.clone() };
    loop {
        let before = best.text.len();
        for length in LENGTHS {
            for at in (0..best.text.lines().count()).rev() {
                let lines = Vec::from_iter(best.text.split_inclusive('\n'));
                let Some(rest) = lines.get(at + length..) else { continue };
                // Without its declaration a function would follow no convention, and be another case.
                if lines[at..at + length].iter().any(|line| line.contains(".globl")) {
                    continue;
                }
                let smaller = Case { text: lines[..at].concat() + &rest.concat(), ..best.clone() };
                if fails(&smaller) {
                    best = smaller;
                }
            }
        }
        if best.text.len() == before {
            return best;
        }
    }
}
