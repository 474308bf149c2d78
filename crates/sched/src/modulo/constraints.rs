//! The prices of the local search's constraints, and which of them are broken.

/// Every price starts here, and decays toward it.
const BASE_PRICE: i64 = 4;
/// Prices decay after this many raises, so that old trouble is forgotten.
const DECAY_PERIOD: u64 = 200;

/// Cells are numbered first, then edges, then register rows.
pub(super) struct Constraints {
    pub prices: Vec<i64>,
    broken: Vec<usize>,
    /// By constraint, its place in `broken`.
    position: Vec<Option<u32>>,
    raises: u64,
}

impl Constraints {
    pub fn new(count: usize) -> Self {
        Self { prices: vec![BASE_PRICE; count], broken: Vec::new(), position: vec![None; count], raises: 0 }
    }

    pub fn broken(&self) -> &[usize] {
        &self.broken
    }

    pub fn raise(&mut self, constraint: usize) {
        self.prices[constraint] += 1;
        self.raises += 1;
        if self.raises.is_multiple_of(DECAY_PERIOD) {
            self.prices.iter_mut().for_each(|price| *price = BASE_PRICE + (*price - BASE_PRICE) * 4 / 5);
        }
    }

    pub fn set_broken(&mut self, constraint: usize, broken: bool) {
        match (self.position[constraint], broken) {
            (None, true) => {
                self.position[constraint] = Some(self.broken.len() as u32);
                self.broken.push(constraint);
            }
            (Some(position), false) => {
                self.broken.swap_remove(position as usize);
                if let Some(&moved) = self.broken.get(position as usize) {
                    self.position[moved] = Some(position);
                }
                self.position[constraint] = None;
            }
            _ => {}
        }
    }
}
