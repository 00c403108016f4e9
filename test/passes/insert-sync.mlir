// RUN: tile-opt --insert-sync --split-input-file --verify-diagnostics %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>
!gm = memref<64xf32>

// CHECK-LABEL: @read_after_write(
// CHECK:      tile.synchronized
// CHECK:      data_copy %a, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 0
// CHECK-NEXT: wait_flag event = MTE2_V, id = 0
// CHECK-NEXT: exp %b, %a
// CHECK-NEXT: set_flag event = V_MTE3, id = 0
// CHECK-NEXT: wait_flag event = V_MTE3, id = 0
// CHECK-NEXT: data_copy %y, %b
// CHECK-NEXT: return
func.func @read_after_write(%x: !gm, %y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %b, %a, count = 64 : !row, !row
  ascendc.data_copy %y, %b, count = 64 : !gm, !row
  func.return
}

// CHECK-LABEL: @write_after_read(
// CHECK:      data_copy %y, %a
// CHECK-NEXT: set_flag event = MTE3_V, id = 0
// CHECK-NEXT: wait_flag event = MTE3_V, id = 0
// CHECK-NEXT: duplicate %a
func.func @write_after_read(%y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.data_copy %y, %a, count = 64 : !gm, !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  func.return
}

// CHECK-LABEL: @write_after_write(
// CHECK:      duplicate %a
// CHECK-NEXT: set_flag event = V_MTE2, id = 0
// CHECK-NEXT: wait_flag event = V_MTE2, id = 0
// CHECK-NEXT: data_copy %a, %x
func.func @write_after_write(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  func.return
}

// CHECK-LABEL: @within_a_pipe(
// CHECK:      duplicate %a
// CHECK-NEXT: pipe_barrier pipe = V
// CHECK-NEXT: exp %a, %a
func.func @within_a_pipe() attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// Reads share a buffer freely, and other bytes need no order.
// CHECK-LABEL: @independent(
// CHECK-NOT:  {{flag|barrier}}
// CHECK:      return
func.func @independent(%x: !gm, %y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  %d = memref.alloc() {tile.address = 512} : !row
  ascendc.data_copy %y, %a, count = 64 : !gm, !row
  ascendc.exp %b, %a, count = 64 : !row, !row
  ascendc.data_copy %d, %x, count = 64 : !row, !gm
  func.return
}

// Addresses decide, not names.
// CHECK-LABEL: @shared_bytes(
// CHECK:      duplicate %a
// CHECK-NEXT: set_flag event = V_MTE2, id = 0
// CHECK-NEXT: wait_flag event = V_MTE2, id = 0
// CHECK-NEXT: data_copy %b, %x
func.func @shared_bytes(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 224} : !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  ascendc.data_copy %b, %x, count = 64 : !row, !gm
  func.return
}

// CHECK-LABEL: @through_gm(
// CHECK:      data_copy %x, %a
// CHECK-NEXT: set_flag event = MTE3_MTE2, id = 0
// CHECK-NEXT: wait_flag event = MTE3_MTE2, id = 0
// CHECK-NEXT: data_copy %b, %x
func.func @through_gm(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  ascendc.data_copy %x, %a, count = 64 : !gm, !row
  ascendc.data_copy %b, %x, count = 64 : !row, !gm
  func.return
}

// Id 0 is left for library calls.
// CHECK-LABEL: @scalar_read(
// CHECK:      duplicate %a
// CHECK-NEXT: set_flag event = V_S, id = 1
// CHECK-NEXT: wait_flag event = V_S, id = 1
// CHECK-NEXT: memref.load %a
func.func @scalar_read(%n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  %0 = memref.load %a[%n] : !row
  func.return
}

// The flag round the back edge is raised before the loop and lowered after it, so it balances
// even if the loop never runs.
// CHECK-LABEL: @across_iterations(
// CHECK:      set_flag event = V_MTE2, id = 0
// CHECK-NEXT: scf.for
// CHECK-NEXT: wait_flag event = V_MTE2, id = 0
// CHECK-NEXT: data_copy %a, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 0
// CHECK-NEXT: wait_flag event = MTE2_V, id = 0
// CHECK:      exp %b, %a
// CHECK-NEXT: set_flag event = V_MTE2, id = 0
// CHECK-NEXT: }
// CHECK-NEXT: wait_flag event = V_MTE2, id = 0
// CHECK-NEXT: return
func.func @across_iterations(%x: !gm, %n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    ascendc.data_copy %a, %x, count = 64 : !row, !gm
    ascendc.exp %b, %a, count = 64 : !row, !row
  }
  func.return
}

// A load before a loop is waited for once, outside it.
// CHECK-LABEL: @into_a_loop(
// CHECK:      data_copy %a, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 0
// CHECK-NEXT: wait_flag event = MTE2_V, id = 0
// CHECK-NEXT: scf.for
// CHECK-NOT:  flag
// CHECK:      return
func.func @into_a_loop(%x: !gm, %n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  scf.for %i = %c0 to %n step %c1 {
    ascendc.exp %b, %a, count = 64 : !row, !row
  }
  func.return
}

// Flags stay outside a branch that holds only one side, so they balance on both paths.
// CHECK-LABEL: @out_of_a_branch(
// CHECK:      scf.if
// CHECK-NEXT: data_copy %a, %x
// CHECK-NEXT: }
// CHECK-NEXT: set_flag event = MTE2_V, id = 0
// CHECK-NEXT: wait_flag event = MTE2_V, id = 0
// CHECK-NEXT: exp %a, %a
func.func @out_of_a_branch(%x: !gm, %c: i1) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  scf.if %c {
    ascendc.data_copy %a, %x, count = 64 : !row, !gm
  }
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// The two arms never both run.
// CHECK-LABEL: @either_branch(
// CHECK-NOT:  {{flag|barrier}}
// CHECK:      return
func.func @either_branch(%x: !gm, %c: i1) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  scf.if %c {
    ascendc.data_copy %a, %x, count = 64 : !row, !gm
  } else {
    ascendc.duplicate %a, scalar = 1.0, count = 64 : !row
  }
  func.return
}

// The author's flag counts, and only what is missing is added.
// CHECK-LABEL: @by_hand(
// CHECK:      data_copy %a, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 3
// CHECK-NEXT: wait_flag event = MTE2_V, id = 3
// CHECK-NEXT: exp %a, %a
// CHECK-NEXT: set_flag event = V_MTE3, id = 0
// CHECK-NEXT: wait_flag event = V_MTE3, id = 0
// CHECK-NEXT: data_copy %y, %a
func.func @by_hand(%x: !gm, %y: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.set_flag event = MTE2_V, id = 3
  ascendc.wait_flag event = MTE2_V, id = 3
  ascendc.exp %a, %a, count = 64 : !row, !row
  ascendc.data_copy %y, %a, count = 64 : !gm, !row
  func.return
}

// CHECK-LABEL: @id_taken_by_hand(
// CHECK:      data_copy %a, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 1
// CHECK-NEXT: wait_flag event = MTE2_V, id = 1
// CHECK-NEXT: exp %a, %a
func.func @id_taken_by_hand(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.set_flag event = MTE2_V, id = 0
  ascendc.wait_flag event = MTE2_V, id = 0
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// Two flags would be in flight, so they take turns with the one id.
// CHECK-LABEL: @one_id_left(
// CHECK:      data_copy %b, %x
// CHECK-NEXT: set_flag event = MTE2_V, id = 5
// CHECK-NEXT: wait_flag event = MTE2_V, id = 5
// CHECK-NEXT: exp %a, %a
// CHECK-NOT:  ALL
// CHECK:      return
func.func @one_id_left(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  %b = memref.alloc() {tile.address = 256} : !row
  ascendc.set_flag event = MTE2_V, id = 0
  ascendc.wait_flag event = MTE2_V, id = 0
  ascendc.set_flag event = MTE2_V, id = 1
  ascendc.wait_flag event = MTE2_V, id = 1
  ascendc.set_flag event = MTE2_V, id = 2
  ascendc.wait_flag event = MTE2_V, id = 2
  ascendc.set_flag event = MTE2_V, id = 3
  ascendc.wait_flag event = MTE2_V, id = 3
  ascendc.set_flag event = MTE2_V, id = 4
  ascendc.wait_flag event = MTE2_V, id = 4
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.data_copy %b, %x, count = 64 : !row, !gm
  ascendc.exp %a, %a, count = 64 : !row, !row
  ascendc.exp %b, %b, count = 64 : !row, !row
  func.return
}

// Ids 6 and 7 are reserved, so a barrier stands in.
// CHECK-LABEL: @no_id_left(
// CHECK:      data_copy %a, %x
// CHECK-NEXT: pipe_barrier pipe = ALL
// CHECK-NEXT: exp %a, %a
func.func @no_id_left(%x: !gm) attributes {tile.kernel, tile.target = "ascendc"} {
  %a = memref.alloc() {tile.address = 0} : !row
  ascendc.set_flag event = MTE2_V, id = 0
  ascendc.wait_flag event = MTE2_V, id = 0
  ascendc.set_flag event = MTE2_V, id = 1
  ascendc.wait_flag event = MTE2_V, id = 1
  ascendc.set_flag event = MTE2_V, id = 2
  ascendc.wait_flag event = MTE2_V, id = 2
  ascendc.set_flag event = MTE2_V, id = 3
  ascendc.wait_flag event = MTE2_V, id = 3
  ascendc.set_flag event = MTE2_V, id = 4
  ascendc.wait_flag event = MTE2_V, id = 4
  ascendc.set_flag event = MTE2_V, id = 5
  ascendc.wait_flag event = MTE2_V, id = 5
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.exp %a, %a, count = 64 : !row, !row
  func.return
}

// -----

func.func @foreign_event() attributes {tile.kernel, tile.target = "ascendc"} {
  // expected-error @+1 {{a vector core has no event M_FIX}}
  ascendc.set_flag event = M_FIX, id = 0
  func.return
}

// -----

func.func @computed_id(%n: index) attributes {tile.kernel, tile.target = "ascendc"} {
  // expected-error @+1 {{a flag id that is computed at run time is not supported}}
  ascendc.set_flag event = MTE2_V, id = %n
  func.return
}

// -----

// expected-error @+1 {{convert tile ops to a target before inserting sync}}
func.func @too_early() attributes {tile.kernel} {
  func.return
}
