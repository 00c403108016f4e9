// RUN: tile-opt %s --check-flags --split-input-file --verify-diagnostics

// A wait with the wrong id.
func.func @f() attributes {tile.kernel} {
  // expected-note @+1 {{flag MTE2_V 0 is set here}}
  ascendc.set_flag event = MTE2_V, id = 0
  ascendc.wait_flag event = MTE2_V, id = 0
  // expected-error @+1 {{flag MTE2_V 1 is waited for, but nothing sets it, so the kernel would hang}}
  ascendc.wait_flag event = MTE2_V, id = 1
  func.return
}

// -----

// The C API's spelling, in a loop of run-time length.
func.func @f(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    // expected-error @+1 {{flag V_MTE3 2 is waited for, but nothing sets it}}
    ascendc.asc_sync_wait pipe = V, tpipe = MTE3, id = 2
  }
  func.return
}

// -----

// PTO's spelling.
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{flag MTE2_V 0 is waited for, but nothing sets it}}
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  func.return
}

// -----

// A set with no wait.
func.func @f() attributes {tile.kernel} {
  // expected-error @+1 {{flag MTE2_V 0 is set, but nothing waits for it, so it would stay up into the next kernel}}
  ascendc.set_flag event = MTE2_V, id = 0
  func.return
}

// -----

// One set does not serve every trip.
func.func @f() attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  // expected-note @+1 {{flag MTE2_V 0 is set here}}
  ascendc.set_flag event = MTE2_V, id = 0
  scf.for %i = %c0 to %c2 step %c1 {
    // expected-error @+1 {{flag MTE2_V 0 is waited for more often than it is set}}
    ascendc.wait_flag event = MTE2_V, id = 0
  }
  func.return
}

// -----

// A flag across a back edge, which is not taken down after the loop.
func.func @f(%n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  ascendc.set_flag event = MTE2_V, id = 0
  scf.for %i = %c0 to %n step %c1 {
    // expected-note @+1 {{flag MTE2_V 0 is waited for here}}
    ascendc.wait_flag event = MTE2_V, id = 0
    // expected-error @+1 {{flag MTE2_V 0 is set more often than it is waited for}}
    ascendc.set_flag event = MTE2_V, id = 0
  }
  func.return
}

// -----

// Accepted: a set after its wait, counts that may agree, and dead code.
func.func @f(%n: index, %p: i1) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  ascendc.wait_flag event = MTE2_V, id = 0
  ascendc.set_flag event = MTE2_V, id = 0
  scf.if %p {
    ascendc.set_flag event = MTE2_V, id = 1
  }
  scf.for %i = %c0 to %n step %c1 {
    ascendc.wait_flag event = MTE2_V, id = 1
  }
  scf.for %i = %c0 to %c0 step %c1 {
    ascendc.wait_flag event = MTE2_V, id = 2
  }
  %never = arith.cmpi slt, %c1, %c0 : index
  scf.if %never {
    ascendc.wait_flag event = MTE2_V, id = 3
  }
  func.return
}

// -----

// Accepted: a synchronised kernel is left to the simulator.
func.func @f() attributes {tile.kernel, tile.target = "ascendc", tile.synchronized} {
  ascendc.wait_flag event = MTE2_V, id = 0
  func.return
}
