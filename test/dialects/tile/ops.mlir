// RUN: %roundtrip

!gm = memref<?x?xf32>
!flat = memref<?xf32>
!ub = memref<8x16xf32, #tile.space<ub>>
!half = memref<8x16xf16, #tile.space<ub>>
!ints = memref<8x16xi32, #tile.space<ub>>
!tall = memref<16x8xf32, #tile.space<ub>>
!l1 = memref<16x16xf16, #tile.space<l1>>
!left = memref<16x16xf16, #tile.space<l0a>>
!right = memref<16x16xf16, #tile.space<l0b>>
!acc = memref<16x16xf32, #tile.space<l0c>>
!col = memref<8x1xf32, #tile.space<ub>>
!nz = memref<16x16xf16, #tile.space<l1, nz>>

// CHECK-LABEL: func.func @copies(
func.func @copies(%gm: !gm, %i: index, %s: f32) attributes {tile.kernel} {
  %ub = memref.alloc() : !ub
  %half = memref.alloc() : !half
  %nz = memref.alloc() : !nz
  // CHECK: tile.copy %gm[%i, %i] to %ub : memref<?x?xf32>, memref<8x16xf32, #tile.space<ub>>
  tile.copy %gm[%i, %i] to %ub : !gm, !ub
  // CHECK-NEXT: tile.copy %gm[%i, %i] to %ub pad %s transpose : memref<?x?xf32>, memref<8x16xf32, #tile.space<ub>>
  tile.copy %gm[%i, %i] to %ub pad %s transpose : !gm, !ub
  // CHECK-NEXT: tile.copy %ub to %gm[%i, %i] relu atomic_add : memref<8x16xf32, #tile.space<ub>>, memref<?x?xf32>
  tile.copy %ub to %gm[%i, %i] relu atomic_add : !ub, !gm
  // CHECK-NEXT: tile.copy %ub to %half {note = "kept"} : memref<
  tile.copy %ub to %half {note = "kept"} : !ub, !half
  // CHECK-NEXT: tile.copy %gm[%i, %i] to %nz : memref<?x?xf32>, memref<16x16xf16, #tile.space<l1, nz>>
  tile.copy %gm[%i, %i] to %nz : !gm, !nz
  func.return
}

// CHECK-LABEL: func.func @compute(
func.func @compute(%s: f32) attributes {tile.kernel} {
  %ub = memref.alloc() : !ub
  %ints = memref.alloc() : !ints
  %tall = memref.alloc() : !tall
  %col = memref.alloc() : !col
  // CHECK: tile.fill ins(%s : f32) outs(%ub : memref<8x16xf32, #tile.space<ub>>)
  tile.fill ins(%s : f32) outs(%ub : !ub)
  // CHECK-NEXT: tile.add ins(%ub, %ub : {{.*}}) outs(%ub : {{.*}})
  tile.add ins(%ub, %ub : !ub, !ub) outs(%ub : !ub)
  // CHECK-NEXT: tile.mul ins(%ub, %s : {{.*}}) outs(%ub : {{.*}})
  tile.mul ins(%ub, %s : !ub, f32) outs(%ub : !ub)
  // CHECK-NEXT: tile.clamp ins(%ub, %s, %s : {{.*}}) outs(%ub : {{.*}})
  tile.clamp ins(%ub, %s, %s : !ub, f32, f32) outs(%ub : !ub)
  // CHECK-NEXT: tile.exp ins(%ub : {{.*}}) outs(%ub : {{.*}}) {note = "kept"}
  tile.exp ins(%ub : !ub) outs(%ub : !ub) {note = "kept"}
  // CHECK-NEXT: tile.cast ins(%ub : {{.*}}) outs(%ints : {{.*}}) mode = floor
  tile.cast ins(%ub : !ub) outs(%ints : !ints) mode = floor
  // CHECK-NEXT: tile.reduce_max ins(%ub : {{.*}}) outs(%col : {{.*}}) dim = -1
  tile.reduce_max ins(%ub : !ub) outs(%col : !col) dim = -1
  // CHECK-NEXT: tile.broadcast ins(%col : memref<8x1xf32, #tile.space<ub>>) outs(%ub : memref<8x16xf32, #tile.space<ub>>)
  tile.broadcast ins(%col : !col) outs(%ub : !ub)
  // CHECK-NEXT: tile.transpose ins(%ub : {{.*}}) outs(%tall : {{.*}})
  tile.transpose ins(%ub : !ub) outs(%tall : !tall)
  func.return
}

// CHECK-LABEL: func.func @cube(
func.func @cube(%first: i1) attributes {tile.kernel} {
  %l1 = memref.alloc() : !l1
  %left = memref.alloc() : !left
  %right = memref.alloc() : !right
  %acc = memref.alloc() : !acc
  // CHECK: tile.mma ins(%left, %right : {{.*}}) outs(%acc : {{.*}}) init %first
  tile.mma ins(%left, %right : !left, !right) outs(%acc : !acc) init %first
  // CHECK-NEXT: tile.mma ins(%l1, %l1 : {{.*}}) outs(%acc : {{.*}}) transpose_a transpose_b
  tile.mma ins(%l1, %l1 : !l1, !l1) outs(%acc : !acc) transpose_a transpose_b
  func.return
}

// CHECK-LABEL: func.func @support(
func.func @support(%gm: !gm, %holds: i1) attributes {tile.kernel} {
  %ub = memref.alloc() : !ub
  // CHECK: %core = tile.core_id
  %core = tile.core_id
  // CHECK-NEXT: %cores = tile.core_count
  %cores = tile.core_count
  // CHECK-NEXT: %bits = tile.reinterpret %ub : memref<8x16xf32, #tile.space<ub>> to memref<8x16xi32, #tile.space<ub>>
  %bits = tile.reinterpret %ub : !ub to !ints
  // CHECK-NEXT: %window = tile.window %gm[%core, %cores] within [8, -1] : memref<?x?xf32> to memref<?xf32>
  %window = tile.window %gm[%core, %cores] within [8, -1] : !gm to !flat
  // CHECK-NEXT: tile.require %holds, "the rows are short"
  tile.require %holds, "the rows are short"
  func.return
}
