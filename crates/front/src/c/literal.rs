//! The values and types of numbers, characters and strings.

use fugato_ir::OpKind;
use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{FloatConvert, Round};

use super::error::{At, Result};
use super::tree::Expr;
use super::types::{Float, Kind, Rank, Type, Types};

pub fn number(text: &str, types: &Types, at: At) -> Result<Expr> {
    let lower = text.to_ascii_lowercase();
    let marks: &[char] = if lower.starts_with("0x") { &['.', 'p'] } else { &['.', 'e'] };
    let number = if lower.contains(marks) { real(&lower, types, at) } else { integer(&lower, types, at)? };
    number.map_or_else(|| at.mistake(format!("`{text}` is not a valid number")), Ok)
}

fn integer(text: &str, types: &Types, at: At) -> Result<Option<Expr>> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (is_unsigned, least) = match &text[digits.len()..] {
        "" => (false, Rank::Int),
        "u" => (true, Rank::Int),
        "l" => (false, Rank::Long),
        "ul" | "lu" => (true, Rank::Long),
        "ll" => (false, Rank::LongLong),
        "ull" | "llu" => (true, Rank::LongLong),
        _ => return Ok(None),
    };
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    if digits.ends_with(['i', 'j']) {
        return at.unsupported("a complex integer");
    } else if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Ok(None);
    }
    let Ok(value) = u64::from_str_radix(digits, radix).map(u128::from) else {
        return at.mistake("this number is too large for any integer type");
    };
    let ranks = [Rank::Int, Rank::Long, Rank::LongLong].into_iter().filter(|&rank| rank >= least);
    let allowed =
        |&(_, signed): &(Rank, bool)| if signed { !is_unsigned } else { is_unsigned || radix != 10 };
    let candidates = ranks.flat_map(|rank| [(rank, true), (rank, false)]).filter(allowed);
    let holds = |ty: &Type| ty.integer().is_some_and(|ty| value >> (ty.bits - u32::from(ty.signed)) == 0);
    let ty = candidates.map(|(rank, signed)| types.integer(rank, signed)).find(holds);
    Ok(Some(Expr::constant(value, ty.unwrap_or_else(|| types.integer(Rank::LongLong, false)), at)))
}

fn real(text: &str, types: &Types, at: At) -> Option<Expr> {
    let without_unit = text.replacen(['i', 'j'], "", 1);
    let suffixes = [
        ("f16", Float::Half),
        ("f32", Float::Single),
        ("f64", Float::Double),
        ("f", Float::Single),
        ("l", types.long_double()),
        ("", Float::Double),
    ];
    let (digits, float) =
        suffixes.into_iter().find_map(|(suffix, float)| Some((without_unit.strip_suffix(suffix)?, float)))?;
    let part = Expr::constant(float_bits(digits, float)?, Type::float(float), at);
    if without_unit.len() == text.len() {
        return Some(part);
    }
    Some(Expr::operation(OpKind::BuildVector, vec![part.zero(), part], Kind::Complex(float).into(), at))
}

/// The nearest float to a decimal or hexadecimal number, `inf` or `nan`.
pub fn float_bits(text: &str, float: Float) -> Option<u128> {
    fn parse<F: rustc_apfloat::Float>(text: &str) -> Option<u128> {
        Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits())
    }
    if text.ends_with(['e', 'p', '+', '-']) {
        return None;
    }
    match float.bits() {
        16 => parse::<Half>(text),
        32 => parse::<Single>(text),
        64 => parse::<Double>(text),
        _ => parse::<Quad>(text),
    }
}

/// Rounds a 128-bit constant, which the IR cannot hold, to a narrower float.
pub fn narrowed_quad(bits: u128, float: Float) -> u128 {
    let quad = Quad::from_bits(bits);
    match float.bits() {
        16 => FloatConvert::<Half>::convert(quad, &mut false).value.to_bits(),
        32 => FloatConvert::<Single>::convert(quad, &mut false).value.to_bits(),
        64 => FloatConvert::<Double>::convert(quad, &mut false).value.to_bits(),
        _ => bits,
    }
}

/// Splits off the `L`, `u`, `U` or `u8` and the quotes.
fn unquoted(text: &str) -> (&str, &str) {
    let quote = text.find(['"', '\'']).unwrap_or(0);
    (&text[..quote], text.get(quote + 1..text.len() - 1).unwrap_or_default())
}

fn element_type(prefix: &str, types: &Types) -> Type {
    match prefix {
        "u" => types.integer(Rank::Short, false),
        "U" => types.integer(Rank::Int, false),
        "L" => types.wchar_t(),
        _ => types.char(),
    }
}

pub fn character(text: &str, types: &Types, at: At) -> Result<Expr> {
    let (prefix, contents) = unquoted(text);
    let ty = element_type(prefix, types);
    let units = code_units(contents, types.size(&ty).unwrap_or(1)).or_else(|message| at.mistake(message))?;
    match units[..] {
        [unit] if !prefix.is_empty() => Ok(Expr::constant(unit.into(), ty, at)),
        [unit] if ty.is_signed() => Ok(Expr::constant(unit as i8 as u128, Type::int(), at)),
        [_, ..] if prefix.is_empty() && units.len() <= 4 && contents.is_ascii() => Ok(Expr::constant(
            units.iter().fold(0, |high, &unit| high << 8 | u128::from(unit)),
            Type::int(),
            at,
        )),
        _ => at.mistake(format!("{text} is not one character")),
    }
}

/// The type of the elements of adjacent strings, and their bytes without the final zero.
pub fn string(pieces: &[&str], types: &Types, at: At) -> Result<(Type, Vec<u8>)> {
    let prefix = pieces.iter().map(|piece| unquoted(piece).0).find(|prefix| !prefix.is_empty());
    let ty = element_type(prefix.unwrap_or_default(), types);
    let size = types.size(&ty).unwrap_or(1);
    let mut bytes = Vec::new();
    for piece in pieces {
        let units = code_units(unquoted(piece).1, size).or_else(|message| at.mistake(message))?;
        bytes.extend(units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(size as usize)));
    }
    Ok((ty, bytes))
}

pub fn string_bytes(quoted: &str) -> Option<Vec<u8>> {
    Some(code_units(unquoted(quoted).1, 1).ok()?.into_iter().map(|unit| unit as u8).collect())
}

/// In UTF-8, UTF-16 or UTF-32, as the size of a unit says.
fn code_units(mut text: &str, size: u64) -> std::result::Result<Vec<u32>, String> {
    let mut units = Vec::new();
    while !text.is_empty() {
        let element;
        (element, text) = first_element(text).ok_or("this escape sequence is malformed")?;
        match element {
            Element::Unit(unit) if u64::from(unit) >> (size * 8) != 0 => {
                return Err("this escape sequence is too large for its character type".to_owned());
            }
            Element::Unit(unit) => units.push(unit),
            Element::Character(character) => match size {
                1 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
                2 => units.extend(character.encode_utf16(&mut [0; 2]).iter().copied().map(u32::from)),
                _ => units.push(character.into()),
            },
        }
    }
    Ok(units)
}

enum Element {
    Character(char),
    Unit(u32),
}

fn first_element(text: &str) -> Option<(Element, &str)> {
    let escaped = text.strip_prefix('\\');
    let mut characters = escaped.unwrap_or(text).chars();
    let (first, rest) = (characters.next()?, characters.as_str());
    let character = match first {
        _ if escaped.is_none() => first,
        '0'..='7' => return digits(&text[1..], 8, 3).map(|(unit, rest)| (Element::Unit(unit), rest)),
        'x' => return digits(rest, 16, usize::MAX).map(|(unit, rest)| (Element::Unit(unit), rest)),
        'u' | 'U' => {
            let (code, rest) = digits(rest, 16, if first == 'u' { 4 } else { 8 })?;
            return Some((Element::Character(char::from_u32(code)?), rest));
        }
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    Some((Element::Character(character), rest))
}

fn digits(text: &str, radix: u32, most: usize) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.chars().take(most).take_while(|c| c.is_digit(radix)).count());
    Some((u32::from_str_radix(digits, radix).ok()?, rest))
}
