// RUN: tile-opt --assign-queues --split-input-file --verify-diagnostics %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>
!gm = memref<64xf32>

// CHECK-LABEL: @in_and_out(
// CHECK:      %pipe = ascendc.tpipe
// CHECK-NEXT: %a_queue = ascendc.tque %pipe, "VECIN", 1 x 256
// CHECK-NEXT: %b_queue = ascendc.tque %pipe, "VECOUT", 1 x 256
// CHECK-NEXT: [[EMPTY:%.*]] = ascendc.alloc_tensor %a_queue
// CHECK-NEXT: data_copy [[EMPTY]], %x
// CHECK-NEXT: en_que %a_queue, [[EMPTY]]
// CHECK-NEXT: [[RESULT:%.*]] = ascendc.alloc_tensor %b_queue
// CHECK-NEXT: [[FULL:%.*]] = ascendc.de_que %a_queue
// CHECK-NEXT: exp [[RESULT]], [[FULL]]
// CHECK-NEXT: free_tensor %a_queue, [[FULL]]
// CHECK-NEXT: en_que %b_queue, [[RESULT]]
// CHECK-NEXT: [[DONE:%.*]] = ascendc.de_que %b_queue
// CHECK-NEXT: data_copy %y, [[DONE]]
// CHECK-NEXT: free_tensor %b_queue, [[DONE]]
func.func @in_and_out(%x: !gm, %y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %b, %a, count = 64 : !row, !row
  ascendc.data_copy %y, %b, count = 64 : !gm, !row
  func.return
}

// The tensor is held around the loop. A buffer that no copy touches stays an allocation.
// CHECK-LABEL: @read_in_a_loop(
// CHECK:      %b = memref.alloc()
// CHECK:      de_que %a_queue
// CHECK-NEXT: scf.for
// CHECK-NEXT: exp %b
// CHECK-NEXT: }
// CHECK-NEXT: free_tensor %a_queue
func.func @read_in_a_loop(%x: !gm, %n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    ascendc.exp %b, %a, count = 64 : !row, !row
  }
  func.return
}

// A queue joins two pipes, and this buffer meets three.
// CHECK-LABEL: @loaded_and_stored(
// CHECK-NOT:  tque
// CHECK:      return
func.func @loaded_and_stored(%x: !gm, %y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %a, %a, count = 64 : !row, !row
  ascendc.data_copy %y, %a, count = 64 : !gm, !row
  func.return
}

// CHECK-LABEL: @pinned(
// CHECK-NOT:  tque
// CHECK:      return
func.func @pinned(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// CHECK-LABEL: @flagged_by_hand(
// CHECK-NOT:  tque
// CHECK:      return
func.func @flagged_by_hand(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.set_flag event = MTE2_V, id = 0
  ascendc.wait_flag event = MTE2_V, id = 0
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// A position has at most four queues.
// CHECK-LABEL: @five_inputs(
// CHECK:      %fourth_queue = ascendc.tque
// CHECK-NOT:  tque
// CHECK:      %fifth = memref.alloc()
func.func @five_inputs(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %first = memref.alloc() : !row
  ascendc.data_copy %first, %x, count = 64 : !row, !gm
  ascendc.exp %first, %first, count = 64 : !row, !row
  %second = memref.alloc() : !row
  ascendc.data_copy %second, %x, count = 64 : !row, !gm
  ascendc.exp %second, %second, count = 64 : !row, !row
  %third = memref.alloc() : !row
  ascendc.data_copy %third, %x, count = 64 : !row, !gm
  ascendc.exp %third, %third, count = 64 : !row, !row
  %fourth = memref.alloc() : !row
  ascendc.data_copy %fourth, %x, count = 64 : !row, !gm
  ascendc.exp %fourth, %fourth, count = 64 : !row, !row
  %fifth = memref.alloc() : !row
  ascendc.data_copy %fifth, %x, count = 64 : !row, !gm
  ascendc.exp %fifth, %fifth, count = 64 : !row, !row
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
!gm = memref<64xf32>
!big = memref<24576xf32, #tile.space<ub>>

// The large buffers fit only by sharing memory, so they lose their queues. The small one keeps its.
// CHECK-LABEL: @overflow(
// CHECK:      ascendc.tpipe
// CHECK-NEXT: %small_queue = ascendc.tque
// CHECK-NOT:  tque
// CHECK:      %a = memref.alloc()
// CHECK:      %b = memref.alloc()
func.func @overflow(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %small = memref.alloc() : !row
  ascendc.data_copy %small, %x, count = 64 : !row, !gm
  ascendc.exp %small, %small, count = 64 : !row, !row
  %a = memref.alloc() : !big
  ascendc.data_copy %a, %x, count = 64 : !big, !gm
  ascendc.exp %a, %a, count = 64 : !big, !big
  %b = memref.alloc() : !big
  ascendc.data_copy %b, %x, count = 64 : !big, !gm
  ascendc.exp %b, %b, count = 64 : !big, !big
  func.return
}
