// RUN: tile-translate %s | filecheck %s
// RUN: not tile-translate --to ascendc %s 2>&1 | filecheck %s --check-prefix=BACK

// BACK: error: the kernel is already lowered to the C API

// CHECK-NOT: kernel_operator.h
// CHECK: #include "c_api/asc_simd.h"

!gm = memref<?xf32>
!ub = memref<64xf32, #tile.space<ub>>
!words = memref<64xi32, #tile.space<ub>>
!longs = memref<8xi64, #tile.space<ub>>

// CHECK-LABEL: __vector__ void copies(__gm__ float* x, __gm__ int64_t* y,
// CHECK:      asc_init();
// CHECK-NEXT: __ubuf__ float* a = (__ubuf__ float*)asc_get_phy_buf_addr(0);
// CHECK-NEXT: __ubuf__ int64_t* b = (__ubuf__ int64_t*)(asc_get_phy_buf_addr(0) + 256);
// CHECK-NEXT: const int64_t core = asc_get_block_idx();
// CHECK-NEXT: const int64_t cores = asc_get_block_num();
// CHECK-NEXT: if (!ok) {
// CHECK-NEXT:   // it must hold.
// CHECK-NEXT:   trap();
// CHECK-NEXT: }
// CHECK-NEXT: asc_copy_gm2ub(a, x + core, 64);
// CHECK-NEXT: asc_copy_gm2ub(a + 16, x + cores, 2, 1, 3, 0);
// CHECK-NEXT: asc_sync_notify(PIPE_MTE2, PIPE_S, EVENT_ID2);
// CHECK-NEXT: asc_sync_wait(PIPE_MTE2, PIPE_S, static_cast<event_t>(id));
// CHECK-NEXT: const float first = a[core];
// CHECK-NEXT: ((__ubuf__ int32_t*)a)[cores] = 7;
// CHECK-NEXT: asc_set_copy_pad_val(first);
// CHECK-NEXT: asc_set_copy_pad_val(int8_t(0));
// CHECK-NEXT: asc_copy_gm2ub_align((__ubuf__ uint32_t*)b, (__gm__ uint32_t*)(y + 1), 1, 8, 2, 4, 16, 0);
// CHECK-NEXT: asc_copy_ub2ub(a + 32, a, 32);
// CHECK-NEXT: asc_sync_pipe(PIPE_ALL);
// CHECK-NEXT: asc_set_atomic_add_float();
// CHECK-NEXT: asc_set_atomic_add_float16();
// CHECK-NEXT: asc_set_atomic_add_bfloat();
// CHECK-NEXT: asc_set_atomic_add_int();
// CHECK-NEXT: asc_set_atomic_add_int16();
// CHECK-NEXT: asc_set_atomic_add_int8();
// CHECK-NEXT: asc_set_atomic_none();
// CHECK-NEXT: asc_copy_ub2gm(x, a, 32);
// CHECK-NEXT: asc_copy_ub2gm_align(y, b, 2, 8, 0, 0, 0, 24);
// CHECK-NEXT: asc_sync();
// CHECK-NEXT: }
func.func @copies(%x: !gm, %y: memref<8xi64>, %id: index, %ok: i1)
    attributes {tile.kernel, tile.target = "c-api", tile.synchronized} {
  %a = ascendc.asc_get_phy_buf_addr 0 : !ub
  %b = ascendc.asc_get_phy_buf_addr 256 : !longs
  %core = ascendc.asc_get_block_idx
  %cores = ascendc.asc_get_block_num
  tile.require %ok, "it must hold"
  ascendc.asc_copy_gm2ub %a, %x[%core], size = 64 : !ub, !gm
  ascendc.asc_copy_gm2ub %a[16], %x[%cores], n_burst = 2, len_burst = 1, src_gap = 3, dst_gap = 0 : !ub, !gm
  ascendc.asc_sync_notify pipe = MTE2, tpipe = S, id = 2
  ascendc.asc_sync_wait pipe = MTE2, tpipe = S, id = %id
  %first = memref.load %a[%core] : !ub
  %w = tile.reinterpret %a : !ub to !words
  %0 = arith.constant 7 : i32
  memref.store %0, %w[%cores] : !words
  ascendc.asc_set_copy_pad_val type = f32, pad_value = %first
  ascendc.asc_set_copy_pad_val type = i8, pad_value = 0
  ascendc.asc_copy_gm2ub_align %b, %y[1], n_burst = 1, len_burst = 8, left_padding_num = 2,
      right_padding_num = 4, src_gap = 16, dst_gap = 0 : !longs, memref<8xi64>
  ascendc.asc_copy_ub2ub %a[32], %a, size = 32 : !ub, !ub
  ascendc.asc_sync_pipe pipe = ALL
  ascendc.asc_set_atomic_add_float
  ascendc.asc_set_atomic_add_float16
  ascendc.asc_set_atomic_add_bfloat
  ascendc.asc_set_atomic_add_int
  ascendc.asc_set_atomic_add_int16
  ascendc.asc_set_atomic_add_int8
  ascendc.asc_set_atomic_none
  ascendc.asc_copy_ub2gm %x, %a, size = 32 : !gm, !ub
  ascendc.asc_copy_ub2gm_align %y, %b, n_burst = 2, len_burst = 8, src_gap = 0, dst_gap = 24 : memref<8xi64>, !longs
  func.return
}

!h = memref<?xf16>
!l1 = memref<4096xf16, #tile.space<l1>>
!l0a = memref<4096xf16, #tile.space<l0a>>
!l0b = memref<4096xf16, #tile.space<l0b>>
!l0c = memref<4096xf32, #tile.space<l0c>>

// CHECK-LABEL: __cube__ void cube(
// CHECK:      __cbuf__ half* l = (__cbuf__ half*)asc_get_phy_buf_addr(0);
// CHECK-NEXT: __ca__ half* a = (__ca__ half*)asc_get_phy_buf_addr(0);
// CHECK-NEXT: __cb__ half* b = (__cb__ half*)(asc_get_phy_buf_addr(0) + 512);
// CHECK-NEXT: __cc__ float* c = (__cc__ float*)asc_get_phy_buf_addr(0);
// CHECK-NEXT: asc_fill_value_config config;
// CHECK-NEXT: config.repeat = 2;
// CHECK-NEXT: config.blk_num = 3;
// CHECK-NEXT: config.dst_gap = 4;
// CHECK-NEXT: asc_fill_l1(l, half(1.5f), config);
// CHECK:      asc_fill_l0a(a, half(0.0f), config_2);
// CHECK:      asc_fill_l0b(b, half(0.0f), config_3);
// CHECK-NEXT: asc_copy_gm2l1(static_cast<__cbuf__ void*>(l), static_cast<__gm__ void*>(x + 1), 2, 3, 4, 5);
// CHECK-NEXT: asc_copy_gm2l1(l, x, 64);
// CHECK-NEXT: asc_copy_gm2l1_nd2nz(l, x, 1, 16, 48, 0, 50, 32, 1, 0);
// CHECK-NEXT: asc_copy_l12l0a(a, l, 1, 3, 2, 0);
// CHECK-NEXT: asc_copy_l12l0b(b, l, 0, 3, 2, 1);
// CHECK-NEXT: asc_copy_l12l0a_trans(a, l, 1, 3, 2, 0, false, 0);
// CHECK-NEXT: asc_copy_l12l0b_trans(b, l, 0, 3, 2, 1, false, 4);
// CHECK-NEXT: asc_mmad(c, a, b, 16, 48, 32, 0, false, false, true);
// CHECK-NEXT: asc_set_l0c_copy_params(1, 1, 1);
// CHECK-NEXT: asc_copy_l0c2gm(x, c, 32, 15, 40, 16, 0, static_cast<uint64_t>(QuantMode_t::F322F16), true,
// CHECK-NEXT:     false, true);
// CHECK-NEXT: asc_copy_l0c2l1(l, c, 32, 15, 40, 16, 0, static_cast<uint64_t>(QuantMode_t::F322F16), false,
// CHECK-NEXT:     false, false);
// CHECK-NEXT: asc_copy_l12gm(x, l, 2, 3, 4, 5);
func.func @cube(%x: !h) attributes {tile.kernel, tile.target = "c-api", tile.synchronized} {
  %l = ascendc.asc_get_phy_buf_addr 0 : !l1
  %a = ascendc.asc_get_phy_buf_addr 0 : !l0a
  %b = ascendc.asc_get_phy_buf_addr 512 : !l0b
  %c = ascendc.asc_get_phy_buf_addr 0 : !l0c
  ascendc.asc_fill_l1 %l, value = 1.5, repeat = 2, blk_num = 3, dst_gap = 4 : !l1
  ascendc.asc_fill_l0a %a, value = 0.0, repeat = 1, blk_num = 1 : !l0a
  ascendc.asc_fill_l0b %b, value = 0.0, repeat = 1, blk_num = 1 : !l0b
  ascendc.asc_copy_gm2l1 %l, %x[1], n_burst = 2, len_burst = 3, src_gap = 4, dst_gap = 5 : !l1, !h
  ascendc.asc_copy_gm2l1 %l, %x, size = 64 : !l1, !h
  ascendc.asc_copy_gm2l1_nd2nz %l, %x, n_value = 16, d_value = 48, src_d_value = 50, dst_nz_c0_stride = 32 : !l1, !h
  ascendc.asc_copy_l12l0a %a, %l, start_index = 1, repeat = 3, src_stride = 2 : !l0a, !l1
  ascendc.asc_copy_l12l0b %b, %l, repeat = 3, src_stride = 2, dst_gap = 1 : !l0b, !l1
  ascendc.asc_copy_l12l0a_trans %a, %l, index_id = 1, repeat = 3, src_stride = 2 : !l0a, !l1
  ascendc.asc_copy_l12l0b_trans %b, %l, repeat = 3, src_stride = 2, dst_gap = 1, dst_frac_gap = 4 : !l0b, !l1
  ascendc.asc_mmad %c, %a, %b, m = 16, k = 48, n = 32, c_matrix_init_val = true : !l0c, !l0a, !l0b
  ascendc.asc_set_l0c_copy_params nd_num = 1
  ascendc.asc_copy_l0c2gm %x, %c, n_size = 32, m_size = 15, dst_stride = 40, src_stride = 16,
      quant_pre = F322F16, relu_pre = true : !h, !l0c
  ascendc.asc_copy_l0c2l1 %l, %c, n_size = 32, m_size = 15, dst_stride = 40, src_stride = 16,
      quant_pre = F322F16 : !l1, !l0c
  ascendc.asc_copy_l12gm %x, %l, n_burst = 2, len_burst = 3, src_gap = 4, dst_gap = 5 : !h, !l1
  func.return
}

!shorts = memref<256xui16, #tile.space<l1>>
!left = memref<256xui16, #tile.space<l0a>>
!nibbles = memref<1024xi4, #tile.space<l0b>>

// CHECK-LABEL: void casts(
// CHECK:      asc_copy_gm2l1_nd2nz((__cbuf__ int16_t*)l, (__gm__ int16_t*)x, 1, 16, 16, 0, 16, 16, 1, 0);
// CHECK-NEXT: asc_copy_l12l0a((__ca__ half*)a, (__cbuf__ half*)l, 0, 1, 1, 0);
// CHECK-NEXT: asc_copy_gm2l0b(b, (__gm__ int4b_t*)((__gm__ uint8_t*)w + n / 2), 0, 1, 1, 0);
func.func @casts(%x: memref<256xui16>, %w: memref<2048xi4>, %n: index)
    attributes {tile.kernel, tile.target = "c-api", tile.synchronized} {
  %l = ascendc.asc_get_phy_buf_addr 0 : !shorts
  %a = ascendc.asc_get_phy_buf_addr 0 : !left
  %b = ascendc.asc_get_phy_buf_addr 0 : !nibbles
  ascendc.asc_copy_gm2l1_nd2nz %l, %x, n_value = 16, d_value = 16, src_d_value = 16, dst_nz_c0_stride = 16
      : !shorts, memref<256xui16>
  ascendc.asc_copy_l12l0a %a, %l, repeat = 1, src_stride = 1 : !left, !shorts
  ascendc.asc_copy_gm2l0b %b, %w[%n], repeat = 1, src_stride = 1 : !nibbles, memref<2048xi4>
  func.return
}
