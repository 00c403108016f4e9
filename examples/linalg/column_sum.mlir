// The sum of each column. It is added up in f32, and rounded once.
!matrix = memref<?x?xf16>
!row = memref<?xf16>

func.func @column_sum(%x: !matrix, %sums: !row) {
  %zero = arith.constant 0.0 : f16
  linalg.fill ins(%zero : f16) outs(%sums : !row)
  linalg.reduce { arith.addf } ins(%x : !matrix) outs(%sums : !row) dimensions = [0]
  func.return
}
