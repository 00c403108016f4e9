// y = the sum of x over all ranks, on every rank, for matrices of any shape.
// The ranks take turns to own a tile. Its owner adds it up, and the others copy the owner's sum, so
// that all ranks end with the same bits. Cores of one index work together, and count their meetings
// in one signal, which must start as zero.
!matrix = memref<?x?xf32>
!tile = memref<16x256xf32, #tile.space<ub>>
!valid = memref<?x?xf32, strided<[256, 1]>, #tile.space<ub>>

func.func @all_reduce(%x: memref<?x?xf32>, %y: memref<?x?xf32>, %signals: memref<?xi32>)
    attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %height = arith.constant 16 : index
  %width = arith.constant 256 : index
  %rows = memref.dim %x, %c0 : !matrix
  %cols = memref.dim %x, %c1 : !matrix
  %down = arith.ceildivsi %rows, %height : index
  %across = arith.ceildivsi %cols, %width : index
  %tiles = arith.muli %down, %across : index
  %me = pto.rank
  %ranks = pto.rank_count
  %core = tile.core_id
  %cores = tile.core_count
  %stride = arith.muli %cores, %ranks : index
  %first = arith.muli %core, %ranks : index
  %has_work = arith.cmpi slt, %first, %tiles : index
  %arrivals = pto.make_signal %signals[%core] : memref<?xi32> to !pto.signal
  %once = arith.index_cast %ranks : index to i32
  %twice = arith.addi %once, %once : i32
  %thrice = arith.addi %twice, %once : i32
  scf.if %has_work {
    // Every rank has started, so its x is ready.
    scf.for %peer = %c0 to %ranks step %c1 {
      %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
      %signal = pto.make_signal %theirs[%core] : memref<?xi32> to !pto.signal
      pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
    }
    pto.twait(%arrivals, %once : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}

    %first_owned = arith.addi %first, %me : index
    scf.for %n = %first_owned to %tiles step %stride {
      %i = arith.divsi %n, %across : index
      %j = arith.remsi %n, %across : index
      %row = arith.muli %i, %height : index
      %col = arith.muli %j, %width : index
      %rows_left = arith.subi %rows, %row : index
      %cols_left = arith.subi %cols, %col : index
      %h = arith.minsi %rows_left, %height : index
      %w = arith.minsi %cols_left, %width : index
      %sum_tile = memref.alloc() : !tile
      %sum = memref.subview %sum_tile[0, 0] [%h, %w] [1, 1] : !tile to !valid
      %x_0 = pto.peer_view %x[%c0] : !matrix
      tile.copy %x_0[%row, %col] to %sum : !matrix, !valid
      scf.for %peer = %c1 to %ranks step %c1 {
        %part_tile = memref.alloc() : !tile
        %part = memref.subview %part_tile[0, 0] [%h, %w] [1, 1] : !tile to !valid
        %their_x = pto.peer_view %x[%peer] : !matrix
        tile.copy %their_x[%row, %col] to %part : !matrix, !valid
        tile.add ins(%sum, %part : !valid, !valid) outs(%sum : !valid)
      }
      tile.copy %sum to %y[%row, %col] : !valid, !matrix
    }

    // Every owner has stored its sums.
    scf.for %peer = %c0 to %ranks step %c1 {
      %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
      %signal = pto.make_signal %theirs[%core] : memref<?xi32> to !pto.signal
      pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
    }
    pto.twait(%arrivals, %twice : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}

    scf.for %step = %c1 to %ranks step %c1 {
      %ahead = arith.addi %me, %step : index
      %owner = arith.remsi %ahead, %ranks : index
      %their_y = pto.peer_view %y[%owner] : !matrix
      %their_first = arith.addi %first, %owner : index
      scf.for %n = %their_first to %tiles step %stride {
        %i = arith.divsi %n, %across : index
        %j = arith.remsi %n, %across : index
        %row = arith.muli %i, %height : index
        %col = arith.muli %j, %width : index
        %rows_left = arith.subi %rows, %row : index
        %cols_left = arith.subi %cols, %col : index
        %h = arith.minsi %rows_left, %height : index
        %w = arith.minsi %cols_left, %width : index
        %total_tile = memref.alloc() : !tile
        %total = memref.subview %total_tile[0, 0] [%h, %w] [1, 1] : !tile to !valid
        tile.copy %their_y[%row, %col] to %total : !matrix, !valid
        tile.copy %total to %y[%row, %col] : !valid, !matrix
      }
    }

    // No rank still reads this one's x or y, so whatever runs next may change them.
    scf.for %peer = %c0 to %ranks step %c1 {
      %theirs = pto.peer_view %signals[%peer] : memref<?xi32>
      %signal = pto.make_signal %theirs[%core] : memref<?xi32> to !pto.signal
      pto.tnotify(%signal, %one : !pto.signal, i32) {notifyOp = #pto<notify_op atomic_add>}
    }
    pto.twait(%arrivals, %thrice : !pto.signal, i32) {cmp = #pto<wait_cmp ge>}
  }
  func.return
}
