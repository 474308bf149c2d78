//! Small systems of linear equations over the integers.

/// Equations in echelon form. Each row has the factors of the unknowns, and then any right-hand sides.
#[derive(Clone, Debug)]
pub struct Equations {
    unknowns: usize,
    /// Each with the column of its pivot, which is zero in all others.
    rows: Vec<(usize, Vec<i64>)>,
    is_contradictory: bool,
}

fn gcd(first: i64, second: i64) -> i64 {
    if second == 0 { first.abs() } else { gcd(second, first % second) }
}

fn eliminate(row: &mut [i64], column: usize, pivot: &[i64]) {
    let factor = row[column];
    row.iter_mut().zip(pivot).for_each(|(own, other)| *own = *own * pivot[column] - factor * other);
    let divisor = row.iter().copied().fold(0, gcd).max(1);
    row.iter_mut().for_each(|own| *own /= divisor);
}

pub fn dot(first: &[i64], second: &[i64]) -> i64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

impl Equations {
    pub fn new(unknowns: usize) -> Self {
        Self { unknowns, rows: Vec::new(), is_contradictory: false }
    }

    pub fn rank(&self) -> usize {
        self.rows.len()
    }

    fn reduced(&self, row: &[i64]) -> (Option<usize>, Vec<i64>) {
        let mut row = row.to_vec();
        self.rows.iter().for_each(|(column, pivot)| eliminate(&mut row, *column, pivot));
        (row[..self.unknowns].iter().position(|&factor| factor != 0), row)
    }

    pub fn is_independent(&self, row: &[i64]) -> bool {
        self.reduced(row).0.is_some()
    }

    /// Tells whether the row is independent of those before.
    pub fn add(&mut self, row: &[i64]) -> bool {
        let (column, row) = self.reduced(row);
        let Some(column) = column else {
            self.is_contradictory |= row.iter().any(|&side| side != 0);
            return false;
        };
        self.rows.iter_mut().for_each(|(_, other)| eliminate(other, column, &row));
        self.rows.push((column, row));
        true
    }

    /// The integers that give the right-hand side of that number. An unknown that is free is zero.
    pub fn solve(&self, side: usize) -> Option<Vec<i64>> {
        let mut solution = vec![0; self.unknowns];
        for (column, row) in &self.rows {
            let wanted = row[self.unknowns + side];
            solution[*column] = (wanted % row[*column] == 0).then(|| wanted / row[*column])?;
        }
        (!self.is_contradictory).then_some(solution)
    }
}

/// For each row, the step of the counters that raises it by one and leaves the others. None if there is no such
/// step, as for a row that those before it determine.
pub fn directions(rows: &[Vec<i64>], depth: usize) -> Vec<Option<Vec<i64>>> {
    let mut equations = Equations::new(depth);
    let is_new = Vec::from_iter(rows.iter().enumerate().map(|(at, row)| {
        let sides = (0..rows.len()).map(|side| i64::from(side == at));
        let whole = Vec::from_iter(row.iter().copied().chain(sides));
        equations.is_independent(&whole) && equations.add(&whole)
    }));
    (0..rows.len()).map(|at| equations.solve(at).filter(|_| is_new[at])).collect()
}
