//! The exact check against brute force, on random nests and random orders.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::exact::{Dependences, Space, Verdict};
use super::nest::{Nest, Schedule, padded};
use super::sample::Sample;
use crate::expr::{Atom, Expr};
use crate::region::{Access, Array, Loop, Node, Parameter, Region, Statement, Storage};

fn random_affine(rng: &mut Rng, depth: usize) -> Expr {
    Expr::linear(&Vec::from_iter((0..depth).map(|_| [0, 0, 1, 1, -1][rng.usize(..5)])), rng.i64(-1..=1))
}

fn random_nodes(rng: &mut Rng, depth: usize) -> Vec<Node> {
    let node = |rng: &mut Rng| {
        if depth == 0 || (depth == 1 && rng.bool()) {
            let lower = if depth > 0 && rng.bool() { Expr::counter(0) } else { 0.into() };
            let own = Loop {
                name: format!("i{depth}"),
                lower,
                upper: Atom::Parameter(0).into(),
                variable: Expr::counter(depth),
            };
            return Node::Loop(own, random_nodes(rng, depth + 1));
        }
        let accesses = [true, false].map(|writes| Access {
            array: rng.usize(..3),
            subscripts: vec![random_affine(rng, depth), random_affine(rng, depth)],
            reads: !writes,
            writes,
            is_partial: false,
        });
        Node::Statement(Statement { accesses: accesses.to_vec(), ..Statement::default() })
    };
    (0..rng.usize(1..=2 - depth / 2)).map(|_| node(rng)).collect()
}

/// Whether two instances of the small case that conflict are out of order, or share a date.
fn breaks_a_dependence(nest: &Nest, sample: &Sample, schedule: &Schedule) -> bool {
    let mut touches: BTreeMap<_, Vec<(usize, bool, Vec<i64>)>> = BTreeMap::new();
    for (number, instance) in sample.instances.iter().enumerate() {
        let at = |values: &[Expr]| {
            Vec::from_iter(values.iter().map(|it| it.evaluate(&instance.point, &sample.parameters)))
        };
        for access in nest.members[instance.statement].accesses() {
            let (earlier, date) = (
                touches.entry((access.array, at(&access.subscripts))).or_default(),
                at(&schedule[instance.statement]),
            );
            if earlier
                .iter()
                .any(|(other, writes, then)| *other != number && (*writes || access.writes) && *then >= date)
            {
                return true;
            }
            earlier.push((number, access.writes, date));
        }
    }
    false
}

#[test]
fn an_illegal_order_is_always_refused() {
    let (mut refused, mut accepted) = (0, 0);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let array =
            Array { name: "a".into(), element_type: "int".into(), element_bytes: 4, storage: Storage::Apart };
        let region = Region {
            parameters: vec![Parameter { spelling: "n".into(), is_long: false, value: None }],
            arrays: vec![array; 3],
            body: random_nodes(rng, 0),
            ..Region::default()
        };
        let nest = Nest::new(&region);
        let (space, sample) = (Space::new(&nest, u32::MAX).unwrap(), Sample::new(&nest).unwrap());
        let dependences = Dependences::new(&space, &nest).unwrap();
        assert!(matches!(dependences.judge(&nest.source_order()), Some(Verdict::Legal(_))), "seed {seed}");
        for _ in 0..6 {
            let mut schedule = nest.source_order();
            let statement = rng.usize(..schedule.len());
            let (dates, depth) = (&mut schedule[statement], nest.members[statement].depth());
            let places = [(); 2].map(|()| rng.usize(..dates.len()));
            if rng.bool() {
                dates.swap(places[0], places[1])
            } else {
                dates[places[0]] = random_affine(rng, depth)
            }
            let schedule = padded(schedule);
            let is_legal = matches!(dependences.judge(&schedule).unwrap(), Verdict::Legal(_));
            assert_eq!(
                is_legal,
                !breaks_a_dependence(&nest, &sample, &schedule),
                "seed {seed}: {schedule:?}"
            );
            *if is_legal { &mut accepted } else { &mut refused } += 1;
        }
    }
    assert!(refused > 100 && accepted > 100, "{refused} refused, {accepted} accepted");
}
