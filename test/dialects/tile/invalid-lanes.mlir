// RUN: tile-opt --split-input-file --verify-diagnostics %s

func.func @k() {
  %a = memref.alloc() : memref<4x20xf32, #tile.space<ub>>
  %b = memref.alloc() : memref<4x20xf32, #tile.space<ub>>
  %c = memref.alloc() : memref<4x2xui8, #tile.space<ub>>
  // expected-error @+1 {{needs one column for every 8 of}}
  tile.compare ins(%a, %b : memref<4x20xf32, #tile.space<ub>>, memref<4x20xf32, #tile.space<ub>>) outs(%c : memref<4x2xui8, #tile.space<ub>>) mode = lt
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %b = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %c = memref.alloc() : memref<1xf32, #tile.space<ub>>
  // expected-error @+1 {{the mask of tile.compare must hold ui8 or i8, found f32}}
  tile.compare ins(%a, %b : memref<8xf32, #tile.space<ub>>, memref<8xf32, #tile.space<ub>>) outs(%c : memref<1xf32, #tile.space<ub>>) mode = lt
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %b = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %c = memref.alloc() : memref<1xui8, #tile.space<ub>>
  // expected-error @+1 {{mode of tile.compare must be}}
  tile.compare ins(%a, %b : memref<8xf32, #tile.space<ub>>, memref<8xf32, #tile.space<ub>>) outs(%c : memref<1xui8, #tile.space<ub>>)
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<f32, #tile.space<ub>>
  %b = memref.alloc() : memref<f32, #tile.space<ub>>
  %c = memref.alloc() : memref<ui8, #tile.space<ub>>
  // expected-error @+1 {{needs a tile with at least one axis}}
  tile.compare ins(%a, %b : memref<f32, #tile.space<ub>>, memref<f32, #tile.space<ub>>) outs(%c : memref<ui8, #tile.space<ub>>) mode = eq
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<1xui8, #tile.space<ub>>
  %b = memref.alloc() : memref<8xf32, #tile.space<ub>>
  %c = memref.alloc() : memref<8xf16, #tile.space<ub>>
  %d = memref.alloc() : memref<8xf32, #tile.space<ub>>
  // expected-error @+1 {{needs values of one shape and type}}
  tile.select ins(%a, %b, %c : memref<1xui8, #tile.space<ub>>, memref<8xf32, #tile.space<ub>>, memref<8xf16, #tile.space<ub>>) outs(%d : memref<8xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<1xui8, #tile.space<ub>>
  %b = memref.alloc() : memref<8xi8, #tile.space<ub>>
  %c = memref.alloc() : memref<8xi8, #tile.space<ub>>
  %d = memref.alloc() : memref<8xi8, #tile.space<ub>>
  // expected-error @+1 {{found i8}}
  tile.select ins(%a, %b, %c : memref<1xui8, #tile.space<ub>>, memref<8xi8, #tile.space<ub>>, memref<8xi8, #tile.space<ub>>) outs(%d : memref<8xi8, #tile.space<ub>>)
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<4xf32, #tile.space<ub>>
  %b = memref.alloc() : memref<4x16xf32, #tile.space<ub>>
  // expected-error @+1 {{makes a row of 8 from each element}}
  tile.brcb ins(%a : memref<4xf32, #tile.space<ub>>) outs(%b : memref<4x16xf32, #tile.space<ub>>)
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<2x129xf16, #tile.space<ub>>
  %b = memref.alloc() : memref<2x1xf16, #tile.space<ub>>
  // expected-error @+1 {{needs one column for every 128 of}}
  tile.whole_reduce_max ins(%a : memref<2x129xf16, #tile.space<ub>>) outs(%b : memref<2x1xf16, #tile.space<ub>>)
  func.return
}

// -----

func.func @k() {
  %a = memref.alloc() : memref<64xf16, #tile.space<ub>>
  %b = memref.alloc() : memref<1x2x8xui32, #tile.space<ub>>
  %c = memref.alloc() : memref<1x2xf16, #tile.space<ub>>
  %d = memref.alloc() : memref<1x128xf16, #tile.space<ub>>
  // expected-error @+1 {{takes one weight for each block}}
  tile.bilinear_interpolation ins(%a, %b, %c : memref<64xf16, #tile.space<ub>>, memref<1x2x8xui32, #tile.space<ub>>, memref<1x2xf16, #tile.space<ub>>) outs(%d : memref<1x128xf16, #tile.space<ub>>) per_block
  func.return
}
