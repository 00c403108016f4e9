// RUN: tile-translate %s | filecheck %s

!all = memref<128xf32, #tile.space<ub>>
!half = memref<64xf32, strided<[1], offset: ?>, #tile.space<ub>>

// Rows that are whole runs share one call.
// CHECK-LABEL: void runs(
// CHECK: AscendC::Sort32(records, scores{{[_0-9]*}}, indices{{[_0-9]*}}, 8);
func.func @runs(%scores_gm: memref<4x64xf32>, %indices_gm: memref<4x64xui32>, %records_gm: memref<4x128xf32>) attributes {tile.kernel, tile.cores = 1} {
  %scores = memref.alloc() : memref<4x64xf32, #tile.space<ub>>
  %indices = memref.alloc() : memref<4x64xui32, #tile.space<ub>>
  %records = memref.alloc() : memref<4x128xf32, #tile.space<ub>>
  tile.copy %scores_gm to %scores : memref<4x64xf32>, memref<4x64xf32, #tile.space<ub>>
  tile.copy %indices_gm to %indices : memref<4x64xui32>, memref<4x64xui32, #tile.space<ub>>
  tile.sort32 ins(%scores, %indices : memref<4x64xf32, #tile.space<ub>>, memref<4x64xui32, #tile.space<ub>>)
    outs(%records : memref<4x128xf32, #tile.space<ub>>)
  tile.copy %records to %records_gm : memref<4x128xf32, #tile.space<ub>>, memref<4x128xf32>
  func.return
}

// The reserved bytes of f16 records are cleared afterwards.
// CHECK-LABEL: void full(
// CHECK: AscendC::CreateVecIndex(positions,
// CHECK: AscendC::Sort<half, true>(records, scores{{[_0-9]*}}, positions.ReinterpretCast<uint32_t>(), sort_tmp,
// CHECK-NEXT: 4);
// CHECK: AscendC::And(records{{.*}}, records{{.*}},
// CHECK-NEXT: record_mask{{.*}}, 128, 4,
// CHECK-NEXT: AscendC::BinaryRepeatParams(1, 1, 0, 8, 8, 0));
func.func @full(%scores_gm: memref<128xf16>, %records_gm: memref<512xf16>) attributes {tile.kernel, tile.cores = 1} {
  %scores = memref.alloc() : memref<128xf16, #tile.space<ub>>
  %records = memref.alloc() : memref<512xf16, #tile.space<ub>>
  tile.copy %scores_gm to %scores : memref<128xf16>, memref<128xf16, #tile.space<ub>>
  tile.sort ins(%scores : memref<128xf16, #tile.space<ub>>)
    outs(%records : memref<512xf16, #tile.space<ub>>)
  tile.copy %records to %records_gm : memref<512xf16, #tile.space<ub>>, memref<512xf16>
  func.return
}

// A long row is sorted in four pieces, which are merged.
// CHECK-LABEL: void long_row(
// CHECK: AscendC::Sort<float, true>(
// CHECK: AscendC::Sort<float, true>(
// CHECK: AscendC::Sort<float, true>(
// CHECK: AscendC::Sort<float, true>(
// CHECK: const uint16_t lengths[] = {2048, 2048, 2048, 2048};
// CHECK: AscendC::MrgSort(
func.func @long_row(%scores_gm: memref<8192xf32>, %records_gm: memref<16384xf32>) attributes {tile.kernel, tile.cores = 1} {
  %scores = memref.alloc() : memref<8192xf32, #tile.space<ub>>
  %records = memref.alloc() : memref<16384xf32, #tile.space<ub>>
  tile.copy %scores_gm to %scores : memref<8192xf32>, memref<8192xf32, #tile.space<ub>>
  tile.sort ins(%scores : memref<8192xf32, #tile.space<ub>>)
    outs(%records : memref<16384xf32, #tile.space<ub>>)
  tile.copy %records to %records_gm : memref<16384xf32, #tile.space<ub>>, memref<16384xf32>
  func.return
}

// Each merge takes only the first k of a list.
// CHECK-LABEL: void best(
// CHECK: AscendC::Sort32(
// CHECK: const uint16_t lengths[] = {8, 8, 8, 8};
// CHECK: AscendC::MrgSort({{.*}},
// CHECK: AscendC::MrgSort4Info(lengths, false, 15, 1));
// CHECK: AscendC::DataCopy(top, {{.*}}, 16);
func.func @best(%scores_gm: memref<128xf32>, %top_gm: memref<16xf32>) attributes {tile.kernel, tile.cores = 1} {
  %scores = memref.alloc() : memref<128xf32, #tile.space<ub>>
  %top = memref.alloc() : memref<16xf32, #tile.space<ub>>
  tile.copy %scores_gm to %scores : memref<128xf32>, memref<128xf32, #tile.space<ub>>
  tile.topk ins(%scores : memref<128xf32, #tile.space<ub>>)
    outs(%top : memref<16xf32, #tile.space<ub>>)
  tile.copy %top to %top_gm : memref<16xf32, #tile.space<ub>>, memref<16xf32>
  func.return
}

// CHECK-LABEL: void three(
// CHECK: const uint16_t lengths[] = {8, 16, 4, 0};
// CHECK: AscendC::MrgSort(all{{[_0-9]*}}, AscendC::MrgSortSrcList<float>(a{{[_0-9]*}}, b{{[_0-9]*}}, c{{[_0-9]*}}, a{{[_0-9]*}}),
// CHECK: AscendC::MrgSort4Info(lengths, false, 7, 1));
func.func @three(%a_gm: memref<16xf32>, %b_gm: memref<32xf32>, %c_gm: memref<8xf32>, %all_gm: memref<56xf32>) attributes {tile.kernel, tile.cores = 1} {
  %a = memref.alloc() : memref<16xf32, #tile.space<ub>>
  %b = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %c = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %all = memref.alloc() : memref<56xf32, #tile.space<ub>>
  tile.copy %a_gm to %a : memref<16xf32>, memref<16xf32, #tile.space<ub>>
  tile.copy %b_gm to %b : memref<32xf32>, memref<32xf32, #tile.space<ub>>
  tile.copy %c_gm to %c : memref<8xf32>, memref<8xf32, #tile.space<ub>>
  tile.merge_sort ins(%a, %b, %c : memref<16xf32, #tile.space<ub>>, memref<32xf32, #tile.space<ub>>, memref<8xf32, #tile.space<ub>>)
    outs(%all : memref<56xf32, #tile.space<ub>>)
  tile.copy %all to %all_gm : memref<56xf32, #tile.space<ub>>, memref<56xf32>
  func.return
}

// A merge onto its own lists goes through a temporary.
// CHECK-LABEL: void in_place(
// CHECK: AscendC::MrgSort(merged, AscendC::MrgSortSrcList<float>(all{{[_0-9]*}}, all{{[_0-9]*}}[64], all{{[_0-9]*}}, all{{[_0-9]*}}),
// CHECK: AscendC::MrgSort4Info(lengths, false, 3, 1));
// CHECK: AscendC::DataCopy(all{{[_0-9]*}}, merged, 128);
func.func @in_place(%gm: memref<128xf32>) attributes {tile.kernel, tile.cores = 1} {
  %all = memref.alloc() : !all
  %a = memref.subview %all[0] [64] [1] : !all to !half
  %b = memref.subview %all[64] [64] [1] : !all to !half
  tile.copy %gm to %all : memref<128xf32>, !all
  tile.merge_sort ins(%a, %b : !half, !half) outs(%all : !all)
  tile.copy %all to %gm : !all, memref<128xf32>
  func.return
}

// All ones, less the bits that minus infinity lacks.
// CHECK-LABEL: void lowest(
// CHECK: AscendC::Duplicate(records{{.*}}, int16_t(-1), 256);
// CHECK: AscendC::And(
func.func @lowest(%records_gm: memref<128xf32>) attributes {tile.kernel, tile.cores = 1} {
  %records = memref.alloc() : memref<128xf32, #tile.space<ub>>
  tile.init_sort_buf outs(%records : memref<128xf32, #tile.space<ub>>)
  tile.copy %records to %records_gm : memref<128xf32, #tile.space<ub>>, memref<128xf32>
  func.return
}
