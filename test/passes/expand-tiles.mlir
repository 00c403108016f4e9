// RUN: tile-opt --expand-tiles %s | tile-opt | filecheck %s

!tile = memref<8x512xf32, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>
!row = memref<1x512xf32, #tile.space<ub>>
!half = memref<64xf16, #tile.space<ub>>
!records = memref<256xf16, #tile.space<ub>>
!words = memref<64xi32, #tile.space<ub>>

// CHECK-LABEL: @along_rows(
// CHECK:      tile.block_reduce_max ins(%x : {{.*}}) outs(%partial : memref<8x64xf32,
// CHECK:      tile.block_reduce_max ins(%partial : {{.*}}) outs(%[[BLOCKS:.*]] : memref<8x8xf32,
// CHECK-NEXT: tile.block_reduce_max ins(%[[BLOCKS]] : {{.*}}) outs(%top :
// CHECK:      tile.brcb {{.*}} outs(%blocks : memref<8x8xf32,
// CHECK:      tile.copy %blocks to
// CHECK:      memref.subview %x[0, 8] [8, 8]
// CHECK-NEXT: tile.copy
// CHECK:      memref.subview %x[0, 256] [8, 256]
// CHECK-NEXT: tile.copy
// CHECK-NEXT: func.return
func.func @along_rows() attributes {tile.kernel} {
  %x = memref.alloc() : !tile
  %top = memref.alloc() : !column
  tile.reduce_max ins(%x : !tile) outs(%top : !column) dim = 1
  tile.broadcast ins(%top : !column) outs(%x : !tile)
  func.return
}

// CHECK-LABEL: @along_columns(
// CHECK:      tile.add {{.*}} outs(%{{.*}} : memref<4x512xf32,
// CHECK:      tile.add {{.*}} outs(%{{.*}} : memref<2x512xf32,
// CHECK:      tile.add {{.*}} outs(%sum :
// CHECK:      memref.subview %sum[0, 0] [1, 512]
// CHECK:      memref.subview %x[4, 0] [4, 512]
// CHECK-NEXT: tile.copy
// CHECK-NEXT: func.return
func.func @along_columns() attributes {tile.kernel} {
  %x = memref.alloc() : !tile
  %sum = memref.alloc() : !row
  tile.reduce_sum ins(%x : !tile) outs(%sum : !row) dim = 0
  tile.broadcast ins(%sum : !row) outs(%x : !tile)
  func.return
}

// CHECK-LABEL: @sigmoid_then_sort(
// CHECK:      tile.cast ins(%x : {{.*}}) outs(%{{.*}} : memref<64xf32,
// CHECK:      tile.exp
// CHECK:      tile.div
// CHECK-NEXT: tile.cast {{.*}} outs(%x :
// CHECK-NEXT: tile.topk ins(%x : {{.*}}) outs(%sorted :
func.func @sigmoid_then_sort() attributes {tile.kernel} {
  %x = memref.alloc() : !half
  %sorted = memref.alloc() : !records
  tile.sigmoid ins(%x : !half) outs(%x : !half)
  tile.sort ins(%x : !half) outs(%sorted : !records)
  func.return
}

// CHECK-LABEL: @square_then_xor(
// CHECK:      tile.mul ins(%x, %x : {{.*}}) outs(%y :
// CHECK:      tile.bitwise_and ins(%x, %y :
// CHECK:      tile.bitwise_not
// CHECK:      tile.bitwise_or ins(%x, %y :
// CHECK-NEXT: tile.bitwise_and {{.*}} outs(%x :
func.func @square_then_xor() attributes {tile.kernel} {
  %two = arith.constant 2 : i32
  %x = memref.alloc() : !words
  %y = memref.alloc() : !words
  tile.pow ins(%x, %two : !words, i32) outs(%y : !words)
  tile.bitwise_xor ins(%x, %y : !words, !words) outs(%x : !words)
  func.return
}

// CHECK-LABEL: @no_kernel(
// CHECK-NEXT: tile.sin
func.func @no_kernel(%x: !half) {
  tile.sin ins(%x : !half) outs(%x : !half)
  func.return
}
