// c: void tile(MEMREF2, MEMREF2, MEMREF2);
// call: int *a = I32_BELOW(n * 3, 99), *b = I32_BELOW(3 * 4, 99), *c = I32_BELOW(n * 4, 99);
// call: tile(MATRIX(a, n, 3), MATRIX(b, 3, 4), MATRIX(c, n, 4));
#product = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}
func.func @tile(%a: memref<?x3xi32>, %b: memref<3x4xi32>, %c: memref<?x4xi32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %n = memref.dim %a, %c0 : memref<?x3xi32>
  %turned = vector.transfer_read %b[%c0, %c0], %one {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<3x4xi32>, vector<4x3xi32>
  affine.for %i = 0 to %n step 2 {
    %rows = vector.transfer_read %a[%i, %c0], %one {in_bounds = [false, true]} : memref<?x3xi32>, vector<2x3xi32>
    %old = vector.transfer_read %c[%i, %c0], %one : memref<?x4xi32>, vector<2x4xi32>
    %sum = vector.contract #product %rows, %turned, %old : vector<2x3xi32>, vector<4x3xi32> into vector<2x4xi32>
    %start = vector.broadcast %one : i32 to vector<2xi32>
    %most = vector.multi_reduction <maxsi>, %rows, %start [1] : vector<2x3xi32> to vector<2xi32>
    %top = affine.vector_load %b[0, 0] : memref<3x4xi32>, vector<4xi32>
    %all = vector.outerproduct %most, %top, %sum : vector<2xi32>, vector<4xi32>
    vector.transfer_write %all, %c[%i, %c0] : vector<2x4xi32>, memref<?x4xi32>
  }
  return
}
