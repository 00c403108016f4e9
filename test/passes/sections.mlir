// RUN: tile-opt --lower-to-ascendc %s | filecheck %s --check-prefixes=CHECK,ASCENDC
// RUN: tile-opt --lower-to-c-api %s | filecheck %s --check-prefixes=CHECK,CAPI
// RUN: tile-opt --lower-to-pto %s | filecheck %s --check-prefixes=CHECK,PTO

!g = memref<16x16xf16>
!ws = memref<?x16x16xf16>
!l1 = memref<16x16xf16, #tile.space<l1>>
!ub = memref<16x16xf16, #tile.space<ub>>

// The cube's only shared access is a load, so its set goes on MTE2. The vector cores' set goes on
// MTE3.

// CHECK-LABEL: @hand_over(
// CHECK-SAME:  tile.split
// CHECK-NEXT:  tile.section cube {
// ASCENDC:       cross_core_wait_flag id = 0
// ASCENDC:       data_copy
// ASCENDC-NEXT:  cross_core_set_flag id = 1, pipe = MTE2
// CAPI:          asc_sync_block_wait id = 0
// CAPI:          asc_copy_gm2l1_nd2nz
// CAPI-NEXT:     asc_sync_block_arrive pipe = MTE2, id = 1
// PTO:           pto.sync.wait <PIPE_S>, 0
// PTO:           pto.tload
// PTO-NEXT:      pto.sync.set <PIPE_MTE2>, 1
// CHECK:       tile.section vector {
// ASCENDC:       cross_core_set_flag id = 0, pipe = MTE3
// CAPI:          asc_sync_block_arrive pipe = MTE3, id = 0
// PTO:           pto.sync.set <PIPE_MTE3>, 0
func.func @hand_over(%x: !g, %ws: !ws {tile.workspace}) attributes {tile.kernel, tile.split} {
  %c0 = arith.constant 0 : index
  %block = tile.core_id
  tile.section cube {
    %t = memref.alloc() : !l1
    tile.cross_wait id = 0
    tile.copy %ws[%block, %c0, %c0] to %t : !ws, !l1
    tile.cross_set id = 1
  }
  tile.section vector {
    %sub = tile.sub_core_id
    %is_first = arith.cmpi eq, %sub, %c0 : index
    scf.if %is_first {
      %t = memref.alloc() : !ub
      tile.copy %x to %t : !g, !ub
      tile.copy %t to %ws[%block, %c0, %c0] : !ub, !ws
    }
    tile.cross_set id = 0
    tile.cross_wait id = 1
  }
  func.return
}
