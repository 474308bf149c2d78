//! Lets the caller try the variants of a function's loops before it picks one for each.

use fugato_ir::{Function, FunctionId, Module};

use crate::passes::{Runner, Subject};
use crate::widen::Site;
use crate::{Options, Report};

/// A function whose loops have variants.
pub struct Candidates<'a> {
    pub module: &'a Module,
    pub function: FunctionId,
    pub sites: Vec<Site>,
    pub(crate) options: &'a Options,
}

/// For each site of a function, the number of its variant.
pub type Choices = Vec<usize>;

impl Candidates<'_> {
    /// The function as those choices would leave it, but for the iterations that widened loops leave over. So it can
    /// be timed, and must not be run. The hot loop of site `n` has the tag `n + 1`.
    pub fn trial(&self, choices: &[usize]) -> Function {
        let mut function = self.module.functions[self.function].clone();
        let subject = Subject::Trial(self.module, &mut function);
        Runner { subject, options: self.options, report: &mut Report::default() }
            .finish(&self.sites, choices);
        function
    }
}
