"""Rewrites the copies between GM, UB and L1."""

from __future__ import annotations

from tileopt.dialects.ascendc.c_api.copies import ATOMIC_ADDS, copy_name, padding_unit
from tileopt.dialects.ascendc.copies import ND2NZ_PARAMETERS
from tileopt.dialects.instruction import Arguments, Field
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index
from tileopt.passes.c_api.rewriting import Rewrite, Rewriting
from tileopt.pto_isa.machine import Memory


def _name(a: Arguments) -> str:
    return copy_name(buffer_of(a.src.buffer).memory, buffer_of(a.dst.buffer).memory)


def _bursts(b: Rewriting, a: Arguments, count: Index, length: Index, **gaps: Index) -> None:
    b.call(_name(a), a.dst, a.src, n_burst=count, len_burst=length, **gaps)


def _count(b: Rewriting, a: Arguments) -> None:
    if buffer_of(a.src.buffer).memory is Memory.L1:
        _bursts(b, a, 1, a.count // a.T.block, src_gap=0, dst_gap=0)
    else:
        b.call(_name(a), a.dst, a.src, size=a.count * a.T.size)


def _nd2nz(b: Rewriting, a: Arguments) -> None:
    fields = {p.name: getattr(a, p.name) for p in ND2NZ_PARAMETERS if isinstance(p, Field)}
    b.call("asc_copy_gm2l1_nd2nz", a.dst, a.src, **fields)


def _padded_load(b: Rewriting, a: Arguments) -> None:
    passed = padding_unit(a.T)
    left, right = (n * (a.T.size // passed.size) for n in (a.left_padding, a.right_padding))
    if left != 0 or right != 0:
        # A 64-bit padding is always zero. Without `is_pad`, any value will do.
        value = a.padding_value if passed is a.T else 0
        b.call("asc_set_copy_pad_val", type=passed.name, pad_value=value)
    b.call(
        "asc_copy_gm2ub_align",
        a.dst,
        a.src,
        n_burst=a.block_count,
        len_burst=a.block_len,
        left_padding_num=left,
        right_padding_num=right,
        src_gap=a.src_stride,
        dst_gap=a.dst_stride,
    )


def _exact_store(b: Rewriting, a: Arguments) -> None:
    rows = {"n_burst": a.block_count, "len_burst": a.block_len}
    b.call("asc_copy_ub2gm_align", a.dst, a.src, **rows, src_gap=a.src_stride, dst_gap=a.dst_stride)


REWRITES: dict[str, Rewrite] = {
    "data_copy.count": _count,
    "data_copy.blocks": lambda b, a: _bursts(
        b, a, a.block_count, a.block_len, src_gap=a.src_gap, dst_gap=a.dst_gap
    ),
    "data_copy.nd2nz": _nd2nz,
    "data_copy_pad.load": _padded_load,
    "data_copy_pad.store": _exact_store,
    "set_atomic_add": lambda b, a: b.call(ATOMIC_ADDS[a.T]),
    "set_atomic_none": lambda b, a: b.call("asc_set_atomic_none"),
}
