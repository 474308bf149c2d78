//! The last pass on a core that exposes its timing. It turns sequential code into timed code that does the same.
//!
//! Bundles keep their order. Each member gets a unit, each branch rises over its delay slots, and empty cycles go
//! wherever the core's clock would stall on some path. Loops are padded first, for their own paths only, so that
//! whatever the way into a loop needs is paid outside it.

mod block;
mod padding;

use fugato_asm::{Edit, Function, Item, Module, print_bundle};
use fugato_machine::Machine;

use crate::{Code, Settings};
use padding::Padder;

/// `module` is read for the sequential view of `core`. Gives each statement's new code, as text for the core.
///
/// # Errors
/// If the function has a bundle that cannot be timed.
pub fn expose_function(
    module: &Module,
    function: &Function,
    core: &Machine,
    settings: &Settings,
) -> Result<Vec<Edit>, String> {
    let blocks = Padder::new(core, settings, block::split(module, function, core)?).run()?;
    let mut edits = Vec::new();
    for block in &blocks {
        for (statement, code) in block.code(module).ok_or("the description has no recipe `nothing`")? {
            let first = block.statements[0];
            match statement {
                Some(at) => edits.extend(rewrite(module, at, core, code)),
                None if code.is_empty() => {}
                None if module.statements[first].label().is_some() => {
                    edits.push(module.insert_after(first, &as_text(core, &code)))
                }
                None => edits.push(module.insert_before(first, &as_text(core, &code))),
            }
        }
    }
    Ok(edits)
}

/// A bundle that stays as it is keeps its spelling, and its comment stays beside it.
fn rewrite(module: &Module, at: usize, core: &Machine, mut code: Code) -> Vec<Edit> {
    let old = module.statements[at].bundle().map(|bundle| &bundle.instructions);
    let is_plain = |members: &&Vec<_>| members.iter().all(|member| core.predicate_of(member).is_none());
    let Some(kept) = old.filter(is_plain).and_then(|old| code.iter().position(|new| new == old)) else {
        return vec![module.replace_code(at, core, &code)];
    };
    let after = code.split_off(kept + 1);
    code.pop();
    let before = (!code.is_empty()).then(|| module.insert_before(at, &as_text(core, &code)));
    before
        .into_iter()
        .chain((!after.is_empty()).then(|| module.insert_after(at, &as_text(core, &after))))
        .collect()
}

/// The module would print bundles for its own machine, which is the view.
fn as_text(core: &Machine, code: &Code) -> Vec<Item> {
    code.iter().map(|members| Item::Directive(print_bundle(core, members, "\n"))).collect()
}
