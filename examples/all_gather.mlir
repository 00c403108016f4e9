// y = the rows of every rank's x, in rank order, on every rank.
// Rank 0 gathers them and broadcasts the result. A collective has no handshake of its own, so two
// signals, which must start as zero, say that the sources are ready and that the result has arrived.
!matrix = memref<?x?xf32>
!group = !pto.parallel_group<?x?xf32>

func.func @all_gather(%x: !matrix, %y: !matrix, %signals: memref<?xi32>)
    attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %root = arith.constant 0 : index
  %me = pto.rank
  %ranks = pto.rank_count
  %parts = pto.make_group %x root %root : !matrix to !group
  %wholes = pto.make_group %y root %root : !matrix to !group

  %root_signals = pto.peer_view %signals[%root] : memref<?xi32>
  %ready = pto.make_signal %root_signals[%c0] : memref<?xi32> to !pto.signal
  pto.tnotify(%ready, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}

  %is_root = arith.cmpi eq, %me, %root : index
  scf.if %is_root {
    %arrivals = pto.make_signal %signals[%c0] : memref<?xi32> to !pto.signal
    %all = arith.index_cast %ranks : index to i32
    pto.twait(%arrivals, %all : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}
    pto.comm.tgather(%parts, %y : !group, !matrix) {ping_pong}
    pto.tbroadcast(%wholes, %y : !group, !matrix) {ping_pong}
    scf.for %peer = %c0 to %ranks step %c1 {
      %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
      %sent = pto.make_signal %theirs[%c1] : memref<?xi32> to !pto.signal
      pto.tnotify(%sent, %one : !pto.signal, i32) {notifyOp = #pto<notify_op set>}
    }
  }
  %received = pto.make_signal %signals[%c1] : memref<?xi32> to !pto.signal
  pto.twait(%received, %one : !pto.signal, i32) {cmp = #pto<wait_cmp eq>}
  func.return
}
