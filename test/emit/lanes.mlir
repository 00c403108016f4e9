// RUN: tile-translate %s | filecheck %s

!rows = memref<4x256xf16, #tile.space<ub>>
!mask = memref<4x32xui8, #tile.space<ub>>
!blocks = memref<4x16xf16, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>
!repeats = memref<8x64xf32, #tile.space<ub>>
!spread = memref<8x8xf32, #tile.space<ub>>
!counts = memref<100xi32, #tile.space<ub>>

// Rows that fill their mask's blocks take one call, and `ne` is `eq` inverted.
// CHECK-LABEL: void masks(
// CHECK:         AscendC::Compare(mask, {{x[_0-9]*}}, y, AscendC::CMPMODE::LT, 1024);
// CHECK:         AscendC::Select(z, mask, {{x[_0-9]*}}, y, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, 1024);
// CHECK:         AscendC::CompareScalar([[BITS:.*]], z, limit, AscendC::CMPMODE::EQ, 1024);
// CHECK:         AscendC::Not(
// CHECK:         AscendC::Select({{.*}}, [[BITS]], z, limit, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, 1024);
func.func @masks(%gm: memref<4x256xf16>, %limit: f16) attributes {tile.kernel, tile.cores = 1} {
  %x = memref.alloc() : !rows
  %y = memref.alloc() : !rows
  %z = memref.alloc() : !rows
  %mask = memref.alloc() : !mask
  tile.copy %gm to %x : memref<4x256xf16>, !rows
  tile.exp ins(%x : !rows) outs(%y : !rows)
  tile.compare ins(%x, %y : !rows, !rows) outs(%mask : !mask) mode = lt
  tile.select ins(%mask, %x, %y : !mask, !rows, !rows) outs(%z : !rows)
  tile.compare ins(%z, %limit : !rows, f16) outs(%mask : !mask) mode = ne
  tile.select ins(%mask, %z, %limit : !mask, !rows, f16) outs(%y : !rows)
  tile.copy %y to %gm : !rows, memref<4x256xf16>
  func.return
}

// A step that may be negative scales a count from zero.
// CHECK-LABEL: void progressions(
// CHECK:         AscendC::CreateVecIndex({{.*}}, first, 100);
// CHECK:         AscendC::ArithProgression({{.*}}, first, 3, 100);
// CHECK:         AscendC::ArithProgression({{.*}}, 0, 1, 100);
// CHECK:         AscendC::Muls({{.*}}, step, 100);
// CHECK:         AscendC::Adds({{.*}}, first, 100);
func.func @progressions(%gm: memref<100xi32>, %first: i32, %step: i32)
    attributes {tile.kernel, tile.cores = 1} {
  %three = arith.constant 3 : i32
  %x = memref.alloc() : !counts
  tile.createvecindex ins(%first : i32) outs(%x : !counts)
  tile.copy %x to %gm : !counts, memref<100xi32>
  tile.arith_progression ins(%first, %three : i32, i32) outs(%x : !counts)
  tile.copy %x to %gm : !counts, memref<100xi32>
  tile.arith_progression ins(%first, %step : i32, i32) outs(%x : !counts)
  tile.copy %x to %gm : !counts, memref<100xi32>
  func.return
}

// The repeat count comes before the mask here,
// CHECK-LABEL: void block_reductions(
// CHECK:         AscendC::BlockReduceSum({{.*}}, {{x[_0-9]*}}, 8, 128, 1, 1, 8);
// CHECK:         AscendC::BlockReduceMax({{.*}}, {{x[_0-9]*}}, 8, 128, 1, 1, 8);
// CHECK:         AscendC::BlockReduceMin({{.*}}, {{x[_0-9]*}}, 8, 128, 1, 1, 8);
func.func @block_reductions(%gm: memref<4x256xf16>, %out: memref<4x16xf16>)
    attributes {tile.kernel, tile.cores = 1} {
  %x = memref.alloc() : !rows
  %y = memref.alloc() : !blocks
  tile.copy %gm to %x : memref<4x256xf16>, !rows
  tile.block_reduce_sum ins(%x : !rows) outs(%y : !blocks)
  tile.copy %y to %out : !blocks, memref<4x16xf16>
  tile.block_reduce_max ins(%x : !rows) outs(%y : !blocks)
  tile.copy %y to %out : !blocks, memref<4x16xf16>
  tile.block_reduce_min ins(%x : !rows) outs(%y : !blocks)
  tile.copy %y to %out : !blocks, memref<4x16xf16>
  func.return
}

// and after it here.
// CHECK-LABEL: void whole_reductions(
// CHECK:         AscendC::WholeReduceSum({{.*}}, {{x[_0-9]*}}, 64, 8, 1, 1, 8);
// CHECK:         AscendC::WholeReduceMax({{.*}}, {{x[_0-9]*}}, 64, 8, 1, 1, 8, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
// CHECK:         AscendC::WholeReduceMin({{.*}}, {{x[_0-9]*}}, 64, 8, 1, 1, 8, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
// CHECK:         AscendC::Brcb({{.*}}, {{.*}}, 1, AscendC::BrcbRepeatParams(1, 8));
func.func @whole_reductions(%gm: memref<8x64xf32>, %out: memref<8x1xf32>, %wide: memref<8x8xf32>)
    attributes {tile.kernel, tile.cores = 1} {
  %x = memref.alloc() : !repeats
  %y = memref.alloc() : !column
  %z = memref.alloc() : !spread
  tile.copy %gm to %x : memref<8x64xf32>, !repeats
  tile.whole_reduce_sum ins(%x : !repeats) outs(%y : !column)
  tile.copy %y to %out : !column, memref<8x1xf32>
  tile.whole_reduce_max ins(%x : !repeats) outs(%y : !column)
  tile.copy %y to %out : !column, memref<8x1xf32>
  tile.whole_reduce_min ins(%x : !repeats) outs(%y : !column)
  tile.brcb ins(%y : !column) outs(%z : !spread)
  tile.copy %z to %wide : !spread, memref<8x8xf32>
  func.return
}

!table = memref<512xf16, #tile.space<ub>>
!offsets = memref<3x2x8xui32, #tile.space<ub>>
!weights = memref<3x2xf16, #tile.space<ub>>
!sums = memref<3x128xf16, #tile.space<ub>>

// CHECK-LABEL: void interpolation(
// CHECK:         AscendC::BilinearInterpolation({{sums.*}}, {{table.*}}, {{.*}}, 128, 2, false, 1, 128, 3,
func.func @interpolation(%a: memref<512xf16>, %b: memref<3x2x8xui32>, %c: memref<3x2xf16>,
    %d: memref<3x128xf16>) attributes {tile.kernel, tile.cores = 1} {
  %table = memref.alloc() : !table
  %offsets = memref.alloc() : !offsets
  %weights = memref.alloc() : !weights
  %sums = memref.alloc() : !sums
  tile.copy %a to %table : memref<512xf16>, !table
  tile.copy %b to %offsets : memref<3x2x8xui32>, !offsets
  tile.copy %c to %weights : memref<3x2xf16>, !weights
  tile.bilinear_interpolation ins(%table, %offsets, %weights : !table, !offsets, !weights)
    outs(%sums : !sums)
  tile.copy %sums to %d : !sums, memref<3x128xf16>
  func.return
}
