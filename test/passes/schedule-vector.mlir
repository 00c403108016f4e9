// RUN: tile-opt --schedule-linalg %s | filecheck %s

// A row is loaded once, and its padding is left out of the reductions.
// CHECK-LABEL: func.func @softmax
// CHECK:      scf.for %{{.*}} = %core to %{{.*}} step %cores {
// CHECK:        tile.copy %x[
// CHECK-NOT:    tile.copy
// CHECK:        tile.reduce_max ins(%{{.*}} : memref<8x500xf32, strided<[504, 1]>, #tile.space<ub>>)
// CHECK-NOT:    tile.copy
// CHECK:        tile.exp
// CHECK-NOT:    tile.copy
// CHECK:        tile.reduce_sum
// CHECK-NOT:    tile.copy
// CHECK:        tile.div
// CHECK-NEXT:   tile.copy %{{.*}} to %y[
// CHECK-NEXT: }
func.func @softmax(%x: memref<4000x500xf32>, %y: memref<4000x500xf32>) {
  linalg.softmax dimension(1) ins(%x : memref<4000x500xf32>) outs(%y : memref<4000x500xf32>)
  func.return
}

// One sum leaves no rows to divide, so the cores divide its merged axes and exchange f32 totals.
// CHECK-LABEL: func.func @total
// CHECK-SAME: %scratch: memref<?x1xf32> {tile.workspace
// CHECK:      tile.collapse %x by [3] : {{.*}} to memref<3000000xf16>
// CHECK:      scf.for %{{.*}} = %core to
// CHECK:        tile.cast
// CHECK:        tile.reduce_sum
// CHECK:      tile.copy %total to %scratch[%core, %c0]
// CHECK-NEXT: tile.sync_all
// CHECK:      tile.copy %scratch[
// CHECK:      scf.if
// CHECK:        tile.copy %{{.*}} to %y :
func.func @total(%x: memref<1000x1000x3xf16>, %y: memref<f16>) {
  linalg.reduce { arith.addf } ins(%x : memref<1000x1000x3xf16>) outs(%y : memref<f16>)
      dimensions = [0, 1, 2]
  func.return
}

// CHECK-LABEL: func.func @transpose
// CHECK:      tile.copy
// CHECK-NEXT: tile.transpose
// CHECK:      tile.copy
func.func @transpose(%x: memref<300x5x200xf16>, %y: memref<200x5x300xf16>) {
  linalg.transpose ins(%x : memref<300x5x200xf16>) outs(%y : memref<200x5x300xf16>)
      permutation = [2, 1, 0]
  func.return
}
