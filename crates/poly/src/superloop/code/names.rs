//! Names for the variables of generated code, which neither clash with the file's nor shadow each other.

use std::collections::BTreeSet;

pub struct Names<'r> {
    taken: &'r BTreeSet<String>,
    /// Those in scope, each with the number of its variable.
    defined: Vec<(usize, String)>,
}

impl<'r> Names<'r> {
    pub fn new(taken: &'r BTreeSet<String>) -> Self {
        Self { taken, defined: Vec::new() }
    }

    pub fn define(&mut self, variable: usize, wanted: &str) -> String {
        let is_free =
            |name: &String| !self.taken.contains(name) && self.defined.iter().all(|(_, known)| known != name);
        let mut names =
            [wanted.to_owned()].into_iter().chain((1..).map(|number| format!("{wanted}_{number}")));
        let name = names.find(is_free).expect("there are numbers enough");
        self.defined.push((variable, name.clone()));
        name
    }

    pub fn find(&self, variable: usize) -> Option<&str> {
        self.defined.iter().rfind(|(own, _)| *own == variable).map(|(_, name)| name.as_str())
    }

    /// Gives what [`Self::leave`] takes at the end of the scope.
    pub fn enter(&self) -> usize {
        self.defined.len()
    }

    pub fn leave(&mut self, mark: usize) {
        self.defined.truncate(mark);
    }
}
