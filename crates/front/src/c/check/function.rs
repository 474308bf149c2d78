//! Function definitions, and the labels and jumps within them.

use std::rc::Rc;

use lang_c::ast::{self, Declaration, FunctionDefinition};
use lang_c::span::Node;
use rustc_hash::FxHashMap;

use super::declarator::Parameters;
use super::statement::Switch;
use super::{Checker, Entity, Name};
use crate::c::error::{At, Result};
use crate::c::tree::{Body, Definition, Expr, ExprKind, Jump, LabelId, LocalId, Statement};
use crate::c::types::{Kind, Prototype, Type};

/// The part of a function that no jump may enter: the scope of an array of variable length, or a statement
/// expression. An index into [`FunctionState::barriers`].
pub type Barrier = Option<usize>;

pub struct FunctionState {
    pub name: String,
    pub result: Type,
    pub break_target: Option<LabelId>,
    pub continue_target: Option<LabelId>,
    pub switches: Vec<Switch>,
    /// The innermost around the current place.
    pub barrier: Barrier,
    /// The one around each, and the variable that holds the stack pointer from before it.
    barriers: Vec<(Barrier, Option<LocalId>)>,
    named_labels: FxHashMap<String, LabelId>,
    /// Where each stands, once it is placed.
    labels: Vec<Option<Barrier>>,
    jumps: Vec<(LabelId, Barrier, At)>,
}

impl FunctionState {
    pub fn add_label(&mut self) -> LabelId {
        self.labels.push(None);
        LabelId(self.labels.len() - 1)
    }

    pub fn label_named(&mut self, name: &str) -> LabelId {
        let label = self.named_labels.get(name).copied().unwrap_or_else(|| self.add_label());
        *self.named_labels.entry(name.to_owned()).or_insert(label)
    }

    pub fn is_placed(&self, label: LabelId) -> bool {
        self.labels[label.0].is_some()
    }

    pub fn place(&mut self, label: LabelId, at: At) -> Statement {
        self.labels[label.0] = Some(self.barrier);
        Statement::Label(label, at)
    }

    pub fn jump(&mut self, target: LabelId, at: At) -> Statement {
        self.jumps.push((target, self.barrier, at));
        Statement::Jump(self.jumps.len() - 1)
    }

    /// The saved stack pointer to restore on the way out from `from` to `to`. None if `to` is not around `from`.
    pub fn release(&self, mut from: Barrier, to: Barrier) -> Option<Option<LocalId>> {
        let mut outermost = None;
        while from != to {
            let (around, mark) = self.barriers[from?];
            (from, outermost) = (around, mark.or(outermost));
        }
        Some(outermost)
    }

    fn resolve_jumps(&self) -> Result<Vec<Jump>> {
        let resolve = |&(target, from, at): &(LabelId, Barrier, At)| {
            let Some(to) = self.labels[target.0] else {
                return at.mistake("this label is not defined in the function");
            };
            self.release(from, to).map_or_else(|| forbidden_jump(at), |release| Ok(Jump { target, release }))
        };
        self.jumps.iter().map(resolve).collect()
    }
}

pub fn forbidden_jump<T>(at: At) -> Result<T> {
    at.mistake("this jumps into a statement expression or the scope of a variable-length array")
}

impl Checker<'_> {
    pub(super) fn state(&mut self) -> &mut FunctionState {
        self.function.as_mut().expect("statements are checked only within a function")
    }

    pub(super) fn enter_barrier(&mut self, mark: Option<LocalId>) {
        let state = self.state();
        state.barriers.push((state.barrier, mark));
        state.barrier = Some(state.barriers.len() - 1);
    }

    pub(super) fn function_definition(&mut self, definition: &Node<FunctionDefinition>) -> Result<()> {
        let FunctionDefinition { specifiers, declarator, declarations, statement } = &definition.node;
        self.references.clear();
        let specifiers = self.declaration_specifiers(specifiers, false)?;
        let mut declared = self.declarator(&specifiers, Some(declarator))?;
        let parts = (declared.name.clone(), declared.parameters.take(), declared.ty.prototype().cloned());
        let ((Some(name), Some(mut parameters), Some(prototype)), ast::Statement::Compound(items)) =
            (parts, &statement.node)
        else {
            return self.syntax.at(statement).mistake("expected `;` or `=` before `{`");
        };
        let mut entry = Vec::new();
        if prototype.parameters.is_none() {
            let types = self.old_style_parameters(&mut parameters, declarations, &mut entry)?;
            if !types.is_empty() && !self.linked.contains_key(&name.text) {
                let prototype =
                    Prototype { result: prototype.result.clone(), parameters: Some(types), variadic: false };
                declared.ty = Kind::Function(Rc::new(prototype)).into();
            }
        } else if let Some(stray) = declarations.first() {
            return self.syntax.at(stray).mistake("expected `;` or `{` before this declaration");
        }
        let id = self.link(&specifiers, &declared, &name)?;
        if !matches!(self.unit.global(id).definition, Definition::Elsewhere) {
            return name.at.mistake(format!("`{}` is already defined", name.text));
        }
        self.begin_function(&name, &prototype, &parameters.locals)?;
        entry.extend(parameters.lengths.into_iter().map(Statement::Evaluate));
        self.note_alignments(items, &parameters.locals);
        self.scopes.push(parameters.scope);
        let mut block = self.block_items(items, false)?;
        self.scopes.pop();
        block.statements.splice(0..0, entry);
        if name.text == "main" && prototype.result.is_integer() {
            block.statements.push(Statement::Return(Some(Expr::constant(
                0,
                prototype.result.clone(),
                name.at,
            ))));
        }
        let (label_count, jumps) = (self.state().labels.len(), self.state().resolve_jumps()?);
        self.function = None;
        let global = &mut self.unit.globals[id.0];
        global.definition =
            Definition::Function(Box::new(Body { parameters: parameters.locals, block, label_count, jumps }));
        (global.at, global.references) = (name.at, std::mem::take(&mut self.references));
        Ok(())
    }

    fn begin_function(&mut self, name: &Name, prototype: &Prototype, parameters: &[LocalId]) -> Result<()> {
        let passed = parameters.iter().map(|&local| &self.unit.local(local).ty);
        for ty in passed.chain([&prototype.result]).filter(|ty| !ty.is_void()) {
            self.size(ty, name.at)?;
        }
        self.function = Some(FunctionState {
            name: name.text.clone(),
            result: prototype.result.clone(),
            break_target: None,
            continue_target: None,
            switches: Vec::new(),
            barrier: None,
            barriers: Vec::new(),
            named_labels: FxHashMap::default(),
            labels: Vec::new(),
            jumps: Vec::new(),
        });
        Ok(())
    }

    /// Their arguments arrive promoted, and `entry` converts them. Gives the promoted types.
    fn old_style_parameters(
        &mut self,
        parameters: &mut Parameters,
        declarations: &[Node<Declaration>],
        entry: &mut Vec<Statement>,
    ) -> Result<Vec<Type>> {
        let outer_lengths = std::mem::take(&mut self.lengths);
        ((), parameters.scope) = self.in_scope(|this| {
            for declaration in declarations {
                let specifiers = this.declaration_specifiers(&declaration.node.specifiers, false)?;
                for declarator in &declaration.node.declarators {
                    let declared = this.declarator(&specifiers, Some(&declarator.node.declarator))?;
                    let is_listed =
                        |name: &Name| parameters.bare_names.iter().any(|bare| bare.text == name.text);
                    if !declared.name.as_ref().is_some_and(is_listed) {
                        return this
                            .syntax
                            .at(declaration)
                            .mistake("expected `;` or `{` before this declaration");
                    }
                    this.declare_parameter(declared, this.syntax.at(declarator))?;
                }
            }
            Ok(())
        })?;
        parameters.lengths = std::mem::replace(&mut self.lengths, outer_lengths);
        for name in &parameters.bare_names {
            let Some(Entity::Value(own @ Expr { kind: ExprKind::Local(_), .. })) =
                parameters.scope.names.get(&name.text)
            else {
                return name.at.mistake(format!("the parameter `{}` has no type", name.text));
            };
            let received = self.add_local(self.promote_argument(own.clone().loaded()).ty);
            let value = self.convert(self.local(received, name.at).loaded(), &own.ty);
            entry.push(Statement::Evaluate(own.clone().assign(value)));
            parameters.locals.push(received);
        }
        Ok(parameters.locals.iter().map(|&local| self.unit.local(local).ty.clone()).collect())
    }
}
