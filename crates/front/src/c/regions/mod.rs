//! Finds the regions of a C file for superloop scheduling, and reads each as a [`Region`].
//!
//! The caller preprocesses [`SourceMap::marked`] with the host's own headers. Nothing outside a region is checked beyond
//! its syntax.

mod candidate;
mod changes;
mod file;
mod function;
mod integers;
mod purity;
mod reader;
mod scope;
mod source_map;
mod statements;

use std::collections::BTreeSet;
use std::ops::Range;

use fugato_base::{Diagnostic, Span};
use fugato_poly::region::Region;
use lang_c::ast::*;
use lang_c::span::Node;

use super::error::{At, Error};
use super::syntax::Pragma;
use super::syntax::nodes::name_of;
use file::File;
use function::Function;
use scope::{Kind, Layer, Scopes, Symbol};
pub use source_map::SourceMap;

pub struct Found {
    pub function: String,
    /// Its statements in the file.
    pub span: Span,
    /// The pragmas around it.
    pub pragmas: Vec<Span>,
    /// With the macros that are sizes as parameters, and then at their values if that differs. Or why it is no region.
    pub readings: Result<Vec<Region>, Diagnostic>,
}

struct Finder<'a> {
    file: &'a File<'a>,
    scopes: Scopes,
    /// The tokens between each pair of pragmas that has not been reached yet. None if the file has no pragmas.
    marked: Option<Vec<Range<usize>>>,
    found: Vec<Found>,
}

/// In the order of the file, and not within each other, except those that are no regions.
///
/// # Errors
/// If the syntax is wrong, or the pragmas do not enclose whole statements.
pub fn find(map: &SourceMap, preprocessed: &str) -> Result<Vec<Found>, Error> {
    let (file, tree) = File::parse(map, preprocessed)?;
    let mut finder =
        Finder { file: &file, scopes: Scopes::default(), marked: marked_ranges(&file)?, found: Vec::new() };
    finder.scopes.enter();
    for declaration in &tree.0 {
        match &declaration.node {
            ExternalDeclaration::Declaration(own) => finder.declare_outside(&own.node),
            ExternalDeclaration::FunctionDefinition(own) => finder.function(own),
            ExternalDeclaration::StaticAssert(_) => {}
        }
    }
    if let Some(missed) =
        finder.marked.iter().flatten().find(|own| !own.is_empty() && file.origin(own.start).is_some())
    {
        return Err(misplaced(&file, missed.start));
    }
    let unread = |(span, reason): &(Span, String)| Found {
        function: String::new(),
        span: *span,
        pragmas: Vec::new(),
        readings: Err(Diagnostic::at(*span, reason)),
    };
    finder.found.extend(file.unread.iter().map(unread));
    finder.found.sort_by_key(|found| found.span.start);
    Ok(finder.found)
}

/// The error for a marked region that starts at this token and was never reached.
fn misplaced(file: &File, start: usize) -> Error {
    let tokens = &file.syntax.tokens;
    let location = match file.pragmas().iter().find(|it| it.before.index() == start && it.text == "scop") {
        Some(pragma) => tokens.location_of_line(pragma.line),
        None => tokens.location(At::new(start)),
    };
    Error { message: "this region does not hold whole statements of one block".to_owned(), location }
}

fn marks_region(pragma: &Pragma) -> bool {
    matches!(pragma.text, "scop" | "endscop")
}

fn marked_ranges(file: &File) -> Result<Option<Vec<Range<usize>>>, Error> {
    let tokens = &file.syntax.tokens;
    let pragmas = Vec::from_iter(tokens.pragmas.iter().filter(|pragma| marks_region(pragma)));
    let range = |pair: &[&Pragma]| match pair {
        [first, second] if [first.text, second.text] == ["scop", "endscop"] => {
            Ok(first.before.index()..second.before.index())
        }
        _ => {
            let other = if pair[0].text == "scop" {
                "no `#pragma endscop` after it"
            } else {
                "no `#pragma scop` before it"
            };
            Err(Error {
                message: format!("this pragma has {other}"),
                location: tokens.location_of_line(pair[0].line),
            })
        }
    };
    (!pragmas.is_empty()).then(|| pragmas.chunks(2).map(range).collect()).transpose()
}

impl<'a> Finder<'a> {
    /// A prototype says nothing new of a function, and the math library's leave its names known.
    fn declare_outside(&mut self, declaration: &Declaration) {
        let is_known = |own: &Node<InitDeclarator>| {
            name_of(&own.node.declarator.node)
                .is_some_and(|name| purity::is_pure(&self.scopes, &name.node.name))
        };
        let is_function = |own: &Node<InitDeclarator>| {
            own.node
                .declarator
                .node
                .derived
                .iter()
                .any(|it| matches!(it.node, DerivedDeclarator::Function(_)))
        };
        if !matches!(&declaration.declarators[..], [only] if is_known(only) && is_function(only)) {
            self.scopes.declare(self.file, declaration);
        }
    }

    fn function(&mut self, own: &'a Node<FunctionDefinition>) {
        let (file, declarator) = (self.file, &own.node.declarator.node);
        let Some(name) = name_of(declarator).map(|name| name.node.name.as_str()) else { return };
        let is_pure = purity::is_pure_definition(file, &self.scopes, own);
        let specified = self.scopes.specified(file, &own.node.specifiers);
        self.scopes.define(name, Symbol { is_pure, layers: vec![Layer::Function], ..specified });
        self.scopes.enter();
        let lists = declarator
            .derived
            .iter()
            .filter_map(|it| if let DerivedDeclarator::Function(own) = &it.node { Some(own) } else { None });
        let parameters = lists
            .flat_map(|list| &list.node.parameters)
            .map(|it| (&it.node.specifiers, Vec::from_iter(&it.node.declarator)));
        let old_style = own.node.declarations.iter().map(|it| {
            (&it.node.specifiers, it.node.declarators.iter().map(|it| &it.node.declarator).collect())
        });
        for (specifiers, declarators) in parameters.chain(old_style) {
            let specified = Symbol { kind: Kind::Parameter, ..self.scopes.specified(file, specifiers) };
            for declarator in declarators {
                self.scopes.declare_one(file, &specified, &declarator.node);
            }
        }
        self.statement(&Function::new(file, name, file.tokens_of(own)), &own.node.statement);
        self.scopes.leave();
    }

    /// Looks for regions within a statement.
    fn statement(&mut self, function: &Function, own: &'a Node<Statement>) {
        self.scopes.enter();
        let bodies = match &own.node {
            Statement::Compound(items) => {
                self.block(function, items);
                Vec::new()
            }
            Statement::For(counted) => {
                if let ForInitializer::Declaration(declaration) = &counted.node.initializer.node {
                    self.scopes.declare(self.file, &declaration.node);
                }
                vec![&counted.node.statement]
            }
            Statement::If(choice) => {
                [&choice.node.then_statement].into_iter().chain(&choice.node.else_statement).collect()
            }
            Statement::While(inner) => vec![&inner.node.statement],
            Statement::DoWhile(inner) => vec![&inner.node.statement],
            Statement::Switch(inner) => vec![&inner.node.statement],
            Statement::Labeled(inner) => vec![&inner.node.statement],
            _ => Vec::new(),
        };
        bodies.into_iter().for_each(|body| self.run(function, &[body]));
        self.scopes.leave();
    }

    /// A declaration parts the statements before it from those after it, since its scope goes on.
    fn block(&mut self, function: &Function, items: &'a [Node<BlockItem>]) {
        let edges = BTreeSet::from_iter(
            items.iter().map(|item| self.file.tokens_of(item)).flat_map(|own| [own.start, own.end]),
        );
        let is_here = |own: &mut Range<usize>| edges.contains(&own.start) && edges.contains(&own.end);
        let here = Vec::from_iter(self.marked.iter_mut().flat_map(|marked| marked.extract_if(.., is_here)));
        let region_of =
            |item: &Node<BlockItem>| here.iter().find(|own| own.contains(&self.file.tokens_of(item).start));
        let as_statement = |item: &'a Node<BlockItem>| {
            if let BlockItem::Statement(own) = &item.node { Some(own) } else { None }
        };
        let goes_on = |first: &'a _, second: &'a _| {
            as_statement(first).and(as_statement(second)).is_some() && region_of(first) == region_of(second)
        };
        let mut rest = items;
        while !rest.is_empty() {
            let (run, later) = rest
                .split_at(1 + (1..rest.len()).take_while(|&at| goes_on(&rest[at - 1], &rest[at])).count());
            let statements = Vec::from_iter(run.iter().filter_map(as_statement));
            match (&run[0].node, region_of(&run[0])) {
                (BlockItem::Declaration(declaration), _) => {
                    drop(self.scopes.declare(self.file, &declaration.node))
                }
                (BlockItem::Statement(_), Some(_)) => {
                    let found = self
                        .read(function, &statements)
                        .filter(|_| statements.iter().any(|own| self.has_loops(own)));
                    self.found.extend(found);
                }
                _ => self.run(function, &statements),
            }
            rest = later;
        }
    }

    fn has_loops(&self, own: &Node<Statement>) -> bool {
        self.file.tokens_of(own).any(|at| matches!(self.file.text(at), "for" | "while"))
    }

    /// Statements in a row that no pragmas of their block enclose. In a file without pragmas, each row of loops is a region.
    fn run(&mut self, function: &Function, statements: &[&'a Node<Statement>]) {
        let mut row = Vec::new();
        for (at, &own) in statements.iter().enumerate() {
            let tokens = self.file.tokens_of(own);
            let is_wanted = match &mut self.marked {
                Some(marked) => marked.extract_if(.., |it| *it == tokens).count() > 0,
                None => matches!(own.node, Statement::For(_)),
            };
            let alone = is_wanted.then(|| self.read(function, &[own])).flatten();
            let is_region = alone.as_ref().is_some_and(|found| found.readings.is_ok());
            match alone {
                Some(found) if is_region => row.push((own, found)),
                refused => self.found.extend(refused),
            }
            if !is_region || at + 1 == statements.len() {
                let (loops, each): (Vec<_>, Vec<_>) = std::mem::take(&mut row).into_iter().unzip();
                let together = (loops.len() > 1).then(|| self.read(function, &loops)).flatten();
                self.found.extend(
                    together.filter(|found| found.readings.is_ok()).map_or(each, |found| vec![found]),
                );
            }
            if !is_region && !self.is_under_openmp(tokens.start) {
                self.statement(function, own);
            }
        }
    }

    fn is_under_openmp(&self, start: usize) -> bool {
        self.file
            .pragmas()
            .iter()
            .any(|pragma| pragma.before.index() == start && pragma.text.starts_with("omp"))
    }
}
