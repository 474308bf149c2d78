//! Runs one bundle on terms.
//!
//! Every member reads the state from before the bundle, with two exceptions: a forwarded operand takes what
//! another member writes, and in a bundle that orders memory a load sees earlier stores. Where effects
//! collide, the first branch in the text wins, and the last store.

use fugato_base::Span;
use fugato_machine::meaning::Operator;

use super::memory::Touch;
use super::plan::{Guarded, Slot, Step};
use super::{Choice, Context, Member, Source, Thread, Unit};
use crate::arithmetic::{Extent, Facts};
use crate::term::{Node, Term};

struct Write {
    unit: Unit,
    value: Term,
    guard: Term,
    span: Span,
}

struct Access {
    rank: usize,
    span: Span,
    extent: Extent,
    guard: Term,
    must_be_aligned: bool,
    /// Empty for a load.
    stored: Vec<Term>,
}

struct Execution<'e, 'a> {
    thread: &'e mut Thread,
    context: &'e mut Context<'a>,
    facts: &'e mut Facts,
    writes: Vec<Write>,
    accesses: Vec<Access>,
    branches: Vec<(usize, Choice)>,
}

/// Gives the branches that the bundle may take.
pub fn execute(
    thread: &mut Thread,
    context: &mut Context,
    facts: &mut Facts,
    members: &[Member],
    orders_memory: bool,
) -> Vec<Choice> {
    let mut execution =
        Execution { thread, context, facts, writes: Vec::new(), accesses: Vec::new(), branches: Vec::new() };
    for member in members {
        let values = execution.evaluate(member);
        execution.queue_effects(member, &values);
        if orders_memory {
            execution.commit_accesses();
        }
    }
    execution.commit_accesses();
    execution.commit_writes();
    execution.branches.sort_by_key(|branch| branch.0);
    execution.branches.into_iter().map(|branch| branch.1).collect()
}

impl Execution<'_, '_> {
    fn evaluate(&mut self, member: &Member) -> Vec<Term> {
        let mut values: Vec<Term> = Vec::with_capacity(member.plan.steps.len());
        for &(ref step, width) in &member.plan.steps {
            let terms = &mut self.context.terms;
            let value = match *step {
                Step::Constant(value) => terms.constant(value, width),
                Step::Read { port, low } => self.read(member.sources[port], low, width),
                Step::Immediate(operand) if width > terms.width(member.immediates[operand]) => {
                    terms.apply(Operator::SignExtend, &[member.immediates[operand]], width)
                }
                Step::Immediate(operand) => terms.resize(member.immediates[operand], width),
                // A return address stands for the place after its call, in either function.
                Step::NextAddress if member.plan.branches.is_empty() => {
                    let name = terms.name("the next address");
                    terms.fresh(name, width)
                }
                Step::NextAddress => {
                    let name = terms.name("the return address");
                    terms.intern(Node::Symbol(name), width)
                }
                Step::Load { address, offset, guard } => {
                    self.load(values[address], offset, width, guard.map_or(Term::TRUE, |guard| values[guard]))
                }
                Step::Apply(operator, ref slots) => {
                    let arguments: [Term; 3] =
                        std::array::from_fn(|at| values[*slots.get(at).unwrap_or(&slots[0])]);
                    terms.apply(operator, &arguments[..slots.len()], width)
                }
                Step::Function(name, ref slots) => terms
                    .intern(Node::Function(name, slots.iter().map(|&slot| values[slot]).collect()), width),
            };
            values.push(if width == 1 { self.facts.settled(value) } else { value });
        }
        values
    }

    fn read(&mut self, source: Source, low: u32, width: u32) -> Term {
        let whole = match source {
            Source::Zero => Term::FALSE,
            Source::Unit(unit) => self.thread.registers[unit],
            Source::Forwarded(unit) => self.new_value(unit),
        };
        let terms = &mut self.context.terms;
        let needed = terms.resize(whole, low + width);
        if low == 0 { needed } else { terms.extract(needed, low, width) }
    }

    /// What the unit holds once the writes so far are done.
    fn new_value(&mut self, unit: Unit) -> Term {
        let terms = &mut self.context.terms;
        self.writes.iter().filter(|write| write.unit == unit).fold(
            self.thread.registers[unit],
            |old, write| {
                if write.guard == Term::TRUE {
                    return write.value;
                }
                terms.select_widened(write.guard, write.value, old)
            },
        )
    }

    fn load(&mut self, address: Term, offset: u32, width: u32, guard: Term) -> Term {
        let (terms, memory) = (&mut self.context.terms, &self.thread.memory);
        let whole_guard = terms.apply(Operator::And, &[self.thread.guard, guard], 1);
        let address = terms.assuming(address, whole_guard, true);
        let extent = Extent { address: terms.offset(address, offset.into()), bytes: width / 8 };
        let scratch = memory.load_scratch(terms, extent);
        let value = scratch.unwrap_or_else(|| memory.load(self.context, self.facts, extent, whole_guard));
        if guard == Term::TRUE {
            return value;
        }
        let zero = self.context.terms.constant(0, extent.bytes * 8);
        self.context.terms.select(guard, value, zero)
    }

    fn queue_effects(&mut self, member: &Member, values: &[Term]) {
        let terms = &self.context.terms;
        let guarded = |Guarded { value, guard }| {
            let guard = guard.map_or(Term::TRUE, |guard: Slot| values[guard]);
            (terms.given(values[value], guard, true), guard)
        };
        let Member { rank, span, .. } = *member;
        for (&write, unit) in member.plan.writes.iter().zip(&member.destinations) {
            let (value, guard) = guarded(write);
            self.writes.extend(unit.map(|unit| Write { unit, value, guard, span }));
        }
        let accesses = member.plan.accesses.iter().filter(|_| !member.plan.is_speculative);
        for ((address, pieces), &(bytes, must_be_aligned)) in accesses.zip(&member.sizes) {
            let ((address, guard), stored) =
                (guarded(*address), pieces.iter().map(|&piece| values[piece]).collect());
            self.accesses.push(Access {
                rank,
                span,
                extent: Extent { address, bytes },
                guard,
                must_be_aligned,
                stored,
            });
        }
        for &(target, kind) in &member.plan.branches {
            let (target, guard) = guarded(target);
            self.branches.push((rank, Choice { kind, target, guard }));
        }
    }

    /// The stack pointer before the bundle, and after it.
    fn stack_pointers(&mut self) -> [Term; 2] {
        let unit = self.context.stack_pointer;
        let both = [self.thread.registers[unit], self.new_value(unit)];
        both.map(|value| self.context.terms.resize(value, self.context.machine.memory.address_bits))
    }

    fn commit_accesses(&mut self) {
        if self.accesses.is_empty() {
            return;
        }
        let stack = self.stack_pointers();
        self.accesses.sort_by_key(|access| (!access.stored.is_empty(), access.rank));
        for mut access in std::mem::take(&mut self.accesses) {
            let terms = &mut self.context.terms;
            access.guard = terms.apply(Operator::And, &[self.thread.guard, access.guard], 1);
            access.extent.address = terms.assuming(access.extent.address, access.guard, true);
            let Access { span, extent, guard, must_be_aligned, .. } = access;
            if guard == Term::FALSE {
                continue;
            }
            let heights = stack.map(|pointer| terms.distance(pointer, extent.address));
            let is_below_stack = heights.iter().all(|height| height.is_some_and(|height| height < 0));
            let is_scratch = !is_below_stack && self.is_scratch(&access, stack);
            self.thread.has_used_scratch |= is_scratch;
            if !is_scratch {
                self.thread.memory.touched.push(Touch {
                    extent,
                    guard,
                    must_be_aligned,
                    is_below_stack,
                    span,
                });
            }
            let mut address = extent.address;
            for value in access.stored {
                if is_scratch {
                    self.thread.memory.store_scratch(&self.context.terms, address, value);
                } else {
                    self.thread.memory.store(self.context, self.facts, address, value, guard, span);
                }
                address = self.context.terms.offset(address, u64::from(self.context.terms.width(value) / 8));
            }
        }
    }

    /// Whether the access is a well-aligned one to stack that only this thread has taken.
    fn is_scratch(&self, access: &Access, stack: [Term; 2]) -> bool {
        const MOST_SCRATCH_BYTES: i128 = 4096;
        let Some(top) = self.thread.private_below else { return false };
        let (terms, machine) = (&self.context.terms, self.context.machine);
        let (bytes, alignment) = (i128::from(access.extent.bytes), i128::from(machine.abi.stack_alignment));
        let keeps_alignment =
            |&pointer: &Term| terms.distance(pointer, top).is_some_and(|taken| taken % alignment == 0);
        terms.distance(access.extent.address, top).is_some_and(|depth| {
            (bytes..=MOST_SCRATCH_BYTES).contains(&depth)
                && (!access.must_be_aligned || (depth % bytes == 0 && alignment % bytes == 0))
        }) && access.guard == Term::TRUE
            && stack.iter().all(keeps_alignment)
    }

    fn commit_writes(&mut self) {
        let moves_stack = self.writes.iter().any(|write| write.unit == self.context.stack_pointer);
        let stack = moves_stack.then(|| self.stack_pointers()[1]);
        while let Some(&Write { unit, span, .. }) = self.writes.last() {
            self.thread.registers[unit] = self.new_value(unit);
            self.thread.writers[unit] = Some(span);
            self.writes.retain(|write| write.unit != unit);
        }
        let (Some(stack), terms) = (stack, &self.context.terms) else { return };
        let is_on_stack = |address| terms.distance(stack, address).is_some_and(|height| height >= 0);
        self.thread.memory.scratch.retain(|(slot, _)| is_on_stack(slot.address));
        if terms.distance(stack, self.thread.lowest_stack).is_none_or(|height| height > 0) {
            self.thread.lowest_stack = stack;
        }
    }
}
