// GELU as it is defined: x / 2 * (1 + erf(x / sqrt(2))).
!matrix = memref<?x?xf32>
#all = affine_map<(i, j) -> (i, j)>

func.func @gelu(%input: !matrix, %output: !matrix) {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %scale = arith.constant 0.70710678 : f32
  linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%input : !matrix) outs(%output : !matrix) {
  ^bb0(%x: f32, %unused: f32):
    %scaled = arith.mulf %x, %scale : f32
    %curve = math.erf %scaled : f32
    %gate = arith.addf %curve, %one : f32
    %halved = arith.mulf %x, %half : f32
    %y = arith.mulf %halved, %gate : f32
    linalg.yield %y : f32
  }
  func.return
}
