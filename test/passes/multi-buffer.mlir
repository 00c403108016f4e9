// RUN: tile-opt --split-input-file -p legalize-tiles,convert-to-ascendc,multi-buffer %s | filecheck %s
// RUN: tile-opt --split-input-file --lower-to-ascendc %s | filecheck %s --check-prefix QUEUE
// RUN: tile-opt --split-input-file --lower-to-c-api %s | filecheck %s --check-prefix FLAGS
// RUN: tile-opt --split-input-file --disable multi-buffer --lower-to-pto %s | filecheck %s --check-prefix OFF

// OFF-NOT: tile.next_slot

// What passes between pipes gets two slots, outside the whole nest. What V keeps to itself does not.
// CHECK-LABEL: @nest
// CHECK:       %in_slots = memref.alloc() : memref<512xf32, #tile.space<ub>>
// CHECK-NEXT:  %out_slots = memref.alloc() : memref<512xf32, #tile.space<ub>>
// CHECK-NEXT:  scf.for
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      %in = tile.next_slot %in_slots : memref<512xf32, #tile.space<ub>> to memref<256xf32, #tile.space<ub>>
// CHECK-NEXT:      %own = memref.alloc()
// CHECK-NEXT:      %out = tile.next_slot %out_slots

// QUEUE-LABEL: @nest
// QUEUE:       ascendc.tque %pipe, "VECIN", 2 x 1024
// QUEUE-NEXT:  ascendc.tque %pipe, "VECOUT", 2 x 1024

// A flag that lags by one iteration frees each slot, and no inner loop drains it.
// FLAGS-LABEL: @nest
// FLAGS:       asc_sync_notify pipe = V, tpipe = MTE2, id = 0
// FLAGS:       scf.for
// FLAGS-NEXT:    scf.for
// FLAGS:           asc_sync_wait pipe = V, tpipe = MTE2, id = 0
// FLAGS-NEXT:      asc_sync_notify pipe = V, tpipe = MTE2, id = 0
// FLAGS-NEXT:      asc_copy_gm2ub
// FLAGS:           asc_copy_ub2gm
// FLAGS-NEXT:    }
// FLAGS-NEXT:  }
// FLAGS-NEXT:  asc_sync_wait pipe = V, tpipe = MTE2, id = 0
!gm = memref<4x1024xf32>
!tile = memref<256xf32, #tile.space<ub>>
func.func @nest(%x: !gm, %y: !gm) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c256 = arith.constant 256 : index
  %c1024 = arith.constant 1024 : index
  scf.for %i = %c0 to %c4 step %c1 {
    scf.for %j = %c0 to %c1024 step %c256 {
      %in = memref.alloc() : !tile
      %own = memref.alloc() : !tile
      %out = memref.alloc() : !tile
      tile.copy %x[%i, %j] to %in : !gm, !tile
      tile.exp ins(%in : !tile) outs(%own : !tile)
      tile.add ins(%own, %in : !tile, !tile) outs(%out : !tile)
      tile.copy %out to %y[%i, %j] : !tile, !gm
    }
  }
  func.return
}

// -----

// Where not all fit twice, the largest stay single.
// CHECK-LABEL: @crowded
// CHECK:       %narrow_slots = memref.alloc()
// CHECK-NEXT:  scf.for
// CHECK-NEXT:    %wide = memref.alloc()
// CHECK-NEXT:    %narrow = tile.next_slot
!wide = memref<20480xf32, #tile.space<ub>>
!narrow = memref<20480xf16, #tile.space<ub>>
func.func @crowded(%x: memref<81920xf32>, %y: memref<81920xf16>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %step = arith.constant 20480 : index
  %end = arith.constant 81920 : index
  scf.for %i = %c0 to %end step %step {
    %wide = memref.alloc() : !wide
    %narrow = memref.alloc() : !narrow
    tile.copy %x[%i] to %wide : memref<81920xf32>, !wide
    tile.copy %wide to %narrow : !wide, !narrow
    tile.copy %narrow to %y[%i] : !narrow, memref<81920xf16>
  }
  func.return
}

// -----

// A buffer that carries its contents from one iteration to the next stays single.
// CHECK-LABEL: @carried
// CHECK-NOT:   tile.next_slot
!gm = memref<4x256xf32>
!tile = memref<256xf32, #tile.space<ub>>
func.func @carried(%y: !gm, %start: f32) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %power = memref.alloc() : !tile
  tile.fill ins(%start : f32) outs(%power : !tile)
  scf.for %i = %c0 to %c4 step %c1 {
    tile.mul ins(%power, %start : !tile, f32) outs(%power : !tile)
    tile.copy %power to %y[%i, %c0] : !tile, !gm
  }
  func.return
}
