//! The C library functions that a module may call without defining them.

use super::Problem;
use super::memory::Memory;
use crate::{Datum, Signature, Type, evaluate_kind, mask, math_operation, sign_extend};

const MALLOC_ALIGN: u64 = 16;

/// The results of calling `name`, cut to the types that `signature` expects.
pub(super) fn call(
    name: &str,
    signature: &Signature,
    arguments: &[Datum],
    memory: &mut Memory,
    pointer_bits: u32,
) -> Result<Vec<Datum>, Problem> {
    let words: Vec<u64> = arguments.iter().map(|argument| argument.bits() as u64).collect();
    let result: u128 = match (name, &words[..]) {
        ("memcpy" | "memmove", &[to, from, size]) => memory.copy(to, from, size).map(|()| to.into())?,
        ("memset", &[to, byte, size]) => {
            memory.bytes_mut(to, size)?.fill(byte as u8);
            to.into()
        }
        ("memcmp" | "bcmp", &[a, b, size]) => memory.read(a, size)?.cmp(memory.read(b, size)?) as i8 as u128,
        ("strlen", &[text]) => string(memory, text)?.len() as u128,
        ("strcmp", &[a, b]) => string(memory, a)?.cmp(string(memory, b)?) as i8 as u128,
        ("strcpy", &[to, from]) => {
            let size = string(memory, from)?.len() as u64 + 1;
            memory.copy(to, from, size).map(|()| to.into())?
        }
        ("abs" | "labs" | "llabs", &[number]) => {
            sign_extend(number.into(), signature.parameters[0].ty.lane_bits(pointer_bits)).unsigned_abs()
        }
        ("malloc", &[size]) => memory.allocate(size, MALLOC_ALIGN).unwrap_or(0).into(),
        ("calloc", &[count, size]) => {
            memory.allocate(count.saturating_mul(size), MALLOC_ALIGN).unwrap_or(0).into()
        }
        ("aligned_alloc", &[align, size]) => memory.allocate(size, align).unwrap_or(0).into(),
        ("free", &[0]) => 0,
        ("free", &[address]) => memory.free(address).map(|()| 0)?,
        ("abort" | "exit", _) => return Err(Problem::Trap),
        _ => {
            math(name, arguments, pointer_bits).ok_or_else(|| Problem::UndefinedFunction(name.to_owned()))?
        }
    };
    let cut = |ty: Type| Datum::from_fn(ty.lanes, |_| result & mask(ty.lane_bits(pointer_bits)));
    Ok(signature.results.iter().map(|expected| cut(expected.ty)).collect())
}

fn string(memory: &Memory, address: u64) -> Result<&[u8], Problem> {
    let mut length = 0;
    while memory.read(address + length, 1)? != [0] {
        length += 1;
    }
    memory.read(address, length)
}

fn math(name: &str, arguments: &[Datum], pointer_bits: u32) -> Option<u128> {
    let (kind, ty, arity) = math_operation(name).filter(|&(_, _, arity)| arity == arguments.len())?;
    Some(evaluate_kind(kind, &vec![ty; arity], arguments, ty, pointer_bits)?.bits())
}
