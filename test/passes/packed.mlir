// RUN: tile-opt %s --legalize-tiles --convert-to-ascendc | filecheck %s

!gm = memref<40x8x16x16xf16>
!rows = memref<32x128xf16, #tile.space<l0b>>
!strip = memref<48x16xf16, #tile.space<l0a>>
!part = memref<32x32xf16, #tile.space<l0b>>
!long = memref<640x128xf16, #tile.space<l0b>>

// CHECK-LABEL: @runs(
func.func @runs(%w: !gm) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %rows = memref.alloc() : !rows
  %strip = memref.alloc() : !strip
  %part = memref.alloc() : !part
  %long = memref.alloc() : !long
  // CHECK-NOT:  scf.for
  // CHECK:      ascendc.asc_copy_gm2l0b %rows, %{{.*}}, repeat = 16, src_stride = 1 :
  tile.copy %w[%c7, %c0] to %rows packed : !gm, !rows
  // CHECK-NOT:  scf.for
  // CHECK:      ascendc.asc_copy_gm2l0a %strip, %{{.*}}, repeat = 3, src_stride = 8 :
  tile.copy %w[%c0, %c7] to %strip packed : !gm, !strip
  // The tensor lacks the second column of fractals.
  // CHECK:      ascendc.fill %part, repeat_times = 2, block_num = 2, dst_gap = 0
  // CHECK:      ascendc.asc_copy_gm2l0b %part, %{{.*}}, repeat = 2, src_stride = 8, dst_gap = 1 :
  tile.copy %w[%c0, %c7] to %part packed : !gm, !part
  // CHECK:      ascendc.asc_copy_gm2l0b %long, %{{.*}}, repeat = 255, src_stride = 1 :
  // CHECK-NEXT: ascendc.asc_copy_gm2l0b %long[65280], %{{.*}}[65280], repeat = 65, src_stride = 1 :
  tile.copy %w to %long packed : !gm, !long
  func.return
}
