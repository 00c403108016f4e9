"""Tiles that fill most of UB, so that whatever the compiler adds must stay small."""

from functools import partial

import numpy as np

from support.kernels import DTYPES, Case, random


def reduction(kind, shape, dim, depth=None):
    case, x = Case(), random(shape, "i32", -9, 9).astype(np.float32)
    x *= np.arange(x.size).reshape(shape) % 7
    tile = case.load(x)
    if depth is not None:
        x = x[:, :depth]
        tile = case.view(tile, (0, 0), (shape[0], case.argument(depth, "index")))
    want = getattr(np, kind)(x, axis=dim)
    out = case.tile(want.shape, "f32")
    case.expect(case.op(f"reduce_{kind}", tile, out=out, options=f"dim = {dim}"), want)
    return case


def widened_reduction(kind, dtype, shape, dim):
    case, x = Case(), random(shape, "i32", -9, 9).astype(DTYPES[dtype])
    x[-1, -1] = 100
    want = getattr(np, kind)(x.astype(np.float32), axis=dim).astype(DTYPES[dtype])
    out = case.tile(want.shape, dtype)
    case.expect(case.op(f"reduce_{kind}", case.load(x), out=out, options=f"dim = {dim}"), want)
    return case


def tall_broadcast():
    case, x = Case(), random((4096, 1), "f32")
    out = case.op("broadcast", case.load(x), out=case.tile((4096, 8), "f32"))
    case.expect(out, np.broadcast_to(x, (4096, 8)))
    return case


def doubled_in_place():
    case, x = Case(), random((256, 256), "bf16")
    tile = case.load(x)
    case.expect(case.op("add", tile, tile, out=tile), x.astype(np.float32) * 2)
    return case


def unaligned_view():
    case, x = Case(), random((128, 256), "f32")
    tile = case.load(x)
    view = case.view(tile, (0, 7), (128, 249))
    case.op("abs", view, out=view)
    case.expect(tile, np.hstack([x[:, :7], abs(x[:, 7:])]))
    return case


def clipped_converting_load():
    case, x = Case(), random((100, 301), "f16")
    tensor, pad = case.argument(x, dynamic=True), case.constant(3, "f16")
    tile = case.copy(tensor, case.tile((128, 320), "f32"), (-2, 5), options=f"pad {pad}")
    case.expect(tile, np.pad(x[:, 5:], ((2, 26), (0, 24)), constant_values=3))
    return case


def store(shape, dtype, options=""):
    case, x = Case(), random(shape, "f32")
    case.expect(case.load(x), (x.T if options else x).astype(DTYPES[dtype]), dtype, options)
    return case


def transposing_load():
    case, x = Case(), random((250, 128), "f32")
    tile = case.copy(case.argument(x), case.tile((128, 250), "f32"), options="transpose")
    case.expect(tile, x.T)
    return case


def between_tensors(shape):
    case, x = Case(), random(shape, "f32")
    case.expect(case.argument(x), x)
    return case


CASES = {
    "sum-narrow-rows": partial(reduction, "sum", (4096, 2), 1),
    "sum-one-row": partial(reduction, "sum", (1, 33000), 1),
    "sum-run-time-row": partial(reduction, "sum", (1, 32768), 1, 20001),
    "sum-short-run-time-row": partial(reduction, "sum", (1, 32768), 1, 5),
    "sum-tall": partial(reduction, "sum", (4096, 8), 0),
    "max-rows": partial(reduction, "max", (512, 64), 1),
    "max-columns": partial(reduction, "max", (128, 256), 0),
    "min-tall": partial(reduction, "min", (4090, 8), 0),
    "sum-f16-rows": partial(widened_reduction, "sum", "f16", (2, 30000), 1),
    "sum-bf16-tall": partial(widened_reduction, "sum", "bf16", (4000, 16), 0),
    "max-i8-row": partial(widened_reduction, "max", "i8", (1, 100001), 1),
    "broadcast": tall_broadcast,
    "bf16-in-place": doubled_in_place,
    "unaligned-view": unaligned_view,
    "converting-load": clipped_converting_load,
    "converting-store": partial(store, (128, 320), "f16"),
    "converting-store-row": partial(store, (40001,), "f16"),
    "transposing-store": partial(store, (128, 250), "f32", "transpose"),
    "transposing-load": transposing_load,
    "between-tensors": partial(between_tensors, (3, 100, 321)),
}
