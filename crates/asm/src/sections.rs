//! Follows the directives that switch sections.

use crate::Directive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub executable: bool,
}

impl Section {
    /// Whether it only describes the code to a debugger, so that no label is jumped to from it.
    pub fn is_debug_information(&self) -> bool {
        self.name.starts_with(".debug")
    }
}

pub(crate) struct Sections {
    pub all: Vec<Section>,
    pub current: usize,
    previous: usize,
    stack: Vec<usize>,
    by_name: rustc_hash::FxHashMap<String, usize>,
}

impl Sections {
    pub fn new() -> Self {
        let mut sections =
            Self { all: Vec::new(), current: 0, previous: 0, stack: Vec::new(), by_name: Default::default() };
        sections.switch_to(".text");
        sections
    }

    pub fn follow(&mut self, directive: &Directive) {
        match directive.name.as_str() {
            ".text" | ".data" | ".bss" => self.switch_to(&directive.name),
            ".code" if directive.arguments.starts_with('.') => {
                self.switch_to(&format!("{},x", directive.arguments))
            }
            ".section" => self.switch_to(&directive.arguments),
            ".pushsection" => {
                self.stack.push(self.current);
                self.switch_to(&directive.arguments);
            }
            ".popsection" => self.current = self.stack.pop().unwrap_or(self.current),
            ".previous" => std::mem::swap(&mut self.current, &mut self.previous),
            _ => {}
        }
    }

    fn switch_to(&mut self, arguments: &str) {
        let mut fields = arguments.split(',').map(|field| field.trim().trim_matches('"'));
        let name = fields.next().unwrap_or_default();
        let executable = name.starts_with(".text") || fields.next().is_some_and(|flags| flags.contains('x'));
        self.previous = self.current;
        self.current = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.all.push(Section { name: name.to_owned(), executable });
            self.all.len() - 1
        });
    }
}
