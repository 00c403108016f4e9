// GELU's usual approximation, in place: x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).
!matrix = memref<?x?xf32>
#all = affine_map<(i, j) -> (i, j)>

func.func @gelu_tanh(%data: !matrix) {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %weight = arith.constant 0.044715 : f32
  %scale = arith.constant 0.79788456 : f32
  linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%data : !matrix) {
  ^bb0(%x: f32):
    %square = arith.mulf %x, %x : f32
    %cube = arith.mulf %square, %x : f32
    %weighted = arith.mulf %cube, %weight : f32
    %sum = arith.addf %x, %weighted : f32
    %scaled = arith.mulf %sum, %scale : f32
    %curve = math.tanh %scaled : f32
    %gate = arith.addf %curve, %one : f32
    %halved = arith.mulf %x, %half : f32
    %y = arith.mulf %halved, %gate : f32
    linalg.yield %y : f32
  }
  func.return
}
