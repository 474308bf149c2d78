//! Helps with a name that was mistyped.

const LEAST_LIKENESS: f64 = 0.75;
const MOST_NAMES_LISTED: usize = 20;

/// "; did you mean `...`?", or nothing if no name is near.
pub fn suggestion<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| match name.to_lowercase() {
        lower if typed.len() > 2 && lower.contains(&typed) => 1.0 + typed.len() as f64 / lower.len() as f64,
        lower => strsim::jaro_winkler(&typed, &lower),
    };
    let near = names.into_iter().map(|name| (likeness(name), name)).filter(|near| near.0 >= LEAST_LIKENESS);
    let nearest = near.reduce(|best, next| if next.0 > best.0 { next } else { best });
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// "no function `...`; it has ...", with a suggestion.
pub fn no_such_name<'a>(kind: &str, typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = Vec::from_iter(names);
    let hint = if names.len() > 1 { suggestion(typed, names.iter().copied()) } else { String::new() };
    if names.len() > MOST_NAMES_LISTED {
        names.splice(MOST_NAMES_LISTED.., ["..."]);
    }
    let known = if names.is_empty() { "none at all".to_owned() } else { names.join(", ") };
    format!("no {kind} `{typed}`; it has {known}{hint}")
}
