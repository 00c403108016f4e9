"""Statements that pass data between the cube and the vector cores, directly or through GM.

What goes to the cube is first made whole and small, so that its sums stay exact.
"""

from fuzz import cube, moves, scalars, vector
from fuzz.moves import swapped

_EXTENTS = [16, 32, 48, 5, 17, 2, 24]


def _shape(w):
    return w.row.pick(_EXTENTS), w.row.pick(_EXTENTS)


def _matrix(w):
    """A whole f32 tile in UB."""
    tiles = [t for t in w.tiles("ub", ["f32"]) if len(t.shape) == 2 and not t.role]
    if (tiles := [t for t in tiles if max(t.shape) <= 64]) and w.row.chance(0.8):
        return w.row.among(tiles)
    return w.fill(w.keep(w.tile(_shape(w), "f32")))


def _small(w, tile):
    whole = w.op("cast", tile, out=w.tile(tile.shape, "i8"))
    w.op("clamp", whole, w.constant(-2, "i8"), w.constant(2, "i8"), out=whole)
    return w.op("cast", whole, out=w.tile(tile.shape, "f16"))


def _multiply(w, left):
    (m, k), n = left.shape, w.row.pick(_EXTENTS)
    right, out = cube.in_l1(w, (k, n), left.dtype, "small"), w.tile((m, n), "f32", "l0c")
    cube.mma(w, left, right, out, True)
    return out


def _to_cube(w, tile, space):
    turn = "transpose" * w.row.chance(0.2)
    shape = swapped(tile.shape) if turn else tile.shape
    return w.copy(_small(w, tile), w.tile(shape, w.row.pick(["f16", "f32"]), space), options=turn)


def _to_vector(w, tile, dtype="f32"):
    turn = "transpose" * w.row.chance(0.15)
    shape = swapped(tile.shape) if turn else tile.shape
    options = " ".join([turn, "relu" * w.row.chance(0.2)])
    return w.copy(tile, w.tile(shape, dtype), options=options)


def _row_wise(w, tile):
    """Take the largest of each row, or now and then of each column, from it. Returns those."""
    dim = int(w.row.chance(0.85))
    peaks = w.tile(tuple(1 if axis == dim else n for axis, n in enumerate(tile.shape)), "f32")
    w.op("reduce_max", tile, out=peaks, options=f"dim = {dim}")
    w.op("sub", tile, w.op("broadcast", peaks, out=w.tile(tile.shape, "f32")), out=tile)
    return peaks


def feed(w):
    w.keep(_to_cube(w, _matrix(w), "l1"), role="small")


def fetch(w):
    """A sum, or some of its rows, goes to UB."""
    if not (sums := w.tiles("l0c")):
        return round_trip(w)
    rows, cols = (tile := w.row.among(sums)).shape
    if w.row.chance(0.3):
        size = w.row.between(1, rows)
        tile = w.view(tile, [w.number(0, rows - size), 0], (size, cols))
    is_half = tile.dtype == "f32" and w.row.chance(0.3)
    return w.keep(_to_vector(w, tile, "f16" if is_half else tile.dtype))


def round_trip(w):
    """Products with row-wise work between them, some of which is needed again at the end."""
    left, kept = cube.in_l1(w, _shape(w), "f16", "small"), []
    if w.row.chance(0.3):
        left = _to_cube(w, _matrix(w), "l1")
    for _ in range(w.row.pick([1, 1, 1, 0, 2, 3])):
        tile = _to_vector(w, _multiply(w, left))
        kept.append(_row_wise(w, tile))
        left = _to_cube(w, tile, w.row.pick(["l1", "l1", "l0a"]))
    tile = _to_vector(w, _multiply(w, left))
    for peaks in kept:
        if all(n in (1, extent) for n, extent in zip(peaks.shape, tile.shape, strict=True)):
            w.op("add", tile, w.op("broadcast", peaks, out=w.tile(tile.shape, "f32")), out=tile)
    if totals := [t for t in w.tiles("ub", ["f32"]) if t.shape == tile.shape and not t.role]:
        total = w.row.among(totals)
        w.op("add", total, tile, out=total)
    w.keep(tile)


def rows(w):
    w.keep(_row_wise(w, _matrix(w)))


def publish(w):
    """Store to a tensor that the cube loads from."""
    tile = _small(w, _matrix(w))
    tensor, origin = w.window(tile.shape, "f16", "shared", 2)
    w.copy(tile, tensor, dst_at=origin)


def collect(w):
    """Load from a tensor that the cube stores to, or overwrite part of it."""
    tensor, origin = w.window((tile := _matrix(w)).shape, "f32", "result")
    if w.row.chance(0.7):
        w.copy(tensor, tile, origin)
    else:
        w.copy(tile, tensor, dst_at=origin)


_CROSSINGS = {round_trip: 14, fetch: 8, feed: 6, rows: 5, publish: 7, collect: 7}
_CUBE = {cube.product: 10, cube.drain: 8, cube.reload: 4, cube.spill: 1, scalars.index: 2}
STATEMENTS = _CROSSINGS | _CUBE
WITH_ANY_VECTOR_WORK = STATEMENTS | {
    statement: -(-weight // 2)
    for statement, weight in (moves.STATEMENTS | vector.STATEMENTS).items()
}
