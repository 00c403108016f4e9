// RUN: tile-opt --convert-to-c-api --split-input-file --verify-diagnostics %s | filecheck %s

!gm = memref<4096xf16>
!ub = memref<256xf16, #tile.space<ub>>
!longs = memref<8xi64, #tile.space<ub>>

// CHECK-LABEL: @copies(
// CHECK-SAME: tile.target = "c-api"
// CHECK:      ascendc.asc_init
// CHECK-NEXT: %a = memref.alloc
// CHECK-NEXT: %core = ascendc.asc_get_block_idx
// CHECK-NEXT: asc_copy_gm2ub %a, %x[%core], size = 128 :
// CHECK-NEXT: %[[BYTES:.*]] = arith.muli %n, %c2
// CHECK-NEXT: asc_copy_ub2ub %a[128], %a, size = %[[BYTES]] :
// CHECK-NEXT: asc_set_atomic_add_float16
// CHECK-NEXT: asc_copy_ub2gm %x, %a, n_burst = 2, len_burst = 3, src_gap = 4, dst_gap = 5 :
// CHECK-NEXT: asc_set_atomic_none
// CHECK-NEXT: asc_copy_ub2gm_align %x, %a, n_burst = 2, len_burst = 6, src_gap = 1, dst_gap = 10 :
func.func @copies(%x: !gm, %n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !ub
  %core = ascendc.get_block_idx
  ascendc.data_copy %a, %x[%core], count = 64 : !ub, !gm
  ascendc.data_copy %a[128], %a, count = %n : !ub, !ub
  ascendc.set_atomic_add type = f16
  ascendc.data_copy %x, %a, block_count = 2, block_len = 3, src_gap = 4, dst_gap = 5 : !gm, !ub
  ascendc.set_atomic_none
  ascendc.data_copy_pad %x, %a, block_count = 2, block_len = 6, src_stride = 1, dst_stride = 10 : !gm, !ub
  func.return
}

// The register is set only where there is padding. A 64-bit element is two of the call's.
// CHECK-LABEL: @padding(
// CHECK-NOT:  asc_set_copy_pad_val
// CHECK:      asc_copy_gm2ub_align %a, %x, n_burst = 1, len_burst = 6, src_gap = 0, dst_gap = 0 :
// CHECK-NEXT: asc_set_copy_pad_val type = f16, pad_value = 1.5
// CHECK-NEXT: asc_copy_gm2ub_align %a, %x, n_burst = 1, len_burst = 6, right_padding_num = 13,
// CHECK-NEXT: asc_set_copy_pad_val type = ui32, pad_value = 0
// CHECK-NEXT: asc_copy_gm2ub_align %b, %y, n_burst = 1, len_burst = 8, left_padding_num = 2, right_padding_num = 4,
func.func @padding(%x: !gm, %y: memref<8xi64>) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !ub
  %b = memref.alloc() : !longs
  ascendc.data_copy_pad %a, %x, block_count = 1, block_len = 6, src_stride = 0, dst_stride = 0 : !ub, !gm
  ascendc.data_copy_pad %a, %x, block_count = 1, block_len = 6, src_stride = 0, dst_stride = 0,
      is_pad = true, right_padding = 13, padding_value = 1.5 : !ub, !gm
  ascendc.data_copy_pad %b, %y, block_count = 1, block_len = 8, src_stride = 0, dst_stride = 0,
      is_pad = true, left_padding = 1, right_padding = 2 : !longs, memref<8xi64>
  func.return
}

// Synchronisation runs again on a kernel whose calls have changed.
// CHECK-LABEL: @flags() attributes {tile.kernel, tile.target = "c-api"} {
// CHECK:      asc_sync_notify pipe = MTE2, tpipe = V, id = 3
// CHECK-NEXT: asc_sync_wait pipe = MTE2, tpipe = V, id = 3
// CHECK-NEXT: asc_sync_pipe pipe = V
// CHECK-NEXT: asc_sync{{$}}
func.func @flags() attributes {tile.kernel, tile.target = "ascendc", tile.synchronized} {
  ascendc.set_flag event = MTE2_V, id = 3
  ascendc.wait_flag event = MTE2_V, id = 3
  ascendc.pipe_barrier pipe = V
  ascendc.asc_sync
  func.return
}

!l1 = memref<4096xf16, #tile.space<l1>>
!shorts = memref<64xi16, #tile.space<l1>>
!l0a = memref<4096xf16, #tile.space<l0a>>
!l0b = memref<4096xf16, #tile.space<l0b>>
!l0c = memref<4096xf32, #tile.space<l0c>>

// CHECK-LABEL: @cube(
// CHECK:      asc_init
// CHECK-NEXT: asc_set_atomic_none
// CHECK:      %[[WORDS:.*]] = tile.reinterpret %s : {{.*}} to memref<32xui32
// CHECK-NEXT: asc_fill_l1 %[[WORDS]][8], value = 196611, repeat = 1, blk_num = 2 :
// CHECK-NEXT: asc_copy_gm2l1_nd2nz %l, %x, n_value = 16, d_value = 48, src_d_value = 50, dst_nz_c0_stride = 16 :
// CHECK-NEXT: asc_copy_l12l0a %a, %l, start_index = 1, repeat = 3, src_stride = 2 :
// CHECK-NEXT: asc_copy_l12l0b_trans %b, %l, index_id = 1, repeat = 6, src_stride = 1 :
// CHECK-NEXT: asc_mmad %c, %a, %b, m = 16, k = 48, n = 32, c_matrix_init_val = true :
// CHECK-NEXT: asc_set_l0c_copy_params nd_num = 1
// CHECK-NEXT: asc_sync_pipe pipe = FIX
// CHECK-NEXT: asc_copy_l0c2gm %x, %c, n_size = 32, m_size = 16, dst_stride = 40, src_stride = 16, quant_pre = F322F16, relu_pre = true :
// CHECK-NEXT: asc_copy_l12gm %x, %l, n_burst = 1, len_burst = 2, src_gap = 0, dst_gap = 0 :
func.func @cube(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %s = memref.alloc() : !shorts
  %l = memref.alloc() : !l1
  %a = memref.alloc() : !l0a
  %b = memref.alloc() : !l0b
  %c = memref.alloc() : !l0c
  ascendc.fill %s[16], repeat_times = 1, block_num = 2, dst_gap = 0, init_value = 3 : !shorts
  ascendc.data_copy %l, %x, n_value = 16, d_value = 48, src_d_value = 50, dst_nz_c0_stride = 16 : !l1, !gm
  ascendc.load_data %a, %l, start_index = 1, repeat_times = 3, src_stride = 2 : !l0a, !l1
  ascendc.load_data %b, %l, start_index = 1, repeat_times = 6, src_stride = 1, if_transpose = true : !l0b, !l1
  ascendc.mmad %c, %a, %b, m = 16, n = 32, k = 48, cmatrix_init_val = true : !l0c, !l0a, !l0b
  ascendc.fixpipe %x, %c, n_size = 32, m_size = 16, src_stride = 16, dst_stride = 40, relu_en = true,
      quant_pre = F322F16 : !gm, !l0c
  ascendc.data_copy %x, %l, count = 40 : !gm, !l1
  func.return
}

// -----

!ub = memref<64xf32, #tile.space<ub>>
!bytes = memref<1024xui8, #tile.space<ub>>

func.func @library() attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() : !ub
  %b = memref.alloc() : !ub
  %t = memref.alloc() : !bytes
  // expected-error @+1 {{the C API has no call for ascendc.sigmoid}}
  ascendc.sigmoid %b, %a, %t, count = 64 : !ub, !ub, !bytes
  func.return
}

// -----

func.func @bound() attributes {tile.kernel, tile.target = "ascendc"} {
  // expected-error @+1 {{a kernel that has a TPipe cannot go to the C API}}
  %pipe = ascendc.tpipe
  func.return
}

// -----

// expected-error @+1 {{run --convert-to-ascendc before converting to the C API}}
func.func @tiles() attributes {tile.kernel} {
  func.return
}

// -----

func.func @no_such_event() attributes {tile.kernel, tile.target = "c-api"} {
  // expected-error @+1 {{no flag goes from V to M}}
  ascendc.asc_sync_notify pipe = V, tpipe = M, id = 0
  func.return
}
