//! Compares two files: their functions by proof, and all else by its text.

use fugato_asm::{Directive, Function, Module, Statement, StatementKind};
use fugato_base::Diagnostic;
use fugato_machine::Reg;
use rustc_hash::FxHashSet;

use crate::observed::Observed;
use crate::{Finding, Proof, Sequential, Severity, Side, Unproven, prove};

/// Two versions of a file for one core. Keep it to prove several of their functions.
#[derive(Debug)]
pub struct Comparison<'a> {
    before: &'a Module<'a>,
    after: &'a Module<'a>,
    /// The labels of the original that something outside their function's code refers to.
    entries: FxHashSet<usize>,
    results: Vec<Reg>,
    /// What keeps timed code from having a sequential meaning.
    findings: Vec<(Side, &'a Finding)>,
}

/// Proves every function, and checks that data and directives are the same.
pub fn prove_module(before: &Module, after: &Module) -> Result<Vec<Proof>, Unproven> {
    let before = Sequential::new(before).map_err(|reason| Unproven::new(Side::Before, reason))?;
    let after = Sequential::new(after).map_err(|reason| Unproven::new(Side::After, reason))?;
    Comparison::of_timed(&before, &after).prove_all()
}

impl<'a> Comparison<'a> {
    /// Both are read bundle by bundle, which is right only if the core does not expose its timing.
    pub fn new(before: &'a Module<'a>, after: &'a Module<'a>) -> Self {
        Self {
            before,
            after,
            entries: outside_entries(before),
            results: before.machine.abi.results().collect(),
            findings: Vec::new(),
        }
    }

    /// For any core. A function with a finding is proven only if its text is the same in both.
    pub fn of_timed(before: &'a Sequential<'a>, after: &'a Sequential<'a>) -> Self {
        let on = |side, own: &'a Sequential| own.findings.iter().map(move |finding| (side, finding));
        let findings = on(Side::After, after).chain(on(Side::Before, before)).collect();
        Self { findings, ..Self::new(&before.module, &after.module) }
    }

    /// Says in which registers the functions return something. By default any result register may hold one.
    pub fn with_results(self, results: &[Reg]) -> Self {
        Self { results: results.to_vec(), ..self }
    }

    /// Proves every function, and checks that data and directives are the same.
    pub fn prove_all(&self) -> Result<Vec<Proof>, Unproven> {
        self.check_surroundings()?;
        self.before
            .functions
            .iter()
            .zip(&self.after.functions)
            .map(|(old, new)| self.prove_pair(old, new))
            .collect()
    }

    /// Proves the function of that name, given that the rest of the file does what it did.
    /// Code before any label has no name of its own, so there may be several.
    pub fn prove(&self, name: &str) -> Result<Proof, Unproven> {
        let named = |module: &'a Module| {
            Vec::from_iter(module.functions.iter().filter(|function| function.name == name))
        };
        let (old, new) = (named(self.before), named(self.after));
        let mut proof = Err(missing(name, if new.len() < old.len() { Side::After } else { Side::Before }));
        if old.len() == new.len() {
            for (old, new) in old.into_iter().zip(new) {
                proof = Ok(self.prove_pair(old, new)?);
            }
        }
        proof
    }

    fn prove_pair(&self, old: &'a Function, new: &'a Function) -> Result<Proof, Unproven> {
        let function = old.name.clone();
        let text = |module: &'a Module, function: &'a Function| {
            function.statements.iter().map(|&at| module.code(module.statements[at].span))
        };
        // Timed code is read as other bundles than its text spells.
        let code = |module: &'a Module, function: &'a Function| {
            function.statements.iter().map(|&at| module.statements[at].bundle().map(|own| &own.instructions))
        };
        let is_same = text(self.before, old).eq(text(self.after, new))
            && code(self.before, old).eq(code(self.after, new));
        let matters = |finding: &Finding| {
            finding.severity >= Severity::Escapes || (finding.function == function && !is_same)
        };
        if let Some(&(side, finding)) = self.findings.iter().find(|(_, finding)| matters(finding)) {
            let (function, reason) = (Some(finding.function.clone()), finding.diagnostic.clone());
            return Err(Unproven { function, side, reason, kernel: None });
        } else if is_same {
            return Ok(Proof { function, ..Proof::default() });
        }
        let observed = Observed::new(self.before.machine, old.follows_abi, &self.results);
        match prove::prove((self.before, old), (self.after, new), &self.entries, &observed) {
            Ok(proof) => Ok(Proof { function, ..proof }),
            Err(unproven) => Err(Unproven { function: Some(function), ..unproven }),
        }
    }

    /// Checks that both have the same functions, data and directives, in the same order.
    fn check_surroundings(&self) -> Result<(), Unproven> {
        for (own, other, side) in
            [(self.before, self.after, Side::After), (self.after, self.before, Side::Before)]
        {
            let names: FxHashSet<&str> =
                other.functions.iter().map(|function| function.name.as_str()).collect();
            if let Some(function) =
                own.functions.iter().find(|function| !names.contains(function.name.as_str()))
            {
                return Err(missing(&function.name, side));
            }
        }
        let (old, new) = (surroundings(self.before), surroundings(self.after));
        let is_same = |&(old, new): &(&&Statement, &&Statement)| {
            words(self.before.code(old.span)).eq(words(self.after.code(new.span)))
        };
        let common = old.iter().zip(&new).take_while(is_same).count();
        match (old.get(common), new.get(common)) {
            (None, None) => Ok(()),
            (Some(old), None) => Err(Unproven::at(Side::Before, old.span, "the other file lacks this")),
            (_, Some(new)) => {
                Err(Unproven::at(Side::After, new.span, "the original does not have this here"))
            }
        }
    }
}

fn missing(name: &str, side: Side) -> Unproven {
    Unproven::new(side, Diagnostic::new(format!("this file has no function `{name}`")))
}

/// The words of a statement. One with a string in it is one word, since blanks may count.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_quoted = text.contains(['"', '\'']);
    text.split(move |c: char| c.is_whitespace() && !is_quoted).filter(|word| !word.is_empty())
}

/// The statements that no proof of a function covers, and the first of each function.
fn surroundings<'m>(module: &'m Module) -> Vec<&'m Statement> {
    let inside: FxHashSet<usize> =
        module.functions.iter().flat_map(|function| &function.statements[1..]).copied().collect();
    let matters = |&(at, statement): &(usize, &Statement)| {
        let section = &module.sections[statement.section];
        match &statement.kind {
            StatementKind::Directive(directive) => !(section.executable && is_only_layout(directive)),
            StatementKind::Label(_) | StatementKind::Bundle(_) => !inside.contains(&at),
        }
    };
    module.statements.iter().enumerate().filter(matters).map(|(_, statement)| statement).collect()
}

fn is_only_layout(directive: &Directive) -> bool {
    directive.is_alignment() || directive.name == ".loc" || directive.name.starts_with(".cfi_")
}

fn outside_entries(module: &Module) -> FxHashSet<usize> {
    let mut owner = vec![None; module.statements.len()];
    for (number, function) in module.functions.iter().enumerate() {
        function.statements.iter().for_each(|&statement| owner[statement] = Some(number));
    }
    let mut entries = FxHashSet::default();
    for (at, statement) in module.statements.iter().enumerate() {
        let is_only_note = statement
            .directive()
            .is_some_and(|directive| directive.name == ".size" || directive.name == ".loc");
        if !is_only_note && !module.sections[statement.section].is_debug_information() {
            let is_outside = |&label: &usize| statement.bundle().is_none() || owner[label] != owner[at];
            entries.extend(module.mentioned_labels(at).filter(is_outside));
        }
    }
    entries
}
