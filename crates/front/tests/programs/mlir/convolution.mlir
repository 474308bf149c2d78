// c: void layer(int8_t *, int8_t *, int8_t *);
// call: int8_t *image = I8(7 * 7 * 2), *filter = I8(3 * 3 * 2 * 4); layer(image, filter, I8(2 * 2 * 4));
// before: --convert-linalg-to-affine-loops
// before: --convert-linalg-to-loops
// bare pointers
#all = affine_map<(n, h, w, c) -> (n, h, w, c)>
func.func @layer(%image: memref<1x7x7x2xi8>, %filter: memref<3x3x2x4xi8>, %out: memref<1x2x2x4xi8>) {
  %zero = arith.constant 0 : i32
  %most = arith.constant 127 : i32
  %shift = arith.constant 8 : i32
  %sums = memref.alloca() : memref<1x3x3x4xi32>
  %pooled = memref.alloca() : memref<1x2x2x4xi32>
  %window = memref.alloca() : memref<2x2xi32>
  linalg.fill ins(%zero : i32) outs(%sums : memref<1x3x3x4xi32>)
  linalg.fill ins(%zero : i32) outs(%pooled : memref<1x2x2x4xi32>)
  linalg.fill ins(%zero : i32) outs(%window : memref<2x2xi32>)
  linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%image, %filter : memref<1x7x7x2xi8>, memref<3x3x2x4xi8>) outs(%sums : memref<1x3x3x4xi32>)
  linalg.pooling_nhwc_max ins(%sums, %window : memref<1x3x3x4xi32>, memref<2x2xi32>) outs(%pooled : memref<1x2x2x4xi32>)
  linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%pooled : memref<1x2x2x4xi32>) outs(%out : memref<1x2x2x4xi8>) {
  ^bb0(%sum: i32, %old: i8):
    %channel = linalg.index 3 : index
    %bias = arith.index_cast %channel : index to i32
    %0 = arith.shrsi %sum, %shift : i32
    %1 = arith.addi %0, %bias overflow<nsw> : i32
    %2 = arith.minsi %1, %most : i32
    %3 = arith.trunci %2 : i32 to i8
    linalg.yield %3 : i8
  }
  return
}
