// RUN: tile-opt --split-input-file --verify-diagnostics %s

// A fault in the text is reported on its own line.

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{unknown op 'tile.frobnicate'}}
  tile.frobnicate
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{unknown op 'other.op'}}
  "other.op"() : () -> ()
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{%later is used before it is defined}}
  %0 = arith.addi %later, %later : index
  %later = arith.constant 1 : index
  func.return
}

// -----

!ub = memref<8x16xf32, #tile.space<ub>>
func.func @f() attributes {tile.kernel} {
  %ub = memref.alloc() : !ub
  // expected-error @+1 {{%missing is used before it is defined}}
  tile.exp ins(%missing : !ub) outs(%ub : !ub)
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{integer value 300 is out of range for type i8}}
  %0 = arith.constant 300 : i8
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{l0c}}
  %0 = memref.alloc() : memref<8xf32, #tile.space<l9>>
  func.return
}

// -----

func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{%c0 is already defined}}
  %c0 = arith.constant 1 : index
  func.return
}

// -----

func.func @f(%x: f32) attributes {tile.kernel} {
  // expected-error @+1 {{%x has type f32, not index}}
  %0 = arith.addi %x, %x : index
  func.return
}

// -----

func.func @f(%x: f32) attributes {tile.kernel} {
  // expected-error @+1 {{the block ends with arith.negf, but needs a terminator such as func.return}}
  %0 = arith.negf %x : f32
}

// -----

// expected-error @+1 {{expected ':' and the op's types}}
%0 = "tile.core_id"() -> index

// -----

func.func @f() {
  // expected-error @+1 {{expected an op, or '}' to close the region}}
  )
}

// -----

// A file of comments alone is an empty module.
