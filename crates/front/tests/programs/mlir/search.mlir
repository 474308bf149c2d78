// c: int search(MEMREF1, int);
// call: int *a = I32_BELOW(n, 40); RESULT(search(VECTOR(a, n), 9));
func.func private @steps(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %end:2 = scf.while (%x = %start, %count = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %x, %c1 : i32
    scf.condition(%more) %count, %x : i32, i32
  } do {
  ^bb0(%count: i32, %x: i32):
    %odd = arith.trunci %x : i32 to i1
    %next = scf.if %odd -> i32 {
      %0 = arith.muli %x, %c3 : i32
      %1 = arith.addi %0, %c1 : i32
      scf.yield %1 : i32
    } else {
      %0 = arith.shrui %x, %c1 exact : i32
      scf.yield %0 : i32
    }
    %counted = arith.addi %count, %c1 : i32
    scf.yield %next, %counted : i32, i32
  }
  return %end#0 : i32
}

func.func @search(%a: memref<?xi32>, %wanted: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  cf.br ^test(%c0, %wanted : index, i32)
^test(%i: index, %sum: i32):
  %more = arith.cmpi ult, %i, %n : index
  cf.cond_br %more, ^body, ^done(%sum : i32)
^next(%new: i32):
  %after = arith.addi %i, %c1 : index
  cf.br ^test(%after, %new : index, i32)
^body:
  %x = memref.load %a[%i] : memref<?xi32>
  %steps = func.call @steps(%x) : (i32) -> i32
  %added = arith.addi %sum, %steps : i32
  cf.switch %x : i32, [default: ^next(%added : i32), 9: ^done(%added : i32), 3: ^next(%x : i32), -4: ^done(%x : i32)]
^done(%result: i32):
  %valid = arith.cmpi sge, %n, %c0 : index
  %kind = arith.andi %n, %c1 : index
  %chosen = scf.index_switch %kind -> i32
  case 1 { scf.yield %result : i32 }
  default {
    %0 = scf.execute_region -> i32 {
      %1 = arith.subi %wanted, %result : i32
      scf.yield %1 : i32
    }
    scf.yield %0 : i32
  }
  %final = arith.select %valid, %chosen, %wanted : i32
  return %final : i32
}
