//! The routines that compilers for a core call by themselves, such as division.
//!
//! A description gives each as a meaning over fixed registers, or as the name of a C library function.

use crate::mistake::Blame;
use crate::{Machine, Meaning};

fn is_name(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Machine {
    /// What a call of the routine does. Unless the meaning branches, it then returns.
    pub fn routine(&self, name: &str) -> Option<Meaning> {
        Meaning::compile(self.routines.get(name).filter(|text| !is_name(text))?, &[], self).ok()
    }

    /// The usual name of the library function that a routine stands for, or else the name itself.
    pub fn routine_alias<'a>(&'a self, name: &'a str) -> &'a str {
        let alias = self.routines.get(name).filter(|text| is_name(text)).map(String::as_str);
        alias.or_else(|| self.usual_helper_name(name)).unwrap_or(name)
    }

    /// The cycles that a call of the routine is assumed to take, if the description says.
    pub fn routine_cycles(&self, name: &str) -> Option<u32> {
        self.routine_cycles.get(name).or_else(|| self.routine_cycles.get(self.routine_alias(name))).copied()
    }

    pub(crate) fn routine_mistakes(&self) -> impl Iterator<Item = Blame> {
        self.routines.iter().filter(|(_, text)| !is_name(text)).filter_map(|(name, text)| {
            let mistake = Meaning::compile(text, &[], self).err()?;
            Some(Blame::new(&["routines", name], format!("routine `{name}`: {mistake}")))
        })
    }
}
