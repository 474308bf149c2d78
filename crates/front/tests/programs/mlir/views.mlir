// c: void views(MEMREF2, MEMREF1);
// call: int16_t *a = I16((n + 1) * 6); int8_t *bytes = I8(40); views(MATRIX(a, n + 1, 6), VECTOR(bytes, 40));
// before: --convert-linalg-to-affine-loops
!column = memref<?xi16, strided<[6], offset: 1>>
func.func @views(%a: memref<?x6xi16>, %bytes: memref<40xi8>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %a, %c0 : memref<?x6xi16>
  %column = memref.subview %a[0, 1] [%n, 1] [1, 1] : memref<?x6xi16> to !column
  %flat = memref.collapse_shape %a [[0, 1]] : memref<?x6xi16> into memref<?xi16>
  %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [%n, 2, 3] : memref<?xi16> into memref<?x2x3xi16>
  %turned = memref.transpose %a (i, j) -> (j, i) : memref<?x6xi16> to memref<6x?xi16, strided<[1, 6]>>
  %last = memref.reinterpret_cast %a to offset: [5], sizes: [%n], strides: [6]
    : memref<?x6xi16> to memref<?xi16, strided<[6], offset: 5>>
  %copy = memref.alloc(%n) {alignment = 64} : memref<?xi16>
  linalg.copy ins(%column : !column) outs(%copy : memref<?xi16>)
  affine.for %i = 0 to %n {
    memref.alloca_scope {
      %scratch = memref.alloca(%n) : memref<?xi16>
      memref.copy %copy, %scratch : memref<?xi16> to memref<?xi16>
      %0 = memref.load %scratch[%i] : memref<?xi16>
      %1 = affine.load %cube[%i, 1, 0] : memref<?x2x3xi16>
      %2 = affine.load %turned[2, %i] : memref<6x?xi16, strided<[1, 6]>>
      %3 = arith.addi %0, %1 : i16
      %4 = arith.xori %3, %2 : i16
      affine.store %4, %last[%i] : memref<?xi16, strided<[6], offset: 5>>
    }
  }
  memref.dealloc %copy : memref<?xi16>
  %words = memref.view %bytes[%c4][] : memref<40xi8> to memref<3x3xi32>
  %loose = memref.cast %words : memref<3x3xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %loose
    : memref<?x?xi32, strided<[?, ?], offset: ?>> -> memref<i32>, index, index, index, index, index
  %stride = arith.index_cast %strides#0 : index to i32
  memref.store %stride, %loose[%strides#1, %offset] : memref<?x?xi32, strided<[?, ?], offset: ?>>
  return
}
