// RUN: tile-opt --split-input-file --verify-diagnostics %s

// The rules that upstream ops keep inside a kernel.

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{a kernel allocates on chip; give it a #tile.space}}
  %0 = memref.alloc() : memref<8xf32>
  func.return
}

// -----

func.func @f(%n: index) attributes {tile.kernel} {
  // expected-error @+1 {{a tile has a static, positive shape, found ?xf32}}
  %0 = memref.alloc(%n) : memref<?xf32, #tile.space<ub>>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{a tile has a static, positive shape, found 0xf32}}
  %0 = memref.alloc() : memref<0xf32, #tile.space<ub>>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{element type f64 is not one of}}
  %0 = memref.alloc() : memref<8xf64, #tile.space<ub>>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{is not a #tile.space}}
  %0 = memref.alloc() : memref<8xf32, 3>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{a tile's strides must be static and row-major}}
  %0 = memref.alloc() : memref<8x8xf32, strided<[1, 8]>, #tile.space<ub>>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{a fractal layout needs two axes}}
  %0 = memref.alloc() : memref<256xf16, #tile.space<l1, nz>>
  func.return
}

// -----

!matrix = memref<16x16xf16, #tile.space<l1, nz>>
!row = memref<16xf16, #tile.space<l1, nz>>

func.func @f(%x: memref<256xf16>) attributes {tile.kernel} {
  %0 = memref.alloc() : !matrix
  %1 = memref.subview %0[0, 0] [1, 16] [1, 1] : !matrix to !row
  // expected-error @+1 {{a fractal layout needs two axes, found memref<16xf16}}
  ascendc.data_copy %1, %x, count = 16 : !row, memref<256xf16>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{has 4294967296 bytes, and the limit for a tile is 268435456}}
  %0 = memref.alloc() : memref<32768x32768xf32, #tile.space<ub>>
  func.return
}

// -----

!ub = memref<8x16xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{an address in ub is a multiple of 32, found 16}}
  %0 = memref.alloc() {tile.address = 16} : !ub
  func.return
}

// -----

!left = memref<16x16xf16, #tile.space<l0a>>
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{an address in l0a is a multiple of 512, found 32}}
  %0 = memref.alloc() {tile.address = 32} : !left
  func.return
}

// -----

!left = memref<16x16xf16, #tile.space<l0a>>
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{512 bytes at address 65536 overflow the 65536 of l0a}}
  %0 = memref.alloc() {tile.address = 65536} : !left
  func.return
}

// -----

!ub = memref<8x16xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{tile.address must be an integer from 0}}
  %0 = memref.alloc() {tile.address = -32} : !ub
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %row = memref.alloc() : !row
  // expected-error @+1 {{the subview covers 60 to 67 on axis 0, out of bounds of 64xf32}}
  %0 = memref.subview %row[60] [8] [1] : !row to memref<8xf32, strided<[1], offset: 60>, #tile.space<ub>>
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
func.func @f(%n: index) attributes {tile.kernel} {
  %row = memref.alloc() : !row
  // expected-error @+1 {{a subview's strides must be positive constants}}
  %0 = memref.subview %row[0] [8] [%n] : !row to memref<8xf32, strided<[?]>, #tile.space<ub>>
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %row = memref.alloc() : !row
  // expected-error @+1 {{a subview of size 8 is not a 4xf32}}
  %0 = memref.subview %row[0] [8] [1] : !row to memref<4xf32, strided<[1]>, #tile.space<ub>>
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %row = memref.alloc() : !row
  // expected-error @+1 {{a subview keeps its source's memory and element type}}
  %0 = memref.subview %row[0] [8] [1] : !row to memref<8xf32, strided<[1]>>
  func.return
}

// -----

!ub = memref<8x16xf32, #tile.space<ub>>
!bytes = memref<256xi8, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %bytes = memref.alloc() : !bytes
  // expected-error @+1 {{bytes 0 to 511 are out of bounds of 256xi8}}
  %0 = memref.view %bytes[%c0][] : !bytes to !ub
  func.return
}

// -----

!bytes = memref<256xi8, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c2 = arith.constant 2 : index
  %bytes = memref.alloc() : !bytes
  // expected-error @+1 {{a view of f32 cannot start at byte 2}}
  %0 = memref.view %bytes[%c2][] : !bytes to memref<8xf32, #tile.space<ub>>
  func.return
}

// -----

!l1 = memref<16x16xf16, #tile.space<l1>>
func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %l1 = memref.alloc() : !l1
  // expected-error @+1 {{memref.load reaches whole bytes in ub or gm, found 16x16xf16 in l1}}
  %0 = memref.load %l1[%c0, %c0] : !l1
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %one = arith.constant 1.0 : f32
  %row = memref.alloc() : !row
  %c64 = arith.constant 64 : index
  // expected-error @+1 {{index 64 on axis 0 is out of bounds of 64xf32}}
  memref.store %one, %row[%c64] : !row
  func.return
}

// -----

!gm = memref<?x?xf32>
func.func @f(%gm: !gm, %n: index) attributes {tile.kernel} {
  // expected-error @+1 {{memref.dim needs a constant axis}}
  %0 = memref.dim %gm, %n : !gm
  func.return
}

// -----

!gm = memref<?x?xf32>
func.func @f(%gm: !gm) attributes {tile.kernel} {
  %c2 = arith.constant 2 : index
  // expected-error @+1 {{?x?xf32 has no axis 2}}
  %0 = memref.dim %gm, %c2 : !gm
  func.return
}

// -----

func.func @f(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{a loop's step must be positive, found 0}}
  scf.for %i = %c0 to %n step %c0 {
  }
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %yes = arith.constant true
  // expected-error @+1 {{each branch of scf.if must yield the types of its results}}
  %0 = scf.if %yes -> (f32) {
    scf.yield %one : f32
  } else {
    scf.yield %c0 : index
  }
  func.return
}

// -----

// expected-error @+1 {{a kernel returns nothing; it writes its arguments}}
func.func @f(%x: f32) -> f32 attributes {tile.kernel} {
  func.return %x : f32
}

// -----

// expected-error @+1 {{a kernel takes no argument of type tensor<8xf32>}}
func.func @f(%x: tensor<8xf32>) attributes {tile.kernel} {
  func.return
}

// -----

// expected-error @+1 {{a kernel's tensors are dense and in gm}}
func.func @f(%x: memref<8xf32, #tile.space<ub>>) attributes {tile.kernel} {
  func.return
}

// -----

// expected-error @+1 {{tile.cores must be an integer from 1 to 65535, found 0}}
func.func @f() attributes {tile.kernel, tile.cores = 0} {
  func.return
}

// -----

// expected-error @+1 {{found "abacus"}}
func.func @f() attributes {tile.kernel, tile.target = "abacus"} {
  func.return
}

// -----

// expected-error @+1 {{unknown chip 'Abacus'}}
builtin.module attributes {tile.soc = "Abacus"} {
}

// -----

// These rules hold only in kernels.
func.func @host(%n: index) -> memref<?xf64> {
  %0 = memref.alloc(%n) : memref<?xf64>
  func.return %0 : memref<?xf64>
}

// -----

func.func @collapse_to_another_size(%x: memref<3x5xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{tile.collapse gives 15xf32, found 16xf32}}
  %0 = tile.collapse %x by [2] : memref<3x5xf32> to memref<16xf32>
  func.return
}

// -----

func.func @collapse_too_few_axes(%x: memref<3x5xf32>) attributes {tile.kernel} {
  // expected-error @+1 {{the counts of tile.collapse must be positive, and add up to the rank of 3x5xf32}}
  %0 = tile.collapse %x by [1] : memref<3x5xf32> to memref<3xf32>
  func.return
}

// -----

func.func @collapse_a_tile() attributes {tile.kernel} {
  %t = memref.alloc() : memref<3x5xf32, #tile.space<ub>>
  // expected-error @+1 {{tile.collapse takes an argument of the kernel}}
  %0 = tile.collapse %t by [2] : memref<3x5xf32, #tile.space<ub>> to memref<15xf32, #tile.space<ub>>
  func.return
}
