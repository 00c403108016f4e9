// RUN: tile-opt --split-input-file --verify-diagnostics %s

func.func @k(%l: memref<16xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{a signal is an i32, found f32}}
  %s = pto.make_signal %l[%c0] : memref<16xf32> to !pto.signal
  func.return
}

// -----

func.func @k(%l: memref<16xf32>) attributes {tile.kernel} {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{a signal is an i32, found f32}}
  pto.twait(%l, %one : memref<16xf32>, i32) {cmp = #pto<wait_cmp eq>}
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %c4 = arith.constant 4 : index
  // expected-error @+1 {{signals 4 to 16 are out of bounds of 16xi32}}
  %s = pto.make_signal %w[%c4] : memref<16xi32> to !pto.signal2d<2x5, 8>
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{rows that are apart}}
  %s = pto.make_signal %w[%c0] : memref<16xi32> to !pto.signal2d<2x5, 4>
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{pto.tnotify takes one signal, found 16xi32}}
  pto.tnotify(%w, %one : memref<16xi32>, i32) {notifyOp = #pto<notify_op set>}
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{a signal's value is an i32, found index}}
  pto.twait(%w, %c0 : memref<16xi32>, index) {cmp = #pto<wait_cmp eq>}
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{pto.twait needs the option 'cmp'}}
  pto.twait(%w, %one : memref<16xi32>, i32)
  func.return
}

// -----

func.func @k(%w: memref<16xi32>) attributes {tile.kernel} {
  %one = arith.constant 1 : i32
  // expected-error @+1 {{pto.ttest gives i1}}
  pto.ttest(%w, %one : memref<16xi32>, i32) {cmp = #pto<wait_cmp eq>}
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %r = arith.constant -1 : index
  // expected-error @+1 {{a rank must be from 0 to 63, found -1}}
  %p = pto.peer_view %f[%r] : memref<4x8xf32>
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %p = pto.peer_view %f[%c0] : memref<4x8xf32>
  // expected-error @+1 {{pto.peer_view takes an argument of the kernel}}
  %q = pto.peer_view %p[%c0] : memref<4x8xf32>
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>, %g: memref<4x9xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{needs src and dst of one shape, found 4x9xf32 and 4x8xf32}}
  pto.tput(%f, %g : memref<4x8xf32>, memref<4x9xf32>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>, %h: memref<4x8xf16>) attributes {tile.kernel} {
  // expected-error @+1 {{needs src and dst of one element type, found 4x8xf16 and 4x8xf32}}
  pto.tget(%f, %h : memref<4x8xf32>, memref<4x8xf16>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %t = memref.alloc() : memref<4x8xf32, #tile.space<ub>>
  // expected-error @+1 {{src must be a tensor in gm}}
  pto.tput(%f, %t : memref<4x8xf32>, memref<4x8xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{pto.tget has no option 'atomicType'}}
  pto.tget(%f, %f : memref<4x8xf32>, memref<4x8xf32>) {atomicType = #pto<atomic_type atomic_add>}
  func.return
}

// -----

func.func @k(%u: memref<4x8xui8>) attributes {tile.kernel} {
  // expected-error @+1 {{found ui8}}
  pto.tput(%u, %u : memref<4x8xui8>, memref<4x8xui8>) {atomicType = #pto<atomic_type atomic_add>}
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{pto.tput takes (dst, src), (dst, src, stage) or (dst, src, ping, pong)}}
  pto.tput(%f : memref<4x8xf32>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %flat = memref.alloc() : memref<64xf32, #tile.space<ub>>
  %t = pto.view_tile %flat[%c0] : memref<64xf32, #tile.space<ub>> to !pto.tile_buf<vec, 4x8xf32>
  // expected-error @+1 {{staging tiles are distinct and of one type}}
  pto.tput(%f, %f, %t, %t : memref<4x8xf32>, memref<4x8xf32>, !pto.tile_buf<vec, 4x8xf32>, !pto.tile_buf<vec, 4x8xf32>)
  func.return
}

// -----

func.func @k(%h: memref<4x8xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %flat = memref.alloc() : memref<64xf32, #tile.space<ub>>
  %t = pto.view_tile %flat[%c0] : memref<64xf32, #tile.space<ub>> to !pto.tile_buf<vec, 4x8xf32>
  // expected-error @+1 {{a staging tile must be row-major and of f16}}
  pto.tput(%h, %h, %t : memref<4x8xf16>, memref<4x8xf16>, !pto.tile_buf<vec, 4x8xf32>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %c2 = arith.constant 2 : index
  // expected-error @+1 {{the root must be from 0 to 1, found 2}}
  %group = pto.make_group %f root %c2 : memref<4x8xf32> to !pto.parallel_group<4x8xf32, 2>
  func.return
}

// -----

func.func @k(%g: memref<4x9xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{a group of 4x8xf32 cannot be made from 4x9xf32}}
  %group = pto.make_group %g root %c0 : memref<4x9xf32> to !pto.parallel_group<4x8xf32, 2>
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %p = pto.peer_view %f[%c0] : memref<4x8xf32>
  // expected-error @+1 {{a group is made from this rank's own view}}
  %group = pto.make_group %p root %c0 : memref<4x8xf32> to !pto.parallel_group<4x8xf32, 2>
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{the first operand of pto.tbroadcast must be a pto.make_group}}
  pto.tbroadcast(%f, %f : memref<4x8xf32>, memref<4x8xf32>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %group = pto.make_group %f root %c0 : memref<4x8xf32> to !pto.parallel_group<4x8xf32, 2>
  // expected-error @+1 {{the members have 8 rows in all, and 4x8xf32 has only 4}}
  pto.comm.tgather(%group, %f : !pto.parallel_group<4x8xf32, 2>, memref<4x8xf32>)
  func.return
}

// -----

func.func @k(%f: memref<4x8xf32>, %g: memref<4x9xf32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %group = pto.make_group %f root %c0 : memref<4x8xf32> to !pto.parallel_group<4x8xf32, 2>
  // expected-error @+1 {{stacks the rows of members of 4x8xf32, which cannot make 4x9xf32}}
  pto.comm.tscatter(%group, %g : !pto.parallel_group<4x8xf32, 2>, memref<4x9xf32>)
  func.return
}

// -----

func.func @k(%u: memref<4x8xui8>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %group = pto.make_group %u root %c0 : memref<4x8xui8> to !pto.parallel_group<4x8xui8>
  // expected-error @+1 {{pto.treduce takes i16, i32, f16 or f32, found ui8}}
  pto.treduce(%group, %u : !pto.parallel_group<4x8xui8>, memref<4x8xui8>) {reduceOp = #pto<reduce_op sum>}
  func.return
}

// -----

func.func @k(%b: memref<64xi8>) attributes {tile.kernel} {
  // expected-error @+1 {{sync_id must be from 0 to 7, found 8}}
  %s = pto.build_async_session(%b : memref<64xi8>) {sync_id = 8} -> !pto.async_session
  func.return
}

// -----

func.func @k(%b: memref<64xi8>) attributes {tile.kernel} {
  // expected-error @+1 {{with 16 queues each, there are only 3 channel groups}}
  %s = pto.build_async_session(%b : memref<64xi8>) {queue_num = 16, channel_group_idx = 3} -> !pto.async_session
  func.return
}

// -----

func.func @k(%b: memref<64xi8>, %k: memref<8xf32>, %l: memref<16xf32>) attributes {tile.kernel} {
  %s = pto.build_async_session(%b : memref<64xi8>) -> !pto.async_session
  // expected-error @+1 {{16xf32 does not fit in 8xf32}}
  %e = pto.tput_async(%k, %l, %s : memref<8xf32>, memref<16xf32>, !pto.async_session) -> !pto.async_event
  func.return
}

// -----

func.func @k(%b: memref<64xi8>, %l: memref<16xf32>, %k: memref<8xf32>) attributes {tile.kernel} {
  %s = pto.build_async_session(%b : memref<64xi8>) -> !pto.async_session
  %even = memref.subview %l[0] [8] [2] : memref<16xf32> to memref<8xf32, strided<[2]>>
  // expected-error @+1 {{an asynchronous transfer moves dense lines}}
  %e = pto.tput_async(%k, %even, %s : memref<8xf32>, memref<8xf32, strided<[2]>>, !pto.async_session) -> !pto.async_event
  func.return
}

// -----

func.func @k(%b: memref<64xi8>, %c: memref<2x4x8xf32>) attributes {tile.kernel} {
  %s = pto.build_async_session(%b : memref<64xi8>) -> !pto.async_session
  // expected-error @+1 {{sdma moves one line, or the rows of two equal matrices}}
  %e = pto.tput_async(%c, %c, %s : memref<2x4x8xf32>, memref<2x4x8xf32>, !pto.async_session) -> !pto.async_event
  func.return
}

// -----

func.func @k(%b: memref<64xi8>, %l: memref<16xf32>, %k: memref<8xf32>) attributes {tile.kernel} {
  %s = pto.build_async_session(%b : memref<64xi8>) -> !pto.async_session
  %other = pto.build_async_session(%b : memref<64xi8>) -> !pto.async_session
  %e = pto.tput_async(%l, %k, %s : memref<16xf32>, memref<8xf32>, !pto.async_session) -> !pto.async_event
  // expected-error @+1 {{the event belongs to another session}}
  %done = pto.wait_async_event(%e, %other : !pto.async_event, !pto.async_session) -> i1
  func.return
}

// -----

func.func @k(%b: memref<64xi8>) attributes {tile.kernel} {
  // expected-error @+1 {{urma needs an Ascend 950, found Ascend910B1}}
  %s = pto.build_async_session(%b : memref<64xi8>) {engine = #pto<dma_engine urma>} -> !pto.async_session
  func.return
}

// -----

module attributes {tile.soc = "Ascend950"} {
  func.func @k(%b: memref<64xi8>, %f: memref<4x8xf32>) attributes {tile.kernel} {
    %s = pto.build_async_session(%b : memref<64xi8>) {engine = #pto<dma_engine urma>} -> !pto.async_session
    // expected-error @+1 {{urma moves one line}}
    %e = pto.tput_async(%f, %f, %s : memref<4x8xf32>, memref<4x8xf32>, !pto.async_session) -> !pto.async_event
    func.return
  }
}

// -----

module attributes {tile.soc = "Ascend950"} {
  func.func @k(%b: memref<64xi8>, %l: memref<16xf32>, %k: memref<8xf32>) attributes {tile.kernel} {
    %s = pto.build_async_session(%b : memref<64xi8>) {engine = #pto<dma_engine urma>} -> !pto.async_session
    // expected-error @+1 {{its remote tensor must come from a pto.peer_view}}
    %e = pto.tput_async(%l, %k, %s : memref<16xf32>, memref<8xf32>, !pto.async_session) -> !pto.async_event
    func.return
  }
}
