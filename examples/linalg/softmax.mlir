// The softmax of each row, for rows of any length. The result becomes a second argument.
!matrix = tensor<?x?xf32>
!column = tensor<?xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @softmax(%logits: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %rows = tensor.dim %logits, %c0 : !matrix
  %empty = tensor.empty(%rows) : !column
  %floor = linalg.fill ins(%lowest : f32) outs(%empty : !column) -> !column
  %peak = linalg.reduce { arith.maximumf } ins(%logits : !matrix) outs(%floor : !column)
      dimensions = [1]
  %powers = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%peak : !column) outs(%logits : !matrix) {
  ^bb0(%max: f32, %x: f32):
    %shifted = arith.subf %x, %max : f32
    %power = math.exp %shifted : f32
    linalg.yield %power : f32
  } -> !matrix
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !column) -> !column
  %total = linalg.reduce { arith.addf } ins(%powers : !matrix) outs(%zeros : !column)
      dimensions = [1]
  %probs = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%total : !column) outs(%powers : !matrix) {
  ^bb0(%sum: f32, %power: f32):
    %share = arith.divf %power, %sum : f32
    linalg.yield %share : f32
  } -> !matrix
  func.return %probs : !matrix
}
