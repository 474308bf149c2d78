//! The state that a function's unwind directives set up, so that code placed elsewhere can claim it too.

use std::collections::BTreeMap;

use fugato_machine::{Machine, Reg, parse_value};

use crate::{Directive, Function, Item, Module};

/// The canonical frame address, and where the caller's registers are. Registers go by their DWARF numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwindState {
    frame_register: u32,
    frame_offset: i64,
    /// Offsets from the canonical frame address.
    saved: BTreeMap<u32, i64>,
    /// The directive that toggles whether the return address is signed, while it is.
    toggled: Option<String>,
}

/// The function has a directive whose effect we cannot reproduce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownDirective(pub String);

impl UnwindState {
    /// The state just before a statement, or none if no unwind information covers it.
    pub fn before(
        module: &Module,
        function: &Function,
        statement: usize,
    ) -> Result<Option<Self>, UnknownDirective> {
        let mut state = None;
        let mut remembered = Vec::new();
        // The directive that opens the frame may stand just before the function's label.
        let first = function.statements[0];
        let lead =
            module.statements[..first].iter().rev().take_while(|earlier| earlier.bundle().is_none()).count();
        let statements =
            (first - lead..first).chain(function.statements.iter().copied().take_while(|&at| at < statement));
        for directive in statements.filter_map(|at| module.statements[at].directive()) {
            match (directive.name.as_str(), &mut state) {
                (".cfi_startproc", _) => state = Self::at_entry(module.machine),
                (".cfi_endproc", _) => state = None,
                (".cfi_remember_state", _) => remembered.push(state.clone()),
                (".cfi_restore_state", _) => state = remembered.pop().flatten(),
                (name, Some(state)) if name.starts_with(".cfi_") => {
                    state
                        .follow(directive, module.machine)
                        .ok_or_else(|| UnknownDirective(name.to_owned()))?;
                }
                _ => {}
            }
        }
        Ok(state)
    }

    fn at_entry(machine: &Machine) -> Option<Self> {
        let frame_register = dwarf_number(machine, machine.abi.stack_pointer)?;
        Some(Self { frame_register, frame_offset: 0, saved: BTreeMap::new(), toggled: None })
    }

    fn follow(&mut self, directive: &Directive, machine: &Machine) -> Option<()> {
        let field = |at: usize| directive.arguments.split(',').nth(at).map(str::trim);
        let number = |at: usize| parse_value(field(at)?)?.0.imm();
        let register = |at: usize| match machine.registers.find(&field(at)?.to_ascii_lowercase()) {
            Some((reg, _)) => dwarf_number(machine, reg),
            None => number(at)?.try_into().ok(),
        };
        match directive.name.trim_start_matches(".cfi_") {
            "def_cfa" => (self.frame_register, self.frame_offset) = (register(0)?, number(1)?),
            "def_cfa_register" => self.frame_register = register(0)?,
            "def_cfa_offset" => self.frame_offset = number(0)?,
            "adjust_cfa_offset" => self.frame_offset = self.frame_offset.checked_add(number(0)?)?,
            "offset" => drop(self.saved.insert(register(0)?, number(1)?)),
            "rel_offset" => drop(self.saved.insert(register(0)?, number(1)?.checked_sub(self.frame_offset)?)),
            "restore" | "same_value" => {
                for at in 0..directive.arguments.split(',').count() {
                    self.saved.remove(&register(at)?);
                }
            }
            "negate_ra_state" | "window_save" => {
                self.toggled = self.toggled.take().xor(Some(directive.name.clone()))
            }
            "personality" | "lsda" | "sections" | "b_key_frame" | "signal_frame" | "mte_tagged_frame" => {}
            _ => return None,
        }
        Some(())
    }

    /// Whether the frame address is found from the stack pointer.
    pub fn follows_stack_pointer(&self, machine: &Machine) -> bool {
        dwarf_number(machine, machine.abi.stack_pointer) == Some(self.frame_register)
    }

    /// Whether the register itself holds its caller's value, as far as an unwinder knows.
    pub fn relies_on(&self, machine: &Machine, reg: Reg) -> bool {
        let is_callers = machine.abi.is_callee_saved(reg) || reg == machine.abi.link;
        dwarf_number(machine, reg).is_some_and(|number| {
            number == self.frame_register || (is_callers && !self.saved.contains_key(&number))
        })
    }

    /// The state once the stack pointer has gone down by `bytes`.
    pub fn after_push(&self, machine: &Machine, bytes: i64) -> Self {
        let moved = if self.follows_stack_pointer(machine) { bytes } else { 0 };
        Self { frame_offset: self.frame_offset.wrapping_add(moved), ..self.clone() }
    }

    /// Notes that a register was saved at that offset from the stack pointer, which the frame must follow.
    pub fn note_saved(&mut self, machine: &Machine, reg: Reg, offset: i64) {
        if let Some(number) = dwarf_number(machine, reg).filter(|_| self.relies_on(machine, reg)) {
            self.saved.insert(number, offset.wrapping_sub(self.frame_offset));
        }
    }

    /// The directives that lead from this state to another.
    pub fn directives_to(&self, wanted: &Self) -> Vec<Item> {
        let mut lines = Vec::new();
        if (self.frame_register, self.frame_offset) != (wanted.frame_register, wanted.frame_offset) {
            lines.push(format!(".cfi_def_cfa {}, {}", wanted.frame_register, wanted.frame_offset));
        }
        let restored = self.saved.keys().filter(|number| !wanted.saved.contains_key(number));
        lines.extend(restored.map(|number| format!(".cfi_restore {number}")));
        let moved = wanted.saved.iter().filter(|&(number, offset)| self.saved.get(number) != Some(offset));
        lines.extend(moved.map(|(number, offset)| format!(".cfi_offset {number}, {offset}")));
        lines.extend(self.toggled.clone().xor(wanted.toggled.clone()));
        lines.into_iter().map(Item::Directive).collect()
    }
}

fn dwarf_number(machine: &Machine, reg: Reg) -> Option<u32> {
    Some(machine.registers.file(reg.file).dwarf? + reg.index)
}
