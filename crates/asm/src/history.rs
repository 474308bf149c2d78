//! The register dependences of straight code, found in one walk from the top.

use fugato_machine::Reg;
use rustc_hash::FxHashMap;

/// The last bundle that wrote a unit, and who has read the unit since. Instructions are given by their positions.
#[derive(Clone, Debug, Default)]
pub struct Touches {
    pub writers: Vec<usize>,
    pub readers: Vec<usize>,
}

/// What has happened to each unit, physical or virtual.
#[derive(Clone, Debug, Default)]
pub struct History(FxHashMap<Reg, Touches>);

impl History {
    pub fn writers(&self, unit: Reg) -> &[usize] {
        self.0.get(&unit).map_or(&[], |touches| &touches.writers)
    }

    /// Notes a read, and gives the writes that it must follow.
    pub fn read(&mut self, at: usize, unit: Reg) -> Vec<usize> {
        let touches = self.0.entry(unit).or_default();
        touches.readers.push(at);
        touches.writers.clone()
    }

    /// Notes a write by a member of the bundle that starts at `first`, and gives all that it must not precede.
    pub fn write(&mut self, at: usize, unit: Reg, first: usize) -> Touches {
        let earlier = self.0.remove(&unit).unwrap_or_default();
        let partners = earlier.writers.iter().copied().filter(|&writer| writer >= first && writer != at);
        self.0.insert(unit, Touches { writers: partners.chain([at]).collect(), readers: Vec::new() });
        earlier
    }

    /// Notes a write by code that is not being ordered.
    pub fn forget(&mut self, unit: Reg) {
        self.0.remove(&unit);
    }
}
