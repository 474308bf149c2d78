//! Dot products, in the sizes that the core has, or else lane by lane.

use fugato_opt::DotProduct;

use super::Builder;
use crate::graph::{Id, Op, Shape, Sign};
use crate::patterns::{Key, Patterns};

const SIGNS: [[Sign; 2]; 3] = [[Sign::Unsigned; 2], [Sign::Signed; 2], [Sign::Signed, Sign::Unsigned]];

/// Whether the core has that dot product, and if so whether it multiplies by more than ones.
fn offered(patterns: &Patterns, op: Op, shape: Shape) -> Option<bool> {
    let roots = patterns
        .with_root(Key::new(op, shape))
        .iter()
        .map(|&number| patterns.graph[patterns.patterns[number].root]);
    roots.map(|root| !patterns.is_number(root[1])).max()
}

/// Those with the narrowest factors come first.
pub fn dot_products(patterns: &Patterns) -> Vec<DotProduct> {
    let widths = [(8, 32), (8, 64), (8, 16), (16, 32), (16, 64), (32, 64)];
    let kinds = widths.into_iter().flat_map(|widths| SIGNS.map(|signs| (widths, signs)));
    let available = |((from, to), signs): ((u32, u32), [Sign; 2])| {
        let sizes = (5..=10).map(|power| 1 << power).filter(|&bits| bits >= to);
        let offers = sizes.filter_map(|bits| {
            Some((bits, offered(patterns, Op::Dot { from, signs }, Shape { lane: to, bits })?))
        });
        let signed = signs.map(|sign| sign == Sign::Signed);
        let product = |alike: &[(u32, bool)]| DotProduct {
            from,
            to,
            signed,
            multiplies: alike[0].1,
            least_bits: alike[0].0,
            most_bits: alike[alike.len() - 1].0,
        };
        Vec::from_iter(Vec::from_iter(offers).chunk_by(|a, b| (2 * a.0, a.1) == *b).map(product))
    };
    kinds.flat_map(available).collect()
}

impl Builder<'_> {
    pub fn dot(&mut self, from: u32, signs: [Sign; 2], shape: Shape, factors: [Id; 2]) -> Id {
        let op = Op::Dot { from, signs };
        let is_plain_sum = self.program.graph.lane_value(factors[1], from) == Some(1);
        if offered(self.patterns, op, shape).is_some_and(|multiplies| multiplies || is_plain_sum) {
            return self.graph().make(op, shape, &factors);
        }
        if shape.is_vector() {
            let [a, b] = factors.map(|factor| self.halves(factor));
            let [low, high] = [0, 1].map(|half| self.dot(from, signs, shape.half(), [a[half], b[half]]));
            return self.graph().concat(low, high);
        }
        (0..shape.bits / from).fold(self.number(0, shape), |sum, index| {
            let wide = [0, 1].map(|at| {
                let lane = self.lane(factors[at], from, index);
                self.resize(lane, signs[at], shape)
            });
            let product = self.make(Op::Multiply, shape, &wide);
            self.make(Op::Add, shape, &[sum, product])
        })
    }
}
