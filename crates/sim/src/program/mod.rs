//! A module as a linker would leave it: every section at an address, every symbol resolved.
//!
//! Code is never encoded, and every bundle takes [`BUNDLE_BYTES`]. What cannot be linked is no error
//! until a run needs it, so that one odd function does not keep the others from running.

mod data;
mod layout;
mod symbols;

use std::ops::Range;

use fugato_asm::{Bundle, Module, branch_label};
use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Symbol};

use crate::bundle::Decoded;
use crate::{Fault, FaultKind, Memory, Region};
use layout::{Content, PlacedSection};
use symbols::Symbols;
pub(crate) use symbols::{Outside, Routine};

/// Returning here ends a run.
pub(crate) const RETURN_ADDRESS: u64 = 0x8_0000;
/// Exact for fixed-length instructions, whose jump tables depend on it.
const BUNDLE_BYTES: u64 = 4;

#[derive(Debug)]
pub struct Program<'m> {
    pub module: &'m Module<'m>,
    /// In the order of their addresses.
    pub(crate) slots: Vec<Slot<'m>>,
    pub(crate) memory: Memory,
    /// The instruction with which the assembler aligns code, if the description gives it.
    pub(crate) padding: Vec<Instruction>,
    symbols: Symbols<'m>,
    /// Sections whose contents are unknown, each with the statement that is the reason.
    unknown: Vec<(Range<u64>, usize)>,
}

/// An address at which execution may arrive.
#[derive(Debug)]
pub(crate) struct Slot<'m> {
    address: u64,
    pub next: u64,
    pub statement: usize,
    pub action: Action<'m>,
}

#[derive(Debug)]
pub(crate) enum Action<'m> {
    Run(Decoded<'m>, &'m [Instruction]),
    /// Runs the padding instruction that many times.
    Pad(u64),
    /// Faults, because of that member or of the whole statement.
    Stop(Option<usize>, FaultKind),
}

impl<'m> Program<'m> {
    pub fn link(module: &'m Module<'m>) -> Result<Self, Diagnostic> {
        let machine = module.machine;
        if machine.memory.address_bits < 32 {
            return Err(Diagnostic::new("the simulator needs a core with addresses of at least 32 bits"));
        }
        let mut symbols = Symbols::new(module);
        let sections = layout::place(module, &mut symbols)?;
        symbols.evaluate_assignments();
        let padding = machine.recipe("pad", &[], &mut |_| machine.abi.link).unwrap_or_default();
        let memory = Memory::new(machine.memory.granule);
        let mut program = Self { module, slots: Vec::new(), memory, padding, symbols, unknown: Vec::new() };
        sections.into_iter().for_each(|section| program.fill(section));
        program.memory.map(program.symbols.offset_table());
        Ok(program)
    }

    /// The address of any symbol that the file defines.
    pub fn address(&self, name: &str) -> Option<u64> {
        self.symbols.defined(name, 0)
    }

    /// The address of a label at which there is code.
    pub fn entry(&self, name: &str) -> Option<u64> {
        self.address(name).filter(|&address| self.slot_at(address, None).is_some())
    }

    fn fill(&mut self, section: PlacedSection) {
        let PlacedSection { name, addresses, executable, writable, mut unknown, contents } = section;
        let mut bytes = Vec::new();
        for (statement, range, content) in contents {
            let action = match content {
                Content::Code => self.decode(statement),
                Content::Padding if self.padding.is_empty() => Action::Pad(0),
                Content::Padding => Action::Pad((range.end - range.start) / BUNDLE_BYTES),
                Content::Data(data) => {
                    bytes.resize((range.start - addresses.start) as usize, 0);
                    if data.emit(&mut bytes, range.start, statement, &mut self.symbols).is_none() {
                        unknown = unknown.or(Some(statement));
                    }
                    Action::Stop(None, FaultKind::Undescribed)
                }
            };
            if executable && !range.is_empty() {
                self.slots.push(Slot { address: range.start, next: range.end, statement, action });
            }
        }
        if !executable {
            bytes.resize((addresses.end - addresses.start) as usize, 0);
        }
        if let Some(statement) = unknown {
            self.unknown.push((addresses.start..addresses.end + 1, statement));
        } else if !bytes.is_empty() {
            self.memory.map(Region { name, start: addresses.start, bytes, writable });
        }
    }

    fn decode(&mut self, statement: usize) -> Action<'m> {
        let machine = self.module.machine;
        let described = |bundle: &&Bundle| bundle.undescribed.is_empty();
        let Some(bundle) = self.module.statements[statement].bundle().filter(described) else {
            return Action::Stop(None, FaultKind::Undescribed);
        };
        // A branch to an undefined symbol does no harm until it is taken.
        let mut resolve = |instruction: &Instruction, symbol: &Symbol| {
            let mut branches = machine.meaning(instruction).branches.iter();
            let is_target = branches.any(|branch| branch_label(machine, instruction, branch) == Some(symbol));
            self.symbols.operand(symbol, statement, is_target)
        };
        match Decoded::new(machine, &bundle.instructions, &mut resolve) {
            Ok(decoded) => Action::Run(decoded, &bundle.instructions),
            Err((member, kind)) => Action::Stop(Some(member), kind),
        }
    }

    /// The slot at that address. Most often it is the one after `previous`.
    pub(crate) fn slot_at(&self, address: u64, previous: Option<usize>) -> Option<usize> {
        let following = previous.map_or(0, |previous| previous + 1);
        match self.slots.get(following) {
            Some(slot) if slot.address == address => Some(following),
            _ => self.slots.binary_search_by_key(&address, |slot| slot.address).ok(),
        }
    }

    pub(crate) fn outside_at(&self, address: u64) -> Option<&Outside> {
        self.symbols.outside_at(address)
    }

    /// Locates a fault, and names its true cause where the program knows better than memory does.
    pub(crate) fn fault(&self, slot: Option<usize>, member: Option<usize>, mut kind: FaultKind) -> Fault {
        let mut statement = slot.map(|slot| self.slots[slot].statement);
        if let FaultKind::OutOfBounds { address, .. } = kind {
            if let Some(outside) = self.outside_at(address) {
                kind = FaultKind::Undefined(outside.name.clone());
            } else if let Some(&(_, cause)) = self.unknown.iter().find(|(range, _)| range.contains(&address))
            {
                (statement, kind) = (Some(cause), FaultKind::UnknownData);
            }
        }
        let span = statement.map_or(Span::default(), |statement| {
            let statement = &self.module.statements[statement];
            let member = |bundle: &Bundle| {
                bundle.undescribed.first().or(member.and_then(|at| bundle.spans.get(at))).copied()
            };
            statement.bundle().and_then(member).unwrap_or(statement.span)
        });
        Fault { kind, span, line: span.line_in(self.module.text) }
    }
}
