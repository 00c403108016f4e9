// RUN: tile-opt %s --lower-to-c-api | tile-translate | filecheck %s

!halves = memref<1024xf16, #tile.space<ub>>
!floats = memref<1024xf32, #tile.space<ub>>
!words = memref<1024xui32, #tile.space<ub>>
!bits = memref<128xui8, #tile.space<ub>>

// The mask is set once for calls that share it, and again after a count form.
// CHECK-LABEL: void masks(
// CHECK:       asc_set_vector_mask(15, -1);
// CHECK-NOT:   mask
// CHECK:       asc_add(y, x, x, 2, 1, 1, 1, 8, 8, 8);
// CHECK-NOT:   mask
// CHECK:       asc_log(y, y, 2, 1, 1, 8, 8);
// CHECK-NOT:   mask
// CHECK:       asc_mul_scalar(y, y, {{.*}}, 100);
// CHECK:       asc_set_vector_mask(15, -1);
// CHECK:       asc_repeat_reduce_max_only_value(x, y, 2, 1, 1, 8);
// CHECK:       asc_set_vector_mask(0, 255);
// CHECK:       asc_half2float(z, x, 2, 1, 1, 8, 4);
// CHECK-NOT:   mask
// CHECK:       asc_datablock_reduce_sum(z + 512, z, 2, 1, 1, 8);
func.func @masks() attributes {tile.kernel} {
  %x = memref.alloc() : !halves
  %y = memref.alloc() : !halves
  %z = memref.alloc() : !floats
  ascendc.add %y, %x, %x, mask = 68, repeat = 2, dst_rep = 8, src0_rep = 8, src1_rep = 8 : !halves, !halves, !halves
  ascendc.ln %y, %y, mask = 68, repeat = 2, dst_rep = 8, src_rep = 8 : !halves, !halves
  ascendc.muls %y, %y, scalar = 2.0, count = 100 : !halves, !halves
  ascendc.whole_reduce_max %x, %y, mask = 68, repeat = 2, order = only_value : !halves, !halves
  ascendc.cast %z, %x, mode = none, mask = 8, repeat = 2, dst_rep = 8, src_rep = 4 : !floats, !halves
  ascendc.block_reduce_sum %z[512], %z, repeat = 2, mask = 8 : !floats, !floats
  func.return
}

// A count form at the end of a trip spoils the mask for the next.
// CHECK-LABEL: void loop(
// CHECK:       asc_set_vector_mask(0, 7);
// CHECK:       for (
// CHECK:         asc_set_vector_mask(0, 7);
// CHECK:         asc_abs(x, x, 1, 1, 1, 8, 8);
// CHECK:         asc_exp(x, x, 9);
func.func @loop(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.alloc() : !floats
  ascendc.duplicate %x, scalar = 1.0, mask = 3, repeat = 1, dst_rep = 8 : !floats
  scf.for %i = %c0 to %n step %c1 {
    ascendc.abs %x, %x, mask = 3, repeat = 1, dst_rep = 8, src_rep = 8 : !floats, !floats
    ascendc.exp %x, %x, count = 9 : !floats, !floats
  }
  func.return
}

// Each repeat's bits move to the start of a block, and from there into the register.
// CHECK-LABEL: void choose(
// CHECK:       asc_lt(bits, x, y, 4, 1, 1, 1, 8, 8, 8);
// CHECK:       asc_ge_scalar(bits + 32, x, {{.*}}, 4, 1, 1, 8, 8);
// CHECK:       asc_brcb(spread_bits, {{.*}}bits, 1, 8, 1);
// CHECK:       asc_set_vector_mask(0, 3);
// CHECK:       asc_or(
// CHECK:       for (
// CHECK:         asc_sync_pipe(PIPE_V);
// CHECK:         asc_set_cmp_mask(
// CHECK-NEXT:    asc_sync_pipe(PIPE_V);
// CHECK:         asc_select(
func.func @choose() attributes {tile.kernel} {
  %x = memref.alloc() : !floats
  %y = memref.alloc() : !floats
  %bits = memref.alloc() : !bits
  ascendc.compare %bits, %x, %y, mode = lt, count = 256 : !bits, !floats, !floats
  ascendc.compare_scalar %bits[32], %x, scalar = 0.5, mode = ge, count = 256 : !bits, !floats
  ascendc.select %x, %bits, %x, %y, count = 256 : !floats, !bits, !floats, !floats
  func.return
}

// CHECK-LABEL: void rearrange(
// CHECK:       asc_transpose((__ubuf__ uint16_t*)h, (__ubuf__ uint16_t*)h);
// CHECK:       asc_gather(y, x + 3, offsets, 20);
// CHECK:       asc_set_vector_mask(-1, -1);
// CHECK:       asc_gather_datablock(words, offsets + 64, offsets, 8, 1, 2);
// CHECK:       asc_set_mask_count();
// CHECK-NEXT:  asc_set_vector_mask(0, 100);
// CHECK:       asc_reduce(words, offsets, offsets, 1, 1, 2, 8, 0);
// CHECK:       asc_set_mask_norm();
// CHECK:       asc_bitsort(x, y, words, 2);
// CHECK:       __ubuf__ float* lists[] = {x, x + 64, x, x};
// CHECK-NEXT:  asc_mrgsort4(y{{.*}}, lists, 1, 32, 32, 0, 0, false, 3);
func.func @rearrange() attributes {tile.kernel} {
  %h = memref.alloc() : !halves
  %x = memref.alloc() : !floats
  %y = memref.alloc() : !floats
  %offsets = memref.alloc() : !words
  %words = memref.alloc() : !words
  ascendc.transpose %h, %h : !halves, !halves
  ascendc.gather %y, %x, %offsets, base = 12, count = 20 : !floats, !floats, !words
  ascendc.gatherb %words, %offsets[64], %offsets, repeat = 2 : !words, !words, !words
  ascendc.gather_mask %words, %offsets, pattern = P1010, mask = 100 : !words, !words
  ascendc.sort32 %x, %y, %words, repeat = 2 : !floats, !floats, !words
  ascendc.mrg_sort %y, %x, %x[64], len0 = 32, len1 = 32 : !floats, !floats, !floats
  func.return
}

// CHECK-LABEL: void built(
// CHECK:       for (int64_t lane = 0; lane < 8; ++lane) {
// CHECK:       asc_add_scalar(x + 8, x, {{.*}}, 8);
// CHECK:       asc_add_scalar(x + 16, x, {{.*}}, 4);
// CHECK:       asc_float2float_rn(y, x, 20);
// CHECK:       asc_max_scalar(x{{.*}}, y, 3.0f, 20);
func.func @built() attributes {tile.kernel} {
  %x = memref.alloc() : !floats
  %y = memref.alloc() : !floats
  %tmp = memref.alloc() : memref<2048xui8, #tile.space<ub>>
  ascendc.arith_progression %x, first = 1.0, step = 0.5, count = 20 : !floats
  ascendc.round %y, %x, %tmp, count = 20 : !floats, !floats, memref<2048xui8, #tile.space<ub>>
  ascendc.clamp_min %x, %y, %tmp, scalar = 3.0, count = 20 : !floats, !floats, memref<2048xui8, #tile.space<ub>>
  func.return
}
