"""Modelled times of kernels scheduled from linalg, beside the same kernels tiled by hand."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tileopt
from tileopt.dialects.kernel import TARGETS

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
LIMIT = 1.25
CASES: tuple[tuple[str, str, tuple[Any, ...]], ...] = (
    ("matmul", "4096 cubed", ((4096, 4096),) * 3),
)
"""The name of a file in both examples/ and examples/linalg/, its size, and its arguments."""


def main() -> None:
    print("| Kernel | API | From linalg, µs | By hand, µs | Ratio | Target |")
    print("|---|---|--:|--:|--:|---|")
    for name, size, arguments in CASES:
        for target in TARGETS:
            scheduled, by_hand = (
                tileopt.compile(folder / f"{name}.mlir", target=target).time(*arguments).time_us
                for folder in (EXAMPLES / "linalg", EXAMPLES)
            )
            ratio = scheduled / by_hand
            verdict = f"{LIMIT}, {'met' if ratio <= LIMIT else 'MISSED'}"
            figures = f"{scheduled:,.1f} | {by_hand:,.1f} | {ratio:.2f}"
            print(f"| `{name}` {size} | {target} | {figures} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
