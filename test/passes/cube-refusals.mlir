// RUN: tile-opt %s --legalize-tiles --convert-to-ascendc --split-input-file --verify-diagnostics
// RUN: tile-opt %s --legalize-tiles --convert-to-pto --split-input-file --verify-diagnostics

!from = memref<32x32xf32>
!to = memref<32x32xf16, #tile.space<l0a>>

func.func @converting_load(%src: !from) attributes {tile.kernel} {
  %dst = memref.alloc() : !to
  // expected-error @+1 {{a copy from gm to the cube cannot convert or apply relu}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!from = memref<32x32xi64>
!to = memref<32x32xi64, #tile.space<l1>>

func.func @wide_elements(%src: !from) attributes {tile.kernel} {
  %dst = memref.alloc() : !to
  // expected-error @+1 {{moves at most 32 bits, found i64}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!from = memref<32x32xf16>
!to = memref<32x32xf16, #tile.space<l1>>

func.func @other_pad(%src: !from) attributes {tile.kernel} {
  %one = arith.constant 1.0 : f16
  %dst = memref.alloc() : !to
  // expected-error @+1 {{pads with zero only}}
  tile.copy %src to %dst pad %one : !from, !to
  func.return
}

// -----

!from = memref<32x32xf16>
!to = memref<32x32xf16, #tile.space<l1>>

func.func @transposed_and_stored(%src: !from) attributes {tile.kernel} {
  %dst = memref.alloc() : !to
  // expected-error @+1 {{a copy into l1 can transpose only if}}
  tile.copy %src to %dst transpose : !from, !to
  tile.copy %dst to %src : !to, !from
  func.return
}

// -----

!from = memref<32x32xi32, #tile.space<l0c>>
!to = memref<32x32xf16>

func.func @saturating(%dst: !to) attributes {tile.kernel} {
  %src = memref.alloc() : !from
  // expected-error @+1 {{a copy from l0c cannot convert i32 to f16}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!from = memref<32x32xf32, #tile.space<l0c>>
!to = memref<32x32xf32>

func.func @transposed_result(%dst: !to) attributes {tile.kernel} {
  %src = memref.alloc() : !from
  // expected-error @+1 {{a copy from l0c to gm cannot transpose}}
  tile.copy %src to %dst transpose : !from, !to
  func.return
}

// -----

!from = memref<32x32xf32, #tile.space<l0c>>
!to = memref<32x32xf32, #tile.space<l1>>

func.func @unconverted() attributes {tile.kernel} {
  %src = memref.alloc() : !from
  %dst = memref.alloc() : !to
  // expected-error @+1 {{converts f32 to f16 or bf16, found f32 to f32}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!from = memref<32x20xf16, #tile.space<l1>>
!to = memref<32x20xf16>

func.func @part_of_a_block(%dst: !to) attributes {tile.kernel} {
  %src = memref.alloc() : !from
  // expected-error @+1 {{columns that go from l1 to gm must be a multiple of 16}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!from = memref<32x32xf32>
!to = memref<32x32xf32, #tile.space<l0c>>

func.func @no_path(%src: !from) attributes {tile.kernel} {
  %dst = memref.alloc() : !to
  // expected-error @+1 {{a copy from gm to l0c is not supported}}
  tile.copy %src to %dst : !from, !to
  func.return
}

// -----

!gm = memref<32x32xf16>
!narrow = memref<32x5xf16>
!l1 = memref<32x32xf16, #tile.space<l1>>

func.func @overwrites_neighbours(%x: !gm, %y: !narrow) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : !l1
  tile.copy %x to %a : !gm, !l1
  // expected-error @+1 {{must cover a multiple of 16 columns or reach the last}}
  tile.copy %y to %a[%c0, %c0] : !narrow, !l1
  tile.copy %a to %x : !l1, !gm
  func.return
}

// -----

!gm = memref<32xf16>
!l1 = memref<32x32xf16, #tile.space<l1>>
!column = memref<32xf16, strided<[32]>, #tile.space<l1>>

func.func @column_as_vector(%x: !gm) attributes {tile.kernel} {
  %a = memref.alloc() : !l1
  %column = memref.subview %a[0, 0] [32, 1] [1, 1] : !l1 to !column
  // expected-error @+1 {{must be rows and columns of one matrix}}
  tile.copy %x to %column : !gm, !column
  func.return
}

// -----

!l1 = memref<32x32xf16, #tile.space<l1>>
!l0c = memref<32x32xf32, #tile.space<l0c>>
!left = memref<?x32xf16, strided<[32, 1]>, #tile.space<l1>>
!part = memref<?x32xf32, strided<[32, 1]>, #tile.space<l0c>>

func.func @two_pitches(%m: index) attributes {tile.kernel} {
  %a = memref.alloc() : !l1
  %sum = memref.alloc() : !l0c
  %left = memref.subview %a[0, 0] [%m, 32] [1, 1] : !l1 to !left
  %part = memref.subview %sum[0, 0] [%m, 32] [1, 1] : !l0c to !part
  // expected-error @+1 {{every tile.mma must take the same leading rows of a tile in l0c}}
  tile.mma ins(%left, %a : !left, !l1) outs(%part : !part)
  tile.mma ins(%a, %a : !l1, !l1) outs(%sum : !l0c)
  func.return
}

// -----

!l1 = memref<32x32xf16, #tile.space<l1>>
!l0c = memref<32x32xf32, #tile.space<l0c>>
!left = memref<?x32xf16, strided<[32, 1]>, #tile.space<l1>>
!part = memref<?x32xf32, strided<[32, 1]>, #tile.space<l0c>>

func.func @changing_pitch(%rows: index) attributes {tile.kernel} {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : !l1
  %sum = memref.alloc() : !l0c
  scf.for %m = %c1 to %rows step %c1 {
    %left = memref.subview %a[0, 0] [%m, 32] [1, 1] : !l1 to !left
    %part = memref.subview %sum[0, 0] [%m, 32] [1, 1] : !l0c to !part
    // expected-error @+1 {{every tile.mma must take the same leading rows of a tile in l0c}}
    tile.mma ins(%left, %a : !left, !l1) outs(%part : !part)
  }
  func.return
}

// -----

!l1 = memref<32x32xf16, #tile.space<l1>>
!l0a = memref<32x32xf16, #tile.space<l0a>>
!l0c = memref<32x32xf32, #tile.space<l0c>>
!left = memref<32x?xf16, strided<[32, 1]>, #tile.space<l0a>>
!right = memref<?x32xf16, strided<[32, 1]>, #tile.space<l1>>

func.func @late_pitch(%n: index) attributes {tile.kernel} {
  %a = memref.alloc() : !l1
  %sum = memref.alloc() : !l0c
  %b = memref.alloc() : !l0a
  // expected-error @+1 {{compute the number of columns that tile.mma takes}}
  tile.copy %a to %b : !l1, !l0a
  %k = arith.addi %n, %n : index
  %left = memref.subview %b[0, 0] [32, %k] [1, 1] : !l0a to !left
  %right = memref.subview %a[0, 0] [%k, 32] [1, 1] : !l1 to !right
  tile.mma ins(%left, %right : !left, !right) outs(%sum : !l0c)
  func.return
}
