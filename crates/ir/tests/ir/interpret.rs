//! The interpreter.

use fugato_ir::{Datum, Interpreter, Problem, parse};

/// Strictly runs `@f` of `items`, which takes nothing and returns one scalar.
fn run(items: &str) -> Result<u128, Problem> {
    let module = parse(&format!("pointer_bits 32\n{items}")).unwrap();
    let mut interpreter = Interpreter::new(&module);
    interpreter.strict = true;
    interpreter.step_limit = 100_000;
    let results = interpreter.call(module.function_named("f").unwrap(), &[]);
    results.map(|results| results[0].bits()).map_err(|fault| fault.problem)
}

fn compute(ty: &str, operation: &str) -> Result<u128, Problem> {
    run(&format!("function @f() -> ({ty}) {{\n%r: {ty} = {operation}\nreturn %r\n}}"))
}

#[test]
fn operators_work_at_their_edges() {
    for (ty, operation, expected) in [
        ("i5", "sadd_sat 15:i5, 1:i5", 15),
        ("i5", "ssub_sat -16:i5, 1:i5", 16),
        ("i8", "srem -7:i8, 2:i8", 0xff),
        ("i24", "rotr 0x000001:i24, 25:i24", 0x80_0000),
        ("i24", "bswap 0x010203:i24", 0x03_0201),
        ("i7", "clz 0:i7", 7),
        ("i32", "smul_high -2:i32, 3:i32", 0xffff_ffff),
        ("i128", "umul_high -1:i128, -1:i128", u128::MAX - 1),
        ("i8", "ftos_sat -1e9:f32", 0x80),
        ("i1", "fune 0x7fc00000:f32, 1.0:f32", 1),
        ("i1", "fone 0x7fc00000:f32, 1.0:f32", 0),
        ("f32", "fminnum 0.0:f32, -0.0:f32", 0x8000_0000),
        ("f32", "fmaxnum 0x7fc00000:f32, 1.0:f32", 0x3f80_0000),
        // Rounding through a double would lose the last bit and round down.
        ("f32", "utof 0x8000008000000001:i64", 0x5f00_0001),
        // (1 + 2^-10)^2 - (1 + 2^-9) is 2^-20 only if the product is not rounded.
        ("f16", "fma 0x3c01:f16, 0x3c01:f16, 0xbc02:f16", 0x0010),
        ("i4", "bitcast 1:i1x4", 15),
        ("i8", "reduce mul 3:i8x4", 81),
    ] {
        assert_eq!(compute(ty, operation), Ok(expected), "{operation}");
    }
}

#[test]
fn what_is_undefined_faults() {
    assert_eq!(compute("i8", "sdiv -128:i8, -1:i8"), Err(Problem::BadDivision));
    assert_eq!(compute("i8", "load align 1 0:ptr"), Err(Problem::OutOfBounds { address: 0, size: 1 }));
    assert!(matches!(compute("i8", "add nsw 127:i8, 1:i8"), Err(Problem::BrokenPromise(_))));
    assert_eq!(compute("i8", "loop {\nyield\n}"), Err(Problem::StepLimit));
    assert_eq!(compute("i8", "call @f"), Err(Problem::CallsTooDeep));
    let constant = "global @g constant size 1 align 1 = \"\"
        function @f() -> (i8) {
          %g: ptr = symbol @g
          store align 1 %g, 1:i8
          trap
        }";
    assert!(matches!(run(constant), Err(Problem::WriteToConstant { .. })));
}

#[test]
fn calls_reach_the_module_and_the_library() {
    let items = "global @pointers size 4 align 4 = \"\", 0: @factorial 0
        function @sqrtf(f32) -> (f32)
        function @factorial(%n: i32) -> (i32) {
          %r: i32 = for %n, 1:i32 (%i: i32, %product: i32) {
            %factor: i32 = add %i, 1:i32
            %next: i32 = mul %product, %factor
            yield %next
          }
          return %r
        }
        function @f() -> (i32) {
          %root: f32 = call @sqrtf 25.0:f32
          %n: i32 = ftos %root
          %table: ptr = symbol @pointers
          %callee: ptr = load align 4 %table
          %r: i32 = call (i32) -> (i32) %n, %callee
          return %r
        }";
    assert_eq!(run(items), Ok(120));
}

#[test]
fn a_callee_changes_only_its_copy_of_an_aggregate() {
    let text = "pointer_bits 64
        function @f(%copy: ptr aggregate size 2 align 1 [], %out: ptr) {
          store align 1 %copy, 9:i8
          memcpy align 1 %out, %copy, 2:i64
          return
        }";
    let module = parse(text).unwrap();
    let mut interpreter = Interpreter::new(&module);
    let buffers = [[1, 2], [0, 0]].map(|bytes| interpreter.allocate(&bytes, 1));
    let arguments = buffers.map(|address| Datum::scalar(address.into()));
    interpreter.call(module.function_named("f").unwrap(), &arguments).unwrap();
    assert_eq!(buffers.map(|address| interpreter.read(address, 2).unwrap()), [[1, 2], [9, 2]]);
}
