// c = a @ b for matrices of any shape, accumulated in f32. Each core takes 128x256 blocks of c.
!matrix = memref<?x?xf16>
!left = memref<128x128xf16, #tile.space<l1>>
!right = memref<128x256xf16, #tile.space<l1>>
!block = memref<128x256xf32, #tile.space<l0c>>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %rows = memref.dim %c, %c0 : !matrix
  %cols = memref.dim %c, %c1 : !matrix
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
      // The compiler loads operands that are in L1 into L0, in slices that fit.
      tile.mma ins(%a_part, %b_part : !left, !right) outs(%sum : !block) init %first
    }
    tile.copy %sum to %c[%row, %col] : !block, !matrix
  }
  func.return
}
