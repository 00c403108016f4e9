// RUN: %roundtrip

!x = memref<?x?xf32>
!group = !pto.parallel_group<?x?xf32>

// CHECK-LABEL: func.func @signals
func.func @signals(%words: memref<?xi32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  // CHECK:      %me = pto.rank
  // CHECK-NEXT: %n = pto.rank_count
  // CHECK-NEXT: %theirs = pto.peer_view %words[%c0] : memref<?xi32>
  // CHECK-NEXT: %mine = pto.make_signal %theirs[%me] : memref<?xi32> to !pto.signal
  // CHECK-NEXT: %dense = pto.make_signal %words[%n] : memref<?xi32> to !pto.signal2d<4x8>
  // CHECK-NEXT: %part = pto.make_signal %words[%n] : memref<?xi32> to !pto.signal2d<4x8, 128>
  // CHECK-NEXT: pto.fence
  // CHECK-NEXT: pto.tnotify(%mine, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  // CHECK-NEXT: pto.twait(%dense, %one : !pto.signal2d<4x8>, i32) {cmp = #pto<wait_cmp ge>}
  // CHECK-NEXT: %met = pto.ttest(%words, %one : memref<?xi32>, i32) {cmp = #pto<wait_cmp ne>} -> i1
  %me = pto.rank
  %n = pto.rank_count
  %theirs = pto.peer_view %words[%c0] : memref<?xi32>
  %mine = pto.make_signal %theirs[%me] : memref<?xi32> to !pto.signal
  %dense = pto.make_signal %words[%n] : memref<?xi32> to !pto.signal2d<4x8, 8>
  %part = pto.make_signal %words[%n] : memref<?xi32> to !pto.signal2d<4x8, 128>
  pto.fence
  pto.tnotify(%mine, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  pto.twait(%dense, %one : !pto.signal2d<4x8>, i32) {cmp = #pto<wait_cmp ge>}
  %met = pto.ttest(%words, %one : memref<?xi32>, i32) {cmp = #pto<wait_cmp ne>} -> i1
  func.return
}

// CHECK-LABEL: func.func @staged
func.func @staged(%x: !x, %y: !x, %root: index) attributes {tile.kernel} {
  // CHECK:      pto.tput(%y, %x : memref<?x?xf32>, memref<?x?xf32>) {atomicType = #pto<atomic_type atomic_add>, ping_pong}
  // CHECK-NEXT: pto.tget(%y, %x : memref<?x?xf32>, memref<?x?xf32>)
  // CHECK-NEXT: %all = pto.make_group %x root %root : memref<?x?xf32> to !pto.parallel_group<?x?xf32>
  // CHECK-NEXT: %two = pto.make_group %x root %root : memref<?x?xf32> to !pto.parallel_group<?x?xf32, 2>
  // CHECK-NEXT: pto.comm.tgather(%all, %y : !pto.parallel_group<?x?xf32>, memref<?x?xf32>)
  // CHECK-NEXT: pto.comm.tscatter(%all, %y : {{.*}}) {ping_pong}
  // CHECK-NEXT: pto.tbroadcast(%all, %y : {{.*}})
  // CHECK-NEXT: pto.treduce(%all, %y : {{.*}}) {reduceOp = #pto<reduce_op max>}
  pto.tput(%y, %x : !x, !x) {atomicType = #pto<atomic_type atomic_add>, ping_pong}
  pto.tget(%y, %x : !x, !x)
  %all = pto.make_group %x root %root : !x to !group
  %two = pto.make_group %x root %root : !x to !pto.parallel_group<?x?xf32, 2>
  pto.comm.tgather(%all, %y : !group, !x)
  pto.comm.tscatter(%all, %y : !group, !x) {ping_pong}
  pto.tbroadcast(%all, %y : !group, !x)
  pto.treduce(%all, %y : !group, !x) {reduceOp = #pto<reduce_op max>}
  func.return
}

// CHECK-LABEL: func.func @asynchronous
func.func @asynchronous(%x: !x, %y: !x, %space: memref<?xi8>) attributes {tile.kernel} {
  // CHECK:      %s = pto.build_async_session(%space : memref<?xi8>) {sync_id = 1 : i32} -> !pto.async_session
  // CHECK-NEXT: %put = pto.tput_async(%y, %x, %s : {{.*}}, !pto.async_session) -> !pto.async_event
  // CHECK-NEXT: %get = pto.tget_async(%x, %y, %s : {{.*}}, !pto.async_session) -> !pto.async_event
  // CHECK-NEXT: %valid = pto.async_event_valid(%put : !pto.async_event) -> i1
  // CHECK-NEXT: %now = pto.test_async_event(%put, %s : !pto.async_event, !pto.async_session) -> i1
  // CHECK-NEXT: %done = pto.wait_async_event(%get, %s : !pto.async_event, !pto.async_session) -> i1
  %s = pto.build_async_session(%space : memref<?xi8>) {sync_id = 1 : i32} -> !pto.async_session
  %put = pto.tput_async(%y, %x, %s : !x, !x, !pto.async_session) -> !pto.async_event
  %get = pto.tget_async(%x, %y, %s : !x, !x, !pto.async_session) -> !pto.async_event
  %valid = pto.async_event_valid(%put : !pto.async_event) -> i1
  %now = pto.test_async_event(%put, %s : !pto.async_event, !pto.async_session) -> i1
  %done = pto.wait_async_event(%get, %s : !pto.async_event, !pto.async_session) -> i1
  func.return
}
