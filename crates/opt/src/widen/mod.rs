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
//! | `carried` | what each carried value is |
//! | `dots`, `records` | the sums that dot products can do, and the extremes that are kept with their places |
//! | `runs` | the accesses that become vectors, and the alignment that they need |
//! | `order`, `checks` | whether memory allows lockstep, and the tests that must pass at run time |
//! | `forms` | whether each value is needed as a vector or as scalars |
//! | `interchange`, `distribute`, `superloop` | other orders of the iterations, which lockstep may follow |
//! | `frame`, `lockstep`, `transfers` | the new loops, their body, and its loads and stores |

mod body;
mod carried;
mod checks;
mod distribute;
mod dots;
mod forms;
mod frame;
mod interchange;
mod lanes;
mod lockstep;
mod order;
mod plan;
mod records;
mod runs;
mod sites;
mod superloop;
mod transfers;
mod variant;

use std::sync::Arc;

use fugato_ir::{Builder, Function, Op, OpKind, Unroll, Value};
use rustc_hash::FxHashMap;

use crate::analysis::alias::Aliases;
use crate::analysis::nest::child_loops;
use crate::edit::{Substitution, append, rewrite};
use crate::loops::expand::{Counters, Expander};
use crate::{Context, Costs};
pub use body::fits_lane;
pub(crate) use carried::is_induction;
use distribute::Distribution;
use interchange::Interchange;
use order::Apart;
use plan::Gang;
pub use sites::{Site, sites};
use superloop::Reordering;
pub use variant::{Action, Companion, Step, Variant};

/// A loop, and the steps that it and those inside it have yet to take.
pub struct Task {
    op: Op,
    height: usize,
    steps: Vec<Step>,
    apart: Apart,
    reordering: Option<Arc<Reordering>>,
}

impl Task {
    fn new(op: Op, height: usize, steps: Vec<Step>, apart: Apart) -> Self {
        Self { op, height, steps, apart, reordering: None }
    }
}

/// What a step will do to its loop.
enum Change {
    Widen(Box<Gang>),
    Unroll(u32),
    Interchange(Interchange),
    Distribute(Distribution),
    Reorder(Arc<Reordering>),
}

impl Change {
    fn plan(function: &Function, aliases: &mut Aliases, target: &Costs, task: &Task) -> Option<Self> {
        let (op, step) = (task.op, task.steps[0]);
        match step.action {
            Action::Lanes | Action::Copies => {
                Gang::new(function, aliases, target, op, step, &task.apart).map(Box::new).map(Self::Widen)
            }
            Action::Unroll => Some(Self::Unroll(step.factor)),
            Action::Interchange => Interchange::plan(function, aliases, op).map(Self::Interchange),
            Action::Distribute => Distribution::plan(function, aliases, op).map(Self::Distribute),
            Action::Reorder => task.reordering.clone().map(Self::Reorder),
        }
    }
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
            if let (OpKind::For(hints), true) = (&mut function[site.loops[site.hot_height]].kind, is_trial) {
                hints.tag = tag;
            }
            let Variant { steps, reordering } = site.variants[choice].clone();
            if let Some(&Step { height, .. }) = steps.first() {
                tasks.push(Task { op: site.loops[height], height, steps, apart: Apart::new(), reordering });
            }
        }
        Self { tasks, is_trial }
    }

    /// What the next steps do. None if all is done.
    pub fn next_action(&self) -> Option<Action> {
        self.tasks.first().map(|task| task.steps[0].action)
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
            match Change::plan(function, &mut aliases, context.target, &task) {
                Some(change) => drop(planned.insert(task.op, (change, task))),
                None => self.add_task(function, Task { steps: task.steps[1..].to_vec(), ..task }),
            }
        }
        let expander = Expander { evolution: &aliases.evolution, counters: &counters };
        let mut substitution = Substitution::default();
        rewrite(function, |builder, op| match planned.remove(&op) {
            Some((change, task)) => {
                let results = self.make(builder, &expander, change, task);
                substitution.replace_all(&builder.results(op), &results);
            }
            None => append(builder, op),
        });
        substitution.finish(function);
    }

    /// Appends what takes the place of the task's loop, and gives what stands for its results.
    fn make(&mut self, builder: &mut Builder, expander: &Expander, change: Change, task: Task) -> Vec<Value> {
        let Task { op, mut height, steps, apart, .. } = task;
        let (loops, results, later) = match change {
            Change::Widen(gang) => {
                let made = frame::emit(builder, &gang, expander, self.is_trial);
                let lower = steps.iter().copied().filter(|step| step.height < height).collect();
                let checked = apart.iter().chain(&gang.main().apart).copied().collect();
                self.add_task(builder.function, Task::new(made.main, height, lower, checked));
                let later = steps[1..].iter().copied().filter(|step| step.action != Action::Unroll);
                (Vec::from_iter(made.rest), made.results, later.collect())
            }
            Change::Unroll(times) => {
                if let OpKind::For(hints) = &mut builder.function[op].kind {
                    hints.unroll = Unroll::Times(times);
                }
                append(builder, op);
                (Vec::new(), builder.results(op), Vec::new())
            }
            Change::Interchange(interchange) => {
                (vec![interchange.emit(builder)], Vec::new(), steps[1..].to_vec())
            }
            Change::Distribute(distribution) => {
                let (loops, results) = distribution.emit(builder);
                (loops, results, steps[1..].to_vec())
            }
            Change::Reorder(reordering) => {
                height = 0;
                (superloop::emit(builder, &reordering, self.is_trial), Vec::new(), steps[1..].to_vec())
            }
        };
        for op in loops {
            self.add_task(builder.function, Task::new(op, height, later.clone(), apart.clone()));
        }
        results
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
