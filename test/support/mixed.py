"""Writes small kernels that mix cube and vector work."""

from contextlib import contextmanager

import numpy as np

from support.kernels import Case, Value, check, random
from tileopt import program
from tileopt.dialects.text import make_context, to_text
from tileopt.passes.split_cores import SplitCores


class Mixed(Case):
    @contextmanager
    def region(self, heading):
        self.lines.append(f"{heading} {{")
        yield
        self.lines.append("}")

    @contextmanager
    def loop(self, stop):
        stop = stop if isinstance(stop, Value) else self.constant(stop)
        start, step, counter = self.constant(0), self.constant(1), self._fresh("index")
        with self.region(f"scf.for {counter} = {start} to {stop} step {step}"):
            yield counter

    def value(self, text, type="index"):
        self.lines.append(f"{(value := self._fresh(type))} = {text}")
        return value

    def half(self, rows):
        """The first of this vector core's rows."""
        return self.value(
            f"arith.muli {self.value('tile.sub_core_id')}, {self.constant(rows)} : index"
        )

    def product(self, a, b):
        out, true = self.tile((a.shape[0], b.shape[1]), "f32", "l0c"), self.constant(1, "i1")
        return self.op("mma", a, b, out=out, options=f"init {true}")

    def to(self, tile, space, dtype=None, at=(), shape=None):
        return self.copy(tile, self.tile(shape or tile.shape, dtype or tile.dtype, space), at)

    def split(self, disable=()):
        module = program.load(program.Source("mixed", self.source), disable=disable)
        SplitCores().apply(make_context(), module)
        return to_text(module)

    def check_split(self, disable=()):
        check(text := self.split(disable), self.arguments, self.expected, targets=[None])
        return text


def whole(*shape, seed=0):
    return random(shape, "i32", -2, 2, seed).astype(np.float16)


def wide(x):
    return x.astype(np.float32)
