//! Runs a file's macros, repetitions, conditions and includes, as the GNU and LLVM assemblers do.
//!
//! All work beyond reading the root once is charged to a budget, so no input can run away.

use std::cell::Cell;
use std::rc::Rc;

use fugato_base::Span;
use fugato_machine::Machine;
use rustc_hash::FxHashMap;

use super::conditions::{Conditions, Symbols};
use super::macros::{Bindings, Signature, substitute};
use super::places::{Place, Places, SourceError};
use super::{Include, arguments};
use crate::facts;
use crate::lexer::{self, first_word};

const MOST_DEPTH: usize = 100;
const MOST_STATEMENTS: usize = 500_000;
const MOST_MEGABYTES: usize = 8;
/// Binding this many parameters takes about as long as one statement.
const BINDINGS_PER_STATEMENT: usize = 8;

/// A statement without comments, or a comment that states a fact.
#[derive(Clone)]
pub(super) struct Line {
    pub text: Rc<str>,
    pub place: Place,
}

pub(super) struct Macro {
    pub signature: Signature,
    /// The statement that opens its definition.
    pub heading: Rc<str>,
    pub body: Vec<Line>,
    uses: Cell<usize>,
}

/// What is left of the file, in order.
pub(super) enum Step {
    Label(Line),
    Statement(Line),
    /// The value is there if it is a plain number.
    Assign {
        line: Line,
        name: String,
        value: Option<i64>,
    },
    Alias {
        name: String,
        register: String,
    },
    Unalias(String),
    Define(Rc<Macro>),
    Purge(Rc<Macro>),
    /// A use of a macro, which `\@` counts.
    Use,
    /// The text of a macro asked for that count.
    Count,
}

/// Whole lines of the root that can only be expanded together.
pub(super) struct Group {
    pub source: Span,
    pub steps: Vec<Step>,
    /// Whether the steps differ from the statements of those lines.
    pub is_expanded: bool,
}

pub(super) fn expand(
    places: &mut Places,
    machine: &Machine,
    include: Include,
) -> Result<Vec<Group>, SourceError> {
    let mut expander = Expander {
        machine,
        include,
        places,
        included: FxHashMap::default(),
        macros: FxHashMap::default(),
        symbols: Symbols::default(),
        steps: Vec::new(),
        is_expanded: false,
        is_in_bundle: false,
        is_leaving: false,
        uses: 0,
        depth: 0,
        spent_statements: 0,
        spent_bytes: 0,
    };
    expander.root()
}

struct Expander<'a> {
    machine: &'a Machine,
    include: Include<'a>,
    places: &'a mut Places,
    included: FxHashMap<String, Rc<[Line]>>,
    /// By name in lower case. Only LLVM allows several that differ in case.
    macros: FxHashMap<String, Vec<Rc<Macro>>>,
    symbols: Symbols,
    /// Those of the open group.
    steps: Vec<Step>,
    is_expanded: bool,
    is_in_bundle: bool,
    /// Whether `.exitm` is ending the innermost macro or repetition.
    is_leaving: bool,
    uses: usize,
    depth: usize,
    spent_statements: usize,
    spent_bytes: usize,
}

type Outcome<T = ()> = Result<T, SourceError>;

impl Expander<'_> {
    fn root(&mut self) -> Outcome<Vec<Group>> {
        let (clean, lines) = self.read(0)?;
        let (mut rest, mut conditions, mut groups) = (&lines[..], Conditions::default(), Vec::new());
        while let Some(first) = rest.first() {
            let start = clean[..first.place.span.start].rfind('\n').map_or(0, |at| at + 1);
            let mut end = 0;
            while let Some(next) = rest.first()
                && (end == 0 || next.place.span.start < end || self.is_in_bundle || !conditions.is_active())
            {
                self.next_statement(&mut rest, &mut conditions)?;
                let read = lines[lines.len() - rest.len() - 1].place.span.end;
                if read >= end {
                    end = clean[read..].find('\n').map_or(clean.len(), |at| read + at + 1);
                }
            }
            let (steps, is_expanded) =
                (std::mem::take(&mut self.steps), std::mem::take(&mut self.is_expanded));
            groups.push(Group { source: Span::new(start, end), steps, is_expanded });
        }
        self.check_ended(&conditions)?;
        Ok(groups)
    }

    /// The text of a file without comments, and its statements.
    fn read(&self, file: usize) -> Outcome<(String, Vec<Line>)> {
        let place = |span| Place { file, span, used_at: None };
        let clean = lexer::blank_comments(self.places.text(file), &self.machine.syntax)
            .map_err(|mistake| self.places.error(place(mistake.span.unwrap_or_default()), mistake.message))?;
        let pieces = lexer::pieces(&clean, &self.machine.syntax).into_iter();
        let mut lines =
            Vec::from_iter(pieces.map(|span| Line { text: clean[span.range()].into(), place: place(span) }));
        let (text, rules) = (self.places.text(file), &self.machine.syntax);
        for span in facts::comments(text, &clean, rules) {
            // One that follows a statement is about that statement, so it goes before it.
            let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
            let fact =
                Line { text: (facts::opening(rules) + &text[span.range()]).into(), place: place(span) };
            lines.insert(lines.partition_point(|line| line.place.span.start < start), fact);
        }
        Ok((clean, lines))
    }

    fn error(&self, line: &Line, message: impl Into<String>) -> SourceError {
        self.places.error(line.place, message.into())
    }

    fn check_ended(&self, conditions: &Conditions) -> Outcome {
        match conditions.unended().filter(|_| !self.is_leaving) {
            Some(opening) => Err(self.places.error(opening, "this condition has no `.endif`".to_owned())),
            None => Ok(()),
        }
    }

    fn charge(&mut self, user: &Line, statements: usize, bytes: usize) -> Outcome {
        self.spent_statements += statements;
        self.spent_bytes += bytes;
        if self.spent_statements > MOST_STATEMENTS || self.spent_bytes > MOST_MEGABYTES << 20 {
            let limit = format!("{MOST_STATEMENTS} statements or {MOST_MEGABYTES} MB");
            return Err(self.error(user, format!("the expansion of this file passes the limit of {limit}")));
        }
        Ok(())
    }

    /// Runs a body once, on behalf of the statement `user`.
    fn run(
        &mut self,
        user: &Line,
        body: &[Line],
        bindings: Option<&Bindings>,
        used_at: Option<usize>,
    ) -> Outcome {
        if self.depth == MOST_DEPTH {
            let message = format!("macros, repetitions and includes nest more than {MOST_DEPTH} deep here");
            return Err(self.error(user, message));
        }
        self.charge(user, 1, 0)?;
        let mut lines = Vec::with_capacity(body.len());
        for line in body {
            self.charge(user, 1, line.text.len())?;
            let place = Place { used_at, ..line.place };
            let Some(bindings) = bindings.filter(|_| line.text.contains('\\')) else {
                lines.push(Line { text: line.text.clone(), place });
                continue;
            };
            self.steps.extend(line.text.contains("\\@").then_some(Step::Count));
            let parts = substitute(&line.text, bindings);
            self.charge(user, 0, parts.iter().map(|part| part.len()).sum())?;
            // An argument may hold several statements.
            let text = parts.concat();
            let pieces = lexer::pieces(&text, &self.machine.syntax);
            self.charge(user, pieces.len().saturating_sub(1), 0)?;
            lines.extend(pieces.into_iter().map(|span| Line { text: text[span.range()].into(), place }));
        }
        self.depth += 1;
        let (mut rest, mut conditions) = (&lines[..], Conditions::default());
        while !rest.is_empty() && !self.is_leaving {
            self.next_statement(&mut rest, &mut conditions)?;
        }
        self.depth -= 1;
        self.check_ended(&conditions)
    }

    /// Takes a statement off `rest`, and with it the body that it opens.
    fn next_statement(&mut self, rest: &mut &[Line], conditions: &mut Conditions) -> Outcome {
        let Some(whole) = rest.split_off_first() else { return Ok(()) };
        let mut text = &*whole.text;
        while conditions.is_active()
            && let Some((name, length)) = lexer::leading_label(text, self.machine)
        {
            self.symbols.0.insert(name.to_owned(), None);
            self.steps.push(Step::Label(whole.part(text, length)));
            text = text[length..].trim_start();
        }
        if text.is_empty() {
            return Ok(());
        }
        let line = whole.part(text, text.len());
        let (word, operands) = first_word(text);
        let directive = if word.starts_with('.') { word.to_ascii_lowercase() } else { String::new() };
        let is_condition = conditions.follow(&directive, operands, line.place, &self.symbols);
        if is_condition.map_err(|why| self.error(&line, why))? || !conditions.is_active() {
            self.is_expanded = true;
        } else if let Some(definition) = self.find_macro(word, text) {
            self.is_expanded = true;
            self.use_macro(&line, &definition, operands)?;
        } else if self.control(&line, &directive, operands, rest)? {
            self.is_expanded = true;
        } else {
            self.ordinary(line, &directive)?;
        }
        Ok(())
    }

    /// Gives false for a statement that does not steer the expansion.
    fn control(&mut self, line: &Line, directive: &str, operands: &str, rest: &mut &[Line]) -> Outcome<bool> {
        match directive {
            ".macro" => {
                let body = self.take_body(line, rest, &[".macro"], &[".endm", ".endmacro"])?;
                self.define(line, operands, body)?;
            }
            ".rept" | ".rep" | ".irp" | ".irpc" => {
                let body = self.take_body(line, rest, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?;
                self.repeat(line, directive, operands, body)?;
            }
            ".purgem" => {
                let purged = self.find_macro(operands, "");
                let purged =
                    purged.ok_or_else(|| self.error(line, format!("there is no macro `{operands}`")))?;
                let namesakes = self.macros.entry(operands.to_ascii_lowercase()).or_default();
                namesakes.retain(|other| !Rc::ptr_eq(other, &purged));
                self.steps.push(Step::Purge(purged));
            }
            ".include" => self.include(line, operands)?,
            ".exitm" if self.depth > 0 => self.is_leaving = true,
            ".exitm" | ".endm" | ".endmacro" | ".endr" => {
                return Err(self.error(line, format!("this `{directive}` has nothing to end")));
            }
            ".error" | ".err" => {
                let message = if operands.is_empty() { "the file asks for an error" } else { operands };
                return Err(self.error(line, message.trim_matches('"')));
            }
            ".altmacro" => return Err(self.error(line, "fugato does not read the syntax of `.altmacro`")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn ordinary(&mut self, line: Line, directive: &str) -> Outcome {
        let (word, operands) = first_word(&line.text);
        let (second, register) = first_word(operands);
        let assignment = match directive {
            ".set" | ".equ" | ".equiv" => register.strip_prefix(',').map(|value| (second, value)),
            _ if lexer::is_assignment(word, operands, &self.machine.syntax) => Some((word, &operands[1..])),
            _ => None,
        };
        let step = if let Some((name, value)) = assignment.filter(|(name, _)| !matches!(*name, "" | ".")) {
            let (name, value) = (name.to_owned(), self.symbols.evaluate(value).ok());
            if self.symbols.0.insert(name.clone(), value).is_some() && directive == ".equiv" {
                return Err(self.error(&line, format!("`{name}` is already defined")));
            }
            Step::Assign { line, name, value }
        } else if second.eq_ignore_ascii_case(".req") && !word.is_empty() && directive.is_empty() {
            if register.is_empty() || !register.chars().all(lexer::is_name_character) {
                return Err(self.error(&line, "expected one register after `.req`"));
            }
            Step::Alias { name: word.to_owned(), register: register.to_ascii_lowercase() }
        } else if directive == ".unreq" {
            Step::Unalias(operands.to_owned())
        } else {
            if let Some((open, close)) = self.machine.syntax.bundle {
                self.is_in_bundle =
                    line.text.starts_with(open) || (self.is_in_bundle && !line.text.starts_with(close));
            } else if let Some(end) = &self.machine.syntax.bundle_end
                && directive.is_empty()
                && !self.machine.syntax.starts_comment(&line.text)
            {
                self.is_in_bundle = *line.text != **end;
            }
            Step::Statement(line)
        };
        self.steps.push(step);
        Ok(())
    }

    fn take_body(
        &self,
        opening: &Line,
        rest: &mut &[Line],
        openers: &[&str],
        closers: &[&str],
    ) -> Outcome<Vec<Line>> {
        let mut depth = 1;
        for (at, line) in rest.iter().enumerate() {
            let label = lexer::leading_label(&line.text, self.machine).map_or(0, |(_, length)| length);
            let word = first_word(line.text[label..].trim_start()).0;
            let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            depth += i32::from(is_among(openers)) - i32::from(is_among(closers));
            if depth == 0 {
                let mut body = rest[..at].to_vec();
                body.extend((label > 0).then(|| line.part(&line.text, label)));
                *rest = &rest[at + 1..];
                return Ok(body);
            }
        }
        Err(self.error(opening, format!("this directive is never ended by `{}`", closers[0])))
    }

    fn define(&mut self, line: &Line, operands: &str, body: Vec<Line>) -> Outcome {
        let signature = Signature::parse(operands).map_err(|why| self.error(line, why))?;
        let key = signature.name.to_ascii_lowercase();
        if self.macros.get(&key).into_iter().flatten().any(|other| other.signature.name == signature.name) {
            return Err(self.error(line, format!("the macro `{}` is already defined", signature.name)));
        }
        let definition = Rc::new(Macro { signature, heading: line.text.clone(), body, uses: Cell::new(0) });
        self.macros.entry(key).or_default().push(definition.clone());
        self.steps.push(Step::Define(definition));
        Ok(())
    }

    /// GNU ignores the case of a macro's name and LLVM does not. So another case is a use only if the
    /// statement is no instruction.
    fn find_macro(&self, name: &str, statement: &str) -> Option<Rc<Macro>> {
        let namesakes = self.macros.get(&name.to_ascii_lowercase())?;
        let exact = namesakes.iter().find(|definition| definition.signature.name == name);
        exact.or_else(|| namesakes.first().filter(|_| self.machine.parse(statement).is_err())).cloned()
    }

    fn use_macro(&mut self, line: &Line, definition: &Macro, operands: &str) -> Outcome {
        let mut bindings = definition.signature.bind(operands).map_err(|why| self.error(line, why))?;
        self.charge(line, bindings.len() / BINDINGS_PER_STATEMENT, 0)?;
        bindings.insert("@", self.uses.to_string().into());
        bindings.insert("+", definition.uses.replace(definition.uses.get() + 1).to_string().into());
        self.uses += 1;
        self.steps.push(Step::Use);
        let used_at = Some(self.places.add_use(line.place));
        self.run(line, &definition.body, Some(&bindings), used_at)?;
        self.is_leaving = false;
        Ok(())
    }

    fn repeat(&mut self, line: &Line, directive: &str, operands: &str, body: Vec<Line>) -> Outcome {
        let (name, list) = first_word(operands);
        let list = list.strip_prefix(',').unwrap_or(list).trim_start();
        let values: Vec<String> = match directive {
            ".irp" => arguments::split(list).into_iter().map(|(_, value)| arguments::value(value)).collect(),
            ".irpc" => arguments::value(list).chars().map(String::from).collect(),
            _ => Vec::new(),
        };
        let takes_values = directive.starts_with(".irp");
        let rounds = if takes_values {
            values.len().max(1)
        } else {
            let count = self.symbols.evaluate(operands).map_err(|why| self.error(line, why))?;
            count.try_into().map_err(|_| self.error(line, format!("the count {count} is negative")))?
        };
        for round in 0..rounds {
            let mut bindings = Bindings::from_iter([("+", round.to_string().into())]);
            if takes_values {
                bindings.insert(name, values.get(round).map_or("", String::as_str).into());
                bindings.insert("@", self.uses.to_string().into());
            }
            self.run(line, &body, Some(&bindings), line.place.used_at)?;
            if std::mem::take(&mut self.is_leaving) {
                break;
            }
        }
        Ok(())
    }

    fn include(&mut self, line: &Line, operands: &str) -> Outcome {
        let name = operands.strip_prefix('"').and_then(|inside| inside.strip_suffix('"'));
        let name = name.ok_or_else(|| self.error(line, "expected the name of a file, in double quotes"))?;
        if !self.included.contains_key(name) {
            let file = (self.include)(name).map_err(|why| self.error(line, why))?;
            self.charge(line, 0, file.text.len())?;
            let file = self.places.add_file(file);
            self.included.insert(name.to_owned(), self.read(file)?.1.into());
        }
        let used_at = Some(self.places.add_use(line.place));
        self.run(line, &self.included[name].clone(), None, used_at)
    }
}

impl Line {
    /// The first `length` bytes of `tail`, which is the end of this statement.
    fn part(&self, tail: &str, length: usize) -> Self {
        if length == self.text.len() {
            return self.clone();
        }
        let Span { start, end } = self.place.span;
        let start_of_tail = start + (self.text.len() - tail.len());
        let is_as_written = end - start == self.text.len();
        let span =
            if is_as_written { Span::new(start_of_tail, start_of_tail + length) } else { self.place.span };
        Self { text: tail[..length].into(), place: Place { span, ..self.place } }
    }
}
