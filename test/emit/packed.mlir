// RUN: tile-translate %s | filecheck %s

!halves = memref<512xf16>
!nibbles = memref<4096xi4>
!left = memref<2048xi4, #tile.space<l0a>>
!right = memref<768xf16, #tile.space<l0b>>

// CHECK:      #include "kernel_operator.h"
// CHECK-NEXT: #include "c_api/asc_simd.h"
// CHECK:      __cube__ void loads(
func.func @loads(%h: !halves, %q: !nibbles) attributes {tile.kernel} {
  %a = memref.alloc() : !left
  %b = memref.alloc() : !right
  // CHECK: asc_copy_gm2l0b((__cb__ half*)b.GetPhyAddr(), (__gm__ half*)h.GetPhyAddr(), 1, 2, 0, 1);
  ascendc.asc_copy_gm2l0b %b, %h, base_idx = 1, repeat = 2, src_stride = 0, dst_gap = 1
      : !right, !halves
  // CHECK: asc_copy_gm2l0a_sync((__ca__ int4b_t*)a[1024].GetPhyAddr(),
  // CHECK: (__gm__ int4b_t*)q[2].GetPhyAddr(),
  ascendc.asc_copy_gm2l0a_sync %a[1024], %q[2], repeat = 1, src_stride = 1 : !left, !nibbles
  // CHECK-NOT: PipeBarrier
  // CHECK: asc_copy_gm2l0a((__ca__ int4b_t*)a{{.*}}.GetPhyAddr(),
  ascendc.asc_copy_gm2l0a %a, %q, repeat = 2, src_stride = 3 : !left, !nibbles
  // CHECK: asc_copy_gm2l0b_sync((__cb__ half*)b{{.*}}[256].GetPhyAddr(),
  ascendc.asc_copy_gm2l0b_sync %b[256], %h, repeat = 2, src_stride = 1 : !right, !halves
  func.return
}
