"""The `xdsl.universe` entry point.

Every run of `xdsl-opt` in the environment imports this, so it holds names and loads nothing.
"""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

from xdsl.universe import Universe

_DIALECTS = {
    "tile": ("dialects.tile", "Tile"),
    "ascendc": ("dialects.ascendc", "AscendC"),
    "pto": ("dialects.pto.dialect", "PTO"),
}
_PASSES = """
    lower-to-ascendc lower-to-c-api lower-to-pto
    assign-queues bind-addresses bind-to-pipe check-flags check-tiles convert-to-ascendc
    convert-to-c-api convert-to-pto expand-tiles fold-broadcasts insert-sync legalize-tiles
    lower-comm multi-buffer normalize-pto place-buffers schedule-linalg split-cores
"""
"""Those of `passes/pipelines.py`. A test keeps the two alike."""


def _load(module: str, name: str) -> Any:
    return getattr(import_module(f"tileopt.{module}"), name)


def _pass(name: str) -> Any:
    return _load("hosted", "hosted_pass")(name)


UNIVERSE = Universe(
    all_dialects={name: partial(_load, *home) for name, home in _DIALECTS.items()},
    all_passes={name: partial(_pass, name) for name in _PASSES.split()},
    all_targets={"tile-cpp": partial(_load, "hosted", "CppTarget")},
)
