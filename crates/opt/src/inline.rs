//! Inlining. Callees are optimized first and then offered; a function on a cycle of calls has not been
//! offered when its callers on that cycle are visited, so recursion ends by itself.

use fugato_ir::{
    Builder, Call, Function, FunctionId, Inlining, Linkage, Module, Op, OpKind, Passing, SecondaryMap,
    Signature, Symbol, Type, math_operation,
};

use crate::edit::{Copier, Substitution, append, body, rewrite};
use crate::passes::DEEPEST_OPTIMIZED;
use crate::symbols::{all_symbols, references};

/// Sizes, in operations, of the callees that are inlined: any, one declared `inline`, and an internal
/// one that is used once.
const SMALL: usize = 60;
const HINTED: usize = 300;
const ONLY_USE: usize = 2000;

/// How much inlining may add to a caller, apart from callees that are no bigger than their calls.
const MOST_GROWTH: usize = 20_000;
const SIZE_OF_CALL: usize = 8;

/// The module as a whole may grow by [`MOST_GROWTH`] and this many times its size.
const MODULE_GROWTH: usize = 16;

#[derive(Clone, Copy)]
struct Offer {
    size: usize,
    nesting: usize,
    /// It has loops and `restrict` parameters, whose promise inlining would lose.
    relies_on_restrict: bool,
}

pub struct Inliner {
    uses: SecondaryMap<FunctionId, u32>,
    offers: SecondaryMap<FunctionId, Option<Offer>>,
    /// What is left of the growth allowed to the module.
    allowance: usize,
}

fn has_restrict(function: &Function) -> bool {
    function.signature.parameters.iter().any(|parameter| parameter.restrict)
}

impl Inliner {
    pub fn new(module: &Module) -> Self {
        let mut uses = SecondaryMap::new();
        for symbol in all_symbols(module).flat_map(|symbol| references(module, symbol)) {
            if let Symbol::Function(id) = symbol {
                uses[id] += 1;
            }
        }
        let size: usize = module.functions.values().map(|function| function.ops.len()).sum();
        Self { uses, offers: SecondaryMap::new(), allowance: MOST_GROWTH + MODULE_GROWTH * size }
    }

    /// Makes the function `id` available to its callers, if it is worth inlining.
    pub fn offer(&mut self, module: &Module, id: FunctionId) {
        let function = &module.functions[id];
        let ops = function.all_ops();
        let size = ops.iter().filter(|&&op| !matches!(function[op].kind, OpKind::Constant(_))).count();
        let limit = match function.inlining {
            _ if function.linkage == Linkage::Weak || function.signature.variadic_after.is_some() => 0,
            Inlining::Never => 0,
            Inlining::Always => MOST_GROWTH,
            _ if function.linkage == Linkage::InlineOnly => ONLY_USE,
            _ if function.linkage == Linkage::Internal && self.uses[id] == 1 => ONLY_USE,
            Inlining::Hint => HINTED,
            Inlining::Auto => SMALL,
        };
        let optional = function.inlining != Inlining::Always && function.linkage != Linkage::InlineOnly;
        let relies_on_restrict =
            optional && has_restrict(function) && ops.iter().any(|&op| function[op].kind.is_loop());
        self.offers[id] =
            (size <= limit).then(|| Offer { size, nesting: function.nesting(), relies_on_restrict });
    }

    pub fn run(&mut self, module: &mut Module, id: FunctionId) -> bool {
        let stand_in = Function::new("", Signature::default(), module.pointer_bits);
        let mut caller = std::mem::replace(&mut module.functions[id], stand_in);
        let (nesting, has_own_restrict) = (caller.nesting(), has_restrict(&caller));
        let (mut growth, mut changed, mut substitution) = (0, false, Substitution::default());
        rewrite(&mut caller, |builder, op| {
            let OpKind::Call(call) = &builder.function[op].kind else { return append(builder, op) };
            let Some(callee) = call.callee.filter(|&callee| callee != id) else { return append(builder, op) };
            let offer = self.offers[callee].filter(|offer| {
                growth + offer.size.saturating_sub(SIZE_OF_CALL) <= MOST_GROWTH.min(self.allowance)
                    && nesting + offer.nesting < DEEPEST_OPTIMIZED / 2
                    && (has_own_restrict || !offer.relies_on_restrict)
            });
            let callee = &module.functions[callee];
            if let Some(offer) = offer.filter(|_| agrees(call, &callee.signature)) {
                growth += offer.size.saturating_sub(SIZE_OF_CALL);
                expand(builder, op, callee, &mut substitution);
                changed = true;
                return;
            }
            if let Some(kind) = library_operation(call, callee) {
                builder.function[op].kind = kind;
                changed = true;
            }
            append(builder, op);
        });
        self.allowance -= growth;
        substitution.finish(&mut caller);
        module.functions[id] = caller;
        changed
    }
}

fn agrees(call: &Call, signature: &Signature) -> bool {
    let types = |signature: &Signature| -> [Vec<Type>; 2] {
        [&signature.parameters, &signature.results].map(|list| list.iter().map(|item| item.ty).collect())
    };
    types(&call.signature) == types(signature)
}

fn library_operation(call: &Call, callee: &Function) -> Option<OpKind> {
    let (kind, ty, arity) = math_operation(&callee.name).filter(|_| callee.body.is_none())?;
    agrees(call, &Signature::new(&vec![ty; arity], &[ty])).then_some(kind)
}

/// Appends a `Block` that holds the callee's body, in place of `call`.
fn expand(builder: &mut Builder, call: Op, callee: &Function, substitution: &mut Substitution) {
    let mut arguments = builder.function[call].operands.clone();
    for (argument, parameter) in arguments.iter_mut().zip(&callee.signature.parameters) {
        if let Passing::Aggregate(aggregate) = &parameter.passing {
            let slot = builder.slot(aggregate.size, aggregate.align);
            let (copy, size) = (builder.slot_address(slot), builder.index(aggregate.size as i64));
            let kind = OpKind::CopyMemory { align: aggregate.align, may_overlap: false, volatile: false };
            builder.op(kind, &[copy, *argument, size], &[]);
            *argument = copy;
        }
    }
    let allocates = callee.all_ops().iter().any(|&op| matches!(callee[op].kind, OpKind::Allocate { .. }));
    let saved = allocates.then(|| builder.op(OpKind::SaveStack, &[], &[Type::POINTER]));
    let results = builder.results(call);
    let block = builder.block(&builder.function.types(&results));
    let mut copier = Copier::from_function(callee);
    copier.on_return = Some(OpKind::Break(block));
    copier.bind(&callee[body(callee)].parameters, &arguments);
    builder.within(block, 0, |builder| copier.copy_all(builder, &callee[body(callee)].ops));
    substitution.replace_all(&results, &builder.results(block));
    if let Some(saved) = saved {
        builder.op(OpKind::RestoreStack, &builder.results(saved), &[]);
    }
}
