"""What a front end makes of a module: a kernel that is launched on the caller's own memory."""

from __future__ import annotations

import linecache
import re
import sys
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from math import nan
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from tileopt import program
from tileopt.dialects.diagnostics import SimulationError, locate
from tileopt.dialects.kernel import DISABLED, SOC, chip_of, kernels, target_of
from tileopt.dialects.text import to_text
from tileopt.dialects.types import buffer_of
from tileopt.frontends.settings import SETTINGS
from tileopt.frontends.staging.running import TolerantKernel, excuse_unwritten
from tileopt.frontends.staging.source import quoted, refuse, warn
from tileopt.pto_isa.chips import DEFAULT_CHIP, Chip
from tileopt.pto_isa.costs import costs_of
from tileopt.sim.arguments import was_written
from tileopt.sim.pointers import Pointer
from tileopt.sim.timing.report import Report

Watcher = Callable[["Compiled", Sequence[Any]], None]

WATCHERS: list[Watcher] = []
"""Each is shown every kernel and its arguments, just before the launch."""
_SAVED: Counter[Path] = Counter()


@contextmanager
def watched(watcher: Watcher) -> Generator[None]:
    WATCHERS.append(watcher)
    try:
        yield
    finally:
        WATCHERS.remove(watcher)


@contextmanager
def timed() -> Generator[list[float]]:
    """Gives a list that gets the milliseconds of each launch within."""
    times = list[float]()
    with watched(lambda kernel, arguments: times.append(kernel.milliseconds(arguments))):
        yield times


@cache
def _say_once(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def total_time(times: Sequence[float]) -> float:
    """The time of these launches, one after another."""
    if not times:
        _say_once("the time of code that launches no kernel is nan: it has no model")
        return nan
    return sum(times)


def module_attributes(chip: Chip, disable: Sequence[str] = ()) -> dict[str, Attribute]:
    """The chip, and the optimizations that the settings or `disable` turn off."""
    attributes: dict[str, Attribute] = {SOC: StringAttr(chip.name)}
    if disabled := dict.fromkeys((*SETTINGS.disable, *disable)):
        attributes[DISABLED] = ArrayAttr(map(StringAttr, disabled))
    return attributes


def write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise refuse(f"cannot write {path}: {error.strerror}") from None


def _stem(folder: Path, title: str) -> Path:
    """`title` for the first kernel of that name in this process, then `title-2` and so on."""
    _SAVED[first := folder / re.sub(r"\W", "_", title)] += 1
    return first if _SAVED[first] == 1 else Path(f"{first}-{_SAVED[first]}")


class Compiled(TolerantKernel):
    """Its arguments are a `Pointer` for each memref, and a number for each scalar."""

    def __init__(self, module: ModuleOp, target: str | None, title: str):
        """Lowers `module`, unless the target is None. `title` names the files that are saved."""
        [function], target = kernels(module), SETTINGS.target or target
        at = locate(function)
        assert at is not None
        source = program.Source(at.file, "".join(linecache.getlines(at.file)))
        super().__init__(source, module, function, None)
        excuse_unwritten(function)
        self._tiles = module if target is None else module.clone()
        self._stem = SETTINGS.save and _stem(SETTINGS.save, title)
        self._wants_report = self._stem is not None
        if self._stem:
            self._save("tile.mlir", self.tile_ir)
        if target is not None:
            with quoted():
                program.lower(module, None if target == "auto" else target)
        if self._stem and target is not None:
            self._save(f"{target_of(function)}.mlir", self.ir)
            self._save("cpp", self.saved_as(f"{self._stem.name}.cpp")[0])

    @cached_property
    def tile_ir(self) -> str:
        """The module before it was lowered."""
        return to_text(self._tiles)

    def saved_as(self, file: str) -> tuple[str, dict[str, Any]]:
        """`cpp` and `launch`, with the command that builds a file of that name."""
        return self._translate(file)

    def shape_of(self, position: int) -> tuple[int, ...]:
        """The shape of an argument that has a static one."""
        return buffer_of(self._function.args[position]).static_shape

    def _save(self, suffix: str, text: str) -> None:
        write(Path(f"{self._stem}.{suffix}"), text)

    def report(self, arguments: Sequence[Any]) -> Report:
        """The modelled time of a launch. No memory changes."""
        with quoted():
            return self.time(*arguments, max_steps=SETTINGS.max_steps)

    def milliseconds(self, arguments: Sequence[Any]) -> float:
        """A figure for a program that measures a launch, and so must go on without a model too.

        The first comes with a note that says what it is.
        """
        chip, modelled = chip_of(self._function), DEFAULT_CHIP
        if chip.family.arch != modelled.family.arch:
            _say_once(f"times are nan: there is no timing model of {chip.name}")
            return nan
        _say_once(f"times are modelled for {modelled.name}, not measured on a device")
        if chip.name != modelled.name:
            _say_once(f"{chip.name} has no timing model, so only its count of cores is its own")
        with quoted():
            return self._time(arguments, SETTINGS.max_steps, costs_of(modelled)).time_us / 1000

    def run(self, arguments: Sequence[Any]) -> None:
        """Simulate a launch. As on a device, one that fails may have written some results."""
        # The time may depend on what the launch overwrites, so it comes first.
        for watcher in WATCHERS:
            watcher(self, arguments)
        failure = self._save_report(arguments) if self._wants_report else None
        lent = [
            replace(x, is_lent=x.data.flags.writeable) if isinstance(x, Pointer) else x
            for x in arguments
        ]
        with quoted():
            results = self._simulator.run(
                lent, max_steps=SETTINGS.max_steps, tolerance=self._tolerance
            )
            # A read-only array may be a view of one that is written.
            for i in sorted(results, key=lambda i: not arguments[i].data.flags.writeable):
                if was_written(self._function, i, results[i], given := arguments[i].data):
                    given[...] = results[i]
        if failure is not None:
            warn(failure.location, f"no report is saved: {failure.message}")

    def _save_report(self, arguments: Sequence[Any]) -> SimulationError | None:
        self._wants_report = False
        try:
            report = self.report(arguments)
        except SimulationError as error:
            return error
        self._save("report.json", report.to_json())
        self._save("html", report.to_html())
        return None
