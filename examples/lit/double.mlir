// RUN: tile-opt --lower-to-ascendc %s | filecheck %s
// RUN: tile-translate --to c-api %s | filecheck %s --check-prefix=CPP

!tile = memref<64xf32, #tile.space<ub>>
func.func @double(%x: memref<64xf32>) attributes {tile.kernel, tile.cores = 1} {
  %t = memref.alloc() : !tile
  tile.copy %x to %t : memref<64xf32>, !tile
  // CHECK: ascendc.add
  // CPP: asc_add(
  tile.add ins(%t, %t : !tile, !tile) outs(%t : !tile)
  tile.copy %t to %x : !tile, memref<64xf32>
  func.return
}
