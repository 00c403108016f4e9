"""Broadcast, transpose and the reductions."""

from functools import partial
from itertools import cycle

import numpy as np

from support.cases.elementwise import exact, operand, rounded
from support.kernels import EPSILON, Case, random
from tileopt.dialects.tile import COMPUTE_OPS


def _whole(shape):
    return shape, None


def _within(shape, at):
    """A window of `shape` that starts `at` elements into each axis of a larger tile."""
    return tuple(n + at + 2 for n in shape), ((at,) * len(shape), shape, (1,) * len(shape))


def reshaping(name, dtype, source, result, function, options="", run_time=False):
    case = Case()
    if name == "reduce_sum":
        case = Case(rtol=EPSILON[dtype], atol=1e-4)
    x, old = random(source[0], dtype), random(result[0], dtype, seed=1)
    _, tile, read = operand(case, x, source, run_time)
    whole, out, written = operand(case, old, result, run_time)
    case.op(name, tile, out=out, options=options)
    expected = old.copy()
    expected[written] = function(x[read], old[written].shape)
    case.expect(whole, expected)
    return case


def broadcast(dtype, source, result, column=False, **options):
    def function(x, shape):
        return np.broadcast_to(x[:, None] if column else x, shape)

    return reshaping("broadcast", dtype, source, result, function, **options)


def transpose(dtype, source, result, **options):
    return reshaping("transpose", dtype, source, result, lambda x, _: x.swapaxes(-1, -2), **options)


def reduce(kind, dtype, source, result, dim, **options):
    def function(x, shape):
        return rounded(getattr(np, kind)(exact(x), axis=dim), dtype).reshape(shape)

    return reshaping(f"reduce_{kind}", dtype, source, result, function, f"dim = {dim}", **options)


def transpose_in_place(size):
    case, x = Case(), random((size, size), "f16")
    tile = case.load(x)
    case.expect(case.op("transpose", tile, out=tile), x.T)
    return case


BROADCASTS = [
    ((8, 1), (8, 64)),
    ((1, 64), (8, 64)),
    ((5, 1), (5, 37)),
    ((37,), (5, 37)),
    ((1, 1), (3, 5)),
    ((2, 1, 7), (2, 3, 7)),
    ((3, 1), (2, 3, 9)),
    ((300, 1), (300, 3)),
    ((1, 1), (19, 1)),
]
TRANSPOSES = [(16, 16), (8, 8), (33, 50), (1, 9), (2, 16, 16), (3, 5, 4), (64, 48)]
REDUCTIONS = [
    ((8, 64), 1, (8, 1)),
    ((8, 64), 0, (1, 64)),
    ((5, 301), 1, (5,)),
    ((37, 5), 0, (5,)),
    ((19, 1), 0, (1, 1)),
    ((19, 1), 1, (19, 1)),
    ((1000,), 0, (1,)),
    ((2, 7, 9), 1, (2, 9)),
    ((2, 7, 9), -1, (2, 7, 1)),
    ((3, 4, 9), 0, (4, 9)),
    ((300, 3), 1, (300, 1)),
]


def _label(*shapes):
    return "-".join("x".join(map(str, shape)) for shape in shapes)


def _spread(op, rows, fixed):
    """Every type on the first `fixed` rows, and the other rows shared out among the types."""
    types = list(map(str, COMPUTE_OPS[op].spec.types))
    yield from ((dtype, row) for dtype in types for row in rows[:fixed])
    yield from (("f32", row) for row in rows[fixed:])
    others = [dtype for dtype in types if dtype != "f32"]
    yield from zip(others * 3, cycle(rows[fixed:]), strict=False)


def _cases():
    for dtype, (source, result) in _spread("broadcast", BROADCASTS, 2):
        yield (
            f"broadcast-{dtype}-{_label(source, result)}",
            partial(broadcast, dtype, _whole(source), _whole(result)),
        )
    yield (
        "broadcast-vector-as-column",
        partial(broadcast, "f16", _whole((5,)), _whole((5, 37)), column=True),
    )
    for dtype, shape in _spread("transpose", TRANSPOSES, 1):
        flipped = (*shape[:-2], shape[-1], shape[-2])
        yield (
            f"transpose-{dtype}-{_label(shape)}",
            partial(transpose, dtype, _whole(shape), _whole(flipped)),
        )
    for size in (16, 20):
        yield f"transpose-in-place-{size}", partial(transpose_in_place, size)
    for kind in ("sum", "max", "min"):
        for dtype, (source, dim, result) in _spread(f"reduce_{kind}", REDUCTIONS, 2):
            yield (
                f"reduce_{kind}-{dtype}-{_label(source)}-{dim}",
                partial(reduce, kind, dtype, _whole(source), _whole(result), dim),
            )
    for dtype, shape in [("f16", (128, 256)), ("f32", (128, 256))]:
        for dim in (0, 1):
            yield (
                f"reduce_sum-{dtype}-large-{dim}",
                partial(reduce, "sum", dtype, _whole(shape), _whole((shape[1 - dim],)), dim),
            )
    for run_time in (False, True):
        for at in (0, 3):
            window, label = (
                partial(_within, at=at),
                f"window-{at}-{'run-time' if run_time else 'static'}",
            )
            yield (
                f"transpose-{label}",
                partial(transpose, "f16", window((5, 21)), window((21, 5)), run_time=run_time),
            )
            yield (
                f"broadcast-{label}",
                partial(broadcast, "f32", _whole((1, 21)), window((5, 21)), run_time=run_time),
            )
            for kind, dim in [("sum", 0), ("max", 1), ("min", 0)]:
                yield (
                    f"reduce_{kind}-{label}",
                    partial(
                        reduce,
                        kind,
                        "f32",
                        window((5, 21)),
                        window(((21, 5)[dim],)),
                        dim,
                        run_time=run_time,
                    ),
                )


CASES = dict(_cases())
