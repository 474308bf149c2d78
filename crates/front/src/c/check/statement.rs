//! Statements. `break`, `continue` and the cases of a `switch` all become labels and jumps.

use std::collections::BTreeMap;

use fugato_ir::sign_extend;
use lang_c::ast::{self, BlockItem, Expression, ForInitializer, ForStatement, Label, SwitchStatement};
use lang_c::span::Node;

use super::Checker;
use super::function::{Barrier, forbidden_jump};
use crate::c::error::{At, Result};
use crate::c::tree::{Block, Case, Expr, ExprKind, LabelId, Loop, Statement};
use crate::c::types::Type;

/// A `switch` whose body is being checked.
pub struct Switch {
    ty: Type,
    barrier: Barrier,
    /// By their lowest value.
    cases: BTreeMap<i128, (i128, LabelId)>,
    default: Option<LabelId>,
}

/// The parts that the three kinds of loop have in common.
struct LoopSyntax<'n> {
    at: At,
    condition: Option<&'n Node<Expression>>,
    tests_first: bool,
    body: &'n Node<ast::Statement>,
    step: Option<&'n Node<Expression>>,
}

impl Checker<'_> {
    /// Checks the items in the current scope.
    pub(super) fn block_items(&mut self, items: &[Node<BlockItem>], gives_value: bool) -> Result<Block> {
        self.block(|this, block| {
            for (index, item) in items.iter().enumerate() {
                match &item.node {
                    BlockItem::Declaration(declaration) => {
                        this.declaration(declaration, &mut block.statements)?
                    }
                    BlockItem::StaticAssert(assertion) => this.static_assertion(assertion)?,
                    BlockItem::Statement(Node { node: ast::Statement::Expression(Some(last)), .. })
                        if gives_value && index + 1 == items.len() =>
                    {
                        block.value = Some(this.value(last)?);
                    }
                    BlockItem::Statement(statement) => this.statement(statement, &mut block.statements)?,
                }
            }
            Ok(())
        })
    }

    /// A block that frees the arrays that `fill` declares in it.
    fn block(&mut self, fill: impl FnOnce(&mut Self, &mut Block) -> Result<()>) -> Result<Block> {
        let (outside, mut block) = (self.state().barrier, Block::default());
        fill(self, &mut block)?;
        let state = self.state();
        block.release = state.release(state.barrier, outside).flatten();
        state.barrier = outside;
        Ok(block)
    }

    pub(super) fn statement_expression(&mut self, body: &Node<ast::Statement>) -> Result<Expr> {
        let at = self.syntax.at(body);
        let (Some(state), ast::Statement::Compound(items)) = (&self.function, &body.node) else {
            return at.mistake("a statement expression can stand only in a function");
        };
        let outside = state.barrier;
        self.enter_barrier(None);
        let (block, _) = self.in_scope(|this| this.block_items(items, true))?;
        self.state().barrier = outside;
        let ty = block.value.as_ref().map_or_else(Type::void, |value| value.ty.clone());
        Ok(Expr::new(ExprKind::Block(Box::new(block)), ty, at))
    }

    fn substatement(&mut self, statement: &Node<ast::Statement>) -> Result<Vec<Statement>> {
        let mut code = Vec::new();
        self.statement(statement, &mut code)?;
        Ok(code)
    }

    fn statement(&mut self, statement: &Node<ast::Statement>, code: &mut Vec<Statement>) -> Result<()> {
        let at = self.syntax.at(statement);
        let checked = match &statement.node {
            ast::Statement::Expression(None) => return Ok(()),
            ast::Statement::Expression(Some(expression)) => Statement::Evaluate(self.value(expression)?),
            ast::Statement::Compound(items) => {
                Statement::Block(Box::new(self.in_scope(|this| this.block_items(items, false))?.0))
            }
            ast::Statement::Labeled(labeled) => {
                let label = self.label(&labeled.node.label)?;
                code.push(self.state().place(label, at));
                return self.statement(&labeled.node.statement, code);
            }
            ast::Statement::If(Node { node, .. }) => Statement::If {
                condition: self.condition(&node.condition)?,
                then: self.substatement(&node.then_statement)?,
                otherwise: node
                    .else_statement
                    .as_ref()
                    .map_or(Ok(Vec::new()), |rest| self.substatement(rest))?,
            },
            ast::Statement::Switch(switch) => return self.switch(&switch.node, at, code),
            ast::Statement::While(Node { node, .. }) => {
                let (condition, body) = (Some(&*node.expression), &*node.statement);
                return self.repeat(LoopSyntax { at, condition, tests_first: true, body, step: None }, code);
            }
            ast::Statement::DoWhile(Node { node, .. }) => {
                let (condition, body) = (Some(&*node.expression), &*node.statement);
                return self.repeat(LoopSyntax { at, condition, tests_first: false, body, step: None }, code);
            }
            ast::Statement::For(header) => {
                let fill = |this: &mut Self, block: &mut Block| {
                    this.for_loop(&header.node, at, &mut block.statements)
                };
                Statement::Block(Box::new(self.in_scope(|this| this.block(fill))?.0))
            }
            ast::Statement::Goto(name) => {
                let name = self.name(name);
                let label = self.state().label_named(&name.text);
                self.state().jump(label, name.at)
            }
            ast::Statement::Continue => match self.state().continue_target {
                Some(target) => self.state().jump(target, at),
                None => return at.mistake("this `continue` is in no loop"),
            },
            ast::Statement::Break => match self.state().break_target {
                Some(target) => self.state().jump(target, at),
                None => return at.mistake("this `break` is in no loop or `switch`"),
            },
            ast::Statement::Return(value) => self.return_statement(value.as_deref(), at)?,
            ast::Statement::Asm(assembly) => Statement::Asm(Box::new(self.assembly(&assembly.node, at)?)),
        };
        code.push(checked);
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&Node<Expression>>, at: At) -> Result<Statement> {
        let result = self.state().result.clone();
        match value.map(|value| self.value(value)).transpose()? {
            None if result.is_void() => Ok(Statement::Return(None)),
            None => at.mistake(format!("this function returns {}", self.types().name(&result))),
            Some(value) if result.is_void() && value.ty.is_void() => Ok(Statement::Return(Some(value))),
            Some(_) if result.is_void() => at.mistake("this function returns no value"),
            Some(value) => Ok(Statement::Return(Some(self.assignable(value, &result)?))),
        }
    }

    fn for_loop(&mut self, header: &ForStatement, at: At, code: &mut Vec<Statement>) -> Result<()> {
        match &header.initializer.node {
            ForInitializer::Empty => {}
            ForInitializer::Expression(expression) => code.push(Statement::Evaluate(self.value(expression)?)),
            ForInitializer::Declaration(declaration) => self.declaration(declaration, code)?,
            ForInitializer::StaticAssert(assertion) => self.static_assertion(assertion)?,
        }
        let (condition, step) = (header.condition.as_deref(), header.step.as_deref());
        self.repeat(LoopSyntax { at, condition, tests_first: true, body: &header.statement, step }, code)
    }

    fn repeat(&mut self, syntax: LoopSyntax, code: &mut Vec<Statement>) -> Result<()> {
        let condition = syntax.condition.map(|condition| self.condition(condition)).transpose()?;
        let step = syntax.step.map(|step| self.value(step)).transpose()?;
        let state = self.state();
        let (exit, next) = (state.add_label(), state.add_label());
        let outer = (state.break_target.replace(exit), state.continue_target.replace(next));
        let mut body = self.substatement(syntax.body)?;
        let hints = self.syntax.pragmas.of_loop(syntax.at);
        let state = self.state();
        (state.break_target, state.continue_target) = outer;
        body.push(state.place(next, syntax.at));
        body.extend(step.map(Statement::Evaluate));
        let LoopSyntax { at, tests_first, .. } = syntax;
        code.push(Statement::Loop(Box::new(Loop { at, hints, condition, tests_first, body, exit })));
        code.push(state.place(exit, at));
        Ok(())
    }

    fn switch(&mut self, switch: &SwitchStatement, at: At, code: &mut Vec<Statement>) -> Result<()> {
        let value = self.value(&switch.expression)?;
        if !value.ty.is_integer() {
            return value
                .at
                .mistake(format!("a `switch` needs an integer, not {}", self.types().name(&value.ty)));
        }
        let value = self.promote(value);
        let state = self.state();
        let exit = state.add_label();
        let outer = state.break_target.replace(exit);
        state.switches.push(Switch {
            ty: value.ty.clone(),
            barrier: state.barrier,
            cases: BTreeMap::new(),
            default: None,
        });
        let body = self.substatement(&switch.statement)?;
        let state = self.state();
        state.break_target = outer;
        let Switch { cases, default, .. } = state.switches.pop().expect("it was pushed above");
        let case =
            |(low, (high, label)): (i128, (i128, _))| Case { low: low as u128, high: high as u128, label };
        let cases = cases.into_iter().map(case).collect();
        code.push(Statement::Switch { value, cases, default: default.unwrap_or(exit) });
        code.extend(body);
        code.push(state.place(exit, at));
        Ok(())
    }

    fn label(&mut self, label: &Node<Label>) -> Result<LabelId> {
        let at = self.syntax.at(label);
        let range = match &label.node {
            Label::Identifier(name) => {
                let name = self.name(name);
                let label = self.state().label_named(&name.text);
                if self.state().is_placed(label) {
                    return at.mistake(format!("the label `{}` is already defined", name.text));
                }
                return Ok(label);
            }
            Label::Case(value) => Some([self.integer(value)?; 2]),
            Label::CaseRange(range) => {
                Some([self.integer(&range.node.low)?, self.integer(&range.node.high)?])
            }
            Label::Default => None,
        };
        let state = self.state();
        let label = state.add_label();
        match state.switches.last_mut() {
            None => at.mistake("this label is in no `switch`"),
            Some(switch) if switch.barrier != state.barrier => forbidden_jump(at),
            Some(switch) => match switch.add(range, label) {
                true => Ok(label),
                false => at.mistake("the `switch` already has this case"),
            },
        }
    }
}

impl Switch {
    /// Adds a range of values, or the default. False if it has one of them already.
    fn add(&mut self, range: Option<[i128; 2]>, label: LabelId) -> bool {
        let Some(range) = range else { return self.default.replace(label).is_none() };
        let bits = self.ty.integer().map_or(128, |integer| integer.bits);
        let [low, high] = range.map(|value| match self.ty.is_signed() {
            true => sign_extend(value as u128, bits),
            false => (value as u128 & fugato_ir::mask(bits)) as i128,
        });
        if low > high {
            return true;
        }
        let overlaps = self.cases.range(..=high).next_back().is_some_and(|(_, &(end, _))| end >= low);
        self.cases.insert(low, (high, label));
        !overlaps
    }
}
