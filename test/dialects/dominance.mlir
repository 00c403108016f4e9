// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @generic(%n: index) attributes {tile.kernel} {
  // expected-error @+1 {{%b is used before it is defined}}
  %a = "arith.addi"(%b, %n) : (index, index) -> index
  %b = "arith.addi"(%n, %n) : (index, index) -> index
  func.return
}

// -----

func.func @own_result(%p: i1) attributes {tile.kernel} {
  %r = scf.if %p -> (i1) {
    // expected-error @+1 {{%r is used before it is defined}}
    scf.yield %r : i1
  } else {
    scf.yield %p : i1
  }
  func.return
}

// -----

func.func @after_its_region(%p: i1, %n: index) attributes {tile.kernel} {
  scf.if %p {
    %a = arith.addi %n, %n : index
  }
  // expected-error @+1 {{%a is used before it is defined}}
  %b = arith.addi %a, %n : index
  func.return
}
