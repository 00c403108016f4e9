// RUN: tile-opt --bind-to-pipe --split-input-file --verify-diagnostics %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>
!l1 = memref<256xf16, #tile.space<l1>>
!l0a = memref<256xf16, #tile.space<l0a>>

// CHECK-LABEL: @buffers(
// CHECK:      %pipe = ascendc.tpipe
// CHECK-NEXT: %ub = ascendc.tbuf %pipe : memref<768xui8, #tile.space<ub>>
// CHECK-NEXT: %a = ascendc.get_with_offset %ub, 0 :
// CHECK-NEXT: %b = ascendc.get_with_offset %ub, 512 :
// CHECK-NEXT: exp %b, %a
func.func @buffers() attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 512} : !row
  ascendc.exp %b, %a, count = 64 : !row, !row
  func.return
}

// Offsets count from the end of the queues.
// CHECK-LABEL: @after_queues(
// CHECK:      ascendc.tque
// CHECK-NEXT: %ub = ascendc.tbuf %pipe : memref<288xui8
// CHECK-NEXT: %a = ascendc.get_with_offset %ub, 32 :
func.func @after_queues() attributes {tile.kernel, tile.target = "ascendc"} {
  %pipe = ascendc.tpipe
  %queue = ascendc.tque %pipe, "VECIN", 2 x 256
  %a = memref.alloc() {tile.address = 544} : !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  func.return
}

// CHECK-LABEL: @two_memories(
// CHECK:      %l1 = ascendc.tbuf %pipe : memref<512xui8, #tile.space<l1>>
// CHECK-NEXT: %l0a = ascendc.tbuf %pipe : memref<512xui8, #tile.space<l0a>>
func.func @two_memories() attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !l1
  %b = memref.alloc() {tile.address = 0} : !l0a
  ascendc.load_data %b, %a, repeat_times = 1, src_stride = 1 : !l0a, !l1
  func.return
}

// Each pair of event and id gets one id from the pool.
// CHECK-LABEL: @flags(
// CHECK:      [[FIVE:%.*]] = ascendc.alloc_event_id %pipe, "MTE2_V"
// CHECK-NEXT: [[TWO:%.*]] = ascendc.alloc_event_id %pipe, "MTE2_V"
// CHECK-NEXT: [[BACK:%.*]] = ascendc.alloc_event_id %pipe, "V_MTE2"
// CHECK-NEXT: set_flag event = MTE2_V, id = [[FIVE]]
// CHECK-NEXT: set_flag event = MTE2_V, id = [[TWO]]
// CHECK-NEXT: wait_flag event = MTE2_V, id = [[FIVE]]
// CHECK-NEXT: wait_flag event = MTE2_V, id = [[TWO]]
// CHECK-NEXT: set_flag event = V_MTE2, id = [[BACK]]
// CHECK-NEXT: wait_flag event = V_MTE2, id = [[BACK]]
func.func @flags() attributes {tile.kernel, tile.target = "ascendc"} {
  ascendc.set_flag event = MTE2_V, id = 5
  ascendc.set_flag event = MTE2_V, id = 2
  ascendc.wait_flag event = MTE2_V, id = 5
  ascendc.wait_flag event = MTE2_V, id = 2
  ascendc.set_flag event = V_MTE2, id = 5
  ascendc.wait_flag event = V_MTE2, id = 5
  func.return
}

// -----

func.func @unplaced() attributes {tile.kernel, tile.target = "ascendc"} {
  // expected-error @+1 {{%a has no address}}
  %a = memref.alloc() : memref<64xf32, #tile.space<ub>>
  func.return
}

// -----

func.func @pool_is_empty() attributes {tile.kernel, tile.target = "ascendc"} {
  %pipe = ascendc.tpipe
  %queue = ascendc.tque %pipe, "VECIN", 8 x 32
  // expected-error @+1 {{event V_MTE2 has 8 ids, and they are all taken}}
  ascendc.set_flag event = V_MTE2, id = 0
  func.return
}
