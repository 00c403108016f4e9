"""Statements of the cube, within the rules of docs/cube.md.

Every value is a whole number, and every sum stays below 2^24, so the order of addition is of no
account. For that each tile has a role, which bounds what it holds: "small" operands make "small"
sums, which may come back as "large" operands, whose sums only go out.
"""

import tileopt
from fuzz.moves import swapped
from fuzz.writer import footprint, round_up, size_of

_LIMITS = {"small": 2, "large": 4096}
"""The magnitude of an operand, by role."""
_BUDGETS = {"small": 2048, "large": 2**23}
"""How much may be added to a sum. One product more leaves it a "large" operand, or exact."""
_EXTENTS = [16, 32, 48, 1, 5, 17, 24, 40, 64]
_HALVES = ("f16", "bf16")


def _unit(dtype):
    return 32 if dtype == "i8" else 16


def _window_units(dtype):
    return 16 if dtype == "f32" else 1, _unit(dtype)


def _dtype(w):
    if (tiles := w.tiles("l1")) and w.row.chance(0.8):
        return w.row.among(tiles).dtype
    return w.row.pick(["f16", "f32", "i8", "bf16", "f16"])


def _load(w, tile, role, options=""):
    shape = swapped(tile.shape) if options else tile.shape
    source = "shared" if role == "large" or w.row.chance(0.3) else "input"
    tensor, origin = w.window(shape, tile.dtype, source, _LIMITS[role] // 2 + 1, unit=32)
    return w.copy(tensor, tile, origin, options=options)


def _slot(w, shape, dtype, role):
    """One matrix of several in L1, as in a ring of buffers."""
    slots = _load(w, w.tile((2, *shape), dtype, "l1"), role)
    return w.slice(slots, [w.number(0, 1, dynamic=0.7), 0, 0], shape)


def in_l1(w, shape, dtype, role):
    """A tile in L1, or a window of one."""
    holders = [
        t
        for t in w.tiles("l1", [dtype])
        if t.role == role and t.shape[0] >= shape[0] and t.shape[1] >= shape[1]
    ]
    if not holders or w.row.chance(0.2):
        if w.row.chance(0.15):
            return _slot(w, shape, dtype, role)
        return _load(w, w.keep(w.tile(shape, dtype, "l1"), role=role), role)
    if (tile := w.row.among(holders)).shape == shape:
        return tile
    room = zip(tile.shape, shape, _window_units(dtype), strict=True)
    return w.view(tile, [w.number(0, extent - n, unit) for extent, n, unit in room], shape)


def _operand(w, shape, dtype, side, role):
    """An operand by one of the ways to the cube, and the switch of `tile.mma` that it needs."""
    space, turn = f"l0{side}", "transpose" * w.row.chance(0.3)
    held = [t for t in w.tiles(space, [dtype]) if (t.shape, t.role) == (shape, role)]
    if held and w.row.chance(0.7):
        return w.row.among(held), ""
    way = w.row.weighted({"l1": 5, "l1 to l0": 3, "gm to l0": 1, "gm to l1": 1, "packed": 1})
    if way == "gm to l1":
        return _load(w, w.tile(shape, dtype, "l1"), role, turn), ""
    if way.startswith("l1"):
        source = in_l1(w, swapped(shape) if turn else shape, dtype, role)
        if way == "l1":
            return source, turn and f"transpose_{side}"
    tile = w.tile(shape, dtype, space)
    if sum(map(footprint, [tile, *w.tiles(space)])) <= 32768:
        w.keep(tile, role=role)
    if way == "packed":
        fractals = tileopt.pack(w.data(shape, dtype, 2), "zz" if side == "a" else "zn")
        return w.copy(w.argument(fractals), tile, options="packed"), ""
    if way == "gm to l0":
        return _load(w, tile, role, turn), ""
    return w.copy(source, tile, options=turn), ""


def mma(w, a, b, out, init, switches=()):
    init = w.emit(f"arith.constant {str(init).lower()}", "i1") if isinstance(init, bool) else init
    w.op("mma", a, b, out=out, options=" ".join([f"init {init}", *switches]))


def _sum_type(dtype):
    return "i32" if dtype == "i8" else "f32"


def product(w):
    row, dtype = w.row, _dtype(w)
    sums = w.tiles("l0c", [_sum_type(dtype)])
    is_new = not sums or (row.chance(0.35) and len(w.tiles("l0c")) < 4)
    large = [t for t in w.tiles("l1", [dtype]) if t.role == "large"]
    m, k, n = (row.pick(_EXTENTS) for _ in range(3))
    if is_new:
        role = "large" if dtype in _HALVES and row.chance(0.7 if large else 0.15) else "small"
        if large and role == "large":
            m, k = row.among(large).shape
        out = w.keep(w.tile((m, n), _sum_type(dtype), "l0c"), role=role)
    else:
        m, n = (out := row.among(sums)).shape
    role = out.role if dtype in _HALVES else "small"
    a, turn_a = _operand(w, (m, k), dtype, "a", role)
    b, turn_b = _operand(w, (k, n), dtype, "b", "small")
    spent = w.spent.get(out.name, 0) + k * _LIMITS[role] * _LIMITS["small"] * w.runs
    init = True
    if not is_new and spent <= _BUDGETS[out.role]:
        w.spent[out.name], init = spent, w.condition() if row.chance(0.4) else False
    mma(w, a, b, out, init, [turn_a, turn_b])


def ragged_product(w):
    """A product of run-time extents, any of which may be zero."""
    dtype, limits = _dtype(w), [w.row.pick(_EXTENTS) for _ in range(3)]
    m, k, n = (w.extent(limit) if w.row.chance(0.6) else limit for limit in limits)
    rows, depth, cols = limits
    a = w.view(in_l1(w, (rows, depth), dtype, "small"), [0, 0], (m, k))
    b = w.view(in_l1(w, (depth, cols), dtype, "small"), [0, 0], (k, n))
    out = w.view(w.tile((rows, cols), _sum_type(dtype), "l0c"), [0, 0], (m, n))
    mma(w, a, b, out, True)
    w.copy(out, w.tensor(out.dtype, "result", shape=(64, 64)), dst_at=[0, 0])


def crowd(w):
    """A product that takes nearly all that is free of L0C, and of L1."""
    dtype, n = w.row.pick(["f16", "f32", "i8"]), w.row.pick([128, 256, 100])
    free = 131_072 - sum(map(footprint, w.tiles("l0c")))
    m = free // (4 * round_up(n, 32)) // 32 * 32 - w.row.between(0, 15)
    if m < 1 or w.tiles("l0a") or w.tiles("l0b"):
        return
    free = 524_032 - sum(map(footprint, w.tiles("l1")))
    k = free // ((round_up(m, 32) + round_up(n, 32)) * size_of(dtype)) // 32 * 32
    a, b = (
        w.copy(w.tensor(dtype, "input", 2, shape), w.tile(shape, dtype, "l1"))
        for shape in ((m, k), (k, n))
    )
    mma(w, a, b, out := w.tile((m, n), _sum_type(dtype), "l0c"), True)
    w.observe(out)


def reload(w):
    """Overwrite an operand that an earlier product may still be reading."""
    if not (tiles := w.tiles("l1") + w.tiles("l0a") + w.tiles("l0b")):
        return product(w)
    tile = w.row.among(tiles)
    if tile.space != "l1" and w.row.chance(0.6):
        return w.copy(in_l1(w, tile.shape, tile.dtype, tile.role), tile)
    return _load(w, tile, tile.role)


def patch(w):
    """Load a window of a tile in L1. It ends on a multiple, or at the tile's edge."""
    if not (tiles := w.tiles("l1")):
        return product(w)
    tile, offsets, sizes = w.row.among(tiles), [], []
    for extent, unit in zip(tile.shape, _window_units(tile.dtype), strict=True):
        if extent >= unit and w.row.chance(0.6):
            sizes.append(w.row.between(1, extent // unit) * unit)
            offsets.append(w.number(0, extent - sizes[-1], unit))
        else:
            offsets.append(w.number(0, extent - 1, unit, dynamic=0))
            sizes.append(extent - offsets[-1])
    return _load(w, w.view(tile, offsets, sizes), tile.role)


def chain(w):
    """A sum goes straight back as either operand of the next product, transposed or not."""
    if not (sums := [t for t in w.tiles("l0c", ["f32"]) if t.role == "small"]):
        return product(w)
    row, tile = w.row, w.row.among(sums)
    dtype, side, turn = row.pick(_HALVES), row.pick("ab"), "transpose" * row.chance(0.4)
    rows, cols = shape = swapped(tile.shape) if turn else tile.shape
    fed = w.tile(shape, dtype, row.pick(["l1", f"l0{side}"]))
    w.copy(tile, fed, options=" ".join([turn, "relu" * row.chance(0.3)]))
    n = row.pick(_EXTENTS)
    if side == "a":
        operands, shape = (fed, in_l1(w, (cols, n), dtype, "small")), (rows, n)
    else:
        operands, shape = (in_l1(w, (n, rows), dtype, "small"), fed), (n, cols)
    return mma(w, *operands, w.keep(w.tile(shape, "f32", "l0c"), role="large"), True)


def drain(w):
    """A sum goes to GM, from where it may be loaded again, or straight back to L1."""
    if not (sums := w.tiles("l0c")):
        return product(w)
    row, tile = w.row, w.row.among(sums)
    switches, returns = ["relu"] * row.chance(0.3), tile.dtype == "f32" and tile.role == "small"
    if returns and row.chance(0.6):
        dtype = row.pick(_HALVES[:1] * 3 + _HALVES[1:])
        if row.chance(0.4):
            tensor, origin = w.window(tile.shape, dtype, "shared", _LIMITS["large"] // 2 + 1, 32)
            return w.copy(tile, tensor, dst_at=origin, options=" ".join(switches))
        held = [t for t in w.tiles("l1", [dtype]) if (t.shape, t.role) == (tile.shape, "large")]
        out = row.among(held) if held else w.keep(w.tile(tile.shape, dtype, "l1"), role="large")
        return w.copy(tile, out, options=" ".join(switches))
    if row.chance(0.3):
        shape = [row.between(1, n) for n in tile.shape]
        room = zip(tile.shape, shape, (1, 32), strict=True)
        tile = w.view(tile, [w.number(0, extent - n, unit) for extent, n, unit in room], shape)
    dtype = row.pick(["f32", *_HALVES]) if tile.dtype == "f32" else "i32"
    tensor, origin = w.window(tile.shape, dtype, "result", unit=32)
    switches += ["atomic_add"] * row.chance(0.3)
    return w.copy(tile, tensor, dst_at=origin, options=" ".join(switches))


def spill(w):
    """Whole blocks of L1 go to GM, from where they may be loaded again."""
    tiles = [t for t in w.tiles("l1") if t.shape[1] * size_of(t.dtype) % 32 == 0]
    if not tiles:
        return product(w)
    tile = w.row.among(tiles)
    tensor = w.tensor(tile.dtype, "shared", _LIMITS[tile.role] // 2 + 1)
    return w.copy(tile, tensor, dst_at=[w.number(-2, 19), w.number(-32, 64, 32)])


STATEMENTS = {
    product: 26,
    drain: 16,
    reload: 10,
    patch: 5,
    chain: 4,
    ragged_product: 4,
    spill: 3,
    crowd: 2,
}
