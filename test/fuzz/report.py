"""What a run of random programs prints, and the files that it leaves for a failure."""

import textwrap
import zlib

import numpy as np

from fuzz.oracle import TILE_LEVEL
from tileopt.dialects.kernel import TARGETS
from tileopt.dialects.tile import Tile

MAX_REFUSED = 0.02
_MADE_BY_LOWERING = {"tile.window", "tile.require"}


def refused_share(tally, target):
    return tally.count(target, "refused") / max(1, tally.size)


def _listed(title, names):
    words = f"{title} ({len(names)}): {' '.join(sorted(names)) or 'none'}"
    return textwrap.fill(words, 100, initial_indent="  ", subsequent_indent="    ")


def _level(tally, target):
    passed, refused, failed = (tally.count(target, x) for x in ("passed", "refused", "failed"))
    ops = {name: n for (where, name), n in tally.ops.items() if where == target}
    yield (
        f"{target}: {passed} passed, {refused} refused ({refused_share(tally, target):.2%}), "
        f"{failed} failed; {sum(ops.values()) / max(1, passed):.0f} ops a program"
    )
    for (where, outcome, cause), n in tally.outcomes.most_common():
        if where == target and outcome != "passed":
            yield f"  {n} {outcome}: {cause}"
    if target == TILE_LEVEL:
        every = {op.name for op in Tile.operations} - _MADE_BY_LOWERING
        yield _listed("tile ops covered", every & set(ops))
        yield _listed("tile ops not covered", every - set(ops))
        yield _listed("other ops covered", set(ops) - every)
    else:
        calls = [name.split(".", 1) for name in ops]
        yield _listed("calls covered", [x for dialect, x in calls if dialect in ("ascendc", "pto")])


def summary(tally):
    families = ", ".join(f"{n} {name}" for name, n in tally.families.most_common())
    cost = tally.seconds / max(1, tally.size)
    heading = f"{tally.size} random programs ({families}), {cost:.2f} CPU-seconds each"
    return "\n".join([heading, *(x for at in (TILE_LEVEL, *TARGETS) for x in _level(tally, at))])


def save(failure, folder):
    """Write a failure's kernel and arrays. Its last lines say how to run it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"program-{zlib.crc32(failure.source.encode()):08x}.mlir"
    words = []
    for position, given in enumerate(failure.arguments):
        if isinstance(given, np.ndarray):
            np.save(name := path.with_suffix(f".arg{position}.npy"), given)
        words.append(str(name if isinstance(given, np.ndarray) else given))
    flag = "" if failure.target == TILE_LEVEL else f"--lower-to-{failure.target} "
    command = f"tile-opt {flag}{path} | tile-run -o out.npz -- - {' '.join(words)}"
    notes = [command, *failure.verdict.detail.splitlines()]
    path.write_text(failure.source + "".join(f"// {line}\n" for line in notes))
    return path
