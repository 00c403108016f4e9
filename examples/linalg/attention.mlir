// out = softmax(q @ transpose(k) * scale) @ v for each head. The scores pass through a workspace.
!half = memref<?x?x?xf16>
!wide = memref<?x?x?xf32>

func.func @attention(%q: !half, %k: !half, %v: !half, %out: !half, %scale: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %half_zero = arith.constant 0.0 : f16
  %heads = memref.dim %q, %c0 : !half
  %queries = memref.dim %q, %c1 : !half
  %keys = memref.dim %k, %c1 : !half
  %scores = memref.alloc(%heads, %queries, %keys) : !wide
  %weights = memref.alloc(%heads, %queries, %keys) : !half
  linalg.fill ins(%zero : f32) outs(%scores : !wide)
  linalg.batch_matmul
      indexing_maps = [affine_map<(h, m, n, k) -> (h, m, k)>,
                       affine_map<(h, m, n, k) -> (h, n, k)>,
                       affine_map<(h, m, n, k) -> (h, m, n)>]
      ins(%q, %k : !half, !half) outs(%scores : !wide)
  linalg.map ins(%scores : !wide) outs(%scores : !wide) (%score: f32, %unused: f32) {
    %scaled = arith.mulf %score, %scale : f32
    linalg.yield %scaled : f32
  }
  linalg.softmax dimension(2) ins(%scores : !wide) outs(%scores : !wide)
  linalg.copy ins(%scores : !wide) outs(%weights : !half)
  linalg.fill ins(%half_zero : f16) outs(%out : !half)
  linalg.batch_matmul ins(%weights, %v : !half, !half) outs(%out : !half)
  memref.dealloc %scores : !wide
  memref.dealloc %weights : !half
  func.return
}
