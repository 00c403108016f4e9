// The softmax of each row, for rows of up to 512 columns.
!matrix = memref<?x?xf32>
!tile = memref<8x512xf32, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>

func.func @softmax(%logits: !matrix, %probs: !matrix) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %height = arith.constant 8 : index
  %lowest = arith.constant 0xFF800000 : f32
  %rows = memref.dim %logits, %c0 : !matrix
  %core = tile.core_id
  %cores = tile.core_count
  %start = arith.muli %core, %height : index
  %stride = arith.muli %cores, %height : index
  %x = memref.alloc() : !tile
  %y = memref.alloc() : !tile
  %spread = memref.alloc() : !tile
  %peak = memref.alloc() : !column
  %total = memref.alloc() : !column
  scf.for %row = %start to %rows step %stride {
    // Missing columns read as -inf, which adds nothing to a row's total.
    tile.copy %logits[%row, %c0] to %x pad %lowest : !matrix, !tile
    tile.reduce_max ins(%x : !tile) outs(%peak : !column) dim = 1
    tile.broadcast ins(%peak : !column) outs(%spread : !tile)
    tile.sub ins(%x, %spread : !tile, !tile) outs(%y : !tile)
    tile.exp ins(%y : !tile) outs(%y : !tile)
    tile.reduce_sum ins(%y : !tile) outs(%total : !column) dim = 1
    tile.broadcast ins(%total : !column) outs(%spread : !tile)
    tile.div ins(%y, %spread : !tile, !tile) outs(%y : !tile)
    tile.copy %y to %probs[%row, %c0] : !tile, !matrix
  }
  func.return
}
