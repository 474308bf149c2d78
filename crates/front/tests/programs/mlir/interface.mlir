// c: void _mlir_ciface_squares(struct memref1 *, struct memref1 *, short);
// c: struct both { char small; long long large; };
// c: void _mlir_ciface_split(struct both *, int);
// c: int _mlir_ciface_peek(struct memref1 *from, int add) { return add + ((int *)from->aligned)[from->size - 1]; }
// call: struct memref1 in = {0, I32_BELOW(n + 1, 999), 0, n + 1, 1}, out; _mlir_ciface_squares(&out, &in, -3);
// call: absorb(out.aligned, 4 * out.size); RESULT((int)out.stride);
// call: struct both both; _mlir_ciface_split(&both, n - 9); RESULT(both.small + both.large);
func.func private @peek(memref<?xi32>, i32) -> i32 attributes {llvm.emit_c_interface}

func.func @squares(%from: memref<?xi32>, %add: i16) -> memref<?xi32> attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %from, %c0 : memref<?xi32>
  %to = memref.alloc(%n) : memref<?xi32>
  %wide = arith.extsi %add : i16 to i32
  %last = call @peek(%from, %wide) : (memref<?xi32>, i32) -> i32
  scf.forall (%i) in (%n) {
    %0 = memref.load %from[%i] : memref<?xi32>
    %1 = arith.muli %0, %0 : i32
    %2 = arith.addi %1, %last : i32
    memref.store %2, %to[%i] : memref<?xi32>
  }
  return %to : memref<?xi32>
}

func.func @split(%x: i32) -> (i8, i64) attributes {llvm.emit_c_interface} {
  %0 = arith.trunci %x : i32 to i8
  %1 = arith.extui %x : i32 to i64
  return %0, %1 : i8, i64
}
