//! The modulo reservation table. A block uses it too, with a period longer than any of its schedules.
//!
//! No cell ever exceeds its capacity. The choice of an alternative is not final: to make room for a node,
//! others are moved to other alternatives at the same date, along an augmenting path. That search is
//! slow to fail, so a count of what each row must hold of the busiest pools refuses most hopeless dates first.

use crate::model::Model;
use crate::validate::normalized;
use crate::{ReservationTable, Usage};

/// How many nodes one placement may try to move to another alternative.
const MAX_REASSIGNMENTS: usize = 8;

/// How many pools are counted.
const MAX_POOLS: usize = 16;

/// A date and an alternative for every node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    pub dates: Vec<i64>,
    pub alternatives: Vec<usize>,
}

/// A model's reservation tables, wrapped around a period.
#[derive(Clone, Debug)]
pub(crate) struct Folded<'a> {
    pub model: &'a Model,
    pub ii: i64,
    /// By class: the alternatives that do not collide with themselves, with their numbers.
    ways: Vec<Vec<(usize, ReservationTable)>>,
    /// The capacities of the counted pools.
    pools: Vec<i64>,
    /// By class: what it holds however it runs. The resources here are indices into `pools`.
    pooled: Vec<ReservationTable>,
}

impl<'a> Folded<'a> {
    pub fn new(model: &'a Model, ii: i64) -> Self {
        let fold = |table: &ReservationTable| {
            normalized(
                table.iter().map(|&usage| Usage { cycle: (i64::from(usage.cycle) % ii) as u32, ..usage }),
            )
        };
        let fits = |table: &ReservationTable| {
            table.iter().all(|usage| usage.amount <= model.capacities[usage.resource])
        };
        let ways = model.classes.iter().map(|class| {
            let mut ways: Vec<_> =
                class.alternatives.iter().map(fold).enumerate().filter(|(_, table)| fits(table)).collect();
            ways.sort_by_key(|(_, table)| table.len());
            ways
        });
        // Where nothing has a choice, the cells say all that the pools could.
        let chooses = model.classes.iter().any(|class| class.alternatives.len() > 1);
        let demands = &model.demands[..if chooses { model.demands.len().min(MAX_POOLS) } else { 0 }];
        let pooled = (0..model.classes.len()).map(|class| {
            let usages = demands.iter().enumerate().flat_map(|(resource, demand)| {
                demand.profiles[class].iter().map(move |&(cycle, amount)| Usage {
                    resource,
                    cycle: cycle as u32,
                    amount,
                })
            });
            fold(&usages.collect())
        });
        let pools = demands.iter().map(|demand| demand.capacity).collect();
        Self { model, ii, ways: ways.collect(), pools, pooled: pooled.collect() }
    }

    /// The ways in which `node` can run: an alternative's number and its wrapped table.
    pub fn ways(&self, node: usize) -> &[(usize, ReservationTable)] {
        &self.ways[self.model.class_of[node]]
    }

    /// Whether every operation has an alternative that does not collide with itself.
    pub fn is_possible(&self) -> bool {
        self.ways.iter().all(|ways| !ways.is_empty())
    }

    pub fn row(&self, date: i64) -> usize {
        date.rem_euclid(self.ii) as usize
    }

    /// The row that `usage` falls in, for a node that starts in `row`.
    pub fn row_of(&self, row: usize, usage: &Usage) -> usize {
        let (later, rows) = (row + usage.cycle as usize, self.ii as usize);
        if later < rows { later } else { later - rows }
    }

    /// The index of that row's cell for the resource, among `cells()`.
    pub fn cell(&self, row: usize, usage: &Usage) -> usize {
        self.row_of(row, usage) * self.model.capacities.len() + usage.resource
    }

    /// What a node that starts in `row` takes from the pools: an index by row and pool, and an amount.
    fn pool_demand(&self, node: usize, row: usize) -> impl Iterator<Item = (usize, i64)> {
        let entry =
            move |usage| (self.row_of(row, usage) * self.pools.len() + usage.resource, usage.amount.into());
        self.pooled[self.model.class_of[node]].iter().map(entry)
    }

    pub fn cells(&self) -> usize {
        self.ii as usize * self.model.capacities.len()
    }
}

#[derive(Clone, Copy, Debug)]
struct Seat {
    date: i64,
    row: usize,
    /// An index into the node's ways.
    way: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Table<'a> {
    folded: &'a Folded<'a>,
    used: Vec<u32>,
    /// By row and pool: the capacity less what the placed nodes hold however they run.
    pool_room: Vec<i64>,
    /// By row, each node that holds a resource there, and the resource.
    holders: Vec<Vec<(usize, usize)>>,
    seats: Vec<Option<Seat>>,
    /// The nodes that the current placement has tried to move.
    moved: Vec<usize>,
}

impl<'a> Table<'a> {
    pub fn new(folded: &'a Folded<'a>) -> Self {
        Self {
            folded,
            used: vec![0; folded.cells()],
            pool_room: folded.pools.repeat(folded.ii as usize),
            holders: vec![Vec::new(); folded.ii as usize],
            seats: vec![None; folded.model.len()],
            moved: Vec::new(),
        }
    }

    /// The table of a valid placement.
    pub fn holding(folded: &'a Folded<'a>, placement: &Placement) -> Self {
        let mut table = Self::new(folded);
        for (node, (&date, &alternative)) in placement.dates.iter().zip(&placement.alternatives).enumerate() {
            let way = folded.ways(node).iter().position(|&(number, _)| number == alternative);
            table.enter(node, Seat { date, row: folded.row(date), way: way.expect("a valid alternative") });
        }
        table
    }

    /// Chooses alternatives for nodes at these dates, if it can.
    pub fn assign(folded: &'a Folded<'a>, dates: &[i64]) -> Option<Placement> {
        let mut table = Self::new(folded);
        let mut nodes: Vec<usize> = (0..dates.len()).collect();
        nodes.sort_by_key(|&node| dates[node]);
        nodes.into_iter().all(|node| table.place(node, dates[node])).then(|| table.placement())
    }

    pub fn date(&self, node: usize) -> Option<i64> {
        self.seats[node].map(|seat| seat.date)
    }

    /// What the table holds. Every node must be placed.
    pub fn placement(&self) -> Placement {
        let entry = |(node, seat): (usize, &Option<Seat>)| {
            let seat = seat.expect("every node is placed");
            (seat.date, self.folded.ways(node)[seat.way].0)
        };
        let (dates, alternatives) = self.seats.iter().enumerate().map(entry).unzip();
        Placement { dates, alternatives }
    }

    /// Places an unplaced node at `date` if there is room. Otherwise nothing changes.
    pub fn place(&mut self, node: usize, date: i64) -> bool {
        let row = self.folded.row(date);
        self.moved.clear();
        let placed = self.folded.pool_demand(node, row).all(|(pool, amount)| amount <= self.pool_room[pool])
            && self.augment(node, date, row);
        if placed {
            self.count_pools(node, row, -1);
        }
        placed
    }

    /// Places the node at the first of `dates` that has room. After II dates the rows repeat.
    pub fn place_first(&mut self, node: usize, dates: impl Iterator<Item = i64>) -> Option<i64> {
        dates.take(self.folded.ii as usize).find(|&date| self.place(node, date))
    }

    /// Moves a placed node to the first of `dates` that has room, or leaves it where it is.
    pub fn shift(&mut self, node: usize, dates: impl Iterator<Item = i64>) -> Option<i64> {
        let seat = self.leave(node)?;
        let date = self.place_first(node, dates);
        if date.is_none() {
            self.enter(node, seat);
        }
        date
    }

    pub fn remove(&mut self, node: usize) {
        self.leave(node);
    }

    /// Places the node at `date`, and returns the nodes that were removed to make room.
    pub fn force(&mut self, node: usize, date: i64) -> Vec<usize> {
        let (folded, row) = (self.folded, self.folded.row(date));
        let ways = folded.ways(node);
        let collisions = |way: &usize| ways[*way].1.iter().filter(|usage| self.overflows(row, usage)).count();
        let way = (0..ways.len()).min_by_key(collisions).expect("the period suits every operation");
        let mut ejected = Vec::new();
        while let Some(usage) = self.collision(node, row, way) {
            let holders = &self.holders[folded.row_of(row, usage)];
            let holder = holders.iter().find(|holder| holder.1 == usage.resource);
            let victim = holder.expect("a full cell has a holder").0;
            self.leave(victim);
            ejected.push(victim);
        }
        self.enter(node, Seat { date, row, way });
        ejected
    }

    fn overflows(&self, row: usize, usage: &Usage) -> bool {
        usage.amount > self.folded.model.capacities[usage.resource] - self.used[self.folded.cell(row, usage)]
    }

    fn collision(&self, node: usize, row: usize, way: usize) -> Option<&'a Usage> {
        self.folded.ways(node)[way].1.iter().find(|usage| self.overflows(row, usage))
    }

    fn augment(&mut self, node: usize, date: i64, row: usize) -> bool {
        let ways = self.folded.ways(node).len();
        if let Some(way) = (0..ways).find(|&way| self.collision(node, row, way).is_none()) {
            self.seat(node, Seat { date, row, way });
            return true;
        }
        self.moved.push(node);
        (0..ways).any(|way| self.displace(node, Seat { date, row, way }))
    }

    /// Takes `seat` from a node that can run in another way.
    fn displace(&mut self, node: usize, seat: Seat) -> bool {
        let Some(usage) = self.collision(node, seat.row, seat.way) else { return false };
        let row = self.folded.row_of(seat.row, usage);
        while self.moved.len() <= MAX_REASSIGNMENTS {
            let movable = |&&(holder, resource): &&(usize, usize)| {
                resource == usage.resource
                    && self.folded.ways(holder).len() > 1
                    && !self.moved.contains(&holder)
            };
            let Some(&(rival, _)) = self.holders[row].iter().find(movable) else { break };
            self.moved.push(rival);
            let former = self.unseat(rival).expect("a holder is placed");
            if self.collision(node, seat.row, seat.way).is_none() {
                self.seat(node, seat);
                self.moved.pop();
                if self.augment(rival, former.date, former.row) {
                    return true;
                }
                self.unseat(node);
            }
            self.seat(rival, former);
        }
        false
    }

    fn enter(&mut self, node: usize, seat: Seat) {
        self.seat(node, seat);
        self.count_pools(node, seat.row, -1);
    }

    fn leave(&mut self, node: usize) -> Option<Seat> {
        self.unseat(node).inspect(|seat| self.count_pools(node, seat.row, 1))
    }

    fn count_pools(&mut self, node: usize, row: usize, sign: i64) {
        self.folded.pool_demand(node, row).for_each(|(pool, amount)| self.pool_room[pool] += sign * amount);
    }

    /// This and `unseat` leave the pools alone, which a change of alternative does not affect.
    fn seat(&mut self, node: usize, seat: Seat) {
        for usage in &self.folded.ways(node)[seat.way].1 {
            self.used[self.folded.cell(seat.row, usage)] += usage.amount;
            self.holders[self.folded.row_of(seat.row, usage)].push((node, usage.resource));
        }
        self.seats[node] = Some(seat);
    }

    fn unseat(&mut self, node: usize) -> Option<Seat> {
        let seat = self.seats[node].take()?;
        for usage in &self.folded.ways(node)[seat.way].1 {
            self.used[self.folded.cell(seat.row, usage)] -= usage.amount;
            self.holders[self.folded.row_of(seat.row, usage)].retain(|holder| holder.0 != node);
        }
        Some(seat)
    }
}
