// RUN: tile-translate %s | filecheck %s

!flat = memref<256xf32, #tile.space<ub>>
!tile = !pto.tile_buf<vec, 4x64xf32, valid=?x64>
!keyed = !pto.tile_buf<loc=vec, dtype=f32, rows=4, cols=64, v_row=?, v_col=64, blayout=row_major, slayout=none_box, fractal=512, pad=0>
!part = !pto.partition_tensor_view<?x64xf32>

// CHECK:      using Vec4x64f32 = Tile<TileType::Vec, float, 4, 64, BLayout::RowMajor, -1, 64>;
// CHECK:      Vec4x64f32 t(rows);
// CHECK-NEXT: TASSIGN(t, 0);
// CHECK-NEXT: GlobalTensor<float, Shape<1, 1, 1, -1, 64>, Stride<1, 1, 1, 64, 1>> g(x, {rows}, {});
// CHECK-NEXT: TLOAD(t, g);
// CHECK-NEXT: set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
// CHECK-NEXT: wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
// CHECK-NEXT: TADD(t, t, t);
// CHECK:      TSTORE(g, t);
// CHECK-NEXT: pipe_barrier(PIPE_ALL);
func.func @twice(%x: memref<256xf32>, %rows: index) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %flat = memref.alloc() : !flat
  %t = pto.view_tile %flat[%c0] valid %rows : !flat to !tile
  %g = pto.view_global %x[%c0] shape [%rows, %c64] strides [%c64, %c1] : memref<256xf32> to !part
  pto.tload ins(%g : !part) outs(%t : !keyed)
  pto.tadd ins(%t, %t : !tile, !tile) outs(%t : !tile)
  pto.tstore ins(%t : !tile) outs(%g : !part)
  pto.barrier <PIPE_ALL>
  func.return
}
