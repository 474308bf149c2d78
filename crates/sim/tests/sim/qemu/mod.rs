//! Runs every described form under QEMU and in the simulator, and compares all registers, memory and
//! the branch taken. Only fences are left out, since their effects are not described.
//!
//! `FORMS='fmla|sqrdmulh'` keeps to the forms whose syntax contains one of these texts, and
//! `EFFORT=10` tries ten times as many operands. Each form is reported once, with its first failure.

mod core;
mod emulator;
mod stub;
mod trial;
mod values;

use std::collections::BTreeMap;
use std::env;
use std::hash::BuildHasher;

use fastrand::Rng;
use fugato_machine::{FormId, Machine, Reg};
use rustc_hash::FxBuildHasher;

use self::core::{AARCH64, BRANCHED, Core, HEXAGON, Image, WINDOW, WINDOW_BYTES};
use emulator::Emulator;
use stub::{Labels, Stub};
use trial::{Trial, Trials};

const VARIANTS: usize = 4;
const TRIALS_PER_STUB: usize = 16;
const STUBS_PER_PROGRAM: usize = 2000;

#[test]
fn cortex_a55_forms_match_qemu() {
    compare(&Core::new("cortex-a55", AARCH64, "-mcpu=cortex-a55"), 0);
}

#[test]
fn hexagon_v67_forms_match_qemu() {
    compare(&Core::new("hexagon-v67", HEXAGON, "-mcpu=hexagonv67"), 0);
}

#[test]
fn hvx_forms_match_qemu() {
    let scalar_forms = Machine::builtin("hexagon-v67").unwrap().form_ids().count();
    compare(&Core::new("hexagon-v67-hvx", HEXAGON, "-mcpu=hexagonv67 -mhvx -mhvx-length=128b"), scalar_forms);
}

/// So that the test of the Cortex-A55 covers it.
#[test]
fn cortex_a53_has_no_forms_of_its_own() {
    let [older, newer] = ["cortex-a53", "cortex-a55"].map(|name| Machine::builtin(name).unwrap());
    let mut candidates = newer.form_ids().map(|id| newer.form(id));
    for form in older.form_ids().map(|id| older.form(id)) {
        assert!(
            candidates.any(|other| other.syntax == form.syntax && other.meaning == form.meaning),
            "{}",
            form.syntax
        );
    }
}

/// Leaves out the first so many forms.
fn compare(core: &Core, skipped: usize) {
    let filter = env::var("FORMS").unwrap_or_default();
    let effort = env::var("EFFORT").map_or(1, |text| text.parse().expect("EFFORT is a number"));
    let is_chosen = |&id: &FormId| {
        let form = core.machine.form(id);
        !form.meaning.fence && filter.split('|').any(|text| form.syntax.contains(text))
    };
    let forms: Vec<FormId> = core.machine.form_ids().skip(skipped).filter(is_chosen).collect();
    assert!(!forms.is_empty(), "no form of {} matches FORMS", core.machine.name);

    let mut comparison = Comparison::new(core);
    for forms in forms.chunks((STUBS_PER_PROGRAM / VARIANTS / effort).max(1)) {
        let variants =
            forms.iter().flat_map(|&form| (0..VARIANTS * effort).map(move |variant| (form, variant)));
        let stubs = variants.filter_map(|(form, variant)| comparison.stub(form, variant)).collect();
        comparison.run(stubs);
    }
    let Comparison { failures, trials_run, .. } = comparison;
    for (&form, failure) in &failures {
        println!("FORM {}\n{failure}\n", core.machine.form(form).syntax);
    }
    println!("{}: {} forms, {trials_run} trials", core.machine.name, forms.len());
    assert!(failures.is_empty(), "{} of {} forms fail", failures.len(), forms.len());
}

struct Comparison<'a> {
    core: &'a Core,
    emulator: Emulator<'a>,
    /// What every trial starts from: all random, so that a read which the meaning lacks shows.
    common: Image,
    failures: BTreeMap<FormId, String>,
    trials_run: usize,
}

impl<'a> Comparison<'a> {
    fn new(core: &'a Core) -> Self {
        let mut random = Rng::with_seed(0);
        let mut common = vec![0; core.image_bytes()];
        random.fill(&mut common[..WINDOW_BYTES]);
        core.pieces().for_each(|(reg, piece)| core.set(&mut common, reg, piece, random.u128(..)));
        Self { core, emulator: Emulator::new(core), common, failures: BTreeMap::new(), trials_run: 0 }
    }

    fn fail(&mut self, stub: &Stub, reason: &str) {
        let line = Vec::from_iter(stub.source(self.core, "target").split_whitespace()).join(" ");
        self.failures.entry(stub.form()).or_insert_with(|| format!("  {line}\n{reason}"));
    }

    fn trials(&self, stub: &Stub, labels: Labels) -> impl Iterator<Item = Trial> {
        let mut trials = Trials::new(self.core, stub.linked(self.core, labels), labels, stub.seed);
        (0..2 * TRIALS_PER_STUB).filter_map(move |_| trials.draw(&self.common)).take(TRIALS_PER_STUB)
    }

    fn stub(&mut self, form: FormId, variant: usize) -> Option<Stub> {
        // Seeded by its syntax, so that a filter or a new form does not change the operands.
        let seed = FxBuildHasher.hash_one((&self.core.machine.form(form).syntax, variant));
        let unlinked = Labels { target: 2 * WINDOW, ..Labels::default() };
        let mut candidates = Stub::candidates(self.core, form, variant % VARIANTS, seed);
        let stub = candidates.find(|stub| self.trials(stub, unlinked).next().is_some());
        if stub.is_none() {
            self.failures
                .insert(form, "  no operands were found that are valid and run without a fault".into());
        }
        stub
    }

    fn run(&mut self, mut stubs: Vec<Stub>) {
        let labels = loop {
            match self.emulator.build(&stubs) {
                Ok(labels) => break labels,
                Err(refusals) => {
                    for (number, reason) in refusals.into_iter().rev() {
                        self.fail(&stubs.remove(number), &format!("  the assembler refuses it: {reason}"));
                    }
                }
            }
        };
        let mut pending: Vec<(&Stub, Labels, Trial)> = Vec::new();
        for (stub, labels) in stubs.iter().zip(labels) {
            pending.extend(self.trials(stub, labels).map(|trial| (stub, labels, trial)));
        }
        while !pending.is_empty() {
            let inputs: Vec<_> =
                pending.iter().map(|(_, labels, trial)| (labels.entry, &trial.before)).collect();
            let (results, last_words) = self.emulator.run(&self.common, &inputs);
            self.trials_run += results.len();
            for ((stub, labels, trial), emulated) in pending.drain(..results.len()).zip(results) {
                if trial.after != emulated && !self.failures.contains_key(&stub.form()) {
                    self.fail(stub, &self.explain(stub, labels, &trial, &emulated));
                }
            }
            if let Some(&(crashed, ..)) = pending.first() {
                self.fail(crashed, &format!("  QEMU stops: {last_words}"));
                pending.retain(|(stub, ..)| stub.form() != crashed.form());
            }
        }
    }

    /// The inputs, then whatever differs.
    fn explain(&self, stub: &Stub, labels: Labels, trial: &Trial, emulated: &Image) -> String {
        let (core, registers) = (self.core, &self.core.machine.registers);
        let show = |image: &Image, reg: Reg| {
            let digits = registers.file(reg.file).bits.div_ceil(4).min(32) as usize;
            String::from_iter(
                core.pieces_of(reg).rev().map(|piece| format!("{:0digits$x}", core.get(image, reg, piece))),
            )
        };
        let bundle = stub.linked(core, labels);
        let reads = bundle.iter().flat_map(|member| core.machine.reads(member));
        let mut lines: Vec<String> = reads
            .map(|(reg, _)| format!("  {:5} in   {}", registers.unit_name(reg), show(&trial.before, reg)))
            .collect();
        let mut compare = |name: String, show: &dyn Fn(&Image) -> String| {
            if show(&trial.after) != show(emulated) {
                lines.push(format!(
                    "  {name:5} ours {}\n  {name:5} qemu {}",
                    show(&trial.after),
                    show(emulated)
                ));
            }
        };
        core.pieces()
            .filter(|piece| piece.1 == 0)
            .for_each(|(reg, _)| compare(registers.unit_name(reg), &|image| show(image, reg)));
        for at in (0..WINDOW_BYTES).step_by(16) {
            compare(format!("[{:#x}]", WINDOW + at as u64), &|image| format!("{:02x?}", &image[at..at + 16]));
        }
        compare("taken".into(), &|image| (image[BRANCHED..][..4] != [0; 4]).to_string());
        lines.join("\n")
    }
}
