// c: int stencil(index, MEMREF2);
// call: int *a = I32_BELOW(n * 9, 1000); RESULT(stencil(n, MATRIX(a, n, 9)));
#inner = affine_set<(i, j)[n] : (i - 1 >= 0, n - 2 >= i, j mod 2 == 0)>
func.func @stencil(%n: index, %a: memref<?x9xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to %n iter_args(%outer = %zero) -> i32 {
    %row = affine.for %j = max affine_map<(i) -> (1, i - 30)>(%i) to min affine_map<(i)[n] -> (8, n - i + 3)>(%i)[%n]
        iter_args(%sum = %outer) -> i32 {
      %value = affine.if #inner(%i, %j)[%n] -> i32 {
        %0 = affine.load %a[%i - 1, %j + 1] : memref<?x9xi32>
        %1 = affine.load %a[symbol(%n) - %i - 1, (%j - 5) mod 3 + (%j - 4) floordiv 4 + 1] : memref<?x9xi32>
        %2 = arith.subi %0, %1 : i32
        affine.yield %2 : i32
      } else {
        %0 = affine.apply affine_map<(i, j) -> ((i - 7) ceildiv 3 * 5 + (-j) floordiv 3)>(%i, %j)
        %1 = arith.index_cast %0 : index to i32
        affine.yield %1 : i32
      }
      affine.store %value, %a[%i, %j] : memref<?x9xi32>
      %next = arith.addi %sum, %value : i32
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  %every, %bits = affine.parallel (%i, %j) = (0, 1) to (symbol(%n), 9) step (3, 2) reduce ("addi", "ori") -> (i32, i32) {
    %flat = affine.linearize_index [%i, %j] by (9) : index
    %place:2 = affine.delinearize_index %flat into (%n, 9) : index, index
    %0 = memref.load %a[%place#0, %place#1] : memref<?x9xi32>
    affine.yield %0, %0 : i32, i32
  }
  %0 = arith.xori %total, %every : i32
  %1 = arith.addi %0, %bits : i32
  return %1 : i32
}
