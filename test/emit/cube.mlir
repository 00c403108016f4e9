// RUN: tile-translate %s | filecheck %s

!half = memref<32x32xf16>
!half_l1 = memref<32x32xf16, #tile.space<l1>>
!sum = memref<32x32xf32, #tile.space<l0c>>

// CHECK-LABEL: void chained(
// CHECK:      AscendC::DataCopy(
// CHECK:      AscendC::Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0));
// CHECK:      AscendC::LoadData(
// CHECK:      AscendC::LoadData2DParams(0, 2, 2, 0, 0, false, 0));
// CHECK:      AscendC::LoadData(
// CHECK:      AscendC::LoadData2DParams(0, 2, 2, 0, 0, true, 0));
// CHECK:      AscendC::Mmad(
// CHECK:      AscendC::Fixpipe<half, float, AscendC::CFG_NZ>(
// CHECK:      (32, 32, 32, 32, true, QuantMode_t::F322F16,
// CHECK:      AscendC::HardEvent::FIX_MTE3
// CHECK:      AscendC::DataCopy(
// CHECK:      AscendC::DataCopyParams(32, 1, 0, 1));
func.func @chained(%x: !half, %y: !half) attributes {tile.kernel, tile.cores = 1} {
  %true = arith.constant true
  %a = memref.alloc() : !half_l1
  %b = memref.alloc() : !half_l1
  %sum = memref.alloc() : !sum
  tile.copy %x to %a : !half, !half_l1
  tile.mma ins(%a, %a : !half_l1, !half_l1) outs(%sum : !sum) init %true
  tile.copy %sum to %b relu : !sum, !half_l1
  tile.copy %b to %y : !half_l1, !half
  func.return
}

!float = memref<24x32xf32>
!float_l1 = memref<24x32xf32, #tile.space<l1>>
!result = memref<32x32xbf16>

// Each band of 16 rows is copied alone, so that the halves of a square lie side by side.
// CHECK-LABEL: void transposed_floats(
// CHECK:      AscendC::Nd2NzParams(1, 16, 32, 0, 32, 16, 1, 0)
// CHECK:      AscendC::Nd2NzParams(1, 8, 32, 0, 32, 16, 1, 0)
// CHECK:      AscendC::LoadDataWithTranspose(
// CHECK:      LoadData2dTransposeParams(0, 2, 2, 1, 0));
// CHECK:      AscendC::LoadDataWithTranspose(
// CHECK:      LoadData2dTransposeParams(0, 2, 1, 0, 1));
// CHECK:      .kDirectionAlign = true;
// CHECK:      AscendC::SetAtomicAdd<bfloat16_t>();
// CHECK:      AscendC::Fixpipe<bfloat16_t, float, AscendC::CFG_ROW_MAJOR>(
// CHECK:      QuantMode_t::F322BF16,
func.func @transposed_floats(%x: !float, %y: !result) attributes {tile.kernel, tile.cores = 1} {
  %true = arith.constant true
  %a = memref.alloc() : !float_l1
  %sum = memref.alloc() : !sum
  tile.copy %x to %a : !float, !float_l1
  tile.mma ins(%a, %a : !float_l1, !float_l1) outs(%sum : !sum) init %true transpose_a
  tile.copy %sum to %y atomic_add : !sum, !result
  func.return
}

!part = memref<32x?xf16, strided<[32, 1]>, #tile.space<l1>>

// An Mmad of no depth does nothing, so a product of zeros starts the sum.
// CHECK-LABEL: void no_depth(
// CHECK:      AscendC::Mmad(
// CHECK:      if ({{.*}} == 0) {
// CHECK:      AscendC::Fill(left
// CHECK:      AscendC::InitConstValueParams<half>(1, 2, 0,
// CHECK:      AscendC::Fill(right
// CHECK:      AscendC::InitConstValueParams<half>(1, 2, 0,
// CHECK:      AscendC::MmadParams {{.*}}(32, 32, 1, 0, false, true);
func.func @no_depth(%x: !half, %y: !half, %k: index) attributes {tile.kernel, tile.cores = 1} {
  %true = arith.constant true
  %a = memref.alloc() : !half_l1
  %sum = memref.alloc() : !sum
  tile.copy %x to %a : !half, !half_l1
  %part = memref.subview %a[0, 0] [32, %k] [1, 1] : !half_l1 to !part
  tile.mma ins(%part, %part : !part, !part) outs(%sum : !sum) init %true transpose_b
  tile.copy %sum to %y : !sum, !half
  func.return
}
