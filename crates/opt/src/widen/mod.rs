//! Runs several iterations of a `For` in lockstep: in the lanes of vectors, or as copies of each operation.
//!
//! On an innermost loop, lanes are vectorization. On an outer loop they are outer-loop vectorization, and copies are
//! unroll-and-jam. A value that is the same in all those iterations is computed once, which makes register tiles.
//!
//! Nothing here decides what pays. `sites` lists the legal variants of each loop, and the caller picks one.
//!
//! | Module | Finds or makes |
//! |---|---|
//! | `body` | the values that differ between iterations, and the accesses |
//! | `carried`, `dots` | what each carried value is, and the sums that dot products can do |
//! | `runs` | the accesses that become vectors, and the alignment that they need |
//! | `order`, `checks` | whether memory allows lockstep, and the tests that must pass at run time |
//! | `forms` | whether each value is needed as a vector or as scalars |
//! | `frame`, `lockstep`, `transfers` | the new loops, their body, and its loads and stores |

mod body;
mod carried;
mod checks;
mod dots;
mod forms;
mod frame;
mod lockstep;
mod order;
mod plan;
mod runs;
mod sites;
mod transfers;

use std::fmt;

use fugato_ir::{Function, Op, OpKind};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::nest::child_loops;
use crate::edit::{Substitution, append, rewrite};
use crate::loops::expand::{Counters, Expander};
use order::Apart;
use plan::Plan;
pub use sites::{Site, sites};

/// How iterations that run together are held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Lanes,
    Copies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// How many levels the loop is above the innermost one.
    pub height: usize,
    pub packing: Packing,
    pub factor: u32,
}

/// Outer loops come first. A second step at one height takes what the first leaves over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub steps: Vec<Step>,
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Step { height, packing, factor }: &Step| {
            let packing = if *packing == Packing::Lanes { "lanes" } else { "copies" };
            format!("{factor} {packing} at height {height}")
        };
        let steps = Vec::from_iter(self.steps.iter().map(describe)).join(", ");
        formatter.write_str(if steps.is_empty() { "as it is" } else { &steps })
    }
}

/// A loop, and the steps that it and those inside it have yet to take.
pub struct Task {
    op: Op,
    height: usize,
    steps: Vec<Step>,
    apart: Apart,
}

/// Takes the steps of the chosen variants, one for each loop at a time.
pub struct Progress {
    tasks: Vec<Task>,
    /// A trial leaves out the iterations that are left over, so it can be timed but not run.
    is_trial: bool,
}

impl Progress {
    /// In a trial, the hot loop of site `n` gets the tag `n + 1`.
    pub fn new(function: &mut Function, sites: &[Site], choices: &[usize], is_trial: bool) -> Self {
        let mut tasks = Vec::new();
        for (tag, (site, &choice)) in (1..).zip(sites.iter().zip(choices)) {
            if let (OpKind::For(hints), true) = (&mut function[site.loops[0]].kind, is_trial) {
                hints.tag = tag;
            }
            let steps = site.variants[choice].steps.clone();
            if let Some(&Step { height, .. }) = steps.first() {
                tasks.push(Task { op: site.loops[height], height, steps, apart: Apart::new() });
            }
        }
        Self { tasks, is_trial }
    }

    /// How the next steps pack their iterations. None if all is done.
    pub fn next_packing(&self) -> Option<Packing> {
        self.tasks.first().map(|task| task.steps[0].packing)
    }

    /// A step that has become illegal is passed over. The function needs tidying afterwards.
    pub fn advance(&mut self, function: &mut Function, context: Context) {
        let counters = Counters::add_to(function);
        let mut aliases = Aliases::new(function);
        let mut planned = FxHashMap::default();
        for task in std::mem::take(&mut self.tasks) {
            if !aliases.evolution.nest.loops.contains(&task.op) {
                continue;
            }
            match Plan::new(function, &mut aliases, context.target, task.op, task.steps[0], &task.apart) {
                Some(plan) => drop(planned.insert(task.op, (plan, task))),
                None => self.add_task(function, Task { steps: task.steps[1..].to_vec(), ..task }),
            }
        }
        let expander = Expander { evolution: &aliases.evolution, counters: &counters };
        let mut substitution = Substitution::default();
        rewrite(function, |builder, op| {
            let Some((plan, Task { height, steps, apart, .. })) = planned.remove(&op) else {
                return append(builder, op);
            };
            let made = frame::emit(builder, &plan, &expander, self.is_trial);
            substitution.replace_all(&builder.results(op), &made.results);
            let lower = steps.iter().copied().filter(|step| step.height < height).collect();
            let checked = apart.iter().chain(&plan.apart).copied().collect();
            self.add_task(builder.function, Task { op: made.main, height, steps: lower, apart: checked });
            if let Some(op) = made.rest {
                self.add_task(builder.function, Task { op, height, steps: steps[1..].to_vec(), apart });
            }
        });
        substitution.finish(function);
    }

    /// Goes down to the loop that the task's first step is for.
    fn add_task(&mut self, function: &Function, mut task: Task) {
        let Some(&Step { height, .. }) = task.steps.first() else { return };
        while task.height > height {
            let [child] = child_loops(function, task.op)[..] else { return };
            (task.op, task.height) = (child, task.height - 1);
        }
        self.tasks.push(task);
    }
}
