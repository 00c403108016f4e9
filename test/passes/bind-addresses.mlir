// RUN: tile-opt --bind-addresses --bind-addresses --split-input-file --verify-diagnostics %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>

// CHECK-LABEL: @buffers(
// CHECK-NEXT: %a = ascendc.asc_get_phy_buf_addr 0 : memref<64xf32, #tile.space<ub>>
// CHECK-NEXT: %b = ascendc.asc_get_phy_buf_addr 512 :
// CHECK-NEXT: asc_copy_ub2ub %b, %a
// CHECK-NEXT: ascendc.asc_sync{{$}}
// CHECK-NEXT: func.return
func.func @buffers() attributes {tile.kernel, tile.target = "c-api"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 512} : !row
  ascendc.asc_copy_ub2ub %b, %a, size = 256 : !row, !row
  func.return
}

// CHECK-LABEL: @another_target(
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: func.return
func.func @another_target() attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  func.return
}

// -----

func.func @unplaced() attributes {tile.kernel, tile.target = "c-api"} {
  // expected-error @+1 {{%a has no address; run --place-buffers}}
  %a = memref.alloc() : memref<64xf32, #tile.space<ub>>
  func.return
}

// -----

func.func @reserved() attributes {tile.kernel, tile.target = "c-api"} {
  // expected-error @+1 {{flag ids from 6 on are reserved, found 6}}
  ascendc.asc_sync_notify pipe = V, tpipe = MTE3, id = 6
  func.return
}

// -----

func.func @misaligned() attributes {tile.kernel, tile.target = "c-api"} {
  // expected-error @+1 {{an address in l0a is a multiple of 512, found 32}}
  %a = ascendc.asc_get_phy_buf_addr 32 : memref<256xf16, #tile.space<l0a>>
  func.return
}

// -----

func.func @beyond() attributes {tile.kernel, tile.target = "c-api"} {
  // expected-error @+1 {{bytes 65536 to 66047 are out of bounds of the 65536 of l0a}}
  %a = ascendc.asc_get_phy_buf_addr 65536 : memref<256xf16, #tile.space<l0a>>
  func.return
}

// -----

func.func @among_tiles() attributes {tile.kernel} {
  // expected-error @+1 {{needs a kernel with tile.target = "c-api"}}
  %a = ascendc.asc_get_phy_buf_addr 0 : memref<64xf32, #tile.space<ub>>
  func.return
}
