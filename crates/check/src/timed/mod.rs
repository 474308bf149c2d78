//! Gives timed code its sequential meaning, or says why it has none.
//!
//! If nothing reads or overtakes a result in flight and no two instructions collide, then the code does what it would
//! do with interlocks. If its slots leave alone what a branch reads and writes, then the branch may follow the last
//! of them. This module shows the first for every path, and does the second. It knows nothing of how code is padded.

pub(crate) mod paths;

use std::collections::BTreeMap;

use fugato_asm::{Bundle, Edit, Function, Module, Statement, StatementKind, apply_edits};
use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Machine};

/// How far something that was found in timed code reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing is known to be wrong, but the function cannot be read bundle by bundle.
    Untranslatable,
    /// A register is read or written before an earlier result has reached it.
    Stale,
    /// Something is under way when the function calls or leaves, so other code is concerned too.
    Escapes,
    /// The outcome is not defined.
    Collision,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub function: String,
    pub severity: Severity,
    pub diagnostic: Diagnostic,
}

/// A file in its sequential meaning.
#[derive(Debug)]
pub struct Sequential<'a> {
    /// Its waits are gone, and each branch follows its last slot. A function with a finding is as it was.
    pub module: Module<'a>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// What each changed statement of the timed file has become.
    changes: BTreeMap<usize, Vec<Bundle>>,
}

impl<'a> Sequential<'a> {
    /// On a core that does not expose its timing, this is the file as it is.
    pub fn new(timed: &Module<'a>) -> Result<Self, Diagnostic> {
        Self::of_functions(timed, |_| true)
    }

    /// The functions that are not `wanted` stay as they are, each with a finding that says so.
    pub fn of_functions(timed: &Module<'a>, wanted: impl Fn(&str) -> bool) -> Result<Self, Diagnostic> {
        let (mut findings, mut changes) = (Vec::new(), BTreeMap::<usize, Vec<Bundle>>::new());
        for function in timed.functions.iter().filter(|_| timed.machine.exposes_timing()) {
            let mut found = paths::follow(timed, function);
            match translate(timed, function) {
                _ if !wanted(&function.name) => {
                    found.push((Severity::Untranslatable, Diagnostic::new("it was not asked for")))
                }
                Ok(own) if found.is_empty() => changes.extend(own),
                Ok(_) => {}
                Err(obstacle) => found.push((Severity::Untranslatable, obstacle)),
            }
            let finding =
                |(severity, diagnostic)| Finding { function: function.name.clone(), severity, diagnostic };
            findings.extend(found.into_iter().map(finding));
        }
        findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.diagnostic.span));
        let changed = |(at, statement): (usize, &Statement)| {
            let with = |bundle: &Bundle| Statement {
                kind: StatementKind::Bundle(bundle.clone()),
                ..statement.clone()
            };
            changes
                .get(&at)
                .map_or_else(|| vec![statement.clone()], |bundles| bundles.iter().map(with).collect())
        };
        let module =
            timed.with_statements(timed.statements.iter().enumerate().flat_map(changed).collect())?;
        Ok(Self { module, findings, changes })
    }

    /// Code that was written to be read bundle by bundle, as the code generator's is.
    pub fn already(module: Module<'a>) -> Self {
        Self { module, findings: Vec::new(), changes: BTreeMap::new() }
    }

    /// The gravest finding about the function.
    pub fn obstacle(&self, function: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.function == function)
    }

    /// The sequential code as text. `timed` is the file that this was made of, and `view` that of its core.
    pub fn text(&self, timed: &Module, view: &Machine) -> String {
        let edit = |(&at, bundles): (&usize, &Vec<Bundle>)| {
            timed.replace_code(
                at,
                view,
                &Vec::from_iter(bundles.iter().map(|bundle| bundle.instructions.clone())),
            )
        };
        apply_edits(timed.text, &self.changes.iter().map(edit).collect::<Vec<Edit>>())
    }
}

/// A branch on its way down to its last slot.
#[derive(Default)]
struct Sinking {
    members: Vec<(Instruction, Span)>,
    cycles_left: u32,
}

/// The bundles that change, each with its statement.
fn translate(module: &Module, function: &Function) -> Result<Vec<(usize, Vec<Bundle>)>, Diagnostic> {
    let (machine, mut changes, mut branch) = (module.machine, Vec::new(), Sinking::default());
    for &at in &function.statements {
        let statement = &module.statements[at];
        let refuse = |why: &str| Err(Diagnostic::at(statement.span, why));
        let Some(bundle) = statement.bundle() else {
            if !branch.members.is_empty() && statement.directive().is_none_or(|own| own.is_alignment()) {
                return refuse("this stands in the delay slots of a branch");
            }
            continue;
        };
        if !bundle.undescribed.is_empty() {
            return refuse("the core's description lacks this, so its timing is not known");
        } else if function.is_rigid {
            return refuse("this function computes with the addresses of its code");
        }
        let members = bundle.instructions.iter().cloned().zip(bundle.spans.iter().copied());
        let (branches, kept): (Vec<_>, Vec<_>) = members
            .filter(|(member, _)| !machine.only_waits(member))
            .partition(|(member, _)| !machine.meaning(member).branches.is_empty());
        if !branches.is_empty() {
            if !branch.members.is_empty() {
                return refuse("this branch stands in the delay slots of another");
            }
            branch = Sinking { members: branches, cycles_left: machine.issue.delay_slots + 1 };
        }
        let disturbs =
            |member: &Instruction| branch.members.iter().any(|(own, _)| interferes(machine, member, own));
        if let Some(&(_, span)) = kept.iter().find(|(member, _)| disturbs(member)) {
            return Err(Diagnostic::at(span, "this changes or uses the state of a branch that is under way"));
        }
        branch.cycles_left = branch.cycles_left.saturating_sub(machine.cycles_of(&bundle.instructions));
        let arrived = if branch.cycles_left == 0 { std::mem::take(&mut branch.members) } else { Vec::new() };
        let parts =
            Vec::from_iter([kept, arrived].into_iter().filter(|part| !part.is_empty()).map(bundle_of));
        if !matches!(&parts[..], [only] if only.instructions == bundle.instructions) {
            changes.push((at, parts));
        }
    }
    match branch.members.first() {
        Some(&(_, span)) => {
            Err(Diagnostic::at(span, "the function ends within the delay slots of this branch"))
        }
        None => Ok(changes),
    }
}

fn bundle_of(members: Vec<(Instruction, Span)>) -> Bundle {
    let (instructions, spans) = members.into_iter().unzip();
    Bundle { instructions, spans, ..Bundle::default() }
}

/// Whether it matters which of the two runs first.
fn interferes(machine: &Machine, member: &Instruction, branch: &Instruction) -> bool {
    let touches = |own, reg| {
        machine.reads(own).any(|(read, _)| read == reg)
            || machine.writes(own).any(|(written, _)| written == reg)
    };
    let (work, control) = (machine.meaning(member), machine.meaning(branch));
    machine.writes(member).any(|(reg, _)| touches(branch, reg))
        || machine.writes(branch).any(|(reg, _)| touches(member, reg))
        || (!work.accesses.is_empty() && !control.accesses.is_empty())
        || work.fence
        || control.fence
}
