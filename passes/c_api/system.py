"""Rewrites flags and barriers."""

from __future__ import annotations

from tileopt.dialects.ascendc.c_api.system import CROSS_CALLS
from tileopt.passes.c_api.rewriting import Rewrite
from tileopt.pto_isa.crossing import Reach
from tileopt.pto_isa.machine import EVENT_BY_NAME


def _flag(name: str) -> Rewrite:
    return lambda b, a: b.call(
        name, pipe=EVENT_BY_NAME[a.event][0], tpipe=EVENT_BY_NAME[a.event][1], id=a.id
    )


REWRITES: dict[str, Rewrite] = {
    "set_flag": _flag("asc_sync_notify"),
    "wait_flag": _flag("asc_sync_wait"),
    "pipe_barrier": lambda b, a: b.call("asc_sync_pipe", pipe=a.pipe),
    "cross_core_set_flag": lambda b, a: b.call(
        f"{CROSS_CALLS[Reach(a.mode)]}_arrive", pipe=a.pipe, id=a.id
    ),
    "cross_core_wait_flag": lambda b, a: b.call(f"{CROSS_CALLS[Reach(a.mode)]}_wait", id=a.id),
}
