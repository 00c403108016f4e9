// RUN: tile-opt --schedule-linalg --split-input-file %s | filecheck %s

// A result becomes an argument. A cast and a ReLU go into the store, and a transpose into the mma.
// CHECK-LABEL: func.func @layer
// CHECK-SAME:  %result: memref<20x40xf16>) attributes {tile.kernel}
// CHECK:       tile.mma {{.*}} transpose_b
// CHECK-NOT:   space<ub>
// CHECK:       tile.copy %sum to %result[{{.*}}] relu
!y = tensor<20x40xf16>
func.func @layer(%x: tensor<20x30xf16>, %w: tensor<40x30xf16>) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %p = linalg.matmul_transpose_b ins(%x, %w : tensor<20x30xf16>, tensor<40x30xf16>) outs(%zeros : !y) -> !y
  %y = linalg.max ins(%p, %zeros : !y, !y) outs(%p : !y) -> !y
  func.return %y : !y
}

// CHECK-LABEL: func.func private @helper
// CHECK-NEXT:  "linalg.copy"
func.func private @helper(%x: memref<4xf32>) {
  linalg.copy ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  func.return
}

// CHECK: func.func @plain() {
func.func @plain() {
  func.return
}

// -----

// Products meet in a workspace, and the second adds to what its output holds.
// CHECK-LABEL: func.func @chain
// CHECK-SAME:  %scratch: memref<?x16xf16> {tile.workspace = ["dim(0, 0)"]}
// CHECK:       tile.require {{.*}} "the operands of linalg.matmul must agree in shape"
// CHECK:       tile.copy %{{.*}} to %scratch[
// CHECK:       tile.sync_all
// CHECK:       tile.copy %scratch[
// CHECK:       tile.copy %{{.*}} to %y[{{.*}}] atomic_add
!m = memref<?x16xf16>
!w = memref<16x16xf16>
func.func @chain(%x: !m, %w: !w, %y: !m) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f16
  %rows = memref.dim %x, %c0 : !m
  %t = memref.alloc(%rows) : !m
  linalg.fill ins(%zero : f16) outs(%t : !m)
  linalg.matmul ins(%x, %w : !m, !w) outs(%t : !m)
  linalg.matmul ins(%t, %w : !m, !w) outs(%y : !m)
  func.return
}

// -----

// Any other epilogue runs on the vector cores, with no pass through a whole tensor.
// CHECK-LABEL: func.func @gated
// CHECK-NOT:   tile.workspace
// CHECK:       tile.sub_core_id
// CHECK:       tile.copy {{.*}}space<l0c>{{.*}}space<ub>
// CHECK:       tile.exp
// CHECK:       tile.mul
// CHECK-NOT:   tile.sync_all
!m = tensor<32x32xf32>
func.func @gated(%x: !m) -> !m {
  %zeros = arith.constant dense<0.0> : !m
  %p = linalg.matmul ins(%x, %x : !m, !m) outs(%zeros : !m) -> !m
  %e = linalg.exp ins(%p : !m) outs(%p : !m) -> !m
  %y = linalg.mul ins(%e, %p : !m, !m) outs(%p : !m) -> !m
  func.return %y : !m
}
