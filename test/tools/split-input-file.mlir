// A part that fails does not stop the others, and its lines count from the top of the file.
// RUN: not tile-opt --split-input-file < %s > %t.out 2> %t.errors
// RUN: cat %t.out %t.errors | filecheck %s

func.func private @first()

// -----

  tile.unheard_of

// -----

func.func private @third()

// CHECK:      func.func private @first()
// CHECK:      // -----
// CHECK:      func.func private @third()
// CHECK:      <stdin>:9:3: error: unknown op 'tile.unheard_of'
// CHECK-NEXT: tile.unheard_of
// CHECK-NEXT: ^
