"""Which pipes use each buffer, and which buffers the vector unit reads at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.effects import Access, Borrows, IsView, Mode, accesses, is_view
from tileopt.dialects.kernel import ancestors
from tileopt.dialects.types import buffer_of, derives, operands_of
from tileopt.passes.algorithms.spreading import Use
from tileopt.pto_isa.machine import Pipe

SPREAD = "spread-buffers"
_TRIPS = 8
"""How much more an op counts for each loop around it."""


@dataclass
class Traffic:
    """A buffer here is whatever owns the memory: an allocation or a queue."""

    uses: dict[SSAValue, Use] = field(default_factory=dict[SSAValue, Use])
    streamed: set[SSAValue] = field(default_factory=set[SSAValue])
    """Those of which a vector instruction takes at least half a row of banks."""
    rivals: Counter[tuple[SSAValue, SSAValue, bool]] = field(
        default_factory=Counter[tuple[SSAValue, SSAValue, bool]]
    )
    """The bytes read from two buffers at once, and whether they should start half a row apart."""


def traffic_of(ops: Iterable[Operation], bank_row: int) -> Traffic:
    """That of `ops`, which are in program order. `bank_row` is 0 where the banks are unknown."""
    found, half = Traffic(), bank_row // 2
    nests: dict[Block | None, list[Operation]] = {}
    for op in ops:
        if not (touched := list(accesses(op))):
            continue
        if (loops := nests.get(op.parent)) is None:
            loops = nests[op.parent] = [o for o in ancestors(op) if isinstance(o, scf.ForOp)]
        reads: list[tuple[SSAValue, int, int]] = []
        for access in touched:
            owner, start = _origin(access)
            use = found.uses.get(owner)
            if use is None:
                found.uses[owner] = Use(access.pipe, access.pipe, loops[-1] if loops else None)
            elif use.last is not access.pipe:
                found.uses[owner] = use._replace(last=access.pipe)
            if half and access.pipe is Pipe.V:
                buffer = buffer_of(access.buffer)
                whole = buffer.bytes if buffer.is_static else half
                if (size := min(access.size or whole, whole)) >= half:
                    found.streamed.add(owner)
                    reads += [(owner, start, size)] * (access.mode is not Mode.WRITE)
        for (a, a_start, a_size), (b, b_start, b_size) in combinations(reads, 2):
            halves, rest = divmod(a_start - b_start, half)
            if a is not b and not rest:
                found.rivals[a, b, halves % 2 == 0] += min(a_size, b_size) * _TRIPS ** len(loops)
    return found


def _origin(access: Access) -> tuple[SSAValue, int]:
    """The owner, and the byte within it. Run-time offsets mostly move in step, and count as 0."""
    value, offset = access.buffer, access.offset
    start = offset * buffer_of(value).dtype.bits // 8 if offset and isinstance(offset, int) else 0
    while is_view(op := value.owner) or derives(type(op), Borrows):
        assert isinstance(op, Operation)
        start += (op.byte_offset() or 0) if isinstance(op, IsView) else 0
        value = operands_of(op)[0]
    return value, start
