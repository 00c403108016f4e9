"""Cases for packed copies and the calls that they lower to. A product shows what L0 holds."""

from functools import partial

import numpy as np

from support.cases.cube import TYPES, indices, matrix, multiply, product, slot, window
from support.kernels import DTYPES, Case
from tileopt import pack

LAYOUTS = {"l0a": "zz", "l0b": "zn"}


def unit(space, dtype):
    c0 = 32 // DTYPES[dtype].itemsize
    return (16, c0) if space == "l0a" else (c0, 16)


def expect_holds(c, tile, values):
    """The operand `tile` must multiply as `values` does."""
    (rows, cols), is_left = values.shape, tile.space == "l0a"
    other = matrix((cols, 20) if is_left else (20, rows), tile.dtype, 7)
    loaded = c.load(other, "l0b" if is_left else "l0a")
    order = 1 if is_left else -1
    expected = product(*(values, other)[::order])
    c.expect(multiply(c, *(tile, loaded)[::order], expected.shape), expected)
    return c


def copy(space, dtype, tensor, shape, at=(), dynamic=False):
    c, x = Case(), matrix(tensor, dtype)
    source = c.argument(pack(x, LAYOUTS[space]), dynamic=dynamic)
    offsets = indices(c, *at) if dynamic else at
    tile = c.copy(source, c.tile(shape, dtype, space), offsets, options="packed")
    return expect_holds(c, tile, window(x, np.multiply(at or 0, unit(space, dtype)), shape))


def batched(space):
    c, x = Case(), matrix((3, 40, 48), "f16")
    tile = c.tile((2, 24, 32), "f16", space)
    c.copy(c.argument(pack(x, LAYOUTS[space])), tile, [2, 1, 1], options="packed")
    expect_holds(c, slot(c, tile, 0), x[2, 16:, 16:])
    return expect_holds(c, slot(c, tile, 1), np.zeros((24, 32), x.dtype))


def into_part(space):
    c, x, y = Case(), matrix((48, 48), "f16"), matrix((32, 16), "f16", 1)
    tile = c.load(x, space)
    c.copy(c.argument(pack(y, LAYOUTS[space])), c.view(tile, [16, 16], y.shape), options="packed")
    merged = x.copy()
    merged[16:, 16:32] = y
    return expect_holds(c, tile, merged)


def from_view(space):
    c, x = Case(), matrix((64, 96), "f16")
    view = c.view(c.argument(pack(x, LAYOUTS[space])), [1, 1, 0, 0], [2, 3, 16, 16], [2, 2, 1, 1])
    tile = c.copy(view, c.tile((48, 48), "f16", space), [0, 0], options="packed")
    taken = x.reshape(4, 16, 6, 16)[1::2, :, 1::2].reshape(32, 48)
    return expect_holds(c, tile, window(taken, (0, 0), (48, 48)))


def run_time_extents(space, dtype, rows, cols):
    c, x = Case(), matrix((64, 64), dtype)
    part = c.view(c.tile((64, 64), dtype, space), [0, 0], indices(c, rows, cols))
    c.copy(c.argument(pack(x, LAYOUTS[space])), part, [0, 0], options="packed")
    return expect_holds(c, part, x[:rows, :cols])


def by_hand(space, dtype, suffix=""):
    """One call for each column of fractals, so that both the stride and the gap matter."""
    c, x = Case(), matrix((40, 40), dtype)
    packed = pack(x, LAYOUTS[space])
    source, tile = c.argument(packed), c.tile(x.shape, dtype, space)
    (down, across), size = packed.shape[:2], packed[0, 0].size
    pitch = (64 if dtype == "i8" else 48) // unit(space, dtype)[1]
    for col in range(across):
        c.lines.append(
            f"ascendc.asc_copy_gm2{space}{suffix} {tile}[{col * size}], {source}, "
            f"base_idx = {col}, repeat = {down}, src_stride = {across}, dst_gap = {pitch - 1} "
            f": {tile.type}, {source.type}"
        )
    return expect_holds(c, tile, x)


CASES = {}
for space in LAYOUTS:
    for dtype in TYPES:
        whole = partial(copy, space, dtype)
        CASES |= {
            f"{space}-{dtype}-whole": partial(whole, (64, 64), (64, 64)),
            f"{space}-{dtype}-ragged": partial(whole, (100, 90), (37, 40), (1, 1)),
            f"{space}-{dtype}-clipped": partial(whole, (40, 40), (70, 70), (-1, 1), True),
            f"{space}-{dtype}-extents": partial(run_time_extents, space, dtype, 33, 7),
            f"{space}-{dtype}-by-hand": partial(by_hand, space, dtype),
        }
    half = partial(copy, space, "f16")
    CASES |= {
        f"{space}-one-element": partial(half, (1, 1), (1, 1)),
        f"{space}-one-strip": partial(half, (64, 64), (48, 16), (1, 2)),
        f"{space}-left-of-tensor": partial(half, (32, 32), (48, 48), (1, -1)),
        f"{space}-outside": partial(half, (32, 32), (32, 32), (2, 0)),
        f"{space}-outside-at-run-time": partial(half, (32, 32), (32, 32), (0, -5), True),
        f"{space}-contiguous-at-run-time": partial(half, (64, 32), (32, 32), (1, 0), True),
        f"{space}-batched": partial(batched, space),
        f"{space}-into-part": partial(into_part, space),
        f"{space}-from-view": partial(from_view, space),
        f"{space}-by-hand-sync": partial(by_hand, space, "f16", "_sync"),
    }
