"""What the stages of one kernel share: its cores, scratch in GM, and the barrier between them."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import BlockArgument, SSAValue

from tileopt.dialects.kernel import given_arguments
from tileopt.dialects.tile import CoreCountOp, CoreIdOp, SubCoreIdOp, SyncAllOp
from tileopt.dialects.types import Buffer
from tileopt.dialects.workspace import BLOCKS, add_workspace
from tileopt.passes.algorithms.expr import Atom, Index, lowest
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.crossing import BLOCK_CORES
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Memory, Unit

SUB_CORES = BLOCK_CORES.count(Unit.VECTOR)


class Environment:
    def __init__(self, b: TileBuilder, has_cube: bool = False):
        self.b, self.has_cube = b, has_cube

    def blocks(self) -> tuple[Index, Index]:
        """Which block this is, and of how many."""
        b = self.b
        index, count = b.result(CoreIdOp(), "core"), b.result(CoreCountOp(), "cores")
        return b.symbols.of(index), b.symbols.of(count)

    def sub_core(self) -> Index:
        return self.b.symbols.of(self.b.result(SubCoreIdOp(), "sub"))

    def vector_cores(self) -> tuple[Index, Index]:
        """Which vector core this is, and of how many. Beside a cube, each block has two."""
        index, count = self.blocks()
        if not self.has_cube:
            return index, count
        return index * SUB_CORES + self.sub_core(), count * SUB_CORES

    def barrier(self) -> None:
        """All cores complete what comes before, before any starts on what follows."""
        self.b.insert(SyncAllOp())

    def workspace(self, shape: Sequence[Index], dtype: DType) -> SSAValue:
        """A GM tensor that all cores share. Its extents follow from arguments and cores."""
        static = tuple(extent if isinstance(extent, int) else None for extent in shape)
        formulas = [self._formula(extent) for extent in shape if not isinstance(extent, int)]
        space = add_workspace(self.b.kernel, Buffer(Memory.GM, dtype, static).type, formulas)
        space.name_hint = "scratch"
        return space

    def _formula(self, index: Index) -> str:
        if isinstance(index, int):
            return str(index) if index >= 0 else f"0 - {-index}"
        terms = [(weight, self._factor(atom)) for atom, weight in index.terms.items()]
        parts = [(w, text if abs(w) == 1 else f"{abs(w)} * {text}") for w, text in terms]
        parts += [(index.constant, str(abs(index.constant)))] * bool(index.constant)
        text = "".join(f" {'+' if weight > 0 else '-'} {part}" for weight, part in parts)
        return f"0{text}".removeprefix("0 + ")

    def _factor(self, atom: Atom) -> str:
        operands = [self._formula(operand) for operand in atom.operands]
        match atom.operator, atom.key:
            case "leaf", (BlockArgument() as tensor, int() as axis):
                if tensor in given_arguments(self.b.kernel):
                    return f"dim({tensor.index}, {axis})"
            case "leaf", SSAValue(owner=CoreCountOp()):
                return BLOCKS
            case "min" | "max", _:
                return f"{atom.operator}({', '.join(operands)})"
            case "mul" | "assume", _:
                return " * ".join(f"({operand})" for operand in operands)
            case "div", _ if lowest(atom.operands[0]) >= 0:
                return f"(({operands[0]}) / {operands[1]})"
            case _:
                pass
        raise self.b.refuse(
            "this needs scratch in gm, whose extents must follow from those of the kernel's tensors"
        )
