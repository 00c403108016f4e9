"""A host compiler on upstream MLIR. It builds linalg, and runs tile-opt between upstream's passes.

It needs the `mlir` extra. For LLVM's own bindings, write `mlir` in place of `iree.compiler`.
"""

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, func, linalg, math, tensor
from iree.compiler.passmanager import PassManager

import tileopt
import tileopt.mlir

SHAPE = (70, 301)


def elementwise(scalar_op, *inputs):
    """A `linalg.generic` that applies `scalar_op` to each element."""
    maps = [ir.AffineMap.get_identity(len(SHAPE))] * (len(inputs) + 1)
    result = tensor.empty(SHAPE, ir.F32Type.get())

    @linalg.generic(inputs, [result], maps, [linalg.IteratorType.parallel] * len(SHAPE))
    def body(*elements):
        return scalar_op(*elements[:-1])

    return body


with ir.Context() as context, ir.Location.file(__file__, 1, 1):
    context.allow_unregistered_dialects = True
    module = ir.Module.create()
    matrix = ir.RankedTensorType.get(SHAPE, ir.F32Type.get())
    with ir.InsertionPoint(module.body):

        @func.func(matrix, matrix)
        def gate(x, y):
            return elementwise(arith.mulf, elementwise(math.exp, x), y)

    passes = PassManager("builtin.module")
    passes.add("linalg-fuse-elementwise-ops,canonicalize")
    passes.add(tileopt.mlir.lowering_pass("ascendc"))
    passes.add("cse,symbol-dce")
    passes.run(module.operation)

kernel = tileopt.compile(tileopt.mlir.extract(module))
x, y = np.random.default_rng(0).normal(size=(2, *SHAPE)).astype(np.float32)
out = np.zeros_like(x)
kernel(x, y, out)  # the result has become the last argument

np.testing.assert_allclose(out, np.exp(x) * y, rtol=1e-5)
print(f"gate: {len(kernel.cpp.splitlines())} lines of AscendC, and the result matches NumPy")
