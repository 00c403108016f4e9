// RUN: tile-translate %s | filecheck %s

// Conditions read as C++'s own, and a conversion that changes nothing is left out.
// CHECK:      const int64_t n = int64_t(x.GetValue(0));
// CHECK:      if ((n < limit && p) || q) {
// CHECK:      SetValue(0, int64_t(scale));
func.func @conditions(%x: memref<8xi32>, %y: memref<8xi64>, %limit: i64, %scale: f32, %p: i1, %q: i1)
    attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %false = arith.constant false
  %true = arith.constant true
  %0 = memref.load %x[%c0] : memref<8xi32>
  %n = arith.index_cast %0 : i32 to index
  %1 = arith.index_cast %limit : i64 to index
  %2 = arith.cmpi slt, %n, %1 : index
  %3 = arith.select %2, %p, %false : i1
  %4 = arith.select %3, %true, %q : i1
  scf.if %4 {
    %5 = arith.fptosi %scale : f32 to i64
    memref.store %5, %y[%c0] : memref<8xi64>
  }
  func.return
}

// Literals are ints in C++, but what is computed from them has 64 bits.
// CHECK-LABEL: void far(
// CHECK:      x[4295294976]
// CHECK:      y[int64_t(p ? 0 : 40000) * 65536]
// CHECK:      SetValue(0, int64_t(65536) * 40000);
func.func @far(%x: memref<4x65536x65536xi64>, %y: memref<?x65536xi64>, %p: i1)
    attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %many = arith.constant 40000 : index
  %t = memref.alloc() : memref<8xi64, #tile.space<ub>>
  %from = memref.subview %x[1, 5, 0] [1, 1, 8] [1, 1, 1]
    : memref<4x65536x65536xi64> to memref<8xi64, strided<[1], offset: 4295294976>>
  tile.copy %from to %t : memref<8xi64, strided<[1], offset: 4295294976>>, memref<8xi64, #tile.space<ub>>
  %0 = arith.select %p, %c0, %many : index
  %to = memref.subview %y[%0, 0] [1, 8] [1, 1] : memref<?x65536xi64> to memref<8xi64, strided<[1], offset: ?>>
  tile.copy %t to %to : memref<8xi64, #tile.space<ub>>, memref<8xi64, strided<[1], offset: ?>>
  %1 = memref.dim %y, %c1 : memref<?x65536xi64>
  %2 = arith.muli %1, %many : index
  %3 = arith.index_cast %2 : index to i64
  memref.store %3, %t[%c0] : memref<8xi64, #tile.space<ub>>
  func.return
}

// The device's compiler converts floats to and from signed integers only.
// CHECK-LABEL: void unsigned_floats(
// CHECK:      SetValue(0, float(int64_t(uint32_t(n))));
// CHECK:      SetValue(0, float(int64_t(p)));
// CHECK:      SetValue(0, int32_t(int64_t(real)));
func.func @unsigned_floats(%x: memref<8xf32>, %y: memref<8xi32>, %n: i32, %p: i1, %real: f32)
    attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %0 = arith.uitofp %n : i32 to f32
  memref.store %0, %x[%c0] : memref<8xf32>
  %1 = arith.uitofp %p : i1 to f32
  memref.store %1, %x[%c0] : memref<8xf32>
  %2 = arith.fptoui %real : f32 to i32
  memref.store %2, %y[%c0] : memref<8xi32>
  func.return
}
