// The custom forms of upstream MLIR. test_linalg_reader.py runs this against NumPy.
// RUN: tile-opt %s | tile-opt | filecheck %s

// CHECK:      "linalg.matmul"
// CHECK-NEXT: ^bb0(%[[A:.*]]: f16, %[[B:.*]]: f16, %[[C:.*]]: f32):
// CHECK-NEXT:   %[[X:.*]] = arith.extf %[[A]] : f16 to f32
// CHECK-NEXT:   %[[Y:.*]] = arith.extf %[[B]] : f16 to f32
// CHECK-NEXT:   %[[P:.*]] = arith.mulf %[[X]], %[[Y]] : f32
// CHECK-NEXT:   arith.addf %[[C]], %[[P]] : f32
// CHECK:      "linalg.elementwise"{{.*}}kind = #linalg.elementwise_kind<sub>
// CHECK:      "linalg.reduce"{{.*}}dimensions = array<i64: 0, 1>

#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> (d1, d0)>
module {
  func.func @forms(%arg0: tensor<3x5xf16>, %arg1: tensor<4x5xf16>, %arg2: tensor<4xf32>, %arg3: tensor<2x3x4xf32>, %arg4: f32) -> (tensor<3x4xf32>, tensor<4xf32>, tensor<4x2x3xf32>, tensor<3xf32>, tensor<3xf32>) {
    %0 = tensor.empty() : tensor<3x4xf32>
    %cst = arith.constant dense<1.000000e+00> : tensor<4xf32>
    %1 = linalg.fill ins(%arg4 : f32) outs(%0 : tensor<3x4xf32>) -> tensor<3x4xf32>
    %2 = linalg.matmul indexing_maps = [#map, #map1, #map2] ins(%arg0, %arg1 : tensor<3x5xf16>, tensor<4x5xf16>) outs(%1 : tensor<3x4xf32>) -> tensor<3x4xf32>
    %3 = linalg.elementwise <sub> indexing_maps = [#map3, #map4, #map3] ins(%2, %arg2 : tensor<3x4xf32>, tensor<4xf32>) outs(%0 : tensor<3x4xf32>) -> tensor<3x4xf32>
    %reduced = linalg.reduce { arith.addf } ins(%arg3 : tensor<2x3x4xf32>) outs(%cst : tensor<4xf32>) dimensions = [0, 1]
    %broadcasted = linalg.broadcast ins(%reduced : tensor<4xf32>) outs(%0 : tensor<3x4xf32>) dimensions = [0]
    %mapped = linalg.map { arith.subf } ins(%3, %broadcasted : tensor<3x4xf32>, tensor<3x4xf32>) outs(%0 : tensor<3x4xf32>)
    %4 = tensor.empty() : tensor<4x2x3xf32>
    %transposed = linalg.transpose ins(%arg3 : tensor<2x3x4xf32>) outs(%4 : tensor<4x2x3xf32>) permutation = [2, 0, 1]
    %5 = linalg.elementwise <square> ins(%transposed : tensor<4x2x3xf32>) outs(%4 : tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
    %cst_0 = arith.constant dense<2.000000e+00> : tensor<3xf32>
    %6:2 = linalg.generic {indexing_maps = [#map5, #map4, #map4], iterator_types = ["reduction", "parallel"]} ins(%mapped : tensor<3x4xf32>) outs(%cst_0, %cst_0 : tensor<3xf32>, tensor<3xf32>) {
    ^bb0(%in: f32, %out: f32, %out_1: f32):
      %7 = math.absf %in : f32
      %8 = arith.maxnumf %out, %7 : f32
      %9 = arith.mulf %in, %out_1 : f32
      linalg.yield %8, %9 : f32, f32
    } -> (tensor<3xf32>, tensor<3xf32>)
    return %mapped, %reduced, %5, %6#0, %6#1 : tensor<3x4xf32>, tensor<4xf32>, tensor<4x2x3xf32>, tensor<3xf32>, tensor<3xf32>
  }
}
