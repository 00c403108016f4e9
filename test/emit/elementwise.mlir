// RUN: tile-translate %s | filecheck %s

!t = memref<16x16xf16, #tile.space<ub>>
!f = memref<16x16xf32, #tile.space<ub>>
!i = memref<16x16xi32, #tile.space<ub>>
!column = memref<16x1xf32, #tile.space<ub>>
!row = memref<1x16xf32, #tile.space<ub>>

// CHECK-LABEL: void arithmetic(
func.func @arithmetic(%s: f16) attributes {tile.kernel} {
  %x = memref.alloc() {tile.address = 0} : !t
  %y = memref.alloc() {tile.address = 512} : !t
  %three = arith.constant 3.0 : f16
  %four = arith.constant 4.0 : f16
  // CHECK: AscendC::Add(y, x, y, 256);
  tile.add ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Sub(y, x, y, 256);
  tile.sub ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Mul(y, x, y, 256);
  tile.mul ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Div(y, x, y, 256);
  tile.div ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Max(y, x, y, 256);
  tile.max ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Min(y, x, y, 256);
  tile.min ins(%x, %y : !t, !t) outs(%y : !t)
  // CHECK: AscendC::Adds(y, x, s, 256);
  tile.add ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Adds(y, x, half(-3.0f), 256);
  tile.sub ins(%x, %three : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Muls(y, x, s, 256);
  tile.mul ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Muls(y, x, half(0.25f), 256);
  tile.div ins(%x, %four : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Duplicate(three, half(3.0f), 256);
  // CHECK: AscendC::Div(y, x, three, 256);
  tile.div ins(%x, %three : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Maxs(y, x, s, 256);
  tile.max ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Mins(y, x, s, 256);
  tile.min ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Axpy(y, x, s, 256);
  tile.axpy ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::LeakyRelu(y, x, s, 256);
  tile.leaky_relu ins(%x, %s : !t, f16) outs(%y : !t)
  // CHECK: AscendC::Power(y, x, s_2, power_tmp, 256);
  tile.pow ins(%x, %s : !t, f16) outs(%y : !t)
  func.return
}

// CHECK-LABEL: void functions(
func.func @functions(%low: f16, %high: f16) attributes {tile.kernel} {
  %x = memref.alloc() {tile.address = 0} : !t
  %y = memref.alloc() {tile.address = 512} : !t
  // CHECK: AscendC::Exp(y, x, 256);
  tile.exp ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Ln(y, x, 256);
  tile.ln ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Abs(y, x, 256);
  tile.abs ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Reciprocal(y, x, 256);
  tile.reciprocal ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Sqrt(y, x, 256);
  tile.sqrt ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Rsqrt(y, x, 256);
  tile.rsqrt ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Relu(y, x, 256);
  tile.relu ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Sigmoid(y, x, sigmoid_tmp, 256);
  tile.sigmoid ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Sin(y, x, sin_tmp, 256);
  tile.sin ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::Round(y, x, round_tmp, 256);
  tile.round ins(%x : !t) outs(%y : !t)
  // CHECK: AscendC::ClampMin(tmp, x, clamp_min_tmp, low, 256);
  // CHECK: AscendC::ClampMax(x, tmp, clamp_max_tmp, high, 256);
  tile.clamp ins(%x, %low, %high : !t, f16, f16) outs(%x : !t)
  // A library call never works in place.
  // CHECK: AscendC::Cos(staged, x, cos_tmp, 256);
  // CHECK: AscendC::DataCopy(x, staged, 256);
  tile.cos ins(%x : !t) outs(%x : !t)
  // CHECK: AscendC::Transpose(y, x);
  tile.transpose ins(%x : !t) outs(%y : !t)
  func.return
}

// 32-bit logic is done on pairs of 16-bit lanes, and a left shift as unsigned.
// CHECK-LABEL: void logic(
func.func @logic(%n: i32) attributes {tile.kernel} {
  %x = memref.alloc() {tile.address = 0} : !i
  %y = memref.alloc() {tile.address = 1024} : !i
  %z = memref.alloc() {tile.address = 2048} : !i
  // CHECK: AscendC::And(z.ReinterpretCast<uint16_t>(), x.ReinterpretCast<uint16_t>(),
  // CHECK-NEXT: y.ReinterpretCast<uint16_t>(), 512);
  tile.bitwise_and ins(%x, %y : !i, !i) outs(%z : !i)
  // CHECK: AscendC::Or(z.ReinterpretCast<uint16_t>(),
  tile.bitwise_or ins(%x, %y : !i, !i) outs(%z : !i)
  // CHECK: AscendC::Xor(z.ReinterpretCast<uint16_t>(),
  tile.bitwise_xor ins(%x, %y : !i, !i) outs(%z : !i)
  // CHECK: AscendC::Not(z.ReinterpretCast<uint16_t>(), x.ReinterpretCast<uint16_t>(), 512);
  tile.bitwise_not ins(%x : !i) outs(%z : !i)
  // CHECK: AscendC::ShiftLeft(z.ReinterpretCast<uint32_t>(), x.ReinterpretCast<uint32_t>(), uint32_t(n),
  tile.bitwise_lshift ins(%x, %n : !i, i32) outs(%z : !i)
  // CHECK: AscendC::ShiftRight(z, x, n, 256);
  tile.bitwise_rshift ins(%x, %n : !i, i32) outs(%z : !i)
  func.return
}

// CHECK-LABEL: void shapes(
func.func @shapes(%gm: memref<16x13xf16>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %h = memref.alloc() : !t
  %x = memref.alloc() {tile.address = 0} : !f
  %column = memref.alloc() {tile.address = 1024} : !column
  %row = memref.alloc() {tile.address = 2048} : !row
  // CHECK: AscendC::DataCopyPad(h, gm, AscendC::DataCopyExtParams(16, 26, 0, 0, 0),
  // CHECK-NEXT: AscendC::DataCopyPadExtParams<half>(true, 0, 3, half(0.0f)));
  tile.copy %gm[%c0, %c0] to %h : memref<16x13xf16>, !t
  // CHECK: AscendC::Cast(x, h, AscendC::RoundMode::CAST_NONE, 256);
  tile.copy %h to %x : !t, !f
  // CHECK: AscendC::ReduceSum<float, AscendC::Pattern::Reduce::AR, false>(column, x,
  tile.reduce_sum ins(%x : !f) outs(%column : !column) dim = 1
  // CHECK: AscendC::ReduceSum<float, AscendC::Pattern::Reduce::RA, false>(row, x,
  tile.reduce_sum ins(%x : !f) outs(%row : !row) dim = 0
  // CHECK: AscendC::ReduceMax<float, AscendC::Pattern::Reduce::AR, false>(column, x,
  tile.reduce_max ins(%x : !f) outs(%column : !column) dim = 1
  // CHECK: AscendC::ReduceMax<float, AscendC::Pattern::Reduce::RA, false>(row, x,
  tile.reduce_max ins(%x : !f) outs(%row : !row) dim = 0
  // CHECK: AscendC::ReduceMin<float, AscendC::Pattern::Reduce::AR, false>(column, x,
  tile.reduce_min ins(%x : !f) outs(%column : !column) dim = 1
  // CHECK: AscendC::ReduceMin<float, AscendC::Pattern::Reduce::RA, false>(row, x,
  tile.reduce_min ins(%x : !f) outs(%row : !row) dim = 0
  // CHECK: AscendC::Broadcast<float, 2, 1>(x, column,
  tile.broadcast ins(%column : !column) outs(%x : !f)
  // CHECK: AscendC::Broadcast<float, 2, 0>(x, row,
  tile.broadcast ins(%row : !row) outs(%x : !f)
  // CHECK: AscendC::Cast(h_2, x, AscendC::RoundMode::CAST_ODD, 256);
  tile.cast ins(%x : !f) outs(%h : !t) mode = odd
  // CHECK: AscendC::DataCopyPad(gm, h_2, AscendC::DataCopyExtParams(16, 26, 0, 0, 0));
  tile.copy %h to %gm[%c0, %c0] : !t, memref<16x13xf16>
  func.return
}
