"""The least time that a tile-level kernel could take: its own work, at the published peak rates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.kernel import chip_of, cores_of
from tileopt.dialects.tile.copy import CopyOp
from tileopt.dialects.tile.spec import ComputeOp
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.costs import HBM_PEAK, L2_PEAK, Costs, costs_of, mmad_cycles, repeat_cycles
from tileopt.pto_isa.machine import REPEAT, Memory, Unit
from tileopt.sim.limits import Budget
from tileopt.sim.timing.issue import Issuer
from tileopt.sim.timing.places import Runner
from tileopt.sim.timing.run import bind
from tileopt.sim.timing.script import Script
from tileopt.sim.timing.work import kind_of


class _Tally:
    def __init__(self) -> None:
        self.cycles: Counter[Unit] = Counter()
        self.moved: Counter[tuple[int, int]] = Counter()
        """Bytes, by the address and the size of their tensor."""

    def issuer_of(self, op: Operation, _: Costs) -> Issuer | None:
        if not isinstance(op, CopyOp | ComputeOp):
            return None
        count = self._copy if isinstance(op, CopyOp) else self._compute
        return Issuer(
            op.operands, lambda _, *xs: count(op, dict(zip(op.operands, xs, strict=True))), False
        )

    def _vector(self, name: str, tiles: Sequence[Any], values: dict[Any, Any]) -> None:
        """One pass over the largest tile. A reduction is as many additions."""
        dtype = max((buffer_of(tile).dtype for tile in tiles), key=lambda dtype: dtype.bits)
        size = dtype.bytes(max(prod(values[tile].shape) for tile in tiles))
        self.cycles[Unit.VECTOR] += size / REPEAT * repeat_cycles(kind_of(name), dtype)

    def _compute(self, op: Any, values: dict[Any, Any]) -> None:
        if op.spec.in_ub:
            self._vector(op.spec.name, [*op.tiles, op.out], values)
        elif op.spec.name == "mma":
            (m, n), k = values[op.out].shape, values[op.ins[0]].shape[-1]
            self.cycles[Unit.CUBE] += mmad_cycles(m, n, k, op.dtype)

    def _copy(self, op: Any, values: dict[Any, Any]) -> None:
        sides = (op.src, op.src_offsets, op.dst), (op.dst, op.dst_offsets, op.src)
        if all(buffer_of(side).memory is Memory.UB for side, _, _ in sides):
            self._vector("copy", [op.src if op.shaped_by_source else op.dst], values)
        for tensor, offsets, tile in sides:
            if (buffer := buffer_of(tensor)).memory is Memory.GM:
                place = values[tensor]
                starts = [values[offset] for offset in offsets] or [0] * len(place.shape)
                axes = zip(*map(reversed, (values[tile].shape, place.shape, starts)), strict=False)
                size = prod(max(0, min(window, extent - start)) for window, extent, start in axes)
                whole = buffer.dtype.bytes(prod(place.shape))
                self.moved[place.address, whole] += buffer.dtype.bytes(size)


def roofline(kernel: func.FuncOp, arguments: Sequence[Any]) -> dict[str, float]:
    """Microseconds for each resource. Each byte of a tensor crosses HBM once, and L2 every time."""
    chip, tally, blocks = chip_of(kernel), _Tally(), cores_of(kernel)
    costs = costs_of(chip)
    script, (values, _) = Script(kernel, costs, issuer_of=tally.issuer_of), bind(kernel, arguments)
    for block in range(blocks):
        runner = Runner(Unit.VECTOR, block, 0, block, blocks, Budget(), lambda *_: 0)
        for _ in script.run(runner, *values):
            runner.events.clear()
    cycles = {
        "HBM": sum(min(size, whole) for (_, whole), size in tally.moved.items()) / HBM_PEAK,
        "L2": tally.moved.total() / L2_PEAK,
        **{unit.value: tally.cycles[unit] / chip.cores[unit] for unit in Unit},
    }
    return {name: count / costs.cycles_per_us for name, count in cycles.items()}
