//! Inline assembly whose operands are registers and constants.

use fugato_ir::{Asm, AsmInput, AsmPiece, OpKind, Value};

use super::attributes::Passed;
use super::body::Body;
use crate::textual::{Cursor, Kind, Result, Token, error, unsupported};

/// What compilers add to every statement for an x86 host.
const HOST_CLOBBERS: &[&str] = &["dirflag", "fpsr", "flags"];

impl<'t> Body<'_, '_, 't> {
    pub fn inline_assembly(&mut self, result: Passed, cursor: &mut Cursor<'t>) -> Result<Vec<Value>> {
        let volatile = cursor.eat("sideeffect");
        cursor.eat("alignstack");
        if cursor.at("inteldialect") || cursor.at("unwind") {
            return unsupported(cursor.span(), format!("`{}`", cursor.token.text));
        }
        let template = pieces(cursor.expect_kind(Kind::Quoted, "the assembly text")?)?;
        let mut asm =
            Asm { template, outputs: Vec::new(), inputs: Vec::new(), clobbers: Vec::new(), volatile };
        cursor.expect(",")?;
        add_constraints(&mut asm, cursor.expect_kind(Kind::Quoted, "the constraints")?)?;
        let operands: Vec<Value> =
            self.arguments(cursor)?.into_iter().flat_map(|argument| argument.operand.parts).collect();
        let results = self.result_types(result)?;
        self.access_groups.push(None);
        let op = self.flow.op(OpKind::Asm(Box::new(asm)), &operands, &results);
        Ok(self.flow.results(op))
    }
}

/// Splits at `$0`, `${0}` and `${0:w}`.
fn pieces(template: Token) -> Result<Vec<AsmPiece>> {
    let text = template.string();
    let (mut rest, mut pieces) = (text.as_str(), Vec::new());
    while let Some((before, after)) = rest.split_once('$') {
        pieces.push(AsmPiece::Text(before.to_owned()));
        if let Some(after) = after.strip_prefix('$') {
            pieces.push(AsmPiece::Text("$".to_owned()));
            rest = after;
            continue;
        }
        let digits = after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len());
        let (reference, after) =
            after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or(after.split_at(digits));
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match number.parse() {
            Ok(index) if modifier.len() <= 1 => {
                pieces.push(AsmPiece::Operand { index, modifier: modifier.chars().next() })
            }
            _ => return unsupported(template.span, "a `$` that names no operand"),
        }
        rest = after;
    }
    pieces.push(AsmPiece::Text(rest.to_owned()));
    pieces.retain(|piece| !matches!(piece, AsmPiece::Text(text) if text.is_empty()));
    Ok(pieces)
}

fn add_constraints(asm: &mut Asm, constraints: Token) -> Result<()> {
    for constraint in constraints.text.split(',').filter(|constraint| !constraint.is_empty()) {
        if let Some(clobber) = constraint.strip_prefix("~{").and_then(|name| name.strip_suffix('}')) {
            asm.clobbers.extend((!HOST_CLOBBERS.contains(&clobber)).then(|| clobber.to_owned()));
        } else if constraint.contains(['*', '{', '!', '@']) {
            return unsupported(constraints.span, format!("the constraint `{constraint}`"));
        } else if let Some(output) = constraint.strip_prefix('=') {
            if !asm.inputs.is_empty() {
                return error(constraints.span, "outputs come before inputs");
            }
            asm.outputs.push(output.to_owned());
        } else {
            asm.inputs.push(
                constraint
                    .parse()
                    .map_or_else(|_| AsmInput::Constraint(constraint.to_owned()), AsmInput::Tied),
            );
        }
    }
    Ok(())
}
