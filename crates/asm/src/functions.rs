//! Divides the executable sections into functions, and finds out who may enter them and how.

use fugato_machine::Instruction;
use fugato_machine::meaning::{BranchKind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Module, Statement, branch_label, lexer};

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Its statements in order. Data in other sections may lie between them.
    pub statements: Vec<usize>,
    /// The labels in it that execution may arrive at. The others only serve debuggers.
    pub entry_points: FxHashSet<usize>,
    /// Whether callers can rely on the ABI alone. A caller in the same file may also know which
    /// registers the function leaves alone, or take results from any of them.
    pub follows_abi: bool,
    /// Whether it computes with code addresses, so that no instruction may be added or moved.
    pub is_rigid: bool,
}

pub(crate) fn find(module: &Module) -> Vec<Function> {
    let declared = declared_entries(module);
    let mut functions: Vec<Function> = Vec::new();
    let mut open: FxHashMap<usize, usize> = FxHashMap::default();
    let mut last_bundle: FxHashMap<usize, &Statement> = FxHashMap::default();
    for (index, statement) in module.statements.iter().enumerate() {
        if !module.sections[statement.section].executable {
            continue;
        }
        let is_first_code = statement.directive().is_none() && !open.contains_key(&statement.section);
        if declared.contains(&index) || is_first_code {
            let fallen_into = open.contains_key(&statement.section)
                && last_bundle.get(&statement.section).is_some_and(|last| may_fall_through(last, module));
            open.insert(statement.section, functions.len());
            functions.push(Function {
                name: statement.label().unwrap_or("(unnamed)").to_owned(),
                statements: Vec::new(),
                entry_points: FxHashSet::from_iter([index]),
                follows_abi: declared.contains(&index) && !fallen_into,
                is_rigid: false,
            });
        }
        if let Some(&function) = open.get(&statement.section) {
            functions[function].statements.push(index);
        }
        if statement.bundle().is_some() {
            last_bundle.insert(statement.section, statement);
        } else if statement.directive().is_some_and(|directive| directive.name == ".size") {
            open.remove(&statement.section);
        }
    }
    note_references(module, &mut functions);
    share_private_callers(module, &declared, &mut functions);
    functions.retain(|function| has_code(module, function));
    functions
}

fn has_code(module: &Module, function: &Function) -> bool {
    function.statements.iter().any(|&at| module.statements[at].bundle().is_some())
}

/// Of several names for the same code, the last stands for it. A caller may use any of them.
fn share_private_callers(module: &Module, declared: &FxHashSet<usize>, functions: &mut [Function]) {
    for next in 1..functions.len() {
        let earlier = &functions[next - 1];
        // Labels that nothing declares or names, as for a debugger, bring no callers.
        let is_named = earlier.entry_points.len() > 1 || declared.contains(&earlier.statements[0]);
        if !has_code(module, earlier) && is_named && !earlier.follows_abi {
            functions[next].follows_abi = false;
        }
    }
}

fn may_fall_through(statement: &Statement, module: &Module) -> bool {
    let instructions = statement.bundle().into_iter().flat_map(|bundle| &bundle.instructions);
    !instructions.map(|instruction| module.machine.meaning(instruction)).any(|meaning| meaning.ends_flow())
}

/// The labels that are global, typed as functions, or called.
fn declared_entries(module: &Module) -> FxHashSet<usize> {
    let mut entries = FxHashSet::default();
    for (index, statement) in module.statements.iter().enumerate() {
        if let Some(directive) = statement.directive() {
            let declares = matches!(directive.name.as_str(), ".globl" | ".global" | ".weak");
            if declares
                || (directive.name == ".type" && directive.arguments.to_ascii_lowercase().contains("func"))
            {
                let names = directive.arguments.split(',').take(if declares { usize::MAX } else { 1 });
                entries.extend(names.filter_map(|name| module.resolve(name.trim().trim_matches('"'), index)));
            }
        }
        for instruction in statement.bundle().into_iter().flat_map(|bundle| &bundle.instructions) {
            let calls = module
                .machine
                .meaning(instruction)
                .branches
                .iter()
                .filter(|branch| branch.kind == BranchKind::Call);
            let callees = calls.filter_map(|call| branch_label(module.machine, instruction, call));
            entries.extend(callees.filter_map(|callee| module.resolve(&callee.name, index)));
        }
    }
    entries
}

fn note_references(module: &Module, functions: &mut [Function]) {
    let mut owner = vec![None; module.statements.len()];
    for (number, function) in functions.iter().enumerate() {
        function.statements.iter().for_each(|&statement| owner[statement] = Some(number));
    }
    for (index, statement) in module.statements.iter().enumerate() {
        let is_only_declaration = statement
            .directive()
            .is_some_and(|directive| matches!(directive.name.as_str(), ".size" | ".loc"));
        if module.sections[statement.section].is_debug_information() || is_only_declaration {
            continue;
        }
        // An alias or a macro may lead a caller here too.
        let may_be_private_use = statement.directive().is_none_or(|directive| {
            matches!(directive.name.as_str(), ".macro" | ".set" | ".equ")
                || directive.arguments.starts_with('=')
                || module.machine.abi.private_convention.contains(&directive.name)
        });
        for label in module.mentioned_labels(index) {
            let Some(function) = owner[label].map(|number| &mut functions[number]) else { continue };
            function.entry_points.insert(label);
            // A jump table of single bytes would overflow if the code between its labels grew.
            function.is_rigid |= statement.directive().is_some_and(|directive| directive.name == ".byte");
            let is_entry = label == function.statements[0];
            let is_plain_call =
                is_entry && module.machine.abi.holds_within_files && statement.bundle().is_some();
            function.follows_abi &=
                is_plain_call || !(may_be_private_use && (owner[index] != owner[label] || is_entry));
        }

        let Some(bundle) = statement.bundle() else { continue };
        let symbols = bundle
            .instructions
            .iter()
            .flat_map(|instruction| &instruction.operands)
            .filter_map(|operand| operand.symbol());
        let displaced = symbols
            .filter(|symbol| symbol.addend != 0)
            .filter_map(|symbol| module.resolve(&symbol.name, index));
        let here = names_own_address(module, statement).then_some(index);
        for number in displaced.chain(here).filter_map(|at| owner[at]) {
            functions[number].is_rigid = true;
        }
    }
}

/// Whether it has the location counter as an operand, or branches by a plain number.
fn names_own_address(module: &Module, statement: &Statement) -> bool {
    let branches_by_number = |instruction: &Instruction| {
        let meaning = module.machine.meaning(instruction);
        meaning.branches.iter().any(|branch| match meaning.node(branch.target) {
            Node::Immediate(operand) => instruction.operands[operand].imm().is_some(),
            _ => false,
        })
    };
    lexer::names(module.code(statement.span)).any(|name| name == ".")
        || statement.bundle().is_some_and(|bundle| bundle.instructions.iter().any(branches_by_number))
}
