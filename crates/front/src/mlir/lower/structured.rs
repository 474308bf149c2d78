//! Conditionals, `scf.while` and scopes, and how any nested region is lowered.

use fugato_ir::{self as ir, BinaryOp, Flags, LoopHints, Op, OpKind, Predicate, Value};

use super::{Body, Inputs, Typed, parts_of, require_types, types_of};
use crate::mlir::tree::{Attribute, Operation, Region};
use crate::mlir::types::Type;
use crate::textual::{Result, expand, unsupported};

const TERMINATORS: &[&str] = &[
    "scf.yield",
    "affine.yield",
    "scf.condition",
    "scf.reduce",
    "scf.reduce.return",
    "scf.forall.in_parallel",
    "memref.alloca_scope.return",
];

impl<'u> Body<'_, 'u> {
    /// Lowers a region of `owner` where operations go now, and returns the operands of its terminator.
    pub fn inline(
        &mut self,
        owner: &Operation,
        region: &Region<'u>,
        arguments: &[Typed],
    ) -> Result<Vec<Typed>> {
        let block = match &region[..] {
            [] => return Ok(Vec::new()),
            [block] => block,
            _ => return unsupported(owner.span, "a nested region with several blocks"),
        };
        let (known, position) = (self.defined.len(), self.flow.position);
        self.bind_arguments(&block.arguments, arguments, owner.span)?;
        let terminator = block.operations.last().filter(|last| TERMINATORS.contains(&last.name));
        let others = &block.operations[..block.operations.len() - terminator.iter().len()];
        others.iter().try_for_each(|operation| self.operation(operation))?;
        let yielded = terminator
            .map(|last| self.inputs(last))
            .transpose()?
            .map_or(Vec::new(), |mut inputs| inputs.rest());
        self.defined.drain(known..).for_each(|name| _ = self.values.remove(name));
        self.flow.position = position;
        Ok(yielded)
    }

    /// Like [`Self::inline`], for a region that frees its stack memory when it ends.
    pub fn inline_scope(
        &mut self,
        owner: &Operation,
        region: &Region<'u>,
        arguments: &[Typed],
    ) -> Result<Vec<Typed>> {
        let outer = (std::mem::take(&mut self.may_repeat), std::mem::take(&mut self.grows_stack));
        let (home, start) = (self.flow.region, self.flow.function[self.flow.region].ops.len());
        let yielded = self.inline(owner, region, arguments)?;
        if self.grows_stack {
            let saved = self.flow.value(OpKind::SaveStack, Flags::NONE, &[], ir::Type::POINTER);
            self.flow.function[home].ops[start..].rotate_right(1);
            self.flow.op(OpKind::RestoreStack, &[saved], &[]);
        }
        (self.may_repeat, self.grows_stack) = outer;
        Ok(yielded)
    }

    /// Runs `fill` with operations going to region `number` of `op`.
    pub fn within<T>(
        &mut self,
        op: Op,
        number: usize,
        fill: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let inner = self.flow.function[op].regions[number];
        let outer = std::mem::replace(&mut self.flow.region, inner);
        let result = fill(self);
        self.flow.region = outer;
        result
    }

    pub fn structured(&mut self, operation: &Operation<'u>, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        let results = self.unit.all_parts(&operation.result_types, operation.span)?;
        let op = match operation.name {
            "scf.execute_region" => return self.inline(operation, operation.region(0)?, &[]),
            "memref.alloca_scope" => return self.inline_scope(operation, operation.region(0)?, &[]),
            "scf.if" | "affine.if" => {
                let condition = self.condition(operation, inputs)?;
                let op = self.flow.if_else(condition, &results);
                (0..2).try_for_each(|arm| {
                    self.within(op, arm, |body| body.arm(operation, arm, OpKind::Yield))
                })?;
                op
            }
            "scf.index_switch" => self.index_switch(operation, inputs.index()?, &results)?,
            "scf.while" => self.while_loop(operation, &inputs.rest(), &results)?,
            "cf.assert" => {
                let check = self.flow.if_else(inputs.of_type(&Type::BOOL)?.parts[0], &[]);
                self.flow.within(check, 0, |holds| holds.end(OpKind::Yield, &[]));
                self.flow.within(check, 1, |fails| fails.end(OpKind::Trap, &[]));
                return Ok(Vec::new());
            }
            _ => return operation.refuse(),
        };
        self.unit.regroup(&operation.result_types, &self.flow.results(op), operation.span)
    }

    fn condition(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Value> {
        if operation.name == "scf.if" {
            return Ok(inputs.of_type(&Type::BOOL)?.parts[0]);
        }
        let set = operation
            .attribute("condition", |set| if let Attribute::Set(set) = set { Some(set) } else { None })?;
        let mut all = self.flow.constant(ir::Type::BOOL, 1);
        for (value, &is_equality) in self.apply(&set.map, inputs)?.into_iter().zip(&set.is_equality) {
            let holds = expand::compare_with(
                &mut self.flow,
                if is_equality { Predicate::Eq } else { Predicate::SGe },
                value,
                0,
            );
            all = expand::plain(&mut self.flow, BinaryOp::And, all, holds);
        }
        Ok(all)
    }

    /// Lowers a region that gives the operation's results, and ends it with `terminator`.
    fn arm(&mut self, operation: &Operation<'u>, number: usize, terminator: OpKind) -> Result<()> {
        let yielded = self.inline(operation, operation.region(number)?, &[])?;
        require_types(&yielded, &operation.result_types, operation.span)?;
        self.flow.end(terminator, &parts_of(&yielded));
        Ok(())
    }

    fn index_switch(
        &mut self,
        operation: &Operation<'u>,
        selector: Value,
        results: &[ir::Type],
    ) -> Result<Op> {
        let block = self.flow.block(results);
        self.within(block, 0, |body| {
            for (case, number) in operation.integers("cases")?.into_iter().enumerate() {
                let is_chosen = expand::compare_with(&mut body.flow, Predicate::Eq, selector, number.into());
                let choice = body.flow.if_else(is_chosen, &[]);
                body.within(choice, 0, |chosen| chosen.arm(operation, case + 1, OpKind::Break(block)))?;
                body.flow.within(choice, 1, |other| other.end(OpKind::Yield, &[]));
            }
            body.arm(operation, 0, OpKind::Yield)
        })?;
        Ok(block)
    }

    fn while_loop(
        &mut self,
        operation: &Operation<'u>,
        initial: &[Typed],
        results: &[ir::Type],
    ) -> Result<Op> {
        let repeat = self.flow.repeat(LoopHints::default(), &parts_of(initial), results);
        let may_repeat = std::mem::replace(&mut self.may_repeat, true);
        self.within(repeat, 0, |body| {
            let carried = body.unit.regroup(&types_of(initial), &body.flow.parameters(), operation.span)?;
            let tested = body.inline(operation, operation.region(0)?, &carried)?;
            require_types(&tested, &[&[Type::BOOL], &operation.result_types[..]].concat(), operation.span)?;
            let exit = body.flow.if_else(tested[0].parts[0], &[]);
            body.flow.within(exit, 0, |more| more.end(OpKind::Yield, &[]));
            body.flow.within(exit, 1, |done| done.end(OpKind::Break(repeat), &parts_of(&tested[1..])));
            let next = body.inline(operation, operation.region(1)?, &tested[1..])?;
            require_types(&next, &types_of(initial), operation.span)?;
            body.flow.end(OpKind::Yield, &parts_of(&next));
            Ok(())
        })?;
        self.may_repeat = may_repeat;
        Ok(repeat)
    }
}
