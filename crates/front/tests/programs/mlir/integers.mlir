// c: void integers(int, MEMREF1, MEMREF2);
// call: int *a = I32(n + 1), *out = I32(8 * n); integers(n, VECTOR(a, n + 1), MATRIX(out, n, 8));
func.func @integers(%n: i32, %a: memref<?xi32>, %out: memref<?x8xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %shift = arith.constant 0x18 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for unsigned %k = %zero to %n step %one : i32 {
    %i = arith.index_castui %k : i32 to index
    %j = arith.addi %i, %c1 : index
    %x = memref.load %a[%i] : memref<?xi32>
    %y = memref.load %a[%j] : memref<?xi32>
    %small = arith.shrsi %y, %shift : i32
    %divisor = arith.ori %small, %one : i32
    %0 = arith.ceildivsi %x, %divisor : i32
    %1 = arith.floordivsi %x, %divisor : i32
    %2 = arith.ceildivui %x, %divisor : i32
    %low, %3 = arith.mulsi_extended %x, %y : i32
    %product:2 = arith.mului_extended %x, %y : i32
    %sum, %carry = arith.addui_extended %x, %y : i32, i1
    %5 = arith.extsi %carry : i1 to i32
    %leading = math.ctlz %small : i32
    %ones = math.ctpop %x : i32
    %size = math.absi %small : i32
    %mixed = arith.maxui %leading, %size : i32
    %6 = arith.muli %mixed, %ones : i32
    %rest = arith.remsi %x, %divisor : i32
    %7 = math.ipowi %rest, %three : i32
    %row = vector.from_elements %0, %1, %2, %3, %product#1, %5, %6, %7 : vector<8xi32>
    vector.store %row, %out[%i, %c0] : memref<?x8xi32>, vector<8xi32>
  }
  return
}
