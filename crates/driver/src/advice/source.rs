//! For a source, the assumptions are `restrict`, -ffast-math, a least trip count and alignment.

use std::collections::{BTreeMap, BTreeSet};

use fugato_base::explanation::Advice;
use fugato_ir::{Flags, Function, Module, OpKind, Passing, Type};
use fugato_pipeline::{Counsel, Settings};
use rayon::prelude::*;

use super::{LONG_RUN, is_faster, is_smaller, listed, waits_on_dependences};
use crate::compile::{Compiler, Draft};
use crate::{CompileSettings, growth};

/// So many pointers of a function are tried one by one.
const MOST_POINTERS: usize = 8;
const LEAST_ALIGNMENT: u32 = 16;

#[derive(Clone, Copy)]
enum Change {
    /// On every pointer, or only on the one of that rank.
    Restrict(Option<usize>),
    FastMath,
    LongLoops,
    Aligned(u32),
}

/// Each with the number of the loop that it is about.
type Findings = Vec<(usize, Advice)>;

/// `module` is what `draft` was compiled from.
pub(crate) fn for_source(compiler: &Compiler, module: &Module, draft: &mut Draft) {
    let tries_all = compiler.settings.back_end.advice == Counsel::All;
    let loops = &draft.compiled.loops;
    let is_doubted = |at: &usize| tries_all || waits_on_dependences(&loops[*at]);
    let doubted = draft.hottest().into_values().map(|(at, _)| at).filter(is_doubted);
    let doubted = BTreeSet::from_iter(doubted.map(|at| loops[at].function.clone()));
    if doubted.is_empty() {
        return;
    }
    let sizes = growth::sizes_in(&draft.compiled.text, compiler.machine);
    let trial = Trial { compiler, module, draft, sizes };
    let widest = compiler.generator.vector_widths().into_iter().max().unwrap_or(0);
    let changes = [
        Change::Restrict(None),
        Change::FastMath,
        Change::LongLoops,
        Change::Aligned(LEAST_ALIGNMENT.max(widest / 8)),
    ];
    let changes = &changes[..if tries_all { 4 } else { 2 }];
    let mut findings: Vec<Findings> =
        changes.par_iter().map(|&change| trial.measure(change, &doubted)).collect();
    trial.narrow(&mut findings[0]);
    for (at, advice) in findings.into_iter().flatten() {
        draft.compiled.loops[at].advice.push(advice);
    }
}

struct Trial<'a> {
    compiler: &'a Compiler<'a>,
    module: &'a Module,
    draft: &'a Draft,
    sizes: growth::Sizes,
}

impl Trial<'_> {
    /// Names one pointer, where that alone gains what all of them do.
    fn narrow(&self, findings: &mut Findings) {
        let mut open = Vec::from_iter(findings.iter_mut().filter(|(_, advice)| is_faster(advice)));
        for rank in 0..MOST_POINTERS {
            let names = open.iter().map(|(at, _)| self.draft.compiled.loops[*at].function.clone());
            let singly = BTreeMap::from_iter(self.measure(Change::Restrict(Some(rank)), &names.collect()));
            open.retain_mut(|(at, advice)| {
                let as_good = singly.get(at).filter(|single| single.cycles_then <= advice.cycles_then);
                as_good.map(|single| *advice = single.clone()).is_none()
            });
        }
    }

    fn measure(&self, change: Change, functions: &BTreeSet<String>) -> Findings {
        let named = self.module.functions.values().filter(|function| functions.contains(&function.name));
        let wordings = BTreeMap::from_iter(
            named.filter_map(|own| Some((own.name.clone(), change.wording(own, self.module)?))),
        );
        if wordings.is_empty() {
            return Vec::new();
        }
        let mut module = self.module.clone();
        change.apply(&mut module, |name| wordings.contains_key(name));
        let own = self.compiler.settings;
        let back_end =
            Settings { functions: wordings.keys().cloned().collect(), ..own.back_end.for_measuring() };
        let settings = CompileSettings { back_end, ..own.without_dumps() };
        let Ok(changed) = (Compiler { settings: &settings, ..*self.compiler }).within_limits(module) else {
            return Vec::new();
        };
        let (paces, sizes) =
            (changed.hottest(), growth::sizes_in(&changed.compiled.text, self.compiler.machine));
        let mut told_of_size = BTreeSet::new();
        let finding = |(place, (at, cycles_now)): ((String, usize), (usize, f64))| {
            let advice = Advice {
                kind: change.kind(),
                change: wordings.get(&place.0)?.clone(),
                cycles_now,
                cycles_then: paces.get(&place)?.1,
                instructions_now: *self.sizes.get(&place.0)?,
                instructions_then: *sizes.get(&place.0)?,
            };
            (is_faster(&advice) || (is_smaller(&advice) && told_of_size.insert(place.0)))
                .then_some((at, advice))
        };
        self.draft.hottest().into_iter().filter_map(finding).collect()
    }
}

impl Change {
    fn kind(self) -> &'static str {
        match self {
            Self::Restrict(_) => "restrict",
            Self::FastMath => "fast-math",
            Self::LongLoops => "least-trips",
            Self::Aligned(_) => "alignment",
        }
    }

    /// The numbers of the parameters that it changes.
    fn parameters(self, function: &Function) -> Vec<usize> {
        let all = function.signature.parameters.iter().enumerate();
        let pointers = all.filter(|(_, own)| own.ty == Type::POINTER && own.passing == Passing::Plain);
        let changed = pointers.filter(|(_, own)| match self {
            Self::Restrict(_) => !own.restrict,
            Self::Aligned(bytes) => own.align < bytes,
            Self::FastMath | Self::LongLoops => false,
        });
        let changed = Vec::from_iter(changed.map(|(at, _)| at));
        match self {
            Self::Restrict(Some(rank)) => {
                Vec::from_iter(changed.get(rank).copied().filter(|_| changed.len() > 1))
            }
            _ => changed,
        }
    }

    /// What the user would do. None if the function has nothing to change.
    fn wording(self, function: &Function, module: &Module) -> Option<String> {
        let name = |at: usize| match function.spelling.parameter_names.get(at).filter(|name| !name.is_empty())
        {
            Some(name) => format!("`{name}`"),
            None => format!("parameter {}", at + 1),
        };
        let names = Some(listed(&Vec::from_iter(self.parameters(function).into_iter().map(name))))
            .filter(|it| !it.is_empty());
        let is_c = !function.spelling.parameter_names.is_empty();
        // What it calls may be inlined.
        let has = |is_wanted: &dyn Fn(&fugato_ir::OpData) -> bool| {
            let in_callee = |op: &fugato_ir::OpData| match &op.kind {
                OpKind::Call(call) => call.callee.is_none_or(|id| module.functions[id].body.is_some()),
                _ => false,
            };
            function.ops.values().any(|op| is_wanted(op) || in_callee(op))
        };
        match self {
            Self::Restrict(_) => {
                names.map(|names| format!("`{}` on {names}", if is_c { "restrict" } else { "noalias" }))
            }
            Self::FastMath => has(&|op| op.kind.is_float_arithmetic() && !op.flags.contains(Flags::FAST))
                .then(|| "-ffast-math".to_owned()),
            Self::LongLoops => is_c.then(|| format!("`#pragma MUST_ITERATE({LONG_RUN})`")),
            Self::Aligned(bytes) if is_c => {
                names.map(|names| format!("`__builtin_assume_aligned` to {bytes} bytes on {names}"))
            }
            Self::Aligned(bytes) => names.map(|names| format!("`align {bytes}` on {names}")),
        }
    }

    fn apply(self, module: &mut Module, is_changed: impl Fn(&str) -> bool) {
        match self {
            Self::FastMath => module.relax_floats(Flags::FAST),
            Self::LongLoops => {
                for op in module.functions.values_mut().flat_map(|function| function.ops.values_mut()) {
                    if let OpKind::For(hints) | OpKind::Loop(hints) = &mut op.kind {
                        hints.expected_trips = hints.expected_trips.max(LONG_RUN);
                    }
                }
            }
            Self::Restrict(_) | Self::Aligned(_) => {
                for function in module.functions.values_mut().filter(|function| is_changed(&function.name)) {
                    for at in self.parameters(function) {
                        let parameter = &mut function.signature.parameters[at];
                        match self {
                            Self::Aligned(bytes) => parameter.align = bytes,
                            _ => parameter.restrict = true,
                        }
                    }
                }
            }
        }
    }
}
