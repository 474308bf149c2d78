//! What every strategy's run over one block shares, and the run itself.

use super::super::frame::Frame;
use super::pressure::{Flow, Pressure};
use super::zone::Zone;
use super::{Guidance, Order, Strategy, bind};
use crate::model::Model;
use crate::table::{Folded, Table};
use crate::validate::validate;
use crate::{Direction, Error, Problem};

pub(super) struct Region<'a> {
    pub guidance: &'a Guidance,
    /// The block from the top, and from the bottom.
    frames: [Frame; 2],
    pub flow: Flow,
    /// By operation.
    pub needs: Vec<u32>,
    pub is_buffered: Vec<bool>,
    pub cluster_of: Vec<Option<usize>>,
    /// The operation that it is fused with.
    partners: Vec<Option<usize>>,
    /// By set, the most that the source's order holds.
    pub old_peak: Vec<i64>,
    pub least_length: i64,
}

impl<'a> Region<'a> {
    pub fn new(problem: &Problem, guidance: &'a Guidance) -> Result<Self, Error> {
        check(problem, guidance)?;
        let (mut problem, count) = (problem.clone(), problem.operations.len());
        problem.arcs.retain(|arc| arc.distance == 0);
        let mut partners = vec![None; count];
        for &(first, second) in &guidance.fusions {
            let is_free = first < second && partners[first].or(partners[second]).is_none();
            if is_free && bind::together(&mut problem, &[first, second]) {
                problem.arcs.push(bind::order(first, second));
                (partners[first], partners[second]) = (Some(second), Some(first));
            }
        }
        let mut cluster_of = vec![None; count];
        for (cluster, members) in guidance.clusters.iter().enumerate() {
            let is_free = members.iter().all(|&member| partners[member].or(cluster_of[member]).is_none());
            if is_free && bind::together(&mut problem, members) {
                members.iter().for_each(|&member| cluster_of[member] = Some(cluster));
            }
        }
        let heads = problem.operations.iter().map(|operation| operation.release.unwrap_or(0)).collect();
        let tails = problem.operations.iter().map(|operation| operation.duration.into()).collect();
        let frame = Frame::new(Model::of_block(&problem)?, heads, tails);
        if frame.period() > frame.model.max_period().into() {
            return Err(Error::Invalid("the block may take too many cycles".to_owned()));
        }
        let mut is_buffered = vec![false; count];
        guidance.buffered.iter().for_each(|&operation| is_buffered[operation] = true);
        let flow = Flow::new(&guidance.values, count);
        let (needs, old_peak) = (flow.needs(&guidance.values), peak(guidance, &flow, 0..count));
        let (least_length, mirror) = (frame.least_cost(&frame.heads, &frame.tails), frame.mirrored());
        Ok(Self {
            guidance,
            frames: [frame, mirror],
            flow,
            needs,
            is_buffered,
            cluster_of,
            partners,
            old_peak,
            least_length,
        })
    }

    /// Runs the strategy as if every limit were lower by `margin`.
    pub fn order(&self, strategy: &dyn Strategy, margin: i64) -> Order {
        let sides: &[usize] = match strategy.direction() {
            Direction::TopDown => &[0],
            Direction::BottomUp => &[1],
            Direction::Bidirectional => &[0, 1],
        };
        let frames = Vec::from_iter(sides.iter().map(|&side| &self.frames[side]));
        let folded = Vec::from_iter(frames.iter().map(|frame| Folded::new(&frame.model, frame.period())));
        let singles = |frame: &&Frame| Vec::from_iter(frame.model.graph.order.iter().map(|&node| vec![node]));
        let groups = Vec::from_iter(frames.iter().map(singles));
        let zone = |at: usize| Zone::new(self, frames[at], &folded[at], &groups[at], sides[at] == 0, margin);
        let mut zones: Vec<Zone> = (0..sides.len()).map(zone).collect();
        loop {
            let offers =
                zones.iter_mut().enumerate().filter_map(|(at, zone)| Some((at, zone.best(strategy)?)));
            let chosen = offers
                .reduce(|top, bottom| if strategy.prefers_top(&top.1, &bottom.1) { top } else { bottom });
            let Some((side, candidate)) = chosen else { break };
            for operation in [candidate.operation].into_iter().chain(self.partners[candidate.operation]) {
                zones[side].place(operation);
                zones.iter_mut().for_each(|zone| zone.retire(operation));
            }
        }
        self.evaluate(zones.into_iter().flat_map(Zone::into_sequence).collect())
    }

    fn evaluate(&self, operations: Vec<usize>) -> Order {
        let peak = peak(self.guidance, &self.flow, operations.iter().copied());
        let pressure: Vec<u32> = peak.into_iter().map(|held| held as u32).collect();
        let excess =
            pressure.iter().zip(&self.guidance.sets).map(|(held, set)| held.saturating_sub(set.limit)).sum();
        Order { length: self.length(&operations), operations, pressure, excess }
    }

    /// Operations enter in order, as many a cycle as the most plentiful resource has units.
    fn length(&self, operations: &[usize]) -> i64 {
        let Frame { model, heads, tails, .. } = &self.frames[0];
        let folded = Folded::new(model, self.frames[0].period());
        let width = model.capacities.iter().copied().max().map_or(usize::MAX, |most| most.max(1) as usize);
        let (mut table, mut dates, mut floor) = (Table::new(&folded), heads.clone(), 0);
        for (position, &operation) in operations.iter().enumerate() {
            let arrivals =
                model.graph.predecessors[operation].iter().map(|edge| dates[edge.from] + edge.latency);
            let from = arrivals.fold(floor.max(heads[operation]).max((position / width) as i64), i64::max);
            dates[operation] = table.place_first(operation, from..).unwrap_or(from);
            if !self.is_buffered[operation] {
                floor = dates[operation];
            }
        }
        dates.iter().zip(tails).map(|(date, tail)| date + tail).max().unwrap_or(0)
    }
}

pub(super) fn peak(guidance: &Guidance, flow: &Flow, operations: impl Iterator<Item = usize>) -> Vec<i64> {
    let mut pressure = Pressure::new(guidance, flow, true);
    operations.for_each(|operation| pressure.place(operation));
    pressure.peak
}

fn check(problem: &Problem, guidance: &Guidance) -> Result<(), Error> {
    validate(problem)?;
    let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
    if problem.arcs.iter().any(|arc| arc.distance == 0 && arc.from >= arc.to) {
        return invalid("an arc points back in the order of the operations");
    }
    let in_values = guidance.values.iter().flat_map(|value| value.producer.iter().chain(&value.consumers));
    let in_fusions = guidance.fusions.iter().flat_map(|(first, second)| [first, second]);
    let mut operations =
        in_values.chain(in_fusions).chain(guidance.clusters.iter().flatten()).chain(&guidance.buffered);
    let mut weights = guidance.values.iter().flat_map(|value| &value.weights);
    if operations.any(|&operation| operation >= problem.operations.len())
        || weights.any(|&(set, _)| set >= guidance.sets.len())
    {
        return invalid("the guidance names an operation or a set that does not exist");
    }
    Ok(())
}
