//! Which functions and globals refer to which.

use fugato_ir::{FunctionId, Linkage, Module, OpKind, PrimaryMap, SecondaryMap, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

/// What `symbol` refers to, once for each reference.
pub fn references(module: &Module, symbol: Symbol) -> Vec<Symbol> {
    let function = match symbol {
        Symbol::Global(id) => {
            return module.globals[id].relocations.iter().map(|entry| entry.symbol).collect();
        }
        Symbol::Function(id) => &module.functions[id],
    };
    let referred = function.all_ops().into_iter().filter_map(|op| match &function[op].kind {
        OpKind::SymbolAddress(symbol) => Some(*symbol),
        OpKind::Call(call) => call.callee.map(Symbol::Function),
        _ => None,
    });
    referred.collect()
}

pub fn all_symbols(module: &Module) -> impl Iterator<Item = Symbol> + use<> {
    module.functions.keys().map(Symbol::Function).chain(module.globals.keys().map(Symbol::Global))
}

/// The defined functions, each after those that it refers to, as far as recursion allows.
pub fn callees_first(module: &Module) -> Vec<FunctionId> {
    let mut seen = SecondaryMap::<FunctionId, bool>::new();
    let mut order = Vec::new();
    let mut pending: Vec<(FunctionId, bool)> = module.functions.keys().rev().map(|id| (id, false)).collect();
    while let Some((id, callees_done)) = pending.pop() {
        if callees_done {
            order.push(id);
        } else if !std::mem::replace(&mut seen[id], true) && module.functions[id].body.is_some() {
            pending.push((id, true));
            for symbol in references(module, Symbol::Function(id)) {
                if let Symbol::Function(callee) = symbol {
                    pending.push((callee, false));
                }
            }
        }
    }
    order
}

/// Drops the definitions that no other module can reach, and the declarations that nothing uses.
pub fn drop_unused(module: &mut Module) {
    let used = reachable(module);
    let mut renamed = FxHashMap::default();
    for (id, function) in std::mem::replace(&mut module.functions, PrimaryMap::new()) {
        if used.contains(&Symbol::Function(id)) {
            renamed.insert(Symbol::Function(id), Symbol::Function(module.functions.push(function)));
        }
    }
    for (id, global) in std::mem::replace(&mut module.globals, PrimaryMap::new()) {
        if used.contains(&Symbol::Global(id)) {
            renamed.insert(Symbol::Global(id), Symbol::Global(module.globals.push(global)));
        }
    }
    for relocation in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        relocation.symbol = renamed[&relocation.symbol];
    }
    for function in module.functions.values_mut() {
        for op in function.all_ops() {
            match &mut function[op].kind {
                OpKind::SymbolAddress(symbol) => *symbol = renamed[symbol],
                OpKind::Call(call) => {
                    if let Some(Symbol::Function(id)) = call.callee.map(|id| renamed[&Symbol::Function(id)]) {
                        call.callee = Some(id);
                    }
                }
                _ => {}
            }
        }
    }
}

fn reachable(module: &Module) -> FxHashSet<Symbol> {
    let is_exported = |symbol: &Symbol| {
        let (defined, linkage) = match *symbol {
            Symbol::Function(id) => (module.functions[id].body.is_some(), module.functions[id].linkage),
            Symbol::Global(id) => (module.globals[id].contents.is_some(), module.globals[id].linkage),
        };
        defined && matches!(linkage, Linkage::External | Linkage::Weak)
    };
    let mut pending: Vec<Symbol> = all_symbols(module).filter(is_exported).collect();
    let mut used = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        if used.insert(symbol) {
            pending.extend(references(module, symbol));
        }
    }
    used
}
