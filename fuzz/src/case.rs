//! A function with the settings that it is optimized under, and the file that holds both.
//!
//! The file is assembly. Its first line is a comment, such as
//! `// fuzz: target=cortex-a55 seed=7 effort=quick engine=auto disable=fold,hoist`.

use anyhow::{Context, Result, anyhow, bail};
use fugato_driver::Settings;

const HEADER: &str = "// fuzz:";

#[derive(Clone, Debug)]
pub struct Case {
    pub text: String,
    pub settings: Settings,
    /// It decides the calls that the function is tried on.
    pub seed: u64,
}

impl Case {
    pub fn to_file(&self, target: &str) -> String {
        let Self { text, settings: Settings { effort, engine, disabled, .. }, seed } = self;
        let disabled = Vec::from_iter(disabled.iter().map(|pass| pass.name())).join(",");
        let disable = if disabled.is_empty() { "" } else { " disable=" };
        format!(
            "{HEADER} target={target} seed={seed} effort={effort} engine={engine}{disable}{disabled}\n{text}"
        )
    }

    /// The target's name and the case.
    pub fn from_file(file: &str) -> Result<(&str, Self)> {
        let (header, text) = file.trim_start_matches('\u{feff}').split_once('\n').unwrap_or_default();
        let fields =
            header.strip_prefix(HEADER).with_context(|| format!("line 1 must start with `{HEADER}`"))?;
        let mut case = Self { text: text.to_owned(), settings: Settings::default(), seed: 0 };
        let mut target = None;
        let mistake = |message: String| anyhow!("line 1: {message}");
        for field in fields.split_whitespace() {
            match field.split_once('=') {
                Some(("target", name)) => target = Some(name),
                Some(("seed", seed)) => case.seed = seed.parse().context("line 1: the seed is no number")?,
                Some(("effort", name)) => case.settings.effort = name.parse().map_err(mistake)?,
                Some(("engine", name)) => case.settings.engine = name.parse().map_err(mistake)?,
                Some(("disable", names)) => {
                    let passes: Result<_, String> = names.split(',').map(str::parse).collect();
                    case.settings.disabled = passes.map_err(mistake)?;
                }
                _ => bail!("line 1: `{field}` is not a setting"),
            }
        }
        Ok((target.context("line 1 names no target")?, case))
    }
}
