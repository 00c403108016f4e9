// RUN: tile-opt --split-input-file --verify-diagnostics %s

!src = memref<2x2x16x16xf16>
!dst = memref<32x32xf16, #tile.space<l1>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy goes from gm to l0a or l0b, not from gm to l1}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<32x32xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy moves fractals as they are, found transpose}}
  tile.copy %src to %dst packed transpose : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<32x32xf32, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy cannot convert f16 to f32}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xi16>
!dst = memref<32x32xi16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy takes i8, ui8, f16, bf16, i32, ui32 or f32, found i16}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<32x32xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy takes no offsets into its tile}}
  tile.copy %src to %dst[%c0, %c0] packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<1024xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{a packed copy fills a matrix, found 1024xf16}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf32>
!dst = memref<32x32xf32, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{two axes of fractals and then 16x8, found 2x2x16x16xf32}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<32x32xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{needs 2 offsets, one for each axis but the last two, found 4}}
  tile.copy %src[%c0, %c0, %c0, %c0] to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<2x32x32xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{has more axes than the matrices of 2x2x16x16xf16}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}

// -----

!src = memref<2x2x16x16xf16>
!dst = memref<32x16xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{must hold exactly the fractals of 32x16xf16}}
  tile.copy %src to %dst packed : !src, !dst
  func.return
}
