//! Makes up loop nests over arrays of integers, so that any change of order shows and nothing is undefined.

use fastrand::Rng;

/// A subscript adds this, which keeps it within a row of twice that.
const MARGIN: i64 = 160;

pub const PARAMETERS: &str =
    "int n, int m, unsigned a[][320], unsigned b[][320], unsigned *v, unsigned *flat, int pitch";

struct Maker {
    rng: Rng,
    counters: Vec<String>,
    statements: usize,
}

pub fn function(seed: u64) -> String {
    let mut maker = Maker { rng: Rng::with_seed(seed), counters: Vec::new(), statements: 0 };
    let body = maker.counted() + &if maker.rng.bool() { maker.counted() } else { String::new() };
    let live = *maker.rng.choice(&["0", "0", "t", "(unsigned)k"]).unwrap();
    format!(
        "unsigned nest{seed}({PARAMETERS}) {{\n  unsigned t = 1;\n  int i = 0, j = 0, k = 0;\n#pragma scop\n{body}#pragma endscop\n  return {live};\n}}\n"
    )
}

impl Maker {
    fn pick(&mut self, options: &[&str]) -> String {
        options[self.rng.usize(..options.len())].to_owned()
    }

    fn counter(&mut self) -> String {
        self.counters[self.rng.usize(..self.counters.len())].clone()
    }

    fn counted(&mut self) -> String {
        let name = ["i", "j", "k"][self.counters.len()];
        let (mut low, mut high) = (self.pick(&["0", "0", "1"]), self.pick(&["n", "n", "m", "n - 1", "3"]));
        match self.rng.u32(..8) {
            0 if name != "i" => low = self.counter(),
            1 if name != "i" => high = self.counter(),
            _ => {}
        }
        let head = match self.rng.u32(..10) {
            0 => format!("for ({name} = {high} - 1; {name} >= {low}; {name}--)"),
            1 => format!("for ({name} = {low}; {name} < {high}; {name} += 2)"),
            _ => format!("for ({name} = {low}; {name} < {high}; {name}++)"),
        };
        self.counters.push(name.to_owned());
        let count = if self.statements > 3 { 1 } else { self.rng.usize(2..=5) / 2 };
        let body = String::from_iter((0..count).map(|_| match self.counters.len() {
            depth @ ..3 if self.rng.usize(..4) > depth - 1 => self.counted(),
            _ => self.statement(),
        }));
        self.counters.pop();
        format!("{head} {{\n{body}}}\n")
    }

    fn subscript(&mut self, usual: usize) -> String {
        let offset = MARGIN + [0, 0, 0, 0, 1, -1][self.rng.usize(..6)];
        match self.rng.u32(..12) {
            0 => format!("{offset} - {}", self.counter()),
            1 => format!("{} + {} + {offset}", self.counter(), self.counter()),
            2..6 => format!("{} + {offset}", self.counter()),
            _ => format!("{} + {offset}", self.counters[usual.min(self.counters.len() - 1)]),
        }
    }

    fn element(&mut self) -> String {
        let (row, column) = (self.subscript(0), self.subscript(1));
        match self.rng.u32(..8) {
            0 => format!("v[{row}]"),
            1 => format!("flat[({row}) * pitch + {}]", self.counter()),
            2..5 => format!("a[{row}][{column}]"),
            _ => format!("b[{row}][{column}]"),
        }
    }

    fn statement(&mut self) -> String {
        self.statements += 1;
        let [target, first, second] = [(); 3].map(|()| self.element());
        let value =
            format!("{first} * 3 + {}", if self.rng.bool() { second.clone() } else { self.counter() });
        match self.rng.u32(..12) {
            0 => format!("if ({} < {} + 2) {target} = {value};\n", self.counter(), self.counter()),
            1 => format!("if ({second} & 1) {target} ^= {value};\n"),
            2 => format!("t = {value};\n{target} += t * t;\n"),
            3 if self.counters.len() < 3 => {
                format!(
                    "t = {first};\nfor (k = 0; k < m; k++) t = t * 5 + v[k + {}];\n{target} = t;\n",
                    self.counter()
                )
            }
            4 => format!("{target} = {first} > {second} ? {first} : {value};\n"),
            5..9 => format!("{target} = {target} * 7 + {value};\n"),
            _ => format!("{target} = {value};\n"),
        }
    }
}
