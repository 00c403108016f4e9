// RUN: tile-opt --split-input-file --verify-diagnostics --lower-to-pto %s

// expected-error @+1 {{pto.target_arch 'a5' is not supported}}
module attributes {pto.target_arch = "a5"} {
}

// -----

func.func @fifo() {
  // expected-error @+1 {{pto.tfree_from_aic is not supported: it belongs to the FIFOs}}
  pto.tfree_from_aic {split = 1}
  return
}

// -----

func.func @absent() {
  // expected-error @+1 {{pto.timg2col is not supported}}
  pto.timg2col
  return
}

// -----

// expected-error @+1 {{pto.kernel_kind is cube, but the work is not}}
func.func @wrong_kind() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} {
  // expected-note @+1 {{this needs a vector core}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x8xf32>
  return
}

// -----

func.func @wrong_section() {
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x8xf32>
  // expected-note @+1 {{in this section}}
  pto.section.cube {
    // expected-error @+1 {{pto.tneg uses ub, which the cube core does not have}}
    pto.tneg ins(%t : !pto.tile_buf<vec, 8x8xf32>) outs(%t : !pto.tile_buf<vec, 8x8xf32>)
  }
  return
}

// -----

// expected-error @+1 {{a host cannot pass a pto.tile_buf}}
func.func @argument(%t: !pto.tile_buf<vec, 8x8xf32>) attributes {pto.entry} {
  return
}

// -----

func.func @address(%at: i64) {
  // expected-error @+1 {{an addr that is computed at run time is not supported}}
  %t = pto.alloc_tile addr = %at : !pto.tile_buf<vec, 8x8xf32>
  return
}

// -----

func.func @open_extent() {
  // expected-error @+1 {{the type leaves an extent open, so give valid_col}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x8xf32, valid=8x?>
  return
}

// -----

func.func @no_location() {
  // expected-error @+1 {{a tile type starts with its location}}
  %t = pto.alloc_tile : !pto.tile_buf<8x8xf32>
  return
}

// -----

!t = !pto.tile_buf<vec, 8x8xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @scratch() {
  %top = arith.constant 188416 : i64
  // expected-error @+1 {{256 bytes at address 188416 overflow the 188416 of ub}}
  %t = pto.alloc_tile addr = %top : !t
  %c = pto.alloc_tile : !column
  // expected-note @+1 {{with no tmp operand, pto.trowexpandmul takes the last 8192 bytes of ub}}
  pto.trowexpandmul ins(%t, %c : !t, !column) outs(%t : !t)
  return
}

// -----

func.func @subset() {
  %c4 = arith.constant 4 : index
  %t = pto.alloc_tile : !pto.tile_buf<vec, 16x16xf32>
  // expected-error @+1 {{a subset must start on a 32-byte block}}
  %s = pto.subset %t[%c4, %c4] sizes [8, 8] : !pto.tile_buf<vec, 16x16xf32>
  return
}

// -----

func.func @chosen(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %c: i1, %n: index) {
  // expected-error @+1 {{a tile or view that scf.if chooses at run time is not supported}}
  %p = scf.if %c -> (!pto.ptr<f32>) {
    scf.yield %x : !pto.ptr<f32>
  } else {
    scf.yield %y : !pto.ptr<f32>
  }
  %q = pto.addptr %p, %n : <f32> -> <f32>
  return
}

// -----

!t = !pto.tile_buf<vec, 8x8xf32>
func.func @swapped(%n: index, %step: index) {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !t
  // expected-error @+1 {{%ping must be the same on every path}}
  %0:2 = scf.for %i = %step to %n step %step iter_args(%ping = %a, %pong = %b) -> (!t, !t) {
    pto.tneg ins(%ping : !t) outs(%pong : !t)
    scf.yield %pong, %ping : !t, !t
  }
  return
}

// -----

func.func @advanced(%x: !pto.ptr<f32>, %n: index, %step: index) {
  // expected-error @+1 {{a tile or view that scf.for chooses at run time is not supported}}
  %0 = scf.for %i = %step to %n step %step iter_args(%p = %x) -> (!pto.ptr<f32>) {
    %next = pto.addptr %p, %step : <f32> -> <f32>
    scf.yield %next : !pto.ptr<f32>
  }
  return
}

// -----

func.func @flag(%id: index) {
  // expected-error @+1 {{a flag id that is computed at run time is not supported}}
  pto.set_flag_dyn [<PIPE_MTE2>, <PIPE_V>, %id]
  return
}

// -----

func.func @recursive() attributes {pto.entry} {
  // expected-error @+1 {{a recursive call of @recursive is not supported}}
  func.call @recursive() : () -> ()
  return
}

// -----

func.func @loop(%go: i1) attributes {pto.entry} {
  // expected-error @+1 {{scf.while is not supported in a kernel}}
  scf.while () : () -> () {
    scf.condition(%go)
  } do {
    scf.yield
  }
  return
}
