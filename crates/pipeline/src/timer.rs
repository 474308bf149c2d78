//! What code costs, by the simulator's timing model.

use fugato_machine::{Instruction, Machine};
use fugato_sim::{Clock, Prepared};

pub(crate) struct Timer<'m> {
    pub machine: &'m Machine,
    idle: Clock<'m>,
}

impl<'m> Timer<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, idle: Clock::new(machine) }
    }

    pub fn prepare<'a>(&self, code: impl IntoIterator<Item = &'a Vec<Instruction>>) -> Vec<Prepared<'m>> {
        // Without bundles, a skip and the instruction after it are kept together but issue one by one.
        let width = if crate::bundles::has_bundles(self.machine) { usize::MAX } else { 1 };
        code.into_iter()
            .flat_map(|bundle| bundle.chunks(width))
            .map(|bundle| self.idle.prepare(bundle))
            .collect()
    }

    /// The clock after the bundles have run on an idle core.
    pub fn run<'a>(&self, bundles: impl IntoIterator<Item = &'a Prepared<'m>>) -> Clock<'m>
    where
        'm: 'a,
    {
        let mut clock = self.idle.clone();
        for bundle in bundles {
            clock.issue_prepared(bundle);
        }
        clock
    }

    /// Cycles a pass, when the code runs as a loop. Issue groups may repeat only every other pass.
    pub fn period(&self, code: &[Prepared<'m>]) -> f64 {
        let (warming, measured) = if code.len() < 32 { (3, 4) } else { (1, 2) };
        let mut clock = self.idle.clone();
        let mut run_passes = |count: usize| {
            for _ in 0..count {
                code.iter().for_each(|bundle| _ = clock.issue_prepared(bundle));
                code.last().into_iter().for_each(|closing| clock.leave(closing));
            }
            clock.now()
        };
        let start = run_passes(warming);
        (run_passes(measured) - start) as f64 / measured as f64
    }
}
