//! Numbers, typed as C types them.

use fugato_machine::meaning::float;
use fugato_sim::{Kind, Value};

/// Reads a literal with an optional sign, on a core whose `long` has that many bits.
pub fn parse(text: &str, long_bits: u32) -> Result<Value, String> {
    let lower = text.to_ascii_lowercase();
    let (negative, unsigned) = match lower.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, lower.strip_prefix('+').unwrap_or(&lower)),
    };
    let is_float = !unsigned.starts_with("0x") && (unsigned.contains(['.', 'e']) || is_named_float(unsigned));
    let value = if is_float { real(&lower) } else { integer(unsigned, negative, long_bits) };
    value.ok_or_else(|| format!("`{text}` is not a number such as 8, 8LL, 8u, 1.5f or 1.5, or is too large"))
}

/// Whether it is one of C's macros, which are of type `float`.
pub fn is_named_float(text: &str) -> bool {
    text.eq_ignore_ascii_case("infinity") || text.eq_ignore_ascii_case("nan")
}

fn real(text: &str) -> Option<Value> {
    let (bits, pattern) = if let Some(digits) = text.strip_suffix("f16") {
        (16, float::from_f64(digits.parse().ok()?, 16) as u64)
    } else if let Some(digits) = text.strip_suffix('f').or(text.ends_with(['y', 'n']).then_some(text)) {
        (32, digits.parse::<f32>().ok()?.to_bits().into())
    } else {
        (64, text.parse::<f64>().ok()?.to_bits())
    };
    Some(Value { kind: Kind::Float(bits), pattern })
}

fn integer(text: &str, negative: bool, long_bits: u32) -> Option<Value> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (is_unsigned, least_bits) = match &text[digits.len()..] {
        "" => (false, 32),
        "u" => (true, 32),
        "l" => (false, long_bits),
        "ul" | "lu" => (true, long_bits),
        "ll" => (false, 64),
        "ull" | "llu" => (true, 64),
        _ => return None,
    };
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let number = if negative { -magnitude } else { magnitude };
    let holds = |kind: &Kind| match *kind {
        Kind::Signed(bits) => !is_unsigned && (-1 << (bits - 1)..1 << (bits - 1)).contains(&number),
        _ => (is_unsigned || radix != 10) && magnitude < 1 << kind.bits(),
    };
    let kinds = [Kind::Signed(least_bits), Kind::Unsigned(least_bits), Kind::Signed(64), Kind::Unsigned(64)];
    Some(Value { kind: kinds.into_iter().find(holds)?, pattern: number as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_have_the_types_of_c() {
        let cases = [
            ("8", Kind::Signed(32), 8),
            ("-2147483648", Kind::Signed(32), -(1 << 31)),
            ("2147483648", Kind::Signed(64), 1 << 31),
            ("0x80000000", Kind::Unsigned(32), 1 << 31),
            ("2654435761u", Kind::Unsigned(32), 2_654_435_761),
            ("-1u", Kind::Unsigned(32), 0xffff_ffff),
            ("010L", Kind::Signed(32), 8),
            ("8LL", Kind::Signed(64), 8),
            ("18446744073709551615ULL", Kind::Unsigned(64), u64::MAX.into()),
            ("0xfe", Kind::Signed(32), 254),
            ("1000000000.0f", Kind::Float(32), 0x4e6e_6b28),
            ("-.5", Kind::Float(64), 0xbfe0 << 48),
            ("1e+0", Kind::Float(64), 0x3ff0 << 48),
            ("1.0f16", Kind::Float(16), 0x3c00),
            ("-INFINITY", Kind::Float(32), 0xff80_0000),
        ];
        for (text, kind, number) in cases {
            let value = parse(text, 32).unwrap();
            assert_eq!((value.kind, value.extended()), (kind, number), "{text}");
        }
    }

    #[test]
    fn what_c_refuses_is_refused() {
        for text in ["", "-", "08", "1f", "1lul", "1.5u", "1.2.3", "0x", "9223372036854775808", "1e"] {
            assert!(parse(text, 64).is_err(), "{text}");
        }
    }
}
