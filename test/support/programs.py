"""Random vector kernels, to hold each target to the tile-level run.

They use only exact ops, so that results must agree bit for bit.
"""

from contextlib import contextmanager
from random import Random

from support.kernels import Case, Value, random

_SHAPES = [(4, 32), (5, 21), (9, 1), (3, 70), (1, 16)]
_EXACT = {
    "i16": ["add", "sub", "mul", "max", "bitwise_xor", "bitwise_and"],
    "i32": ["add", "sub", "min", "bitwise_or"],
    "f16": ["max", "min"],
    "i8": ["bitwise_xor", "max"],
}
_TENSOR = (12, 80)


class Program:
    def __init__(self, seed):
        self.rng, self.case = Random(seed), Case()
        self.dtype = self.rng.choice(list(_EXACT))
        self.tensors = [
            self.case.argument(random(_TENSOR, self.dtype, seed=i), dynamic=self.rng.random() < 0.5)
            for i in range(3)
        ]
        self.counters = [self.case.argument(n, "index") for n in (0, 1, 2, 3)]
        self.tiles, self.depth = [], 0
        self.block(8)

    def block(self, most):
        outer = len(self.tiles)
        for _ in range(self.rng.randint(2, most)):
            statements = [
                self.new,
                self.load,
                self.store,
                self.compute,
                self.compute,
                self.move,
                self.element,
            ]
            nested = [self.loop, self.loop, self.branch] * (self.depth < 3)
            self.rng.choice(statements + nested if self.tiles else [self.new])()
        for tile in self.rng.sample(self.tiles[outer:], (len(self.tiles) - outer + 1) // 2):
            self.store(tile)
        del self.tiles[outer:]

    def scalar(self, text, type="index"):
        value = Value(f"%s{len(self.case.lines)}", type)
        self.case.lines.append(f"{value} = arith.{text}")
        return value

    def number(self, low, high):
        """A constant, or a run-time value, from `low` to `high`."""
        if self.rng.random() < 0.5:
            return self.rng.randint(low, high)
        scale, span, start = (
            self.case.constant(n) for n in (self.rng.choice([1, 5, 16, 32]), high - low + 1, low)
        )
        scaled = self.scalar(f"muli {self.rng.choice(self.counters)}, {scale} : index")
        if self.rng.random() < 0.7:
            return self.scalar(
                f"addi {self.scalar(f'remsi {scaled}, {span} : index')}, {start} : index"
            )
        return (
            self.scalar(f"minsi {scaled}, {self.case.constant(high)} : index") if low <= 0 else low
        )

    def views(self, count):
        """Tiles or views of one shape."""
        tiles = [self.rng.choice(self.tiles) for _ in range(count)]
        if self.rng.random() < 0.6:
            return [
                self.rng.choice([t for t in self.tiles if t.shape == tiles[0].shape]) for _ in tiles
            ]
        limits = [self.rng.randint(1, min(t.shape[axis] for t in tiles)) for axis in (0, 1)]
        sizes = [self.number(0, n) if self.rng.random() < 0.3 else n for n in limits]
        sizes = [size or 1 for size in sizes]
        return [
            self.case.view(
                t, [self.number(0, n - m) for n, m in zip(t.shape, limits, strict=True)], sizes
            )
            for t in tiles
        ]

    def origin(self):
        return [self.number(-2 * (self.rng.random() < 0.2), n) for n in _TENSOR]

    def new(self):
        self.tiles.append(tile := self.case.tile(self.rng.choice(_SHAPES), self.dtype))
        self.load(tile)

    def load(self, tile=None):
        self.case.copy(self.rng.choice(self.tensors), tile or self.views(1)[0], self.origin())

    def store(self, tile=None):
        self.case.copy(
            tile or self.views(1)[0], self.rng.choice(self.tensors[1:]), dst_at=self.origin()
        )

    def compute(self):
        out, *ins = self.views(3)
        if self.rng.random() < 0.2:
            self.case.op("fill", self.case.constant(self.rng.randint(1, 9), self.dtype), out=out)
        else:
            self.case.op(self.rng.choice(_EXACT[self.dtype]), *ins, out=out)

    def move(self):
        self.case.copy(*self.views(2))

    def element(self):
        source, target = (self.rng.choice(self.tiles + self.tensors[i:]) for i in (0, 1))
        places = [
            [self.number(0, n - 1) for n in (x.shape if x.space else _TENSOR)]
            for x in (source, target)
        ]
        value = self.case.element(source, places[0])
        self.case.lines.append(
            f"memref.store {value}, {target}{self.case.indices(places[1])} : {target.type}"
        )

    @contextmanager
    def nested(self, heading):
        self.case.lines.append(heading + " {")
        self.depth += 1
        yield
        self.depth -= 1
        self.case.lines.append("}")

    def loop(self):
        step = self.rng.choice([1, 4, 16])
        zero, by = self.case.constant(0), self.case.constant(step)
        trips = self.rng.choice([*self.counters[:4], self.case.constant(2)])
        stop = self.scalar(f"muli {trips}, {by} : index")
        counter = Value(f"%i{len(self.case.lines)}", "index")
        with self.nested(f"scf.for {counter} = {zero} to {stop} step {by}"):
            self.counters += [counter] * 4
            if self.rng.random() < 0.3:
                self.case.copy(
                    self.rng.choice(self.tiles),
                    self.rng.choice(self.tensors[1:]),
                    dst_at=self.rng.sample([counter, zero], 2),
                )
            self.block(4)
            del self.counters[-4:]

    def branch(self):
        a, b = (self.rng.choice(self.counters) for _ in range(2))
        condition = self.scalar(f"cmpi {self.rng.choice(['slt', 'sge'])}, {a}, {b} : index", "i1")
        with self.nested(f"scf.if {condition}"):
            self.block(3)
            if self.rng.random() < 0.5:
                self.case.lines.append("} else {")
                self.block(3)
