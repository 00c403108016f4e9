// RUN: tile-opt --lower-to-pto %s | tile-opt | tile-translate | filecheck %s
// RUN: tile-translate --to pto --launch-json %t.json %s > %t.cpp && filecheck %s --check-prefix=JSON < %t.json

// JSON:      "name": "words_len"
// JSON:      "kind": "rank",
// JSON-NEXT: "c_type": "int64_t"
// JSON:      "kind": "rank_count",
// JSON:      "kind": "windows",
// JSON-NEXT: "c_type": "void*"

// CHECK:      int64_t words_len   axis 0 of words
// CHECK-NEXT: int64_t rank        this device's rank
// CHECK-NEXT: int64_t rank_count  how many ranks run the kernel
// CHECK-NEXT: void* windows       device pointer to i64[ranks]

!x = memref<?x?xf32>
!words = memref<?xi32>
!group = !pto.parallel_group<?x?xf32>

// CHECK-LABEL: AICORE void ring(
// CHECK:      int64_t rank_count, __gm__ int64_t* windows)
// CHECK:      const int64_t next = after % rank_count;
// CHECK-NEXT: __gm__ float* their_y = (__gm__ float*)((__gm__ uint8_t*)y + (windows[next] - windows[rank]));
// CHECK:      dst(their_y, {y_rows, y_cols}, {y_cols});
// CHECK:      comm::TPUT(dst, src, stage_tile);
// CHECK-NEXT: comm::Signal there(their_words + 1);
// CHECK-NEXT: pipe_barrier(PIPE_ALL);
// CHECK-NEXT: dsb(DSB_DDR);
// CHECK-NEXT: comm::TNOTIFY(there, 1, comm::NotifyOp::AtomicAdd);
// CHECK-NEXT: comm::Signal here(words + 1);
// CHECK-NEXT: comm::TWAIT(here, 1, comm::WaitCmp::GE);
// CHECK:      comm::TGET(dst_2, src_2, ping_tile, pong_tile);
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

// CHECK-LABEL: AICORE void grids(
// CHECK:      comm::Signal2D<4, 8> dense(words);
// CHECK-NEXT: comm::Signal2D<4, 8> part(words + peer, 128);
// CHECK-NEXT: comm::TWAIT(dense, 1, comm::WaitCmp::EQ);
// CHECK:      comm::TWAIT(signals, 1, comm::WaitCmp::LE);
// CHECK-NEXT: const auto met = comm::TTEST(part, 1, comm::WaitCmp::NE);
// CHECK-NEXT: if (met) {
// CHECK:        comm::TPUT<AtomicType::AtomicAdd>(dst, src, stage_tile);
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

// CHECK-LABEL: AICORE void collectives(
// CHECK:      if (!(rank_count <= 64)) {
// CHECK:      decltype(member) members[64];
// CHECK-NEXT: for (int64_t r = 0; r < rank_count; ++r) {
// CHECK:        member.data() + (windows[r] - windows[rank])));
// CHECK:      auto group = comm::ParallelGroup<decltype(member)>::Create(members, rank_count, root);
// CHECK:      comm::TGATHER(group, dst, stage_tile);
// CHECK:      comm::TSCATTER(group, src, ping_tile, pong_tile);
// CHECK:      comm::TREDUCE(group, dst_2, acc_tile, stage_tile_2, comm::ReduceOp::Max);
// CHECK:      comm::TBROADCAST(group, src_2, stage_tile_3);
func.func @collectives(%x: !x, %y: !x, %all: !x, %root: index) attributes {tile.kernel} {
  %group = pto.make_group %x root %root : !x to !group
  pto.comm.tgather(%group, %all : !group, !x)
  pto.comm.tscatter(%group, %all : !group, !x) {ping_pong}
  pto.treduce(%group, %y : !group, !x) {reduceOp = #pto<reduce_op max>}
  pto.tbroadcast(%group, %y : !group, !x)
  func.return
}

!part = memref<?x8xf32, strided<[?, 1]>>

// It names no rank, so it takes none.
// CHECK-LABEL: AICORE void later(
// CHECK-NEXT: int64_t space_len)
// CHECK:      comm::AsyncSession session;
// CHECK-NEXT: const comm::sdma::SdmaBaseConfig config{32768, 0, 1};
// CHECK-NEXT: if (!comm::BuildAsyncSession<comm::DmaEngine::SDMA>(scratch_tile, (__gm__ uint8_t*)space,
// CHECK-NEXT:   session, 2, config, 3)) {
// CHECK:      Shape<1, 1, 1, 1, 8>, Stride<8, 8, 8, 8, 1>> dst(y + row * y_cols);
// CHECK:      const auto put = comm::TPUT_ASYNC<comm::DmaEngine::SDMA>(dst, src, session);
// CHECK:      comm::AsyncEvent event = put;
// CHECK:        event.Wait(session);
// CHECK:        const auto get = comm::TGET_ASYNC<comm::DmaEngine::SDMA>(dst_2, src_2, session);
// CHECK:        event = get;
// CHECK:      const bool valid = event.valid();
// CHECK:      const auto now = event.Test(session);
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

// CHECK-LABEL: void ring_launch(
// CHECK:       int64_t rank_count, void* windows)
// CHECK:       static_cast<int64_t*>(windows));
