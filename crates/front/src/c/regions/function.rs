//! What the rest of a function does with a region's variables, and which functions are pure.

use std::collections::BTreeSet;
use std::ops::Range;

use lang_c::ast::*;
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::file::File;
use super::scope::{Kind, Scopes, Symbol, name_of};

/// Also with a final `f` or `l`, and after `__builtin_`. They may set `errno`, which a region is taken not to read.
const MATH: &str = "abs labs llabs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 \
    expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp log log10 log1p log2 lrint lround nearbyint pow remainder rint \
    round sin sinh sqrt tan tanh tgamma trunc";

pub fn is_pure(scopes: &Scopes, name: &str) -> bool {
    let plain = name.trim_start_matches("__builtin_");
    let is_math =
        MATH.split(' ').any(|known| known == plain || Some(known) == plain.strip_suffix(['f', 'l']));
    scopes.find(name).map_or(is_math, |symbol| symbol.is_pure)
}

/// Whether a function takes only numbers, and names nothing but its own variables, constants and pure functions.
pub fn is_pure_definition(file: &File, scopes: &Scopes, definition: &Node<FunctionDefinition>) -> bool {
    #[derive(Default)]
    struct Names<'t> {
        declared: BTreeSet<&'t str>,
        used: BTreeSet<&'t str>,
        has_pointers: bool,
    }
    impl<'t> Visit<'t> for Names<'t> {
        fn visit_declarator(&mut self, declarator: &'t Declarator, span: &'t Span) {
            self.declared.extend(name_of(declarator).map(|name| name.node.name.as_str()));
            let is_function =
                |it: &Node<DerivedDeclarator>| matches!(it.node, DerivedDeclarator::Function(_));
            self.has_pointers |= !declarator.derived.iter().all(is_function);
            visit::visit_declarator(self, declarator, span);
        }

        fn visit_expression(&mut self, expression: &'t Expression, span: &'t Span) {
            match expression {
                Expression::Identifier(name) => drop(self.used.insert(&name.node.name)),
                Expression::Member(_) => self.has_pointers = true,
                Expression::UnaryOperator(unary) => {
                    self.has_pointers |= unary.node.operator.node == UnaryOperator::Indirection
                }
                Expression::BinaryOperator(binary) => {
                    self.has_pointers |= binary.node.operator.node == BinaryOperator::Index
                }
                _ => {}
            }
            visit::visit_expression(self, expression, span);
        }
    }
    let mut names = Names::default();
    names.visit_function_definition(&definition.node, &definition.span);
    let is_harmless = |name: &&str| match scopes.find(name) {
        Some(symbol) => symbol.is_pure || symbol.kind == Kind::Constant,
        None => names.declared.contains(name) || is_pure(scopes, name),
    };
    let has_state = |at| ["static", "extern", "volatile", "asm", "__asm", "__asm__"].contains(&file.text(at));
    !names.has_pointers
        && names.used.iter().all(is_harmless)
        && !file.tokens_of(&definition.node.statement).any(has_state)
}

pub struct Function<'a> {
    pub name: String,
    file: &'a File<'a>,
    pub tokens: Range<usize>,
}

impl<'a> Function<'a> {
    pub fn new(file: &'a File<'a>, name: &str, tokens: Range<usize>) -> Self {
        Self { name: name.to_owned(), file, tokens }
    }

    fn mentions(&self, symbol: &Symbol) -> impl Iterator<Item = usize> {
        let (file, declared) = (self.file, symbol.declared);
        self.tokens.clone().filter(move |&at| at != declared && file.text(at) == file.text(declared))
    }

    /// Whether a pointer may reach a scalar.
    pub fn is_exposed(&self, symbol: &Symbol) -> bool {
        let is_addressed = |at: usize| {
            let sign = (0..at).rfind(|&before| self.file.text(before) != "(").unwrap_or(0);
            let before = sign.wrapping_sub(1);
            let is_operand = self.file.text(before) == "]"
                || (self.file.is_word(before) && self.file.text(before) != "return");
            self.file.text(sign) == "&" && !is_operand
        };
        symbol.kind == Kind::Static || self.mentions(symbol).any(is_addressed)
    }

    /// Whether a parameter keeps the value that was passed.
    pub fn is_unchanged(&self, symbol: &Symbol) -> bool {
        let is_assigned = |at: usize| self.file.text(at + 1) == "=" && self.file.text(at - 1) != "*";
        !self
            .mentions(symbol)
            .any(|at| is_assigned(at) || (self.file.text(at - 1) == "&" && self.file.text(at + 1) != "["))
    }

    /// Whether code outside those tokens may read what they leave in a scalar. A loop that starts by setting it does not.
    pub fn may_read_after(&self, symbol: &Symbol, region: &Range<usize>) -> bool {
        let file = self.file;
        let end_of = |keyword: usize| {
            let mut at = keyword;
            while !matches!(file.text(at), "{" | ";" | "") {
                at = file.partners[at].max(at) + 1;
            }
            file.partners[at].max(at)
        };
        let own_loop = |at: usize| {
            let opener = (at.saturating_sub(4)..at).rfind(|&before| !file.is_word(before))?;
            let reads_itself = (at + 1..)
                .take_while(|&it| !matches!(file.text(it), ";" | ""))
                .any(|it| file.text(it) == file.text(at));
            let starts =
                [opener - 1, opener, at + 1].map(|it| file.text(it)) == ["for", "(", "="] && !reads_itself;
            starts.then(|| at..end_of(opener)).filter(|own| !own.contains(&region.start))
        };
        let mut covered = region.clone();
        let is_read = |at: usize| {
            if !covered.contains(&at) && !region.contains(&at) {
                covered = own_loop(at).unwrap_or_default();
            }
            !covered.contains(&at) && !region.contains(&at)
        };
        self.is_exposed(symbol) || self.mentions(symbol).any(is_read)
    }
}
