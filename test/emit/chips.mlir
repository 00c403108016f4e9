// RUN: tile-translate --soc ascend950pr_9599 %s | filecheck %s
// RUN: tile-translate --soc Ascend910_9362 %s | filecheck %s --check-prefix A3
// RUN: tile-translate --soc Ascend310P3 %s | filecheck %s --check-prefix P
// RUN: tile-translate --soc Ascend910 %s | filecheck %s --check-prefix OLD

// CHECK: --npu-arch=dav-3510
// CHECK: runs 72 blocks on vector cores
// CHECK: __global__ __vector__ void steps(
// CHECK: AscendC::Cast({{.*}}CAST_RINT, 128);
// CHECK: static constexpr AscendC::LnConfig config = {AscendC::LnAlgo::PRECISION_1ULP_FTZ_FALSE};
// CHECK-NEXT: AscendC::Ln<float, config>(
// CHECK: if (0 < n) {
// CHECK: AscendC::Abs(
// CHECK: AscendC::Exp<float, true, config_2>(

// A3: --npu-arch=dav-2201
// A3: runs 40 blocks on vector cores
// A3: AscendC::Cast({{.*}}CAST_NONE, 128);
// A3: AscendC::Ln(
// A3-NOT: if (0 < n)

// P: --npu-arch=dav-2002
// P: runs 8 blocks on ai cores
// P: __global__ __aicore__ void steps(

// OLD: Build: the vendor documents no --npu-arch for this chip
// OLD: runs 32 blocks on ai cores

!ints = memref<128xi32, #tile.space<ub>>
!floats = memref<128xf32, #tile.space<ub>>
!part = memref<?xf32, strided<[1]>, #tile.space<ub>>

func.func @steps(%x: memref<128xi32>, %y: memref<128xf32>, %n: index) attributes {tile.kernel} {
  %a = memref.alloc() : !ints
  %b = memref.alloc() : !floats
  tile.copy %x to %a : memref<128xi32>, !ints
  tile.cast ins(%a : !ints) outs(%b : !floats)
  tile.ln ins(%b : !floats) outs(%b : !floats)
  %head = memref.subview %b[0] [%n] [1] : !floats to !part
  tile.abs ins(%head : !part) outs(%head : !part)
  ascendc.exp %b, %b, mask = 64, repeat = 2, dst_rep = 8, src_rep = 8 : !floats, !floats
  tile.copy %b to %y : !floats, memref<128xf32>
  func.return
}
