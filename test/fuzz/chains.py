"""Runs of statements that the optimizations look for, and near misses of them."""

from fuzz.vector import positive
from fuzz.writer import TENSOR
from support.kernels import is_float

_TYPES = ["f32", "f16", "i32", "i16"]


def _arithmetic(w, dtype):
    return w.row.pick(["sub", "mul", "add", "max", "min", *["div"] * is_float(dtype)])


def broadcast_then_use(w):
    """The source may change before the use, and the wide tile may be used again or overwritten."""
    dtype = w.dtype(_TYPES)
    rows, cols = shape = w.shape(dtype, ranks=[2], dynamic=0)
    wide = w.tile(shape, dtype)
    for _ in range(w.row.between(1, 2)):
        name, line = _arithmetic(w, dtype), w.row.pick([(rows, 1), (rows, 1), (1, cols), (cols,)])
        source, x = (
            (positive if name == "div" else type(w).operand)(w, s, dtype) for s in (line, shape)
        )
        w.op("broadcast", source, out=wide)
        if w.row.chance(0.3):
            w.op("add", source, source, out=source)
        outs = [w.operand(shape, dtype)] if name != "div" and w.row.chance(0.5) else []
        for out in [*outs, w.row.pick([x, wide, w.tile(shape, dtype)])]:
            w.observe(w.op(name, *w.row.pick([(x, wide), (wide, x)]), out=out))
    if w.row.chance(0.2):
        w.keep(wide)


def across_an_edge(w):
    """Clipped loads, ops that keep positions or rows, and a store that may be clipped less."""
    dtype = w.dtype(_TYPES)
    rows, cols = shape = w.row.pick([2, 5, 8]), w.row.pick([16, 21, 70])
    corner = [
        w.number(-n if w.row.chance(0.2) else max(0, extent - n), extent)
        for n, extent in zip(shape, TENSOR, strict=True)
    ]

    def origin():
        nudged = w.row.between(0, 1) if w.row.chance(0.3) else None
        return [
            w.number(0, TENSOR[axis]) if axis == nudged else at for axis, at in enumerate(corner)
        ]

    def load():
        pad = f"pad {w.scalar(dtype)}" if w.row.chance(0.5) else ""
        return w.copy(w.tensor(dtype, "input"), w.tile(shape, dtype), origin(), options=pad)

    sink, at, x = w.tensor(dtype, "shared"), origin(), load()
    for _ in range(w.row.between(0, 2)):
        if dtype != "i32" and w.row.chance(0.4):
            column = w.op("reduce_max", x, out=w.tile((rows, 1), dtype), options="dim = 1")
            y = w.op("broadcast", column, out=w.tile((rows, cols), dtype))
        else:
            y = load()
        out = x if w.row.chance(0.5) else w.tile(shape, dtype)
        x = w.op(w.row.pick(["add", "sub", "mul"]), x, y, out=out)
    w.copy(x, sink, dst_at=at)
    if w.row.chance(0.15):
        w.keep(x)


STATEMENTS = {broadcast_then_use: 3, across_an_edge: 3}
