// RUN: tile-opt --lower-to-ascendc %s | filecheck %s
// RUN: tile-opt --lower-to-pto %s | filecheck %s --check-prefix=PTO

// Four strips take fewer calls than eight bands. They interleave in L0A, but never meet.
// CHECK-LABEL: @strips
// CHECK:       scf.for %strip = %c0 to %c4
// CHECK-NOT:   barrier
// CHECK:       ascendc.load_data {{.*}} repeat_times = 8, src_stride = 1, dst_gap = 3

// Only an edge tile waits for its zeros.
// PTO-LABEL: @strips
// PTO-NOT:   pto.barrier
// PTO:       pto.tload
// PTO:       } else {
// PTO:       pto.texpands
// PTO:       pto.barrier <PIPE_MTE2>
// PTO:       pto.tload
!a1 = memref<128x64xf16, #tile.space<l1>>
!a = memref<128x64xf16, #tile.space<l0a>>
!b = memref<64x16xf16, #tile.space<l0b>>
!c = memref<128x16xf32, #tile.space<l0c>>
func.func @strips(%x: memref<?x64xf16>, %w: memref<64x16xf16>, %y: memref<128x16xf32>)
    attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %a1 = memref.alloc() : !a1
  %a = memref.alloc() : !a
  %b = memref.alloc() : !b
  %c = memref.alloc() : !c
  tile.copy %x[%c0, %c0] to %a1 : memref<?x64xf16>, !a1
  tile.copy %a1 to %a : !a1, !a
  tile.copy %w[%c0, %c0] to %b : memref<64x16xf16>, !b
  tile.mma ins(%a, %b : !a, !b) outs(%c : !c) init %true
  tile.copy %c to %y[%c0, %c0] : !c, memref<128x16xf32>
  func.return
}
