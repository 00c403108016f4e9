// RUN: tile-opt --split-input-file --verify-diagnostics %s

// Ops that are alike are verified once. Each of these differs from the one before in one thing.

!t = memref<64xi32, #tile.space<ub>>
func.func @constant() attributes {tile.kernel} {
  %a = memref.alloc() : !t
  %few = arith.constant 3 : i32
  %many = arith.constant 99 : i32
  tile.bitwise_lshift ins(%a, %few : !t, i32) outs(%a : !t)
  // expected-error @+1 {{99}}
  tile.bitwise_lshift ins(%a, %many : !t, i32) outs(%a : !t)
  func.return
}

// -----

!pool = memref<512xui8, #tile.space<ub>>
!t = memref<64xf32, #tile.space<ub>>
func.func @origin() attributes {tile.kernel, tile.target = "ascendc"} {
  %pipe = ascendc.tpipe
  %pool = ascendc.tbuf %pipe : !pool
  %other = memref.alloc() : !pool
  %a = ascendc.get_with_offset %pool, 0 : !pool to !t
  // expected-error @+1 {{the source must be an ascendc.tbuf}}
  %b = ascendc.get_with_offset %other, 0 : !pool to !t
  func.return
}

// -----

!pool = memref<512xui8, #tile.space<ub>>
!t = memref<64xf32, #tile.space<ub>>
func.func @literal() attributes {tile.kernel, tile.target = "ascendc"} {
  %pipe = ascendc.tpipe
  %pool = ascendc.tbuf %pipe : !pool
  %a = ascendc.get_with_offset %pool, 0 : !pool to !t
  ascendc.abs %a, %a, count = 64 : !t, !t
  // expected-error @+1 {{out of bounds}}
  ascendc.abs %a, %a, count = 72 : !t, !t
  func.return
}
