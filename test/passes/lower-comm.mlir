// RUN: tile-opt --legalize-tiles --convert-to-pto --lower-comm %s | filecheck %s
// RUN: tile-opt --lower-to-pto %s | filecheck %s --check-prefix=PLACED

!x = memref<100x300xf32>
!words = memref<8xi32>
!column = memref<100xf32, strided<[300], offset: 7>>
!row = memref<64xf32, #tile.space<ub>>

// A staging tile is no larger than the data, or than 16 KiB.
// CHECK-LABEL: func.func @stages
// CHECK:       pto.view_global %theirs[%c0] shape[%c100, %c300] strides[%c300, %c1]
// CHECK:       %ping_tile = pto.view_tile %ping[%c0] valid %c13, %c300 {{.*}} to !pto.tile_buf<vec, 13x304xf32, valid=?x?>
// CHECK:       pto.tput(%dst, %src, %ping_tile, %pong_tile :
// Elements that lie apart become rows of one element.
// CHECK:       pto.view_global %x[%c7] shape[%c100, %c1] strides[%c300, %c1]
// CHECK:       valid %c100, %c1 {{.*}} to !pto.tile_buf<vec, 100x8xf32, valid=?x?>
// CHECK-NEXT:  pto.tget(
func.func @stages(%x: !x, %y: !x, %peer: index) attributes {tile.kernel} {
  %theirs = pto.peer_view %y[%peer] : !x
  pto.tput(%theirs, %x : !x, !x) {ping_pong}
  %to = memref.subview %x[0, 7] [100, 1] [1, 1] : !x to !column
  %from = memref.subview %theirs[0, 7] [100, 1] [1, 1] : !x to !column
  pto.tget(%to, %from : !column, !column)
  func.return
}

// A fence serves until the next access to anything but a signal. Reads count too.
// CHECK-LABEL: func.func @fences
// CHECK-NOT:   pto.barrier
// CHECK:       pto.fence
// CHECK-NEXT:  pto.tnotify
// CHECK-NEXT:  pto.tnotify
// CHECK:       pto.tload
// CHECK-NEXT:  pto.barrier <PIPE_ALL>
// CHECK-NEXT:  pto.fence
// CHECK-NEXT:  pto.tnotify
func.func @fences(%x: memref<64xf32>, %words: !words, %peer: index) attributes {tile.kernel} {
  %one = arith.constant 1 : i32
  %signal = pto.make_signal %words[%peer] : !words to !pto.signal
  %theirs = pto.peer_view %x[%peer] : memref<64xf32>
  %t = memref.alloc() : !row
  pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op set>}
  pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  tile.copy %theirs to %t : memref<64xf32>, !row
  pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  func.return
}

// A loop that only signals is fenced once. One that also copies is fenced on each trip.
// CHECK-LABEL: func.func @fences_in_loops
// CHECK:       pto.tload
// CHECK-NEXT:  pto.barrier <PIPE_ALL>
// CHECK-NEXT:  pto.fence
// CHECK-NEXT:  scf.for
// CHECK-NEXT:    pto.tnotify
// CHECK:       scf.for
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    pto.fence
// CHECK-NEXT:    pto.tnotify
func.func @fences_in_loops(%x: memref<64xf32>, %words: !words, %n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %signal = pto.make_signal %words[%c0] : !words to !pto.signal
  %t = memref.alloc() : !row
  tile.copy %x to %t : memref<64xf32>, !row
  scf.for %i = %c0 to %n step %c1 {
    pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  }
  scf.for %i = %c0 to %n step %c1 {
    pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
    tile.copy %t to %x : !row, memref<64xf32>
  }
  func.return
}

// A peer view may be the argument itself. Flags keep clear of ids 0 and 1, however many ops use them.
// PLACED-LABEL: func.func @aliases
// PLACED:       pto.tstore
// PLACED-NEXT:  pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID2>]
// PLACED:       pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID2>]
// PLACED:       pto.tget
// PLACED-NOT:   <EVENT_ID0>
// PLACED-NOT:   <EVENT_ID1>
// PLACED:       func.return
func.func @aliases(%x: memref<64xf32>, %y: memref<64xf32>, %peer: index) attributes {tile.kernel} {
  %theirs = pto.peer_view %x[%peer] : memref<64xf32>
  %t = memref.alloc() : !row
  tile.copy %y to %t : memref<64xf32>, !row
  tile.copy %t to %x : !row, memref<64xf32>
  pto.tget(%y, %theirs : memref<64xf32>, memref<64xf32>)
  pto.tget(%y, %theirs : memref<64xf32>, memref<64xf32>)
  pto.tget(%y, %theirs : memref<64xf32>, memref<64xf32>)
  pto.tget(%y, %theirs : memref<64xf32>, memref<64xf32>)
  func.return
}

// CHECK-LABEL: func.func @broadcast
// CHECK:       scf.if
// CHECK-NEXT:    pto.tput(%member, %src, %stage_tile :
// CHECK-NEXT:  } else {
// CHECK-NEXT:    pto.tbroadcast(%group, %src, %stage_tile :
func.func @broadcast(%x: !x, %y: !x, %root: index) attributes {tile.kernel} {
  %group = pto.make_group %y root %root : !x to !pto.parallel_group<100x300xf32>
  pto.tbroadcast(%group, %x : !pto.parallel_group<100x300xf32>, !x)
  func.return
}

!part = memref<4x8xf32, strided<[300, 1]>>

// Dense matrices are one line, and others go row by row.
// CHECK-LABEL: func.func @rows
// CHECK:       pto.build_async_session(%scratch_tile, %space : !pto.tile_buf<vec, 1x256xi8>,
// CHECK:       shape[%c1, %c1, %c1, %c1, %c30000] strides[%c30000, %c30000, %c30000, %c30000, %c1]
// CHECK:       %whole = pto.tput_async(
// CHECK:       scf.for %row = %c0 to %c3 step %c1 {
// CHECK:         pto.tget_async(
// CHECK-NEXT:  }
// CHECK-NEXT:  pto.view_global %x[%c900] shape[%c1, %c1, %c1, %c1, %c8]
// CHECK:       %last = pto.tget_async(
func.func @rows(%x: !x, %y: !x, %space: memref<?xi8>) attributes {tile.kernel} {
  %s = pto.build_async_session(%space : memref<?xi8>) -> !pto.async_session
  %whole = pto.tput_async(%y, %x, %s : !x, !x, !pto.async_session) -> !pto.async_event
  %to = memref.subview %x[0, 0] [4, 8] [1, 1] : !x to !part
  %from = memref.subview %y[0, 0] [4, 8] [1, 1] : !x to !part
  %last = pto.tget_async(%to, %from, %s : !part, !part, !pto.async_session) -> !pto.async_event
  func.return
}

// The scratch tile lives as long as its session is used.
// PLACED-LABEL: func.func @scratch
// PLACED:       %scratch = memref.alloc() {tile.address = [[AT:[0-9]+]] : i64}
// PLACED-NOT:   tile.address = [[AT]] :
// PLACED:       pto.tput_async
func.func @scratch(%x: !x, %y: !x, %space: memref<?xi8>) attributes {tile.kernel} {
  %s = pto.build_async_session(%space : memref<?xi8>) -> !pto.async_session
  pto.tput(%y, %x : !x, !x)
  %e = pto.tput_async(%y, %x, %s : !x, !x, !pto.async_session) -> !pto.async_event
  func.return
}
