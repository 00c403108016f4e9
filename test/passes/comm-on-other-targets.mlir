// RUN: tile-opt --lower-to-ascendc --split-input-file --verify-diagnostics %s
// RUN: tile-opt --lower-to-c-api --split-input-file --verify-diagnostics %s

func.func @k(%x: memref<8xf32>, %y: memref<8xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{pto.tput is not supported in AscendC or the C API; use --lower-to-pto}}
  pto.tput(%y, %x : memref<8xf32>, memref<8xf32>)
  func.return
}

// -----

!row = memref<8xf32, #tile.space<ub>>

func.func @k(%x: memref<8xf32>, %peer: index) attributes {tile.kernel} {
  // expected-error @+1 {{pto.peer_view is not supported in AscendC or the C API}}
  %theirs = pto.peer_view %x[%peer] : memref<8xf32>
  %t = memref.alloc() : !row
  tile.copy %theirs to %t : memref<8xf32>, !row
  func.return
}
