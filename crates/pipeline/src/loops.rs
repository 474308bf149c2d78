//! Pipelines the innermost loops of a function, and says what became of each.

use fugato_asm::{Edit, FlowGraph, Function, Liveness, Loop, LoopFacts, Module, Statement, innermost_loops};
use fugato_base::explanation::Explanation;
use fugato_base::{LoopRemark, LoopStatus, PipelineFigures, Span};
use fugato_machine::Instruction;
use fugato_sched::Bounds;
use rayon::prelude::*;

use crate::analysis::is_remainder;
use crate::flow::Setting;
use crate::layout::Layout;
use crate::search::{Pipeline, Search};
use crate::site::{self, Site};
use crate::straight::{self, Surroundings};
use crate::timer::Timer;
use crate::{Code, Pass, Refusal, Settings, explain};

/// A loop with branches is charged no more than this times its quickest path, which may be the usual one.
const RARE_PATH_ALLOWANCE: f64 = 1.1;

/// What a pass left, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dump {
    pub pass: Pass,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct LoopOutcome {
    pub remark: LoopRemark,
    /// Empty if the loop is kept.
    pub edits: Vec<Edit>,
    /// The label of the new kernel, which needs no further scheduling.
    pub kernel_label: Option<String>,
    pub dumps: Vec<Dump>,
    /// The label and the pace of the original loop.
    original: Explanation,
}

impl LoopOutcome {
    /// Takes the pipeline back.
    pub fn undo(&mut self, reason: &str) {
        (self.edits, self.kernel_label) = (Vec::new(), None);
        let remark = &mut self.remark;
        (remark.status, remark.pipeline, remark.reason) = (LoopStatus::Kept, None, reason.to_owned());
        remark.explanation = Explanation { graph: remark.explanation.graph.take(), ..self.original.clone() };
    }

    /// Takes it back because its function has grown too much.
    pub fn undo_for_size(&mut self) {
        self.undo(&Refusal::Growth.to_string());
    }
}

/// How far a loop is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    /// To the bounds of a pipeline, which it may then fall short of.
    Bounds,
    Schedule,
}

struct Context<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    graph: &'a FlowGraph,
    liveness: &'a Liveness,
    settings: &'a Settings,
    scrutiny: Scrutiny,
}

/// One outcome for each innermost loop, in the order of the text.
pub fn pipeline_function(module: &Module, function: &Function, settings: &Settings) -> Vec<LoopOutcome> {
    examine_loops(module, function, (settings, Scrutiny::Schedule), |_| true)
}

/// The same for those loops whose labels are on `wanted` lines.
pub fn examine_loops(
    module: &Module,
    function: &Function,
    (settings, scrutiny): (&Settings, Scrutiny),
    wanted: impl Fn(usize) -> bool + Sync,
) -> Vec<LoopOutcome> {
    let graph = &FlowGraph::new(module, function);
    let loops = innermost_loops(graph);
    if loops.is_empty() {
        return Vec::new();
    }
    let liveness = &Liveness::new(module, function, graph);
    let settings = &settings.within(module, function);
    let context = Context { module, function, graph, liveness, settings, scrutiny };
    let facts = LoopFacts::of_loops(module, function, graph, &loops);
    let chosen = loops.par_iter().zip(&facts).filter(|(found, _)| wanted(context.line_of(found)));
    chosen.map(|(found, facts)| context.outcome(found, facts)).collect()
}

impl Context<'_> {
    fn line_of(&self, found: &Loop) -> usize {
        self.module.statements[self.graph.blocks[found.header].statements[0]].line
    }

    fn outcome(&self, found: &Loop, facts: &LoopFacts) -> LoopOutcome {
        let first = &self.module.statements[self.graph.blocks[found.header].statements[0]];
        let original =
            Explanation { label: first.label().unwrap_or_default().to_owned(), ..Default::default() };
        let remark = LoopRemark {
            function: self.function.name.clone(),
            line: self.line_of(found),
            status: LoopStatus::Kept,
            reason: String::new(),
            cycles_before: None,
            res_mii: None,
            rec_mii: None,
            pipeline: None,
            widening: None,
            advice: Vec::new(),
            explanation: original.clone(),
        };
        let mut outcome =
            LoopOutcome { remark, edits: Vec::new(), kernel_label: None, dumps: Vec::new(), original };
        if let Err(refusal) = self.pipeline(found, facts, &mut outcome) {
            outcome.remark.reason = refusal.to_string();
        }
        outcome
    }

    fn pipeline(&self, found: &Loop, facts: &LoopFacts, outcome: &mut LoopOutcome) -> Result<(), Refusal> {
        let Self { module, function, graph, liveness, settings, scrutiny } = *self;
        if facts.keep {
            return Err(Refusal::Keep);
        }
        let setting = Setting { module, function, graph, liveness, found };
        let code = site::movable_body(module, graph, found)?;
        let timer = Timer::new(module.machine);
        let periods =
            [true, false].map(|takes_branches| timer.period(&timer.prepare(&setting.path(takes_branches))));
        let mean = (periods[0] + periods[1]) / 2.0;
        (outcome.remark.cycles_before, outcome.remark.explanation.pace) = (Some(mean), Some(mean));
        if let Some(pass) = [Pass::Pipeline, Pass::Modulo].into_iter().find(|&pass| !settings.allows(pass)) {
            return Err(Refusal::Disabled(pass));
        } else if code.iter().flatten().all(|member| module.machine.is_buffered(member)) {
            return Err(Refusal::Buffered);
        } else if function.is_rigid {
            return Err(Refusal::Rigid);
        } else if settings.frugal && is_remainder(module, graph, found.header) {
            return Err(Refusal::Remainder);
        }
        let fallback = match found.blocks.len() {
            1 => self.fallback_cycles(&timer, code.clone()),
            _ => mean.min(RARE_PATH_ALLOWANCE * periods[0].min(periods[1])),
        };
        (outcome.remark.explanation.pace, outcome.original.pace) = (Some(fallback), Some(fallback));
        let layout = Layout::new(setting)?;
        let site = Site::new(setting, &code, facts, layout.unwind.as_ref(), settings)?;
        let mut search = Search::new((&site, &layout.labels), settings, &timer, fallback);
        if scrutiny == Scrutiny::Bounds {
            outcome.remark.explanation.pace = Some(search.least_pace()?.min(fallback));
            return Ok(());
        }
        if let Some(limit) = settings.size_limits.get(&function.name) {
            search.room = limit.saturating_sub(module.instruction_count(function));
        }
        let result = search.run().and_then(|pipeline| Ok((layout.edits(&site, &pipeline)?, pipeline)));
        if let Some((bounds, ..)) = &search.base {
            note_bounds(&mut outcome.remark, bounds, 1);
        }
        if !settings.frugal {
            let winner = result.as_ref().ok().map(|(_, pipeline)| pipeline);
            self.explain(found, &search, winner, &mut outcome.remark.explanation);
        }
        let pipeline;
        (outcome.edits, pipeline) = result?;
        outcome.remark.explanation.pace = Some(pipeline.pace.cycles_per_iteration);
        outcome.remark.explanation.label = layout.labels.kernel.clone();
        outcome.kernel_label = Some(layout.labels.kernel.clone());
        let stated = facts.spans.iter().map(|span| module.text[span.range()].to_owned());
        note_pipeline(&mut outcome.remark, &site, &pipeline, stated.collect());
        outcome.dumps = self.dumps(&outcome.remark, pipeline);
        Ok(())
    }

    fn explain(
        &self,
        found: &Loop,
        search: &Search,
        winner: Option<&Pipeline>,
        explanation: &mut Explanation,
    ) {
        let (module, machine) = (self.module, self.module.machine);
        let bundles = found.blocks.iter().flat_map(|&block| self.graph.blocks[block].bundles(module));
        let input = Vec::from_iter(bundles.flat_map(|(at, bundle)| {
            let Statement { line, span, .. } = module.statements[at];
            let line_of = move |own: &Span| {
                line + module.text[span.start.min(own.start)..own.start].matches('\n').count()
            };
            bundle.instructions.iter().zip(bundle.spans.iter().map(line_of))
        }));
        let base = search.base.as_ref().map(|(bounds, problem, outline)| (bounds, problem, outline));
        let body = winner.map(|won| (&won.bounds, &won.problem, &won.outline)).or(base);
        explanation.graph =
            body.map(|body| explain::graph(machine, body, winner.map(|won| &won.schedule), &input));
        explanation.pipeline = winner.map(|won| explain::account(machine, won, input.len()));
        explanation.attempts = explain::attempts(winner, &search.trials);
    }

    /// What an iteration takes without a pipeline, once the block scheduler has been over it.
    fn fallback_cycles(&self, timer: &Timer, code: Code) -> f64 {
        let alone = Surroundings { after: vec![Code::new()], is_loop: true, ..Surroundings::default() };
        let improved = self
            .settings
            .allows(Pass::Schedule)
            .then(|| straight::improve(timer, self.settings, &code, &alone));
        timer.period(&timer.prepare(&improved.flatten().unwrap_or(code)))
    }

    fn dumps(&self, remark: &LoopRemark, pipeline: Pipeline) -> Vec<Dump> {
        let mut dumps = pipeline.dumps;
        let mut dump = |pass: Pass, text: &dyn Fn() -> String| {
            dumps.extend(self.settings.dumped.contains(&pass).then(|| Dump { pass, text: text() }));
        };
        let machine = self.module.machine;
        let name = format!("{}:{}", remark.function, remark.line);
        let lines = |code: &[Vec<Instruction>]| {
            code.iter().flatten().map(|instruction| machine.print(instruction) + "\n").collect()
        };
        dump(Pass::Guard, &|| lines(&pipeline.path.guards));
        dump(Pass::HardwareLoop, &|| lines(&pipeline.path.kernel[pipeline.path.kernel.len() - 1..]));
        dump(Pass::Modulo, &|| fugato_sched::json::print(&name, &pipeline.problem, None) + "\n");
        dump(Pass::Borrow, &|| {
            pipeline
                .path
                .frame
                .slots
                .iter()
                .map(|&(reg, offset)| format!("{} at {offset}\n", machine.registers.unit_name(reg)))
                .collect()
        });
        dumps
    }
}

fn note_bounds(remark: &mut LoopRemark, bounds: &Bounds, copies: u32) {
    remark.res_mii = Some(bounds.resource.to_f64() / f64::from(copies));
    remark.rec_mii = Some(bounds.recurrence.to_f64() / f64::from(copies));
}

fn note_pipeline(remark: &mut LoopRemark, site: &Site, pipeline: &Pipeline, assumptions: Vec<String>) {
    note_bounds(remark, &pipeline.bounds, pipeline.shape.copies);
    remark.status = LoopStatus::Pipelined;
    remark.reason = pipeline.limit.clone();
    remark.pipeline = Some(PipelineFigures {
        ii: f64::from(pipeline.schedule.ii) / f64::from(pipeline.shape.copies),
        cycles_after: pipeline.pace.cycles_per_iteration,
        stages: pipeline.schedule.stages,
        unroll: pipeline.pace.unroll as u32,
        optimal: pipeline.schedule.optimal,
        proven: false,
        least_trip_count: pipeline.least_trip_count as u64,
        overlap_guards: pipeline.overlap_guards,
        exits: site.exits,
        converted_branches: site.conditionals,
        speculated_loads: pipeline.speculated_loads,
        removed_loads: pipeline.removed_loads,
        assumptions,
    });
}
