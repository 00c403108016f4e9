"""Each op of arith and math on tensors, against NumPy."""

import math
import operator
from itertools import cycle

import numpy as np
import pytest

import tileopt
from support.graphs import Program
from support.kernels import DTYPES, random
from tileopt.passes.schedule.formulas import FORMULAS

EDGES = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 0.7, -0.7, 3.0, 2047.0, np.inf, -np.inf, np.nan]
ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
TARGETS = (None,)
"""The tile ops have their own tests on each target."""
erf = np.vectorize(math.erf)


def pairs(values, dtype):
    """Every pair, as two matrices."""
    return [grid.astype(DTYPES[dtype]) for grid in np.meshgrid(values, values)]


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def on_unsigned(function):
    def apply(x, y):
        result = function(unsigned(x), unsigned(y))
        return result if result.dtype == bool else result.view(x.dtype)

    return apply


def to(dtype):
    return lambda x: x.astype(DTYPES[dtype])


def store(p, x):
    p.store(p.map("arith.uitofp", to("f16"), x) if x.array.dtype == bool else x)


def results(p):
    given = [x.copy() for x in p.arguments]
    tileopt.compile(p.source(), target=None)(*given)
    return [given[position] for position in p.expected]


def float_predicates():
    def unordered(x, y):
        return np.isnan(x) | np.isnan(y)

    table = {"uno": unordered, "ord": lambda x, y: ~unordered(x, y)}
    table |= {"true": lambda x, y: np.ones(x.shape, bool)}
    table |= {"false": lambda x, y: np.zeros(x.shape, bool)}
    for name, holds in ORDERS.items():
        table[f"o{name}"] = lambda x, y, holds=holds: holds(x, y) & ~unordered(x, y)
        table[f"u{name}"] = lambda x, y, holds=holds: holds(x, y) | unordered(x, y)
    return {f"arith.cmpf.{name}": function for name, function in table.items()}


FLOAT_BINARY = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    **float_predicates(),
}
FLOAT_UNARY = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}
INTEGER_BINARY = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxui": on_unsigned(np.maximum),
    "arith.minui": on_unsigned(np.minimum),
    **{f"arith.cmpi.{'s' * (n[0] in 'lg')}{n}": holds for n, holds in ORDERS.items()},
    **{f"arith.cmpi.u{n}": on_unsigned(holds) for n, holds in ORDERS.items() if n[0] in "lg"},
}
SHIFTS = {
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": on_unsigned(np.right_shift),
}
INEXACT = {
    "math.exp": np.exp,
    "math.log": np.log,
    "math.sqrt": np.sqrt,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.tanh": np.tanh,
    "math.erf": erf,
}


def binary_program(table, x, y, number):
    """Each op on two tensors, and in turn with a scalar on one side, the other or both."""
    p = Program()
    x, y = p.load(x), p.load(y)
    scalar = p.splat(number, x, at_run_time=True)
    forms = cycle([(x, scalar), (number, y), (scalar, number)])
    for name, function in table.items():
        for operands in ((x, y), next(forms)):
            store(p, p.map(name, function, *operands))
    return p


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_floats_with_nan_and_infinities(dtype):
    binary_program(FLOAT_BINARY, *pairs(EDGES, dtype), 1.5).check(targets=TARGETS)


@pytest.mark.parametrize("dtype", ["i8", "i32"])
def test_integers_wrap(dtype):
    limits = np.iinfo(DTYPES[dtype])
    x, y = pairs([limits.min, limits.min + 1, -77, -1, 0, 1, 3, 100, limits.max], dtype)
    p = binary_program(INTEGER_BINARY, x, y, -77)
    for name, function in SHIFTS.items():
        p.store(p.map(name, function, p.load(x), 3))
    p.store(p.map("math.absi", np.abs, p.load(x)))
    p.check(targets=TARGETS)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_rounding_keeps_the_sign_of_zero(dtype):
    p = Program()
    x = p.load(np.array([*EDGES[:-1], 1023.5, -1023.5, 65504], DTYPES[dtype]))
    for name, function in FLOAT_UNARY.items():
        p.store(p.map(name, function, x))
    assert [x.tobytes() for x in results(p)] == [x.tobytes() for x in p.expected.values()]


@pytest.mark.parametrize("dtype", ["i8", "i16", "i32"])
def test_casts_of_integers(dtype):
    p = Program()
    x = p.load(random((3, 37), dtype))
    bits = 8 * x.array.itemsize
    for wide in (n for n in (16, 32, 64) if n > bits):
        p.store(p.map("arith.extsi", to(f"i{wide}"), x))
        if bits < 32:
            p.store(p.map("arith.extui", lambda x, n=wide: unsigned(x).astype(f"i{n // 8}"), x))
    for narrow in (n for n in (8, 16) if n < bits):
        p.store(p.map("arith.trunci", to(f"i{narrow}"), x))
    store(p, p.map("arith.trunci", lambda x: x % 2 == 1, x))
    for real in ("f16", "f32", "bf16")[: 2 if bits == 32 else 3]:
        p.store(p.map("arith.sitofp", to(real), x))
        p.store(p.map("arith.uitofp", lambda x, real=real: to(real)(unsigned(x)), x))
    signed = p.load(random((3, 37), "f32", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1))
    p.store(p.map("arith.fptosi", to(dtype), signed))
    positive = p.load(random((3, 37), "f32", 0, 2**bits - 1))
    p.store(p.map("arith.fptoui", lambda x: to(f"u{dtype}")(x).view(DTYPES[dtype]), positive))
    p.check(targets=TARGETS)


def test_casts_of_floats():
    p = Program()
    x = p.load(random((3, 37), "f32", -7e4, 7e4))
    for narrow in ("f16", "bf16"):
        p.store(p.map("arith.extf", to("f32"), p.map("arith.truncf", to(narrow), x)))
    p.store(p.map("arith.bitcast", lambda x: x.view(np.int32), x))
    p.check(targets=TARGETS)


def test_truth_values():
    p = Program()
    x, line = p.load(random((9, 37), "f32")), p.load(random((9,), "f32"))
    a = p.map("arith.cmpf.olt", np.less, x, 0.0)
    b = p.view(p.map("arith.cmpf.ogt", np.greater, line, 0.0), [0, None], (9, 37))
    for name in ("andi", "ori", "xori", "cmpi.eq", "cmpi.ne"):
        store(p, p.map(f"arith.{name}", INTEGER_BINARY[f"arith.{name}"], a, b))
    store(p, p.map("arith.xori", np.bitwise_xor, a, True))
    store(p, p.map("arith.select", np.where, a, b, False))
    p.store(p.map("arith.extui", to("i8"), a))
    p.store(p.map("arith.extsi", lambda x: -to("i32")(x), b))
    p.store(p.map("arith.sitofp", lambda x: -to("f32")(x), a))
    p.store(p.map("arith.select", np.where, b, 2.0, x))
    p.store(p.map("arith.select", np.where, a, p.load(random((9, 37), "i8")), 5))
    for kind in ("max", "min"):
        store(p, p.reduce(kind, p.map("arith.andi", np.bitwise_and, a, b), [1]))
    p.check(targets=TARGETS)


@pytest.mark.parametrize("name", INEXACT)
def test_relative_error(name):
    """The bound that docs/linalg.md states, from the smallest normal numbers on."""
    x = np.concatenate([np.geomspace(1e-37, 80, 20000), np.linspace(0, 6, 40000), [1e30, np.inf]])
    p = Program()
    x = p.load(np.concatenate([x, -x, [np.nan]]).astype(np.float32))
    p.store(p.map(name, lambda x: to("f32")(INEXACT[name](x.astype(np.float64))), x))
    p.check(rtol=3e-7, targets=TARGETS)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_fma_does_not_round_its_product(dtype):
    p = Program()
    x, y = (random((500,), dtype, seed=seed) for seed in (1, 2))
    x[:3] = np.inf, np.nan, 0
    z = np.where(np.arange(500) % 2, -(x * y), random((500,), dtype))

    def exact(*operands):
        x, y, z = (v.astype(np.float64) for v in operands)
        return to(dtype)(x * y + z)

    p.store(p.map("math.fma", exact, *map(p.load, (x, y, z))))
    p.check(rtol=float(np.finfo(DTYPES[dtype]).eps), targets=TARGETS)


def test_power():
    p = Program()
    x, y = p.load(random((3, 37), "f32", 0.1, 4)), p.load(random((3, 37), "f32"))
    for operands in ((x, y), (y, 3.0), (2.0, y)):
        p.store(p.map("math.powf", np.power, *operands))
    p.check(rtol=1e-5, targets=TARGETS)


def test_arithmetic_on_splats_stays_scalar():
    p = Program()
    x = p.load(random((100,), "f32"))
    scale = p.map("arith.divf", np.divide, 1.0, p.splat(3.0, x, at_run_time=True))
    p.store(p.map("arith.mulf", np.multiply, scale, x))
    source = p.source()
    assert "arith.divf" in source
    assert "tile.fill" not in source


@pytest.mark.parametrize(
    ("name", "dtype", "message"),
    [
        ("math.atan2", "f32", "math.atan2 is not supported on tensors"),
        ("arith.divsi", "i32", "arith.divsi is not supported on tensors"),
        ("arith.addi", "i64", "arith.addi of i64 is not supported on tensors"),
        ("arith.shli", "i32", "arith.shli by an amount that varies is not supported"),
    ],
)
def test_refusals(name, dtype, message):
    assert (name in FORMULAS) == (name in ("arith.addi", "arith.shli"))
    p = Program()
    x = p.load(random((4,), dtype))
    p.store(p.map(name, np.add, x, x))
    with pytest.raises(tileopt.CompileError, match=message):
        p.source()
