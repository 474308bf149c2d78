//! What follows an instruction's operands: an alignment, and metadata.

use super::attributes::alignment;
use crate::textual::{Cursor, Kind, Result, unsupported};

#[derive(Default)]
pub(super) struct Attachments<'t> {
    pub align: Option<u32>,
    pub type_tag: Option<&'t str>,
    pub access_group: Option<&'t str>,
    pub loop_node: Option<&'t str>,
}

/// Whether a comma and another operand follow.
pub(super) fn eat_operand_comma(cursor: &mut Cursor) -> bool {
    let next = cursor.second();
    next.kind != Kind::Named('!') && !next.is("align") && !next.is("addrspace") && cursor.eat(",")
}

pub(super) fn attachments<'t>(cursor: &mut Cursor<'t>) -> Result<Attachments<'t>> {
    let mut found = Attachments::default();
    while cursor.eat(",") {
        if cursor.eat("align") {
            found.align = Some(alignment(cursor)?);
            continue;
        }
        if cursor.at("addrspace") {
            return unsupported(cursor.span(), "an address space");
        }
        let key = cursor.expect_kind(Kind::Named('!'), "`align` or metadata")?;
        let node =
            if cursor.eat("!") { None } else { Some(cursor.expect_kind(Kind::Named('!'), "metadata")?.text) };
        if cursor.at("(") || node.is_none() {
            cursor.skip_group()?;
        }
        match key.text {
            "tbaa" => found.type_tag = node,
            "llvm.access.group" => found.access_group = node,
            "llvm.loop" => found.loop_node = node,
            _ => {}
        }
    }
    Ok(found)
}
