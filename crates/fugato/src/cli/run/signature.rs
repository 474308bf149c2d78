//! Fits a call to the signature that a source gives its function.

use fugato_base::Diagnostic;
use fugato_ir::{Function, Parameter, Passing, Scalar};
use fugato_machine::meaning::{float, mask};
use fugato_sim::{Kind, Value};

use super::call::{Argument, Call};

/// Converts the numbers to the parameters' types, and sets the type of the result.
pub fn fit(call: &mut Call, function: &Function) -> Result<(), Diagnostic> {
    let (name, signature) = (&function.name, &function.signature);
    let kind_of = |parameter| {
        kind(parameter, function.pointer_bits).ok_or_else(|| {
            let message = format!(
                "`{name}` takes or returns something other than numbers of up to 64 bits and pointers"
            );
            Diagnostic::at(call.span, message)
        })
    };
    let kinds = signature.parameters.iter().map(kind_of).collect::<Result<Vec<_>, _>>()?;
    let results = signature.results.iter().map(kind_of).collect::<Result<Vec<_>, _>>()?;
    if kinds.len() != call.arguments.len() {
        let (count, plural) = (call.arguments.len(), if call.arguments.len() == 1 { "" } else { "s" });
        let types = Vec::from_iter(signature.parameters.iter().map(|parameter| parameter.ty.to_string()));
        let message =
            format!("`{name}` takes ({}), but the call has {count} argument{plural}", types.join(", "));
        return Err(Diagnostic::at(call.span, message));
    }
    for (((argument, span), parameter), kind) in
        call.arguments.iter_mut().zip(&signature.parameters).zip(kinds)
    {
        let mistake =
            |message: &str| Diagnostic::at(*span, format!("this parameter is {}{message}", parameter.ty));
        match (&mut *argument, parameter.ty.is_pointer()) {
            (Argument::Pointer { .. }, true) => {}
            (Argument::Pointer { .. }, false) => return Err(mistake(", not a pointer")),
            (Argument::Scalar(value), true) if value.pattern != 0 => {
                return Err(mistake(": give a buffer, or 0"));
            }
            (Argument::Scalar(value), _) => {
                let bits = parameter.ty.lane_bits(function.pointer_bits);
                *value = converted(*value, kind, bits)
                    .ok_or_else(|| mistake(", which cannot hold this number"))?;
            }
        }
    }
    call.result = match (&results[..], call.result) {
        ([] | [_], None) => results.first().copied(),
        ([own], Some(asked)) if own.bits() == asked.bits() && is_float(*own) == is_float(asked) => {
            Some(asked)
        }
        ([] | [_], Some(_)) => {
            return Err(Diagnostic::at(call.span, format!("`{name}` does not return that type")));
        }
        _ => return Err(Diagnostic::at(call.span, format!("`{name}` has several results"))),
    };
    Ok(())
}

fn kind(parameter: &Parameter, pointer_bits: u32) -> Option<Kind> {
    let bits = parameter.ty.lane_bits(pointer_bits);
    match (parameter.ty.scalar, &parameter.passing) {
        (_, Passing::Aggregate(_) | Passing::AggregateResult(_)) => None,
        _ if parameter.ty.is_vector() || !matches!(bits, 1 | 8 | 16 | 32 | 64) => None,
        (Scalar::F16 | Scalar::F32 | Scalar::F64, _) => Some(Kind::Float(bits)),
        (Scalar::Pointer | Scalar::Int(1), _) | (_, Passing::ZeroExtend) => Some(Kind::Unsigned(bits.max(8))),
        (Scalar::Int(_), _) => Some(Kind::Signed(bits)),
    }
}

fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Float(_))
}

/// An integer must fit in `bits`, as a signed or an unsigned one.
fn converted(value: Value, kind: Kind, bits: u32) -> Option<Value> {
    let pattern = match (value.kind, kind) {
        (Kind::Float(from), Kind::Float(to)) => {
            float::from_f64(float::to_f64(value.pattern.into(), from), to)
        }
        (_, Kind::Float(to)) => float::from_f64(value.extended() as f64, to),
        (Kind::Float(_), _) => return None,
        _ if (-1 << (bits - 1)..1 << bits).contains(&value.extended()) => {
            value.extended() as u128 & mask(bits)
        }
        _ => return None,
    };
    Some(Value { kind, pattern: pattern as u64 })
}
