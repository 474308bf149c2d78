//! Prints generated code as C. Its counters are `long`, so that tiles and skews cannot overflow them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::super::cost::LEAST_THREADED_WORK;
use super::super::nest::Nest;
use super::names::Names;
use super::{Code, Element, Header};
use crate::expr::{Atom, Expr, Operator};
use crate::region::Piece;

pub const INDENT: &str = "  ";

/// The variable that names the storage of an array.
pub fn storage(array: usize) -> usize {
    usize::MAX - array
}

pub struct Printer<'a> {
    pub nest: &'a Nest<'a>,
    pub names: Names<'a>,
    pub lines: Vec<String>,
    depth: usize,
    /// The macros that the code calls.
    pub helpers: RefCell<BTreeSet<&'static str>>,
}

impl<'a> Printer<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Self {
            nest,
            names: Names::new(&nest.region.taken),
            lines: Vec::new(),
            depth: 0,
            helpers: RefCell::default(),
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(INDENT.repeat(self.depth) + text.as_ref());
    }

    pub fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        let mark = self.names.enter();
        self.depth += 1;
        print(self);
        self.depth -= 1;
        self.names.leave(mark);
    }

    pub fn block(&mut self, code: &[Code]) {
        for (at, item) in code.iter().enumerate() {
            match item {
                Code::Loop(header, body) => self.print_loop(header, body),
                Code::If(condition, then, otherwise) => {
                    self.line(
                        condition
                            .as_constant()
                            .filter(|&it| it != 0)
                            .map_or(format!("if ({}) {{", self.value(condition)), |_| "{".into()),
                    );
                    self.indented(|printer| printer.block(then));
                    if !otherwise.is_empty() {
                        self.line("} else {");
                        self.indented(|printer| printer.block(otherwise));
                    }
                    self.line("}");
                }
                Code::Let(variable, name, value) => {
                    let (value, name) = (self.value(value), self.names.define(*variable, name));
                    self.line(format!("const long {name} = {value};"));
                }
                Code::Load { register, element, is_constant } => {
                    let array = &self.nest.arrays[element.array];
                    let name = self.names.define(*register, &format!("{}_{at}", array.name));
                    let qualifier =
                        if *is_constant && !array.element_type.contains("typeof") { "const " } else { "" };
                    self.line(format!(
                        "{qualifier}{} {name} = {};",
                        array.element_type,
                        self.element(element)
                    ));
                }
                Code::Store { register, element } => {
                    self.line(format!("{} = {};", self.element(element), self.variable(*register)));
                }
                Code::Instance { statement, counters, registers } => {
                    self.instance(*statement, counters, registers)
                }
            }
        }
    }

    fn print_loop(&mut self, header: &Header, body: &[Code]) {
        let threads = header.threads.as_ref().map(|extents| {
            format!(
                " parallel for schedule(dynamic) if({})",
                self.reaches(extents, LEAST_THREADED_WORK as u64)
            )
        });
        let lanes = header.lanes.as_ref().map(|sums| match &sums[..] {
            [] => " simd".to_owned(),
            _ => format!(
                " simd reduction(+ : {})",
                Vec::from_iter(sums.iter().map(|&sum| self.variable(sum))).join(", ")
            ),
        });
        if let Some(clauses) = threads.or(lanes) {
            self.lines.push("#ifdef _OPENMP".to_owned());
            self.line(format!("#pragma omp{clauses}"));
            self.lines.push("#endif".to_owned());
        }
        let (lower, mark) = (self.value(&header.lower), self.names.enter());
        let test = match header.upper.constant < 0 {
            true => format!("< {}", self.value(&(header.upper.clone() + 1))),
            false => format!("<= {}", self.value(&header.upper)),
        };
        let name = self.names.define(header.variable, &header.name);
        let step = if header.step == 1 { "++".to_owned() } else { format!(" += {}", header.step) };
        self.line(format!("for (long {name} = {lower}; {name} {test}; {name}{step}) {{"));
        self.indented(|printer| printer.block(body));
        self.line("}");
        self.names.leave(mark);
    }

    /// The condition that the product is at least so large.
    pub fn reaches(&self, extents: &[Expr], least: u64) -> String {
        let factors = extents.iter().map(|extent| format!(" * {}", self.operand(extent)));
        format!("1.0{} >= {least}", String::from_iter(factors))
    }

    fn instance(&mut self, statement: usize, counters: &[Expr], registers: &[Option<usize>]) {
        let member = &self.nest.members[statement];
        let print = |printer: &mut Self| {
            for &range in &member.private {
                printer.declare_scalar(range);
            }
            let piece = |piece: &Piece| match piece {
                Piece::Text(text) => text.clone(),
                Piece::Integer(value, ty) => {
                    format!("(({ty}){})", printer.operand(&value.with_counters(counters)))
                }
                Piece::Access(at) => {
                    match (&member.statement.accesses[*at], registers.get(*at).copied().flatten()) {
                        (_, Some(register)) => printer.variable(register).to_owned(),
                        (access, _) if member.private.contains(&access.array) => {
                            printer.variable(storage(access.array)).to_owned()
                        }
                        (access, _) => {
                            let subscripts =
                                access.subscripts.iter().map(|it| it.with_counters(counters)).collect();
                            printer.element(&Element { array: access.array, subscripts })
                        }
                    }
                }
            };
            String::from_iter(member.statement.text.iter().map(piece))
                .lines()
                .for_each(|line| printer.line(line));
        };
        if member.private.is_empty() {
            return print(self);
        }
        self.line("{");
        self.indented(print);
        self.line("}");
    }

    pub fn declare_scalar(&mut self, range: usize) {
        let array = &self.nest.arrays[range];
        let name = self.names.define(storage(range), &array.name);
        self.line(format!("{} {name};", array.element_type));
        let mut accesses = self.nest.members.iter().flat_map(|member| &member.statement.accesses);
        if !accesses.any(|access| access.array == range && access.reads) {
            self.line(format!("(void)&{name};"));
        }
    }

    pub fn variable(&self, number: usize) -> &str {
        self.names.find(number).expect("a variable is defined before it is used")
    }

    fn element(&self, Element { array, subscripts }: &Element) -> String {
        let name = self.names.find(storage(*array)).unwrap_or(&self.nest.arrays[*array].name);
        let (strides, origins) = (&self.nest.strides[*array], self.nest.origins(*array));
        if strides.is_empty() {
            return format!(
                "{name}{}",
                String::from_iter(subscripts.iter().map(|it| format!("[{}]", self.value(it))))
            );
        }
        let parts = subscripts.iter().zip(origins).map(|(part, origin)| part.clone() - origin).zip(strides);
        let text = |(part, stride): (Expr, &Expr)| match stride.as_constant() {
            Some(1) => self.value(&part),
            _ => {
                let cast = if self.is_long(&part) { "" } else { "(long)" };
                format!("{cast}{} * {}", self.operand(&part), self.operand(stride))
            }
        };
        format!("{name}[{}]", Vec::from_iter(parts.map(text)).join(" + "))
    }

    fn is_long(&self, value: &Expr) -> bool {
        value.terms.keys().any(|atom| match atom {
            Atom::Parameter(at) => self.nest.region.parameters[*at].is_long,
            Atom::Apply(_, operands) => operands.iter().any(|operand| self.is_long(operand)),
            _ => true,
        })
    }

    pub fn operand(&self, value: &Expr) -> String {
        let is_bare = match value.terms.first_key_value() {
            None => value.constant >= 0,
            Some((atom, &factor)) => {
                let is_infix = matches!(atom, Atom::Apply(operator, _) if !matches!(operator, Operator::Min | Operator::Max | Operator::Floor(_) | Operator::Select));
                (value.terms.len(), factor, value.constant) == (1, 1, 0) && !is_infix
            }
        };
        if is_bare { self.value(value) } else { format!("({})", self.value(value)) }
    }

    pub fn value(&self, value: &Expr) -> String {
        let mut terms = Vec::from_iter(&value.terms);
        terms.sort_by_key(|(_, factor)| **factor < 0);
        let (mut text, is_alone) = (String::new(), (terms.len(), value.constant) == (1, 0));
        for (at, &(atom, &factor)) in terms.iter().enumerate() {
            let own = Expr::from(atom.clone());
            let is_narrow = !self.is_long(&own);
            text += match (at, factor < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            match factor.unsigned_abs() {
                1 if is_alone && factor == 1 => return self.atom(atom),
                1 if at == 0
                    && is_narrow
                    && terms.get(1).is_some_and(|next| !self.is_long(&next.0.clone().into())) =>
                {
                    text += "(long)"
                }
                1 => {}
                factor => text += &format!("{factor}{} * ", if is_narrow { "L" } else { "" }),
            }
            text += &self.operand(&own);
        }
        match value.constant {
            constant if text.is_empty() => constant.to_string(),
            0 => text,
            constant => {
                format!("{text} {} {}", if constant < 0 { '-' } else { '+' }, constant.unsigned_abs())
            }
        }
    }

    fn atom(&self, atom: &Atom) -> String {
        let (operator, operands) = match atom {
            Atom::Parameter(at) => return self.nest.region.parameters[*at].spelling.clone(),
            Atom::Counter(at) | Atom::Variable(at) => return self.variable(*at).to_owned(),
            Atom::Apply(operator, operands) => (*operator, operands),
        };
        let call = |name: &'static str, first: String, second: String| {
            self.helpers.borrow_mut().insert(name);
            format!("fugato_{name}({first}, {second})")
        };
        let joined = |between: &str| Vec::from_iter(operands.iter().map(|it| self.operand(it))).join(between);
        let sides = |relation: &str| {
            let less = Expr {
                terms: operands[0]
                    .terms
                    .iter()
                    .filter(|it| *it.1 < 0)
                    .map(|(a, b)| (a.clone(), -b))
                    .collect(),
                constant: 0,
            };
            let greater = operands[0].clone() + less.clone();
            match greater.constant {
                _ if greater.terms.is_empty() => format!(
                    "{} {} {greater}",
                    self.value(&less),
                    relation.replace('>', "<"),
                    greater = greater.constant
                ),
                constant => format!(
                    "{} {relation} {}",
                    self.value(&(greater - constant)),
                    self.value(&(less - constant))
                ),
            }
        };
        match operator {
            Operator::Min | Operator::Max => {
                let (low, high) = operands.split_at(operands.len() / 2);
                let [low, high] = [low, high].map(|half| self.value(&Expr::apply(operator, half.to_vec())));
                call(if operator == Operator::Min { "min" } else { "max" }, low, high)
            }
            Operator::Floor(divisor) => call("floor", self.value(&operands[0]), divisor.to_string()),
            Operator::Quotient(divisor) => format!("{} / {divisor}", joined("")),
            Operator::Remainder(divisor) => format!("{} % {divisor}", joined("")),
            Operator::Product => format!("(long){}", joined(" * ")),
            Operator::Select => format!(
                "({} ? {} : {})",
                self.operand(&operands[0]),
                self.operand(&operands[1]),
                self.operand(&operands[2])
            ),
            Operator::And => Vec::from_iter(operands.iter().map(|it| self.conjunct(it))).join(" && "),
            Operator::Or => joined(" || "),
            Operator::IsNatural => sides(">="),
            Operator::IsZero => sides("=="),
        }
    }

    pub fn conjunct(&self, condition: &Expr) -> String {
        if matches!(condition.as_applied(), Some((Operator::Or, _))) {
            self.operand(condition)
        } else {
            self.value(condition)
        }
    }
}
