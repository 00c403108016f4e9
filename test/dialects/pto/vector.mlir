// RUN: %roundtrip
// RUN: tile-translate %s | filecheck %s --check-prefix=CPP

// Each way in which a vector instruction is spelled, as IR and as C++.

!a = !pto.tile_buf<vec, 8x64xf32>
!b = !pto.tile_buf<vec, 8x64xf32>
!tmp = !pto.tile_buf<vec, 8x64xf32>
!narrow = !pto.tile_buf<vec, 8x64xf16>
!ints = !pto.tile_buf<vec, 8x64xi32>
!bits = !pto.tile_buf<vec, 8x32xui8>
!col = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
!row = !pto.tile_buf<vec, 1x64xf32>
!line = !pto.tile_buf<vec, 1x64xi32>
!sum = !pto.tile_buf<vec, 1x128xf32>
!spare = !pto.tile_buf<vec, 1x128xf32>
!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %b_flat = memref.alloc() : !flat
  %b = pto.view_tile %b_flat[%c0] : !flat to !b
  %tmp_flat = memref.alloc() : !flat
  %tmp = pto.view_tile %tmp_flat[%c0] : !flat to !tmp
  %narrow_flat = memref.alloc() : !flat
  %narrow = pto.view_tile %narrow_flat[%c0] : !flat to !narrow
  %ints_flat = memref.alloc() : !flat
  %ints = pto.view_tile %ints_flat[%c0] : !flat to !ints
  %bits_flat = memref.alloc() : !flat
  %bits = pto.view_tile %bits_flat[%c0] : !flat to !bits
  %col_flat = memref.alloc() : !flat
  %col = pto.view_tile %col_flat[%c0] : !flat to !col
  %row_flat = memref.alloc() : !flat
  %row = pto.view_tile %row_flat[%c0] : !flat to !row
  %line_flat = memref.alloc() : !flat
  %line = pto.view_tile %line_flat[%c0] : !flat to !line
  %sum_flat = memref.alloc() : !flat
  %sum = pto.view_tile %sum_flat[%c0] : !flat to !sum
  %spare_flat = memref.alloc() : !flat
  %spare = pto.view_tile %spare_flat[%c0] : !flat to !spare
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  // CHECK: pto.tdivs ins(%s, %a : {{.*}} outs(%b :
  // CPP: TDIVS(b, s, a);
  pto.tdivs ins(%s, %a : f32, !a) outs(%b : !b)
  // CHECK: pto.taddc ins(%a, %a, %tmp : {{.*}} outs(%b :
  // CPP: TADD(b, a, a);
  // CPP-NEXT: pipe_barrier(PIPE_V);
  // CPP-NEXT: TADD(b, b, tmp);
  pto.taddc ins(%a, %a, %tmp : !a, !a, !tmp) outs(%b : !b)
  // CHECK: pto.texpands ins(%s : {{.*}} outs(%a :
  // CPP: TEXPANDS(a, s);
  pto.texpands ins(%s : f32) outs(%a : !a)
  // CHECK: pto.texpands ins(%s : {{.*}} outs(%part :
  // CPP: Tile<TileType::Vec, float, 8, 64, BLayout::RowMajor, -1, -1> lines(
  // CPP: TRESHAPE(lines, part);
  // CPP-NEXT: TEXPANDS(lines, s);
  pto.texpands ins(%s : f32) outs(%part : !part)
  // CHECK: pto.tcvt ins(%a : {{.*}} outs(%narrow : {{.*}}) {rmode = #pto<round_mode ODD>}
  // CPP: TCVT(narrow, a, RoundMode::CAST_ODD);
  pto.tcvt ins(%a : !a) outs(%narrow : !narrow) {rmode = #pto<round_mode ODD>}
  // CHECK: pto.tcvt ins(%a : {{.*}} outs(%ints : {{.*}}) {sat_mode = #pto<saturation_mode ON>}
  // CPP: TCVT(ints, a, RoundMode::CAST_RINT, SaturationMode::ON);
  pto.tcvt ins(%a : !a) outs(%ints : !ints) {sat_mode = #pto<saturation_mode ON>}
  // CHECK: pto.trowsum ins(%a, %tmp : {{.*}} outs(%col :
  // CPP: TROWSUM(col, a, tmp);
  pto.trowsum ins(%a, %tmp : !a, !tmp) outs(%col : !col)
  // CHECK: pto.tcolsum ins(%a, %tmp : {{.*}} outs(%row : {{.*}}) {isBinary = true}
  // CPP: TCOLSUM(row, a, tmp, true);
  pto.tcolsum ins(%a, %tmp : !a, !tmp) outs(%row : !row) {isBinary = true}
  // CHECK: pto.trowexpandsub ins(%a, %col, %tmp : {{.*}} outs(%b :
  // CPP: TROWEXPANDSUB(b, a, col, tmp);
  pto.trowexpandsub ins(%a, %col, %tmp : !a, !col, !tmp) outs(%b : !b)
  // CHECK: pto.tcmps ins(%a, %s : {{.*}} outs(%bits : {{.*}}) {cmpMode = #pto<cmp le>}
  // CPP: TCMPS(bits, a, s, CmpMode::LE);
  pto.tcmps ins(%a, %s : !a, f32) outs(%bits : !bits) {cmpMode = #pto<cmp le>}
  // CHECK: pto.tsel ins(%bits, %a, %a, %tmp : {{.*}} outs(%b :
  // CPP: TSEL(b, bits, a, a, tmp);
  pto.tsel ins(%bits, %a, %a, %tmp : !bits, !a, !a, !tmp) outs(%b : !b)
  // CHECK: pto.tgather ins(%a : {{.*}} outs(%b : {{.*}}) {maskPattern = #pto.mask_pattern<P1010>}
  // CPP: TGATHER<decltype(b), decltype(a), MaskPattern::P1010>(b, a);
  pto.tgather ins(%a : !a) outs(%b : !b) {maskPattern = #pto.mask_pattern<P1010>}
  // CHECK: pto.tci ins(%n : {{.*}} outs(%line : {{.*}}) {descending = true}
  // CPP: TCI<decltype(line), int32_t, 1>(line, n);
  pto.tci ins(%n : i32) outs(%line : !line) {descending = true}
  // CHECK: pto.ttri ins(%n : {{.*}} outs(%a : {{.*}}) {upperOrLower = 1 : i32}
  // CPP: TTRI<decltype(a), 1>(a, n);
  pto.ttri ins(%n : i32) outs(%a : !a) {upperOrLower = 1 : i32}
  // CHECK: pto.tmrgsort ins(%row, %row, %spare : {{.*}} outs(%sum : {{.*}}) {exhausted = true}
  // CPP: MrgSortExecutedNumList executed;
  // CPP-NEXT: TMRGSORT<decltype(sum), decltype(spare), decltype(row), decltype(row),
  // CPP-NEXT: true>(sum, executed, spare, row, row);
  pto.tmrgsort ins(%row, %row, %spare : !row, !row, !spare) outs(%sum : !sum) {exhausted = true}
  // CHECK: pto.tprint ins(%a :
  // CPP: TPRINT(a);
  pto.tprint ins(%a : !a)
  func.return
}
