//! One function, decoded for symbolic execution. A position is the number of a statement within it.

use std::rc::Rc;

use fugato_asm::{Bundle, Function, Module, Statement};
use fugato_base::Span;
use fugato_machine::meaning::{BranchKind, Misalignment, Port};
use fugato_machine::{Instruction, Machine, Operand, Symbol};
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::{Choice, Context};
use crate::term::{Node, Term, Terms};

/// The number of a register unit.
pub type Unit = usize;

#[derive(Debug)]
pub struct Code<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function,
    pub lines: Vec<Line>,
    /// The position of each label, by the term for its address.
    pub labels: FxHashMap<Term, usize>,
    /// For each position, whether a thread that arrives there pauses.
    pub stops: Vec<bool>,
    /// The branches that are joined at once, each with the position of its label.
    pub skips: FxHashMap<usize, usize>,
}

#[derive(Debug)]
pub enum Line {
    /// A label or a directive.
    Nothing,
    /// It may read, write and do anything.
    Opaque,
    /// Its members in an order in which they can be evaluated.
    Bundle { members: Vec<Member>, orders_memory: bool },
    /// A bundle that has no meaning, and why.
    Malformed(&'static str),
}

#[derive(Debug)]
pub struct Member {
    /// Its place in the text of its bundle.
    pub rank: usize,
    pub span: Span,
    pub plan: Rc<Plan>,
    /// One for each of the meaning's reads.
    pub sources: Vec<Source>,
    /// One for each of the meaning's writes; none for the zero register.
    pub destinations: Vec<Option<Unit>>,
    /// One for each operand.
    pub immediates: Vec<Term>,
    /// The size of each of the meaning's accesses, and whether it traps if it is misaligned.
    pub sizes: Vec<(u32, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Zero,
    Unit(Unit),
    Forwarded(Unit),
}

impl<'a> Code<'a> {
    pub fn new(context: &mut Context, module: &'a Module<'a>, function: &'a Function) -> Self {
        let (mut lines, mut labels) = (Vec::new(), FxHashMap::default());
        for (position, &statement) in function.statements.iter().enumerate() {
            if module.statements[statement].label().is_some() {
                labels.insert(label_term(&mut context.terms, module, statement), position);
            }
            let bundle = module.statements[statement].bundle();
            lines.push(bundle.map_or(Line::Nothing, |bundle| decode(context, module, statement, bundle)));
        }
        Self {
            module,
            function,
            stops: vec![false; lines.len() + 1],
            lines,
            labels,
            skips: FxHashMap::default(),
        }
    }

    pub fn position_of(&self, statement: usize) -> Option<usize> {
        self.function.statements.binary_search(&statement).ok()
    }

    /// The end of the function has its last statement.
    pub fn statement(&self, position: usize) -> &'a Statement {
        &self.module.statements[self.function.statements[position.min(self.lines.len() - 1)]]
    }

    pub fn span(&self, position: usize) -> Span {
        self.statement(position).span
    }

    pub fn members(&self, position: usize) -> &[Member] {
        if let Some(Line::Bundle { members, .. }) = self.lines.get(position) { members } else { &[] }
    }

    /// Where in the function the branch goes on, if it is a jump to a known label.
    pub fn destination(&self, choice: Choice) -> Option<usize> {
        self.labels.get(&choice.target).copied().filter(|_| choice.kind == BranchKind::Jump)
    }

    /// Finds the branches over straight code that no stop interrupts, to labels that `original` lacks.
    pub fn find_skips(&mut self, original: &Self) {
        for position in 0..self.lines.len() {
            let [member] = self.members(position) else { continue };
            let [(branch, BranchKind::Jump)] = member.plan.branches[..] else { continue };
            let is_new = |label: &&Term| !original.labels.contains_key(label);
            let target = member.immediates.iter().filter(is_new).find_map(|label| self.labels.get(label));
            let Some(&target) = target.filter(|&&target| target > position && branch.guard.is_some()) else {
                continue;
            };
            let is_straight = |at: usize| {
                !self.stops[at]
                    && !matches!(self.lines[at], Line::Opaque)
                    && self.members(at).iter().all(|own| own.plan.branches.is_empty())
            };
            if (position + 1..=target).all(is_straight) {
                self.skips.insert(position, target);
            }
        }
    }

    /// The first position from `start` on whose bundle may branch.
    pub fn next_branch(&self, start: usize) -> Option<usize> {
        (start..self.lines.len())
            .find(|&at| self.members(at).iter().any(|member| !member.plan.branches.is_empty()))
    }
}

/// The address of a label. Numeric labels of one name correspond in their order.
pub fn label_term(terms: &mut Terms, module: &Module, statement: usize) -> Term {
    let name = module.statements[statement].label().unwrap_or_default();
    let name = if name.starts_with(|c: char| c.is_ascii_digit()) {
        let backward = format!("{name}b");
        let earlier =
            std::iter::successors(Some(statement), |at| module.resolve(&backward, at.checked_sub(1)?));
        terms.name(&format!("{name}\n{}", earlier.count()))
    } else {
        terms.name(name)
    };
    terms.intern(Node::Symbol(name), module.machine.memory.address_bits)
}

fn symbol_term(terms: &mut Terms, module: &Module, statement: usize, symbol: &Symbol) -> Term {
    let width = module.machine.memory.address_bits;
    let address = match module.resolve(&symbol.name, statement) {
        Some(label) => label_term(terms, module, label),
        None => {
            let name = terms.name(&symbol.name);
            terms.intern(Node::Symbol(name), width)
        }
    };
    let address = terms.offset(address, symbol.addend as u64);
    let Some(operator) = &symbol.relocation else { return address };
    let operator = terms.name(operator);
    terms.intern(Node::Function(operator, Box::new([address])), width)
}

fn decode(context: &mut Context, module: &Module, statement: usize, bundle: &Bundle) -> Line {
    let machine = module.machine;
    if !bundle.undescribed.is_empty()
        || bundle.instructions.iter().any(|member| machine.meaning(member).fence)
    {
        return Line::Opaque;
    }
    let mut members = Vec::new();
    for (rank, instruction) in bundle.instructions.iter().enumerate() {
        let immediate = |operand: &Operand| match operand {
            Operand::Symbol(symbol) => symbol_term(&mut context.terms, module, statement, symbol),
            Operand::Imm(value) => context.terms.constant(*value as u128, 64),
            Operand::Reg(_) | Operand::Zero => Term::FALSE,
        };
        let meaning = machine.meaning(instruction);
        members.push(Member {
            rank,
            span: bundle.spans[rank],
            immediates: instruction.operands.iter().map(immediate).collect(),
            plan: context.plans.get(machine, &mut context.terms, instruction.form),
            sources: meaning
                .reads
                .iter()
                .map(|port| source(machine, &bundle.instructions, rank, port))
                .collect(),
            destinations: meaning
                .writes
                .iter()
                .map(|write| unit(machine, instruction, &write.port))
                .collect(),
            sizes: meaning
                .accesses
                .iter()
                .map(|access| (access.bytes, access.misalignment == Misalignment::Traps))
                .collect(),
        });
    }
    let orders_memory = bundle.instructions.iter().any(|member| machine.form(member.form).orders_memory);
    match order(&mut members, orders_memory) {
        Ok(()) => Line::Bundle { members, orders_memory },
        Err(mistake) => Line::Malformed(mistake),
    }
}

fn unit(machine: &Machine, instruction: &Instruction, port: &Port) -> Option<Unit> {
    machine.unit(instruction, port).map(|reg| machine.registers.unit_number(reg))
}

fn source(machine: &Machine, bundle: &[Instruction], member: usize, port: &Port) -> Source {
    let is_new = machine.takes_new_value(bundle, member, port);
    unit(machine, &bundle[member], port)
        .map_or(Source::Zero, if is_new { Source::Forwarded } else { Source::Unit })
}

fn order(members: &mut [Member], orders_memory: bool) -> Result<(), &'static str> {
    let waits = |member: &Member, other: &Member| {
        let is_fed = other
            .destinations
            .iter()
            .flatten()
            .any(|&unit| member.sources.contains(&Source::Forwarded(unit)));
        let is_ordered =
            orders_memory && other.rank < member.rank && !other.sizes.is_empty() && !member.sizes.is_empty();
        other.rank != member.rank && (is_fed || is_ordered)
    };
    for placed in 0..members.len() {
        let rest = &members[placed..];
        let ready = rest.iter().position(|member| !rest.iter().any(|other| waits(member, other)));
        members[placed..=placed + ready.ok_or("the members of this bundle wait for each other")?]
            .rotate_right(1);
        let is_written =
            |unit| members[..placed].iter().any(|other| other.destinations.contains(&Some(unit)));
        if members[placed]
            .sources
            .iter()
            .any(|&source| matches!(source, Source::Forwarded(unit) if !is_written(unit)))
        {
            return Err("this bundle takes a new value that none of its members writes");
        }
    }
    Ok(())
}
