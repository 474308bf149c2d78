//! A function's blocks, their `phi`s and terminators.
//!
//! A block is read after one of its predecessors, and so after all its dominators; one that nothing
//! reaches is not read. Each `phi` is a variable that its predecessors set.

use std::collections::VecDeque;

use fugato_ir::flow::{Block, Case, Flow, Variable};
use fugato_ir::{Function, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::attachments::attachments;
use super::operands::Operand;
use super::symbols::Header;
use super::types::{Shape, TypeId};
use crate::textual::{Cursor, Kind, Result, Token, error};

struct Phi<'t> {
    name: Token<'t>,
    ty: TypeId,
    variables: Vec<Variable>,
    /// The place of the value, by the label that it comes from.
    incoming: FxHashMap<&'t str, Cursor<'t>>,
}

/// A block that something leads to.
struct Reached<'t> {
    block: Block,
    phis: Vec<Phi<'t>>,
    /// After the `phi`s.
    start: Cursor<'t>,
}

pub(super) struct Body<'b, 'i, 't> {
    pub unit: &'b mut Unit<'i, 't>,
    pub flow: Flow<'b>,
    result: TypeId,
    pub values: FxHashMap<&'t str, Operand>,
    /// After each label.
    labels: FxHashMap<&'t str, Cursor<'t>>,
    reached: FxHashMap<&'t str, Reached<'t>>,
    unread: VecDeque<&'t str>,
    /// The label of the block that is being read.
    label: &'t str,
    /// The number by which `phi`s know an entry block that has no label.
    entry_number: String,
    /// The access group of each instruction of this block that reaches memory.
    pub access_groups: Vec<Option<&'t str>>,
    /// Operations that no longer promise anything, because a `freeze` depends on them.
    pub frozen: FxHashSet<Op>,
}

const UNLABELLED: &str = "";

pub(super) fn translate_body<'t>(
    unit: &mut Unit<'_, 't>,
    function: &mut Function,
    header: &Header<'t>,
) -> Result<()> {
    let (entry, labels) = find_labels(header.body)?;
    let is_numbered = |name: &Option<Token>| name.is_none_or(|name| name.text.parse::<u64>().is_ok());
    let mut body = Body {
        unit,
        flow: Flow::new(function),
        result: header.result.ty,
        values: FxHashMap::default(),
        labels,
        reached: FxHashMap::default(),
        unread: VecDeque::new(),
        label: entry,
        entry_number: header
            .parameters
            .iter()
            .filter(|parameter| is_numbered(&parameter.1))
            .count()
            .to_string(),
        access_groups: Vec::new(),
        frozen: FxHashSet::default(),
    };
    body.receive_arguments(header)?;
    body.read_block(body.labels[entry])?;
    while let Some(label) = body.unread.pop_front() {
        body.enter(label)?;
    }
    body.flow.finish().map_err(|problem| body.unit.lines.locate(problem))
}

fn at_label(cursor: &Cursor) -> bool {
    matches!(cursor.token.kind, Kind::Word | Kind::Number | Kind::Quoted) && cursor.second().is(":")
}

/// The first label, and the place after each.
fn find_labels<'t>(mut cursor: Cursor<'t>) -> Result<(&'t str, FxHashMap<&'t str, Cursor<'t>>)> {
    cursor.expect("{")?;
    let entry = if at_label(&cursor) { cursor.token.text } else { UNLABELLED };
    let mut labels = FxHashMap::from_iter([(UNLABELLED, cursor)]);
    while !cursor.at("}") {
        let token = cursor.token;
        cursor.skip_group()?;
        if cursor.eat(":") && labels.insert(token.text, cursor).is_some() {
            return error(token.span, format!("the label `{}` is defined twice", token.text));
        }
    }
    Ok((entry, labels))
}

impl<'t> Body<'_, '_, 't> {
    fn receive_arguments(&mut self, header: &Header<'t>) -> Result<()> {
        let mut arguments = self.flow.arguments().into_iter();
        for &(passed, name) in &header.parameters {
            let is_pointer = self.unit.types[passed.ty].shape == Shape::Scalar(Type::POINTER);
            if passed.qualifiers.is_in_memory() && !is_pointer {
                return error(passed.span, "`byval` and `sret` qualify a pointer");
            }
            let operand = if self.unit.is_kept_whole(passed.ty) {
                let pointer = arguments.next().expect("the signature has a pointer for it");
                self.load_parts(passed.ty, pointer, self.natural_access(passed.ty), passed.span)?
            } else {
                Operand {
                    ty: passed.ty,
                    parts: arguments.by_ref().take(self.unit.types[passed.ty].parts as usize).collect(),
                }
            };
            name.map_or(Ok(()), |name| self.define(name, operand))?;
        }
        Ok(())
    }

    pub fn is_in_entry(&self) -> bool {
        !self.reached.contains_key(self.label)
    }

    fn enter(&mut self, label: &'t str) -> Result<()> {
        let reached = &self.reached[label];
        self.label = label;
        self.flow.switch_to(reached.block);
        let (start, mut phis) = (reached.start, Vec::new());
        for phi in &reached.phis {
            let parts = phi.variables.iter().map(|&variable| self.flow.get(variable)).collect();
            phis.push((phi.name, Operand { ty: phi.ty, parts }));
        }
        phis.into_iter().try_for_each(|(name, operand)| self.define(name, operand))?;
        self.read_block(start)
    }

    fn read_block(&mut self, mut cursor: Cursor<'t>) -> Result<()> {
        let cursor = &mut cursor;
        self.access_groups.clear();
        loop {
            skip_debug_records(cursor)?;
            let name = cursor.eat_kind(Kind::Named('%'));
            if name.is_some() {
                cursor.expect("=")?;
            }
            if at_label(cursor) || !cursor.at_kind(Kind::Word) {
                return cursor
                    .expected("an instruction (a block ends in `br`, `switch`, `ret` or `unreachable`)");
            }
            let opcode = cursor.advance();
            self.flow.position = self.unit.lines.position(opcode.span);
            if name.is_none() && self.terminator(opcode, cursor)? {
                let is_last = at_label(cursor) || cursor.at("}") || cursor.at("uselistorder");
                return if is_last {
                    Ok(())
                } else {
                    cursor.expected("a label or `}` after the end of a block")
                };
            }
            let result = self.instruction(opcode, cursor)?;
            attachments(cursor)?;
            match (name, result) {
                (Some(name), Some(result)) => self.define(name, result)?,
                (Some(name), None) => return error(name.span, "this instruction has no result"),
                (None, _) => {}
            }
        }
    }

    /// Translates the instruction if it ends a block.
    fn terminator(&mut self, opcode: Token<'t>, cursor: &mut Cursor<'t>) -> Result<bool> {
        match opcode.text {
            "br" => self.branch(cursor)?,
            "switch" => self.switch(cursor)?,
            "ret" => {
                let ty = self.unit.types.parse(cursor)?;
                self.require_type(ty, self.result, opcode.span)?;
                let parts = if self.unit.types[ty].shape == Shape::Void {
                    Vec::new()
                } else {
                    self.operand(cursor, ty)?.parts
                };
                self.flow.ret(&parts);
            }
            "unreachable" => self.flow.unreachable(),
            _ => return Ok(false),
        }
        attachments(cursor)?;
        Ok(true)
    }

    fn branch(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let mut condition = None;
        if !cursor.at("label") {
            cursor.expect("i1")?;
            let ty = self.unit.types.scalar(Type::BOOL);
            condition = Some(self.single(cursor, ty)?);
            cursor.expect(",")?;
        }
        let mut targets = vec![self.target(cursor)?];
        if condition.is_some() {
            cursor.expect(",")?;
            targets.push(self.target(cursor)?);
        }
        let blocks = self.feed_phis(&targets)?;
        if let Some(node) = attachments(cursor)?.loop_node {
            self.describe_loop(node, &targets);
        }
        match condition {
            Some(condition) => self.flow.branch(condition, blocks[0], blocks[1]),
            None => self.flow.jump(blocks[0]),
        }
        Ok(())
    }

    /// Gives the hints of a latch's branch to the target that was read already.
    fn describe_loop(&mut self, node: &str, targets: &[Token<'t>]) {
        let (mut hints, groups) = self.unit.metadata.loop_hints(node);
        let is_listed =
            |group: &Option<&str>| group.is_some_and(|group| self.unit.metadata.is_in_groups(group, &groups));
        let is_own_header = targets.iter().any(|target| target.text == self.label);
        // Only for a loop of one block are all its accesses at hand, and another latch could add more.
        let is_only_latch = self
            .reached
            .get(self.label)
            .is_some_and(|own| own.phis.first().is_some_and(|phi| phi.incoming.len() == 2));
        hints.independent =
            is_own_header && is_only_latch && !groups.is_empty() && self.access_groups.iter().all(is_listed);
        let by_age = |target: &Token| self.reached[target.text].block;
        let header = if is_own_header {
            self.reached.get(self.label).map(|own| own.block)
        } else {
            targets.iter().map(by_age).min()
        };
        header.into_iter().for_each(|header| self.flow.describe_loop(header, hints));
    }

    fn switch(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let span = cursor.span();
        let (ty, selector) = self.typed_single(cursor)?;
        if !self.flow.ty(selector).is_int() || self.flow.ty(selector).is_vector() {
            return error(span, "a switch takes an integer");
        }
        cursor.expect(",")?;
        let (mut targets, mut numbers, mut seen) =
            (vec![self.target(cursor)?], Vec::new(), FxHashSet::default());
        cursor.expect("[")?;
        while !cursor.eat("]") {
            let first = cursor.span();
            let case_type = self.unit.types.parse(cursor)?;
            self.require_type(case_type, ty, first)?;
            match self.unit.constant(cursor, ty)?.bits() {
                Some(number) if seen.insert(number) => numbers.push(number),
                _ => return error(cursor.since(first), "the cases of a switch are different numbers"),
            }
            cursor.expect(",")?;
            targets.push(self.target(cursor)?);
        }
        let blocks = self.feed_phis(&targets)?;
        let cases: Vec<Case> = numbers
            .into_iter()
            .zip(&blocks[1..])
            .map(|(number, &block)| Case::single(number, block))
            .collect();
        self.flow.switch(selector, &cases, blocks[0]);
        Ok(())
    }

    /// Reads `label %name`, and makes sure that the block will be read.
    fn target(&mut self, cursor: &mut Cursor<'t>) -> Result<Token<'t>> {
        cursor.expect("label")?;
        let name = cursor.expect_kind(Kind::Named('%'), "a label")?;
        if !self.reached.contains_key(name.text) {
            let Some(&(mut start)) = self.labels.get(name.text) else {
                return error(name.span, format!("there is no label `{}`", name.text));
            };
            let phis = self.phis(&mut start)?;
            self.reached.insert(name.text, Reached { block: self.flow.create_block(), phis, start });
            self.unread.push_back(name.text);
        }
        Ok(name)
    }

    fn phis(&mut self, cursor: &mut Cursor<'t>) -> Result<Vec<Phi<'t>>> {
        let mut phis = Vec::new();
        loop {
            let mut ahead = *cursor;
            skip_debug_records(&mut ahead)?;
            let name = ahead.eat_kind(Kind::Named('%'));
            let Some(name) = name.filter(|_| ahead.eat("=") && ahead.eat("phi")) else { return Ok(phis) };
            *cursor = ahead;
            let ty = self.unit.qualified_type(cursor)?.ty;
            let variables = self
                .unit
                .types
                .parts(ty, name.span)?
                .into_iter()
                .map(|(_, ty)| self.flow.variable(ty))
                .collect();
            let mut incoming = FxHashMap::default();
            while incoming.is_empty() || (cursor.second().is("[") && cursor.eat(",")) {
                cursor.expect("[")?;
                let value = *cursor;
                cursor.skip_item()?;
                cursor.expect(",")?;
                let from = cursor.expect_kind(Kind::Named('%'), "a label")?.text;
                let is_unlabelled = from == self.entry_number && !self.labels.contains_key(from);
                incoming.insert(if is_unlabelled { UNLABELLED } else { from }, value);
                cursor.expect("]")?;
            }
            attachments(cursor)?;
            phis.push(Phi { name, ty, variables, incoming });
        }
    }

    /// Sets the variables of the `phi`s of `targets`, and returns the block of each.
    fn feed_phis(&mut self, targets: &[Token<'t>]) -> Result<Vec<Block>> {
        let mut fed = FxHashSet::default();
        for target in targets.iter().filter(|target| fed.insert(target.text)) {
            for number in 0..self.reached[target.text].phis.len() {
                let phi = &self.reached[target.text].phis[number];
                let Some(&(mut place)) = phi.incoming.get(self.label) else {
                    let line = self.flow.position.line;
                    return error(
                        phi.name.span,
                        format!("this `phi` has no value for the branch on line {line}"),
                    );
                };
                let (ty, variables) = (phi.ty, phi.variables.clone());
                let parts = self.operand(&mut place, ty)?.parts;
                variables.into_iter().zip(parts).for_each(|(variable, value)| self.flow.set(variable, value));
            }
        }
        Ok(targets.iter().map(|target| self.reached[target.text].block).collect())
    }
}

fn skip_debug_records(cursor: &mut Cursor) -> Result<()> {
    while cursor.at_kind(Kind::Named('#')) && cursor.token.text.starts_with("dbg_") {
        cursor.advance();
        cursor.skip_group()?;
    }
    Ok(())
}
