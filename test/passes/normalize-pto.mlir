// RUN: tile-opt --split-input-file --normalize-pto %s | filecheck %s
// RUN: tile-opt --split-input-file --normalize-pto --normalize-pto %s | filecheck %s
// RUN: tile-opt --split-input-file %s | tile-opt --split-input-file --mlir-print-op-generic \
// RUN:   | tile-opt --split-input-file --normalize-pto | filecheck %s

// Pointers, tensor views and partitions add up to one view. The strides give its layout.

!t = !pto.tile_buf<vec, 8x16xf32>
!u = !pto.tile_buf<vec, 8x16xf32, blayout=col_major>
!v = !pto.tensor_view<?x?xf32>
!p = !pto.partition_tensor_view<8x16xf32>

// CHECK:       tile.soc = "Ascend910B3"
// CHECK-LABEL: @views(%x: !pto.ptr<f32>)
// CHECK-SAME:    tile.kernel, tile.target = "pto", tile.cores = 1
// CHECK:       %t = memref.alloc() : memref<128xf32, #tile.space<ub>>
// CHECK:       pto.view_global %x[%c528] shape[%c8, %c16] strides[%c64, %c1] :
// CHECK-NEXT:  pto.view_tile %t[%c0]
// CHECK-NEXT:  pto.tload
// CHECK-NEXT:  pto.view_global %x[%c0] shape[%c8, %c16] strides[%c1, %c64] {layout = #pto.layout<dn>}
// CHECK:       pto.tload
// CHECK-NEXT:  pto.barrier <PIPE_ALL>
// CHECK-NEXT:  func.return
module attributes {"pto.device-spec" = "Ascend910B3"} {
  func.func @views(%x: !pto.ptr<f32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %t = pto.alloc_tile : !t
    %u = pto.alloc_tile : !u
    %on = pto.addptr %x, %c16 : <f32> -> <f32>
    %rows = pto.make_tensor_view %on, shape = [%c64, %c64], strides = [%c64, %c1] : !v
    %a = pto.partition_view %rows, offsets = [%c8, %c0], sizes = [%c8, %c16] : !v -> !p
    pto.tload ins(%a : !p) outs(%t : !t)
    %cols = pto.make_tensor_view %x, shape = [%c64, %c64], strides = [%c1, %c64] : !v
    %b = pto.partition_view %cols, offsets = [%c0, %c0], sizes = [%c8, %c16] : !v -> !p
    pto.tload ins(%b : !p) outs(%u : !u)
    return
  }
}

// -----

// A subset keeps its source's pitch. Tiles at one address share an allocation, outside any loop.

!t = !pto.tile_buf<vec, 16x32xf32>

// CHECK-LABEL: @aliases
// CHECK:       %t = memref.alloc() {tile.address = 194560 : i64} : memref<512xf32, #tile.space<ub>>
// CHECK-NEXT:  scf.for
// CHECK-NEXT:  pto.view_tile %t[%c264] : {{.*}} to !pto.tile_buf<vec, 8x32xf32, valid=8x16>
// CHECK:       pto.view_tile %t[%c0] : {{.*}} to !pto.tile_buf<vec, 1x1024xf16>
func.func @aliases(%n: index) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %top = arith.constant 194560 : i64
  scf.for %i = %c1 to %n step %c1 {
    %t = pto.alloc_tile addr = %top : !t
    %same = pto.alloc_tile addr = %top : !t
    %s = pto.subset %t[%c8, %c8] sizes [8, 16] : !t
    pto.tabs ins(%s : !pto.tile_buf<vec, 8x16xf32>) outs(%s : !pto.tile_buf<vec, 8x16xf32>)
    %r = pto.treshape %same : !t -> !pto.tile_buf<vec, 1x1024xf16>
    pto.tabs ins(%r : !pto.tile_buf<vec, 1x1024xf16>) outs(%r : !pto.tile_buf<vec, 1x1024xf16>)
  }
  return
}

// -----

// A memref's leading axes are a tile's rows.

!g = memref<2x8x16xf16, #pto.address_space<gm>>
!m = memref<2x8x16xf16, #pto.address_space<vec>>
!r = memref<4x16xf16, strided<[32, 1], offset: ?>, #pto.address_space<gm>>

// CHECK-LABEL: @memrefs
// CHECK:       %m = memref.alloc() : memref<256xf16, #tile.space<ub>>
// CHECK-NEXT:  pto.view_global %x[%c0] shape[%c2, %c8, %c16] strides[%c128, %c16, %c1]
// CHECK-NEXT:  pto.view_tile %m[%c0] : {{.*}} to !pto.tile_buf<vec, 16x16xf16>
// CHECK:       pto.view_tile %m[%c0] : {{.*}} to !pto.tile_buf<vec, 16x16xf16, valid=4x16, pad=1>
// CHECK-NEXT:  pto.view_global %x[%c16] shape[%c4, %c16] strides[%c32, %c1]
// CHECK-NOT:   dealloc
func.func @memrefs(%x: !g) {
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %m = memref.alloc() : !m
  pto.tload ins(%x : !g) outs(%m : !m)
  %b = pto.bind_tile %m, %c4, %c16 {config = #pto.tile_buf_config<pad=1 : i32>} : !m -> !m
  %r = memref.reinterpret_cast %x to offset: [%c16], sizes: [%c4, %c16], strides: [32, 1] : !g to !r
  pto.tstore ins(%b : !m) outs(%r : !r)
  memref.dealloc %m : !m
  return
}

// -----

// A branch yields the valid extents that it changes, and no view.

!t = !pto.tile_buf<vec, 8x8xf32, valid=?x?>
!v = !pto.tensor_view<?xf32>

// CHECK-LABEL: @branches
// CHECK:       %[[VALID:.*]], %{{.*}} = scf.if %c -> (index, index) {
// CHECK-NEXT:    scf.yield %c1, %c8
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %c8, %c8
// CHECK:       pto.view_tile %t[%c0] valid %[[VALID]],
func.func @branches(%x: !pto.ptr<f32>, %c: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = pto.alloc_tile valid_row = %c8 valid_col = %c8 : !t
  %v = pto.make_tensor_view %x, shape = [%c8], strides = [%c1] : !v
  %w = scf.if %c -> (!v) {
    pto.set_validshape %t, %c1, %c8 : !t
    scf.yield %v : !v
  } else {
    %equal = pto.make_tensor_view %x, shape = [%c8], strides = [%c1] : !v
    scf.yield %equal : !v
  }
  pto.tabs ins(%t : !t) outs(%t : !t)
  return
}

// -----

// Calls and sections open out, and events become flags. Only the entry is a kernel.

// CHECK-LABEL: @control
// CHECK-NOT:   tile.cores
// CHECK:       tile.core_id
// CHECK:       memref.alloc() {tile.address = 1024 : i64, tile.reserved = "anywhere"} : memref<64xi8
// CHECK-NEXT:  memref.alloc() {tile.address = 0 : i64, tile.reserved = "fixed"} : memref<1024xi8
// CHECK-NEXT:  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]
// CHECK-NEXT:  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]
// CHECK:       pto.texpands
// CHECK:       func.func @fill(%n: i64) {
func.func @control() attributes {pto.entry, pto.kernel_kind = #pto.kernel_kind<vector>} {
  %c3 = arith.constant 3 : index
  %block = pto.get_block_idx
  %sub = pto.get_subblock_idx
  %n = arith.addi %block, %sub : i64
  %a = pto.reserve_buffer {name = "anywhere", size = 64, location = <vec>, auto = true} -> i32
  %b = pto.reserve_buffer {name = "fixed", size = 1024, location = <vec>, auto = false, base = 0} -> i32
  pto.section.vector {
    %ids = pto.declare_eventid_array -> !pto.eventid_array<4>
    pto.eventid_array_set %ids[%c3], %c3 : !pto.eventid_array<4>
    %id = pto.eventid_array_get %ids[%c3] : !pto.eventid_array<4>
    pto.record_event [#pto.pipe_event_type<TLOAD>, #pto.sync_op_type<TVEC>, <EVENT_ID3>]
    pto.wait_flag_dyn [<PIPE_MTE2>, <PIPE_V>, %id]
    func.call @fill(%n) : (i64) -> ()
  }
  return
}
func.func @fill(%n: i64) {
  %t = pto.alloc_tile : !pto.tile_buf<vec, 1x8xi32>
  %value = arith.trunci %n : i64 to i32
  pto.texpands ins(%value : i32) outs(%t : !pto.tile_buf<vec, 1x8xi32>)
  return
}
