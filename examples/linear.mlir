// y = relu(x @ w) for matrices of any shape, with w packed on the host by tileopt.pack(w, "zn").
// The weights go from GM straight to L0B. Each core takes bands of 128 rows.
!matrix = memref<?x?xf16>
!weights = memref<?x?x16x16xf16>
!left = memref<128x128xf16, #tile.space<l0a>>
!right = memref<128x128xf16, #tile.space<l0b>>
!block = memref<128x128xf32, #tile.space<l0c>>

func.func @linear(%x: !matrix, %w: !weights, %y: !matrix) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c128 = arith.constant 128 : index
  %rows = memref.dim %y, %c0 : !matrix
  %cols = memref.dim %y, %c1 : !matrix
  %depth = memref.dim %x, %c1 : !matrix
  %core = tile.core_id
  %cores = tile.core_count
  %first_row = arith.muli %core, %c128 : index
  %step = arith.muli %cores, %c128 : index
  scf.for %row = %first_row to %rows step %step {
    scf.for %col = %c0 to %cols step %c128 {
      %sum = memref.alloc() : !block
      scf.for %at = %c0 to %depth step %c128 {
        %x_part = memref.alloc() : !left
        %w_part = memref.alloc() : !right
        %first = arith.cmpi eq, %at, %c0 : index
        // The offsets of a packed copy count fractals.
        %k1 = arith.divsi %at, %c16 : index
        %n1 = arith.divsi %col, %c16 : index
        tile.copy %x[%row, %at] to %x_part : !matrix, !left
        tile.copy %w[%k1, %n1] to %w_part packed : !weights, !right
        tile.mma ins(%x_part, %w_part : !left, !right) outs(%sum : !block) init %first
      }
      tile.copy %sum to %y[%row, %col] relu : !block, !matrix
    }
  }
  func.return
}
