// Each mismatch is an error. The first two parts match, and report nothing.
// RUN: not tile-opt --split-input-file --verify-diagnostics %s -o %t 2>&1 | filecheck %s

// CHECK-NOT: unknown op
// expected-error @below {{unknown op}}
tile.below

// -----

tile.pattern42 // expected-error-re {{unknown op 'tile.pattern{{[0-9]+}}'}}

// -----

// CHECK: :15:4: error: expected error "never raised" was not produced
// expected-error @+1 {{never raised}}
func.func private @fine()

// -----

// CHECK: :21:1: error: unexpected error: unknown op 'tile.surprise'
tile.surprise

// -----

// CHECK: error: unexpected error: unknown op 'tile.wrong_text'
// CHECK: error: expected error "other words" was not produced
tile.wrong_text // expected-error {{other words}}

// -----

// CHECK: error: unexpected error: unknown op 'tile.wrong_line'
// CHECK: error: expected error "unknown op" was not produced
// expected-error {{unknown op}}
tile.wrong_line

// -----

// CHECK: :39:4: error: malformed
// expected-error without braces
func.func private @fine()
