"""Holds each expansion to the bound that docs/expansions.md gives, against f64 or integers."""

from itertools import product

import numpy as np
import pytest

import tileopt
from support.cases.shaping import broadcast, reduce
from support.kernels import DTYPES, EPSILON, NAMES, Case, check, random
from tileopt import program
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import walk
from tileopt.dialects.text import to_text
from tileopt.passes.expand_tiles import EXPANSIONS, ExpandTiles
from tileopt.passes.legalize_tiles import LegalizeTiles

EPS = EPSILON["f32"]
FLOATS = list(EPSILON)
SMALLEST = {"f16": 2.0**-24, "bf16": 2.0**-126, "f32": 2.0**-126}
"""An absolute error that is always allowed, for results below the normal range."""


def transformed(source, *passes):
    module = program.load(program.Source("<string>", source), None, None)
    for stage in passes:
        stage.apply(None, module)
    module.verify()
    return module


def expanded(source):
    return to_text(transformed(source, ExpandTiles()))


def names_in(module):
    return {op.name.removeprefix("tile.") for op in walk(module)}


def evaluate(name, *operands):
    """The expansion's result on arrays of one shape. Any other operand is a constant."""
    case, x = Case(), operands[0]
    dtype = NAMES[x.dtype]
    ins = [case.load(v) if isinstance(v, np.ndarray) else case.constant(v, dtype) for v in operands]
    case.expect(case.op(name, *ins, out=ins[0]), x)
    tileopt.compile(expanded(case.source), target=None)(*case.arguments)
    return case.arguments[-1]


def assert_within(got, want, relative, absolute=0.0):
    """The bounds are those of f32. A narrower type adds its one rounding."""
    dtype = NAMES[got.dtype]
    with np.errstate(all="ignore"):
        nearest, got = want.astype(got.dtype).astype(np.float64), got.astype(np.float64)
        finite = np.isfinite(nearest)
        np.testing.assert_array_equal(got[~finite], nearest[~finite])
        rounding = 0 if dtype == "f32" else EPSILON[dtype] / 2
        bound = (relative * EPS + rounding) * np.abs(want) + max(absolute, SMALLEST[dtype])
        ratio = np.where(got == want, 0, np.abs(got - want) / bound)
    assert ratio[finite].max(initial=0) <= 1


def dense(dtype, *extra):
    """Every value of a 16-bit type, or f32 values of every magnitude and the `extra` ones."""
    if dtype != "f32":
        values = np.arange(2**16, dtype=np.uint16).view(DTYPES[dtype])
    else:
        values = np.concatenate([random(2**15, "ui32").view(np.float32), *extra], dtype=np.float32)
    return np.array_split(values, -(-values.size // 2**15))


def wide(x):
    with np.errstate(invalid="ignore"):
        return x.astype(np.float64)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sigmoid(dtype):
    for x in dense(dtype, np.linspace(-110, 110, 2**15), [np.inf, -np.inf, 0]):
        with np.errstate(all="ignore"):
            want = np.exp(-np.logaddexp(0, -wide(x)))
        assert_within(evaluate("sigmoid", x), want, 4)


@pytest.mark.parametrize(("name", "dtype"), list(product(["sin", "cos"], FLOATS)))
def test_sine_and_cosine(name, dtype):
    # The nearest f32 to each multiple of pi / 2 is where a reduction loses most.
    quarters = np.arange(41702) * (np.pi / 2)
    for x in dense(dtype, np.linspace(-65504, 65504, 2**15), np.linspace(-7, 7, 2**15), quarters):
        x = x[np.abs(wide(x)) <= 65504]
        got = evaluate(name, x)
        assert_within(got, getattr(np, name)(wide(x)), 2)
        assert np.abs(wide(got)).max() <= 1


def test_sine_and_cosine_of_special_values():
    x = np.array([0, -0.0, np.inf, -np.inf, np.nan], np.float32)
    sine, cosine = evaluate("sin", x), evaluate("cos", x)
    np.testing.assert_array_equal(sine, [0, 0, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(cosine, [1, 1, np.nan, np.nan, np.nan])
    assert list(np.signbit(sine[:2])) == [False, True]
    quarters = np.array([np.pi / 2, -np.pi / 2], np.float32)
    np.testing.assert_array_equal(evaluate("sin", quarters), [1, -1])


def assert_power(x, y):
    got = evaluate("pow", x, y)
    with np.errstate(all="ignore"):
        want = np.power(wide(x), wide(np.broadcast_to(y, x.shape)))
        size = np.nan_to_num(np.abs(np.log(np.abs(want))), posinf=0)
    assert_within(got, want, 3 + 3 * size)
    numbers = ~np.isnan(want)
    np.testing.assert_array_equal(np.signbit(wide(got))[numbers], np.signbit(want)[numbers])


@pytest.mark.parametrize("dtype", FLOATS)
def test_power(dtype):
    count, to = 2**14, DTYPES[dtype]
    assert_power(random(count, dtype, 0, 8), random(count, dtype, -8, 8, seed=1))
    assert_power(random(count, dtype, 0.9, 1.1), random(count, dtype, -700, 700, seed=1))
    assert_power(random(count, dtype, -9, 9), random(count, "i8", -30, 30, seed=1).astype(to))
    assert_power(np.exp(random(count, "f32", -11, 11)).astype(to), random(count, dtype, seed=1))


@pytest.mark.parametrize("dtype", FLOATS)
def test_power_of_special_values(dtype):
    values = [0, 1e-40, 1e-7, 0.5, 1, 1.5, 2, 3, 255, 2**23 + 1, 2**24, 2**31, 1e38, np.inf, np.nan]
    with np.errstate(over="ignore"):
        values = np.array([*values, *np.negative(values)]).astype(DTYPES[dtype])
    assert_power(*(np.array(grid) for grid in np.meshgrid(values, values)))
    for exponent in (0, 1, 2, 3, 4, 5, 2.5, -2):
        assert_power(values, exponent)


def test_small_powers_are_exact_where_the_type_holds_them():
    x, y = (grid.astype(np.float16) for grid in np.meshgrid(np.arange(-45, 46), np.arange(12)))
    want = wide(x) ** wide(y)
    held = np.abs(want) <= 2048
    np.testing.assert_array_equal(evaluate("pow", x, y)[held], want[held])
    x = np.arange(-64, 65, dtype=np.float32)
    for exponent in (1, 2, 3, 4):
        np.testing.assert_array_equal(evaluate("pow", x, exponent), wide(x) ** exponent)


def test_integer_power_is_exact_and_wraps():
    def power(x, y):
        return pow(int(x), abs(int(y)), 2**32) * (y >= 0 or abs(int(x)) == 1)

    values = [0, 1, 2, 3, 7, 31, 32, 65536, 65537, 2**30, 2**31 - 1]
    values = np.array([*values, *np.negative(values), -(2**31), *random(20, "i32")], np.int32)
    x, y = (np.array(grid) for grid in np.meshgrid(values, values))
    exact = np.vectorize(power, otypes=[np.uint32])
    np.testing.assert_array_equal(evaluate("pow", x, y).view(np.uint32), exact(x, y))
    for exponent in (-3, 0, 1, 2, 13, 2**31 - 1):
        got = evaluate("pow", values, exponent).view(np.uint32)
        np.testing.assert_array_equal(got, exact(values, exponent))


def test_xor_of_all_bytes():
    x, y = (grid.astype(np.uint8) for grid in np.meshgrid(np.arange(256), np.arange(256)))
    np.testing.assert_array_equal(evaluate("bitwise_xor", x, y), x ^ y)


@pytest.mark.parametrize(("shape", "dim"), [((3, 9000), 1), ((4001, 8), 0), ((31, 1000), 0)])
def test_sum(shape, dim):
    case, x = Case(), random(shape, "f32", 0, 1)
    want = wide(x).sum(dim)
    out = case.op("reduce_sum", case.load(x), out=case.tile(want.shape, "f32"), options=f"{dim = }")
    case.expect(out, want)
    bound = (np.log2(shape[dim]) + 6) / 2 * EPS
    check(expanded(case.source), case.arguments, case.expected, bound, targets=(None, "ascendc"))


def _part(shape, sizes, offsets=None):
    return shape, (offsets or (0,) * len(shape), sizes, (1,) * len(shape))


def _whole(*shape):
    return shape, None


def _empty_reduction(kind, dim, identity):
    case = Case()
    sizes = [case.argument(0, "index") if axis == dim else 8 for axis in range(2)]
    x = case.view(case.load(random((100, 100), "f32")), [0, 0], sizes)
    out = case.op(f"reduce_{kind}", x, out=case.tile([8], "f32"), options=f"{dim = }")
    case.expect(out, np.full(8, identity))
    return case


def _rank_0(name, function):
    case, x = Case(rtol=4 * EPS), np.array(0.75, np.float32)
    tile = case.load(x)
    case.expect(case.op(name, *[tile] * function.nin, out=tile), function(*[0.75] * function.nin))
    return case


SHAPES = {
    "sin-rank-0": lambda: _rank_0("sin", np.sin),
    "pow-rank-0": lambda: _rank_0("pow", np.power),
    "sum-to-rank-0": lambda: reduce("sum", "f32", _whole(70), _whole(), 0),
    "sum-of-no-rows": lambda: _empty_reduction("sum", 0, 0),
    "max-of-no-columns": lambda: _empty_reduction("max", 1, -np.inf),
    "max-tall": lambda: reduce("max", "f32", _whole(1101, 32), _whole(32), 0),
    "max-wide": lambda: reduce("max", "f32", _whole(3, 9001), _whole(9001), 0),
    "min-long": lambda: reduce("min", "f16", _whole(70001), _whole(1), 0),
    "min-middle-of-columns": lambda: reduce("min", "f16", _whole(3, 200, 1), _whole(3, 1), 1),
    **{
        f"max-run-time-{dim}": lambda dim=dim: reduce(
            "max", "f32", _part((150, 150), (70, 70)), _part((150,), (70,)), dim, run_time=True
        )
        for dim in (0, 1)
    },
    **{
        f"broadcast-{dtype}-run-time-{rows}x{cols}": lambda dtype=dtype, n=(rows, cols): broadcast(
            dtype, _whole(1, 1), _part((9, 100), n, (1, 3)), run_time=True
        )
        for dtype, (rows, cols) in product(["i8", "f16", "i64"], [(5, 70), (1, 2), (0, 9), (3, 0)])
    },
    "broadcast-rank-0": lambda: broadcast("f32", _whole(), _whole(3, 20)),
    "broadcast-bytes": lambda: broadcast("ui8", _whole(2, 300, 1), _whole(2, 300, 70)),
    "broadcast-around": lambda: broadcast("f16", _whole(2, 1, 5, 1), _whole(2, 3, 5, 40)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name):
    case = SHAPES[name]()
    source = expanded(case.source)
    check(source, case.arguments, case.expected, case.rtol, case.atol, targets=(None, "ascendc"))


def test_legalizing_makes_no_expanded_op_again():
    case = Case()
    out = case.op("block_reduce_max", case.load(random(64, "bf16")), out=case.tile([4], "bf16"))
    case.expect(out, np.zeros(4))
    assert "reduce_max" in names_in(transformed(case.source, LegalizeTiles()))
    assert not names_in(transformed(case.source, ExpandTiles(), LegalizeTiles())) & set(EXPANSIONS)


def test_a_target_chooses_the_ops():
    case = Case()
    tile = case.load(random(8, "f32"))
    case.expect(case.op("cos", case.op("sin", tile, out=tile), out=tile), np.zeros(8))
    assert names_in(transformed(case.source, ExpandTiles(("sin",)))) & {"sin", "cos"} == {"cos"}
    with pytest.raises(CompileError, match=r"expand-tiles expands sigmoid, .* found 'add'"):
        transformed(case.source, ExpandTiles(("add",)))
