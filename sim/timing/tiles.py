"""What PTO's instructions cost, from their tiles."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from tileopt.dialects.effects import Mode
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.costs import Costs, Stream, mmad_cycles
from tileopt.pto_isa.dtypes import F32, DType
from tileopt.pto_isa.machine import BLOCK, MAX_REPEAT, Memory, Pipe, ceil_div
from tileopt.sim.timing import work
from tileopt.sim.timing.events import Place, Rows
from tileopt.sim.timing.work import Step, Work

_FOLDS = ("sum", "max", "min", "argmax")
_BY_BLOCKS = ((64, 128), (32, 256), (16, 512), (8, 1024))
"""The shapes for which PTO's headers have a faster way to reduce rows of floats."""


def cost(op: InstructionOp, places: Mapping[str, Place], costs: Costs) -> Work | Rows:
    """`places` has each tile and global tensor by name, with its valid shape."""
    named = {buffer_of(op.named[name]).memory: name for name in places}
    if Memory.GM in named:
        return _rows(op, named[Memory.GM], places[named[Memory.GM]])
    if op.pipe is Pipe.M:
        (m, k), (_, n) = (places[named[memory]].shape for memory in (Memory.L0A, Memory.L0B))
        return Work(mmad_cycles(m, n, k, op.tile(named[Memory.L0A]).dtype), costs.mmad_latency)
    if op.pipe is Pipe.V:
        return work.chain(costs, _vector(op, places))
    elements = min(prod(place.shape) for name, place in places.items() if name in ("dst", "src"))
    if op.pipe is Pipe.S:
        return Work(elements * costs.scalar_access, 0)
    dst = buffer_of(op.named["dst"])
    return work.move(costs, dst.memory, dst.dtype.bytes(elements))


def _rows(op: InstructionOp, name: str, place: Place) -> Rows:
    dtype, writes = buffer_of(op.named[name]).dtype, op.named[name] in op.outs
    axes = sorted((s, n) for s, n in zip(place.strides, place.shape, strict=True) if n != 1)
    length = axes.pop(0)[1] if axes and axes[0][0] == 1 else 1
    pitch = axes[0][0] if axes else 0
    return Rows(prod(n for _, n in axes), dtype.bytes(length), dtype.bytes(pitch), writes)


def _reduce_rows(dtype: DType, rows: int, cols: int) -> list[Step]:
    width = ceil_div(cols, dtype.lanes)
    if dtype is F32 and (rows, cols) in _BY_BLOCKS:
        return work.reduce_blocks(dtype, rows, width)
    return [*work.accumulate(dtype, rows, width - 1), work.reduce_repeats(dtype, rows)]


def _vector(op: InstructionOp, places: Mapping[str, Place]) -> list[Step]:
    name = op.instruction.name
    modes = {o.name: o.mode for o in op.form.operands}
    data = [n for n in places if n == "dst" or (modes[n] is Mode.READ and n != "mask")]
    dtype = max((op.tile(n).dtype for n in data), key=lambda dtype: dtype.bits)
    if name[:4] in ("trow", "tcol") and name[4:] in _FOLDS:
        fold = _reduce_rows if name[:4] == "trow" else work.reduce_columns
        return fold(dtype, *places["src"].shape)
    rows, cols = shape = places["dst" if "dst" in data and "tcmp" not in name else data[0]].shape
    if name in ("tsort32", "tmrgsort"):
        return [work.step("sort", dtype, ceil_div(dtype.bytes(rows * cols) // 8, dtype.lanes))]
    alike = [n for n in data if places[n].shape == shape]
    spreads = name.startswith("trowexpand")
    if "expand" not in name[4:] and all(op.tile(n).cols == cols for n in alike):
        rows, cols = 1, rows * cols
    width = ceil_div(cols, dtype.lanes)
    streams: list[Stream] = []
    for n in alike:
        blocks = max(1, ceil_div(op.tile(n).dtype.bytes(min(cols, dtype.lanes)), BLOCK))
        streams.append(Stream(places[n].address, modes[n] is not Mode.READ, 1, blocks, blocks))
    calls = min(rows, width * ceil_div(rows, MAX_REPEAT))
    steps = work.elementwise(name, dtype, rows * width, streams, calls)
    return [work.spread_column(dtype, rows), *steps] if spreads else steps
