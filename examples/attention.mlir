// out = softmax(scale * q @ transpose(k)) @ v for one head of 128 channels, with any number of
// queries and keys. The scores never exist whole: each block of keys updates a running maximum and
// sum. It is one sequential program, which the compiler divides between the cube and vector cores.
!matrix = memref<?x128xf16>
!queries = memref<128x128xf16, #tile.space<l1>>
!keys = memref<96x128xf16, #tile.space<l1>>
!weights = memref<128x96xf16, #tile.space<l1>>
!scores_sum = memref<128x96xf32, #tile.space<l0c>>
!values_sum = memref<128x128xf32, #tile.space<l0c>>
!scores = memref<128x96xf32, #tile.space<ub>>
!values = memref<128x128xf32, #tile.space<ub>>
!column = memref<128x1xf32, #tile.space<ub>>
!line = memref<1x96xf32, #tile.space<ub>>

func.func @attention(%q: !matrix, %k: !matrix, %v: !matrix, %out: !matrix, %scale: f32)
    attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %height = arith.constant 128 : index
  %width = arith.constant 96 : index
  %afresh = arith.constant true
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant -1.0e30 : f32
  %rows = memref.dim %q, %c0 : !matrix
  %length = memref.dim %k, %c0 : !matrix
  %block = tile.core_id
  %blocks = tile.core_count
  %start = arith.muli %block, %height : index
  %stride = arith.muli %blocks, %height : index

  %asked = memref.alloc() : !queries
  %key = memref.alloc() : !keys
  %value = memref.alloc() : !keys
  %weight = memref.alloc() : !weights
  %qk = memref.alloc() : !scores_sum
  %wv = memref.alloc() : !values_sum
  %score = memref.alloc() : !scores
  %spread = memref.alloc() : !scores
  %mask = memref.alloc() : !line
  %update = memref.alloc() : !values
  %factor = memref.alloc() : !values
  %total = memref.alloc() : !values
  %peak = memref.alloc() : !column
  %mass = memref.alloc() : !column
  %fade = memref.alloc() : !column
  %local = memref.alloc() : !column

  scf.for %row = %start to %rows step %stride {
    tile.copy %q[%row, %c0] to %asked : !matrix, !queries
    tile.fill ins(%lowest : f32) outs(%peak : !column)
    tile.fill ins(%zero : f32) outs(%mass : !column)
    tile.fill ins(%zero : f32) outs(%total : !values)
    scf.for %at = %c0 to %length step %width {
      tile.copy %k[%at, %c0] to %key : !matrix, !keys
      tile.mma ins(%asked, %key : !queries, !keys) outs(%qk : !scores_sum) init %afresh transpose_b
      tile.copy %qk to %score : !scores_sum, !scores
      tile.mul ins(%score, %scale : !scores, f32) outs(%score : !scores)

      // The last block may reach past the keys. Those columns get no weight.
      %left = arith.subi %length, %at : index
      %is_ragged = arith.cmpi slt, %left, %width : index
      scf.if %is_ragged {
        %real = memref.subview %mask[0, 0] [1, %left] [1, 1]
            : !line to memref<1x?xf32, strided<[96, 1]>, #tile.space<ub>>
        tile.fill ins(%lowest : f32) outs(%mask : !line)
        tile.fill ins(%zero : f32) outs(%real : memref<1x?xf32, strided<[96, 1]>, #tile.space<ub>>)
        tile.broadcast ins(%mask : !line) outs(%spread : !scores)
        tile.add ins(%score, %spread : !scores, !scores) outs(%score : !scores)
      }

      // What was summed so far fades by exp(old peak - new peak).
      tile.reduce_max ins(%score : !scores) outs(%local : !column) dim = 1
      tile.copy %peak to %fade : !column, !column
      tile.max ins(%peak, %local : !column, !column) outs(%peak : !column)
      tile.sub ins(%fade, %peak : !column, !column) outs(%fade : !column)
      tile.exp ins(%fade : !column) outs(%fade : !column)
      tile.broadcast ins(%peak : !column) outs(%spread : !scores)
      tile.sub ins(%score, %spread : !scores, !scores) outs(%score : !scores)
      tile.exp ins(%score : !scores) outs(%score : !scores)
      tile.copy %score to %weight : !scores, !weights
      tile.reduce_sum ins(%score : !scores) outs(%local : !column) dim = 1
      tile.mul ins(%mass, %fade : !column, !column) outs(%mass : !column)
      tile.add ins(%mass, %local : !column, !column) outs(%mass : !column)

      tile.copy %v[%at, %c0] to %value : !matrix, !keys
      tile.mma ins(%weight, %value : !weights, !keys) outs(%wv : !values_sum) init %afresh
      tile.broadcast ins(%fade : !column) outs(%factor : !values)
      tile.mul ins(%total, %factor : !values, !values) outs(%total : !values)
      tile.copy %wv to %update : !values_sum, !values
      tile.add ins(%total, %update : !values, !values) outs(%total : !values)
    }
    tile.broadcast ins(%mass : !column) outs(%factor : !values)
    tile.div ins(%total, %factor : !values, !values) outs(%total : !values)
    tile.copy %total to %out[%row, %c0] : !values, !matrix
  }
  func.return
}
