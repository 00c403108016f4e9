// RUN: tile-opt %s --check-tiles --split-input-file --verify-diagnostics

// An offset from constant arithmetic.
!ub = memref<64xf32, #tile.space<ub>>
!part = memref<16xf32, strided<[1], offset: ?>, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is defined here}}
  %t = memref.alloc() : !ub
  %at = arith.muli %c7, %c8 : index
  // expected-error @+1 {{out of bounds: the subview covers 56 to 71 on axis 0 of %t, which has 64 elements there}}
  %v = memref.subview %t[%at] [16] [1] : !ub to !part
  tile.fill ins(%one : f32) outs(%v : !part)
  func.return
}

// -----

// A view of a view whose size is not in its type.
!ub = memref<64xf32, #tile.space<ub>>
!part = memref<16xf32, strided<[1], offset: ?>, #tile.space<ub>>
!some = memref<?xf32, strided<[1], offset: ?>, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c16 = arith.constant 16 : index
  %c24 = arith.constant 24 : index
  %one = arith.constant 1.0 : f32
  %t = memref.alloc() : !ub
  // expected-note @+1 {{%v is defined here}}
  %v = memref.subview %t[0] [%c24] [1] : !ub to !some
  // expected-error @+1 {{the subview covers 16 to 31 on axis 0 of %v, which has 24}}
  %w = memref.subview %v[%c16] [16] [1] : !some to !part
  tile.fill ins(%one : f32) outs(%w : !part)
  func.return
}

// -----

// One trip too many, within a loop of run-time length.
!ub = memref<64xf32, #tile.space<ub>>
!small = memref<16xf32, #tile.space<ub>>
func.func @f(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c65 = arith.constant 65 : index
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is defined here}}
  %t = memref.alloc() : !ub
  %s = memref.alloc() : !small
  tile.fill ins(%one : f32) outs(%s : !small)
  // expected-note @+1 {{on the trip where %r is 0}}
  scf.for %r = %c0 to %n step %c1 {
    // expected-note @+1 {{on the trip where %i is 64}}
    scf.for %i = %c0 to %c65 step %c16 {
      // expected-error @+1 {{the window covers 64 to 79 on axis 0 of %t}}
      tile.copy %s to %t[%i] : !small, !ub
    }
  }
  func.return
}

// -----

// An index that rises with one loop and falls with another.
!ub = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is defined here}}
  %t = memref.alloc() : !ub
  // expected-note @+1 {{on the trip where %i is 0}}
  scf.for %i = %c0 to %c8 step %c1 {
    // expected-note @+1 {{on the trip where %j is 1}}
    scf.for %j = %c0 to %c2 step %c1 {
      %at = arith.subi %i, %j : index
      // expected-error @+1 {{memref.store covers -1 on axis 0 of %t}}
      memref.store %one, %t[%at] : !ub
    }
  }
  func.return
}

// -----

// Only a copy is clipped to a tensor.
!gm = memref<64xf32>
// expected-note @+1 {{%x is defined here}}
func.func @f(%x: !gm) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %end = memref.dim %x, %c0 : !gm
  // expected-error @+1 {{memref.load covers 64 on axis 0 of %x}}
  %v = memref.load %x[%end] : !gm
  func.return
}

// -----

// A view of bytes.
!small = memref<16xf32, #tile.space<ub>>
!bytes = memref<256xi8, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c32 = arith.constant 32 : index
  %c192 = arith.constant 192 : index
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%b is defined here}}
  %b = memref.alloc() : !bytes
  %at = arith.addi %c192, %c32 : index
  // expected-error @+1 {{the view covers 224 to 287 on axis 0 of %b}}
  %v = memref.view %b[%at][] : !bytes to !small
  tile.fill ins(%one : f32) outs(%v : !small)
  func.return
}

// -----

// Accepted: guards, empty loops and views, and a view that is not used where it is outside.
!ub = memref<64xf32, #tile.space<ub>>
!part = memref<16xf32, strided<[1], offset: ?>, #tile.space<ub>>
!some = memref<?xf32, strided<[1], offset: ?>, #tile.space<ub>>
func.func @f(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %c80 = arith.constant 80 : index
  %one = arith.constant 1.0 : f32
  %t = memref.alloc() : !ub
  scf.for %i = %c0 to %c80 step %c16 {
    %v = memref.subview %t[%i] [16] [1] : !ub to !part
    %fits = arith.cmpi slt, %i, %c64 : index
    scf.if %fits {
      tile.fill ins(%one : f32) outs(%v : !part)
    }
    %wanted = arith.cmpi slt, %i, %n : index
    scf.if %wanted {
      tile.fill ins(%one : f32) outs(%v : !part)
    }
    scf.for %j = %i to %c64 step %c1 {
      memref.store %one, %t[%j] : !ub
    }
    %left = arith.subi %n, %i : index
    scf.for %j = %c0 to %left step %c1 {
      memref.store %one, %t[%i] : !ub
    }
    %rest = arith.subi %c64, %i : index
    %tail = memref.subview %t[%i] [%rest] [1] : !ub to !some
    tile.fill ins(%one : f32) outs(%tail : !some)
  }
  func.return
}

// -----

// A store of a tile that is written only afterwards.
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @f(%x: !gm) attributes {tile.kernel} {
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is allocated here}}
  %t = memref.alloc() : !ub
  // expected-error @+1 {{%t is read, but nothing has written it}}
  tile.copy %t to %x : !ub, !gm
  tile.fill ins(%one : f32) outs(%t : !ub)
  func.return
}

// -----

// The read is followed through views and arithmetic to where it matters.
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
!part = memref<16xf32, strided<[1], offset: ?>, #tile.space<ub>>
!small = memref<16xf32, #tile.space<ub>>
func.func @f(%x: !gm, %n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  // expected-note @+1 {{%t is allocated here}}
  %t = memref.alloc() : !ub
  %u = memref.alloc() : !small
  %v = memref.subview %t[%c16] [16] [1] : !ub to !part
  scf.for %i = %c0 to %n step %c16 {
    tile.copy %x[%i] to %u : !gm, !small
    // expected-error @+1 {{%t is read, but nothing has written it}}
    tile.add ins(%u, %v : !small, !part) outs(%u : !small)
    // expected-note @+1 {{what is read reaches gm here}}
    tile.copy %u to %x[%i] : !small, !gm
  }
  func.return
}

// -----

// An update reads its output.
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @f(%x: !gm) attributes {tile.kernel} {
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is allocated here}}
  %t = memref.alloc() : !ub
  %u = memref.alloc() : !ub
  tile.copy %x to %u : !gm, !ub
  // expected-error @+1 {{%t is read, but nothing has written it}}
  tile.axpy ins(%u, %one : !ub, f32) outs(%t : !ub)
  // expected-note @+1 {{what is read reaches gm here}}
  tile.copy %t to %x : !ub, !gm
  func.return
}

// -----

// A scalar that steers.
!ub = memref<64xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  // expected-note @+1 {{%t is allocated here}}
  %t = memref.alloc() : !ub
  // expected-error @+1 {{%t is read, but nothing has written it}}
  %v = memref.load %t[%c0] : !ub
  %big = arith.cmpf ogt, %v, %one : f32
  // expected-note @+1 {{what is read steers the kernel here}}
  scf.if %big {
    memref.store %one, %t[%c0] : !ub
  }
  func.return
}

// -----

// Accepted: tiles that are partly or possibly written, later in a loop or under another name.
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @f(%x: !gm, %p: i1) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %partly = memref.alloc() : !ub
  memref.store %one, %partly[%c0] : !ub
  tile.copy %partly to %x : !ub, !gm
  %possibly = memref.alloc() : !ub
  scf.if %p {
    tile.fill ins(%one : f32) outs(%possibly : !ub)
  }
  tile.copy %possibly to %x : !ub, !gm
  %later = memref.alloc() : !ub
  scf.for %i = %c0 to %c2 step %c1 {
    tile.copy %later to %x : !ub, !gm
    tile.fill ins(%one : f32) outs(%later : !ub)
  }
  %chosen = memref.alloc() : !ub
  %either = arith.select %p, %chosen, %later : !ub
  tile.fill ins(%one : f32) outs(%either : !ub)
  tile.copy %chosen to %x : !ub, !gm
  %pinned = memref.alloc() {tile.address = 0} : !ub
  tile.copy %pinned to %x : !ub, !gm
  func.return
}

// -----

// Accepted: reads whose result is dropped, overwritten, empty, clipped away or never reached.
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
!some = memref<?xf32, strided<[1], offset: ?>, #tile.space<ub>>
func.func @f(%x: !gm) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %t = memref.alloc() : !ub
  %u = memref.alloc() : !ub
  tile.exp ins(%t : !ub) outs(%u : !ub)
  tile.fill ins(%one : f32) outs(%u : !ub)
  tile.copy %u to %x : !ub, !gm
  %none = memref.subview %t[0] [%c0] [1] : !ub to !some
  tile.copy %none to %x[%c0] : !some, !gm
  tile.copy %t to %x[%c64] : !ub, !gm
  scf.for %i = %c0 to %c0 step %c1 {
    tile.copy %t to %x : !ub, !gm
  }
  func.return
}
