!gm = memref<128x256xf32>
!tile = memref<128x256xf32, #tile.space<ub>>

func.func @too_large(%x: !gm, %y: !gm) attributes {tile.kernel, tile.cores = 1} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  tile.copy %x to %a : !gm, !tile
  tile.copy %y to %b : !gm, !tile
  tile.add ins(%a, %b : !tile, !tile) outs(%a : !tile)
  tile.copy %a to %x : !tile, !gm
  func.return
}
