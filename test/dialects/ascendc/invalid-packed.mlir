// RUN: tile-opt --split-input-file --verify-diagnostics %s

// The vendor's example needs 768 elements in L0B and 512 in GM, and declares 256 of each.
!src = memref<256xf16>
!dst = memref<256xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{dst is out of bounds: the call touches bytes 0 to 1535 of %dst, which has 512}}
  ascendc.asc_copy_gm2l0b %dst, %src, base_idx = 1, repeat = 2, src_stride = 0, dst_gap = 1 : !dst, !src
  func.return
}

// -----

!src = memref<256xf16>
!dst = memref<768xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{src of ascendc.asc_copy_gm2l0b is out of bounds: the call touches bytes 0 to 1023}}
  ascendc.asc_copy_gm2l0b %dst, %src, base_idx = 1, repeat = 2, src_stride = 0, dst_gap = 1 : !dst, !src
  func.return
}

// -----

!src = memref<2048xi4>
!dst = memref<1024xi4, #tile.space<l0a>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{touches bytes 0 to 1023 of %dst, which has 512}}
  ascendc.asc_copy_gm2l0a_sync %dst, %src, repeat = 2, src_stride = 1 : !dst, !src
  func.return
}

// -----

!src = memref<2048xi4>
!dst = memref<1024xi4, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{src must start on a whole byte, found i4 element 3}}
  ascendc.asc_copy_gm2l0b %dst, %src[3], repeat = 1, src_stride = 1 : !dst, !src
  func.return
}

// -----

!src = memref<512xf16>
!dst = memref<512xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{must start on a multiple of 512 bytes, found byte 32}}
  ascendc.asc_copy_gm2l0b %dst[16], %src, repeat = 1, src_stride = 1 : !dst, !src
  func.return
}

// -----

!src = memref<256xf16>
!dst = memref<256xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{must be from 0 to 255, found 256}}
  ascendc.asc_copy_gm2l0b %dst, %src, repeat = 256, src_stride = 0 : !dst, !src
  func.return
}

// -----

!src = memref<256xf16>
!dst = memref<256xf16, #tile.space<l0a>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{must be from 1 to 255, found 0}}
  ascendc.asc_copy_gm2l0a %dst, %src, repeat = 0, src_stride = 0 : !dst, !src
  func.return
}

// -----

!src = memref<256xf16>
!dst = memref<256xf16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{must be from 0 to 65535, found 65536}}
  ascendc.asc_copy_gm2l0b %dst, %src, repeat = 1, src_stride = 65536 : !dst, !src
  func.return
}

// -----

!src = memref<256xi16>
!dst = memref<256xi16, #tile.space<l0b>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{takes i4, i8, ui8, f16, bf16, i32, ui32 or f32, found i16}}
  ascendc.asc_copy_gm2l0b %dst, %src, repeat = 1, src_stride = 1 : !dst, !src
  func.return
}

// -----

!src = memref<256xf16>
!dst = memref<256xf16, #tile.space<l0a>>

func.func @k(%src: !src) attributes {tile.kernel} {
  %dst = memref.alloc() : !dst
  // expected-error @+1 {{takes tensors in (l0b, gm), found (l0a, gm)}}
  ascendc.asc_copy_gm2l0b %dst, %src, repeat = 1, src_stride = 1 : !dst, !src
  func.return
}
