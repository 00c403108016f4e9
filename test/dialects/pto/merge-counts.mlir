// RUN: tile-opt %s | filecheck %s

// PTOAS's vector of counts is a constant, so nothing can read what a merge writes to it.

!list = !pto.tile_buf<vec, 1x64xf32>
!both = !pto.tile_buf<vec, 1x128xf32>

// CHECK-NOT: vector
// CHECK:     pto.tmrgsort ins(%a, %a, %tmp : {{.*}}) outs(%dst : {{.*}}) {exhausted = true}
func.func @merge() {
  %counts = arith.constant dense<0> : vector<4xi16>
  %a = pto.alloc_tile : !list
  %tmp = pto.alloc_tile : !both
  %dst = pto.alloc_tile : !both
  pto.tmrgsort ins(%a, %a, %tmp {exhausted = true} : !list, !list, !both) outs(%dst, %counts : !both, vector<4xi16>)
  func.return
}
