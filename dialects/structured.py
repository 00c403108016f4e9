"""Which functions are whole-tensor programs, and the loops of linalg's named contractions."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Operation

from tileopt.dialects.kernel import KERNEL, kernels, walk

CONTRACTIONS = {
    "matmul": "mk kn mn",
    "matmul_transpose_a": "km kn mn",
    "matmul_transpose_b": "mk nk mn",
    "batch_matmul": "bmk bkn bmn",
    "batch_matmul_transpose_a": "bkm bkn bmn",
    "batch_matmul_transpose_b": "bmk bnk bmn",
    "batch_reduce_matmul": "bmk bkn mn",
    "matvec": "mk k m",
    "vecmat": "k kn n",
    "batch_matvec": "bmk bk bm",
    "batch_vecmat": "bk bkn bn",
    "dot": "k k ",
    "contract": None,
}
"""The axes of the two inputs and of the output, unless the op has `indexing_maps`."""


def contraction_maps(name: str) -> list[tuple[int, ...]]:
    """For each operand, the loop that each of its axes follows."""
    axes = CONTRACTIONS[name] or ""
    loops = sorted(set(axes) - {" "}, key="bmnk".index)
    return [tuple(map(loops.index, operand)) for operand in axes.split(" ")]


def holds_linalg(root: Operation) -> bool:
    return any(op.name.startswith("linalg.") for op in walk(root))


def adopt_linalg(module: ModuleOp) -> None:
    """Where no function is marked as a kernel, mark the public ones that hold linalg."""
    if kernels(module):
        return
    for op in walk(module):
        is_public = isinstance(op, func.FuncOp) and op.sym_visibility in (
            None,
            StringAttr("public"),
        )
        if is_public and holds_linalg(op):
            op.attributes[KERNEL] = UnitAttr()
