//! Plain numeric arrays in NumPy's file format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::array::{Array, MOST_BYTES, kind_named, letter};
use crate::cli::failure::describe;

const MAGIC: &[u8] = b"\x93NUMPY";
const HEADER_ALIGNMENT: usize = 64;
const MOST_HEADER_BYTES: usize = 1 << 15;

pub fn read(path: &Path) -> Result<Array, String> {
    let mut bytes = Vec::new();
    let limit = (MOST_BYTES + MOST_HEADER_BYTES) as u64;
    File::open(path)
        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
        .map_err(|error| describe(&error))?;
    decode(&bytes)
}

fn decode(file: &[u8]) -> Result<Array, String> {
    let (header, data) = split(file).ok_or("it is not a .npy file")?;
    let malformed = || "its header is malformed".to_owned();
    let description =
        field(header, "descr").and_then(|value| value.split(['\'', '"']).nth(1)).ok_or_else(malformed)?;
    let kind = description.strip_prefix(['<', '>', '|', '=']).and_then(|name| {
        let (letter, bytes) = name.split_at_checked(1)?;
        kind_named(&format!("{}{}", letter.replace('b', "u"), u32::from(bytes.parse::<u8>().ok()?) * 8))
    });
    let kind =
        kind.ok_or(format!("its elements are `{description}`, not integers or floats of up to 8 bytes"))?;
    let shape = field(header, "shape").and_then(parse_shape).ok_or_else(malformed)?;
    let has_order = shape.iter().filter(|&&length| length > 1).count() > 1;
    if has_order && field(header, "fortran_order").is_some_and(|value| value.starts_with("True")) {
        return Err("it is in Fortran order; save numpy.ascontiguousarray of it".into());
    }
    let size = shape.iter().try_fold(kind.bytes(), |size, &length| size.checked_mul(length));
    let size = size
        .filter(|&size| size <= MOST_BYTES)
        .ok_or(format!("it holds more than {} MiB", MOST_BYTES >> 20))?;
    if data.len() != size {
        return Err(format!("it has {} bytes of data, and its header says {size}", data.len()));
    }
    let mut bytes = data.to_vec();
    if description.starts_with('>') {
        bytes.chunks_mut(kind.bytes()).for_each(<[u8]>::reverse);
    }
    Ok(Array { kind, shape, bytes })
}

/// The header, which is a Python dictionary, and the data.
fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match *file.strip_prefix(MAGIC)? {
        [1, _, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length).filter(|_| length < MOST_HEADER_BYTES)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// The header from the value of that key on.
fn field<'h>(header: &'h str, key: &str) -> Option<&'h str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

fn parse_shape(value: &str) -> Option<Vec<usize>> {
    let lengths = value.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    lengths.filter(|length| !length.is_empty()).map(|length| length.parse().ok()).collect()
}

pub fn encode(Array { kind, shape, bytes }: &Array) -> Vec<u8> {
    let order = if kind.bytes() == 1 { '|' } else { '<' };
    let description = format!("{order}{}{}", letter(*kind), kind.bytes());
    let shape: String = shape.iter().map(|length| format!("{length},")).collect();
    let dictionary = format!("{{'descr': '{description}', 'fortran_order': False, 'shape': ({shape}), }}");
    let preamble = MAGIC.len() + 4;
    let length = (preamble + dictionary.len() + 1).next_multiple_of(HEADER_ALIGNMENT) - preamble;
    let header = format!("{dictionary:0$}\n", length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes(), bytes].concat()
}

#[cfg(test)]
mod tests {
    use fugato_sim::Kind;

    use super::*;

    fn file(description: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header =
            format!("{{'descr': '{description}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [MAGIC, &[2, 0], &(header.len() as u32).to_le_bytes(), header.as_bytes(), data].concat()
    }

    #[test]
    fn an_array_survives_with_its_shape() {
        let array = Array { shape: vec![2, 3], ..Array::seeded(Kind::Float(16), 6, None, 0) };
        let encoded = encode(&array);
        assert_eq!((encoded.len() - 12) % HEADER_ALIGNMENT, 0);
        assert_eq!(decode(&encoded), Ok(array));
    }

    #[test]
    fn big_endian_and_boolean_elements_are_read() {
        assert_eq!(decode(&file(">i2", "True", "(2,)", &[1, 2, 3, 4])).unwrap().bytes, [2, 1, 4, 3]);
        assert_eq!(decode(&file("|b1", "False", "()", &[1])).unwrap().kind, Kind::Unsigned(8));
    }

    #[test]
    fn what_cannot_be_read_is_explained() {
        let reason = |file: Vec<u8>| decode(&file).unwrap_err();
        assert!(reason(file("<c8", "False", "(1,)", &[0; 8])).contains("`<c8`"));
        assert!(reason(file("|u1", "True", "(2, 2)", &[0; 4])).contains("Fortran"));
        assert!(reason(file("<f4", "False", "(2,)", &[0; 7])).contains("has 7 bytes"));
        assert!(reason(file("<f4", "False", "(99999999999, 99999999999)", &[])).contains("MiB"));
        let whole = file("<f4", "False", "(2,)", &[0; 8]);
        assert!((0..whole.len()).all(|length| decode(&whole[..length]).is_err()));
    }
}
