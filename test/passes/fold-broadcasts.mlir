// RUN: tile-opt --fold-broadcasts %s | filecheck %s
// RUN: tile-opt --lower-to-ascendc %s | filecheck %s --check-prefix ASC
// RUN: tile-opt --lower-to-pto %s | filecheck %s --check-prefix PTO

!tile = memref<8x128xf32, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>
!row = memref<128xf32, #tile.space<ub>>

// A column becomes a block a row. A row is read where it lies, unless it changes first.
// CHECK-LABEL: @folded
// CHECK:      tile.brcb ins(%column : {{.*}}) outs(%[[BLOCKS:.*]] : memref<8x8xf32
// CHECK-NEXT: tile.with_repeated ins(%x, %[[BLOCKS]] : {{.*}} op = div swapped
// CHECK-NEXT: tile.with_repeated ins(%x, %row : {{.*}} op = sub
// CHECK:      tile.copy %row to %[[KEPT:.*]] :
// CHECK-NEXT: tile.exp
// CHECK-NEXT: tile.with_repeated ins(%x, %[[KEPT]] : {{.*}} op = mul

// ASC-LABEL: @folded
// ASC:       ascendc.brcb
// ASC:       ascendc.div {{.*}} repeat = 8, {{.*}}src0_blk = 0, {{.*}}src0_rep = 1, src1_rep = 16
// ASC:       ascendc.sub {{.*}} repeat = 8, {{.*}}src1_rep = 0

// PTO-LABEL: @folded
// PTO:       pto.trowexpanddiv
// PTO:       pto.tcolexpandsub
func.func @folded(%gm: memref<8x128xf32>, %value: f32) attributes {tile.kernel, tile.cores = 1} {
  %x = memref.alloc() : !tile
  %wide = memref.alloc() : !tile
  %column = memref.alloc() : !column
  %row = memref.alloc() : !row
  tile.copy %gm to %x : memref<8x128xf32>, !tile
  tile.fill ins(%value : f32) outs(%column : !column)
  tile.fill ins(%value : f32) outs(%row : !row)
  tile.broadcast ins(%column : !column) outs(%wide : !tile)
  tile.div ins(%wide, %x : !tile, !tile) outs(%x : !tile)
  tile.broadcast ins(%row : !row) outs(%wide : !tile)
  tile.sub ins(%x, %wide : !tile, !tile) outs(%x : !tile)
  tile.broadcast ins(%row : !row) outs(%wide : !tile)
  tile.exp ins(%row : !row) outs(%row : !row)
  tile.mul ins(%wide, %x : !tile, !tile) outs(%x : !tile)
  tile.copy %x to %gm : !tile, memref<8x128xf32>
  func.return
}

// A broadcast stays if a loop uses it from outside, or if anything else needs the wide tile.
// CHECK-LABEL:   @kept
// CHECK-COUNT-2: tile.broadcast
// CHECK-NOT:     tile.with_repeated
func.func @kept(%gm: memref<8x128xf32>, %n: index) attributes {tile.kernel, tile.cores = 1} {
  %c1 = arith.constant 1 : index
  %x = memref.alloc() : !tile
  %wide = memref.alloc() : !tile
  %column = memref.alloc() : !column
  tile.copy %gm to %x : memref<8x128xf32>, !tile
  tile.reduce_max ins(%x : !tile) outs(%column : !column) dim = 1
  tile.broadcast ins(%column : !column) outs(%wide : !tile)
  scf.for %i = %c1 to %n step %c1 {
    tile.mul ins(%x, %wide : !tile, !tile) outs(%x : !tile)
  }
  tile.broadcast ins(%column : !column) outs(%wide : !tile)
  tile.sub ins(%x, %wide : !tile, !tile) outs(%x : !tile)
  tile.copy %wide to %gm : !tile, memref<8x128xf32>
  func.return
}
