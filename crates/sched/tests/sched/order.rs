//! Ordering before allocation: one test for each thing that it promises.

use std::cmp::Ordering;

use fugato_sched::order::{
    Balanced, Candidate, Frugal, Guidance, Lifetime, Order, PressureSet, SourceOrder, Strategy, order_block,
    order_with,
};
use fugato_sched::{Arc, Direction, Operation, Problem, Resource, Usage};

const DIRECTIONS: [Direction; 3] = [Direction::TopDown, Direction::BottomUp, Direction::Bidirectional];

/// A block for a two-issue core with one memory port. Each operation makes the value that has its index.
#[derive(Clone)]
struct Block {
    problem: Problem,
    guidance: Guidance,
    latencies: Vec<i64>,
}

impl Block {
    fn new(limit: u32) -> Self {
        let resources =
            [("issue", 2), ("memory", 1)].map(|(name, capacity)| Resource { name: name.into(), capacity });
        Self {
            problem: Problem { resources: resources.into(), ..Problem::default() },
            guidance: Guidance { sets: vec![PressureSet { limit, held: 0 }], ..Guidance::default() },
            latencies: Vec::new(),
        }
    }

    fn add(&mut self, resources: &[usize], latency: i64, operands: &[usize]) -> usize {
        let own = self.latencies.len();
        let table = resources.iter().map(|&resource| Usage { resource, cycle: 0, amount: 1 }).collect();
        self.problem.operations.push(Operation {
            alternatives: vec![table],
            duration: 1,
            ..Operation::default()
        });
        for &from in operands {
            self.problem.arcs.push(Arc {
                from,
                to: own,
                latency: self.latencies[from],
                distance: 0,
                value: None,
            });
            self.guidance.values[from].consumers.push(own);
        }
        self.guidance.values.push(Lifetime {
            weights: vec![(0, 1)],
            producer: Some(own),
            ..Lifetime::default()
        });
        self.latencies.push(latency);
        own
    }

    fn load(&mut self) -> usize {
        self.add(&[0, 1], 4, &[])
    }

    fn store(&mut self, value: usize) -> usize {
        self.add(&[0, 1], 1, &[value])
    }

    fn alu(&mut self, operands: &[usize]) -> usize {
        self.add(&[0], 1, operands)
    }

    /// So many independent statements `store(load + 1)`, one after another.
    fn statements(limit: u32, count: usize) -> Self {
        let mut block = Self::new(limit);
        for _ in 0..count {
            let loaded = block.load();
            let sum = block.alu(&[loaded]);
            block.store(sum);
        }
        block
    }

    /// A balanced sum, level by level, which is the worst order for pressure.
    fn tree(limit: u32, leaves: usize) -> Self {
        let mut block = Self::new(limit);
        let mut level: Vec<usize> = (0..leaves).map(|_| block.load()).collect();
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| block.alu(pair)).collect();
        }
        block
    }

    fn best(&self) -> Order {
        self.checked(order_block(&self.problem, &self.guidance).unwrap())
    }

    fn by(&self, strategy: &dyn Strategy) -> Order {
        self.checked(order_with(&self.problem, &self.guidance, strategy).unwrap())
    }

    fn checked(&self, order: Order) -> Order {
        let mut all = order.operations.clone();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..self.latencies.len()));
        assert!(self.problem.arcs.iter().all(|arc| place(&order, arc.from) < place(&order, arc.to)));
        order
    }
}

fn place(order: &Order, operation: usize) -> usize {
    order.operations.iter().position(|&own| own == operation).unwrap()
}

#[test]
fn every_direction_hides_latency() {
    let block = Block::statements(32, 8);
    assert!(block.by(&SourceOrder).length > 40);
    for direction in DIRECTIONS {
        assert!(block.by(&Balanced(direction)).length <= 20, "{direction:?}");
    }
}

#[test]
fn the_order_grows_at_both_ends() {
    #[derive(Default)]
    struct Watched(std::cell::RefCell<Vec<bool>>);
    impl Strategy for Watched {
        fn direction(&self) -> Direction {
            Direction::Bidirectional
        }

        fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering {
            Balanced(self.direction()).compare(a, b)
        }

        fn prefers_top(&self, top: &Candidate, bottom: &Candidate) -> bool {
            let is_top = Balanced(self.direction()).prefers_top(top, bottom);
            self.0.borrow_mut().push(is_top);
            is_top
        }
    }
    // The top takes over where the bottom would wait for a load.
    let (mut block, watched) = (Block::new(32), Watched::default());
    let address = block.alu(&[]);
    let sum = block.alu(&[address]);
    let loaded = block.add(&[0, 1], 4, &[sum]);
    block.store(loaded);
    block.guidance.values.push(Lifetime { consumers: vec![address], ..Lifetime::default() });
    block.by(&watched);
    assert_eq!(watched.0.into_inner(), [false, true, true, true]);
}

#[test]
fn no_limit_is_passed_for_the_sake_of_time() {
    let lengths = [1, 2, 3].map(|limit| {
        let order = Block::statements(limit, 8).best();
        assert_eq!(order.pressure, [limit]);
        order.length
    });
    assert!(lengths[0] > lengths[1] && lengths[1] > lengths[2], "{lengths:?}");
}

#[test]
fn values_count_by_their_weight_in_each_of_their_sets() {
    let mut block = Block::statements(32, 8);
    block.guidance.sets.push(PressureSet { limit: 7, held: 3 });
    block.guidance.values.iter_mut().for_each(|value| value.weights = vec![(0, 2), (1, 2)]);
    assert_eq!(block.best().pressure, [4, 7]);
}

#[test]
fn the_three_levels_of_pressure_rank_around_a_stall() {
    let plain = Candidate {
        operation: 0,
        is_top: true,
        excess: 0,
        critical_rise: 0,
        rise: 0,
        growth: 0,
        is_tight: false,
        stall: 0,
        path: 9,
        scarce_demand: 0,
        continues_cluster: false,
        is_leaf: false,
        recency: 0,
        need: 0,
    };
    let from_best_to_worst = [
        Candidate { path: 1, ..plain },
        Candidate { rise: 1, ..plain },
        Candidate { stall: 5, ..plain },
        Candidate { critical_rise: 1, ..plain },
        Candidate { excess: 1, ..plain },
    ];
    assert!(from_best_to_worst.is_sorted_by(|a, b| Balanced(Direction::TopDown).compare(a, b).is_lt()));
}

#[test]
fn a_critical_set_comes_down_even_below_its_limit() {
    let [critical, ample] =
        [16, 17].map(|limit| Block::tree(limit, 16).by(&Balanced(Direction::TopDown)).pressure[0]);
    assert!(critical < ample, "{critical} against {ample}");
}

#[test]
fn the_old_peak_is_not_passed_without_a_stall_to_hide() {
    // By their paths alone, all the first operations would come before any second.
    let mut block = Block::new(32);
    let start = block.alu(&[]);
    for _ in 0..8 {
        let first = block.add(&[0], 0, &[start]);
        let second = block.add(&[0], 0, &[first]);
        block.problem.operations[first].duration = 2;
        block.alu(&[second]);
    }
    assert_eq!(block.by(&Balanced(Direction::TopDown)).pressure, block.by(&SourceOrder).pressure);
}

#[test]
fn a_tree_is_computed_in_its_sethi_ullman_number_of_registers() {
    assert_eq!(Block::tree(64, 32).by(&Frugal).pressure, [6]);
    assert_eq!(Block::tree(6, 32).best().excess, 0);
}

#[test]
fn the_needier_subtree_comes_first() {
    let mut block = Block::new(32);
    let [a, b, c] = [(); 3].map(|()| block.load());
    let (light, heavy) = (block.alu(&[a]), block.alu(&[b, c]));
    block.alu(&[light, heavy]);
    let order = block.by(&Frugal);
    assert!(place(&order, heavy) < place(&order, a) && order.pressure == [2]);
}

#[test]
fn a_lineage_is_finished_before_the_next_is_opened() {
    let mut block = Block::new(1);
    let mut chains: Vec<usize> = (0..4).map(|_| block.load()).collect();
    for _ in 0..3 {
        chains = chains.into_iter().map(|value| block.alu(&[value])).collect();
    }
    assert_eq!((block.by(&SourceOrder).pressure[0], block.best().pressure[0]), (4, 1));
}

#[test]
fn the_busiest_resource_is_kept_busy() {
    // The sums have the longer paths, and would fill the first cycles.
    let mut block = Block::new(64);
    for _ in 0..4 {
        let first = block.alu(&[]);
        block.alu(&[first]);
    }
    (0..10).for_each(|_| _ = block.add(&[0, 1], 1, &[]));
    block.guidance.values.iter_mut().for_each(|value| value.consumers.clear());
    assert_eq!(block.by(&Balanced(Direction::TopDown)).length, 10);
}

#[test]
fn clusters_stay_together() {
    let mut block = Block::statements(32, 6);
    let distance = |block: &Block| {
        let order = block.best();
        let loads: Vec<usize> =
            order.operations.iter().copied().filter(|operation| operation % 3 == 0).collect();
        let [a, b] = [0, 15].map(|load| loads.iter().position(|&own| own == load).unwrap());
        a.abs_diff(b)
    };
    assert!(distance(&block) > 1);
    block.guidance.clusters.push(vec![0, 15]);
    assert_eq!(distance(&block), 1);
}

#[test]
fn a_fusible_pair_is_adjacent_unless_a_path_parts_it() {
    let mut block = Block::statements(32, 4);
    let last = block.alu(&[1, 10]);
    block.guidance.fusions = vec![(3, 5), (1, last), (6, 7)];
    block.problem.arcs.retain(|arc| (arc.from, arc.to) != (1, 2));
    block.guidance.values[1].consumers = vec![last];
    for order in
        DIRECTIONS.map(|direction| block.by(&Balanced(direction))).into_iter().chain([block.by(&SourceOrder)])
    {
        assert_eq!([place(&order, last) - place(&order, 1), place(&order, 7) - place(&order, 6)], [1, 1]);
    }
}

#[test]
fn operations_without_predecessors_are_delayed() {
    let mut block = Block::new(32);
    let constant = block.alu(&[]);
    let first = block.load();
    let chain = (0..6).fold(first, |value, _| block.alu(&[value]));
    let user = block.alu(&[chain, constant]);
    let order = block.best();
    assert!(place(&order, user) - place(&order, constant) <= 2, "{order:?}");
}

#[test]
fn a_strategy_of_the_callers_own_is_followed() {
    struct LatestFirst;
    impl Strategy for LatestFirst {
        fn direction(&self) -> Direction {
            Direction::TopDown
        }

        fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering {
            b.operation.cmp(&a.operation)
        }
    }
    assert_eq!(Block::statements(8, 2).by(&LatestFirst).operations, [3, 4, 5, 0, 1, 2]);
}

#[test]
fn buffered_operations_keep_their_order_unless_pressure_or_the_critical_path_gains() {
    let is_kept = |mut block: Block| {
        block.guidance.buffered = (0..block.latencies.len()).collect();
        block.best().operations.is_sorted()
    };
    assert!(is_kept(Block::statements(32, 8)));
    assert!(is_kept(Block::tree(32, 16)));
    assert!(!is_kept(Block::tree(8, 16)));

    let mut late_chain = Block::new(32);
    (0..20).for_each(|_| _ = late_chain.alu(&[]));
    let first = late_chain.load();
    (0..3).fold(first, |value, _| late_chain.add(&[0], 4, &[value]));
    assert!(!is_kept(late_chain));
}

#[test]
fn random_blocks_get_valid_orders_that_are_never_worse() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut block = Block::new(rng.u32(2..12));
        for own in 0..rng.usize(0..40) {
            let mut operands: Vec<usize> = (0..rng.usize(0..3).min(own)).map(|_| rng.usize(..own)).collect();
            operands.dedup();
            block.add(&[0, 1][..rng.usize(0..=2)], rng.i64(0..5), &operands);
            block.guidance.values[own].is_live_out = rng.u8(..8) == 0;
            block
                .guidance
                .clusters
                .extend((own > 0 && rng.u8(..6) == 0).then(|| vec![rng.usize(..own), own]));
            block.guidance.fusions.extend((own > 0 && rng.u8(..6) == 0).then(|| (rng.usize(..own), own)));
        }
        let (best, source) = (block.best(), block.by(&SourceOrder));
        assert!((best.excess, best.length) <= (source.excess, source.length), "seed {seed}");
    }
}

#[test]
fn guidance_that_names_nothing_is_refused() {
    let mut block = Block::statements(8, 1);
    block.guidance.clusters.push(vec![3]);
    assert!(order_block(&block.problem, &block.guidance).is_err());
}
