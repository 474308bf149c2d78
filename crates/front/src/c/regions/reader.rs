//! Reads the loops and conditions of a region.

use std::collections::BTreeMap;
use std::ops::Range;

use fugato_poly::expr::{Atom, Expr, Operator};
use fugato_poly::region::{Loop, MOST_LOOPS, Node as Part, Region};
use lang_c::ast::*;
use lang_c::span::Node;

use super::changes::Changes;
use super::file::File;
use super::function::Function;
use super::scope::{Base, Kind, Scopes, Symbol};
use crate::c::syntax::nodes::{as_name, name_of, step_of};

/// Why a region is kept, and the tokens at fault.
pub struct Refusal {
    pub tokens: Range<usize>,
    pub reason: String,
}

pub const CHANGES: &str = "changes within the region, and is not the counter of a loop around it";
pub const NOT_AFFINE: &str = "is not affine";

pub type Read<T> = Result<T, Refusal>;

pub struct Reader<'a> {
    pub file: &'a File<'a>,
    pub function: &'a Function<'a>,
    pub scopes: &'a mut Scopes,
    pub tokens: Range<usize>,
    /// Whether macros that are large numbers stay parameters.
    pub keeps_macros: bool,
    pub region: Region,
    /// The variables that are functions of the counters here, by their declarations.
    pub integers: BTreeMap<usize, Expr>,
    /// The number of each array in the region, by its declaration.
    pub arrays: BTreeMap<usize, usize>,
    pub changes: Changes<'a>,
    /// What must hold for the integers that have just been read to mean what they say.
    pub required: Vec<Expr>,
    pub depth: usize,
    /// The lines that run the loops without their statements.
    skeleton: Vec<String>,
    has_live_counters: bool,
}

impl<'a> Reader<'a> {
    pub fn read(
        file: &'a File<'a>,
        function: &'a Function<'a>,
        scopes: &'a mut Scopes,
        statements: &[&'a Node<Statement>],
        keeps_macros: bool,
    ) -> Read<Region> {
        let mut reader = Self {
            file,
            function,
            scopes,
            tokens: file.tokens_of_all(statements),
            keeps_macros,
            region: Region::default(),
            integers: BTreeMap::new(),
            arrays: BTreeMap::new(),
            changes: Changes::of(statements),
            required: Vec::new(),
            depth: 0,
            skeleton: Vec::new(),
            has_live_counters: false,
        };
        let mut body = Vec::new();
        statements.iter().try_for_each(|own| reader.statement(own, &mut body))?;
        reader.note_exposed_parameters(&mut body);
        let epilogue = if reader.has_live_counters { reader.skeleton } else { Vec::new() };
        Ok(Region { body, epilogue, ..reader.region })
    }

    pub fn refuse<T, N>(&self, node: &Node<N>, reason: &str) -> Read<T> {
        Err(Refusal { tokens: self.file.tokens_of(node), reason: reason.to_owned() })
    }

    pub fn symbol(&self, name: &Node<Identifier>) -> Read<Symbol> {
        match self.scopes.find(&name.node.name) {
            Some(symbol) if symbol.is_volatile => {
                self.refuse(name, "is volatile, atomic, thread-local or of an unknown type")
            }
            Some(symbol) => Ok(symbol.clone()),
            None => self.refuse(name, "is not declared"),
        }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.enter();
        let result = read(self);
        self.scopes.leave();
        result
    }

    /// Appends what has been required so far.
    pub fn flush(&mut self, parts: &mut Vec<Part>) {
        // One that isl could not read is never met.
        let readable = |condition: Expr| if condition.has_products() { 0.into() } else { condition };
        parts.extend(
            self.required.drain(..).filter(|it| it.as_constant() != Some(1)).map(readable).map(Part::Require),
        );
    }

    fn statement(&mut self, own: &'a Node<Statement>, parts: &mut Vec<Part>) -> Read<()> {
        match &own.node {
            Statement::Expression(None) => Ok(()),
            Statement::Compound(items) => self.scoped(|reader| {
                items.iter().try_for_each(|item| match &item.node {
                    BlockItem::Statement(inner) => reader.statement(inner, parts),
                    BlockItem::Declaration(declaration) => reader.declaration(declaration, parts),
                    BlockItem::StaticAssert(_) => Ok(()),
                })
            }),
            Statement::For(counted) => self.scoped(|reader| reader.counted(counted, parts)),
            Statement::If(choice) => match self.condition(&choice.node.condition) {
                Ok(condition) => {
                    self.flush(parts);
                    let head = self.file.spell(self.file.tokens_of(&choice.node.condition));
                    parts.push(Part::If(
                        condition.clone(),
                        self.nested(format!("if ({head})"), &choice.node.then_statement)?,
                    ));
                    if let Some(otherwise) = &choice.node.else_statement {
                        parts.push(Part::If(
                            condition.negated(),
                            self.nested(format!("if (!({head}))"), otherwise)?,
                        ));
                    }
                    Ok(())
                }
                Err(refusal) if self.file.tokens_of(own).any(|at| self.file.text(at) == "for") => {
                    Err(refusal)
                }
                Err(_) => self.simple(own, parts),
            },
            _ => self.simple(own, parts),
        }
    }

    fn nested(&mut self, head: String, body: &'a Node<Statement>) -> Read<Vec<Part>> {
        let mut parts = Vec::new();
        self.skeleton.push(head + " {");
        self.statement(body, &mut parts)?;
        self.skeleton.push("}".to_owned());
        Ok(parts)
    }

    fn declaration(&mut self, declaration: &'a Node<Declaration>, parts: &mut Vec<Part>) -> Read<()> {
        let symbols = self.scopes.declare(self.file, &declaration.node);
        if symbols.is_empty() {
            return self.refuse(declaration, "declares a type within the region");
        }
        for (symbol, own) in symbols.into_iter().zip(&declaration.node.declarators) {
            let name = self.file.text(symbol.declared);
            let value = match own.node.initializer.as_ref().map(|it| &it.node) {
                Some(Initializer::Expression(value)) => Some(value),
                Some(Initializer::List(_)) => return self.refuse(own, "has a list for an initializer"),
                None => None,
            };
            if symbol.kind != Kind::Local
                || !symbol.layers.is_empty()
                || symbol.base == Base::Other
                || symbol.is_volatile
            {
                return self.refuse(own, "declares more than a plain number within the region");
            }
            let is_fixed = !self.changes.contains(name);
            let is_wide = matches!(symbol.base, Base::Integer { bytes: 4 | 8, .. });
            let affine = value.filter(|_| is_fixed && is_wide).and_then(|value| self.integer(value).ok());
            if let Some(value) = affine {
                self.require_fit(&value.value, symbol.base);
                self.flush(parts);
                self.integers.insert(symbol.declared, value.value);
            } else if value.is_some() || !self.changes.counters.contains(name) {
                self.declare_scalar(&symbol, own, value.map(|value| &**value), parts)?;
            }
            self.skeleton.push(match value {
                Some(value) if self.integers.contains_key(&symbol.declared) => {
                    format!(
                        "const long {name} = {}; (void){name};",
                        self.file.spell(self.file.tokens_of(value))
                    )
                }
                _ => format!("long {name} = 0; (void){name};"),
            });
        }
        Ok(())
    }

    /// The counter of a loop, and its first value.
    fn start(&mut self, own: &'a Node<ForStatement>) -> Read<(Symbol, &'a Node<Expression>)> {
        let found = match &own.node.initializer.node {
            ForInitializer::Declaration(declaration) => match &declaration.node.declarators[..] {
                [only] => {
                    self.scopes.declare(self.file, &declaration.node);
                    let value = only.node.initializer.as_ref().map(|it| &it.node);
                    let value =
                        if let Some(Initializer::Expression(value)) = value { Some(&**value) } else { None };
                    name_of(&only.node.declarator.node).zip(value)
                }
                _ => None,
            },
            ForInitializer::Expression(start) => match &start.node {
                Expression::BinaryOperator(set) if set.node.operator.node == BinaryOperator::Assign => {
                    match &set.node.lhs.node {
                        Expression::Identifier(name) => Some((&**name, &*set.node.rhs)),
                        _ => None,
                    }
                }
                _ => None,
            },
            _ => None,
        };
        let Some((name, value)) = found else {
            return self.refuse(&own.node.initializer, "does not start by setting one counter");
        };
        let symbol = self.symbol(name)?;
        if !symbol.layers.is_empty() || !matches!(symbol.base, Base::Integer { bytes: 4 | 8, .. }) {
            return self.refuse(name, "is no counter of `int` or a longer type");
        } else if self.changes.others.contains(name.node.name.as_str())
            || self.integers.contains_key(&symbol.declared)
        {
            return self.refuse(name, "is a counter, and is also assigned elsewhere");
        } else if self.arrays.contains_key(&symbol.declared)
            || (symbol.kind != Kind::Static && self.function.is_exposed(&symbol))
        {
            return self.refuse(name, "is a counter, and is also used otherwise");
        }
        self.has_live_counters |=
            !self.tokens.contains(&symbol.declared) && self.function.may_read_after(&symbol, &self.tokens);
        Ok((symbol, value))
    }

    /// What the loop adds to its counter, which stands as counter `depth` meanwhile.
    fn step(&mut self, own: &'a Node<ForStatement>, counter: &str) -> Read<i64> {
        let Some(step) = &own.node.step else {
            return self.refuse(&own.node.initializer, "starts a loop that has no step");
        };
        let found = match &step.node {
            Expression::UnaryOperator(it) if as_name(&it.node.operand) == Some(counter) => {
                step_of(&it.node.operator.node)
            }
            Expression::BinaryOperator(it) if as_name(&it.node.lhs) == Some(counter) => {
                let value = self.constant_macros(|reader| reader.integer(&it.node.rhs))?.value;
                match it.node.operator.node {
                    BinaryOperator::AssignPlus => value.as_constant(),
                    BinaryOperator::AssignMinus => (-value).as_constant(),
                    BinaryOperator::Assign => (value - Expr::counter(self.depth)).as_constant(),
                    _ => None,
                }
            }
            _ => None,
        };
        self.required.clear();
        found
            .filter(|&step| step != 0)
            .map_or_else(|| self.refuse(step, "does not step the counter by a constant"), Ok)
    }

    fn counted(&mut self, own: &'a Node<ForStatement>, parts: &mut Vec<Part>) -> Read<()> {
        let (symbol, first) = self.start(own)?;
        let (name, depth, first) = (self.file.text(symbol.declared), self.depth, self.affine(first)?.value);
        let Some(test) = own.node.condition.as_ref().filter(|_| depth < MOST_LOOPS) else {
            return self
                .refuse(&own.node.initializer, "starts a loop that has no test, or is nested too deeply");
        };
        self.require_fit(&first, symbol.base);
        self.flush(parts);
        self.integers.insert(symbol.declared, Expr::counter(depth));
        let step = self.step(own, name)?;
        let (lower, variable) = match step {
            1 | -1 => (first.clone() * step, Expr::counter(depth) * step),
            _ => (0.into(), first.clone() + Expr::counter(depth) * step),
        };
        let lower = pushed_sign(lower);
        self.integers.insert(symbol.declared, variable.clone());
        let upper = self.upper_bound(test, &lower)?;
        // The test also sees the value that ends the loop.
        self.require_fit(&variable, symbol.base);
        let (required, counter) = (std::mem::take(&mut self.required), Atom::Counter(depth));
        self.required.extend(required.iter().map(|it| it.with(&counter, &lower)));
        self.flush(parts);
        self.required.extend(required.iter().map(|it| it.with(&counter, &(Expr::counter(depth) + 1))));
        let mut body = Vec::new();
        self.flush(&mut body);
        self.depth += 1;
        let head = self.file.tokens_of(own).start..self.file.tokens_of(&own.node.statement).start;
        body.extend(self.nested(self.file.spell(head), &own.node.statement)?);
        self.depth -= 1;
        self.integers.remove(&symbol.declared);
        parts.push(Part::Loop(Loop { name: name.to_owned(), lower, upper, variable }, body));
        Ok(())
    }

    fn upper_bound(&mut self, test: &'a Node<Expression>, lower: &Expr) -> Read<Expr> {
        let (counter, mut condition) = (Atom::Counter(self.depth), self.condition(test)?);
        // `!=` is right as `<` if the counter starts on the near side.
        if let Expression::BinaryOperator(it) = &test.node
            && it.node.operator.node == BinaryOperator::NotEquals
            && let Some((Operator::Or, sides)) = condition.as_applied()
        {
            let is_near =
                |side: &&Expr| side.as_applied().is_some_and(|(_, room)| room[0].factor_of(&counter) == -1);
            if let Some(near) = sides.iter().find(is_near).cloned() {
                self.required.push(near.with(&counter, &(lower.clone() - 1)));
                condition = near;
            }
        }
        let tests = match condition.as_applied() {
            Some((Operator::And, tests)) => tests,
            _ => std::slice::from_ref(&condition),
        };
        let bound = |test: &Expr| {
            let Some((Operator::IsNatural, [room])) = test.as_applied() else { return None };
            let factor = Some(-room.factor_of(&counter)).filter(|&factor| factor > 0)?;
            Some((room.clone() + Expr::from(counter.clone()) * factor).floor(factor))
                .filter(|it| !it.has(&|atom| *atom == counter))
        };
        let bounds = tests.iter().map(bound).collect::<Option<Vec<_>>>();
        bounds.map_or_else(
            || self.refuse(test, "is no affine bound on the counter"),
            |bounds| Ok(Expr::apply(Operator::Min, bounds)),
        )
    }
}

/// A negated minimum is a maximum.
fn pushed_sign(value: Expr) -> Expr {
    let negated = -value.clone();
    match negated.as_applied() {
        Some((Operator::Min, parts)) => {
            Expr::apply(Operator::Max, parts.iter().map(|it| -it.clone()).collect()) + value.constant
        }
        _ => value,
    }
}
