// RUN: tile-opt --place-buffers --split-input-file --verify-diagnostics %s | filecheck %s

!row = memref<64xf32, #tile.space<ub>>
!half = memref<64xf16, #tile.space<ub>>
!gm = memref<64xf32>

// CHECK-LABEL: @one_after_another
// CHECK: %a = memref.alloc() {tile.address = 0 : i64}
// CHECK: %b = memref.alloc() {tile.address = 0 : i64}
func.func @one_after_another(%x: !gm) attributes {tile.kernel} {
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  ascendc.data_copy %a, %x, count = 64 : !row, !gm
  ascendc.data_copy %x, %a, count = 64 : !gm, !row
  ascendc.data_copy %b, %x, count = 64 : !row, !gm
  ascendc.data_copy %x, %b, count = 64 : !gm, !row
  func.return
}

// The last use of %kept comes before the first of %late, but the next iteration reads it again.
// CHECK-LABEL: @back_edge
// CHECK: %kept = memref.alloc() {tile.address = 0 : i64}
// CHECK: %late = memref.alloc() {tile.address = 256 : i64}
// CHECK: %after = memref.alloc() {tile.address = 0 : i64}
func.func @back_edge(%x: !gm, %n: index) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %kept = memref.alloc() : !row
  ascendc.data_copy %kept, %x, count = 64 : !row, !gm
  scf.for %i = %c0 to %n step %c1 {
    ascendc.data_copy %x, %kept, count = 64 : !gm, !row
    %late = memref.alloc() : !row
    ascendc.data_copy %late, %x, count = 64 : !row, !gm
  }
  %after = memref.alloc() : !row
  ascendc.data_copy %after, %x, count = 64 : !row, !gm
  func.return
}

// CHECK-LABEL: @branches
// CHECK: %across = memref.alloc() {tile.address = 0 : i64}
// CHECK: %then = memref.alloc() {tile.address = 256 : i64}
// CHECK: %else = memref.alloc() {tile.address = 256 : i64}
func.func @branches(%x: !gm, %c: i1) attributes {tile.kernel} {
  %across = memref.alloc() : !row
  %then = memref.alloc() : !row
  %else = memref.alloc() : !row
  ascendc.data_copy %across, %x, count = 64 : !row, !gm
  scf.if %c {
    ascendc.data_copy %then, %x, count = 64 : !row, !gm
  } else {
    ascendc.data_copy %else, %x, count = 64 : !row, !gm
  }
  ascendc.data_copy %x, %across, count = 64 : !gm, !row
  func.return
}

// CHECK-LABEL: @in_place
// CHECK: %input = memref.alloc() {tile.address = 0 : i64}
// CHECK: %result = memref.alloc() {tile.address = 0 : i64}
func.func @in_place() attributes {tile.kernel} {
  %input = memref.alloc() : !row
  %result = memref.alloc() : !row
  ascendc.duplicate %input, scalar = 1.0, count = 64 : !row
  ascendc.exp %result, %input, count = 64 : !row, !row
  func.return
}

// The input of exp lives on, that of abs is shifted, and cast changes the element's size.
// CHECK-LABEL: @not_in_place
// CHECK: %input = memref.alloc() {tile.address = 0 : i64}
// CHECK: %result = memref.alloc() {tile.address = 256 : i64}
// CHECK: %shifted = memref.alloc() {tile.address = 256 : i64}
// CHECK: %narrow = memref.alloc() {tile.address = 0 : i64}
func.func @not_in_place() attributes {tile.kernel} {
  %input = memref.alloc() : !row
  %result = memref.alloc() : !row
  %shifted = memref.alloc() : !row
  %narrow = memref.alloc() : !half
  ascendc.duplicate %input, scalar = 1.0, count = 64 : !row
  ascendc.exp %result, %input, count = 64 : !row, !row
  ascendc.abs %shifted, %input[8], count = 56 : !row, !row
  ascendc.cast %narrow, %shifted, mode = rint, count = 56 : !half, !row
  func.return
}

// A pinned buffer holds its memory for the whole kernel.
// CHECK-LABEL: @pinned
// CHECK: %pinned = memref.alloc() {tile.address = 128 : i64}
// CHECK: %free = memref.alloc() {tile.address = 384 : i64}
func.func @pinned() attributes {tile.kernel} {
  %pinned = memref.alloc() {tile.address = 128} : !row
  %free = memref.alloc() : !row
  ascendc.duplicate %pinned, scalar = 1.0, count = 64 : !row
  ascendc.duplicate %free, scalar = 1.0, count = 64 : !row
  func.return
}

// CHECK-LABEL: @after_queues
// CHECK: %a = memref.alloc() {tile.address = 256 : i64}
func.func @after_queues() attributes {tile.kernel} {
  %pipe = ascendc.tpipe
  %queue = ascendc.tque %pipe, "VECIN", 2 x 100
  %a = memref.alloc() : !row
  func.return
}

// -----

!ub = memref<3xf16, #tile.space<ub>>
!l0a = memref<16xf16, #tile.space<l0a>>
!l0c = memref<16xf32, #tile.space<l0c>>

// Each memory has its own addresses and its own alignment.
// CHECK-LABEL: @alignment
// CHECK: {tile.address = 32 : i64} : memref<3xf16
// CHECK: {tile.address = 512 : i64} : memref<16xf16
// CHECK: {tile.address = 1024 : i64} : memref<16xf32
func.func @alignment() attributes {tile.kernel} {
  %0 = memref.alloc() {tile.address = 0} : !ub
  %1 = memref.alloc() : !ub
  %2 = memref.alloc() {tile.address = 0} : !l0a
  %3 = memref.alloc() : !l0a
  %4 = memref.alloc() {tile.address = 0} : !l0c
  %5 = memref.alloc() : !l0c
  func.return
}

// CHECK-LABEL: @exactly_full
// CHECK: {tile.address = 0 : i64}
func.func @exactly_full() attributes {tile.kernel} {
  %all = memref.alloc() : memref<188160xi8, #tile.space<ub>>
  func.return
}

// -----

!big = memref<24576xf32, #tile.space<ub>>

// Only the buffers that are live together get a note.
func.func @overflow() attributes {tile.kernel} {
  %pipe = ascendc.tpipe
  // expected-note @+1 {{64 bytes are held here}}
  %queue = ascendc.tque %pipe, "VECIN", 2 x 32
  %dead = memref.alloc() : !big
  // expected-note @+1 {{%a is live, with 98304 bytes}}
  %a = memref.alloc() : !big
  // expected-error @+2 {{ub overflows: the kernel needs 196672 bytes at once, but Ascend910B1 has 188160}}
  // expected-note @+1 {{%b is live, with 98304 bytes}}
  %b = memref.alloc() : !big
  ascendc.duplicate %dead, scalar = 0.0, count = 24576 : !big
  ascendc.duplicate %a, scalar = 1.0, count = 24576 : !big
  ascendc.duplicate %b, scalar = 2.0, count = 24576 : !big
  ascendc.add %a, %a, %b, count = 24576 : !big, !big, !big
  func.return
}

// -----

func.func @pinned_within_a_queue() attributes {tile.kernel} {
  %pipe = ascendc.tpipe
  %queue = ascendc.tque %pipe, "VECIN", 1 x 256
  // expected-error @+1 {{address 32 is within the 256 bytes that the TPipe holds}}
  %a = memref.alloc() {tile.address = 32} : memref<8xf32, #tile.space<ub>>
  func.return
}

// -----

!row = memref<64xf32, #tile.space<ub>>

func.func @chosen_at_run_time(%c: i1) attributes {tile.kernel} {
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  // expected-error @+1 {{a buffer that comes out of arith.select is not supported}}
  %either = arith.select %c, %a, %b : !row
  func.return
}
