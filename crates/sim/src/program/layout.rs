//! Gives every statement an address, section by section.

use std::ops::Range;

use fugato_asm::{Directive, Module, Section, StatementKind};
use fugato_base::Diagnostic;

use super::BUNDLE_BYTES;
use super::data::{Data, fields};
use super::symbols::Symbols;

/// Sections lie in this range.
const IMAGE: Range<u64> = 0x0200_0000..0x1200_0000;
/// The alignment of a section, and the least distance between two.
const GAP: u64 = 1 << 10;

pub(super) struct PlacedSection<'m> {
    /// What messages call it.
    pub name: String,
    pub addresses: Range<u64>,
    pub executable: bool,
    pub writable: bool,
    /// The first statement whose size is not known.
    pub unknown: Option<usize>,
    /// Each with its statement and its addresses.
    pub contents: Vec<(usize, Range<u64>, Content<'m>)>,
}

pub(super) enum Content<'m> {
    Code,
    Padding,
    Data(Data<'m>),
}

pub(super) fn place<'m>(
    module: &'m Module<'m>,
    symbols: &mut Symbols<'m>,
) -> Result<Vec<PlacedSection<'m>>, Diagnostic> {
    let mut members = vec![Vec::new(); module.sections.len()];
    module.statements.iter().enumerate().for_each(|(at, statement)| members[statement.section].push(at));
    let mut placer = Placer { module, symbols, address: IMAGE.start };
    let mut placed = Vec::new();
    for (section, statements) in module.sections.iter().zip(members) {
        if !section.is_debug_information() {
            placed.push(placer.section(section, &statements)?);
        }
    }
    for (at, statement) in module.statements.iter().enumerate() {
        let common = statement.directive().filter(|directive| matches!(&*directive.name, ".comm" | ".lcomm"));
        placed.extend(common.map(|directive| placer.common(at, directive)).transpose()?);
    }
    Ok(placed)
}

struct Placer<'m, 's> {
    module: &'m Module<'m>,
    symbols: &'s mut Symbols<'m>,
    address: u64,
}

impl<'m> Placer<'m, '_> {
    fn open(&mut self, name: String, executable: bool, writable: bool) -> PlacedSection<'m> {
        self.address = self.address.next_multiple_of(GAP) + GAP;
        let addresses = self.address..self.address;
        PlacedSection { name, addresses, executable, writable, unknown: None, contents: Vec::new() }
    }

    fn advance(&mut self, bytes: u64, statement: usize) -> Result<Range<u64>, Diagnostic> {
        let start = self.address;
        self.address = start.saturating_add(bytes);
        if self.address > IMAGE.end {
            let message = format!(
                "the simulator has room for {} MiB of code and data",
                (IMAGE.end - IMAGE.start) >> 20
            );
            return Err(Diagnostic::at(self.module.statements[statement].span, message));
        }
        Ok(start..self.address)
    }

    fn section(&mut self, section: &Section, statements: &[usize]) -> Result<PlacedSection<'m>, Diagnostic> {
        let writable = !section.executable && !section.name.starts_with(".rodata");
        let mut placed = self.open(format!("section `{}`", section.name), section.executable, writable);
        let mut previous_span = None;
        for &at in statements {
            let statement = &self.module.statements[at];
            self.symbols.place(at, self.address);
            // Data among code is listed twice: as a directive, and as a bundle that nothing describes.
            let is_echo = previous_span.replace(statement.span) == Some(statement.span);
            let sized = match &statement.kind {
                StatementKind::Bundle(_) if is_echo => continue,
                StatementKind::Bundle(_) => section.executable.then_some((BUNDLE_BYTES, Content::Code)),
                StatementKind::Directive(directive) if directive.is_alignment() => {
                    Some((self.padding(at, directive).unwrap_or(0), Content::Padding))
                }
                StatementKind::Directive(directive) if Data::is_directive(directive) => {
                    let data = Data::parse(directive, at, self.symbols, &self.module.machine.syntax);
                    data.map(|data| (data.size(), Content::Data(data)))
                }
                _ => continue,
            };
            placed.unknown = placed.unknown.or(sized.is_none().then_some(at));
            let (bytes, content) = sized.unwrap_or((BUNDLE_BYTES, Content::Code));
            placed.contents.push((at, self.advance(bytes, at)?, content));
        }
        placed.addresses.end = self.address;
        Ok(placed)
    }

    /// The bytes that an alignment directive skips.
    fn padding(&self, statement: usize, directive: &Directive) -> Option<u64> {
        let fields = fields(&directive.arguments);
        let field = |at: usize| self.symbols.constant(fields.get(at)?, statement);
        let counts_bytes = directive.name == ".balign"
            || (directive.name == ".align" && self.module.machine.syntax.align_counts_bytes);
        let alignment = if counts_bytes { field(0)? } else { 1u64.checked_shl(field(0)?.try_into().ok()?)? };
        let skipped = self.address.checked_next_multiple_of(alignment)? - self.address;
        field(2).is_none_or(|most| skipped <= most).then_some(skipped)
    }

    /// A zeroed variable that stands in no section.
    fn common(
        &mut self,
        statement: usize,
        directive: &'m Directive,
    ) -> Result<PlacedSection<'m>, Diagnostic> {
        let fields = fields(&directive.arguments);
        let name = fields.first().copied().unwrap_or_default();
        let size = fields.get(1).and_then(|size| self.symbols.constant(size, statement));
        let mut placed = self.open(format!("`{name}`"), false, true);
        placed.addresses = self.advance(size.unwrap_or(0), statement)?;
        placed.unknown = size.is_none().then_some(statement);
        self.symbols.assign(name, statement, placed.addresses.start);
        Ok(placed)
    }
}
