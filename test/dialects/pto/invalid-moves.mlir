// RUN: tile-opt --split-input-file --verify-diagnostics --normalize-pto %s

!a = !pto.partition_tensor_view<32x32xf16>
!b = !pto.tile_buf<left, 32x32xf16, slayout=row_major>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{fills a tile in vec or mat}}
  pto.tload ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.partition_tensor_view<32x32xf16>
!b = !pto.tile_buf<vec, 32x32xf16, blayout=col_major>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{cannot load nd into dn in vec}}
  pto.tload ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.partition_tensor_view<32x32xf16>
!b = !pto.tile_buf<vec, 32x32xf32>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{needs elements of one size, found f16 and f32}}
  pto.tload ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.partition_tensor_view<32x32xf16>
!b = !pto.tile_buf<vec, 32x32xf16, valid=16x32>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{needs a tensor of the tile's valid shape}}
  pto.tload ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.partition_tensor_view<2x16x32xf16>
!b = !pto.tile_buf<mat, 32x32xf16, blayout=col_major, slayout=row_major>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  %a = pto.view_global %x[%c0] shape [%c2, %c16, %c32] strides [%c512, %c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{takes one matrix}}
  pto.tload ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<mat, 32x32xf16, blayout=col_major, slayout=row_major>
!b = !pto.partition_tensor_view<32x32xf16>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.alloc_tile : !a
  %b = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !b
  // expected-error @+1 {{cannot store nz as nd}}
  pto.tstore ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 32x32xf16>
!b = !pto.partition_tensor_view<32x32xf16>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.alloc_tile : !a
  %b = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !b
  // expected-error @+1 {{only a store from acc can quantize or apply relu}}
  pto.tstore ins(%a : !a) outs(%b : !b) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  func.return
}

// -----

!a = !pto.tile_buf<acc, 32x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!b = !pto.partition_tensor_view<32x32xi8>

func.func @k(%x: memref<1024xi8>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.alloc_tile : !a
  %b = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xi8> to !b
  // expected-error @+1 {{as f16, bf16, f32 or i32, found i8}}
  pto.tstore ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 32x32xui16>
!b = !pto.partition_tensor_view<32x32xui16>

func.func @k(%x: memref<1024xui16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.alloc_tile : !a
  %b = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xui16> to !b
  // expected-error @+1 {{an atomic add takes}}
  pto.tstore ins(%a : !a) outs(%b : !b) {atomicType = #pto<atomic_type atomic_add>}
  func.return
}

// -----

!a = !pto.partition_tensor_view<32x32xf16>
!b = !pto.tile_buf<mat, 32x32xf16, blayout=col_major, slayout=row_major>

func.func @k(%x: memref<1024xf16>) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %a = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : memref<1024xf16> to !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{needs a tile in vec}}
  pto.tprefetch ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<left, 32x32xf16, slayout=row_major>
!b = !pto.tile_buf<right, 32x32xf16, slayout=col_major>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{found left to right}}
  pto.tmov ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 32x32xf16>
!b = !pto.tile_buf<vec, 16x32xf16>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{needs tiles of one capacity}}
  pto.tmov ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<mat, 32x32xf16>
!b = !pto.tile_buf<left, 32x32xf16, slayout=row_major>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{needs an nz or zn tile}}
  pto.tmov ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<mat, 16x8xf32, blayout=col_major, slayout=row_major>
!b = !pto.tile_buf<left, 16x8xf32, slayout=row_major>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{only a move from acc can apply relu}}
  pto.tmov ins(%a : !a) outs(%b : !b) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  func.return
}

// -----

!a = !pto.tile_buf<acc, 32x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!b = !pto.tile_buf<mat, 32x32xf32, blayout=col_major, slayout=row_major>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{cannot convert 32x32xf32 in acc to f32}}
  pto.tmov ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<mat, 1x8xf32>
!b = !pto.tile_buf<bias, 1x8xf32>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  // expected-error @+1 {{one row of a multiple of 64 bytes}}
  pto.tmov ins(%a : !a) outs(%b : !b)
  func.return
}

// -----

!a = !pto.tile_buf<mat, 16x16xf32, blayout=col_major, slayout=row_major>
!d = !pto.tile_buf<right, 8x16xf32, slayout=col_major>

func.func @k() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !a
  %d = pto.alloc_tile : !d
  // expected-error @+1 {{transposes 16x16 squares here}}
  pto.textract ins(%a, %c0, %c0 : !a, index, index) outs(%d : !d)
  func.return
}

// -----

!a = !pto.tile_buf<vec, 32x32xf16>
!d = !pto.tile_buf<vec, 16x32xf16>

func.func @k() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !a
  %d = pto.alloc_tile : !d
  // expected-error @+1 {{to fit within 16x32xf16 in vec}}
  pto.tinsert ins(%a, %c0, %c0 : !a, index, index) outs(%d : !d)
  func.return
}

// -----

!a = !pto.tile_buf<left, 32x32xf16, slayout=row_major>
!b = !pto.tile_buf<left, 32x32xf16, slayout=row_major>
!c = !pto.tile_buf<acc, 32x32xf32, blayout=col_major, slayout=row_major, fractal=1024>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  %c = pto.alloc_tile : !c
  // expected-error @+1 {{rhs of pto.tmatmul must be a tile of f16 in right, laid out as zn}}
  pto.tmatmul ins(%a, %b : !a, !b) outs(%c : !c)
  func.return
}

// -----

!a = !pto.tile_buf<left, 32x32xf16, valid=32x0, slayout=row_major>
!b = !pto.tile_buf<right, 32x32xf16, slayout=col_major>
!c = !pto.tile_buf<acc, 32x32xf32, blayout=col_major, slayout=row_major, fractal=1024>

func.func @k() attributes {tile.kernel} {
  %a = pto.alloc_tile : !a
  %b = pto.alloc_tile : !b
  %c = pto.alloc_tile : !c
  // expected-error @+1 {{takes extents from 1 to 4095, found 0}}
  pto.tmatmul ins(%a, %b : !a, !b) outs(%c : !c)
  func.return
}

// -----

func.func @k() attributes {tile.kernel, tile.target = "ascendc"} {
  // expected-error @+1 {{only the pto target uses bt}}
  %bias = memref.alloc() : memref<32xf32, #tile.space<bt>>
  func.return
}
