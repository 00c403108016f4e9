// y = x / sqrt(mean(x * x) + eps) * gain, for rows of up to 1024 halves, computed in f32.
!matrix = memref<?x?xf16>
!vector = memref<?xf32>
!row = memref<1024xf32, #tile.space<ub>>
!tile = memref<4x1024xf32, #tile.space<ub>>
!column = memref<4x1xf32, #tile.space<ub>>

func.func @rms_norm(%x: !matrix, %gain: !vector, %y: !matrix, %eps: f32) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %height = arith.constant 4 : index
  %rows = memref.dim %x, %c0 : !matrix
  %cols = memref.dim %x, %c1 : !matrix
  %cols_i32 = arith.index_cast %cols : index to i32
  %count = arith.sitofp %cols_i32 : i32 to f32
  %core = tile.core_id
  %cores = tile.core_count
  %start = arith.muli %core, %height : index
  %stride = arith.muli %cores, %height : index
  %weights = memref.alloc() : !row
  %scale = memref.alloc() : !tile
  tile.copy %gain[%c0] to %weights : !vector, !row
  tile.broadcast ins(%weights : !row) outs(%scale : !tile)
  scf.for %row = %start to %rows step %stride {
    %value = memref.alloc() : !tile
    %work = memref.alloc() : !tile
    %norm = memref.alloc() : !column
    // The copies convert between f16 and f32. Missing columns read as zero.
    tile.copy %x[%row, %c0] to %value : !matrix, !tile
    tile.mul ins(%value, %value : !tile, !tile) outs(%work : !tile)
    tile.reduce_sum ins(%work : !tile) outs(%norm : !column) dim = 1
    tile.div ins(%norm, %count : !column, f32) outs(%norm : !column)
    tile.add ins(%norm, %eps : !column, f32) outs(%norm : !column)
    tile.sqrt ins(%norm : !column) outs(%norm : !column)
    tile.broadcast ins(%norm : !column) outs(%work : !tile)
    tile.div ins(%value, %work : !tile, !tile) outs(%value : !tile)
    tile.mul ins(%value, %scale : !tile, !tile) outs(%value : !tile)
    tile.copy %value to %y[%row, %c0] : !tile, !matrix
  }
  func.return
}
