//! Timing classes: the resources that an instruction holds, and when it reads and writes each operand.

mod load_latency;
mod uses;
mod view;

use std::collections::BTreeMap;

use fugato_sched::{ReservationTable, Resource};

use crate::meaning::{Expression, Port};
use crate::mistake::Blames;
use crate::schema::{ReadEntry, TimingEntry, WriteEntry};
use crate::{Instruction, IssueRules, Machine, Operand, Position};

pub use view::Freedoms;

/// How deep `like`, `sequence` and `variants` may refer to other timings.
const MOST_NESTING: u32 = 8;
const MOST_STAGES: i32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimingId(usize);

#[derive(Clone, Debug, Default)]
struct WriteTiming {
    stage: i32,
    bypass: Option<String>,
    /// No reader hides any of its stages.
    exposed: bool,
}

#[derive(Clone, Debug, Default)]
struct ReadTiming {
    stage: i32,
    /// Stages saved when the value arrives over the bypass of that name.
    bypasses: BTreeMap<String, i32>,
}

#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub name: String,
    /// It does not issue until it would complete no sooner than earlier instructions of this kind.
    pub in_order: bool,
    pub position: Position,
    default_write: WriteTiming,
    writes: BTreeMap<String, WriteTiming>,
    reads: BTreeMap<String, ReadTiming>,
    tables: Vec<ReservationTable>,
    extended_tables: Vec<ReservationTable>,
    variants: Vec<(Expression, TimingId)>,
}

/// When a result appears. Looking it up once saves doing so for every reader.
#[derive(Clone, Copy, Debug)]
pub struct Produced<'a>(&'a WriteTiming);

/// When an operand is needed.
#[derive(Clone, Copy, Debug)]
pub struct Consumed<'a>(Option<&'a ReadTiming>);

impl Produced<'_> {
    pub(crate) fn is_exposed(self) -> bool {
        self.0.exposed
    }

    /// Whether the reader lists this result's bypass.
    pub(crate) fn bypasses_to(self, Consumed(read): Consumed) -> bool {
        self.0.bypass.as_ref().zip(read).is_some_and(|(name, read)| read.bypasses.contains_key(name))
    }
}

impl IssueRules {
    /// Cycles from the issue of a writer until its result is in its register.
    pub fn arrival(&self, produced: Produced) -> u32 {
        self.latency(produced, Consumed(None))
    }

    /// Cycles from the issue of a writer to the earliest issue of a reader of its result.
    pub fn latency(&self, Produced(write): Produced, Consumed(read): Consumed) -> u32 {
        let hidden = read.filter(|_| !write.exposed).map_or(0, |read| {
            read.stage + write.bypass.as_ref().and_then(|name| read.bypasses.get(name)).copied().unwrap_or(0)
        });
        let stages = u32::try_from(write.stage - hidden).unwrap_or(0);
        stages.div_ceil(self.stages_per_cycle).max(self.least_latency)
    }
}

impl Timing {
    pub fn produced(&self, port: &Port) -> Produced<'_> {
        Produced(self.write(port))
    }

    pub fn consumed(&self, port: &Port) -> Consumed<'_> {
        Consumed(by_port(&self.reads, port))
    }

    /// The stage at which the instruction as a whole is complete.
    pub fn completion_stage(&self) -> i32 {
        self.default_write.stage
    }

    /// The ways in which it holds resources, when no immediate is long.
    pub fn reservations(&self) -> &[ReservationTable] {
        &self.tables
    }

    pub fn write_stage(&self, port: &Port) -> i32 {
        self.write(port).stage
    }

    fn write(&self, port: &Port) -> &WriteTiming {
        by_port(&self.writes, port).unwrap_or(&self.default_write)
    }

    /// Runs `next` once this timing's resources are free again, and on its result.
    fn then(mut self, next: &Timing) -> Result<Timing, String> {
        self.tables = uses::sequence(&self.tables, &next.tables)?;
        let elapsed = self.default_write.stage;
        let delayed = |write: &WriteTiming| WriteTiming { stage: elapsed + write.stage, ..write.clone() };
        self.writes.extend(next.writes.iter().map(|(name, write)| (name.clone(), delayed(write))));
        self.default_write = delayed(&next.default_write);
        Ok(self)
    }
}

/// The entry for one member of an operand, else for the operand, else for `*`.
fn by_port<'a, T>(entries: &'a BTreeMap<String, T>, port: &Port) -> Option<&'a T> {
    let names_member = |key: &str| {
        key.split_once('.')
            .is_some_and(|(name, member)| name == port.name && member.parse() == Ok(port.member))
    };
    let for_member = entries.iter().find(|(key, _)| names_member(key)).map(|(_, entry)| entry);
    for_member.or_else(|| entries.get(&port.name)).or_else(|| entries.get("*"))
}

#[derive(Clone, Debug)]
pub(crate) struct Timings {
    /// Sorted by name.
    all: Vec<Timing>,
    load_latency: Option<load_latency::LoadLatency>,
    view: Option<view::View>,
}

impl Timings {
    pub fn new(
        entries: &BTreeMap<String, TimingEntry>,
        resources: &[Resource],
        issue: &IssueRules,
        blames: &mut Blames,
    ) -> Self {
        let extension = blames.ok(&["issue", "extension"], uses::parse(&issue.extension, resources));
        let extension = extension.unwrap_or_else(|| vec![Vec::new()]);
        let resolve = |name: &String| {
            let mut timing = resolve(name, entries, resources, MOST_NESTING)?;
            timing.extended_tables = uses::together(&timing.tables, &extension)?;
            uses::check_capacity(&timing.tables, resources)?;
            Ok(timing)
        };
        let or_stand_in = |name: &String| {
            let timing = resolve(name).map_err(|mistake: String| format!("timing `{name}`: {mistake}"));
            blames
                .ok(&["timings", name], timing)
                .unwrap_or(Timing { name: name.clone(), ..Timing::default() })
        };
        Self { all: entries.keys().map(or_stand_in).collect(), load_latency: None, view: None }
    }

    /// A timing as the description gives it.
    pub fn described(&self, id: TimingId) -> &Timing {
        &self.all[id.0]
    }

    pub fn is_view(&self) -> bool {
        self.view.is_some()
    }

    /// Why some timings mean nothing on a core without interlocks.
    pub fn untimed(&self) -> impl Iterator<Item = String> {
        self.all.iter().filter_map(|timing| {
            let lingers = timing.tables.iter().flatten().any(|usage| usage.cycle > 0);
            let why = if !timing.reads.is_empty() || timing.in_order {
                "nothing waits, so `reads` and `in_order` have no meaning"
            } else if lingers && timing.tables.len() > 1 {
                "the text decides what is held after the cycle of issue, so `uses` can offer no choice"
            } else {
                return None;
            };
            Some(format!("timing `{}`: without interlocks {why}", timing.name))
        })
    }

    pub fn named(&self, name: &str) -> Option<&Timing> {
        Some(&self.all[self.find(name).ok()?.0])
    }

    pub fn find(&self, name: &str) -> Result<TimingId, String> {
        let found = self.all.binary_search_by(|timing| timing.name.as_str().cmp(name));
        found.map(TimingId).map_err(|_| format!("no timing is named `{name}`"))
    }
}

fn resolve(
    name: &str,
    entries: &BTreeMap<String, TimingEntry>,
    resources: &[Resource],
    depth: u32,
) -> Result<Timing, String> {
    let unknown = |name: &str| format!("no timing is named `{name}`");
    let entry = entries.get(name).ok_or_else(|| unknown(name))?;
    let depth = depth.checked_sub(1).ok_or("it is defined by itself")?;
    let mut parts =
        entry.like.iter().chain(&entry.sequence).map(|part| resolve(part, entries, resources, depth));
    let mut timing = match parts.next() {
        Some(first) => parts.try_fold(first?, |so_far, next| so_far.then(&next?))?,
        None => Timing {
            default_write: WriteTiming { stage: 1, ..WriteTiming::default() },
            tables: vec![Vec::new()],
            ..Timing::default()
        },
    };

    timing.name = name.to_owned();
    timing.in_order = entry.in_order.unwrap_or(timing.in_order);
    timing.position = entry.position.unwrap_or(timing.position);
    timing.default_write.stage = entry.latency.unwrap_or(timing.default_write.stage);
    timing.default_write.bypass = entry.bypass.clone().or(timing.default_write.bypass);
    if let Some(text) = &entry.uses {
        timing.tables = uses::parse(text, resources)?;
    }
    for (operand, write) in &entry.writes {
        let write = match write.clone() {
            WriteEntry::Stage(stage) => WriteTiming { stage, ..timing.default_write.clone() },
            WriteEntry::Full { stage, bypass } => WriteTiming { stage, bypass, exposed: false },
        };
        timing.writes.insert(operand.clone(), write);
    }
    for (operand, read) in &entry.reads {
        let read = match read.clone() {
            ReadEntry::Stage(stage) => ReadTiming { stage, bypasses: BTreeMap::new() },
            ReadEntry::Full { stage, bypass } => ReadTiming { stage, bypasses: bypass },
        };
        timing.reads.insert(operand.clone(), read);
    }
    timing.variants.clear();
    for variant in &entry.variants {
        let chosen = entries
            .keys()
            .position(|known| *known == variant.timing)
            .ok_or_else(|| unknown(&variant.timing))?;
        timing.variants.push((Expression::parse(&variant.when)?, TimingId(chosen)));
    }

    let write_stages = timing.writes.values().chain([&timing.default_write]).map(|write| write.stage);
    let read_stages =
        timing.reads.values().flat_map(|read| read.bypasses.values().copied().chain([read.stage]));
    if write_stages.chain(read_stages).any(|stage| !(-MOST_STAGES..=MOST_STAGES).contains(&stage)) {
        return Err(format!("a stage is beyond {MOST_STAGES}"));
    }
    Ok(timing)
}

impl Machine {
    /// The instruction's timing, after the variants that its operands select.
    pub fn timing(&self, instruction: &Instruction) -> &Timing {
        let form = self.form(instruction.form);
        let position = |name: &str| form.operands.iter().position(|spec| spec.name == name);
        let operand = |name: &str| match &instruction.operands[position(name)?] {
            Operand::Imm(value) => Some(i128::from(*value)),
            Operand::Reg(reg) => Some(i128::from(reg.index)),
            Operand::Zero => Some(-1),
            Operand::Symbol(_) => None,
        };
        let holds = |when: &Expression| when.evaluate(&operand).is_ok_and(|value| value != 0);
        let mut id = form.timing;
        for _ in 0..MOST_NESTING {
            match self.timings.all[id.0].variants.iter().find(|(when, _)| holds(when)) {
                Some((_, chosen)) => id = *chosen,
                None => break,
            }
        }
        let own = self.with_slow_loads(instruction.form, id).unwrap_or(&self.timings.all[id.0]);
        self.viewed(instruction, id, own).unwrap_or(own)
    }

    /// The ways in which the instruction can hold resources.
    pub fn reservations(&self, instruction: &Instruction) -> &[ReservationTable] {
        let timing = self.timing(instruction);
        if self.is_extended(instruction) { &timing.extended_tables } else { &timing.tables }
    }

    /// The latency from a writer of that unit to the port of a reader. It is 0 if the writer does not write it.
    pub fn latency_through(
        &self,
        writer: &Instruction,
        unit: crate::Reg,
        reader: &Instruction,
        read: &Port,
    ) -> u32 {
        let write = self.writes(writer).find(|&(written, _)| written == unit);
        write
            .map_or(0, |(_, write)| self.latency(self.timing(writer), &write.port, self.timing(reader), read))
    }

    /// Cycles from the issue of a writer to the earliest issue of a reader of its result.
    pub fn latency(&self, writer: &Timing, written: &Port, reader: &Timing, read: &Port) -> u32 {
        self.issue.latency(writer.produced(written), reader.consumed(read))
    }
}
