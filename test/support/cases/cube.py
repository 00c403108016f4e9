"""Cases for tile.mma and the cube's copies. Operands are small integers, so sums are exact."""

from functools import partial

import numpy as np

from support.kernels import DTYPES, Case, Value, random

TYPES = ("f16", "bf16", "f32", "i8")


def matrix(shape, dtype, seed=0):
    return random(shape, "i8", *(() if dtype == "i8" else (-4, 4)), seed=seed).astype(DTYPES[dtype])


def product(a, b):
    wide = np.int32 if a.dtype == np.int8 else np.float32
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(wide)


def accumulator(c, shape, dtype):
    return c.tile(shape, "i32" if dtype == "i8" else "f32", "l0c")


def start(c, a, b, out, options=""):
    return c.op("mma", a, b, out=out, options=f"init {c.constant(1, 'i1')} {options}")


def multiply(c, a, b, shape, options=""):
    return start(c, a, b, accumulator(c, shape, a.dtype), options)


def window(array, origin, shape):
    """The window of `array`, with zeros where it lies outside."""
    result = np.zeros(shape, array.dtype)
    for point in np.ndindex(*shape):
        at = tuple(np.add(point, origin))
        if all(0 <= i < n for i, n in zip(at, array.shape, strict=True)):
            result[point] = array[at]
    return result


def placed(array, origin, values, add=False):
    """`array` after `values` is stored at `origin`, and clipped."""
    result = array.copy()
    for point in np.ndindex(*values.shape):
        at = tuple(np.add(point, origin))
        if all(0 <= i < n for i, n in zip(at, array.shape, strict=True)):
            result[at] = values[point] + array[at] if add else values[point]
    return result


def indices(c, *numbers):
    return [c.argument(number, "index") for number in numbers]


def slot(c, tile, index):
    """One matrix of a tile that has a leading axis."""
    full = c.view(tile, [index, 0, 0], [1, *tile.shape[1:]])
    type = full.type.replace("<1x", "<").replace("?, ?, ?", "?, ?")
    c.lines[-1] = c.lines[-1].removesuffix(full.type) + type
    return Value(full.name, type, tile.shape[1:], tile.dtype, tile.space)


def mma(dtype, shape, flips=(False, False), spaces=("l1", "l1"), how="load"):
    """`how` says which op undoes a flip: the copy from GM, or else the one out of L1."""
    (m, k, n), c = shape, Case()
    arrays = matrix((m, k), dtype), matrix((k, n), dtype, 1)
    operands, options = [], ""
    for x, flip, space, side in zip(arrays, flips, spaces, "ab", strict=True):
        stored, switch = (np.ascontiguousarray(x.T), "transpose") if flip else (x, "")
        if how == "gm":
            tile = c.copy(c.argument(stored), c.tile(x.shape, dtype, space), options=switch)
        elif space == "l1":
            tile = c.load(stored, "l1")
            options += f" transpose_{side}" * flip
        else:
            tile = c.copy(c.load(stored, "l1"), c.tile(x.shape, dtype, space), options=switch)
        operands.append(tile)
    result = multiply(c, *operands, (m, n), options)
    c.op("mma", *operands, out=result, options=options)
    c.expect(result, 2 * product(*arrays))
    return c


def l1_windows(dtype, flip):
    """Operands are windows of larger tiles, at run-time offsets."""
    c, (m, k, n), row = Case(), (21, 37, 19), 16 if dtype == "f32" else 43
    a, b = matrix((80, 96), dtype), matrix((80, 96), dtype, 1)
    at, switch = indices(c, row, 32), "transpose" * flip
    left = c.copy(c.load(a, "l1"), c.tile((m, k), dtype, "l0a"), at, options=switch)
    right = c.copy(c.load(b, "l1"), c.tile((k, n), dtype, "l0b"), at, options=switch)
    a, b = (x[row:, 32:].T if flip else x[row:, 32:] for x in (a, b))
    c.expect(multiply(c, left, right, (m, n)), product(a[:m, :k], b[:k, :n]))
    return c


def assembled(dtype, space):
    """Each operand is put together from four copies."""
    c, tiles = Case(), []
    arrays = matrix((45, 50), dtype), matrix((50, 39), dtype, 1)
    [cut] = indices(c, 32)
    for x, side in zip(arrays, "ab", strict=True):
        tiles.append(c.tile(x.shape, dtype, space.replace("l0", f"l0{side}")))
        for row, col in ((1, 1), (1, 0), (0, 1), (0, 0)):
            part = np.split(np.split(x, [32])[row], [32], axis=1)[col].copy()
            c.copy(c.argument(part), tiles[-1], dst_at=[cut if i else 0 for i in (row, col)])
    c.expect(multiply(c, *tiles, (45, 39)), product(*arrays))
    return c


def l0_slices(dtype):
    """Rows of both operands, and columns of the result."""
    c = Case()
    a, b, other = matrix((40, 20), dtype), matrix((52, 32), dtype, 1), matrix((20, 9), dtype, 2)
    [at] = indices(c, 32)
    left = c.view(c.load(a, "l0a"), [at, 0], [8, 20])
    result = accumulator(c, (8, 41), dtype)
    start(c, left, c.load(other, "l0b"), c.view(result, [0, at], [8, 9]))
    right = c.view(c.load(b, "l0b"), [at, 0], [20, 32])
    start(c, left, right, c.view(result, [0, 0], [8, 32]))
    c.expect(result, product(a[32:], np.hstack([b[32:], other])))
    return c


def slots(dtype):
    c = Case()
    a, b = matrix((3, 20, 24), dtype), matrix((3, 24, 18), dtype, 1)
    one, two = indices(c, 1, 2)
    left = c.copy(c.load(a, "l1"), c.tile(a.shape, dtype, "l0a"))
    right, result = c.load(b, "l1"), accumulator(c, (2, 20, 18), dtype)
    start(c, slot(c, left, two), slot(c, right, one), slot(c, result, 0))
    start(c, slot(c, left, one), slot(c, right, two), slot(c, result, one))
    c.expect(result, np.stack([product(a[2], b[1]), product(a[1], b[2])]))
    return c


def clipped_loads(dtype, origin, dynamic=True):
    c = Case()
    a, b = matrix((30, 45), dtype), matrix((37, 41), dtype, 1)
    at = indices(c, *origin) if dynamic else origin
    tiles = [
        c.copy(c.argument(x, dynamic=dynamic), c.tile((50, 50), dtype, "l1"), at) for x in (a, b)
    ]
    expected = product(*(window(x, origin, (50, 50)) for x in (a, b)))
    c.expect(multiply(c, *tiles, (50, 50)), expected)
    return c


def long_rows():
    """GM rows are further apart than Nd2Nz can step."""
    c, a, b = Case(), matrix((3, 66000), "f16"), matrix((20, 7), "f16", 1)
    left = c.copy(c.argument(a), c.tile((3, 20), "f16", "l1"), [0, 65900])
    c.expect(multiply(c, left, c.load(b, "l1"), (3, 7)), product(a[:, 65900:65920], b))
    return c


def store(dtype, result, options="", origin=(0, 0)):
    c = Case()
    a, b = matrix((35, 200), dtype), matrix((200, 50), dtype, 1)
    tile = multiply(c, c.load(a, "l1"), c.load(b, "l1"), (35, 50))
    values = product(a, b)[3:, 16:].astype(DTYPES[result])
    if "relu" in options:
        values = np.maximum(values, 0).astype(values.dtype)
    old = matrix((30, 27), result, 2)
    out = c.argument(old, dynamic=True, expected=placed(old, origin, values, "atomic" in options))
    part = c.view(tile, indices(c, 3, 16), [32, 34])
    c.copy(part, out, dst_at=indices(c, *origin), options=options)
    return c


def chained(dtype, space, options=""):
    """One product is an operand of the next."""
    c = Case()
    a, b, other = matrix((21, 18), dtype), matrix((18, 37), dtype, 1), matrix((40, 40), dtype, 2)
    first = product(a, b).astype(DTYPES[dtype])
    first = np.maximum(first, 0) if "relu" in options else first
    first = first.T if "transpose" in options else first
    tile = multiply(c, c.load(a, "l1"), c.load(b, "l1"), (21, 37))
    tile = c.copy(tile, c.tile(first.shape, dtype, space), options=options)
    if space == "l0b":
        other = other[:, : first.shape[0]].copy()
        tiles, expected = (c.load(other, "l1"), tile), product(other, first)
    else:
        other = other[: first.shape[1]].copy()
        tiles, expected = (tile, c.load(other, "l1")), product(first, other)
    c.expect(multiply(c, *tiles, expected.shape), expected)
    return c


def l1_to_gm(dtype, width, origin, options="", feeds_l0b=False):
    c, x, old = Case(), matrix((37, 96), dtype), matrix((30, width), dtype, 1)
    tile = c.load(x, "l1")
    if feeds_l0b:
        c.copy(tile, c.tile(x.shape, dtype, "l0b"))
    out = c.argument(old, dynamic=True, expected=placed(old, origin, x[2:, 32:], bool(options)))
    part = c.view(tile, indices(c, 2, 32), [35, 64])
    c.copy(part, out, dst_at=indices(c, *origin), options=options)
    return c


def valid_extents(dtype, extents, space, flip=False, limits=(48, 80, 72), whole=False, init=True):
    """The operands and the result are views with run-time extents. `whole` fills whole tiles."""
    c, (m, k, n) = Case(), extents
    rows, depth, cols = indices(c, *extents)
    a, b = matrix(limits[:2], dtype), matrix(limits[1:], dtype, 1)
    operands, options = [], ""
    for x, sizes, side in ((a, [rows, depth], "a"), (b, [depth, cols], "b")):
        source, switch = c.argument(np.ascontiguousarray(x.T) if flip else x), "transpose" * flip
        if flip and space == "l1":
            x, sizes, switch, options = x.T, sizes[::-1], "", f"{options} transpose_{side}"
        tile = c.tile(x.shape, dtype, space.replace("l0", f"l0{side}"))
        operands.append(c.view(tile, [0, 0], sizes))
        c.copy(source, tile if whole else operands[-1], [0, 0], options=switch)
    result = c.view(accumulator(c, limits[::2], dtype), [0, 0], [rows, cols])
    start(c, *operands, result, options)
    c.op("mma", *operands, out=result, options=f"init {c.argument(init, 'i1')} {options}")
    old = matrix(limits[::2], result.dtype, 2)
    expected = placed(old, (0, 0), product(a[:m, :k], b[:k, :n]) * (1 if init else 2))
    c.copy(result, c.argument(old, expected=expected), dst_at=[0, 0])
    return c


def empty_product_keeps_operands(init):
    c = Case()
    a, b = matrix((20, 32), "f16"), matrix((32, 24), "f16", 1)
    [depth] = indices(c, 0)
    left, right = c.load(a, "l1"), c.load(b, "l0b")
    result = multiply(c, left, right, (20, 24))
    empty = c.view(left, [0, 0], [20, depth]), c.view(right, [0, 0], [depth, 24])
    c.op("mma", *empty, out=result, options=f"init {c.argument(init, 'i1')}")
    c.op("mma", left, right, out=result)
    c.expect(result, product(a, b) * (1 if init else 2))
    return c


def extents_in_a_loop():
    """Each pass multiplies a larger corner, in tiles that are allocated before the loop."""
    c = Case()
    a, b, old = matrix((48, 48), "f16"), matrix((48, 48), "f16", 1), matrix((48, 48), "f32", 2)
    expected = old.copy()
    for n in (5, 25, 45):
        expected[:n, :n] += product(a[:n, :n], b[:n, :n])
    sources, out = [c.argument(x) for x in (a, b)], c.argument(old, expected=expected)
    tiles = [*(c.tile((48, 48), "f16", space) for space in L0), accumulator(c, (48, 48), "f16")]
    c.lines.append("scf.for %n = {} to {} step {} {{".format(*indices(c, 5, 48, 20)))
    *operands, result = (c.view(tile, [0, 0], [Value("%n", "index")] * 2) for tile in tiles)
    for source, operand in zip(sources, operands, strict=True):
        c.copy(source, operand, [0, 0])
    c.copy(start(c, *operands, result), out, dst_at=[0, 0], options="atomic_add")
    c.lines.append("}")
    return c


def into_some_rows(rows):
    """A clipped load and a product replace parts of a tile in L1, and leave the rest."""
    c = Case()
    x, y, z = matrix((64, 48), "f16"), matrix((20, 25), "f16", 1), matrix((16, 32), "f16", 2)
    tile, [count] = c.load(x, "l1"), indices(c, rows)
    c.copy(c.argument(y), c.view(tile, [3, 16], [count, 32]), [0, 0])
    result = multiply(c, c.load(z[:5, :16].copy(), "l1"), c.load(z, "l1"), (5, 32))
    c.copy(result, c.view(tile, [50, 0], [5, 32]))
    merged = placed(x, (3, 16), window(y, (0, 0), (rows, 32)))
    c.expect(tile, placed(merged, (50, 0), product(z[:5, :16], z)))
    return c


def clipped_store_of_some_rows():
    """The rows that are stored no longer tell the accumulator's pitch."""
    c = Case()
    a, b = matrix((48, 20), "f16"), matrix((20, 40), "f16", 1)
    [rows] = indices(c, 35)
    result = c.view(accumulator(c, (48, 40), "f16"), [0, 0], [rows, 40])
    start(c, c.view(c.load(a, "l1"), [0, 0], [rows, 20]), c.load(b, "l1"), result)
    out = c.argument(matrix((7, 37), "f32", 2), expected=product(a, b)[:7, :37])
    c.copy(result, out, dst_at=[0, 0])
    return c


def view_of_a_larger_operand():
    """The tile in L0 has more rows than the one in L1 that fills a view of it."""
    c = Case()
    a, b = matrix((32, 20), "f16"), matrix((20, 24), "f16", 1)
    [rows] = indices(c, 19)
    left = c.view(c.tile((96, 20), "f16", "l0a"), [0, 0], [rows, 20])
    c.copy(c.load(a, "l1"), left, [0, 0])
    result = c.view(accumulator(c, (64, 24), "f16"), [0, 0], [rows, 24])
    start(c, left, c.load(b, "l0b"), result)
    c.copy(result, c.argument(matrix((19, 24), "f32"), expected=product(a[:19], b)), dst_at=[0, 0])
    return c


L0 = ("l0a", "l0b")
FLIPS = {"nn": (False, False), "nt": (False, True), "tn": (True, False), "tt": (True, True)}
CASES = {"long-rows": long_rows, "extents-in-a-loop": extents_in_a_loop}


def add(name, build, *arguments, **options):
    CASES[name] = partial(build, *arguments, **options)


for t in TYPES:
    for name, flips in FLIPS.items():
        add(
            f"mma-{t}-{name}",
            mma,
            t,
            (35, 70, 40),
            flips,
            L0 if name[0] == name[1] else ("l1",) * 2,
        )
    add(f"mma-{t}-aligned", mma, t, (64, 64, 64), FLIPS["tn"], L0)
    add(f"mma-{t}-one-row", mma, t, (1, 100, 33))
    add(f"mma-{t}-one-element", mma, t, (1, 1, 1), FLIPS["tt"])
    add(f"mma-{t}-wide", mma, t, (64, 128, 512))
    add(f"mma-{t}-tall", mma, t, (512, 150, 40), FLIPS["tt"])
    add(f"mma-{t}-gm-to-l0", mma, t, (17, 41, 50), FLIPS["tn"], L0, "gm")
    add(f"mma-{t}-transposed-into-l1", mma, t, (17, 41, 50), FLIPS["tt"], how="gm")
    add(f"l1-windows-{t}", l1_windows, t, False)
    add(f"l1-windows-{t}-transposed", l1_windows, t, True)
    add(f"l0-slices-{t}", l0_slices, t)
    add(f"slots-{t}", slots, t)
    add(f"clipped-{t}", clipped_loads, t, (-19, -32))
    add(f"l1-to-gm-{t}", l1_to_gm, t, 96, (-3, 64))
    add(f"extents-{t}-l1", valid_extents, t, (17, 37, 41), "l1", flip=t in ("bf16", "i8"))
    add(f"extents-{t}-l0", valid_extents, t, (33, 21, 7), "l0", flip=t != "bf16", init=False)
    add(f"extents-{t}-no-depth", valid_extents, t, (20, 0, 40), "l0" if "f1" in t else "l1")
for t in ("f16", "f32", "i8"):
    add(f"assembled-{t}-l1", assembled, t, "l1")
    add(f"assembled-{t}-l0", assembled, t, "l0")
    add(f"extents-{t}-of-whole-tiles", valid_extents, t, (1, 35, 36), "l0", whole=True)
add("mma-left-in-l0", mma, "f16", (20, 130, 500), spaces=("l0a", "l1"))
add("mma-right-in-l0", mma, "f16", (500, 130, 20), spaces=("l1", "l0b"))
add("mma-widest", mma, "f32", (5, 20, 2040))
add("mma-deepest", mma, "i8", (3, 5000, 5))
add("clipped-static", clipped_loads, "f32", (-3, 8), dynamic=False)
add("clipped-far-edge", clipped_loads, "f16", (7, 5))
add("clipped-outside", clipped_loads, "f16", (2, -77))
add("store-f32", store, "f16", "f32", origin=(5, 3))
add("store-f16-relu", store, "f16", "f16", "relu", (-7, -16))
add("store-bf16", store, "bf16", "bf16")
add("store-i32-relu", store, "i8", "i32", "relu")
add("store-outside", store, "f16", "f32", origin=(0, -50))
for t, result in (("f16", "f16"), ("f16", "bf16"), ("f32", "f32"), ("i8", "i32")):
    add(f"store-{result}-atomic", store, t, result, "atomic_add", (-1, 2))
add("chained-f16", chained, "f16", "l1", "relu")
add("chained-bf16", chained, "bf16", "l1")
add("chained-transposed", chained, "f16", "l1", "transpose")
add("chained-l0a", chained, "f16", "l0a", "relu transpose")
add("chained-l0b", chained, "bf16", "l0b")
add("l1-to-gm-odd-pitch", l1_to_gm, "f16", 71, (4, 3))
add("l1-to-gm-atomic", l1_to_gm, "f16", 64, (0, -16), "atomic_add")
add("l1-to-gm-from-bands", l1_to_gm, "f32", 64, (-5, 0), feeds_l0b=True)
for name, extents in {"m": (0, 9, 9), "n": (9, 9, 0)}.items():
    add(f"extents-no-{name}", valid_extents, "f16", extents, "l0")
for depth in (0, 150):
    add(
        f"extents-split-{depth}",
        valid_extents,
        "f16",
        (30, depth, 200),
        "l1",
        limits=(32, 200, 256),
    )
add("extents-full-l0", valid_extents, "f16", (99, 0, 200), "l0", limits=(128, 128, 256))
add("into-some-rows", into_some_rows, 37)
add("clipped-store-of-some-rows", clipped_store_of_some_rows)
add("view-of-a-larger-operand", view_of_a_larger_operand)
add("no-depth-restarts", empty_product_keeps_operands, True)
add("no-depth-accumulates", empty_product_keeps_operands, False)
