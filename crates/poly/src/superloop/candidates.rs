//! Runs steps 1 to 6, which give the legal schedules that `superloop` and `compile` choose among.

use super::exact::{Dependences, Space, Verdict};
use super::nest::{Nest, Schedule};
use super::reorder::{self, Strategy};
use super::sample::Sample;
use super::{dump, rebuild, recognize};
use crate::{Method, Options, Outcome, Step};

/// isl's elementary steps, for each run of its scheduler.
const MOST_SCHEDULER_OPERATIONS: u32 = 1_500_000;

pub struct Candidate {
    pub schedule: Schedule,
    pub is_from_isl: bool,
}

pub struct Search<'a> {
    pub nest: &'a Nest<'a>,
    pub sample: Sample,
    pub dependences: Dependences<'a>,
    pub options: &'a Options,
    pub outcome: &'a mut Outcome,
}

impl Search<'_> {
    pub fn dump(&mut self, step: Step, text: impl FnOnce(&Self) -> String) {
        if self.options.dumped.contains(&step) {
            let text = text(self);
            self.outcome.dumps.push((step, text));
        }
    }

    /// The distinct legal schedules.
    pub fn candidates(&mut self) -> Option<Vec<Candidate>> {
        let nest = self.nest;
        self.dump(Step::Sizes, |search| dump::sizes(nest, &search.sample));
        self.dump(Step::Instances, |search| {
            dump::instances(nest, &search.sample, 0..search.sample.instances.len())
        });
        let (mut orders, mut schedules, mut legal) = (Vec::new(), Vec::new(), Vec::new());
        for strategy in Strategy::all() {
            let Some(order) =
                reorder::reorder(nest, &self.sample, strategy).filter(|order| !orders.contains(order))
            else {
                continue;
            };
            let title = format!("candidate {}\n", orders.len() + 1);
            let numbers = || order.iter().map(|(number, _)| *number);
            self.dump(Step::Reorder, |search| {
                title.clone() + &dump::instances(nest, &search.sample, numbers())
            });
            let loops = recognize::recognize(order.iter().map(|(number, dates)| {
                let instance = &self.sample.instances[*number];
                (
                    instance.statement,
                    [&instance.point[..nest.members[instance.statement].depth()], dates].concat(),
                )
            }));
            self.dump(Step::Loops, |_| title.clone() + &dump::loops(nest, &loops));
            if let Some(schedule) =
                rebuild::rebuild(nest, &loops).filter(|schedule| !schedules.contains(schedule))
                && self.admit(&title, &schedule, &mut schedules)?
            {
                self.outcome.has_new_order |= !numbers().is_sorted();
                legal.push(Candidate { schedule, is_from_isl: false });
            }
            orders.push(order);
        }
        for fuses in [true, false].into_iter().filter(|_| self.options.method == Method::Auto) {
            let proposal =
                Space::new(nest, MOST_SCHEDULER_OPERATIONS).and_then(|space| space.propose(nest, fuses));
            let schedule = proposal.and_then(|text| rebuild::read_proposal(nest, &text));
            if let Some(schedule) = schedule.filter(|schedule| !schedules.contains(schedule))
                && self.admit("from isl's scheduler\n", &schedule, &mut schedules)?
            {
                legal.push(Candidate { schedule, is_from_isl: true });
            }
        }
        Some(legal)
    }

    /// Tells whether the schedule is legal, and adds it to those that are `known`.
    fn admit(&mut self, title: &str, schedule: &Schedule, known: &mut Vec<Schedule>) -> Option<bool> {
        let nest = self.nest;
        known.push(schedule.clone());
        self.dump(Step::Schedule, |_| format!("{title}{}\n", dump::schedule(nest, schedule).join("\n")));
        let verdict = self.dependences.judge(schedule)?;
        self.dump(Step::Legality, |_| match &verdict {
            Verdict::Illegal([from, to]) => {
                format!("{title}illegal: it breaks a dependence from S{from} to S{to}\n")
            }
            Verdict::Legal(carried) => {
                format!("{title}legal\n{}", dump::parallel_loops(nest, schedule, carried))
            }
        });
        Some(matches!(verdict, Verdict::Legal(_)))
    }
}
