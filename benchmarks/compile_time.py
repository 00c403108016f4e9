"""Compile time of whole processes, beside `bishengir-opt` and an empty `xdsl-opt` run.

The kernels are groups of two loads, seven vector ops and a store. Only those are counted as ops.
"""

from __future__ import annotations

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parents[1]
SIZES = (10, 1_000, 10_000)
WIDTH = 256
CHAIN = ("add", "mul", "sub", "max", "add", "min", "mul")
PEER_PASSES = (
    "-hacc-append-device-spec=target=Ascend910B1",
    "-hivm-plan-memory",
    "-hivm-inject-sync",
)


def _kernel(head: str, groups: Iterable[str], loop: bool) -> str:
    body = "\n".join(groups)
    if loop:
        bounds = "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index"
        body = f"{bounds}\nscf.for %i = %zero to %trips step %one {{\n{body}\n}}"
    return f"{head} {{\n{body}\nfunc.return\n}}\n"


def _compute(g: int, prefix: str) -> list[str]:
    sources = [f"%a{g}", *[f"%c{g}"] * (len(CHAIN) - 1)]
    return [
        f"{prefix}{op} ins({source}, %b{g} : !tile, !tile) outs(%c{g} : !tile)"
        for op, source in zip(CHAIN, sources, strict=True)
    ]


def _allocs(g: int) -> list[str]:
    offset = f"%at{g} = arith.constant {g * WIDTH} : index"
    return [offset, *(f"%{name}{g} = memref.alloc() : !tile" for name in "abc")]


def tile_kernel(ops: int, loop: bool) -> str:
    head = f"""!gm = memref<{ops // 10 * WIDTH}xf32>
!tile = memref<{WIDTH}xf32, #tile.space<ub>>
func.func @groups(%x: !gm, %y: !gm, %z: !gm, %trips: index)
    attributes {{tile.kernel, tile.cores = 1}}"""
    lines: list[str] = []
    for g in range(ops // 10):
        lines += _allocs(g)
        lines += [f"tile.copy %{gm}[%at{g}] to %{ub}{g} : !gm, !tile" for gm, ub in ("xa", "yb")]
        lines += [*_compute(g, "tile."), f"tile.copy %c{g} to %z[%at{g}] : !tile, !gm"]
    return _kernel(head, lines, loop)


def hivm_kernel(ops: int, loop: bool) -> str:
    head = f"""!gm = memref<{ops // 10 * WIDTH}xf32, #hivm.address_space<gm>>
!part = memref<{WIDTH}xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<{WIDTH}xf32, #hivm.address_space<ub>>
func.func @groups(%x: !gm, %y: !gm, %z: !gm, %trips: index)
    attributes {{hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>}}"""
    lines: list[str] = []
    for g in range(ops // 10):
        lines += _allocs(g)
        lines += [
            f"%{gm}{g} = memref.subview %{gm}[%at{g}] [{WIDTH}] [1] : !gm to !part" for gm in "xyz"
        ]
        lines += [
            f"hivm.hir.load ins(%{gm}{g} : !part) outs(%{ub}{g} : !tile)" for gm, ub in ("xa", "yb")
        ]
        lines += _compute(g, "hivm.hir.v")
        lines.append(f"hivm.hir.store ins(%c{g} : !tile) outs(%z{g} : !part)")
    return _kernel(head, lines, loop)


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command: Sequence[str | Path], cpu: bool) -> Cost:
    start = perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall, process.returncode = perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime if cpu else wall, usage.ru_maxrss * unit / 1e6)


def best(commands: Sequence[Sequence[str | Path]], runs: int, cpu: bool) -> list[Cost]:
    """Each command's quickest run. They take turns, so that a busy spell slows them all."""
    rounds = [[measure(command, cpu) for command in commands] for _ in range(runs)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]


def find_peer() -> str | None:
    package = find_spec("ascendnpuir")
    folders = package.submodule_search_locations or () if package else ()
    found = (shutil.which("bishengir-opt", path=Path(folder, "bin")) for folder in folders)
    return next(found, None) or shutil.which("bishengir-opt")


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _groups(write: Callable[[str], Path], tool: Path, peer: str | None, cpu: bool) -> None:
    print("| Kernel | Ops | tile-opt | Peak memory | bishengir-opt | Its time over ours |")
    print("|---|---|---|---|---|---|")
    verdicts: list[str] = []
    for loop, shape in ((False, "straight"), (True, "in a loop")):
        costs: dict[int, list[Cost]] = {}
        for ops in SIZES:
            commands = [[tool, "--lower-to-ascendc", write(tile_kernel(ops, loop))]]
            commands += [[peer, *PEER_PASSES, write(hivm_kernel(ops, loop))]] if peer else []
            ours, *other = costs[ops] = best(commands, 1 if ops == SIZES[-1] else 3, cpu)
            theirs = [f"{c.seconds:.2f} s | {c.seconds / ours.seconds:.2f}" for c in other]
            row = f"{shape} | {ops:,} | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB"
            print(f"| {row} | {theirs[0] if theirs else '- | -'} |", flush=True)
        (small, *_), (large, *other) = costs[SIZES[-2]], costs[SIZES[-1]]
        for speed in (cost.seconds / large.seconds for cost in other):
            verdicts.append(
                f"{shape}: {speed:.2f} times the peer's speed (at least 2: {_verdict(speed >= 2)})"
            )
        growth = large.seconds / small.seconds
        verdicts.append(
            f"{shape}: ten times the ops take {growth:.1f} times as long (at most 12: "
            f"{_verdict(growth <= 12)}), in {large.megabytes:.0f} MB (under 500: "
            f"{_verdict(large.megabytes < 500)})"
        )
    print("", *verdicts, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=find_peer(), help="the path of bishengir-opt")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    if options.peer is None:
        print("bishengir-opt is absent: install the `bench` extra, or give --peer.\n")
    elif shutil.which(options.peer) is None:
        parser.error(f"{options.peer} is not a program")
    # Without bytecode, start-up takes twice as long.
    for name in (
        "xdsl",
        "tileopt",
        "tileopt.dialects",
        "tileopt.passes",
        "tileopt.pto_isa",
        "tileopt.tools",
    ):
        package = find_spec(name)
        for folder in package.submodule_search_locations or () if package else ():
            compileall.compile_dir(folder, quiet=2)
    scripts = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as folder:

        def write(text: str) -> Path:
            path = Path(folder, f"{len(os.listdir(folder))}.mlir")
            path.write_text(text)
            return path

        _groups(write, scripts / "tile-opt", options.peer, options.cpu)
        commands = (
            [scripts / "tile-opt", "--lower-to-ascendc", ROOT / "examples" / "softmax.mlir"],
            [scripts / "xdsl-opt", write("builtin.module {}")],
        )
        softmax, empty = best(commands, 9, options.cpu)
    ratio = softmax.seconds / empty.seconds
    print(
        f"softmax: {softmax.seconds:.2f} s, {ratio:.2f} times the {empty.seconds:.2f} s of an "
        f"empty xdsl-opt run (at most 2: {_verdict(ratio <= 2)})"
    )


if __name__ == "__main__":
    main()
