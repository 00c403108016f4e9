// Input comes from a file or from standard input, and output goes to a file or standard output.
// RUN: tile-opt --lower-to-ascendc %s -o %t.lowered
// RUN: filecheck %s --check-prefix LOWERED < %t.lowered

// The pipeline is its passes, and each pass leaves IR that parses back and verifies.
// RUN: tile-opt --legalize-tiles < %s | tile-opt --convert-to-ascendc - | tile-opt -assign-queues \
// RUN:   | tile-opt --place-buffers | tile-opt --insert-sync | tile-opt --bind-to-pipe \
// RUN:   | filecheck %s --check-prefix LOWERED
// RUN: tile-opt %s --pass-pipeline='builtin.module(func.func(legalize-tiles),convert-to-ascendc)' \
// RUN:   --assign-queues -p place-buffers,insert-sync,bind-to-pipe | diff - %t.lowered

// Lowering what is lowered changes nothing.
// RUN: tile-opt --lower-to-ascendc %t.lowered | diff - %t.lowered

// LOWERED: builtin.module attributes {tile.soc = "Ascend910B1"}
// LOWERED: tile.cores = 48 : i64, tile.target = "ascendc", tile.synchronized
// LOWERED: ascendc.duplicate
// LOWERED: ascendc.data_copy

// Flags run in the order given, and a failed run leaves the output file as it was.
// RUN: echo untouched > %t.kept
// RUN: not tile-opt --convert-to-ascendc --legalize-tiles %s -o %t.kept 2> %t.errors
// RUN: cat %t.errors %t.kept | filecheck %s --check-prefix ORDER
// ORDER:      opt.mlir:{{[0-9]+}}:1: error: run --legalize-tiles before converting to a target
// ORDER-NEXT: func.func @splat(
// ORDER-NEXT: ^
// ORDER-NEXT: untouched

// RUN: tile-opt %s --soc ascend910b1 --cores 3 --mlir-print-op-generic --mlir-print-debuginfo \
// RUN:   | filecheck %s --check-prefix GENERIC
// GENERIC: "tile.fill"(%value, %row) : {{.*}} loc("{{.*}}opt.mlir":{{[0-9]+}}:3)
// GENERIC: tile.cores = 3
// GENERIC: tile.soc = "Ascend910B1"

// RUN: tile-opt %s --lower-to-ascendc --mlir-print-ir-after-all --mlir-timing -o %t.dumped 2>&1 \
// RUN:   | filecheck %s --check-prefix DUMP
// RUN: diff %t.dumped %t.lowered
// DUMP: IR Dump After LegalizeTiles (legalize-tiles)
// DUMP: tile.fill
// DUMP: IR Dump After ConvertToAscendC (convert-to-ascendc)
// DUMP: ascendc.duplicate
// DUMP: IR Dump After BindToPipe (bind-to-pipe)
// DUMP: Execution time report
// DUMP: % insert-sync
// DUMP: 100.0% Total

// RUN: not tile-opt %s --soc Abacus 2>&1 | filecheck %s --check-prefix SOC
// SOC: error: argument --soc: unknown chip 'Abacus'; the known chips are Ascend910B{1,2,2C,3,4,4-1}, Ascend910_93
// RUN: not tile-opt %s -p 'builtin.module(polish)' 2>&1 | filecheck %s --check-prefix PASS
// PASS: unknown pass 'polish'; there are {{.*}}legalize-tiles

!row = memref<64xf32, #tile.space<ub>>

func.func @splat(%out: memref<64xf32>, %value: f32) attributes {tile.kernel} {
  %row = memref.alloc() : !row
  tile.fill ins(%value : f32) outs(%row : !row)
  tile.copy %row to %out : !row, memref<64xf32>
  func.return
}
