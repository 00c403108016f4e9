// RUN: tile-opt --normalize-pto --place-buffers %s | tile-translate | filecheck %s

!gm = memref<1024xf16>
!part = !pto.partition_tensor_view<32x32xf16>
!vec = !pto.tile_buf<vec, 32x32xf16>
!corner = !pto.tile_buf<vec, 16x16xf16>
!mat = !pto.tile_buf<mat, 32x32xf16, blayout=col_major, slayout=row_major>
!bytes = !pto.tile_buf<mat, 32x32xi8, blayout=col_major, slayout=row_major>
!left = !pto.tile_buf<left, 32x32xf16, slayout=row_major>
!right = !pto.tile_buf<right, 32x32xf16, slayout=col_major>
!acc = !pto.tile_buf<acc, 32x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!sums = !pto.tile_buf<acc, 32x32xi32, blayout=col_major, slayout=row_major, fractal=1024>
!row = !pto.tile_buf<mat, 1x32xf32>
!bias = !pto.tile_buf<bias, 1x32xf32>
!words = !pto.tile_buf<mat, 1x32xui64>
!scaling = !pto.tile_buf<scaling, 1x32xui64>

// CHECK-LABEL: void in_vec(
func.func @in_vec(%x: !gm) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %g = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : !gm to !part
  %a = pto.alloc_tile : !vec
  %b = pto.alloc_tile : !vec
  %corner = pto.alloc_tile : !corner
  // CHECK: TPREFETCH([[A:a[_0-9]*]], g);
  pto.tprefetch ins(%g : !part) outs(%a : !vec)
  // CHECK: TLOAD([[A]], g);
  pto.tload ins(%g : !part) outs(%a : !vec)
  // CHECK: TMOV([[B:b[_0-9]*]], [[A]]);
  pto.tmov ins(%a : !vec) outs(%b : !vec)
  // CHECK: TEXTRACT([[CORNER:corner[_0-9]*]], [[A]], uint16_t(1), uint16_t(16));
  pto.textract ins(%a, %c1, %c16 : !vec, index, index) outs(%corner : !corner)
  // CHECK: TINSERT([[B]], [[CORNER]], uint16_t(16), uint16_t(0));
  pto.tinsert ins(%corner, %c16, %c0 : !corner, index, index) outs(%b : !vec)
  // CHECK: TSTORE<STPhase::Final>(g, [[B]]);
  pto.tstore ins(%b : !vec) outs(%g : !part) {stPhase = #pto<st_phase final>}
  // CHECK: TSTORE<decltype([[B]]), decltype(g), AtomicType::AtomicAdd>(g, [[B]]);
  pto.tstore ins(%b : !vec) outs(%g : !part) {atomicType = #pto<atomic_type atomic_add>}
  func.return
}

// CHECK-LABEL: void on_the_cube(
func.func @on_the_cube(%x: !gm, %scale: i64) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %g = pto.view_global %x[%c0] shape [%c32, %c32] strides [%c32, %c1] : !gm to !part
  %mat = pto.alloc_tile : !mat
  %bytes = pto.alloc_tile : !bytes
  %left = pto.alloc_tile : !left
  %right = pto.alloc_tile : !right
  %acc = pto.alloc_tile : !acc
  %sums = pto.alloc_tile : !sums
  %row = pto.alloc_tile : !row
  %bias = pto.alloc_tile : !bias
  %words = pto.alloc_tile : !words
  %fp = pto.alloc_tile : !scaling
  // CHECK: TEXPANDS(mat, half(1.0f));
  pto.texpands ins(%one : f16) outs(%mat : !mat)
  // CHECK: TMOV(left, mat);
  pto.tmov ins(%mat : !mat) outs(%left : !left)
  // CHECK: TEXTRACT(right, mat, uint16_t(0), uint16_t(0));
  pto.textract ins(%mat, %c0, %c0 : !mat, index, index) outs(%right : !right)
  // CHECK: TMOV(bias, row);
  pto.tmov ins(%row : !row) outs(%bias : !bias)
  // CHECK: TMOV(fp, words);
  pto.tmov ins(%words : !words) outs(%fp : !scaling)
  // CHECK: TMATMUL_BIAS(acc, left, right, bias);
  pto.tmatmul.bias ins(%left, %right, %bias : !left, !right, !bias) outs(%acc : !acc)
  // CHECK: TMATMUL_ACC(acc, acc, left, right);
  pto.tmatmul.acc ins(%acc, %left, %right : !acc, !left, !right) outs(%acc : !acc)
  // CHECK:      right.SetKAligned(true);
  // CHECK-NEXT: TMATMUL(acc, left, right);
  // CHECK-NEXT: right.SetKAligned(false);
  pto.tmatmul ins(%left, %right : !left, !right) outs(%acc : !acc) {kAligned}
  // CHECK: TMOV<decltype(mat), decltype(acc), ReluPreMode::NormalRelu>(mat, acc);
  pto.tmov ins(%acc : !acc) outs(%mat : !mat) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  // CHECK: TINSERT<decltype(mat), decltype(acc),
  // CHECK-NEXT: ReluPreMode::NormalRelu>(mat, acc, uint16_t(0), uint16_t(0));
  pto.tinsert ins(%acc, %c0, %c0 : !acc, index, index) outs(%mat : !mat) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  // CHECK: TEXTRACT_FP(bytes, acc, fp, uint16_t(0), uint16_t(0));
  pto.textract_fp ins(%acc, %fp, %c0, %c0 : !acc, !scaling, index, index) outs(%bytes : !bytes)
  // CHECK: TINSERT_FP<decltype(bytes), decltype(acc), decltype(fp),
  pto.tinsert_fp ins(%acc, %fp, %c0, %c0 : !acc, !scaling, index, index) outs(%bytes : !bytes) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  // CHECK: TSTORE<decltype(acc), decltype(g), AtomicType::AtomicNone, ReluPreMode::NormalRelu>(g, acc);
  pto.tstore ins(%acc : !acc) outs(%g : !part) {reluPreMode = #pto<relu_pre_mode normal_relu>}
  // CHECK: TSTORE(g, sums, uint64_t(scale));
  pto.tstore ins(%sums, %scale : !sums, i64) outs(%g : !part)
  // CHECK: TSTORE<STPhase::Final, decltype(sums), decltype(g),
  pto.tstore ins(%sums, %scale : !sums, i64) outs(%g : !part) {stPhase = #pto<st_phase final>, atomicType = #pto<atomic_type atomic_add>}
  func.return
}
