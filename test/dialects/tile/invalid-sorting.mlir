// RUN: tile-opt --split-input-file --verify-diagnostics %s

// The rules of the ops on records.

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf16, #tile.space<ub>>
  %t1 = memref.alloc() : memref<64xf16, #tile.space<ub>>
  // expected-error @+1 {{makes a record of each of 32 scores, but an output row holds 16}}
  tile.sort ins(%t0 : memref<32xf16, #tile.space<ub>>)
    outs(%t1 : memref<64xf16, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf16, #tile.space<ub>>
  %t1 = memref.alloc() : memref<64xf32, #tile.space<ub>>
  // expected-error @+1 {{records of f16 scores lie in a tile of f16}}
  tile.sort ins(%t0 : memref<32xf16, #tile.space<ub>>)
    outs(%t1 : memref<64xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<2x32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<128xf32, #tile.space<ub>>
  // expected-error @+1 {{must have the same leading axes}}
  tile.sort ins(%t0 : memref<2x32xf32, #tile.space<ub>>)
    outs(%t1 : memref<128xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<64xf32, #tile.space<ub>>
  // expected-error @+1 {{indices of tile.sort32 must be ui32 or i32}}
  tile.sort32 ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<32xf32, #tile.space<ub>>)
    outs(%t2 : memref<64xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<66xf32, #tile.space<ub>>
  // expected-error @+1 {{cannot take the best 33 of 32 scores}}
  tile.topk ins(%t0 : memref<32xf32, #tile.space<ub>>)
    outs(%t1 : memref<66xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<16xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<64xf32, #tile.space<ub>>
  // expected-error @+1 {{merges 24 records, but an output row holds 32}}
  tile.merge_sort ins(%t0, %t1 : memref<16xf32, #tile.space<ub>>, memref<32xf32, #tile.space<ub>>)
    outs(%t2 : memref<64xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<6xf16, #tile.space<ub>>
  // expected-error @+1 {{a record takes 4 elements of f16}}
  tile.init_sort_buf outs(%t0 : memref<6xf16, #tile.space<ub>>)
  func.return
}
