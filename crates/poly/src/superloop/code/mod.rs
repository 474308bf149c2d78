//! Step 7: C for a plan, from isl's loops.

mod frame;
mod jam;
mod names;
mod print;
mod registers;

use super::exact::Dependences;
use super::nest::{Member, Nest};
use super::tiling::{Plan, Role};
use crate::Ast;
use crate::expr::{Atom, Expr};
pub use frame::Frame;

/// Variables below this number are the dates of the plan.
const FIRST_OWN_VARIABLE: usize = 1000;

#[derive(Clone, Debug)]
enum Code {
    Loop(Header, Vec<Code>),
    If(Expr, Vec<Code>, Vec<Code>),
    /// Defines a variable for the rest of its block.
    Let(usize, String, Expr),
    Load {
        register: usize,
        element: Element,
        is_constant: bool,
    },
    Store {
        register: usize,
        element: Element,
    },
    /// With the register, if any, that stands for each access.
    Instance {
        statement: usize,
        counters: Vec<Expr>,
        registers: Vec<Option<usize>>,
    },
}

#[derive(Clone, Debug)]
struct Header {
    variable: usize,
    name: String,
    lower: Expr,
    upper: Expr,
    step: i64,
    /// Threads share it if the product of these is large enough.
    threads: Option<Vec<Expr>>,
    /// Its iterations may run in lanes, which sum into these registers.
    lanes: Option<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Element {
    array: usize,
    subscripts: Vec<Expr>,
}

pub struct Writer<'a> {
    nest: &'a Nest<'a>,
    plan: &'a Plan,
    dependences: &'a Dependences<'a>,
    /// By statement and date, whether that loop carries a dependence.
    carried: &'a [Vec<bool>],
    /// None leaves the innermost loops as they are, and else it tells whether sums may be split.
    kernels: Option<bool>,
    variables: usize,
    /// What the code has turned out to use.
    pub has_threads: bool,
    pub has_lanes: bool,
    pub has_jams: bool,
    known_jams: jam::Known,
}

/// The counter that a date is named after.
pub fn last_counter(member: &Member, date: &Expr) -> Option<usize> {
    (0..member.depth()).rfind(|&depth| date.has(&|atom| *atom == Atom::Counter(depth)))
}

impl<'a> Writer<'a> {
    pub fn new(
        (nest, dependences): (&'a Nest, &'a Dependences),
        (plan, carried): (&'a Plan, &'a [Vec<bool>]),
        kernels: Option<bool>,
    ) -> Self {
        Self {
            nest,
            plan,
            dependences,
            carried,
            kernels,
            variables: FIRST_OWN_VARIABLE,
            has_threads: false,
            has_lanes: false,
            has_jams: false,
            known_jams: jam::Known::new(),
        }
    }

    /// The loops alone, for a dump.
    pub fn lines(&mut self, loops: &[Ast]) -> Vec<String> {
        let mut printer = print::Printer::new(self.nest);
        printer.block(&self.convert(loops));
        printer.lines
    }

    fn fresh(&mut self) -> usize {
        self.variables += 1;
        self.variables
    }

    fn convert(&mut self, nodes: &[Ast]) -> Vec<Code> {
        let mut code = Vec::new();
        for node in nodes {
            match node {
                Ast::For { body, .. } => match self.kernel(node) {
                    Some(kernel) => code.extend(kernel),
                    None => {
                        code.extend(self.header(node).map(|header| Code::Loop(header, self.convert(body))))
                    }
                },
                Ast::If { condition, then, otherwise } => {
                    code.push(Code::If(condition.clone(), self.convert(then), self.convert(otherwise)));
                }
                Ast::Instance { statement, counters } => {
                    code.push(Code::Instance {
                        statement: *statement,
                        counters: counters.clone(),
                        registers: Vec::new(),
                    });
                }
            }
        }
        code
    }

    fn header(&mut self, node: &Ast) -> Option<Header> {
        let Ast::For { dimension, lower, upper, step, body } = node else { return None };
        let inside = Ast::statements_in(body);
        let leader = *inside.iter().max_by_key(|&&statement| self.nest.members[statement].depth())?;
        let (member, date) = (&self.nest.members[leader], self.plan.dates[leader].get(*dimension));
        let counter = date
            .and_then(|date| last_counter(member, &date.value))
            .map_or("step", |at| &member.domain.loops[at].name);
        let name = match date.map(|date| date.role) {
            Some(Role::Wave) => "wave".to_owned(),
            Some(Role::Tile { .. }) => format!("{counter}_tile"),
            _ => counter.to_owned(),
        };
        let is_parallel =
            inside.iter().all(|&statement| self.carried[statement].get(*dimension) == Some(&false));
        let threads = (is_parallel && date.is_some_and(|date| date.has_threads))
            .then(|| self.work_inside(leader, *dimension));
        let is_regular = inside.iter().all(|&statement| !self.nest.members[statement].statement.is_irregular);
        let is_plain = body.iter().all(|node| matches!(node, Ast::Instance { .. }));
        let lanes = (is_parallel && is_regular && is_plain && threads.is_none()).then(Vec::new);
        self.has_threads |= threads.is_some();
        self.has_lanes |= lanes.is_some();
        Some(Header {
            variable: *dimension,
            name,
            lower: lower.clone(),
            upper: upper.clone(),
            step: *step,
            threads,
            lanes,
        })
    }

    /// The extents of the counters that the loops outside that date leave free.
    fn work_inside(&self, statement: usize, date: usize) -> Vec<Expr> {
        let member = &self.nest.members[statement];
        let outside =
            self.plan.dates[statement][..date].iter().filter(|date| matches!(date.role, Role::Point { .. }));
        let fixed = Vec::from_iter(outside.filter_map(|date| last_counter(member, &date.value)));
        let free = (0..member.depth()).filter(|depth| !fixed.contains(depth));
        free.map(|depth| member.domain.extent(depth)).collect()
    }
}
