//! The verifier. It reads the problem as given, and shares no search code with the schedulers.
//!
//! It enforces: one date and one existing alternative for each operation; every arc; every release (0 by
//! default); every deadline, unless the objective is lateness; every capacity in every row; every register
//! limit; and that the reported registers, stages and cost are those of the dates.

use std::collections::BTreeMap;

use crate::validate::validate;
use crate::{BlockSchedule, Error, LoopSchedule, Objective, Problem};

/// Checks a modulo schedule against its problem.
///
/// # Errors
/// [`Error::Violation`] names the first rule that the schedule breaks.
pub fn verify_loop(problem: &Problem, schedule: &LoopSchedule) -> Result<(), Error> {
    require(schedule.ii > 0, || "the II is 0".into())?;
    let ii = i64::from(schedule.ii);
    let timing = Timing { problem, dates: &schedule.dates, ii: Some(ii) };
    timing.check(&schedule.alternatives, &schedule.registers)?;
    timing.check_deadlines()?;
    let span =
        schedule.dates.iter().max().zip(schedule.dates.iter().min()).map_or(0, |(last, first)| last - first);
    let stages = span / ii + 1;
    require(stages == i64::from(schedule.stages), || {
        format!("it has {stages} stages, not {}", schedule.stages)
    })
}

/// Checks the schedule of a block against its problem. Arcs of a distance above 0 do not bind a block.
///
/// # Errors
/// [`Error::Violation`] names the first rule that the schedule breaks.
pub fn verify_block(problem: &Problem, objective: Objective, schedule: &BlockSchedule) -> Result<(), Error> {
    let timing = Timing { problem, dates: &schedule.dates, ii: None };
    timing.check(&schedule.alternatives, &schedule.registers)?;
    let completions = problem
        .operations
        .iter()
        .zip(&schedule.dates)
        .map(|(operation, date)| (operation, date + i64::from(operation.duration)));
    let cost = match objective {
        Objective::Makespan => {
            timing.check_deadlines()?;
            completions.map(|(_, completion)| completion).max()
        }
        Objective::Lateness => {
            completions.filter_map(|(operation, completion)| Some(completion - operation.deadline?)).max()
        }
    };
    let cost = cost.unwrap_or(0);
    require(cost == schedule.cost, || format!("its {objective} is {cost}, not {}", schedule.cost))
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Violation(message())) }
}

struct Timing<'a> {
    problem: &'a Problem,
    dates: &'a [i64],
    ii: Option<i64>,
}

impl Timing<'_> {
    fn check(&self, alternatives: &[usize], registers: &[u32]) -> Result<(), Error> {
        validate(self.problem)?;
        let count = self.problem.operations.len();
        require(self.dates.len() == count && alternatives.len() == count, || {
            format!("it needs a date and an alternative for each of {count} operations")
        })?;
        for (operation, &date) in self.problem.operations.iter().zip(self.dates) {
            let release = operation.release.unwrap_or(0);
            require(date >= release, || format!("`{}` starts at {date}, before {release}", operation.name))?;
            require(date < i64::MAX / 4, || format!("the date of `{}` is out of range", operation.name))?;
        }
        self.check_arcs()?;
        self.check_resources(alternatives)?;
        self.check_registers(registers)
    }

    fn row(&self, date: i64) -> i64 {
        self.ii.map_or(date, |ii| date.rem_euclid(ii))
    }

    /// When the arc's consumer starts, on the clock of its producer's iteration.
    fn arrival(&self, arc: &crate::Arc) -> Option<i64> {
        let delay = if arc.distance == 0 { 0 } else { i64::from(arc.distance) * self.ii? };
        Some(self.dates[arc.to] + delay)
    }

    fn check_arcs(&self) -> Result<(), Error> {
        for arc in &self.problem.arcs {
            let Some(gap) = self.arrival(arc).map(|arrival| arrival - self.dates[arc.from]) else { continue };
            require(gap >= arc.latency, || {
                let (from, to) =
                    (&self.problem.operations[arc.from].name, &self.problem.operations[arc.to].name);
                format!("`{to}` starts {gap} cycles after `{from}`, but the latency is {}", arc.latency)
            })?;
        }
        Ok(())
    }

    fn check_deadlines(&self) -> Result<(), Error> {
        for (operation, date) in self.problem.operations.iter().zip(self.dates) {
            let on_time =
                operation.deadline.is_none_or(|deadline| date + i64::from(operation.duration) <= deadline);
            require(on_time, || format!("`{}` misses its deadline", operation.name))?;
        }
        Ok(())
    }

    fn check_resources(&self, alternatives: &[usize]) -> Result<(), Error> {
        let mut held: BTreeMap<(i64, usize), u64> = BTreeMap::new();
        for ((operation, date), &alternative) in
            self.problem.operations.iter().zip(self.dates).zip(alternatives)
        {
            let exists = alternative < operation.alternatives.len().max(1);
            require(exists, || format!("`{}` has no alternative {alternative}", operation.name))?;
            for usage in operation.alternatives.get(alternative).into_iter().flatten() {
                *held.entry((self.row(date + i64::from(usage.cycle)), usage.resource)).or_default() +=
                    u64::from(usage.amount);
            }
        }
        held.into_iter().try_for_each(|((row, resource), amount)| {
            let crate::Resource { name, capacity } = &self.problem.resources[resource];
            require(amount <= (*capacity).into(), || {
                format!("row {row} holds {amount} of `{name}`, whose capacity is {capacity}")
            })
        })
    }

    fn check_registers(&self, reported: &[u32]) -> Result<(), Error> {
        let mut lives: Vec<Option<(i64, i64)>> = vec![None; self.problem.values.len()];
        for arc in &self.problem.arcs {
            if let (Some(value), Some(end)) = (arc.value, self.arrival(arc)) {
                let (first, last) = lives[value].unwrap_or((i64::MAX, i64::MIN));
                lives[value] = Some((first.min(self.dates[arc.from]), last.max(end)));
            }
        }
        let classes = &self.problem.register_classes;
        require(reported.len() == classes.len(), || "it needs a register count for each class".into())?;
        for (index, class) in classes.iter().enumerate() {
            let members = self.problem.values.iter().zip(&lives).filter(|(value, _)| value.class == index);
            let members: Vec<_> =
                members.filter_map(|(value, life)| Some((i64::from(value.size), (*life)?))).collect();
            let held_at =
                |date| members.iter().map(|&(size, life)| size * self.copies(life, date)).sum::<i64>();
            // The count can only rise where a life starts.
            let most =
                members.iter().map(|&(_, (start, _))| held_at(start)).max().unwrap_or(0).min(u32::MAX.into());
            let name = &class.name;
            require(most == i64::from(reported[index]), || {
                format!("it holds {most} of `{name}`, not {}", reported[index])
            })?;
            let within = class.limit.is_none_or(|limit| most <= limit.into());
            require(within, || format!("it holds {most} of `{name}`, above the limit"))?;
        }
        Ok(())
    }

    /// How many iterations' copies of a value are alive at `date`.
    fn copies(&self, (start, end): (i64, i64), date: i64) -> i64 {
        match self.ii {
            Some(ii) => ((date - start).div_euclid(ii) - (date - end).div_euclid(ii)).max(0),
            None => (start..end).contains(&date).into(),
        }
    }
}
