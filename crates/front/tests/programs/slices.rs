//! Slices, iterators, options and checked arithmetic. The tests compile this to LLVM IR, and also include it.

static WEIGHTS: [u16; 4] = [1, 2, 3, 40_000];

#[inline(never)]
fn blend(from: &[i16], to: &mut [i16]) -> Option<u16> {
    let mut total = 0u16;
    for (from, to) in from.iter().zip(to) {
        *to = from.saturating_add(*to).rotate_left(3);
        total = total.checked_add(WEIGHTS[(*from & 3) as usize])?;
    }
    Some(total)
}

#[inline(never)]
fn scale(by: f32, from: &[i16], to: &mut [u8]) -> (i64, u32) {
    for index in 0..from.len() {
        to[index] = (f32::from(from[index]) * by) as u8;
    }
    let wide = from.iter().fold(1u128, |product, &next| product.wrapping_mul(next as u128 | 1));
    ((wide >> 60) as i64, from.windows(2).map(|pair| (pair[0].cmp(&pair[1]) as i32 + 1) as u32).sum())
}

pub extern "C" fn checksum(n: i32) -> u64 {
    let (mut first, mut second, mut bytes) = ([0i16; 64], [-30_000i16; 64], [0u8; 64]);
    let n = n as usize;
    first.iter_mut().enumerate().for_each(|(index, slot)| *slot = ((index + n) * 12_345) as i16);
    let blended = blend(&first[..n], &mut second).map_or(7, u64::from);
    let (product, rises) = scale(0.01, &first[..n], &mut bytes);
    let all = second.iter().map(|&lane| lane as u64).chain(bytes.iter().map(|&byte| byte.into()));
    all.fold(blended ^ product as u64 ^ u64::from(rises) << 20, |hash, next| hash.wrapping_mul(31) ^ next)
}

/// Makes rustc keep the function.
#[used]
static ENTRY: extern "C" fn(i32) -> u64 = checksum;
