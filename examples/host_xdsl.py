"""A host compiler on xDSL, with an op and a chip of its own. It prints the C++ of one kernel."""

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def
from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

from tileopt import embed
from tileopt.embed import Access, Mode, Pipe


@irdl_op_definition
class SquareOp(IRDLOperation, embed.HasEffects, embed.HasCpp, embed.HasSemantics):
    """dst = src * src, for two tiles of one type."""

    name = "demo.square"
    src = operand_def(MemRefType)
    dst = operand_def(MemRefType)
    assembly_format = "$src `to` $dst attr-dict `:` type($src) `,` type($dst)"

    def accesses(self, bound):
        yield Access(self.src, Mode.READ, Pipe.V)
        yield Access(self.dst, Mode.WRITE, Pipe.V, overwrites=True)

    def cpp(self, target, operands):
        src, dst = operands
        count = embed.operand_types(self)[0].element_count()
        return {
            "ascendc": f"AscendC::Mul({dst}, {src}, {src}, {count});",
            "c-api": f"asc_mul({dst}, {src}, {src}, {count});",
            "pto": f"TMUL({dst}, {src}, {src});",
        }[target]

    def simulate(self, operands):
        src, dst = operands
        dst[...] = src * src


SOURCE = """
!matrix = memref<100x64xf32>
!tile = memref<8x64xf32, #tile.space<ub>>

func.func @square_plus_one(%x: !matrix, %y: !matrix) attributes {tile.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %bands = arith.constant 13 : index
  %one = arith.constant 1.0 : f32
  %core = tile.core_id
  %cores = tile.core_count
  scf.for %band = %core to %bands step %cores {
    %row = arith.muli %band, %c8 : index
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    tile.copy %x[%row, %c0] to %a : !matrix, !tile
    demo.square %a to %b : !tile, !tile
    tile.add ins(%b, %one : !tile, f32) outs(%b : !tile)
    tile.copy %b to %y[%row, %c0] : !tile, !matrix
  }
  func.return
}
"""


def build(pipeline="cse,lower-to-ascendc"):
    context = Context()
    context.load_dialect(Dialect("demo", [SquareOp]))
    embed.register_dialects(context)
    module = embed.parse(context, SOURCE, "square.mlir")
    embed.set_chip(module, "Demo1", base="Ascend910B1", cores=2, memories={"ub": 32 * 1024})
    PassPipeline.parse_spec(get_all_passes() | embed.passes(), pipeline).apply(context, module)
    return module


if __name__ == "__main__":
    module = build()
    print(embed.to_cpp(module))

    x = np.random.default_rng(0).standard_normal((100, 64), np.float32)
    y = np.empty_like(x)
    embed.kernel(module)(x, y)  # on the simulator
    np.testing.assert_array_equal(y, x * x + 1)
