"""Copies between GM and UB, and within UB."""

from functools import partial
from itertools import product

import numpy as np

from support.cases.elementwise import exact, operand, rounded
from support.kernels import DTYPES, Case, Value, random


def _window(tensor, origin, shape):
    """`tensor` with a margin all round, the index of the tensor in that, and of the window."""
    shape = (*(1,) * (tensor.ndim - len(shape)), *shape)
    margins = [abs(at) + n for at, n in zip(origin, shape, strict=True)]
    inner = tuple(slice(m, m + n) for m, n in zip(margins, tensor.shape, strict=True))
    window = tuple(
        slice(m + at, m + at + n) for m, at, n in zip(margins, origin, shape, strict=True)
    )
    return [n + 2 * m for n, m in zip(tensor.shape, margins, strict=True)], inner, window


def _origin(case, origin, run_time):
    return [case.argument(at, "index") for at in origin] if run_time else origin


def load(dtype, tensor, origin, layout, run_time, pad=None):
    case, x, old = Case(), random(tensor, dtype), random(layout[0], dtype, seed=1)
    whole, tile, index = operand(case, old, layout)
    options = "" if pad is None else f"pad {case.constant(pad, dtype)}"
    case.copy(
        case.argument(x, dynamic=run_time), tile, _origin(case, origin, run_time), options=options
    )
    size, inner, window = _window(x, origin, old[index].shape)
    padded = np.full(size, pad or 0, x.dtype)
    padded[inner] = x
    expected = old.copy()
    expected[index] = padded[window].reshape(old[index].shape)
    case.expect(whole, expected)
    return case


def store(dtype, tensor, origin, layout, run_time, atomic=False):
    case, x, old = Case(), random(layout[0], dtype), random(tensor, dtype, seed=1)
    _, tile, index = operand(case, x, layout)
    size, inner, window = _window(old, origin, x[index].shape)
    padded = np.zeros(size, x.dtype)
    padded[inner] = old
    stored = x[index].reshape(padded[window].shape)
    padded[window] = rounded(exact(stored) + exact(padded[window]), dtype) if atomic else stored
    target = case.argument(old, dynamic=run_time, expected=padded[inner])
    case.copy(tile, target, dst_at=_origin(case, origin, run_time), options="atomic_add" * atomic)
    return case


def changing(source, result, options, ends):
    """A copy that converts, transposes or clamps, between the memories `ends`."""
    case, x = Case(), random((9, 21), source, -100, 100)
    expected = exact(x.T if "transpose" in options else x)
    expected = np.maximum(expected, 0) if "relu" in options else expected
    if DTYPES[result].kind == "i":
        expected = np.rint(expected.astype(float))
    expected = rounded(expected, result)
    src = case.argument(x) if ends[0] == "gm" else case.load(x)
    if ends[1] == "gm":
        case.copy(src, case.argument(np.zeros_like(expected), expected=expected), options=options)
    else:
        case.expect(case.copy(src, case.tile(expected.shape, result), options=options), expected)
    return case


def on_chip_window(offsets, into, run_time):
    case, large, small = Case(), random((12, 70), "f16"), random((5, 19), "f16", seed=1)
    index = tuple(slice(at, at + n) for at, n in zip(offsets, small.shape, strict=True))
    tiles, at = (case.load(large), case.load(small)), _origin(case, offsets, run_time)
    if into:
        expected = large.copy()
        expected[index] = small
        case.expect(case.copy(tiles[1], tiles[0], dst_at=at), expected)
    else:
        case.expect(case.copy(*tiles, src_at=at), large[index])
    return case


def gm_view_clips(steps):
    """A subview of GM is the tensor that a window is clipped to."""
    case, x, out = Case(), random((20, 90), "f32"), random((20, 90), "f32", seed=1)
    index = slice(2, 2 + 5 * steps[0], steps[0]), slice(7, 7 + 21 * steps[1], steps[1])
    tile = case.copy(
        case.view(case.argument(x), [2, 7], [5, 21], steps), case.tile((8, 32), "f32"), [0, 0]
    )
    loaded, stored = np.zeros((8, 32), np.float32), out.copy()
    loaded[:5, :21] = stored[index] = x[index]
    case.expect(tile, loaded)
    case.copy(
        tile, case.view(case.argument(out, expected=stored), [2, 7], [5, 21], steps), dst_at=[0, 0]
    )
    return case


def scalars_in_gm(dtype):
    """Reads one tensor that the kernel never writes, and one that it has just written."""
    case, x, old = Case(), random((3, 5), dtype), random(7, dtype, seed=1)
    expected = old.copy()
    expected[[2, 6]] = x[1, 4]
    out = case.argument(old, expected=expected)
    for source, place, at in ((case.argument(x), [1, 4], 2), (out, [2], 6)):
        value = case.element(source, place)
        case.lines.append(f"memref.store {value}, {out}{case.indices([at])} : {out.type}")
    return case


def rank_reduced_row(run_time):
    case, x = Case(), random((4, 3, 21), "i16")
    tile, at = case.load(x), case.argument(2, "index") if run_time else 2
    row = Value("%row", "memref<21xi16, strided<[1], offset: ?>, #tile.space<ub>>", (21,), "i16")
    parts = f"[{at}, 1, 0] [1, 1, 21] [1, 1, 1]"
    case.lines.append(f"{row} = memref.subview {tile}{parts} : {tile.type} to {row.type}")
    case.expect(row, x[2, 1])
    return case


# The tensor, the window's origin in it, and the tile.
WINDOWS = {
    "aligned": ((8, 128), (2, 32), ((4, 64), None)),
    "contiguous": ((8, 64), (2, 0), ((4, 64), None)),
    "odd": ((9, 50), (1, 3), ((5, 37), None)),
    "over-the-edge": ((9, 50), (6, 29), ((5, 37), None)),
    "before-the-start": ((9, 50), (-2, -11), ((5, 37), None)),
    "all-round": ((3, 5), (-1, -3), ((5, 37), None)),
    "outside": ((9, 50), (9, 60), ((5, 37), None)),
    "column": ((30, 7), (15, 2), ((19, 1), None)),
    "into-a-window": ((9, 50), (6, 20), ((6, 70), ((1, 3), (4, 41), (1, 1)))),
    "aligned-window": ((9, 50), (1, 1), ((9, 96), ((2, 32), (7, 33), (1, 1)))),
    "rank-3": ((4, 5, 20), (3, 1, 12), ((2, 3, 11), None)),
    "from-rank-3": ((4, 5, 20), (2, 3, 0), ((3, 11), None)),
    "missing-plane": ((4, 5, 20), (4, 0, 0), ((3, 11), None)),
    "vector": ((100,), (-64,), ((256,), None)),
    "one": ((4, 5), (3, 4), ((1,), None)),
}


def _cases():
    for (name, window), run_time in product(WINDOWS.items(), (False, True)):
        for dtype in ("f16", "f32", "i8") if run_time else ("f16",):
            label = f"{dtype}-{name}-{'run-time' if run_time else 'static'}"
            yield f"load-{label}", partial(load, dtype, *window, run_time, pad=-3)
            yield f"store-{label}", partial(store, dtype, *window, run_time)
    for dtype in DTYPES:
        yield f"load-{dtype}", partial(load, dtype, *WINDOWS["all-round"], False)
        yield f"store-{dtype}", partial(store, dtype, *WINDOWS["over-the-edge"], False)
        yield f"scalars-{dtype}", partial(scalars_in_gm, dtype)
    for dtype, name in product(
        ("f16", "bf16", "f32", "i8", "i16", "i32"), ("aligned", "all-round")
    ):
        yield f"atomic-{dtype}-{name}", partial(store, dtype, *WINDOWS[name], False, atomic=True)
    # More rows than one call moves, and a pitch past the 16-bit gap.
    for name, window in {
        "tall": ((5000, 20), (1, 2), ((4500, 16), None)),
        "wide": ((2, 2**20 + 64), (0, 16), ((2, 16), None)),
    }.items():
        yield f"load-{name}", partial(load, "f16", *window, False)
        yield f"store-{name}", partial(store, "f16", *window, False)
    changes = [
        ("f16", "f32", ""),
        ("f32", "i8", "relu"),
        ("bf16", "f16", "transpose"),
        ("f32", "f32", "transpose relu"),
        ("i16", "i16", ""),
    ]
    for change, ends in product(changes, product(("gm", "ub"), repeat=2)):
        yield (
            "-".join([*ends, *change]).replace(" ", "-").strip("-"),
            partial(changing, *change, ends),
        )
    for offsets, into, run_time in product([(0, 0), (3, 16), (7, 51)], *[(False, True)] * 2):
        yield (
            f"on-chip-{offsets[1]}-{into}-{run_time}",
            partial(on_chip_window, offsets, into, run_time),
        )
    for steps in ([1, 1], [3, 1], [2, 4]):
        yield f"gm-view-{steps[0]}-{steps[1]}", partial(gm_view_clips, steps)
    for run_time in (False, True):
        yield f"rank-reduced-{run_time}", partial(rank_reduced_row, run_time)


CASES = dict(_cases())
