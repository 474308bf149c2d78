// c: void saxpy(float, MEMREF1, MEMREF1);
// call: float *x = F32(2 * n + 1), *y = F32(n); saxpy(1.5f, 0, x, 1, n, 2, VECTOR(y, n));
!strided = memref<?xf32, strided<[?], offset: ?>>
func.func @saxpy(%a: f32, %x: !strided {llvm.noalias}, %y: memref<?xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %y, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c1 {
    %0 = memref.load %x[%i] : !strided
    %1 = memref.load %y[%i] : memref<?xf32>
    %2 = arith.mulf %a, %0 : f32
    %3 = arith.addf %2, %1 : f32
    memref.store %3, %y[%i] : memref<?xf32>
  }
  return
}
