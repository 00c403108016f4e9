// Gives each row a mean of 0 and a variance of 1, and then scales and shifts each column.
!matrix = tensor<?x?xf32>
!column = tensor<?xf32>
!row = tensor<?xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#col = affine_map<(i, j) -> (j)>

func.func @layer_norm(%x: !matrix, %gain: !row, %bias: !row, %epsilon: f32) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !matrix
  %cols = tensor.dim %x, %c1 : !matrix
  %whole = arith.index_cast %cols : index to i32
  %count = arith.sitofp %whole : i32 to f32
  %empty = tensor.empty(%rows) : !column
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !column) -> !column
  %sums = linalg.reduce { arith.addf } ins(%x : !matrix) outs(%zeros : !column) dimensions = [1]
  %centred, %squares = linalg.generic
      {indexing_maps = [#row, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums : !column) outs(%x, %x : !matrix, !matrix) {
  ^bb0(%sum: f32, %value: f32, %unused: f32):
    %mean = arith.divf %sum, %count : f32
    %offset = arith.subf %value, %mean : f32
    %square = arith.mulf %offset, %offset : f32
    linalg.yield %offset, %square : f32, f32
  } -> (!matrix, !matrix)
  %spreads = linalg.reduce { arith.addf } ins(%squares : !matrix) outs(%zeros : !column)
      dimensions = [1]
  %y = linalg.generic
      {indexing_maps = [#row, #col, #col, #all], iterator_types = ["parallel", "parallel"]}
      ins(%spreads, %gain, %bias : !column, !row, !row) outs(%centred : !matrix) {
  ^bb0(%spread: f32, %scale: f32, %shift: f32, %offset: f32):
    %variance = arith.divf %spread, %count : f32
    %padded = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %normal = arith.mulf %offset, %inverse : f32
    %scaled = arith.mulf %normal, %scale : f32
    %shifted = arith.addf %scaled, %shift : f32
    linalg.yield %shifted : f32
  } -> !matrix
  func.return %y : !matrix
}
