"""What the shared passes need to know about each target."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xdsl.ir import Operation

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.ascendc.sync import ALL_PIPES
from tileopt.dialects.crossing import Crossing
from tileopt.dialects.effects import Barrier, Ordering, Set
from tileopt.dialects.pto.crossing import SyncSetOp, SyncWaitOp
from tileopt.dialects.pto.sync import BarrierOp, SetFlagOp, WaitFlagOp
from tileopt.pto_isa.machine import (
    EVENTS,
    LIBRARY_EVENTS,
    PIPE_PRESET_FLAGS,
    Event,
    Pipe,
    Unit,
    event_name,
)


@dataclass(frozen=True)
class Target:
    spell: Callable[[Ordering], Operation]
    """The op for a flag with a hardware id, or for a barrier."""
    held_ids: Mapping[Unit, Mapping[Event, int]]
    """How many ids of each event the target's own calls may be using."""
    allocates_ids: bool = False
    """Whether those are the lowest ids that the author leaves free, and not the lowest of all."""


def _spell_ascendc(ordering: Ordering) -> Operation:
    if isinstance(ordering, Barrier):
        return CALLS["pipe_barrier"].of(pipe=ordering.pipe or ALL_PIPES)
    assert isinstance(ordering.key, int)
    call = CALLS["set_flag" if isinstance(ordering, Set) else "wait_flag"]
    return call.of(event=event_name(ordering.event), id=ordering.key)


def _spell_c_api(ordering: Ordering) -> Operation:
    if isinstance(ordering, Barrier):
        return CALLS["asc_sync_pipe"].of(pipe=ordering.pipe or ALL_PIPES)
    assert isinstance(ordering.key, int)
    call = CALLS["asc_sync_notify" if isinstance(ordering, Set) else "asc_sync_wait"]
    return call.of(pipe=ordering.event[0], tpipe=ordering.event[1], id=ordering.key)


def _spell_pto(ordering: Ordering) -> Operation:
    if isinstance(ordering, Barrier):
        return BarrierOp(ordering.pipe)
    assert isinstance(ordering.key, int)
    return (SetFlagOp if isinstance(ordering, Set) else WaitFlagOp)(ordering.event, ordering.key)


# Many instructions use id 0 between their scalar part and another pipe, and TTRANS around MTE3.
_PTO_INTERNAL = {
    event: 1 for event in EVENTS[Unit.VECTOR] if Pipe.S in event or {*event} == {Pipe.V, Pipe.MTE3}
}

TARGETS = {
    "ascendc": Target(
        _spell_ascendc,
        # Library calls borrow an id to order their scalar and vector parts.
        {**PIPE_PRESET_FLAGS, Unit.VECTOR: dict.fromkeys(LIBRARY_EVENTS, 1)},
        allocates_ids=True,
    ),
    "c-api": Target(_spell_c_api, {}),
    "pto": Target(_spell_pto, {Unit.VECTOR: _PTO_INTERNAL}),
}


def spell_crossing(target: str, flag: Crossing) -> Operation:
    """The op for a flag between cores. The C API's calls are made from AscendC's."""
    if target == "pto":
        return (SyncSetOp if flag.sets else SyncWaitOp).of(flag)
    if flag.sets:
        return CALLS["cross_core_set_flag"].of(id=flag.id, mode=flag.mode, pipe=str(flag.pipe))
    return CALLS["cross_core_wait_flag"].of(id=flag.id, mode=flag.mode)
