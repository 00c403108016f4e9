"""Writes small kernels, and holds them to NumPy at tile level and on every target."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import ml_dtypes
import numpy as np

import tileopt
from tileopt.dialects.kernel import TARGETS

DTYPES = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
EPSILON = {"f16": 2.0**-10, "bf16": 2.0**-7, "f32": 2.0**-23}

REFUSED = {
    "pto": {
        "lanes-interpolation-*": "tile.bilinear_interpolation is not supported on PTO",
        # A merge of unequal lists goes through scratch as large as its result.
        "sorting-whole-sort-f*-10001": "ub overflows",
        "sorting-whole-sort-f32-8200-ui32": "ub overflows",
        "sorting-whole-topk-f16-9001-None-9001": "ub overflows",
        "sorting-merge-f*--5000x4200": "ub overflows",
        "cube-assembled-f32-l0": "must fill whole rows of its tile in l0b",
        "packed-*-by-hand*": "ascendc.asc_copy_gm2l0",
    },
}
"""By target and pattern: the cases of the op table that must be refused, and with what message."""


def refusal(name, target):
    """The message with which a target must refuse a case, or None if it must run it."""
    table = REFUSED.get(target, {})
    return next((message for pattern, message in table.items() if fnmatchcase(name, pattern)), None)


def is_float(dtype):
    return dtype in EPSILON


def random(shape, dtype, low=None, high=None, seed=0):
    """Floats from -4 to 4, or integers over their whole range, unless bounds are given."""
    rng = np.random.default_rng(seed)
    if is_float(dtype):
        bounds = -4 if low is None else low, 4 if high is None else high
        return np.asarray(rng.uniform(*bounds, shape)).astype(DTYPES[dtype])
    limits = np.iinfo(DTYPES[dtype])
    bounds = limits.min if low is None else low, limits.max if high is None else high
    return np.asarray(rng.integers(*bounds, shape, DTYPES[dtype], endpoint=True))


def check(
    source, arguments, expected, rtol=0.0, atol=0.0, targets=(None, *TARGETS), reparsed=TARGETS
):
    """Run `source` as written and lowered. Arrays with no `expected` entry must not change.

    For the `reparsed` targets, what runs is the printed IR.
    """
    for target in targets:
        kernel = tileopt.compile(source, target=target)
        if target in reparsed:
            kernel = tileopt.compile(kernel.ir, target=None)
        given = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
        kernel(*given)
        for position, got in enumerate(given):
            if not isinstance(got, np.ndarray):
                continue
            want, message = expected.get(position), f"argument {position}, target {target}"
            if want is None:
                assert got.tobytes() == arguments[position].tobytes(), message
                continue
            assert got.shape == np.shape(want), message
            if is_float(NAMES[got.dtype]):
                wide = (np.asarray(x).astype(np.float64) for x in (got, want))
                np.testing.assert_allclose(*wide, rtol, atol, err_msg=message)
            else:
                np.testing.assert_array_equal(got, want, err_msg=message)


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    shape: tuple = ()
    dtype: str = ""
    space: str | None = None

    def __str__(self):
        return self.name


def memref(shape, dtype, space=None, layout=None):
    body = "x".join([*("?" if n is None else str(n) for n in shape), dtype])
    return f"memref<{', '.join(filter(None, [body, layout, space and f'#tile.space<{space}>']))}>"


class Case:
    """A one-core kernel together with its arguments and what they must hold afterwards."""

    def __init__(self, rtol=0.0, atol=0.0):
        self.rtol, self.atol = rtol, atol
        self.parameters, self.arguments, self.expected, self.lines = [], [], {}, []

    def _fresh(self, type, *rest):
        return Value(f"%v{len(self.lines)}", type, *rest)

    def argument(self, given, type=None, dynamic=False, expected=None):
        """A GM tensor for an array, or a run-time scalar of `type` for a number."""
        name = f"%arg{len(self.arguments)}"
        if type is None:
            shape = (None,) * given.ndim if dynamic else given.shape
            value = Value(name, memref(shape, NAMES[given.dtype]), shape, NAMES[given.dtype])
        else:
            value = Value(name, type)
        if expected is not None:
            self.expected[len(self.arguments)] = expected
        self.parameters.append(value)
        self.arguments.append(given)
        return value

    def constant(self, number, type="index"):
        value = self._fresh(type.replace("ui", "i"))
        if is_float(type):
            bits = np.array(number, DTYPES[type]).view(f"u{DTYPES[type].itemsize}")
            number = hex(int(bits)) if not np.isfinite(number) else f"{float(number):.17e}"
        self.lines.append(f"{value} = arith.constant {number} : {value.type}")
        return value

    def indices(self, offsets):
        values = [x if isinstance(x, Value) else self.constant(x) for x in offsets]
        return f"[{', '.join(map(str, values))}]" if values else ""

    def tile(self, shape, dtype, space="ub"):
        value = self._fresh(memref(shape, dtype, space), tuple(shape), dtype, space)
        self.lines.append(f"{value} = memref.alloc() : {value.type}")
        return value

    def view(self, source, offsets, sizes, steps=None):
        """A subview. Each offset and size is a number or a `Value`."""
        shape = tuple(None if isinstance(n, Value) else n for n in sizes)
        layout = f"strided<[{', '.join('?' * len(shape))}], offset: ?>"
        type = memref(shape, source.dtype, source.space, layout)
        value = self._fresh(type, shape, source.dtype, source.space)
        parts = " ".join(
            f"[{', '.join(map(str, p))}]" for p in (offsets, sizes, steps or [1] * len(shape))
        )
        self.lines.append(f"{value} = memref.subview {source}{parts} : {source.type} to {type}")
        return value

    def copy(self, src, dst, src_at=(), dst_at=(), options=""):
        sides = f"{src}{self.indices(src_at)} to {dst}{self.indices(dst_at)}"
        self.lines.append(f"tile.copy {sides} {options} : {src.type}, {dst.type}")
        return dst

    def op(self, name, *ins, out, options=""):
        group = f"ins({', '.join(map(str, ins))} : {', '.join(v.type for v in ins)}) " * bool(ins)
        self.lines.append(f"tile.{name} {group}outs({out} : {out.type}) {options}")
        return out

    def load(self, array, space="ub"):
        """A tile that holds `array`."""
        return self.copy(self.argument(array), self.tile(array.shape, NAMES[array.dtype], space))

    def element(self, source, place):
        indices, value = self.indices(place), self._fresh(source.dtype)
        self.lines.append(f"{value} = memref.load {source}{indices} : {source.type}")
        return value

    def expect(self, tile, expected, dtype=None, options=""):
        """Store a tile, which must hold `expected`."""
        expected = np.asarray(expected)
        blank = random(expected.shape, dtype or tile.dtype, seed=99)
        self.copy(tile, self.argument(blank, expected=expected), options=options)

    @property
    def source(self):
        parameters = ", ".join(f"{value}: {value.type}" for value in self.parameters)
        head = f"func.func @kernel({parameters}) attributes {{tile.kernel, tile.cores = 1}} {{"
        return "\n  ".join([head, *self.lines, "func.return"]) + "\n}\n"

    def check(self, **options):
        assert self.expected
        check(self.source, self.arguments, self.expected, self.rtol, self.atol, **options)
