"""What the loads from GM straight into L0 do."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.ascendc.packed import INSTRUCTIONS, is_matrix
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.instruction import Arguments
from tileopt.dialects.types import buffer_of, dense_strides
from tileopt.pto_isa.fractals import padded_shape
from tileopt.pto_isa.machine import BLOCK, FRACTAL, Memory
from tileopt.sim.ascendc.cube import load_fractals
from tileopt.sim.buffers import Action
from tileopt.sim.calls import Semantics, call_action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data, Tensor


def _load(core: Core, a: Arguments) -> None:
    if core.launch.is_lowered or not is_matrix(a.dst.value):
        load_fractals(core, a.dst, a.src, a.base_idx, a.repeat, a.src_stride, a.dst_gap)
        return
    strides = (a.src_stride * FRACTAL, BLOCK, a.T.size)
    source = a.src.span((a.repeat, 16, a.T.block), strides, offset=a.base_idx * FRACTAL)
    first = (a.dst.address - a.dst.start) // FRACTAL
    for i, fractal in enumerate(core.read(source).values):
        _place(core, a.dst, first + i * (1 + a.dst_gap), Data(fractal))


def _place(core: Core, tile: Tensor, number: int, fractal: Data) -> None:
    """At tile level a matrix lies in rows, so a fractal goes to the elements that it stands for."""
    buffer = buffer_of(tile.value)
    *slots, rows, cols = buffer.static_shape
    if buffer.memory is Memory.L0B:
        fractal = fractal.moved(np.transpose)
    height, width = fractal.values.shape
    padded = padded_shape(buffer.memory, buffer.dtype, rows, cols)
    grid = (prod(slots), padded[0] // height, padded[1] // width)
    if not 0 <= number < prod(grid):
        raise Fault(
            f"out of bounds: this touches fractal {number} of {name_of(tile.value)}, which has "
            f"{prod(grid)}",
            [(tile.value, "the buffer is defined here")],
        )
    slot, down, across = (
        number // step % size for step, size in zip(dense_strides(grid), grid, strict=True)
    )
    row, col, size = down * height, across * width, buffer.dtype.size
    shape = (max(0, min(height, rows - row)), max(0, min(width, cols - col)))
    offset = tile.start - tile.address + ((slot * rows + row) * cols + col) * size
    target = tile.span(shape, (cols * size, size), offset=offset)
    core.write(target, fractal.moved(lambda x: x[: shape[0], : shape[1]]))


def _then_join(op: CallOp) -> Action:
    """The barrier holds the scalar unit, so it cannot wait in MTE2's queue with the load."""
    load = call_action(op, _load)

    def run(core: Core, *operands: Any) -> None:
        load(core, *operands)
        core.flags.barrier(None)

    return run


SEMANTICS: dict[str, Semantics] = {instruction.name: _load for instruction in INSTRUCTIONS}

ACTIONS: dict[type, Callable[[Any], Action]] = {
    CALLS[name]: _then_join for name in SEMANTICS if name.endswith("_sync")
}
