// RUN: tile-opt --lower-to-pto --lower-to-pto %s | filecheck %s

// The two instructions share no operand, but both spread their column in PTO's own scratch.
// CHECK:      pto.trowexpandmul
// CHECK:      pto.barrier <PIPE_V>
// CHECK-NEXT: pto.trowexpandmul
// CHECK-NEXT: pto.barrier <PIPE_ALL>
!t = !pto.tile_buf<vec, 8x64xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @f() {
  %c0 = arith.constant 0 : i64
  %c2048 = arith.constant 2048 : i64
  %c4096 = arith.constant 4096 : i64
  %a = pto.alloc_tile addr = %c0 : !t
  %b = pto.alloc_tile addr = %c2048 : !t
  %scale = pto.alloc_tile addr = %c4096 : !column
  pto.trowexpandmul ins(%a, %scale : !t, !column) outs(%a : !t)
  pto.trowexpandmul ins(%b, %scale : !t, !column) outs(%b : !t)
  func.return
}
