//! Writes a nest in its new order, behind the test of its sizes.

use fugato_ir::{BinaryOp, Builder, Flags, LoopHints, Op, OpKind, Predicate, Value};
use fugato_poly::Ast;
use fugato_poly::expr::{Atom, Expr};

use super::super::carried::{Carried, Kind};
use super::Reordering;
use super::arithmetic::Scope;
use super::numbers::GREATEST_PARAMETER;
use crate::edit::{Copier, append, terminator};

/// Appends what takes the place of the nest, and gives the new loops that stand for its innermost one. A trial
/// leaves out the original nest.
pub fn emit(builder: &mut Builder, reordering: &Reordering, is_trial: bool) -> Vec<Op> {
    let mut writer = Writer { reordering, scope: Scope::default(), hot: Vec::new() };
    let is_usual = writer.test(builder);
    let choice = builder.if_else(is_usual, &[]);
    writer.region(builder, choice, 0, &reordering.order.loops);
    builder.within(choice, 1, |builder| {
        if !is_trial {
            append(builder, reordering.root);
        }
        builder.end(OpKind::Yield, &[]);
    });
    writer.hot
}

struct Writer<'a> {
    reordering: &'a Reordering,
    scope: Scope,
    hot: Vec<Op>,
}

impl Writer<'_> {
    /// Also brings the parameters into scope.
    fn test(&mut self, builder: &mut Builder) -> Value {
        let (parameters, index_type) =
            (&self.reordering.description.parameters, builder.function.index_type());
        for (number, &parameter) in parameters.iter().enumerate() {
            self.scope.0.insert(Atom::Parameter(number), builder.resize(parameter, index_type, true));
        }
        let mut all = self.scope.condition(builder, &self.reordering.order.sizes);
        for &parameter in parameters {
            let ty = builder.ty(parameter);
            if builder.function.lane_bits(parameter) > GREATEST_PARAMETER.ilog2() + 1 {
                let [half, last] =
                    [GREATEST_PARAMETER, 2 * GREATEST_PARAMETER - 1].map(|it| builder.int(ty, it.into()));
                let shifted = builder.binary(BinaryOp::Add, Flags::NONE, parameter, half);
                let is_small = builder.compare(Predicate::ULe, shifted, last);
                all = builder.binary(BinaryOp::And, Flags::NONE, all, is_small);
            }
        }
        all
    }

    /// Fills region `number` of `op`.
    fn region(&mut self, builder: &mut Builder, op: Op, number: usize, nodes: &[Ast]) {
        builder.within(op, number, |builder| {
            nodes.iter().for_each(|node| self.node(builder, node));
            builder.end(OpKind::Yield, &[]);
        });
    }

    fn node(&mut self, builder: &mut Builder, node: &Ast) {
        match node {
            Ast::For { dimension, lower, upper, step, body } => {
                let [lower, span] = [lower.clone(), upper.clone() - lower.clone() + *step]
                    .map(|bound| self.scope.number(builder, &bound));
                let [zero, step] = [0, *step].map(|number| builder.index(number));
                let span = builder.binary(BinaryOp::SMax, Flags::NONE, span, zero);
                let trips = builder.binary(BinaryOp::UDiv, Flags::NONE, span, step);
                let made = self.counted(builder, *dimension, trips, body);
                builder.within(made, 0, |builder| {
                    let travelled = builder.binary(BinaryOp::Mul, Flags::NONE, builder.parameters()[0], step);
                    let variable = builder.binary(BinaryOp::Add, Flags::NONE, lower, travelled);
                    self.scope.0.insert(Atom::Variable(*dimension), variable);
                });
                self.region(builder, made, 0, body);
            }
            Ast::If { condition, then, otherwise } => {
                let condition = self.scope.condition(builder, condition);
                let made = builder.if_else(condition, &[]);
                self.region(builder, made, 0, then);
                self.region(builder, made, 1, otherwise);
            }
            Ast::Instance { statement, counters } => self.instance(builder, *statement, counters),
        }
    }

    fn counted(&mut self, builder: &mut Builder, dimension: usize, trips: Value, body: &[Ast]) -> Op {
        let Reordering { description, order, innermost, .. } = self.reordering;
        let statements = Ast::statements_in(body);
        let is_hot =
            !has_loops(body) && statements.iter().any(|&own| description.statements[own].contains(innermost));
        if !is_hot {
            return builder.counted(LoopHints::default(), trips, &[]);
        }
        let OpKind::For(LoopHints { tag, .. }) = builder.function[*innermost].kind else {
            unreachable!("only counted loops are described")
        };
        let independent = statements.iter().all(|&own| order.carried[own].get(dimension) == Some(&false));
        let made = builder.counted(LoopHints { independent, tag, ..LoopHints::default() }, trips, &[]);
        builder.function[made].position = builder.function[*innermost].position;
        self.hot.push(made);
        made
    }

    fn instance(&mut self, builder: &mut Builder, statement: usize, counters: &[Expr]) {
        let (description, mut copier) = (&self.reordering.description, Copier::default());
        for (depth, counter) in counters.iter().enumerate() {
            let value = self.scope.number(builder, counter);
            self.scope.0.insert(Atom::Counter(depth), value);
        }
        for &op in &description.statements[statement] {
            if let Some(iteration) = description.iterations.get(&op) {
                let iteration = self.scope.number(builder, iteration);
                enter(builder, &mut copier, op, iteration);
                continue;
            }
            // The old address goes through narrower counters, which would hide its steps from later passes.
            if let Some(element) = description.elements.get(&op) {
                let subscript = self.scope.number(builder, &element.subscript);
                let pointer = builder.element(element.base, subscript, element.size);
                copier.bind(&builder.function[op].operands[..1], &[pointer]);
            }
            copier.copy(builder, op);
        }
    }
}

fn has_loops(nodes: &[Ast]) -> bool {
    nodes.iter().any(|node| match node {
        Ast::For { .. } => true,
        Ast::If { then, otherwise, .. } => has_loops(then) || has_loops(otherwise),
        Ast::Instance { .. } => false,
    })
}

/// Gives the parameters of the loop `op` the values that they have in that iteration.
fn enter(builder: &mut Builder, copier: &mut Copier, op: Op, iteration: Value) {
    let (body, initial) =
        (builder.function[op].regions[0], copier.values(&builder.function[op].operands[1..]));
    let parameters = builder.function[body].parameters.clone();
    let yielded = builder.function[terminator(builder.function, body)].operands.clone();
    let mut values = vec![builder.resize(iteration, builder.ty(parameters[0]), false)];
    for ((&parameter, next), initial) in parameters[1..].iter().zip(yielded).zip(initial) {
        values.push(
            Carried { parameter, next, kind: Kind::Induction }.advanced_by(builder, initial, iteration),
        );
    }
    copier.bind(&parameters, &values);
}
