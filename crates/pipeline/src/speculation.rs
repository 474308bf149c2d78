//! Which exits an access must wait for.
//!
//! When an exit is taken, the fast path finishes the earlier iterations and lets the original loop run the
//! exit's own iteration again. So a store waits for all exits of its iteration. A load waits for those before
//! it, unless it cannot fault, is predicated on the last of them, or lies in an aligned block that an earlier
//! load has read.

use crate::analysis::Linear;
use crate::body::Body;
use crate::flow;
use crate::memory::Accesses;

/// How loads get ahead of the exits in an unrolled body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Speculation {
    None,
    /// They take the form that cannot fault.
    Faultless,
    Predicated,
    Aligned,
}

/// An iteration of the body moves the first load on by one block, which must be aligned.
#[derive(Clone, Debug)]
pub(crate) struct Alignment {
    /// The edge of the block at which the load starts.
    pub edge: Linear,
    /// A power of two that divides the granule.
    pub bytes: i64,
    /// What an iteration of the input adds to the edge.
    pub stride: i64,
}

/// The access must follow the exit of `distance` iterations before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    pub exit: usize,
    pub access: usize,
    pub distance: i64,
    /// The last exit before the access that it need not wait for.
    pub passes: Option<usize>,
}

impl Alignment {
    /// From the first load that always runs and moves by a power of two.
    pub fn new(body: &Body, accesses: &Accesses, copies: u32) -> Option<Self> {
        plain_loads(body).find_map(|at| {
            let (start, stride) = accesses.strided(at)?;
            let (size, bytes) = (accesses.bytes(at), stride.abs());
            let fits = stride.unsigned_abs().is_power_of_two() && size * i64::from(copies) <= bytes;
            let edge = if stride < 0 { start + size } else { start };
            fits.then_some(Self { edge, bytes, stride: stride / i64::from(copies) })
        })
    }

    /// The number of the block that holds all of the access.
    fn block_of(&self, accesses: &Accesses, at: usize) -> Option<i64> {
        let (start, _) = accesses.strided(at).filter(|(_, stride)| stride.abs() == self.bytes)?;
        let offset =
            (start - self.edge.clone()).as_constant().filter(|offset| offset % accesses.bytes(at) == 0)?;
        Some(offset.div_euclid(self.bytes))
            .filter(|&block| block == (offset + accesses.bytes(at) - 1).div_euclid(self.bytes))
    }
}

/// The loads that run in every iteration that gets as far as them.
fn plain_loads<'a>(body: &'a Body) -> impl Iterator<Item = usize> + 'a {
    let may_fault =
        body.in_loop().filter(|(_, own)| !body.machine.meaning(&own.instruction).is_speculative());
    may_fault.map(|(at, _)| at).filter(|&at| body.is_plain_load(at))
}

pub(crate) fn waits(body: &Body, accesses: &Accesses, alignment: Option<&Alignment>) -> Vec<Wait> {
    let exits = body.exits();
    let exits_before = |at: usize| exits.partition_point(|&exit| exit < at);
    let block = |at: usize| alignment?.block_of(accesses, at);
    let mut waits = Vec::new();
    for (at, operation) in body.in_loop().filter(|_| !exits.is_empty()) {
        let awaited = if body.machine.meaning(&operation.instruction).stores() {
            exits.partition_point(|&exit| body.operations[exit].turn <= operation.turn)
        } else if body.machine.meaning(&operation.instruction).is_speculative() {
            continue;
        } else if body.predicated.contains(&at) {
            exits_before(at) - 1
        } else if flow::is_exit(&operation.instruction) || accesses.bytes(at) > 0 {
            let shares_block =
                |&earlier: &usize| earlier < at && block(at).is_some() && block(earlier) == block(at);
            exits_before(plain_loads(body).find(shares_block).unwrap_or(at))
        } else {
            continue;
        };
        waits.push(Wait {
            exit: exits[(awaited + exits.len() - 1) % exits.len()],
            access: at,
            distance: (awaited == 0).into(),
            passes: (awaited < exits_before(at)).then(|| exits[exits_before(at) - 1]),
        });
    }
    waits
}
