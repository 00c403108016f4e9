// RUN: tile-opt --lower-to-pto --split-input-file --verify-diagnostics %s

!even = memref<8xf32, strided<[2]>>

func.func @k(%x: memref<16xf32>, %root: index) attributes {tile.kernel} {
  %even = memref.subview %x[0] [8] [2] : memref<16xf32> to !even
  // expected-error @+1 {{a collective needs dense rows}}
  %group = pto.make_group %even root %root : !even to !pto.parallel_group<8xf32>
  pto.tbroadcast(%group, %even : !pto.parallel_group<8xf32>, !even)
  func.return
}

// -----

!x = memref<16x16xf16>
!l1 = memref<16x16xf16, #tile.space<l1>>

func.func @k(%x: !x, %y: !x) attributes {tile.kernel} {
  %t = memref.alloc() : !l1
  tile.copy %x to %t : !x, !l1
  // expected-error @+1 {{pto.tput works through ub, so it is not supported in a kernel for the cube cores}}
  pto.tput(%y, %x : !x, !x)
  func.return
}
