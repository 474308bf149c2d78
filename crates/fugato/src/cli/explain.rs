//! What `optimize` and `compile` tell of each loop, and the options that ask for more or less.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use fugato::{Comments, Counsel, LoopRemark, Optimized, Settings, SourceFile};

use super::{Failure, Input, write_bytes};

#[derive(clap::Args)]
#[command(next_help_heading = "Explaining")]
pub struct ExplainOptions {
    /// Which loops get a comment that explains them. For assembly, auto is those that were pipelined
    #[arg(long, value_name = "LOOPS", default_value = "auto")]
    explain: Extent,
    /// Which assumptions are changed to measure their gain [default: auto, or all with --report]
    #[arg(long, value_name = "ASSUMPTIONS")]
    advice: Option<Extent>,
    /// Write a page that shows each loop's pipeline, dependences and registers
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Extent {
    Auto,
    All,
    None,
}

impl ExplainOptions {
    pub fn apply(&self, settings: &mut Settings) {
        settings.comments = match self.explain {
            Extent::Auto => Comments::Auto,
            Extent::All => Comments::All,
            Extent::None => Comments::None,
        };
        settings.advice = match self.advice.or(self.report.as_ref().map(|_| Extent::All)) {
            Some(Extent::Auto) | None => Counsel::Auto,
            Some(Extent::All) => Counsel::All,
            Some(Extent::None) => Counsel::None,
        };
    }

    /// `loops` come with the names of their files, which are `main` or what it includes.
    pub fn write_report(
        &self,
        main: &SourceFile,
        core: &str,
        loops: &[(&str, &LoopRemark)],
    ) -> Result<(), Failure> {
        let Some(path) = &self.report else { return Ok(()) };
        let mut sources = BTreeMap::from([(main.name.clone(), main.text.clone())]);
        for &(name, _) in loops.iter().filter(|(name, _)| Path::new(name).is_file()) {
            let read =
                || Input::read_source_file(Path::new(name)).map(|input| input.text).unwrap_or_default();
            sources.entry(name.to_owned()).or_insert_with(read);
        }
        let page = fugato_report::loops_page(&format!("{} on {core}", main.name), loops, &sources);
        write_bytes(Some(path), page.as_bytes())
    }
}

/// A loop's remark and its advice, for standard error.
pub fn remark_lines(file: &str, remark: &LoopRemark) -> String {
    fugato_report::line(file, remark) + "\n" + &fugato_report::advice_lines(file, remark)
}

/// The dumps, remarks and warnings of a run, for standard error.
pub fn account(file: &str, optimized: &Optimized) -> String {
    let dumps = optimized
        .dumps
        .iter()
        .map(|dump| format!("== {}: {}\n{}", dump.pass, dump.subject.as_deref().unwrap_or(file), dump.text));
    let loops = optimized.loops.iter().map(|remark| remark_lines(file, remark));
    let warnings = optimized.warnings.iter().map(|warning| format!("warning: {file}: {warning}\n"));
    dumps.chain(loops).chain(warnings).collect()
}
