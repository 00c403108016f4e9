// RUN: tile-opt %s --split-input-file --verify-diagnostics | filecheck %s
// RUN: tile-opt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | filecheck %s --check-prefix GENERIC

// A quoted memory space is the same type as a bare one. The generic form quotes both.

// CHECK:   memref.alloc() : memref<8xf32, #tile.space<ub>>
// CHECK:   memref.alloc() : memref<16x16xf16, #tile.space<l1, nz>>
// CHECK:   tile.add ins(%a, %a : memref<8xf32, #tile.space<ub>>,
// GENERIC: () -> memref<8xf32, "#tile.space<ub>">
// GENERIC: () -> memref<16x16xf16, "#tile.space<l1, nz>">
func.func @spellings() {
  %a = memref.alloc() : memref<8xf32, "#tile.space<ub>">
  %b = memref.alloc() : memref<16x16xf16, #tile.space<l1, nz>>
  tile.add ins(%a, %a : memref<8xf32, #tile.space<ub>>, memref<8xf32, "#tile.space<ub>">) outs(%a : memref<8xf32, #tile.space<ub>>)
  func.return
}

// -----

// expected-error @+1 {{expected `gm`}}
func.func private @unknown(memref<8xf32, "#tile.space<attic>">)
