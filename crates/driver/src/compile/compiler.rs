//! One compilation of a module, repeated with less where the code grows past its limit.

use std::collections::{BTreeMap, BTreeSet};

use fugato_base::no_such_name;
use fugato_codegen::Generator;
use fugato_ir::{Linkage, Module};
use fugato_machine::Machine;

use super::back_end::finish;
use super::{CompileError, CompileSettings, Compiled};
use crate::variants::{self, Verdict};
use crate::{Counsel, Pass, Settings, growth};

#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub generator: &'a Generator<'a>,
    pub machine: &'a Machine,
    pub settings: &'a CompileSettings,
}

/// A result that has no advice yet.
#[derive(Default)]
pub(crate) struct Draft {
    pub compiled: Compiled,
    /// As in [`Verdict`].
    distributed: BTreeMap<(String, usize), f64>,
}

impl Draft {
    /// By function and line: which of the loops that were made of the source's is fastest, and the modelled cycles
    /// for an iteration of the source's.
    pub fn hottest(&self) -> BTreeMap<(String, usize), (usize, f64)> {
        let mut hottest = BTreeMap::new();
        for (at, remark) in self.compiled.loops.iter().enumerate() {
            let Some(pace) = remark.source_pace() else { continue };
            let known = hottest.entry((remark.function.clone(), remark.line)).or_insert((at, pace));
            *known = if pace < known.1 { (at, pace) } else { *known };
        }
        hottest
            .iter_mut()
            .for_each(|(place, (_, pace))| *pace = *self.distributed.get(place).unwrap_or(pace));
        hottest
    }
}

impl Compiler<'_> {
    /// Growth is measured against code with no loop widened or pipelined. A function that is too large even
    /// without its pipelines is compiled again with no loop widened.
    pub fn within_limits(self, mut module: Module) -> Result<Draft, CompileError> {
        let asked = &self.settings.back_end;
        select(&mut module, &asked.functions)?;
        let mut back_end = Settings { functions: BTreeSet::new(), advice: Counsel::None, ..asked.clone() };
        if asked.max_growth.is_none() && asked.size_limits.is_empty() {
            return self.once(module, &back_end, |_| true);
        }
        let mut plain = back_end.for_measuring();
        plain.disabled.insert(Pass::Pipeline);
        let sizes = |draft: &Draft| growth::sizes_in(&draft.compiled.text, self.machine);
        back_end.size_limits = growth::limits(asked, sizes(&self.once(module.clone(), &plain, |_| false)?));
        let draft = self.once(module.clone(), &back_end, |_| true)?;
        let mut too_large = sizes(&draft);
        too_large.retain(|name, size| back_end.size_limits.get(name).is_some_and(|limit| *size > *limit));
        if too_large.is_empty() {
            Ok(draft)
        } else {
            self.once(module, &back_end, |name| !too_large.contains_key(name))
        }
    }

    fn once(
        self,
        mut module: Module,
        back_end: &Settings,
        may_widen: impl Fn(&str) -> bool,
    ) -> Result<Draft, CompileError> {
        let Draft { compiled: Compiled { mut dumps, .. }, distributed } =
            self.prepare(&mut module, may_widen);
        let generated = self.generator.generate(&module)?;
        if self.settings.dump_machine_code {
            dumps.extend([
                ("select".to_owned(), generated.selected.concat()),
                ("allocate".to_owned(), generated.text.clone()),
            ]);
        }
        Ok(Draft { compiled: finish(&generated, &module.files, self.machine, back_end, dumps)?, distributed })
    }

    /// The result has only dumps so far.
    pub(super) fn prepare(self, module: &mut Module, may_widen: impl Fn(&str) -> bool) -> Draft {
        let (Self { generator, settings, .. }, mut draft) = (self, Draft::default());
        if !settings.optimize_ir {
            return draft;
        }
        let target = fugato_opt::Costs { only_width: settings.vector_width, ..generator.costs() };
        let options = fugato_opt::Options { target, ..settings.opt.clone() };
        let dumps = &mut draft.compiled.dumps;
        let report = fugato_opt::optimize_choosing(module, &options, |all| {
            let Verdict { mut choices, account, distributed } = variants::choose(all, generator, settings);
            dumps.extend(
                (settings.dump_variants && !all.is_empty()).then(|| ("variants".to_owned(), account)),
            );
            for (own, choices) in all.iter().zip(&mut choices) {
                if !may_widen(&own.module.functions[own.function].name) {
                    choices.fill(0);
                }
            }
            draft.distributed = distributed;
            choices
        });
        dumps.extend(report.dumps.into_iter().map(|dump| (format!("ir-{}", dump.pass), dump.text)));
        draft
    }
}

/// Leaves only the `wanted` functions external. The others stay, as private copies, only if something needs them.
fn select(module: &mut Module, wanted: &BTreeSet<String>) -> Result<(), CompileError> {
    let defined = || module.functions.values().filter(|own| own.body.is_some()).map(|own| &*own.name);
    let known = BTreeSet::from_iter(defined());
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(name.as_str())) {
        let message = format!("this file has {}", no_such_name("function", unknown, defined()));
        return Err(CompileError::at(Default::default(), message));
    }
    for function in module.functions.values_mut().filter(|own| own.body.is_some() && !wanted.is_empty()) {
        function.linkage = match (wanted.contains(&function.name), function.linkage) {
            (true, Linkage::Weak) => Linkage::Weak,
            (true, _) => Linkage::External,
            (false, Linkage::InlineOnly) => Linkage::InlineOnly,
            (false, _) => Linkage::Internal,
        };
    }
    Ok(())
}
