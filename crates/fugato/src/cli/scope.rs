//! The options that say which functions `optimize` and `compile` work on, and how far those may grow.

use fugato::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeOptions {
    /// Work only on this function; may repeat
    #[arg(long = "function", value_name = "NAME", value_delimiter = ',')]
    functions: Vec<String>,
    /// Let no function grow beyond this: a factor such as 2.5, or an increase such as 30%
    #[arg(long, value_name = "GROWTH", value_parser = growth_factor)]
    max_growth: Option<f64>,
}

fn growth_factor(text: &str) -> Result<f64, String> {
    let factor = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().map(|percent| 1.0 + percent / 100.0),
        None => text.trim().trim_end_matches(['x', 'X']).parse(),
    };
    let factor = factor.ok().filter(|factor| factor.is_finite() && *factor >= 1.0);
    factor.ok_or_else(|| "give a factor of at least 1, such as 2.5, or an increase, such as 30%".to_owned())
}

impl ScopeOptions {
    pub fn apply(&self, settings: &mut Settings) {
        settings.functions = self.functions.iter().cloned().collect();
        settings.max_growth = self.max_growth;
    }
}
