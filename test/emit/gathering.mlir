// RUN: tile-translate %s | filecheck %s

// CHECK-LABEL: void elements(
// CHECK: AscendC::Gather(out, src{{[_0-9]*}}, offsets{{[_0-9]*}}, 16, 64);
func.func @elements(%src_gm: memref<8x32xf32>, %offsets_gm: memref<64xui32>, %out_gm: memref<64xf32>) attributes {tile.kernel, tile.cores = 1} {
  %src = memref.alloc() : memref<8x32xf32, #tile.space<ub>>
  %offsets = memref.alloc() : memref<64xui32, #tile.space<ub>>
  %out = memref.alloc() : memref<64xf32, #tile.space<ub>>
  tile.copy %src_gm to %src : memref<8x32xf32>, memref<8x32xf32, #tile.space<ub>>
  tile.copy %offsets_gm to %offsets : memref<64xui32>, memref<64xui32, #tile.space<ub>>
  tile.gather ins(%src, %offsets : memref<8x32xf32, #tile.space<ub>>, memref<64xui32, #tile.space<ub>>)
    outs(%out : memref<64xf32, #tile.space<ub>>) base = 16
  tile.copy %out to %out_gm : memref<64xf32, #tile.space<ub>>, memref<64xf32>
  func.return
}

// CHECK-LABEL: void blocks(
// CHECK: AscendC::Gatherb(out.ReinterpretCast<uint16_t>(), src{{[_0-9]*}}.ReinterpretCast<uint16_t>(), offsets{{[_0-9]*}},
// CHECK-NEXT: 2, AscendC::GatherRepeatParams(1, 8));
func.func @blocks(%src_gm: memref<512xf16>, %offsets_gm: memref<16xui32>, %out_gm: memref<256xf16>) attributes {tile.kernel, tile.cores = 1} {
  %src = memref.alloc() : memref<512xf16, #tile.space<ub>>
  %offsets = memref.alloc() : memref<16xui32, #tile.space<ub>>
  %out = memref.alloc() : memref<256xf16, #tile.space<ub>>
  tile.copy %src_gm to %src : memref<512xf16>, memref<512xf16, #tile.space<ub>>
  tile.copy %offsets_gm to %offsets : memref<16xui32>, memref<16xui32, #tile.space<ub>>
  tile.gatherb ins(%src, %offsets : memref<512xf16, #tile.space<ub>>, memref<16xui32, #tile.space<ub>>)
    outs(%out : memref<256xf16, #tile.space<ub>>)
  tile.copy %out to %out_gm : memref<256xf16, #tile.space<ub>>, memref<256xf16>
  func.return
}

// Dense rows that are whole periods are one run.
// CHECK-LABEL: void odd(
// CHECK: uint64_t kept = 0;
// CHECK: AscendC::GatherMask(out, src{{[_0-9]*}}, 2, true, 256, AscendC::GatherMaskParams(1, 1, 8, 0), kept);
func.func @odd(%src_gm: memref<4x64xf32>, %out_gm: memref<4x32xf32>) attributes {tile.kernel, tile.cores = 1} {
  %src = memref.alloc() : memref<4x64xf32, #tile.space<ub>>
  %out = memref.alloc() : memref<4x32xf32, #tile.space<ub>>
  tile.copy %src_gm to %src : memref<4x64xf32>, memref<4x64xf32, #tile.space<ub>>
  tile.gather_mask ins(%src : memref<4x64xf32, #tile.space<ub>>)
    outs(%out : memref<4x32xf32, #tile.space<ub>>) pattern = P1010
  tile.copy %out to %out_gm : memref<4x32xf32, #tile.space<ub>>, memref<4x32xf32>
  func.return
}

// Otherwise each row is a repeat.
// CHECK-LABEL: void even(
// CHECK: AscendC::GatherMask(out, src{{[_0-9]*}}, 1, true, 31, AscendC::GatherMaskParams(1, 4, 4, 0), kept);
func.func @even(%src_gm: memref<4x31xf32>, %out_gm: memref<4x16xf32>) attributes {tile.kernel, tile.cores = 1} {
  %src = memref.alloc() : memref<4x31xf32, #tile.space<ub>>
  %out = memref.alloc() : memref<4x16xf32, #tile.space<ub>>
  tile.copy %src_gm to %src : memref<4x31xf32>, memref<4x31xf32, #tile.space<ub>>
  tile.gather_mask ins(%src : memref<4x31xf32, #tile.space<ub>>)
    outs(%out : memref<4x16xf32, #tile.space<ub>>) pattern = P0101
  tile.copy %out to %out_gm : memref<4x16xf32, #tile.space<ub>>, memref<4x16xf32>
  func.return
}

// Indices are scaled in a copy.
// CHECK-LABEL: void indexed(
// CHECK: AscendC::Muls(offsets, indices{{[_0-9]*}}.ReinterpretCast<int32_t>(), 2, 32);
// CHECK: AscendC::Gather(out, src{{[_0-9]*}}, offsets.ReinterpretCast<uint32_t>(), 0, 32);
func.func @indexed(%src_gm: memref<128xf16>, %indices_gm: memref<32xui32>, %out_gm: memref<32xf16>) attributes {tile.kernel, tile.cores = 1} {
  %src = memref.alloc() : memref<128xf16, #tile.space<ub>>
  %indices = memref.alloc() : memref<32xui32, #tile.space<ub>>
  %out = memref.alloc() : memref<32xf16, #tile.space<ub>>
  tile.copy %src_gm to %src : memref<128xf16>, memref<128xf16, #tile.space<ub>>
  tile.copy %indices_gm to %indices : memref<32xui32>, memref<32xui32, #tile.space<ub>>
  tile.gather_mask ins(%src, %indices : memref<128xf16, #tile.space<ub>>, memref<32xui32, #tile.space<ub>>)
    outs(%out : memref<32xf16, #tile.space<ub>>)
  tile.copy %out to %out_gm : memref<32xf16, #tile.space<ub>>, memref<32xf16>
  func.return
}
