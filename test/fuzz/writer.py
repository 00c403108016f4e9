"""A kernel being written: what is in scope, and how to get an operand of any shape and type."""

from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from math import prod

import numpy as np

from fuzz.tape import Row
from support.kernels import DTYPES, Case, Value, is_float, memref, random

_ROWS = [1, 2, 3, 4, 5, 8, 9, 16, 17]
_COLUMNS = [16, 32, 64, 1, 3, 8, 21, 33, 48, 70, 129]
TENSOR = (20, 96)
"""The shape of a shared tensor, or of one core's part of it."""
_SMALL = [(1, 1, 96), (3, 20, 1), (2, 3, 5), (1, 1, 1), (1, 7, 33)]
"""Tensors that most windows are too large for."""


@dataclass(frozen=True)
class Known(Value):
    """A value that later statements may use. An index lies from `low` to `high`."""

    born: tuple = ()
    low: int = 0
    high: int = 0
    role: str = ""


def most(extent):
    return extent.high if isinstance(extent, Value) else extent


def size_of(dtype):
    return DTYPES[dtype].itemsize


def round_up(number, unit):
    return -(-number // unit) * unit


def footprint(tile):
    """Bytes that a tile takes at most, with its padding."""
    *outer, cols = tile.shape
    if tile.space == "ub":
        return prod(outer) * round_up(cols * size_of(tile.dtype), 32)
    return prod(round_up(n, 32) for n in tile.shape) * size_of(tile.dtype)


class Writer(Case):
    """Every tile in scope is wholly defined, and every index has a known range."""

    def __init__(self, tape):
        super().__init__()
        self.rows = [Row(*entry) for entry in enumerate(tape)][::-1]
        self.row = self.rows.pop()
        self.scope, self.constants, self.tensors = [], {}, {}
        self.depth, self.runs = 0, 1
        """How deep the current block lies, and how often it runs at most."""
        self.spent = {}
        """By accumulator: the magnitude that products may have added to it."""
        self.partners = {}
        """By carried tile: a name that it shares with those that may take its place."""
        self.bounds = {}
        """By position: the relative error allowed in an argument. The others are exact."""
        self.cores = self.row.weighted({1: 6, 2: 1, 3: 1})
        self._births = count()

    @property
    def source(self):
        return super().source.replace("tile.cores = 1", f"tile.cores = {self.cores}")

    def known(self, value, **facts):
        born = self.row.number, self.row.used
        return Known(**{**asdict(value), "born": born, **facts})

    def keep(self, value, **facts):
        self.scope.append(value := self.known(value, **facts))
        return value

    def name(self, type, *rest):
        return Value(f"%x{next(self._births)}", type, *rest)

    def emit(self, text, type, *rest):
        value = self.name(type, *rest)
        self.lines.append(f"{value} = {text}")
        return value

    def constant(self, number, type="index"):
        if (number, type) not in self.constants:
            self.constants[number, type] = super().constant(number, type)
        return self.constants[number, type]

    @contextmanager
    def nested(self, runs=1):
        saved = self.row, self.scope[:], dict(self.constants), self.depth, self.runs
        self.depth, self.runs = self.depth + 1, self.runs * runs
        yield
        self.row, self.scope, self.constants, self.depth, self.runs = saved

    # Indices

    def variable(self):
        """A run-time index: often the latest, such as a loop's counter."""
        indices = [v for v in self.scope if v.type == "index"]
        if indices and self.row.chance(0.85):
            return indices[-1] if self.row.chance(0.5) else self.row.among(indices)
        return self.keep(self.given(self.row.between(0, 3)))

    def given(self, number):
        """An index that the compiler cannot know."""
        return self.known(self.argument(number, "index"), low=number, high=number)

    def arith(self, name, x, y, low, high):
        y = y if isinstance(y, Value) else self.constant(y)
        return self.known(self.emit(f"arith.{name} {x}, {y} : index", "index"), low=low, high=high)

    def scaled(self, x, factor):
        return x if factor == 1 else self.arith("muli", x, factor, x.low * factor, x.high * factor)

    def shifted(self, x, by):
        return self.arith("addi", x, by, x.low + by, x.high + by) if by else x

    def number(self, low, high, unit=1, dynamic=0.35):
        """A multiple of `unit` from `low` to `high`: a constant, or a run-time value."""
        row, low, high = self.row, -(-low // unit), high // unit
        if low == high or not row.chance(dynamic):
            return row.between(low, high) * unit
        x = self.variable()
        fitting = [n for n in (1, 2, 5, 8, 16, 32) if (x.high - x.low) * n <= high - low]
        if fitting and row.chance(0.7):
            x = self.scaled(x, row.pick(fitting))
            if not low <= x.low <= x.high <= high or row.chance(0.3):
                x = self.shifted(x, row.between(low - x.low, high - x.high))
        elif x.low >= 0 and row.chance(0.5):
            x = self.arith(row.pick(["remsi", "remui"]), x, high - low + 1, 0, high - low)
            x = self.shifted(x, low)
        else:
            x = self.arith("maxsi", x, low, max(x.low, low), max(x.high, low))
            x = self.arith("minsi", x, high, min(x.low, high), min(x.high, high))
        return self.scaled(x, unit)

    def condition(self):
        if flags := [v for v in self.scope if v.type == "i1" and self.row.chance(0.5)]:
            return self.row.among(flags)
        x, relation = self.variable(), self.row.pick(["sge", "slt", "eq", "ne", "sgt", "sle"])
        y = self.constant(self.row.between(x.low, x.high + 1))
        return self.emit(f"arith.cmpi {relation}, {x}, {y} : index", "i1")

    # Scalars

    def literal(self, dtype):
        number = self.row.pick([1, 2, 0, -1, 3, -5, 7, 100, -128])
        return number * self.row.pick([1, 0.5, 0.3]) if is_float(dtype) else number

    def scalar(self, dtype):
        type = dtype.replace("ui", "i")
        if (held := [v for v in self.scope if v.type == type]) and self.row.chance(0.7):
            return self.row.among(held)
        if self.row.chance(0.3):
            return self.keep(self.argument(self.literal(type), type))
        return self.constant(self.literal(type), type)

    # Tensors

    def data(self, shape, dtype, limit=None):
        """Arbitrary values, or whole numbers up to `limit`."""
        seed = len(self.arguments)
        if limit is None:
            return random(shape, dtype, seed=seed)
        return random(shape, "i32", -limit, limit, seed).astype(DTYPES[dtype])

    def tensor(self, dtype, role, limit=None, shape=TENSOR):
        """The tensor for a role. All cores read an "input", and each has its part of any other."""
        cores, key = 1 if role == "input" else self.cores, (dtype, role, limit, shape)
        if key not in self.tensors:
            axis = self.row.between(0, len(shape) - 1)
            whole = [n * cores if i == axis else n for i, n in enumerate(shape)]
            given = self.data(whole, dtype, limit)
            self.tensors[key] = self.argument(given, dynamic=self.row.chance(0.4)), axis
        tensor, axis = self.tensors[key]
        if cores == 1:
            return tensor
        start = self.scaled(self.core(), shape[axis])
        return self.view(tensor, [start if i == axis else 0 for i in range(len(shape))], shape)

    def core(self):
        if "core" not in self.constants:
            core = self.emit("tile.core_id", "index")
            self.constants["core"] = self.keep(core, high=self.cores - 1)
        return self.constants["core"]

    def window(self, shape, dtype, role, limit=None, unit=1):
        """A tensor and an origin in it for a window, which now and then hangs over an edge."""
        rank = self.row.pick([max(len(shape), 2)] * 6 + [len(shape), 3])
        extents = (self.row.pick(_SMALL) if self.row.chance(0.15) else (3, *TENSOR))[-rank:]
        tensor, origin = self.tensor(dtype, role, limit, extents), []
        sizes = (1, 1, *map(most, shape))[-rank:]
        for axis, (size, extent) in enumerate(zip(sizes, extents, strict=True)):
            step = unit if axis == rank - 1 else 1
            if self.row.chance(0.2):
                origin.append(self.number(-size, extent, step))
            else:
                origin.append(self.number(0, max(0, extent - size)))
        return tensor, origin

    def observe(self, tile, bound=None, dtype=None):
        """Store a tile where nothing else is stored. Trips of a loop tend to get a place each."""
        slots = 3 if self.runs > 1 else 1
        slot = self.number(0, slots - 1, dynamic=1)
        if self.cores > 1:
            first = self.scaled(self.core(), slots)
            slot = self.arith("addi", first, slot, 0, 0) if slots > 1 else first
        if bound is not None:
            self.bounds[len(self.arguments)] = bound
        sink = self.argument(self.data((slots * self.cores, *tile.shape), dtype or tile.dtype))
        self.copy(tile, sink, dst_at=[slot, *[0] * len(tile.shape)])

    # Tiles

    def tiles(self, space="ub", dtypes=DTYPES):
        return [v for v in self.scope if v.space == space and v.dtype in dtypes]

    def dtype(self, allowed=DTYPES):
        if (tiles := self.tiles("ub", allowed)) and self.row.chance(0.85):
            return self.row.among(tiles).dtype
        return self.row.pick([name for name in ("f32", "f16", "i32", *DTYPES) if name in allowed])

    def shape(self, dtype, ranks=(1, 2, 3), dynamic=0.2):
        """Extents for an op: those of a tile in scope, of a part of one, or new ones."""
        row = self.row
        tiles = [t for t in self.tiles("ub", [dtype]) if len(t.shape) in ranks]
        if tiles and row.chance(0.85):
            shape = row.among(tiles).shape
        else:
            rank = row.pick([n for n in (2, 2, 2, 2, 2, 1, 3) if n in ranks])
            rows = row.pick(_ROWS[:5] if rank == 3 else _ROWS)
            shape = (2, rows, row.pick(_COLUMNS))[-rank:]
        if row.chance(0.45):
            shape = [row.between(1, n) if row.chance(0.6) else n for n in shape]
            shape = [self.extent(n) if row.chance(dynamic) else n for n in shape]
        return tuple(shape)

    def extent(self, limit):
        """A run-time extent up to `limit`, which may be zero."""
        found = self.number(0, limit, dynamic=1)
        return self.known(found, high=limit)

    def part(self, tile, shape):
        """A view of `shape` somewhere in a tile, whose leading axes it may drop."""
        if tile.shape == tuple(shape):
            return tile
        dropped = len(tile.shape) - len(shape)
        sizes, offsets, steps = (*[1] * dropped, *shape), [], []
        units = [*[1] * (len(sizes) - 1), 32 // size_of(tile.dtype) if self.row.chance(0.6) else 1]
        for size, extent, unit in zip(map(most, sizes), tile.shape, units, strict=True):
            steps.append(2 if 1 < size <= (extent + 1) // 2 and self.row.chance(0.1) else 1)
            offsets.append(self.number(0, extent - (size - 1) * steps[-1] - 1, unit))
        view = self.slice(tile, offsets, shape, steps)
        is_kept = None not in view.shape and self.row.chance(0.1)
        return self.keep(view, role="view") if is_kept else view

    def slice(self, tile, offsets, shape, steps=None):
        """A subview without the leading axes that `shape` lacks."""
        dropped = len(tile.shape) - len(shape)
        view = self.view(tile, offsets, (*[1] * dropped, *shape), steps)
        layout = f"strided<[{', '.join('?' * len(shape))}], offset: ?>"
        type = memref(view.shape[dropped:], tile.dtype, tile.space, layout)
        self.lines[-1] = self.lines[-1].removesuffix(view.type) + type
        return Value(view.name, type, view.shape[dropped:], tile.dtype, tile.space)

    def fill(self, tile):
        """Define a whole tile from GM."""
        role = self.row.pick(["input", "shared"])
        tensor, origin = self.window(tile.shape, tile.dtype, role)
        return self.copy(tensor, tile, origin)

    def holders(self, shape, dtype):
        """The tiles that have room for `shape` on their last axes."""
        limits = tuple(map(most, shape))
        return [
            t
            for t in self.tiles("ub", [dtype])
            if len(t.shape) >= len(shape) and np.all(np.array(t.shape[-len(shape) :]) >= limits)
        ]

    def operand(self, shape, dtype, written=False):
        """A tile or a view of one. If it is new and `written`, it holds nothing yet."""
        limits = tuple(map(most, shape))
        if (holders := self.holders(shape, dtype)) and not self.row.chance(
            0.25 if written else 0.1
        ):
            return self.part(self.row.among(holders), shape)
        tile = self.keep(self.tile(limits, dtype))
        if not written or limits != tuple(shape):
            self.fill(tile)
        return self.part(tile, shape)

    def table(self, array):
        """A private tile that holds an array."""
        return self.load(np.ascontiguousarray(array))

    def whole_numbers(self, shape, dtype):
        """A private tile of whole numbers within 128 of zero, whose sums are exact in any order."""
        tile = self.tile(limits := tuple(map(most, shape)), dtype)
        if self.row.chance(0.4):
            narrow = self.op("cast", self.operand(limits, dtype), out=self.tile(limits, "i8"))
            self.op("cast", narrow, out=tile)
        else:
            tensor, origin = self.window(limits, dtype, "input", limit=9)
            self.copy(tensor, tile, origin)
        return self.part(tile, shape)
