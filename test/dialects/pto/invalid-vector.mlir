// RUN: tile-opt --split-input-file --verify-diagnostics %s

// The rules of PTO's vector instructions.

!ints = !pto.tile_buf<vec, 8x64xi32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %ints_flat = memref.alloc() : !flat
  %ints = pto.view_tile %ints_flat[%c0] : !flat to !ints
  // expected-error @+1 {{pto.tdiv takes f16 or f32, found i32}}
  pto.tdiv ins(%ints, %ints : !ints, !ints) outs(%ints : !ints)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 8x64xf32>
!narrow = !pto.tile_buf<vec, 8x64xf16>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %narrow_flat = memref.alloc() : !flat
  %narrow = pto.view_tile %narrow_flat[%c0] : !flat to !narrow
  // expected-error @+1 {{src1 and dst of pto.tadd need one element type}}
  pto.tadd ins(%a, %narrow : !a, !narrow) outs(%a : !a)
  func.return
}

// -----

!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!a = !pto.tile_buf<vec, 8x64xf32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  // expected-error @+1 {{src and dst of pto.texp need one valid shape}}
  pto.texp ins(%part : !part) outs(%a : !a)
  func.return
}

// -----

!tall = !pto.tile_buf<vec, 8x64xf32, blayout=col_major>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %tall_flat = memref.alloc() : !flat
  %tall = pto.view_tile %tall_flat[%c0] : !flat to !tall
  // expected-error @+1 {{src of pto.tneg must be row-major}}
  pto.tneg ins(%tall : !tall) outs(%tall : !tall)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 8x64xf32>
!chars = !pto.tile_buf<vec, 8x64xi8>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %chars_flat = memref.alloc() : !flat
  %chars = pto.view_tile %chars_flat[%c0] : !flat to !chars
  // expected-error @+1 {{dst of pto.tcvt holds}}
  pto.tcvt ins(%a : !a) outs(%chars : !chars)
  func.return
}

// -----

!ints = !pto.tile_buf<vec, 8x64xi32>
!bits = !pto.tile_buf<vec, 8x32xui8>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %ints_flat = memref.alloc() : !flat
  %ints = pto.view_tile %ints_flat[%c0] : !flat to !ints
  %bits_flat = memref.alloc() : !flat
  %bits = pto.view_tile %bits_flat[%c0] : !flat to !bits
  // expected-error @+1 {{pto.tcmp compares i32 only by eq or ne, found lt}}
  pto.tcmp ins(%ints, %ints : !ints, !ints) outs(%bits : !bits) {cmpMode = #pto<cmp lt>}
  func.return
}

// -----

!bits = !pto.tile_buf<vec, 8x32xui8>
!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!a = !pto.tile_buf<vec, 8x64xf32>
!tmp = !pto.tile_buf<vec, 8x64xf32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %bits_flat = memref.alloc() : !flat
  %bits = pto.view_tile %bits_flat[%c0] : !flat to !bits
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %tmp_flat = memref.alloc() : !flat
  %tmp = pto.view_tile %tmp_flat[%c0] : !flat to !tmp
  // expected-error @+1 {{src0 and dst of pto.tsel need one tile type}}
  pto.tsel ins(%bits, %part, %a, %tmp : !bits, !part, !a, !tmp) outs(%a : !a)
  func.return
}

// -----

!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!tmp = !pto.tile_buf<vec, 8x64xf32>
!col = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  %tmp_flat = memref.alloc() : !flat
  %tmp = pto.view_tile %tmp_flat[%c0] : !flat to !tmp
  %col_flat = memref.alloc() : !flat
  %col = pto.view_tile %col_flat[%c0] : !flat to !col
  // expected-error @+1 {{src and dst of pto.trowsum need the same valid rows}}
  pto.trowsum ins(%part, %tmp : !part, !tmp) outs(%col : !col)
  func.return
}

// -----

!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!row = !pto.tile_buf<vec, 1x64xf32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  %row_flat = memref.alloc() : !flat
  %row = pto.view_tile %row_flat[%c0] : !flat to !row
  // expected-error @+1 {{src and dst of pto.tcolmax need the same valid columns}}
  pto.tcolmax ins(%part : !part) outs(%row : !row)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 8x64xf32>
!b = !pto.tile_buf<vec, 8x64xf32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %b_flat = memref.alloc() : !flat
  %b = pto.view_tile %b_flat[%c0] : !flat to !b
  // expected-error @+1 {{src1 of pto.trowexpandmul must be one column-major column}}
  pto.trowexpandmul ins(%a, %b : !a, !b) outs(%a : !a)
  func.return
}

// -----

!ints = !pto.tile_buf<vec, 8x64xi32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %ints_flat = memref.alloc() : !flat
  %ints = pto.view_tile %ints_flat[%c0] : !flat to !ints
  // expected-error @+1 {{dst of pto.tci must be one row}}
  pto.tci ins(%n : i32) outs(%ints : !ints)
  func.return
}

// -----

!part = !pto.tile_buf<vec, 8x64xf32, valid=5x40>
!a = !pto.tile_buf<vec, 8x64xf32>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %part_flat = memref.alloc() : !flat
  %part = pto.view_tile %part_flat[%c0] : !flat to !part
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  // expected-error @+1 {{the type of dst of pto.tfillpad needs a pad}}
  pto.tfillpad ins(%part : !part) outs(%a : !a)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 8x64xf32>
!col = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
!flat = memref<1024xf32, #tile.space<ub>>
func.func @f(%s: f32, %n: i32) attributes {tile.kernel, tile.target = "pto", tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %a_flat = memref.alloc() : !flat
  %a = pto.view_tile %a_flat[%c0] : !flat to !a
  %col_flat = memref.alloc() : !flat
  %col = pto.view_tile %col_flat[%c0] : !flat to !col
  // expected-error @+1 {{pto.trowmax takes ins(src: tile, tmp: tile) outs(dst: tile)}}
  pto.trowmax ins(%a : !a) outs(%col : !col)
  func.return
}
