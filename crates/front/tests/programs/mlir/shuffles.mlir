// c: int shuffles(MEMREF1, index);
// call: int16_t *a = I16(64); RESULT(shuffles(VECTOR(a, 8), n & 3));
func.func @shuffles(%a: memref<8xvector<8xi16>>, %lane: index) -> i32 {
  %0 = affine.load %a[0] : memref<8xvector<8xi16>>
  %1 = affine.load %a[1] : memref<8xvector<8xi16>>
  %grid = vector.shape_cast %0 : vector<8xi16> to vector<2x4xi16>
  %even, %odd = vector.deinterleave %1 : vector<8xi16> -> vector<4xi16>
  %replaced = vector.insert %odd, %grid[0] : vector<4xi16> into vector<2x4xi16>
  %picked = vector.extract %grid[1, %lane] : i16 from vector<2x4xi16>
  %marked = vector.insert %picked, %replaced[1, 2] : i16 into vector<2x4xi16>
  %turned = vector.transpose %marked, [1, 0] : vector<2x4xi16> to vector<4x2xi16>
  %flat = vector.shape_cast %turned : vector<4x2xi16> to vector<8xi16>
  affine.store %flat, %a[2] : memref<8xvector<8xi16>>
  %row = vector.extract %grid[1] : vector<4xi16> from vector<2x4xi16>
  %zipped = vector.interleave %even, %row : vector<4xi16> -> vector<8xi16>
  %part = vector.extract_strided_slice %1 {offsets = [3], sizes = [2], strides = [1]} : vector<8xi16> to vector<2xi16>
  %patched = vector.insert_strided_slice %part, %zipped {offsets = [5], strides = [1]} : vector<2xi16> into vector<8xi16>
  affine.store %patched, %a[3] : memref<8xvector<8xi16>>
  %mixed = vector.shuffle %part, %0 [9, 0, 1, 2, 2, 5, 1, 7] : vector<2xi16>, vector<8xi16>
  %mask = vector.constant_mask [5] : vector<8xi1>
  %steps = vector.step : vector<8xindex>
  %numbers = arith.index_cast %steps : vector<8xindex> to vector<8xi16>
  %table = arith.constant dense<[1, -2, 3, -4, 5, -6, 7, -32768]> : vector<8xi16>
  %scaled = arith.muli %numbers, %table : vector<8xi16>
  %chosen = arith.select %mask, %mixed, %scaled : vector<8xi1>, vector<8xi16>
  affine.store %chosen, %a[4] : memref<8xvector<8xi16>>
  %words = vector.bitcast %chosen : vector<8xi16> to vector<4xi32>
  %word:4 = vector.to_elements %words : vector<4xi32>
  %result = vector.reduction <xor>, %words, %word#2 : vector<4xi32> into i32
  return %result : i32
}
