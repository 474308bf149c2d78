//! The recipes that passes ask for and a description lacks. `docs/descriptions.md` defines them.

use std::collections::BTreeSet;

use crate::meaning::BranchKind;
use crate::{Binding, Machine, Operand, Reg};

const COMPILING: &str = "compiling";
const PIPELINING: &str = "pipelining";
const BRANCHES: &str = "pipelining loops with such a branch";
/// An immediate that few instructions take directly.
const LARGE: i64 = 0x12_3458;

/// Code that some pass cannot get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Which recipe is missing, or for which operands none has lines that are all instructions.
    pub what: String,
    pub needed_for: &'static str,
}

impl Gap {
    /// Whether it concerns only the loops that have some kind of branch.
    pub fn is_about_a_branch(&self) -> bool {
        self.needed_for == BRANCHES
    }
}

/// A recipe's name, its variables that are integer registers, and the values to try for one more.
struct Need {
    name: String,
    registers: &'static [&'static str],
    varied: Option<(&'static str, Vec<Operand>)>,
    needed_for: &'static str,
}

impl Machine {
    pub fn recipe_gaps(&self) -> Vec<Gap> {
        let of_need = |need: Need| Some(Gap { what: self.gap_in(&need)?, needed_for: need.needed_for });
        let of_branches = self.condition_gaps().into_iter().map(|what| Gap { what, needed_for: BRANCHES });
        self.needs().into_iter().filter_map(of_need).chain(of_branches).collect()
    }

    fn needs(&self) -> Vec<Need> {
        let bits = self.memory.address_bits;
        let register = Operand::Reg(Reg::new_virtual(self.abi.stack_pointer.file, 8));
        let numbers = |values: &[i64]| Vec::from_iter(values.iter().copied().map(Operand::Imm));
        let any = |values: &[i64]| [vec![register.clone()], numbers(values)].concat();
        let need = |name: &str, registers, varied, needed_for| Need {
            name: name.replace("BITS", &bits.to_string()),
            registers,
            varied,
            needed_for,
        };
        let mut needs = vec![
            need("copy", &["d", "a"], None, COMPILING),
            need("save", &["a", "base"], Some(("offset", numbers(&[0]))), COMPILING),
            need("restore", &["d", "base"], Some(("offset", numbers(&[0]))), COMPILING),
            need("addBITS", &["d", "a"], Some(("b", any(&[-16, LARGE]))), COMPILING),
            need("constantBITS", &["d"], Some(("value", numbers(&[1, -1, LARGE]))), PIPELINING),
            need("subtractBITS", &["d", "a"], Some(("b", any(&[]))), PIPELINING),
            need("multiplyBITS", &["d", "a"], Some(("b", any(&[]))), PIPELINING),
            need("andBITS", &["d", "a"], Some(("b", numbers(&[7]))), PIPELINING),
            need("shift_leftBITS", &["d", "a"], Some(("b", numbers(&[2]))), PIPELINING),
            need("shift_rightBITS", &["d", "a"], Some(("b", numbers(&[2]))), PIPELINING),
            need("add_shiftedBITS", &["d", "a", "b"], Some(("shift", numbers(&[0, 2, 9]))), PIPELINING),
            need("jump", &[], None, PIPELINING),
            need("count_downBITS", &["counter"], Some(("step", numbers(&[1, 12]))), PIPELINING),
        ];
        for relation in ["equal", "not_equal", "below", "not_below", "less", "not_less"] {
            let name = format!("branch_if_{relation}BITS");
            needs.push(need(&name, &["a"], Some(("b", any(&[0, LARGE]))), PIPELINING));
        }
        needs
    }

    fn gap_in(&self, Need { name, registers, varied, .. }: &Need) -> Option<String> {
        if !self.recipes.contains_key(name) {
            return Some(format!("`{name}` is not defined"));
        }
        let file = self.abi.stack_pointer.file;
        let register = |(number, &name)| (name, Operand::Reg(Reg::new_virtual(file, number)));
        let mut fixed: Vec<Binding> = (0..).zip(*registers).map(register).collect();
        fixed.push(("target", Operand::label("target")));
        let fails = |more: Option<Binding>| {
            let bindings = Vec::from_iter(fixed.iter().cloned().chain(more));
            self.recipe(name, &bindings, &mut |class| Reg::new_virtual(class.file, 16)).is_none()
        };
        let Some((variable, values)) = varied else {
            return fails(None).then(|| format!("`{name}` has a line that is no instruction"));
        };
        let value = values.iter().find(|&value| fails(Some((variable, value.clone()))))?;
        let value = value.imm().map_or("a register".to_owned(), |number| number.to_string());
        Some(format!("`{name}` has no code whose lines are all instructions when `{variable}` is {value}"))
    }

    fn condition_gaps(&self) -> BTreeSet<String> {
        let has = |verb: &str, name: &str| self.recipes.contains_key(&format!("{verb}_{name}"));
        let mut gaps = BTreeSet::new();
        for form in self.form_ids().map(|id| self.form(id)) {
            let is_conditional = matches!(form.meaning.branches[..], [branch] if branch.kind == BranchKind::Jump && branch.guard.is_some());
            let has_label = form.operands.iter().any(|spec| spec.name == "target");
            match &form.condition {
                None if is_conditional && has_label && !form.suffix => {
                    gaps.insert(format!("`{}` has no `condition`", form.syntax));
                }
                Some(name) if !has("restate", name) => {
                    let missing = ["branch_on", "branch_unless"].into_iter().filter(|verb| !has(verb, name));
                    gaps.extend(missing.map(|verb| format!("`{verb}_{name}` is not defined")));
                }
                _ => {}
            }
        }
        gaps
    }
}
