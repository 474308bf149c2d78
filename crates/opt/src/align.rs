//! Raises the alignment of accesses to what is known of the parameters that they go through.

use fugato_ir::{Function, OpKind, Value};

use crate::Context;
use crate::analysis::evolution::Evolution;
use crate::shape::align_at;

pub fn run(function: &mut Function, _: Context) -> bool {
    if function.signature.parameters.iter().all(|parameter| parameter.align == 1) {
        return false;
    }
    let (mut evolution, mut has_changed) = (Evolution::new(function), false);
    for op in function.all_ops() {
        let (OpKind::Load(access) | OpKind::Store(access)) = function[op].kind else { continue };
        let place = evolution.place(function, function[op].operands[0]);
        let steps = place.offset.terms.iter().map(|term| term.1).chain([place.offset.constant]);
        let align = steps.fold(promised_alignment(function, place.base), align_at);
        if let (OpKind::Load(own) | OpKind::Store(own), true) = (&mut function[op].kind, align > access.align)
        {
            (own.align, has_changed) = (align, true);
        }
    }
    has_changed
}

/// 1 for any pointer but a parameter.
pub fn promised_alignment(function: &Function, pointer: Value) -> u32 {
    let arguments = function.body.map_or(&[][..], |body| &function[body].parameters);
    let mut parameters = arguments.iter().zip(&function.signature.parameters);
    parameters.find(|(argument, _)| **argument == pointer).map_or(1, |(_, parameter)| parameter.align)
}
