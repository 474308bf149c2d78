//! The body of a function: blocks that branch to each other.
//!
//! A block is lowered after one of its predecessors, and so after its dominators. Its arguments are
//! variables, which each edge sets.

use std::collections::VecDeque;

use fugato_ir::flow::{self, Case, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Inputs, parts_of, require_types};
use crate::mlir::tree::{Block, Operation, Region};
use crate::mlir::types::{FunctionType, Type};
use crate::textual::{Result, error};

struct Target<'u> {
    block: &'u Block<'u>,
    start: flow::Block,
    types: Vec<Type>,
    variables: Vec<Variable>,
    is_reached: bool,
}

#[derive(Default)]
struct Graph<'u> {
    targets: FxHashMap<&'u str, Target<'u>>,
    unlowered: VecDeque<&'u str>,
}

impl<'u> Body<'_, 'u> {
    pub fn function_body(
        &mut self,
        function: &Operation,
        region: &'u Region<'u>,
        ty: &FunctionType,
    ) -> Result<()> {
        let mut graph = Graph::default();
        for (block, label) in region[1..].iter().filter_map(|block| Some((block, block.label?))) {
            let types: Vec<Type> = block.arguments.iter().filter_map(|argument| argument.1.clone()).collect();
            let variables = self
                .unit
                .all_parts(&types, label.span)?
                .into_iter()
                .map(|ty| self.flow.variable(ty))
                .collect();
            let target =
                Target { block, start: self.flow.create_block(), types, variables, is_reached: false };
            if graph.targets.insert(label.text, target).is_some() {
                return error(label.span, format!("`^{}` is defined twice", label.text));
            }
        }
        let arguments = self.receive(&ty.parameters, &self.flow.arguments(), function.span)?;
        self.bind_arguments(&region[0].arguments, &arguments, function.span)?;
        self.branching_block(&region[0], &mut graph, function, ty)?;
        self.may_repeat = true;
        while let Some(label) = graph.unlowered.pop_front() {
            let target = &graph.targets[label];
            self.flow.switch_to(target.start);
            let parts: Vec<_> = target.variables.iter().map(|&variable| self.flow.get(variable)).collect();
            let arguments = self.unit.regroup(&target.types, &parts, function.span)?;
            self.bind_arguments(&target.block.arguments, &arguments, function.span)?;
            self.branching_block(target.block, &mut graph, function, ty)?;
        }
        Ok(())
    }

    fn branching_block(
        &mut self,
        block: &'u Block<'u>,
        graph: &mut Graph<'u>,
        function: &Operation,
        ty: &FunctionType,
    ) -> Result<()> {
        const UNENDED: &str = "a block of a function ends in `return` or in a branch";
        let Some((last, others)) = block.operations.split_last() else {
            return error(block.label.map_or(function.span, |label| label.span), UNENDED);
        };
        others.iter().try_for_each(|operation| self.operation(operation))?;
        let mut inputs = self.inputs(last)?;
        let condition = match last.name {
            "func.return" => {
                let values = inputs.rest();
                require_types(&values, &ty.results, last.span)?;
                let returned = self.send(&values, true);
                self.flow.ret(&returned);
                return Ok(());
            }
            "cf.br" => None,
            "cf.cond_br" => Some(inputs.of_type(&Type::BOOL)?.parts[0]),
            "cf.switch" => Some(inputs.numeric()?.parts[0]),
            _ => return error(last.span, UNENDED),
        };
        let edges = self.edges(last, &mut inputs, graph)?;
        match (last.name, condition, &edges[..]) {
            ("cf.br", _, &[target]) => self.flow.jump(target),
            ("cf.cond_br", Some(condition), &[if_true, if_false]) => {
                self.flow.branch(condition, if_true, if_false)
            }
            ("cf.switch", Some(selector), [default, targets @ ..]) => {
                let numbers = if targets.is_empty() { Vec::new() } else { last.integers("case_values")? };
                let is_valid = numbers.len() == targets.len()
                    && numbers.iter().collect::<FxHashSet<_>>().len() == numbers.len();
                last.require(
                    is_valid && self.flow.ty(selector).is_int(),
                    "takes an integer, and a different number for each case",
                )?;
                let cases: Vec<Case> = numbers
                    .iter()
                    .zip(targets)
                    .map(|(&number, &target)| Case::single(number as u128, target))
                    .collect();
                self.flow.switch(selector, &cases, *default);
            }
            _ => return last.fail("has the wrong number of successors"),
        }
        Ok(())
    }

    /// For each successor, a block that sets its arguments and jumps to it.
    fn edges(
        &mut self,
        branch: &Operation<'u>,
        inputs: &mut Inputs,
        graph: &mut Graph<'u>,
    ) -> Result<Vec<flow::Block>> {
        let (from, mut edges) = (self.flow.current_block(), Vec::new());
        for label in &branch.successors {
            let Some(target) = graph.targets.get_mut(label.text) else {
                return error(label.span, format!("there is no block `^{}` to branch to", label.text));
            };
            if !std::mem::replace(&mut target.is_reached, true) {
                graph.unlowered.push_back(label.text);
            }
            let arguments = target.types.iter().map(|ty| inputs.of_type(ty)).collect::<Result<Vec<_>>>()?;
            let edge = self.flow.create_block();
            self.flow.switch_to(edge);
            target
                .variables
                .iter()
                .zip(parts_of(&arguments))
                .for_each(|(&variable, value)| self.flow.set(variable, value));
            self.flow.jump(target.start);
            edges.push(edge);
        }
        self.flow.switch_to(from);
        inputs.finish().map(|()| edges)
    }
}
