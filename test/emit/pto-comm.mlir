// RUN: tile-opt --lower-to-pto %s | tile-opt | tile-translate | filecheck %s

!x = memref<?x?xf32>
!words = memref<?xi32>
!group = !pto.parallel_group<?x?xf32>

func.func @ring(%x: !x, %y: !x, %words: !words) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %me = pto.rank
  %n = pto.rank_count
  %after = arith.addi %me, %c1 : index
  %next = arith.remsi %after, %n : index
  %their_y = pto.peer_view %y[%next] : !x
  %their_words = pto.peer_view %words[%next] : !words
  pto.tput(%their_y, %x : !x, !x)
  %there = pto.make_signal %their_words[%c1] : !words to !pto.signal
  pto.tnotify(%there, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  %here = pto.make_signal %words[%c1] : !words to !pto.signal
  pto.twait(%here, %one : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}
  pto.tget(%x, %y : !x, !x) {ping_pong}
  func.return
}

func.func @grids(%x: memref<64xf16>, %words: !words, %peer: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %dense = pto.make_signal %words[%c0] : !words to !pto.signal2d<4x8>
  %part = pto.make_signal %words[%peer] : !words to !pto.signal2d<4x8, 128>
  pto.twait(%dense, %one : !pto.signal2d<4x8>, i32) {cmp = #pto<wait_cmp eq>}
  pto.twait(%words, %one : !words, i32) {cmp = #pto<wait_cmp le>}
  %met = pto.ttest(%part, %one : !pto.signal2d<4x8, 128>, i32) {cmp = #pto<wait_cmp ne>} -> i1
  scf.if %met {
    %theirs = pto.peer_view %x[%peer] : memref<64xf16>
    pto.tput(%theirs, %x : memref<64xf16>, memref<64xf16>) {atomicType = #pto<atomic_type atomic_add>}
  }
  func.return
}

func.func @collectives(%x: !x, %y: !x, %all: !x, %root: index) attributes {tile.kernel} {
  %group = pto.make_group %x root %root : !x to !group
  pto.comm.tgather(%group, %all : !group, !x)
  pto.comm.tscatter(%group, %all : !group, !x) {ping_pong}
  pto.treduce(%group, %y : !group, !x) {reduceOp = #pto<reduce_op max>}
  pto.tbroadcast(%group, %y : !group, !x)
  func.return
}

!part = memref<?x8xf32, strided<[?, 1]>>

func.func @later(%x: !x, %y: !x, %space: memref<?xi8>, %rows: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %session = pto.build_async_session(%space : memref<?xi8>) {sync_id = 2, channel_group_idx = 3} -> !pto.async_session
  %from = memref.subview %x[0, 0] [%rows, 8] [1, 1] : !x to !part
  %to = memref.subview %y[0, 0] [%rows, 8] [1, 1] : !x to !part
  %put = pto.tput_async(%to, %from, %session : !part, !part, !pto.async_session) -> !pto.async_event
  %last = scf.for %i = %c0 to %rows step %c1 iter_args(%event = %put) -> (!pto.async_event) {
    %done = pto.wait_async_event(%event, %session : !pto.async_event, !pto.async_session) -> i1
    %get = pto.tget_async(%x, %y, %session : !x, !x, !pto.async_session) -> !pto.async_event
    scf.yield %get : !pto.async_event
  }
  %valid = pto.async_event_valid(%last : !pto.async_event) -> i1
  %now = pto.test_async_event(%last, %session : !pto.async_event, !pto.async_session) -> i1
  %pending = arith.xori %valid, %now : i1
  scf.if %pending {
    %done = pto.wait_async_event(%last, %session : !pto.async_event, !pto.async_session) -> i1
  }
  func.return
}
