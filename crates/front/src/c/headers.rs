//! The standard headers and predefined macros of a target. The host's would describe the host.

use fugato_base::DataLayout;

use super::Options;
use super::types::{Type, Types};

macro_rules! headers {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("include/", $name)))),*] };
}

/// The path and the text of each header.
pub const HEADERS: &[(&str, &str)] = headers!(
    "alloca.h" "assert.h" "complex.h" "ctype.h" "errno.h" "float.h" "inttypes.h" "iso646.h" "limits.h"
    "malloc.h" "math.h" "sched.h" "stdalign.h" "stdarg.h" "stdbool.h" "stddef.h" "stdint.h" "stdio.h"
    "stdlib.h" "stdnoreturn.h" "string.h" "sys/resource.h" "sys/time.h" "sys/types.h" "time.h" "unistd.h"
);

const SAME_EVERYWHERE: &[(&str, &str)] = &[
    ("__FUGATO__", "1"),
    ("__GNUC__", "4"),
    ("__GNUC_MINOR__", "2"),
    ("__GNUC_PATCHLEVEL__", "1"),
    ("__OPTIMIZE__", "1"),
    ("__STDC_NO_ATOMICS__", "1"),
    ("__STDC_NO_THREADS__", "1"),
    ("__CHAR_BIT__", "8"),
    ("__ORDER_LITTLE_ENDIAN__", "1234"),
    ("__ORDER_BIG_ENDIAN__", "4321"),
    ("__BYTE_ORDER__", "__ORDER_LITTLE_ENDIAN__"),
    ("__SCHAR_MAX__", "127"),
    ("__SHRT_MAX__", "32767"),
    ("__INT_MAX__", "2147483647"),
    ("__LONG_LONG_MAX__", "9223372036854775807LL"),
    ("__FLT_MAX__", "3.40282347e+38F"),
    ("__FLT_MIN__", "1.17549435e-38F"),
    ("__DBL_MIN__", "2.2250738585072014e-308"),
    ("__FLT_EPSILON__", "1.19209290e-7F"),
    ("__DBL_MAX__", "1.7976931348623157e+308"),
    ("__DBL_EPSILON__", "2.2204460492503131e-16"),
];

/// Each as `NAME=VALUE`, for a preprocessor that has been told to forget its own.
pub fn predefined_macros(layout: &DataLayout, options: &Options) -> Vec<String> {
    let types = Types::new(layout);
    let mut macros = Vec::from_iter(SAME_EVERYWHERE.iter().map(|(name, value)| format!("{name}={value}")));
    let mut name_type =
        |name: &str, ty: Type| macros.push(format!("__{name}_TYPE__={}", types.base_name(&ty)));
    for (name, bits) in
        [("8", 8), ("16", 16), ("32", 32), ("64", 64), ("MAX", 64), ("PTR", layout.pointer_bits)]
    {
        name_type(&format!("INT{name}"), types.integer_of(bits, true));
        name_type(&format!("UINT{name}"), types.integer_of(bits, false));
    }
    name_type("SIZE", types.size_t());
    name_type("PTRDIFF", types.ptrdiff_t());
    name_type("WCHAR", types.wchar_t());
    let sizes = [
        ("SHORT", 16),
        ("INT", 32),
        ("LONG", layout.long_bits),
        ("LONG_LONG", 64),
        ("POINTER", layout.pointer_bits),
        ("SIZE_T", layout.pointer_bits),
        ("FLOAT", 32),
        ("DOUBLE", 64),
        ("LONG_DOUBLE", layout.long_double_bits),
    ];
    macros.extend(sizes.map(|(name, bits)| format!("__SIZEOF_{name}__={}", bits / 8)));
    macros.push(format!("__LONG_MAX__={}L", u64::MAX >> (65 - layout.long_bits)));
    macros.push(format!("__BIGGEST_ALIGNMENT__={}", layout.max_scalar_align));
    let is_lp64 = layout.long_bits == 64 && layout.pointer_bits == 64;
    let conditional = [
        ("__CHAR_UNSIGNED__=1", !layout.char_is_signed),
        ("__LP64__=1", is_lp64),
        ("_LP64=1", is_lp64),
        ("__SIZEOF_INT128__=16", layout.pointer_bits == 64),
        ("__FAST_MATH__=1", options.fast_math),
        ("__GNUC_STDC_INLINE__=1", !options.gnu_inline),
    ];
    macros.extend(conditional.into_iter().filter(|(_, holds)| *holds).map(|(text, _)| text.to_owned()));
    macros.extend(layout.macros.iter().map(|(name, value)| format!("{name}={value}")));
    macros
}
