//! Statements, as basic blocks that `flow` restructures afterwards.

use fugato_ir::flow::Case;
use fugato_ir::{OpKind, Value};

use super::Lowering;
use crate::c::error::{At, Result};
use crate::c::tree::{AsmStatement, Block, LocalId, Loop, Statement};

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Result<Option<Value>> {
        self.statements(&block.statements)?;
        let value = block.value.as_ref().map_or(Ok(None), |value| self.passed_value(value))?;
        self.release(block.release)?;
        Ok(value)
    }

    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Evaluate(expression) => drop(self.evaluate(expression)?),
            Statement::Block(block) => drop(self.block(block)?),
            Statement::If { condition, then, otherwise } => {
                let [yes, no, join] = [(); 3].map(|()| self.flow.create_block());
                self.locate(condition.at);
                self.branch(condition, [yes, no])?;
                for (block, statements) in [(yes, then), (no, otherwise)] {
                    self.flow.switch_to(block);
                    self.statements(statements)?;
                    self.flow.jump(join);
                }
                self.flow.switch_to(join);
            }
            Statement::Loop(repeated) => self.repeat(repeated)?,
            Statement::Switch { value, cases, default } => {
                self.locate(value.at);
                let selector = self.value(value)?;
                let cases = cases.iter().map(|case| Case {
                    low: case.low,
                    high: case.high,
                    target: self.labels[case.label.0],
                });
                self.flow.switch(selector, &Vec::from_iter(cases), self.labels[default.0]);
            }
            Statement::Label(label, at) => {
                // It may turn out to start a loop, which then has its line.
                self.locate(*at);
                self.flow.describe_loop(self.labels[label.0], Default::default());
                self.flow.continue_in(self.labels[label.0]);
            }
            Statement::Jump(index) => {
                let jump = &self.body.jumps[*index];
                self.release(jump.release)?;
                self.flow.jump(self.labels[jump.target.0]);
            }
            Statement::Return(None) => self.flow.ret(&[]),
            Statement::Return(Some(value)) => self.return_value(value)?,
            Statement::Asm(assembly) => self.assembly(assembly)?,
        }
        Ok(())
    }

    fn repeat(&mut self, repeated: &Loop) -> Result<()> {
        let (header, exit) = (self.flow.create_block(), self.labels[repeated.exit.0]);
        self.locate(repeated.at);
        self.flow.describe_loop(header, repeated.hints);
        self.flow.continue_in(header);
        if let Some(condition) = repeated.condition.as_ref().filter(|_| repeated.tests_first) {
            let body = self.flow.create_block();
            self.branch(condition, [body, exit])?;
            self.flow.switch_to(body);
        }
        self.statements(&repeated.body)?;
        self.locate(repeated.at);
        match repeated.condition.as_ref().filter(|_| !repeated.tests_first) {
            Some(condition) => self.branch(condition, [header, exit])?,
            None => self.flow.jump(header),
        }
        Ok(())
    }

    fn release(&mut self, mark: Option<LocalId>) -> Result<()> {
        if let Some(mark) = mark {
            let place = self.local_place(mark, At::default())?;
            let saved = self.load(&place, &self.context.unit.local(mark).ty, At::default())?;
            self.flow.op(OpKind::RestoreStack, &[saved], &[]);
        }
        Ok(())
    }

    fn assembly(&mut self, statement: &AsmStatement) -> Result<()> {
        let AsmStatement { at, asm, outputs, inputs, updated } = statement;
        self.locate(*at);
        let places = outputs.iter().map(|output| self.place(output)).collect::<Result<Vec<_>>>()?;
        let mut operands = inputs.iter().map(|input| self.value(input)).collect::<Result<Vec<_>>>()?;
        for &output in updated {
            operands.push(self.load(&places[output], &outputs[output].ty, *at)?);
        }
        let types =
            outputs.iter().map(|output| self.context.ir_type(&output.ty, *at)).collect::<Result<Vec<_>>>()?;
        let op = self.flow.op(OpKind::Asm(Box::new(asm.clone())), &operands, &types);
        for ((place, output), value) in places.iter().zip(outputs).zip(self.flow.results(op)) {
            self.store(place, &output.ty, value);
        }
        Ok(())
    }
}
