// RUN: %roundtrip

!flat = memref<?xf32>
!row = memref<64xf32, #tile.space<ub>>
!l1 = memref<16x16xf16, #tile.space<l1>>
!left = memref<16x16xf16, #tile.space<l0a>>
!right = memref<16x16xf16, #tile.space<l0b>>
!acc = memref<16x16xf32, #tile.space<l0c>>
!gm16 = memref<?xf16>
!row16 = memref<64xf16, #tile.space<ub>>
!pool = memref<1024xui8, #tile.space<ub>>

// CHECK-LABEL: func.func @vector(
func.func @vector(%n: index, %s: f32) attributes {tile.kernel} {
  %row = memref.alloc() : !row
  %row16 = memref.alloc() : !row16
  // CHECK: ascendc.add %row, %row[8], %row[%n], count = %n : memref<
  ascendc.add %row, %row[8], %row[%n], count = %n : !row, !row, !row
  // CHECK-NEXT: ascendc.exp %row, %row, mask = 8, repeat = 2, src_blk = 2, dst_rep = 1, src_rep = 4 : memref<
  ascendc.exp %row, %row, mask = 8, repeat = 2, src_blk = 2, dst_rep = 1, src_rep = 4 : !row, !row
  // CHECK-NEXT: ascendc.muls %row, %row, scalar = %s, count = 64 : memref<
  ascendc.muls %row, %row, scalar = %s, count = 64 : !row, !row
  // CHECK-NEXT: ascendc.duplicate %row, scalar = -inf, count = 64 : memref<64xf32, #tile.space<ub>>
  ascendc.duplicate %row, scalar = -inf, count = 64 : !row
  // CHECK-NEXT: ascendc.duplicate %row, scalar = nan, count = 64 : memref<64xf32, #tile.space<ub>>
  ascendc.duplicate %row, scalar = nan, count = 64 : !row
  // CHECK-NEXT: ascendc.duplicate %row, scalar = -0.0, count = 64 : memref<64xf32, #tile.space<ub>>
  ascendc.duplicate %row, scalar = -0.0, count = 64 : !row
  // CHECK-NEXT: ascendc.duplicate %row, scalar = 1.0e-07, count = 64 {note = "kept"} : memref<64xf32, #tile.space<ub>>
  ascendc.duplicate %row, scalar = 1.0e-07, count = 64 {note = "kept"} : !row
  // CHECK-NEXT: ascendc.cast %row16, %row, mode = rint, count = 64 : memref<
  ascendc.cast %row16, %row, mode = rint, count = 64 : !row16, !row
  func.return
}

// CHECK-LABEL: func.func @copies(
func.func @copies(%flat: !flat, %n: index) attributes {tile.kernel} {
  %row = memref.alloc() : !row
  // CHECK: ascendc.data_copy %row, %flat[%n], count = 64 : memref<64xf32, #tile.space<ub>>, memref<?xf32>
  ascendc.data_copy %row, %flat[%n], count = 64 : !row, !flat
  // CHECK-NEXT: ascendc.data_copy %flat, %row, block_count = 2, block_len = 4, src_gap = 0, dst_gap = %n : memref<
  ascendc.data_copy %flat, %row, block_count = 2, block_len = 4, src_gap = 0, dst_gap = %n : !flat, !row
  // CHECK-NEXT: ascendc.data_copy_pad %row, %flat, block_count = 1, block_len = 12, src_stride = 0, dst_stride = 0, is_pad = true, right_padding = 5 : memref<
  ascendc.data_copy_pad %row, %flat, block_count = 1, block_len = 12, src_stride = 0, dst_stride = 0, is_pad = true, right_padding = 5 : !row, !flat
  // CHECK-NEXT: ascendc.set_atomic_add type = f32
  ascendc.set_atomic_add type = f32
  // CHECK-NEXT: ascendc.set_atomic_none
  ascendc.set_atomic_none
  func.return
}

// CHECK-LABEL: func.func @cube(
func.func @cube(%gm16: !gm16, %first: i1) attributes {tile.kernel} {
  %l1 = memref.alloc() : !l1
  %left = memref.alloc() : !left
  %right = memref.alloc() : !right
  %acc = memref.alloc() : !acc
  // CHECK: ascendc.fill %l1, repeat_times = 1, block_num = 16, dst_gap = 0, init_value = 0 : memref<
  ascendc.fill %l1, repeat_times = 1, block_num = 16, dst_gap = 0, init_value = 0 : !l1
  // CHECK-NEXT: ascendc.data_copy %l1, %gm16, n_value = 16, d_value = 16, src_d_value = 16, dst_nz_c0_stride = 16 : memref<
  ascendc.data_copy %l1, %gm16, n_value = 16, d_value = 16, src_d_value = 16, dst_nz_c0_stride = 16 : !l1, !gm16
  // CHECK-NEXT: ascendc.load_data %right, %l1, repeat_times = 1, src_stride = 1, if_transpose = true : memref<
  ascendc.load_data %right, %l1, repeat_times = 1, src_stride = 1, if_transpose = true : !right, !l1
  // CHECK-NEXT: ascendc.mmad %acc, %left, %right, m = 16, n = 16, k = 16, cmatrix_init_val = %first : memref<
  ascendc.mmad %acc, %left, %right, m = 16, n = 16, k = 16, cmatrix_init_val = %first : !acc, !left, !right
  // CHECK-NEXT: ascendc.fixpipe %gm16, %acc, n_size = 16, m_size = 16, src_stride = 16, dst_stride = 16, quant_pre = F322F16 : memref<
  ascendc.fixpipe %gm16, %acc, n_size = 16, m_size = 16, src_stride = 16, dst_stride = 16, quant_pre = F322F16 : !gm16, !acc
  func.return
}

// CHECK-LABEL: func.func @objects(
func.func @objects() attributes {tile.kernel} {
  // CHECK: %block = ascendc.get_block_idx
  %block = ascendc.get_block_idx
  // CHECK-NEXT: %blocks = ascendc.get_block_num
  %blocks = ascendc.get_block_num
  // CHECK-NEXT: %pipe = ascendc.tpipe
  %pipe = ascendc.tpipe
  // CHECK-NEXT: %queue = ascendc.tque %pipe, "VECIN", 2 x 256
  %queue = ascendc.tque %pipe, "VECIN", 2 x 256
  // CHECK-NEXT: %pool = ascendc.tbuf %pipe : memref<1024xui8, #tile.space<ub>>
  %pool = ascendc.tbuf %pipe : !pool
  // CHECK-NEXT: %part = ascendc.get_with_offset %pool, 512 : memref<
  %part = ascendc.get_with_offset %pool, 512 : !pool to !row
  // CHECK-NEXT: %empty = ascendc.alloc_tensor %queue : memref<64xf32, #tile.space<ub>>
  %empty = ascendc.alloc_tensor %queue : !row
  // CHECK-NEXT: ascendc.en_que %queue, %empty : memref<64xf32, #tile.space<ub>>
  ascendc.en_que %queue, %empty : !row
  // CHECK-NEXT: %full = ascendc.de_que %queue : memref<64xf32, #tile.space<ub>>
  %full = ascendc.de_que %queue : !row
  // CHECK-NEXT: ascendc.free_tensor %queue, %full : memref<64xf32, #tile.space<ub>>
  ascendc.free_tensor %queue, %full : !row
  // CHECK-NEXT: %id = ascendc.alloc_event_id %pipe, "V_MTE3"
  %id = ascendc.alloc_event_id %pipe, "V_MTE3"
  // CHECK-NEXT: ascendc.set_flag event = V_MTE3, id = %id
  ascendc.set_flag event = V_MTE3, id = %id
  // CHECK-NEXT: ascendc.wait_flag event = V_MTE3, id = %id
  ascendc.wait_flag event = V_MTE3, id = %id
  // CHECK-NEXT: ascendc.pipe_barrier pipe = ALL
  ascendc.pipe_barrier pipe = ALL
  func.return
}
