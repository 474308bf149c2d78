//! Gives each instruction of a rewritten function the source line that it came from.
//!
//! The compiler's `.loc` directives stay where they are, since gcc's also define symbols. We add our own
//! wherever the one in force is wrong. A fast path mixes iterations, and all of it gets the loop's line.

use std::collections::BTreeMap;

use fugato_asm::{Edit, Function, Item, Module, Statement};
use fugato_machine::{Instruction, Machine};

/// How the pipeliner's label for a fast path ends.
const FAST_PATH: &str = "_fast";

/// The file, line and column of a `.loc`.
type Position = [u32; 3];

/// The compiler's instructions, under the entry point that each follows. None is moved past another.
type Stretches<'a> = BTreeMap<&'a str, Vec<(Instruction, Position)>>;

pub fn edits((before, old): (&Module, &Function), (after, new): (&Module, &Function)) -> Vec<Edit> {
    let mut stretches = stretches(before, old);
    let loops = loops_of_fast_paths(after, new, &stretches);
    let (mut unmatched, mut fast_path) = (Vec::new(), None);
    let (mut last_written, mut in_force) = (None, None);
    let mut edits = Vec::new();
    for &at in &new.statements {
        let statement = &after.statements[at];
        if let Some(stretch) = statement.label().and_then(|label| stretches.remove(label)) {
            (unmatched, fast_path) = (stretch, None);
        } else if let Some(position) = position_of(statement) {
            (last_written, in_force) = (Some(position), Some(position));
        } else if let Some(bundle) = statement.bundle() {
            let found = bundle.instructions.iter().map(|member| take(after.machine, &mut unmatched, member));
            let right = fast_path.or(found.fold(None, Option::or)).or(last_written);
            if let Some([file, line, column]) = right.filter(|_| right != in_force) {
                edits.push(
                    after.insert_before(at, &[Item::Directive(format!(".loc {file} {line} {column}"))]),
                );
                in_force = right;
            }
        }
        fast_path = loops.get(&at).copied().or(fast_path);
    }
    edits
}

fn position_of(statement: &Statement) -> Option<Position> {
    let directive = statement.directive().filter(|directive| directive.name == ".loc")?;
    let mut numbers = directive.arguments.split_whitespace().map_while(|word| word.parse().ok());
    Some([numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0)])
}

fn stretches<'a>(module: &'a Module, function: &Function) -> Stretches<'a> {
    let (mut stretches, mut label, mut in_force) = (Stretches::new(), "", None);
    for at in &function.statements {
        let statement = &module.statements[*at];
        label = statement.label().filter(|_| function.entry_points.contains(at)).unwrap_or(label);
        in_force = position_of(statement).or(in_force);
        let Some((bundle, position)) = statement.bundle().zip(in_force) else { continue };
        for instruction in &bundle.instructions {
            let forms =
                module.machine.equivalents(instruction).into_iter().flatten().chain([instruction.clone()]);
            stretches
                .entry(label)
                .or_default()
                .extend(forms.map(|form| (plain(module.machine, &form), position)));
        }
    }
    stretches
}

/// Without the marks that depend on its bundle.
fn plain(machine: &Machine, instruction: &Instruction) -> Instruction {
    machine.with_forwarding(instruction, |_| false).unwrap_or_else(|| instruction.clone())
}

/// Equal instructions write the same register or bytes, so they have kept their order.
fn take(
    machine: &Machine,
    unmatched: &mut Vec<(Instruction, Position)>,
    member: &Instruction,
) -> Option<Position> {
    let wanted = plain(machine, member);
    let place = unmatched.iter().position(|(instruction, _)| *instruction == wanted)?;
    Some(unmatched.remove(place).1)
}

/// For the label of each fast path, the position of the first branch of its loop. That loop is the next
/// stretch after the test that leads to the fast path.
fn loops_of_fast_paths(
    module: &Module,
    function: &Function,
    stretches: &Stretches,
) -> BTreeMap<usize, Position> {
    let is_fast_path =
        |&at: &usize| module.statements[at].label().is_some_and(|label| label.ends_with(FAST_PATH));
    let (mut loops, mut tested) = (BTreeMap::new(), None);
    for &at in &function.statements {
        tested = module.mentioned_labels(at).find(is_fast_path).or(tested);
        if let Some(stretch) = module.statements[at].label().and_then(|label| stretches.get(label)) {
            let branch = stretch.iter().find(|(own, _)| !module.machine.meaning(own).branches.is_empty());
            loops.extend(tested.take().zip(branch.or(stretch.last()).map(|&(_, position)| position)));
        }
    }
    loops
}
