//! A macro's parameters, and how arguments take their place.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::arguments;
use crate::lexer::{first_word, is_name_character};

/// Binding takes time for each parameter, whether or not a use mentions it.
const MOST_PARAMETERS: usize = 256;

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    takes_rest: bool,
}

pub(super) struct Signature {
    pub name: String,
    parameters: Vec<Parameter>,
}

/// The value of each name that may follow a backslash.
pub(super) type Bindings<'a> = FxHashMap<&'a str, Cow<'a, str>>;

impl Signature {
    /// From the text after `.macro`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, list) = first_word(text);
        if name.is_empty() {
            return Err("this macro has no name".to_owned());
        }
        let list = arguments::split(list.strip_prefix(',').unwrap_or(list));
        if list.len() > MOST_PARAMETERS {
            return Err(format!("a macro can have at most {MOST_PARAMETERS} parameters"));
        }
        let parameters =
            list.into_iter().map(|(_, text)| Parameter::parse(text)).collect::<Result<_, _>>()?;
        Ok(Self { name: name.to_owned(), parameters })
    }

    pub fn bind(&self, text: &str) -> Result<Bindings<'_>, String> {
        let mut values = vec![String::new(); self.parameters.len()];
        for (position, (start, argument)) in arguments::split(text).into_iter().enumerate() {
            let (word, after) = first_word(argument);
            let keyword = after.strip_prefix('=').filter(|value| !word.is_empty() && !value.starts_with('='));
            let named = keyword.and_then(|_| self.parameters.iter().position(|known| known.name == word));
            match (self.parameters.get(position), keyword, named) {
                (_, Some(value), Some(named)) => values[named] = arguments::value(value.trim_start()),
                (Some(parameter), ..) if parameter.takes_rest => {
                    values[position] = text[start..].to_owned();
                    break;
                }
                (_, Some(_), None) => return Err(format!("`{}` has no parameter `{word}`", self.name)),
                (Some(_), ..) => values[position] = arguments::value(argument),
                (None, ..) => {
                    return Err(format!(
                        "too many arguments: `{}` takes {}",
                        self.name,
                        self.parameters.len()
                    ));
                }
            }
        }
        let mut bindings = Bindings::default();
        for (Parameter { name, default, is_required, .. }, value) in self.parameters.iter().zip(values) {
            if value.is_empty() && *is_required {
                return Err(format!("`{}` needs a value for `{name}`", self.name));
            }
            bindings.insert(name, if value.is_empty() { default.into() } else { value.into() });
        }
        Ok(bindings)
    }
}

impl Parameter {
    fn parse(text: &str) -> Result<Self, String> {
        let (declaration, default) = text.split_once('=').unwrap_or((text, ""));
        let (name, qualifier) = first_word(declaration.trim_end());
        if name.is_empty() || !matches!(qualifier, "" | ":req" | ":vararg") {
            return Err(format!("expected a parameter, not `{text}`"));
        }
        Ok(Self {
            name: name.to_owned(),
            default: arguments::value(default.trim_start()),
            is_required: qualifier == ":req",
            takes_rest: qualifier == ":vararg",
        })
    }
}

/// The parts of a statement, with values in place of `\name`, `\@` and `\+`, and without `\()`.
pub(super) fn substitute<'a>(text: &'a str, bindings: &'a Bindings) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let name_length = after.find(|c| !is_name_character(c)).unwrap_or(after.len());
        let name = &after[..if after.starts_with(['@', '+']) { 1 } else { name_length }];
        let (value, length) = match bindings.get(name) {
            Some(value) => (value.as_ref(), name.len()),
            None if after.starts_with("()") => ("", 2),
            None => ("\\", 0),
        };
        parts.extend([before, value]);
        rest = &after[length..];
    }
    parts.push(rest);
    parts
}
