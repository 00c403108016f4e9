// RUN: tile-opt --legalize-tiles --convert-to-ascendc %s | filecheck %s
// RUN: tile-opt --disable aligned-copies --legalize-tiles --convert-to-ascendc %s | filecheck %s --check-prefix=OFF

// The kernel tests the pitch of a whole tile.
// CHECK:      ascendc.data_copy %a, {{.*}} block_count = 4, block_len = 8
// CHECK-NEXT: } else {
// CHECK:      ascendc.data_copy_pad %a, {{.*}} block_count = 4, block_len = 256
// OFF-NOT:    ascendc.data_copy %
!tile = memref<4x64xf32, #tile.space<ub>>
func.func @pitch(%x: memref<?x?xf32>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : !tile
  tile.copy %x[%c0, %c0] to %a : memref<?x?xf32>, !tile
  tile.exp ins(%a : !tile) outs(%a : !tile)
  tile.copy %a to %x[%c0, %c0] : !tile, memref<?x?xf32>
  func.return
}
