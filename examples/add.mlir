// out = lhs + rhs, for matrices of any shape. Each core takes every `cores`-th band of 32 rows.
!matrix = memref<?x?xf16>
!tile = memref<32x256xf16, #tile.space<ub>>

func.func @add(%lhs: !matrix, %rhs: !matrix, %out: !matrix) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %height = arith.constant 32 : index
  %width = arith.constant 256 : index
  %rows = memref.dim %out, %c0 : !matrix
  %cols = memref.dim %out, %c1 : !matrix
  %bands = arith.ceildivsi %rows, %height : index
  %core = tile.core_id
  %cores = tile.core_count
  scf.for %band = %core to %bands step %cores {
    %row = arith.muli %band, %height : index
    scf.for %col = %c0 to %cols step %width {
      %a = memref.alloc() : !tile
      %b = memref.alloc() : !tile
      %sum = memref.alloc() : !tile
      // A window that hangs over the edge of a matrix is clipped to it.
      tile.copy %lhs[%row, %col] to %a : !matrix, !tile
      tile.copy %rhs[%row, %col] to %b : !matrix, !tile
      tile.add ins(%a, %b : !tile, !tile) outs(%sum : !tile)
      tile.copy %sum to %out[%row, %col] : !tile, !matrix
    }
  }
  func.return
}
