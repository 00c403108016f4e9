"""Random whole-tensor graphs, against NumPy: `python -m fuzz.graphs FIRST LAST`.

Values stay small whole numbers, so every order of summation gives the same result.
"""

import sys
from math import prod

import numpy as np

from support.graphs import Program
from support.kernels import DTYPES, NAMES
from tileopt.dialects.kernel import TARGETS

EXTENTS = (0, 1, 1, 2, 3, 5, 8, 8, 17, 17, 33, 64, 70, 129, 300, 1000, 7001, 90001)
MOST_ELEMENTS = 200_000
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
LIMITS = {"f32": 2**22, "f16": 2**11, "i32": np.inf, "i16": np.inf, "i8": np.inf}


def random_program(seed):
    rng = np.random.default_rng(seed)
    p = Program(dynamic=rng.random() < 0.25)
    dtype = rng.choice(["f32", "f32", "f32", "f16", "i32", "i16", "i8"])
    suffix, loads = dtype[0], []

    def pick(items):
        return items[rng.integers(len(items))]

    def load(shape):
        loads.append(p.load(np.asarray(rng.integers(-3, 4, shape)).astype(DTYPES[dtype])))
        return loads[-1]

    def like(x):
        """A value of this shape: an old one, or a new tensor with some axes, in some order."""
        shape = x.array.shape
        if rng.random() < 0.5:
            return pick([v for v in values if v.array.shape == shape])
        kept = [axis for axis in range(len(shape)) if rng.random() < 0.7]
        kept = list(rng.permutation(kept)) if rng.random() < 0.3 else kept
        axes = [kept.index(axis) if axis in kept else None for axis in range(len(shape))]
        return p.view(load([shape[axis] for axis in kept]), axes, shape)

    def grow(x):
        rank, choice = x.array.ndim, rng.random()
        if choice < 0.35:
            name = pick(list(BINARY))
            return p.map(f"arith.{name}{suffix}", BINARY[name], x, pick([like(x), like(x), 2]))
        if choice < 0.45:
            name = "arith.cmpf.olt" if suffix == "f" else "arith.cmpi.slt"
            return p.map("arith.select", np.where, p.map(name, np.less, like(x), 1), x, like(x))
        if choice < 0.55:
            return p.transpose(x, [int(axis) for axis in rng.permutation(rank)])
        axes = [axis for axis in range(rank) if rng.random() < 0.5]
        exact = prod(x.array.shape) > 0
        kind = pick(["sum", "sum", "max", "min"] if exact else ["sum", "product"])
        kind = "product" if suffix == "i" and rng.random() < 0.15 else kind
        if kind == "sum" and np.abs(x.array, dtype=float).sum(tuple(axes)).max(initial=0) > 2**24:
            return x
        if choice < 0.75:
            return p.reduce(kind, x, axes)
        return p.map(f"arith.sub{suffix}", np.subtract, x, p.reduce(kind, x, axes, keep=True))

    rank = pick([0, 1, 2, 2, 2, 2, 3, 3, 3, 4])
    shapes = iter(lambda: rng.choice(EXTENTS, rank).tolist(), None)
    shape = next(s for s in shapes if prod(max(n, 1) for n in s) <= MOST_ELEMENTS)
    values = [load(shape)]
    for _ in range(rng.integers(1, 7)):
        with np.errstate(all="ignore"):
            new = grow(pick(values[-2:]))
        if np.abs(new.array, dtype=float).max(initial=0) < LIMITS[NAMES[new.array.dtype]]:
            values.append(new)
    for x in [values[-1], *(v for v in values[1:-1] if rng.random() < 0.3)]:
        fitting = [i for i, v in enumerate(loads) if v.array.shape == x.array.shape]
        p.store(x, loads.pop(pick(fitting)) if fitting and rng.random() < 0.4 else None)
    return p


def check_seed(seed):
    random_program(seed).check(targets=(None, list(TARGETS)[seed % len(TARGETS)]))


if __name__ == "__main__":
    failures = 0
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            check_seed(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {type(error).__name__}: {str(error)[:400]}", flush=True)
    sys.exit(bool(failures))
