// RUN: tile-opt --legalize-tiles --convert-to-ascendc %s | filecheck %s

!tile = memref<64xf32, #tile.space<ub>>

// The store is clipped as the load is.
// CHECK-LABEL: @in_place
// CHECK-NOT:   ascendc.duplicate
func.func @in_place(%x: memref<?xf32>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : !tile
  tile.copy %x[%c0] to %a : memref<?xf32>, !tile
  tile.exp ins(%a : !tile) outs(%a : !tile)
  tile.copy %a to %x[%c0] : !tile, memref<?xf32>
  func.return
}

// Another tensor may be longer. The fill follows the copy, and starts where that ends.
// CHECK-LABEL: @to_another
// CHECK:       ascendc.data_copy_pad
// CHECK:       memref.dim %y
// CHECK:       scf.if
// CHECK:       ascendc.duplicate %a[%{{.*}}], scalar = 0, count = %
// CHECK:       ascendc.exp
func.func @to_another(%x: memref<?xf32>, %y: memref<?xf32>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : !tile
  tile.copy %x[%c0] to %a : memref<?xf32>, !tile
  tile.exp ins(%a : !tile) outs(%a : !tile)
  tile.copy %a to %y[%c0] : !tile, memref<?xf32>
  func.return
}
