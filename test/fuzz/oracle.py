"""Holds a kernel, lowered for each target, to its own run at tile level."""

import re
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.kernels import NAMES, is_float
from support.recorder import assert_same_calls
from tileopt import program
from tileopt.dialects.diagnostics import CompileError, TileError
from tileopt.dialects.kernel import kernels, walk
from tileopt.dialects.text import to_text

TILE_LEVEL = "tile level"
_HARMLESS = ("unused-variable", "unused-but-set-variable", "tautological-compare")
"""Warnings of g++. A random program may leave a scalar unused, or compare it with itself."""


@dataclass(frozen=True)
class Verdict:
    outcome: str
    """"passed", "refused" or "failed"."""
    cause: str = ""
    """The same for faults of one kind."""
    detail: str = ""
    ops: tuple = ()


def _load(text):
    return program.load(program.Source("program.mlir", text))


def _run(module, case):
    return program.simulator(module, kernels(module)[0]).run(case.arguments)


def _names(module):
    return tuple(op.name for op in walk(module))


def _verdict(outcome, error):
    if isinstance(error, TileError):
        return Verdict(outcome, re.sub(r"%\w+|-?\b\d+", "_", error.message), str(error))
    place = traceback.extract_tb(error.__traceback__)[-1].name
    detail = "".join(traceback.format_exception(error))
    return Verdict(outcome, f"{type(error).__name__} in {place}", detail)


def differences(got, want, bound=None):
    """Where two results differ. Zeros of either sign are equal, and so are all NaNs."""
    if bound == "bits":
        return got.view(f"u{got.itemsize}") != want.view(f"u{got.itemsize}")
    if not is_float(NAMES[got.dtype]):
        return got != want
    # Below the normal range, neighbours are a fixed step apart.
    step = 2.0**-24 if bound and got.dtype == np.float16 else 0
    with np.errstate(invalid="ignore"):
        wide = got.astype(np.float64), want.astype(np.float64)
        return ~np.isclose(*wide, rtol=bound or 0, atol=step, equal_nan=True)


def _compared(case, results, expected, ops):
    for position, want in expected.items():
        got = results[position]
        if got.tobytes() == want.tobytes():
            continue
        if len(wrong := np.argwhere(differences(got, want, case.bounds.get(position)))):
            at = tuple(map(int, wrong[0]))
            detail = f"%arg{position}{list(at)} is {got[at]}, not {want[at]}; {len(wrong)} differ"
            return Verdict("failed", "a wrong value", detail)
    return Verdict("passed", ops=ops)


def _lowered(case, module, target, expected, printed):
    try:
        program.lower(module, target)
    except CompileError as error:
        # What a pass leaves must verify, so an error from there is no refusal.
        frames = traceback.extract_tb(error.__traceback__)
        is_refusal = error.location is not None and all(f.name != "verify" for f in frames)
        return _verdict("refused" if is_refusal else "failed", error)
    module = _load(to_text(module)) if printed else module
    verdict = _compared(case, _run(module, case), expected, _names(module))
    if printed and verdict.outcome == "passed":
        with tempfile.TemporaryDirectory() as folder:
            assert_same_calls([(case.source, case.arguments)], target, Path(folder), _HARMLESS)
    return verdict


def judge(case, targets, printed=False):
    """A verdict for the tile level and for each target.

    `printed` runs the IR as it is printed, and holds the printed C++ to the simulator's calls.
    """
    try:
        module = _load(case.source)
        expected = _run(module, case)
    except Exception as error:
        return {TILE_LEVEL: _verdict("failed", error)}
    verdicts = {TILE_LEVEL: Verdict("passed", ops=_names(module))}
    for target in targets:
        try:
            verdicts[target] = _lowered(case, module.clone(), target, expected, printed)
        except Exception as error:
            verdicts[target] = _verdict("failed", error)
    return verdicts
