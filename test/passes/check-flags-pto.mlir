// RUN: tile-opt %s --lower-to-pto --split-input-file --verify-diagnostics

func.func @literal() {
  // expected-error @+1 {{flag MTE2_V 0 is waited for, but nothing sets it}}
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  func.return
}

// -----

// Accepted: the set has another spelling.
func.func @spellings() {
  pto.record_event[<TLOAD>, <TVEC>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  func.return
}
