// c: float dot(MEMREF1, MEMREF1, MEMREF1);
// call: float *x = F32(n), *y = F32(n); int *order = I32_BELOW(n + 3, n); RESULT(dot(VECTOR(x, n), VECTOR(y, n), VECTOR(order, n + 3)));
func.func @dot(%x: memref<?xf32>, %y: memref<?xf32>, %order: memref<?xi32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %padding = arith.constant 0.5 : f32
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  %n = memref.dim %x, %c0 : memref<?xf32>
  %sums = scf.for %i = %c0 to %n step %c4 iter_args(%sum = %zeros) -> vector<4xf32> {
    %left = arith.subi %n, %i : index
    %mask = vector.create_mask %left : vector<4xi1>
    %a = vector.transfer_read %x[%i], %padding : memref<?xf32>, vector<4xf32>
    %b = vector.maskedload %y[%i], %mask, %zeros : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %places = vector.load %order[%i] : memref<?xi32>, vector<4xi32>
    %c = vector.gather %x[%c0][%places], %mask, %a : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %next = vector.fma %a, %b, %sum : vector<4xf32>
    vector.transfer_write %c, %y[%i] : vector<4xf32>, memref<?xf32>
    vector.maskedstore %x[%i], %mask, %b : memref<?xf32>, vector<4xi1>, vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  %total = vector.reduction <add>, %sums, %padding : vector<4xf32> into f32
  return %total : f32
}
