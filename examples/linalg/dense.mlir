// relu(x @ transpose(w) + bias) on tensors. The result becomes a fourth argument.
!half = tensor<?x?xf16>
!wide = tensor<?x?xf32>
#same = affine_map<(m, n) -> (m, n)>

func.func @dense(%x: !half, %w: !half, %bias: tensor<?xf32>) -> !half {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !half
  %cols = tensor.dim %w, %c0 : !half
  %empty = tensor.empty(%rows, %cols) : !wide
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !wide) -> !wide
  %product = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                       affine_map<(m, n, k) -> (n, k)>,
                       affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : !half, !half) outs(%zeros : !wide) -> !wide
  %out = tensor.empty(%rows, %cols) : !half
  %y = linalg.generic {indexing_maps = [#same, affine_map<(m, n) -> (n)>, #same],
                       iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : !wide, tensor<?xf32>) outs(%out : !half) {
  ^bb0(%sum: f32, %shift: f32, %unused: f16):
    %shifted = arith.addf %sum, %shift : f32
    %active = arith.maximumf %shifted, %zero : f32
    %narrow = arith.truncf %active : f32 to f16
    linalg.yield %narrow : f16
  } -> !half
  func.return %y : !half
}
