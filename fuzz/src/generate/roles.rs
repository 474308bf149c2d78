//! Deals out a function's registers: pointers, counters, data, invariants and bystanders.

use anyhow::{Result, ensure};
use fastrand::Rng;
use fugato_machine::{FileId, Machine, Reg};

use super::body::{Pointer, Walk};
use super::catalogue::Mode;
use super::values::Values;
use super::{Draft, Generator};

const ARGUMENTS: usize = 6;
/// For counters, pointers and the like, besides the arguments.
const MOST_ROLES: usize = 10;
const LEAST_INTEGER_DATA: usize = 3;
const MOST_INTEGER_DATA: usize = 10;
const LARGE_BODY: usize = 12;

impl<'g> Draft<'g> {
    /// For a body of about `size` instructions.
    pub(super) fn new(generator: &'g Generator<'g>, size: usize, mut rng: Rng) -> Self {
        let (machine, dialect) = (generator.machine, &*generator.dialect);
        let arguments = arguments(machine);
        let mut free = free_integers(machine, dialect.own_registers(), &mut rng);
        let is_starved = generator.starves || (size > LARGE_BODY && rng.u32(..3) > 0);
        let is_cramped = is_starved || rng.u32(..6) == 0;
        let most_data = (free.len() - MOST_ROLES).min(if is_starved { 4 } else { MOST_INTEGER_DATA });
        let mut data = Vec::from_iter(free.drain(..(LEAST_INTEGER_DATA + rng.usize(..=size)).min(most_data)));
        rng.shuffle(&mut free);
        let mut take = || free.pop().expect("the supply was checked");
        let [counter, outer_counter, limit, index, stride_register, scratch, spare] =
            [(); 7].map(|()| take());
        let mut pointers = pointers(&arguments[1..=3], take, &mut rng);
        if generator.all.accesses(Mode::Stepping, false).is_empty() {
            pointers.iter_mut().filter(|it| it.walk == Walk::Stepped).for_each(|it| it.walk = Walk::Added);
        }

        let invariants = if is_cramped { free.len() } else { rng.usize(1..=3) };
        let mut others = Vec::from_iter(free.iter().copied().take(invariants));
        others.extend(
            pointers.iter().map(|pointer| pointer.reg).chain([counter]).filter(|_| rng.u32(..6) == 0),
        );
        free.extend([
            arguments[0],
            arguments[5],
            outer_counter,
            limit,
            index,
            stride_register,
            scratch,
            spare,
        ]);
        for &(file, count) in &generator.data_files {
            let mut units = file_from_anywhere(file, count, &mut rng);
            // A large file is left out of half the functions, so that the others are not all about it.
            if units.len() > MOST_INTEGER_DATA && (is_starved || rng.bool()) {
                continue;
            }
            data.extend(units.drain(..rng.usize(2..=4 + size).min(units.len())));
            others.extend(units.iter().take(if is_cramped { 12 } else { 2 }));
            free.extend(units);
        }
        free.retain(|_| is_starved || (is_cramped && rng.u32(..12) > 0));

        let mut values = Values::new(machine, data, others);
        // Only a loop that reads nearly every register has to reload some.
        values.neglected = if is_starved { free.clone() } else { Vec::new() };
        values.recurrence_rate = [0, 0, 5, 10, 30][rng.usize(..5)];
        let has_frame = rng.u32(..8) == 0;
        let unusual_rate = [0, 10, 30, 80][rng.usize(..4)];
        let (conditional_rate, exit_rate) =
            [(0, 0), (0, 0), (0, 0), (0, 0), (25, 0), (0, 25), (0, 25), (15, 15)][rng.usize(..8)];
        Self {
            generator,
            machine,
            dialect,
            values,
            unusual_rate,
            conditional_rate,
            exit_rate,
            has_frame,
            uses_locals: has_frame && rng.bool(),
            pointers,
            count: arguments[0],
            table: arguments[4],
            origin: arguments[5],
            counter,
            outer_counter,
            limit,
            index,
            index_step: 0,
            stride_register,
            step_register: dialect.step_register(stride_register).1,
            scratch,
            spare,
            bystanders: free,
            rng,
        }
    }
}

fn usable_integers(machine: &Machine) -> impl Iterator<Item = Reg> {
    let abi = &machine.abi;
    let is_usable = |reg: &Reg| {
        reg.file == abi.stack_pointer.file
            && ![abi.link, abi.stack_pointer].contains(reg)
            && !abi.reserved.contains(reg)
    };
    machine.registers.units().filter(is_usable)
}

/// The registers of the function's arguments: those of the convention, and others if it has too few.
pub fn arguments(machine: &Machine) -> Vec<Reg> {
    let usual = &machine.abi.integer_arguments;
    let others = usable_integers(machine).filter(|reg| !usual.contains(reg));
    usual.iter().copied().chain(others).take(ARGUMENTS).collect()
}

/// The integer registers that have no role on entry.
pub(super) fn spare_integers(machine: &Machine) -> Vec<Reg> {
    let arguments = arguments(machine);
    usable_integers(machine).filter(|reg| !arguments.contains(reg)).collect()
}

pub(super) fn check_supply(machine: &Machine, taken: &[Reg]) -> Result<()> {
    let (free, needed) =
        (usable_integers(machine).count(), ARGUMENTS + MOST_ROLES + LEAST_INTEGER_DATA + taken.len());
    ensure!(
        free >= needed,
        "it has {free} integer registers that are not reserved, and the loops need {needed}"
    );
    Ok(())
}

/// The spare ones that are not `taken`, shuffled but for aligned pairs staying together.
fn free_integers(machine: &Machine, taken: &[Reg], rng: &mut Rng) -> Vec<Reg> {
    let (abi, mut free) = (&machine.abi, spare_integers(machine));
    free.retain(|reg| !taken.contains(reg));
    let mut pairs = Vec::from_iter(free.chunk_by(|one, next| one.index / 2 == next.index / 2));
    rng.shuffle(&mut pairs);
    // What is written to a callee-saved register is live to the end, which would hide dead values.
    if rng.bool() {
        pairs.sort_by_key(|pair| abi.is_callee_saved(pair[0]));
    }
    pairs.concat()
}

/// The first `count` units of a file, rotated, so that any leading part of the list holds tuples.
fn file_from_anywhere(file: FileId, count: u32, rng: &mut Rng) -> Vec<Reg> {
    let mut units = Vec::from_iter((0..count).map(|index| Reg { file, index }));
    units.rotate_left(rng.usize(..count as usize));
    units
}

fn pointers(arguments: &[Reg], mut take: impl FnMut() -> Reg, rng: &mut Rng) -> Vec<Pointer> {
    let mut pointers: Vec<Pointer> = Vec::new();
    let mut walk = Walk::Added;
    for &argument in &arguments[..rng.usize(1..=arguments.len()).max(rng.usize(1..=2))] {
        if pointers.is_empty() || rng.bool() {
            walk = [Walk::Added, Walk::Added, Walk::Stepped, Walk::Stepped, Walk::Indexed][rng.usize(..5)];
        }
        let mut pointer = Pointer {
            reg: if rng.u32(..3) == 0 { take() } else { argument },
            walk,
            alignment: [1, 2, 4, 4, 8, 8][rng.usize(..6)],
            stride: Some(0),
        };
        if let Some(leader) = pointers.first().filter(|_| rng.u32(..8) == 0) {
            (pointer.walk, pointer.alignment) = (Walk::Derived(leader.reg), leader.alignment);
        }
        pointers.push(pointer);
    }
    pointers
}
