//! `asm` statements. What a constraint's letters mean is for the code generator to say.

use fugato_ir::{Asm, AsmInput, AsmPiece};
use lang_c::ast::{self, GnuAsmOperand, GnuExtendedAsmStatement};
use lang_c::span::Node;

use super::Checker;
use crate::c::error::{At, Result};
use crate::c::tree::{AsmStatement, Expr};

/// Constraints that ask for memory on every target that we know.
const IN_MEMORY: [char; 6] = ['m', 'o', 'V', 'Q', '<', '>'];

impl Checker<'_> {
    pub(super) fn assembly(&mut self, statement: &ast::AsmStatement, at: At) -> Result<AsmStatement> {
        let asm = Asm {
            template: Vec::new(),
            outputs: Vec::new(),
            inputs: Vec::new(),
            clobbers: Vec::new(),
            volatile: true,
        };
        let mut checked =
            AsmStatement { at, asm, outputs: Vec::new(), inputs: Vec::new(), updated: Vec::new() };
        match statement {
            ast::AsmStatement::GnuBasic(text) => {
                checked.asm.template.push(AsmPiece::Text(self.text_of(text)?));
                checked.asm.clobbers.push("memory".to_owned());
            }
            ast::AsmStatement::GnuExtended(extended) => self.extended_assembly(extended, &mut checked)?,
        }
        Ok(checked)
    }

    fn extended_assembly(
        &mut self,
        statement: &GnuExtendedAsmStatement,
        checked: &mut AsmStatement,
    ) -> Result<()> {
        let operands = statement.outputs.iter().chain(&statement.inputs);
        let name = |operand: &Node<GnuAsmOperand>| {
            operand.node.symbolic_name.as_ref().map(|name| self.name(name).text)
        };
        let names = Vec::from_iter(operands.map(name));
        for output in &statement.outputs {
            self.assembly_output(&output.node, checked)?;
        }
        for input in &statement.inputs {
            self.assembly_input(&input.node, &names[..statement.outputs.len()], checked)?;
        }
        checked.asm.inputs.extend(checked.updated.iter().map(|&output| AsmInput::Tied(output)));
        checked.asm.clobbers =
            statement.clobbers.iter().map(|name| self.text_of(name)).collect::<Result<_>>()?;
        checked.asm.volatile = statement.qualifier.is_some() || statement.outputs.is_empty();
        let at = self.syntax.at(&statement.template);
        checked.asm.template = template(&self.text_of(&statement.template)?, &names, at)?;
        Ok(())
    }

    fn assembly_output(&mut self, output: &GnuAsmOperand, checked: &mut AsmStatement) -> Result<()> {
        let (written, at) = (self.text_of(&output.constraints)?, self.syntax.at(&output.constraints));
        if !written.contains(['=', '+']) {
            return at.mistake("the constraint of an output starts with `=` or `+`");
        }
        let target = self.expression(&output.variable_name)?;
        let early = if written.contains('&') { "&" } else { "" };
        checked.asm.outputs.push(format!("{early}{}", register_letters(&written, at)?));
        self.require_modifiable(&target, target.at)?;
        self.require_register_value(&target)?;
        checked.updated.extend(written.contains('+').then_some(checked.outputs.len()));
        checked.outputs.push(target);
        Ok(())
    }

    fn assembly_input(
        &mut self,
        input: &GnuAsmOperand,
        outputs: &[Option<String>],
        checked: &mut AsmStatement,
    ) -> Result<()> {
        let (written, at) = (self.text_of(&input.constraints)?, self.syntax.at(&input.constraints));
        let mut value = self.value(&input.variable_name)?;
        if written.contains(['=', '+']) {
            return at.mistake("the constraint of an input has no `=` or `+`");
        }
        let constraint = match written.starts_with(|c: char| c == '[' || c.is_ascii_digit()) {
            true => {
                let (output, _) = operand_number(&written, outputs, at)?;
                let ty = &checked.outputs[output].ty;
                value = self.cast(value, ty, at)?;
                AsmInput::Tied(output)
            }
            false => AsmInput::Constraint(register_letters(&written, at)?),
        };
        self.require_register_value(&value)?;
        // An immediate must be a constant even if nothing is optimized.
        if let Some(number) = self.unit.integer_value(&value).filter(|_| value.ty.is_integer()) {
            value = Expr::constant(number as u128, value.ty, value.at);
        }
        checked.asm.inputs.push(constraint);
        checked.inputs.push(value);
        Ok(())
    }

    fn require_register_value(&self, operand: &Expr) -> Result<()> {
        match operand.ty.ir() {
            Some(_) => Ok(()),
            None => {
                operand.at.unsupported(format!("an `asm` operand of type {}", self.types().name(&operand.ty)))
            }
        }
    }
}

/// The first alternative of a constraint, without its modifiers and its offer of memory.
fn register_letters(constraint: &str, at: At) -> Result<String> {
    let first = constraint.split(',').next().unwrap_or_default();
    let letters = first.replace(['=', '+', '&', '%', '?', '!', '*'], "").replace(['g', 'X'], "r");
    match letters.replace(IN_MEMORY, "") {
        _ if letters.starts_with('@') => at.unsupported("a flag as the output of an `asm`"),
        rest if rest.is_empty() || letters.starts_with("Um") => at.unsupported("an `asm` operand in memory"),
        rest => Ok(rest),
    }
}

/// Reads the `3` or `[name]` that `text` starts with. Gives the operand's number and the rest of the text.
fn operand_number<'t>(text: &'t str, names: &[Option<String>], at: At) -> Result<(usize, &'t str)> {
    let (number, rest) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((name, rest)) => (names.iter().position(|own| own.as_deref() == Some(name)), rest),
        None => {
            let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
            (text[..text.len() - rest.len()].parse().ok(), rest)
        }
    };
    match number.filter(|&number| number < names.len()) {
        Some(number) => Ok((number, rest)),
        None => at.mistake("this refers to an operand that the `asm` does not have"),
    }
}

fn template(mut text: &str, names: &[Option<String>], at: At) -> Result<Vec<AsmPiece>> {
    let (mut pieces, mut plain) = (Vec::new(), String::new());
    while let Some((before, after)) = text.split_once('%') {
        plain.push_str(before);
        match after.chars().next() {
            Some(escaped @ ('%' | '{' | '}' | '|')) => {
                plain.push(escaped);
                text = &after[1..];
            }
            Some('=') => return at.unsupported("`%=` in an `asm`"),
            first => {
                let modifier = first.filter(char::is_ascii_alphabetic);
                let (index, rest) = operand_number(&after[usize::from(modifier.is_some())..], names, at)?;
                pieces.extend([
                    AsmPiece::Text(std::mem::take(&mut plain)),
                    AsmPiece::Operand { index, modifier },
                ]);
                text = rest;
            }
        }
    }
    pieces.push(AsmPiece::Text(plain + text));
    pieces.retain(|piece| *piece != AsmPiece::Text(String::new()));
    Ok(pieces)
}
