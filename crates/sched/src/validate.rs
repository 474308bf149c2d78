//! Checks that a problem is well formed. Its limits keep all later arithmetic within `i64`.

use crate::{Error, Operation, Problem, ReservationTable, Usage};

/// The greatest II, and the greatest magnitude of a latency, a distance, a date or an amount.
pub const MAX_NUMBER: u32 = 1 << 20;

/// The most cycles that a reservation table may span.
pub const MAX_TABLE_CYCLES: u32 = 1 << 12;

pub(crate) fn validate(problem: &Problem) -> Result<(), Error> {
    for operation in &problem.operations {
        validate_operation(problem, operation)?;
    }
    for (index, value) in problem.values.iter().enumerate() {
        let owner = || format!("value {index}");
        check_index(value.class, problem.register_classes.len(), "register class", owner)?;
        check_size(value.size.into(), MAX_TABLE_CYCLES, "size", owner)?;
    }
    for (index, arc) in problem.arcs.iter().enumerate() {
        check_index(arc.from.max(arc.to), problem.operations.len(), "operation", || format!("arc {index}"))?;
        let name = |operation: usize| &problem.operations[operation].name;
        let owner = || format!("the arc from `{}` to `{}`", name(arc.from), name(arc.to));
        check_size(arc.latency, MAX_NUMBER, "latency", owner)?;
        check_size(arc.distance.into(), MAX_NUMBER, "distance", owner)?;
        if let Some(value) = arc.value {
            check_index(value, problem.values.len(), "value", owner)?;
        }
    }
    Ok(())
}

fn validate_operation(problem: &Problem, operation: &Operation) -> Result<(), Error> {
    let owner = || format!("operation `{}`", operation.name);
    check_size(operation.duration.into(), MAX_NUMBER, "duration", owner)?;
    check_size(operation.release.unwrap_or(0), MAX_NUMBER, "release", owner)?;
    check_size(operation.deadline.unwrap_or(0), MAX_NUMBER, "deadline", owner)?;
    for table in &operation.alternatives {
        for usage in table {
            check_index(usage.resource, problem.resources.len(), "resource", owner)?;
            check_size(usage.cycle.into(), MAX_TABLE_CYCLES, "reservation at cycle", owner)?;
        }
        for usage in normalized(table.iter().copied()) {
            let resource = &problem.resources[usage.resource];
            if usage.amount > resource.capacity {
                return Err(Error::OverCapacity {
                    operation: operation.name.clone(),
                    resource: resource.name.clone(),
                    demand: usage.amount.into(),
                    capacity: resource.capacity,
                });
            }
            check_size(usage.amount.into(), MAX_NUMBER, "demand", owner)?;
        }
    }
    Ok(())
}

fn check_index(index: usize, count: usize, noun: &str, owner: impl Fn() -> String) -> Result<(), Error> {
    if index < count {
        return Ok(());
    }
    Err(Error::Invalid(format!("{} names {noun} {index}, but there are only {count}", owner())))
}

fn check_size(number: i64, limit: u32, noun: &str, owner: impl Fn() -> String) -> Result<(), Error> {
    if number.unsigned_abs() <= limit.into() {
        return Ok(());
    }
    Err(Error::Invalid(format!("{} has {noun} {number}, beyond the limit of {limit}", owner())))
}

/// The same table, sorted by cycle, with one entry for each cycle and resource that it holds.
pub(crate) fn normalized(usages: impl IntoIterator<Item = Usage>) -> ReservationTable {
    let mut table: ReservationTable = usages.into_iter().filter(|usage| usage.amount > 0).collect();
    table.sort_unstable_by_key(|usage| (usage.cycle, usage.resource));
    table.dedup_by(|next, kept| {
        let same = (next.cycle, next.resource) == (kept.cycle, kept.resource);
        if same {
            kept.amount = kept.amount.saturating_add(next.amount);
        }
        same
    });
    table
}

/// Each table normalized. An operation without alternatives gets one that holds nothing.
pub(crate) fn normalized_alternatives(tables: &[ReservationTable]) -> Vec<ReservationTable> {
    if tables.is_empty() {
        return vec![Vec::new()];
    }
    tables.iter().map(|table| normalized(table.iter().copied())).collect()
}
