//! `.if` and its relatives, and the symbols that they test.

use rustc_hash::FxHashMap;

use super::expression;
use super::places::Place;

/// Each label and assigned name so far, with its value if that is a plain number.
#[derive(Default)]
pub(super) struct Symbols(pub FxHashMap<String, Option<i64>>);

impl Symbols {
    pub fn evaluate(&self, text: &str) -> Result<i64, String> {
        expression::evaluate(text, &|name| match self.0.get(name) {
            Some(Some(value)) => Ok(*value),
            None if name != "." => Err(format!("`{name}` is not defined at this point")),
            _ => Err(format!("`{name}` is not a constant: addresses are known only to the assembler")),
        })
    }

    fn test(&self, directive: &str, text: &str) -> Result<bool, String> {
        let same_strings = || match text.split_once(',') {
            Some((left, right)) => Ok(left.trim() == right.trim()),
            None => Err(format!("`{directive}` compares two strings, with a comma between them")),
        };
        Ok(match directive {
            ".if" | ".elseif" | ".ifne" => self.evaluate(text)? != 0,
            ".ifeq" => self.evaluate(text)? == 0,
            ".iflt" => self.evaluate(text)? < 0,
            ".ifle" => self.evaluate(text)? <= 0,
            ".ifgt" => self.evaluate(text)? > 0,
            ".ifge" => self.evaluate(text)? >= 0,
            ".ifdef" => self.0.contains_key(text),
            ".ifndef" | ".ifnotdef" => !self.0.contains_key(text),
            ".ifb" => text.is_empty(),
            ".ifnb" => !text.is_empty(),
            ".ifc" | ".ifeqs" => same_strings()?,
            ".ifnc" | ".ifnes" => !same_strings()?,
            _ => return Err(format!("there is no directive `{directive}`")),
        })
    }
}

struct Condition {
    opening: Place,
    is_active: bool,
    /// Whether no later branch can be the one that counts.
    is_decided: bool,
    has_else: bool,
}

/// The conditions that are open, the innermost last.
#[derive(Default)]
pub(super) struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn is_active(&self) -> bool {
        self.0.last().is_none_or(|innermost| innermost.is_active)
    }

    pub fn unended(&self) -> Option<Place> {
        self.0.last().map(|innermost| innermost.opening)
    }

    /// Gives false for a statement that has nothing to do with conditions.
    pub fn follow(
        &mut self,
        directive: &str,
        text: &str,
        place: Place,
        symbols: &Symbols,
    ) -> Result<bool, String> {
        let stray = || format!("this `{directive}` has no `.if`");
        match directive {
            ".endif" => _ = self.0.pop().ok_or_else(stray)?,
            ".else" | ".elseif" => {
                let innermost = self.0.last_mut().ok_or_else(stray)?;
                if innermost.has_else {
                    return Err(format!("this `{directive}` follows an `.else`"));
                }
                innermost.has_else = directive == ".else";
                innermost.is_active =
                    !innermost.is_decided && (innermost.has_else || symbols.test(directive, text)?);
                innermost.is_decided |= innermost.is_active;
            }
            _ if directive.starts_with(".if") => {
                let is_reached = self.is_active();
                let is_active = is_reached && symbols.test(directive, text)?;
                let is_decided = is_active || !is_reached;
                self.0.push(Condition { opening: place, is_active, is_decided, has_else: false });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
