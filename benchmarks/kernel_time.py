"""Modelled times of compiled kernels on every target, beside what they should reach."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import Any

from roofline import roofline
from setups import DOUBLE_BUFFERED_ADD, DOUBLE_BUFFERED_MATMUL, Row

import tileopt
from tileopt import program
from tileopt.dialects.kernel import TARGETS

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@dataclass(frozen=True)
class Case:
    files: tuple[str, ...]
    """The names that the kernel's file may have."""
    size: str
    arguments: tuple[Any, ...]
    vendor: Row | None = None
    """What it is held to. Without one, that is its roofline."""
    tiled: str | None = None
    """For a kernel in linalg, the hand-tiled example that it is held to."""


_SQUARES = ((8192, 8192),) * 3
_QUERIES, _KEYS = (3072, 128), (4096, 128)
CASES = (
    Case(("add",), "8192x8192", _SQUARES, DOUBLE_BUFFERED_ADD),
    Case(("gemm", "matmul"), "8192 cubed", _SQUARES, DOUBLE_BUFFERED_MATMUL),
    Case(("softmax",), "49152x512", ((49152, 512),) * 2),
    Case(("linalg/softmax",), "49152x512", ((49152, 512),) * 2, tiled="softmax"),
    Case(("rms_norm",), "49152x1000", ((49152, 1000), (1000,), (49152, 1000), 1e-6)),
    Case(("attention",), "3072x4096", (_QUERIES, _KEYS, _KEYS, _QUERIES, 128**-0.5)),
)


def _reference(case: Case, path: Path, target: str) -> tuple[str, float, float]:
    """What the kernel is held to, the time of that, and the ratio that it may reach."""
    if case.vendor is not None:
        return "vendor", case.vendor.model().time_us, 1.1
    if case.tiled is not None:
        tiled = tileopt.compile(EXAMPLES / f"{case.tiled}.mlir", target=target)
        return "hand-tiled", tiled.time(*case.arguments).time_us, 1.25
    source = program.Source.read(path)
    bounds = roofline(program.select(program.load(source), source, None), case.arguments)
    name = max(bounds, key=bounds.__getitem__)
    return f"{name} roofline", bounds[name], 1.5


def _speed_up(case: Case, path: Path, target: str, time_us: float) -> str:
    try:
        plain = tileopt.compile(path, target=target, disable="all")
    except tileopt.CompileError as error:
        return f"none: {error.message.partition(':')[0]}"
    return f"{plain.time(*case.arguments).time_us / time_us:.2f}"


def _rows(case: Case, path: Path, targets: list[str]) -> None:
    for target in targets:
        name, reference, limit = _reference(case, path, target)
        kernel, start = tileopt.compile(path, target=target), process_time()
        report = kernel.time(*case.arguments)
        seconds, ratio = process_time() - start, report.time_us / reference
        cells = (
            f"`{path.stem}` {'in linalg ' * (case.tiled is not None)}{case.size}",
            target,
            f"{report.time_us:,.1f}",
            f"{name}, {reference:,.1f}",
            f"{ratio:.2f}",
            f"{limit}, {'met' if ratio <= limit else 'MISSED'}",
            _speed_up(case, path, target, report.time_us),
            report.bottleneck,
            f"{seconds:.1f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=Path, default=EXAMPLES, help="the folder of kernels")
    parser.add_argument("--only", nargs="+", choices=[f for case in CASES for f in case.files])
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    options = parser.parse_args()
    print("| Kernel | API | µs | Against, µs | Ratio | Target | Speed-up | Bottleneck | CPU s |")
    print("|---|---|--:|---|--:|---|--:|---|--:|")
    for case in CASES:
        if options.only and not set(options.only) & set(case.files):
            continue
        paths = [options.kernels / f"{name}.mlir" for name in case.files]
        try:
            _rows(case, next(filter(Path.exists, paths), paths[0]), options.targets)
        except (tileopt.TileError, OSError) as error:
            raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
