// RUN: tile-opt --split-input-file --verify-diagnostics --legalize-tiles --convert-to-pto %s | filecheck %s

!gm = memref<?x64xf16>
!packed = memref<4x2x16x16xf16>
!l1 = memref<32x64xf16, #tile.space<l1>>
!left = memref<32x32xf16, #tile.space<l0a>>
!right = memref<32x32xf16, #tile.space<l0b>>
!acc = memref<32x32xf32, #tile.space<l0c>>

// CHECK-LABEL: @product
func.func @product(%x: !gm, %w: !packed, %y: !gm, %first: i1) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %l1 = memref.alloc() : !l1
  %left = memref.alloc() : !left
  %right = memref.alloc() : !right
  %acc = memref.alloc() : !acc
  // An edge tile is zeroed, and then loaded as far as GM goes.
  // CHECK:      scf.if
  // CHECK:        pto.texpands {{.*}}<mat, 128x16xf16>
  // CHECK:      scf.if
  // CHECK:        pto.tload {{.*}}<mat, 32x64xf16, valid=?x64, blayout=col_major, slayout=row_major>
  tile.copy %x[%c0, %c0] to %l1 : !gm, !l1
  // CHECK:      pto.textract ins(%{{.*}}, %c0, %c32 : !pto.tile_buf<mat, 32x64xf16, {{.*}}<left, 32x32xf16,
  tile.copy %l1[%c0, %c32] to %left : !l1, !left
  // The transpose of an Nz tile is a Zn tile at the same address.
  // CHECK:      pto.textract ins(%{{.*}}, %c32, %c0 : !pto.tile_buf<mat, 64x32xf16, slayout=col_major>{{.*}}<right,
  tile.copy %l1[%c0, %c32] to %right transpose : !l1, !right
  // CHECK:      scf.if %first {
  // CHECK-NEXT:   pto.tmatmul ins
  // CHECK-NEXT: } else {
  // CHECK-NEXT:   pto.tmatmul.acc ins
  tile.mma ins(%left, %right : !left, !right) outs(%acc : !acc) init %first
  // CHECK:      pto.tload {{.*}}<2x2x256xf16>{{.*}}<mat, 4x256xf16>
  // CHECK:      pto.textract {{.*}}<right,
  tile.copy %w[%c2, %c0] to %right packed : !packed, !right
  // CHECK:      pto.tmatmul.acc ins
  tile.mma ins(%left, %right : !left, !right) outs(%acc : !acc)
  // CHECK:      pto.tstore {{.*}}<acc, 32x32xf32, valid=?x32,{{.*}} {atomicType = #pto<atomic_type atomic_add>, reluPreMode = #pto<relu_pre_mode normal_relu>}
  tile.copy %acc to %y[%c0, %c0] relu atomic_add : !acc, !gm
  func.return
}

// -----

!l1 = memref<32x32xi8, #tile.space<l1>>
!left = memref<32x64xi8, #tile.space<l0a>>

func.func @part_of_a_row() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %l1 = memref.alloc() : !l1
  %left = memref.alloc() : !left
  // expected-error @+1 {{on PTO, this copy of i8 must fill whole rows of its tile in l0a}}
  tile.copy %l1 to %left[%c0, %c0] transpose : !l1, !left
  func.return
}
