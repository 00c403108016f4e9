"""`compile` and the kernel that it gives."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from tileopt import program
from tileopt.dialects.diagnostics import SimulationError
from tileopt.dialects.kernel import target_of
from tileopt.dialects.text import normalize, to_text
from tileopt.emit.file import translate
from tileopt.program import Source
from tileopt.pto_isa.costs import Costs
from tileopt.sim.arguments import require_ranks, was_written
from tileopt.sim.limits import MOST_STEPS, require_steps
from tileopt.sim.run import Simulator
from tileopt.sim.timing.pictures import INTERVALS, Pictures
from tileopt.sim.timing.report import Report, illustrated
from tileopt.sim.timing.run import require_one_rank, time_kernel
from tileopt.sim.tolerance import Tolerance


class Kernel:
    """A compiled kernel. Get one from `compile`."""

    def __init__(self, source: Source, module: ModuleOp, function: func.FuncOp, ranks: int | None):
        self._source, self._module, self._function = source, module, function
        self._ranks = ranks

    @property
    def name(self) -> str:
        return self._function.sym_name.data

    @cached_property
    def ir(self) -> str:
        """The module as MLIR text."""
        return to_text(self._module)

    @property
    def cpp(self) -> str:
        """The C++ file. A kernel compiled with no target gives that of the default one."""
        return self._translation[0]

    @property
    def launch(self) -> dict[str, Any]:
        """How to build and launch `cpp`: what `tile-translate --launch-json` writes."""
        return deepcopy(self._translation[1])

    @cached_property
    def _translation(self) -> tuple[str, dict[str, Any]]:
        return self._translate(None)

    def _translate(self, file: str | None) -> tuple[str, dict[str, Any]]:
        with self._source.quoted():
            module = self._module
            if target_of(self._function) in (None, "pto"):
                program.lower(module := module.clone(), None)
            return translate(module, file)

    @cached_property
    def _simulator(self) -> Simulator:
        module = self._module.clone()
        return program.simulator(module, program.select(module, self._source, self.name))

    @cached_property
    def _tolerance(self) -> Tolerance | None:
        return None

    def __call__(self, *arguments: Any, max_steps: int | None = None) -> None:
        """Simulate the kernel: a NumPy array for each memref, and a number for each scalar.

        The arrays that it writes are updated in place. After a `SimulationError` none has changed.
        `max_steps` bounds the loop iterations of all cores together, in place of 100 million.
        """
        require_steps(max_steps)
        with self._source.quoted():
            results = self._simulator.run(
                arguments, ranks=self._ranks, max_steps=max_steps, tolerance=self._tolerance
            )
            changed = [
                i for i in results if was_written(self._function, i, results[i], arguments[i])
            ]
            for i in changed:
                for j in results:
                    if j != i and np.shares_memory(arguments[i], arguments[j]):
                        message = f"the kernel writes argument {i}, which overlaps argument {j}"
                        raise SimulationError(self._function, message)
        for i in changed:
            arguments[i][...] = results[i]

    def time(self, *arguments: Any, max_steps: int | None = None) -> Report:
        """Model the time: an array or its shape for each memref, and a number for each scalar.

        No values are computed and no array changes. Only a kernel whose control flow or addresses
        depend on data needs real arrays. A kernel compiled with no target is timed on the default.
        """
        return self._time(arguments, max_steps)

    def _time(
        self, arguments: Sequence[Any], max_steps: int | None, costs: Costs | None = None
    ) -> Report:
        require_steps(max_steps)
        with self._source.quoted():
            require_one_rank(self._function, self._ranks)
            kernel = program.lowered(self._module.clone(), self._source, self.name)
            model = partial(time_kernel, kernel, costs=costs, tolerant=self._tolerance is not None)
            timing = model(arguments, max_steps=max_steps)
        # The caller may change the arrays before it asks for a picture.
        kept = [deepcopy(a) if timing.has_read_data else _shape_or_value(a) for a in arguments]

        def draw() -> Pictures:
            recorded = model(kept, max_steps=MOST_STEPS, intervals=INTERVALS)
            return Pictures(recorded, self._source.name, self._source.text)

        return illustrated(timing.report, draw)


def _shape_or_value(argument: Any) -> Any:
    return getattr(argument, "shape", None) or deepcopy(argument)


def compile(
    source: str | PathLike[str],
    *,
    target: str | None = "auto",
    soc: str | None = None,
    cores: int | None = None,
    kernel: str | None = None,
    ranks: int | None = None,
    disable: Sequence[str] = (),
) -> Kernel:
    """Compile MLIR text, or the file at a path.

    Args:
        source: the text, or a `Path`. A one-line `str` that ends in `.mlir` or `.pto` is a path.
        target: "ascendc", "c-api" or "pto". "auto" is the one that the source holds, or else
            "ascendc". With None the kernel stays as written, and runs as that.
        soc: the chip, as `--soc` names it.
        cores: how many times the kernel runs, in place of its `tile.cores`.
        kernel: which kernel to take, if the source has several.
        ranks: how many devices a call simulates. Every array then has a leading rank axis.
        disable: the optimizations to turn off, as `--disable` names them.

    Raises:
        CompileError: the source does not parse, verify or lower.
    """
    require_ranks(ranks)
    if isinstance(source, str) and ("\n" in source or not source.endswith((".mlir", ".pto"))):
        text = Source("<string>", normalize(source))
    else:
        text = Source.read(Path(source))
    with text.quoted():
        module = program.load(text, soc, cores, [disable] if isinstance(disable, str) else disable)
        function = program.select(module, text, kernel)
        if target is not None:
            program.lower(module, None if target == "auto" else target)
    return Kernel(text, module, function, ranks)
