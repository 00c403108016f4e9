"""The kernels that are judged, each with inputs that take its different paths."""

from typing import NamedTuple

import numpy as np
from fuzz.programs import program

from support import ROOT, examples
from support.kernels import random
from tileopt.dialects.kernel import TARGETS


class Input(NamedTuple):
    arguments: list
    cores: int | None = None
    ranks: int | None = None


class Subject(NamedTuple):
    name: str
    source: str
    inputs: list[Input]
    targets: tuple[str, ...] = tuple(TARGETS)
    kernel: str | None = None


# A ragged tile, full tiles, several trips of each loop on one core, then no trip.
_PRODUCTS = [(5, 20, 7), (256, 256, 256), (130, 300, 270), (0, 5, 5)]
_SIZES = {
    examples.add: [(3, 5), (64, 512), (70, 601), (70, 5), (0, 5), (40, 0)],
    examples.softmax: [(5, 3), (24, 512), (21, 301), (0, 5)],
    examples.rms_norm: [(3, 7), (12, 1024), (11, 1000), (0, 5)],
    examples.matmul: _PRODUCTS,
    examples.linear: _PRODUCTS,
    examples.attention: [(5, 3), (128, 480), (260, 300), (0, 5)],
}
_SHORT = {examples.add: ((70, 601), (35, 301), (0, 1))}


def _inputs(example, sizes=None):
    return [Input(example(*size)[0], cores=1) for size in sizes or _SIZES[example]]


def _padded(example):
    """One operand at a time is smaller than the output, so that its padding is filled and used."""
    if example in _SHORT:
        whole, short, operands = _SHORT[example]
        for at in operands:
            arguments = example(*whole)[0]
            arguments[at] = example(*short)[0][at]
            yield Input(arguments, cores=1)


def _on_ranks(shapes, *heights, cores=1):
    """Three ranks, then one, with a matrix for each of `heights`: multiples of a shape's."""
    return [
        Input(
            [random((ranks, n * rows, cols), "f32", seed=i) for i, n in enumerate(heights)]
            + [np.zeros((ranks, 1024), np.int32)],
            cores,
            ranks,
        )
        for ranks, (rows, cols) in [*((3, shape) for shape in shapes), (1, shapes[0])]
    ]


def from_examples():
    def text(name):
        return (ROOT / "examples" / name).read_text()

    for example in _SIZES:
        inputs = _inputs(example) + list(_padded(example))
        yield Subject(example.__name__, examples.source_of(example), inputs)
    vectors = [[random(n, "f32"), random(n, "f32", seed=1), 1.5, n] for n in (5, 8192, 20001, 0)]
    yield Subject("saxpy", text("saxpy.pto"), [Input(x, 1) for x in vectors], ("pto",))
    shapes = [(1, 1), (32, 1024), (50, 1100), (0, 3)]
    for name, heights in [("ring", (1, 1, 1)), ("all_gather", (1, 3)), ("all_reduce", (1, 1))]:
        sizes = [(min(rows, 3), 2 * cols) for rows, cols in shapes] if name == "ring" else shapes
        inputs = _on_ranks(sizes, *heights)
        if name == "ring":
            x, inbox, _, signals = _on_ranks([(2, 5)], *heights)[0].arguments
            inputs.append(Input([x, inbox, random((3, 2, 40), "f32"), signals], 1, 3))
        yield Subject(name, text(f"{name}.mlir"), inputs, ("pto",))
    products = [Input([*x[:2], x[2].astype(np.float32)], 1) for x, *_ in _inputs(examples.matmul)]
    for kernel, inputs in [("matmul", products), ("all_reduce", _on_ranks(shapes, 1))]:
        source = text("matmul_all_reduce.mlir")
        yield Subject(f"matmul_all_reduce@{kernel}", source, inputs, ("pto",), kernel)


def from_shared():
    """The kernels of the folder beside the checkout, if there is one."""
    weights = random((16, 16, 16, 16), "f16")
    inputs = {
        "add": _inputs(examples.add),
        "softmax": _inputs(examples.softmax),
        "rms_norm": _inputs(examples.rms_norm, [(n, 1000) for n in (3, 12, 19, 0)]),
        "gemm": _inputs(examples.matmul),
        "linear": [
            Input([random((n, 256), "f16"), weights, np.zeros((n, 256), np.float16)], 1)
            for n in (5, 256, 201, 0)
        ],
    }
    for name, given in inputs.items():
        if (path := ROOT.parent / "shared" / "kernels" / f"{name}.mlir").exists():
            yield Subject(f"shared/{name}", path.read_text(), given)


def from_seed(seed):
    case = program(seed)
    return Subject(f"random {seed}", case.source, [Input(case.arguments)])
