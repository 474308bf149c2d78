//! What the preprocessed source says that its assembly does not: above all, whether memory may be volatile.
//!
//! Nearly every file includes a header that mentions `volatile`, so the word alone tells nothing. But code
//! can only reach a volatile object through a chain of names that ends at a declaration with the word. We
//! follow such chains without parsing C, and err only by seeing links that are not there.

use std::collections::BTreeMap;

use super::tokens::{is_word, tokens};

const VOLATILE: &[&str] = &["volatile", "__volatile", "__volatile__", "_Atomic"];
const ATOMIC_BUILTINS: &[&str] = &["__atomic_", "__sync_", "__c11_atomic_", "__scoped_atomic_"];
const ASSEMBLY: &[&str] = &["asm", "__asm", "__asm__"];
const ATTRIBUTE: &[&str] = &["__attribute__", "__attribute"];
const INLINE: &[&str] = &["inline", "__inline", "__inline__"];
/// Attributes that change which registers a function keeps or returns, with no sign of it in the assembly.
const CONVENTIONS: &[&str] =
    &["preserve_most", "preserve_all", "preserve_none", "swiftcall", "swiftasynccall", "ms_abi", "interrupt"];
/// Keywords that may stand where a declared name does.
const KEYWORDS: &str = "void char short int long float double signed unsigned _Bool const restrict __restrict \
    __restrict__ struct union enum sizeof typeof __typeof __typeof__ _Alignas _Alignof __alignof__";

pub struct Program<'a> {
    macros: BTreeMap<&'a str, &'a str>,
    declarations: Vec<Declaration<'a>>,
    has_openmp_atomics: bool,
}

/// A declaration or a function at file scope.
#[derive(Default)]
struct Declaration<'a> {
    /// Its tokens, without attributes and without the function's body.
    head: Vec<&'a str>,
    attributes: Vec<&'a str>,
    body: Vec<&'a str>,
}

impl<'a> Program<'a> {
    /// Reads the output of `-E -dD`.
    pub fn read(text: &'a str) -> Self {
        let (directives, code): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with('#'));
        let definitions = directives.iter().filter_map(|line| line.strip_prefix("#define "));
        let macros = definitions.map(|definition| definition.split_once(' ').unwrap_or((definition, "")));
        let has_openmp_atomics = directives.iter().any(|line| line.starts_with("#pragma omp atomic"));
        let mut tokens = code.into_iter().flat_map(tokens);
        let declarations = std::iter::from_fn(|| Declaration::read(&mut tokens)).collect();
        Self { macros: macros.collect(), declarations, has_openmp_atomics }
    }

    pub fn macro_value(&self, name: &str) -> Option<&'a str> {
        self.macros.get(name).map(|value| value.trim())
    }

    /// The registers that declarations such as `register long top asm("x9");` hold for the whole file.
    pub fn global_registers(&self) -> impl Iterator<Item = &'a str> {
        let declarations =
            self.declarations.iter().filter(|declaration| declaration.head.contains(&"register"));
        let windows = declarations.flat_map(|declaration| declaration.head.windows(3));
        windows
            .filter(|window| ASSEMBLY.contains(&window[0]))
            .map(|window| window[2].trim_matches(['"', '%', '#']))
    }

    pub fn unusual_convention(&self) -> Option<&'static str> {
        // A name in `[[clang::…]]` is in the head.
        let mut words = self.declarations.iter().flat_map(|declaration| {
            let scoped =
                declaration.head.windows(2).filter(|pair| pair[0].starts_with(':')).map(|pair| &pair[1]);
            declaration.attributes.iter().chain(scoped)
        });
        words.find_map(|word| CONVENTIONS.iter().copied().find(|&name| name == word.trim_matches('_')))
    }

    /// Whether code of this file may have inline assembly, which could call a function in its own way.
    pub fn has_inline_assembly(&self) -> bool {
        self.reaches(Declaration::is_assembly)
    }

    /// Whether code of this file may access a volatile or atomic object, or has inline assembly.
    pub fn may_reach_volatile(&self) -> bool {
        self.has_openmp_atomics || self.reaches(Declaration::is_volatile)
    }

    fn reaches(&self, is_wanted: fn(&Declaration<'a>) -> bool) -> bool {
        let mut unvisited: BTreeMap<&str, Vec<&Declaration>> = BTreeMap::new();
        for declaration in &self.declarations {
            declaration
                .names()
                .into_iter()
                .for_each(|name| unvisited.entry(name).or_default().push(declaration));
        }
        let mut pending =
            Vec::from_iter(self.declarations.iter().filter(|declaration| declaration.is_emitted()));
        while let Some(declaration) = pending.pop() {
            if is_wanted(declaration) {
                return true;
            }
            pending.extend(declaration.tokens().filter_map(|token| unvisited.remove(token)).flatten());
        }
        false
    }
}

impl<'a> Declaration<'a> {
    fn read(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut declaration = Self::default();
        let mut depth = 0;
        while let Some(token) = tokens.next() {
            if ATTRIBUTE.contains(&token) {
                declaration
                    .attributes
                    .extend(tokens.next().map(|_| until_closed(tokens)).unwrap_or_default());
                continue;
            }
            // Other braces follow a tag, a keyword or `=`. An old-style definition's follow a `;`.
            if token == "{" && depth == 0 && matches!(declaration.head.last(), None | Some(&(")" | "]"))) {
                declaration.body = until_closed(tokens);
                return Some(declaration);
            }
            declaration.head.push(token);
            depth += nesting(token);
            if token == ";" && depth <= 0 {
                break;
            }
        }
        (!declaration.head.is_empty()).then_some(declaration)
    }

    fn tokens(&self) -> impl Iterator<Item = &'a str> {
        self.head.iter().chain(&self.attributes).chain(&self.body).copied()
    }

    /// Every name that it may declare. Members are left out: they are reached through their type's name.
    fn names(&self) -> Vec<&'a str> {
        let (mut names, mut open) = (Vec::new(), Vec::new());
        for (at, &token) in self.head.iter().enumerate() {
            match nesting(token) {
                1 => open.push(token),
                -1 => _ = open.pop(),
                _ => {}
            }
            let next = self.head.get(at + 1).copied().unwrap_or(";");
            let ends_name = matches!(next, ";" | "," | "=" | "(" | ")" | "[") || ASSEMBLY.contains(&next);
            // In `int (*const name)(int other)`, only the first parentheses can hold what is declared.
            let opener = self.head[..at].iter().rfind(|&before| !is_pointer_mark(before));
            let is_grouped = opener == Some(&"(") && next != ",";
            let is_declarator = ends_name && (open.is_empty() || is_grouped && !open.contains(&"{"));
            if (is_declarator || next == "{") && is_name(token) {
                names.push(token);
            }
        }
        names
    }

    /// An `=` in braces only numbers an enumerator.
    fn has_initializer(&self) -> bool {
        let mut depth = 0;
        self.head.iter().any(|&token| {
            depth += nesting(token);
            depth == 0 && token == "="
        })
    }

    /// Whether it may put something into the object even if nothing else in the file names it.
    fn is_emitted(&self) -> bool {
        if self.body.is_empty() {
            return self.is_assembly() || self.has_initializer();
        }
        let has_attribute =
            |names: &[&str]| self.attributes.iter().any(|word| names.contains(&word.trim_matches('_')));
        let is_local =
            self.head.contains(&"static") || self.head.contains(&"extern") && has_attribute(&["gnu_inline"]);
        let is_inline = self.head.iter().any(|token| INLINE.contains(token));
        !(is_local && is_inline) || has_attribute(&["used", "constructor", "destructor"])
    }

    /// Elsewhere in a head, `asm` only renames a symbol.
    fn is_assembly(&self) -> bool {
        self.head.first().into_iter().chain(&self.body).any(|token| ASSEMBLY.contains(token))
    }

    fn is_volatile(&self) -> bool {
        let is_atomic = |token: &str| ATOMIC_BUILTINS.iter().any(|prefix| token.starts_with(prefix));
        self.is_assembly() || self.tokens().any(|token| VOLATILE.contains(&token) || is_atomic(token))
    }
}

fn is_pointer_mark(token: &str) -> bool {
    let qualifier = token.trim_matches('_');
    matches!(qualifier, "*" | "const" | "restrict" | "volatile" | "Atomic" | "Nonnull" | "Nullable")
}

fn is_name(token: &str) -> bool {
    let is_number = token.starts_with(|first: char| first.is_ascii_digit());
    is_word(token) && !is_number && !KEYWORDS.split(' ').any(|keyword| keyword == token)
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "{")) - i32::from(matches!(token, ")" | "}"))
}

/// The tokens up to and with the bracket that closes the one just read.
fn until_closed<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let (mut taken, mut depth) = (Vec::new(), 1);
    while depth > 0
        && let Some(token) = tokens.next()
    {
        depth += nesting(token);
        taken.push(token);
    }
    taken
}
