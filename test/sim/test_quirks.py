"""Where the hardware differs from the obvious, the simulator follows the hardware."""

import math
from fractions import Fraction

import numpy as np
import pytest

import tileopt
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.dtypes import BF16, BY_NAME, F16, F32, I8, I16, I32, I64, U8, U32, U64
from tileopt.sim.numerics import NUMPY, convert

NAMES = {NUMPY[dtype]: name for name, dtype in BY_NAME.items() if dtype.bits >= 8}


def run(calls, on_chip, **arrays):
    """Runs calls one at a time. `on_chip` has each buffer's memory, element count and type."""
    types = {name: f"memref<{x.size}x{NAMES[x.dtype]}>" for name, x in arrays.items()}
    arguments = ", ".join(f"%{name}: {t}" for name, t in types.items())
    lines = []
    for name, (memory, size, dtype) in on_chip.items():
        types[name] = f"memref<{size}x{NAMES[np.dtype(dtype)]}, #tile.space<{memory}>>"
        lines.append(f"%{name} = memref.alloc() : {types[name]}")
    for call in calls:
        tensors = [word.strip("%,").split("[")[0] for word in call.split() if word[0] == "%"]
        lines.append(f"ascendc.{call} : {', '.join(types[name] for name in tensors)}")
        lines.append("ascendc.pipe_barrier pipe = ALL")
    attributes = 'tile.kernel, tile.target = "ascendc", tile.synchronized'
    lines = [f"func.func @k({arguments}) attributes {{{attributes}}} {{", *lines, "func.return}"]
    kernel = tileopt.compile("\n".join(lines), target=None, cores=1)
    kernel(*(x.reshape(-1) for x in arrays.values()))


def through_ub(call, x, size=32):
    """What a UB buffer of 99s holds after `call`. `%s` in UB starts as a copy of `%x`."""
    x, y = np.resize(x, size), np.full(size, 99, x.dtype)
    loads = [f"data_copy %u, %y, count = {size}", f"data_copy %s, %x, count = {size}"]
    on_chip = dict.fromkeys("us", ("ub", size, x.dtype))
    run([*loads, call, f"data_copy %y, %u, count = {size}"], on_chip, x=x, y=y)
    return y.tolist()


X = np.arange(1, 33, dtype=np.int32)


@pytest.mark.parametrize(("count", "copied"), [(0, 0), (7, 0), (8, 8), (23, 16)])
def test_data_copy_rounds_down_to_blocks(count, copied):
    y = through_ub(f"data_copy %u, %x, count = {count}", X)
    assert y == [*range(1, copied + 1), *[99] * (32 - copied)]


def test_data_copy_gaps_run_from_end_to_start():
    y = through_ub("data_copy %u, %x, block_count = 2, block_len = 1, src_gap = 1, dst_gap = 2", X)
    assert y == [*range(1, 9), *[99] * 16, *range(17, 25)]


PAD = "data_copy_pad %u, %x, block_count = 2, block_len = 12, src_stride = 4, dst_stride = 1"
SLACK = {
    "": ([1, 2, 3, 1, 1, 1, 1, 1], [5, 6, 7, 5, 5, 5, 5, 5]),
    ", is_pad = true, padding_value = -1": ([1, 2, 3, 1, 1, 1, 1, 1], [5, 6, 7, 5, 5, 5, 5, 5]),
    ", is_pad = true, right_padding = 1, padding_value = -1": (
        [1, 2, 3, -1, -1, -1, -1, -1],
        [5, 6, 7, -1, -1, -1, -1, -1],
    ),
    ", is_pad = true, left_padding = 2": ([0, 0, 1, 2, 3, 0, 0, 0], [0, 0, 5, 6, 7, 0, 0, 0]),
}


@pytest.mark.parametrize(("padding", "rows"), SLACK.items())
def test_data_copy_pad_fills_the_slack(padding, rows):
    assert through_ub(PAD + padding, X) == [*rows[0], *[99] * 8, *rows[1], *[99] * 8]


def test_padding_without_is_pad_is_undefined():
    with pytest.raises(tileopt.SimulationError, match="undefined data reaches gm, at element 3"):
        through_ub(f"{PAD}, right_padding = 1", X)


def test_data_copy_pad_stores_exactly_its_bytes():
    y = np.zeros(8, np.int32)
    store = "data_copy_pad %y, %u, block_count = 2, block_len = 12, src_stride = 1, dst_stride = 4"
    run(["data_copy %u, %x, count = 32", store], {"u": ("ub", 32, np.int32)}, x=X, y=y)
    assert y.tolist() == [1, 2, 3, 0, 17, 18, 19, 0]


SHIFTS = [
    ("left", np.int16, [0xAAAA, 0x5555], [0xD554, 0x2AAA]),
    ("left", np.uint16, [0xAAAA, 0x5555], [0x5554, 0xAAAA]),
    ("right", np.int16, [0xAAAA, 0x5555], [0xD555, 0x2AAA]),
    ("right", np.uint16, [0xAAAA, 0x5555], [0x5555, 0x2AAA]),
]


@pytest.mark.parametrize(("side", "dtype", "before", "after"), SHIFTS)
def test_a_signed_shift_keeps_the_sign_bit(side, dtype, before, after):
    x = np.array(before, np.uint16).view(dtype)
    y = through_ub(f"shift_{side} %u, %s, scalar = 1, count = 2", x)
    assert [bits & 0xFFFF for bits in y[:2]] == after


def test_repeats_follow_their_strides_and_leave_masked_lanes():
    fields = "mask = 10, repeat = 2, dst_blk = 2, src_blk = 0, dst_rep = 1, src_rep = 3"
    expected = [99] * 32
    for repeat, lane in np.ndindex(2, 10):
        expected[8 * (repeat + lane // 8 * 2) + lane % 8] = 100 + X[8 * 3 * repeat + lane % 8]
    assert through_ub(f"adds %u, %s, scalar = 100, {fields}", X) == expected


def test_edge_values():
    assert through_ub("adds %u, %s, scalar = 1, count = 1", np.int16([32767]))[0] == -32768
    assert through_ub("muls %u, %s, scalar = 2.0, count = 1", np.float16([60000]))[0] == math.inf
    for call in ("maxs %u, %s, scalar = 1.0", "mins %u, %s, scalar = 1.0", "relu %u, %s"):
        assert math.isnan(through_ub(f"{call}, count = 1", np.float32([math.nan]))[0])
    zero = through_ub("cast %u, %s, mode = rint, count = 1", np.float32([-0.0]))[0]
    assert math.copysign(1, zero) == 1


def up(n, unit):
    return -(-n // unit)


def zz(m, k, c0):
    r, c = np.indices((m, k))
    return (r // 16 * up(k, c0) + c // c0) * 16 * c0 + r % 16 * c0 + c % c0


def zn(k, n, c0):
    r, c = np.indices((k, n))
    return (r // c0 * up(n, 16) + c // 16) * 16 * c0 + c % 16 * c0 + r % c0


def nz(rows, cols, c0):
    r, c = np.indices((rows, cols))
    return c // c0 * up(rows, 16) * 16 * c0 + r * c0 + c % c0


def image(matrix, offsets):
    """Sixteen fractals that hold `matrix` at `offsets`, and 7 in all the padding."""
    flat = np.full(16 * 512 // matrix.itemsize, 7, matrix.dtype)
    flat[offsets] = matrix
    return flat


def as_bytes_lie(name, flat):
    """A copy of a GM array to L1 in rows of one block, which keeps every byte's place."""
    c0 = 32 // flat.itemsize
    fields = f"n_value = {flat.size // c0}, d_value = {c0}, src_d_value = {c0}"
    return f"data_copy %{name}1, %{name}, {fields}, dst_nz_c0_stride = 1"


def multiply(a, b, m, n, k, load_a=None, load_b=None, store=None):
    """The result of one Mmad. By default `a` and `b` are the bytes of L0A and L0B."""
    c = np.zeros((m, n), np.int32 if a.dtype == np.int8 else np.float32)
    whole = "load_data %{0}0, %{0}1, repeat_times = 16, src_stride = 1"
    rows = f"n_size = {n}, m_size = {m}, src_stride = {up(m, 16) * 16}, dst_stride = {n}"
    calls = [
        *(load_a or [as_bytes_lie("a", a), whole.format("a")]),
        *(load_b or [as_bytes_lie("b", b), whole.format("b")]),
        f"mmad %c0, %a0, %b0, m = {m}, n = {n}, k = {k}, cmatrix_init_val = true",
        store or f"fixpipe %c, %c0, {rows}",
    ]
    memories = {"a1": "l1", "b1": "l1", "a0": "l0a", "b0": "l0b"}
    on_chip = {name: (memory, 8192 // a.itemsize, a.dtype) for name, memory in memories.items()}
    run(calls, on_chip | {"c0": ("l0c", 4096, c.dtype)}, a=a, b=b, c=c)
    return c


def operands(m, n, k, dtype):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-4, 5, (m, k)), rng.integers(-4, 5, (k, n))
    return a.astype(dtype), b.astype(dtype), a @ b, 32 // np.dtype(dtype).itemsize


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
class TestLayouts:
    @pytest.mark.parametrize(("m", "n", "k"), [(32, 48, 32), (20, 40, 35), (2, 3, 5)])
    def test_mmad_takes_zz_and_zn_and_ignores_their_padding(self, dtype, m, n, k):
        a, b, expected, c0 = operands(m, n, k, dtype)
        c = multiply(image(a, zz(m, k, c0)), image(b, zn(k, n, c0)), m, n, k)
        assert (c == expected).all()

    def test_one_row_is_a_flat_vector(self, dtype):
        a, b, expected, c0 = operands(1, 16, 40, dtype)
        b = image(b, zn(40, 16, c0))
        assert (multiply(image(a, np.arange(40)), b, 1, 16, 40) == expected).all()
        assert (multiply(image(a, zz(1, 40, c0)), b, 1, 16, 40) != expected).any()

    def test_nd2nz_of_the_transpose_is_zn(self, dtype):
        a, b, expected, c0 = operands(20, 40, 35, dtype)
        assert (zn(35, 40, c0) == nz(40, 35, c0).T).all()
        load = [
            "data_copy %b1, %b, n_value = 40, d_value = 35, src_d_value = 35, "
            "dst_nz_c0_stride = 48",
            "load_data %b0, %b1, repeat_times = 16, src_stride = 1",
        ]
        c = multiply(image(a, zz(20, 35, c0)), b.T.copy(), 20, 40, 35, load_b=load)
        assert (c == expected).all()

    def test_nz_becomes_zz_band_by_band(self, dtype):
        a, b, expected, c0 = operands(32, 16, 64, dtype)
        a, k1 = image(a, nz(32, 64, c0)), 64 // c0
        load = [as_bytes_lie("a", a)] + [
            f"load_data %a0[{i * k1 * 16 * c0}], %a1, start_index = {i}, repeat_times = {k1}, "
            "src_stride = 2"
            for i in range(2)
        ]
        assert (multiply(a, image(b, zn(64, 16, c0)), 32, 16, 64, load_a=load) == expected).all()

    def test_the_accumulator_is_nz_in_strips_of_16(self, dtype):
        a, b, expected, c0 = operands(32, 48, 32, dtype)
        flat = "fixpipe %c, %c0, n_size = 16, m_size = 96, src_stride = 96, dst_stride = 16"
        c = multiply(image(a, zz(32, 32, c0)), image(b, zn(32, 48, c0)), 32, 48, 32, store=flat)
        assert (c.ravel()[nz(32, 48, 16)] == expected).all()


def test_nd2nz_fills_columns_but_not_rows():
    a, b, expected, _ = operands(3, 16, 5, np.float16)
    load = [
        "data_copy %a1, %a, n_value = 3, d_value = 5, src_d_value = 5, dst_nz_c0_stride = 16",
        "load_data %a0, %a1, repeat_times = 1, src_stride = 1",
    ]
    b = image(b, zn(5, 16, 16))
    assert (multiply(a, b, 3, 16, 16, load_a=load) == expected).all()
    with pytest.raises(tileopt.SimulationError, match="undefined data reaches gm, at element 48"):
        multiply(a, b, 4, 16, 16, load_a=load)


FORMATS = {F16: (11, -14, 15), BF16: (8, -126, 127), F32: (24, -126, 127)}
"""Significant bits, and the least and the greatest exponent."""
INTEGERS = (I8, U8, I16, I32, U32, I64, U64)


def rounded(x, mode):
    """A fraction as a whole number."""
    low, high = math.floor(x), math.ceil(x)
    return {
        Rounding.NONE: round(x),
        Rounding.RINT: round(x),
        Rounding.ROUND: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
        Rounding.FLOOR: low,
        Rounding.CEIL: high,
        Rounding.TRUNC: math.trunc(x),
        Rounding.ODD: low if low % 2 else high,
    }[mode]


def exact(value, result, mode):
    if not result.is_float:
        limits = np.iinfo(NUMPY[result])
        whole = rounded(Fraction(value), mode) if math.isfinite(value) else value
        return 0 if math.isnan(value) else min(max(whole, limits.min), limits.max)
    if value == 0 or not math.isfinite(value):
        return float(value)
    digits, least, greatest = FORMATS[result]
    exponent = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
    unit = Fraction(2) ** (max(exponent - 1, least) + 1 - digits)
    size = abs(rounded(Fraction(value) / unit, mode) * unit)
    if size > (largest := (2**digits - 1) * 2 ** (greatest + 1 - digits)):
        inward = (Rounding.TRUNC, Rounding.ODD, Rounding.FLOOR if value > 0 else Rounding.CEIL)
        size = largest if mode in inward else math.inf
    return math.copysign(size, value)


def samples(dtype):
    """Edges, and bit patterns that end on a tie or just beside one."""
    rng, bits = np.random.default_rng(0), dtype.bits
    ties = [
        (int(rng.integers(2**digits, 2 ** (digits + 1))) | 1) << shift
        for digits in (8, 11, 24)
        for shift in range(0, bits - digits, 3)
    ]
    ties += [int(n) << shift for shift in (12, 15) for n in rng.integers(0, 2**20, 20)]
    ties += [0, 2 ** (bits - 1)]
    patterns = [
        sign * (n + step) % 2**bits for n in ties for step in (-1, 0, 1) for sign in (1, -1)
    ]
    x = np.array(patterns, f"u{bits // 8}").view(NUMPY[dtype])
    if not dtype.is_float:
        return x
    edges = [0, 0.5, 1.5, 2.5, 0.49999997, 127.5, 255.5, 65504, 65519, 65520, 65536, 1e6, 2**31]
    edges += [2**63, 2**64, 2**-24, 2**-25, 3 * 2**-25, 2**-149, 3.4028235e38, math.inf, math.nan]
    return np.concatenate(
        [x, np.float32(edges).astype(x.dtype), -np.float32(edges).astype(x.dtype)]
    )


def numbers(x):
    return (x if x.dtype.kind in "iu" else x.astype(np.float32)).tolist()


@pytest.mark.parametrize("source", [*FORMATS, *INTEGERS], ids=str)
@pytest.mark.parametrize("mode", Rounding)
def test_convert_rounds_once(source, mode):
    with np.errstate(all="ignore"):
        x = samples(source)
        for result in FORMATS if mode is Rounding.ODD else (*FORMATS, I8, U8, I32, I64, U64):
            y = convert(x, source, result, mode)
            assert y.dtype == NUMPY[result]
            for value, found in zip(numbers(x), numbers(y), strict=True):
                assert repr(found) == repr(exact(value, result, mode)), f"{value} to {result}"
