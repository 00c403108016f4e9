"""gather, gatherb and gather_mask."""

from functools import partial

import numpy as np

from support.kernels import DTYPES, Case, random

SLICES = {
    "P0101": np.s_[0::2],
    "P1010": np.s_[1::2],
    "P0001": np.s_[0::4],
    "P0010": np.s_[1::4],
    "P0100": np.s_[2::4],
    "P1000": np.s_[3::4],
    "P1111": np.s_[:],
}
ELEMENTS = ("f16", "bf16", "f32", "i8", "ui8", "i16", "ui16", "i32", "ui32")


def _picks(name, x, shape, base=0, index="ui32"):
    """Offsets or indices for an op, and what they pick from `x`."""
    each = 32 // x.itemsize if name == "gatherb" else 1
    flat = x.ravel()[base // x.itemsize :]
    at = random(shape, index, 0, flat.size // each - 1, seed=1)
    picked = flat[at[..., None] * each + np.arange(each)].reshape(*shape[:-1], -1)
    return at * (1 if name == "gather_mask" else each * x.itemsize), picked


def indexed(name, dtype, source, shape, base=0, index="ui32"):
    case, x = Case(), random(source, dtype)
    picks, want = _picks(name, x, shape, base, index)
    given, options = case.load(picks), f"base = {base}" * bool(base)
    out = case.op(name, case.load(x), given, out=case.tile(want.shape, dtype), options=options)
    case.expect(out, want)
    case.expect(given, picks)
    return case


def indexed_views(name, dtype, at, size, run_time):
    """Every operand is part of a larger tile, and the output's neighbours must survive."""
    case, x = Case(), random((6, 64), dtype)
    index = (lambda n: case.argument(n, "index")) if run_time else (lambda n: n)
    picks, want = _picks(name, x[at[0] :, at[1] :][: size[0], : size[1]], (2, 11))
    around = random((3, want.shape[1] + 9), dtype, seed=2)
    whole = case.load(around)
    src = case.view(case.load(x), [*map(index, at)], [*map(index, size)])
    given = case.view(case.load(np.pad(picks, ((0, 0), (3, 2)))), [0, 3], [2, index(11)])
    case.op(name, src, given, out=case.view(whole, [1, 5], [2, index(want.shape[1])]))
    after = around.copy()
    after[1:, 5:-4] = want
    case.expect(whole, after)
    return case


def in_place(name):
    case, x = Case(), random((64,), "f32")
    picks, want = _picks(name, x, (8 if name == "gatherb" else 64,))
    tile = case.load(x)
    case.expect(case.op(name, tile, case.load(picks), out=tile), want)
    return case


def patterned(pattern, dtype, shape):
    case, x = Case(), random(shape, dtype)
    want = x[..., SLICES[pattern]]
    out = case.tile(want.shape, dtype)
    case.op("gather_mask", case.load(x), out=out, options=f"pattern = {pattern}")
    case.expect(out, want)
    return case


def patterned_views(at, cols):
    case, x, around = Case(), random((3, 64), "f16"), random((3, 48), "f16", seed=2)
    want = x[:, at : at + cols][:, 1::2]
    src = case.view(case.load(x), [0, at], [3, case.argument(cols, "index")])
    whole = case.load(around)
    out = case.view(whole, [0, at], [3, case.argument(want.shape[1], "index")])
    case.op("gather_mask", src, out=out, options="pattern = P1010")
    after = around.copy()
    after[:, at : at + want.shape[1]] = want
    case.expect(whole, after)
    return case


def _name(*parts):
    return "-".join("x".join(map(str, p)) if isinstance(p, tuple) else str(p) for p in parts)


_INDEXED = ("gather", "gatherb", "gather_mask")
_TABLE = [
    *((indexed, name, t, (4, 64), (2, 16)) for name in _INDEXED[::2] for t in ELEMENTS),
    *((indexed, name, t, (5, 13), (3, 7), 0, "i32") for name in _INDEXED[::2] for t in ELEMENTS),
    *((indexed, "gatherb", t, (4, 64), (2, 16)) for t in DTYPES),
    *((indexed, "gatherb", t, (7, 19), (3, 11), 32, "i32") for t in DTYPES),
    *((indexed, "gather", t, (100,), (2, 3, 5), 12) for t in ("i8", "f16", "f32")),
    *((indexed, name, "f32", (40, 1), (9, 1)) for name in _INDEXED),
    *((indexed, name, "f16", (300,), (9001,)) for name in _INDEXED[::2]),
    (indexed, "gatherb", "f16", (300,), (2051,)),
    *(
        (indexed_views, name, "f16", at, size, run_time)
        for name in _INDEXED
        for at, size in (((2, 0), (3, 64)), ((1, 3), (4, 21)), ((1, 3), (1, 50)))
        for run_time in (False, True)
    ),
    *((in_place, name) for name in _INDEXED),
    *((patterned, p, t, s) for p in SLICES for t, s in (("f16", (4, 128)), ("f32", (3, 37)))),
    *((patterned, "P1010", t, (2, 3, 22)) for t in ELEMENTS),
    *((patterned, "P0101", "f32", s) for s in ((5, 1), (5, 2), (5, 15), (1,), (20001,))),
    *((patterned_views, at, cols) for at in (0, 3) for cols in (1, 32, 41)),
]
CASES = {_name(build.__name__, *rest): partial(build, *rest) for build, *rest in _TABLE}
