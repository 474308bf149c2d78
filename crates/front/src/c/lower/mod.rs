//! From the checked tree to the kernel IR.
//!
//! Only what the file's definitions reach is lowered, so a header's unused inline function costs nothing.

mod call;
mod expression;
mod place;
mod statement;

use std::collections::{BTreeMap, BTreeSet};

use fugato_ir::flow::{self, Flow};
use fugato_ir::{self as ir, Inlining, Linkage, Module, Position, Relocation, Signature, Symbol};
use rustc_hash::FxHashMap;

use super::Options;
use super::error::{At, QUAD, Result};
use super::syntax::Tokens;
use super::tree::{Body, Definition, Global, GlobalId, LocalId, Temporary, Unit};
use super::types::Type;
use place::Storage;

/// What is the same for all functions.
struct Context<'a> {
    unit: &'a Unit<'a>,
    tokens: &'a Tokens<'a>,
    options: &'a Options,
    symbols: BTreeMap<GlobalId, Symbol>,
    signatures: BTreeMap<GlobalId, Signature>,
}

struct Lowering<'a> {
    context: &'a Context<'a>,
    flow: Flow<'a>,
    body: &'a Body,
    /// The function's result type.
    result: &'a Type,
    labels: Vec<flow::Block>,
    storage: FxHashMap<LocalId, Storage>,
    temporaries: FxHashMap<Temporary, Option<ir::Value>>,
}

pub fn lower(unit: &Unit, tokens: &Tokens, options: &Options) -> Result<Module> {
    let mut module = Module::new(unit.types.layout.pointer_bits);
    module.files.clone_from(&tokens.files);
    let mut context =
        Context { unit, tokens, options, symbols: BTreeMap::new(), signatures: BTreeMap::new() };
    let mut needed = Vec::from_iter(needed_globals(unit));
    // Definitions first: an `asm` label can give a declaration the name of one.
    needed
        .sort_by_key(|&id| (matches!(unit.global(id).definition, Definition::Elsewhere), unit.global(id).at));
    let mut by_name: FxHashMap<&str, GlobalId> = FxHashMap::default();
    for &id in &needed {
        let global = unit.global(id);
        let symbol = match *by_name.entry(&global.name).or_insert(id) {
            first if first == id => context.declare(id, &mut module)?,
            first if matches!(global.definition, Definition::Elsewhere) => context.symbols[&first],
            _ => return global.at.mistake(format!("the symbol `{}` is defined twice", global.name)),
        };
        context.symbols.insert(id, symbol);
    }
    for &id in &needed {
        context.define(id, &mut module)?;
    }
    Ok(module)
}

fn needed_globals(unit: &Unit) -> BTreeSet<GlobalId> {
    let is_root = |global: &Global| match (&global.definition, global.linkage) {
        (Definition::Elsewhere, _) | (_, Linkage::InlineOnly) => false,
        // `fugato run` may call it.
        (Definition::Function(_), Linkage::Internal) => {
            matches!(global.inlining, Inlining::Auto | Inlining::Never)
        }
        (_, linkage) => linkage != Linkage::Internal,
    };
    let mut pending =
        Vec::from_iter((0..unit.globals.len()).map(GlobalId).filter(|&id| is_root(unit.global(id))));
    let mut needed = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            pending.extend(&unit.global(id).references);
            if let Definition::Data(data) = &unit.global(id).definition {
                pending.extend(data.addresses.values().map(|(target, _)| target));
            }
        }
    }
    needed
}

impl Context<'_> {
    fn position(&self, at: At) -> Position {
        let line = self.tokens.get(at).line;
        Position { file: line.file as u32, line: line.number, column: 0 }
    }

    fn ir_type(&self, ty: &Type, at: At) -> Result<ir::Type> {
        ty.ir().map_or_else(|| at.unsupported(QUAD), Ok)
    }

    fn declare(&mut self, id: GlobalId, module: &mut Module) -> Result<Symbol> {
        let (types, global) = (&self.unit.types, self.unit.global(id));
        let is_outside = matches!(global.definition, Definition::Elsewhere);
        let linkage = if is_outside && global.linkage == Linkage::Internal {
            Linkage::External
        } else {
            global.linkage
        };
        if global.ty.is_function() {
            let (mut signature, mut spelling) = (self.own_signature(global)?, ir::Spelling::default());
            self.signatures.insert(id, signature.clone());
            if let Definition::Function(body) = &global.definition {
                spelling = self.describe_parameters(global, body, &mut signature);
            }
            let declared = module.declare(&global.name, signature);
            let function = &mut module.functions[declared];
            (function.linkage, function.inlining, function.position) =
                (linkage, global.inlining, self.position(global.at));
            function.spelling = spelling;
            return Ok(Symbol::Function(declared));
        }
        let qualifiers = global.ty.innermost().qualifiers;
        Ok(Symbol::Global(module.globals.push(ir::Global {
            name: global.name.clone(),
            linkage,
            size: types.size(&global.ty).unwrap_or(0),
            align: global.align.max(types.align(&global.ty)),
            constant: qualifiers.constant && !qualifiers.volatile,
            contents: (!is_outside).then(Vec::new),
            relocations: Vec::new(),
        })))
    }

    fn define(&self, id: GlobalId, module: &mut Module) -> Result<()> {
        let global = self.unit.global(id);
        match (&global.definition, self.symbols[&id], global.ty.prototype()) {
            (Definition::Data(data), Symbol::Global(own), _) => {
                let relocation = |(&offset, &(target, addend))| Relocation {
                    offset,
                    symbol: self.symbols[&target],
                    addend,
                };
                module.globals[own].contents = Some(data.bytes.clone());
                module.globals[own].relocations = data.addresses.iter().map(relocation).collect();
                Ok(())
            }
            (Definition::Function(body), Symbol::Function(own), Some(prototype)) => {
                let mut flow = Flow::new(&mut module.functions[own]);
                let labels = (0..body.label_count).map(|_| flow.create_block()).collect();
                let (storage, temporaries) = Default::default();
                Lowering {
                    context: self,
                    flow,
                    body,
                    result: &prototype.result,
                    labels,
                    storage,
                    temporaries,
                }
                .function(global.at)
            }
            _ => Ok(()),
        }
    }
}

impl Lowering<'_> {
    fn function(mut self, at: At) -> Result<()> {
        self.receive_parameters(at)?;
        self.block(&self.body.block)?;
        // Falling off the end is fine as long as the caller ignores the result.
        let types = self.flow.function.signature.result_types();
        let results = Vec::from_iter(types.into_iter().map(|ty| self.flow.undefined(ty)));
        self.flow.ret(&results);
        self.flow.finish().or_else(|error| at.mistake(format!("in this function, {error}")))
    }

    fn locate(&mut self, at: At) {
        self.flow.position = self.context.position(at);
    }
}
