"""Each elementwise op for each of its types, on an aligned shape and on awkward ones."""

from fractions import Fraction
from functools import partial
from itertools import cycle, product
from math import ceil, floor, trunc

import numpy as np

from support.kernels import DTYPES, EPSILON, Case, is_float, random
from tileopt.dialects.tile import COMPUTE_OPS
from tileopt.pto_isa.casts import Rounding, cast_chain
from tileopt.pto_isa.dtypes import BY_NAME

# Each takes f64 or Python integers. `old` is what the output held.
EXPRESSIONS = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "max": lambda x, y: np.where(x > y, x, y),
    "min": lambda x, y: np.where(x < y, x, y),
    "pow": lambda x, y: x**y,
    "axpy": lambda x, alpha, old: old + alpha * x,
    "leaky_relu": lambda x, slope: np.where(x >= 0, x, x * slope),
    "exp": lambda x: np.e**x,
    "ln": lambda x: np.log2(x) / np.log2(np.e),
    "abs": lambda x: np.where(x < 0, -x, x),
    "reciprocal": lambda x: x**-1,
    "sqrt": lambda x: x**0.5,
    "rsqrt": lambda x: x**-0.5,
    "relu": lambda x: x * (x > 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "sin": lambda x: np.exp(1j * x).imag,
    "cos": lambda x: np.exp(1j * x).real,
    "round": np.vectorize(round),
    "clamp_min": lambda x, low: np.clip(x, low, None),
    "clamp_max": lambda x, high: np.clip(x, None, high),
    "clamp": np.clip,
    "bitwise_and": lambda x, y: x & y,
    "bitwise_or": lambda x, y: x | y,
    "bitwise_xor": lambda x, y: x ^ y,
    "bitwise_not": lambda x: -1 - x,
    "bitwise_lshift": lambda x, bits: x * 2**bits,
    "bitwise_rshift": lambda x, bits: x // 2**bits,
    "fill": lambda value: value,
}
POSITIVE = ("ln", "sqrt", "rsqrt", "pow")
EXACT = ("max", "min", "abs", "relu", "round", "clamp", "clamp_min", "clamp_max", "fill")

# A layout is the shape of a tile, and the offsets, sizes and steps of the operand within it.
ALIGNED = ((4, 64), None)
AWKWARD = {
    "odd-rows": ((5, 37), None),
    "column": ((19, 1), None),
    "window": ((6, 70), ((1, 3), (4, 41), (1, 1))),
    "rank-3": ((2, 3, 11), None),
    "block-window": ((9, 96), ((2, 32), (7, 33), (1, 1))),
    "strided": ((7, 20), ((0, 1), (4, 6), (2, 3))),
    "one": ((1,), None),
}


def exact(array):
    return array.astype(np.float64 if is_float_array(array) else object)


def is_float_array(array):
    return array.dtype.kind not in "iu"


def rounded(values, dtype):
    if is_float(dtype):
        return np.asarray(values, np.float64).astype(DTYPES[dtype])
    wrap = np.vectorize(lambda v: BY_NAME[dtype].wrap(int(v)), otypes=[DTYPES[dtype]])
    return wrap(values)


def operand(case, array, layout, run_time=False):
    """A tile that holds `array`, the layout's view of it, and the index of that in the array."""
    tile = case.load(array)
    if layout[1] is None:
        return tile, tile, ...
    offsets, sizes, steps = layout[1]
    index = tuple(slice(o, o + n * s, s) for o, n, s in zip(offsets, sizes, steps, strict=True))
    if run_time:
        offsets, sizes = ([case.argument(n, "index") for n in part] for part in (offsets, sizes))
    return tile, case.view(tile, offsets, sizes, steps), index


def _inputs(name, dtype, shape, seed):
    if name == "pow" and not is_float(dtype):
        return random(shape, dtype, 0 if seed else -9, 9, seed)
    return random(shape, dtype, 0.25 if name in POSITIVE else None, seed=seed)


def elementwise(name, dtype, layout, scalar=None, in_place=False, run_time=False):
    """`scalar` says how scalars are given: as a constant, an argument, or read from a tile."""
    inexact = is_float(dtype) and name not in EXACT
    case = Case(rtol=2 * EPSILON[dtype], atol=4 * EPSILON[dtype]) if inexact else Case()
    if (name, dtype) == ("pow", "f32"):
        # The bound of docs/expansions.md, for results of up to 4 ** 4.
        case.rtol = (3 + 3 * np.log(4**4)) * EPSILON[dtype]
    spec, shape = COMPUTE_OPS[name].spec, layout[0]
    old = _inputs(name, dtype, shape, 0)
    whole, out, index = operand(case, old, layout, run_time)
    values, numbers = [], []
    for seed, given in enumerate(spec.inputs):
        if given.kind == "tile" or (given.kind == "either" and scalar is None):
            array = _inputs(name, dtype, shape, seed + 3 * (seed > 0 or not in_place))
            values.append(
                out if in_place and not seed else operand(case, array, layout, run_time)[1]
            )
            numbers.append(exact(array[index]))
            continue
        number = (
            np.array(5, DTYPES[dtype]) if "shift" in name else _inputs(name, dtype, (), seed + 7)
        )
        values.append(scalar_operand(case, number, dtype, scalar or "constant"))
        numbers.append(exact(number)[()])
    if spec.output == "updated":
        numbers.append(exact(old[index]))
    expected = old.copy()
    expected[index] = rounded(EXPRESSIONS[name](*numbers), dtype)
    case.op(name, *values, out=out)
    case.expect(whole, expected)
    return case


def scalar_operand(case, number, dtype, how):
    if how == "constant":
        return case.constant(number, dtype)
    if how == "argument":
        return case.argument(number.item(), dtype)
    return case.element(case.load(np.full(3, number)), [1])


def _round_to_odd(x):
    return x if x.denominator == 1 else floor(x) | 1


_TO_WHOLE = {
    "none": round,
    "rint": round,
    "round": lambda x: floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
    "floor": floor,
    "ceil": ceil,
    "trunc": trunc,
    "odd": _round_to_odd,
}


def _converted(number, dtype, mode):
    """One rounding of the exact value. Floats stay in their normal range here."""
    x = Fraction(number)
    if not is_float(dtype):
        limits = np.iinfo(DTYPES[dtype])
        return min(max(_TO_WHOLE[mode](x), limits.min), limits.max)
    unit = Fraction(2) ** (int(np.frexp(float(x))[1]) - BY_NAME[dtype].precision)
    return float(_TO_WHOLE[mode](x / unit) * unit)


def cast(source, result, mode, layout):
    case, shape = Case(), layout[0]
    if is_float(source):
        x = random(shape, source, 0.5, 300) * random(shape, "i8", 0, 1, 1).choose([-1, 1]).astype(
            DTYPES[source]
        )
        x.flat[:4] = [0.5, 1.5, -2.5, 1 + 2.0**-11][: x.size]
    else:
        limit = min(np.iinfo(DTYPES[source]).max, 60000 if result == "f16" else 2**40)
        x = random(shape, source, max(np.iinfo(DTYPES[source]).min, -limit), limit)
        x.flat[::3] //= 100
    old = random(shape, result, seed=2)
    whole, out, index = operand(case, old, layout)
    case.op("cast", operand(case, x, layout)[1], out=out, options=f"mode = {mode}")
    convert = np.vectorize(lambda v: _converted(v, result, mode), otypes=[object])
    expected = old.copy()
    expected[index] = convert(exact(x[index]))
    case.expect(whole, expected)
    return case


def overlapping(name, shift):
    """The output is the first input moved along by `shift` elements."""
    case, x = Case(rtol=1e-6), random(300, "f32")
    tile = case.load(x)
    source, out = case.view(tile, [32], [200]), case.view(tile, [32 + shift], [200])
    count = len(COMPUTE_OPS[name].spec.inputs)
    case.op(name, *[source] * count, out=out)
    expected = x.copy()
    expected[32 + shift : 232 + shift] = EXPRESSIONS[name](*[exact(x[32:232])] * count)
    case.expect(tile, expected)
    return case


def scalar_edge(name, dtype, x, scalar, expected):
    case = Case()
    tile = case.load(np.array(x, DTYPES[dtype]))
    case.op(name, tile, case.constant(scalar, dtype), out=tile)
    case.expect(tile, np.array(expected, DTYPES[dtype]))
    return case


def _cases():
    layouts, ways = cycle(AWKWARD), cycle(["constant", "argument", "loaded"])
    for name in EXPRESSIONS:
        spec = COMPUTE_OPS[name].spec
        either = any(given.kind == "either" for given in spec.inputs)
        for dtype in map(str, spec.types):
            make = partial(elementwise, name, dtype)
            yield f"{name}-{dtype}-aligned", partial(make, ALIGNED)
            layout = next(layouts)
            way = None if either else next(ways)
            yield f"{name}-{dtype}-{layout}", partial(make, AWKWARD[layout], way, in_place=True)
            if either:
                layout, way = next(layouts), next(ways)
                yield f"{name}-{dtype}-{layout}-{way}", partial(make, AWKWARD[layout], way)
    for (name, dtype), layout in product(
        [("add", "f16"), ("bitwise_or", "i8"), ("fill", "ui8"), ("sigmoid", "f32")], AWKWARD
    ):
        yield (
            f"{name}-{dtype}-{layout}-run-time",
            partial(elementwise, name, dtype, AWKWARD[layout], run_time=True),
        )
    # More rows than a repeat count holds, a pitch past the repeat stride, and tiles that leave no
    # room for whole temporaries.
    tall, wide = ((600, 32), ((0, 16), (600, 9), (1, 1))), ((3, 4200), ((0, 16), (3, 50), (1, 1)))
    yield "add-f16-tall", partial(elementwise, "add", "f16", tall)
    yield "add-f16-wide", partial(elementwise, "add", "f16", wide)
    for name, dtype, shape in [
        ("exp", "bf16", (200, 250)),
        ("div", "f32", (130, 250)),
        ("sin", "f32", (33000,)),
    ]:
        yield (
            f"{name}-{dtype}-large",
            partial(elementwise, name, dtype, (shape, None), "constant", in_place=True),
        )
    for name, shift in product(["add", "sigmoid"], [-32, -3, 1, 8]):
        yield f"{name}-shifted-by-{shift}", partial(overlapping, name, shift)
    # Multiplying by the reciprocal would overflow, or round twice.
    yield "div-f16-tiny", partial(scalar_edge, "div", "f16", [2.0**-12], 2.0**-20, [256])
    yield "div-f32-thirds", partial(scalar_edge, "div", "f32", [5], 3, [np.float32(5) / 3])
    yield (
        "sub-i32-lowest",
        partial(scalar_edge, "sub", "i32", [1, -1], -(2**31), [1 - 2**31, 2**31 - 1]),
    )
    yield "lshift-i16-sign", partial(scalar_edge, "bitwise_lshift", "i16", [-0x5556], 1, [0x5554])
    types = COMPUTE_OPS["cast"].spec.types
    for source, result in product(types, types):
        modes = [m for m in Rounding if cast_chain(source, result, m) is not None]
        if source is result or not (source.is_float or result.is_float):
            modes = modes[1:2]
        for mode in modes:
            if source.is_float or result.precision < source.precision or mode is Rounding.RINT:
                layout = next(layouts) if mode is Rounding.RINT else None
                yield (
                    f"cast-{source}-{result}-{mode}",
                    partial(cast, str(source), str(result), mode, AWKWARD.get(layout, ALIGNED)),
                )


CASES = dict(_cases())
