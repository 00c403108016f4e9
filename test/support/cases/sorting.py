"""sort32, sort, topk, merge_sort and init_sort_buf. Records are compared as 16-bit words."""

from functools import partial

import numpy as np

from support.kernels import DTYPES, Case, Value, memref, random

WIDTH = {"f16": 4, "f32": 2}


def records(scores, indices):
    """The tile that holds these records."""
    layout = {"names": ["s", "i"], "formats": [scores.dtype, "u4"], "offsets": [0, 4]}
    pairs = np.zeros(scores.shape, np.dtype(layout))
    pairs["s"], pairs["i"] = scores, indices
    return pairs.view(scores.dtype)


def scores_of(shape, dtype, seed=0):
    """Scores with many ties, and with both infinities."""
    x = (random(shape, "i32", -40, 40, seed) / 4).astype(DTYPES[dtype])
    return np.where(abs(x) > 9, np.copysign(np.inf, x), x).astype(x.dtype)


def best(scores, indices, run=None, k=None):
    position = np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)
    order = np.lexsort((position, -scores, position // (run or 2**30)))[..., :k]
    indices = position if indices is None else indices
    return records(*(np.take_along_axis(x, order, -1) for x in (scores, indices)))


def expect_bits(case, tile, want):
    """An index can look like NaN, so what is stored is the tile as integers."""
    words = np.ascontiguousarray(want).view(np.uint16)
    view = Value(f"%w{len(case.lines)}", memref(words.shape, "ui16", "ub"), words.shape, "ui16")
    case.lines.append(f"{view} = tile.reinterpret {tile} : {tile.type} to {view.type}")
    case.expect(view, words)


def _want(name, x, indices, k):
    return best(x, indices, 32 if name == "sort32" else None, k)


def whole(name, dtype, shape, index=None, k=None):
    case, x = Case(), scores_of(shape, dtype)
    indices = index and random(shape, index, seed=1)
    want = _want(name, x, indices, k)
    ins = [case.load(array) for array in (x, indices) if array is not None]
    expect_bits(case, case.op(name, *ins, out=case.tile(want.shape, dtype)), want)
    return case


def padded_rows(name, dtype, k=None):
    """The output is not reinterpreted, so its rows are padded. Small indices are not NaN."""
    case, x, indices = Case(), scores_of((3, 37), dtype), random((3, 37), "ui32", 0, 999)
    want = _want(name, x, indices, k)
    out = case.op(name, case.load(x), case.load(indices), out=case.tile(want.shape, dtype))
    case.expect(out, want)
    return case


def _into_view(case, name, ins, want, at, size):
    """Run an op into part of a larger tile, whose other elements must survive."""
    dtype = "f16" if want.itemsize == 2 else "f32"
    around = random((want.shape[0], -(-(want.shape[1] + at + 1) // 16) * 16), dtype, seed=2)
    tile = case.load(around)
    case.op(name, *ins, out=case.view(tile, [0, at], [want.shape[0], size]))
    after = around.copy()
    after[:, at : at + want.shape[1]] = want
    expect_bits(case, tile, after)
    return case


def views(name, dtype, at, count, run_time, room=96, rows=2):
    case, x = Case(), scores_of((rows, room), dtype)
    extent = (lambda n: case.argument(n, "index")) if run_time else (lambda n: n)
    arrays = [x, random(x.shape, "ui32")][: 2 if name == "sort32" or at else 1]
    parts = [array[:, at : at + count] for array in arrays]
    want = _want(name, parts[0], parts[1] if parts[1:] else None, 5 if name == "topk" else None)
    size = extent(count)
    ins = [case.view(case.load(array), [0, at], [rows, size]) for array in arrays]
    return _into_view(case, name, ins, want, at, extent(want.shape[1]))


def in_place(name):
    case, x = Case(), scores_of((128,), "f32")
    indices, tile = random((64,), "ui32"), case.load(x)
    case.op(name, case.view(tile, [32], [64]), case.load(indices), out=tile)
    expect_bits(case, tile, _want(name, x[32:96], indices, None))
    return case


def _lists(dtype, rows, lengths):
    scores = [-np.sort(-scores_of((*rows, n), dtype, seed)) for seed, n in enumerate(lengths)]
    indices = [random(x.shape, "ui32", seed=seed) for seed, x in enumerate(scores)]
    want = best(np.concatenate(scores, -1), np.concatenate(indices, -1))
    return [*map(records, scores, indices)], want


def merge(dtype, rows, lengths):
    case, (lists, want) = Case(), _lists(dtype, rows, lengths)
    out = case.op("merge_sort", *map(case.load, lists), out=case.tile(want.shape, dtype))
    expect_bits(case, out, want)
    return case


def merge_in_place(dtype, lengths, run_time=False):
    case, (lists, want) = Case(), _lists(dtype, (), lengths)
    index = (lambda n: case.argument(int(n), "index")) if run_time else int
    tile, ends = case.load(np.concatenate(lists)), np.cumsum([x.size for x in lists])
    ins = [
        case.view(tile, [index(end - x.size)], [index(x.size)])
        for x, end in zip(lists, ends, strict=True)
    ]
    expect_bits(case, case.op("merge_sort", *ins, out=tile), want)
    return case


def _lowest(shape, dtype):
    return records(np.full(shape, -np.inf, DTYPES[dtype]), 2**32 - 1)


def init(dtype, shape):
    case, want = Case(), _lowest(shape, dtype)
    expect_bits(case, case.op("init_sort_buf", out=case.tile(want.shape, dtype)), want)
    return case


def init_view(dtype, at):
    case, want = Case(), _lowest((3, 37), dtype)
    return _into_view(case, "init_sort_buf", [], want, at, case.argument(want.shape[1], "index"))


def _name(*parts):
    return "-".join("x".join(map(str, p)) if isinstance(p, tuple) else str(p) for p in parts)


_SORTS = ("sort32", "sort", "topk")
_SHAPES = ((128,), (3, 64), (2, 2, 45), (5, 1), (700,))
_BEST = (((20,), 20), ((4, 256), 8), ((3, 161), 1), ((1000,), 50), ((2100,), 2100), ((9000,), 7))
_MERGES = (((), (32, 32, 32, 32)), ((3,), (5, 1, 18)), ((2, 2), (8, 3)), ((), (5000, 4200)))
_TABLE = [
    *((whole, "sort32", t, shape, "ui32") for t in WIDTH for shape in (*_SHAPES, (8200,))),
    *((whole, "sort", t, shape, i) for t in WIDTH for shape in _SHAPES for i in (None, "i32")),
    *((whole, "sort", t, (n,)) for t in WIDTH for n in (4096, 4097, 10001)),
    (whole, "sort", "f32", (8200,), "ui32"),
    *((whole, "topk", t, shape, None, k) for t in WIDTH for shape, k in _BEST),
    (whole, "topk", "f16", (9001,), None, 9001),
    (whole, "topk", "f32", (20500,), None, 100),
    (whole, "topk", "f32", (2, 300), "ui32", 33),
    *((padded_rows, name, t, 3 if name == "topk" else None) for name in _SORTS for t in WIDTH),
    *(
        (views, name, dtype, at, count, run_time)
        for name in _SORTS
        for dtype, at, count in (("f32", 0, 41), ("f16", 3, 70), ("f16", 16, 64))
        for run_time in (False, True)
    ),
    *((views, name, "f32", 0, 0, True) for name in _SORTS[:2]),
    *((views, name, "f32", 0, 1500, True, 4200, 1) for name in _SORTS),
    *((in_place, name) for name in _SORTS),
    *((merge, t, rows, lengths) for t in WIDTH for rows, lengths in _MERGES),
    *((merge_in_place, t, lengths) for t in WIDTH for lengths in ((16,) * 4, (7, 2, 9))),
    (merge_in_place, "f32", (7, 0, 9), True),
    *((init, t, shape) for t in WIDTH for shape in ((64,), (3, 5), (1,), (9000,))),
    *((init_view, t, at) for t in WIDTH for at in (0, 3)),
]
CASES = {_name(build.__name__, *rest): partial(build, *rest) for build, *rest in _TABLE}
