"""The passes as a host compiler runs them: on IR that `program.load` has never seen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.target import Target

from tileopt import program
from tileopt.dialects.diagnostics import CompileError, TileError
from tileopt.dialects.kernel import kernels
from tileopt.dialects.limits import MAX_NESTING
from tileopt.dialects.verify import verify
from tileopt.passes.checkpoint import undone_on_error
from tileopt.passes.pipelines import pass_named


def require_shallow(module: ModuleOp) -> None:
    """Our parser keeps this limit, on which every recursive walk relies. Other parsers do not."""
    level: list[Operation] = [module]
    for _ in range(MAX_NESTING + 1):
        level = [op for outer in level for r in outer.regions for b in r.blocks for op in b.ops]
    if level:
        raise CompileError(level[0], f"ops nest more than {MAX_NESTING} deep")


def admit(module: ModuleOp) -> None:
    """Do for a host's module what loading does for a file."""
    try:
        program.admit(module)
    except TileError:
        raise
    except Exception:
        # Adopting comes first, and takes each op to be well formed. This finds the one that is not.
        verify(module)
        raise


def admitted_copy(module: ModuleOp) -> ModuleOp:
    require_shallow(module)
    admit(copy := module.clone())
    return copy


@cache
def hosted_pass(name: str) -> type[ModulePass]:
    """The pass of that flag, which verifies before and after, and changes nothing if it fails."""
    plain = pass_named(name)

    def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        require_shallow(op)
        with undone_on_error(op):
            admit(op)
            plain.apply(self, ctx, op)
            verify(op)

    return type(plain.__name__, (plain,), {"apply": apply, "__doc__": plain.__doc__})


def to_cpp(module: ModuleOp, target: str | None = None) -> str:
    """The C++ file of a module's kernels. Any lowering that they still need is done on a copy."""
    from tileopt.emit.file import translate

    if not kernels(copy := admitted_copy(module)):
        raise CompileError(module, "no function is marked tile.kernel")
    program.lower(copy, target)
    return translate(copy)[0]


@dataclass(frozen=True)
class CppTarget(Target):
    """`xdsl-opt -t tile-cpp`."""

    name = "tile-cpp"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(to_cpp(module))
