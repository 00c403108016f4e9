// RUN: tile-opt --allow-unregistered-dialect --lower-to-ascendc %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>

// CHECK:      "other.global"() {value = 3 : i64}
"other.global"() {value = 3} : () -> ()

// A function without the mark keeps its tile ops, and even its dead ones.
// CHECK-NEXT: func.func @unmarked(%value: f32) {
// CHECK-NEXT:   %dead = arith.addf %value, %value : f32
// CHECK-NEXT:   %row = memref.alloc() : memref<64xf32, #tile.space<ub>>
// CHECK-NEXT:   tile.fill ins(%value : f32)
// CHECK-NEXT:   func.return
func.func @unmarked(%value: f32) {
  %dead = arith.addf %value, %value : f32
  %row = memref.alloc() : !row
  tile.fill ins(%value : f32) outs(%row : !row)
  func.return
}

// CHECK:      builtin.module @inner
// CHECK-NEXT:   func.func @marked({{.*}}other.note = "kept"
// CHECK:          %value = "other.source"() : () -> f32
// CHECK:          ascendc.duplicate {{.*}} scalar = %value
builtin.module @inner {
  func.func @marked(%out: memref<64xf32>) attributes {tile.kernel, other.note = "kept"} {
    %value = "other.source"() : () -> f32
    %row = memref.alloc() : !row
    tile.fill ins(%value : f32) outs(%row : !row)
    tile.copy %row to %out : !row, memref<64xf32>
    func.return
  }
}
