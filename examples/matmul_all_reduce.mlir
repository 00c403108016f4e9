// c = a @ b on every rank, where each rank holds some columns of a and the matching rows of b.
// Run @matmul, which leaves this rank's share of the sum in c, and then @all_reduce on c.
!matrix = memref<?x?xf16>
!result = memref<?x?xf32>
!row = memref<1x?xf32, strided<[?, 1], offset: ?>>
!group = !pto.parallel_group<1x?xf32>
!left = memref<128x128xf16, #tile.space<l1>>
!right = memref<128x256xf16, #tile.space<l1>>
!block = memref<128x256xf32, #tile.space<l0c>>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !result) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %rows = memref.dim %c, %c0 : !result
  %cols = memref.dim %c, %c1 : !result
  %depth = memref.dim %a, %c1 : !matrix
  %down = arith.ceildivsi %rows, %c128 : index
  %across = arith.ceildivsi %cols, %c256 : index
  %blocks = arith.muli %down, %across : index
  %core = tile.core_id
  %cores = tile.core_count
  scf.for %n = %core to %blocks step %cores {
    %block_row = arith.divsi %n, %across : index
    %block_col = arith.remsi %n, %across : index
    %row = arith.muli %block_row, %c128 : index
    %col = arith.muli %block_col, %c256 : index
    %sum = memref.alloc() : !block
    scf.for %at = %c0 to %depth step %c128 {
      %a_part = memref.alloc() : !left
      %b_part = memref.alloc() : !right
      %first = arith.cmpi eq, %at, %c0 : index
      tile.copy %a[%row, %at] to %a_part : !matrix, !left
      tile.copy %b[%at, %col] to %b_part : !matrix, !right
      tile.mma ins(%a_part, %b_part : !left, !right) outs(%sum : !block) init %first
    }
    tile.copy %sum to %c[%row, %col] : !block, !result
  }
  func.return
}

// The ranks take turns to be the root of a row, which it adds up in place and hands back. Cores of
// one index work together, and count their meetings in one signal, which must start as zero.
func.func @all_reduce(%c: !result, %signals: memref<?xi32>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %rows = memref.dim %c, %c0 : !result
  %cols = memref.dim %c, %c1 : !result
  %core = tile.core_id
  %cores = tile.core_count
  %me = pto.rank
  %ranks = pto.rank_count
  %arrivals = pto.make_signal %signals[%core] : memref<?xi32> to !pto.signal
  %once = arith.index_cast %ranks : index to i32
  %twice = arith.addi %once, %once : i32

  // Every rank has finished its matmul.
  scf.for %peer = %c0 to %ranks step %c1 {
    %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
    %signal = pto.make_signal %theirs[%core] : memref<?xi32> to !pto.signal
    pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  }
  pto.twait(%arrivals, %once : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}

  scf.for %row = %core to %rows step %cores {
    %root = arith.remsi %row, %ranks : index
    %own = memref.subview %c[%row, 0] [1, %cols] [1, 1] : !result to !row
    %shares = pto.make_group %own root %root : !row to !group
    %is_root = arith.cmpi eq, %me, %root : index
    scf.if %is_root {
      pto.treduce(%shares, %own : !group, !row) {reduceOp = #pto<reduce_op sum>}
      pto.tbroadcast(%shares, %own : !group, !row)
    }
  }

  // Every root has handed its rows back.
  scf.for %peer = %c0 to %ranks step %c1 {
    %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
    %signal = pto.make_signal %theirs[%core] : memref<?xi32> to !pto.signal
    pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
  }
  pto.twait(%arrivals, %twice : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}
  func.return
}
