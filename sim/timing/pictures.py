"""A recorded run as a Perfetto trace, and as a page that needs nothing else."""

from __future__ import annotations

import json
import linecache
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from importlib.resources import files
from math import inf
from pathlib import Path
from typing import Any

from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc.pipe import TakeOp
from tileopt.dialects.diagnostics import CompileError, locate
from tileopt.dialects.limits import MAX_FILE_BYTES
from tileopt.dialects.text import decode
from tileopt.dialects.tile import NextSlotOp
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.machine import Memory, Pipe
from tileopt.sim.timing.events import PIPES
from tileopt.sim.timing.recording import Interval, Recording
from tileopt.sim.timing.report import Timing

INTERVALS = 100_000
"""The most that a picture has, on all cores together."""
TICKS = 10_000
"""In a microsecond. Times are rounded to these, which are finer than a cycle."""
_SUFFIXES = (".mlir", ".pto", ".py")
"""A location may name any file, and pages get passed on. So only sources are read."""
_WHOLE_FILE = 1000
"""Of a file with more lines, the page has only those near an op."""
_NEAR = 2
_COLUMNS = 240
_SLOT = "/*DATA*/"


def _ticks(us: float) -> int:
    return round(us * TICKS)


def _tracks(core: Recording) -> dict[Pipe, list[Interval]]:
    tracks: dict[Pipe, list[Interval]] = {pipe: [] for pipe in PIPES}
    for interval in (*core.issues, *core.intervals):
        tracks[interval.pipe].append(interval)
    return {pipe: track for pipe, track in tracks.items() if track}


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _read(name: str) -> str:
    """A source that a location names, such as a notebook's cell, or "" if it cannot be had."""
    if name.startswith("<") or (name.endswith(".py") and not Path(name).parent.exists()):
        return "".join(linecache.getlines(name)) if name in linecache.cache else ""
    path = Path(name).resolve()
    if path.suffix in _SUFFIXES and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
        return decode(path.read_bytes(), name)
    return ""


class Pictures:
    def __init__(self, timing: Timing, name: str, text: str):
        """`name` and `text` are those of the input."""
        self._timing, self._cores = timing, timing.recordings
        # Locations written in the input that bear its own name are of an earlier file, as when
        # two commands both read standard input.
        self._texts = {name: "" if f'"{name}":' in text else text}
        self._lines: dict[str, list[str]] = {}
        self._places: dict[Operation | SSAValue, tuple[str, int]] = {}

    def _place(self, what: Operation | SSAValue) -> tuple[str, int]:
        if what not in self._places:
            at = locate(what)
            self._places[what] = (at.file, at.line) if at else ("<unknown>", 1)
        return self._places[what]

    def _line(self, file: str, number: int) -> str | None:
        lines = self._lines_of(file)
        return lines[number - 1].rstrip()[:_COLUMNS] if 0 < number <= len(lines) else None

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            if file not in self._texts:
                with suppress(OSError, ValueError, RuntimeError, CompileError):
                    self._texts[file] = _read(file)
            text = self._texts.get(file)
            self._lines[file] = text.removesuffix("\n").split("\n") if text else []
        return self._lines[file]

    def trace(self) -> str:
        """Chrome's JSON trace format: a process for each core, and a thread for each pipe."""
        events: list[dict[str, Any]] = []

        def describe(kind: str, name: str, pid: int, tid: int) -> None:
            head = {"ph": "M", "pid": pid, "tid": tid}
            events.append(head | {"name": f"{kind}_name", "args": {"name": name}})
            events.append(head | {"name": f"{kind}_sort_index", "args": {"sort_index": tid}})

        for number, core in enumerate(self._cores, 1):
            # Perfetto wants thread ids that differ across processes too.
            pid = number * (len(PIPES) + 1)
            describe("process", core.core, pid, pid)
            for pipe, track in _tracks(core).items():
                describe("thread", pipe, pid, tid := pid + 1 + PIPES.index(pipe))
                for interval in track:
                    file, line = self._place(interval.op)
                    start, end = _ticks(interval.start_us), _ticks(interval.end_us)
                    # Perfetto rounds to nanoseconds, and would nest slices that then overlap.
                    start, end = round(start * 1000 / TICKS), round(end * 1000 / TICKS)
                    times = {"ts": start / 1000, "dur": (end - start) / 1000}
                    head = {"ph": "X", "name": interval.op.name, "pid": pid, "tid": tid}
                    events.append(head | times | {"args": {"source": f"{file}:{line}"}})
            if core.cut_us < inf:
                name = f"cut here: {core.dropped} later instructions are left out"
                at = {"pid": pid, "tid": pid, "ts": round(core.cut_us, 3)}
                events.append({"ph": "i", "s": "p", "name": name, **at})
        about = {"times": "modelled", **json.loads(self._timing.report.to_json())}
        head = f'{{"displayTimeUnit":"ns","otherData":{_compact(about)},"traceEvents":[\n'
        return head + ",\n".join(map(_compact, events)) + "\n]}\n"

    def page(self) -> str:
        """User text reaches the page only as JSON, and its script shows that only as text."""
        template = files("tileopt.sim.timing").joinpath("page.html").read_text("utf-8")
        return template.replace(_SLOT, _compact(self._data()).replace("<", "\\u003c"))

    def _data(self) -> dict[str, Any]:
        """Ops, buffers and lines are named by their positions in lists."""
        lines: dict[tuple[str, int], int] = {}
        ops: dict[tuple[str, int], int] = {}
        buffers: dict[tuple[SSAValue, int], int] = {}
        users: defaultdict[int, set[int]] = defaultdict(set)

        def line(what: Operation | SSAValue) -> int:
            return lines.setdefault(self._place(what), len(lines))

        cores: list[dict[str, Any]] = []
        for core in self._cores:
            # A bar is the gap since the one before, a length, and an op.
            pipes: dict[str, list[int]] = {}
            for pipe, track in _tracks(core).items():
                pipes[pipe], last = [], 0
                for interval in track:
                    start, end = _ticks(interval.start_us), _ticks(interval.end_us)
                    op = ops.setdefault((interval.op.name, line(interval.op)), len(ops))
                    pipes[pipe] += start - last, end - start, op
                    last = end
            lives: list[int] = []
            for life in core.lifetimes:
                buffer = buffers.setdefault((life.buffer, life.address), len(buffers))
                users[buffer].update(map(line, life.users))
                start = _ticks(life.start_us)
                lives += start, _ticks(life.end_us) - start, buffer
            cut = _ticks(core.cut_us) if core.cut_us < inf else None
            about = {"name": core.core, "block": core.block, "cut": cut, "dropped": core.dropped}
            cores.append(about | {"pipes": pipes, "lives": lives})
        slots: defaultdict[SSAValue, list[int]] = defaultdict(list)
        for value, address in buffers:
            slots[value].append(address)
        described = [
            _buffer(value, address, sorted(slots[value]))
            | {"line": line(value), "users": sorted(users[i])}
            for (value, address), i in buffers.items()
        ]
        numbers: defaultdict[str, set[int]] = defaultdict(set)
        for file, number in lines:
            numbers[file].add(number)
        names = sorted(numbers, key=lambda file: -len(numbers[file]))
        positions = {file: i for i, file in enumerate(names)}
        memories = self._timing.memories
        return {
            "report": json.loads(self._timing.report.to_json()),
            "ticks": TICKS,
            "capacities": {m: memories[m].usable for m in Memory if m in memories},
            "files": [self._file(file, numbers[file]) for file in names],
            "lines": [(positions[file], number) for file, number in lines],
            "ops": list(ops),
            "buffers": described,
            "cores": cores,
        }

    def _file(self, name: str, used: Collection[int]) -> dict[str, Any]:
        """Each line shown is a number and a text, which is None if the line cannot be read."""
        count = len(self._lines_of(name))
        shown = range(1, count + 1)
        if count > _WHOLE_FILE:
            shown = {n + k for n in used for k in range(-_NEAR, _NEAR + 1) if n + k in shown}
        return {"name": name, "lines": [(n, self._line(name, n)) for n in sorted({*shown, *used})]}


def _buffer(value: SSAValue, address: int, slots: list[int]) -> dict[str, Any]:
    buffer, kind = buffer_of(value), "buffer"
    if isinstance(owner := value.owner, TakeOp | NextSlotOp):
        whole = "a queue" if isinstance(owner, TakeOp) else "a double buffer"
        kind = f"slot {slots.index(address)} of {whole}"
    return {
        "name": f"%{value.name_hint}" if value.name_hint else "unnamed",
        "kind": kind,
        "memory": buffer.memory,
        "address": address,
        "bytes": buffer.bytes if buffer.is_static else 0,
    }
