// RUN: tile-translate %s | filecheck %s

!gm = memref<1024xf32>
!row = memref<64xf32, #tile.space<ub>>

// Names come from the source, literals stand in place, and what nothing uses is gone.
// CHECK-LABEL: void scale(GM_ADDR input_addr, GM_ADDR output_addr, float gain)
// CHECK-NEXT:  {
// CHECK-NEXT:    AscendC::GlobalTensor<float> input;
// CHECK-NEXT:    input.SetGlobalBuffer((__gm__ float*)input_addr);
// CHECK-NOT:     {{unused|c64|c1024|0.5}}
// CHECK:         AscendC::TPipe pipe;
// CHECK-NEXT:    AscendC::TQue<AscendC::TPosition::VECIN, 1> samples_queue;
// CHECK-NEXT:    pipe.InitBuffer(samples_queue, 2, 256);
// CHECK-NEXT:    AscendC::TQue<AscendC::TPosition::VECOUT, 1> scaled_queue;
// CHECK-NEXT:    pipe.InitBuffer(scaled_queue, 2, 256);
// CHECK-NEXT:    for (int64_t start = 0; start < 1024; start += 64) {
// CHECK-NEXT:      auto samples = samples_queue.AllocTensor<float>();
// CHECK-NEXT:      AscendC::DataCopy(samples, input[start], 64);
// CHECK-NEXT:      samples_queue.EnQue(samples);
// CHECK-NEXT:      auto scaled = scaled_queue.AllocTensor<float>();
// CHECK-NEXT:      [[FULL:samples\w*]] = samples_queue.DeQue<float>();
// CHECK-NEXT:      AscendC::Muls(scaled, [[FULL]], gain, 64);
// CHECK-NEXT:      samples_queue.FreeTensor([[FULL]]);
// CHECK-NEXT:      AscendC::PipeBarrier<PIPE_V>();
// CHECK-NEXT:      AscendC::Adds(scaled, scaled, 0.5f, 64);
// CHECK-NEXT:      scaled_queue.EnQue(scaled);
// CHECK-NEXT:      [[DONE:scaled\w*]] = scaled_queue.DeQue<float>();
// CHECK-NEXT:      AscendC::DataCopy(output[start], [[DONE]], 64);
// CHECK-NEXT:      scaled_queue.FreeTensor([[DONE]]);
// CHECK-NEXT:    }
// CHECK-NEXT:  }
func.func @scale(%input: !gm, %output: !gm, %gain: f32) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1024 = arith.constant 1024 : index
  %half = arith.constant 0.5 : f32
  %unused = arith.addf %gain, %gain : f32
  %samples = memref.alloc() : !row
  %scaled = memref.alloc() : !row
  scf.for %start = %c0 to %c1024 step %c64 {
    tile.copy %input[%start] to %samples : !gm, !row
    tile.mul ins(%samples, %gain : !row, f32) outs(%scaled : !row)
    tile.add ins(%scaled, %half : !row, f32) outs(%scaled : !row)
    tile.copy %scaled to %output[%start] : !row, !gm
  }
  func.return
}

// Carried values are variables, and a swap goes through a temporary.
// CHECK-LABEL: void carried(GM_ADDR out_addr, int64_t n, bool flip)
// CHECK:         int32_t a = 0;
// CHECK-NEXT:    int32_t b = 1;
// CHECK-NEXT:    for (int64_t i = 0; i < n; ++i) {
// CHECK-NEXT:      const int32_t next_b = a;
// CHECK-NEXT:      a = b;
// CHECK-NEXT:      b = next_b;
// CHECK-NEXT:    }
// CHECK-NEXT:    int32_t chosen;
// CHECK-NEXT:    if (flip) {
// CHECK-NEXT:      chosen = b;
// CHECK-NEXT:    } else {
// CHECK-NEXT:      chosen = a;
// CHECK-NEXT:    }
// CHECK:         AscendC::Duplicate({{.*}}, chosen, 8);
func.func @carried(%out: memref<8xi32>, %n: index, %flip: i1) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last, %next = scf.for %i = %c0 to %n step %c1 iter_args(%a = %zero, %b = %one) -> (i32, i32) {
    scf.yield %b, %a : i32, i32
  }
  %chosen = scf.if %flip -> (i32) {
    scf.yield %next : i32
  } else {
    scf.yield %last : i32
  }
  %tile = memref.alloc() : memref<8xi32, #tile.space<ub>>
  tile.fill ins(%chosen : i32) outs(%tile : memref<8xi32, #tile.space<ub>>)
  tile.copy %tile to %out : memref<8xi32, #tile.space<ub>>, memref<8xi32>
  func.return
}
