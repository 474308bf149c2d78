// c: float activation(MEMREF1, MEMREF1);
// call: float *x = F32(n); int16_t *q = I16(n); RESULT(activation(VECTOR(x, n), VECTOR(q, n)));
memref.global "private" constant @slopes : memref<2x2xf32> = dense<[[0.125, -1.0], [2.5e-1, 0x40400000]]>
memref.global "private" @calls : memref<f32> = dense<0.0> {alignment = 16}

func.func @activation(%x: memref<?xf32>, %q: memref<?xi16>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %scale = arith.constant 100.0 : f32
  %slopes = memref.get_global @slopes : memref<2x2xf32>
  %calls = memref.get_global @calls : memref<f32>
  %before = memref.load %calls[] : memref<f32>
  %n = memref.dim %x, %c0 : memref<?xf32>
  %total = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%before) -> f32 {
    %value = memref.load %x[%i] : memref<?xf32>
    %negative = arith.cmpf olt, %value, %zero : f32
    %row = arith.index_castui %negative : i1 to index
    %column = arith.andi %i, %c1 : index
    %slope = memref.load %slopes[%row, %column] : memref<2x2xf32>
    %leaky = math.fma %value, %slope, %slope : f32
    %size = math.absf %leaky : f32
    %signed = math.copysign %size, %value : f32
    %scaled = arith.mulf %signed, %scale fastmath<nnan, ninf> : f32
    %finite = math.isfinite %scaled : f32
    %kept = arith.select %finite, %scaled, %zero : f32
    %whole = arith.fptosi %kept : f32 to i16
    memref.store %whole, %q[%i] : memref<?xi16>
    %back = arith.sitofp %whole : i16 to f32
    scf.reduce(%back : f32) {
    ^bb0(%left: f32, %right: f32):
      %0 = arith.subf %left, %right : f32
      scf.reduce.return %0 : f32
    }
  }
  memref.store %total, %calls[] : memref<f32>
  return %total : f32
}
