// Each rank sends x to the next one's inbox, and sets y = x + what the previous one sent.
// Core n takes every `cores`-th row, and tells the next rank's core n in signal n, which must start
// as zero.
!matrix = memref<?x?xf32>
!row = memref<1x?xf32, strided<[?, 1], offset: ?>>
!tile = memref<1x1024xf32, #tile.space<ub>>

func.func @ring(%x: !matrix, %inbox: !matrix, %y: !matrix, %signals: memref<?xi32>)
    attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %width = arith.constant 1024 : index
  %rows = memref.dim %x, %c0 : !matrix
  %cols = memref.dim %x, %c1 : !matrix
  %core = tile.core_id
  %cores = tile.core_count
  %me = pto.rank
  %ranks = pto.rank_count
  %ahead = arith.addi %me, %c1 : index
  %next = arith.remsi %ahead, %ranks : index

  %their_inbox = pto.peer_view %inbox[%next] : !matrix
  scf.for %row = %core to %rows step %cores {
    %src = memref.subview %x[%row, 0] [1, %cols] [1, 1] : !matrix to !row
    %dst = memref.subview %their_inbox[%row, 0] [1, %cols] [1, 1] : !matrix to !row
    pto.tput(%dst, %src : !row, !row)
  }
  // The compiler puts a barrier and a fence between the rows and their signal.
  %their_signals = pto.peer_view %signals[%next] : memref<?xi32>
  %sent = pto.make_signal %their_signals[%core] : memref<?xi32> to !pto.signal
  pto.tnotify(%sent, %one : !pto.signal, i32) {notifyOp = #pto<notify_op set>}

  %received = pto.make_signal %signals[%core] : memref<?xi32> to !pto.signal
  pto.twait(%received, %one : !pto.signal, i32) {cmp = #pto<wait_cmp eq>}
  scf.for %row = %core to %rows step %cores {
    scf.for %col = %c0 to %cols step %width {
      %a = memref.alloc() : !tile
      %b = memref.alloc() : !tile
      tile.copy %x[%row, %col] to %a : !matrix, !tile
      tile.copy %inbox[%row, %col] to %b : !matrix, !tile
      tile.add ins(%a, %b : !tile, !tile) outs(%a : !tile)
      tile.copy %a to %y[%row, %col] : !tile, !matrix
    }
  }
  func.return
}
