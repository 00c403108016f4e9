"""Masks, progressions, brcb, the reductions of groups, and interpolation."""

import operator
from functools import partial, reduce

import numpy as np

from support.kernels import DTYPES, EPSILON, NAMES, Case, is_float, random

CASES = {}
MODES = ("eq", "ne", "lt", "le", "gt", "ge")
WORDS = ("f16", "bf16", "f32", "i16", "ui16", "i32", "ui32")
PLACES = ("window", "aligned_window", "dynamic", "strided")


def add(build, *arguments):
    words = ("x".join(map(str, a)) if isinstance(a, tuple) else str(a) for a in arguments)
    CASES["-".join([build.__name__, *words])] = partial(build, *arguments)


def placed(case, array, place):
    """A view that holds `array`, the tile around it, that tile's contents, and the view's index."""
    if place == "whole":
        tile = case.load(array)
        return tile, tile, array.copy(), ...
    start = {"window": 3, "aligned_window": 0, "dynamic": 2, "strided": 1}[place]
    step = 2 if place == "strided" else 1
    starts, steps = [1] * (array.ndim - 1) + [start], [1] * (array.ndim - 1) + [step]
    index = tuple(
        slice(a, a + n * s, s) for a, n, s in zip(starts, array.shape, steps, strict=True)
    )
    around = random([part.stop + 2 for part in index], NAMES[array.dtype], seed=7)
    around[index] = array
    tile, sizes = case.load(around), array.shape
    if place == "dynamic":
        starts, sizes = ([case.argument(n, "index") for n in ns] for ns in (starts, sizes))
    return case.view(tile, starts, sizes, steps), tile, around, index


def apply(case, name, ins, expected, place, options=""):
    """Run an op on arrays and scalars. What lies around its output must stay as it is."""
    values = [placed(case, x, place)[0] if isinstance(x, np.ndarray) else x for x in ins]
    blank = random(expected.shape, NAMES[expected.dtype], seed=5)
    view, tile, around, index = placed(case, blank, place)
    case.op(name, *values, out=view, options=options)
    around[index] = expected
    case.expect(tile, around)
    return case


def scalar(case, number, dtype, form):
    number = float(number) if is_float(dtype) else int(number)
    if form == "constant":
        return case.constant(number, dtype)
    return case.argument(number, dtype)


def few_values(shape, dtype, seed):
    """Draws from so few values that many are equal, with the edges of the type among them."""
    if is_float(dtype):
        pool = [1.5, np.nan, -np.inf, np.inf, 0.0, -0.0, -2.25]
    else:
        limits = np.iinfo(DTYPES[dtype])
        pool = [limits.max - 1, limits.max, limits.min, limits.min + 1, 0, 1, limits.max // 2 + 1]
    return np.array(pool, DTYPES[dtype])[np.random.default_rng(seed).integers(0, 7, shape)]


def compare(dtype, mode, shape, form="tile", place="whole"):
    case, x = Case(), few_values(shape, dtype, 1)
    y = few_values(shape, dtype, 2)
    if form != "tile":
        y = np.nan if form == "nan" else 1.5 if is_float(dtype) else np.iinfo(x.dtype).max - 1
    with np.errstate(invalid="ignore"):
        bits = np.packbits(getattr(operator, mode)(x, y), axis=-1, bitorder="little")
    other = y if form == "tile" else scalar(case, y, dtype, form)
    bits = bits.view(np.int8) if dtype == "i8" else bits
    return apply(case, "compare", [x, other], bits, place, f"mode = {mode}")


def select(dtype, shape, form="tile", place="whole"):
    case, x, y = Case(), random(shape, dtype, seed=1), random(shape, dtype, seed=2)
    mask = random((*shape[:-1], -(-shape[-1] // 8)), "i8" if dtype == "i16" else "ui8")
    chosen = np.unpackbits(mask.view(np.uint8), axis=-1, count=shape[-1], bitorder="little")
    y = y if form == "tile" else y.flat[0]
    other = y if form == "tile" else scalar(case, y, dtype, form)
    return apply(case, "select", [mask, x, other], np.where(chosen, x, y), place)


def replace_nans_in_place(shape):
    case, x = Case(), few_values(shape, "f32", 3)
    tile, mask = case.load(x), case.tile((*shape[:-1], -(-shape[-1] // 8)), "ui8")
    case.op("compare", tile, tile, out=mask, options="mode = eq")
    case.op("select", mask, tile, case.constant(7, "f32"), out=tile)
    case.expect(tile, np.where(np.isnan(x), np.float32(7), x))
    return case


def progression(dtype, shape, step=None, form="constant", place="whole"):
    case, first = Case(), -2.5 if is_float(dtype) else 32000
    values = first + (1 if step is None else step) * np.arange(np.prod(shape)).reshape(shape)
    ins = [scalar(case, n, dtype, form) for n in (first, step) if n is not None]
    name = "createvecindex" if step is None else "arith_progression"
    return apply(case, name, ins, values.astype(DTYPES[dtype]), place)


def brcb(dtype, shape, place="whole"):
    x = random(shape, dtype)
    return apply(Case(), "brcb", [x], np.tile(x.reshape(-1, 1), 32 // x.itemsize), place)


def tree_sum(x, width):
    if width == 1 or x.shape[-1] == 1:
        return x[..., 0]
    half = width // 2
    left = tree_sum(x[..., :half], half)
    return left + tree_sum(x[..., half:], half) if x.shape[-1] > half else left


def reduction(scope, kind, dtype, shape, place="whole"):
    x = random(shape, dtype)
    size = {"block": 32, "whole": 256}[scope] // x.itemsize
    groups = [x[..., at : at + size] for at in range(0, shape[-1], size)]
    inexact = (kind, dtype) == ("sum", "bf16")
    if inexact:
        results = [group.astype(np.float64).sum(axis=-1) for group in groups]
    else:
        results = [tree_sum(g, size) if kind == "sum" else getattr(g, kind)(-1) for g in groups]
    expected = np.stack(results, axis=-1).astype(x.dtype)
    case = Case(rtol=EPSILON["bf16"] * inexact)
    return apply(case, f"{scope}_reduce_{kind}", [x], expected, place)


def interpolation(table_shape, shape, unit, place="whole"):
    table = random(table_shape, "f16")
    picks = random(shape, "ui32" if unit == "term" else "i32", 0, table.size // 16 - 1)
    weights = random(shape[:2] if unit == "term" else shape, "f16", -1, 1, seed=3)
    blocks = table.ravel()[: table.size // 16 * 16].reshape(-1, 16)[picks]
    terms = blocks * weights.reshape(*shape[:2], -1, 1)
    expected = reduce(operator.add, terms.swapaxes(0, 1)).reshape(shape[0], -1)
    ins, options = [table, picks * 32, weights], "per_block" * (unit == "block")
    return apply(Case(), "bilinear_interpolation", ins, expected, place, options)


for mode in MODES:
    for dtype in ("f16", "f32", "i32"):
        add(compare, dtype, mode, (3, 21))
        add(compare, dtype, mode, (2, 13), "constant")
    add(compare, "f32", mode, (11,), "nan")
for dtype, mode in zip((*WORDS, "i8", "ui8"), (*MODES, "lt", "ge", "gt"), strict=True):
    add(compare, dtype, mode, (2, 256))
    add(compare, dtype, "le", (3, 43), "argument")
for shape in ((5, 1), (9, 8), (3, 128), (2, 3, 70), (9001,), (300, 3)):
    add(compare, "f16", "ne", shape)
    add(select, "f16", shape)
add(compare, "ui16", "gt", (2, 40), "constant")
add(compare, "f32", "lt", (4, 64), "constant")
for dtype in WORDS:
    add(select, dtype, (2, 256))
    add(select, dtype, (3, 21), "argument")
    add(brcb, dtype, (16,))
    add(brcb, dtype, (21, 1))
add(select, "f32", (3, 21), "constant")
add(replace_nans_in_place, (130, 250))
for shape in ((1,), (3, 5), (2, 2, 8), (2100,)):
    add(brcb, "f16", shape)
for dtype in ("f16", "bf16", "f32", "i16", "i32"):
    add(progression, dtype, (4, 64))
    add(progression, dtype, (3, 21), None, "argument")
    add(progression, dtype, (150,), 3)
    add(progression, dtype, (2, 3, 5), -2, "argument")
    add(progression, dtype, (70, 67), -1)
for shape in ((), (1,), (5, 1), (9001,)):
    add(progression, "f32", shape, 0.5)
for scope in ("block", "whole"):
    for kind in ("sum", "max", "min"):
        for dtype in ("f16", "f32"):
            add(reduction, scope, kind, dtype, (4, 256))
            add(reduction, scope, kind, dtype, (5, 139))
        add(reduction, scope, kind, "bf16", (3, 139))
    for dtype, kind in (("i8", "max"), ("ui8", "min"), ("i16", "max")):
        add(reduction, scope, kind, dtype, (2, 300))
    for shape in ((1,), (300, 1), (300, 5), (2, 3, 70), (2, 700), (17001,)):
        add(reduction, scope, "sum", "f32", shape)
for unit in ("term", "block"):
    add(interpolation, (512,), (2, 2, 8), unit)
    add(interpolation, (7, 21), (11, 3, 11), unit)
    add(interpolation, (16,), (2, 40, 1), unit)
    add(interpolation, (150, 200), (9, 4, 11), unit)
for place in PLACES:
    add(compare, "f32", "ne", (3, 77), "tile", place)
    add(compare, "f16", "lt", (2, 128), "constant", place)
    add(compare, "ui32", "lt", (2, 9), "argument", place)
    add(select, "f32", (3, 77), "tile", place)
    add(progression, "i32", (3, 11), None, "constant", place)
    add(progression, "f32", (21,), 2, "constant", place)
    add(brcb, "f32", (19,), place)
    add(reduction, "block", "max", "f16", (3, 150), place)
    add(reduction, "whole", "sum", "f32", (3, 150), place)
    add(interpolation, (3, 32), (2, 3, 9), "block", place)
add(interpolation, (3, 1000), (2, 3, 9), "term", "dynamic")
