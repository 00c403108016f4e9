// RUN: tile-opt --split-input-file --verify-diagnostics %s

// The rules of the gathers.

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi16, #tile.space<ub>>
  %t2 = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{offsets of tile.gather must be ui32 or i32, found i16}}
  tile.gather ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi16, #tile.space<ub>>)
    outs(%t2 : memref<8xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  // expected-error @+1 {{keeps the element type, found f32 and i32}}
  tile.gather ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi32, #tile.space<ub>>)
    outs(%t2 : memref<8xi32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{reads 4 bytes from byte 128 or later}}
  tile.gather ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi32, #tile.space<ub>>)
    outs(%t2 : memref<8xf32, #tile.space<ub>>) base = 128
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{gives 8 of f32 for each of its offsets}}
  tile.gatherb ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi32, #tile.space<ub>>)
    outs(%t2 : memref<8xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<64xf32, #tile.space<ub>>
  // expected-error @+1 {{base of tile.gatherb must be a multiple of 32, found 4}}
  tile.gatherb ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi32, #tile.space<ub>>)
    outs(%t2 : memref<64xf32, #tile.space<ub>>) base = 4
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<31xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{P1000 keeps 7 elements of each row}}
  tile.gather_mask ins(%t0 : memref<31xf32, #tile.space<ub>>)
    outs(%t1 : memref<8xf32, #tile.space<ub>>) pattern = P1000
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %t0 = memref.alloc() : memref<32xf32, #tile.space<ub>>
  %t1 = memref.alloc() : memref<8xi32, #tile.space<ub>>
  %t2 = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{takes indices or a pattern, not both}}
  tile.gather_mask ins(%t0, %t1 : memref<32xf32, #tile.space<ub>>, memref<8xi32, #tile.space<ub>>)
    outs(%t2 : memref<8xf32, #tile.space<ub>>) pattern = P0101
  func.return
}
