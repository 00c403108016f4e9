"""Statements of the vector unit. The dialect's own table gives the types and inputs of each op.

Results must agree exactly. So an op that adds in no promised order gets whole numbers, and one with
an error bound has its result stored apart, where nothing reads it again.
"""

from math import prod

import numpy as np

from fuzz.moves import castable, swapped
from fuzz.writer import most, size_of
from support.kernels import DTYPES, EPSILON, is_float, random
from tileopt.dialects.tile import COMPUTE_OPS
from tileopt.dialects.tile.masks import MODES
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.records import PATTERNS

SPECS = {op.spec.name: op.spec for op in COMPUTE_OPS.values()}
_ERRORS = {"sigmoid": 4, "sin": 2, "cos": 2, "pow": 3 + 3 * np.log(129.0**3)}
"""The bounds of docs/expansions.md, in units of f32's epsilon, for the operands given here."""


def _types(name):
    return [str(dtype) for dtype in SPECS[name].types]


def positive(w, shape, dtype):
    """Whole numbers from 1. A pole would show the sign of a zero, which is not promised."""
    x = w.whole_numbers(shape, dtype)
    return w.op("max", x, w.constant(1, dtype), out=x)


def _input(w, name, input, shape, dtype):
    if input.name == "bits":
        return w.constant(w.row.between(0, 8 * size_of(dtype)), dtype)
    divides = (name, input.name) in (("div", "y"), ("reciprocal", "x"), ("rsqrt", "x"))
    if input.kind == "scalar" or (input.kind == "either" and w.row.chance(0.3)):
        return w.constant(w.row.pick([2, 3, -0.25]), dtype) if divides else w.scalar(dtype)
    if divides or (name in ("ln", "sqrt") and w.row.chance(0.8)):
        return positive(w, shape, dtype)
    return w.operand(shape, dtype)


def elementwise(w, name, dtype):
    if name in _ERRORS and is_float(dtype):
        return _bounded(w, name, dtype)
    spec, shape = SPECS[name], w.shape(dtype)
    ins = [_input(w, name, input, shape, dtype) for input in spec.inputs]
    in_place = ins[0].space and ins[0].name in {t.name for t in w.scope} and w.row.chance(0.3)
    out = ins[0] if in_place else w.operand(shape, dtype, written=spec.output == "overwritten")
    return w.op(name, *ins, out=out)


def _bounded(w, name, dtype):
    shape = w.shape(dtype, dynamic=0)
    if name == "pow":
        ins = [w.whole_numbers(shape, dtype), w.constant(w.row.pick([2, 3, 0.5, -1.5]), dtype)]
        w.op("max", ins[0], w.constant(1, dtype), out=ins[0])
    else:
        ins = [w.whole_numbers(shape, dtype)]
        w.op("mul", ins[0], w.constant(0.3, dtype), out=ins[0])
    out = w.op(name, *ins, out=ins[0] if w.row.chance(0.5) else w.tile(shape, dtype))
    # The tile-level run errs too, and the two may then round to neighbours.
    w.observe(out, 2 * _ERRORS[name] * EPSILON["f32"] + EPSILON[dtype])


def cast(w, name, dtype):
    result = w.row.pick([other for other in _types(name) if castable(dtype, other)])
    mode = w.row.pick([mode for mode in Rounding if castable(dtype, result, mode)])
    shape = w.shape(dtype)
    x = w.operand(shape, dtype)
    w.op(name, x, out=w.operand(shape, result, written=True), options=f"mode = {mode}")


def _grouped(w, shape, group):
    """`shape` with one column for each `group`."""
    *outer, cols = shape
    if isinstance(cols, int):
        return (*outer, -(-cols // group))
    return (*outer, w.arith("ceildivsi", cols, group, 0, -(-cols.high // group)))


def compare(w, name, dtype):
    shape = w.shape(dtype)
    ins = [_input(w, name, input, shape, dtype) for input in SPECS[name].inputs]
    mask = w.operand(_grouped(w, shape, 8), "ui8", written=True)
    w.op(name, *ins, out=mask, options=f"mode = {w.row.pick(MODES)}")


def select(w, name, dtype):
    shape = w.shape(dtype)
    mask = w.operand(_grouped(w, shape, 8), "ui8")
    ins = [_input(w, name, input, shape, dtype) for input in SPECS[name].inputs[1:]]
    w.op(name, mask, *ins, out=w.operand(shape, dtype, written=True))


def _terms(w, name, shape, dtype):
    unordered = name == "reduce_sum" or (name.endswith("sum") and dtype == "bf16")
    return w.whole_numbers(shape, dtype) if unordered else w.operand(shape, dtype)


def reduce(w, name, dtype):
    shape = w.shape(dtype)
    dim, x = w.row.between(0, len(shape) - 1), _terms(w, name, shape, dtype)
    kept = [1] * (len(shape) == 1 or w.row.chance(0.5))
    out = w.operand((*shape[:dim], *kept, *shape[dim + 1 :]), dtype, written=True)
    w.op(name, x, out=out, options=f"dim = {dim}")


def reduce_groups(w, name, dtype):
    shape, group = w.shape(dtype), (32 if name.startswith("block") else 256) // size_of(dtype)
    x = _terms(w, name, shape, dtype)
    w.op(name, x, out=w.operand(_grouped(w, shape, group), dtype, written=True))


def broadcast(w, name, dtype):
    shape = w.shape(dtype)
    kept = [n if w.row.chance(0.5) else 1 for n in shape]
    if len(shape) > 1 and w.row.chance(0.3):
        is_column = len(shape) == 2 and all(isinstance(n, int) for n in shape) and w.row.chance(0.5)
        kept = shape[:1] if is_column else kept[1:]
    x = w.operand(kept, dtype)
    w.op(name, x, out=w.operand(shape, dtype, written=True))


def with_repeated(w, name, dtype):
    (rows, cols), block = w.shape(dtype, ranks=[2], dynamic=0), 32 // size_of(dtype)
    by_blocks = cols > block and w.row.chance(0.6)
    ins = [w.operand(s, dtype) for s in ((rows, cols), (rows, block) if by_blocks else (cols,))]
    options = f"op = {w.row.pick(['sub', 'mul', 'max'])}"
    options += " swapped" * (by_blocks and w.row.chance(0.5))
    w.op(name, *ins, out=w.operand((rows, cols), dtype, written=True), options=options)


def transpose(w, name, dtype):
    shape = w.shape(dtype, ranks=(2, 3))
    x = w.operand(shape, dtype)
    w.op(name, x, out=w.operand(swapped(shape), dtype, written=True))


def progression(w, name, dtype):
    shape = w.shape(dtype)
    ins = [
        w.constant(w.row.between(-3, 9), dtype) if is_float(dtype) else w.scalar(dtype)
        for _ in SPECS[name].inputs
    ]
    w.op(name, *ins, out=w.operand(shape, dtype, written=True))


def brcb(w, name, dtype):
    shape = (w.row.between(1, 4), w.row.between(1, 9))[w.row.between(0, 1) :]
    x = w.operand(shape, dtype)
    w.op(name, x, out=w.operand((prod(shape), 32 // size_of(dtype)), dtype, written=True))


def _picks(w, shape, count, unit):
    """A tile of multiples of `unit`, each less than `count` of them."""
    dtype = w.row.pick(["ui32", "i32"])
    return w.table(random(shape, dtype, 0, count - 1, seed=w.row.between(0, 63)) * unit)


def gather(w, name, dtype):
    size = size_of(dtype)
    if name == "gather_mask" and w.row.chance(0.5):
        pattern, (*rows, cols) = w.row.pick(PATTERNS), w.shape(dtype, dynamic=0)
        x = w.operand((*rows, cols := max(cols, 4)), dtype)
        out = w.operand((*rows, PATTERNS[pattern].kept(cols)), dtype, written=True)
        return w.op(name, x, out=out, options=f"pattern = {pattern}")
    each = 32 // size if name == "gatherb" else 1
    *rows, cols = w.shape(dtype, dynamic=0)
    source = w.operand(shape := (*rows, max(cols, each)), dtype)
    *rows, cols = w.shape(dtype, dynamic=0)
    unit = 1 if name == "gather_mask" else each * size
    picks = _picks(w, (*rows, cols := -(-cols // each)), prod(shape) // each, unit)
    return w.op(name, source, picks, out=w.operand((*rows, cols * each), dtype, written=True))


def sort(w, name, dtype):
    """Records are stored as integers: an index may have the bits of a NaN."""
    width, rows = 8 // size_of(dtype), w.row.between(1, 3)

    def records(op, count, kept):
        ins = [] if op == "init_sort_buf" else [w.whole_numbers((rows, count), dtype)]
        if op == "sort32" or (ins and w.row.chance(0.4)):
            ins.append(_picks(w, (rows, count), 1000, 1))
        return w.op(op, *ins, out=w.tile((rows, kept * width), dtype))

    count = most(w.shape(dtype)[-1])
    if name == "merge_sort":
        counts = [w.row.between(1, 40) for _ in range(w.row.between(2, 3))]
        lists = [records(w.row.pick(["sort", "init_sort_buf"]), n, n) for n in counts]
        out = w.op(name, *lists, out=w.tile((rows, sum(counts) * width), dtype))
    else:
        out = records(name, count, w.row.between(1, count) if name == "topk" else count)
    w.bounds[len(w.arguments)] = "bits"
    w.observe(out)


def interpolate(w, name, dtype):
    rows, terms, blocks = (w.row.between(1, n) for n in (3, 3, 9))
    table, per_block = w.operand((w.row.between(1, 4), 32), dtype), w.row.chance(0.5)
    offsets = _picks(w, (rows, terms, blocks), prod(table.shape) // 16, 32)
    weights = w.operand((rows, terms, blocks)[: 2 + per_block], dtype)
    out = w.operand((rows, blocks * 16), dtype, written=True)
    w.op(name, table, offsets, weights, out=out, options="per_block" * per_block)


WRITERS = {
    "bilinear_interpolation": interpolate,
    "with_repeated": with_repeated,
    **{name: elementwise for name, spec in SPECS.items() if spec.elementwise},
    **{name: reduce for name in SPECS if name.startswith("reduce_")},
    **{name: reduce_groups for name in SPECS if "_reduce_" in name},
    **dict.fromkeys(["createvecindex", "arith_progression"], progression),
    **dict.fromkeys(["gather", "gatherb", "gather_mask"], gather),
    **dict.fromkeys(["sort32", "sort", "topk", "merge_sort", "init_sort_buf"], sort),
    **{write.__name__: write for write in (cast, compare, select, broadcast, transpose, brcb)},
}
_COMMON = ["add", "sub", "mul", "max", "fill", "cast", "broadcast", "transpose", "select"]
_COMMON += ["compare", "reduce_max", "reduce_sum"]


def compute(w):
    """Mostly an op that takes the type of a tile in scope, so that values flow on."""
    names, held = [*_COMMON * 3, *WRITERS], w.dtype(DTYPES)
    if w.row.chance(0.7):
        names = [name for name in names if held in _types(name)]
    name = w.row.pick(names)
    if name == "bilinear_interpolation" and not w.row.chance(0.3):
        name = "add"  # PTO refuses it, and a refused program tests nothing there.
    WRITERS[name](w, name, held if held in _types(name) else w.dtype(_types(name)))


STATEMENTS = {compute: 34}
