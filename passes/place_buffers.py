"""`--place-buffers`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.diagnostics import CompileError, Place, name_of
from tileopt.dialects.kernel import ADDRESS, chip_of, set_integer
from tileopt.dialects.pto.scratch import memories_of, scratch_notes
from tileopt.passes.algorithms.packing import fullest
from tileopt.passes.analysis.liveness import (
    Lifetime,
    lifetimes,
    plan_memory,
    require_traceable_buffers,
    reservations,
)
from tileopt.passes.kernel_pass import KernelPass
from tileopt.pto_isa.machine import Memory


@dataclass(frozen=True)
class PlaceBuffers(KernelPass):
    """Give each allocation that has no address one, reusing memory by liveness."""

    name = "place-buffers"

    def run(self, kernel: func.FuncOp) -> None:
        require_traceable_buffers(kernel)
        chip, lives = chip_of(kernel), lifetimes(kernel)
        for memory, capacity in memories_of(kernel).items():
            reserved = reservations(kernel, memory)
            base = sum(size for _, size in reserved)
            addresses, top = plan_memory(lives, chip, memory, base, capacity.usable)
            if top > capacity.usable:
                raise _overflow(kernel, memory, top, list(addresses), reserved)
            for life, address in addresses.items():
                if address < base:
                    message = f"address {address} is within the {base} bytes that the TPipe holds"
                    raise CompileError(life.allocs[0], message)
                for alloc in life.allocs:
                    set_integer(alloc, ADDRESS, address)


def _overflow(
    kernel: func.FuncOp,
    memory: Memory,
    top: int,
    lives: Sequence[Lifetime],
    reserved: Sequence[tuple[Operation, int]],
) -> CompileError:
    chip = chip_of(kernel)
    crowd = fullest(lives)
    need = sum(life.size for life in crowd) + sum(size for _, size in reserved)
    usable = memories_of(kernel)[memory].usable
    message = f"{memory} overflows: the kernel needs {need} bytes at once"
    if need <= usable:
        message += f", and the best placement found takes {top}"
    notes: list[tuple[Place, str]] = [(op, f"{size} bytes are held here") for op, size in reserved]
    for life in crowd:
        names = " and then ".join(dict.fromkeys(name_of(alloc.memref) for alloc in life.allocs))
        notes.append((life.allocs[0], f"{names} is live, with {life.size} bytes"))
    notes += scratch_notes(kernel, memory)
    place = max(crowd, key=lambda life: life.start).allocs[0] if crowd else kernel
    return CompileError(place, f"{message}, but {chip.name} has {usable}", notes)
