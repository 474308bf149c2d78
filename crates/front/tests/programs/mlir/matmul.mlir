// c: void matmul(MEMREF2, MEMREF2, MEMREF2);
// call: float *a = F32(n * 5), *b = F32(5 * 3), *c = F32(n * 3);
// call: matmul(MATRIX(a, n, 5), MATRIX(b, 5, 3), MATRIX(c, n, 3));
// before: --convert-linalg-to-affine-loops
// before: --convert-linalg-to-loops
// before: --convert-linalg-to-parallel-loops
// before: --convert-linalg-to-affine-loops --affine-loop-tile=tile-size=4 --affine-parallelize
func.func @matmul(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<?x?xf32>)
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}
