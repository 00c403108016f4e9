"""A source file on its way through the compiler. The API and the commands are built on this."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError, Location, TileError, listing
from tileopt.dialects.kernel import (
    CORES,
    DISABLED,
    MAX_CORES,
    SYNCHRONIZED,
    TARGETS,
    disabled_by,
    kernels,
    optimization_named,
    set_integer,
    set_soc,
    target_of,
    walk,
)
from tileopt.dialects.limits import MAX_FILE_BYTES
from tileopt.dialects.pto.files import adopt, has_tile_ops, is_normal, uses_pto
from tileopt.dialects.structured import adopt_linalg, holds_linalg
from tileopt.dialects.subviews import infer_layouts
from tileopt.dialects.text import decode, make_context, parse
from tileopt.dialects.verify import verify

if TYPE_CHECKING:
    from tileopt.sim.run import Simulator


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @staticmethod
    def read(path: Path) -> Source:
        with path.open("rb") as file:
            return Source.of_bytes(str(path), file.read(MAX_FILE_BYTES + 1))

    @staticmethod
    def of_bytes(name: str, data: bytes) -> Source:
        if len(data) > MAX_FILE_BYTES:
            raise CompileError(Location(name, 1, 1), f"the file is over {MAX_FILE_BYTES} bytes")
        return Source(name, decode(data, name))

    @contextmanager
    def quoted(self) -> Generator[None]:
        """Lets an error raised within quote this file's lines."""
        try:
            yield
        except TileError as error:
            error.sources = {self.name: self.text}
            raise


def load(
    source: Source,
    soc: str | None = None,
    cores: int | None = None,
    disable: Sequence[str] = (),
    *,
    part: tuple[int, str] | None = None,
    allow_unregistered: bool = False,
) -> ModuleOp:
    """The verified module of a file, or of a `part` of it: its first line and its text."""
    first_line, text = part or (1, source.text)
    module = parse(make_context(allow_unregistered), text, source.name, first_line)
    if soc is not None:
        set_soc(module, StringAttr(soc))
    if disable:
        names = dict.fromkeys([*disabled_by(module), *map(optimization_named, disable)])
        module.attributes[DISABLED] = ArrayAttr(map(StringAttr, names))
    admit(module, source.name, cores)
    return module


def admit(module: ModuleOp, file: str = "", cores: int | None = None) -> None:
    """Mark the kernels of a module that nothing here has seen yet, and verify it."""
    adopt(module, file)
    adopt_linalg(module)
    if cores is not None:
        if not 1 <= cores <= MAX_CORES:
            raise ValueError(f"the core count must be from 1 to {MAX_CORES}, found {cores}")
        for kernel in kernels(module):
            set_integer(kernel, CORES, cores)
    verify(module)
    # Beside linalg a subview is not verified, and the scheduler refuses it.
    for kernel in filterfalse(holds_linalg, kernels(module)):
        infer_layouts(walk(kernel))


def lower(module: ModuleOp, target: str | None) -> None:
    """Finish lowering each kernel: to `target`, or else to its own or the default one."""
    from tileopt.passes.pipelines import PIPELINES

    if target not in (None, *TARGETS):
        raise ValueError(f"the target must be {listing(TARGETS)}, found '{target}'")
    default = "pto" if any(map(uses_pto, kernels(module))) else TARGETS[0]
    held = next(filter(None, map(target_of, kernels(module))), default)
    PIPELINES[target or held]().apply(make_context(), module)
    verify(module)


def select(module: ModuleOp, source: Source, name: str | None) -> func.FuncOp:
    """The kernel called `name`, or the only one."""
    every = kernels(module)
    if len(found := [k for k in every if name in (None, k.sym_name.data)]) == 1:
        return found[0]
    start = Location(source.name, 1, 1)
    if not every:
        raise CompileError(start, "no function is marked tile.kernel")
    problem = "there are several kernels" if found else f"there is no kernel '{name}'"
    raise CompileError(start, f"{problem}; name {listing(k.sym_name.data for k in every)}")


def lowered(module: ModuleOp, source: Source, name: str | None) -> func.FuncOp:
    """The kernel called `name`, lowered unless it holds all its sync already."""
    if SYNCHRONIZED not in select(module, source, name).attributes:
        lower(module, None)
    return select(module, source, name)


def schedule(kernel: func.FuncOp) -> None:
    """Turn any linalg into tile ops, after which the kernel's arguments are those of a run."""
    from tileopt.passes.schedule_linalg import ScheduleLinalg

    ScheduleLinalg().run_on(kernel)


def simulator(module: ModuleOp, kernel: func.FuncOp) -> Simulator:
    """A simulator for a kernel. One that has calls among its tile ops is lowered first.

    Calls see bytes in their real layouts, which tile ops do not have. A kernel that names the cores
    of its blocks is split first, so that each has a program to run.
    """
    from tileopt.passes.split.sides import names_cores
    from tileopt.sim.run import Simulator

    schedule(kernel)
    calls = (op for op in walk(kernel) if isinstance(op, CallOp))
    if target_of(kernel) is None and any(call.form.tensors for call in calls):
        lower(module, None)
    elif (target_of(kernel) == "pto" or uses_pto(kernel)) and not is_normal(kernel):
        from tileopt.passes.normalize_pto import NormalizePto

        if has_tile_ops(kernel):
            lower(module, "pto")
        else:
            NormalizePto().run_on(kernel)
    elif names_cores(kernel):
        from tileopt.passes.split_cores import SplitCores

        SplitCores().run(kernel)
    return Simulator(kernel)
