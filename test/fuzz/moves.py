"""Statements that move data to, from and within UB."""

from fuzz.writer import TENSOR, footprint, most, size_of
from support.kernels import DTYPES, is_float
from tileopt.dialects.tile.copy import ATOMIC_TYPES
from tileopt.pto_isa.casts import Rounding, cast_chain
from tileopt.pto_isa.dtypes import BY_NAME

UB_BYTES = 188_160


def castable(source, result, mode=Rounding.RINT):
    return cast_chain(BY_NAME[source], BY_NAME[result], mode) is not None


def swapped(shape):
    return (*shape[:-2], shape[-1], shape[-2])


def _copy(w):
    """The types and shapes at both ends of a copy, and its switches."""
    source = result = w.dtype()
    shape = turned = w.shape(source)
    switches = []
    if w.row.chance(0.2):
        result = w.dtype([name for name in DTYPES if castable(source, name)])
    if len(shape) > 1 and w.row.chance(0.1):
        turned, switches = swapped(shape), ["transpose"]
    if result != "i64" and w.row.chance(0.1):
        switches.append("relu")
    return source, result, shape, turned, switches


def load(w):
    source, result, shape, turned, switches = _copy(w)
    tensor, origin = w.window(turned, source, w.row.pick(["shared", "shared", "input"]))
    if w.row.chance(0.3):
        switches.insert(0, f"pad {w.scalar(source)}")
    w.copy(tensor, w.operand(shape, result, written=True), origin, options=" ".join(switches))


def store(w):
    source, result, shape, turned, switches = _copy(w)
    tile = w.operand(shape, source)
    tensor, origin = w.window(turned, result, "shared")
    if BY_NAME[result] in ATOMIC_TYPES and w.row.chance(0.2):
        switches.append("atomic_add")
    w.copy(tile, tensor, dst_at=origin, options=" ".join(switches))


def through_a_view(w):
    """A copy whose GM side is a subview, with steps."""
    dtype = w.dtype()
    shape = w.shape(dtype, ranks=[2])
    shape = [n if most(n) <= limit else limit for n, limit in zip(shape, TENSOR, strict=True)]
    tile, tensor = w.operand(shape, dtype), w.tensor(dtype, "shared")
    steps = [w.row.between(1, min(3, e // most(n))) for n, e in zip(shape, TENSOR, strict=True)]
    room = [e - most(n) * step for n, e, step in zip(shape, TENSOR, steps, strict=True)]
    view = w.view(tensor, [w.number(0, n) for n in room], shape, steps)
    w.copy(*((tile, view) if w.row.chance(0.5) else (view, tile)))


def _window_in_ub(w, shape, dtype):
    """A tile, perhaps of a higher rank, and the origin of a window in it."""
    holders = w.holders(shape, dtype)
    tile = w.row.among(holders) if holders else w.operand([most(n) + 1 for n in shape], dtype)
    sizes = (1, 1, *map(most, shape))[-len(tile.shape) :]
    return tile, [w.number(0, extent - n) for extent, n in zip(tile.shape, sizes, strict=True)]


def move(w):
    source, result, shape, turned, switches = _copy(w)
    side = w.row.weighted({"neither": 3, "source": 1, "result": 1})
    src, src_at = (
        _window_in_ub(w, shape, source) if side == "source" else (w.operand(shape, source), ())
    )
    dst, dst_at = (
        _window_in_ub(w, turned, result)
        if side == "result"
        else (w.operand(turned, result, written=True), ())
    )
    w.copy(src, dst, src_at, dst_at, " ".join(switches))


def reinterpret(w):
    """Integers only, since the bits of a NaN and the sign of a zero maximum are not promised."""
    integers = [name for name in DTYPES if not is_float(name)]
    source, result = w.dtype(integers), w.row.pick(integers)
    rows, words = w.row.between(1, 5), w.row.between(1, 9)
    shape, other = ((rows, words * 8 // size_of(name)) for name in (source, result))
    tile = w.copy(w.operand(shape, source), w.tile(shape, source))
    type = tile.type.replace(f"{shape[1]}x{source}", f"{other[1]}x{result}")
    alias = w.emit(f"tile.reinterpret {tile} : {tile.type} to {type}", type, other, result, "ub")
    w.keep(tile, role="aliased")
    w.keep(alias, role="aliased")


def crowd(w):
    """Tiles that take nearly all of UB that is free, so that the next must reuse their bytes."""
    dtype, count = w.row.pick(["f32", "f16", "i32", "i16"]), w.row.between(1, 3)
    free = UB_BYTES - sum(map(footprint, w.tiles())) - w.row.pick([8192, 4096, 2048])
    cols = w.row.pick([256, 1024, 64, 200, 4112])
    rows = free // count // ((cols * size_of(dtype) + 31) // 32 * 32)
    if rows < 1:
        return
    tensor = w.tensor(dtype, "crowd", shape=(rows, cols))
    tiles = [w.copy(tensor, w.tile((rows, cols), dtype)) for _ in range(count)]
    for other in tiles[1:] + tiles[:1]:
        w.op(w.row.pick(["add", "max", "mul"]), tiles[0], other, out=tiles[0])
    w.copy(tiles[0], tensor)


STATEMENTS = {load: 8, store: 9, move: 5, through_a_view: 2, reinterpret: 1, crowd: 2}
