"""What PTO's instructions that move tiles do."""

from __future__ import annotations

from tileopt.dialects.instruction import Arguments
from tileopt.sim.core import Core
from tileopt.sim.pto.instructions import Semantics
from tileopt.sim.pto.tiles import TileValue


def _load(core: Core, a: Arguments) -> None:
    dst: TileValue = a.dst
    dst.write(core, core.read(a.src.whole()).moved(lambda x: x.reshape(a.dst.valid)))


def _store(core: Core, a: Arguments) -> None:
    src: TileValue = a.src
    core.write(a.dst.whole(), src.read(core).moved(lambda x: x.reshape(a.dst.shape)))


SEMANTICS: dict[str, Semantics] = {"tload": _load, "tstore": _store}
