// RUN: tile-translate %s | filecheck %s

!gm = memref<64xf32>
!row = memref<64xf32, #tile.space<ub>>

// A name changes if it is a keyword, is taken, or may be one of the headers' macros or types.
// A kernel has C linkage, so it also avoids the names of the C library.
// CHECK-LABEL: void exp_kernel(GM_ADDR class_2_addr, float float_2,
// CHECK-NEXT:    float AscendC_2, float v_PIPE_V, float v_int32_t_v, float a_b, float a_b_2, float x)
// CHECK:       AscendC::GlobalTensor<float> class_2;
// CHECK:       AscendC::TPipe pipe;
// CHECK:       auto pipe_2 =
// CHECK-NEXT:  AscendC::Duplicate(pipe_2, float_2, 64);
// CHECK:       , AscendC_2, 64);
// CHECK:       , v_PIPE_V, 64);
// CHECK:       , a_b, 64);
// CHECK:       , a_b_2, 64);
// CHECK:       , v_int32_t_v, 64);
// CHECK:       , x, 64);
// CHECK:       AscendC::DataCopy(class_2,
func.func @exp(%class: !gm, %float: f32, %AscendC: f32, %PIPE_V: f32, %int32_t: f32, %a.b: f32,
               %a-b: f32, %__x: f32) attributes {tile.kernel} {
  %pipe = memref.alloc() : !row
  tile.fill ins(%float : f32) outs(%pipe : !row)
  tile.clamp ins(%pipe, %AscendC, %PIPE_V : !row, f32, f32) outs(%pipe : !row)
  tile.clamp ins(%pipe, %a.b, %a-b : !row, f32, f32) outs(%pipe : !row)
  tile.clamp ins(%pipe, %int32_t, %__x : !row, f32, f32) outs(%pipe : !row)
  tile.copy %pipe to %class : !row, !gm
  func.return
}

// CHECK-LABEL: void two_words()
func.func @"two words"() attributes {tile.kernel} {
  func.return
}

// CHECK-LABEL: void two_words_2()
func.func @two_words() attributes {tile.kernel} {
  func.return
}

// CHECK-LABEL: void while_2()
func.func @while() attributes {tile.kernel} {
  func.return
}
